"""A step on a GPU, from the caller's stream to the outbox.

The client's own thread puts it on that stream while the caller waits, so no interrupt can leave it
half done. Its rows have their positions from then on, and are queued once the GPU has finished.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from logitd._cuda.devices import Devices
from logitd._cuda.outcomes import Drawn
from logitd._cuda.package import as_errors, kernels, torch
from logitd._cuda.routing import Route, Routing, Way
from logitd._history import Row
from logitd._jobs import Operation
from logitd._logits import Logits
from logitd._payloads import Inline, Payload, Shared
from logitd._regions import Lease, Regions
from logitd._sparse import Listing, Sparse
from logitd._submission import Draws, Searches
from logitd.errors import Error, ErrorCode
from logitd.v1 import sampler_pb2

if TYPE_CHECKING:
    from logitd_cuda import Graph, Sampler, Step

_NO_MEMORY = Error(ErrorCode.EXHAUSTED, "the client has no memory for a GPU's outcomes")


class Launch:
    """`rows` is the step's list, in which it puts those that it makes."""

    def __init__(
        self, devices: Devices, sampler: Sampler, regions: Regions | None, rows: list[Row]
    ) -> None:
        self._devices, self._sampler, self._regions, self._all = devices, sampler, regions, rows
        self._session = devices.connection.state
        self._lease: Lease | None = None
        self._step: Step | None = None
        self._in_use: list[object] = []
        """Memory that the GPU has yet to read or write."""
        # The rows of each kind, and what they keep in place of the caller's logits.
        self._drawn_rows: list[Row] = []
        self._whole_rows: list[Row] = []
        self._sparse_rows: list[Row] = []
        self._drawn: Drawn
        self._whole: Logits
        self._sparse_indexes: list[int] = []

    def send(self, step: Draws | Searches, top_n: int | None) -> Operation[None]:
        try:
            with as_errors():
                if isinstance(step, Draws):
                    yield from self._draw(step, top_n)
                else:
                    yield from self._search(step)
        finally:
            if self._step is not None:
                self._devices.follow(self._finish)
            elif self._lease is not None:
                self._lease.copying = False
        self._session.statistics.rows += step.logits.rows
        self._session.statistics.shared_rows += self._whole.rows if self._lease else 0

    def _search(self, step: Searches) -> Operation[None]:
        targets = yield from self._make_room(step.logits, step.logits.rows, step.widest())
        self._submit(step.logits, [kernels().pack_row(copy_to=each) for each in targets])
        self._all.extend(replace(step, logits=self._whole).make_rows())
        self._whole_rows = self._all.copy()

    def _draw(self, step: Draws, top_n: int | None) -> Operation[None]:
        logits = step.logits
        graph = step.graph and self._devices.replay_of(step.graph, logits.stream)
        routing = Routing(self._session, step, self._devices.has_one())
        yield from routing.choose_ways(self._sampler, top_n)
        whole = sorted(i for each in routing.routes if each.way is Way.WHOLE for i in each.indexes)
        targets = (yield from self._make_room(logits, len(whole), 1)) if whole else []
        yield from routing.gather()

        table = routing.table
        for index, target in zip(whole, targets, strict=True):
            table[index] = kernels().pack_row(copy_to=target)
        for route in routing.routes:
            if route.way is Way.DRAWN:
                route.write(step, table)
        copies = self._list_sparse_rows(step, routing.routes, table)
        self._drawn = Drawn(logits.layout())
        rows = self._all
        rows.extend(step.make_rows(self._drawn))
        tokens = step.tokens and step.tokens.values
        self._submit(logits, table, [row.position for row in rows], tokens, graph, top_n or 0)

        skipped = 0
        for route in routing.routes:
            route.note_launch(rows[route.indexes[0]].position)
            skipped += len(route.indexes) - len(route.masks) * (route.way is Way.DRAWN)
        self._session.statistics.drawn_rows += len(rows) - skipped
        self._session.statistics.sparse_rows += len(self._sparse_indexes)
        if whole:
            self._whole_rows = _move(rows, whole, self._whole)
        if copies is not None:
            self._sparse_rows = _move(rows, self._sparse_indexes, copies)
        travelling = whole + self._sparse_indexes
        self._drawn_rows = [r for r in rows if r.logits is self._drawn] if travelling else rows[:]
        if step.tokens is not None:
            step.tokens.unwritten = travelling

    def _make_room(self, logits: Logits, count: int, widest: int) -> Operation[list[int]]:
        """In pinned memory, for so many whole rows. Returns the address of each."""
        size = count * logits.row_size
        if self._regions is not None:
            self._lease = yield from self._regions.reserve(size, self._all)
        if self._lease is not None:
            memory = self._lease.memory
            self._whole = self._lease.holding(logits, count)
        else:
            self._session.outbox.check_rows(widest, logits.row_size)
            pinned = torch().empty(size, dtype=torch().uint8, device="cpu", pin_memory=True)
            memory = pinned.numpy()
            self._whole = logits.over(memory, count)
        return list(range(memory.ctypes.data, memory.ctypes.data + size, logits.row_size))

    def _list_sparse_rows(
        self, step: Draws, routes: list[Route], table: list[bytes]
    ) -> Logits | None:
        """Returns where the GPU keeps their copies, since any may have to be sent again whole."""
        sparse, logits = [route for route in routes if route.way is Way.SPARSE], step.logits
        if not sparse:
            return None
        with logits.in_order():
            copies = logits.values.new_empty((len(sparse), logits.width))
        for ordinal, route in enumerate(sparse):
            route.write(step, table, copies.data_ptr() + ordinal * logits.row_size)
            self._sparse_indexes += route.indexes
        self._in_use.append(copies)
        return Logits(copies)

    def _submit(
        self,
        logits: Logits,
        table: list[bytes],
        positions: list[int] | None = None,
        tokens: Any = None,
        graph: Graph | None = None,
        top_n: int = 0,
    ) -> None:
        cuda, values = kernels(), logits.values
        self._devices.connection.check_alive()
        if values.stride(1) != 1:
            with logits.in_order():
                values = values.contiguous()
        formats = {
            sampler_pb2.FORMAT_F32: cuda.F32,
            sampler_pb2.FORMAT_F16: cuda.F16,
            sampler_pb2.FORMAT_BF16: cuda.BF16,
        }
        batch = cuda.Batch(
            logits=values.data_ptr(),
            stream=logits.stream.cuda_stream,
            format=formats[logits.format],
            width=logits.width,
            stride=values.stride(0),
            top_n=min(top_n, logits.width),
        )
        if tokens is not None:
            batch.tokens, batch.token_size = tokens.data_ptr(), tokens.element_size()
        self._in_use += values, tokens
        self._layout = sampler_pb2.Layout(format=sampler_pb2.FORMAT_F32, width=logits.width)
        self._step = self._sampler.submit(batch, table, positions or [0] * len(table), graph)

    def _finish(self) -> None:
        """In the devices' thread."""
        assert self._step is not None
        connection, parts, failure = self._devices.connection, [], None
        try:
            with as_errors():
                outcomes = self._step.wait()
            parts = self._read(self._step, outcomes)
        except Error as error:
            failure = error
        except MemoryError:
            failure = _NO_MEMORY
        self._in_use.clear()
        with connection.lock:
            self._step.release()
            if self._lease is not None:
                self._lease.copying = False
            if failure is not None:
                rows = [*self._drawn_rows, *self._whole_rows, *self._sparse_rows]
                self._session.give_up(rows, failure)
            for rows, payload in parts:
                try:
                    self._session.send_late(rows, payload)
                except MemoryError:
                    self._session.give_up(rows, _NO_MEMORY)
            self._session.news.append(self._devices)
            connection.advance()

    def _read(self, step: Step, outcomes: NDArray[np.void]) -> list[tuple[list[Row], Payload]]:
        parts: list[tuple[list[Row], Payload]] = []
        # Someone may be waiting for these, to write their tokens in.
        if self._whole_rows:
            place = self._whole.place
            whole = Inline(self._whole) if place is None else Shared(self._whole, place)
            parts.append((self._whole_rows, whole))
        if self._sparse_rows:
            listing = _listing(step, outcomes[self._sparse_indexes])
            parts.append((self._sparse_rows, Sparse(self._layout, listing)))
        if rows := self._drawn_rows:
            if self._sparse_rows:
                outcomes = outcomes.copy()
                outcomes["top_count"][self._sparse_indexes] = 0
            self._drawn.read(step, outcomes)
            is_all = len(rows) == len(outcomes)
            parts.append(
                (rows, self._drawn if is_all else self._drawn.take([r.index for r in rows]))
            )
        return parts


def _move(rows: list[Row], indexes: list[int], logits: Logits) -> list[Row]:
    """Returns those rows, which now are those of `logits`."""
    moved = [rows[index] for index in indexes]
    for index, row in enumerate(moved):
        row.logits, row.index = logits, index
    return moved


def _listing(step: Step, outcomes: NDArray[np.void]) -> Listing:
    top = step.read(outcomes, "top")
    return Listing(
        counts=outcomes["top_count"].tolist(),
        tokens=top["token"],
        values=np.ascontiguousarray(top["logprob"]).view(np.uint8),
        value_size=top["logprob"].itemsize,
        bounds=outcomes["bound"],
        log_sum_exps=outcomes["log_sum_exp"],
        adjusted_bounds=outcomes["adjusted_bound"],
    )
