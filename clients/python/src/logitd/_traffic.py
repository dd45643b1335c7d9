"""A stream's requests from their queueing to their answers, and how they pass to a new stream.

A move has three stages. What was sent is set aside. The prelude then brings the new stream what
must be answered before anything else can go, while the outbox keeps filling. At last all that is
unanswered is queued again, in its first order.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count, groupby

from logitd._cuda.outcomes import Drawn
from logitd._history import Row
from logitd._logits import Logits
from logitd._masks import NextMasks
from logitd._outbox import Call, Outbox, Request
from logitd._payloads import Inline, Shared
from logitd.errors import Error, ErrorCode
from logitd.results import Limits
from logitd.v1 import sampler_pb2

Command = sampler_pb2.Command


class Traffic:
    def __init__(self, limits: Limits) -> None:
        ids = count(1)
        self.outbox, self._prelude = Outbox(limits, ids), Outbox(limits, ids)
        self.generation = 0
        """Counts the streams that were lost. A region is of one alone."""
        self.restoring = False
        self.news: list[object] = []
        """The rows, calls, requests and histories that have changed, for the jobs that wait."""
        self._sent: dict[int, Request] = {}
        self._lost: list[Request] = []
        self._repeated: list[Request] = []
        self._borrowed: list[tuple[int, list[Row]]] = []
        """Regions, each with the rows for which it is kept."""

    def sendable(self) -> Outbox:
        return self._prelude if self.restoring else self.outbox

    def take_requests(self) -> list[Request]:
        queue = self.sendable().requests
        requests = [queue.popleft() for _ in range(len(queue))]
        self._sent.update((request.id, request) for request in requests)
        return requests

    def expects_reply(self) -> bool:
        return bool(self._sent or self.sendable().requests)

    def has_caught_up(self) -> bool:
        """Whether all that was repeated has been answered."""
        while self._repeated and self._repeated[-1].done:
            self._repeated.pop()
        return not self.restoring and not self._repeated

    def create_region(self, size: int) -> Call:
        call = Call(Command(create_region={"size": size}), repeats=False)
        self.sendable().add_call(call, urgent=True)
        return call

    def release_region(self, region: int, generation: int) -> None:
        if generation == self.generation:
            call = Call(Command(release_region={"id": region}), repeats=False)
            self.outbox.add_call(call, urgent=False)

    def next_oversized(self) -> Logits | None:
        """Some that lay in a lost stream's memory, and that no message can carry."""
        for row, logits in self._waiting_rows():
            stranded = logits.place is not None and logits.place.generation != self.generation
            if stranded and not self.outbox.fits(row.count * logits.row_size):
                return logits
        return None

    def release_after(self, logits: Logits, region: int) -> None:
        self._borrowed.append((region, [row for row, its in self._waiting_rows() if its is logits]))

    def interrupt(self) -> None:
        if not self.restoring:
            self._lost = list(self._sent.values())
        self._sent.clear()
        self._prelude.requests.clear()
        self._borrowed.clear()
        self.generation += 1
        self.restoring = True

    def _repeat(self, first: Iterable[Call]) -> None:
        requests = [*self._lost, *self.outbox.requests]
        self._lost, self.restoring = [], False
        self.outbox.requests.clear()
        self._repeat_calls(first)
        for request in requests:
            unanswered = [call for call in request.calls if call.answer is None]
            for call in unanswered:
                if not call.repeats:
                    call.answer = Error(ErrorCode.UNAVAILABLE, "its stream was lost")
            self._repeat_calls(call for call in unanswered if call.repeats)
            self._resend(request.unanswered_rows())
        # Even an idle stream has to show that it works.
        self.outbox.add_ping()
        self._repeated = list(self.outbox.requests)

    def _repeat_calls(self, calls: Iterable[Call]) -> None:
        for call in calls:
            try:
                self.outbox.add_call(call, urgent=True)
            except Error as error:
                call.settle(error)
                self.news.append(call)

    def _resend(self, rows: list[Row]) -> None:
        """Whole or drawn, so that no row goes sparse twice, and in order for each sequence."""
        for logits, group in groupby(rows, lambda row: row.logits):
            assert logits is not None
            if isinstance(logits, Drawn | NextMasks):
                self._send_drawn(list(group), logits)
                continue
            place = logits.place
            if place is None or place.generation != self.generation:
                self._send_inline(list(group), logits)
                continue
            for row in group:
                start = place._replace(offset=place.offset + row.index * place.stride)
                self.outbox.add_step([row], Shared(logits, start), copy=False)

    def _send_drawn(self, rows: list[Row], drawn: Drawn | NextMasks) -> None:
        for taken in [rows] if self.outbox.fits(drawn.row_size) else [[row] for row in rows]:
            try:
                payload = drawn.take([row.index for row in taken])
                self.outbox.check_size("a drawn row", payload.row_size)
                self.outbox.add_step(taken, payload, copy=False)
            except Error as error:
                taken[0].fail(error)
            except MemoryError:
                self._lack_memory(taken)
        self.news += rows

    def _send_inline(self, rows: list[Row], logits: Logits) -> None:
        fitting = []
        for row in rows:
            try:
                self.outbox.check_rows(row.count, logits.row_size)
                fitting.append(row)
            except Error as error:
                row.fail(error)
        indexes = [index for row in fitting for index in range(row.index, row.index + row.count)]
        try:
            self.outbox.add_step(fitting, Inline(logits.take(indexes)), copy=False)
        except MemoryError:
            self._lack_memory(fitting)
        self.news += rows

    def _lack_memory(self, rows: list[Row]) -> None:
        """Fails those of them that could not be queued."""
        queued = {request.id for request in self.outbox.requests}
        for row in rows:
            if row.request not in queued:
                row.request = 0
                row.fail(Error(ErrorCode.EXHAUSTED, "the client has no memory to repeat the row"))

    def _release_borrowed(self) -> None:
        while self._borrowed and all(row.result for row in self._borrowed[-1][1]):
            self.release_region(self._borrowed.pop()[0], self.generation)

    def _waiting_rows(self) -> Iterator[tuple[Row, Logits]]:
        for request in [*self._lost, *self.outbox.requests]:
            for row in request.unanswered_rows():
                if isinstance(row.logits, Logits):
                    yield row, row.logits
