"""Packs commands and rows into requests that stay within the service's limits."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from logitd._beam_history import BeamRow
from logitd._history import Row
from logitd._logits import Logits
from logitd._payloads import Payload
from logitd.errors import Error, ErrorCode
from logitd.results import Limits
from logitd.v1 import sampler_pb2

# Larger messages are no faster, and take more memory at both ends.
_STEP_BYTES = 4 << 20
# Upper bounds on what the encoding adds to a request, and to each of its commands and rows.
_REQUEST_OVERHEAD = 128
_ITEM_OVERHEAD = 32

_LOGITS_TAG = bytes([sampler_pb2.StreamRequest.LOGITS_FIELD_NUMBER << 3 | 2])

Answer = sampler_pb2.CommandResult | Error


@dataclass(eq=False)
class Call:
    """A command, and in time its answer."""

    command: sampler_pb2.Command
    on_answer: Callable[[Answer], None] | None = None
    answer: Answer | None = None
    repeats: bool = True
    """Whether it goes to the next stream too, if this one does not answer it."""
    essential: bool = False
    """Whether a stream is of no use if it has no room for this."""

    def settle(self, answer: Answer) -> None:
        on_answer, self.on_answer, self.answer = self.on_answer, None, answer
        if on_answer is not None:
            on_answer(answer)

    def withdraw(self) -> None:
        """It is not repeated, and any answer is ignored. The service may still carry it out."""
        self.on_answer, self.answer = None, Error(ErrorCode.CANCELLED, "the call was given up")

    def result(self) -> sampler_pb2.CommandResult:
        assert self.answer is not None
        if isinstance(self.answer, Error):
            raise self.answer
        return self.answer


@dataclass(eq=False)
class Request:
    id: int
    calls: list[Call] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    step: sampler_pb2.Step | None = None
    logits: list[Any] = field(default_factory=list)
    """Buffers, which may lie in the caller's tensor."""
    payload: Payload | None = None
    """Unless the message holds all of it. The service may read shared rows until it is done."""
    size: int = _REQUEST_OVERHEAD
    urgent: bool = False
    """Someone waits for an answer. Otherwise the request may wait a moment for company."""
    encoded: bytes | None = None
    refusal: Error | None = None
    done: bool = False

    def unanswered_rows(self) -> list[Row]:
        """Those that have not been sent again since."""
        return [row for row in self.rows if row.result is None and row.request == self.id]

    def copy_logits(self) -> None:
        """The message is the one copy, so a row that has to go again is read from there."""
        size, like = sum(map(len, self.logits)), self.rows[0].logits
        assert isinstance(like, Logits)
        self.encoded = self.encode()
        tail = np.frombuffer(self.encoded, np.uint8)[len(self.encoded) - size :]
        copied = like.over(tail, len(self.rows))
        for index, row in enumerate(self.rows):
            row.logits, row.index = copied, index

    def encode(self) -> bytes:
        """Makes the one copy of the logits. Protobuf's own serializer would make several."""
        if self.encoded is not None:
            encoded, self.encoded = self.encoded, None
            return encoded
        commands = [call.command for call in self.calls]
        head = sampler_pb2.StreamRequest(id=self.id, commands=commands, step=self.step)
        logits, self.logits = self.logits, []
        size = sum(map(len, logits))
        prefix = _LOGITS_TAG + _varint(size) if size else b""
        return b"".join([head.SerializeToString(), prefix, *logits])


def _describe_rows(step: sampler_pb2.Step, rows: list[Row]) -> None:
    step.sequences.extend([row.history.number for row in rows])
    step.positions.extend([row.position for row in rows])
    if rows[0].assumed is not None:
        step.assumed_tokens.extend([row.assumed for row in rows if row.assumed is not None])
    if rows[0].given is not None:
        step.given_tokens.extend([row.given for row in rows if row.given is not None])
    if not rows[0].commits and not step.HasField("appended"):
        step.uncommitted.extend([True] * len(rows))
    if isinstance(rows[0], BeamRow):
        step.row_counts.extend([row.count for row in rows])


