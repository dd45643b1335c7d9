"""The client's use of shared memory, and what it does where there is none."""

import os
from pathlib import Path

import numpy as np
import pytest

from decoding import FORMATS, code_of, draw, noise, refused, row
from harness import Server
from logitd import Client, Vocabulary

WIDTH = 1000
MEBIBYTE = 1 << 20


def first_results(client, logits, **options):
    vocabulary = Vocabulary.of_size(logits.shape[1])
    sequences = [client.open(vocabulary, seed=seed, logprobs=2) for seed in range(len(logits))]
    return client.submit(sequences, logits, **options).result()


def mapped_regions(server):
    return Path(f"/proc/{server.process.pid}/maps").read_text().count("memfd:logitd")


def private_server(folder, *flags):
    return Server("--listen", f"unix:{folder}/socket", *flags)


@pytest.mark.parametrize(("transport", "shared"), [("auto", 4), ("shared", 4), ("inline", 0)])
def test_a_unix_address_brings_shared_memory_unless_it_is_declined(
    local_server, client, transport, shared
):
    logits = noise(4, WIDTH)
    with local_server.client(transport=transport) as local:
        assert first_results(local, logits) == first_results(client, logits)
        statistics = local.statistics()
    assert (statistics.rows, statistics.shared_rows) == (4, shared)
    assert (statistics.sent_bytes > logits.nbytes) == (shared == 0)
    assert statistics.received_bytes > 0


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize(
    "view",
    [np.s_[:], np.s_[3:4], np.s_[1::3], np.s_[:, 7:-2], np.s_[::-1], np.s_[:, ::2], np.s_[:, ::-1]],
    ids=str,
)
def test_any_slice_of_a_buffer_gives_the_inline_answers(local_server, client, dtype, view):
    with local_server.client() as local:
        buffer = local.buffer(8, WIDTH, dtype)
        assert (buffer.dtype, buffer.any()) == (dtype, False)
        buffer[:] = noise(8, WIDTH)
        assert first_results(local, buffer[view]) == first_results(client, buffer[view])


def test_a_buffer_is_read_in_place_and_released_with_its_last_view(tmp_path):
    with (
        private_server(tmp_path, "--shared-memory", 8 * WIDTH * 4) as server,
        server.client(transport="shared") as client,
    ):
        for _ in range(3):
            half = client.buffer(8, WIDTH)[::2]
            assert [code_of(each) for each in first_results(client, half)] == [None] * 4
            assert mapped_regions(server) == 1
            with refused("EXHAUSTED", "shared memory is used up"):
                client.buffer(1, 1)
            del half


def test_a_buffer_outlives_its_client_and_serves_another(local_server):
    with local_server.client() as first:
        buffer = first.buffer(1, 4)
    buffer[0, 2] = 9
    with local_server.client() as second:
        assert draw(second, buffer, temperature=0).token == 2


def test_copied_steps_in_flight_keep_their_own_rows_in_few_regions(tmp_path):
    with private_server(tmp_path) as server, server.client(transport="shared") as client:
        sequence, pending = client.open(Vocabulary.of_size(100_000), temperature=0), []
        buffer = client.buffer(1, 100_000)
        for token in range(200):
            buffer[0, token] = token + 1
            pending.append(client.submit([sequence], buffer, copy=True))
        assert [each.row(0).token for each in pending] == list(range(200))
        assert client.statistics().shared_rows == 200
        assert mapped_regions(server) <= 10


def test_a_growing_batch_stays_within_a_quota_that_fits_its_largest_step(tmp_path):
    logits = noise(12, MEBIBYTE // 4)
    with (
        private_server(tmp_path, "--shared-memory", logits.nbytes) as server,
        server.client(transport="shared") as client,
    ):
        for rows in range(1, 13):
            assert not any(each.error for each in first_results(client, logits[:rows]))


def test_more_rows_than_fit_a_request_are_split(local_server):
    with local_server.client() as client:
        tokens = np.arange(client.info().limits.rows + 2) % 3
        sequence = client.open(Vocabulary.of_size(3), temperature=0, logprobs=None)
        client.step([sequence] * len(tokens), np.eye(3, dtype=np.float32)[tokens])
    assert sequence.tokens == tokens.tolist()


def test_past_the_quota_rows_go_inline_or_are_refused(tmp_path, client):
    logits = noise(4, WIDTH)
    with private_server(tmp_path, "--shared-memory", 4096) as server:
        with server.client() as easy:
            buffer = easy.buffer(4, WIDTH)
            buffer[:] = logits
            assert first_results(easy, buffer) == first_results(client, logits)
            assert easy.statistics().shared_rows == 0
        with server.client(transport="shared") as strict:
            with refused("LIMIT_EXCEEDED", "from 1 to 4096 bytes"):
                first_results(strict, logits)
            assert code_of(first_results(strict, logits[:1])[0]) is None


def test_without_shared_memory_rows_go_inline_or_the_client_is_refused(tmp_path):
    with private_server(tmp_path, "--shared-memory", 0) as server:
        with server.client() as client:
            assert draw(client, row(0, 9), temperature=0).token == 1
        with refused("UNSUPPORTED", "offers no shared memory"):
            server.client(transport="shared")


def test_the_same_holds_where_the_second_socket_is_out_of_reach(tmp_path):
    with private_server(tmp_path) as server:
        os.link(tmp_path / "socket", tmp_path / "alone")
        with Client(f"unix:{tmp_path}/alone") as client:
            assert draw(client, row(0, 9), temperature=0).token == 1
            assert mapped_regions(server) == 0
        with refused("UNSUPPORTED", "cannot get shared memory from .*alone.shm"):
            Client(f"unix://{tmp_path}/alone", transport="shared")


@pytest.mark.parametrize(("transport", "shared"), [("auto", 0), ("shared", 1)])
def test_over_tcp_shared_memory_must_be_asked_for(tmp_path, transport, shared):
    with (
        Server("--shared-memory-socket", tmp_path / "regions") as server,
        server.client(transport=transport) as client,
    ):
        assert draw(client, row(0, 9), temperature=0).token == 1
        assert client.statistics().shared_rows == shared


def test_an_empty_step_and_an_empty_row_behave_as_they_do_inline(local_server):
    with local_server.client() as client:
        assert client.step([], np.zeros((0, 4), np.float32)) == []
        assert "width is 0" in draw(client, row(), Vocabulary.of_size(4)).error.message


def test_bad_options_are_refused_by_name(server, client):
    with refused("INVALID_ARGUMENT", "transport is 'fast'; it must be 'auto' or"):
        server.client(transport="fast")
    with refused("INVALID_ARGUMENT", "top_n is 0; it must be at least 1"):
        server.client(top_n=0)
    with refused("INVALID_ARGUMENT", "rows is 0"):
        client.buffer(0, 4)
    with refused("LIMIT_EXCEEDED", "the buffer takes"):
        client.buffer(1 << 30, 1 << 30)
    with refused("INVALID_ARGUMENT", "dtype is float64"):
        client.buffer(1, 4, float)
    with refused("INVALID_ARGUMENT", "dtype is 'wide'"):
        client.buffer(1, 4, "wide")
