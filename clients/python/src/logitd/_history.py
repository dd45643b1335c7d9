"""The truth about one sequence. What the service holds is a cache of it."""

from __future__ import annotations

import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import compress, count
from operator import attrgetter, ne
from typing import Any, NamedTuple

from logitd._cuda.outcomes import Drawn
from logitd._cuda.state import DeviceState
from logitd._logits import Logits
from logitd._masks import NextMasks
from logitd.catalog import Upload
from logitd.errors import Error, ErrorCode
from logitd.parts import Boundary, boundaries_of, decode_spans
from logitd.results import (
    FINISHES,
    CatalogInfo,
    Finish,
    ItemIds,
    Result,
    VocabularyInfo,
    decode_catalog,
    decode_vocabulary,
)
from logitd.v1 import sampler_pb2
from logitd.vocabulary import Vocabulary

# The run of a failed row that ends none.
_NO_RUN = -1
# A replica may give these to a row behind a failed one: it need not have seen that one fail.
_CODES_OF_FOLLOWERS = (ErrorCode.BAD_POSITION, ErrorCode.EXHAUSTED)
_RESULT = attrgetter("result")
_ERROR = attrgetter("error")
_WITHDRAWN = Result(error=Error(ErrorCode.CANCELLED, "the step was interrupted"))


class Cuts:
    """Counts an output's truncations, and knows the shortest that it has been since each."""

    def __init__(self) -> None:
        self.count = 0
        self._lowest: list[tuple[int, int]] = []
        """The ordinal and length of each cut that no later one went below; so both ascend."""

    def add(self, length: int) -> None:
        while self._lowest and self._lowest[-1][1] >= length:
            self._lowest.pop()
        self._lowest.append((self.count, length))
        self.count += 1

    def intact(self, length: int, since: int) -> int:
        """How many of the first `length` tokens have stayed since `count` had that value."""
        first = bisect_left(self._lowest, (since, 0))
        return min([length, *(left for _, left in self._lowest[first : first + 1])])


class _Agreement(NamedTuple):
    """Two outputs had the same `length` tokens, after those numbers of cuts."""

    other: weakref.ref[History]
    length: int
    own_cuts: int
    other_cuts: int


