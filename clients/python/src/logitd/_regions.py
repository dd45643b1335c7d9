"""Memory shared with the service: buffers that the caller fills, and room to copy other rows to."""

from __future__ import annotations

import mmap
import os
import socket
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

import numpy as np

from logitd._carriers import Shared
from logitd._connection import Connection
from logitd._history import Row, are_answered
from logitd._logits import Bytes, Logits
from logitd.errors import Error, ErrorCode
from logitd.v1 import transport_pb2

_SMALLEST_STAGE = 1 << 20
_CACHE_LINE = 64
# After a refusal, steps that find no room go inline for this long before the client asks again.
_RETRY_SECONDS = 5


@dataclass
class _Buffer:
    """A region that lasts as long as the caller has a view of it."""

    id: int
    start: int
    size: int
    mapping: weakref.ref[mmap.mmap]


@dataclass
class _Stage:
    """A region that steps fill from its start, and that is empty once they are all answered."""

    id: int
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
    """One stream's. Where they are not `required`, a refusal gives None in place of an error."""

    def __init__(self, connection: Connection, required: bool) -> None:
        self._connection = connection
        self._required = required
        # Taken before the connection's, which so stays free while rows are copied.
        self._lock = threading.Lock()
        self._buffers: list[_Buffer] = []
        self._stages: list[_Stage] = []
        self._retry_at = 0.0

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
        return memory

    def locate(self, logits: Logits) -> Shared | None:
        """Where those rows lie in a buffer, if they do so in a way that the protocol can say."""
        rows = logits.in_place() if self._buffers else None
        if rows is None:
            return None
        address = _address(rows)
        stride = rows.strides[0] if logits.rows > 1 else logits.row_size
        if stride < logits.row_size or stride % logits.value_size:
            return None
        with self._lock:
            self._release_dropped_buffers()
            for buffer in self._buffers:
                if 0 <= address - buffer.start < buffer.size:
                    return Shared(logits, buffer.id, address - buffer.start, stride)
        return None

    @contextmanager
    def stage(self, logits: Logits, users: list[Row]) -> Iterator[Shared | None]:
        """Copies the rows to a region. They stay until the rows put in `users` are answered."""
        size = logits.rows * logits.row_size
        with self._lock:
            stage = self._stage_with_room(size)
            if stage is None:
                yield None
                return
            offset = stage.used
            logits.copy_to(stage.memory[offset : offset + size])
            stage.used += size + -size % _CACHE_LINE
            stage.steps.append(users)
            yield Shared(logits, stage.id, offset, logits.row_size)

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
            self._release(stage.id)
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

    def _try_create(self, size: int) -> tuple[int, mmap.mmap] | None:
        self._release_dropped_buffers()
        try:
            return self._create(size)
        except Error:
            if self._required or self._connection.has_ended():
                raise
            return None

    def _create(self, size: int) -> tuple[int, mmap.mmap]:
        with self._connection.session() as session:
            region = self._connection.result(session.create_region(size)).region
        path = _office(self._connection.address, region)
        try:
            return region.id, _fetch(path, region.ticket, size, self._connection.timeout)
        except (OSError, ValueError) as error:
            self._release(region.id)
            message = f"cannot get shared memory from {os.fsdecode(path)}: {error}"
            raise Error(ErrorCode.UNSUPPORTED, message) from None

    def _release(self, region: int) -> None:
        with self._connection.session() as session:
            session.release_region(region)

    def _release_dropped_buffers(self) -> None:
        for buffer in [each for each in self._buffers if each.mapping() is None]:
            self._buffers.remove(buffer)
            self._release(buffer.id)


def _address(memory: Bytes) -> int:
    return int(memory.__array_interface__["data"][0])


def _office(address: str, region: transport_pb2.Region) -> bytes:
    """Beside a unix socket, wherever this process has that folder mounted."""
    if address.startswith("unix:"):
        return unquote_to_bytes(address.removeprefix("unix:")) + b".shm"
    return region.socket


def _fetch(path: bytes, ticket: bytes, size: int, timeout: float) -> mmap.mmap:
    with socket.socket(socket.AF_UNIX) as office:
        office.settimeout(timeout)
        office.connect(path)
        office.sendall(ticket)
        _, descriptors, _, _ = socket.recv_fds(office, 1, 1)
    if not descriptors:
        raise ValueError("it sent none")
    try:
        return mmap.mmap(descriptors[0], size)
    finally:
        os.close(descriptors[0])
