import gc
from contextlib import nullcontext

import torch
from vllm.platforms.cpu import CpuPlatform
from vllm.platforms.interface import PlatformEnum

CACHE_BYTES = 64 << 20


class Platform(CpuPlatform):
    # As a CPU, vLLM would call kernels that its wheel for CUDA lacks.
    _enum = PlatformEnum.OOT

    @classmethod
    def check_and_update_config(cls, vllm_config):
        parallel = vllm_config.parallel_config
        if parallel.worker_cls == "auto":
            parallel.worker_cls = "vllm.v1.worker.gpu_worker.Worker"
        parallel.disable_custom_all_reduce = True

    @classmethod
    def update_block_size_for_backend(cls, vllm_config):
        pass

    @classmethod
    def import_kernels(cls):
        pass

    @classmethod
    def get_attn_backend_cls(cls, *_, **__):
        return "without_gpu.attention.Backend"

    @classmethod
    def register_triton_kernel_overrides(cls):
        """vLLM calls this just before it makes a worker."""
        _adapt_worker()


def _adapt_worker():
    # vLLM's own stand-ins for streams, events and pinned memory.
    import vllm.v1.worker.cpu.shm  # noqa: F401
    from vllm.v1.worker import gpu_worker

    gpu_worker.Worker.init_device = _init_device
    gpu_worker.Worker.determine_available_memory = lambda worker: CACHE_BYTES
    gpu_worker.Worker._maybe_get_memory_pool_context = lambda worker, tag: nullcontext()
    gpu_worker.kernel_warmup = lambda worker: None
    # vLLM collects garbage again and again to free device memory, which takes seconds.
    gc.collect = lambda *_: 0


def _init_device(worker):
    from vllm.v1.worker.gpu_worker import init_worker_distributed_environment

    worker.device = torch.device("cpu")
    init_worker_distributed_environment(
        worker.vllm_config, worker.rank, worker.distributed_init_method, worker.local_rank, "gloo"
    )
    worker.model_runner = worker._make_model_runner()
