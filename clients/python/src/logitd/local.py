"""Sampling in the caller's own process, and the choice between that and a service."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from logitd import _checks as checks
from logitd._connection import Connection
from logitd._local.link import LocalLink
from logitd._local.native import start_service
from logitd._local.transport import LocalTransport
from logitd.client import Client
from logitd.errors import Error, ErrorCode, invalid
from logitd.security import File

_MOST_THREADS = 1024


class Local(Client):
    """A `Client` with no service: the same calls and tokens, from the package logitd-local.

    It spreads a batch over up to `threads`, by default one for each processor, without the GIL.
    `vocabularies` and `catalogs` give names to files, for `Vocabulary.named` and `Catalog.named`.

    `threads` is at most 32 by default, and 1,024 if given. `timeout` is the seconds that a
    call may take. A step reads its logits where they lie, and so does `submit` with `copy=False`. A
    forked child cannot use its parent's `Local`, but can make its own.
    """

    def __init__(
        self,
        *,
        threads: int | None = None,
        timeout: float = 30,
        vocabularies: Mapping[str, File] = {},
        catalogs: Mapping[str, File] = {},
    ) -> None:
        seconds = checks.seconds("timeout", timeout)
        count = 0 if threads is None else checks.integer("threads", threads, 1, _MOST_THREADS)
        service = start_service(count, vocabularies, catalogs)
        self._link = LocalLink(service)
        self._connection = Connection(self._link, seconds, seconds, sparse=False)  # type: ignore[arg-type]
        self._link.on_loss = self._connection.end
        self._connection.state.uploads.unpin = self._link.doorbell.unpinned.append
        self._transport = LocalTransport(self._connection, service)
        self._lease = self._transport.new_lease()

    def _disconnect(self) -> None:
        if not self._connection.is_inherited():
            self._connection.end(Error(ErrorCode.CLOSED, "the client is closed"))
            self._link.close()


def connect(address: str | Iterable[str] | None = None, **options: Any) -> Client:
    """A `Client` of that address, or a `Local` without one. The options are theirs.

    An option of the other kind is refused, unless it is None.
    """
    kind, other = (Local, Client) if address is None else (Client, Local)
    known = inspect.signature(kind).parameters
    for name in options.keys() - known.keys():
        if name not in inspect.signature(other).parameters:
            raise invalid(f"there is no option {name}; the options are {', '.join(known)}")
        if options.pop(name) is not None:
            place = "a service; give its address" if address is None else "use without an address"
            raise invalid(f"{name} is an option for {place}")
    return Local(**options) if address is None else Client(address, **options)
