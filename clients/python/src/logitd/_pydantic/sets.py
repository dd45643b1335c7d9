"""What Python asks of a set's items and a dict's keys: a hash, and to differ once they are read."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from logitd._pydantic import records
from logitd._pydantic.parts import (
    MAPPINGS,
    SCALARS,
    Part,
    Resolve,
    also,
    choices_of,
    is_pydantics,
    refuse,
)

_ARRAYS = {"list", "set", "deque", "tuple", "frozenset", "named-tuple", "call", "generator"}
_OBJECTS = MAPPINGS | records.CLASSES
_WITHOUT_A_HASH = {"list", "set", "deque", "dict", "ordered-dict", "counter", "typed-dict"}
_TYPES = [*SCALARS, "array", "object"]
# Those of which two unequal JSON values are never read as equal.
_FAITHFUL = {
    *("none", "bool", "int", "float", "str", "date", "literal", "enum", "nullable", "union"),
    *("tagged-union", "tuple", "named-tuple", "model", "dataclass", "model-fields", "model-field"),
    *("dataclass-args", "dataclass-field"),
}
_SMALL_VALUES: dict[str, list[int]] = {"bool": [False, True], "int": [0, 1], "float": [0, 1]}
_FOLDS = ("strip_whitespace", "to_lower", "to_upper")


def with_hashes(core: Part, part: Part, resolve: Resolve) -> Part:
    condition = _Hashes(resolve).of(core.get("items_schema", {"type": "any"}))
    if condition is None:
        raise refuse("set", "has items without a hash, such as lists or models that hold them")
    return also(part, {"items": condition}) if condition else part


def check_count(core: Part, config: Part, resolve: Resolve) -> None:
    """Items that are read as equal count once, as "1.0" and "1" do among Decimals."""
    if core.get("min_length", 0) < 2:
        return
    is_set = core["type"] not in MAPPINGS
    item = core.get("items_schema" if is_set else "keys_schema")
    if not is_set and (item is None or item["type"] == "any"):
        return
    for each in _parts(item or {"type": "any"}, resolve, set()):
        folds = any(each.get(name, config.get(f"str_{name}")) for name in _FOLDS)
        if (
            each["type"] not in _FAITHFUL
            or (each["type"] == "str" and folds)
            or (each["type"] == "float" and not is_set)
            or _confuses_truths(each, resolve)
            or (each["type"] in records.CLASSES and _has_aliases(each, config))
        ):
            name = "set" if is_set else "dict"
            raise refuse(name, "has a min_length above 1, and members with several spellings")


def _has_aliases(core: Part, config: Part) -> bool:
    fields, config = records.fields_of(core), core.get("config", config)
    return any(len({*records.keys_of(name, each, config)}) > 1 for name, each in fields.items())


def _confuses_truths(core: Part, resolve: Resolve) -> bool:
    """Python takes True for 1 and False for 0, also inside the tuples of a union."""
    if core["type"] in ("literal", "enum"):
        choices = [[each] for each in _small_values(core, resolve, set())]
    else:
        choices = [list(_small_values(each, resolve, set())) for each in _choices(core)]
    return any(
        one == other and isinstance(one[1], bool) != isinstance(other[1], bool)
        for first, second in itertools.combinations(choices, 2)
        for one, other in itertools.product(first, second)
    )


def _small_values(
    given: Part, resolve: Resolve, entered: set[int], depth: int = 0
) -> Iterator[tuple[int, float]]:
    """Its booleans, and numbers that may equal one, each after how deep it lies in tuples."""
    core = resolve(given)
    if id(core) in entered or core["type"] in records.CLASSES:
        return
    entered = entered | {id(core)}
    listed: list[Any] = core.get("expected") or core.get("members") or []
    for each in _SMALL_VALUES.get(core["type"], listed):
        if (value := getattr(each, "value", each)) in (0, 1):
            yield depth, value
    for each in [*_choices(core), *filter(None, [core.get("schema")])]:
        yield from _small_values(each, resolve, entered, depth)
    for each in _places(core):
        yield from _small_values(each, resolve, entered, depth + 1)


def _parts(given: Part, resolve: Resolve, seen: set[int]) -> Iterator[Part]:
    core = resolve(given)
    if id(core) in seen:
        return
    seen.add(id(core))
    if not core["type"].startswith("function") or is_pydantics(core["function"]["function"]):
        yield core
    inner = [*_choices(core), *_places(core), *filter(None, [core.get("schema")])]
    for each in [*inner, *(records.fields_of(core).values() if "fields" in core else ())]:
        yield from _parts(each, resolve, seen)


def _choices(core: Part) -> list[Part]:
    if core["type"] == "tagged-union":
        return list(core["choices"].values())
    return choices_of(core) if core["type"] == "union" else []


def _places(core: Part) -> list[Part]:
    """A tuple's items."""
    if core["type"] == "named-tuple":
        return [each["schema"] for each in core["fields"]]
    if core["type"] == "call":
        return [each["schema"] for each in core["arguments_schema"]["arguments_schema"]]
    return core.get("items_schema", []) if core["type"] == "tuple" else []


