"""Checks that the installed vLLM has the interfaces that the plug-in uses, whatever its version."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, TypeVar

from logitd.errors import Error, ErrorCode

T = TypeVar("T", bound=type)

_TESTED_RELEASE = "0.36.0"


def lacking(faults: Iterable[str]) -> Error:
    return Error(
        ErrorCode.UNSUPPORTED,
        f"logitd's plug-in cannot work with this vLLM: {'; '.join(faults)}. "
        f"It is tested with vLLM {_TESTED_RELEASE}",
    )


def require(owner: Any, names: str) -> None:
    """`names` are attributes, which may be dotted. For a class they may be its fields."""
    kind = owner if isinstance(owner, type) else type(owner)
    fields = inspect.signature(owner).parameters if owner is kind else ()
    missing = [name for name in names.split() if name not in fields and not _has(owner, name)]
    if missing:
        raise lacking(f"{kind.__name__} has no {name}" for name in missing)


def overriding(subclass: T) -> T:
    """Checks that the base has each method, with the same leading parameters.

    Otherwise a hook that vLLM has renamed would silently never be called.
    """
    (base,) = subclass.__bases__
    faults = []
    for name, method in vars(subclass).items():
        if inspect.isfunction(method):
            wanted, found = _parameters(method), getattr(base, name, None)
            if found is None or _parameters(found)[: len(wanted)] != wanted:
                faults.append(f"{base.__name__} has no {name}({', '.join(wanted[1:])})")
    if faults:
        raise lacking(faults)
    return subclass


def _has(owner: object, name: str) -> bool:
    try:
        attrgetter(name)(owner)
    except AttributeError:
        return False
    return True


def _parameters(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
