"""Tool calling: an OpenAI request, or XGrammar's structural tag, as a constraint."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from logitd import _checks as checks
from logitd._openapi import with_nulls
from logitd._tool_formats import FORMATS, Format, Spelling, Turn, after_prose, as_bare_json
from logitd.composition import Concat, Named, OneOf, Repeat
from logitd.constraints import Composed, Constraint, JsonSchema, Lark, json_text
from logitd.errors import Error, ErrorCode, invalid

_Json = Mapping[str, Any]

_SCHEMA_KEYS = ("input_schema", "inputSchema", "args_schema", "schema", "arguments", "args")
_NO_PARAMETERS = {"type": "object", "additionalProperties": False}


def from_structural_tag(description: Any) -> Constraint:
    """Takes a dict, JSON text or XGrammar's own object. The service reads it, as XGrammar would."""
    if hasattr(description, "model_dump_json"):
        description = description.model_dump_json(by_alias=True)
    if not isinstance(description, Mapping | str | bytes):
        raise checks.wrong("structural_tag", description, "a dict, JSON text or a StructuralTag")
    return Constraint(structural_tag=json_text("structural_tag", description))


class Tools(Composed):
    """A model's turn under the tools of an OpenAI request, whose fields it takes as they come.

    `format` is "hermes", "qwen3", "llama3", "qwen3_coder" or "harmony". `Sequence.message` then
    gives the reasoning, the content and the calls.
    """

    def __init__(
        self,
        tools: Iterable[Any] | None,
        format: str = "hermes",
        *,
        tool_choice: Any = None,
        parallel_tool_calls: bool | None = None,
        response_format: Any = None,
        reasoning_budget: int | None = None,
    ) -> None:
        family = _format_named(format)
        if reasoning_budget is not None and family.frame in (after_prose, as_bare_json):
            raise invalid(
                f"the format {format!r} has no reasoning, so it takes no reasoning_budget"
            )
        mode, schemas = _choose(tool_choice, _read_tools(tools or (), family))
        is_parallel = mode != "named" and (
            parallel_tool_calls is None or checks.flag("parallel_tool_calls", parallel_tool_calls)
        )
        turn = Turn(
            _calls(family, schemas, is_parallel) if schemas else None,
            list(schemas),
            mode == "auto",
            _read_response_format(response_format),
            is_parallel,
            reasoning_budget,
        )
        super().__init__([family.frame(family, turn)], sequence={})


def _format_named(name: str) -> Format:
    """Each engine has its own way to write "Qwen3-Coder"."""

    def letters(text: str) -> str:
        return re.sub(r"[-_ ]", "", text).lower()

    wanted = letters(checks.instance("format", name, str, "a string"))
    known = next((each for each in FORMATS if letters(each) == wanted), name)
    return checks.one_of("format", known, FORMATS)


def _calls(family: Format, schemas: Mapping[str, Constraint], is_parallel: bool) -> Constraint:
    parts = [(Named("name", name), Named("arguments", each)) for name, each in schemas.items()]

    def spelt(spelling: Spelling) -> Constraint:
        middle = Concat(spelling.middle)
        tool = OneOf(*(Concat(name, middle, arguments) for name, arguments in parts))
        return Concat(spelling.begin, tool, spelling.end)

    call = Named("tool_call", OneOf(*map(spelt, family.spellings)))
    return Concat(call, Repeat(Concat(family.separator, call))) if is_parallel else call


def _object(place: str, value: Any) -> _Json:
    """OpenAI's own classes are Pydantic models."""
    if hasattr(value, "model_dump") and not isinstance(value, type):
        value = value.model_dump(by_alias=True, exclude_none=True)
    if not isinstance(value, Mapping):
        raise checks.wrong(place, value, "an object")
    return value


def _unwrap(place: str, value: Any, *kinds: str) -> tuple[str, _Json]:
    """Chat Completions put an object's fields under its type's name, and Responses beside it."""
    fields = _object(place, value)
    kind = fields.get("type", kinds[0])
    if kind not in kinds:
        message = f"{place}.type is {kind!r}; it must be one of {', '.join(kinds)}"
        raise Error(ErrorCode.UNSUPPORTED, message)
    return kind, _object(f"{place}.{kind}", fields.get(kind, fields))


def _name_in(place: str, fields: _Json) -> str:
    name = fields.get("name")
    if not isinstance(name, str) or not name:
        raise checks.wrong(f"the name of {place}", name, "a string that is not empty")
    return name


def _read_tools(tools: Iterable[Any], family: Format) -> dict[str, Constraint]:
    schemas: dict[str, Constraint] = {}

    def read(place: str, tool: Any) -> None:
        kind, fields = _unwrap(place, tool, "function", "custom")
        name = _name_in(place, fields)
        _check_shape(place, _object(place, tool), fields)
        if name in schemas:
            raise invalid(f"{place} has the name {name!r}, as an earlier tool does")
        if any(each in family.unspellable or each < " " for each in name):
            raise invalid(f"{place} has the name {name!r}, which this format cannot spell")
        schemas[name] = (_input if kind == "custom" else _parameters)(place, fields, family.style)

    checks.items("tools", tools, read)
    return schemas


