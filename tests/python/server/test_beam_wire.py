"""Beam search on the wire, against a plain search in float64."""

import itertools
import zlib

import numpy as np
import pytest

from decoding import log_softmax, logs, row
from logitd.v1 import sampler_pb2 as pb
from wire import Wire, rows

LETTERS = "$ABxyz"
PIECES = {"data": LETTERS.encode(), "sizes": [1] * len(LETTERS)}


@pytest.fixture
def wire(server):
    with Wire(server.address) as stream:
        yield stream


def open_search(wire, search, size=None, sequence=1, **fields):
    """Over LETTERS, or `size` tokens without text. Token 0 ends a beam."""
    upload = {"size": size} if size else {"pieces": PIECES, "special_tokens": [0]}
    uploaded = wire.exchange(commands=[{"upload_vocabulary": upload | {"end_tokens": [0]}}])
    fields |= {"vocabulary": {"hash": uploaded.commands[0].vocabulary.hash}, "beam_search": search}
    return wire.exchange(commands=[{"sequence": sequence, "open": fields}]).commands[0]


def beam_step(wire, logits, position, sequence=1, **changes):
    request = rows(np.float32(logits), [sequence], [position])
    request["step"] |= {"row_counts": [len(logits)], **changes}
    return wire.exchange(**request)


def triples(reply):
    (step,) = reply.beams
    return list(
        zip(step.beams.rows, step.beams.tokens, step.scores, step.beams.finishes, strict=True)
    )


def search_through(wire, model, width, running=(((), 0.0),), finished=(), sequence=1, steps=99):
    for _ in range(steps):
        logits = [model(tokens) for tokens, _ in running]
        step = triples(beam_step(wire, logits, len(running[0][0]), sequence))
        beams = [((*running[parent][0], token), score, end) for parent, token, score, end in step]
        finished = best([*finished, *(beam[:2] for beam in beams if beam[2])], width)
        running = [beam[:2] for beam in beams if not beam[2]]
        if not running:
            break
    return running, finished


def best(beams, count):
    return sorted(beams, key=lambda beam: -beam[1])[:count]


def model_of(size, seed):
    def model(tokens):
        random = np.random.default_rng([seed, zlib.crc32(repr(tokens).encode())])
        logits = random.normal(0, 2, size).astype(np.float32)
        logits[0] += np.log(size) - 2
        return logits

    return model


def plain_search(logprobs_of, width, penalty, stopping, max_tokens):
    running, finished = [((), 0.0)], []
    for length in range(1, max_tokens + 1):
        longer = [
            ((*tokens, token), score + logprob)
            for tokens, score in running
            for token, logprob in enumerate(logprobs_of(tokens))
            if logprob > -np.inf
        ]
        longer = best(longer, len(longer))
        ending = [beam for beam in longer[:width] if beam[0][-1] == 0 or length == max_tokens]
        finished = best(finished + [(t, score / length**penalty) for t, score in ending], width)
        running = [beam for beam in longer if beam[0][-1] != 0][:width]
        if running and len(finished) == width:
            hope = max_tokens if stopping == "NEVER" and penalty > 0 else length
            if stopping == "AT_ONCE" or running[0][1] / hope**penalty <= finished[-1][1]:
                break
    return finished


def assert_same_beams(beams, expected):
    assert [beam[0] for beam in beams] == [beam[0] for beam in expected]
    assert [beam[1] for beam in beams] == pytest.approx([beam[1] for beam in expected], abs=1e-4)


@pytest.mark.parametrize("seed", range(60))
def test_the_search_is_the_plain_one(wire, seed):
    random = np.random.default_rng(seed)
    size, width = int(random.choice([3, 17, 700])), int(random.choice([1, 2, 5, 24]))
    penalty = random.choice([-1, 0, 0.6, 1, 2])
    stopping = random.choice(["UNLIKELY", "AT_ONCE", "NEVER"])
    after, penalised, listed = random.integers(2, size=3)
    allowed = [t for t in range(size) if not listed or t < 2 or random.random() < 0.3]
    model = model_of(size, seed)

    def logprobs_of(tokens):
        values = np.float64(model(tokens)) if after else log_softmax(model(tokens))
        if penalised:
            values[1] += 0.5
            for token in {2, *tokens}:
                values[token] *= 1.3 if values[token] < 0 else 1 / 1.3
        values[np.setdiff1d(np.arange(size), allowed)] = -np.inf
        return log_softmax(values) if after else values

    parameters = {"max_tokens": 6, "allowed_token_ids": {"tokens": allowed} if listed else None}
    if penalised:
        parameters |= {"repetition_penalty": 1.3, "bias_tokens": [1], "bias_values": [0.5]}
    search = {
        "width": width,
        "length_penalty": penalty,
        "normalise": f"NORMALISE_{'AFTER' if after else 'BEFORE'}_MASK",
        "early_stopping": f"EARLY_STOPPING_{stopping}",
    }
    open_search(wire, search, size, parameters=parameters, prompt=[2])
    _, finished = search_through(wire, model, width)
    assert_same_beams(finished, plain_search(logprobs_of, width, penalty, stopping, 6))


