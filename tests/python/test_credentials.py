"""TLS, mutual TLS and bearer tokens in the client."""

import asyncio
import shutil

import pytest

from certificates import make_identity
from decoding import draw, refused, row, step
from fleet import Fleet
from harness import PATIENCE_SECONDS, Server
from logitd import AsyncClient, Client, Tls, Vocabulary
from network import own_address

TOKEN, NEXT_TOKEN = "first-token-0123456789", "second+token/0123456789="
PATIENT = {"timeout": PATIENCE_SECONDS, "patience": PATIENCE_SECONDS}


@pytest.fixture
def authority(tmp_path):
    return make_identity(tmp_path, "authority")


@pytest.fixture
def serving(tmp_path, authority):
    identity = make_identity(tmp_path, "service", authority)
    return "--tls-certificate", identity.certificate, "--tls-key", identity.key


def works(address, **options):
    with Client(address, **PATIENT, **options) as client:
        return draw(client, row(0, 1), temperature=0).token == 1


def test_the_services_certificate_is_checked(tmp_path, authority, serving):
    with Server(*serving) as server:
        assert works(server.address, tls=Tls(ca=authority.certificate))
        assert works(server.address, tls=Tls(ca=authority.certificate, server_name="localhost"))
        stranger = make_identity(tmp_path, "stranger").certificate
        for tls in (None, Tls(ca=stranger), Tls(ca=authority.certificate, server_name="other")):
            with refused("UNAVAILABLE", "does not answer"):
                works(server.address, tls=tls)


def test_it_is_checked_against_the_name_and_not_what_that_resolves_to(
    authority, serving, monkeypatch
):
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.2", 0))])
    with Server(*serving, "--listen", "127.0.0.2:0") as server:
        port, tls = server.address.partition(":")[2], Tls(ca=authority.certificate)
        assert works(f"localhost:{port}", tls=tls)
        with refused("UNAVAILABLE", "does not answer"):
            works(f"other.test:{port}", tls=tls)


def test_mutual_tls_shows_the_certificate_that_the_files_hold_at_each_move(
    tmp_path, authority, serving
):
    later = make_identity(tmp_path, "later")
    worker, renewed = (make_identity(tmp_path, *e) for e in [("w", authority), ("r", later)])
    tls = Tls(ca=authority.certificate, certificate=worker.certificate, key=worker.key)
    with (
        Server(*serving, "--tls-client-ca", authority.certificate) as first,
        Server(*serving, "--tls-client-ca", later.certificate) as second,
        Client([first.address, second.address], tls=tls, **PATIENT) as client,
    ):
        with refused("UNAVAILABLE", "does not answer"):
            works(first.address, tls=Tls(ca=authority.certificate))
        sequence = client.open(Vocabulary.of_size(2), temperature=0)
        for source, target in zip(renewed, worker, strict=True):
            shutil.copy(source, target)
        first.kill()
        assert step(client, sequence, row(0, 1)).token == 1


def test_a_token_is_needed_and_its_file_is_read_at_each_move(tmp_path):
    accepted, mine = tmp_path / "accepted", tmp_path / "mine"
    accepted.write_text(TOKEN)
    mine.write_bytes(f"\ufeff# the workers'\r\n\r\n {TOKEN} \r\n".encode())
    with Fleet(tmp_path, 1, "--token-file", accepted) as fleet:
        assert works(fleet.addresses, token=TOKEN)
        for token in (None, NEXT_TOKEN):
            with refused("UNAUTHENTICATED", "token"):
                works([f"unix:{tmp_path}/absent", *fleet.addresses], token=token)
        with fleet.client(token_file=mine) as client:
            sequence = client.open(Vocabulary.of_size(2), temperature=0)
            for file in (accepted, mine):
                file.write_text(NEXT_TOKEN)
            fleet.kill(client.replica)
            fleet.start(client.replica)
            assert step(client, sequence, row(0, 1)).token == 1


