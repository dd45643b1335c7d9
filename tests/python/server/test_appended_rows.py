"""Rows without logits, which append a token and answer with the next mask."""

import numpy as np
import pytest

from logitd.v1 import sampler_pb2 as pb
from wire import Wire


def append(server, parameters, tokens, positions, logits=b"", **more):
    opening = {"vocabulary": {"size": 100}, "parameters": parameters}
    step = {"sequences": [1] * len(tokens), "positions": positions, "given_tokens": tokens}
    with Wire(server.address) as wire:
        commands = [{"sequence": 1, "open": opening}]
        return wire.exchange(
            commands=commands, step={**step, "appended": {}, **more}, logits=logits
        )


def test_a_mask_that_repeats_is_sent_once(server):
    reply = append(server, {}, [-1, 5, 6], [9, 0, 1])
    assert (reply.rows.tokens, reply.rows.next_masks) == ([-1, 5, 6], [1, 2, 3])
    assert len({mask.slot for mask in reply.masks}) == 1
    assert [mask.bits for mask in reply.masks] == [b"\xff" * 12 + b"\x0f\0\0\0", b"", b""]


def test_a_mask_of_few_tokens_is_sent_as_its_words(server):
    reply = append(server, {"allowed_token_ids": {"tokens": [1, 2, 99]}}, [1, 2], [0, 1])
    words = np.frombuffer(reply.rows.mask_words, "<u4").reshape(-1, 3).tolist()
    assert (words, list(reply.masks)) == ([[0, 0, 6], [0, 3, 8], [1, 0, 6], [1, 3, 8]], [])


def test_a_token_needs_the_next_position_and_an_id_in_range(server):
    errors = append(server, {}, [5, 6, 7, -2], [0, 0, 2, 1]).rows.errors
    codes = [pb.ERROR_CODE_BAD_POSITION, pb.ERROR_CODE_STALE, pb.ERROR_CODE_INVALID_ARGUMENT]
    assert [(each.row, each.error.code) for each in errors] == list(enumerate(codes, 1))


@pytest.mark.parametrize(
    "more", [{"logits": b"1234"}, {"layout": {}}, {"uncommitted": [True]}, {"assumed_tokens": [1]}]
)
def test_what_belongs_to_a_draw_is_refused(server, more):
    assert "appended rows have no logits" in append(server, {}, [5], [0], **more).error.message
