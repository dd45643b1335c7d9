"""A credential that has left its file is refused, and one that has only moved is not."""

import os
import resource
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from grpc.experimental.session_cache import ssl_session_cache_lru

from certificates import make_identity
from decoding import row, step
from harness import Server, eventually
from load_runs import await_progress, finish, start
from logitd import Vocabulary
from tls_calls import (
    FIRST,
    OK,
    SECOND,
    UNAUTHENTICATED,
    UNAVAILABLE,
    OpenStream,
    call,
    call_once,
    connect,
    tls_flags,
)


def replacing_with(make):
    return lambda file: (file.unlink(), make(file))


def comment_out(file):
    file.write_text("".join(f"# {line}\n" for line in file.read_text().splitlines()))


WAYS_TO_LOSE_ALL = {
    "emptied": lambda file: file.write_text(""),
    "commented out": comment_out,
    "deleted": os.unlink,
    "a folder": replacing_with(os.mkdir),
    "a pipe": replacing_with(os.mkfifo),
    "a link to nothing": replacing_with(lambda file: file.symlink_to("absent")),
    "in UTF-16": lambda file: file.write_text(file.read_text(), encoding="utf-16"),
    "too large": lambda file: file.write_text(file.read_text() + "\n" * (5 << 20)),
}


def in_every_way(check, folder):
    """A refusal waits a second for the file to settle, so the cases run side by side."""
    with ThreadPoolExecutor(len(WAYS_TO_LOSE_ALL)) as pool:
        for name in WAYS_TO_LOSE_ALL:
            (folder / name).mkdir()
        runs = [pool.submit(check, folder / name, way) for name, way in WAYS_TO_LOSE_ALL.items()]
    outcomes = dict(zip(WAYS_TO_LOSE_ALL, (run.exception() for run in runs), strict=True))
    assert outcomes == dict.fromkeys(WAYS_TO_LOSE_ALL)


def restore(file, text):
    if file.is_dir():
        file.rmdir()
    file.unlink(missing_ok=True)
    file.write_text(text)


def logs(server, words):
    eventually(lambda: words in "".join(server.log))


@pytest.fixture
def tokens(tmp_path):
    (tmp_path / "tokens").write_text(f"{FIRST}\n{SECOND}\n")
    return tmp_path / "tokens"


@pytest.fixture
def authority(tmp_path):
    return make_identity(tmp_path, "authority")


@pytest.fixture
def served(tmp_path, authority):
    return make_identity(tmp_path, "server", authority)


def test_a_token_file_that_holds_none_admits_no_one_until_it_is_mended(tmp_path):
    def check(folder, lose):
        tokens = folder / "tokens"
        tokens.write_text(FIRST)
        with Server("--token-file", tokens) as server, connect(server.address) as channel:
            stream = OpenStream(channel, FIRST)
            lose(tokens)
            assert call(channel, f"Bearer {FIRST}") == UNAUTHENTICATED
            assert stream.call.code() == UNAUTHENTICATED
            logs(server, "error: --token-file")
            restore(tokens, FIRST)
            assert call(channel, f"Bearer {FIRST}") == OK

    in_every_way(check, tmp_path)


def test_a_bad_line_neither_keeps_a_removed_token_nor_loses_the_others(tokens):
    with Server("--token-file", tokens) as server, connect(server.address) as channel:
        removed, kept = OpenStream(channel, FIRST), OpenStream(channel, SECOND)
        tokens.write_text(f"{FIRST} is revoked\n\0\n{SECOND}\n")
        assert removed.call.code() == UNAUTHENTICATED
        assert call(channel, f"Bearer {FIRST}") == UNAUTHENTICATED
        assert call(channel, f"Bearer {SECOND}") == OK
        kept.ping()
        logs(server, "line 1")
    assert "0123456789" not in "".join(server.log)


@pytest.mark.parametrize("comes_back", [False, True])
def test_an_idle_stream_is_served_no_request_while_its_token_is_gone(tokens, comes_back):
    with Server("--token-file", tokens) as server, connect(server.address) as channel:
        removed, kept = OpenStream(channel, FIRST), OpenStream(channel, SECOND)
        with tokens.open("w") as file, ThreadPoolExecutor() as pool:
            print(SECOND, file=file, flush=True)
            # A reading is then due, and two turns of the service's loop have made it.
            time.sleep(0.25)
            kept.ping()
            kept.ping()
            print("# still writing", file=file, flush=True)
            ping = pool.submit(removed.ping)
            kept.ping()
            if comes_back:
                print(FIRST, file=file, flush=True)
                ping.result()
            else:
                assert ping.exception().code() == UNAUTHENTICATED


