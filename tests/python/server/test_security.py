"""TLS, client certificates and bearer tokens."""

import shutil
import subprocess

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from certificates import make_identity
from harness import PATIENCE_SECONDS, PROGRAM, Server, clean_environment, eventually

OK, UNAVAILABLE = grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE
UNAUTHENTICATED = grpc.StatusCode.UNAUTHENTICATED
OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
FIRST, SECOND = "first-token-0123456789", "second-token-0123456789"


def connect(address, authority=None, identity=None):
    if authority is None:
        return grpc.insecure_channel(address, OPTIONS)
    files = [authority.certificate, *(reversed(identity) if identity else [])]
    credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
    return grpc.secure_channel(address, credentials, OPTIONS)


def call(channel, header=None):
    metadata = [("authorization", header)] if header else []
    try:
        get_info = channel.unary_unary("/logitd.v1.SamplerService/GetInfo")
        get_info(b"", metadata=metadata, timeout=PATIENCE_SECONDS)
    except grpc.RpcError as error:
        return error.code()
    return OK


def call_once(address, authority=None, identity=None, header=None):
    with connect(address, authority, identity) as channel:
        return call(channel, header)


def tls_flags(identity):
    return ["--tls-certificate", identity.certificate, "--tls-key", identity.key]


def refusal(*flags):
    command = [PROGRAM, "serve", "--listen", "127.0.0.1:0", *flags]
    ended = subprocess.run(
        command, env=clean_environment(), capture_output=True, text=True, timeout=60, check=False
    )
    assert ended.returncode == 1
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
    assert sum("kept the TLS files" in line for line in server.log) == 1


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


def test_tokens_change_without_a_restart_and_outlast_a_broken_file(tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text(FIRST)
    with Server("--token-file", tokens) as server, connect(server.address) as channel:
        tokens.write_text(SECOND)
        eventually(lambda: call(channel, f"Bearer {SECOND}") == OK)
        assert call(channel, f"Bearer {FIRST}") == UNAUTHENTICATED
        tokens.write_text("")
        eventually(lambda: call(channel, "x") and "kept the tokens" in "".join(server.log))
        assert call(channel, f"Bearer {SECOND}") == OK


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
