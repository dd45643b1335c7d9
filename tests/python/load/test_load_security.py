"""The C client's TLS and tokens, through `logitd load`."""

import shutil

import pytest

from certificates import make_identity
from harness import PATIENCE_SECONDS, Server
from load_runs import await_progress, finish, good_report, load, start
from network import own_address

TOKEN = "a-token-of-the-tests-0123456789"


@pytest.fixture
def authority(tmp_path):
    return make_identity(tmp_path, "authority")


@pytest.fixture
def tls(tmp_path, authority):
    identity = make_identity(tmp_path, "server", authority)
    return ["--tls-certificate", identity.certificate, "--tls-key", identity.key]


def refusal(**flags):
    status, report, message = load(**flags)
    assert (status, report) == (1, "")
    return message


def test_the_service_is_checked_by_its_authority_and_name(tmp_path, authority, tls):
    with Server("--listen", "127.0.0.1:0", "--listen", f"unix:{tmp_path}/s", *tls) as server:
        trusting = {"tls_ca": authority.certificate}
        for target in [*server.addresses, server.address.replace("127.0.0.1", "localhost")]:
            assert good_report(target=target, **trusting)["checked_tokens"] == 100
        good_report(target=server.address, tls_server_name="localhost", **trusting)
        assert "other" in refusal(target=server.address, tls_server_name="other", **trusting)
        stranger = make_identity(tmp_path, "stranger").certificate
        assert "handshake" in refusal(target=server.address, tls_ca=stranger).lower()
        assert "needs TLS" in refusal(target=server.address)


def test_a_certificate_and_a_token_are_shown_from_files_saved_on_windows(tmp_path, authority, tls):
    identity = make_identity(tmp_path, "client", authority)
    tokens = tmp_path / "tokens"
    tokens.write_text(f"# workers\n\n {TOKEN} \n")
    for file in [*identity, tokens, authority.certificate]:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    with Server(*tls, "--tls-client-ca", authority.certificate, "--token-file", tokens) as server:
        flags = {"target": server.address, "tls_ca": authority.certificate}
        shown = {"tls_certificate": identity.certificate, "tls_key": identity.key}
        good_report(**flags, **shown, token_file=tokens)
        assert "token" in refusal(**flags, **shown)
        assert "needs a client certificate" in refusal(**flags, token_file=tokens)
        certificate, key = make_identity(tmp_path, "stranger")
        assert "does not trust" in refusal(**flags, tls_certificate=certificate, tls_key=key)


def test_a_token_goes_to_another_host_only_under_tls_or_when_told_to(tmp_path, authority, tls):
    tokens = tmp_path / "tokens"
    tokens.write_text(TOKEN)
    serving = ["--listen", f"{own_address()}:0", "--token-file", tokens]
    with Server(*serving, "--listen", "127.0.0.2:0") as server:
        flags = {"target": server.address, "token_file": tokens}
        assert "in the clear" in refusal(**flags)
        assert "in the clear" in refusal(**flags, allow_cleartext_token="false")
        assert "in the clear" in load(f"--target={server.addresses[1]}", **flags)[2]
        good_report("--allow-cleartext-token", **flags)
        good_report(target=server.addresses[1], token_file=tokens)
    with Server(*serving, *tls) as server:
        trusting = {"tls_ca": authority.certificate, "tls_server_name": "localhost"}
        good_report(target=server.address, token_file=tokens, **trusting)


def test_a_renewed_token_is_used_at_the_next_move(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text(TOKEN)
    new.write_text(TOKEN[::-1])
    address = f"unix:{tmp_path}/s"
    with Server("--listen", address, "--token-file", old):
        flags = {"rate": 400, "steps": 200, "patience": PATIENCE_SECONDS}
        process = start(target=address, token_file=old, **flags)
        await_progress(process)
        shutil.copy(new, old)
    with Server("--listen", address, "--token-file", new):
        status, report, message = finish(process)
    assert status == 0, message
    assert report["checked_tokens"] == 800


def test_files_that_cannot_work_are_named(tmp_path, authority):
    target = f"unix:{tmp_path}/unused"
    certificate, key = authority
    assert "No such file" in refusal(target=target, tls_ca=tmp_path / "none")
    assert "no CERTIFICATE in PEM" in refusal(target=target, tls_ca=key)
    assert "no PRIVATE KEY" in refusal(
        target=target, tls_certificate=certificate, tls_key=certificate
    )
    assert "give both" in refusal(target=target, tls_key=key)
    tokens = tmp_path / "tokens"
    for text, words in [
        (b"", "not empty"),
        (b"two words", "letters"),
        (TOKEN.encode("utf-16"), "UTF-8"),
    ]:
        tokens.write_bytes(text)
        assert words in refusal(target=target, token_file=tokens)
