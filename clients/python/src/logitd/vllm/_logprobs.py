"""Lays a step's logprobs out as vLLM wants them: the drawn token's, then the alternatives'."""

from __future__ import annotations

import math
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitd.parameters import Parameters
from logitd.results import Result


class Logprobs(NamedTuple):
    """One row for each of the batch's. vLLM cuts each to the length that its request asked for."""

    tokens: NDArray[np.int64]
    logprobs: NDArray[np.float32]
    ranks: NDArray[np.int64]


def logprobs_of(scored: dict[int, tuple[Result, Parameters]], logits: Any) -> Logprobs | None:
    """`scored` has the rows whose requests asked for logprobs."""
    if not scored:
        return None
    entries = {row: _entries(*each) for row, each in scored.items()}
    shape = (len(logits), max(map(len, entries.values())))
    table = Logprobs(
        np.zeros(shape, np.int64), np.zeros(shape, np.float32), np.zeros(len(logits), np.int64)
    )
    for row, (result, _) in scored.items():
        tokens, logprobs = zip(*entries[row], strict=True)
        table.tokens[row, : len(tokens)] = tokens
        table.logprobs[row, : len(tokens)] = logprobs
        # The service cannot rank a token outside a sparse row's top N.
        table.ranks[row] = result.rank or 1 + int((logits[row] > logits[row, result.token]).sum())
    return table


def _entries(result: Result, parameters: Parameters) -> list[tuple[int | None, float | None]]:
    own = (result.token, result.logprob)
    if named := parameters.get("logprob_token_ids"):
        return [own, *zip(named, result.token_logprobs, strict=True)]
    top = {each.token: each.logprob for each in result.top}
    # logitd lists no token of probability 0, and vLLM needs as many as it asked for.
    unlisted = (token for token in count() if token not in top)
    missing = islice(unlisted, (parameters["logprobs"] or 0) - len(top))
    return [own, *top.items(), *((token, -math.inf) for token in missing)]
