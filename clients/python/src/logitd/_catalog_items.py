"""Turns the forms in which callers hold items into the protocol's columns, without a guess."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np

from logitd import _checks as checks
from logitd.errors import invalid
from logitd.results import ItemIds
from logitd.v1 import catalog_pb2

# These follow cli/catalog/names.c, so that a table means the same as a file and as a frame.
_ID = re.compile(r"id|item|itemid")
_FIRST_COLUMN_ID = re.compile(r"(?i:sku|asin|.*[\W_]id)|.*[a-z]I[dD]")
_TUPLE = re.compile(r"tokens|tokenids|codes|(sid|semanticid)s?")
_LEVEL = re.compile(r"(.*?)(\d+|(?<![a-z0-9])[a-z])")


def encode_items(token_tuples: Any, ids: Any, offsets: Any) -> catalog_pb2.CatalogItems:
    if isinstance(token_tuples, Mapping):
        if ids is not None:
            raise invalid("token_tuples is a mapping, whose keys are the ids; leave ids out")
        if "id" in token_tuples or "item_id" in token_tuples:
            raise invalid("token_tuples may map names to columns; give the tuples and ids as lists")
        token_tuples, ids = list(token_tuples.values()), list(token_tuples)
    elif hasattr(token_tuples, "columns"):
        token_tuples, ids = _split_frame(token_tuples, ids)
    elif ids is None and _has_id_index(token_tuples):
        ids = token_tuples.index
    tokens, lengths = _flatten(token_tuples)
    items = catalog_pb2.CatalogItems(tokens=tokens, lengths=lengths)
    if offsets is not None:
        items.offsets.extend(checks.items("offsets", offsets, checks.integer))
    if ids is not None:
        if isinstance(ids, set | frozenset) or isinstance(token_tuples, set | frozenset):
            raise invalid("a set has no order in which to pair ids with tuples; give lists")
        listed = check_ids(ids)
        if len(listed) != len(lengths):
            raise checks.wrong("the number of ids", len(listed), f"{len(lengths)}, one a tuple")
        add_ids(listed, items.ids, items.string_ids)
    return items


def check_ids(ids: Any) -> ItemIds:
    if isinstance(ids, np.ndarray) or hasattr(ids, "to_numpy"):
        ids = _whole("ids", np.asarray(ids)).tolist()
    is_plain = isinstance(ids, list | tuple | set)
    listed: list[Any] = list(ids) if is_plain else checks.items("ids", ids, lambda _, each: each)
    # Lists are long and nearly always right, so they are first checked without a Python loop.
    kinds = set(map(type, listed))
    if kinds == {int} and -(2**63) <= min(listed) <= max(listed) < 2**63:
        return listed
    if kinds == {str} and "".join(listed).isprintable():
        return listed
    if listed and isinstance(listed[0], str):
        return checks.items("ids", listed, _string_id)
    return checks.items("ids", listed, _integer_id)


def add_ids(ids: list[Any], integers: Any, strings: catalog_pb2.StringIds) -> None:
    """Adds checked ids to whichever field is of their kind."""
    if ids and isinstance(ids[0], str):
        encoded = list(map(str.encode, ids))
        strings.sizes.extend(map(len, encoded))
        strings.text += b"".join(encoded)
    else:
        integers.extend(ids)


def _string_id(name: str, value: Any) -> str:
    checks.text(name, checks.instance(name, value, str, "a str, as the first id is"))
    return str.__str__(value)


def _integer_id(name: str, value: Any) -> int:
    if isinstance(value, str):
        raise checks.wrong(name, value, "an integer, as the first id is")
    return checks.integer(name, value, -(2**63), 2**63 - 1)


def _whole(name: str, values: Any) -> Any:
    """Makes integers of an array of floats, as np.loadtxt gives, where nothing can be lost."""
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return values
    bound = 2.0 ** (min(np.finfo(values.dtype).nmant, 52) + 1)
    faults = np.argwhere((values != np.floor(values)) | (np.abs(values) >= bound))
    if len(faults):
        place = name + "".join(f"[{index}]" for index in faults[0])
        wanted = f"a whole number, below {bound:.0f} if it is a {values.dtype}"
        raise checks.wrong(place, float(values[tuple(faults[0])]), wanted)
    return values.astype(np.int64)


def _flatten(token_tuples: Any) -> tuple[list[int], list[int]]:
    if getattr(token_tuples, "ndim", None) == 2:
        count, length = token_tuples.shape
        flat = _whole("token_tuples", token_tuples).reshape(-1)
        return checks.tokens("token_tuples", flat), [length] * count
    tuples = checks.items("token_tuples", token_tuples, _tuple)
    return [token for each in tuples for token in each], list(map(len, tuples))


def _tuple(name: str, tokens: Any) -> list[int]:
    return checks.tokens(name, list(tokens) if isinstance(tokens, tuple) else _whole(name, tokens))


def _split_frame(frame: Any, ids: Any) -> tuple[Any, Any]:
    """Takes a frame of pandas, Polars or Arrow. `ids` may name one of its columns."""
    names = list(frame.column_names if hasattr(frame, "column_names") else frame.columns)
    if isinstance(ids, str) and ids not in names:
        raise checks.wrong("ids", ids, "a list, or the name of one of the frame's columns")
    id_name = ids if isinstance(ids, str) else _find_id(names)
    if id_name is not None and (ids is None or isinstance(ids, str)):
        ids = frame[id_name]
    elif ids is None:
        ids = _ids_in_index(frame, names)
    others = [name for name in names if name != id_name and not _holds_words(name, frame[name])]
    if len(others) == 1 and _TUPLE.fullmatch(_plain(others[0])):
        column = np.asarray(frame[others[0]])
        return column[:, None] if column.ndim == 1 and column.dtype != object else column, ids
    return np.column_stack([np.asarray(frame[name]) for name in _in_level_order(others)]), ids


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def _holds_words(name: object, column: Any) -> bool:
    if _TUPLE.fullmatch(_plain(name)) or _LEVEL.fullmatch(str(name).strip().lower()):
        return False
    values = np.asarray(column)
    return values.dtype.kind in "OU" and not any(map(_is_numeric, values.tolist()))


def _is_numeric(value: object) -> bool:
    if isinstance(value, str):
        return bool(re.fullmatch(r"[\W\d]*", value) and re.search(r"\d", value))
    return not math.isnan(value) if isinstance(value, Real) else isinstance(value, Sized)


def _find_id(names: list[Any]) -> Any:
    likely = [
        name
        for name in names
        if _FIRST_COLUMN_ID.fullmatch(str(name)) and not _TUPLE.fullmatch(_plain(name))
    ]
    found = [name for name in names if _ID.fullmatch(_plain(name))] or (
        likely if likely[:1] == names[:1] else []
    )
    if len(found) > 1:
        raise invalid(f"the frame has several ids, {found}; name the right one in ids")
    return found[0] if found else None


def _has_id_index(table: Any) -> bool:
    return _find_id([getattr(getattr(table, "index", None), "name", None)]) is not None


def _ids_in_index(frame: Any, names: list[Any]) -> Any:
    index = getattr(frame, "index", None)
    if _has_id_index(frame):
        return index
    if 0 in names or (index is not None and list(index) != list(range(len(index)))):
        raise invalid(
            "the frame has no column named id; give ids: a column's name, frame.index or a list"
        )
    return None


def _in_level_order(names: list[Any]) -> list[Any]:
    """The names must count the levels, as a, b, c and code_0, code_1, code_2 do."""
    matches = [_LEVEL.fullmatch(str(name).strip().lower()) for name in names]
    found = [match for match in matches if match]
    kinds = {(_plain(match[1]), match[2].isdigit()) for match in found}
    levels = [int(match[2]) if match[2].isdigit() else ord(match[2]) - ord("a") for match in found]
    if len(kinds) == 1:
        first = int(kinds.pop()[1] and 0 not in levels)
        if sorted(levels) == list(range(first, first + len(names))):
            return [names[index] for index in np.argsort(levels)]
    wanted = (
        "levels such as a, b, c, beside an id; otherwise give frame[columns].to_numpy() and ids"
    )
    raise checks.wrong("the list of the frame's token columns", names, wanted)
