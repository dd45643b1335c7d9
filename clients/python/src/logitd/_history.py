"""The truth about one sequence. What the service holds is a cache of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import attrgetter

from logitd._logits import Logits
from logitd.catalog import Upload
from logitd.errors import Error, ErrorCode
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


@dataclass(eq=False)
class History:
    """A sequence as of the last answer, and the position of its next row.

    Rows may be sent ahead of their answers, each one position on from the last. When one fails,
    those after it fail too. The position falls back only once the caller has collected such a
    failure: until then its logits are for later positions, however early the answer came.
    """

    number: int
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

    tokens: list[int] = field(default_factory=list)
    texts: list[tuple[int, str]] = field(default_factory=list)
    """Each stretch of text, after the number of tokens that it takes to show it."""
    checkpoints: dict[int, bytes] | None = None
    """Under mirostat: those of its draws, by position."""
    finish: Finish | None = None
    matches: bool = False
    items: ItemIds = field(default_factory=list)
    wanted: list[int] = field(default_factory=list)
    """The tokens that its next sparse row should list."""

    unanswered: dict[Row, None] = field(default_factory=dict)
    """In the order in which they would have to be sent again."""
    next_position: int = 0
    run: int = 0
    """Numbers the runs of rows whose positions count on from each other."""
    run_broken: bool = False

    @property
    def length(self) -> int:
        return len(self.tokens)

    def start_run(self) -> None:
        self.next_position = self.length
        self.run += 1
        self.run_broken = False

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
        self.extend([], [], answer)
        self.opening.ClearField("output")
        self.opening.ClearField("checkpoint")

    def extend(
        self, tokens: list[int], checkpoints: list[bytes], result: sampler_pb2.CommandResult
    ) -> None:
        self.keep_checkpoints(checkpoints, len(self.tokens) + len(tokens))
        self.tokens += tokens
        self.items = result.items[:] or result.item_strings[:]
        self.texts.append((len(self.tokens), result.text.decode()))
        self._take_status(result)

    def truncate(self, result: sampler_pb2.CommandResult) -> None:
        del self.tokens[result.position :]
        while self.texts and self.texts[-1][0] > result.position:
            self.texts.pop()
        while self.checkpoints and next(reversed(self.checkpoints)) >= result.position:
            self.checkpoints.popitem()
        self._take_status(result)

    def checkpoints_from(self, position: int) -> list[bytes]:
        """One for each token from there on, or none at all without mirostat."""
        if self.checkpoints is None:
            return []
        return [self.checkpoints.get(each, b"") for each in range(position, len(self.tokens))]

    def keep_checkpoints(self, checkpoints: list[bytes], end: int) -> None:
        """Takes those of the tokens that come last before position `end`."""
        if self.checkpoints is not None:
            self.checkpoints.update(enumerate(checkpoints, end - len(checkpoints)))

    def tokens_without_text(self) -> list[int]:
        """What a rewind left of tokens that were appended together, and so shared one text."""
        return self.tokens[self.texts[-1][0] if self.texts else 0 :]

    def inherit(self, parent: History, seed: int) -> None:
        self.opening.CopyFrom(parent.opening)
        self.opening.parameters.seed = seed
        self.vocabulary, self.size, self.scored = parent.vocabulary, parent.size, parent.scored
        self.wanted, self.items = parent.wanted, parent.items
        self.catalog, self.uploads, self.named = parent.catalog, parent.uploads, parent.named
        self.checkpoints = None if parent.checkpoints is None else parent.checkpoints.copy()
        self.tokens, self.texts = parent.tokens.copy(), parent.texts.copy()
        self.finish, self.matches = parent.finish, parent.matches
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
        "position",
        "request",
        "result",
        "run",
    )
    count = 1
    """How many rows of logits it takes."""

    def __init__(
        self,
        history: History,
        assumed: int | None,
        given: int | None,
        commits: bool,
        logits: Logits,
        index: int,
    ) -> None:
        self.history = history
        self.assumed = assumed
        self.given = given
        self.commits = commits
        self.logits: Logits | None = logits
        """The step's, of which this is row `index`. They are kept until it is answered."""
        self.index = index
        self.position = history.next_position
        self.run = history.run
        self.request = 0
        """The id of the request whose answer counts: the last that it was sent in."""
        self.result: Result | None = None
        history.next_position += commits
        history.unanswered[self] = None

    def accept(self, result: Result) -> None:
        history, token = self.history, result.token
        if token is not None and self.commits and self.position == len(history.tokens):
            # Readers take no lock, and go by the tokens.
            if history.checkpoints is not None:
                history.checkpoints[self.position] = result.checkpoint
            history.tokens.append(token)
            history.texts.append((self.position + 1, result.text))
            history.finish, history.matches = result.finish, result.matches
            if result.finish and history.catalog:
                history.items = result.items
        del history.unanswered[self]
        self.result, self.logits = result, None

    def fail(self, error: Error) -> None:
        history = self.history
        if self.position > history.length and error.code in _CODES_OF_FOLLOWERS:
            error = Error(ErrorCode.STALE, "the row before this one failed, or was stale")
        history.run_broken |= self.commits and self.run == history.run
        if not history.run_broken:
            self.run = _NO_RUN
        del history.unanswered[self]
        self.result, self.logits = Result(error=history.refusal or error), None


def are_answered(rows: list[Row]) -> bool:
    # The last row is usually the last to be answered.
    return all(map(_RESULT, reversed(rows)))


def collect(rows: list[Row]) -> list[Result]:
    """Hands over answered rows. A failure among them sets its sequence's position back."""
    results: list[Result] = list(map(_RESULT, rows))
    if any(map(_ERROR, results)):
        for row, result in zip(rows, results, strict=True):
            if result.error and row.run == row.history.run:
                row.history.start_run()
    return results
