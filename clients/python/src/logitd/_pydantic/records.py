"""The keys from which Pydantic reads the fields of a model, a dataclass or a TypedDict."""

from __future__ import annotations

import re
from typing import Any

from pydantic_core import SchemaValidator, ValidationError

from logitd._pydantic.parts import Part

KINDS = {"model-fields", "typed-dict", "dataclass-args"}
CLASSES = {"model", "typed-dict", "dataclass"}


def fields_of(core: Part) -> dict[str, Any]:
    """Of a record or of its class, past the class's validators. A root model has none."""
    while core["type"] not in KINDS:
        if core.get("root_model") or "schema" not in core:
            return {}
        core = core["schema"]
    fields = core["fields"]
    return fields if isinstance(fields, dict) else {each["name"]: each for each in fields}


def name_of(field: Part, record: Part) -> str | None:
    """As "Class.field", if it is one of the record's."""
    cls = record.get("model_name") or record.get("dataclass_name")
    cls = cls or getattr(record.get("cls"), "__name__", None)
    name = next((name for name, each in fields_of(record).items() if each is field), None)
    return f"{cls}.{name}" if cls and name else name


def paths_of(name: str, field: Part, config: Part) -> list[list[str]]:
    """An alias is a key, a path or several paths."""
    alias = field.get("validation_alias", name) if config.get("validate_by_alias", True) else name
    if isinstance(alias, str):
        alias = [alias]
    paths = alias if isinstance(alias[0], list) else [alias]
    by_name = config.get("validate_by_name") or config.get("populate_by_name")
    return [*paths, [name]] if by_name else paths


def keys_of(name: str, field: Part, config: Part) -> list[str]:
    return [path[0] for path in paths_of(name, field, config) if len(path) == 1]


def has_invalid_default(field: Part, config: Any) -> bool:
    """As far as that shows without running any code of the type's author."""
    core = field["schema"]
    is_checked = core.get("validate_default", config.get("validate_default"))
    if core["type"] != "default" or not is_checked:
        return False
    is_plain = core.get("default_factory", list) in (list, dict, set, frozenset, tuple, str)
    if not is_plain or re.search("'type': '(function-|definition-ref|model|dataclass)", repr(core)):
        return False
    try:
        SchemaValidator(core, config).get_default_value()
    except ValidationError:
        return True
    return False
