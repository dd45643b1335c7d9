"""The internals of vLLM's engine, extended: its worker, model runner and scheduler.

vLLM's public hook, a logits processor, has no request id and no way to fail one request.
"""

from __future__ import annotations

import copy
import dataclasses
import logging
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import Any

import torch
from vllm import SamplingParams
from vllm.distributed import get_tp_group
from vllm.outputs import RequestError
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.utils.gpu_sync_debug import gpu_sync_allowed
from vllm.v1 import outputs
from vllm.v1.core.sched import async_scheduler, scheduler
from vllm.v1.core.sched.output import NewRequestData, SchedulerOutput
from vllm.v1.engine import FinishReason
from vllm.v1.request import RequestStatus
from vllm.v1.structured_output.utils import grammar_is_likely_lark
from vllm.v1.worker import gpu_worker
from vllm.v1.worker.gpu.input_batch import InputBatch
from vllm.v1.worker.gpu.model_runner import GPUModelRunner
from vllm.v1.worker.gpu.sample.logits_processor import LogitsContext
from vllm.v1.worker.gpu.sample.output import SamplerOutput
from vllm.v1.worker.gpu.sample.sampler import Sampler as StockSampler

from logitd._thoughts import Thought
from logitd.errors import Error, ErrorCode
from logitd.vllm._constraints import STRUCTURE, Structure
from logitd.vllm._engine import check_engine, check_partner, refuse
from logitd.vllm._front_end import BUDGET
from logitd.vllm._interfaces import overriding, require
from logitd.vllm._parameters import unknown_defaults
from logitd.vllm._report import Report
from logitd.vllm._requests import Prompt, Requests
from logitd.vllm._sampler import Sampler
from logitd.vllm._step import Batch, Drafts

require(SchedulerOutput, "finished_req_ids scheduled_new_reqs")
require(NewRequestData, "req_id sampling_params prompt_token_ids prefill_token_ids prompt_len")
require(outputs.ModelRunnerOutput, "sampled_token_ids logprobs sampling_masks")
require(SamplerOutput, "sampled_token_ids logprobs_tensors num_nans num_sampled num_rejected")
require(RequestStatus, "WAITING WAITING_FOR_STRUCTURED_OUTPUT_GRAMMAR")
require(SamplingParams, "_stop_token_ids_set bad_words_token_ids")
require(
    InputBatch,
    "req_ids input_ids logits_indices cu_num_logits_np num_draft_tokens num_scheduled_tokens "
    "is_prefilling_np num_computed_prefill_tokens_np prefill_len_np idx_mapping idx_mapping_np "
    "expanded_idx_mapping expanded_local_pos positions seq_lens_cpu_upper_bound",
)

_logger = logging.getLogger("logitd")

_REQUESTS_FAULT = (
    ErrorCode.INVALID_ARGUMENT,
    ErrorCode.UNSUPPORTED,
    ErrorCode.LIMIT_EXCEEDED,
    ErrorCode.NOTHING_ALLOWED,
)
_PASSING = (ErrorCode.EXHAUSTED, ErrorCode.UNAVAILABLE, ErrorCode.TIMEOUT)


@overriding
class Worker(gpu_worker.Worker):  # type: ignore[misc]
    """vLLM's GPU worker, with logitd in place of its sampler."""

    def __init__(self, vllm_config: Any, *arguments: Any, **keywords: Any) -> None:
        check_partner("scheduler_cls", vllm_config.scheduler_config.scheduler_cls, "Scheduler")
        check_engine(vllm_config)
        super().__init__(vllm_config, *arguments, **keywords)

    def _make_model_runner(self) -> Any:
        return _ModelRunner(self.vllm_config, self.device)

    def compile_or_warm_up_model(self) -> Any:
        with _stock_sampling(self.model_runner):
            return super().compile_or_warm_up_model()


