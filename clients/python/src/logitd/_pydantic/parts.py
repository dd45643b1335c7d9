"""What the narrowings of Pydantic's schemas share."""

from __future__ import annotations

from typing import Any

from logitd.errors import Error, ErrorCode

Part = dict[str, Any]
"""A part of a JSON Schema, or of a core schema."""

BOUNDS = ("gt", "ge", "lt", "le")


def refuse(name: str, reason: str) -> Error:
    article = "an" if name[0] in "AEIO" else "a"
    return Error(
        ErrorCode.UNSUPPORTED,
        f"the type has {article} {name} that {reason}, so not every output would validate; "
        "pass its JSON Schema as a dict to constrain the rest",
    )


def has_bounds(core: Part) -> bool:
    return any(core.get(name) is not None for name in BOUNDS)


def choices_of(union: Part) -> list[Part]:
    """A choice may come with a label."""
    return [each[0] if isinstance(each, tuple) else each for each in union["choices"]]


def also(part: Part, *conditions: Part) -> Part:
    return {**part, "allOf": [*part.get("allOf", ()), *conditions]} if conditions else part


def whole(pattern: str) -> Part:
    return {"pattern": f"^(?:{pattern})$"}


def from_on(text: str, *, upwards: bool) -> Part:
    """Texts that start with this one, or with one of its form that sorts after (or before) it."""
    starts = [text]
    for place, character in enumerate(text):
        if character.isdigit() and character != ("9" if upwards else "0"):
            span = f"{int(character) + 1}-9" if upwards else f"0-{int(character) - 1}"
            starts.append(f"{text[:place]}[{span}]")
    return {"pattern": f"^(?:{'|'.join(starts)})"}
