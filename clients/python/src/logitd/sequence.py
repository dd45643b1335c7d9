"""A blocking client's sequences, and the ways to change them besides a step."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from logitd import _checks as checks
from logitd import _operations as operations
from logitd._handle import Handle, SequenceHandle
from logitd._jobs import at_once
from logitd.message import Message
from logitd.results import VocabularyInfo

if TYPE_CHECKING:
    from typing_extensions import Self


class Blocking(Handle):
    def wait(self) -> VocabularyInfo:
        """Waits until the service has opened the sequence, or raises its refusal."""
        return self._connection.run(operations.opened(self._connection.state, self._history))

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
        connection, history, checked = (
            self._connection,
            self._history,
            checks.tokens("tokens", tokens),
        )
        return connection.run(operations.append(connection.state, history, checked), [history])

    def rewind(self, n: int) -> None:
        """Drops the last n tokens, with their text and any finish."""
        connection, history, count = self._connection, self._history, checks.count("n", n)
        connection.run(operations.rewind(connection.state, history, count), [history])

    def message(self) -> Message:
        """The output so far as reasoning, content and tool calls."""
        connection, history = self._connection, self._history
        return connection.run(operations.get_message(connection.state, history), [history])

    def follow(self, other: Sequence) -> None:
        """Rewinds and appends until its tokens are the other's, as a drafter must after a round.

        If both use mirostat, it takes the other's state too.
        """
        theirs = checks.instance("other", other, Sequence, "a sequence")._history
        connection, history = self._connection, self._history
        connection.run(operations.follow(connection.state, history, theirs), [history])

    def fork(self, seed: int | None = None) -> Sequence:
        """A copy. Without a seed, the nth such fork of a given seed always gets the same one."""
        connection, checked = self._connection, None if seed is None else checks.seed("seed", seed)
        copy = Sequence(connection, self._parameters, self._constraint)
        both = self._history, copy._history
        try:
            connection.run(operations.fork(connection.state, *both, checked), both)
            return copy
        except BaseException:
            discard = partial(operations.discard_fork, connection.state, *both, checked)
            connection.start(at_once(discard), both)
            raise
