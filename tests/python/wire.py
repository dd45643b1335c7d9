"""A stream of bare messages, for what the client would never send or would hide."""

import queue

import grpc

from harness import PATIENCE_SECONDS
from logitd.v1.sampler_pb2 import FORMAT_F32, StreamRequest, StreamResponse


class Wire:
    def __init__(self, address):
        own_connection = ("grpc.use_local_subchannel_pool", 1)
        self._channel = grpc.insecure_channel(
            address, [("grpc.enable_http_proxy", 0), own_connection]
        )
        self._requests = queue.SimpleQueue()
        stream = self._channel.stream_stream(
            "/logitd.v1.SamplerService/Stream",
            StreamRequest.SerializeToString,
            StreamResponse.FromString,
        )
        self._replies = stream(iter(self._requests.get, None), timeout=PATIENCE_SECONDS)

    def send(self, **fields):
        self._requests.put(StreamRequest(**fields))

    def receive(self):
        return next(self._replies)

    def exchange(self, **fields):
        """Sends a request, and returns all of its replies as one."""
        self.send(**fields)
        whole = StreamResponse()
        while not whole.done:
            whole.MergeFrom(self.receive())
        return whole

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._requests.put(None)
        self._channel.close()


def rows(logits, sequences, positions):
    """The fields of a request that has a step of f32 logits."""
    layout = {"format": FORMAT_F32, "width": logits.shape[1]}
    step = {"layout": layout, "sequences": sequences, "positions": positions}
    return {"step": step, "logits": logits.tobytes()}
