"""The state of one stream: what to send, and what each reply means. It does no I/O or locking."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import count

from logitd._history import History, Row
from logitd._logits import Logits
from logitd._outbox import Answer, Call, Outbox, Request
from logitd.errors import Error, decode_error
from logitd.results import Limits, Result, decode_rows, decode_vocabulary
from logitd.v1 import sampler_pb2, vocabulary_pb2
from logitd.vocabulary import Vocabulary

Command = sampler_pb2.Command
CommandResult = sampler_pb2.CommandResult


class Session:
    def __init__(self, limits: Limits) -> None:
        self.outbox = Outbox(limits)
        self._sent: dict[int, Request] = {}
        self._numbers = count(1)
        # By a vocabulary's key: the service's hash for it, or the sequences that wait for that.
        self._hashes: dict[bytes, bytes] = {}
        self._uploading: dict[bytes, list[History]] = {}

    def new_history(self) -> History:
        """Numbers are never reused, so the service itself refuses a closed sequence."""
        return History(next(self._numbers))

    def open(self, history: History, vocabulary: Vocabulary, urgent: bool) -> None:
        history.tokens = list(history.opening.output)
        history.start_run()
        if isinstance(vocabulary.source, vocabulary_pb2.VocabularyReference):
            history.opening.vocabulary.CopyFrom(vocabulary.source)
        elif vocabulary.key in self._hashes:
            history.opening.vocabulary.hash = self._hashes[vocabulary.key]
        else:
            self._await_vocabulary(vocabulary, history)
            return
        self._send_open(history, urgent)

    def close(self, history: History) -> None:
        if not history.closed and not history.awaits_upload:
            self.outbox.add_call(Call(Command(sequence=history.number, close={})), urgent=False)
        history.closed = True

    def append(self, history: History, tokens: list[int]) -> Call:
        command = Command(append={"tokens": tokens})
        return self._call(history, command, partial(history.extend, tokens))

    def rewind(self, history: History, tokens: int) -> Call:
        return self._call(history, Command(rewind={"count": tokens}), history.truncate)

    def fork(self, history: History, copy: History) -> Call:
        command = Command(fork={"sequence": copy.number, "seed": copy.opening.parameters.seed})
        return self._call(history, command, lambda _: copy.inherit(history))

    def get_mask(self, history: History) -> Call:
        return self._call(history, Command(get_mask={}), lambda _: None)

    def step(
        self,
        histories: list[History],
        logits: Logits,
        assumed: list[int | None],
        *,
        commit: bool,
        copy: bool,
    ) -> list[Row]:
        self.outbox.check_size("a row of logits", logits.rows.shape[1])
        rows = [Row(each, token, commit) for each, token in zip(histories, assumed, strict=True)]
        self.outbox.add_step(rows, logits, copy)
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
        for index, row_result in decode_rows(response.rows):
            request.rows[index].answer(row_result)
        if response.HasField("error"):
            for row in request.rows:
                row.answer(Result(error=decode_error(response.error)))
            request.refusal = decode_error(response.error)
        if response.done:
            del self._sent[request.id]
            for call in request.calls:
                if call.answer is None and request.refusal is not None:
                    _answer(call, request.refusal)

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
        call = Call(
            Command(sequence=history.number, open=history.opening), partial(_opened, history)
        )
        self.outbox.add_call(call, urgent)

    def _await_vocabulary(self, vocabulary: Vocabulary, history: History) -> None:
        if vocabulary.key not in self._uploading:
            (self._upload if vocabulary.hash is None else self._look_up)(vocabulary)
        self._uploading.setdefault(vocabulary.key, []).append(history)
        history.awaits_upload = True

    def _look_up(self, vocabulary: Vocabulary) -> None:
        """Opens a sequence that is never stepped, and that keeps the vocabulary in the service."""
        holder = self.new_history()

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
            vocabulary.hash = self._hashes[vocabulary.key] = answer.vocabulary.hash
        for history in self._uploading.pop(vocabulary.key):
            history.awaits_upload = False
            if isinstance(answer, Error):
                history.refusal = answer
            elif not history.closed:
                history.opening.vocabulary.hash = answer.vocabulary.hash
                try:
                    self._send_open(history, urgent=True)
                except Error as error:
                    history.refusal = error


def _answer(call: Call, answer: Answer) -> None:
    call.answer = answer
    if call.on_answer is not None:
        call.on_answer(answer)
        call.on_answer = None


def _opened(history: History, answer: Answer) -> None:
    if isinstance(answer, Error):
        history.refusal = answer
        return
    history.vocabulary = decode_vocabulary(answer.vocabulary)
    # A name may come to mean another vocabulary; the sequence keeps this one.
    if history.opening.vocabulary.HasField("name"):
        history.opening.vocabulary.hash = answer.vocabulary.hash
    history.extend([], answer)
    history.opening.ClearField("output")
