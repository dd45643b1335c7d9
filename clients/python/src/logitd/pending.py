"""A step in flight."""

from __future__ import annotations

from typing import Any

from logitd import _checks as checks
from logitd._awaiting import perform
from logitd._connection import Connection
from logitd._cuda.tokens import Tokens
from logitd._flight import answered, collected
from logitd._history import Row, are_answered, results_of, went_well
from logitd.results import Result


class _InFlight:
    def __init__(self, connection: Connection, rows: list[Row], tokens: Tokens) -> None:
        self._connection, self._lease = connection, connection.lease()
        self._rows = rows
        self._tokens = tokens
        self._polled = False

    @property
    def tokens(self) -> Any:
        """One for each row, as an int64 tensor beside the logits, or an array for an array.

        It waits only for rows that no GPU has drawn. On a GPU it is ordered on the current stream.
        A row that fails has some valid id, and only its result tells.
        """
        if not are_answered(awaited := self._tokens.awaited(self._rows)):
            self._connection.run(answered(self._connection.state, awaited))
        return self._tokens.complete(self._rows)

    def done(self) -> bool:
        """Whether `result` would return, or raise, without waiting for the service."""
        connection = self._connection
        if are_answered(self._rows) or connection.has_ended() or connection.is_inherited():
            return True
        if not self._polled:
            # Someone who only polls must meet the timeout too.
            connection.start(answered(connection.state, self._rows))
            self._polled = True
        return False

    def _row(self, index: int) -> list[Row]:
        return [self._rows[checks.integer("index", index, 0, len(self._rows) - 1)]]


class PendingStep(_InFlight):
    """A step whose answers may not have arrived. A wait that was interrupted can be repeated."""

    def result(self) -> list[Result]:
        """Waits for every row."""
        return self._collect(self._rows)

    def row(self, index: int) -> Result:
        """Waits for one row alone."""
        return self._collect(self._row(index))[0]

    def _collect(self, rows: list[Row]) -> list[Result]:
        if are_answered(rows) and went_well(results := results_of(rows)):
            return results
        return self._connection.run(collected(self._connection.state, rows))


class AsyncPendingStep(_InFlight):
    """The same for `AsyncClient`."""

    async def result(self) -> list[Result]:
        return await self._collect(self._rows)

    async def wait_for_tokens(self) -> Any:
        """`tokens`, without holding up the loop where that has to wait."""
        if not are_answered(awaited := self._tokens.awaited(self._rows)):
            await perform(self._connection, answered(self._connection.state, awaited))
        return self.tokens

    async def row(self, index: int) -> Result:
        return (await self._collect(self._row(index)))[0]

    async def _collect(self, rows: list[Row]) -> list[Result]:
        connection = self._connection
        if not are_answered(rows):
            await perform(connection, answered(connection.state, rows))
        results = results_of(rows)
        # Only now is it sure that the caller learns of a failure, which sets a position back.
        if not went_well(results):
            failed = [row.history for row in rows if row.result and row.result.error]
            connection.start(collected(connection.state, rows), failed)
        return results
