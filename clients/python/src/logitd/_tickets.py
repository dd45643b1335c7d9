"""Fetches a region of shared memory from the socket where the service hands them out."""

from __future__ import annotations

import mmap
import os
import socket

from logitd._replicas import Replica
from logitd.errors import Error, ErrorCode
from logitd.v1 import transport_pb2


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
        return mmap.mmap(descriptors[0], size)
    finally:
        os.close(descriptors[0])
