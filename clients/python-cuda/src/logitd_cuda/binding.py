"""The calls of sampling/cuda/sampler.h, whose rules for threads hold here too."""

from __future__ import annotations

import ctypes
from collections import abc, deque
from ctypes import addressof, byref, c_bool, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitd_cuda import structs
from logitd_cuda.structs import Batch, Failure, Plan

_ROW = np.dtype(structs.Row)
_OUTCOME = np.dtype(structs.Outcome)
# An outcome's lists, each with the field that counts it and the type of its items.
_LISTS: dict[str, tuple[str, np.dtype[Any]]] = {
    "top": ("top_count", np.dtype(structs.Logprob)),
    "token_logprobs": ("token_logprob_count", np.dtype(np.float32)),
    "kept": ("kept_count", np.dtype(np.uint32)),
}

_library = ctypes.CDLL(str(Path(__file__).with_name("liblogitd_cuda.so")))


def _declare(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_library, f"ld_cuda_{name}")
    function.restype, function.argtypes = result, arguments
    return function


_sampler_new = _declare("sampler_new", c_void_p, c_int, c_void_p)
_sampler_free = _declare("sampler_free", None, c_void_p)
_statistics = _declare("statistics", None, c_void_p, c_void_p)
_pin = _declare("pin", c_bool, c_void_p, c_void_p, c_size_t, c_void_p)
_unpin = _declare("unpin", None, c_void_p, c_void_p)
_sequence_new = _declare("sequence_new", c_void_p, c_void_p, c_void_p, c_void_p)
_sequence_free = _declare("sequence_free", None, c_void_p, c_void_p)
_submit = _declare("submit", c_void_p, c_void_p, c_void_p, c_void_p)
_capture = _declare("capture", c_bool, c_void_p, c_uint32, c_uint32, c_void_p, c_void_p)
_wait = _declare("wait", c_void_p, c_void_p, c_void_p)
_release = _declare("release", None, c_void_p)


class Error(Exception):
    """`code` is a value of the protocol's ErrorCode."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def _call(function: Any, *arguments: object) -> int:
    failure = Failure()
    result: int | None = function(*arguments, byref(failure))
    if not result:
        raise Error(failure.code, failure.message.decode())
    return result


class Mask:
    """A set of tokens, from its little-endian 32-bit words."""

    __slots__ = ("_memory", "address")

    def __init__(self, bits: bytes) -> None:
        self._memory = bytearray(structs.MaskHead.bits.offset) + bits.ljust(4, b"\0")
        head = structs.MaskHead.from_buffer(self._memory)
        head.word_count = len(bits) // 4
        self.address = addressof(head)


class Sequence:
    """Any thread may drop it. Its sampler frees it at the next step."""

    __slots__ = ("_dropped", "address")

    def __init__(self, address: int, dropped: deque[int]) -> None:
        self.address, self._dropped = address, dropped

    def __del__(self) -> None:
        self._dropped.append(self.address)


class Graph:
    """A captured launch of that shape, and what replays it on the step's stream."""

    def __init__(self, rows: int, width: int, replay: abc.Callable[[], None]) -> None:
        self.error: Exception | None = None
        self._replay = replay
        self.launch = structs.CapturedLaunch(rows, width, structs.Replay(self._try_replay))

    def _try_replay(self, _: object) -> bool:
        try:
            self._replay()
        except Exception as error:
            self.error = error
        return self.error is None


class Step:
    def __init__(self, address: int, rows: int) -> None:
        self._address, self._rows = address, rows

    def wait(self) -> NDArray[np.void]:
        """A `structs.Outcome` for each row."""
        outcomes = _call(_wait, self._address)
        return np.frombuffer(ctypes.string_at(outcomes, self._rows * _OUTCOME.itemsize), _OUTCOME)

    def read(self, outcomes: NDArray[np.void], name: str) -> NDArray[Any]:
        """Those outcomes' lists of that name, end to end. The step must not be released yet."""
        counter, item = _LISTS[name]
        listing = outcomes[outcomes[counter] > 0]
        sizes = listing[counter] * item.itemsize
        parts = map(ctypes.string_at, listing[name].tolist(), sizes.tolist())
        return np.frombuffer(b"".join(parts), item)

    def release(self) -> None:
        _release(self._address)


class Sampler:
    def __init__(self, device: int) -> None:
        self._address = _call(_sampler_new, device)
        self._dropped: deque[int] = deque()

    def close(self) -> None:
        """Waits for its steps. Nothing of it may be used afterwards."""
        _sampler_free(self._address)

    def statistics(self) -> structs.Statistics:
        statistics = structs.Statistics()
        _statistics(self._address, byref(statistics))
        return statistics

    def pin(self, address: int, size: int) -> None:
        _call(_pin, self._address, address, size)

    def unpin(self, address: int) -> None:
        _unpin(self._address, address)

    def new_sequence(
        self,
        plan: Plan,
        seed: int,
        biases: abc.Iterable[tuple[int, float]],
        logprob_tokens: abc.Sequence[int],
        prompt: abc.Sequence[int],
    ) -> Sequence:
        lists = (
            np.array(list(biases), np.dtype(structs.Bias)),
            np.array(logprob_tokens, np.int32),
            np.array(prompt, np.int32),
        )
        addresses = [each.ctypes.data for each in lists]
        settings = structs.Settings(plan, seed, *addresses, *map(len, lists))
        return Sequence(_call(_sequence_new, self._address, byref(settings)), self._dropped)

    def submit(
        self, batch: Batch, rows: list[bytes], positions: list[int], graph: Graph | None = None
    ) -> Step:
        """Fills in the batch's rows, which are from `pack_row`, and its graph."""
        while self._dropped:
            _sequence_free(self._address, self._dropped.popleft())
        table = bytearray().join(rows)
        np.frombuffer(table, _ROW)["position"] = positions
        batch.rows, batch.count = addressof(structs.Row.from_buffer(table)), len(rows)
        batch.graph = None if graph is None else addressof(graph.launch)
        try:
            return Step(_call(_submit, self._address, byref(batch)), len(rows))
        except Error as error:
            if graph is not None and graph.error is not None:
                raise Error(error.code, f"{error}: {graph.error}") from graph.error
            raise

    def capture(self, rows: int, width: int, stream: int) -> None:
        _call(_capture, self._address, rows, width, stream)
