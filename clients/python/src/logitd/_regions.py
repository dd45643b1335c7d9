"""Memory shared with the service: buffers that the caller fills, and room to copy other rows to."""

from __future__ import annotations

import mmap
import time
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from logitd._connection import Connection
from logitd._history import Row, are_answered
from logitd._jobs import Operation, unlocked
from logitd._logits import Bytes, Logits, Place
from logitd._operations import persist, result
from logitd._outbox import Answer
from logitd._tickets import fetch
from logitd.errors import Error, ErrorCode

_SMALLEST_STAGE = 1 << 20
_CACHE_LINE = 64
_MOST_STRIDE = 2**32 - 1
# An array up to this size is copied with the lock held, which saves two changes of thread.
_QUICK_COPY = 4 << 20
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
class Lease:
    """A step's part of a stage. It lasts until the copy to it has ended and `rows` are answered."""

    memory: Bytes
    region: _Region
    offset: int
    rows: list[Row]
    copying: bool = True

    def holding(self, like: Logits, rows: int) -> Logits:
        staged = like.over(self.memory, rows)
        staged.place = self.region.place(self.offset, like.row_size)
        return staged


@dataclass(eq=False)
class _Stage:
    """A region that steps fill from its start, and that is empty once they are all answered."""

    region: _Region
    memory: Bytes
    used: int = 0
    steps: deque[Lease] = field(default_factory=deque)

    def has_room(self, size: int) -> bool:
        while self.steps and not self.steps[0].copying and are_answered(self.steps[0].rows):
            self.steps.popleft()
        if not self.steps:
            self.used = 0
        return self.used + size <= len(self.memory)


class Regions:
    """One client's. Where they are not `required`, a refusal gives None in place of an error."""

    def __init__(
        self, connection: Connection, required: bool, on_memory: Callable[[Bytes], None]
    ) -> None:
        self._connection, self._session = connection, connection.state
        self._required, self._on_memory = required, on_memory
        self._buffers: list[_Buffer] = []
        self._stages: list[_Stage] = []
        self._retry_at = 0.0
        self._generation = 0
        self._growing = False

    def probe(self) -> Operation[bool]:
        """Whether the service offers shared memory, and this process can reach it."""
        created = yield from self._try_create(1)
        if created is not None:
            self._release(created[0])
        return created is not None

    def new_buffer(self, size: int) -> Operation[Bytes | None]:
        created = yield from self._try_create(size)
        if created is None:
            return None
        region, mapping = created
        memory = np.frombuffer(mapping, np.uint8)
        self._buffers.append(_Buffer(region, _address(memory), size, weakref.ref(mapping)))
        self._session.shares_memory = True
        self._on_memory(memory)
        return memory

    def locate(self, logits: Logits) -> Place | None:
        """Where those rows lie in a buffer, if they do so in a way that the protocol can say."""
        found = address_and_stride(logits) if self._buffers else None
        if found is None:
            return None
        address, stride = found
        self._forget_lost_regions()
        self._release_dropped_buffers()
        for buffer in self._buffers:
            if 0 <= address - buffer.start < buffer.size:
                return buffer.region.place(address - buffer.start, stride)
        return None

    def stage(self, logits: Logits, users: list[Row]) -> Operation[Logits | None]:
        """Copies them to a region, where they stay until the rows put in `users` are answered."""
        size = logits.rows * logits.row_size
        lease = yield from self.reserve(size, users)
        if lease is None:
            return None
        try:
            if size <= _QUICK_COPY and not logits.is_tensor:
                logits.copy_to(lease.memory)
            else:
                yield from unlocked(partial(logits.copy_to, lease.memory))
        finally:
            lease.copying = False
        return lease.holding(logits, logits.rows)

    def reserve(self, size: int, users: list[Row]) -> Operation[Lease | None]:
        stage = yield from self._stage_with_room(size)
        if stage is None:
            return None
        lease = Lease(stage.memory[stage.used : stage.used + size], stage.region, stage.used, users)
        stage.used += size + -size % _CACHE_LINE
        stage.steps.append(lease)
        return lease

    def _stage_with_room(self, size: int) -> Operation[_Stage | None]:
        while True:
            self._forget_lost_regions()
            for stage in self._stages:
                if stage.has_room(size):
                    return stage
            if time.monotonic() < self._retry_at:
                return None
            if self._growing:
                yield self
                continue
            self._growing = True
            try:
                yield from self._grow(size)
            finally:
                self._growing = False
                self._session.news.append(self)

    def _grow(self, size: int) -> Operation[None]:
        # Each doubles the room, so that deep pipelines and growing batches take few regions.
        wanted = max(size, _SMALLEST_STAGE, sum(len(stage.memory) for stage in self._stages))
        for stage in [each for each in self._stages if not each.steps]:
            self._stages.remove(stage)
            self._release(stage.region)
        created = (yield from self._try_create(wanted, is_spare=True)) if wanted > size else None
        created = created or (yield from self._try_create(size))
        if created is None:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        else:
            self._stages.append(_Stage(created[0], np.frombuffer(created[1], np.uint8)))
            self._on_memory(self._stages[-1].memory)

    def _try_create(
        self, size: int, is_spare: bool = False
    ) -> Operation[tuple[_Region, mmap.mmap] | None]:
        self._release_dropped_buffers()
        try:
            return (yield from persist(self._connection, partial(self._create, size)))
        except Error:
            if (self._required and not is_spare) or self._connection.has_ended():
                raise
            return None

    def _create(self, size: int) -> Operation[tuple[_Region, mmap.mmap]]:
        session, replica = self._session, self._connection.link.replica
        generation, call = session.generation, session.create_region(size)

        def release(answer: Answer) -> None:
            if not isinstance(answer, Error):
                session.release_region(answer.region.id, generation)

        try:
            terms = (yield from result(call)).region
            fetching = partial(fetch, replica, terms, size, self._connection.patience)
            mapping = yield from unlocked(fetching, blocks=True)
            if generation != session.generation:
                raise Error(ErrorCode.UNAVAILABLE, "the region's stream was lost")
        except BaseException:
            if call.answer is None:
                call.on_answer = release
            else:
                release(call.answer)
            raise
        return _Region(terms.id, generation), mapping

    def _release(self, region: _Region) -> None:
        self._session.release_region(*region)

    def _release_dropped_buffers(self) -> None:
        for buffer in [each for each in self._buffers if each.mapping() is None]:
            self._buffers.remove(buffer)
            self._release(buffer.region)

    def _forget_lost_regions(self) -> None:
        """A buffer of a lost stream stays valid, as ordinary memory."""
        now = self._session.generation
        if now != self._generation:
            self._buffers = [each for each in self._buffers if each.region.generation >= now]
            self._stages = [each for each in self._stages if each.region.generation >= now]
            self._generation, self._retry_at = now, 0.0


def address_and_stride(logits: Logits) -> tuple[int, int] | None:
    """None where the rows are not in this process's memory in a way that the protocol can say."""
    rows = logits.in_place() if logits.rows and logits.width else None
    if rows is None:
        return None
    stride = rows.strides[0] if logits.rows > 1 else logits.row_size
    if not logits.row_size <= stride <= _MOST_STRIDE or stride % logits.value_size:
        return None
    return _address(rows), stride


def _address(memory: Bytes) -> int:
    return int(memory.__array_interface__["data"][0])
