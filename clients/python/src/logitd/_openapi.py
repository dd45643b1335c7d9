"""OpenAPI's `nullable`, which many tools' parameters have, in the words of JSON Schema."""

from __future__ import annotations

import json
from typing import Any

# Keywords that may refuse a null and have no list to add it to.
_OF_ANY_TYPE = (
    "$ref",
    "$dynamicRef",
    "const",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
)
_NAME_SCHEMAS = (
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
)
_HOLD_DATA = ("const", "enum", "default", "example", "examples")


def with_nulls(schema: bytes) -> bytes:
    """Takes compact JSON. Each subschema with `"nullable": true` then allows null."""
    if b'"nullable":true' not in schema:
        return schema
    root = json.loads(schema)
    pending = [root]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            # A `$ref` may point anywhere, as into OpenAPI's `components`.
            for key, inner in value.items():
                if key in _NAME_SCHEMAS and isinstance(inner, dict):
                    pending += inner.values()
                elif key not in _HOLD_DATA:
                    pending.append(inner)
            if value is not root and value.get("nullable") is True:
                _allow_null(value)
    return json.dumps(root, separators=(",", ":")).encode()


def _allow_null(schema: dict[str, Any]) -> None:
    """Most keywords stay in their places, so that pointers to them still hold."""
    if isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"]]
    for keyword, null in (("type", "null"), ("enum", None)):
        if isinstance(schema.get(keyword), list) and null not in schema[keyword]:
            schema[keyword].append(null)
    others = {keyword: schema.pop(keyword) for keyword in _OF_ANY_TYPE if keyword in schema}
    if others:
        schema["anyOf"] = [others, {"type": "null"}]