def test_a_wide_search_under_a_constraint_is_exhaustive(wire):
    model = model_of(len(LETTERS), 1)
    constraint = {"regex": {"pattern": b"[AB][xyz]{1,2}"}}
    open_search(wire, {"width": 64, "length_penalty": 0}, constraint=constraint)
    tails = [tail for n in (1, 2) for tail in itertools.product((3, 4, 5), repeat=n)]
    matches = [(head, *tail, 0) for head in (1, 2) for tail in tails]
    scores = [sum(log_softmax(model(m[:i]))[t] for i, t in enumerate(m)) for m in matches]
    _, finished = search_through(wire, model, 64)
    assert_same_beams(finished, best(zip(matches, scores, strict=True), 64))


def test_a_rebuilt_search_goes_on_the_same(wire):
    model = model_of(17, 3)
    parameters = {"max_tokens": 8, "presence_penalty": 0.4}
    open_search(wire, {"width": 4}, 17, parameters=parameters)
    running, finished = search_through(wire, model, 4, steps=3)
    assert running
    assert finished
    state = {
        "beams": [{"tokens": tokens, "score": score} for tokens, score in running],
        "finished_scores": [score for _, score in reversed(finished)],
    }
    assert open_search(wire, {"width": 4} | state, 17, 2, parameters=parameters).position == 3
    first, second = (search_through(wire, model, 4, running, finished, n) for n in (1, 2))
    assert first == second


def test_one_allowed_token_gives_one_beam(wire):
    open_search(wire, {"width": 4}, parameters={"allowed_token_ids": {"tokens": [3]}})
    assert [step[:2] for step in triples(beam_step(wire, np.zeros((1, 6)), 0))] == [(0, 3)]


@pytest.mark.parametrize(("normalise", "winner"), [("BEFORE", (2, 4, 0)), ("AFTER", (1, 3, 0))])
def test_where_it_normalises_changes_the_winner(wire, normalise, winner):
    by_length = [logs(1e-9, 0.45, 0.55, 1e-9, 1e-9, 1e-9), logs(0.03, 0.03, 0.03, 0.01, 0.5, 0.4)]
    by_length.append(row(50, 0, 0, 0, 0, 0))
    constraint = {"choice": {"strings": [b"Ax", b"By", b"Bz"]}}
    search = {"width": 3, "normalise": f"NORMALISE_{normalise}_MASK"}
    open_search(wire, search, constraint=constraint)
    _, finished = search_through(wire, lambda tokens: by_length[len(tokens)][0], 3)
    assert finished[0][0] == winner


def test_ties_go_to_the_lower_parent_and_then_the_lower_token(wire):
    open_search(wire, {"width": 3}, parameters={"min_tokens": 5})
    assert [step[1] for step in triples(beam_step(wire, np.zeros((1, 6)), 0))] == [1, 2, 3]
    second = triples(beam_step(wire, np.zeros((3, 6)), 1))
    assert [step[:2] for step in second] == [(0, 1), (0, 2), (0, 3)]


def test_beams_bring_text_logprobs_and_stop_strings(wire):
    open_search(wire, {"width": 2}, parameters={"stop": [b"B"], "logprobs": {"top": 1}})
    logits = row(0, 3, 2, 1, 0, 0)
    beams = beam_step(wire, logits, 0).beams[0].beams
    assert (beams.tokens, beams.finishes, beams.ranks) == ([1, 2, 3], [0, 1, 0], [1, 2, 3])
    assert (beams.texts, beams.top_tokens) == (b"Ax", [1, 1, 1])
    assert beams.logprobs == pytest.approx(log_softmax(logits[0])[1:4], abs=1e-5)


def code_of(error):
    return pb.ErrorCode.Name(error.code).removeprefix("ERROR_CODE_")


def test_a_failed_step_changes_nothing_and_a_repeated_one_advances_nothing(wire):
    open_search(wire, {"width": 2}, parameters={"min_tokens": 5})
    first = beam_step(wire, row(0, 3, 2, 1, 0, 0), 0)
    good = np.float32([[0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 9, 0]])
    faults = [
        (beam_step(wire, good * [[1], [np.nan]], 1), "BAD_LOGITS", "beam 1"),
        (beam_step(wire, good - np.inf, 1), "NOTHING_ALLOWED", "position 1"),
        (beam_step(wire, good[:1], 1), "INVALID_ARGUMENT", "its 2 running beams"),
        (beam_step(wire, good, 2), "BAD_POSITION", "next position is 1"),
        (beam_step(wire, good, 1, uncommitted=[True]), "INVALID_ARGUMENT", "committed"),
    ]
    for reply, code, words in faults:
        assert code_of(reply.rows.errors[0].error) == code
        assert words in reply.rows.errors[0].error.message
    assert beam_step(wire, np.zeros((1, 6)), 0) == first
    assert [step[:2] for step in triples(beam_step(wire, good, 1))] == [(1, 4), (0, 1)]


