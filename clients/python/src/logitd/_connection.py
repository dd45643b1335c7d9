"""Runs a session over one link at a time, for any number of callers.

Three threads share the work, under one lock. The writer sends requests, the reader takes replies,
and the driver keeps the time. Whichever is awake also advances the jobs, so a step passes from its
caller to the writer, and from the reader back, with no other thread between.
"""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from logitd._history import History
from logitd._jobs import Job, Operation, OverdueError, Scheduler, Task, at_once
from logitd._link import Link
from logitd._outbox import Request
from logitd._session import Session, UnfitReplicaError
from logitd.errors import Error, ErrorCode
from logitd.results import Statistics
from logitd.v1 import sampler_pb2

T = TypeVar("T")

# How long an open or a close that nobody waits for stays behind, to ride with the next step.
_LINGER_SECONDS = 0.002
# After a refusal for lack of room. It doubles with each that follows.
_FIRST_PAUSE_SECONDS = 0.005


class Lease:
    """A connection's client, sequences and pending steps hold this, and its threads do not."""


class Connection:
    lease: weakref.ref[Lease]

    def __init__(self, link: Link, timeout: float, patience: float, sparse: bool) -> None:
        self.timeout, self.patience = timeout, patience
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)
        """A link was dropped, or has answered while the session is being restored."""
        self.replies = 0
        self.trouble: Error | None = None
        """The last cause of a failover that is still under way."""
        self.state = Session(link.info.limits, sparse)
        self._jobs = Scheduler(self.state.news, self._obstacle, self._start_task)
        self._failure: Error | None = None
        self._process = os.getpid()
        self._chores: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        """For the driver. None only wakes it."""
        self.attach(link)
        threading.Thread(target=self._drive, name="logitd driver", daemon=True).start()

    # These are for callers' threads, and may be interrupted anywhere.

    def run(self, operation: Operation[T], histories: Sequence[History] = ()) -> T:
        """If the wait is interrupted, the operation has ended or is undone."""
        self.check_process()
        mailbox: SimpleQueue[Task[Any] | None] = SimpleQueue()
        job = Job(operation, histories, time.monotonic() + self.timeout, mailbox.put, mailbox.put)
        try:
            self._post(job)
            while (task := mailbox.get()) is not None:
                self._attend(job, task)
        except BaseException:
            job.abandoned = True
            self._post(job)
            while not job.done:
                mailbox.get()
            raise
        return job.result()

    def start(
        self,
        operation: Operation[T],
        histories: Sequence[History] = (),
        on_done: Callable[[None], None] | None = None,
    ) -> Job[T]:
        """Does not wait. The operation runs to its end, or to the timeout."""
        self.check_process()
        job = Job(operation, histories, time.monotonic() + self.timeout, on_done)
        self._post(job)
        return job

    def close_sequence(self, history: History, wakes: bool = True) -> None:
        """Never fails or waits. Unless it `wakes` a thread, it goes with the next call."""
        if not self.has_ended() and not self.is_inherited():
            closing = at_once(partial(self.state.close, history))
            self._jobs.inbox.append(Job(closing, [history], time.monotonic() + self.timeout))
            if wakes:
                self._wake_a_thread()

    def end(self, error: Error) -> None:
        self._failure = self._failure or error
        self._chores.put(None)

    def statistics(self) -> Statistics:
        return replace(self.state.statistics)

    def has_ended(self) -> bool:
        return self._failure is not None

    def is_inherited(self) -> bool:
        return os.getpid() != self._process

    def check_process(self) -> None:
        if self.is_inherited():
            message = (
                "this client was made before os.fork(), and only the parent process can use it"
            )
            raise Error(ErrorCode.UNSUPPORTED, message)

    def check_alive(self) -> None:
        if self._failure is not None:
            raise Error(self._failure.code, self._failure.message)

    def _post(self, job: Job[Any]) -> None:
        self._jobs.inbox.append(job)
        self._wake_a_thread()
        if self.has_ended():
            # The threads may have gone, and nothing is left for an interrupt to spoil.
            with self.lock:
                self._jobs.advance()

    def _wake_a_thread(self) -> None:
        link = self.link
        (link.doorbell if link.idle else self._chores).put(None)

    def _attend(self, job: Job[Any], task: Task[Any]) -> None:
        task.run()
        self._post(job)

    # The rest are for the client's own threads.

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

    def wake_writer(self) -> None:
        if self.link.idle and self.state.sendable().requests:
            self.link.doorbell.put(None)

    def advance(self) -> None:
        self._jobs.advance()
        self.wake_writer()

    def _wake_all(self) -> None:
        self.link.doorbell.put(None)
        self.changed.notify_all()
        self._jobs.wake_all()
        self.advance()

    def _obstacle(self, job: Job[Any]) -> Exception | None:
        """Why it may wait no longer."""
        if self._failure is not None:
            return Error(self._failure.code, self._failure.message)
        if time.monotonic() < job.deadline:
            return None
        message = f"logitd did not answer within {self.timeout:g} s"
        if cause := self.state.refusal or self.trouble:
            return OverdueError(Error(cause.code, f"{message}; {cause}"))
        return OverdueError(Error(ErrorCode.TIMEOUT, f"{message} at {self.link.replica.address}"))

    def _start_task(self, job: Job[Any], task: Task[Any]) -> None:
        attend = partial(self._attend, job, task)
        if task.blocks:
            threading.Thread(target=attend, name="logitd call", daemon=True).start()
        elif job.on_task is not None:
            job.on_task(task)
        else:
            self._chores.put(attend)

    def _drive(self) -> None:
        while True:
            with self.lock:
                if self._failure is not None:
                    self.link.failure = self.link.failure or self._failure
                    self._wake_all()
                    if not self._jobs.live:
                        return
                # A job that starts later has the whole timeout before it.
                deadline = min(self._jobs.wake_overdue(), time.monotonic() + self.timeout)
                self.advance()
            with suppress(Empty):
                if chore := self._chores.get(timeout=max(deadline - time.monotonic(), 0)):
                    chore()
                    del chore

    def _requests(self, link: Link) -> Iterator[bytes]:
        try:
            while requests := self._next_requests(link):
                for request in requests:
                    encoded = request.encode()
                    self.state.statistics.sent_bytes += len(encoded)
                    yield encoded
        except MemoryError:
            self.drop(link, Error(ErrorCode.EXHAUSTED, "the client has no memory for a request"))

    def _next_requests(self, link: Link) -> list[Request]:
        """Waits for some, or for the link's end."""
        queued_at = None
        while True:
            with self.lock:
                link.idle, left = False, None
                self.advance()
                if link.failure is not None:
                    return []
                if self.state.sendable().requests:
                    now = time.monotonic()
                    queued_at = queued_at or now
                    if (left := queued_at + self._delay() - now) <= 0:
                        return self.state.take_requests()
                link.idle = True
            with suppress(Empty):
                link.doorbell.get(timeout=left)

    def _delay(self) -> float:
        """How long what is queued stays behind."""
        if refusals := self.state.refusals:
            # A pause holds back pings and other rows too, which must not seem to hang.
            pause: float = _FIRST_PAUSE_SECONDS * 2 ** min(refusals - 1, 16)
            return min(pause, self.patience / 4, self.timeout / 8)
        return 0 if self.state.sendable().is_urgent() else _LINGER_SECONDS

    def _receive(self, link: Link, encoded: bytes) -> None:
        response = sampler_pb2.StreamResponse.FromString(encoded)
        address = link.replica.address
        with self.lock:
            if link.failure is not None:
                return
            self.replies += 1
            self.state.statistics.received_bytes += len(encoded)
            try:
                self.state.receive(response)
            except UnfitReplicaError as unfit:
                self.drop(link, Error(unfit.cause.code, f"left logitd at {address}: {unfit.cause}"))
            except MemoryError:
                self.drop(link, Error(ErrorCode.EXHAUSTED, "the client has no memory for a reply"))
            except (LookupError, ValueError) as error:
                message = f"a reply from {address} makes no sense ({error!r})"
                self.drop(link, Error(ErrorCode.UNAVAILABLE, message))
            self.advance()
            if self.trouble is not None:
                self.changed.notify_all()
