"""Masks on their way from the service's replies to the caller's bitmask, or to a GPU."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from logitd._cuda.package import kernels
from logitd.errors import invalid
from logitd.v1 import sampler_pb2

if TYPE_CHECKING:
    import logitd_cuda

Bitmask = NDArray[np.int32]

_WORD_SIZE = 4


class Mask:
    def __init__(self, bits: bytes) -> None:
        self.bits = bits

    @cached_property
    def for_kernels(self) -> logitd_cuda.Mask:
        mask: logitd_cuda.Mask = kernels().Mask(self.bits)
        return mask


class MaskSlots:
    """A stream's masks, each of which the service sends once while it is in use."""

    def __init__(self) -> None:
        self._slots: dict[int, Mask] = {}
        self.of_reply: list[Mask | None] = [None]
        """Those of the reply at hand, each at the number by which that names it."""

    def forget_stream(self) -> None:
        self._slots.clear()

    def take(self, response: sampler_pb2.StreamResponse) -> None:
        """Before anything else of the reply is read."""
        slots, named = self._slots, self.of_reply
        del named[1:]
        for mask in response.masks:
            if bits := mask.bits:
                slots[mask.slot] = Mask(bits)
            named.append(slots[mask.slot])


class NextMasks:
    """The payload of appended rows, which gathers their masks. Rows keep it in place of logits."""

    row_size = 0

    def __init__(self, rows: int) -> None:
        self.written_by = 0
        """The id of a request that writes its masks into the caller's bitmask, and so has none."""
        self._whole: list[Mask | None] = [None] * rows
        self._words: list[NDArray[np.uint32]] = []
        """Of the others: a row, a place in it and a word, for each word that is not 0."""

    def take(self, _: list[int]) -> NextMasks:
        return self

    def cut(self, start: int, stop: int) -> tuple[sampler_pb2.Step, list[Any]]:
        return sampler_pb2.Step(appended={}), []

    def gather(
        self, answers: sampler_pb2.RowResults, named: list[Mask | None], places: list[int]
    ) -> None:
        """`places` has, for each row of the request, its index here, or -1 if it counts no more."""
        whole = self._whole
        for row, number in zip(answers.rows[:], answers.next_masks[:], strict=False):
            if (place := places[row]) >= 0:
                whole[place] = named[number]
        if encoded := answers.mask_words:
            words = np.frombuffer(encoded, "<u4").reshape(-1, 3)
            if places != list(range(len(places))):
                words = np.column_stack([np.take(places, words[:, 0]), words[:, 1:]])
                words = words[words[:, 0] >= 0]
            self._words.append(words)

    def write(self, out: Bitmask, only: list[int] | None = None) -> None:
        """Fills a row of it for each of its own, or `only` those of a contiguous one."""
        rows = out[: len(self._whole)]
        if not rows.size:
            return
        if not rows.flags.c_contiguous:
            self.write(packed := np.empty(rows.shape, np.int32))
            rows[...] = packed
            return
        # NumPy would give up the GIL for each row, and might wait milliseconds to get it back.
        target, size = rows.data.cast("B"), rows.shape[1] * _WORD_SIZE
        zeros, whole = bytes(size), self._whole
        for index in range(len(whole)) if only is None else only:
            mask, start = whole[index], index * size
            target[start : start + size] = zeros if mask is None else mask.bits.ljust(size, b"\0")
        for words in self._words:
            rows.view(np.uint32)[words[:, 0], words[:, 1]] = words[:, 2]


def word_count(size: int) -> int:
    return -(-size // 32)


def check_bitmask(out: Any, rows: int) -> Bitmask:
    """An array over the memory of the caller's array or tensor."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(out, torch.Tensor):
        if not out.is_cpu or out.layout != torch.strided or out.dtype != torch.int32:
            raise invalid(
                f"out is a tensor of {out.dtype} on {out.device}; it must be a dense one of "
                "torch.int32 on the CPU, which may be pinned"
            )
        out = out.numpy()
    if not isinstance(out, np.ndarray):
        kind = type(out).__name__
        raise invalid(f"out is a {kind}; it must be a NumPy array or a PyTorch tensor")
    if out.dtype != np.int32:
        raise invalid(f"the dtype of out is {out.dtype}; it must be int32")
    if out.ndim != 2 or len(out) < rows:
        raise invalid(f"out has shape {list(out.shape)}; it must be [{rows} or more, words]")
    if not out.flags.writeable or (rows > 1 and out.size and not out.strides[0]):
        raise invalid("out is read-only, or its rows share their memory; give one of its own")
    return np.asarray(out)
