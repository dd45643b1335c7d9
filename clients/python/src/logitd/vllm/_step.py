"""One step of a batch: its tokens at once on the logits' device, and its results later on the host.

The next forward pass needs only the tokens, and vLLM asks for the results while it runs. A step
with drafts needs those on the host, so it waits for the pass before, with its own already queued.

A request with a draft of k tokens has k + 1 rows. Each is drawn as plain decoding would draw it,
and counts only if the rows before it drew the draft: draws of 5, 9, 2 under the draft 5, 7 give
5, 9.
"""

from __future__ import annotations

import threading
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from logitd._copies import fetch, to_device
from logitd._steps import NO_TOKEN
from logitd.errors import Error, ErrorCode
from logitd.results import Result

if TYPE_CHECKING:
    from logitd.client import Client
    from logitd.pending import PendingStep
    from logitd.vllm._requests import Request


class Drafts:
    """[requests, k], padded with `NO_TOKEN`. Make it before the forward pass is queued.

    `inputs` has the token that goes into each row of logits, `starts` says where each request's
    rows start and the last one's end, and only requests that are `decoding` have real drafts.
    """

    def __init__(self, inputs: Any, starts: NDArray[Any], decoding: NDArray[Any], k: int) -> None:
        rows = starts[:-1, None] + np.arange(1, k + 1)
        is_real = (rows < starts[1:, None]) & decoding[:, None]
        places = to_device(np.where(is_real, rows, -1), inputs.device)
        self.on_device = inputs[places].masked_fill_(places < 0, NO_TOKEN)
        self._read = fetch(self.on_device, sleeps=True)

    def on_host(self) -> list[list[int]]:
        return [list(takewhile(NO_TOKEN.__ne__, draft)) for draft in self._read()]


class Batch(NamedTuple):
    starts: NDArray[Any]
    """Each request's first row of logits, and then the number of rows."""
    draws: NDArray[np.bool_]
    """False for an unfinished chunk of a prompt, which has a row all the same."""
    drafts: Drafts | None

    @property
    def width(self) -> int:
        """The most tokens that a request can get."""
        return 1 if self.drafts is None else 1 + self.drafts.on_device.shape[1]

    def count_output(self, tokens: Any) -> tuple[Any, Any]:
        """How many of each request's `tokens` are output, and how many of its rows are not."""
        table = np.array([self.draws, np.diff(self.starts) * self.draws], np.int32)
        # Each has memory of its own, since Triton compiles a kernel anew for another alignment.
        sampled, rows = (each.clone() for each in to_device(table, tokens.device))
        if self.drafts is not None:
            accepted = (tokens[:, :-1] == self.drafts.on_device).cumprod(1).sum(1)
            sampled *= (1 + accepted).int()
        return sampled, rows - sampled


class Step:
    """Submits the rows. `tokens` is [requests, batch.width], and all are valid ids."""

    def __init__(
        self, client: Client, requests: list[Request], batch: Batch, logits: Any, last: Step | None
    ) -> None:
        self.requests, self.starts = requests, batch.starts
        self.failures: dict[int, Error] = {}
        """By a request's index, once `results` has returned."""
        self._lock = threading.Lock()
        self._results: list[list[Result]] | None = None
        self._pending: PendingStep | Error | None = None
        self._last, self._has_drafts = last, batch.drafts is not None
        if last is not None and last._has_drafts:
            # They say how far each sequence has come.
            last.results()
        self._drafts = batch.drafts.on_host() if batch.drafts else [[]] * len(requests)
        self._drawing = [i for i in np.flatnonzero(batch.draws).tolist() if not requests[i].failure]
        try:
            self.tokens = self._submit(client, logits, batch.width)
        except Error as refusal:
            self._pending = refusal
            self.tokens = logits.new_zeros((len(requests), batch.width), dtype=torch.int64)

    def results(self) -> list[list[Result]]:
        """Waits for each request's new tokens. Any thread may call it."""
        with self._lock:
            if self._results is None:
                # A failure must reach only the steps that came after it.
                if self._last is not None:
                    self._last.results()
                self._results, self._last, self._pending = self._collect(), None, None
            return self._results

    def _submit(self, client: Client, logits: Any, width: int) -> Any:
        drawing, drafts = self._drawing, self._drafts
        counts = np.zeros(len(self.requests), np.int64)
        counts[drawing] = [1 + len(drafts[index]) for index in drawing]
        is_sent = np.arange(width) < counts[:, None]
        rows = (self.starts[:-1, None] + np.arange(width))[is_sent]
        if not drawing:
            return logits.new_zeros(is_sent.shape, dtype=torch.int64)
        is_prefix = rows[-1] == len(rows) - 1
        sequences: list[Any] = [self.requests[i].sequence for i in np.nonzero(is_sent)[0].tolist()]
        self._pending = pending = client.submit(
            sequences,
            logits[: len(rows)] if is_prefix else logits[to_device(rows, logits.device)],
            assumed_tokens=[t for i in drawing for t in (None, *drafts[i])] if width > 1 else None,
            copy=False,
        )
        tokens = pending.tokens
        if len(rows) == is_sent.size:
            return tokens.view(is_sent.shape)
        places = (is_sent.cumsum().reshape(is_sent.shape) - 1) * is_sent
        return tokens[to_device(places, logits.device)]

    def _collect(self) -> list[list[Result]]:
        output: list[list[Result]] = [[] for _ in self.requests]
        answers, start = self._wait(), 0
        for index in self._drawing:
            request, draft = self.requests[index], self._drafts[index]
            own = answers[start : start + len(draft) + 1]
            start += len(own)
            if request.failure is None:
                output[index], request.failure = _verified(own, draft, request.has_sampling_mask)
        self.failures = {i: each.failure for i, each in enumerate(self.requests) if each.failure}
        return output

    def _wait(self) -> list[Result]:
        try:
            if isinstance(self._pending, Error):
                raise self._pending
            return [] if self._pending is None else self._pending.result()
        except Error as refusal:
            return [Result(error=refusal)] * int(self.starts[-1])


def _verified(
    results: list[Result], draft: list[int], has_sampling_mask: bool
) -> tuple[list[Result], Error | None]:
    """The results that count, and any failure after them."""
    for index, result in enumerate(results):
        if result.error is not None:
            return results[:index], result.error
        if has_sampling_mask and (count := result.kept_count or 0) > len(result.kept):
            message = f"the sampling mask has {count} tokens; the limit is {len(result.kept)}"
            return results[:index], Error(ErrorCode.LIMIT_EXCEEDED, message)
        if index == len(draft) or result.token != draft[index] or result.finish:
            break
    return results[: index + 1], None