def test_searches_and_plain_sequences_share_a_step(wire):
    saved = [{"tokens": [1], "score": 0}, {"tokens": [2], "score": 0}]
    open_search(wire, {"width": 2, "beams": saved})
    open_search(wire, None, sequence=2, parameters={"temperature": 0})
    request = rows(9 * np.eye(6, dtype=np.float32)[3:], [1, 2], [1, 0])
    request["step"]["row_counts"] = [2, 1]
    reply = wire.exchange(**request)
    assert [step[:2] for step in triples(reply)] == [(0, 3), (1, 4)]
    assert (reply.rows.rows, reply.rows.tokens) == ([1], [5])


@pytest.mark.parametrize(
    ("search", "fields", "words"),
    [
        ({"width": 0}, {}, "width is 0"),
        ({"width": 4097}, {}, "to 4096"),
        ({"length_penalty": np.nan}, {}, "length_penalty is nan"),
        ({"early_stopping": "EARLY_STOPPING_NEVER"}, {}, "needs max_tokens"),
        ({}, {"parameters": {"top_p": 0.9}}, "leave top_p unset"),
        ({}, {"parameters": {"temperature": 0.7}}, "leave temperature unset"),
        ({"width": 4096}, {"parameters": {"logprobs": {"top": 9}}}, "limit is 32768"),
        ({}, {"output": [1]}, "cannot take tokens"),
        ({"beams": [{"tokens": [1]}, {}]}, {}, "beam 1: it has 0 tokens"),
        ({"beams": [{"tokens": [0]}]}, {}, "beam 0: the sequence finished"),
        ({"beams": [{"tokens": [6]}]}, {}, "beam 0"),
        ({"finished_scores": [np.inf]}, {}, "must be finite"),
        ({"finished_scores": [0, 0, 0]}, {}, "beam width, 2"),
    ],
)
def test_a_bad_search_is_refused_by_name(wire, search, fields, words):
    assert words in open_search(wire, {"width": 2} | search, **fields).error.message


@pytest.mark.parametrize(
    "action",
    [{"append": {"tokens": [1]}}, {"rewind": {}}, {"fork": {"sequence": 2}}, {"get_mask": {}}],
)
def test_a_search_refuses_the_commands_of_one_output(wire, action):
    open_search(wire, {"width": 2})
    (result,) = wire.exchange(commands=[{"sequence": 1, **action}]).commands
    assert code_of(result.error) == "UNSUPPORTED"


def search_items(stream, model):
    running, finished = [()], {}
    while running:
        reply = beam_step(stream, [model(tokens) for tokens in running], len(running[0]))
        beams = reply.beams[0].beams
        ids = iter(beams.items)
        counts = beams.item_counts or [0] * len(beams.rows)
        parents, running = running, []
        for (parent, token, score, finish), count in zip(triples(reply), counts, strict=True):
            if finish:
                finished[tuple(next(ids) for _ in range(count))] = score
            else:
                running.append((*parents[parent], token))
    return finished


def score_every_item(items, model, after_mask):
    ids_of = {}
    for item, tokens in items.items():
        ids_of.setdefault((*tokens, 0), []).append(item)

    def logprob(prefix, token):
        values = np.float64(model(prefix))
        if after_mask:
            follow = [t[len(prefix)] for t in ids_of if t[: len(prefix)] == prefix]
            values[np.setdiff1d(np.arange(len(values)), follow)] = -np.inf
        return log_softmax(values)[token]

    return {
        tuple(ids): sum(logprob(tokens[:i], token) for i, token in enumerate(tokens))
        for tokens, ids in ids_of.items()
    }


@pytest.mark.parametrize("seed", range(16))
def test_a_wide_search_of_a_catalog_finds_every_item_with_its_score(wire, seed):
    random = np.random.default_rng(seed)
    size, after_mask = int(random.choice([5, 60, 3000])), seed % 2
    tuples = [random.integers(1, size, random.integers(1, 4)).tolist() for _ in range(120)]
    excluded = random.choice(120, random.choice([0, 60]), replace=False).tolist()
    items = {"tokens": np.concatenate(tuples).tolist(), "lengths": list(map(len, tuples))}
    search = {"width": 120, "length_penalty": 0, "normalise": 1 + after_mask}
    catalog = {"items": items, "excluded_items": excluded}
    assert (
        open_search(wire, search, size, constraint={"catalog": catalog}).catalog.item_count == 120
    )
    model = model_of(size, seed)
    left = {item: tokens for item, tokens in enumerate(tuples) if item not in excluded}
    expected = score_every_item(left, model, after_mask)
    assert search_items(wire, model) == pytest.approx(expected, abs=1e-4)
