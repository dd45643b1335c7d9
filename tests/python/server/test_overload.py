"""The memory budget, the limit on streams, and peers that stop reading or answering."""

import contextlib
import itertools
import resource
import socket

import grpc
import numpy as np
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from decoding import row
from harness import HEAP, PATIENCE_SECONDS, SANITIZED, MonitoredServer, Server, eventually
from logitd.v1 import sampler_pb2 as pb
from wire import Wire, rows

BUDGET = 256 << 20
LENGTH = 20_000


def opening(sequence, size=2, **fields):
    return {"sequence": sequence, "open": {"vocabulary": {"size": size}, **fields}}


def fork_until_refused(wire):
    """Returns how many copies of a long sequence the stream got."""
    assert not wire.exchange(commands=[opening(0, output=[1] * LENGTH)]).commands[0].error.code
    forks = [{"sequence": 0, "fork": {"sequence": number}} for number in range(1, 2000)]
    codes = [result.error.code for result in wire.exchange(commands=forks).commands]
    assert set(codes) == {0, pb.ERROR_CODE_EXHAUSTED}
    return codes.count(0)


def test_a_greedy_stream_is_refused_in_time_to_leave_room_and_all_is_given_back():
    with MonitoredServer("--memory", BUDGET) as server:
        with Wire(server.address) as greedy, Wire(server.address) as second:
            first_share = fork_until_refused(greedy)
            assert first_share / 3 < fork_until_refused(second) < first_share
            for wire in (greedy, second):
                assert wire.exchange(**rows(row(0, 99), [1], [LENGTH])).rows.tokens == [1]
            assert BUDGET / 5 < server.metrics()[HEAP] < BUDGET / 2
            assert SANITIZED or server.resident_bytes() < BUDGET
        eventually(lambda: server.metrics()[HEAP] < BUDGET / 50)
        with Wire(server.address) as later:
            assert fork_until_refused(later) >= first_share * 0.9


def test_a_stream_that_grows_by_long_appends_leaves_room_too():
    append = {"tokens": [1] * LENGTH}
    with Server("--memory", BUDGET) as server, Wire(server.address) as greedy:
        greedy.exchange(commands=[opening(number) for number in range(1000)])
        for number in range(1000):
            (result,) = greedy.exchange(commands=[{"sequence": number, "append": append}]).commands
            if result.error.code:
                break
        assert result.error.code == pb.ERROR_CODE_EXHAUSTED
        with Wire(server.address) as newcomer:
            assert fork_until_refused(newcomer) > 5


def test_readers_that_stall_hold_a_bounded_amount_and_stop_no_one_else():
    masks = [{"sequence": 1, "get_mask": {}}] * 8
    with MonitoredServer("--memory", BUDGET) as server:
        stalled = [Wire(server.address) for _ in range(12)]
        for wire in stalled:
            wire.send(commands=[opening(1, size=1 << 21)])
            for _ in range(100):
                wire.send(commands=masks)
        eventually(lambda: server.metrics()['logitd_memory_bytes{use="queued"}'] > BUDGET / 10)
        with Wire(server.address) as wire:
            for number in range(50):
                reply = wire.exchange(commands=[opening(number)], **rows(row(0, 99), [number], [0]))
                assert reply.rows.tokens == [1], reply
        assert server.metrics()['logitd_memory_bytes{use="queued"}'] < BUDGET / 4
        for wire in stalled:
            wire.__exit__()


def test_a_reader_that_stalls_delays_a_drain_by_the_grace_period_alone():
    with MonitoredServer("--grace-period", 1) as server, Wire(server.address) as stalled:
        stalled.send(commands=[opening(1, size=1 << 21)])
        for _ in range(100):
            stalled.send(commands=[{"sequence": 1, "get_mask": {}}] * 8)
        eventually(lambda: server.metrics()['logitd_memory_bytes{use="queued"}'] > 16 << 20)
        server.process.terminate()
        # The stream's own deadline would end it after the whole of that patience.
        assert server.process.wait(PATIENCE_SECONDS / 2) == 0


def test_a_burst_of_large_messages_resets_no_stream():
    """They are twice gRPC's own share of the budget."""
    logits = np.zeros((4, 1 << 20), np.float32)
    with Server("--memory", BUDGET) as server, contextlib.ExitStack() as stack:
        small, *large = (stack.enter_context(Wire(server.address)) for _ in range(9))
        for wire in (small, *large):
            wire.exchange(commands=[opening(number) for number in range(4)])
        for position in range(2):
            for wire in large:
                wire.send(**rows(logits, range(4), [position] * 4))
            assert small.exchange(**rows(row(0, 99), [0], [position])).rows.tokens == [1]
            assert [len(wire.receive().rows.tokens) for wire in large] == [4] * 8


def test_a_request_that_is_decoded_off_the_loop_keeps_its_place_and_its_errors():
    with Server() as server, Wire(server.address) as wire:
        wire.send(id=1, commands=[opening(0, output=[1] * 600_000)])
        wire.send(id=2, **rows(row(0, 99), [0], [600_000]))
        assert wire.receive().commands[0].position == 600_000
        assert wire.receive().rows.tokens == [1]
        with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
            request = pb.SampleRequest(sequences=[{"output": [1] * 600_000}])
            with pytest.raises(grpc.RpcError, match="the layout has no format"):
                channel.unary_unary("/logitd.v1.SamplerService/Sample")(request.SerializeToString())


def test_a_full_service_refuses_a_stream_and_still_answers_probes():
    with Server("--max-streams", 1) as server, Wire(server.address) as first:
        first.exchange()
        with Wire(server.address) as second, pytest.raises(grpc.RpcError) as caught:
            second.exchange()
        assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
            health = HealthStub(channel).Check(HealthCheckRequest())
        assert health.status == HealthCheckResponse.SERVING


def test_watchers_of_its_health_keep_no_client_out():
    with (
        Server("--max-streams", 1) as server,
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        watch = HealthStub(channel).Watch(HealthCheckRequest())
        assert next(watch).status == HealthCheckResponse.SERVING
        with Wire(server.address) as wire:
            assert wire.exchange().done


def test_it_takes_connections_again_after_running_out_of_descriptors():
    def serves():
        with Wire(server.address) as wire, contextlib.suppress(grpc.RpcError):
            return wire.exchange().done
        return False

    with Server() as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (64, 64))
        host, port = server.address.rsplit(":", 1)
        with contextlib.ExitStack() as peers:
            for _ in range(80):
                peers.enter_context(socket.create_connection((host, int(port))))
            eventually(lambda: "limit on open files" in "".join(server.log))
        eventually(serves)


def test_it_raises_its_limit_on_open_files():
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most - 1, most))
    try:
        with Server() as server:
            assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (most, most)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (usual, most))


@pytest.mark.parametrize("greeting", [b"", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"])
def test_a_silent_peer_is_dropped(greeting):
    with Server("--keepalive", 1) as server:
        host, port = server.address.rsplit(":", 1)
        with socket.create_connection((host, int(port)), PATIENCE_SECONDS) as peer:
            peer.sendall(greeting)
            # A connection that stayed open would time out here.
            received = list(itertools.takewhile(len, iter(lambda: peer.recv(4096), None)))
        assert sum(map(len, received)) < 1000
