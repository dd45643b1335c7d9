"""An asyncio client's sequences and beam searches, and what a cancellation leaves them with."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from logitd import _checks as checks
from logitd import _operations as operations
from logitd._connection import Operation
from logitd._driver import Driver, Job
from logitd._handle import Handle, SearchHandle, SequenceHandle
from logitd._history import Row
from logitd._steps import beam_step
from logitd.constraints import Constraint
from logitd.errors import invalid
from logitd.hypotheses import BeamStep
from logitd.parameters import Parameters
from logitd.results import Result, VocabularyInfo

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")


class _Change(NamedTuple):
    job: Job[Any]
    rows: list[Row]
    """Those that it has sent so far, for any sequence."""


class Awaiting(Handle):
    def __init__(
        self, driver: Driver, parameters: Parameters, constraint: Constraint | None
    ) -> None:
        super().__init__(driver.connection, parameters, constraint)
        self._driver = driver
        self._cancelled: list[_Change] = []

    async def wait(self) -> VocabularyInfo:
        """Waits until the service has opened the sequence, or raises its refusal."""
        return await self._driver.start(operations.opened(self._history)).result()

    async def close(self) -> None:
        """Frees the sequence in the service. It never suspends, and so cannot be cancelled."""
        history, connection = self._history, self._connection
        self._driver.call(lambda: connection.close_sequence(history), [history])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _settle(self) -> list[Row]:
        history, changes = self._history, self._cancelled.copy()

        def settle() -> Operation[list[Row]]:
            yield from operations.idle(self._connection, history)
            rows = [row for change in changes for row in change.rows if row.history is history]
            self._connection.collect(rows)
            return rows

        rows = await self._driver.start(settle(), [history]).result()
        # Those of two tasks that settle at once go to the first.
        if not changes or changes[0] not in self._cancelled:
            return []
        failed = [change for change in changes if change.job.outcome.exception()]
        # A failure is raised once, and the results of the others wait for the next call.
        for change in failed[:1] or changes:
            self._cancelled.remove(change)
            change.job.outcome.result()
        return rows


class AsyncSequence(Awaiting, SequenceHandle):
    """Made by `AsyncClient.open`. It is a `Sequence` whose methods are coroutines."""

    async def append(self, tokens: Iterable[int]) -> str:
        operation = operations.append(self._connection, self._history, tokens)
        return await change(self._driver, [self], operation, [])

    async def rewind(self, n: int) -> None:
        operation = operations.rewind(self._connection, self._history, n)
        await change(self._driver, [self], operation, [])

    async def follow(self, other: AsyncSequence) -> None:
        theirs = checks.instance("other", other, AsyncSequence, "an AsyncSequence")
        check_settled([theirs])
        operation = operations.follow(self._connection, self._history, theirs._history)
        await change(self._driver, [self], operation, [], reads=[theirs])

    async def fork(self, seed: int | None = None) -> AsyncSequence:
        check_settled([self])
        copy = AsyncSequence(self._driver, self._parameters, self._constraint)
        operation = operations.fork(self._connection, self._history, copy._history, seed)
        try:
            await self._driver.start(operation, [self._history, copy._history]).result()
        except BaseException:
            await copy.close()
            raise
        return copy

    async def settle(self) -> list[Result]:
        """Waits for all that is in flight for it, and returns the results of cancelled steps.

        It raises what a cancelled call would have raised.
        """
        return [row.result for row in await self._settle() if row.result is not None]


class AsyncBeamSearch(Awaiting, SearchHandle):
    """Made by `AsyncClient.open_beams`. It is a `BeamSearch` whose methods are coroutines."""

    async def settle(self) -> list[BeamStep]:
        """As `AsyncSequence.settle`."""
        return list(map(beam_step, await self._settle()))


def check_settled(handles: Iterable[Awaiting]) -> None:
    for handle in handles:
        if handle._cancelled:
            raise invalid(
                f"a call that changes {handle!r} was cancelled, and has taken effect all the same; "
                "await its settle() for the outcome before going on"
            )


async def change(
    driver: Driver,
    handles: Iterable[Awaiting],
    operation: Operation[T],
    rows: list[Row],
    reads: Iterable[Awaiting] = (),
) -> T:
    """Runs an operation that changes them, and that adds the rows that it sends to `rows`."""
    distinct = dict.fromkeys(handles)
    check_settled(distinct)
    job = driver.start(operation, [handle._history for handle in (*distinct, *reads)])

    def keep() -> None:
        for handle in distinct:
            handle._cancelled.append(_Change(job, rows))

    return await job.result(on_cancel=keep)
