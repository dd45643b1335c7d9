"""vLLM's engine, worker and model runner for GPUs, on CPU tensors and against the real service."""

import os
import sys
from pathlib import Path

import pytest

SUPPORT = str(Path(__file__).with_name("support"))

# vLLM reads these when it is imported, and the processes that it starts inherit them.
os.environ.update(
    # Nothing is reported to vLLM's makers, and everything listens on loopback.
    VLLM_NO_USAGE_STATS="1",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    VLLM_HOST_IP="127.0.0.1",
    GLOO_SOCKET_IFNAME="lo",
    # Triton interprets vLLM's kernels.
    CUDA_VISIBLE_DEVICES="",
    TRITON_INTERPRET="1",
    OMP_NUM_THREADS="1",
    # The engine runs in the test's process, unless a test says otherwise.
    VLLM_ENABLE_V1_MULTIPROCESSING="0",
    VLLM_WORKER_MULTIPROC_METHOD="spawn",
    # Each process would otherwise compile thousands of modules.
    PYTHONDONTWRITEBYTECODE="",
    PYTHONPATH=os.pathsep.join(filter(None, [SUPPORT, os.environ.get("PYTHONPATH")])),
)
sys.path.insert(0, SUPPORT)

pytest.register_assert_rewrite("family_outputs", "harness", "manual", "small_model")

from small_model import Model  # noqa: E402

from harness import MonitoredServer, client, local_server  # noqa: E402, F401


@pytest.fixture(scope="session")
def server():
    with MonitoredServer("--threads", 1) as shared:
        yield shared


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return Model(tmp_path_factory.mktemp("model"))
