"""Chooses how each step's logits travel: inline, in shared memory, sparse, or not at all."""

from __future__ import annotations

import math
import mmap
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from logitd import _checks as checks
from logitd._connection import Connection, Lease
from logitd._cuda.devices import Devices
from logitd._cuda.launch import Launch
from logitd._cuda.package import current_gpu
from logitd._history import Row
from logitd._jobs import Operation, unlocked
from logitd._logits import Bytes, check_dtype, view_as
from logitd._masks import Bitmask
from logitd._payloads import Inline, Shared
from logitd._regions import Regions
from logitd._sparse import list_top
from logitd._submission import Draws, Part, Submission
from logitd.errors import Error, ErrorCode, invalid

TransportName = Literal["auto", "inline", "shared"]

# The largest quota that a service can have.
_MAX_BUFFER_SIZE = 1 << 40


class Transport:
    def __init__(self, connection: Connection, top_n: int | None) -> None:
        self.connection = connection
        self.devices = Devices(connection)
        self._top_n = top_n
        self._regions: Regions | None = None

    def new_lease(self) -> Lease:
        """Once nothing holds it, the connection and its threads end."""
        lease = Lease()
        self.connection.lease = weakref.ref(lease)
        weakref.finalize(lease, self._abandon).atexit = False
        return lease

    def choose(self, name: TransportName) -> Operation[None]:
        connection = self.connection
        if name == "shared" or (name == "auto" and connection.link.replica.socket):
            regions = Regions(connection, name == "shared", self.devices.add_memory)
            if (yield from regions.probe()):
                self._regions = regions

    def new_buffer(self, rows: object, width: object, dtype: Any) -> Operation[Any]:
        """The call is for the caller's thread, to which a current GPU belongs."""
        shape = checks.integer("rows", rows, low=1), checks.integer("width", width, low=1)
        return self._new_buffer(shape, check_dtype(dtype), current_gpu())

    def _new_buffer(self, shape: tuple[int, int], dtype: Any, gpu: int | None) -> Operation[Any]:
        size = math.prod(shape) * dtype.itemsize
        if size > _MAX_BUFFER_SIZE:
            message = f"the buffer takes {size} bytes; the limit is {_MAX_BUFFER_SIZE}"
            raise Error(ErrorCode.LIMIT_EXCEEDED, message)
        if gpu is not None:
            yield from self.devices.sampler(gpu)
        memory = None if self._regions is None else (yield from self._regions.new_buffer(size))
        if memory is None:
            memory = _private_memory(size)
            self.devices.add_memory(memory)
        return view_as(memory, dtype, *shape)

    def send(self, step: Submission, rows: list[Row], copy: bool | None) -> Operation[None]:
        """Queues it, and puts its rows in `rows`.

        Unless `copy` says, only logits in a shared buffer are still read after that.
        """
        session, logits, regions = self.connection.state, step.logits, self._regions
        if logits.stream is not None and logits.rows and logits.width:
            sampler = yield from self.devices.sampler(logits.stream.device.index)
            if sampler is not None:
                launch = Launch(self.devices, sampler, regions, rows)
                return (yield from launch.send(step, self._top_n))
        if isinstance(step, Draws) and step.graph is not None and logits.rows:
            raise invalid("graph has no draw that this client captured")
        yield from self.devices.hand_over(step.histories)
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

    def lend(self, request: int, out: Bitmask) -> Callable[[], None] | None:
        """Has a request that is not yet sent write its masks there, if the service can do so.

        Returns what ends the loan.
        """
        return None

    def _abandon(self) -> None:
        """The garbage collector may call it in any thread, so it waits for nothing."""
        if not self.connection.is_inherited():
            self.connection.end(Error(ErrorCode.CLOSED, "the client is closed"))
            self.devices.stop()

    def _send_sparse(self, step: Draws, rows: list[Row], n: int, copy: bool) -> Operation[None]:
        by_size = defaultdict(list)
        for index, history in enumerate(step.histories):
            by_size[step.sparse_size(history, n)].append(index)

        def reduce() -> tuple[Draws, list[Part]]:
            # Any row may have to be sent again whole.
            kept = replace(step, logits=step.logits.copy()) if copy else step
            with kept.logits.in_order():
                return kept, list(self._sparse_parts(kept, by_size, n))

        kept, parts = yield from unlocked(reduce)
        self.connection.state.step(kept, parts, rows, copy=False)

    def _sparse_parts(self, step: Draws, by_size: dict[int, list[int]], n: int) -> Iterator[Part]:
        for size, indexes in by_size.items():
            logits = step.logits.take(indexes)
            wanted = [step.histories[index].wanted for index in indexes]
            sparse = list_top(logits, size, n, wanted) if size else None
            fits = sparse is not None and self.connection.state.outbox.fits(sparse.row_size)
            yield Part(indexes, sparse if sparse is not None and fits else Inline(logits))


def _private_memory(size: int) -> Bytes:
    """Pages of its own, so that it can be pinned."""
    try:
        return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)
    except (MemoryError, OSError):
        raise Error(ErrorCode.EXHAUSTED, f"no memory for a buffer of {size} bytes") from None
