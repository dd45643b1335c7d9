"""The replicas behind some addresses, and the order in which one client tries them.

Each client ranks them by a hash of its own random key and their address. So streams spread evenly
with no one keeping count, and a new replica comes first for just its share of the clients.
"""

from __future__ import annotations

import hashlib
import re
import secrets
import socket
from itertools import count, takewhile
from typing import NamedTuple

from logitd import _checks as checks
from logitd.errors import Error, ErrorCode

_HOST_AND_PORT = re.compile(
    r"(?:dns:///)?(?:\[(?P<ip>[^]/,\s\0]+)]|(?!unix:)(?P<name>[^:/,\s\0]+)):(?P<port>[0-9]{1,5})"
)
# gRPC reads an address as a URI with a list of paths, in which these signs mean something else.
_SOCKET_PATH = re.compile(r"[^%?#,\0]+")
_MAX_PATH_SIZE = 107
_MAX_ADDRESSES = 1024


class Replica(NamedTuple):
    address: str
    """As gRPC takes it, with any name resolved."""
    host: str | None = None
    """As the caller wrote it, which is what a certificate names."""

    @property
    def socket(self) -> str | None:
        """The path of its unix socket, or None if it is reached by TCP."""
        scheme = "unix://" if self.address.startswith("unix:///") else "unix:"
        return self.address.removeprefix(scheme) if self.address.startswith(scheme) else None


class Replicas:
    def __init__(self, addresses: list[str]) -> None:
        self._resolved: dict[str, list[Replica]] = {address: [] for address in addresses}
        self._key = secrets.token_bytes(16)
        self._ranked: list[Replica] = []
        self._failed: dict[Replica, int] = {}
        self._failures = count(1)

    def __len__(self) -> int:
        return len(self._ranked)

    def resolve(self) -> list[Error]:
        """A name that does not resolve keeps the replicas that it had, and gives an error."""
        errors = []
        for address in self._resolved:
            try:
                self._resolved[address] = _resolve(address)
            except (OSError, ValueError) as error:
                errors.append(Error(ErrorCode.UNAVAILABLE, f"cannot resolve {address}: {error}"))
        every = {replica for replicas in self._resolved.values() for replica in replicas}
        self._ranked = sorted(every, key=self._rank)
        self._failed = {each: turn for each, turn in self._failed.items() if each in every}
        return errors

    def in_order(self) -> list[Replica]:
        """By rank, but those that have failed come last, in the order in which they did."""
        return sorted(self._ranked, key=lambda replica: self._failed.get(replica, 0))

    def better_than(self, current: Replica) -> list[Replica]:
        """All of them, if the addresses no longer lead to the current one."""
        return list(takewhile(current.__ne__, self._ranked))

    def note_failure(self, replica: Replica) -> None:
        self._failed[replica] = next(self._failures)

    def _rank(self, replica: Replica) -> bytes:
        return hashlib.blake2b(replica.address.encode(), key=self._key).digest()


def check_addresses(given: object) -> list[str]:
    addresses = [each.decode(errors="replace") for each in checks.texts("address", given)]
    if not 1 <= len(addresses) <= _MAX_ADDRESSES:
        raise checks.wrong("address", given, f"one address, or a list of 1 to {_MAX_ADDRESSES:,}")
    for address in addresses:
        path, match = Replica(address).socket, _HOST_AND_PORT.fullmatch(address)
        if path is None and not (match and 0 < int(match["port"]) < 2**16):
            raise checks.wrong("address", address, "HOST:PORT or unix:PATH, or a list of those")
        if path is not None and not _is_socket_path(path):
            wanted = f"a path of 1 to {_MAX_PATH_SIZE} bytes, with none of %?#,"
            raise checks.wrong("address", address, wanted)
    return addresses


def _is_socket_path(path: str) -> bool:
    return len(path.encode()) <= _MAX_PATH_SIZE and _SOCKET_PATH.fullmatch(path) is not None


def _resolve(address: str) -> list[Replica]:
    match = _HOST_AND_PORT.fullmatch(address)
    if match is None:
        return [Replica(address)]
    host, port = match["ip"] or match["name"], match["port"]
    ips = [str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    return [Replica(f"[{ip}]:{port}" if ":" in ip else f"{ip}:{port}", host) for ip in ips]
