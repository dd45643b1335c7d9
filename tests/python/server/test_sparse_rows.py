"""Sparse rows as they are on the wire."""

import numpy as np
import pytest

from decoding import row
from logitd.v1 import sampler_pb2 as pb
from wire import Wire, rows

LOGITS = row(1, 9, 8, 0, 0, 2, 0, 0)
PIECES = {"data": b"abcdefg$", "sizes": [1] * 8}


@pytest.fixture
def wire(server):
    with Wire(server.address) as stream:
        yield stream


def open_one(wire, **fields):
    upload = {"upload_vocabulary": {"pieces": PIECES, "end_tokens": [7], "special_tokens": [7]}}
    vocabulary = {"hash": wire.exchange(commands=[upload]).commands[0].vocabulary.hash}
    fields = {"vocabulary": vocabulary, "parameters": {"temperature": 0}, **fields}
    return wire.exchange(commands=[{"sequence": 1, "open": fields}]).commands[0]


def sparse(tokens, values=None, position=0, **changes):
    listing = {
        "counts": [len(tokens)],
        "tokens": tokens,
        "bounds": [np.delete(LOGITS[0], [t for t in tokens if 0 <= t < 8]).max()],
        "log_sum_exps": [np.logaddexp.reduce(LOGITS[0].astype(np.float64))],
    }
    step = rows(LOGITS, [1], [position])["step"] | {"sparse": listing | changes}
    values = LOGITS[0, tokens] if values is None else np.float32(values)
    return {"step": step, "logits": values.tobytes()}


def code_of(reply):
    return pb.ErrorCode.Name(reply.rows.errors[0].error.code).removeprefix("ERROR_CODE_")


def test_a_settled_row_has_the_logprobs_of_the_whole_row(wire):
    open_one(wire, parameters={"temperature": 0, "logprobs": {"top": 2}})
    results = wire.exchange(**sparse([2, 1, 2])).rows
    expected = LOGITS[0] - np.logaddexp.reduce(LOGITS[0])
    assert (results.tokens, results.ranks, results.top_tokens) == ([1], [1], [1, 2])
    assert results.top_logprobs == pytest.approx(expected[[1, 2]], abs=1e-5)


def test_a_raised_token_is_wanted_and_must_be_listed(wire):
    parameters = {"temperature": 0, "bias_tokens": [4, 3], "bias_values": [10, -1]}
    assert open_one(wire, parameters=parameters, max_wanted_tokens=4).wanted_tokens == [4]
    assert code_of(wire.exchange(**sparse([1, 2]))) == "WHOLE_ROW_NEEDED"
    assert code_of(wire.exchange(**sparse([1, 2, 4], position=1))) == "STALE"
    results = wire.exchange(**sparse([1, 2, 4])).rows
    assert (results.tokens, results.wanted_counts, results.wanted_tokens) == ([4], [1], [4])


@pytest.mark.parametrize(
    "fields",
    [
        {"constraint": {"regex": {"pattern": b"[adf]"}}},
        {"parameters": {"temperature": 0, "repetition_penalty": 10}, "prompt": [1, 2]},
    ],
)
def test_an_adjusted_bound_spares_a_resend(wire, fields):
    open_one(wire, **fields)
    assert code_of(wire.exchange(**sparse([1, 5]))) == "WHOLE_ROW_NEEDED"
    assert wire.exchange(**sparse([1, 5], adjusted_bounds=[1])).rows.tokens == [5]


def test_each_row_has_its_own_adjusted_bound(wire):
    open_one(wire, constraint={"regex": {"pattern": b"[adf]"}})
    wire.exchange(commands=[{"sequence": 1, "fork": {"sequence": each}} for each in (2, 3)])
    request = sparse([5], [2, 2, 2])
    listing = {name: column * 3 for name, column in request["step"]["sparse"].items()}
    step = rows(LOGITS, [1, 2, 3], [0, 0, 0])["step"]
    step["sparse"] = listing | {"adjusted_bounds": [1, np.inf, 1.5]}
    results = wire.exchange(step=step, logits=request["logits"]).rows
    assert [error.row for error in results.errors] == [1]
    assert results.tokens == [5, 5]


def test_adjusted_bounds_are_for_every_row_or_none(wire):
    open_one(wire)
    reply = wire.exchange(**sparse([1], adjusted_bounds=[8, 8]))
    assert "adjusted_bounds has 2 entries; the step has 1 rows" in reply.error.message


def test_a_negative_penalty_wants_the_output(wire):
    parameters = {"temperature": 0, "presence_penalty": -1}
    opened = open_one(wire, parameters=parameters, max_wanted_tokens=4, prompt=[3], output=[6])
    assert opened.wanted_tokens == [6]


def test_a_small_allowed_set_is_wanted_after_every_move(wire):
    constraint = {"regex": {"pattern": b"[de][fg]"}}
    assert open_one(wire, constraint=constraint, max_wanted_tokens=2).wanted_tokens == [3, 4]
    assert wire.exchange(**sparse([3, 4])).rows.wanted_tokens == [5, 6]
    moves = [{"fork": {"sequence": 2}}, {"append": {"tokens": [5]}}, {"rewind": {"count": 2}}]
    reply = wire.exchange(commands=[{"sequence": 1, **move} for move in moves])
    results = sorted(reply.commands, key=lambda result: result.index)
    assert [result.wanted_tokens for result in results] == [[5, 6], [7], [3, 4]]


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (sparse([1, 8], [9, 0]), "INVALID_ARGUMENT"),
        (sparse([1, -1], [9, 0]), "INVALID_ARGUMENT"),
        (sparse([1, 1], [9, 8]), "INVALID_ARGUMENT"),
        (sparse([]), "WHOLE_ROW_NEEDED"),
        (sparse([1], bounds=[9]), "WHOLE_ROW_NEEDED"),
        (sparse([1], bounds=[np.nan]), "WHOLE_ROW_NEEDED"),
        (sparse([1], log_sum_exps=[np.nan]), "WHOLE_ROW_NEEDED"),
        (sparse([1], adjusted_bounds=[np.nan]), "WHOLE_ROW_NEEDED"),
        (sparse([1], log_sum_exps=[np.inf], adjusted_bounds=[np.inf]), "WHOLE_ROW_NEEDED"),
    ],
)
def test_a_row_that_proves_nothing_changes_nothing(wire, request_, code):
    open_one(wire)
    assert code_of(wire.exchange(**request_)) == code
    assert wire.exchange(**rows(LOGITS, [1], [0])).rows.tokens == [1]


def test_wanting_too_much_is_refused(wire):
    assert "limit is 65536" in open_one(wire, max_wanted_tokens=65537).error.message
