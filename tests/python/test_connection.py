"""Connecting, large steps, and the loss of the service."""

import os
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from decoding import check_failed, draw, noise, refused, row, step
from harness import PATIENCE_SECONDS, Server
from logitd import Client, Vocabulary

pytestmark = pytest.mark.service_only


def test_an_absent_service_is_named(tmp_path):
    with refused("UNAVAILABLE", "does not answer at unix:.*absent"):
        Client(f"unix:{tmp_path}/absent")


@pytest.mark.parametrize(
    "address",
    [
        *("", "localhost", "localhost:0", "localhost:65536", "::1:5", "http://localhost:1"),
        *("localhost:1,localhost:2", "unix:", "unix:a%41", "unix:a,b", "unix:a#b", "unix:a?b"),
        *("unix:" + "é" * 54, [], ["unix:absent"] * 1025),
    ],
    ids=lambda address: str(address)[:30],
)
def test_an_address_that_grpc_would_misread_is_refused(address):
    with refused("INVALID_ARGUMENT", "address is"):
        Client(address)


def test_an_address_that_does_not_answer_is_passed_over(server, tmp_path):
    with Client([f"unix:{tmp_path}/absent", server.address]) as client:
        assert draw(client, row(0, 1), temperature=0).token == 1


def test_a_closed_client_refuses_calls_and_its_sequences_stay_readable(client):
    sequence = client.open(Vocabulary.of_size(2), output=[1])
    client.close()
    with refused("CLOSED", "closed"):
        step(client, sequence, row(0, 1))
    sequence.close()
    assert sequence.tokens == [1]


def test_a_service_that_stays_away_is_an_error_and_the_output_goes_on_elsewhere(client, tmp_path):
    vocabulary, logits = Vocabulary.of_size(100), noise(6, 100)
    with Server("--listen", f"unix:{tmp_path}/doomed") as doomed, doomed.client(timeout=2) as first:
        sequence = first.open(vocabulary, frequency_penalty=1)
        first.step([sequence] * 3, logits[:3])
        doomed.kill()
        results = first.step([sequence] * 3, logits[3:])
        check_failed(results, "UNAVAILABLE", f"within 2 s.*{doomed.address}")
    rebuilt = client.open(vocabulary, output=sequence.tokens, **sequence.parameters)
    unbroken = client.open(vocabulary, **sequence.parameters)
    assert client.step([rebuilt] * 3, logits[3:]) == client.step([unbroken] * 6, logits)[3:]


def test_a_service_that_hangs_is_given_up_on():
    with Server() as frozen, frozen.client(timeout=1) as client:
        sequence = client.open(Vocabulary.of_size(2), wait=False)
        frozen.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, frozen.process.pid, os.WSTOPPED)
        try:
            check_failed(client.step([sequence], row(0, 1)), "TIMEOUT", "within 1 s")
        finally:
            frozen.process.send_signal(signal.SIGCONT)


def test_a_row_over_the_message_limit_is_refused_and_the_stream_goes_on():
    with Server("--max-message-size", 65_536) as small, small.client() as client:
        sequence = client.open(Vocabulary.of_size(8), temperature=0)
        with refused("LIMIT_EXCEEDED", "65536; see --max-message-size"):
            step(client, sequence, noise(1, 16_384))
        with refused("LIMIT_EXCEEDED", "65536"):
            client.open(Vocabulary.of_size(8), [1] * 70_000)
        assert step(client, sequence, row(*range(8))).token == 7


def test_more_rows_than_fit_a_request_are_split(client):
    count = client.info().limits.rows + 1
    sequence = client.open(Vocabulary.of_size(3), temperature=0, logprobs=None)
    tokens = np.arange(count) % 3
    client.step([sequence] * count, np.eye(3, dtype=np.float32)[tokens])
    assert sequence.tokens == tokens.tolist()


@pytest.mark.parametrize("copy", [False, True])
def test_the_client_makes_one_copy_of_the_logits_at_most(client, copy):
    # A slice with a row stride, as the last position of a model's output is.
    logits = np.zeros((64, 2, 128_256), np.float16)[:, 1]
    logits[range(64), range(64)] = 1
    sequences = [client.open(Vocabulary.of_size(128_256), temperature=0) for _ in logits]
    tracemalloc.start()
    try:
        results = client.submit(sequences, logits, copy=copy).result()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [result.token for result in results] == list(range(64))
    assert peak < logits.nbytes * (1.1 if copy else 0.6)


def test_a_program_that_never_closes_its_client_exits_and_has_not_imported_torch(server):
    program = f"""if True:
        import sys, numpy, logitd
        client = logitd.Client({server.address!r})
        sequence = client.open(logitd.Vocabulary.of_size(2), temperature=0)
        (result,) = client.step([sequence], numpy.array([[0, 1]], numpy.float32))
        print(result.token, "torch" in sys.modules)
    """
    command = [sys.executable, "-c", program]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "1 False\n", "")
