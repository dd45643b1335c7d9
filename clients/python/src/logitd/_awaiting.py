"""Lets an event loop wait for a job. It runs to its end whether or not anyone still awaits it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from logitd._connection import Connection
from logitd._history import History
from logitd._jobs import Job, Operation

T = TypeVar("T")


class _Waiter(asyncio.Future[None]):
    """`Task.cancel` calls `cancel` on what the task awaits, done or not, before the task runs."""

    on_cancel: Callable[[], None] | None = None

    def cancel(self, msg: Any = None) -> bool:
        on_cancel, self.on_cancel = self.on_cancel, None
        if on_cancel is not None:
            on_cancel()
        return super().cancel(msg)

    def wake_from_thread(self, _: None) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self.get_loop().call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        if not self.done():
            self.set_result(None)


async def perform(
    connection: Connection,
    operation: Operation[T],
    histories: Sequence[History] = (),
    on_cancel: Callable[[Job[T]], None] | None = None,
) -> T:
    waiter = _Waiter()
    job = connection.start(operation, histories, waiter.wake_from_thread)
    waiter.on_cancel = on_cancel and partial(on_cancel, job)
    await waiter
    return job.result()
