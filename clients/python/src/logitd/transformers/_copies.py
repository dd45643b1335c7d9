"""Copies to and from a GPU. PyTorch's plain ones wait for all the work that is queued there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch


def to_device(values: list[int], like: Any) -> Any:
    """A tensor with the type and device of `like`."""
    staged = torch.tensor(values, dtype=like.dtype, device="cpu", pin_memory=like.is_cuda)
    return staged.to(like.device, non_blocking=like.is_cuda)


def fetch(values: Any) -> Callable[[], list[Any]]:
    """Starts a copy to the host. What it returns waits for that, and for no later work."""
    if not values.is_cuda:
        return lambda: list(values.tolist())
    copy, copied = values.to("cpu", non_blocking=True), torch.cuda.Event()
    copied.record(torch.cuda.current_stream(values.device))

    def read() -> list[Any]:
        copied.synchronize()
        return list(copy.numpy().tolist())

    return read
