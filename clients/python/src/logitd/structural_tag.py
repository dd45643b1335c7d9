"""Reads XGrammar's structural tags, where `Tags` means the same."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from logitd import _checks as checks
from logitd.constraints import Choice, Grammar, JsonSchema, Regex, Tag, Tags
from logitd.errors import Error, ErrorCode, invalid

# What newer releases of XGrammar write out for options that are not in use.
_IDLE_OPTIONS: dict[str, object] = {"excludes": [], "style": "json", "syntax": "ebnf"}


def from_structural_tag(description: Any) -> Tags:
    """Takes a dict, JSON text or XGrammar's own object, and refuses what has no exact equal.

    The format is `triggered_tags` or a single `tag`. The older form, with `structures` and
    `triggers`, is read too.
    """
    if hasattr(description, "model_dump"):
        description = description.model_dump()
    if isinstance(description, str | bytes):
        try:
            description = json.loads(description)
        except (ValueError, RecursionError) as error:
            raise invalid(f"the structural tag is not JSON: {error}") from None
    name = "structural_tag"
    _type(name, description, name, default=name)
    if "structures" in description:
        structures, triggers = _fields(name, description, "structures", "triggers")
        return Tags(checks.items("structures", structures, _structure), triggers)
    (outer,) = _fields(name, description, "format")
    if _type("format", outer, "triggered_tags", "tag") == "tag":
        return Tags([_tag("format", outer)], at_least_one=True, stop_after_first=True)
    names = ("tags", "triggers", "at_least_one", "stop_after_first")
    outer = {"at_least_one": False, "stop_after_first": False, **outer}
    tags, triggers, first, last = _fields("format", outer, *names)
    tags = checks.items("format.tags", tags, _tag)
    return Tags(tags, triggers, at_least_one=first, stop_after_first=last)


def _structure(place: str, node: Any) -> Tag:
    _type(place, node, "tag", default="tag")
    begin, schema, end = _fields(place, node, "begin", "schema", "end")
    return Tag(begin, JsonSchema(schema), end)


def _tag(place: str, node: Any) -> Tag:
    _type(place, node, "tag", default="tag")
    begin, content, end = _fields(place, node, "begin", "content", "end")
    return Tag(begin, _content(f"{place}.content", content), checks.text(f"{place}.end", end))


def _content(place: str, node: Any) -> Choice | Regex | Grammar | JsonSchema | None:
    match _type(place, node, "json_schema", "regex", "grammar", "const_string", "any_text"):
        case "json_schema":
            node = {"any_order": False, **node}
            schema, any_order = _fields(place, node, "json_schema", "any_order")
            is_any = checks.flag(f"{place}.any_order", any_order)
            return JsonSchema(schema, key_order="any" if is_any else "schema")
        case "regex":
            return Regex(*_fields(place, node, "pattern"))
        case "grammar":
            return Grammar(*_fields(place, node, "grammar"))
        case "const_string":
            return Choice(_fields(place, node, "value"))
        case _:
            _fields(place, node)
            return None


def _type(place: str, node: Any, *supported: str, default: str | None = None) -> object:
    if not isinstance(node, Mapping):
        raise checks.wrong(place, node, "an object")
    kind = node.get("type", default)
    if kind not in supported:
        message = f"{place}.type is {kind!r}; supported here: {', '.join(supported)}"
        raise Error(ErrorCode.UNSUPPORTED, message)
    return kind


def _fields(place: str, node: Mapping[str, Any], *names: str) -> list[Any]:
    """The values of `names`, which must be all that the node says besides its type."""
    for key, value in node.items():
        if key not in ("type", *names) and value != _IDLE_OPTIONS.get(key):
            raise Error(ErrorCode.UNSUPPORTED, f"{place}.{key} is not supported")
    for name in names:
        if name not in node:
            raise invalid(f"{place}.{name} is missing")
    return [node[name] for name in names]
