"""Narrows each part of Pydantic's JSON Schema by the core schema that it was made from."""

from __future__ import annotations

import zoneinfo
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

from pydantic import PydanticUserError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from logitd._pydantic import (
    aliases,
    durations,
    emails,
    late,
    listed,
    numbers,
    records,
    sets,
    strings,
    times,
    urls,
)
from logitd._pydantic.parts import (
    MAPPINGS,
    SCALARS,
    TIMES,
    Part,
    also,
    choices_of,
    in_field,
    refuse,
    without,
)
from logitd.errors import Error, invalid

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
    "float": numbers.floating,
    "decimal": numbers.decimal,
    "fraction": numbers.fraction,
    "complex": numbers.complex_number,
    "date": times.date,
    "time": times.time,
}


def schema_from(write: Callable[..., Part], closed: bool) -> tuple[Part, bool]:
    """The schema, and whether it depends on the present.

    `write` is a model's `model_json_schema` or an adapter's `json_schema`.
    """

    class Generator(_Generator):  # Pydantic takes a class, and keeps its instance to itself
        closes = closed

    try:
        return write(schema_generator=Generator), Generator.follows_clock
    except PydanticUserError as error:
        raise invalid(f"Pydantic has no schema for the type: {error.message}") from None


class _Generator(GenerateJsonSchema):
    closes = False
    follows_clock = False
    _definitions: Mapping[str, Part] = MappingProxyType({})
    _class_config: Part | None = None
    _current_record: Part | None = None

    @property
    def mode(self) -> JsonSchemaMode:
        """The output is to be read, whatever schema a class prefers to show."""
        return "validation"

    def field_is_required(self, field: Any, total: bool) -> bool:
        is_required = super().field_is_required(field, total)
        return is_required or records.has_invalid_default(field, self._settings)

    def build_schema_type_to_method(self) -> Any:
        def narrowing(method: Callable[[Any], Part]) -> Callable[[Any], Part]:
            def narrowed(core: Part) -> Part:
                outer, record = self._class_config, self._current_record
                self._class_config = core.get("config", outer)
                self._current_record = core if core["type"] in records.KINDS else record
                try:
                    return self._narrow(core, method(core))
                except Error as error:
                    name = record and records.name_of(core, record)
                    raise in_field(error, name) if name else error from None
                finally:
                    self._class_config, self._current_record = outer, record

            return narrowed

        methods = super().build_schema_type_to_method()
        return {kind: narrowing(method) for kind, method in methods.items()}

    def definitions_schema(self, schema: Any) -> Part:
        self._definitions = {each["ref"]: each for each in schema["definitions"]}
        return super().definitions_schema(schema)

    def generate_inner(self, schema: Any) -> Part:
        """Most of Pydantic's own validators show only in the format, which is added last."""
        part = super().generate_inner(late.moved_in(self._unshared(schema), self._resolve))
        validator = repr(schema.get("function"))
        for mark, (name, reason) in _BEYOND_SCHEMAS.items():
            if mark in validator:
                raise refuse(name, reason)
        if part.get("format") == "zoneinfo":
            return {"enum": sorted(zoneinfo.available_timezones())}
        is_validated = schema["type"].startswith("function") or "lax_schema" in schema
        return strings.validated(schema, part) if is_validated else part

    @cached_property
    def _first_uses(self) -> dict[str, tuple[Part, Part]]:
        """By reference, with the settings there."""
        return {}

    def _unshared(self, core: Part) -> Part:
        """A TypedDict follows each holder's config, though the schema would define it once."""
        if "ref" not in core or core["type"] in ("model", "enum"):
            return core
        use = core, without(self._settings, "title")
        is_defined = self._definitions.get(core["ref"]) is core
        is_alike = self._first_uses.setdefault(core["ref"], use) == use
        return core if is_defined or is_alike else without(core, "ref")

    def _resolve(self, core: Part) -> Part:
        return self._definitions.get(core.get("schema_ref", ""), core)

    def _followed(self, part: Part) -> Part:
        """The part that a reference of the JSON Schema leads to."""
        while "$ref" in part and (target := self.get_schema_from_definitions(part["$ref"])):
            part = target
        return part

    @property
    def _settings(self) -> Part:
        """Those that the validator has here. A plain dataclass has them from its holder."""
        return dict(self._config.config_dict) if self._class_config is None else self._class_config

    def _narrow(self, core: Part, part: Part) -> Part:
        kind, settings = core["type"], self._settings
        is_strict = bool(core.get("strict", settings.get("strict")))
        if kind == "str":
            return strings.text(core, part, settings)
        if kind == "bytes":
            return strings.binary(part, settings.get("val_json_bytes", "utf8"))
        if kind == "chain":
            if core["steps"][-1].get("cls") is Hashable:
                return {"type": SCALARS}
            checks = list(map(self.generate_inner, late.string_checks(core)))
            if checks and "EmailStr." in repr(core["steps"][0]):
                return also(emails.normalized(part), *map(emails.anchored, checks))
            return also(part, *checks)
        if kind == "is-subclass":
            raise refuse("type", "is a class")
        if kind in ("int", "enum", "literal") and part.get("type") == "integer":
            # It is then never written as 2.0. Models do write that, and callers pass strict=True
            # for a lax class, which refuses it.
            part = {**part, "format": "int"}
        if kind in ("url", "multi-host-url"):
            return urls.url(core, part, is_strict)
        if kind in TIMES:
            return self._temporal(core, part, is_strict)
        if kind in _NARROWERS:
            return _NARROWERS[kind](core, part)
        if kind in MAPPINGS and "keys_schema" in core:
            sets.check_count(core, settings, self._resolve)
            return self._mapping(core, part)
        if kind == "json":
            raise refuse("Json", "is a string that holds JSON")
        if kind in ("set", "frozenset"):
            sets.check_count(core, settings, self._resolve)
            return sets.with_hashes(core, part, self._resolve)
        if kind == "tagged-union":
            return self._tagged(core, part)
        if kind in records.KINDS:
            part = self._record(core, part)
        return aliases.spellings(core, part, settings) if kind in records.CLASSES else part

    def _temporal(self, core: Part, part: Part, is_strict: bool) -> Part:
        kind, settings = core["type"], self._settings
        type(self).follows_clock |= "now_op" in core
        if kind == "timedelta":
            text = durations.text(core, part)
            return text if is_strict else {"anyOf": [text, durations.seconds(core)]}
        if kind == "datetime":
            text = times.moment(core, part, is_strict)
        else:
            text = _NARROWERS[kind](core, part)
        if is_strict or settings.get("val_temporal_unit") == "milliseconds":
            return text
        writes_seconds = settings.get("ser_json_temporal") == "seconds"
        return times.with_seconds(core, text) if writes_seconds else text

    def _tagged(self, core: Part, part: Part) -> Part:
        """The tag picks the choice, whether or not a value would fit another."""
        part = {**without(part, "oneOf"), "anyOf": part["oneOf"]} if "oneOf" in part else part
        tag = core["discriminator"]
        if callable(tag):
            return part
        keys = records.keys_of("", {"validation_alias": tag}, {})
        # Under a condition the tag is required, and yet keeps no order.
        return also(part, {"anyOf": [{"required": [key]} for key in keys]}) if keys else part

    def _record(self, core: Part, part: Part) -> Part:
        for name, field in records.fields_of(core).items():
            keys = records.keys_of(name, field, self._settings)
            if field.get("init") is False:  # a dataclass sets it itself
                part = {**part, "properties": without(part["properties"], *keys)}
                part["required"] = [key for key in part.get("required", ()) if key not in keys]
                continue
            if not keys:
                raise refuse(f'field "{name}"', "is read only through an AliasPath")
            is_shown = any(key in part.get("properties", ()) for key in keys)
            if not is_shown and self.field_is_required(field, core.get("total", True)):
                raise refuse(f'field "{name}"', "is required, and yet left out of the schema")
        part = aliases.for_every_reader(core, part, self._settings, self.generate_inner)
        if not part.get("properties") and self.closes and self._config.extra != "allow":
            return {"additionalProperties": False, **part}
        return part

    def _mapping(self, core: Part, part: Part) -> Part:
        patterns = part.get("patternProperties", {})
        values = next(iter(patterns.values()), part.get("additionalProperties", True))
        others = without(part, "patternProperties")
        keys = self._keys(core["keys_schema"])
        return {**others, "propertyNames": keys, "additionalProperties": values}

    def _keys(self, given: Part) -> Part:
        core = self._resolve(given)
        if core["type"] == "nullable":
            return self._keys(core["schema"])
        if core["type"] == "union":
            return {"anyOf": [self._keys(each) for each in choices_of(core)]}
        part = self._followed(self.generate_inner(given))
        if "NameEmail._validate" in repr(core):
            raise refuse("dict", "has keys of the type NameEmail, which has no hash")
        if core["type"] in ("decimal", *TIMES) and "type" not in part:
            texts = [each for each in part["anyOf"] if each["type"] == "string"]
            part = texts[0]
        is_listed = core["type"] in ("enum", "literal")
        return listed.keys(core, part) if is_listed else self._as_keys(part)

    def _as_keys(self, part: Part) -> Part:
        """The strings that Pydantic reads as such values."""
        part = self._followed(part)
        if "anyOf" in part and "type" not in part:
            keys = {"anyOf": [self._as_keys(branch) for branch in part["anyOf"]]}
            return also(keys, *(each for each in part.get("allOf", ()) if "pattern" in each))
        if "enum" in part or "const" in part:
            return {"enum": [str(each) for each in listed.values_of(part)]}
        match part.get("type"):
            case "string" | None:
                return without(part, "title")
            case "boolean":
                return {"enum": ["true", "false"]}
            case "null":
                return {"enum": []}
            case "integer" | "number":
                return numbers.as_keys(part)
            case other:
                raise refuse("dict", f"has keys of the type {other}, which JSON cannot write")
