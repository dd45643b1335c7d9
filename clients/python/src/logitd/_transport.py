"""Chooses how each step's logits travel: inline, through shared memory or as sparse rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from logitd._carriers import Inline, Shared
from logitd._connection import Connection
from logitd._history import History, Row
from logitd._logits import Bytes
from logitd._regions import Regions
from logitd._sparse import Sparse
from logitd._submission import Draws, Part, Submission
from logitd.errors import Error, ErrorCode

TransportName = Literal["auto", "inline", "shared"]

# The largest quota that a service can have.
_MAX_BUFFER_SIZE = 1 << 40


class Transport:
    def __init__(self, connection: Connection, name: TransportName, top_n: int | None) -> None:
        self._connection = connection
        self._top_n = top_n
        self._regions: Regions | None = None
        if name == "shared" or (name == "auto" and connection.link.replica.socket):
            regions = Regions(connection, required=name == "shared")
            try:
                regions.probe()
            except Error:
                if name == "shared" or connection.has_ended():
                    raise
            else:
                self._regions = regions

    def new_buffer(self, size: int) -> Bytes:
        if size > _MAX_BUFFER_SIZE:
            message = f"the buffer takes {size} bytes; the limit is {_MAX_BUFFER_SIZE}"
            raise Error(ErrorCode.LIMIT_EXCEEDED, message)
        memory = None if self._regions is None else self._regions.new_buffer(size)
        try:
            return np.zeros(size, np.uint8) if memory is None else memory
        except MemoryError:
            raise Error(ErrorCode.EXHAUSTED, f"no memory for a buffer of {size} bytes") from None

    def send(self, step: Submission, copy: bool) -> list[Row]:
        logits, regions = step.logits, self._regions
        if not logits.rows or not logits.width:
            return self._send_inline(step, copy=False)
        if regions is not None and not copy and (place := regions.locate(logits)):
            logits.place = place
            if rows := self._send_shared(step):
                return rows
            logits.place = None
        if self._top_n is not None and isinstance(step, Draws) and not _has_given(step):
            # Any row may have to be sent again whole.
            step.logits = logits.copy() if copy else logits
            return self._send_sparse(step, self._top_n)
        while regions is not None:
            rows = []
            with regions.stage(logits, rows) as staged:
                if staged is None:
                    break
                rows += self._send_shared(replace(step, logits=staged))
            if rows:
                return rows
        return self._send_inline(step, copy)

    def _send_inline(self, step: Submission, copy: bool) -> list[Row]:
        parts = [Part(None, Inline(step.logits))]
        with self._connection.session(*step.histories) as session:
            return session.step(step, parts, copy)

    def _send_shared(self, step: Submission) -> list[Row]:
        """Sends nothing if the stream that shared that memory has been lost meanwhile."""
        place = step.logits.place
        with self._connection.session(*step.histories) as session:
            if place is None or place.generation != session.generation:
                return []
            return session.step(step, [Part(None, Shared(step.logits, place))], copy=False)

    def _send_sparse(self, step: Draws, n: int) -> list[Row]:
        # Once the opens are queued, their vocabularies' sizes are known.
        with self._connection.session(*step.histories):
            by_size = defaultdict(list)
            for index, history in enumerate(step.histories):
                by_size[_sparse_size(step, history, n)].append(index)
        parts = list(self._sparse_parts(step, by_size, n))
        with self._connection.session(*step.histories) as session:
            return session.step(step, parts, copy=False)

    def _sparse_parts(self, step: Draws, by_size: dict[int, list[int]], n: int) -> Iterator[Part]:
        for size, indexes in by_size.items():
            logits = step.logits.take(indexes)
            wanted = [step.histories[index].wanted for index in indexes]
            sparse = Sparse(logits, size, n, wanted) if size else None
            fits = sparse is not None and self._connection.state.outbox.fits(sparse.row_size)
            yield Part(indexes, sparse if sparse is not None and fits else Inline(logits))


def _has_given(step: Draws) -> bool:
    """No sparse row settles a given token."""
    return step.given.count(None) < len(step.given)


def _sparse_size(step: Draws, history: History, n: int) -> int:
    """How many of the row's logits count, or 0 if it must go whole.

    An uncommitted row does, since the next might take its position before it could be sent again.
    No sparse row settles the entropy, the kept set or the logprobs of named tokens.
    """
    parameters = history.opening.parameters
    if parameters.entropy or parameters.max_kept or parameters.logprob_token_ids:
        return 0
    return history.size if step.commit and n < history.size <= step.logits.width else 0
