"""Narrows each part of Pydantic's JSON Schema by the core schema that it was made from."""

from __future__ import annotations

import zoneinfo
from collections.abc import Callable, Hashable, Mapping
from types import MappingProxyType
from typing import Any

from pydantic import PydanticUserError
from pydantic.json_schema import GenerateJsonSchema

from logitd._pydantic import late, listed, numbers, strings, times
from logitd._pydantic.parts import Part, also, choices_of, refuse
from logitd.errors import invalid

_MAPPINGS = {"dict", "ordered-dict", "counter", "frozendict"}
_RECORDS = {"model-fields", "typed-dict", "dataclass-args"}
_SCALARS = ["string", "number", "boolean", "null"]
_WITHOUT_A_HASH = {"list", "set", "deque", "dict", "ordered-dict", "counter", "typed-dict"}
# Pydantic's own validators that no schema can stand for, by a mark in how each prints.
_BEYOND_SCHEMAS = {
    "PathType.validate_file": ("FilePath", "is valid only if it exists"),
    "PathType.validate_directory": ("DirectoryPath", "is valid only if it exists"),
    "PathType.validate_new": ("NewPath", "is valid only if it does not exist"),
    "PathType.validate_socket": ("SocketPath", "is valid only if it exists"),
    "function import_string": ("ImportString", "would import whatever the model names"),
    "PaymentCardNumber.": ("PaymentCardNumber", "has a check digit"),
}
_NARROWERS: dict[str, Callable[[Part, Part], Part]] = {
    "enum": listed.values,
    "literal": listed.values,
    "url": strings.url,
    "multi-host-url": strings.url,
    "float": numbers.floating,
    "decimal": numbers.decimal,
    "fraction": numbers.fraction,
    "complex": numbers.complex_number,
    "date": times.date,
    "datetime": times.moment,
    "time": times.time,
    "timedelta": times.duration,
}


def schema_from(write: Callable[..., Part], closed: bool) -> Part:
    """`write` is a model's `model_json_schema` or an adapter's `json_schema`."""
    try:
        return write(schema_generator=_ClosedGenerator if closed else _Generator)
    except PydanticUserError as error:
        raise invalid(f"Pydantic has no schema for the type: {error.message}") from None


