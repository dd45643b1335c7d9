"""A beam search: one generation with several outputs. docs/beams.md has its rules."""

from __future__ import annotations

from typing import Literal

from logitd import _checks as checks
from logitd._beam_history import BeamHistory, BeamRow
from logitd._history import Row
from logitd.errors import Error, ErrorCode
from logitd.hypotheses import BeamStep, Hypothesis
from logitd.sequence import Handle
from logitd.v1 import beam_pb2

EarlyStopping = Literal["unlikely", "at_once", "never"]
Normalise = Literal["before_mask", "after_mask"]

_EARLY_STOPPINGS = {
    "unlikely": beam_pb2.EARLY_STOPPING_UNLIKELY,
    "at_once": beam_pb2.EARLY_STOPPING_AT_ONCE,
    "never": beam_pb2.EARLY_STOPPING_NEVER,
}
_NORMALISINGS = {
    "before_mask": beam_pb2.NORMALISE_BEFORE_MASK,
    "after_mask": beam_pb2.NORMALISE_AFTER_MASK,
}


class BeamSearch(Handle):
    """Made by `Client.open_beams`."""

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
        return f"<BeamSearch with {self.running} running beams of {self._history.length} tokens>"


def encode_search(
    width: object, length_penalty: object, early_stopping: object, normalise: object
) -> beam_pb2.BeamSearch:
    return beam_pb2.BeamSearch(
        width=checks.count("width", width),
        length_penalty=checks.number("length_penalty", length_penalty),
        early_stopping=checks.one_of("early_stopping", early_stopping, _EARLY_STOPPINGS),
        normalise=checks.one_of("normalise", normalise, _NORMALISINGS),
    )


def step_of(row: Row | None) -> BeamStep:
    """A search that had ended has no row."""
    if row is None:
        return BeamStep(error=Error(ErrorCode.FINISHED, "the beam search has ended; close it"))
    assert isinstance(row, BeamRow)
    assert row.result is not None
    if row.result.error is not None:
        return BeamStep(error=row.result.error)
    return BeamStep(row.history.layers[row.position])
