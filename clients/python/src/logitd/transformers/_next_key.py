"""Guesses how an object's next member starts, where a JSON schema all but forces that.

Whitespace is free and other keys may come anywhere, so a schema forces little text. But models
write the keys in the schema's order, and space each member as they did the one before. With the
properties `name` and `city`, after `{\\n  "name": "Ann",` the guess is `\\n  "city": "`.

Objects are told apart only by their keys, so references and unions need no resolving. A wrong
guess costs a few positions of one forward pass, and no more.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from logitd.constraints import Constraint

_MEMBER = re.compile(rb'(\s*)("(?:[^"\\]|\\.)*")\s*:(\s*)')
# How much of a member is kept, which is enough for its indent and key.
_MEMBER_BYTES = 256

Properties = dict[bytes, bytes]
"""Each key of an object as JSON, with the quote that opens its value if that is a string."""


@dataclass
class _Level:
    """An object or array that is open."""

    is_object: bool
    name: bytes
    """The key that it is the value of, through any arrays."""
    keys: list[bytes] = field(default_factory=list)
    member: bytes = b""
    """The text since its bracket or last comma."""


class NextKey:
    """Follows one output, which may have prose around its JSON."""

    def __init__(self, constraint: Constraint) -> None:
        objects = list(_objects(constraint))
        self._objects_with: dict[bytes, list[Properties]] = defaultdict(list)
        for properties in objects:
            for key in properties:
                self._objects_with[key].append(properties)
        self._last_named = {b"": objects[0]} if objects else {}
        self._levels: list[_Level] = []
        self._in_string = self._is_escaped = False
        self._indents: dict[tuple[int, bool], bytes] = {}
        """By depth, and by whether the member is its object's first."""
        self._after_colon = b" "

    def read(self, text: bytes) -> None:
        for code in text if self._objects_with else b"":
            self._read_byte(bytes([code]))

    def guess(self) -> bytes:
        if not self._levels or not self._levels[-1].is_object:
            return b""
        level = self._levels[-1]
        written = level.member.lstrip()
        for key, opening in self._keys_to_come(level):
            start = key + b":" + self._after_colon + opening
            if not written and (indent := self._indent(level)).startswith(level.member):
                return indent[len(level.member) :] + start
            if start.startswith(written):
                return start[len(written) :]
        return b""

    def _read_byte(self, byte: bytes) -> None:
        levels = self._levels
        if levels and len(levels[-1].member) < _MEMBER_BYTES:
            levels[-1].member += byte
        if self._in_string:
            self._in_string = self._is_escaped or byte != b'"'
            self._is_escaped = byte == b"\\" and not self._is_escaped
        elif byte in b"{[":
            parent = levels[-1] if levels else _Level(False, b"")
            member = _MEMBER.match(parent.member)
            levels.append(_Level(byte == b"{", member[2] if member else parent.name))
        elif levels and byte == b'"':
            self._in_string = True
        elif levels and byte in b",}]":
            self._end_member(levels[-1])
            if byte != b",":
                levels.pop()

    def _end_member(self, level: _Level) -> None:
        member, level.member = _MEMBER.match(level.member), b""
        if member is None:
            return
        self._indents[len(self._levels), not level.keys], key, self._after_colon = member.groups()
        level.keys.append(key)
        for properties in self._objects_with.get(key, ()):
            if all(each in properties for each in level.keys):
                self._last_named[level.name] = properties
                break

    def _keys_to_come(self, level: _Level) -> list[tuple[bytes, bytes]]:
        """The likeliest first: those after the last one written, and then those it skipped."""
        properties = self._last_named.get(level.name, {})
        listed, written = list(properties.items()), set(level.keys)
        last = level.keys[-1] if level.keys else None
        start = list(properties).index(last) if last in properties else 0
        return [each for each in listed[start:] + listed[:start] if each[0] not in written]

    def _indent(self, level: _Level) -> bytes:
        first = self._indents.get((len(self._levels), True), b"")
        usual = first if b"\n" in first or not level.keys else self._after_colon
        return self._indents.get((len(self._levels), not level.keys), usual)


def _objects(constraint: Constraint) -> Iterator[Properties]:
    """Those that the constraint's schemas describe, outermost first."""
    waiting = deque(_schemas(constraint._message))
    while waiting:
        value = waiting.popleft()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            properties = value.get("properties")
            if isinstance(properties, dict) and properties:
                yield {_spelt(key): _opening(schema) for key, schema in properties.items()}
                value = value | {"properties": list(properties.values())}
            waiting += value.values()


def _schemas(message: Any) -> Iterator[Any]:
    for descriptor, value in message.ListFields():
        if descriptor.name in ("schema", "structural_tag"):
            try:
                yield json.loads(value)
            except (ValueError, RecursionError):
                # The sequence's first step reports a fault in it, with the place.
                continue
        elif descriptor.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _schemas(part)


def _spelt(key: str) -> bytes:
    return json.dumps(key, ensure_ascii=False).encode(errors="backslashreplace")


def _opening(schema: Any) -> bytes:
    return b'"' if isinstance(schema, dict) and schema.get("type") == "string" else b""
