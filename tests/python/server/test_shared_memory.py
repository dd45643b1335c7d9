"""Shared memory as the protocol describes it, with clients that behave and clients that do not."""

import fcntl
import mmap
import os
import socket
import threading
from pathlib import Path

import numpy as np
import pytest

from decoding import noise, row
from harness import PATIENCE_SECONDS, Server
from logitd.v1 import sampler_pb2 as pb
from wire import Wire, rows

QUOTA = 8 << 20


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    path = tmp_path_factory.mktemp("shared") / "socket"
    with Server("--listen", f"unix:{path}", "--shared-memory", QUOTA) as server:
        yield server
    assert list(path.parent.iterdir()) == []


def create(wire, size):
    return wire.exchange(commands=[{"create_region": {"size": size}}]).commands[0]


def fetch(region, ticket=None):
    """The region's descriptor, or None."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(region.socket)
        for byte in ticket or region.ticket:
            connection.send(bytes([byte]))
        _, descriptors, _, _ = socket.recv_fds(connection, 1, 1)
    return descriptors[0] if descriptors else None


def mapped(wire, size):
    region = create(wire, size).region
    descriptor = fetch(region)
    memory = mmap.mmap(descriptor, size)
    os.close(descriptor)
    return region.id, np.frombuffer(memory, np.uint8)


def opening(sequence, size, **parameters):
    return {"sequence": sequence, "open": {"vocabulary": {"size": size}, "parameters": parameters}}


def shared_step(region, offset, width, sequences, position=0):
    return {
        "layout": {"format": pb.FORMAT_F32, "width": width},
        "sequences": sequences,
        "positions": [position] * len(sequences),
        "shared": {"region": region, "offset": offset},
    }


def name_of(error):
    return pb.ErrorCode.Name(error.code).removeprefix("ERROR_CODE_")


@pytest.mark.parametrize("offset", [0, 3])
def test_rows_in_a_region_give_the_answers_of_inline_rows(service, offset):
    logits = noise(4, 1001)
    with Wire(service.address) as wire:
        wire.exchange(commands=[opening(i, 1001, seed=i % 4, logprobs={}) for i in range(8)])
        region, memory = mapped(wire, offset + logits.nbytes)
        memory[offset:] = logits.view(np.uint8).ravel()
        shared = wire.exchange(step=shared_step(region, offset, 1001, range(4))).rows
        inline = wire.exchange(**rows(logits, range(4, 8), [0] * 4)).rows
    answers = [sorted(zip(r.rows, r.tokens, r.logprobs, strict=True)) for r in (shared, inline)]
    assert len(answers[0]) == 4
    assert answers[0] == answers[1]


def test_a_ticket_is_good_once_and_only_while_its_region_lasts(service):
    with Wire(service.address) as wire:
        region = create(wire, 16).region
        assert region.socket.decode() == service.address.removeprefix("unix:") + ".shm"
        assert fetch(region, bytes(16)) is None
        os.close(fetch(region))
        assert fetch(region) is None
        released = create(wire, 16).region
        wire.exchange(commands=[{"release_region": {"id": released.id}}])
        assert fetch(released) is None


def test_a_client_cannot_resize_or_seal_a_region(service):
    with Wire(service.address) as wire:
        descriptor = fetch(create(wire, 4096).region)
        for size in [0, 8192]:
            with pytest.raises(PermissionError):
                os.ftruncate(descriptor, size)
        with pytest.raises(PermissionError):
            fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE)
        os.close(descriptor)


@pytest.mark.parametrize("offset", [1, 16, 17, 2**63, 2**64 - 8])
def test_rows_outside_their_region_are_refused(service, offset):
    with Wire(service.address) as wire:
        region, _ = mapped(wire, 16)
        reply = wire.exchange(commands=[opening(1, 4)], step=shared_step(region, offset, 4, [1]))
        assert "their region has 16" in reply.error.message
        assert len(wire.exchange(step=shared_step(region, 0, 4, [1])).rows.tokens) == 1


def test_a_region_belongs_to_its_stream(service):
    with Wire(service.address) as owner, Wire(service.address) as other:
        region, _ = mapped(owner, 16)
        release = {"release_region": {"id": region}}
        reply = other.exchange(
            commands=[opening(1, 4), release], step=shared_step(region, 0, 4, [1])
        )
        assert "this stream has no region" in reply.error.message
        assert (
            "this stream has no region" in max(reply.commands, key=lambda c: c.index).error.message
        )


def test_steps_sent_before_a_release_are_still_answered(service):
    with Wire(service.address) as wire:
        region, memory = mapped(wire, 16)
        memory[:] = row(0, 0, 99, 0).view(np.uint8)
        wire.send(commands=[opening(1, 4)])
        for position in range(100):
            wire.send(step=shared_step(region, 0, 4, [1], position))
        wire.send(commands=[{"release_region": {"id": region}}])
        assert [token for _ in range(102) for token in wire.receive().rows.tokens] == [2] * 100


def test_regions_count_against_the_quota_until_released_or_abandoned(tmp_path):
    flags = ["--shared-memory", QUOTA, "--shared-memory-socket", tmp_path / "regions"]
    with Server(*flags) as server, Wire(server.address) as wire:
        assert name_of(create(wire, QUOTA + 1).error) == "LIMIT_EXCEEDED"
        assert name_of(create(wire, 0).error) == "INVALID_ARGUMENT"
        whole = create(wire, QUOTA).region
        assert name_of(create(wire, 1).error) == "EXHAUSTED"
        wire.exchange(commands=[{"release_region": {"id": whole.id}}])
        with Wire(server.address) as leaver:
            assert all(create(leaver, QUOTA // 64).region.id for _ in range(64))
            assert name_of(create(leaver, 1).error) == "LIMIT_EXCEEDED"
        assert any(create(wire, QUOTA).region.id for _ in range(100_000))
        assert Path(f"/proc/{server.process.pid}/maps").read_text().count("memfd:logitd") == 1


def test_without_a_unix_listener_none_is_offered(server):
    with Wire(server.address) as wire:
        assert name_of(create(wire, 16).error) == "UNSUPPORTED"


def test_idle_peers_do_not_keep_a_client_from_its_region(service):
    with Wire(service.address) as wire:
        region = create(wire, 16).region
        idlers = [socket.socket(socket.AF_UNIX) for _ in range(300)]
        for idler in idlers:
            idler.connect(region.socket)
        os.close(fetch(region))
        assert idlers[0].recv(1) == b""
        for idler in idlers:
            idler.close()


def test_rewriting_rows_while_they_are_read_harms_no_one_else(service):
    width = 50_000
    settings = [{"temperature": 0}, {"top_k": 40}, {"top_p": 0.9}, {"min_p": 0.01}, {}]
    with Wire(service.address) as wire, Wire(service.address) as bystander:
        bystander.exchange(commands=[opening(1, 4, temperature=0)])
        wire.exchange(
            commands=[
                opening(i, width, logprobs={"top": 5, "at": 1 + i % 3}, **s)
                for i, s in enumerate(settings)
            ]
        )
        region, memory = mapped(wire, len(settings) * width * 4)
        logits = memory.view(np.float32)
        versions = [noise(1, logits.size)[0], 50, -np.inf, 0, np.nan]
        finished = threading.Event()

        def scribble():
            while not finished.is_set():
                for version in versions:
                    logits[:] = version

        scribbler = threading.Thread(target=scribble)
        scribbler.start()
        try:
            for position in range(200):
                step = shared_step(region, 0, width, range(5)) | {"uncommitted": [True] * 5}
                answers = wire.exchange(step=step).rows
                assert len(answers.tokens) + len(answers.errors) == 5
                assert all(0 <= token < width for token in [*answers.tokens, *answers.top_tokens])
                assert bystander.exchange(**rows(row(0, 9, 0, 0), [1], [position])).rows.tokens == [
                    1
                ]
        finally:
            finished.set()
            scribbler.join()
