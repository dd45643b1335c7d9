"""A step in flight."""

from __future__ import annotations

from logitd import _checks as checks
from logitd._connection import Connection
from logitd._history import Row, are_answered, collect
from logitd.results import Result


class PendingStep:
    """A step whose answers may not have arrived."""

    def __init__(self, connection: Connection, rows: list[Row]) -> None:
        self._connection = connection
        self._rows = rows

    def done(self) -> bool:
        """Whether `result` would return, or raise, at once."""
        return are_answered(self._rows) or self._connection.has_ended()

    def result(self) -> list[Result]:
        """Waits for every row."""
        return self._collect(self._rows)

    def row(self, index: int) -> Result:
        """Waits for one row alone."""
        index = checks.integer("index", index, 0, len(self._rows) - 1)
        return self._collect([self._rows[index]])[0]

    def _collect(self, rows: list[Row]) -> list[Result]:
        with self._connection.lock:
            self._connection.wait(lambda: are_answered(rows))
            return collect(rows)
