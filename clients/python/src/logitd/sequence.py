"""A blocking client's sequences, and the ways to change them besides a step."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from logitd import _checks as checks
from logitd import _operations as operations
from logitd._handle import Handle, SequenceHandle
from logitd.results import VocabularyInfo

if TYPE_CHECKING:
    from typing_extensions import Self


class Blocking(Handle):
    def wait(self) -> VocabularyInfo:
        """Waits until the service has opened the sequence, or raises its refusal."""
        return self._connection.run(operations.opened(self._history))

    def close(self) -> None:
        """Frees the sequence in the service, without waiting. Its properties stay readable."""
        self._connection.close_sequence(self._history)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Sequence(Blocking, SequenceHandle):
    """Made by `Client.open`. Its properties show every answer that has arrived."""

    def append(self, tokens: Iterable[int]) -> str:
        """Commits tokens that were chosen elsewhere, all or none, and returns their new text."""
        return self._connection.run(operations.append(self._connection, self._history, tokens))

    def rewind(self, n: int) -> None:
        """Drops the last n tokens, with their text and any finish."""
        self._connection.run(operations.rewind(self._connection, self._history, n))

    def follow(self, other: Sequence) -> None:
        """Rewinds and appends until its tokens are the other's, as a drafter must after a round.

        If both use mirostat, it takes the other's state too.
        """
        theirs = checks.instance("other", other, Sequence, "a sequence")._history
        self._connection.run(operations.follow(self._connection, self._history, theirs))

    def fork(self, seed: int | None = None) -> Sequence:
        """A copy. Without a seed, the nth such fork of a given seed always gets the same one."""
        connection = self._connection
        copy = Sequence(connection, self._parameters, self._constraint)
        try:
            connection.run(operations.fork(connection, self._history, copy._history, seed))
        except BaseException:
            copy.close()
            raise
        return copy
