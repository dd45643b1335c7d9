"""A sequence's sampling parameters, and their form on the wire."""

from __future__ import annotations

import difflib
import hashlib
import math
import re
import secrets
import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict

import numpy as np

from logitd import _checks as checks
from logitd.errors import invalid
from logitd.v1 import parameters_pb2


class Parameters(TypedDict, total=False):
    """The keywords of `Client.open`. None is the same as unset, except for `logprobs`."""

    seed: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    logit_bias: Mapping[int, float] | Mapping[str, float] | None
    repetition_penalty: float | None
    frequency_penalty: float | None
    presence_penalty: float | None
    allowed_token_ids: Iterable[int] | None
    bad_words_ids: Iterable[Iterable[int]] | None
    banned_strings: str | Iterable[str | bytes] | None
    min_tokens: int | None
    max_tokens: int | None
    stop: str | Iterable[str | bytes] | None
    stop_token_ids: Iterable[int] | None
    ignore_eos: bool | None
    must_finish: bool | None
    logprobs: int | None
    logprobs_at: Literal["raw", "adjusted", "final"] | None
    logprob_token_ids: Iterable[int] | None

    preset: Literal["transformers", "vllm", "sglang", "llama.cpp"] | None
    order: Iterable[str] | None
    dry_sequence_breakers: str | Iterable[str | bytes] | None
    penalty_window: int | None
    no_repeat_ngram_size: int | None
    dry_multiplier: float | None
    dry_base: float | None
    dry_allowed_length: int | None
    dry_window: int | None
    dynatemp_range: float | None
    dynatemp_exponent: float | None
    top_n_sigma: float | None
    typical_p: float | None
    epsilon_cutoff: float | None
    eta_cutoff: float | None
    xtc_probability: float | None
    xtc_threshold: float | None
    min_keep: int | None
    mirostat_tau: float | None
    mirostat_eta: float | None
    redraw_window: int | None
    redraw_repeats: int | None
    redraw_temperature: float | None
    redraw_top_k: int | None
    redraw_top_p: float | None
    redraw_excludes: bool | None
    entropy: bool | None
    max_kept: int | None


_PRESETS = {
    "transformers": parameters_pb2.PRESET_TRANSFORMERS,
    "vllm": parameters_pb2.PRESET_VLLM,
    "sglang": parameters_pb2.PRESET_SGLANG,
    "llama.cpp": parameters_pb2.PRESET_LLAMA_CPP,
}
_STAGES = {
    name.removeprefix("STAGE_").lower(): stage
    for name, stage in parameters_pb2.Stage.items()
    if stage != parameters_pb2.STAGE_UNSPECIFIED
}


def _order(name: str, value: Any) -> list[int]:
    return checks.items(name, value, lambda place, stage: checks.one_of(place, stage, _STAGES))


def _string_list(name: str, value: Any) -> parameters_pb2.StringList:
    return parameters_pb2.StringList(strings=checks.texts(name, value))


def _token_list(name: str, value: Any) -> parameters_pb2.TokenList:
    return parameters_pb2.TokenList(tokens=checks.tokens(name, value))


# The parameters that are one field of the same name.
_FIELDS: dict[str, Callable[[str, Any], Any]] = {
    "seed": checks.seed,
    "temperature": checks.number,
    "top_k": checks.integer,
    "top_p": checks.number,
    "min_p": checks.number,
    "repetition_penalty": checks.number,
    "frequency_penalty": checks.number,
    "presence_penalty": checks.number,
    "allowed_token_ids": _token_list,
    "bad_words_ids": lambda name, value: checks.items(name, value, _token_list),
    "banned_strings": checks.texts,
    "min_tokens": checks.count,
    "max_tokens": checks.count,
    "stop": checks.texts,
    "stop_token_ids": checks.tokens,
    "ignore_eos": checks.flag,
    "must_finish": checks.flag,
    "logprob_token_ids": checks.tokens,
    "preset": lambda name, value: checks.one_of(name, value, _PRESETS),
    "order": _order,
    "dry_sequence_breakers": _string_list,
    "penalty_window": checks.integer,
    "no_repeat_ngram_size": checks.count,
    "dry_multiplier": checks.number,
    "dry_base": checks.number,
    "dry_allowed_length": checks.count,
    "dry_window": checks.integer,
    "dynatemp_range": checks.number,
    "dynatemp_exponent": checks.number,
    "top_n_sigma": checks.number,
    "typical_p": checks.number,
    "epsilon_cutoff": checks.number,
    "eta_cutoff": checks.number,
    "xtc_probability": checks.number,
    "xtc_threshold": checks.number,
    "min_keep": checks.count,
    "mirostat_tau": checks.number,
    "mirostat_eta": checks.number,
    "redraw_window": checks.count,
    "redraw_repeats": checks.count,
    "redraw_temperature": checks.number,
    "redraw_top_k": checks.integer,
    "redraw_top_p": checks.number,
    "redraw_excludes": checks.flag,
    "entropy": checks.flag,
    "max_kept": checks.count,
}

