"""Appends a token to each of many sequences and fetches their next masks, in one request."""

from __future__ import annotations

from contextlib import suppress
from itertools import count, repeat

import numpy as np

from logitd._flight import answered
from logitd._history import History, Row, collect
from logitd._jobs import Operation, OverdueError
from logitd._masks import Bitmask, NextMasks, check_bitmask, word_count
from logitd._operations import opened, queued
from logitd._steps import NO_TOKEN, token_column
from logitd._transport import Transport
from logitd.errors import Error, invalid
from logitd.results import Result


class Advance:
    """As with a step, a timeout fails the rows that are unanswered, and all else takes all back."""

    def __init__(
        self, transport: Transport, histories: list[History], tokens: object, out: object
    ) -> None:
        self.rows: list[Row] = []
        self._transport, self._histories = transport, histories
        self._tokens = token_column("tokens", tokens, len(histories))
        self._out = None if out is None else check_bitmask(out, len(histories))
        self._masks = NextMasks(len(histories))

    def complete(self) -> Operation[list[Result]]:
        session = self._transport.connection.state
        try:
            yield from self._send()
            yield from answered(session, self.rows)
        except BaseException:
            session.withdraw(self.rows)
            self.rows.clear()
            raise
        return collect(self.rows)

    def rescue(self) -> None:
        """A caller that stops waiting has lent it nothing."""

    def finish(self, results: list[Result]) -> list[Result]:
        """In the caller's thread, so that nothing writes to `out` after the caller has left."""
        if self._out is not None:
            self._masks.write(self._out)
        if self._tokens is None or NO_TOKEN in self._tokens:
            for result in results:
                result.token = None if result.token == NO_TOKEN else result.token
        return results

    def bitmask(self, results: list[Result]) -> Bitmask:
        """The same for a call that only asks for masks, and raises any row's error."""
        for result in results:
            if result.error is not None:
                raise result.error
        out = self._out
        if out is None:
            out = np.empty((len(results), self._width()), np.int32)
        self._masks.write(out)
        return out

    def _width(self) -> int:
        return word_count(max([each.size for each in self._histories], default=0))

    def _send(self) -> Operation[None]:
        connection, histories = self._transport.connection, self._histories
        session = connection.state
        connection.check_alive()
        try:
            yield from queued(session, histories)
            for history in [each for each in histories if not each.size]:
                with suppress(Error):  # Its row gets the refusal.
                    yield from opened(session, history)
            yield from self._transport.devices.hand_over(histories)
        except OverdueError as overdue:
            self._make_rows()
            return session.give_up(self.rows, overdue.cause)
        if self._out is not None and self._out.shape[1] < (width := self._width()):
            raise invalid(f"out has {self._out.shape[1]} words a row; the masks take {width}")
        self._make_rows()
        return session.send(self.rows, self._masks, copy=False)

    def _make_rows(self) -> None:
        tokens = self._tokens or [NO_TOKEN] * len(self._histories)
        commits = map(NO_TOKEN.__ne__, tokens)
        columns = self._histories, repeat(None), tokens, commits, repeat(self._masks), count()
        self.rows.extend(map(Row, *columns))
