"""`logitd serve`: its flags, listeners and signals."""

import base64
import signal
import subprocess

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckResponse

import logitd
from decoding import draw, row
from harness import PATIENCE_SECONDS, PROGRAM, Server, clean_environment
from logitd.v1 import sampler_pb2 as pb
from wire import Wire, rows

ANY_PORT = ["--listen", "127.0.0.1:0"]


def run(*arguments, **env):
    return subprocess.run(
        [PROGRAM, *arguments],
        env=clean_environment(**env),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )


def connect(address):
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])


def info_of(address):
    with connect(address) as channel:
        method = channel.unary_unary("/logitd.v1.SamplerService/GetInfo")
        return pb.GetInfoResponse.FromString(method(b"", PATIENCE_SECONDS))


@pytest.fixture
def tokenizer(tmp_path):
    path = tmp_path / "bytes.tiktoken"
    path.write_text("".join(f"{base64.b64encode(bytes([i])).decode()} {i}\n" for i in range(256)))
    return path


def test_help_lists_commands_and_flags():
    assert "serve" in run("--help").stdout
    shown = run("serve", "--help")
    assert shown.returncode == 0
    assert "--max-message-size" in shown.stdout


def test_the_version_is_the_one_that_the_service_reports(server):
    assert run("--version").stdout == f"logitd {info_of(server.address).version}\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--threads", "0"], '--threads "0": expected a whole number from 1 to 1024'),
        (["--threads", "2x"], "expected a whole number"),
        (["--threads", "-1"], "expected a whole number"),
        (["--threads", str(2**64 + 1)], "expected a whole number"),
        (["--threads"], '"--threads" needs a value'),
        (["--threads=1", "--threads=2"], "given twice"),
        (["--thread", "1"], '"--thread" is not a flag'),
        (["--port", "1"], '"--port" is not a flag'),
        (["model.json"], '"model.json" is not a flag'),
        (["--simd", "mmx"], "expected scalar, avx2"),
        (["--max-message-size", "4GiB"], "expected a size"),
        (["--max-message-size", "64MB"], "KiB, MiB or GiB"),
        (["--listen", "50051"], "expected HOST:PORT"),
        (["--listen", "localhost"], "expected HOST:PORT"),
        (["--listen", "127.0.0.1:65536"], "expected HOST:PORT"),
        (["--listen", "unix:" + "x" * 200], "103 bytes"),
        (["--listen", "unix:absent/a%41"], "none of %?#,"),
        (["--vocabulary", "model.json"], "expected NAME=PATH"),
        (["--vocabulary", "a=b,eos=1,2"], "ids joined by +"),
        (["--vocabulary", "a=b,special=9-5"], "from 9 to"),
        (["--tls-client-ca", "ca.pem"], "TLS needs both"),
        (["--memory", "256MiB", "--shared-memory", "1GiB"], "above its share"),
        (["--shared-memory", "0", "--shared-memory-socket", "s"], "needs --shared-memory above 0"),
    ],
)
def test_a_bad_flag_is_named(arguments, words):
    refusal = run("serve", *ANY_PORT, *arguments)
    assert refusal.returncode == 2
    assert words in refusal.stderr


def test_a_bad_variable_is_named():
    refusal = run("serve", *ANY_PORT, LOGITD_THREADS="many\n")
    assert refusal.returncode == 2
    assert refusal.stderr.startswith(r'logitd: LOGITD_THREADS "many\n": expected')


def test_variables_stand_in_for_flags_that_are_not_given(tmp_path):
    env = {
        "LOGITD_LISTEN": f"127.0.0.1:0;unix:{tmp_path}/socket",
        "LOGITD_THREADS": "7",
        "LOGITD_SIMD": "scalar",
        "LOGITD_MAX_MESSAGE_SIZE": "3MiB",
    }
    with Server("--threads", 3, env=env, listeners=2) as server:
        for address in server.addresses:
            info = info_of(address)
            assert (info.threads, info.simd, info.limits.message_size) == (3, "scalar", 3 << 20)


def test_a_named_vocabulary_takes_its_options(tokenizer):
    with Server("--vocabulary", f"bytes={tokenizer},eos=0+3-4,special=66,size=300") as server:
        (info,) = info_of(server.address).vocabularies
        assert (info.name, info.size, info.end_tokens) == ("bytes", 300, [0, 3, 4])
        with server.client() as client:
            named = logitd.Vocabulary.named("bytes")
            texts = [
                draw(client, row(*[0] * 300), named, allowed_token_ids=[t]).text for t in b"AB"
            ]
        assert texts == ["A", ""]


@pytest.mark.parametrize(("contents", "words"), [(None, "No such file"), ('{"model": [', "line 1")])
def test_a_vocabulary_that_cannot_be_read_stops_the_start(tmp_path, contents, words):
    path = tmp_path / "tokenizer.json"
    if contents is not None:
        path.write_text(contents)
    refusal = run("serve", *ANY_PORT, "--vocabulary", f"broken={path}")
    assert refusal.returncode == 1
    assert 'vocabulary "broken"' in refusal.stderr
    assert words in refusal.stderr


def test_an_address_in_use_is_not_taken_over(tmp_path):
    with Server(*ANY_PORT, "--listen", f"unix:{tmp_path}/socket") as server:
        for address in server.addresses:
            refusal = run("serve", *ANY_PORT, "--listen", address)
            assert refusal.returncode == 1
            assert "in use" in refusal.stderr
            assert "listening" not in refusal.stderr
            assert info_of(address).version


def test_the_socket_of_a_killed_service_is_used_again(tmp_path):
    Server("--listen", f"unix:{tmp_path}/socket").kill()
    assert (tmp_path / "socket").exists()
    with Server("--listen", f"unix:{tmp_path}/socket") as server:
        assert info_of(server.address).version
    assert not (tmp_path / "socket").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_open_calls_with_a_reason_and_exits_cleanly(number):
    with Server() as server, Wire(server.address) as wire, connect(server.address) as channel:
        watch = channel.unary_stream(
            "/grpc.health.v1.Health/Watch", None, HealthCheckResponse.FromString
        )
        statuses = watch(b"", PATIENCE_SECONDS)
        assert next(statuses).status == HealthCheckResponse.SERVING
        opening = {"sequence": 1, "open": {"vocabulary": {"size": 1}}}
        assert wire.exchange(commands=[opening], **rows(row(0), [1], [0])).rows.tokens == [0]
        server.stop(number)
        assert next(statuses).status == HealthCheckResponse.NOT_SERVING
        with pytest.raises(grpc.RpcError, match="shutting down") as caught:
            wire.receive()
        assert caught.value.code() == grpc.StatusCode.UNAVAILABLE


def test_a_request_that_was_read_is_answered_before_the_exit():
    count = 400  # masks of 256 kB: more than the service sends ahead of the reader
    commands = [{"open": {"vocabulary": {"size": 2**21}}}] + [{"get_mask": {}}] * count
    with Server() as server, Wire(server.address) as wire:
        wire.send(commands=commands)
        replies = [wire.receive()]
        server.process.terminate()
        while not replies[-1].done:
            replies.append(wire.receive())
        assert sum(len(reply.commands) for reply in replies) == count + 1
        assert server.process.wait(PATIENCE_SECONDS) == 0
