"""The sampling backend: temperature, top-k, top-p, min-p and the draw.

SGLang has applied penalties, bias and masks by then, and gives a sampler only tensors, which could
not be read without waiting for the GPU. So two hooks in the scheduler say which request each row
belongs to, and later fail those whose rows have failed.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, ClassVar

import torch
from sglang.srt.layers import sampler as base
from sglang.srt.managers.req_types import FINISH_ABORT
from sglang.srt.runtime_context import get_exec, get_parallel, get_server_args, get_spec

from logitd.errors import Error, ErrorCode
from logitd.parameters import Parameters
from logitd.pending import PendingStep
from logitd.sequence import Sequence
from logitd.sglang import NAME
from logitd.sglang._settings import connect, refuse, require_hooks
from logitd.vocabulary import Vocabulary

# SGLang's own for requests without one, under --enable-deterministic-inference.
_DETERMINISTIC_SEED = 42


@dataclass
class _Launch:
    """One run of a batch."""

    requests: list[Any]
    positions: list[int]
    """In each output. The draw is dropped for a prompt's chunk, whose position lies behind."""
    step: PendingStep | None = None


@dataclass
class _Stream:
    """A request's draws."""

    sequence: Sequence
    position: int


class Sampler(base.Sampler):  # type: ignore[misc]
    is_in_use: ClassVar[bool] = False
    is_serving: ClassVar[bool] = False
    launch: ClassVar[_Launch | None] = None
    """The scheduler's last, until it is sampled."""

    def __init__(self) -> None:
        require_hooks(HOOKS)
        features = {
            "--speculative-algorithm, which goes round a sampling backend": (
                get_spec().speculative_algorithm
            ),
            "--pp-size with --sampling-backend logitd": get_parallel().pp_size > 1,
            "--rl-on-policy-target with --sampling-backend logitd": (
                get_exec().deterministic.rl_on_policy_target
            ),
        }
        refuse(features)
        super().__init__()
        self._client = connect()
        self._vocabulary: Vocabulary | None = None
        self._streams: weakref.WeakKeyDictionary[Any, _Stream] = weakref.WeakKeyDictionary()
        Sampler.is_in_use = True

    def forward(
        self,
        logits_output: Any,
        sampling_info: Any,
        return_logprob: bool,
        top_logprobs_nums: list[int],
        token_ids_logprobs: list[list[int]],
        positions: Any,
    ) -> Any:
        logits, launch, Sampler.launch = logits_output.next_token_logits, Sampler.launch, None
        is_unknown = launch is None and Sampler.is_serving and len(logits)
        refuse({"sampling outside the scheduler's run of a batch": is_unknown})
        if launch is None or not len(logits):
            # A warm-up or an idle rank, whose tokens nobody reads.
            return logits.argmax(dim=1)
        self._vocabulary = self._vocabulary or Vocabulary.of_size(logits.shape[1])
        sequences = list(map(self._sequence, launch.requests, launch.positions))
        launch.step = self._client.submit(sequences, logits, copy=False)
        tokens = launch.step.tokens
        self._sync_token_ids_across_tp(tokens, sampling_info)
        if return_logprob:
            temperatures = 1 if base.SGLANG_RETURN_ORIGINAL_LOGPROB else sampling_info.temperatures
            self.output_logprob_processor.compute_logprobs(
                (logits / temperatures).log_softmax(dim=1),
                top_logprobs_nums,
                token_ids_logprobs,
                tokens,
            ).write_output_to(logits_output)
        if sampling_info.sampling_mask_batch_indices is not None:
            logits_output.sampling_mask_output = self._kept(launch, logits, tokens, sampling_info)
        return tokens

    def _sequence(self, request: Any, position: int) -> Sequence:
        """Only a sequence's length counts here, so one that is out of step is made anew."""
        position, stream = max(position, 0), self._streams.get(request)
        if stream is None or stream.position != position:
            assert self._vocabulary is not None
            opened = self._client.open(
                self._vocabulary, output=[0] * position, wait=False, **self._keywords(request)
            )
            stream = self._streams[request] = _Stream(opened, position)
        stream.position += 1
        return stream.sequence

    def _keywords(self, request: Any) -> Parameters:
        given, seed = request.sampling_params, request.sampling_params.sampling_seed
        if seed is None:
            seed = _DETERMINISTIC_SEED if self.enable_deterministic else request.filler_seed
        return Parameters(
            preset="sglang",
            seed=None if seed is None else seed % 2**64,
            temperature=0 if given.top_k == 1 else given.temperature,
            top_k=min(given.top_k, 2**31 - 1),
            top_p=given.top_p,
            min_p=given.min_p,
            logprobs=None,
            # One too many shows SGLang that the set has overflowed.
            max_kept=self.sampling_mask_max_tokens + 1 if request.return_sampling_mask else None,
        )

    def _kept(self, launch: _Launch, logits: Any, tokens: Any, info: Any) -> Any:
        """The tokens that each draw chose among, for the requests that ask. This waits for them."""
        assert launch.step is not None
        pairs = zip(launch.requests, launch.step.result(), strict=True)
        kept = [result.kept for request, result in pairs if request.return_sampling_mask]
        rows = info.sampling_mask_batch_indices
        scores = logits[rows] / info.temperatures[rows]
        weights = torch.zeros_like(scores)
        for row, ids in enumerate(kept):
            weights[row, ids] = scores[row, ids].softmax(dim=0)
        capture = base._SamplingMaskCapture(weights, None, None, rows)
        support = info.sampling_support_logprobs_capture_indices
        return self._build_sampling_mask_output(tokens, capture, support)


