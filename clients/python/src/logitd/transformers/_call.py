"""One call of `generate`: what each of its ways to decode works with."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch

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
        return self.plan.parameters | {
            "vocabulary": self.vocabulary,
            "prompt": self.plan.prompts[row],
            "constraint": self.constraints[row],
            "seed": self.seeds[row],
            "wait": False,
        }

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

    def accept(self, row: int, result: Result) -> int:
        """Gives the result's token, or raises its error."""
        if result.token is None:
            assert result.error is not None
            raise at_row(row, result.error)
        self.results[row].append(result)
        self.ended[row] |= result.finish is not None
        return result.token

    def add_column(self, tokens: list[int], on_device: Any = None) -> None:
        """`on_device` may have the same tokens, which spares a copy that would wait for a GPU."""
        call = self._call
        column = self.ids.new_tensor(tokens) if on_device is None else on_device
        self.ids = torch.cat([self.ids, column[:, None]], dim=1)
        self.length += 1
        if call.streamer is not None:
            call.streamer.put(torch.tensor(tokens))
        if call.plan.criteria:
            scores = call.record.steps.get("scores")
            stops = call.plan.criteria(self.ids, scores and tuple(scores[: self.length])).tolist()
            self.ended = [ended or stop for ended, stop in zip(self.ended, stops, strict=True)]

    def finish(self, cache: Any) -> Any:
        call = self._call
        return call.record.output(call.batch.inputs, self.ids, cache=cache, results=self.results)


def at_row(row: int, error: Error) -> Error:
    return Error(error.code, f"row {row}: {error.message}")
