"""What a sequence's text must be. The service compiles a constraint when a sequence is opened."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any, Literal

from logitd import _checks as checks
from logitd.errors import Error, ErrorCode, invalid
from logitd.v1 import constraint_pb2

_KEY_ORDERS = {
    "required": constraint_pb2.KEY_ORDER_UNSPECIFIED,
    "schema": constraint_pb2.KEY_ORDER_SCHEMA,
    "any": constraint_pb2.KEY_ORDER_ANY,
}
_WHITESPACES = {
    "bounded": constraint_pb2.WHITESPACE_BOUNDED,
    "compact": constraint_pb2.WHITESPACE_COMPACT,
}
_MAX_DEPTH = 256


class Constraint:
    """The base of all constraints. One may be used for any number of sequences."""

    _depth = 1
    _follows_clock = False  # some part has a type such as FutureDate, whose schema moves on

    def __init__(self, **fields: Any) -> None:
        self._fields = fields

    @property
    def _message(self) -> constraint_pb2.Constraint:
        return self._flatten() if self._follows_clock else self._lasting_message

    @cached_property
    def _lasting_message(self) -> constraint_pb2.Constraint:
        return self._flatten()

    def _flatten(self) -> constraint_pb2.Constraint:
        return constraint_pb2.Constraint(**self._node(_Nodes()))

    def _node(self, nodes: _Nodes) -> dict[str, Any]:
        """The fields of its node, once `nodes` has its children."""
        return self._fields

    def __bytes__(self) -> bytes:
        """Its message in the protocol, which `logitd check --constraint` reads."""
        return self._message.SerializeToString()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {' '.join(str(self._message).split())}>"


class _Nodes:
    """A composition's flat list, in which a part that is used twice is one node."""

    def __init__(self) -> None:
        self.message = constraint_pb2.Constraint()
        self._indexes: dict[Constraint, int] = {}

    def add(self, part: Constraint) -> int:
        if part not in self._indexes:
            fields = check_part("a part", part)._node(self)
            self.message.composition.nodes.add(**fields)
            self._indexes[part] = len(self._indexes)
        return self._indexes[part]


class Composed(Constraint):
    """The base of the constraints that are sent as a list of nodes."""

    def __init__(self, children: Iterable[Constraint] = (), **fields: Any) -> None:
        super().__init__(**fields)
        self._children = tuple(children)
        self._depth = 1 + max((child._depth for child in self._children), default=0)
        if self._depth > _MAX_DEPTH:
            raise Error(ErrorCode.LIMIT_EXCEEDED, f"parts are nested more than {_MAX_DEPTH} deep")
        self._follows_clock = any(child._follows_clock for child in self._children)

    def _flatten(self) -> constraint_pb2.Constraint:
        nodes = _Nodes()
        nodes.add(self)
        return nodes.message

    def _node(self, nodes: _Nodes) -> dict[str, Any]:
        return {**self._fields, "children": list(map(nodes.add, self._children))}


def check_part(name: str, value: Any) -> Constraint:
    """A constraint that can be a part of another. A string is a literal."""
    if isinstance(value, str | bytes):
        return Composed(literal=checks.text(name, value))
    if not isinstance(value, Constraint) or "catalog" in value._fields:
        raise checks.wrong(name, value, "a string, or a constraint other than a catalog")
    return value


class Choice(Constraint):
    """Exactly one of some strings."""

    def __init__(self, strings: Iterable[str | bytes]) -> None:
        super().__init__(choice={"strings": checks.items("strings", strings, checks.text)})


class Regex(Constraint):
    """Text that a regular expression matches as a whole."""

    def __init__(self, pattern: str | bytes) -> None:
        super().__init__(regex={"pattern": checks.text("pattern", pattern)})


class Grammar(Constraint):
    """Text that the `root` rule of a GBNF or EBNF grammar derives. `style` is as for `Lark`."""

    def __init__(self, text: str | bytes, *, style: str | None = None) -> None:
        super().__init__(grammar=_grammar_fields(text, style))


class Lark(Constraint):
    """Text that the `start` rule of a Lark grammar derives, as llguidance reads one.

    With a `style`, "json" or "qwen_xml", the text stands as a call's one argument, "input".
    """

    def __init__(self, text: str | bytes, *, style: str | None = None) -> None:
        super().__init__(grammar={**_grammar_fields(text, style), "syntax": "GRAMMAR_SYNTAX_LARK"})


def _grammar_fields(text: str | bytes, style: str | None) -> dict[str, Any]:
    name = None if style is None else checks.instance("style", style, str, "a str")
    return {"text": checks.text("text", text), "style": name}


