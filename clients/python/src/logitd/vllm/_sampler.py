"""Draws for a worker that may be one of several tensor-parallel ranks.

Every rank makes the same calls. The first has the sequences and sends the others its tokens, on the
device. So each row's work is done once, and the ranks cannot disagree.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch

from logitd.vllm._engine import client_options
from logitd.vllm._report import Report, report_of
from logitd.vllm._requests import Requests
from logitd.vllm._step import Batch, Step

_logger = logging.getLogger("logitd")


class Sampler:
    """`requests` is None after the first rank. `ranks` can `broadcast` and `broadcast_object`."""

    def __init__(self, config: Any, requests: Requests | None, ranks: Any) -> None:
        self.requests, self._ranks = requests, ranks
        self._has_masks = config.model_config.return_sampling_mask
        self._is_sparse = client_options(config).get("top_n") is not None
        # Under torchrun each rank has a scheduler of its own, and all must hear the same.
        backend = config.parallel_config.distributed_executor_backend
        self._all_ranks_report = backend == "external_launcher"
        self._last: Step | None = None
        self._report: Callable[[], Report] = Report

    def draw(self, request_ids: list[str], batch: Batch, logits: Any) -> Any:
        """Returns [requests, batch.width] tokens, without waiting for the device."""
        if self.requests is None:
            shape = len(request_ids), batch.width
            return self._ranks.broadcast(logits.new_empty(shape, dtype=torch.int64))
        requests = [self.requests.admitted[each] for each in request_ids]
        self._last = step = Step(self.requests.client, requests, batch, logits, self._last)
        kept = logits if self._is_sparse else None
        self._report = partial(report_of, step, request_ids, self._has_masks, kept)
        return self._ranks.broadcast(step.tokens)

    def take_report(self) -> Callable[[], Report]:
        """Returns what waits for the news since the last call. Another thread may call that."""
        of_step, self._report = self._report, Report
        return partial(self._complete, of_step)

    def rehearse(self, logits: Any, rows_each: int) -> None:
        """Draws a full batch, so that the kernels are loaded and vLLM sees the memory it takes."""
        if self.requests is None:
            return
        client, vocabulary = self.requests.client, self.requests.vocabulary
        rows = logits.new_zeros((len(logits) * rows_each, logits.shape[1]))
        # A peak settles a sparse row.
        rows[:, 0] = 100
        options: Any = {"temperature": 0, "frequency_penalty": 0.1, "ignore_eos": True}
        with ExitStack() as stack:
            opened = [
                stack.enter_context(client.open(vocabulary, wait=False, **options))
                for _ in range(len(logits))
            ]
            # Rows are gathered into a copy when some are not drawn.
            client.verify(opened, [[0] * (rows_each - 1)] * len(opened), rows.clone())
        if logits.is_cuda and not client.statistics().drawn_rows:
            _logger.warning("logits will be copied to the host, since logitd has no CUDA kernels")

    def _complete(self, of_step: Callable[[], Report]) -> Report:
        report = of_step()
        for request_id, refusal in (self.requests.take_compiled() if self.requests else {}).items():
            if refusal is None:
                report.compiled.append(request_id)
            else:
                report.failures[request_id] = refusal
        if self._all_ranks_report:
            report = self._ranks.broadcast_object(report)
        return report
