"""Takes the place of vLLM's sampler in a model runner."""

from __future__ import annotations

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch
from vllm import envs
from vllm.distributed.parallel_state import get_tp_group
from vllm.utils.gpu_sync_debug import gpu_sync_allowed
from vllm.v1.outputs import LogprobsTensors
from vllm.v1.worker.gpu.sample.output import SamplerOutput

from logitd.errors import Error
from logitd.vllm._logprobs import Logprobs, logprobs_of
from logitd.vllm._requests import Requests


class _Step(NamedTuple):
    tokens: dict[int, int | None]
    """By row, for the rows that drew one."""
    logprobs: Logprobs | None
    failures: dict[str, Error]


class Sampler:
    """Every tensor-parallel rank calls it. The first asks the service and tells the others.

    So the service does each row's work once, and the ranks cannot disagree about a failure.
    """

    # The runner counts output tokens into this table, where there is one.
    penalties_state = SimpleNamespace(output_bin_counts=None)

    def __init__(self, config: Any) -> None:
        self.failures: dict[str, Error] = {}
        """Those of the last batch."""
        self._ranks = get_tp_group()
        self._requests = Requests(config) if self._ranks.is_first_rank else None
        self._counts_nans = envs.VLLM_COMPUTE_NANS_IN_LOGITS

    def add_request(self, slot: int, parameters: Any) -> None:
        """vLLM's hook names a slot but no request, so `add` is used instead."""

    def apply_staged_writes(self) -> None:
        """No state is kept on the device."""

    def add(self, requests: Iterable[Any]) -> None:
        if self._requests is not None:
            self._requests.add(requests)

    def remove(self, request_id: str) -> None:
        if self._requests is not None:
            self._requests.remove(request_id)

    def close(self) -> None:
        if self._requests is not None:
            self._requests.close()

    def __call__(self, logits: Any, batch: Any) -> Any:
        with gpu_sync_allowed():
            own = None if self._requests is None else _draw(self._requests, logits, batch)
            step: _Step = self._ranks.broadcast_object(own)
            self.failures = step.failures
            return self._output(step, logits)

    def _output(self, step: _Step, logits: Any) -> Any:
        """vLLM reads no token from a row whose count is 0."""
        rows, device = range(len(logits)), logits.device
        tokens = [[step.tokens.get(row, 0)] for row in rows]
        counts = torch.tensor([row in step.tokens for row in rows], dtype=torch.int32).to(device)
        logprobs = step.logprobs and LogprobsTensors(*map(torch.from_numpy, step.logprobs))
        return SamplerOutput(
            sampled_token_ids=torch.tensor(tokens, dtype=torch.int64, device=device),
            logprobs_tensors=logprobs,
            num_nans=logits.isnan().sum(1, dtype=torch.int32) if self._counts_nans else None,
            num_sampled=counts,
            num_rejected=torch.zeros_like(counts),
        )


def _draw(requests: Requests, logits: Any, batch: Any) -> _Step:
    ids = batch.req_ids
    # vLLM has a row for an unfinished chunk of a prompt too. It must not advance the sequence.
    lengths = batch.num_computed_tokens_np + batch.num_scheduled_tokens
    results = requests.step(ids, np.flatnonzero(lengths >= batch.prefill_len_np).tolist(), logits)
    scored = {
        row: (result, requests.parameters(ids[row]))
        for row, result in results.items()
        if result.logprob is not None
    }
    return _Step(
        {row: result.token for row, result in results.items()},
        logprobs_of(scored, logits),
        {each: requests.failures[each] for each in requests.failures.keys() & ids},
    )