@dataclass(eq=False)
class History:
    """A sequence as of the last answer, and the position of its next row.

    Rows may be sent ahead of their answers, each one position on from the last. When one fails,
    those after it fail too. The position falls back only once the caller has collected such a
    failure: until then its logits are for later positions, however early the answer came.
    """

    number: int
    """Of the service's present copy."""
    opening: sampler_pb2.Open = field(default_factory=sampler_pb2.Open)
    """The parameters, seed, constraint and prompt."""
    vocabulary: VocabularyInfo | None = None
    """Set once the service has opened the sequence."""
    catalog: CatalogInfo | None = None
    """Likewise, if it has one."""
    uploads: tuple[Vocabulary | Upload, ...] = ()
    """What a stream must have before the open."""
    named: frozenset[bytes] = frozenset()
    """The hashes of what it took from the service by name, and so cannot upload elsewhere."""
    size: int = 0
    """The vocabulary's, which is usually known before that; otherwise 0."""
    scored: bool = False
    """Whether it asks for logprobs."""
    refusal: Error | None = None
    refused_reopenings: int = 0
    closed: bool = False
    forks: int = 0
    """How many have derived their seeds from its own."""
    turn: Any = None
    """That of the last job which named it."""

    tokens: list[int] = field(default_factory=list)
    texts: list[tuple[int, str]] = field(default_factory=list)
    """Each stretch of text, after the number of tokens that it takes to show it."""
    boundaries: list[Boundary] | None = None
    """Of its named parts, if its constraint has any."""
    checkpoints: dict[int, bytes] | None = None
    """Under mirostat: those of its draws, by position."""
    finish: Finish | None = None
    matches: bool = False
    items: ItemIds = field(default_factory=list)
    wanted: list[int] = field(default_factory=list)
    """The tokens that its next sparse row should list."""
    cuts: Cuts = field(default_factory=Cuts)
    agreement: _Agreement | None = None
    """With the last sequence that it followed."""
    device: DeviceState = field(default_factory=DeviceState)

    unanswered: dict[Row, None] = field(default_factory=dict)
    """In the order in which they would have to be sent again."""
    next_position: int = 0
    run: int = 0
    """Numbers the runs of rows whose positions count on from each other."""
    broken_at: int | None = None
    """The position of the run's first failure."""

    @property
    def length(self) -> int:
        return len(self.tokens)

    def start_run(self) -> None:
        self.next_position = self.length
        self.run += 1
        self.broken_at = None
        self.device.forget_from(self.length)

    def is_live(self) -> bool:
        """Whether the service has opened it, and can be asked more of it."""
        return self.vocabulary is not None and self.refusal is None

    def save_to(self, opening: sampler_pb2.Open) -> None:
        """Adds to a copy of its opening what rebuilds it as it is now."""
        opening.output.extend(self.tokens)
        opening.checkpoint = b"".join(self.checkpoints_from(0))

    def take_opening(self, answer: sampler_pb2.CommandResult | Error) -> None:
        if isinstance(answer, Error):
            self.refusal = answer
            return
        self.vocabulary = decode_vocabulary(answer.vocabulary)
        self.size = self.vocabulary.size
        # A name may come to mean another version; the sequence keeps this one.
        if self.opening.vocabulary.HasField("name"):
            self.opening.vocabulary.hash = answer.vocabulary.hash
            self.named |= {answer.vocabulary.hash}
        if answer.HasField("catalog"):
            self.catalog = decode_catalog(answer.catalog)
            if self.opening.constraint.catalog.HasField("name"):
                self.opening.constraint.catalog.hash = answer.catalog.hash
                self.named |= {answer.catalog.hash}
        if answer.HasField("spans") and self.boundaries is None:
            self.boundaries = []
        self.extend([], [], answer)
        self.opening.ClearField("output")
        self.opening.ClearField("checkpoint")

    def extend(
        self, tokens: list[int], checkpoints: list[bytes], result: sampler_pb2.CommandResult
    ) -> None:
        text = result.text.decode()
        self.device.forget_from(self.length)
        self.tokens += tokens
        self.keep_checkpoints(checkpoints, len(self.tokens))
        self.items = result.items[:] or result.item_strings[:]
        self.texts.append((len(self.tokens), text))
        if self.boundaries is not None:
            self.boundaries += boundaries_of(decode_spans(result.spans, text), len(self.texts) - 1)
        self._take_status(result)

    def truncate(self, result: sampler_pb2.CommandResult) -> Callable[[], None]:
        """Takes a rewind's result. Returns what puts all back, until the next change."""
        length, first = result.position, bisect_left(self.texts, (result.position + 1,))
        tokens, texts = self.tokens[length:], self.texts[first:]
        status = self.finish, self.matches, self.wanted
        rest = []
        if length > (self.texts[first - 1][0] if first else 0):
            # It falls among tokens that were appended together, and so share a stretch of text.
            if not result.HasField("dropped_characters"):
                message = "the service is too old to rewind into an append; upgrade it"
                raise Error(ErrorCode.UNSUPPORTED, message)
            text = "".join(each for _, each in texts)
            rest = [(length, text[: len(text) - result.dropped_characters])]
        checkpoints = []
        while self.checkpoints and next(reversed(self.checkpoints)) >= length:
            checkpoints.append(self.checkpoints.popitem())
        boundaries = self.boundaries
        if boundaries is not None:
            self.boundaries = boundaries[: result.boundary_count]
        self.cuts.add(length)
        self.tokens[length:], self.texts[first:] = [], rest
        self._take_status(result)

        def undo() -> None:
            if self.checkpoints is not None:
                self.checkpoints.update(reversed(checkpoints))
            self.tokens[length:], self.texts[first:] = tokens, texts
            self.finish, self.matches, self.wanted = status
            self.boundaries = boundaries

        return undo

    def length_shared_with(self, other: History) -> int:
        """In tokens and checkpoints. It compares only what has changed since they last agreed."""
        start, known = 0, self.agreement
        if known is not None and known.other() is other:
            start = self.cuts.intact(known.length, known.own_cuts)
            start = other.cuts.intact(start, known.other_cuts)
        shared = common_length(self.tokens[start:], other.tokens[start:])
        if self.checkpoints is not None and other.checkpoints is not None:
            ours, theirs = self.checkpoints_from(start), other.checkpoints_from(start)
            shared = min(shared, common_length(ours, theirs))
        return start + shared

    def note_agreement(self, other: History, its_cuts: int) -> None:
        """It has all the tokens that the other had after that many cuts."""
        self.agreement = _Agreement(weakref.ref(other), self.length, self.cuts.count, its_cuts)

    def checkpoints_from(self, position: int) -> list[bytes]:
        """One for each token from there on, or none at all without mirostat."""
        if self.checkpoints is None:
            return []
        return [self.checkpoints.get(each, b"") for each in range(position, len(self.tokens))]

    def keep_checkpoints(self, checkpoints: list[bytes], end: int) -> None:
        """Takes those of the tokens that come last before position `end`."""
        if self.checkpoints is not None:
            self.checkpoints.update(enumerate(checkpoints, end - len(checkpoints)))

    def inherit(self, parent: History, seed: int) -> None:
        self.opening.CopyFrom(parent.opening)
        self.opening.parameters.seed = seed
        self.vocabulary, self.size, self.scored = parent.vocabulary, parent.size, parent.scored
        self.wanted, self.items = parent.wanted, parent.items
        self.catalog, self.uploads, self.named = parent.catalog, parent.uploads, parent.named
        self.checkpoints = None if parent.checkpoints is None else parent.checkpoints.copy()
        self.tokens, self.texts = parent.tokens.copy(), parent.texts.copy()
        self.boundaries = None if parent.boundaries is None else parent.boundaries.copy()
        self.finish, self.matches = parent.finish, parent.matches
        self.device = parent.device.fork()
        self.start_run()

    def _take_status(self, result: sampler_pb2.CommandResult) -> None:
        self.finish = FINISHES[result.finish]
        self.matches = result.matches
        self.wanted = result.wanted_tokens[:]


