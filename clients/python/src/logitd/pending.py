"""A step in flight."""

from __future__ import annotations

from logitd import _checks as checks
from logitd import _operations as operations
from logitd._connection import Connection
from logitd._driver import Driver
from logitd._history import Row, are_answered
from logitd.results import Result


class _InFlight:
    def __init__(self, connection: Connection, rows: list[Row]) -> None:
        self._connection = connection
        self._rows = rows

    def done(self) -> bool:
        """Whether `result` would return, or raise, without waiting for the service."""
        return are_answered(self._rows) or self._connection.has_ended()

    def _row(self, index: int) -> list[Row]:
        return [self._rows[checks.integer("index", index, 0, len(self._rows) - 1)]]


class PendingStep(_InFlight):
    """A step whose answers may not have arrived."""

    def result(self) -> list[Result]:
        """Waits for every row."""
        return self._collect(self._rows)

    def row(self, index: int) -> Result:
        """Waits for one row alone."""
        return self._collect(self._row(index))[0]

    def _collect(self, rows: list[Row]) -> list[Result]:
        self._connection.wait(lambda: are_answered(rows))
        return self._connection.collect(rows)


class AsyncPendingStep(_InFlight):
    """The same for `AsyncClient`. A wait that was cancelled can be repeated."""

    def __init__(self, driver: Driver, rows: list[Row]) -> None:
        super().__init__(driver.connection, rows)
        self._driver = driver

    async def result(self) -> list[Result]:
        return await self._collect(self._rows)

    async def row(self, index: int) -> Result:
        return (await self._collect(self._row(index)))[0]

    async def _collect(self, rows: list[Row]) -> list[Result]:
        if not are_answered(rows):
            await self._driver.start(operations.answered(rows)).result()
        results = [row.result for row in rows if row.result is not None]
        # Only now is it sure that the caller learns of a failure, which sets a position back.
        if failed := [row for row in rows if row.result and row.result.error]:
            histories = [row.history for row in failed]
            self._driver.call(lambda: self._connection.collect(failed), histories)
        return results
