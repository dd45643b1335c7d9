"""Rows that score a token in place of drawing one."""

import numpy as np
import pytest

from decoding import close_to, log_softmax, row
from wire import Wire, rows

LOGITS = row(1, 4, 3, 2)


def score(server, tokens, **parameters):
    request = rows(np.repeat(LOGITS, len(tokens), 0), [1] * len(tokens), range(len(tokens)))
    request["step"]["given_tokens"] = tokens
    opening = {"vocabulary": {"size": 4}, "parameters": parameters}
    with Wire(server.address) as wire:
        return wire.exchange(commands=[{"sequence": 1, "open": opening}], **request).rows


def test_given_tokens_are_scored_and_count_in_the_history(server):
    results = score(server, [0, 1, -1], temperature=0, presence_penalty=9, logprobs={})
    assert (results.tokens, results.ranks) == ([0, 1, 2], [4, 1, 2])
    assert list(results.logprobs) == close_to(log_softmax(LOGITS[0])[:3])


def test_a_token_that_the_cut_drops_has_no_probability(server):
    results = score(server, [2, 0], top_k=2, logprobs={"at": "LOGPROBS_AT_FINAL"})
    assert list(results.logprobs) == [close_to(log_softmax([4, 3])[1]), -np.inf]
    assert results.ranks == [2, 3]


@pytest.mark.parametrize("token", [4, -2])
def test_a_given_token_out_of_range_fails_its_row(server, token):
    assert "the given token" in score(server, [token]).errors[0].error.message
