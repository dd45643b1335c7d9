"""The structs and constants of sampling/cuda/sampler.h, which says what each field means."""

from __future__ import annotations

import ctypes
import struct
from ctypes import Structure, c_bool, c_char, c_double, c_float, c_int, c_uint32, c_uint64, c_void_p
from typing import Any

SKIP, DRAW, SPARSE = range(3)
F32, F16, BF16 = range(3)
NO_TOKEN = 0xFFFFFFFF

Replay = ctypes.CFUNCTYPE(c_bool, c_void_p)


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class Failure(Structure):
    """struct ld_error"""

    _fields_ = _fields((c_int, "code"), (c_char * 400, "message"))


class Statistics(Structure):
    """struct ld_cuda_statistics"""

    _fields_ = _fields((c_uint64, "allocations uploaded_masks"))


class Penalties(Structure):
    """struct ld_penalties"""

    _fields_ = _fields((c_double, "repetition frequency presence"), (c_bool, "backwards"))


class Plan(Structure):
    """struct ld_plan"""

    _fields_ = _fields(
        (c_double, "temperature top_p top_p_temperature min_p_offset"),
        (Penalties, "penalties"),
        (c_uint32, "penalty_window width top_k logprobs_at top_logprobs max_kept"),
        (c_bool, "greedy top_k_keeps_ties top_p_after_top_k top_p_after_min_p"),
        (c_bool, "counts_prompt entropy needs_cpu"),
    )


class Bias(Structure):
    """struct ld_bias"""

    _fields_ = _fields((c_uint32, "token"), (c_float, "value"))


class Logprob(Structure):
    """struct ld_logprob"""

    _fields_ = _fields((c_uint32, "token"), (c_float, "logprob"))


class Settings(Structure):
    """struct ld_cuda_settings"""

    _fields_ = _fields(
        (Plan, "plan"),
        (c_uint64, "seed"),
        (c_void_p, "biases logprob_tokens prompt"),
        (c_uint32, "bias_count logprob_token_count prompt_count"),
    )


class MaskHead(Structure):
    """struct ld_cuda_mask"""

    _fields_ = _fields((c_uint64 * 3, "notes"), (c_uint32, "word_count"), (c_uint32 * 0, "bits"))


class Row(Structure):
    """struct ld_cuda_row"""

    _fields_ = _fields(
        (c_void_p, "sequence allowed real_tokens copy_to history"),
        (c_uint32, "history_count action position token_before given_token commits"),
    )


class CapturedLaunch(Structure):
    """struct ld_cuda_graph"""

    _fields_ = _fields((c_uint32, "rows width"), (Replay, "replay"), (c_void_p, "context"))


class Batch(Structure):
    """struct ld_cuda_batch"""

    _fields_ = _fields(
        (c_void_p, "rows logits tokens stream graph"),
        (c_uint32, "count format width token_size"),
        (c_uint64, "stride"),
        (c_uint32, "top_n"),
    )


class Outcome(Structure):
    """struct ld_row_outcome"""

    _fields_ = _fields(
        (c_uint32, "status token"),
        (c_float, "logprob"),
        (c_uint32, "rank"),
        (c_float, "entropy"),
        (c_uint32, "top_count kept_count kept_total token_logprob_count"),
        (c_float, "bound adjusted_bound"),
        (c_double, "log_sum_exp"),
        (c_void_p, "top token_logprobs kept"),
    )


_ROW = struct.Struct("5P6I")


def pack_row(
    sequence: int = 0,
    allowed: int = 0,
    real_tokens: int = 0,
    copy_to: int = 0,
    history: int = 0,
    history_count: int = 0,
    action: int = SKIP,
    token_before: int = NO_TOKEN,
    given_token: int = NO_TOKEN,
    commits: bool = False,
) -> bytes:
    """The bytes of a `Row` at position 0, several times faster. Pointers are addresses."""
    return _ROW.pack(
        sequence,
        allowed,
        real_tokens,
        copy_to,
        history,
        history_count,
        action,
        0,
        token_before,
        given_token,
        commits,
    )
