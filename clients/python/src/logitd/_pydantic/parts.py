"""What the narrowings of Pydantic's schemas share."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from logitd.errors import Error, ErrorCode

Part = dict[str, Any]
"""A part of a JSON Schema, or of a core schema."""

Weights = list[tuple[str, int]]

Resolve = Callable[[Part], Part]
"""Follows a reference, and gives any other core schema back."""

SCALARS = ["string", "number", "boolean", "null"]
MAPPINGS = {"dict", "ordered-dict", "counter", "frozendict"}
TIMES = {"date", "datetime", "time", "timedelta"}
BOUNDS = ("gt", "ge", "lt", "le")

# Characters that have a second, a third and a fourth byte in UTF-8.
WIDE = (r"[^\x00-\x7f]", r"[^\x00-\u07ff]", r"[^\x00-\uffff]")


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


def weighted(weights: Weights, least: int, most: int | None) -> str:
    """A pattern for a length in which a character counts once, and as much more as the patterns
    weigh that match the text up to and with it."""
    patterns = "".join(f"{weight:+}({pattern})" for pattern, weight in weights)
    return f"(?&weighted{{{least},{'' if most is None else most}}}{patterns})"


def sized_in_utf8(least: int, most: int | None) -> Part:
    return whole(weighted([(f"(?s:.*){each}", 1) for each in WIDE], least, most))
