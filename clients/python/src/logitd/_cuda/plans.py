"""Asks the service for plans and masks, and takes them from its replies."""

from __future__ import annotations

from typing import TYPE_CHECKING

from logitd._cuda.package import is_installed, kernels, uses_cuda
from logitd._cuda.state import Plan
from logitd._history import History, Row
from logitd._masks import MaskSlots
from logitd._outbox import Answer, Call
from logitd.errors import Error
from logitd.v1 import sampler_pb2

if TYPE_CHECKING:
    from logitd_cuda import Mask


class Plans:
    def __init__(self, slots: MaskSlots) -> None:
        self._slots = slots

    def are_wanted(self) -> bool:
        """Whether a new sequence is likely to be drawn on a GPU."""
        try:
            return uses_cuda() and is_installed() and kernels() is not None
        except Error:  # The first step on a GPU raises it.
            return False

    def request(self, history: History, draft: list[int]) -> Call:
        """Its answer goes into the history's device state."""
        state, number, position = history.device, history.number, history.next_position
        is_settled = history.length == position

        def on_answer(answer: Answer) -> None:
            state.asking = None
            if isinstance(answer, Error):
                return
            if answer.HasField("plan") and state.plan is None:
                state.plan = Plan(answer.plan, self._mask)
            # Otherwise the masks may follow tokens that the history has not kept.
            if is_settled and (number, position) == (history.number, answer.position):
                state.keep_masks(position, list(map(self._mask, answer.plan_masks)), draft)

        asked = {"draft": draft, "masks_only": state.plan is not None}
        return Call(sampler_pb2.Command(sequence=number, get_plan=asked), on_answer)

    def take_next_masks(self, rows: list[Row], numbers: list[int], request: int) -> None:
        for row, number in zip(rows, numbers, strict=True):
            if number and row.request == request:
                row.history.device.keep_masks(row.position + 1, [self._mask(number)], [])

    def _mask(self, number: int) -> Mask | None:
        """The one that the reply at hand names so."""
        mask = self._slots.of_reply[number]
        return None if mask is None else mask.for_kernels
