"""Outputs that must be one of many items. docs/catalogs.md has the rules."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from logitd import _checks as checks
from logitd.constraints import Constraint
from logitd.v1 import catalog_pb2

# Up to this many, items travel with each open, so a catalog for each request leaves nothing behind.
_MOST_INLINE_TOKENS = 4096


class Upload(NamedTuple):
    """Items that are sent once on each stream."""

    key: bytes
    items: catalog_pb2.CatalogItems


class Catalog(Constraint):
    """The tokens of one item of a catalog. A finished result has the ids in `items`."""

    def __init__(self, message: catalog_pb2.Catalog, upload: Upload | None = None) -> None:
        """Use `from_items` or `named`."""
        super().__init__(catalog=message)
        self._upload = upload

    @classmethod
    def from_items(
        cls, token_tuples: Iterable[Iterable[int]], ids: Iterable[int] | None = None
    ) -> Catalog:
        """Takes a list of tuples, or an [items, length] array. Ids count from 0 unless given."""
        tokens, lengths = _flatten(token_tuples)
        listed = [] if ids is None else _ids("ids", ids)
        if ids is not None and len(listed) != len(lengths):
            raise checks.wrong("the number of ids", len(listed), f"{len(lengths)}, one a tuple")
        items = catalog_pb2.CatalogItems(tokens=tokens, lengths=lengths, ids=listed)
        if len(tokens) <= _MOST_INLINE_TOKENS:
            return cls(catalog_pb2.Catalog(items=items))
        key = hashlib.sha256(items.SerializeToString()).digest()
        return cls(catalog_pb2.Catalog(), Upload(key, items))

    @classmethod
    def named(cls, name: str) -> Catalog:
        """NAME.catalog in the service's folder, in the version that it has at each open."""
        checks.text("name", checks.instance("name", name, str, "a str"))
        if "\0" in name:
            raise checks.wrong("name", name, "without NUL")
        return cls(catalog_pb2.Catalog(name=name))

    def excluding(self, ids: Iterable[int]) -> Catalog:
        """The same catalog without those items too. Ids that it lacks are ignored."""
        narrowed = Catalog(self._message.catalog, self._upload)
        narrowed._message.catalog.excluded_items.extend(_ids("ids", ids))
        return narrowed

    def __repr__(self) -> str:
        catalog = self._message.catalog
        items = catalog.items if self._upload is None else self._upload.items
        source = repr(catalog.name) if catalog.name else f"of {len(items.lengths)} items"
        return f"<Catalog {source}, {len(catalog.excluded_items)} excluded>"


def _flatten(token_tuples: Any) -> tuple[list[int], list[int]]:
    if getattr(token_tuples, "ndim", None) == 2:
        count, length = token_tuples.shape
        return checks.tokens("token_tuples", token_tuples.reshape(-1)), [length] * count
    tuples = checks.items("token_tuples", token_tuples, _tuple)
    return [token for each in tuples for token in each], list(map(len, tuples))


def _tuple(name: str, tokens: Any) -> list[int]:
    return checks.tokens(name, list(tokens) if isinstance(tokens, tuple) else tokens)


def _ids(name: str, ids: Any) -> list[int]:
    if isinstance(ids, np.ndarray) and ids.ndim == 1 and ids.dtype.kind == "i":
        return list(ids.tolist())
    return checks.items(name, ids, lambda at, each: checks.integer(at, each, -(2**63), 2**63 - 1))
