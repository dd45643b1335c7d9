"""Runs a session over a gRPC stream. One thread writes, one reads, and any number may wait."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import grpc

from logitd._history import History
from logitd._outbox import Call, Request
from logitd._session import Session
from logitd.errors import Error, ErrorCode
from logitd.results import Info, Statistics, decode_info
from logitd.v1 import sampler_pb2

# How long an open or a close that nobody waits for stays behind, to ride with the next step.
_LINGER_SECONDS = 0.002

_SERVICE = "/logitd.v1.SamplerService"
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    # gRPC would keep a second copy of what is sent, for a retry that a stream cannot use.
    ("grpc.enable_retries", 0),
    # Otherwise a new client would wait out the back-off of an earlier one.
    ("grpc.use_local_subchannel_pool", 1),
]
_CODES = {
    grpc.StatusCode.DEADLINE_EXCEEDED: ErrorCode.TIMEOUT,
    grpc.StatusCode.RESOURCE_EXHAUSTED: ErrorCode.EXHAUSTED,
}


class Connection:
    def __init__(self, address: str, timeout: float, sparse: bool) -> None:
        self.address = address
        self.timeout = timeout
        self._failure: Error | None = None
        self.abandoned: deque[History] = deque()
        """Sequences that were collected as garbage, which can happen with any lock held."""
        self.lock = threading.RLock()
        self._sendable = threading.Condition(self.lock)
        self._answered = threading.Condition(self.lock)
        self._channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        try:
            self._session = Session(self.info().limits, sparse)
        except Error:
            self._channel.close()
            raise
        self._stream = self._channel.stream_stream(
            f"{_SERVICE}/Stream", self._encode, self._decode
        )(self._requests())
        self._reader = threading.Thread(target=self._read, name="logitd reader", daemon=True)
        self._reader.start()

    def info(self) -> Info:
        self._check_alive()
        get_info = self._channel.unary_unary(
            f"{_SERVICE}/GetInfo",
            sampler_pb2.GetInfoRequest.SerializeToString,
            sampler_pb2.GetInfoResponse.FromString,
        )
        try:
            return decode_info(get_info(sampler_pb2.GetInfoRequest(), timeout=self.timeout))
        except grpc.RpcError as error:
            raise _describe(f"logitd does not answer at {self.address}", error) from None

    @contextmanager
    def session(self, *histories: History) -> Iterator[Session]:
        """Lends the session once those sequences' opens are queued, and sends what is added."""
        with self.lock:
            if not self._session.held.isdisjoint(histories):
                self.wait(lambda: self._session.held.isdisjoint(histories))
            self._check_alive()
            while self.abandoned:
                self._session.close(self.abandoned.popleft())
            try:
                yield self._session
            finally:
                self._wake_writer()

    @contextmanager
    def command_session(self, *histories: History) -> Iterator[Session]:
        """The same, once no row of theirs could be sent again behind a command."""
        with self.lock:
            self.wait(lambda: not any(map(self._session.may_resend, histories)))
            with self.session(*histories) as session:
                yield session

    def new_number(self) -> int:
        with self.lock:
            return self._session.new_number()

    def fits(self, size: int) -> bool:
        """Whether a request has room for a row of that many bytes."""
        return self._session.outbox.fits(size)

    def statistics(self) -> Statistics:
        with self.lock:
            return replace(self._session.statistics)

    def close_sequence(self, history: History) -> None:
        """Never fails: the sequences of a stream that has ended are closed already."""
        with self.lock:
            self._session.close(history)
            self._wake_writer()

    def wait(self, ready: Callable[[], object]) -> None:
        """A timeout ends the connection, since what the service has done is then unknown."""
        with self.lock:
            self._wake_writer()
            if not self._answered.wait_for(lambda: ready() or self._failure, self.timeout):
                message = f"logitd at {self.address} did not answer within {self.timeout:g} s"
                self._fail(Error(ErrorCode.TIMEOUT, message))
            if not ready():
                self._check_alive()

    def result(self, call: Call) -> sampler_pb2.CommandResult:
        self.wait(lambda: call.answer is not None)
        assert call.answer is not None
        if isinstance(call.answer, Error):
            raise call.answer
        return call.answer

    def has_ended(self) -> bool:
        return self._failure is not None

    def close(self) -> None:
        self._fail(Error(ErrorCode.CLOSED, "the client is closed"))
        self._reader.join()
        self._channel.close()

    def _wake_writer(self) -> None:
        if self._session.outbox.requests:
            self._sendable.notify()

    def _check_alive(self) -> None:
        if self._failure is not None:
            raise Error(self._failure.code, self._failure.message)

    def _fail(self, error: Error) -> None:
        with self.lock:
            self._failure = self._failure or error
            self._sendable.notify()
            self._answered.notify_all()
        self._stream.cancel()

    def _encode(self, request: Request) -> bytes:
        encoded = request.encode()
        self._session.statistics.sent_bytes += len(encoded)
        return encoded

    def _decode(self, encoded: bytes) -> sampler_pb2.StreamResponse:
        self._session.statistics.received_bytes += len(encoded)
        return sampler_pb2.StreamResponse.FromString(encoded)

    def _requests(self) -> Iterator[Request]:
        """gRPC runs this, and encodes each request, on a thread of its own."""
        outbox = self._session.outbox
        while True:
            with self.lock:
                self._sendable.wait_for(lambda: outbox.requests or self._failure)
                self._sendable.wait_for(outbox.is_urgent, _LINGER_SECONDS)
                if self._failure is not None:
                    return
                requests = [self._session.next_request() for _ in range(len(outbox.requests))]
            yield from requests

    def _read(self) -> None:
        lost = f"lost logitd at {self.address}"
        failure = Error(ErrorCode.UNAVAILABLE, f"{lost}: it ended the stream")
        try:
            for response in self._stream:
                with self.lock:
                    self._session.receive(response)
                    self._answered.notify_all()
                    self._wake_writer()
        except grpc.RpcError as error:
            failure = _describe(lost, error)
        except (LookupError, ValueError) as error:
            failure = Error(ErrorCode.UNAVAILABLE, f"{lost}: a reply makes no sense ({error!r})")
        finally:
            self._fail(failure)


def _describe(what: str, error: grpc.RpcError) -> Error:
    return Error(_CODES.get(error.code(), ErrorCode.UNAVAILABLE), f"{what}: {error.details()}")
