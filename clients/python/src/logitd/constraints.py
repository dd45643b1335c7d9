"""What a sequence's text must be. The service compiles a constraint when a sequence is opened."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from logitd import _checks as checks
from logitd.errors import invalid
from logitd.v1 import constraint_pb2

_KEY_ORDERS = {"schema": constraint_pb2.KEY_ORDER_SCHEMA, "any": constraint_pb2.KEY_ORDER_ANY}
_WHITESPACES = {
    "bounded": constraint_pb2.WHITESPACE_BOUNDED,
    "compact": constraint_pb2.WHITESPACE_COMPACT,
}


class Constraint:
    """The base of all constraints. One may be used for any number of sequences."""

    def __init__(self, **fields: Any) -> None:
        self._message = constraint_pb2.Constraint(**fields)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {' '.join(str(self._message).split())}>"


class Choice(Constraint):
    """Exactly one of some strings."""

    def __init__(self, strings: Iterable[str | bytes]) -> None:
        super().__init__(choice={"strings": checks.items("strings", strings, checks.text)})


class Regex(Constraint):
    """Text that a regular expression matches as a whole."""

    def __init__(self, pattern: str | bytes) -> None:
        super().__init__(regex={"pattern": checks.text("pattern", pattern)})


class Grammar(Constraint):
    """Text that the `root` rule of a GBNF or EBNF grammar derives."""

    def __init__(self, text: str | bytes) -> None:
        super().__init__(grammar={"text": checks.text("text", text)})


class JsonSchema(Constraint):
    """One JSON value that is valid under a schema; without a schema, any JSON.

    `schema` is a dict, a bool, JSON text, or a Pydantic model or TypeAdapter. With a `style`
    such as "qwen_xml", the value is written as that model writes a call's arguments.
    """

    def __init__(
        self,
        schema: Any = True,
        key_order: Literal["schema", "any"] = "schema",
        *,
        whitespace: Literal["bounded", "compact"] = "bounded",
        style: str = "json",
    ) -> None:
        super().__init__(
            json_schema=constraint_pb2.JsonSchema(
                schema=_schema_text(schema),
                key_order=checks.one_of("key_order", key_order, _KEY_ORDERS),
                whitespace=checks.one_of("whitespace", whitespace, _WHITESPACES),
                style="" if style == "json" else checks.instance("style", style, str, "a str"),
            )
        )


def _schema_text(schema: Any) -> bytes:
    if isinstance(schema, str | bytes):
        return checks.text("schema", schema)
    if hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    elif hasattr(schema, "json_schema"):
        schema = schema.json_schema()
    if not isinstance(schema, Mapping | bool):
        raise checks.wrong("schema", schema, "a dict, a bool, JSON text or a Pydantic model")
    try:
        return json.dumps(schema, separators=(",", ":"), allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"schema cannot be written as JSON: {error}") from None


class Tag:
    """One kind of span: `begin`, the content, then `end`. Content of None is free text."""

    def __init__(
        self,
        begin: str | bytes,
        content: Choice | Regex | Grammar | JsonSchema | None,
        end: str | bytes,
    ) -> None:
        if not isinstance(content, Choice | Regex | Grammar | JsonSchema | None):
            raise checks.wrong("content", content, "a Choice, Regex, Grammar, JsonSchema or None")
        self._message = constraint_pb2.Tag(
            begin=checks.text("begin", begin), end=checks.text("end", end), **_fields(content)
        )


class Tags(Constraint):
    """Free text with constrained spans in it, such as tool calls.

    Once the text holds a trigger, it must go on as one of the tags that begin that way. Without
    triggers, each tag's begin is one.
    """

    def __init__(
        self,
        tags: Iterable[Tag],
        triggers: Iterable[str | bytes] = (),
        *,
        at_least_one: bool = False,
        stop_after_first: bool = False,
    ) -> None:
        listed = checks.items("tags", tags, lambda at, tag: checks.instance(at, tag, Tag, "a Tag"))
        super().__init__(
            tags=constraint_pb2.Tags(
                tags=[tag._message for tag in listed],
                triggers=checks.texts("triggers", triggers),
                at_least_one=checks.flag("at_least_one", at_least_one),
                stop_after_first=checks.flag("stop_after_first", stop_after_first),
            )
        )


class Reasoning(Constraint):
    """Free text up to `end`, and then the answer, which is free too if it is None.

    `begin` is empty when the prompt has opened the reasoning already. Once the output has `budget`
    tokens, what is missing of `end` is forced.
    """

    def __init__(
        self,
        answer: Constraint | None = None,
        *,
        begin: str | bytes = "",
        end: str | bytes = "</think>",
        budget: int | None = None,
    ) -> None:
        if isinstance(answer, Reasoning) or not isinstance(answer, Constraint | None):
            raise checks.wrong("answer", answer, "another kind of constraint, or None")
        reasoning = constraint_pb2.Reasoning(
            begin=checks.text("begin", begin),
            end=checks.text("end", end),
            budget=None if budget is None else checks.count("budget", budget),
        )
        super().__init__(reasoning=reasoning, **_fields(answer))


def _fields(inner: Constraint | None) -> dict[str, Any]:
    """A constraint's kind, as a keyword of the message that holds it."""
    if inner is None:
        return {}
    return {field.name: value for field, value in inner._message.ListFields()}
