"""Takes calls through, so that whatever interrupts a caller leaves none half done.

Python can raise KeyboardInterrupt between any two bytecodes of a caller's thread. So that thread
takes no lock and changes no state: it posts a job, which the client's own threads carry out.

A job's operation is a generator, which runs with the connection's lock held. To wait, it yields the
thing that it waits for, and is resumed when that is in the news. So a reply wakes only the jobs
that it concerns, however many there are. It may be woken for nothing, and so waits in a loop:

    while call.answer is None:
        yield call

A timeout, the client's end or the caller's leaving is raised at such a yield. The operation then
undoes what it has done.
"""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from operator import attrgetter
from typing import Any, Generic, TypeVar

from logitd._history import History
from logitd.errors import Error

T = TypeVar("T")

Operation = Generator[object, None, T]

_TURN = attrgetter("turn")


class OverdueError(Exception):
    """The job has waited for as long as it may. Uncaught, it raises `cause` in the caller."""

    def __init__(self, cause: Error) -> None:
        super().__init__(cause)
        self.cause = cause


class AbandonedError(Exception):
    """The caller has left, with an exception of its own."""


class Task(Generic[T]):
    """Work that is too slow to hold the lock for.

    One that `blocks` on the network gets a thread of its own. The others read the caller's logits,
    and run in the caller's thread if it waits, since a GPU's current stream belongs to that.
    """

    value: T

    def __init__(self, function: Callable[[], T], blocks: bool) -> None:
        self.blocks = blocks
        self.started = self.done = False
        self.error: Exception | None = None
        self._function = function

    def run(self) -> None:
        try:
            self.value = self._function()
        except Exception as error:
            self.error = error
        self.done = True


def unlocked(function: Callable[[], T], blocks: bool = False) -> Operation[T]:
    task = Task(function, blocks)
    while not task.done:
        yield task
    if task.error is not None:
        raise task.error
    return task.value


def at_once(function: Callable[[], T]) -> Operation[T]:
    """An operation that does not wait."""
    yield from ()
    return function()


class _Turn:
    """A job's hold on its sequences. They keep this and not the job, whose result may be large."""

    over = False


class Job(Generic[T]):
    """It begins once all earlier jobs that named any of those histories have ended."""

    value: T

    def __init__(
        self,
        operation: Operation[T],
        histories: Sequence[History],
        deadline: float,
        on_done: Callable[[None], None] | None = None,
        on_task: Callable[[Task[Any]], None] | None = None,
    ) -> None:
        self.operation, self.histories, self.deadline = operation, histories, deadline
        self.on_done, self.on_task = on_done, on_task
        self.abandoned = False
        """Set by a caller that was interrupted. Unless the job is done by then, it is undone."""
        self.done = False
        self.error: Exception | None = None
        self.turn: _Turn | None = None
        self.awaited: object = None

    def result(self) -> T:
        if self.error is not None:
            raise self.error
        return self.value


class Scheduler:
    """`inbox` may be added to at any time. All else needs the connection's lock."""

    def __init__(
        self,
        news: list[object],
        obstacle: Callable[[Job[Any]], Exception | None],
        start_task: Callable[[Job[Any], Task[Any]], None],
    ) -> None:
        self.inbox: deque[Job[Any]] = deque()
        """The jobs that are new, or may be able to go on."""
        self.live: dict[Job[Any], None] = {}
        """In the order of their start, which is that of their deadlines."""
        self._news, self._obstacle, self._start_task = news, obstacle, start_task
        self._waiting: dict[object, dict[Job[Any], None]] = {}

    def advance(self) -> None:
        """Until every job has to wait."""
        inbox, news, waiting = self.inbox, self._news, self._waiting
        while inbox or news:
            if waiting:
                for awaited in waiting.keys() & news:
                    inbox.extend(waiting[awaited])
            news.clear()
            while inbox:
                self._resume(inbox.popleft())

    def wake_all(self) -> None:
        self.inbox.extend(self.live)

    def wake_overdue(self) -> float:
        """Returns the next deadline."""
        now = time.monotonic()
        for job in self.live:
            if job.deadline > now:
                return job.deadline
            self.inbox.append(job)
        return math.inf

    def _resume(self, job: Job[Any]) -> None:
        if job.done:
            return
        try:
            if job.turn is None:
                self._begin(job)
            self._stop_waiting(job)
            self._wait(job, self._proceed(job))
        except StopIteration as end:
            job.value = end.value
            self._end(job)
        except Exception as error:
            job.error = error.cause if isinstance(error, OverdueError) else error
            self._end(job)

    def _begin(self, job: Job[Any]) -> None:
        self.live[job] = None
        earlier = [turn for turn in set(map(_TURN, job.histories)) if turn and not turn.over]
        if earlier:
            job.operation = _after(earlier, job.operation)
        job.turn = turn = _Turn()
        for history in job.histories:
            history.turn = turn

    def _proceed(self, job: Job[Any]) -> object:
        """Returns what it waits for next."""
        operation = job.operation
        if job.abandoned:
            operation.throw(AbandonedError())
        awaited = next(operation)
        while not _must_finish(awaited) and (obstacle := self._obstacle(job)):
            awaited = operation.throw(obstacle)
        return awaited

    def _wait(self, job: Job[Any], awaited: object) -> None:
        if not isinstance(awaited, Task):
            self._waiting.setdefault(awaited, {})[job] = None
            job.awaited = awaited
        elif not awaited.started:
            awaited.started = True
            self._start_task(job, awaited)

    def _stop_waiting(self, job: Job[Any]) -> None:
        if job.awaited is not None:
            others = self._waiting[job.awaited]
            del others[job]
            if not others:
                del self._waiting[job.awaited]
            job.awaited = None

    def _end(self, job: Job[Any]) -> None:
        self.live.pop(job, None)
        job.operation.close()
        if job.turn is not None:
            job.turn.over = True
            self._news.append(job.turn)
        job.done = True
        on_done, job.on_done = job.on_done, None
        if on_done is not None:
            on_done(None)


def _after(turns: list[_Turn], operation: Operation[T]) -> Operation[T]:
    for turn in turns:
        while not turn.over:
            yield turn
    return (yield from operation)


def _must_finish(awaited: object) -> bool:
    """An earlier job meets any obstacle first, and a copy's target cannot be taken from it."""
    if isinstance(awaited, Task):
        return awaited.started and not awaited.blocks
    return isinstance(awaited, _Turn)
