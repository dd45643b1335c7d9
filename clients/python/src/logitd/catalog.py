"""Outputs that must be one of many items. docs/guides/catalogs.md has the rules."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterable
from typing import Any, NamedTuple

from logitd import _checks as checks
from logitd._catalog_items import add_ids, check_ids, encode_items
from logitd.constraints import Constraint
from logitd.v1 import catalog_pb2

# Up to this many, items travel with each open, so a catalog for each request leaves nothing behind.
_MOST_INLINE_TOKENS = 4096

Ids = Iterable[int] | Iterable[str]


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
        cls, token_tuples: Any, ids: Ids | None = None, *, offsets: Iterable[int] | None = None
    ) -> Catalog:
        """Takes a list of tuples, an [items, length] array, a dict by id, or a data frame.

        Ids count from 0 unless given. `offsets` has a number to add to the tokens of each level.
        """
        items = encode_items(token_tuples, ids, offsets)
        if len(items.tokens) <= _MOST_INLINE_TOKENS:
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

    def excluding(self, ids: Ids) -> Catalog:
        """The same catalog without those items too. Ids that it lacks are ignored."""
        narrowed = Catalog(self._message.catalog, self._upload)
        message = narrowed._message.catalog
        add_ids(check_ids(ids), message.excluded_items, message.excluded_item_strings)
        return narrowed

    def including(self, ids: Ids) -> Catalog:
        """The same catalog with only those of its items. Ids that it lacks are ignored."""
        narrowed = Catalog(self._message.catalog, self._upload)
        message = narrowed._message.catalog
        listed = check_ids(ids)
        if message.HasField("included"):
            listed = _among(listed, message.included)
        message.included.Clear()
        message.included.SetInParent()
        add_ids(listed, message.included.items, message.included.item_strings)
        return narrowed

    def __repr__(self) -> str:
        catalog = self._message.catalog
        items = catalog.items if self._upload is None else self._upload.items
        parts = [repr(catalog.name) if catalog.name else f"of {len(items.lengths)} items"]
        if catalog.HasField("included"):
            included = len(catalog.included.items) + len(catalog.included.item_strings.sizes)
            parts.append(f"{included} included")
        excluded = len(catalog.excluded_items) + len(catalog.excluded_item_strings.sizes)
        return f"<Catalog {', '.join(parts)}, {excluded} excluded>"


def _among(ids: list[Any], included: catalog_pb2.IncludedItems) -> list[Any]:
    text = io.BytesIO(included.item_strings.text)
    known = {*included.items, *(text.read(size).decode() for size in included.item_strings.sizes)}
    if ids and known and isinstance(ids[0], str) == bool(included.items):
        raise checks.wrong("ids[0]", ids[0], "of the same kind as the ids included before")
    return [each for each in ids if each in known]
