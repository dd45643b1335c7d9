"""One gRPC channel to one replica, and the stream on it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from functools import cache
from queue import SimpleQueue

import grpc

from logitd._replicas import Replica
from logitd.errors import Error, ErrorCode
from logitd.results import Info, decode_info
from logitd.security import Credentials, read_tls
from logitd.v1.sampler_pb2 import GetInfoResponse

_SERVICE = "/logitd.v1.SamplerService"
_CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    # gRPC would keep a second copy of what is sent, for a retry that a stream cannot use.
    ("grpc.enable_retries", 0),
    # Otherwise a new link would wait out the back-off of an earlier one.
    ("grpc.use_local_subchannel_pool", 1),
]
_CODES = {
    grpc.StatusCode.DEADLINE_EXCEEDED: ErrorCode.TIMEOUT,
    grpc.StatusCode.RESOURCE_EXHAUSTED: ErrorCode.EXHAUSTED,
    grpc.StatusCode.UNAUTHENTICATED: ErrorCode.UNAUTHENTICATED,
}

# Each open link, with the process that opened it.
_open_links: dict[Link, int] = {}


def check_not_forked() -> None:
    """gRPC hangs or aborts in a child that was forked while it had a call open."""
    if set(_open_links.values()) - {os.getpid()}:
        raise Error(
            ErrorCode.UNSUPPORTED,
            "this process was forked while a client was open, and gRPC does not survive that; fork "
            'before making any client or after closing it, or use multiprocessing\'s "spawn"',
        )


class Link:
    def __init__(self, replica: Replica, credentials: Credentials, timeout: float) -> None:
        """Raises unless the replica answers."""
        credentials.check_replica(replica)
        self.replica = replica
        self.failure: Error | None = None
        """Why it was given up. Nothing more is sent on it then, or believed."""
        self.doorbell: SimpleQueue[None] = SimpleQueue()
        """Wakes its writer."""
        self.idle = False
        """Whether the writer waits for that, and not for the network."""
        self._credentials = credentials
        self._channel = _open_channel(replica, credentials)
        self._reader: threading.Thread | None = None
        try:
            _open_links[self] = os.getpid()
            self.info = self.get_info(timeout)
        except BaseException:
            self.close()
            raise

    def get_info(self, timeout: float) -> Info:
        self._metadata = self._credentials.metadata()
        what = f"logitd does not answer at {self.replica.address}"
        try:
            call = self._channel.unary_unary(
                f"{_SERVICE}/GetInfo", bytes, GetInfoResponse.FromString
            )
            return decode_info(call(b"", timeout=timeout, metadata=self._metadata))
        except grpc.RpcError as error:
            failure = _describe(what, error)
            advice = self._credentials.explain_hang_up(self.replica, failure.message)
            raise Error(failure.code, failure.message + advice) from None
        except ValueError:  # Another thread has closed the channel.
            raise Error(ErrorCode.UNAVAILABLE, what) from None

    def start(
        self,
        requests: Iterator[bytes],
        on_reply: Callable[[bytes], None],
        on_end: Callable[[Error], None],
    ) -> None:
        """gRPC takes the requests on a thread of its own, and a second one makes the calls."""
        call = self._channel.stream_stream(f"{_SERVICE}/Stream", bytes, bytes)
        arguments = call(requests, metadata=self._metadata), on_reply, on_end
        self._reader = threading.Thread(None, self._read, "logitd reader", arguments, daemon=True)
        self._reader.start()

    def close(self) -> None:
        self._channel.close()
        if self._reader is not None:
            self._reader.join()
        _open_links.pop(self, None)

    def _read(
        self,
        replies: Iterator[bytes],
        on_reply: Callable[[bytes], None],
        on_end: Callable[[Error], None],
    ) -> None:
        lost = f"lost logitd at {self.replica.address}"
        failure = Error(ErrorCode.UNAVAILABLE, f"{lost}: it ended the stream")
        try:
            for reply in replies:
                on_reply(reply)
        except grpc.RpcError as error:
            failure = _describe(lost, error)
        finally:
            on_end(failure)


@cache
def _keep_grpc_started() -> grpc.Channel:
    """Never used. gRPC shuts down after its last channel, and a fork meanwhile can deadlock."""
    return grpc.insecure_channel(f"unix:{os.devnull}", _CHANNEL_OPTIONS)


def _open_channel(replica: Replica, credentials: Credentials) -> grpc.Channel:
    _keep_grpc_started()
    tls = credentials.tls
    if tls is None or replica.socket:
        return grpc.insecure_channel(replica.address, _CHANNEL_OPTIONS)
    name = tls.server_name or replica.host
    naming = [("grpc.ssl_target_name_override", name)] if name else []
    return grpc.secure_channel(replica.address, read_tls(tls), [*_CHANNEL_OPTIONS, *naming])


def _describe(what: str, error: grpc.RpcError) -> Error:
    return Error(_CODES.get(error.code(), ErrorCode.UNAVAILABLE), f"{what}: {error.details()}")
