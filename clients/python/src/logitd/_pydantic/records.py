"""The keys from which Pydantic reads the fields of a model, a dataclass or a TypedDict."""

from __future__ import annotations

from typing import Any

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


def spellings(core: Part, part: Part, config: Part) -> Part:
    """An object has the keys of its schema, or those that Pydantic writes and also reads."""
    shown = part.get("properties")
    if shown is None:
        return part
    read: list[str] = []
    by_name, by_alias = {}, {}
    for name, field in fields_of(core).items():
        # A union reads its tag under the field's name first, whatever the alias.
        read += [name, *(path[0] for path in paths_of(name, field, config))]
        keys = keys_of(name, field, config)
        if (key := next((each for each in keys if each in shown), None)) is None:
            continue
        alias = field.get("serialization_alias", name)
        if name in keys and name not in shown:
            by_name[key] = name
        if alias in keys and alias not in shown:
            by_alias[key] = alias
    renamings = [{}, *filter(None, [by_name] if by_alias == by_name else [by_name, by_alias])]
    objects = [_renamed(part, each, read) for each in renamings]
    return objects[0] if len(objects) == 1 else {"type": "object", "anyOf": objects}


def _renamed(part: Part, keys: dict[str, str], read: list[str]) -> Part:
    """An open object would take any value under a key that Pydantic reads and the schema omits."""
    properties = {keys.get(key, key): each for key, each in part["properties"].items()}
    properties |= {key: False for key in read if key not in properties}
    required = [keys.get(key, key) for key in part.get("required", ())]
    return {**part, "properties": properties, **({"required": required} if required else {})}
