"""Turns callers' values into ones that the wire can carry, or refuses them by name.

Whether such a value makes sense is for the service to say, so that each rule has one home.
"""

from __future__ import annotations

import numbers
import operator
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from logitd.errors import Error, invalid

T = TypeVar("T")

INT32_MIN = -(2**31)
INT32_MAX = 2**31 - 1
_FEWEST_SECONDS = 0.001
_MOST_SECONDS = 1_000_000_000


def wrong(name: str, value: object, wanted: str) -> Error:
    try:
        shown = reprlib.repr(value)
    except ValueError:  # Python does not print integers of thousands of digits.
        shown = "too large"
    return invalid(f"{name} is {shown}; it must be {wanted}")


def integer(name: str, value: Any, low: int = INT32_MIN, high: int = INT32_MAX) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        whole = None
    if whole is None or isinstance(value, bool):
        raise wrong(name, value, "an integer")
    if not low <= whole <= high:
        raise wrong(name, value, f"at least {low}" if whole < low else f"at most {high}")
    return whole


def count(name: str, value: Any) -> int:
    return integer(name, value, 0, 2**32 - 1)


def seed(name: str, value: Any) -> int:
    return integer(name, value, 0, 2**64 - 1)


def number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise wrong(name, value, "a number")
    try:
        return float(value)
    except OverflowError:
        raise wrong(name, value, "within the range of a float") from None


def seconds(name: str, value: Any) -> float:
    given = number(name, value)
    if not _FEWEST_SECONDS <= given <= _MOST_SECONDS:
        raise wrong(name, value, f"from {_FEWEST_SECONDS} to {_MOST_SECONDS:,} seconds")
    return given


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong(name, value, "True or False")
    return bool(value)


def text(name: str, value: Any) -> bytes:
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if not isinstance(value, str):
        raise wrong(name, value, "a str or bytes")
    try:
        return value.encode()
    except UnicodeEncodeError:
        raise wrong(name, value, "Unicode text, without lone surrogates") from None


def instance(name: str, value: object, kind: type[T], wanted: str) -> T:
    if not isinstance(value, kind):
        raise wrong(name, value, wanted)
    return value


def one_of(name: str, value: object, options: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in options:
        raise wrong(name, value, " or ".join(map(repr, options)))
    return options[value]


def items(name: str, values: Any, check: Callable[[str, Any], T]) -> list[T]:
    """Checks each item of a list, an array or a tensor."""
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise wrong(name, values, "a list")
    return [check(f"{name}[{index}]", value) for index, value in enumerate(values)]


def token(name: str, value: Any) -> int:
    return integer(name, value, low=0)


def tokens(name: str, values: Any) -> list[int]:
    return plain_tokens(values) or items(name, values, token)


def plain_tokens(values: Any) -> list[int] | None:
    """Lists are long and nearly always right, so they are first checked without a Python loop."""
    if hasattr(values, "tolist"):
        values = values.tolist()
    if (
        isinstance(values, list)
        and set(map(type, values)) == {int}
        and 0 <= min(values) <= max(values) <= INT32_MAX
    ):
        return values.copy()
    return None


def texts(name: str, values: Any) -> list[bytes]:
    """Takes a lone string as a list of one."""
    return [text(name, values)] if isinstance(values, str | bytes) else items(name, values, text)