@overriding
class _ModelRunner(GPUModelRunner):  # type: ignore[misc]
    logitd: Sampler | None = None
    """None before the last stage of a pipeline, and during warm-up."""
    sampler: Any
    rejection_sampler: Any

    def load_model(self, *arguments: Any, **keywords: Any) -> None:
        plugins = entry_points(group="vllm.logits_processors")
        refuse({f"the logits processor {each.name}": True for each in plugins}, "uninstall it")
        super().load_model(*arguments, **keywords)
        require(self, "sampler rejection_sampler decode_query_len")
        if self.sampler is None:
            return
        is_custom = type(self.sampler) is not StockSampler
        refuse({"a model with its own sampler": is_custom}, "start vLLM without logitd")
        config, ranks, requests = self.vllm_config, get_tp_group(), None
        if ranks.is_first_rank:
            tokenizer = cached_tokenizer_from_config(config.model_config)
            requests = Requests(config, tokenizer, unknown_defaults(SamplingParams()))
        self.logitd = Sampler(config, requests, ranks)
        self.sampler = _SamplerHook(self.sampler, self.rejection_sampler, self.logitd)
        self.rejection_sampler = None

    def execute_model(self, scheduler_output: Any, *arguments: Any, **keywords: Any) -> Any:
        if self.logitd is not None and self.logitd.requests is not None:
            _update(self.logitd.requests, scheduler_output)
        output = super().execute_model(scheduler_output, *arguments, **keywords)
        # Only a step without tokens has its output already.
        is_done = self.logitd is not None and output is not None
        return _PendingOutput(output, self.logitd) if is_done else output

    def prepare_inputs(self, *arguments: Any, **keywords: Any) -> Any:
        batch = super().prepare_inputs(*arguments, **keywords)
        if self.logitd is not None and batch.num_draft_tokens:
            inputs, decoding = batch.input_ids[batch.logits_indices], ~batch.is_prefilling_np
            k = self.decode_query_len - 1
            self.sampler.drafts = Drafts(inputs, batch.cu_num_logits_np, decoding, k)
        return batch

    def sample_tokens(self, grammar_output: Any) -> Any:
        output = super().sample_tokens(grammar_output)
        is_done = self.logitd is not None and output is not None
        return _PendingOutput(output, self.logitd) if is_done else output

    def _dummy_sampler_run(self, hidden_states: Any) -> None:
        with _stock_sampling(self):
            super()._dummy_sampler_run(hidden_states)
        if self.logitd is not None:
            self.logitd.rehearse(self.model.compute_logits(hidden_states), self.decode_query_len)

    def shutdown(self) -> None:
        if self.logitd is not None and self.logitd.requests is not None:
            self.logitd.requests.close()
        super().shutdown()


@contextmanager
def _stock_sampling(runner: Any) -> Iterator[None]:
    """vLLM's made-up requests go to its own samplers."""
    own = runner.logitd, runner.sampler, runner.rejection_sampler
    if runner.logitd is not None:
        runner.logitd = None
        runner.sampler, runner.rejection_sampler = runner.sampler.stock
    try:
        yield
    finally:
        runner.logitd, runner.sampler, runner.rejection_sampler = own


def _update(requests: Requests, scheduled: Any) -> None:
    requests.finish(scheduled.finished_req_ids)
    for arrival in getattr(scheduled, "logitd_compiles", ()):
        requests.compile(*arrival)
    for new in scheduled.scheduled_new_reqs:
        output = list(new.prefill_token_ids[new.prompt_len :])
        prompt = Prompt(new.prompt_token_ids or [], new.prompt_len)
        requests.admit(new.req_id, new.sampling_params, prompt, output)


