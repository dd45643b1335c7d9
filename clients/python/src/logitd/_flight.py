"""A step from its submission to its results."""

from __future__ import annotations

from logitd._history import Row, are_answered, collect
from logitd._jobs import Operation, OverdueError
from logitd._logits import Logits
from logitd._operations import queued
from logitd._session import Session
from logitd._submission import Draws, Submission
from logitd._transport import Transport
from logitd.errors import Error, ErrorCode
from logitd.results import Result


class Flight:
    """A timeout fails the rows that are unanswered. Anything else that ends it takes all back."""

    def __init__(self, transport: Transport, step: Submission) -> None:
        self.rows: list[Row] = []
        self._transport, self._step, self._logits = transport, step, step.logits
        self._session = transport.connection.state
        self._rescued: Logits | Exception | None = None

    def submit(self, copy: bool | None) -> Operation[None]:
        return self._fly(copy, waits=False)

    def complete(self) -> Operation[list[Result]]:
        yield from self._fly(copy=False, waits=True)
        return collect(self.rows)

    def rescue(self) -> None:
        """For a caller that stops waiting, and may then write to its logits. Takes no lock."""
        try:
            if isinstance(self._step, Draws) and self._step.graph is not None:
                raise Error(ErrorCode.CANCELLED, "a step that replays a graph was cancelled")
            self._rescued = self._logits.copy()
        except Exception as error:
            self._rescued = error

    def _fly(self, copy: bool | None, waits: bool) -> Operation[None]:
        try:
            while True:
                is_safe = yield from self._attempt(copy, waits)
                if is_safe or self._rescued is None:
                    return
                # The service may have read what the caller wrote after it left.
                self._session.withdraw(self.rows)
                self.rows.clear()
        except BaseException:
            self._session.withdraw(self.rows)
            self.rows.clear()
            raise

    def _attempt(self, copy: bool | None, waits: bool) -> Operation[bool]:
        """Returns whether nothing that the caller may yet write can have reached the rows."""
        session, step, rows = self._session, self._step, self.rows
        self._transport.connection.check_alive()
        step.check()
        if isinstance(self._rescued, Exception):
            raise self._rescued
        is_safe = self._rescued is not None
        step.logits = self._rescued or step.logits
        try:
            yield from queued(session, step.histories)
            yield from self._transport.send(step, rows, copy)
        except OverdueError as overdue:
            rows.extend(step.make_rows())
            session.give_up(rows, overdue.cause)
            return True
        is_copied = not rows or rows[0].logits is not self._logits
        is_safe |= is_copied and self._rescued is None
        if waits:
            yield from answered(session, rows)
        return is_safe


def answered(session: Session, rows: list[Row]) -> Operation[None]:
    """At the timeout they fail."""
    try:
        # The last row is usually the last to be answered.
        while rows and rows[-1].result is None:
            yield rows[-1]
        for row in () if are_answered(rows) else reversed(rows):
            while row.result is None:
                yield row
    except OverdueError as overdue:
        session.give_up(rows, overdue.cause)


def collected(session: Session, rows: list[Row]) -> Operation[list[Result]]:
    yield from answered(session, rows)
    return collect(rows)