def keep_choice(original: Callable[..., Any], backend: str | None = None) -> Any:
    """On a CPU and for deterministic inference, SGLang would put its own in the flag's place."""
    is_chosen = get_server_args() is not None and get_server_args().sampling_backend == NAME
    return original(backend or (NAME if is_chosen else None))


def run_batch(
    original: Callable[..., Any], scheduler: Any, batch: Any, *others: Any, **keywords: Any
) -> Any:
    if not Sampler.is_in_use:
        return original(scheduler, batch, *others, **keywords)
    # The lengths count the tokens in flight too, which the requests do not have yet.
    pairs = zip(batch.reqs, batch.seq_lens_cpu.tolist(), strict=False)
    positions = [length - len(request.origin_input_ids) for request, length in pairs]
    Sampler.launch = launch = _Launch(list(batch.reqs), positions)
    Sampler.is_serving = True
    result = original(scheduler, batch, *others, **keywords)
    result.logitd_launch = launch
    return result


def process_batch_result(
    original: Callable[..., Any], scheduler: Any, batch: Any, result: Any
) -> Any:
    launch = getattr(result, "logitd_launch", None)
    if launch is not None and launch.step is not None:
        rows = zip(launch.requests, launch.positions, launch.step.result(), strict=True)
        for request, position, answer in rows:
            if answer.error and position >= len(request.output_ids) and not request.finished():
                request.request_finish(_abort(answer.error))
    return original(scheduler, batch, result)


def _abort(error: Error) -> Any:
    """Clients retry after a 500, which cannot help a request whose settings allow no token."""
    message = f"logitd: {error}"
    if error.code == ErrorCode.NOTHING_ALLOWED:
        return FINISH_ABORT(message, HTTPStatus.BAD_REQUEST, "BadRequestError")
    return FINISH_ABORT(message, HTTPStatus.INTERNAL_SERVER_ERROR, "InternalServerError")


HOOKS: dict[str, Callable[..., Any]] = {
    "sglang.srt.layers.sampler.create_sampler": keep_choice,
    "sglang.srt.managers.scheduler.Scheduler.run_batch": run_batch,
    "sglang.srt.managers.scheduler.Scheduler.process_batch_result": process_batch_result,
}