def test_a_file_that_never_settles_still_revokes(tokens):
    with Server("--token-file", tokens) as server, connect(server.address) as channel:
        stream = OpenStream(channel, FIRST)
        eventually(lambda: tokens.write_text(SECOND) and stream.call.done())
        assert stream.call.code() == UNAUTHENTICATED


def test_a_call_waits_for_a_file_that_is_being_rewritten(tokens):
    with Server("--token-file", tokens) as server, connect(server.address) as channel:
        stream = OpenStream(channel, FIRST)
        with tokens.open("w") as file, ThreadPoolExecutor() as pool:
            print(SECOND, file=file, flush=True)
            waiting = pool.submit(call, channel, f"Bearer {FIRST}")
            for _ in range(20):
                print("# still writing", file=file, flush=True)
                assert call(channel, f"Bearer {SECOND}") == OK
            assert not waiting.done()
            print(FIRST, file=file, flush=True)
            assert waiting.result() == OK
        stream.ping()


def publish(folder, version, files):
    """Updates a mounted Secret in the steps that the kubelet takes."""
    (folder / f"..{version}").mkdir()
    for name, text in files.items():
        (folder / f"..{version}" / name).write_text(text)
        if version == 0:
            (folder / name).symlink_to(f"..data/{name}")
    (folder / "..data_tmp").symlink_to(f"..{version}")
    (folder / "..data_tmp").rename(folder / "..data")
    if version > 0:
        shutil.rmtree(folder / f"..{version - 1}")


def test_swapping_a_secret_refuses_only_what_it_leaves_out(tmp_path, authority, served):
    worker = make_identity(tmp_path, "worker", authority)
    files = {"tokens": f"{FIRST}\n{SECOND}", "ca.crt": authority.certificate.read_text()}
    publish(tmp_path, 0, files)
    flags = ["--token-file", tmp_path / "tokens", "--tls-client-ca", tmp_path / "ca.crt"]
    with (
        Server(*tls_flags(served), *flags) as server,
        connect(server.address, authority, worker) as channel,
        ThreadPoolExecutor() as pool,
    ):
        kept, removed = OpenStream(channel, FIRST), OpenStream(channel, SECOND)
        swaps = pool.submit(lambda: [publish(tmp_path, n, files) for n in range(1, 1000)])
        while not swaps.done():
            assert call_once(server.address, authority, worker, f"Bearer {SECOND}") == OK
            removed.ping()
        publish(tmp_path, 1000, files | {"tokens": FIRST})
        assert removed.call.code() == UNAUTHENTICATED
        kept.ping()


def test_a_lack_of_descriptors_revokes_nothing_and_hides_no_revocation(tokens):
    with Server("--token-file", tokens) as server, connect(server.address) as channel:
        stream = OpenStream(channel, FIRST)
        tokens.write_text(FIRST)
        assert call(channel, f"Bearer {FIRST}") == OK
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            logs(server, "reloaded the clients' credentials")
            assert call(channel, f"Bearer {FIRST}") == OK
            tokens.write_text(SECOND)
            assert stream.call.code() == UNAUTHENTICATED
        finally:
            resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
        eventually(lambda: call(channel, f"Bearer {SECOND}") == OK)


def test_clients_that_have_the_new_token_lose_nothing_when_the_old_one_goes(tmp_path, tokens):
    mine = tmp_path / "mine"
    mine.write_text(FIRST)
    with Server("--token-file", tokens) as server, server.client(token_file=mine) as client:
        moved, calm = (client.open(Vocabulary.of_size(50), seed=7) for _ in range(2))
        flat = row(*[0] * 50)
        expected = [step(client, calm, flat).token for _ in range(20)]
        drawn = [step(client, moved, flat).token for _ in range(10)]
        flags = {"rate": 400, "steps": None, "duration": 60, "patience": 60}
        c_client = start(target=server.address, token_file=mine, **flags)
        await_progress(c_client)
        mine.write_text(SECOND)
        tokens.write_text(SECOND)
        logs(server, "unauthenticated")
        drawn += [step(client, moved, flat).token for _ in range(10)]
        await_progress(c_client)
        c_client.terminate()
        status, report, message = finish(c_client)
        assert (drawn, client.statistics().moves) == (expected, 1)
    assert status == 0, message
    assert (report["failed_rows"], report["moves"]) == (0, 1)
    assert report["checked_tokens"] == report["answered_tokens"]


