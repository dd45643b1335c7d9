"""A step's tokens as one tensor beside its logits, for the next forward pass."""

from __future__ import annotations

from typing import Any

import numpy as np

from logitd import _checks as checks
from logitd._cuda.package import torch
from logitd._history import Row
from logitd._logits import Logits
from logitd.errors import invalid


class Tokens:
    """`given` is the caller's tensor for them, or None."""

    def __init__(self, logits: Logits, given: Any) -> None:
        self.unwritten: list[int] | None = None
        """The rows whose tokens come from their answers, and not from the kernels. None for all."""
        self._stream = logits.stream
        if given is not None:
            self.values = _check(given, logits).view(-1)[: logits.rows]
        elif logits.is_tensor:
            self.values = logits.values.new_empty(logits.rows, dtype=torch().int64)
        else:
            self.values = np.empty(logits.rows, np.int64)

    def awaited(self, rows: list[Row]) -> list[Row]:
        return rows if self.unwritten is None else [rows[index] for index in self.unwritten]

    def complete(self, rows: list[Row]) -> Any:
        """Once the `awaited` rows are answered. A row without a token gets 0."""
        if self._stream is not None:
            current = torch().cuda.current_stream(self._stream.device)
            if current != self._stream:
                current.wait_stream(self._stream)
                self.values.record_stream(current)
                self._stream = current
        if answers := [row.result for row in self.awaited(rows)]:
            self._write([(answer and answer.token) or 0 for answer in answers])
        self.unwritten = []
        return self.values

    def _write(self, tokens: list[int]) -> None:
        values, indexes = self.values, self.unwritten or range(len(tokens))
        if isinstance(values, np.ndarray):
            values[:] = tokens
            return
        # From pinned memory, the copy does not wait for the stream.
        pairs = torch().tensor([indexes, tokens], pin_memory=values.is_cuda, device="cpu")
        places, news = pairs.to(values.device, non_blocking=values.is_cuda)
        with torch().inference_mode():
            values.index_copy_(0, places, news.to(values.dtype))


def _check(tokens: Any, logits: Logits) -> Any:
    if not logits.is_tensor or not isinstance(tokens, torch().Tensor):
        raise checks.wrong("tokens", tokens, "None, unless it and logits are PyTorch tensors")
    if tokens.dtype not in (torch().int64, torch().int32):
        raise invalid(f"the dtype of tokens is {tokens.dtype}; it must be int64 or int32")
    if tokens.device != logits.values.device:
        raise invalid(f"tokens is on {tokens.device}, but logits is on {logits.values.device}")
    if not tokens.is_contiguous() or tokens.numel() < logits.rows:
        raise invalid(f"tokens must be contiguous, with room for {logits.rows}")
    return tokens
