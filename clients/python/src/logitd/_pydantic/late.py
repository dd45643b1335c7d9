"""Constraints that Pydantic checks late, because they follow a union or a validator.

Its schema has no keyword for them: Annotated[int | float, Field(gt=0)] gives "gt". So each is moved
in to the types that it bounds, here the int and the float.
"""

from __future__ import annotations

import datetime
import functools
from collections.abc import Callable
from typing import Any

from logitd._pydantic.parts import Part, choices_of, refuse

_WRAPPERS = {"function-before", "function-after", "function-wrap", "nullable"}
_ORDERED = {"int", "float", "decimal", "fraction", "date", "datetime", "time", "timedelta"}
_SIZED = {"str", "bytes", "url", "list", "tuple", "set", "frozenset", "deque", "dict"}
_DECODERS = {"EncodedBytes.": "Base64Bytes", "EncodedStr.": "Base64Str", "ByteSize.": "ByteSize"}
_LOWER_BOUNDS = {"gt", "ge", "min_length"}


def moved_in(core: Part, resolve: Callable[[Part], Part]) -> Part:
    """`resolve` follows a reference, and gives any other core schema back."""
    check = core["function"]["function"] if core["type"] == "function-after" else None
    if not isinstance(check, functools.partial) or not _is_pydantics(check.func):
        return core
    return {**core, "schema": _bounded(core["schema"], check, resolve)}


def string_checks(chain: Part) -> list[Part]:
    """A late pattern is a step of a chain, of which the schema shows only the first."""
    return [
        step["schema"]
        for step in chain["steps"][1:]
        if step["type"] == "function-wrap" and _is_pydantics(step["function"]["function"])
    ]


def _is_pydantics(function: object) -> bool:
    return str(getattr(function, "__module__", "")).startswith("pydantic._internal.")


def _bounded(given: Part, check: functools.partial[Any], resolve: Callable[[Part], Part]) -> Part:
    core = {key: value for key, value in resolve(given).items() if key != "ref"}
    validator = repr(core.get("function"))
    for mark, name in _DECODERS.items():
        if mark in validator:
            raise refuse(name, "has a bound on what it decodes to")
    if core["type"] in _WRAPPERS:
        return {**core, "schema": _bounded(core["schema"], check, resolve)}
    if core["type"] == "union":
        return {**core, "choices": [_bounded(each, check, resolve) for each in choices_of(core)]}
    if core["type"] in ("literal", "enum"):
        key = "expected" if "expected" in core else "members"
        return {**core, key: [each for each in core[key] if _passes(check, each)]}
    if core["type"] not in _ORDERED | _SIZED:
        return given
    for name, bound in check.keywords.items():
        if isinstance(bound, datetime.datetime):  # Python compares it only with one of its kind
            core["tz_constraint"] = "naive" if bound.tzinfo is None else "aware"
        stricter = max if name in _LOWER_BOUNDS else min
        core[name] = bound if core.get(name) is None else stricter(bound, core[name])
    return core


def _passes(check: Callable[[Any], Any], value: Any) -> bool:
    try:
        check(value)
    except (TypeError, ValueError):
        return False
    return True
