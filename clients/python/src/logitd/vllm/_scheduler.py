"""The class that `--scheduler-cls` names."""

from __future__ import annotations

import copy
import logging
import random
from typing import Any

from vllm.v1.core.sched import async_scheduler, scheduler
from vllm.v1.request import RequestStatus

from logitd.vllm._engine import check_partner
from logitd.vllm._failures import failures_in
from logitd.vllm._opening import THOUGHT, Thought

_logger = logging.getLogger("logitd")


class Scheduler(scheduler.Scheduler):  # type: ignore[misc]
    """vLLM's scheduler, which leaves constraints to the service and ends requests that fail.

    It is asynchronous wherever vLLM's own would be. It needs `Worker`.
    """

    def __new__(cls, vllm_config: Any, **_: Any) -> Scheduler:
        is_asynchronous = cls is Scheduler and vllm_config.scheduler_config.async_scheduling
        return object.__new__(_AsyncScheduler if is_asynchronous else cls)

    def __init__(self, vllm_config: Any, **keywords: Any) -> None:
        parallel = vllm_config.parallel_config
        check_partner("worker_cls", parallel.worker_cls, "Worker")
        super().__init__(vllm_config, **keywords)
        self._seeds = random.Random(
            f"{vllm_config.model_config.seed} {parallel.data_parallel_index}"
        )
        # The engine calls this before `add_request`, to start compiling a grammar of its own.
        self.structured_output_manager.grammar_init = lambda request: None

    def add_request(self, request: Any) -> None:
        # Several requests may share one object.
        parameters = request.sampling_params = copy.copy(request.sampling_params)
        # Picked here, a seed outlives a preemption.
        if parameters.seed is None:
            parameters.seed = self._seeds.getrandbits(63)
        # vLLM adds the model's further end tokens to this set only on the way to another process.
        parameters._stop_token_ids_set = frozenset(parameters.stop_token_ids)
        if request.use_structured_output:
            thought = self._thought(request)
            parameters.extra_args = {**(parameters.extra_args or {}), THOUGHT: thought}
            request.structured_output_request = None
            request.status = RequestStatus.WAITING
        super().add_request(request)

    def update_from_output(self, scheduler_output: Any, model_runner_output: Any) -> Any:
        for request_id, error in failures_in(model_runner_output).items():
            # vLLM answers these only along with a token.
            model_runner_output.prompt_logprobs_dict.pop(request_id, None)
            model_runner_output.prompt_token_id_logprobs_dict.pop(request_id, None)
            if self._awaits_output(request_id):
                _logger.warning("request %r failed: %r", request_id, error.message)
                self.grammar_compile_error_reqs[request_id] = error
        return super().update_from_output(scheduler_output, model_runner_output)

    def _awaits_output(self, request_id: str) -> bool:
        """Not so if the step was scheduled ahead, and the request has since ended or been reset."""
        request = self.requests.get(request_id)
        return not (request is None or request.is_finished() or request.num_stale_output_tokens)

    def _thought(self, request: Any) -> Thought | None:
        """None where vLLM would apply the constraint from the first token on."""
        manager = self.structured_output_manager
        if manager._get_constraint_bounds(request, ()).constraint_start == 0:
            return None
        parser = manager._get_reasoner(request)
        begin, end = parser.reasoning_start_str or "", parser.reasoning_end_str
        prompt = manager.tokenizer.decode(list(request.prompt_token_ids or ()))
        is_begun = end and prompt.rfind(begin) > prompt.rfind(end)
        return Thought("" if is_begun else begin, end)


class _AsyncScheduler(Scheduler, async_scheduler.AsyncScheduler):  # type: ignore[misc]
    pass
