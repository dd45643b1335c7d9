"""A NumPy array or a PyTorch tensor of logits, which stays on its device until it is sent."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitd._cuda.package import on_stream
from logitd.errors import invalid
from logitd.v1 import sampler_pb2

_FORMATS = {
    "float32": sampler_pb2.FORMAT_F32,
    "float16": sampler_pb2.FORMAT_F16,
    "bfloat16": sampler_pb2.FORMAT_BF16,
}

Bytes = NDArray[np.uint8]


class Place(NamedTuple):
    """Where rows lie in the memory shared with one stream's replica. Sizes are in bytes."""

    generation: int
    region: int
    offset: int
    stride: int


class Logits:
    def __init__(self, values: Any, bits_of: sampler_pb2.Format | None = None) -> None:
        self.values = values
        self.is_tensor = not isinstance(values, np.ndarray)
        self.format = bits_of or format_of("the dtype of logits", values.dtype)
        self.place: Place | None = None
        self.stream: Any = None
        """For a caller's CUDA tensor: the stream that was current at the call."""
        self.rows: int = values.shape[0]
        self.width: int = values.shape[1]
        self.value_size: int = values.dtype.itemsize
        self.row_size = self.width * self.value_size

    def layout(self, stride: int = 0) -> sampler_pb2.Layout:
        return sampler_pb2.Layout(format=self.format, width=self.width, stride=stride)

    def take(self, rows: list[int]) -> Logits:
        """Those rows, which are a copy unless they are all."""
        if rows == list(range(self.rows)):
            return self
        with self.in_order():
            taken = Logits(self.values[rows], self.format)
        taken.stream = self.stream
        return taken

    def over(self, memory: Bytes, rows: int) -> Logits:
        """Rows like these, in those adjacent bytes."""
        bits = np.dtype(f"u{self.value_size}")
        return Logits(view_as(memory, bits, rows, self.width), self.format)

    def in_order(self) -> AbstractContextManager[Any]:
        """A context in which any thread's work on them follows the caller's."""
        return nullcontext() if self.stream is None else on_stream(self.stream)

    def copy(self) -> Logits:
        with self.in_order():
            copied = Logits(self.values.clone() if self.is_tensor else self.values.copy())
        copied.stream = self.stream
        return copied

    def in_place(self) -> Bytes | None:
        """The rows' bytes where they lie, unless that is on a device or a row has gaps."""
        array = self.values
        if self.is_tensor:
            if not array.is_cpu:
                return None
            array = _bits(array).numpy()
        return array.view(np.uint8) if array.strides[1] == array.itemsize else None

    def on_host(self) -> Bytes:
        """The bytes of each row are adjacent. The rows need not be."""
        rows = self.in_place()
        if rows is None:
            rows = np.empty((self.rows, self.row_size), np.uint8)
            self.copy_to(rows)
        return rows

    def copy_to(self, memory: Bytes) -> None:
        if self.rows and self.row_size:
            target = view_as(memory, self.values.dtype, self.rows, self.width)
            with self.in_order():
                target[...] = self.values


def check_logits(logits: Any, rows: int | None) -> Logits:
    """`rows` is None where any number will do."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(logits, torch.Tensor):
        if logits.layout != torch.strided or logits.is_meta or logits.is_nested:
            raise invalid("logits is a sparse, nested or meta tensor; it must be a dense one")
        values = logits.detach()
    elif isinstance(logits, np.ma.MaskedArray):
        raise invalid("logits is a masked array; ban its masked tokens with .filled(-inf)")
    elif isinstance(logits, np.ndarray):
        values = np.asarray(logits)
    else:
        kind = type(logits).__name__
        raise invalid(f"logits is a {kind}; it must be a NumPy array or a PyTorch tensor")
    if values.ndim != 2 or rows not in (None, values.shape[0]):
        wanted = "rows" if rows is None else rows
        raise invalid(f"logits has shape {list(values.shape)}; it must be [{wanted}, width]")
    checked = Logits(values)
    if torch is not None and checked.is_tensor and values.is_cuda:
        checked.stream = torch.cuda.current_stream(values.device)
    return checked


def check_dtype(dtype: Any) -> Any:
    """PyTorch's as it is, and anything else as NumPy's."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(dtype, torch.dtype):
        try:
            dtype = np.dtype(dtype)
        except (TypeError, ValueError):
            raise invalid(
                f"dtype is {dtype!r}; it must be a dtype of NumPy, ml_dtypes or PyTorch"
            ) from None
    format_of("dtype", dtype)
    return dtype


@lru_cache
def format_of(name: str, dtype: Any) -> sampler_pb2.Format:
    shown = str(dtype).removeprefix("torch.")
    if shown not in _FORMATS:
        raise invalid(f"{name} is {shown}; it must be float32, float16 or bfloat16")
    return _FORMATS[shown]


def view_as(memory: Bytes, dtype: Any, rows: int, width: int) -> Any:
    """An array or a tensor, as the dtype says, over those adjacent bytes."""
    values = memory if isinstance(dtype, np.dtype) else sys.modules["torch"].from_numpy(memory)
    return values.view(dtype).reshape(rows, width)


def _bits(tensor: Any) -> Any:
    """As integers of the same size, since NumPy has no bfloat16."""
    torch = sys.modules["torch"]
    return tensor.view(torch.int32 if tensor.element_size() == 4 else torch.int16)
