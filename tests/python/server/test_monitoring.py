"""Metrics, probes and the log."""

import ctypes
import json
import os
import signal
import socket

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import logitd
from decoding import noise, row, step
from harness import PATIENCE_SECONDS, PROGRAM, MonitoredServer, Server, eventually
from wire import Wire

OPTIONS = [("grpc.enable_http_proxy", 0)]


def test_the_metrics_count_what_happened():
    vocabulary = logitd.Vocabulary.from_pieces([b"", b"a", b"b"], eos=[0])
    with MonitoredServer() as server, server.client() as client:
        plain = [client.open(logitd.Vocabulary.of_size(3)) for _ in range(4)]
        constrained = [client.open(vocabulary, constraint=logitd.Regex("a+")) for _ in range(2)]
        client.step(plain + constrained, noise(6, 3))
        assert step(client, plain[0], row(0, float("nan"), 0)).error
        with server.client(top_n=1) as sparse:
            sequence = sparse.open(logitd.Vocabulary.of_size(5000), logprobs=2)
            assert step(sparse, sequence, noise(1, 5000)).error is None
        eventually(lambda: server.metrics()["logitd_calls"] == 1)
        metrics = server.metrics()
    expected = {
        "logitd_tokens_total": 7,
        'logitd_rows_total{transport="inline"}': 8,
        'logitd_rows_total{transport="sparse"}': 1,
        "logitd_sparse_resends_total": 1,
        'logitd_errors_total{code="bad_logits"}': 1,
        "logitd_sequences": 6,
        "logitd_sequences_opened_total": 7,
        "logitd_batch_rows_sum": 9,
        'logitd_cache_hits_total{cache="constraints"}': 1,
        'logitd_cache_misses_total{cache="constraints"}': 1,
        'logitd_memory_bytes{use="queued"}': 0,
    }
    assert {name: metrics[name] for name in expected} == expected
    for pool in ("sample", "compile"):
        assert 0 < metrics[f'logitd_work_seconds_sum{{pool="{pool}"}}'] < 60


def test_the_listener_answers_three_paths_alone():
    with MonitoredServer() as server:
        statuses = [server.get(path)[0] for path in ("/livez", "/readyz", "/", "/metrics/x")]
    assert statuses == [200, 200, 404, 404]


def test_liveness_notices_a_stuck_loop():
    seize, interrupt, detach = 0x4206, 0x4207, 17
    ptrace = ctypes.CDLL(None).ptrace
    with MonitoredServer() as server:
        # The loop has the process's first thread, and this stops that thread alone.
        loop = server.process.pid
        if ptrace(seize, loop, None, None) != 0:
            pytest.skip("this machine does not let a process trace its child")
        ptrace(interrupt, loop, None, None)
        os.waitpid(loop, 0)
        stuck = server.get("/livez")
        ptrace(detach, loop, None, None)
        assert stuck == (503, "the loop is stuck\n")
        assert server.get("/livez")[0] == 200


def test_during_the_drain_delay_it_is_not_ready_but_serves():
    with (
        MonitoredServer("--drain-delay", 600) as server,
        grpc.insecure_channel(server.address, OPTIONS) as channel,
    ):
        watch = HealthStub(channel).Watch(HealthCheckRequest())
        assert next(watch).status == HealthCheckResponse.SERVING
        server.process.send_signal(signal.SIGTERM)
        assert next(watch).status == HealthCheckResponse.NOT_SERVING
        assert [server.get(path)[0] for path in ("/livez", "/readyz")] == [200, 503]
        with server.client() as client:
            assert step(client, client.open(logitd.Vocabulary.of_size(1)), row(0)).token == 0


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_the_log_holds_nothing_that_a_client_sent(log_format):
    with Server("--log-format", log_format, "--log-level", "debug") as server:
        with (
            grpc.insecure_channel(server.address, OPTIONS) as channel,
            pytest.raises(grpc.RpcError),
        ):
            channel.unary_unary('/secret"/method')(b"secret")
        with server.client() as client, pytest.raises(logitd.Error, match="654321"):
            client.open(logitd.Vocabulary.of_size(3), prompt=[654321])
    log = "".join(server.log)
    assert "unimplemented" in log
    assert "secret" not in log
    assert "654321" not in log
    if log_format == "json":
        assert all({"time", "level", "message"} <= json.loads(line).keys() for line in server.log)


def test_a_malformed_header_is_not_quoted_in_the_log():
    greeting = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
    header = b"\0\x0cgrpc-timeout\x06secret"
    frame = len(header).to_bytes(3, "big") + b"\1\4\0\0\0\1" + header
    ping = b"\0\0\x08\6\0\0\0\0\0was read"
    with Server() as server:
        host, port = server.address.rsplit(":", 1)
        with socket.create_connection((host, int(port))) as peer:
            peer.settimeout(PATIENCE_SECONDS)
            peer.sendall(greeting + frame + ping)
            answers = b""
            while b"was read" not in answers and (more := peer.recv(4096)):
                answers += more
    log = "".join(server.log)
    assert "secret" not in log
    # Newer releases of gRPC lack this function, and are silenced.
    assert ("gRPC reports" in log) == (b"gpr_set_log_function" in PROGRAM.read_bytes())
    assert all(line.startswith("logitd: ") for line in server.log)


def test_the_log_names_the_peer_whose_message_was_too_large():
    with Server("--max-message-size", 1024) as server:
        with Wire(server.address) as wire, pytest.raises(grpc.RpcError):
            wire.exchange(logits=bytes(2000))
        eventually(lambda: "a call ended" in "".join(server.log))
    assert 'peer="ipv4:127.0.0.1:' in "".join(server.log)


def test_a_client_cannot_flood_the_log():
    with Server() as server, grpc.insecure_channel(server.address, OPTIONS) as channel:
        calls = [channel.unary_unary("/no/method").future(b"") for _ in range(1000)]
        assert {call.code() for call in calls} == {grpc.StatusCode.UNIMPLEMENTED}
    assert 10 <= sum("a call ended" in line for line in server.log) < 500