class _Generator(GenerateJsonSchema):
    closes = False
    _definitions: Mapping[str, Part] = MappingProxyType({})

    def build_schema_type_to_method(self) -> Any:
        def narrowing(method: Callable[[Any], Part]) -> Callable[[Any], Part]:
            return lambda core: self._narrow(core, method(core))

        methods = super().build_schema_type_to_method()
        return {kind: narrowing(method) for kind, method in methods.items()}

    def definitions_schema(self, schema: Any) -> Part:
        self._definitions = {each["ref"]: each for each in schema["definitions"]}
        return super().definitions_schema(schema)

    def generate_inner(self, schema: Any) -> Part:
        """Most of Pydantic's own validators show only in the format, which is added last."""
        part = super().generate_inner(late.moved_in(schema, self._resolve))
        validator = repr(schema.get("function"))
        for mark, (name, reason) in _BEYOND_SCHEMAS.items():
            if mark in validator:
                raise refuse(name, reason)
        if part.get("format") == "zoneinfo":
            return {"enum": sorted(zoneinfo.available_timezones())}
        is_validated = schema["type"].startswith("function") or "lax_schema" in schema
        return strings.validated(schema, part) if is_validated else part

    def _resolve(self, core: Part) -> Part:
        return self._definitions.get(core.get("schema_ref", ""), core)

    def _narrow(self, core: Part, part: Part) -> Part:
        kind = core["type"]
        if kind == "str":
            strips, engine = self._config.str_strip_whitespace, self._config.regex_engine
            return strings.text({"strip_whitespace": strips, "regex_engine": engine, **core}, part)
        if kind == "bytes":
            return strings.binary(part, self._config.val_json_bytes)
        if kind == "chain":
            if core["steps"][-1].get("cls") is Hashable:
                return {"type": _SCALARS}
            return also(part, *map(self.generate_inner, late.string_checks(core)))
        if kind == "is-subclass":
            raise refuse("type", "is a class")
        if kind == "int":
            # It is then never written as 2.0, which a call with strict=True would refuse.
            return {"format": "int", **part}
        if kind in _NARROWERS:
            return _NARROWERS[kind](core, part)
        if kind in _MAPPINGS and "keys_schema" in core:
            return self._mapping(core, part)
        if kind == "json" and self.mode == "validation":
            raise refuse("Json", "is a string that holds JSON")
        if kind in ("set", "frozenset"):
            return self._set(core, part)
        if kind == "tagged-union" and "discriminator" in part:
            # Under a condition the tag is required, and yet keeps no order.
            return {**part, "anyOf": [{"required": [part["discriminator"]["propertyName"]]}]}
        return self._record(core, part) if kind in _RECORDS else part

    def _set(self, core: Part, part: Part) -> Part:
        if not part.get("items"):
            return {**part, "items": {"type": _SCALARS}}  # a list or a dict has no hash
        item = self._resolve(core["items_schema"])
        if item["type"] in _WITHOUT_A_HASH or item.get("cls", object).__hash__ is None:
            raise refuse("set", "has items without a hash, such as models that are not frozen")
        return part

    def _record(self, core: Part, part: Part) -> Part:
        fields = core["fields"]
        named = fields if isinstance(fields, dict) else {each["name"]: each for each in fields}
        for name, field in named.items():
            keys = self._names_of(name, field)
            if field.get("init") is False:  # a dataclass sets it itself
                shown = part["properties"].items()
                part = {**part, "properties": {key: each for key, each in shown if key not in keys}}
                part["required"] = [key for key in part.get("required", ()) if key not in keys]
                continue
            if not keys:
                raise refuse(f'field "{name}"', "is read only through an AliasPath")
            is_shown = any(key in part.get("properties", ()) for key in keys)
            if not is_shown and self.field_is_required(field, core.get("total", True)):
                raise refuse(f'field "{name}"', "is required, and yet left out of the schema")
        if not part.get("properties") and self.closes and self._config.extra != "allow":
            return {"additionalProperties": False, **part}
        return part

    def _names_of(self, name: str, field: Part) -> list[str]:
        """Those that Pydantic reads the field from. An alias is a key, a path or several paths."""
        alias = field.get("validation_alias", name)
        if isinstance(alias, str):
            alias = [alias]
        paths = alias if isinstance(alias[0], list) else [alias]
        config = self._config
        by_name = config.validate_by_name or config.populate_by_name
        return [path[0] for path in paths if len(path) == 1] + ([name] if by_name else [])

    def _mapping(self, core: Part, part: Part) -> Part:
        patterns = part.get("patternProperties", {})
        values = next(iter(patterns.values()), part.get("additionalProperties", True))
        others = {key: value for key, value in part.items() if key != "patternProperties"}
        keys = self._keys(core["keys_schema"])
        return {**others, "propertyNames": keys, "additionalProperties": values}

    def _keys(self, given: Part) -> Part:
        core = self._resolve(given)
        if core["type"] == "nullable":
            return self._keys(core["schema"])
        if core["type"] == "union":
            return {"anyOf": [self._keys(each) for each in choices_of(core)]}
        part = self.resolve_ref_schema(self.generate_inner(given))
        is_listed = core["type"] in ("enum", "literal")
        return listed.keys(core, part) if is_listed else self._as_keys(part)

    def _as_keys(self, part: Part) -> Part:
        """The strings that Pydantic reads as such values."""
        part = self.resolve_ref_schema(part)
        if "anyOf" in part:
            return {"anyOf": [self._as_keys(branch) for branch in part["anyOf"]]}
        if "enum" in part or "const" in part:
            return {"enum": [str(each) for each in listed.values_of(part)]}
        match part.get("type"):
            case "string" | None:
                return {key: value for key, value in part.items() if key != "title"}
            case "boolean":
                return {"enum": ["true", "false"]}
            case "null":
                return {"enum": []}
            case "integer" | "number":
                return numbers.as_keys(part)
            case other:
                raise refuse("dict", f"has keys of the type {other}, which JSON cannot write")


class _ClosedGenerator(_Generator):
    closes = True
