"""What a client keeps of a sequence to draw its tokens on a GPU. All of it can be made again."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from logitd._cuda.package import kernels
from logitd.v1 import plan_pb2

if TYPE_CHECKING:
    from logitd._outbox import Call
    from logitd_cuda import Mask, Sampler, Sequence

_NOWHERE = -1
_NOTHING_LACKING = sys.maxsize


class Plan:
    """A sequence's, which its forks share. `masks` finds those of its reply by number."""

    def __init__(self, message: plan_pb2.Plan, masks: Callable[[int], Mask | None]) -> None:
        cuda = kernels()
        fields = (name for name, _ in cuda.Plan._fields_ if name != "penalties")
        self._settings = cuda.Plan(**{name: getattr(message, name) for name in fields})
        self._settings.penalties = cuda.Penalties(
            message.repetition_penalty,
            message.frequency_penalty,
            message.presence_penalty,
            message.adjusts_backwards,
        )
        self._biases = list(zip(message.bias_tokens, message.bias_values, strict=True))
        self._logprob_tokens, self._prompt = message.logprob_token_ids[:], message.prompt[:]
        self._early_mask, self._mask = masks(message.early_mask), masks(message.mask)
        self._real_tokens = masks(message.real_tokens)
        self.real_tokens = address_of(self._real_tokens)
        self.min_tokens = message.min_tokens
        self.needs_cpu = message.needs_cpu
        self.masks_follow_tokens = message.masks_follow_tokens
        self.has_penalties = message.penalty_window > 0

    def mask_at(self, position: int) -> Mask | None:
        """Unless the masks follow the tokens."""
        return self._early_mask if position < self.min_tokens else self._mask

    def start_on(self, sampler: Sampler, seed: int) -> Sequence:
        lists = self._biases, self._logprob_tokens, self._prompt
        return sampler.new_sequence(self._settings, seed, *lists)


class DeviceState:
    __slots__ = (
        "asking",
        "draft",
        "lacks_from",
        "masks",
        "masks_position",
        "plan",
        "sampler",
        "sequence",
        "steady_row",
    )

    def __init__(self) -> None:
        self.plan: Plan | None = None
        self.asking: Call | None = None
        """The GetPlan that went behind the open, until it is answered."""
        self.masks: list[Mask | None] = []
        """That of `masks_position`, and those after each token of `draft`, as far as they go."""
        self.masks_position = _NOWHERE
        self.draft: list[int] = []
        self.sampler: Sampler | None = None
        """The last to draw for it. `sequence` is its copy there."""
        self.sequence: Sequence | None = None
        self.lacks_from = 0
        """A low-water mark: below it the device has the output, or is about to draw it."""
        self.steady_row: bytes | None = None
        """What its next row tells the kernels, for as long as only the position changes."""

    def keep_masks(self, position: int, masks: list[Mask | None], draft: list[int]) -> None:
        self.masks, self.masks_position, self.draft = masks, position, draft

    def forget_from(self, position: int) -> None:
        """The output from there on is not what the device has drawn."""
        self.steady_row = None
        self.lacks_from = min(self.lacks_from, position)
        if self.masks_position > position:
            self.masks_position = _NOWHERE

    def note_draw(self) -> None:
        """The device has been sent all that it lacked."""
        self.lacks_from = _NOTHING_LACKING

    def move_to(self, sampler: Sampler, seed: int) -> None:
        assert self.plan is not None
        self.sequence = self.plan.start_on(sampler, seed)
        self.sampler, self.lacks_from, self.steady_row = sampler, 0, None

    def fork(self) -> DeviceState:
        copy = DeviceState()
        copy.plan = self.plan
        copy.keep_masks(self.masks_position, self.masks, self.draft)
        return copy


def address_of(mask: Mask | None) -> int:
    return 0 if mask is None else mask.address
