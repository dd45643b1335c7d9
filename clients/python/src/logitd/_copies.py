"""Copies to and from a GPU. PyTorch's plain ones wait for all the work that is queued there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import ArrayLike


def to_device(values: ArrayLike, device: Any, dtype: Any = None) -> Any:
    staged = torch.as_tensor(values, dtype=dtype, device="cpu")
    if device.type != "cuda":
        return staged.to(device)
    return staged.pin_memory().to(device, non_blocking=True)


def fetch(values: Any, *, sleeps: bool = False) -> Callable[[], list[Any]]:
    """Starts a copy to the host. What it returns waits for that, and for no later work.

    The wait spins unless it `sleeps`.
    """
    if not values.is_cuda:
        return lambda: list(values.tolist())
    copy, copied = values.to("cpu", non_blocking=True), torch.cuda.Event(blocking=sleeps)
    copied.record(torch.cuda.current_stream(values.device))

    def read() -> list[Any]:
        copied.synchronize()
        return list(copy.numpy().tolist())

    return read
