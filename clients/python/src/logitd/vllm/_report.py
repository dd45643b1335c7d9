"""What a step's results tell the scheduler, laid out as vLLM wants it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from itertools import accumulate, chain, count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitd.errors import Error
from logitd.parameters import Parameters
from logitd.results import Result
from logitd.vllm._step import Step


class Logprobs(NamedTuple):
    """A row for each token: its own logprob, then those of its alternatives.

    vLLM cuts each row to the length that its request asked for.
    """

    tokens: NDArray[np.int32]
    logprobs: NDArray[np.float32]
    ranks: NDArray[np.int32]
    starts: list[int]
    """Each request's first row."""


class Masks(NamedTuple):
    """For each token, the ids that its draw chose among."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    starts: list[int]


@dataclass
class Report:
    tokens: list[list[int | None]] | None = None
    logprobs: Logprobs | None = None
    masks: Masks | None = None
    failures: dict[str, Error] = field(default_factory=dict)
    compiled: list[str] = field(default_factory=list)
    """The requests whose constraints are now ready."""
    bound: list[str] = field(default_factory=list)
    """Those that have now finished under `must_finish`, and that their budget shaped."""


def report_of(step: Step, request_ids: list[str], has_masks: bool, logits: Any) -> Report:
    """`logits` are needed only where rows travel sparse."""
    results = step.results()
    starts = list(accumulate(map(len, results), initial=0))
    return Report(
        [[result.token for result in each] for each in results],
        _logprobs(step, starts, logits),
        _masks(results, starts) if has_masks else None,
        {request_ids[index]: failure for index, failure in step.failures.items()},
        bound=[
            request_id
            for request_id, own in zip(request_ids, results, strict=True)
            if own and own[-1].finish == "budget"
        ],
    )


def _masks(results: list[list[Result]], starts: list[int]) -> Masks:
    kept = [result.kept for result in chain(*results)]
    return Masks(np.fromiter(chain(*kept), np.int32), np.cumsum([0, *map(len, kept)]), starts)


def _logprobs(step: Step, starts: list[int], logits: Any) -> Logprobs | None:
    entries, ranks = {}, np.zeros(starts[-1], np.int32)
    for index, results in enumerate(step.results()):
        sequence = step.requests[index].sequence
        if not results or results[0].logprob is None or sequence is None:
            continue
        for ordinal, result in enumerate(results):
            entries[starts[index] + ordinal] = _entries(result, sequence.parameters)
            ranks[starts[index] + ordinal] = _rank(result, logits, step.starts[index] + ordinal)
    if not entries:
        return None
    shape = (starts[-1], max(map(len, entries.values())))
    table = Logprobs(np.zeros(shape, np.int32), np.zeros(shape, np.float32), ranks, starts)
    for row, pairs in entries.items():
        table.tokens[row, : len(pairs)], table.logprobs[row, : len(pairs)] = zip(
            *pairs, strict=True
        )
    return table


def _rank(result: Result, logits: Any, row: int) -> int:
    """The service cannot rank a token outside a sparse row's top N."""
    return result.rank or 1 + int((logits[row] > logits[row, result.token]).sum())


def _entries(result: Result, parameters: Parameters) -> list[tuple[int | None, float | None]]:
    own = (result.token, result.logprob)
    if named := parameters.get("logprob_token_ids"):
        return [own, *zip(named, result.token_logprobs, strict=True)]
    top = {each.token: each.logprob for each in result.top}
    # logitd lists no token of probability 0, and vLLM needs as many as it asked for.
    unlisted = (token for token in count() if token not in top)
    missing = islice(unlisted, (parameters["logprobs"] or 0) - len(top))
    return [own, *top.items(), *((token, -math.inf) for token in missing)]