class JsonSchema(Constraint):
    """One JSON value that is valid under a schema; without a schema, any JSON.

    `schema` is a dict, a bool, JSON text, or a Pydantic model or TypeAdapter. With a `style`
    such as "qwen_xml", the value is written as that model writes a call's arguments.

    `key_order` says which keys keep the schema's order. With `closed`, an object that has
    `properties` takes no keys that the schema is silent on; that is the default for Pydantic's
    types alone. With `narrow`, a bounded number has no exponent, an integer has only digits, and
    an indent is at most four.
    """

    def __init__(
        self,
        schema: Any = True,
        key_order: Literal["required", "schema", "any"] = "required",
        *,
        whitespace: Literal["bounded", "compact"] = "bounded",
        style: str = "json",
        closed: bool | None = None,
        narrow: bool = False,
    ) -> None:
        is_type = hasattr(schema, "model_json_schema") or hasattr(schema, "json_schema")
        closed = is_type if closed is None else checks.flag("closed", closed)
        written, self._follows_clock = (
            _schema_of_type(schema, closed) if is_type else (schema, False)
        )
        self._type = schema if self._follows_clock else None
        super().__init__(
            json_schema=constraint_pb2.JsonSchema(
                closed=closed,
                narrow=checks.flag("narrow", narrow),
                schema=_schema_text(written),
                key_order=checks.one_of("key_order", key_order, _KEY_ORDERS),
                whitespace=checks.one_of("whitespace", whitespace, _WHITESPACES),
                style="" if style == "json" else checks.instance("style", style, str, "a str"),
            )
        )

    def _node(self, nodes: _Nodes) -> dict[str, Any]:
        if not self._follows_clock:
            return self._fields
        from logitd._pydantic.times import this_minute

        message = copy.copy(self._fields["json_schema"])
        message.schema = _schema_text_at(this_minute(), self._type, message.closed)
        return {"json_schema": message}


@lru_cache(maxsize=64)
def _schema_text_at(_minute: object, kind: Any, closed: bool) -> bytes:
    return _schema_text(_schema_of_type(kind, closed)[0])


def _schema_of_type(kind: Any, closed: bool) -> tuple[Any, bool]:
    """Its schema, and whether that depends on the present."""
    write = getattr(kind, "model_json_schema", None) or kind.json_schema
    if not hasattr(kind, "__pydantic_core_schema__") and not hasattr(kind, "core_schema"):
        return write(), False
    from logitd._pydantic.generator import schema_from  # Pydantic is no dependency

    return schema_from(write, closed)


def _schema_text(schema: Any) -> bytes:
    if not isinstance(schema, Mapping | bool | str | bytes):
        raise checks.wrong("schema", schema, "a dict, a bool, JSON text or a Pydantic model")
    return json_text("schema", schema)


def json_text(name: str, value: Any) -> bytes:
    """Takes a value, or its JSON."""
    if isinstance(value, str | bytes):
        return checks.text(name, value)
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"{name} cannot be written as JSON: {error}") from None


class Tag:
    """One kind of span: `begin`, the content, then `end`. Content of None is free text."""

    def __init__(self, begin: str | bytes, content: Constraint | None, end: str | bytes) -> None:
        if not isinstance(content, Constraint | None):
            raise checks.wrong("content", content, "a constraint, such as a JsonSchema, or None")
        self._content = None if content is None else check_part("content", content)
        self._fields = {"begin": checks.text("begin", begin), "end": checks.text("end", end)}

    def _is_flat(self) -> bool:
        """Whether the protocol's `Tag` has a field for its content."""
        known = constraint_pb2.Tag.DESCRIPTOR.fields_by_name
        content = self._content
        return content is None or (
            not isinstance(content, Composed) and all(name in known for name in content._fields)
        )

    def _encode(self, nodes: _Nodes) -> dict[str, Any]:
        if self._content is None:
            return self._fields
        if self._is_flat():
            return {**self._fields, **self._content._node(nodes)}
        return {**self._fields, "node": nodes.add(self._content)}


class Tags(Composed):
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
        self._tags = checks.items(
            "tags", tags, lambda at, tag: checks.instance(at, tag, Tag, "a Tag")
        )
        super().__init__(
            [tag._content for tag in self._tags if tag._content and not tag._is_flat()],
            triggers=checks.texts("triggers", triggers),
            at_least_one=checks.flag("at_least_one", at_least_one),
            stop_after_first=checks.flag("stop_after_first", stop_after_first),
        )
        self._follows_clock = any(
            tag._content._follows_clock for tag in self._tags if tag._content is not None
        )

    def _flatten(self) -> constraint_pb2.Constraint:
        return super()._flatten() if self._children else Constraint._flatten(self)

    def _node(self, nodes: _Nodes) -> dict[str, Any]:
        return {"tags": {**self._fields, "tags": [tag._encode(nodes) for tag in self._tags]}}


class Reasoning(Composed):
    """Free text up to `end`, and then the answer, which is free too if it is None.

    `begin` is empty when the prompt has opened the reasoning already. Once the thought has `budget`
    tokens, what is missing of `end` is forced. With `optional`, the answer may come alone.
    """

    def __init__(
        self,
        answer: Constraint | None = None,
        *,
        begin: str | bytes = "",
        end: str | bytes = "</think>",
        budget: int | None = None,
        optional: bool = False,
    ) -> None:
        if isinstance(answer, Reasoning) or not isinstance(answer, Constraint | None):
            raise checks.wrong("answer", answer, "another kind of constraint, or None")
        self._answer = answer
        reasoning = constraint_pb2.Reasoning(
            begin=checks.text("begin", begin),
            end=checks.text("end", end),
            budget=None if budget is None else checks.count("budget", budget),
            is_optional=checks.flag("optional", optional),
        )
        super().__init__([answer or Composed(text={"any_special": True})], reasoning=reasoning)

    def _flatten(self) -> constraint_pb2.Constraint:
        message = constraint_pb2.Constraint(**self._fields)
        if self._answer is not None:
            message.MergeFrom(self._answer._message)
        return message