class _SamplerHook:
    """Stands where the runner expects its sampler, and its verifier of drafts."""

    def __init__(self, stock: Any, verifier: Any, sampler: Sampler) -> None:
        require(stock, "sampling_states penalties_state thinking_budget_state compute_nans")
        self.stock, self._sampler = (stock, verifier), sampler
        self.drafts: Drafts | None = None
        # Drafters read their temperatures and seeds here.
        self.sampling_states = stock.sampling_states
        # The runner counts tokens into it. Without it, a kernel would compile after warm-up.
        self.penalties_state = stock.penalties_state
        self._budgets, self._counts_nans = stock.thinking_budget_state, stock.compute_nans
        require(self._budgets, "enabled add_request apply_staged_writes apply")
        if self._budgets.enabled:
            require(self._budgets, "use_thinking_budget")

    def add_request(self, slot: int, parameters: Any) -> None:
        self.sampling_states.add_request(slot, parameters)
        self._budgets.add_request(slot, parameters)

    def apply_staged_writes(self) -> None:
        self.sampling_states.apply_staged_writes()
        self._budgets.apply_staged_writes()

    def __call__(self, logits: Any, inputs: Any) -> Any:
        read = inputs.num_computed_prefill_tokens_np + inputs.num_scheduled_tokens
        draws = ~inputs.is_prefilling_np | (read >= inputs.prefill_len_np)
        batch = Batch(inputs.cu_num_logits_np, draws, self.drafts)
        self.drafts = None
        with gpu_sync_allowed():
            tokens = self._sampler.draw(inputs.req_ids, batch, self._end_thoughts(logits, inputs))
        sampled, rejected = batch.count_output(tokens)
        return SamplerOutput(
            sampled_token_ids=tokens,
            logprobs_tensors=None,
            num_nans=logits.isnan().sum(1, dtype=torch.int32) if self._counts_nans else None,
            num_sampled=sampled,
            num_rejected=rejected,
        )

    def _end_thoughts(self, logits: Any, inputs: Any) -> Any:
        """vLLM's own kernel applies `thinking_token_budget`, with no wait for the host."""
        budgets = self._budgets
        if not (budgets.enabled and budgets.use_thinking_budget[inputs.idx_mapping_np].any()):
            return logits
        logits = logits.float().contiguous()
        context = LogitsContext(
            expanded_idx_mapping=inputs.expanded_idx_mapping,
            idx_mapping=inputs.idx_mapping,
            idx_mapping_np=inputs.idx_mapping_np,
            expanded_local_pos=inputs.expanded_local_pos,
            input_ids=inputs.input_ids[inputs.logits_indices],
            pos=inputs.positions[inputs.logits_indices],
            seq_lens_upper_bound_np=inputs.seq_lens_cpu_upper_bound.numpy(),
        )
        budgets.apply(logits, context)
        return logits


@dataclasses.dataclass
class _Output(outputs.ModelRunnerOutput):  # type: ignore[misc]
    failures: dict[str, Error] = dataclasses.field(default_factory=dict)
    compiled: list[str] = dataclasses.field(default_factory=list)
    bound: list[str] = dataclasses.field(default_factory=list)


class _PendingOutput(outputs.AsyncModelRunnerOutput):  # type: ignore[misc]
    """vLLM resolves it once the next step is on its way."""

    def __init__(self, output: Any, sampler: Any) -> None:
        self._output = output
        self._is_pending = isinstance(output, outputs.AsyncModelRunnerOutput)
        self._report: Callable[[], Report] = sampler.take_report()

    def get_output(self) -> Any:
        stock = self._output.get_output() if self._is_pending else self._output
        report = self._report()
        fields = {each.name: getattr(stock, each.name) for each in dataclasses.fields(stock)}
        output = _Output(
            **fields, failures=report.failures, compiled=report.compiled, bound=report.bound
        )
        if report.tokens is not None:
            output.sampled_token_ids = report.tokens
            output.logprobs = report.logprobs and outputs.LogprobsLists(*report.logprobs)
            output.sampling_masks = report.masks and outputs.SamplingMaskLists(*report.masks)
        return output

    def get_kv_connector_output(self) -> Any:
        output = self._output
        return output.get_kv_connector_output() if self._is_pending else output.kv_connector_output


