"""Reduces rows to their largest logits, and to what the service needs to know of the others.

That is the next largest logit and the log-sum-exp. For a PyTorch tensor it finds these on the
tensor's device, and copies nothing else to the host, except from Apple's MPS, which has no float64.
"""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitd._logits import Bytes, Logits
from logitd.v1 import sampler_pb2

# Upper bounds on the encoding of a token, and of a row's count, bounds and log-sum-exp.
_TOKEN_BYTES = 5
_SUMMARY_BYTES = 21
# A tensor is summarised this many logits at a time, since each takes 12 bytes of temporaries.
_SLAB_LOGITS = 1 << 20


class _Summary(NamedTuple):
    """Each has an entry for every row."""

    tokens: NDArray[Any]
    bounds: NDArray[Any]
    peaks: NDArray[Any]
    sums: NDArray[Any]
    """Of exp(logit - peak). With float32 terms in a float64 sum, it is right to 1e-6."""


class Listing(NamedTuple):
    """The columns of SparseRows, and the bytes of the listed logits."""

    counts: list[int]
    tokens: NDArray[Any]
    values: Bytes
    value_size: int
    bounds: NDArray[Any]
    log_sum_exps: NDArray[Any]
    adjusted_bounds: NDArray[Any] | None = None


class Sparse:
    """A payload of some logits of each row."""

    def __init__(self, layout: sampler_pb2.Layout, listing: Listing) -> None:
        self._layout, self._listing = layout, listing
        self._starts = np.cumsum([0, *listing.counts]).tolist()
        self.row_size = largest_sparse_row(max(listing.counts), listing.value_size)

    def cut(self, start: int, stop: int) -> tuple[sampler_pb2.Step, list[Any]]:
        listing, first, last = self._listing, self._starts[start], self._starts[stop]
        step = sampler_pb2.Step(layout=self._layout)
        step.sparse.counts.extend(listing.counts[start:stop])
        step.sparse.tokens.extend(listing.tokens[first:last].tolist())
        step.sparse.bounds.extend(listing.bounds[start:stop].tolist())
        step.sparse.log_sum_exps.extend(listing.log_sum_exps[start:stop].tolist())
        if listing.adjusted_bounds is not None:
            step.sparse.adjusted_bounds.extend(listing.adjusted_bounds[start:stop].tolist())
        return step, [listing.values[first * listing.value_size : last * listing.value_size]]


def largest_sparse_row(count: int, value_size: int) -> int:
    """In bytes, for one that lists so many logits."""
    return _SUMMARY_BYTES + count * (_TOKEN_BYTES + value_size)


def list_top(logits: Logits, size: int, n: int, wanted: list[list[int]]) -> Sparse:
    """The top `n` among the first `size` logits of each row, and those wanted."""
    summarise = _summarise_tensor if logits.is_tensor else _summarise_array
    with np.errstate(all="ignore"):
        summary = summarise(logits.values[:, :size], n)
        log_sum_exps = summary.peaks + np.log(summary.sums)
    counts = [n + len(more) for more in wanted]
    pairs = zip(summary.tokens, wanted, strict=True)
    tokens = np.concatenate([np.asarray(part, np.int64) for pair in pairs for part in pair])
    rows = np.repeat(np.arange(logits.rows), counts)
    values = Logits(logits.values[rows, tokens][None]).on_host()[0]
    listing = Listing(counts, tokens, values, logits.value_size, summary.bounds, log_sum_exps)
    return Sparse(logits.layout(), listing)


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
    tokens, numbers = [], []
    for slab in tensor.split(max(1, _SLAB_LOGITS // tensor.shape[1])):
        top, places = slab.topk(n + 1)
        peaks = top[:, :1].float()
        sums = (slab - peaks).exp_().sum(dim=1, dtype=torch.float64)
        tokens.append(places[:, :n])
        numbers.append(torch.stack([top[:, n].double(), peaks[:, 0].double(), sums]))
    return _Summary(torch.cat(tokens).cpu().numpy(), *torch.cat(numbers, 1).cpu().numpy())
