"""What the narrowings of Pydantic's schemas share."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from logitd.errors import Error, ErrorCode

Part = dict[str, Any]
"""A part of a JSON Schema, or of a core schema."""

Resolve = Callable[[Part], Part]
"""Follows a reference, and gives any other core schema back."""

SCALARS = ["string", "number", "boolean", "null"]
MAPPINGS = {"dict", "ordered-dict", "counter", "frozendict"}
TIMES = {"date", "datetime", "time", "timedelta"}
BOUNDS = ("gt", "ge", "lt", "le")

_AMPLE_BYTES = 512


def refuse(name: str, reason: str) -> Error:
    article = "an" if name[0] in "AEIO" else "a"
    return Error(
        ErrorCode.UNSUPPORTED,
        f"the type has {article} {name} that {reason}, so not every output would validate; "
        "pass its JSON Schema as a dict to constrain the rest",
    )


def in_field(refusal: Error, name: str) -> Error:
    """A refusal names the innermost field alone."""
    return Error(refusal.code, re.sub("^the type", lambda _: f"the field {name}", refusal.message))


def bounds_of(core: Part) -> dict[str, Any]:
    return {name: core[name] for name in BOUNDS if core.get(name) is not None}


def is_pydantics(function: object) -> bool:
    """Whether a validator is Pydantic's own, and not code of the type's author."""
    function = function.func if isinstance(function, functools.partial) else function
    return str(getattr(function, "__module__", "")).startswith("pydantic.")


def choices_of(union: Part) -> list[Part]:
    """A choice may come with a label."""
    return [each[0] if isinstance(each, tuple) else each for each in union["choices"]]


def without(part: Part, *keywords: str) -> Part:
    return {key: value for key, value in part.items() if key not in keywords}


def also(part: Part, *conditions: Part) -> Part:
    return {**part, "allOf": [*part.get("allOf", ()), *conditions]} if conditions else part


def whole(pattern: str) -> Part:
    return {"pattern": f"^(?:{pattern})$"}


def within_bytes(limit: int) -> Part:
    """Lengths count characters, so the widest of a text's sets its length, unless they are few."""
    widths = {1: r"[\x00-\x7f]*", 2: r"[\x00-\u07ff]*", 3: r"[\x00-\uffff]*", 4: r"[\s\S]*"}
    lengths = {form: limit // size for size, form in widths.items()}
    # Each further form slows every mask, and half of a large limit is ample.
    few = [(1, r"[\x80-\u07ff]", 1), (4, r"[\x80-\u07ff]", 1), (4, r"[^\x00-\x7f]", 3)]
    few.append((max(limit // 3, 4), r"[\x80-\u07ff]", 1))
    for count, wide, extra in few if limit < _AMPLE_BYTES else ():
        lengths[rf"{widths[1]}(?:{wide}{widths[1]}){{0,{count}}}"] = max(limit - count * extra, 0)
    return {"anyOf": [{**whole(form), "maxLength": most} for form, most in lengths.items()]}
