"""The class that `--worker-cls` names."""

from __future__ import annotations

from typing import Any

from vllm.v1.worker import gpu_worker

from logitd.vllm._engine import check_engine, check_partner


class Worker(gpu_worker.Worker):  # type: ignore[misc]
    """vLLM's GPU worker, which sends its logits to the service. It needs `Scheduler`."""

    def __init__(self, vllm_config: Any, *arguments: Any, **keywords: Any) -> None:
        check_partner("scheduler_cls", vllm_config.scheduler_config.scheduler_cls, "Scheduler")
        check_engine(vllm_config)
        super().__init__(vllm_config, *arguments, **keywords)

    def compile_or_warm_up_model(self) -> Any:
        with self.model_runner.warming_up():
            return super().compile_or_warm_up_model()

    def _make_model_runner(self) -> Any:
        # Importing it loads kernels, which the scheduler's process has no use for.
        from logitd.vllm._runner import ModelRunner

        return ModelRunner(self.vllm_config, self.device)
