"""What the service costs when idle, and for each sequence."""

import time

import pytest

from decoding import Toy, noise
from harness import HEAP, SANITIZED, MonitoredServer, Server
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


def bytes_for_each_sequence(size, constraint):
    """By the service's own count: resident memory grows late, once the heap's gaps are full."""
    toy = Toy('"', *(f"w{number}" for number in range(size - 2)))
    history = {"prompt": range(20), "output": range(1, 11), "wait": False}
    options = {"repetition_penalty": 1.1, "logit_bias": {5: 1}, "banned_strings": ["w77"]}
    held = []
    with MonitoredServer("--threads", 2) as server, server.client() as client:

        def heap_with(count):
            while len(held) < count:
                batch = [toy.open(client, constraint, **history, **options) for _ in range(50)]
                assert client.masks(batch).any(axis=1).all()
                held.extend(batch)
            return server.metrics()[HEAP]

        before = heap_with(200)
        return (heap_with(2200) - before) / 2000


@measures_memory
@pytest.mark.parametrize("constraint", [None, JsonSchema({"type": "string"})], ids=["free", "json"])
def test_a_sequence_costs_no_more_with_a_large_vocabulary(constraint):
    """A bit for each token would add 16 kB, and each thread's count may lag by 256 KiB."""
    small, large = (bytes_for_each_sequence(size, constraint) for size in (128, 1 << 17))
    assert 0 < small < 8_000
    assert large - small < 2_000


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
