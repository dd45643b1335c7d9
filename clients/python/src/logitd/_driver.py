"""Takes an event loop's operations through, on one thread of its own.

The loop thus takes no lock of the connection and copies no logits. An operation runs to its end
whether or not anyone awaits it, so a cancellation never leaves one half done.
"""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from logitd._connection import Condition, Connection, Operation
from logitd._history import History

T = TypeVar("T")


class _Waiter(asyncio.Future[None]):
    """`Task.cancel` calls `cancel` on what the task awaits, done or not, before the task runs."""

    def __init__(self, on_cancel: Callable[[], None] | None) -> None:
        super().__init__()
        self._on_cancel = on_cancel

    def cancel(self, msg: Any = None) -> bool:
        on_cancel, self._on_cancel = self._on_cancel, None
        if on_cancel is not None:
            on_cancel()
        return super().cancel(msg)

    def wake_from_thread(self, _: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self.get_loop().call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        if not self.done():
            self.set_result(None)


class Job(Generic[T]):
    def __init__(self, operation: Operation[T], histories: Iterable[History]) -> None:
        self.histories = frozenset(histories)
        self.outcome: Future[T] = Future()
        self.deadline = math.inf
        self._operation = operation
        self._condition: Condition | None = None

    async def result(self, on_cancel: Callable[[], None] | None = None) -> T:
        waiter = _Waiter(on_cancel)
        self.outcome.add_done_callback(waiter.wake_from_thread)
        await waiter
        return self.outcome.result()

    def advance(self, connection: Connection) -> bool:
        """Goes on until it would have to wait. Returns whether it has ended."""
        try:
            while self._condition is None or connection.poll(self._condition, self.deadline):
                self._condition = next(self._operation)
                self.deadline = time.monotonic() + connection.timeout
        except StopIteration as end:
            self.outcome.set_result(end.value)
        except BaseException as error:
            self.outcome.set_exception(error)
        return self.outcome.done()


class Driver:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._inbox: SimpleQueue[Job[Any] | None] = SimpleQueue()
        """New jobs, and None whenever a condition may have come to hold."""
        self._jobs: list[Job[Any]] = []
        self._running = False
        self._lock = threading.Lock()
        connection.on_change = lambda: self._inbox.put(None)

    def start(self, operation: Operation[T], histories: Iterable[History] = ()) -> Job[T]:
        """It begins once all earlier operations that named any of those histories have ended."""
        job = Job(operation, histories)
        with self._lock:
            if not self._running:
                threading.Thread(target=self._run, name="logitd driver", daemon=True).start()
                self._running = True
            self._inbox.put(job)
        return job

    def call(self, function: Callable[[], T], histories: Iterable[History] = ()) -> Job[T]:
        """The same for what does not wait."""

        def operation() -> Operation[T]:
            yield from ()
            return function()

        return self.start(operation(), histories)

    def _run(self) -> None:
        while self._goes_on():
            self._take_news()
            self._advance()

    def _goes_on(self) -> bool:
        with self._lock:
            has_work = bool(self._jobs) or not self._inbox.empty()
            self._running = has_work or not self.connection.has_ended()
            return self._running

    def _take_news(self) -> None:
        left = min((job.deadline for job in self._jobs), default=math.inf) - time.monotonic()
        with suppress(Empty):
            news = [self._inbox.get(timeout=None if left == math.inf else max(left, 0))]
            news += [self._inbox.get() for _ in range(self._inbox.qsize())]
            self._jobs += filter(None, news)

    def _advance(self) -> None:
        unfinished = []
        taken: set[History] = set()
        for job in self._jobs:
            if not (taken.isdisjoint(job.histories) and job.advance(self.connection)):
                unfinished.append(job)
                taken |= job.histories
        self._jobs = unfinished
