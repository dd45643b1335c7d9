"""Streams spread over replicas, move to new ones, and get past those that have no room."""

import socket
from contextlib import ExitStack

import numpy as np
import pytest

from decoding import check_failed, code_of, draw, noise, refused
from fleet import Fleet, FullReplica
from harness import PATIENCE_SECONDS, Server, eventually
from logitd import Client, Vocabulary

LOGITS = noise(8, 50)
VOCABULARY = Vocabulary.of_size(50)
PATIENT = {"timeout": PATIENCE_SECONDS, "patience": PATIENCE_SECONDS}


@pytest.fixture
def records(monkeypatch):
    """The IP addresses that every name has."""
    ips = []

    def look_up(*_, **__):
        if not ips:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (ip, 0)) for ip in ips]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return ips


def expected(client, **options):
    return client.step([client.open(VOCABULARY, seed=1, **options)] * len(LOGITS), LOGITS)


def test_streams_spread_over_the_addresses(tmp_path):
    with Fleet(tmp_path, 3) as fleet:
        chosen = set()
        # All miss one replica once in 10^10 runs.
        for _ in range(60):
            with fleet.client(transport="inline") as client:
                chosen.add(client.replica)
        assert chosen == set(fleet.addresses)


def test_a_replica_that_joins_a_name_gets_a_share_of_old_streams(client, records):
    with Server("--listen", "127.0.0.2:0") as old, ExitStack() as stack:
        port = old.address.partition(":")[2]
        records.append("127.0.0.2")
        clients = [
            stack.enter_context(Client(f"replicas.test:{port}", rebalance=0.1, patience=1))
            for _ in range(24)
        ]
        sequences = [each.open(VOCABULARY, seed=1) for each in clients]
        for each, sequence in zip(clients, sequences, strict=True):
            each.step([sequence] * 4, LOGITS[:4])
        new = stack.enter_context(Server("--listen", f"127.0.0.3:{port}"))
        records.append("127.0.0.3")
        eventually(lambda: any(each.replica == new.address for each in clients))
        for each, sequence in zip(clients, sequences, strict=True):
            assert each.step([sequence] * 4, LOGITS[4:]) == expected(client)[4:]
        assert any(each.replica == old.address for each in clients)
        records.remove("127.0.0.3")
        eventually(lambda: all(each.replica == old.address for each in clients))


def test_a_name_that_stops_resolving_keeps_its_replicas(records):
    with refused("UNAVAILABLE", "cannot resolve replicas.test:1"):
        Client("replicas.test:1")
    with Server("--listen", "127.0.0.2:0") as one:
        port = one.address.partition(":")[2]
        with Server("--listen", f"127.0.0.3:{port}") as other:
            records += ["127.0.0.2", "127.0.0.3"]
            with Client(f"dns:///replicas.test:{port}", **PATIENT) as client:
                records.clear()
                (one if client.replica == one.address else other).kill()
                assert draw(client, LOGITS[:1]).error is None


def test_a_replica_at_its_limit_of_streams_is_passed_over(server):
    with Server("--max-streams", 2) as small, small.client() as first, small.client() as second:
        for occupant in (first, second):
            occupant.open(VOCABULARY)
        for _ in range(8):
            with Client([small.address, server.address], **PATIENT) as client:
                assert draw(client, LOGITS[:1]).error is None


@pytest.mark.parametrize("commit", [True, False])
def test_rows_that_find_no_room_are_retried_in_order(server, client, commit):
    with FullReplica(server) as full, Client(full.address, **PATIENT) as retrying:
        sequence = retrying.open(VOCABULARY, seed=1, frequency_penalty=9)
        full.steps = 5
        first = retrying.submit([sequence], LOGITS[:1], commit=commit)
        rest = [retrying.submit([sequence], row[None]) for row in LOGITS[int(commit) :]]
        mask = retrying.masks([sequence])
        results = [each.row(0) for each in [first, *rest]]
        assert (full.steps, mask.shape) == (0, (1, 2))
    plain = expected(client, frequency_penalty=9)
    assert results == plain[: int(not commit)] + plain


def test_a_beam_step_that_finds_no_room_is_retried(server):
    with FullReplica(server) as full, Client(full.address, **PATIENT) as client:
        search = client.open_beams(VOCABULARY, width=3)
        client.step_beams([search], LOGITS[:1])
        full.steps = 2
        (retried,) = client.step_beams([search], LOGITS[:3])
        assert (retried.error, len(retried.tokens), client.statistics().moves) == (None, 3, 0)


@pytest.mark.parametrize("lacking", ["steps", "opens"])
def test_a_stream_leaves_a_replica_that_stays_full(server, client, lacking):
    with (
        FullReplica(server) as one,
        FullReplica(server) as other,
        Client([one.address, other.address], **PATIENT) as moving,
    ):
        old = moving.open(VOCABULARY, seed=1)
        moving.step([old] * 4, LOGITS[:4])
        setattr(one if moving.replica == one.address else other, lacking, np.inf)
        moving.open(VOCABULARY)
        assert moving.step([old] * 4, LOGITS[4:]) == expected(client)[4:]
        assert moving.statistics().moves == 1


def test_an_open_that_finds_no_room_anywhere_is_refused_and_the_others_go_on(server):
    with FullReplica(server) as full, Client(full.address, **PATIENT) as client:
        old = client.open(VOCABULARY)
        full.opens = 1
        late = client.open(VOCABULARY, wait=False)
        with refused("EXHAUSTED", "no room"):
            late.wait()
        assert list(map(code_of, client.step([old, late], LOGITS[:2]))) == [None, "EXHAUSTED"]


def test_a_row_that_never_finds_room_ends_at_the_deadline(server):
    with FullReplica(server) as full, Client(full.address, timeout=2) as client:
        sequence = client.open(VOCABULARY)
        full.steps = np.inf
        check_failed(client.step([sequence], LOGITS[:1]), "EXHAUSTED", "within 2 s; no room")
        assert client.statistics().resent_rows < 20
