"""Runs a session over one link at a time. A thread writes, one reads, and any number may wait."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from logitd._history import History, Row, collect
from logitd._link import Link
from logitd._outbox import Call, Request
from logitd._session import Session, UnfitReplicaError
from logitd.errors import Error, ErrorCode
from logitd.results import Info, Result, Statistics
from logitd.v1 import sampler_pb2

T = TypeVar("T")

Condition = Callable[[], object]
Operation = Generator[Condition, None, T]

# How long an open or a close that nobody waits for stays behind, to ride with the next step.
_LINGER_SECONDS = 0.002
# After a refusal for lack of room. It doubles with each that follows.
_FIRST_PAUSE_SECONDS = 0.005


class Connection:
    def __init__(self, link: Link, timeout: float, patience: float, sparse: bool) -> None:
        self.timeout, self.patience = timeout, patience
        self.abandoned: deque[History] = deque()
        """Sequences that were collected as garbage, which can happen with any lock held."""
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)
        """A link was dropped, or has answered while the session is being restored."""
        self.replies = 0
        self.trouble: Error | None = None
        """The last cause of a failover that is still under way."""
        self.state = Session(link.info.limits, sparse)
        self.on_change: Callable[[], None] = lambda: None
        """Called, with the lock held, whenever those that wait are woken."""
        self._failure: Error | None = None
        self._sendable = threading.Condition(self.lock)
        self._answered = threading.Condition(self.lock)
        self.attach(link)

    @contextmanager
    def session(self, *histories: History) -> Iterator[Session]:
        """Lends the session once those sequences' opens are queued, and sends what is added."""
        with self.lock:
            if not self.state.held.isdisjoint(histories):
                self.wait(lambda: self.state.held.isdisjoint(histories))
            self._check_alive()
            while self.abandoned:
                self.state.close(self.abandoned.popleft())
            try:
                yield self.state
            finally:
                self.wake_writer()

    def info(self) -> Info:
        return self.persist(lambda: self.link.get_info(self.patience))

    def statistics(self) -> Statistics:
        return replace(self.state.statistics)

    def close_sequence(self, history: History) -> None:
        """Never fails: the sequences of a client that has ended are closed already."""
        with self.lock:
            self.state.close(history)
            self.wake_writer()
            self._answered.notify_all()
            self.on_change()

    def wait(self, ready: Condition) -> None:
        """A timeout ends the connection, since the caller is then free to reuse its logits."""
        with self.lock:
            self.wake_writer()
            if not self._answered.wait_for(lambda: ready() or self._failure, self.timeout):
                self.time_out()
            if not ready():
                self._check_alive()

    def poll(self, ready: Condition, deadline: float) -> bool:
        """Whether a wait would be over. `on_change` tells when to ask again."""
        with self.lock:
            if ready():
                return True
            self.wake_writer()
            if time.monotonic() >= deadline:
                self.time_out()
            self._check_alive()
            return False

    def run(self, operation: Operation[T]) -> T:
        """Holds the lock except while it waits, so that other threads see no half of a change."""
        with self.lock:
            try:
                while True:
                    self.wait(next(operation))
            except StopIteration as end:
                result: T = end.value
                return result

    def result(self, call: Call) -> sampler_pb2.CommandResult:
        self.wait(lambda: call.answer is not None)
        return call.result()

    def collect(self, rows: list[Row]) -> list[Result]:
        with self.lock:
            return collect(rows)

    def persist(self, attempt: Callable[[], T]) -> T:
        """Repeats what goes to a replica beside the stream, if it fails by that replica's fault."""
        deadline = time.monotonic() + self.timeout
        while True:
            with self.session() as session:
                self.wait(lambda: not session.restoring)
                generation = session.generation
            try:
                return attempt()
            except Error as error:
                lost = self._is_lost(generation) or error.code is ErrorCode.TIMEOUT
                if not lost or time.monotonic() > deadline:
                    raise

    def attach(self, link: Link) -> None:
        self.link = link
        link.start(self._requests(link), partial(self._receive, link), partial(self.drop, link))

    def drop(self, link: Link, cause: Error) -> None:
        with self.lock:
            if link.failure is None:
                link.failure = self.trouble = cause
                self.state.interrupt()
                self._wake_all()

    def resume(self) -> None:
        self.state.resume()
        self._wake_all()

    def time_out(self) -> None:
        message = f"logitd did not answer within {self.timeout:g} s"
        cause = self.state.refusal or self.trouble
        if cause is None:
            self.end(Error(ErrorCode.TIMEOUT, f"{message} at {self.link.replica.address}"))
        else:
            self.end(Error(cause.code, f"{message}; {cause}"))

    def end(self, error: Error) -> None:
        with self.lock:
            self._failure = self._failure or error
            self.link.failure = self.link.failure or error
            self._wake_all()

    def has_ended(self) -> bool:
        return self._failure is not None

    def wake_writer(self) -> None:
        if self.state.sendable().requests:
            self._sendable.notify_all()

    def _wake_all(self) -> None:
        for condition in (self._sendable, self._answered, self.changed):
            condition.notify_all()
        self.on_change()

    def _check_alive(self) -> None:
        if self._failure is not None:
            raise Error(self._failure.code, self._failure.message)

    def _is_lost(self, generation: int) -> bool:
        with self.session() as session:
            if session.generation == generation:
                ping = session.sendable().add_ping()
                self.wait(lambda: ping.done or session.generation != generation)
            return session.generation != generation

    def _requests(self, link: Link) -> Iterator[bytes]:
        while requests := self._next_requests(link):
            for request in requests:
                encoded = request.encode()
                self.state.statistics.sent_bytes += len(encoded)
                yield encoded

    def _next_requests(self, link: Link) -> list[Request]:
        """Waits for some, or for the link's end."""
        state, wait_for = self.state, self._sendable.wait_for
        with self.lock:
            wait_for(lambda: link.failure or state.sendable().requests)
            wait_for(lambda: link.failure or state.sendable().is_urgent(), _LINGER_SECONDS)
            if state.refusals:
                # A pause holds back pings too, so it must not look like a hang.
                pause = _FIRST_PAUSE_SECONDS * 2 ** min(state.refusals - 1, 16)
                wait_for(lambda: link.failure, min(pause, self.patience / 4))
            return [] if link.failure else state.take_requests()

    def _receive(self, link: Link, encoded: bytes) -> None:
        response = sampler_pb2.StreamResponse.FromString(encoded)
        with self.lock:
            if link.failure is not None:
                return
            self.replies += 1
            self.state.statistics.received_bytes += len(encoded)
            try:
                self.state.receive(response)
            except UnfitReplicaError as unfit:
                message = f"left logitd at {link.replica.address}: {unfit.cause}"
                self.drop(link, Error(unfit.cause.code, message))
            except (LookupError, ValueError) as error:
                message = f"a reply from {link.replica.address} makes no sense ({error!r})"
                self.end(Error(ErrorCode.UNAVAILABLE, message))
            self._answered.notify_all()
            self.on_change()
            self.wake_writer()
            if self.trouble is not None:
                self.changed.notify_all()