def test_a_hang_up_names_what_the_client_lacks(tmp_path, authority, serving):
    stranger = make_identity(tmp_path, "stranger")._asdict()
    cases = {
        "needs TLS": None,
        "needs a client certificate": Tls(ca=authority.certificate),
        "does not trust the client certificate": Tls(ca=authority.certificate, **stranger),
    }
    with Server(*serving, "--tls-client-ca", authority.certificate) as server:
        for words, tls in cases.items():
            with refused("UNAVAILABLE", words):
                works(server.address, tls=tls)


async def works_in_asyncio(address, **options):
    async with AsyncClient(address, **PATIENT, **options) as client:
        return bool((await client.info()).version)


@pytest.mark.parametrize(
    "connects",
    [works, lambda *address, **options: asyncio.run(works_in_asyncio(*address, **options))],
    ids=["blocking", "asyncio"],
)
def test_a_token_goes_to_another_host_only_under_tls_or_when_told_to(
    tmp_path, authority, serving, connects
):
    tokens = tmp_path / "tokens"
    tokens.write_text(TOKEN)
    flags = ["--listen", f"{own_address()}:0", "--token-file", tokens]
    with Server(*flags, "--listen", "127.0.0.2:0") as server:
        for address in (server.address, server.addresses):
            for token in ({"token": TOKEN}, {"token_file": tokens}):
                with refused("INVALID_ARGUMENT", "in the clear.*allow_cleartext_token"):
                    connects(address, **token)
        with refused("INVALID_ARGUMENT", "allow_cleartext_token is 'false'"):
            connects(server.address, token=TOKEN, allow_cleartext_token="false")
        assert connects(server.address, token=TOKEN, allow_cleartext_token=True)
        assert connects(server.addresses[1], token=TOKEN)
    with Server(*flags, *serving) as server:
        tls = Tls(ca=authority.certificate, server_name="localhost")
        assert connects(server.address, token=TOKEN, tls=tls)


def test_a_name_that_comes_to_mean_another_host_is_sent_no_token(tmp_path, monkeypatch):
    tokens = tmp_path / "tokens"
    tokens.write_text(TOKEN)
    hosts = ["127.0.0.1"]
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (hosts[-1], 0))])
    with Server("--token-file", tokens) as near:
        port = near.address.partition(":")[2]
        with (
            Server("--listen", f"{own_address()}:{port}", "--token-file", tokens),
            Client(f"fleet.test:{port}", token=TOKEN, timeout=2) as client,
        ):
            hosts.append(own_address())
            near.kill()
            with refused("INVALID_ARGUMENT", "in the clear"):
                draw(client, row(0, 1), temperature=0)


def test_a_file_with_a_byte_order_mark_and_crlf_works(authority, serving):
    with Server(*serving) as server:
        pem = authority.certificate
        pem.write_bytes(b"\xef\xbb\xbf" + pem.read_bytes().replace(b"\n", b"\r\n"))
        assert works(server.address, tls=Tls(ca=pem))


def test_unusable_credentials_are_refused_by_name_before_any_dial(tmp_path, authority):
    other = make_identity(tmp_path, "other")
    (tmp_path / "empty").touch()
    cases = {
        "cannot read ca.*No such file": {"tls": Tls(ca=tmp_path / "none")},
        "must hold certificates in PEM": {"tls": Tls(ca=authority.key)},
        "its private key": {"tls": Tls(certificate=authority.certificate, key=other.key)},
        "a logitd.Tls": {"tls": True},
        "^token must be a str of 16 to 4096 letters, digits and -._~\\+/=$": {"token": "a\nb" * 9},
        "the first token in .*empty": {"token_file": tmp_path / "empty"},
        "both token and token_file": {"token": TOKEN, "token_file": tmp_path / "empty"},
        "patience is 0": {"patience": 0},
        "rebalance is nan": {"rebalance": float("nan")},
    }
    for words, options in cases.items():
        with refused("INVALID_ARGUMENT", words):
            Client(f"unix:{tmp_path}/absent", **options)
    with refused("INVALID_ARGUMENT", "both or neither"):
        Tls(key=other.key)
