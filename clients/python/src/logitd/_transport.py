"""Chooses how each step's logits travel: inline, through shared memory or as sparse rows."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from logitd import _checks as checks
from logitd._connection import Connection
from logitd._history import History, Row
from logitd._jobs import Operation, unlocked
from logitd._logits import Bytes, check_dtype, view_as
from logitd._payloads import Inline, Shared
from logitd._regions import Regions
from logitd._sparse import Sparse
from logitd._submission import Draws, Part, Submission
from logitd.errors import Error, ErrorCode

TransportName = Literal["auto", "inline", "shared"]

# The largest quota that a service can have.
_MAX_BUFFER_SIZE = 1 << 40


class Transport:
    def __init__(self, connection: Connection, top_n: int | None) -> None:
        self.connection = connection
        self._top_n = top_n
        self._regions: Regions | None = None

    def choose(self, name: TransportName) -> Operation[None]:
        connection = self.connection
        if name == "shared" or (name == "auto" and connection.link.replica.socket):
            regions = Regions(connection, required=name == "shared")
            if (yield from regions.probe()):
                self._regions = regions

    def new_buffer(self, rows: object, width: object, dtype: Any) -> Operation[Any]:
        shape = checks.integer("rows", rows, low=1), checks.integer("width", width, low=1)
        dtype = check_dtype(dtype)
        memory = yield from self._new_memory(math.prod(shape) * dtype.itemsize)
        return view_as(memory, dtype, *shape)

    def _new_memory(self, size: int) -> Operation[Bytes]:
        if size > _MAX_BUFFER_SIZE:
            message = f"the buffer takes {size} bytes; the limit is {_MAX_BUFFER_SIZE}"
            raise Error(ErrorCode.LIMIT_EXCEEDED, message)
        memory = None if self._regions is None else (yield from self._regions.new_buffer(size))
        try:
            return np.zeros(size, np.uint8) if memory is None else memory
        except MemoryError:
            raise Error(ErrorCode.EXHAUSTED, f"no memory for a buffer of {size} bytes") from None

    def send(self, step: Submission, rows: list[Row], copy: bool | None) -> Operation[None]:
        """Queues it, and puts its rows in `rows`.

        Unless `copy` says, only logits in a shared buffer are still read after that.
        """
        session, logits, regions = self.connection.state, step.logits, self._regions
        if not logits.rows or not logits.width:
            return session.step(step, [Part(None, Inline(logits))], rows, copy=False)
        if regions is not None and not copy and (place := regions.locate(logits)):
            logits.place = place
            return session.step(step, [Part(None, Shared(logits, place))], rows, copy=False)
        # No sparse row settles a given token.
        if self._top_n is not None and isinstance(step, Draws) and step.given is None:
            return (yield from self._send_sparse(step, rows, self._top_n, copy is not False))
        while regions is not None and (staged := (yield from regions.stage(logits, rows))):
            # The stream that shared that memory may have been lost during the copy.
            if staged.place is not None and staged.place.generation == session.generation:
                parts = [Part(None, Shared(staged, staged.place))]
                return session.step(replace(step, logits=staged), parts, rows, copy=False)
        gather = partial(Inline, logits)
        payload = gather() if logits.in_place() is not None else (yield from unlocked(gather))
        return session.step(step, [Part(None, payload)], rows, copy is not False)

    def _send_sparse(self, step: Draws, rows: list[Row], n: int, copy: bool) -> Operation[None]:
        by_size = defaultdict(list)
        for index, history in enumerate(step.histories):
            by_size[_sparse_size(step, history, n)].append(index)

        def reduce() -> tuple[Draws, list[Part]]:
            # Any row may have to be sent again whole.
            kept = replace(step, logits=step.logits.copy()) if copy else step
            return kept, list(self._sparse_parts(kept, by_size, n))

        kept, parts = yield from unlocked(reduce)
        self.connection.state.step(kept, parts, rows, copy=False)

    def _sparse_parts(self, step: Draws, by_size: dict[int, list[int]], n: int) -> Iterator[Part]:
        for size, indexes in by_size.items():
            logits = step.logits.take(indexes)
            wanted = [step.histories[index].wanted for index in indexes]
            sparse = Sparse(logits, size, n, wanted) if size else None
            fits = sparse is not None and self.connection.state.outbox.fits(sparse.row_size)
            yield Part(indexes, sparse if sparse is not None and fits else Inline(logits))


def _sparse_size(step: Draws, history: History, n: int) -> int:
    """How many of the row's logits count, or 0 if it must go whole.

    An uncommitted row does, since the next might take its position before it could be sent again.
    No sparse row settles the entropy, the kept set or the logprobs of named tokens.
    """
    parameters = history.opening.parameters
    if parameters.entropy or parameters.max_kept or parameters.logprob_token_ids:
        return 0
    return history.size if step.commit and n < history.size <= step.logits.width else 0