class _Hashes:
    """Gives the condition on which a JSON value is read with a hash, or None if none is."""

    def __init__(self, resolve: Resolve) -> None:
        self._resolve = resolve
        self._entered: set[int] = set()
        self._recurring: set[int] = set()

    def of(self, given: Part) -> Part | None:
        core = self._resolve(given)
        if id(core) in self._entered:
            self._recurring.add(id(core))
            return {}
        self._entered.add(id(core))
        condition = self._of(core)
        self._entered.remove(id(core))
        if condition and id(core) in self._recurring:
            raise refuse("set", "has items that recur, and that may lack a hash")
        return condition

    def _of(self, core: Part) -> Part | None:
        kind = core["type"]
        if kind in _WITHOUT_A_HASH:
            return None
        if kind == "any":
            return {"type": SCALARS}
        if kind in ("model", "dataclass"):
            return self._instance(core)
        if kind == "nullable":
            return self._union([core["schema"], {"type": "none"}])
        if choices := _choices(core):
            return self._union(choices)
        if places := _places(core):
            return self._tuple(places, core.get("variadic_item_index"))
        if kind in ("function-after", "function-wrap"):
            function = core["function"]["function"]
            if is_pydantics(function) and getattr(function, "__self__", 0).__hash__ is None:
                return None
            if not is_pydantics(function) and self._type_of(core) == "array":
                return {}  # its author's code may well make a tuple of it
        inner = _inside(core)
        return {} if inner is None else self.of(inner)

    def _type_of(self, given: Part) -> str | None:
        core = self._resolve(given)
        if not core.get("root_model") and core["type"] in _ARRAYS | _OBJECTS:
            return "array" if core["type"] in _ARRAYS else "object"
        inner = _inside(core)
        return None if inner is None else self._type_of(inner)

    def _union(self, choices: list[Part]) -> Part | None:
        """Pydantic picks among the choices that fit a value, so it meets the condition of each."""
        found = [(self._type_of(each), self.of(each)) for each in choices]
        barred = {kind for kind, condition in found if condition is None}
        kept = [(kind, each) for kind, each in found if each is not None and kind not in barred]
        if not kept or None in barred:
            return None
        types = {"type": [each for each in _TYPES if each not in barred]} if barred else {}
        return also(types, *(condition for _, condition in kept if condition))

    def _tuple(self, places: list[Part], variadic: int | None) -> Part | None:
        conditions = [self.of(each) for each in places]
        if None in conditions:
            return None
        if not any(conditions):
            return {}
        if variadic is not None:
            return {"items": {"allOf": conditions}}
        # A named tuple is read from an array.
        return {"prefixItems": conditions}

    def _instance(self, core: Part) -> Part | None:
        cls = core["cls"]
        if cls.__hash__ is None:
            return None
        names = _hashed_fields(cls)
        if core.get("root_model") and names:
            return self.of(core["schema"])
        properties: Part = {}
        needed = []
        for name, field in records.fields_of(core).items():
            if name not in names:
                continue
            keys = records.keys_of(name, field, core.get("config", {}))
            condition = self.of(field["schema"])
            if condition != {} and not _has_hashed_default(field["schema"]):
                if condition is None:
                    return None
                needed.append({"anyOf": [{"required": [key]} for key in keys]})
            if condition != {}:
                properties |= dict.fromkeys(keys, condition or False)
        return also({"properties": properties}, *needed) if properties else {}


def _inside(core: Part) -> Part | None:
    """What a wrapper reads JSON with."""
    if core["type"] == "chain":
        return dict(core["steps"][0])
    return core.get("schema") or core.get("json_schema") or core.get("lax_schema")


def _hashed_fields(cls: Any) -> list[str]:
    """None are known if the class's author wrote its hash."""
    if is_pydantics(cls.__hash__):
        return list(cls.model_fields)
    code = getattr(cls.__hash__, "__code__", None)
    if not dataclasses.is_dataclass(cls) or code is None or code.co_filename != "<string>":
        return []
    fields = dataclasses.fields(cls)
    return [each.name for each in fields if (each.compare if each.hash is None else each.hash)]


def _has_hashed_default(core: Part) -> bool:
    """A factory is not called, as it may count or draw."""
    if core["type"] != "default":
        return False
    if "default_factory" in core:
        return core["default_factory"] in (tuple, frozenset, str)
    try:
        hash(core.get("default"))
    except TypeError:
        return False
    return True
