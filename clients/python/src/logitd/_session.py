"""A client's sequences: what to send, and what each reply means. It does no I/O or locking."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count

from logitd._beam_history import BeamRow
from logitd._cuda.plans import Plans
from logitd._cuda.state import DeviceState
from logitd._history import History, Row, accept
from logitd._masks import MaskSlots, NextMasks
from logitd._outbox import Answer, Call, Request
from logitd._payloads import Payload, Shared
from logitd._sparse import Sparse
from logitd._submission import Part, Submission
from logitd._traffic import Traffic
from logitd._uploads import Uploads
from logitd.errors import Error, ErrorCode, decode_error
from logitd.results import Info, Limits, Statistics, decode_results, decode_wanted
from logitd.v1 import sampler_pb2, vocabulary_pb2
from logitd.vocabulary import Vocabulary

Command = sampler_pb2.Command
CommandResult = sampler_pb2.CommandResult

# A wanted token takes about 8 bytes there and back, so this many take a small part of a row's.
_MAX_WANTED_TOKENS = 1024
# How often a row may find no room before the stream moves. More, if it has only just done so.
_REFUSALS_WHEN_SETTLED = 3
_REFUSALS_WHEN_NEW = 10


class UnfitReplicaError(Exception):
    """An answer that another replica may improve on. It and all after it are left unread."""

    def __init__(self, cause: Error) -> None:
        super().__init__(cause)
        self.cause = cause


class Session(Traffic):
    def __init__(self, limits: Limits, sparse: bool) -> None:
        super().__init__(limits)
        self.statistics = Statistics()
        self.held: set[History] = set()
        """Sequences whose open or close is not queued yet. All else of theirs must wait."""
        self.other_replicas = 0
        self.full_replicas = 0
        """How many it has left in this move, since they had no room to reopen a sequence."""
        self.settled = True
        """Whether the last move was a while ago."""
        self.shares_memory = False
        self.refusal: Error | None = None
        """Why a row that is still being retried found no room."""
        self._refused: dict[Row, int] = {}
        self._sparse = sparse
        self._masks = MaskSlots()
        self._plans = Plans(self._masks)
        self._numbers = count(1)
        self.uploads = Uploads(self.new_number, lambda: [*self._open, *self.held])
        self._open: dict[History, Call | None] = {}
        """From the queueing of an open or fork until the close is answered; with any open call."""
        self._invalid: set[History] = set()
        """Sequences whose copy in the service may differ. Their next use replaces it."""
        self._closing: set[History] = set()

    @property
    def refusals(self) -> int:
        """The most times that an unanswered row has found no room on this stream."""
        return max(self._refused.values(), default=0)

    def new_number(self) -> int:
        """Numbers are never reused, so the service itself refuses a closed sequence."""
        return next(self._numbers)

    def open(self, history: History, vocabulary: Vocabulary, urgent: bool) -> None:
        opening = history.opening
        if self._sparse:
            opening.max_wanted_tokens = _MAX_WANTED_TOKENS
        if isinstance(vocabulary._source, vocabulary_pb2.VocabularyReference):
            opening.vocabulary.CopyFrom(vocabulary._source)
            history.size = vocabulary._source.size
        else:
            history.uploads = (vocabulary, *history.uploads)
        # A compile should have all the time until the first step.
        compiles = opening.HasField("constraint") or bool(opening.parameters.banned_strings)
        self._send_open(history, urgent or compiles)

    def close(self, history: History) -> None:
        """A row may have to be sent again, so the close waits for those in flight."""
        if not history.closed and history not in self.held:
            if history.unanswered:
                self._closing.add(history)
                self.held.add(history)
            else:
                self._send_close(history)
        history.closed, history.device = True, DeviceState()
        self.news.append(history)

    def append(self, history: History, tokens: list[int], checkpoints: list[bytes]) -> Call:
        command = Command(append={"tokens": tokens, "checkpoint": b"".join(checkpoints)})
        return self._call(history, command)

    def rewind(self, history: History, tokens: int) -> Call:
        return self._call(history, Command(rewind={"count": tokens}))

    def fork(self, history: History, copy: History, seed: int) -> Call:
        command = Command(fork={"sequence": copy.number, "seed": seed})
        self._open[copy] = None
        return self._call(history, command)

    def get_mask(self, history: History, as_list: bool) -> Call:
        return self._call(history, Command(get_mask={"as_list": as_list}))

    def get_message(self, history: History) -> Call:
        return self._call(history, Command(get_message={}))

    def get_plan(self, history: History, draft: list[int], urgent: bool = True) -> Call:
        self.refresh([history])
        call = self._plans.request(history, draft)
        self.outbox.add_call(call, urgent)
        return call

    def step(self, step: Submission, parts: list[Part], rows: list[Row], copy: bool) -> None:
        """Puts its rows in `rows` as it makes them. If it fails, those have to be withdrawn."""
        if not isinstance(parts[0].payload, Shared):
            self.outbox.check_rows(step.widest(), step.logits.row_size)
        rows.extend(step.make_rows())
        for indexes, payload in parts:
            carried = rows if indexes is None else [rows[index] for index in indexes]
            self.send(carried, payload, copy)
            self.statistics.shared_rows += step.logits.rows * isinstance(payload, Shared)
            self.statistics.sparse_rows += len(carried) * isinstance(payload, Sparse)
        self.statistics.rows += step.logits.rows

    def send(self, rows: list[Row], payload: Payload, copy: bool) -> None:
        """Queues rows that have their positions. A sequence's rows must come in their order."""
        if self._invalid:
            self.refresh([row.history for row in rows])
        self.outbox.add_step(rows, payload, copy)

    def send_late(self, rows: list[Row], payload: Payload) -> None:
        """Queues rows that were on a GPU. Meanwhile some may have ended, or the stream moved."""
        waiting = [row for row in rows if row.result is None]
        has_moved = isinstance(payload, Shared) and payload.place.generation != self.generation
        if len(waiting) == len(rows) and not has_moved and self.outbox.fits(payload.row_size):
            self.send(rows, payload, copy=False)
        else:
            self.refresh([row.history for row in waiting])
            self._resend(waiting)
            self._follow_answers(waiting)

    def withdraw(self, rows: list[Row]) -> None:
        """Takes back the last rows of their sequences, answered or not."""
        for row in rows:
            if row.result is not None and row.result.error is not None:
                row.request = 0
        for row in reversed(rows):
            row.take_back()
        self._disown(rows)

    def give_up(self, rows: list[Row], error: Error) -> None:
        """Fails those that are unanswered, and with them all such rows of their sequences."""
        histories = dict.fromkeys(row.history for row in rows if row.result is None)
        lost = [row for history in histories for row in history.unanswered]
        for row in lost:
            row.fail(error)
        self._disown(lost)

    def invalidate(self, history: History) -> None:
        """The service's copy may differ from it. A move replaces them all anyway."""
        is_wanted = not history.closed or history in self._closing
        if is_wanted and history in self._open and not history.refusal and not self.restoring:
            self._invalid.add(history)

    def refresh(self, histories: Iterable[History]) -> None:
        """Replaces the service's copies that are invalid, and repeats their rows in flight."""
        for history in self._invalid.intersection(histories):
            self._replace_copy(history)
            self._resend([row for row in history.unanswered if row.request])

    def can_move_to(self, info: Info) -> bool:
        """Whether that would cost no sequence its vocabulary or catalog, and no buffer its use."""
        offered = {each.hash for each in info.vocabularies.values()}
        offered |= {each.hash for each in info.catalogs.values()}
        return not self.shares_memory and all(each.named <= offered for each in self._open)

    def interrupt(self) -> None:
        super().interrupt()
        self.uploads.forget()
        self._masks.forget_stream()
        self._refused.clear()
        self._invalid.clear()
        self.refusal, self.shares_memory = None, False

    def prepare(self, limits: Limits) -> None:
        """Queues the prelude of a new stream."""
        self.statistics.moves += 1
        self.outbox.limits = self._prelude.limits = limits
        self.uploads.restore((each for each in self._open if not each.refusal), self._prelude)

    def resume(self) -> None:
        """Once the prelude is answered."""
        self._repeat(self._reopenings())

    def receive(self, response: sampler_pb2.StreamResponse) -> None:
        request = self._sent[response.request_id]
        self._masks.take(response)
        for result in response.commands:
            failed = result.HasField("error")
            answer = decode_error(result.error) if failed else result
            self._answer(request.calls[result.index], answer)
        if response.HasField("error"):
            request.refusal = decode_error(response.error)
        if response.done and request.refusal is not None:
            for call in request.calls:
                if call.answer is None:
                    self._answer(call, request.refusal)
        self._accept_rows(request, response)
        if response.rows.errors:
            self._fail_rows(request, ((each.row, each.error) for each in response.rows.errors))
        if response.HasField("error"):
            self._fail_rows(request, enumerate([response.error] * len(request.rows)))
        if response.done:
            request.done, request.payload = True, None
            del self._sent[request.id]
            self.news.append(request)

    def _disown(self, rows: list[Row]) -> None:
        """Their answers count no more, and the service's copies must not keep their tokens."""
        unsent = self.outbox.drop_steps({row.request for row in rows})
        for row in rows:
            if row.commits and row.request and row.request not in unsent:
                self.invalidate(row.history)
            row.request = 0
        self.refresh([row.history for row in rows if row.history.unanswered])
        self._follow_answers(rows)

    def _follow_answers(self, rows: list[Row]) -> None:
        self.news += rows
        if self._closing or self._refused or self._borrowed:
            for row in rows:
                if row.result is not None:
                    self._refused.pop(row, None)
                if row.history in self._closing and not row.history.unanswered:
                    self._closing.remove(row.history)
                    self.held.remove(row.history)
                    self._send_close(row.history)
            if not self._refused:
                self.refusal = None
            self._release_borrowed()

    def _answer(self, call: Call, answer: Answer) -> None:
        if call.answer is not None:
            return
        self.news.append(call)
        full = isinstance(answer, Error) and answer.code is ErrorCode.EXHAUSTED
        if full and (call.essential or (call.repeats and self.other_replicas and self.settled)):
            assert isinstance(answer, Error)
            raise UnfitReplicaError(answer)
        call.settle(answer)

    def _accept_rows(self, request: Request, response: sampler_pb2.StreamResponse) -> None:
        answers, request_id = response.rows, request.id
        rows = list(map(request.rows.__getitem__, answers.rows[:]))
        is_appended = isinstance(masks := request.payload, NextMasks)
        if isinstance(masks, NextMasks) and masks.written_by != request_id:
            places = [row.index if row.request == request_id else -1 for row in request.rows]
            masks.gather(answers, self._masks.of_reply, places)
        scored = [False] * len(rows) if is_appended else [row.history.scored for row in rows]
        accept(rows, decode_results(answers, scored), request_id)
        if answers.next_masks and not is_appended:
            self._plans.take_next_masks(rows, answers.next_masks[:], request_id)
        if self._sparse:
            for row, wanted in zip(rows, decode_wanted(answers), strict=True):
                if row.commits and row.request == request_id:
                    row.history.wanted = wanted
        for answer in response.beams:
            search = request.rows[answer.row]
            if not isinstance(search, BeamRow):
                raise ValueError("it has beams for a plain sequence")
            if search.request == request_id:
                search.accept_beams(answer)
                rows.append(search)
        self._follow_answers(rows)

    def _fail_rows(
        self, request: Request, failures: Iterable[tuple[int, sampler_pb2.Error]]
    ) -> None:
        again: dict[Row, None] = {}
        failed: list[Row] = []
        for index, error in failures:
            row, history = request.rows[index], request.rows[index].history
            if row.request != request.id or row in again:
                continue
            if error.code == sampler_pb2.ERROR_CODE_WHOLE_ROW_NEEDED or self._retries(row, error):
                # The rows behind a committed one are bound to be stale, so they go again with it.
                behind = history.unanswered if row.commits or history in self._invalid else [row]
                again.update((each, None) for each in behind if each.request)
            else:
                row.refuse(decode_error(error))
                failed.append(row)
        for history in self._invalid.intersection(row.history for row in again):
            self._replace_copy(history)
        self.statistics.resent_rows += len(again)
        self._resend(list(again))
        self._follow_answers([*failed, *again])

    def _retries(self, row: Row, error: sampler_pb2.Error) -> bool:
        """Whether the row found no room, and is to be tried again on this stream."""
        history = row.history
        full = error.code == sampler_pb2.ERROR_CODE_EXHAUSTED
        if not full or history.refusal or row.position != history.length:
            return False
        self.refusal = decode_error(error)
        times = self._refused[row] = self._refused.get(row, 0) + 1
        most = _REFUSALS_WHEN_SETTLED if self.settled else _REFUSALS_WHEN_NEW
        # A later row may take an uncommitted one's position, which only a reopening undoes.
        overtaken = not row.commits and any(each.commits for each in history.unanswered)
        if overtaken or (self.other_replicas and times >= most):
            raise UnfitReplicaError(self.refusal)
        return True

    def _call(self, history: History, command: Command) -> Call:
        def on_answer(answer: Answer) -> None:
            if isinstance(answer, Error):
                call.answer = history.refusal or answer

        self.refresh([history])
        command.sequence = history.number
        call = Call(command, on_answer)
        self.outbox.add_call(call, urgent=True)
        return call

    def _send_open(self, history: History, urgent: bool) -> None:
        if missing := self.uploads.fill_in(history):
            self.uploads.require(missing, self.outbox, partial(self._after_upload, history))
            self.held.add(history)
            return
        command = Command(sequence=history.number, open=history.opening)
        call = Call(command, partial(self._after_opening, history))
        self.outbox.add_call(call, urgent)
        self._open[history] = call
        has_plan = self.outbox.limits.planned_draft and not history.opening.HasField("beam_search")
        if has_plan and self._plans.are_wanted():
            history.device.asking = self.get_plan(history, [], urgent)

    def _forget_open(self, history: History) -> Call | None:
        """An answered open holds a needless copy of the prompt. Its close may have come first."""
        call = self._open.get(history)
        if call is not None:
            self._open[history] = None
        return call

    def _after_opening(self, history: History, answer: Answer) -> None:
        self._forget_open(history)
        history.take_opening(answer)
        self.news.append(history)

    def _after_upload(self, history: History, answer: Answer) -> None:
        self.held.remove(history)
        self.news.append(history)
        if isinstance(answer, Error):
            history.refusal = answer
        elif not history.closed:
            try:
                self._send_open(history, urgent=True)
            except Error as error:
                history.refusal = error

    def _send_close(self, history: History) -> None:
        def on_answer(_: Answer) -> None:
            self._open.pop(history, None)

        command = Command(sequence=history.number, close={})
        self.outbox.add_call(Call(command, on_answer), urgent=False)
        self._invalid.discard(history)
        self.news.append(history)

    def _replace_copy(self, history: History) -> None:
        """The new one has a new number, so nothing that is in flight can reach it."""
        self._invalid.remove(history)
        if opening := self._open[history]:
            opening.withdraw()
        close = Call(Command(sequence=history.number, close={}), repeats=False)
        history.number = self.new_number()
        if history.vocabulary is None:
            command = Command(sequence=history.number, open=history.opening)
            call = self._open[history] = Call(command, partial(self._after_opening, history))
        else:
            call = self._reopening(history, is_move=False)
        # The old copy makes room for the new, unless it may be the last hold on a named version.
        self._repeat_calls([call, close] if history.named else [close, call])

    def _reopenings(self) -> Iterator[Call]:
        """An open or a fork that is unanswered needs none: it is repeated as it was."""
        for history in list(self._open):
            if history.is_live() and (history.unanswered or not history.closed):
                yield self._reopening(history, is_move=True)

    def _reopening(self, history: History, is_move: bool) -> Call:
        command = Command(sequence=history.number, open=history.opening)
        history.save_to(command.open)
        on_answer = partial(self._after_reopening, history, is_move)
        call = self._open[history] = Call(command, on_answer, repeats=False)
        return call

    def _after_reopening(self, history: History, is_move: bool, answer: Answer) -> None:
        """A sequence fails, and it alone, only once every replica has had its turn.

        For lack of room it does not fail for good: each use tries again.
        """
        call = self._forget_open(history)
        if history.closed and not history.unanswered:
            return  # Its own close may have cancelled it, which says nothing of the replica.
        if not isinstance(answer, Error):
            history.refused_reopenings = 0
        elif answer.code is ErrorCode.EXHAUSTED:
            if is_move and self.full_replicas < self.other_replicas:
                self.full_replicas += 1
                raise UnfitReplicaError(answer)
            self.invalidate(history)
        else:
            history.refused_reopenings += 1
            # One that is too large to send was never asked of this replica.
            was_sent = call is not None and self.outbox.fits(call.command.ByteSize())
            if was_sent and history.refused_reopenings <= self.other_replicas:
                raise UnfitReplicaError(answer)
            history.refusal = Error(answer.code, f"no replica can reopen the sequence: {answer}")
