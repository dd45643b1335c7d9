"""One call of `generate`: what each of its ways to decode works with."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch

from logitd._copies import fetch, to_device
from logitd.client import Client
from logitd.constraints import Constraint
from logitd.errors import Error
from logitd.results import Result
from logitd.sequence import Sequence
from logitd.transformers._batch import Batch
from logitd.transformers._output import Record
from logitd.transformers._plan import Plan
from logitd.vocabulary import Vocabulary


@dataclass
class Call:
    client: Client
    tokenizer: Any
    vocabulary: Vocabulary
    size: int
    config: Any
    batch: Batch
    plan: Plan
    record: Record
    streamer: Any
    constraints: list[Constraint | None]
    """One for each row, as the seeds are."""
    seeds: list[int]
    handles: ExitStack
    """Closes what the call opened."""

    def keywords(self, row: int) -> dict[str, Any]:
        """Those that open a row. Its constraint then compiles while the model reads the prompt."""
        keywords = self.plan.parameters | {
            "vocabulary": self.vocabulary,
            "prompt": self.plan.prompts[row],
            "constraint": self.constraints[row],
            "seed": self.seeds[row],
            "wait": False,
        }
        # It is meant for the rows with a constraint, and is refused only if there are none.
        if self.constraints[row] is None and any(self.constraints):
            keywords.pop("must_finish", None)
        return keywords

    def open(self, row: int, **changes: Any) -> Sequence:
        return self.handles.enter_context(self.client.open(**self.keywords(row) | changes))

    def process(self, ids: Any, logits: Any) -> Any:
        """The rows for the service: `logits`, after the processors that stay in the worker."""
        steps, processors = self.record.steps, self.plan.processors
        if not steps and not processors:
            return logits
        scores = logits.to(ids.device, torch.float32, copy=True)
        if "logits" in steps:
            steps["logits"].append(scores.clone())
        scores = processors(ids, scores.log_softmax(dim=1) if self.config.num_beams > 1 else scores)
        if "scores" in steps:
            # The service returns no whole rows, so its share is repeated on a copy.
            steps["scores"].append(self.plan.moved(ids, scores.clone()))
        return scores if processors else logits


class Transcript:
    """The output so far, which the streamer and the worker's stopping criteria follow."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.ids = call.batch.ids
        self.results: list[list[Result]] = [[] for _ in self.ids]
        self.ended = [False] * len(self.ids)
        self.length = 0
        self._is_ahead = False
        """Whether `ids` has the next column already."""
        self._stops: Callable[[], list[bool]] | None = None

    def accept(self, row: int, result: Result) -> int:
        """Gives the result's token, or raises its error."""
        if result.token is None:
            assert result.error is not None
            raise at_row(row, result.error)
        self.results[row].append(result)
        self.ended[row] |= result.finish is not None
        return result.token

    def foresee_column(self, tokens: Any) -> None:
        """Takes the next column on its GPU, and queues the criteria there without a wait."""
        self._extend(tokens)
        self._is_ahead = True

    def add_column(self, tokens: list[int]) -> None:
        if not self._is_ahead:
            self._extend(to_device(tokens, self.ids.device, self.ids.dtype))
        self._is_ahead = False
        self.length += 1
        if self._call.streamer is not None:
            self._call.streamer.put(torch.tensor(tokens))
        if self._stops is not None:
            pairs = zip(self.ended, self._stops(), strict=True)
            self.ended = [ended or stop for ended, stop in pairs]

    def finish(self, cache: Any) -> Any:
        call = self._call
        return call.record.output(call.batch.inputs, self.ids, self.results, cache=cache)

    def _extend(self, column: Any) -> None:
        self.ids = torch.cat([self.ids, column[:, None]], dim=1)
        if criteria := self._call.plan.criteria:
            scores = self._call.record.steps.get("scores")
            self._stops = fetch(criteria(self.ids, scores and tuple(scores[: self.length + 1])))


def at_row(row: int, error: Error) -> Error:
    return Error(error.code, f"row {row}: {error.message}")
