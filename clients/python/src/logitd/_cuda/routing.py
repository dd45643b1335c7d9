"""Decides what a GPU does with each sequence's rows of a step, and gathers what that takes.

Most sequences are steady: one row, no constraint, and the device has drawn all their last tokens.
Their rows are ready-made, and cost no Python here. Each of the others has a `Route`.

All of a sequence's rows in a step travel to the service if:

- it has a sampler that the kernels lack, or is a beam search;
- a later row's mask or penalties depend on a token of the same step that neither `assumed_tokens`
  nor `given_tokens` names; or
- its masks follow its tokens, and it has more than 65 rows.

The GPU copies those rows into pinned memory, which is a shared region where there is one. With
`top_n`, a sequence's only row in a step goes sparse. It then also lists the N likeliest tokens
after the mask, bias and penalties, so those seldom cause a resend, and the GPU keeps a copy in case
of one.
"""

from __future__ import annotations

import enum
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING

from logitd._cuda.package import kernels
from logitd._cuda.state import address_of
from logitd._history import History
from logitd._jobs import Operation
from logitd._outbox import Call
from logitd._session import Session
from logitd._sparse import largest_sparse_row
from logitd._submission import Draws

if TYPE_CHECKING:
    from logitd_cuda import Mask, Sampler

_STEADY_ROW = attrgetter("device.steady_row")


class Way(enum.Enum):
    DRAWN = enum.auto()
    SPARSE = enum.auto()
    WHOLE = enum.auto()
    SKIPPED = enum.auto()
    """Committed as not drawn, so that the service names the cause."""


class Route:
    """One sequence's rows, by their indexes in the step."""

    __slots__ = ("_news", "draft", "history", "indexes", "is_named", "masks", "way")

    def __init__(self, step: Draws, history: History, indexes: list[int]) -> None:
        self.history, self.indexes, self.way = history, indexes, Way.SKIPPED
        self.masks: list[Mask | None] = []
        """Once it is settled: one for each row that the kernels take, from the first."""
        self.draft: list[int] = []
        """The token before each later row, if the caller has named them all."""
        self.is_named = True
        if len(indexes) > 1 and step.commit:
            named = [_token_between(step, *pair) for pair in pairwise(indexes)]
            self.is_named = None not in named
            self.draft = [token for token in named if token is not None and self.is_named]

    def choose(self, step: Draws, sampler: Sampler, most_drafted: int, top_n: int) -> None:
        """Once the sequence has a plan, if it is to have one. `top_n` is 0 for no sparse rows."""
        history, state = self.history, self.history.device
        if history.closed or history.refusal:
            return
        self.way = Way.WHOLE
        if (plan := state.plan) is None:
            return
        if plan.needs_cpu:
            is_plain = len(self.indexes) == 1 and _token(step.given, self.indexes[0]) is None
            if not (top_n and is_plain and step.sparse_size(history, top_n)):
                return
        elif plan.masks_follow_tokens:
            if not self.is_named or len(self.draft) > most_drafted:
                return
        elif plan.has_penalties and not self.is_named:
            return
        self.way = Way.SPARSE if plan.needs_cpu else Way.DRAWN
        if state.sampler is not sampler:
            state.move_to(sampler, history.opening.parameters.seed)

    def awaits_tokens(self) -> bool:
        """Whether its mask or the device's history needs an answer that is still to come."""
        history, state = self.history, self.history.device
        if history.length == history.next_position or not self._is_for_kernels():
            return False
        assert state.plan is not None
        lacking = state.plan.has_penalties and state.lacks_from < history.next_position
        return lacking or state.plan.masks_follow_tokens

    def lacks_masks(self) -> bool:
        state = self.history.device
        if state.plan is None or not state.plan.masks_follow_tokens:
            return False
        is_current = state.masks_position == self.history.next_position
        has_all = is_current and (not self.draft or self.draft == state.draft)
        return not has_all and self._is_for_kernels()

    def settle(self, step: Draws) -> None:
        """Takes the masks that there are, just before the launch."""
        state, position = self.history.device, self.history.next_position
        if self.way is Way.WHOLE:
            return
        if self._is_for_kernels() and not self.awaits_tokens() and not self.lacks_masks():
            assert state.plan is not None
            count = len(self.indexes)
            if not state.plan.masks_follow_tokens:
                self.masks = [state.plan.mask_at(position + step.commit * n) for n in range(count)]
            else:
                self.masks = state.masks[:count] if step.commit else state.masks[:1] * count
        if not self.masks:
            self.way = Way.SKIPPED

    def write(self, step: Draws, table: list[bytes], copy_to: int = 0) -> None:
        """Puts in the table those of its rows that the kernels take."""
        cuda, state = kernels(), self.history.device
        assert state.plan is not None
        assert state.sequence is not None
        news, news_count = self._list_news() if state.plan.has_penalties else (0, 0)
        draws = self.way is Way.DRAWN
        for ordinal, (index, mask) in enumerate(zip(self.indexes, self.masks, strict=False)):
            given = _token(step.given, index)
            table[index] = cuda.pack_row(
                state.sequence.address,
                address_of(mask),
                state.plan.real_tokens,
                copy_to,
                news,
                0 if ordinal else news_count,
                cuda.DRAW if draws else cuda.SPARSE,
                self.draft[ordinal - 1] if ordinal and self.draft else cuda.NO_TOKEN,
                cuda.NO_TOKEN if given is None else given,
                draws and step.commit,
            )

    def note_launch(self, position: int) -> None:
        """`position` is that of its first row."""
        state, plan = self.history.device, self.history.device.plan
        if self.masks:
            state.note_draw()
        if self.way is not Way.DRAWN:
            state.forget_from(position)
            return
        assert plan is not None
        assert state.sequence is not None
        if not plan.masks_follow_tokens and self.history.next_position >= plan.min_tokens:
            cuda, mask = kernels(), address_of(plan.mask_at(plan.min_tokens))
            state.steady_row = cuda.pack_row(
                state.sequence.address, mask, plan.real_tokens, action=cuda.DRAW, commits=True
            )

    def _is_for_kernels(self) -> bool:
        """Rows behind a failure or a finish are bound to fail."""
        is_sound = self.history.broken_at is None and self.history.finish is None
        return is_sound and (self.way is Way.DRAWN or self.way is Way.SPARSE)

    def _list_news(self) -> tuple[int, int]:
        """The address and number of the tokens that the device lacks."""
        history = self.history
        self._news = array("I", history.tokens[history.device.lacks_from : history.next_position])
        return self._news.buffer_info()


