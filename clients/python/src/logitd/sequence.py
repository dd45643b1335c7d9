"""One generation: its tokens and text so far, and the ways to change them besides a step."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Iterable
from itertools import compress, count
from operator import ne
from typing import TYPE_CHECKING, TypeVar

from logitd import _checks as checks
from logitd._connection import Connection
from logitd._history import History
from logitd.errors import Error, ErrorCode
from logitd.parameters import Parameters
from logitd.results import CatalogInfo, Finish, VocabularyInfo

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")


class Handle:
    """What sequences and beam searches have in common."""

    def __init__(self, connection: Connection, history: History, parameters: Parameters) -> None:
        self._connection = connection
        self._history = history
        self._parameters = parameters

    @property
    def prompt(self) -> list[int]:
        return list(self._history.opening.prompt)

    @property
    def catalog(self) -> CatalogInfo | None:
        """The version of its catalog that it opened with, and keeps."""
        return self._history.catalog

    def wait(self) -> VocabularyInfo:
        """Waits until the service has opened the sequence, or raises its refusal."""
        history = self._history
        self._connection.wait(lambda: history.vocabulary or history.refusal or history.closed)
        if history.vocabulary is None:
            raise history.refusal or Error(ErrorCode.CANCELLED, "the sequence is closed")
        return history.vocabulary

    def close(self) -> None:
        """Frees the sequence in the service, without waiting. Its properties stay readable."""
        self._connection.close_sequence(self._history)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if not self._history.closed:
            self._connection.abandoned.append(self._history)


class Sequence(Handle):
    """Made by `Client.open`. Its properties show every answer that has arrived."""

    @property
    def seed(self) -> int:
        """The caller's, or the one picked for it."""
        return self._history.opening.parameters.seed

    @property
    def parameters(self) -> Parameters:
        """Those given to `open`, with the seed."""
        return {**self._parameters, "seed": self.seed}

    @property
    def tokens(self) -> list[int]:
        """The output, without the prompt."""
        return self._history.tokens.copy()

    @property
    def checkpoints(self) -> list[bytes]:
        """Under mirostat, one for each token: what `open` needs besides them to rebuild it."""
        with self._connection.lock:
            return self._history.checkpoints_from(0)

    @property
    def text(self) -> str:
        with self._connection.lock:
            return "".join(text for _, text in self._history.texts)

    @property
    def finish(self) -> Finish | None:
        return self._history.finish

    @property
    def matches(self) -> bool:
        """Whether the text is a whole match of the constraint; True without one."""
        return self._history.matches

    @property
    def items(self) -> list[int]:
        """Once it has finished on a catalog's tuple, the ids of the items that have it."""
        return self._history.items.copy() if self.finish else []

    def append(self, tokens: Iterable[int]) -> str:
        """Commits tokens that were chosen elsewhere, all or none, and returns their new text."""
        return self._append(checks.tokens("tokens", tokens), [])

    def rewind(self, n: int) -> None:
        """Drops the last n tokens, with their text and any finish."""
        history = self._history
        with self._connection.command_session(history) as session:
            self._connection.result(session.rewind(history, checks.count("n", n)))
            # Only the service can say which part of an append's text these tokens account for.
            if kept := history.tokens_without_text():
                checkpoints = history.checkpoints_from(len(history.tokens) - len(kept))
                session.rewind(history, len(kept))
                self._connection.result(session.append(history, kept, checkpoints))
            history.start_run()

    def follow(self, other: Sequence) -> None:
        """Rewinds and appends until its tokens are the other's, as a drafter must after a round.

        If both use mirostat, it takes the other's state too.
        """
        mine, theirs = self.tokens, checks.instance("other", other, Sequence, "a sequence").tokens
        common = _common_length(mine, theirs)
        checkpoints = [] if self._history.checkpoints is None else other.checkpoints
        if checkpoints:
            common = min(common, _common_length(self.checkpoints, checkpoints))
        if common < len(mine):
            self.rewind(len(mine) - common)
        if common < len(theirs):
            self._append(theirs[common:], checkpoints[common:])

    def fork(self, seed: int | None = None) -> Sequence:
        """A copy. Without a seed, the nth such fork of a given seed always gets the same one."""
        with self._connection.command_session(self._history) as session:
            copy = History(session.new_number())
            chosen = self._derive_seed() if seed is None else checks.seed("seed", seed)
            try:
                self._connection.result(session.fork(self._history, copy, chosen))
            except Error:
                session.close(copy)
                raise
        return Sequence(self._connection, copy, self._parameters)

    def __repr__(self) -> str:
        return f"<Sequence of {len(self._history.tokens)} tokens, seed {self.seed}>"

    def _append(self, tokens: list[int], checkpoints: list[bytes]) -> str:
        with self._connection.command_session(self._history) as session:
            result = self._connection.result(session.append(self._history, tokens, checkpoints))
            self._history.start_run()
        return result.text.decode()

    def _derive_seed(self) -> int:
        self._history.forks += 1
        digest = hashlib.sha256(struct.pack("<QQ", self.seed, self._history.forks)).digest()
        return int.from_bytes(digest[:8], "little")


def _common_length(a: list[T], b: list[T]) -> int:
    return next(compress(count(), map(ne, a, b)), min(len(a), len(b)))
