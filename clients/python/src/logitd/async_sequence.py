"""An asyncio client's sequences and beam searches, and what a cancellation leaves them with."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from logitd import _checks as checks
from logitd import _operations as operations
from logitd._advance import Advance
from logitd._awaiting import perform
from logitd._connection import Connection
from logitd._flight import Flight, answered
from logitd._handle import Handle, SearchHandle, SequenceHandle
from logitd._history import Row, collect
from logitd._jobs import Job, Operation, at_once
from logitd._steps import beam_step
from logitd.constraints import Constraint
from logitd.errors import invalid
from logitd.hypotheses import BeamStep
from logitd.message import Message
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
        self, connection: Connection, parameters: Parameters, constraint: Constraint | None
    ) -> None:
        super().__init__(connection, parameters, constraint)
        self._cancelled: list[_Change] = []

    async def wait(self) -> VocabularyInfo:
        """Waits until the service has opened the sequence, or raises its refusal."""
        return await perform(
            self._connection, operations.opened(self._connection.state, self._history)
        )

    async def close(self) -> None:
        """Frees the sequence in the service. It never suspends, and so cannot be cancelled."""
        self._connection.close_sequence(self._history)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _settle(self) -> list[Row]:
        session, history, changes = self._connection.state, self._history, self._cancelled.copy()

        def settle() -> Operation[list[Row]]:
            rows = [row for change in changes for row in change.rows if row.history is history]
            yield from answered(session, list(history.unanswered))
            yield from operations.idle(session, history)
            collect(rows)
            return rows

        rows = await perform(self._connection, settle(), [history])
        # Those of two tasks that settle at once go to the first.
        if not changes or changes[0] not in self._cancelled:
            return []
        failed = [change for change in changes if change.job.error]
        # A failure is raised once, and the results of the others wait for the next call.
        for change in failed[:1] or changes:
            self._cancelled.remove(change)
            change.job.result()
        return rows


class AsyncSequence(Awaiting, SequenceHandle):
    """Made by `AsyncClient.open`. It is a `Sequence` whose methods are coroutines."""

    async def append(self, tokens: Iterable[int]) -> str:
        checked = checks.tokens("tokens", tokens)
        operation = operations.append(self._connection.state, self._history, checked)
        return await change(self._connection, [self], operation)

    async def rewind(self, n: int) -> None:
        operation = operations.rewind(self._connection.state, self._history, checks.count("n", n))
        await change(self._connection, [self], operation)

    async def message(self) -> Message:
        check_settled([self])
        operation = operations.get_message(self._connection.state, self._history)
        return await perform(self._connection, operation, [self._history])

    async def follow(self, other: AsyncSequence) -> None:
        theirs = checks.instance("other", other, AsyncSequence, "an AsyncSequence")
        check_settled([theirs])
        connection = self._connection
        operation = operations.follow(connection.state, self._history, theirs._history)
        await change(
            connection, [self], operation, reads=[theirs] * (theirs._connection is connection)
        )

    async def fork(self, seed: int | None = None) -> AsyncSequence:
        check_settled([self])
        connection, checked = self._connection, None if seed is None else checks.seed("seed", seed)
        copy = AsyncSequence(connection, self._parameters, self._constraint)
        both = self._history, copy._history
        try:
            await perform(connection, operations.fork(connection.state, *both, checked), both)
        except BaseException:
            discard = partial(operations.discard_fork, connection.state, *both, checked)
            connection.start(at_once(discard), both)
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
    connection: Connection,
    handles: Iterable[Awaiting],
    operation: Operation[T],
    flight: Flight | Advance | None = None,
    reads: Iterable[Awaiting] = (),
) -> T:
    """Runs an operation that changes them, which may be a flight's."""
    distinct = dict.fromkeys(handles)
    check_settled(distinct)

    def keep(job: Job[T]) -> None:
        if flight is not None and not job.done:
            flight.rescue()
        for handle in distinct:
            handle._cancelled.append(_Change(job, flight.rows if flight else []))

    histories = [handle._history for handle in (*distinct, *reads)]
    return await perform(connection, operation, histories, keep)
