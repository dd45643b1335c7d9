"""A sequence's sampling parameters, and their form on the wire."""

from __future__ import annotations

import difflib
import math
import secrets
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
    logit_bias: Mapping[int, float] | None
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
    logprobs: int | None
    logprobs_at: Literal["raw", "adjusted", "final"] | None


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
}

_LOGPROBS_AT = {
    "raw": parameters_pb2.LOGPROBS_AT_RAW,
    "adjusted": parameters_pb2.LOGPROBS_AT_ADJUSTED,
    "final": parameters_pb2.LOGPROBS_AT_FINAL,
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


def _check_known(name: str) -> None:
    known = Parameters.__annotations__
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"the parameters are {', '.join(known)}"
        raise invalid(f"there is no parameter {name}; {hint}")


def _add_bias(message: parameters_pb2.Parameters, bias: object) -> None:
    if not isinstance(bias, Mapping):
        raise checks.wrong("logit_bias", bias, "a dict from token ids to numbers")
    for token, given in bias.items():
        message.bias_tokens.append(checks.token("a key of logit_bias", token))
        name = f"logit_bias[{token}]"
        value = checks.number(name, given)
        if math.isfinite(value) and abs(value) > _FLOAT32_MAX:
            raise checks.wrong(name, given, "within the range of a 32-bit float, or -inf")
        message.bias_values.append(value)
