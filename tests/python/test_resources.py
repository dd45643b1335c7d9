"""What the service costs when idle, and for each sequence."""

import time

import pytest

from decoding import Toy, noise
from harness import SANITIZED, Server
from logitd import JsonSchema, Vocabulary

MEGABYTE = 1_000_000
measures_memory = pytest.mark.skipif(SANITIZED, reason="sanitizers have memory of their own")


@pytest.fixture
def own():
    with Server("--threads", 2) as server:
        yield server


def test_an_idle_service_uses_no_cpu(own):
    with own.client() as client:
        sequence = client.open(Vocabulary.of_size(8))
        client.step([sequence], noise(1, 8))
        before = own.cpu_seconds()
        time.sleep(1)  # The span that is measured, not a wait.
        assert own.cpu_seconds() - before < 0.025


@measures_memory
def test_an_idle_service_is_small(own):
    with own.client() as client:
        client.open(Vocabulary.of_size(128_256))
        assert own.resident_bytes() < 40 * MEGABYTE


@measures_memory
@pytest.mark.parametrize("constraint", [None, JsonSchema({"type": "string"})], ids=["free", "json"])
def test_a_sequence_costs_less_than_one_bit_for_each_token_of_the_vocabulary(own, constraint):
    size, count = 1 << 17, 3000
    toy = Toy('"', *(f"w{number}" for number in range(size - 2)))
    options = {"repetition_penalty": 1.1, "logit_bias": {5: 1}, "banned_strings": ["w77"]}
    with own.client() as client:

        def open_many(count):
            history = {"prompt": range(20), "output": range(1, 11), "wait": False}
            sequences = [toy.open(client, constraint, **history, **options) for _ in range(count)]
            for start in range(0, count, 50):
                assert client.masks(sequences[start : start + 50]).any(axis=1).all()
            return sequences

        held = open_many(200)
        before = own.resident_bytes()
        held += open_many(count)
        assert (own.resident_bytes() - before) / count < size / 8 / 4


@measures_memory
@pytest.mark.parametrize("closes", [True, False], ids=["closed", "garbage"])
def test_sequences_that_have_ended_leave_nothing_behind(own, closes):
    vocabulary, prompt = Vocabulary.of_size(50_000), list(range(20_000))
    with own.client() as client:

        def churn(count):
            for _ in range(count):
                sequence = client.open(vocabulary, prompt, repetition_penalty=1.1)
                if closes:
                    sequence.close()
            return own.resident_bytes()

        before = churn(20)
        assert churn(150) - before < 5 * MEGABYTE
