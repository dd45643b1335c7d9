"""Narrows each part of Pydantic's JSON Schema by the core schema that it was made from."""

from __future__ import annotations

import zoneinfo
from collections.abc import Callable
from typing import Any

from pydantic import PydanticUserError
from pydantic.json_schema import GenerateJsonSchema

from logitd._pydantic import numbers, strings, times
from logitd._pydantic.parts import Part, refuse
from logitd.errors import invalid

_MAPPINGS = {"dict", "ordered-dict", "counter", "frozendict"}
_RECORDS = {"model-fields", "typed-dict", "dataclass-args"}
_SCALARS = ["string", "number", "boolean", "null"]
_NEEDS_A_DISK = {"file-path": "FilePath", "directory-path": "DirectoryPath"}
_NARROWERS: dict[str, Callable[[Part, Part], Part]] = {
    "str": strings.text,
    "bytes": strings.binary,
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

    def build_schema_type_to_method(self) -> Any:
        def narrowing(method: Callable[[Any], Part]) -> Callable[[Any], Part]:
            return lambda core: self._narrow(core, method(core))

        methods = super().build_schema_type_to_method()
        return {kind: narrowing(method) for kind, method in methods.items()}

    def generate_inner(self, schema: Any) -> Part:
        """Pydantic's own validators show only in the format, which is added last."""
        part = super().generate_inner(schema)
        name = part.get("format")
        if name in _NEEDS_A_DISK:
            raise refuse(_NEEDS_A_DISK[name], "is valid only if it exists")
        if name == "zoneinfo":
            return {"enum": sorted(zoneinfo.available_timezones())}
        is_validated = schema["type"].startswith("function") or "lax_schema" in schema
        return strings.validated(schema, part) if is_validated else part

    def _narrow(self, core: Part, part: Part) -> Part:
        kind = core["type"]
        if kind == "str":
            core = {"strip_whitespace": self._config.str_strip_whitespace, **core}
        if kind == "int" and core.get("strict", self._config.strict):
            return {"format": "int", **part}  # which is never written as 2.0
        if kind in _NARROWERS:
            return _NARROWERS[kind](core, part)
        if kind in _MAPPINGS and "keys_schema" in core:
            return self._mapping(core, part)
        if kind == "json" and self.mode == "validation":
            raise refuse("Json", "is a string that holds JSON")
        if kind in ("set", "frozenset") and not part.get("items"):
            return {**part, "items": {"type": _SCALARS}}  # a list or a dict has no hash
        if kind == "tagged-union" and "discriminator" in part:
            # Under a condition the tag is required, and yet keeps no order.
            return {**part, "anyOf": [{"required": [part["discriminator"]["propertyName"]]}]}
        has_no_fields = kind in _RECORDS and not part.get("properties")
        if has_no_fields and self.closes and self._config.extra != "allow":
            return {"additionalProperties": False, **part}
        return part

    def _mapping(self, core: Part, part: Part) -> Part:
        patterns = part.get("patternProperties", {})
        values = next(iter(patterns.values()), part.get("additionalProperties", True))
        others = {key: value for key, value in part.items() if key != "patternProperties"}
        keys = self._as_keys(self.generate_inner(core["keys_schema"]))
        return {**others, "propertyNames": keys, "additionalProperties": values}

    def _as_keys(self, part: Part) -> Part:
        """The strings that Pydantic reads as such values."""
        part = self.resolve_ref_schema(part)
        if "anyOf" in part:
            return {"anyOf": [self._as_keys(branch) for branch in part["anyOf"]]}
        if "enum" in part or "const" in part:
            values = part["enum"] if "enum" in part else [part["const"]]
            return {"enum": [str(each) for each in values]}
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
