"""Finds the optional package with the native code, and starts a service from it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from logitd import _checks as checks
from logitd._companion import import_companion
from logitd.errors import Error, ErrorCode
from logitd.security import File

if TYPE_CHECKING:
    from logitd_local import Service


def native() -> Any:
    """The module logitd_local."""
    return import_companion("logitd_local", "logitd.Local", ", or give the address of a service")


def as_error(error: Exception, place: str = "") -> Error:
    """One that the module raised."""
    code, message = error.args
    return Error(ErrorCode(code), place + message)


def start_service(
    threads: int, vocabularies: Mapping[str, File], catalogs: Mapping[str, File]
) -> Service:
    try:
        service: Service = native().Service(threads)
    except native().Error as error:
        raise as_error(error) from None
    try:
        _load("vocabularies", vocabularies, service.name_vocabulary)
        _load("catalogs", catalogs, service.name_catalog)
    except BaseException:
        service.close()
        raise
    return service


def _load(option: str, files: object, load: Callable[[str, bytes], None]) -> None:
    if not isinstance(files, Mapping):
        raise checks.wrong(option, files, "a dict from names to paths")
    for name, path in files.items():
        try:
            load(name, os.fsencode(path))
        except (TypeError, ValueError):
            raise checks.wrong(f"an item of {option}", (name, path), "a name and a path") from None
        except native().Error as error:
            raise as_error(error, f"{option}[{name!r}]: ") from None
