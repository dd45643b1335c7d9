"""Fetches a region of shared memory from the socket where the service hands them out."""

from __future__ import annotations

import ctypes
import mmap
import os
import socket
import weakref

from logitd._replicas import Replica
from logitd.errors import Error, ErrorCode
from logitd.v1 import transport_pb2

# With Linux's MAP_FIXED and MAP_NORESERVE, which the mmap module does not name.
_PRIVATE_IN_PLACE = mmap.MAP_PRIVATE | 0x10 | 0x4000

_libc = ctypes.CDLL(None)
_descriptors: weakref.WeakKeyDictionary[mmap.mmap, int] = weakref.WeakKeyDictionary()


def fetch(replica: Replica, region: transport_pb2.Region, size: int, timeout: float) -> mmap.mmap:
    path = region.socket
    if replica.socket:
        # Beside the unix socket, wherever this process has that folder mounted.
        path = f"{replica.socket}.shm".encode()
    try:
        return _redeem(path, region.ticket, size, timeout)
    except (OSError, ValueError) as error:
        code = ErrorCode.TIMEOUT if isinstance(error, TimeoutError) else ErrorCode.UNSUPPORTED
        raise Error(code, f"cannot get shared memory from {os.fsdecode(path)}: {error}") from None


def _redeem(path: bytes, ticket: bytes, size: int, timeout: float) -> mmap.mmap:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        connection.connect(path)
        connection.sendall(ticket)
        _, descriptors, _, _ = socket.recv_fds(connection, 1, 1)
    if not descriptors:
        raise ValueError("it sent none")
    try:
        mapping = mmap.mmap(descriptors[0], size)
    except BaseException:
        os.close(descriptors[0])
        raise
    weakref.finalize(mapping, os.close, descriptors[0])
    _descriptors[mapping] = descriptors[0]
    return mapping


def _make_regions_private() -> None:
    """For a forked child, whose writes must not reach the logits of its parent."""
    for mapping, descriptor in list(_descriptors.items()):
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapping)))
        size, access = ctypes.c_size_t(len(mapping)), mmap.PROT_READ | mmap.PROT_WRITE
        _libc.mmap(address, size, access, _PRIVATE_IN_PLACE, descriptor, ctypes.c_long(0))


os.register_at_fork(after_in_child=_make_regions_private)
