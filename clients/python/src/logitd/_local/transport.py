"""Logits for the service in this process, which shares all memory. A region's id is its address."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from logitd._connection import Connection
from logitd._history import Row
from logitd._jobs import Operation, at_once
from logitd._logits import Place
from logitd._masks import Bitmask
from logitd._payloads import Shared
from logitd._regions import Regions, _address, _Region, address_and_stride
from logitd._submission import Draws, Part, Submission
from logitd._transport import Transport
from logitd.errors import Error, ErrorCode

if TYPE_CHECKING:
    from logitd_local import Service


class LocalTransport(Transport):
    def __init__(self, connection: Connection, service: Service) -> None:
        super().__init__(connection, top_n=None)
        self._service = service
        self._regions = _OwnRegions(connection, True, self.devices.add_memory)

    def send(self, step: Submission, rows: list[Row], copy: bool | None) -> Operation[None]:
        """Logits that the caller lends are read in place, wherever they lie."""
        is_lent = copy is False and not (isinstance(step, Draws) and step.graph is not None)
        found = address_and_stride(step.logits) if is_lent else None
        if found is None:
            return (yield from super().send(step, rows, copy))
        yield from self.devices.hand_over(step.histories)
        address, stride = found
        step.logits.place = place = Place(0, address, 0, stride)
        parts = [Part(None, Shared(step.logits, place))]
        return self.connection.state.step(step, parts, rows, copy=False)

    def lend(self, request: int, out: Bitmask) -> Callable[[], None] | None:
        if not out.flags.c_contiguous or not out.flags.aligned:
            return None
        self._service.lend(request, out.ctypes.data, out.shape[1])
        return partial(self._service.recall, request)


class _OwnRegions(Regions):
    def _create(self, size: int) -> Operation[tuple[_Region, mmap.mmap]]:
        try:
            mapping = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        except (MemoryError, OSError):
            raise Error(ErrorCode.EXHAUSTED, f"no memory for a buffer of {size} bytes") from None
        return at_once(lambda: (_Region(_address(np.frombuffer(mapping, np.uint8)), 0), mapping))

    def _release(self, region: _Region) -> None:
        """It goes with the last view of its mapping."""