def test_an_authority_file_that_holds_none_admits_no_one_until_it_is_mended(
    tmp_path, authority, served
):
    worker = make_identity(tmp_path, "worker", authority)

    def check(folder, lose):
        trusted = folder / "trusted"
        shutil.copy(authority.certificate, trusted)
        with (
            Server(*tls_flags(served), "--tls-client-ca", trusted) as server,
            connect(server.address, authority, worker) as channel,
        ):
            stream = OpenStream(channel)
            lose(trusted)
            assert call_once(server.address, authority, worker) == UNAUTHENTICATED
            assert stream.call.code() == UNAUTHENTICATED
            logs(server, "error: --tls-client-ca")
            restore(trusted, authority.certificate.read_text())
            assert call_once(server.address, authority, worker) == OK

    in_every_way(check, tmp_path)


def test_an_authority_is_removed_whatever_else_is_wrong_with_the_files(tmp_path, authority, served):
    old, trusted = make_identity(tmp_path, "old"), tmp_path / "trusted"
    leaving, staying = make_identity(tmp_path, "l", old), make_identity(tmp_path, "s", authority)
    trusted.write_text(old.certificate.read_text() + authority.certificate.read_text())
    listeners = ["--listen", "127.0.0.1:0", "--listen", f"unix:{tmp_path}/socket"]
    with (
        Server(*listeners, *tls_flags(served), "--tls-client-ca", trusted) as server,
        connect(server.address, authority, leaving) as left,
        connect(server.address, authority, staying) as stayed,
    ):
        removed, kept = OpenStream(left), OpenStream(stayed)
        shutil.copy(old.key, served.key)
        damaged = old.certificate.read_text().replace("\nM", "\n!", 1)
        trusted.write_text(damaged + authority.certificate.read_text())
        assert call_once(server.address, authority, leaving) == UNAVAILABLE
        assert call_once(server.address, authority, staying) == OK
        assert call(left) == removed.call.code() == UNAUTHENTICATED
        assert "still trusts" in removed.call.details()
        assert call_once(server.addresses[1]) == OK
        kept.ping()


def revocation_list(folder, authority, identity):
    (folder / "index").touch()
    (folder / "ca.conf").write_text("[ca]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=1\n")
    command = ["openssl", "ca", "-config", "ca.conf", "-name", "ca"]
    command += ["-cert", authority.certificate, "-keyfile", authority.key]
    options = {"cwd": folder, "check": True, "capture_output": True, "text": True}
    subprocess.run([*command, "-revoke", identity.certificate], **options)
    return subprocess.run([*command, "-gencrl"], **options).stdout


def test_a_revocation_list_shuts_out_one_certificate_and_a_damaged_one_all(
    tmp_path, authority, served
):
    lost, other = (make_identity(tmp_path, name, authority) for name in ("lost", "other"))
    trusted, revoking = tmp_path / "trusted", revocation_list(tmp_path, authority, lost)
    shutil.copy(authority.certificate, trusted)
    with (
        Server(*tls_flags(served), "--tls-client-ca", trusted) as server,
        connect(server.address, authority, lost) as channel,
    ):
        stream = OpenStream(channel)
        trusted.write_text(authority.certificate.read_text() + revoking)
        assert stream.call.code() == UNAUTHENTICATED
        assert "revoked" in stream.call.details()
        assert call_once(server.address, authority, lost) == UNAUTHENTICATED
        assert call_once(server.address, authority, other) == OK
        trusted.write_text(authority.certificate.read_text() + revoking[:-40])
        assert call_once(server.address, authority, lost) == UNAUTHENTICATED


def test_a_certificate_from_an_intermediate_outlasts_a_rewrite_in_a_resumed_session_too(
    tmp_path, authority, served
):
    middle = make_identity(tmp_path, "middle", authority, signs=True)
    worker = make_identity(tmp_path, "worker", middle)
    worker.certificate.write_text(worker.certificate.read_text() + middle.certificate.read_text())
    resuming = [("grpc.ssl_session_cache", ssl_session_cache_lru(1))]
    with (
        Server(*tls_flags(served), "--tls-client-ca", authority.certificate) as server,
        ExitStack() as channels,
    ):
        streams = [
            OpenStream(channels.enter_context(connect(server.address, authority, worker, resuming)))
            for _ in range(2)
        ]
        authority.certificate.write_text(authority.certificate.read_text())
        logs(server, "reloaded the clients' credentials")
        for stream in streams:
            stream.ping()
