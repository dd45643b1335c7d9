"""Enums and literals. Their schemas list how members are written, which Pydantic may not read."""

from __future__ import annotations

import enum
import json
from typing import Any

from pydantic_core import SchemaValidator, ValidationError

from logitd._pydantic.parts import Part, refuse, without

_MOST_FLAGS = 10


def values_of(part: Part) -> list[Any]:
    return list(part["enum"]) if "enum" in part else [part["const"]]


def values(core: Part, part: Part) -> Part:
    """A member that is a date or a tuple is not read back from JSON."""
    reader = SchemaValidator(core)
    listed = values_of(part)
    kept = [each for each in _with_unions(core, listed) if _reads(reader, each)]
    if not kept:
        name = core["cls"].__name__ if "cls" in core else "Literal"
        raise refuse(name, "has no member that Pydantic reads from JSON")
    return part if kept == listed else {**without(part, "const"), "enum": kept}


def keys(core: Part, part: Part) -> Part:
    """Nor is a float or a literal number read from a key."""
    reader = SchemaValidator({"type": "dict", "keys_schema": core})
    texts = [str(each) for each in values_of(part)]
    kept = [each for each in texts if _reads(reader, {each: None})]
    if not kept:
        raise refuse("dict", "has no key that Pydantic reads from JSON")
    return {"enum": kept}


def _with_unions(core: Part, listed: list[Any]) -> list[Any]:
    """Any set of a Flag's members is a member too."""
    if not issubclass(core.get("cls", object), enum.Flag) or len(listed) > _MOST_FLAGS:
        return listed
    unions = {0}
    for flag in listed:
        unions |= {each | flag for each in unions}
    return sorted(unions)


def _reads(reader: SchemaValidator, value: Any) -> bool:
    try:
        reader.validate_json(json.dumps(value))
    except ValidationError:
        return False
    return True
