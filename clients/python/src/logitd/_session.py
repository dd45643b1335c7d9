"""The state of one stream: what to send, and what each reply means. It does no I/O or locking."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, groupby

from logitd._beam_history import BeamRow
from logitd._carriers import Inline, Shared
from logitd._history import History, Row
from logitd._outbox import Answer, Call, Outbox, Request
from logitd._sparse import Sparse
from logitd._submission import Part, Submission
from logitd.catalog import Upload
from logitd.errors import Error, decode_error
from logitd.results import (
    Limits,
    Statistics,
    decode_catalog,
    decode_results,
    decode_vocabulary,
    decode_wanted,
)
from logitd.v1 import sampler_pb2, vocabulary_pb2
from logitd.vocabulary import Vocabulary

Command = sampler_pb2.Command
CommandResult = sampler_pb2.CommandResult

# A wanted token takes about 8 bytes there and back, so this many take a small part of a row's.
_MAX_WANTED_TOKENS = 1024


class Session:
    def __init__(self, limits: Limits, sparse: bool) -> None:
        self.outbox = Outbox(limits)
        self.statistics = Statistics()
        self.held: set[History] = set()
        """Sequences whose open or close is not queued yet. All else of theirs must wait."""
        self._sparse = sparse
        self._sent: dict[int, Request] = {}
        self._numbers = count(1)
        self._closing: set[History] = set()
        # By a vocabulary's key: what the service said of it, or the sequences that wait for that.
        self._known: dict[bytes, vocabulary_pb2.VocabularyInfo] = {}
        self._uploading: dict[bytes, list[History]] = {}
        # The service's hash of each uploaded catalog, by its key. Those under way are in the above.
        self._catalogs: dict[bytes, bytes] = {}

    def new_number(self) -> int:
        """Numbers are never reused, so the service itself refuses a closed sequence."""
        return next(self._numbers)

    def open(self, history: History, vocabulary: Vocabulary, urgent: bool) -> None:
        history.tokens = list(history.opening.output)
        history.start_run()
        history.scored = history.opening.parameters.HasField("logprobs")
        if self._sparse:
            history.opening.max_wanted_tokens = _MAX_WANTED_TOKENS
        if isinstance(vocabulary.source, vocabulary_pb2.VocabularyReference):
            history.opening.vocabulary.CopyFrom(vocabulary.source)
            history.size = vocabulary.source.size
        elif vocabulary.key in self._known:
            _refer_to(history, self._known[vocabulary.key])
        else:
            self._await_vocabulary(vocabulary, history)
            return
        # A compile should have all the time until the first step.
        opening = history.opening
        compiles = opening.HasField("constraint") or bool(opening.parameters.banned_strings)
        self._send_open(history, urgent or compiles)

    def may_resend(self, history: History) -> bool:
        """While it may, a command for that sequence could overtake its rows, and so must wait."""
        return self._sparse and bool(history.unanswered)

    def close(self, history: History) -> None:
        if not history.closed and history not in self.held:
            if self.may_resend(history):
                self._closing.add(history)
                self.held.add(history)
            else:
                self._send_close(history)
        history.closed = True

    def append(self, history: History, tokens: list[int], checkpoints: list[bytes]) -> Call:
        command = Command(append={"tokens": tokens, "checkpoint": b"".join(checkpoints)})
        return self._call(history, command, partial(history.extend, tokens, checkpoints))

    def rewind(self, history: History, tokens: int) -> Call:
        return self._call(history, Command(rewind={"count": tokens}), history.truncate)

    def fork(self, history: History, copy: History) -> Call:
        command = Command(fork={"sequence": copy.number, "seed": copy.opening.parameters.seed})
        return self._call(history, command, lambda _: copy.inherit(history))

    def get_mask(self, history: History, as_list: bool) -> Call:
        return self._call(history, Command(get_mask={"as_list": as_list}), lambda _: None)

    def create_region(self, size: int) -> Call:
        call = Call(Command(create_region={"size": size}))
        self.outbox.add_call(call, urgent=True)
        return call

    def release_region(self, region: int) -> None:
        self.outbox.add_call(Call(Command(release_region={"id": region})), urgent=False)

    def step(self, step: Submission, parts: list[Part], copy: bool) -> list[Row]:
        if self._sparse or not isinstance(parts[0].carrier, Shared):
            self.outbox.check_rows(step.widest(), step.logits.row_size)
        rows = step.make_rows()
        self.statistics.rows += step.logits.rows
        for indexes, carrier in parts:
            carried = rows if indexes is None else [rows[index] for index in indexes]
            self.outbox.add_step(carried, carrier, copy)
            self.statistics.shared_rows += step.logits.rows * isinstance(carrier, Shared)
            self.statistics.sparse_rows += len(carried) * isinstance(carrier, Sparse)
        return rows

    def next_request(self) -> Request:
        """Takes the oldest request from the outbox, for sending."""
        request = self.outbox.requests.popleft()
        self._sent[request.id] = request
        return request

    def receive(self, response: sampler_pb2.StreamResponse) -> None:
        request = self._sent[response.request_id]
        for result in response.commands:
            failed = result.HasField("error")
            _answer(request.calls[result.index], decode_error(result.error) if failed else result)
        self._accept_rows(request, response.rows)
        for answer in response.beams:
            search = request.rows[answer.row]
            if not isinstance(search, BeamRow):
                raise ValueError("it has beams for a plain sequence")
            search.accept_beams(answer)
        if response.rows.errors:
            self._fail_rows(request, ((each.row, each.error) for each in response.rows.errors))
        if response.HasField("error"):
            self._fail_rows(request, enumerate([response.error] * len(request.rows)))
            request.refusal = decode_error(response.error)
        for history in [each for each in self._closing if not each.unanswered]:
            self._closing.remove(history)
            self.held.remove(history)
            self._send_close(history)
        if response.done:
            del self._sent[request.id]
            for call in request.calls:
                if call.answer is None and request.refusal is not None:
                    _answer(call, request.refusal)

    def _accept_rows(self, request: Request, answers: sampler_pb2.RowResults) -> None:
        rows = list(map(request.rows.__getitem__, answers.rows[:]))
        results = decode_results(answers, [row.history.scored for row in rows])
        for row, result in zip(rows, results, strict=True):
            row.accept(result)
        if self._sparse:
            for row, wanted in zip(rows, decode_wanted(answers), strict=True):
                if row.commits:
                    row.history.wanted = wanted

    def _fail_rows(
        self, request: Request, failures: Iterable[tuple[int, sampler_pb2.Error]]
    ) -> None:
        again: list[Row] = []
        for index, error in failures:
            row = request.rows[index]
            if row.request != request.id:
                continue
            if error.code != sampler_pb2.ERROR_CODE_WHOLE_ROW_NEEDED:
                row.fail(decode_error(error))
                continue
            # The rows behind it are bound to be stale, so their answers need not be awaited.
            for each in row.history.unanswered:
                each.request = 0
                again.append(each)
        self._resend(again)

    def _resend(self, rows: list[Row]) -> None:
        """Whole, so that no row goes a third time, and in order for each sequence."""
        self.statistics.resent_rows += len(rows)
        for logits, group in groupby(rows, lambda row: row.logits):
            assert logits is not None
            part = list(group)
            carrier = Inline(logits.take([row.index for row in part]))
            self.outbox.add_step(part, carrier, copy=False)

    def _call(
        self, history: History, command: Command, apply: Callable[[CommandResult], None]
    ) -> Call:
        def on_answer(answer: Answer) -> None:
            if isinstance(answer, Error):
                call.answer = history.refusal or answer
            else:
                apply(answer)

        command.sequence = history.number
        call = Call(command, on_answer)
        self.outbox.add_call(call, urgent=True)
        return call

    def _send_open(self, history: History, urgent: bool) -> None:
        if history.upload is not None:
            if history.upload.key not in self._catalogs:
                self._await_catalog(history.upload, history)
                return
            history.opening.constraint.catalog.hash = self._catalogs[history.upload.key]
        call = Call(
            Command(sequence=history.number, open=history.opening), partial(_opened, history)
        )
        self.outbox.add_call(call, urgent)

    def _send_close(self, history: History) -> None:
        self.outbox.add_call(Call(Command(sequence=history.number, close={})), urgent=False)

    def _await_vocabulary(self, vocabulary: Vocabulary, history: History) -> None:
        if vocabulary.key not in self._uploading:
            (self._upload if vocabulary.hash is None else self._look_up)(vocabulary)
        self._uploading.setdefault(vocabulary.key, []).append(history)
        self.held.add(history)

    def _look_up(self, vocabulary: Vocabulary) -> None:
        """Opens a sequence that is never stepped, and that keeps the vocabulary in the service."""
        holder = History(self.new_number())

        def on_answer(answer: Answer) -> None:
            if not isinstance(answer, Error):
                self._settle(vocabulary, answer)
                return
            self.close(holder)
            try:
                self._upload(vocabulary)
            except Error as error:
                self._settle(vocabulary, error)

        command = Command(sequence=holder.number, open={"vocabulary": {"hash": vocabulary.hash}})
        self.outbox.add_call(Call(command, on_answer), urgent=True)

    def _upload(self, vocabulary: Vocabulary) -> None:
        assert isinstance(vocabulary.source, vocabulary_pb2.VocabularyUpload)
        command = Command(upload_vocabulary=vocabulary.source)
        self.outbox.add_call(Call(command, partial(self._settle, vocabulary)), urgent=True)

    def _settle(self, vocabulary: Vocabulary, answer: Answer) -> None:
        if not isinstance(answer, Error):
            vocabulary.hash = answer.vocabulary.hash
            self._known[vocabulary.key] = answer.vocabulary
            for history in self._uploading[vocabulary.key]:
                _refer_to(history, answer.vocabulary)
        self._release(vocabulary.key, answer)

    def _await_catalog(self, upload: Upload, history: History) -> None:
        def on_answer(answer: Answer) -> None:
            if not isinstance(answer, Error):
                self._catalogs[upload.key] = answer.catalog.hash
            self._release(upload.key, answer)

        if upload.key not in self._uploading:
            self.outbox.add_call(Call(Command(upload_catalog=upload.items), on_answer), urgent=True)
        self._uploading.setdefault(upload.key, []).append(history)
        self.held.add(history)

    def _release(self, key: bytes, answer: Answer) -> None:
        """Opens or refuses the sequences that waited for an upload."""
        for history in self._uploading.pop(key):
            self.held.remove(history)
            if isinstance(answer, Error):
                history.refusal = answer
            elif not history.closed:
                try:
                    self._send_open(history, urgent=True)
                except Error as error:
                    history.refusal = error


def _answer(call: Call, answer: Answer) -> None:
    call.answer = answer
    if call.on_answer is not None:
        call.on_answer(answer)
        call.on_answer = None


def _refer_to(history: History, vocabulary: vocabulary_pb2.VocabularyInfo) -> None:
    history.opening.vocabulary.hash = vocabulary.hash
    history.size = vocabulary.size


def _opened(history: History, answer: Answer) -> None:
    if isinstance(answer, Error):
        history.refusal = answer
        return
    history.vocabulary = decode_vocabulary(answer.vocabulary)
    history.size = history.vocabulary.size
    # A name may come to mean another vocabulary; the sequence keeps this one.
    if history.opening.vocabulary.HasField("name"):
        history.opening.vocabulary.hash = answer.vocabulary.hash
    if answer.HasField("catalog"):
        history.catalog = decode_catalog(answer.catalog)
        if history.opening.constraint.catalog.HasField("name"):
            history.opening.constraint.catalog.hash = answer.catalog.hash
    history.extend([], [], answer)
    history.opening.ClearField("output")