def _split(rows: list[Row], at_once: int) -> Iterator[tuple[list[Row], int]]:
    """Into parts, each with its number of rows of logits. A search is never divided."""
    if not rows or not isinstance(rows[0], BeamRow):
        for start in range(0, len(rows), at_once):
            yield rows[start : start + at_once], min(at_once, len(rows) - start)
        return
    part: list[Row] = []
    total = 0
    for row in rows:
        if part and total + row.count > at_once:
            yield part, total
            part, total = [], 0
        part.append(row)
        total += row.count
    yield part, total


def _varint(value: int) -> bytes:
    groups = [value >> shift & 0x7F for shift in range(0, value.bit_length(), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


class Outbox:
    """The requests not yet sent. What is added joins the last one where it fits."""

    def __init__(self, limits: Limits, ids: Iterator[int]) -> None:
        self.requests: deque[Request] = deque()
        self.limits = limits
        self._ids = ids

    def is_urgent(self) -> bool:
        return any(request.urgent for request in self.requests)

    def fits(self, size: int) -> bool:
        return _REQUEST_OVERHEAD + _ITEM_OVERHEAD + size <= self.limits.message_size

    def check_size(self, what: str, size: int) -> None:
        """A message over the limit would end the stream, and every sequence on it."""
        if not self.fits(size):
            raise Error(
                ErrorCode.LIMIT_EXCEEDED,
                f"{what} takes {size} bytes, too many for the service's message size limit of "
                f"{self.limits.message_size}; see --max-message-size",
            )

    def check_rows(self, rows: int, row_size: int) -> None:
        what = "a row of logits" if rows == 1 else f"a search's step of {rows} rows of logits"
        self.check_size(what, rows * row_size)

    def add_call(self, call: Call, urgent: bool) -> None:
        size = call.command.ByteSize()
        self.check_size(f"the {call.command.WhichOneof('action')} command", size)
        request = self._request_with_room(_ITEM_OVERHEAD + size)
        request.calls.append(call)
        request.urgent |= urgent

    def add_ping(self) -> Request:
        """An empty request, whose answer shows that the replica is alive."""
        self.requests.append(Request(next(self._ids), urgent=True))
        return self.requests[-1]

    def add_step(self, rows: list[Row], payload: Payload, copy: bool) -> None:
        """The rows are of one submission. Unless they are appended, all commit or none does."""
        row_size = _ITEM_OVERHEAD + payload.row_size
        room = min(_STEP_BYTES, self.limits.message_size - _REQUEST_OVERHEAD)
        at_once = max(1, min(room // row_size, self.limits.rows))
        start = 0
        for part, length in _split(rows, at_once):
            step, logits = payload.cut(start, start + length)
            _describe_rows(step, part)
            request = self._request_with_room(row_size * length)
            request.rows, request.step, request.logits, request.urgent = part, step, logits, True
            request.payload = None if logits else payload
            start += length
            for row in part:
                row.request = request.id
            if copy:
                request.copy_logits()

    def drop_steps(self, ids: set[int]) -> set[int]:
        """Drops those requests' steps, where unsent and unwanted. Returns whose it dropped."""
        dropped = [each for each in self.requests if each.id in ids and not each.unanswered_rows()]
        for request in dropped:
            request.rows, request.step, request.logits, request.encoded = [], None, [], None
            if not request.calls:
                request.done = True
                self.requests.remove(request)
        return {request.id for request in dropped}

    def _request_with_room(self, size: int) -> Request:
        last = self.requests[-1] if self.requests else None
        # A request's commands are carried out before its step, so nothing may follow a step.
        if (
            last is None
            or last.rows
            or len(last.calls) == self.limits.rows
            or last.size + size > self.limits.message_size
        ):
            last = Request(next(self._ids))
            self.requests.append(last)
        last.size += size
        return last
