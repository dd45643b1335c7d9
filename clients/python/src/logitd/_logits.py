"""Views a NumPy array or a PyTorch tensor as rows of bytes."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitd.errors import invalid
from logitd.v1 import sampler_pb2

_FORMATS = {
    "float32": sampler_pb2.FORMAT_F32,
    "float16": sampler_pb2.FORMAT_F16,
    "bfloat16": sampler_pb2.FORMAT_BF16,
}


@dataclass(frozen=True)
class Logits:
    layout: sampler_pb2.Layout
    rows: NDArray[np.uint8]
    """The bytes of each row are adjacent. The rows need not be."""


def view_logits(logits: Any, rows: int) -> Logits:
    """Copies only a tensor that is on another device, or whose rows have gaps within them."""
    torch = sys.modules.get("torch")
    is_tensor = torch is not None and isinstance(logits, torch.Tensor)
    if not is_tensor and not isinstance(logits, np.ndarray):
        kind = type(logits).__name__
        raise invalid(f"logits is a {kind}; it must be a NumPy array or a PyTorch tensor")
    if isinstance(logits, np.ma.MaskedArray):
        raise invalid("logits is a masked array; ban its masked tokens with .filled(-inf)")
    dtype = str(logits.dtype).removeprefix("torch.")
    if dtype not in _FORMATS:
        raise invalid(f"logits has dtype {dtype}; it must be float32, float16 or bfloat16")
    if logits.ndim != 2 or logits.shape[0] != rows:
        raise invalid(f"logits has shape {list(logits.shape)}; it must be [{rows}, width]")
    array = _tensor_bits(logits) if is_tensor else np.asarray(logits)
    if array.strides[1] != array.itemsize:
        array = np.ascontiguousarray(array)
    layout = sampler_pb2.Layout(format=_FORMATS[dtype], width=array.shape[1])
    return Logits(layout, array.view(np.uint8))


def _tensor_bits(tensor: Any) -> NDArray[Any]:
    """As integers of the same size, since NumPy has no bfloat16."""
    torch = sys.modules["torch"]
    bits = torch.int32 if tensor.element_size() == 4 else torch.int16
    try:
        return np.asarray(tensor.detach().cpu().view(bits).numpy())
    except (RuntimeError, TypeError) as error:
        raise invalid(f"logits cannot be read as a dense tensor: {error}") from None
