"""vLLM's model runner, with a sequence in the service for each request that it holds.

A preempted request leaves the runner, and comes back as a new one that has output already.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import Any

from vllm.v1.worker.gpu.model_runner import GPUModelRunner
from vllm.v1.worker.gpu.sample.logits_processor.loader import LOGITSPROCS_GROUP
from vllm.v1.worker.gpu.sample.sampler import Sampler as StockSampler

from logitd.vllm._engine import refuse
from logitd.vllm._failures import OutputWithFailures
from logitd.vllm._sampler import Sampler


class ModelRunner(GPUModelRunner):  # type: ignore[misc]
    sampler: Any
    """None before the last stage of a pipeline."""

    def load_model(self, *arguments: Any, **keywords: Any) -> None:
        plugins = entry_points(group=LOGITSPROCS_GROUP)
        refuse({f"the logits processor {each.name}": True for each in plugins}, "uninstall it")
        super().load_model(*arguments, **keywords)
        self._stock_sampler = self.sampler
        if self.sampler is not None:
            is_custom = type(self.sampler) is not StockSampler
            refuse({"a model with its own sampler": is_custom}, "start vLLM without logitd")
            self.sampler = Sampler(self.vllm_config)

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        """vLLM's made-up requests go to its own sampler, and the service sees none of them."""
        sampler, self.sampler = self.sampler, self._stock_sampler
        try:
            yield
        finally:
            self.sampler = sampler

    def add_requests(self, scheduler_output: Any) -> None:
        super().add_requests(scheduler_output)
        if isinstance(self.sampler, Sampler):
            self.sampler.add(scheduler_output.scheduled_new_reqs)

    def sample_tokens(self, grammar_output: Any) -> Any:
        output = super().sample_tokens(grammar_output)
        if output is not None and isinstance(self.sampler, Sampler) and self.sampler.failures:
            return OutputWithFailures(output, self.sampler.failures)
        return output

    def shutdown(self) -> None:
        if isinstance(self.sampler, Sampler):
            self.sampler.close()
        self._stock_sampler = None
        super().shutdown()

    def _remove_request(self, req_id: str) -> Any:
        if isinstance(self.sampler, Sampler):
            self.sampler.remove(req_id)
        return super()._remove_request(req_id)

    def _dummy_sampler_run(self, hidden_states: Any) -> None:
        with self.warming_up():
            super()._dummy_sampler_run(hidden_states)
