"""What a GPU made of a step's rows, as payloads."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from logitd.v1 import sampler_pb2

if TYPE_CHECKING:
    from logitd_cuda import Step

# Upper bounds on the encoding of a row's own numbers, and of an item of one of its lists.
_ROW_BYTES = 48
_ITEM_BYTES = 9
_COUNTERS = {"top": "top_count", "token_logprobs": "token_logprob_count", "kept": "kept_count"}


class Drawn:
    """The outcomes of a step, once `read` has them. Rows keep it in place of their logits."""

    def __init__(self, layout: sampler_pb2.Layout) -> None:
        self._layout = layout
        self._lists: dict[str, list[NDArray[Any]]] = {}
        """Those that any row has, with an array for each row."""

    def read(self, step: Step, outcomes: NDArray[np.void]) -> None:
        self._outcomes = outcomes
        for name, counter in _COUNTERS.items():
            if outcomes[counter].any():
                ends = np.cumsum(outcomes[counter]).tolist()
                items = step.read(outcomes, name)
                self._lists[name] = [items[a:b] for a, b in zip([0, *ends], ends, strict=False)]
        self._measure()

    def take(self, indexes: list[int]) -> Drawn:
        taken = copy.copy(self)
        taken._outcomes = self._outcomes[indexes]
        taken._lists = {name: [rows[i] for i in indexes] for name, rows in self._lists.items()}
        taken._measure()
        return taken

    def cut(self, start: int, stop: int) -> tuple[sampler_pb2.Step, list[Any]]:
        step, outcomes = sampler_pb2.Step(layout=self._layout), self._outcomes[start:stop]
        drawn = step.drawn
        drawn.tokens.extend(outcomes["token"].tolist())
        drawn.logprobs.extend(outcomes["logprob"].tolist())
        drawn.ranks.extend(outcomes["rank"].tolist())
        if outcomes["status"].any():
            drawn.outcomes.extend(outcomes["status"].tolist())
        if "top" in self._lists:
            top = np.concatenate(self._lists["top"][start:stop])
            drawn.top_counts.extend(outcomes["top_count"].tolist())
            drawn.top_tokens.extend(top["token"].tolist())
            drawn.top_logprobs.extend(top["logprob"].tolist())
        if self._lists.keys() - {"top"} or outcomes["entropy"].any():
            self._add_details(drawn, start, stop)
        return step, []

    def _measure(self) -> None:
        items = sum(int(self._outcomes[_COUNTERS[name]].max()) for name in self._lists)
        self.row_size = _ROW_BYTES + items * _ITEM_BYTES

    def _add_details(self, drawn: sampler_pb2.DrawnRows, start: int, stop: int) -> None:
        numbers = self._outcomes[["entropy", "kept_total"]][start:stop].tolist()
        for index, (entropy, kept_total) in enumerate(numbers, start):
            details = drawn.details.add(entropy=entropy, kept_count=kept_total)
            for name in self._lists.keys() - {"top"}:
                getattr(details, name).extend(self._lists[name][index].tolist())
