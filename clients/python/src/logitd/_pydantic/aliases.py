"""Lets each field of an object come under any one of the keys that Pydantic reads it from.

The service does that for a field whose keys are its own. A key that several fields read gives its
value to each that has no earlier key in the object, so those fields take a branch for each way to
write them.
"""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from logitd._pydantic import records
from logitd._pydantic.parts import Part, also, refuse, without

_MOST_WAYS = 256


class _Field(NamedTuple):
    keys: list[str]
    """Pydantic reads the first that an object has."""
    shown: str
    """The one in its schema."""
    is_required: bool
    schema: Part


def for_every_reader(
    core: Part, part: Part, config: Part, schema_of: Callable[[Part], Part]
) -> Part:
    """A schema has one field's type for each key. But a second field may be shown under that key,
    or read a piece of its value through an `AliasPath`."""
    shown, required = part.get("properties", {}), part.get("required", ())
    readers: dict[str, list[Part]] = {}
    conditions = []
    for name, field in records.fields_of(core).items():
        earlier: list[str] = []
        for head, *rest in records.paths_of(name, field, config):
            if head in shown and rest and not any(key in required for key in earlier):
                reads = _at_path(name, [head, *rest], schema_of(field))
                conditions.append({"anyOf": [reads, *({"required": [key]} for key in earlier)]})
            elif not rest:
                earlier.append(head)
        if (key := next((each for each in earlier if each in shown), None)) is not None:
            readers.setdefault(key, []).append(field)
    shared = {
        key: {"allOf": list(map(schema_of, fields))}
        for key, fields in readers.items()
        if len(fields) > 1
    }
    return also({**part, "properties": shown | shared} if shared else part, *conditions)


def _at_path(name: str, path: list[Any], part: Part) -> Part:
    """If a value has anything there. Keys are patterns, which close no object."""
    for step in reversed(path):
        if isinstance(step, str):
            part = {"patternProperties": {f"^{re.escape(step)}$": part}}
        elif step >= 0:
            part = {"prefixItems": [*[True] * step, part]}
        else:
            raise refuse(f'field "{name}"', "is read from the end of another field's list")
    return part


def spellings(core: Part, part: Part, config: Part) -> Part:
    if "properties" not in part:
        return part
    fields = list(_shown_fields(core, part, config))
    part = {**part, "properties": part["properties"] | _unshown_keys(core, part, config)}
    readers = Counter(key for field in fields for key in field.keys)
    sharing = [field for field in fields if any(readers[key] > 1 for key in field.keys)]
    part = _with_aliases(part, [field for field in fields if field not in sharing])
    if not sharing:
        return part
    choices = [field.keys if field.is_required else [*field.keys, None] for field in sharing]
    if math.prod(map(len, choices)) > _MOST_WAYS:
        return _with_few_shared(part, sharing, readers)
    ways = [list(zip(sharing, keys, strict=True)) for keys in itertools.product(*choices)]
    return {"type": "object", "anyOf": [_written(part, way) for way in ways if _is_read_so(way)]}


def _shown_fields(core: Part, part: Part, config: Part) -> Iterator[_Field]:
    under: dict[str, list[list[str]]] = {}
    for name, field in records.fields_of(core).items():
        keys = list(dict.fromkeys(records.keys_of(name, field, config)))
        if (shown := next((key for key in keys if key in part["properties"]), None)) is not None:
            under.setdefault(shown, []).append(keys)
    for shown, fields in under.items():
        schema = part["properties"][shown]
        schemas = schema["allOf"] if len(fields) > 1 else [schema]  # see for_every_reader
        for keys, own in zip(fields, schemas, strict=True):
            yield _Field(keys, shown, shown in part.get("required", ()), own)


def _unshown_keys(core: Part, part: Part, config: Part) -> Part:
    """An open object would take any value under a key that Pydantic reads and the schema omits."""
    read: list[str] = []
    for name, field in records.fields_of(core).items():
        # A union reads its tag under the field's name first, whatever the alias.
        read += [name, *(path[0] for path in records.paths_of(name, field, config))]
    return {key: False for key in read if key not in part["properties"]}


def _with_aliases(part: Part, fields: list[_Field]) -> Part:
    aliases = part.get("x-logitd-aliases", {}) | {
        key: field.shown
        for field in fields
        for key in field.keys
        if key != field.shown and part["properties"][key] is False
    }
    return {**part, "x-logitd-aliases": aliases} if aliases else part


def _is_read_so(way: list[tuple[_Field, str | None]]) -> bool:
    """Each field comes with the key that it is to be read from, or with None to be left out."""
    written = {key for _, key in way}
    return all(key == next(filter(written.__contains__, field.keys), None) for field, key in way)


def _written(part: Part, way: list[tuple[_Field, str | None]]) -> Part:
    shown, required = part["properties"], []
    properties: Part = {}
    for name in shown:
        keys = [key for field, key in way if field.shown == name]
        for key in keys or [name]:
            if key is not None and name in part.get("required", ()) and key not in required:
                required.append(key)
                properties[key] = shown[name]
    properties |= without(shown, *properties)
    properties |= {key: False for field, _ in way for key in field.keys}
    written = list(dict.fromkeys(key for _, key in way if key is not None))
    for key in written:
        properties[key] = {"allOf": [field.schema for field, own in way if own == key]}
    # Under a condition a key is required, and yet keeps no order.
    present = {"anyOf": [{"required": written}]}
    return also({**part, "properties": properties, "required": required}, present)


def _with_few_shared(part: Part, fields: list[_Field], readers: Counter[str]) -> Part:
    """A shared key comes only if the schema shows it, and suits each field that may read it."""
    shown, conditions, narrowed = part["properties"], [], []
    for field in fields:
        others = [key for key in field.keys if key != field.shown and shown[key] is not False]
        before = field.keys[: field.keys.index(others[0])] if others else field.keys
        own = [key for key in before if readers[key] == 1 and readers[field.shown] == 1]
        narrowed.append(field._replace(keys=own))
        if others and not field.is_required:
            conditions.append({"properties": dict.fromkeys(others, shown[field.shown])})
    return also(_with_aliases(part, narrowed), *conditions)