def _check_shape(place: str, tool: _Json, function: _Json) -> None:
    """Other keys are notes for the model, but these were meant to bind it."""
    for key in ("parameters", "strict"):
        if tool.get(key) and key not in function:
            raise invalid(f'{place} has "{key}" beside its function; move that inside')
    for key, value in function.items():
        closes = key == "additionalProperties" and value is False
        if closes or (key in ("properties", "required") and value):
            raise invalid(f'{place} has "{key}" outside its "parameters"; move that inside')
        if function.get("parameters") is not None or not isinstance(value, Mapping):
            continue
        if key in _SCHEMA_KEYS or get_close_matches(str(key).lower(), ["parameters"]):
            raise invalid(f'{place} is not in OpenAI\'s shape; rename {key!r} to "parameters"')


def _is_described(key: Any, value: Any) -> bool:
    """As in {"city": "its name"}, which the service would take for a note beside the type."""
    is_keyword = key in ("type", "title", "description") or str(key).startswith(("$", "x-"))
    return isinstance(value, str) and not is_keyword


def _parameters(place: str, function: _Json, style: str) -> Constraint:
    schema = function.get("parameters")
    if schema is None:
        schema = _NO_PARAMETERS
    elif isinstance(schema, Mapping):
        kinds = schema.get("type", "object")
        if "object" not in (kinds if isinstance(kinds, list | tuple) else [kinds]):
            raise invalid(f'{place} has parameters of the type {kinds!r}; it must be "object"')
        if schema and all(_is_described(*member) for member in schema.items()):
            raise invalid(f'{place} only names its parameters; give their schemas in "properties"')
        schema = with_nulls(json_text("schema", {**schema, "type": "object"}))
    elif isinstance(schema, str | bytes | bool):
        raise checks.wrong(f"the parameters of {place}", schema, "an object")
    return JsonSchema(schema, style=style, closed=True if function.get("strict") else None)


def _input(place: str, custom: _Json, style: str) -> Constraint:
    """These models know only functions, so a custom tool's text is the argument "input"."""
    kind, form = _unwrap(f"{place}.format", custom.get("format") or {}, "text", "grammar")
    if kind == "text":
        text = {"properties": {"input": {"type": "string"}}, "required": ["input"]}
        return JsonSchema({**_NO_PARAMETERS, **text}, style=style)
    definition = checks.instance(f"{place}'s definition", form.get("definition"), str, "a str")
    is_lark = checks.one_of(f"{place}'s syntax", form.get("syntax"), {"lark": True, "regex": False})
    return Lark(definition if is_lark else _as_lark(definition), style=style)


def _as_lark(pattern: str) -> str:
    """In a schema, its `.` would take no carriage return. The count keeps lazy loops from ending
    at their shortest match, as Lark's do."""
    escaped = re.sub(r"(?s)(\\.)|/", lambda each: each[1] or r"\/", pattern)
    return f"start: /(?:{escaped}){{1}}/"


def _choose(choice: Any, schemas: dict[str, Constraint]) -> tuple[str, dict[str, Constraint]]:
    """The mode, which is "auto", "required" or "named", and the tools that may be called."""

    def pick(place: str, reference: Any) -> tuple[str, Constraint]:
        name = _name_in(place, _unwrap(place, reference, "function", "custom")[1])
        if name not in schemas:
            raise invalid(f"{place} names {name!r}, which is not among the tools")
        return name, schemas[name]

    place = "tool_choice"
    if choice is not None and not isinstance(choice, str):
        kind, fields = _unwrap(place, choice, "function", "custom", "allowed_tools")
        if kind != "allowed_tools":
            return "named", dict([pick(place, choice)])
        schemas = dict(checks.items(f"{place}.tools", fields.get("tools"), pick))
        place, choice = f"{place}.mode", fields.get("mode")
    modes = {"auto": schemas, "required": schemas, "none": {}}
    allowed = checks.one_of(place, "auto" if choice is None else choice, modes)
    if choice == "required" and not allowed:
        raise invalid(f'{place} is "required", but there is no tool to call')
    return "required" if choice == "required" else "auto", allowed


def _read_response_format(response_format: Any) -> Constraint | None:
    if response_format is None:
        return None
    if isinstance(response_format, Constraint):
        return response_format
    if isinstance(response_format, type):
        return JsonSchema(response_format)
    place = "response_format"
    if "type" not in _object(place, response_format):
        raise invalid(f'{place} has no type; give "text", "json_object" or "json_schema"')
    kind, fields = _unwrap(place, response_format, "text", "json_object", "json_schema")
    if kind == "json_schema":
        if fields.get("schema") is None:
            raise invalid(f'{place} has no "schema"')
        schema = fields["schema"]
        schema = with_nulls(json_text("schema", schema)) if isinstance(schema, Mapping) else schema
        return JsonSchema(schema, closed=True if fields.get("strict") else None)
    return JsonSchema({"type": "object"}) if kind == "json_object" else None
