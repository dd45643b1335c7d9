"""The keys from which Pydantic reads the fields of a model, a dataclass or a TypedDict."""

from __future__ import annotations

import re
from collections import defaultdict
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


def spellings(core: Part, part: Part, config: Part) -> Part:
    """An object has the keys of its schema, or others that Pydantic reads."""
    shown = part.get("properties")
    if shown is None:
        return part
    read: list[str] = []
    # By the field's name, by its alias in a dump, and by each place among its AliasChoices.
    ways: defaultdict[str | int, dict[str, str]] = defaultdict(dict)
    for name, field in fields_of(core).items():
        # A union reads its tag under the field's name first, whatever the alias.
        read += [name, *(path[0] for path in paths_of(name, field, config))]
        keys = keys_of(name, field, config)
        if (key := next((each for each in keys if each in shown), None)) is None:
            continue
        others: dict[str | int, str] = {
            "name": name,
            "alias": field.get("serialization_alias", name),
        }
        others.update(enumerate(each for each in keys if each != name))
        for way, other in others.items():
            if other in keys and other not in shown:
                ways[way][key] = other
    renamings: list[dict[str, str]] = [{}]
    for renaming in ways.values():
        renamings += [renaming] if renaming not in renamings else []
    objects = [_renamed(part, each, read) for each in renamings]
    return objects[0] if len(objects) == 1 else {"type": "object", "anyOf": objects}


def _renamed(part: Part, keys: dict[str, str], read: list[str]) -> Part:
    """An open object would take any value under a key that Pydantic reads and the schema omits."""
    properties = {keys.get(key, key): each for key, each in part["properties"].items()}
    properties |= {key: False for key in read if key not in properties}
    required = [keys.get(key, key) for key in part.get("required", ())]
    return {**part, "properties": properties, **({"required": required} if required else {})}
