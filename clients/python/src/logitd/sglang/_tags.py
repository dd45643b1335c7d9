"""Rewrites what SGLang's structural tags have beyond XGrammar's documented formats."""

from __future__ import annotations

import json
from typing import Any

from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend

from logitd.errors import invalid

_ANNOTATIONS = {"type", "title", "description", "default", "examples", "$defs", "definitions"}


def read_tag(text: str) -> dict[str, Any]:
    """In XGrammar's present form. SGLang adds to the older one, and lets a schema be left out."""
    try:
        tag = json.loads(text, object_hook=_with_bare_string)
        if tag.get("structures") is None:
            XGrammarGrammarBackend._sanitize_structural_format(tag["format"])
            return {"type": "structural_tag", "format": tag["format"]}
        tags = {
            "type": "triggered_tags",
            "triggers": tag["triggers"],
            "tags": list(map(_tag_of, tag["structures"])),
            "at_least_one": tag.get("at_least_one", False),
        }
    except KeyError as error:
        raise invalid(f"the structural tag lacks {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise invalid(f"the structural tag is malformed: {error}") from None
    return {"type": "structural_tag", "format": tags}


def _tag_of(structure: dict[str, Any]) -> dict[str, Any]:
    schema = structure.get("schema")
    content = {"type": "json_schema", "json_schema": {} if schema is None else schema}
    return {"type": "tag", "begin": structure["begin"], "content": content, "end": structure["end"]}


def _with_bare_string(part: dict[str, Any]) -> dict[str, Any]:
    """For Kimi K3, a string's schema in the style of an object's arguments means unquoted text."""
    schema = part.get("json_schema") if part.get("style") == "qwen_xml" else None
    if not isinstance(schema, dict) or schema.get("type") != "string":
        return part
    keywords = schema.keys() - _ANNOTATIONS
    if not keywords:
        return {"type": "any_text"}
    if keywords in ({"enum"}, {"const"}):
        values = [
            each for each in schema.get("enum", [schema.get("const")]) if isinstance(each, str)
        ]
        return {"type": "or", "elements": [{"type": "const_string", "value": v} for v in values]}
    if keywords == {"pattern"}:
        return {"type": "regex", "pattern": schema["pattern"]}
    if keywords <= {"minLength", "maxLength"}:
        least, most = schema.get("minLength", 0), schema.get("maxLength", "")
        return {"type": "regex", "pattern": f".{{{least},{most}}}"}
    raise invalid(f"an unquoted string cannot have {' with '.join(sorted(keywords))}")
