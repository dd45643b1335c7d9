"""TLS, client certificates and bearer tokens."""

import os
import shutil
import subprocess

import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from certificates import make_identity
from harness import PROGRAM, Server, clean_environment
from network import own_address
from tls_calls import (
    FIRST,
    OK,
    SECOND,
    UNAUTHENTICATED,
    UNAVAILABLE,
    call,
    call_once,
    connect,
    tls_flags,
)


def refusal(*flags, status=1):
    command = [PROGRAM, "serve", "--listen", "127.0.0.1:0", *flags]
    ended = subprocess.run(
        command, env=clean_environment(), capture_output=True, text=True, timeout=60, check=False
    )
    assert ended.returncode == status
    return ended.stderr


@pytest.fixture
def authority(tmp_path):
    return make_identity(tmp_path, "authority")


def test_tls_covers_tcp_and_leaves_a_unix_socket_to_its_permissions(tmp_path, authority):
    flags = tls_flags(make_identity(tmp_path, "server", authority))
    with Server("--listen", "127.0.0.1:0", "--listen", f"unix:{tmp_path}/s", *flags) as server:
        assert call_once(server.address, authority) == OK
        assert call_once(server.address) == UNAVAILABLE
        assert call_once(server.addresses[1]) == OK


def test_mutual_tls_takes_only_clients_of_its_authority(tmp_path, authority):
    flags = tls_flags(make_identity(tmp_path, "server", authority))
    stranger = make_identity(tmp_path, "stranger", make_identity(tmp_path, "other"))
    with Server(*flags, "--tls-client-ca", authority.certificate) as server:
        assert call_once(server.address, authority, make_identity(tmp_path, "c", authority)) == OK
        assert call_once(server.address, authority) == UNAVAILABLE
        assert call_once(server.address, authority, stranger) == UNAVAILABLE


def test_a_renewed_certificate_is_used_once_its_key_has_come_too(tmp_path, authority):
    served = make_identity(tmp_path, "server", authority)
    new_authority = make_identity(tmp_path, "new-authority")
    renewed = make_identity(tmp_path, "renewed", new_authority)
    with Server(*tls_flags(served)) as server, connect(server.address, authority) as old:
        assert call(old) == OK
        shutil.copy(renewed.certificate, served.certificate)
        assert call_once(server.address, authority) == OK
        shutil.copy(renewed.key, served.key)
        assert call_once(server.address, new_authority) == OK
        assert call_once(server.address, authority) == UNAVAILABLE
        assert call(old) == OK
    assert sum("kept the certificate and key" in line for line in server.log) == 1


def test_files_saved_on_windows_work(tmp_path, authority):
    identity = make_identity(tmp_path, "server", authority)
    tokens = tmp_path / "tokens"
    tokens.write_text(f"# workers\n\n {FIRST} \n{SECOND}")
    for file in [*identity, tokens]:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    with Server(*tls_flags(identity), "--token-file", tokens) as server:
        for token in (FIRST, SECOND):
            assert call_once(server.address, authority, header=f"Bearer {token}") == OK


def test_tls_files_that_cannot_work_stop_the_start(tmp_path, authority):
    one, other = (make_identity(tmp_path, name, authority) for name in ("one", "other"))
    assert "not the key of" in refusal(*tls_flags(one._replace(key=other.key)))
    assert "private key in PEM" in refusal(*tls_flags(one._replace(key=one.certificate)))
    assert "certificates in PEM" in refusal(*tls_flags(one._replace(certificate=one.key)))
    assert "No such file" in refusal(*tls_flags(one._replace(key=tmp_path / "none")))
    assert "--tls-client-ca must" in refusal(*tls_flags(one), "--tls-client-ca", one.key)
    weak = one._replace(certificate=tmp_path / "weak.crt", key=tmp_path / "weak.key")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:1024", "-nodes", "-subj", "/CN=weak"]
    subprocess.run([*request, "-out", weak.certificate, "-keyout", weak.key], check=True)
    assert "too weak" in refusal(*tls_flags(weak))


def test_every_call_but_a_probe_needs_a_token_and_none_is_logged(tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text(FIRST)
    with Server("--token-file", tokens) as server, connect(server.address) as channel:
        assert call(channel, f"bearer {FIRST}") == OK
        for header in [None, FIRST, "Bearer ", f"Bearer {SECOND}", f"Bearer {FIRST[:-1]}"]:
            assert call(channel, header) == UNAUTHENTICATED
        assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
    assert any("unauthenticated" in line for line in server.log)
    assert "-token-" not in "".join(server.log)


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "[::ffff:0.0.0.0]", "0", None])
def test_a_listener_beyond_loopback_needs_credentials(tmp_path, authority, host):
    listen = ["--listen", f"{host or own_address()}:0"]
    encrypted = tls_flags(make_identity(tmp_path, "server", authority))
    for flags in ([], encrypted, ["--allow-unauthenticated=false"]):
        assert "give --token-file or --tls-client-ca" in refusal(*listen, *flags, status=2)


def test_it_takes_a_token_or_certificate_or_a_word_that_none_is_meant(tmp_path, authority):
    listen = ["--listen", f"{own_address()}:0"]
    with Server("--allow-unauthenticated", *listen) as server:
        assert call_once(server.address) == OK
    with Server(*listen, env={"LOGITD_ALLOW_UNAUTHENTICATED": "true"}) as server:
        assert call_once(server.address) == OK
    with Server("--listen", "localhost:0", "--listen", "127.0.0.2:0") as server:
        assert call_once(server.address) == OK
    encrypted = tls_flags(make_identity(tmp_path, "server", authority))
    mutual = [*encrypted, "--tls-client-ca", authority.certificate]
    with Server(*listen, *mutual) as server:
        assert call_once(server.address) == UNAVAILABLE
    assert "cannot go with" in refusal(*mutual, "--allow-unauthenticated", status=2)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "holds no token"),
        (b"# note\nshort\n", "line 2"),
        (f"Bearer {FIRST}".encode(), "line 1"),
        (FIRST.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_token_file_stops_the_start_and_is_not_quoted(tmp_path, content, words):
    (tmp_path / "tokens").write_bytes(content)
    message = refusal("--token-file", tmp_path / "tokens")
    assert words in message
    assert FIRST not in message


def test_a_token_file_that_cannot_be_read_twice_stops_the_start(tmp_path):
    os.mkfifo(tmp_path / "tokens")
    assert "a regular file" in refusal("--token-file", tmp_path / "tokens")
