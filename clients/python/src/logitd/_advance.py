"""Appends a token to each of many sequences and fetches their next masks, in one request."""

from __future__ import annotations

from contextlib import suppress
from itertools import count, repeat
from operator import attrgetter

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

_SIZE = attrgetter("size")


class Advance:
    """As with a step, a timeout fails the rows that are unanswered, and all else takes all back."""

    def __init__(
        self, transport: Transport, histories: list[History], tokens: object, out: object
    ) -> None:
        """Without `tokens` it only asks for masks, and makes a bitmask if `out` is None."""
        self.rows: list[Row] = []
        self._transport, self._histories = transport, histories
        self._needs_bitmask = tokens is None
        self._tokens = token_column("tokens", tokens, len(histories))
        self._out = None if out is None else check_bitmask(out, len(histories))
        self._masks = NextMasks(len(histories))

    def complete(self, lends: bool = False) -> Operation[list[Result]]:
        """It `lends` the bitmask to the service only for a caller that waits until it has ended."""
        session, rows, recall = self._transport.connection.state, self.rows, None
        try:
            yield from self._send()
            is_one_request = rows and rows[0].request == rows[-1].request != 0
            if lends and is_one_request and self._out is not None:
                recall = self._transport.lend(rows[0].request, self._out)
                self._masks.written_by = rows[0].request if recall else 0
            yield from answered(session, rows)
        except BaseException:
            session.withdraw(rows)
            rows.clear()
            raise
        finally:
            if recall is not None:
                recall()
        return collect(rows)

    def rescue(self) -> None:
        """A caller that stops waiting has lent it nothing."""

    def finish(self, results: list[Result]) -> list[Result]:
        """In the caller's thread, so that nothing writes to `out` after the caller has left."""
        if self._out is not None:
            self._write(self._out, results)
        if self._tokens is None or NO_TOKEN in self._tokens:
            for result in results:
                result.token = None if result.token == NO_TOKEN else result.token
        return results

    def bitmask(self, results: list[Result]) -> Bitmask:
        """The same for a call that only asks for masks, and raises any row's error."""
        for result in results:
            if result.error is not None:
                raise result.error
        assert self._out is not None
        self._write(self._out, results)
        return self._out

    def _write(self, out: Bitmask, results: list[Result]) -> None:
        lent_to = self._masks.written_by
        if not lent_to:
            return self._masks.write(out)
        left = [
            row.index
            for row, result in zip(self.rows, results, strict=True)
            if result.finish or result.error or row.request != lent_to
        ]
        return self._masks.write(out, left) if left else None

    def _sizes(self) -> set[int]:
        return set(map(_SIZE, self._histories))

    def _send(self) -> Operation[None]:
        connection, histories = self._transport.connection, self._histories
        session = connection.state
        connection.check_alive()
        try:
            yield from queued(session, histories)
            if 0 in (sizes := self._sizes()):
                for history in histories:
                    with suppress(Error):  # Its row gets the refusal.
                        yield from () if history.size else opened(session, history)
                sizes = self._sizes()
            yield from self._transport.devices.hand_over(histories)
        except OverdueError as overdue:
            self._make_rows()
            return session.give_up(self.rows, overdue.cause)
        width = word_count(max(sizes, default=0))
        if self._out is None and self._needs_bitmask:
            self._out = np.empty((len(histories), width), np.int32)
        if self._out is not None and self._out.shape[1] < width:
            raise invalid(f"out has {self._out.shape[1]} words a row; the masks take {width}")
        self._make_rows()
        return session.send(self.rows, self._masks, copy=False)

    def _make_rows(self) -> None:
        tokens = self._tokens or [NO_TOKEN] * len(self._histories)
        commits = map(NO_TOKEN.__ne__, tokens)
        columns = self._histories, repeat(None), tokens, commits, repeat(self._masks), count()
        self.rows.extend(map(Row, *columns))