@overriding
class Scheduler(scheduler.Scheduler):  # type: ignore[misc]
    """vLLM's scheduler, which has the worker compile constraints, and ends requests that fail.

    It is asynchronous wherever vLLM's own would be.
    """

    def __new__(cls, vllm_config: Any, **_: Any) -> Scheduler:
        is_asynchronous = cls is Scheduler and vllm_config.scheduler_config.async_scheduling
        return object.__new__(_AsyncScheduler if is_asynchronous else cls)

    def __init__(self, vllm_config: Any, **keywords: Any) -> None:
        parallel = vllm_config.parallel_config
        check_partner("worker_cls", parallel.worker_cls, "Worker")
        super().__init__(vllm_config, **keywords)
        require(self, "requests grammar_compile_error_reqs structured_output_manager")
        manager = self.structured_output_manager
        require(manager, "grammar_init _get_constraint_bounds _get_reasoner")
        # The engine calls this before `add_request`, to start compiling a grammar of its own.
        manager.grammar_init = lambda request: None
        self._arrivals: list[Any] = []
        """The constrained requests that the worker has yet to hear of."""
        self._seeds = random.Random(
            f"{vllm_config.model_config.seed} {parallel.data_parallel_index}"
        )

    def add_request(self, request: Any) -> None:
        # Several requests may share one object.
        given = request.sampling_params = copy.copy(request.sampling_params)
        # Picked here, a seed outlives a preemption.
        if given.seed is None:
            given.seed = self._seeds.getrandbits(63)
        # vLLM adds the model's further end tokens to this set only on the way to another process.
        given._stop_token_ids_set = frozenset(given.stop_token_ids)
        if request.use_structured_output:
            given.extra_args = {**(given.extra_args or {}), STRUCTURE: _structure(self, request)}
            # Its status keeps it waiting, and vLLM will make no masks for it.
            request.structured_output_request = None
            if request.request_id not in self.requests:
                self._arrivals.append(request)
        super().add_request(request)

    def schedule(self, *arguments: Any, **keywords: Any) -> Any:
        output = super().schedule(*arguments, **keywords)
        output.logitd_compiles = [
            (
                each.request_id,
                each.sampling_params,
                Prompt(each.prompt_token_ids or [], each.num_prompt_tokens),
            )
            for each in self._arrivals
            if not each.is_finished()
        ]
        self._arrivals.clear()
        return output

    def update_from_output(self, scheduler_output: Any, model_runner_output: Any) -> Any:
        output = model_runner_output
        for request in map(self.requests.get, getattr(output, "compiled", ())):
            if request and request.status == RequestStatus.WAITING_FOR_STRUCTURED_OUTPUT_GRAMMAR:
                request.status = RequestStatus.WAITING
        for request_id, error in getattr(output, "failures", {}).items():
            # vLLM answers these only along with a token.
            output.prompt_logprobs_dict.pop(request_id, None)
            output.prompt_token_id_logprobs_dict.pop(request_id, None)
            # A step that was scheduled ahead may outlive its request, or a reset of it.
            request = self.requests.get(request_id)
            if request and not request.is_finished() and not request.num_stale_output_tokens:
                _logger.warning("request %r failed: %r", request_id, error.message)
                code = "validation_error" if error.code in _REQUESTS_FAULT else "logitd_error"
                self.grammar_compile_error_reqs[request_id] = RequestError(
                    code, f"logitd: {error}", retryable=error.code in _PASSING
                )
        news = super().update_from_output(scheduler_output, output)
        if bound := set(getattr(output, "bound", ())):
            _mark_bound(news, bound)
        return news


class _AsyncScheduler(Scheduler, async_scheduler.AsyncScheduler):  # type: ignore[misc]
    pass


def _mark_bound(news: dict[int, Any], request_ids: set[str]) -> None:
    """vLLM may have dropped a step's tokens, as after a preemption, and then goes on."""
    for each in (each for of_client in news.values() for each in of_client.outputs):
        is_whole = each.finish_reason in (FinishReason.STOP, FinishReason.LENGTH)
        if is_whole and each.request_id in request_ids:
            each.stop_reason = BUDGET


def _structure(owner: Scheduler, request: Any) -> Structure:
    manager, given = owner.structured_output_manager, request.sampling_params.structured_outputs
    is_lark = given.grammar is not None and grammar_is_likely_lark(given.grammar)
    if manager._get_constraint_bounds(request, ()).constraint_start == 0:
        return Structure(given._backend, is_lark, None)
    parser, settings = manager._get_reasoner(request), owner.vllm_config.reasoning_config
    end = parser.reasoning_end_str or (settings and settings.reasoning_end_str) or None
    tokens = manager.tokenizer.encode(end, add_special_tokens=False) if end else []
    openers = sorted(parser.implicit_reasoning_end_token_ids)
    pieces = dict(zip(openers, manager.tokenizer.convert_ids_to_tokens(openers), strict=True))
    thought = Thought(end, tokens[0] if len(tokens) == 1 else None, pieces)
    return Structure(given._backend, is_lark, thought)
