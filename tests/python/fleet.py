"""Replicas to break, and one that has no room."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue

import grpc

import logitd
from harness import PATIENCE_SECONDS, Server
from logitd.v1 import sampler_pb2 as pb

SERVICE = "logitd.v1.SamplerService"


class Fleet:
    """Replicas on unix sockets, so that each can come back at its address."""

    def __init__(self, folder, count, *arguments):
        self.addresses = [f"unix:{folder}/{index}" for index in range(count)]
        self._arguments = arguments
        self.servers = {}
        for address in self.addresses:
            self.start(address)

    def start(self, address, *arguments):
        flags = arguments or self._arguments
        self.servers[address] = Server("--threads", 1, "--listen", address, *flags)

    def client(self, **options):
        patient = {"timeout": PATIENCE_SECONDS, "patience": PATIENCE_SECONDS}
        return logitd.Client(self.addresses, **patient | options)

    def kill(self, address):
        self.servers.pop(address).kill()

    def drain(self, address):
        self.servers.pop(address).stop()

    @contextmanager
    def frozen(self, address):
        process = self.servers[address].process
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)

    @contextmanager
    def unanswered(self, client):
        """What the client sends in here reaches a replica that then dies without a word."""
        address = client.replica
        with self.frozen(address):
            yield
            self.kill(address)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for address in list(self.servers):
            self.drain(address)


class FullReplica:
    """Stands before a real service, and refuses as EXHAUSTED the next `steps` steps or `opens`."""

    def __init__(self, service):
        self.steps = self.opens = 0
        self._channel = grpc.insecure_channel(service.address, [("grpc.enable_http_proxy", 0)])
        get_info = self._channel.unary_unary(f"/{SERVICE}/GetInfo")
        methods = {
            "GetInfo": grpc.unary_unary_rpc_method_handler(lambda request, _: get_info(request)),
            "Stream": grpc.stream_stream_rpc_method_handler(self._relay),
        }
        handler = grpc.method_handlers_generic_handler(SERVICE, methods)
        self._server = grpc.server(ThreadPoolExecutor(8), [handler])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def _relay(self, requests, context):
        queue = SimpleQueue()
        context.add_callback(lambda: queue.put(None))
        replies = self._channel.stream_stream(f"/{SERVICE}/Stream")(iter(queue.get, None))
        for request in map(pb.StreamRequest.FromString, requests):
            refusal = pb.Error(code=pb.ERROR_CODE_EXHAUSTED, message="no room")
            if self.opens and any(each.HasField("open") for each in request.commands):
                self.opens -= 1
                yield pb.StreamResponse(
                    request_id=request.id, done=True, error=refusal
                ).SerializeToString()
                continue
            errors = []
            if self.steps and request.step.sequences:
                self.steps -= 1
                errors = [
                    {"row": row, "error": refusal} for row in range(len(request.step.sequences))
                ]
                request = pb.StreamRequest(id=request.id, commands=request.commands)
            queue.put(request.SerializeToString())
            for reply in map(pb.StreamResponse.FromString, replies):
                if reply.done:
                    reply.rows.MergeFrom(pb.RowResults(errors=errors))
                yield reply.SerializeToString()
                if reply.done:
                    break

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()
        self._channel.close()