class Routing:
    """`table` has an entry for the kernels for each row, once all `routes` have written theirs."""

    def __init__(self, session: Session, step: Draws, has_one_device: bool) -> None:
        self._session, self._step = session, step
        histories, blank = step.histories, kernels().pack_row()
        is_plain = has_one_device and step.commit and step.given is None
        if is_plain and len(set(histories)) == len(histories):
            self.table: list[bytes] = list(map(_STEADY_ROW, histories))
            unsteady = [] if all(self.table) else [i for i, e in enumerate(self.table) if not e]
            self.routes = [Route(step, histories[index], [index]) for index in unsteady]
            for index in unsteady:
                self.table[index] = blank
            return
        grouped = defaultdict(list)
        for index, history in enumerate(histories):
            grouped[history].append(index)
        self.table = [blank] * len(histories)
        self.routes = [Route(step, *each) for each in grouped.items()]

    def choose_ways(self, sampler: Sampler, top_n: int | None) -> Operation[None]:
        outbox = self._session.outbox
        if outbox.limits.planned_draft:
            yield from self._fetch_plans()
        fitting = top_n if top_n and outbox.fits(largest_sparse_row(2 * top_n, 4)) else 0
        for route in self.routes:
            route.choose(self._step, sampler, outbox.limits.planned_draft, fitting)

    def gather(self) -> Operation[None]:
        """Waits for answers and masks, and settles the routes. The launch must follow at once."""
        for route in self.routes:
            while route.awaits_tokens() and route.history.unanswered:
                yield next(reversed(route.history.unanswered))
        lacking = [route for route in self.routes if route.lacks_masks()]
        yield from _answers([self._session.get_plan(each.history, each.draft) for each in lacking])
        for route in self.routes:
            route.settle(self._step)

    def _fetch_plans(self) -> Operation[None]:
        lacking = [route for route in self.routes if route.history.device.plan is None]
        yield from _answers(call for each in lacking if (call := each.history.device.asking))
        yield from _answers(
            [
                self._session.get_plan(history, route.draft[: self._most_drafted])
                for route in lacking
                if not ((history := route.history).device.plan or history.closed or history.refusal)
            ]
        )

    @property
    def _most_drafted(self) -> int:
        return self._session.outbox.limits.planned_draft


def _token_between(step: Draws, earlier: int, later: int) -> int | None:
    given = _token(step.given, earlier)
    return _token(step.assumed, later) if given is None else given


def _token(column: list[int] | None, index: int) -> int | None:
    return None if column is None or column[index] < 0 else column[index]


def _answers(calls: Iterable[Call]) -> Operation[None]:
    for call in calls:
        while call.answer is None:
            yield call
