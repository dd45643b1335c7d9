"""What callers can read of sequences and beam searches, under either client. None of it waits."""

from __future__ import annotations

from typing import Any, NoReturn, TypeVar

from logitd import _checks as checks
from logitd._beam_history import BeamHistory
from logitd._connection import Connection
from logitd._history import History
from logitd.constraints import Constraint
from logitd.hypotheses import Hypothesis
from logitd.parameters import Parameters
from logitd.parts import Part, build_parts
from logitd.results import CatalogInfo, Finish, ItemIds


class Handle:
    _HISTORY = History

    def __init__(
        self, connection: Connection, parameters: Parameters, constraint: Constraint | None
    ) -> None:
        self._connection, self._lease = connection, connection.lease()
        self._history = self._HISTORY(connection.state.new_number())
        self._parameters = parameters
        self._constraint = constraint

    @property
    def prompt(self) -> list[int]:
        return list(self._history.opening.prompt)

    @property
    def constraint(self) -> Constraint | None:
        return self._constraint

    @property
    def catalog(self) -> CatalogInfo | None:
        """The version of its catalog that it opened with, and keeps."""
        return self._history.catalog

    def __copy__(self) -> NoReturn:
        # Dropping the copy would close the original.
        raise TypeError(f"a {type(self).__name__} cannot be copied; fork a sequence instead")

    def __del__(self) -> None:
        # An interrupt may have cut its making short.
        if hasattr(self, "_history") and not self._history.closed:
            self._connection.close_sequence(self._history, wakes=False)


class SequenceHandle(Handle):
    _KIND = "a sequence"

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
        return self._history.checkpoints_from(0)

    @property
    def text(self) -> str:
        return "".join(text for _, text in self._history.texts.copy())

    @property
    def parts(self) -> list[Part]:
        """The outermost named parts of its text."""
        history = self._history
        return build_parts(
            [text for _, text in history.texts.copy()], list(history.boundaries or [])
        )

    @property
    def finish(self) -> Finish | None:
        return self._history.finish

    @property
    def matches(self) -> bool:
        """Whether the text is a whole match of the constraint; True without one."""
        return self._history.matches

    @property
    def items(self) -> ItemIds:
        """Once it has finished on a catalog's tuple, the ids of the items that have it."""
        return self._history.items.copy() if self.finish else []

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self._history.tokens)} tokens, seed {self.seed}>"


class SearchHandle(Handle):
    _KIND = "a beam search"
    _HISTORY = BeamHistory
    _history: BeamHistory

    @property
    def running(self) -> int:
        """How many rows its next step takes: 1 at first, and 0 once it has ended."""
        return self._history.running

    @property
    def beams(self) -> list[Hypothesis]:
        """Those that ran on after the last step, in the order of their rows."""
        last = self._history.layers[-1:]
        return [beam for layer in last for beam in layer.hypotheses(layer.running)]

    @property
    def finished(self) -> list[Hypothesis]:
        """The best `width` of the beams that have finished, best first."""
        return self._history.best_finished()

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"<{name} with {self.running} running beams of {self._history.length} tokens>"


H = TypeVar("H", bound=SequenceHandle | SearchHandle)


def own(name: str, handles: Any, kind: type[H], connection: Connection) -> list[H]:
    """Checks that they are of that kind and connection."""

    def check(place: str, handle: object) -> H:
        if not isinstance(handle, kind) or handle._connection is not connection:
            raise checks.wrong(place, handle, f"{kind._KIND} that this client opened")
        return handle

    # Nearly always right, and so first checked without a call for each.
    if type(handles) is list:
        right = [each for each in handles if type(each) is kind and each._connection is connection]
        if len(right) == len(handles):
            return right
    return checks.items(name, handles, check)
