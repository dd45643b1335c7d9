"""Steps that are sent before earlier ones are answered, and rows that fail alone."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from decoding import END, Toy, code_of, draw, noise, refused, row, step
from logitd import Regex, Vocabulary
from logitd.v1.sampler_pb2 import ERROR_CODE_BAD_POSITION, ERROR_CODE_UNKNOWN_SEQUENCE
from wire import Wire, rows

TOY = Toy("a", "b", "c")
NAN, INF = float("nan"), float("inf")
BROKEN = row(NAN, NAN, NAN, NAN)


def test_a_delayed_step_sees_the_token_before_it(client):
    sequence = TOY.open(client, Regex("ab"), wait=False)
    pending = [client.submit([sequence], TOY.favouring("c", "a", "b")) for _ in range(2)]
    assert [each.result()[0].text for each in pending] == ["a", "b"]


def test_steps_in_flight_give_what_steps_one_at_a_time_do(client):
    logits = noise(60 * 4, 500).reshape(60, 4, 500)

    def batch():
        options = {"frequency_penalty": 1, "top_k": 20, "wait": False}
        return [client.open(Vocabulary.of_size(500), seed=seed, **options) for seed in range(4)]

    patient, eager = batch(), batch()
    expected = [client.step(patient, each) for each in logits]
    pending = [client.submit(eager, each) for each in logits]
    assert [each.result() for each in reversed(pending)] == expected[::-1]
    assert all(each.done() for each in pending)


def test_a_wrong_guess_is_stale_and_changes_nothing(client):
    sequence = TOY.open(client)
    first = client.submit([sequence], TOY.favouring("a"))
    wrong = client.submit([sequence], TOY.favouring("c"), assumed_tokens=TOY.ids("b"))
    after = client.submit([sequence], TOY.favouring("c"))
    assert [code_of(each.row(0)) for each in (first, wrong, after)] == [None, "STALE", "STALE"]
    assert sequence.text == "a"
    client.submit([sequence], TOY.favouring("b"), assumed_tokens=TOY.ids("a")).result()
    assert sequence.text == "ab"


def test_rows_after_a_failure_are_stale_until_the_caller_has_seen_it(client):
    sequence = TOY.open(client)
    failed = client.submit([sequence], BROKEN)
    client.masks([sequence])  # The failure has now arrived, and has not been collected.
    later = client.submit([sequence], TOY.favouring("b"))
    assert (code_of(failed.row(0)), code_of(later.row(0))) == ("BAD_LOGITS", "STALE")
    assert step(client, sequence, TOY.favouring("a")).error is None
    assert sequence.text == "a"


def test_collecting_an_old_failure_does_not_disturb_newer_rows(client):
    sequence = TOY.open(client)
    failed = client.submit([sequence], BROKEN)
    stale = client.submit([sequence], TOY.favouring("c"))
    failed.result()
    retried = client.submit([sequence], TOY.favouring("a"))
    stale.result()
    step(client, sequence, TOY.favouring("b"))
    assert (retried.row(0).text, sequence.text) == ("a", "ab")


def test_rows_sent_past_the_finish_change_nothing(client):
    sequence = TOY.open(client)
    results = client.step([sequence] * 4, TOY.rows("a", END, "b", "c"))
    assert [code_of(result) for result in results] == [None, None, "FINISHED", "STALE"]
    assert sequence.tokens == TOY.ids("a", END)


def test_commands_keep_their_place_among_steps_in_flight(client):
    sequence = TOY.open(client)
    client.submit([sequence] * 2, TOY.rows("a", "b"))
    sequence.rewind(1)
    client.submit([sequence], TOY.favouring("c"))
    copy = sequence.fork()
    sequence.append(TOY.ids("a"))
    last = client.submit([sequence, copy], TOY.rows("b", "c"))
    sequence.close()
    last.result()
    assert (sequence.text, copy.text) == ("acab", "acc")


def test_a_copied_step_lets_the_caller_reuse_its_buffer(client):
    sequence, pending = client.open(Vocabulary.of_size(50_000), temperature=0), []
    buffer = np.zeros((1, 50_000), np.float32)
    for token in range(50):
        buffer[0, token] = token + 1
        pending.append(client.submit([sequence], buffer, copy=True))
    assert [each.row(0).token for each in pending] == list(range(50))


def test_threads_share_a_client(client):
    logits = noise(30, 100)

    def generate(seed):
        with client.open(Vocabulary.of_size(100), seed=seed) as sequence:
            return [step(client, sequence, each[None]) for each in logits]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(generate, range(6))) == list(map(generate, range(6)))


@pytest.mark.parametrize("width", [4, 5])
@pytest.mark.parametrize("bad", [NAN, INF])
def test_a_bad_row_fails_alone_and_leaves_its_sequence_as_it_was(client, width, bad):
    sequences = [client.open(Vocabulary.of_size(width), temperature=0) for _ in range(2)]
    logits = np.zeros((2, width), np.float32)
    logits[0], logits[1, 1] = bad, 9
    results = client.step(sequences, logits)
    assert [(code_of(each), each.token) for each in results] == [("BAD_LOGITS", None), (None, 1)]
    client.step(sequences, logits[[1, 1]])
    assert [each.tokens for each in sequences] == [[1], [1, 1]]


@pytest.mark.parametrize(
    ("options", "code"),
    [({"logprobs": None}, None), ({"logprobs_at": "final"}, None), ({}, "BAD_LOGITS")],
)
def test_nan_on_a_masked_token_matters_to_raw_logprobs_alone(client, options, code):
    assert code_of(draw(client, row(NAN, 1), allowed_token_ids=[1], **options)) == code


def test_a_refusal_that_nobody_waited_for_comes_with_each_step(client):
    bad, good = TOY.open(client, top_p=7, wait=False), TOY.open(client, wait=False)
    for _ in range(2):
        failed, passed = client.step([bad, good], TOY.rows("a", "a"))
        assert (code_of(failed), passed.text) == ("INVALID_ARGUMENT", "a")
        assert "top_p" in failed.error.message
    with refused("INVALID_ARGUMENT", "top_p"):
        bad.wait()


def test_a_closed_sequence_fails_its_row_alone(client):
    closed, other = TOY.open(client), TOY.open(client)
    closed.close()
    results = client.step([closed, other], TOY.rows("a", "a"))
    assert [code_of(result) for result in results] == ["UNKNOWN_SEQUENCE", None]


OPEN_AT_5 = {
    "sequence": 1,
    "open": {
        "vocabulary": {"size": 100},
        "parameters": {"logprobs": {"top": 2}},
        "output": [0] * 5,
    },
}


def test_a_repeated_position_gets_the_stored_answer_and_a_gap_is_an_error(server):
    with Wire(server.address) as wire:
        wire.exchange(commands=[OPEN_AT_5])
        first, again, gap, next_one = (
            wire.exchange(**rows(noise(1, 100, seed), [1], [position])).rows
            for seed, position in enumerate([5, 5, 7, 6])
        )
    assert len(first.tokens) == 1
    assert again == first
    assert [each.error.code for each in gap.errors] == [ERROR_CODE_BAD_POSITION]
    assert len(next_one.tokens) == 1


def test_no_stream_sees_anothers_sequences(server):
    with Wire(server.address) as owner, Wire(server.address) as stranger:
        owner.exchange(commands=[OPEN_AT_5])
        request = rows(noise(1, 100), [1], [5])
        assert stranger.exchange(**request).rows.errors[0].error.code == ERROR_CODE_UNKNOWN_SEQUENCE
        assert len(owner.exchange(**request).rows.tokens) == 1
