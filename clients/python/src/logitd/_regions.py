"""Memory shared with the service: buffers that the caller fills, and room to copy other rows to."""

from __future__ import annotations

import mmap
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from logitd._connection import Connection
from logitd._history import Row, are_answered
from logitd._logits import Bytes, Logits, Place
from logitd._office import fetch
from logitd.errors import Error

_SMALLEST_STAGE = 1 << 20
_CACHE_LINE = 64
# After a refusal, steps that find no room go inline for this long before the client asks again.
_RETRY_SECONDS = 5


class _Region(NamedTuple):
    id: int
    generation: int

    def place(self, offset: int, stride: int) -> Place:
        return Place(self.generation, self.id, offset, stride)


@dataclass
class _Buffer:
    """A region that lasts as long as the caller has a view of it."""

    region: _Region
    start: int
    size: int
    mapping: weakref.ref[mmap.mmap]


@dataclass
class _Stage:
    """A region that steps fill from its start, and that is empty once they are all answered."""

    region: _Region
    memory: Bytes
    used: int = 0
    steps: deque[list[Row]] = field(default_factory=deque)

    def has_room(self, size: int) -> bool:
        while self.steps and are_answered(self.steps[0]):
            self.steps.popleft()
        if not self.steps:
            self.used = 0
        return self.used + size <= len(self.memory)


class Regions:
    """One client's. Where they are not `required`, a refusal gives None in place of an error."""

    def __init__(self, connection: Connection, required: bool) -> None:
        self._connection = connection
        self._required = required
        # Taken before the connection's, which so stays free while rows are copied.
        self._lock = threading.Lock()
        self._buffers: list[_Buffer] = []
        self._stages: list[_Stage] = []
        self._retry_at = 0.0
        self._generation = 0

    def probe(self) -> None:
        """Raises unless the service offers shared memory and this process can reach it."""
        self._release(self._create(1)[0])

    def new_buffer(self, size: int) -> Bytes | None:
        with self._lock:
            created = self._try_create(size)
            if created is None:
                return None
            region, mapping = created
            memory = np.frombuffer(mapping, np.uint8)
            self._buffers.append(_Buffer(region, _address(memory), size, weakref.ref(mapping)))
            self._connection.state.shares_memory = True
        return memory

    def locate(self, logits: Logits) -> Place | None:
        """Where those rows lie in a buffer, if they do so in a way that the protocol can say."""
        rows = logits.in_place() if self._buffers else None
        if rows is None:
            return None
        address = _address(rows)
        stride = rows.strides[0] if logits.rows > 1 else logits.row_size
        if stride < logits.row_size or stride % logits.value_size:
            return None
        with self._lock:
            self._forget_lost_regions()
            self._release_dropped_buffers()
            for buffer in self._buffers:
                if 0 <= address - buffer.start < buffer.size:
                    return buffer.region.place(address - buffer.start, stride)
        return None

    @contextmanager
    def stage(self, logits: Logits, users: list[Row]) -> Iterator[Logits | None]:
        """Copies the rows to a region. They stay until the rows put in `users` are answered."""
        size = logits.rows * logits.row_size
        with self._lock:
            self._forget_lost_regions()
            stage = self._stage_with_room(size)
            if stage is None:
                yield None
                return
            offset = stage.used
            memory = stage.memory[offset : offset + size]
            logits.copy_to(memory)
            stage.used += size + -size % _CACHE_LINE
            stage.steps.append(users)
            staged = logits.over(memory, logits.rows)
            staged.place = stage.region.place(offset, logits.row_size)
            yield staged

    def _stage_with_room(self, size: int) -> _Stage | None:
        for stage in self._stages:
            if stage.has_room(size):
                return stage
        if time.monotonic() < self._retry_at:
            return None
        # Each doubles the room, so that deep pipelines and growing batches take few regions.
        wanted = max(size, _SMALLEST_STAGE, sum(len(stage.memory) for stage in self._stages))
        for stage in [each for each in self._stages if not each.steps]:
            self._stages = [each for each in self._stages if each is not stage]
            self._release(stage.region)
        try:
            created = self._try_create(wanted) if wanted > size else None
        except Error:
            created = None
        created = created or self._try_create(size)
        if created is None:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            return None
        self._stages.append(_Stage(created[0], np.frombuffer(created[1], np.uint8)))
        return self._stages[-1]

    def _try_create(self, size: int) -> tuple[_Region, mmap.mmap] | None:
        self._release_dropped_buffers()
        try:
            return self._create(size)
        except Error:
            if self._required or self._connection.has_ended():
                raise
            return None

    def _create(self, size: int) -> tuple[_Region, mmap.mmap]:
        return self._connection.persist(lambda: self._create_once(size))

    def _create_once(self, size: int) -> tuple[_Region, mmap.mmap]:
        connection = self._connection
        with connection.session() as session:
            connection.wait(lambda: not session.restoring)
            generation, replica = session.generation, connection.link.replica
            terms = connection.result(session.create_region(size)).region
        region = _Region(terms.id, generation)
        try:
            return region, fetch(replica, terms, size, connection.patience)
        except Error:
            self._release(region)
            raise

    def _release(self, region: _Region) -> None:
        with self._connection.session() as session:
            session.release_region(*region)

    def _release_dropped_buffers(self) -> None:
        for buffer in [each for each in self._buffers if each.mapping() is None]:
            self._buffers.remove(buffer)
            self._release(buffer.region)

    def _forget_lost_regions(self) -> None:
        """A buffer of a lost stream stays valid, as ordinary memory."""
        now = self._connection.state.generation
        if now != self._generation:
            self._buffers = [each for each in self._buffers if each.region.generation >= now]
            self._stages = [each for each in self._stages if each.region.generation >= now]
            self._generation, self._retry_at = now, 0.0


def _address(memory: Bytes) -> int:
    return int(memory.__array_interface__["data"][0])
