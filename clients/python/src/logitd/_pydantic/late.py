"""Constraints that Pydantic checks late, because they follow a union, a validator or `Any`.

Its schema has no keyword for them: Annotated[int | float, Field(gt=0)] gives "gt". So each is moved
in to the types that it bounds, here the int and the float. A type that the check would raise an
error for, as an int does when asked for its length, is taken out.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from logitd._pydantic.parts import (
    MAPPINGS,
    TIMES,
    Part,
    Resolve,
    choices_of,
    is_pydantics,
    refuse,
    without,
)

_NUMBERS = {"int", "float", "decimal", "fraction"}
_URLS = {"url", "multi-host-url"}
_SIZED = {"str", "bytes", "list", "tuple", "set", "frozenset", "deque", "generator", *MAPPINGS}
_LENGTHS = {"min_length", "max_length"}
_INNER = {"json-or-python": "json_schema", "lax-or-strict": "lax_schema"}
_DECODERS = {"EncodedBytes.": "Base64Bytes", "EncodedStr.": "Base64Str", "ByteSize.": "ByteSize"}
_LOWER_BOUNDS = {"gt", "ge", "min_length"}
_OF_ANY = [{"type": kind} for kind in ("str", "list", "dict", "float")]

Check = functools.partial[Any]


def moved_in(core: Part, resolve: Resolve) -> Part:
    check = core["function"]["function"] if core["type"] == "function-after" else None
    if not isinstance(check, functools.partial) or not is_pydantics(check) or not check.keywords:
        return core
    bounded = _bounded(core["schema"], check, resolve)
    if bounded is None:
        name = f'constraint "{next(iter(check.keywords))}"'
        raise refuse(name, "follows a type that it does not apply to")
    return {**core, "schema": bounded}


def string_checks(chain: Part) -> list[Part]:
    """A late pattern is a step of a chain, of which the schema shows only the first."""
    return [
        step["schema"]
        for step in chain["steps"][1:]
        if step["type"] == "function-wrap" and is_pydantics(step["function"]["function"])
    ]


def _bounded(given: Part, check: Check, resolve: Resolve) -> Part | None:
    core = without(resolve(given), "ref")
    kind, function = core["type"], core.get("function")
    for mark, name in _DECODERS.items():
        if mark in repr(function):
            raise refuse(name, "has a bound on what it decodes to")
    if kind in ("union", "any"):
        choices = choices_of(core) if kind == "union" else _OF_ANY
        kept = list(filter(None, (_bounded(each, check, resolve) for each in choices)))
        return {**core, "type": "union", "choices": kept} if kept else None
    if kind in ("literal", "enum"):
        key = "expected" if "expected" in core else "members"
        members = [each for each in core[key] if _passes(check, each)]
        return {**core, key: members} if members else None
    if kind == "chain":
        first = _bounded(core["steps"][0], check, resolve)
        return first and {**core, "steps": [first, *core["steps"][1:]]}
    if kind == "nullable":
        return _bounded(core["schema"], check, resolve)
    if kind in _INNER or kind.startswith("function") or kind in ("default", "custom-error"):
        key = _INNER.get(kind, "schema")
        inner = _bounded(core[key], check, resolve) if key in core else None
        if inner is not None:
            return {**core, key: inner}
        # The code of the type's author may make a value that the check applies to.
        is_code = function and kind != "function-before" and not is_pydantics(function["function"])
        return given if is_code else None
    return _leaf(core, check)


def _leaf(core: Part, check: Check) -> Part | None:
    kind = core["type"]
    for name, bound in check.keywords.items():
        if name in _LENGTHS and kind in _URLS:
            core["normalized"] = _tightened(core.get("normalized", {}), name, bound)
        elif name in _LENGTHS and kind in _SIZED:
            core = _tightened(core, name, bound)
        elif name not in _LENGTHS and kind in _NUMBERS and _passes(Fraction, bound):
            if name in ("max_digits", "decimal_places") and kind != "decimal":
                return None
            core = _number(core, name, bound)
        elif kind in TIMES and type(bound).__name__ == kind:
            if hasattr(bound, "tzinfo"):  # Python compares it only with one of its kind
                core["tz_constraint"] = "naive" if bound.tzinfo is None else "aware"
            core = _tightened(core, name, bound)
        elif kind in _NUMBERS and isinstance(bound, float) and math.isinf(bound):
            continue
        elif kind == "model" and name in _LENGTHS and hasattr(core["cls"], "__len__"):
            return core  # the code of its author answers
        else:
            return None
    return core


def _number(core: Part, name: str, bound: Any) -> Part:
    """Python takes a float at its exact value here, where Pydantic's core takes it as printed."""
    error = Fraction(bound) - Fraction(str(bound))
    if name == "multiple_of":
        if error or core.get(name, bound) != bound:
            raise refuse(f'constraint "{name}"', "is checked late, with an inexact or second step")
    elif core["type"] == "decimal" and error:
        name = {"ge": "gt", "le": "lt"}.get(name, name) if (error > 0) == (name[0] == "g") else name
        bound = Decimal(str(bound))
    return _tightened(core, name, bound)


def _tightened(core: Part, name: str, bound: Any) -> Part:
    stricter = max if name in _LOWER_BOUNDS else min
    return {**core, name: bound if core.get(name) is None else stricter(bound, core[name])}


def _passes(check: Callable[[Any], Any], value: Any) -> bool:
    try:
        check(value)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
