"""Gets vocabularies and catalogs to the stream before the opens that name them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from logitd._history import History
from logitd._outbox import Answer, Call, Outbox
from logitd.catalog import Upload
from logitd.errors import Error, ErrorCode
from logitd.v1 import sampler_pb2, vocabulary_pb2
from logitd.vocabulary import Vocabulary

Command = sampler_pb2.Command
Source = Vocabulary | Upload


class Uploads:
    def __init__(
        self, new_number: Callable[[], int], histories: Callable[[], Iterable[History]]
    ) -> None:
        self.unpin: Callable[[bytes], None] | None = None
        """Lets go of an upload by its hash. Without this, a stream keeps them all until it ends."""
        self._new_number, self._histories = new_number, histories
        # By a source's key: what the service said of it, or those that wait for that.
        self._known: dict[bytes, sampler_pb2.CommandResult] = {}
        self._waiting: dict[bytes, list[Callable[[Answer], None]]] = {}

    def fill_in(self, history: History) -> Source | None:
        """Puts hashes in its opening. Returns what the stream still lacks for that."""
        for source in history.uploads:
            known = self._known.get(_key(source))
            if known is None:
                return source
            if isinstance(source, Vocabulary):
                history.opening.vocabulary.hash = known.vocabulary.hash
                history.size = known.vocabulary.size
            else:
                history.opening.constraint.catalog.hash = known.catalog.hash
        return None

    def require(self, source: Source, outbox: Outbox, then: Callable[[Answer], None]) -> None:
        if _key(source) not in self._waiting:
            self._provide(source, outbox, partial(self._retry, source, outbox), essential=False)
        self._waiting.setdefault(_key(source), []).append(then)

    def forget(self) -> None:
        """For a new stream."""
        self._known.clear()

    def restore(self, histories: Iterable[History], outbox: Outbox) -> None:
        """What fails here shows when those sequences are reopened."""
        sources = {_key(source): source for history in histories for source in history.uploads}
        for source in sources.values():
            try:
                self._provide(source, outbox, partial(self._learn, source), essential=True)
            except Error:
                continue

    def _learn(self, source: Source, answer: Answer) -> None:
        if not isinstance(answer, Error):
            self._known[_key(source)] = answer
            if isinstance(source, Vocabulary):
                source._hash = answer.vocabulary.hash

    def _retry(self, source: Source, outbox: Outbox, answer: Answer) -> None:
        """One that found no room tries once more, in the place of those that no sequence uses."""
        is_full = isinstance(answer, Error) and answer.code is ErrorCode.EXHAUSTED
        if not is_full or self.unpin is None:
            return self._release(source, answer)
        used = {_key(each) for history in self._histories() for each in history.uploads}
        unused = {_hash(self._known.pop(key)) for key in self._known.keys() - used}
        for each in unused.difference(map(_hash, self._known.values())):
            self.unpin(each)
        return self._provide(source, outbox, partial(self._release, source), essential=False)

    def _release(self, source: Source, answer: Answer) -> None:
        self._learn(source, answer)
        for then in self._waiting.pop(_key(source)):
            then(answer)

    def _provide(
        self, source: Source, outbox: Outbox, then: Callable[[Answer], None], essential: bool
    ) -> None:
        def send(command: Command, on_answer: Callable[[Answer], None] | None) -> None:
            outbox.add_call(Call(command, on_answer, essential=essential), urgent=True)

        def after_look_up(holder: int, answer: Answer) -> None:
            if not isinstance(answer, Error):
                then(answer)
                return
            send(Command(sequence=holder, close={}), None)
            try:
                send(_upload_command(source), then)
            except Error as error:
                then(error)

        if isinstance(source, Vocabulary) and source._hash is not None and self.unpin is None:
            # This sequence is never stepped. It finds the vocabulary, and keeps it in the service.
            holder = self._new_number()
            command = Command(sequence=holder, open={"vocabulary": {"hash": source._hash}})
            send(command, partial(after_look_up, holder))
        else:
            send(_upload_command(source), then)


def _key(source: Source) -> bytes:
    return source._key if isinstance(source, Vocabulary) else source.key


def _hash(known: sampler_pb2.CommandResult) -> bytes:
    return known.vocabulary.hash or known.catalog.hash


def _upload_command(source: Source) -> Command:
    if not isinstance(source, Vocabulary):
        return Command(upload_catalog=source.items)
    assert isinstance(source._source, vocabulary_pb2.VocabularyUpload)
    return Command(upload_vocabulary=source._source)
