"""The truth about one sequence. What the service holds is a cache of it."""

from __future__ import annotations

from dataclasses import dataclass, field

from logitd.errors import Error
from logitd.results import FINISHES, Finish, Result, VocabularyInfo
from logitd.v1 import sampler_pb2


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
    refusal: Error | None = None
    awaits_upload: bool = False
    closed: bool = False
    forks: int = 0

    tokens: list[int] = field(default_factory=list)
    texts: list[tuple[int, str]] = field(default_factory=list)
    """Each stretch of text, after the number of tokens that it takes to show it."""
    finish: Finish | None = None
    matches: bool = False

    next_position: int = 0
    run: int = 0
    """Numbers the runs of rows whose positions count on from each other."""
    run_broken: bool = False

    def start_run(self) -> None:
        self.next_position = len(self.tokens)
        self.run += 1
        self.run_broken = False

    def extend(self, tokens: list[int], result: sampler_pb2.CommandResult) -> None:
        self.tokens += tokens
        self.texts.append((len(self.tokens), result.text.decode()))
        self._take_status(result)

    def truncate(self, result: sampler_pb2.CommandResult) -> None:
        del self.tokens[result.position :]
        while self.texts and self.texts[-1][0] > result.position:
            self.texts.pop()
        self._take_status(result)

    def tokens_without_text(self) -> list[int]:
        """What a rewind left of tokens that were appended together, and so shared one text."""
        return self.tokens[self.texts[-1][0] if self.texts else 0 :]

    def inherit(self, parent: History) -> None:
        self.vocabulary = parent.vocabulary
        self.tokens, self.texts = parent.tokens.copy(), parent.texts.copy()
        self.finish, self.matches = parent.finish, parent.matches
        self.start_run()

    def _take_status(self, result: sampler_pb2.CommandResult) -> None:
        self.finish = FINISHES.get(result.finish)
        self.matches = result.matches


class Row:
    """One row of a step, from its submission until the caller has its result."""

    __slots__ = ("assumed", "commits", "ends_run", "history", "position", "result", "run")

    def __init__(self, history: History, assumed: int | None, commits: bool) -> None:
        self.history = history
        self.assumed = assumed
        self.commits = commits
        self.position = history.next_position
        self.run = history.run
        self.ends_run = False
        self.result: Result | None = None
        history.next_position += commits

    def answer(self, result: Result) -> None:
        history = self.history
        self.result = result
        if result.token is None:
            result.error = history.refusal or result.error
            if self.run == history.run:
                history.run_broken |= self.commits
                self.ends_run = history.run_broken
        elif self.commits and self.position == len(history.tokens):
            history.tokens.append(result.token)
            history.texts.append((len(history.tokens), result.text))
            history.finish, history.matches = result.finish, result.matches

    def collect(self) -> Result:
        assert self.result is not None
        if self.ends_run and self.run == self.history.run:
            self.history.start_run()
        return self.result
