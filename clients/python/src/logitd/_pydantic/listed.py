"""Enums and literals. Their schemas list how members are written, which Pydantic may not read."""

from __future__ import annotations

import json
from typing import Any

from pydantic_core import SchemaValidator, ValidationError

from logitd._pydantic.parts import Part, refuse


def values_of(part: Part) -> list[Any]:
    return list(part["enum"]) if "enum" in part else [part["const"]]


def values(core: Part, part: Part) -> Part:
    """A member that is a date or a tuple is not read back from JSON."""
    reader = SchemaValidator(core)
    listed = values_of(part)
    kept = [each for each in listed if _reads(reader, each)]
    if not kept:
        name = core["cls"].__name__ if "cls" in core else "Literal"
        raise refuse(name, "has no member that Pydantic reads from JSON")
    return part if len(kept) == len(listed) else {**part, "enum": kept}


def keys(core: Part, part: Part) -> Part:
    """Nor is a float or a literal number read from a key."""
    reader = SchemaValidator({"type": "dict", "keys_schema": core})
    texts = [str(each) for each in values_of(part)]
    kept = [each for each in texts if _reads(reader, {each: None})]
    if not kept:
        raise refuse("dict", "has no key that Pydantic reads from JSON")
    return {"enum": kept}


def _reads(reader: SchemaValidator, value: Any) -> bool:
    try:
        reader.validate_json(json.dumps(value))
    except ValidationError:
        return False
    return True