_LOGPROBS_AT = {
    "raw": parameters_pb2.LOGPROBS_AT_RAW,
    "adjusted": parameters_pb2.LOGPROBS_AT_ADJUSTED,
    "final": parameters_pb2.LOGPROBS_AT_FINAL,
}

# What other APIs call a parameter, where the nearest spelling here would be the wrong one.
_NAMES_ELSEWHERE = {
    theirs: [ours]
    for ours, names in {
        "max_tokens": "max_completion_tokens max_output_tokens max_new_tokens n_predict",
        "min_tokens": "min_new_tokens",
        "stop": "stop_sequences stop_strings",
        "stop_token_ids": "eos_token_id",
        "logprobs": "top_logprobs n_probs",
        "repetition_penalty": "repeat_penalty",
        "penalty_window": "repeat_last_n",
        "constraint": "response_format structured_outputs json_schema grammar regex tools",
    }.items()
    for theirs in names.split()
}

_FLOAT32_MAX = float(np.finfo(np.float32).max)


def encode_parameters(parameters: Mapping[str, Any]) -> parameters_pb2.Parameters:
    """Picks a seed if there is none."""
    for name in parameters:
        _check_known(name)
    given = {name: value for name, value in parameters.items() if value is not None}
    given.setdefault("seed", secrets.randbits(64))
    message = parameters_pb2.Parameters(
        **{name: _FIELDS[name](name, value) for name, value in given.items() if name in _FIELDS}
    )
    _add_bias(message, given.get("logit_bias", {}))
    at = checks.one_of("logprobs_at", given.get("logprobs_at", "raw"), _LOGPROBS_AT)
    if (top := parameters.get("logprobs", 0)) is not None:
        message.logprobs.top = checks.count("logprobs", top)
        message.logprobs.at = at
    return message


def derive_seed(seed: int, ordinal: int) -> int:
    """Unrelated to that of any other seed or ordinal. Ordinals start at 1."""
    return int.from_bytes(hashlib.sha256(struct.pack("<QQ", seed, ordinal)).digest()[:8], "little")


def _check_known(name: str) -> None:
    known = Parameters.__annotations__
    if name not in known:
        close = _NAMES_ELSEWHERE.get(name) or difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"the parameters are {', '.join(known)}"
        raise invalid(f"there is no parameter {name}; {hint}")


def _add_bias(message: parameters_pb2.Parameters, bias: object) -> None:
    if not isinstance(bias, Mapping):
        raise checks.wrong("logit_bias", bias, "a dict from token ids to numbers")
    for token, given in bias.items():
        message.bias_tokens.append(_bias_key(token))
        name = f"logit_bias[{token!r}]"
        value = checks.number(name, given)
        if math.isfinite(value) and abs(value) > _FLOAT32_MAX:
            raise checks.wrong(name, given, "within the range of a 32-bit float, or -inf")
        message.bias_values.append(value)


def _bias_key(key: object) -> int:
    """JSON's keys are strings, so OpenAI's API has token ids in digits."""
    is_digits = isinstance(key, str) and re.fullmatch("[0-9]{1,10}", key)
    return checks.token("a key of logit_bias", int(str(key)) if is_digits else key)