class Row:
    """One row of a step, from its submission until the caller has its result."""

    __slots__ = (
        "assumed",
        "commits",
        "given",
        "history",
        "index",
        "logits",
        "matched",
        "position",
        "request",
        "result",
        "run",
    )
    count = 1
    """How many rows of logits it takes."""
    matched: bool
    """Once its token is committed: whether the text was a match before it."""

    def __init__(
        self,
        history: History,
        assumed: int | None,
        given: int | None,
        commits: bool,
        logits: Logits | Drawn | NextMasks,
        index: int,
    ) -> None:
        self.history = history
        self.assumed = assumed
        self.given = given
        """These two are -1 for no token, and None if no row of the step has one."""
        self.commits = commits
        self.logits: Logits | Drawn | NextMasks | None = logits
        """The step's, of which this is row `index`. They are kept until it is answered."""
        self.index = index
        self.position = history.next_position
        self.run = history.run
        self.request = 0
        """The id of the request whose answer counts: the last that it was queued in, or else 0."""
        self.result: Result | None = None
        history.unanswered[self] = None
        history.next_position += commits

    def refuse(self, error: Error) -> None:
        """Takes the service's error."""
        if self.position > self.history.length and error.code in _CODES_OF_FOLLOWERS:
            error = Error(ErrorCode.STALE, "the row before this one failed, or was stale")
        self.fail(error)

    def fail(self, error: Error) -> None:
        history = self.history
        if self.commits and self.run == history.run and history.broken_at is None:
            history.broken_at = self.position
        if history.broken_at is None:
            self.run = _NO_RUN
        del history.unanswered[self]
        self.result, self.logits = Result(error=history.refusal or error), None

    def take_back(self) -> None:
        """As if it had never been made. It must be its sequence's last."""
        history = self.history
        if self.result is None:
            del history.unanswered[self]
        elif self.result.error is None and self.commits and history.length == self.position + 1:
            self._drop_answer()
        history.device.forget_from(self.position)
        if self.run == history.run:
            history.next_position = self.position
            if self.commits and history.broken_at == self.position:
                history.broken_at = None
        self.result, self.logits, self.run = _WITHDRAWN, None, _NO_RUN

    def _drop_answer(self) -> None:
        history = self.history
        history.cuts.add(self.position)
        history.tokens.pop()
        history.texts.pop()
        while history.boundaries and history.boundaries[-1].stretch == len(history.texts):
            history.boundaries.pop()
        if history.checkpoints is not None:
            del history.checkpoints[self.position]
        history.finish, history.matches = None, self.matched


def accept(rows: list[Row], results: Iterable[Result], request: int) -> None:
    """Takes that request's answers, for the rows that still wait for them."""
    for row, result in zip(rows, results, strict=True):
        if row.request != request:
            continue
        history, token = row.history, result.token
        if token is not None and row.commits and row.position == len(history.tokens):
            # Readers take no lock, and go by the tokens.
            if history.checkpoints is not None:
                history.checkpoints[row.position] = result.checkpoint
            history.tokens.append(token)
            stretch = len(history.texts)
            try:
                history.texts.append((row.position + 1, result.text))
                if history.boundaries is not None:
                    history.boundaries += boundaries_of(result.spans, stretch)
            except MemoryError:
                history.tokens.pop()
                del history.texts[stretch:]
                raise
            row.matched, history.matches = history.matches, result.matches
            if result.finish:
                history.finish, history.items = (
                    result.finish,
                    result.items if history.catalog else [],
                )
        del history.unanswered[row]
        row.result, row.logits = result, None


def are_answered(rows: list[Row]) -> bool:
    # The last row is usually the last to be answered.
    return all(map(_RESULT, reversed(rows)))


def results_of(rows: list[Row]) -> list[Result]:
    """They must all be answered."""
    return list(map(_RESULT, rows))


def went_well(results: list[Result]) -> bool:
    return not any(map(_ERROR, results))


def collect(rows: list[Row]) -> list[Result]:
    """Hands over answered rows. A failure among them sets its sequence's position back."""
    results = results_of(rows)
    if not went_well(results):
        for row, result in zip(rows, results, strict=True):
            if result.error and row.run == row.history.run:
                row.history.start_run()
    return results


def common_length(a: list[Any], b: list[Any]) -> int:
    return next(compress(count(), map(ne, a, b)), min(len(a), len(b)))
