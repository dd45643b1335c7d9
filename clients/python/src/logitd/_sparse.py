"""Reduces rows to their largest logits, and to what the service needs to know of the others."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitd._logits import Logits
from logitd.v1 import sampler_pb2

# Upper bounds on the encoding of a token, and of a row's count, bound and log-sum-exp.
_TOKEN_BYTES = 5
_SUMMARY_BYTES = 17


class _Summary(NamedTuple):
    """Each has an entry for every row."""

    tokens: NDArray[Any]
    bounds: NDArray[Any]
    peaks: NDArray[Any]
    sums: NDArray[Any]
    """Of exp(logit - peak). With float32 terms in a float64 sum, it is right to 1e-6."""


class Sparse:
    """A payload of the top `n` among the first `size` logits of each row, and those wanted."""

    def __init__(self, logits: Logits, size: int, n: int, wanted: list[list[int]]) -> None:
        summarise = _summarise_tensor if logits.is_tensor else _summarise_array
        with np.errstate(all="ignore"):
            summary = summarise(logits.values[:, :size], n)
            self._log_sum_exps = summary.peaks + np.log(summary.sums)
        self._bounds = summary.bounds
        self._layout, self._value_size = logits.layout(), logits.value_size
        self._counts = [n + len(more) for more in wanted]
        self._starts = np.cumsum([0, *self._counts]).tolist()
        self._tokens = np.concatenate(
            [
                np.asarray(part, np.int64)
                for pair in zip(summary.tokens, wanted, strict=True)
                for part in pair
            ]
        )
        rows = np.repeat(np.arange(logits.rows), self._counts)
        self._values = Logits(logits.values[rows, self._tokens][None]).on_host()[0]
        self.row_size = _SUMMARY_BYTES + max(self._counts) * (_TOKEN_BYTES + logits.value_size)

    def cut(self, start: int, stop: int) -> tuple[sampler_pb2.Step, list[Any]]:
        first, last = self._starts[start], self._starts[stop]
        step = sampler_pb2.Step(layout=self._layout)
        step.sparse.counts.extend(self._counts[start:stop])
        step.sparse.tokens.extend(self._tokens[first:last].tolist())
        step.sparse.bounds.extend(self._bounds[start:stop].tolist())
        step.sparse.log_sum_exps.extend(self._log_sum_exps[start:stop].tolist())
        return step, [self._values[first * self._value_size : last * self._value_size]]


def _summarise_array(array: NDArray[Any], n: int) -> _Summary:
    """Row by row, so that each stays in the cache for all its passes."""
    rows, edge = len(array), array.shape[1] - n - 1
    summary = _Summary(np.empty((rows, n), np.int64), *np.empty((3, rows)))
    for index, values in enumerate(array):
        row = values.astype(np.float32)
        top = np.argpartition(row, edge)[edge:]
        peak = row[top].max()
        summary.tokens[index], summary.bounds[index] = top[1:], row[top[0]]
        row -= peak
        summary.peaks[index], summary.sums[index] = peak, np.exp(row, out=row).sum(dtype=np.float64)
    return summary


def _summarise_tensor(tensor: Any, n: int) -> _Summary:
    """Only the summary leaves the tensor's device."""
    torch = sys.modules["torch"]
    if tensor.is_mps:  # It has no float64.
        tensor = tensor.cpu()
    top, tokens = tensor.topk(n + 1)
    peaks = top[:, :1].float()
    sums = (tensor - peaks).exp_().sum(dim=1, dtype=torch.float64)
    numbers = torch.stack([top[:, n].double(), peaks[:, 0].double(), sums])
    return _Summary(tokens[:, :n].cpu().numpy(), *numbers.cpu().numpy())
