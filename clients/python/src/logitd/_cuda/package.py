"""Finds the optional package with the kernels, and asks PyTorch about its GPUs."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from logitd._companion import import_companion
from logitd.errors import Error, ErrorCode


@cache
def is_installed() -> bool:
    return importlib.util.find_spec("logitd_cuda") is not None


@cache
def kernels() -> Any:
    """The module logitd_cuda."""
    return import_companion("logitd_cuda", "drawing on a GPU")


@contextmanager
def as_errors() -> Iterator[None]:
    """Raises the package's errors, and PyTorch's lack of memory, as the client's own."""
    try:
        yield
    except kernels().Error as error:
        raise Error(ErrorCode(error.code), str(error)) from error.__cause__
    except torch().cuda.OutOfMemoryError as error:
        raise Error(ErrorCode.EXHAUSTED, str(error)) from None


def torch() -> Any:
    """For callers that have been given a tensor."""
    return sys.modules["torch"]


@contextmanager
def on_stream(stream: Any) -> Iterator[None]:
    """For any thread. Without the choice of a device, leaving would make a context on GPU 0."""
    with torch().cuda.device(stream.device), torch().cuda.stream(stream):
        yield


def uses_cuda() -> bool:
    """Whether this process has started CUDA. Another thread may be importing PyTorch."""
    is_initialized = getattr(sys.modules.get("torch.cuda"), "is_initialized", None)
    return is_initialized is not None and bool(is_initialized())


def current_gpu() -> int | None:
    return int(torch().cuda.current_device()) if uses_cuda() else None
