"""Lets a test's own server stand in for one on another host."""

import fcntl
import socket
import struct
from contextlib import suppress

import pytest

SIOCGIFADDR = 0x8915


def own_address():
    """One of this machine's that is not loopback. What is sent to it never leaves the machine."""
    with socket.socket() as handle:
        for _, name in socket.if_nameindex():
            with suppress(OSError):
                answer = fcntl.ioctl(handle, SIOCGIFADDR, struct.pack("40s", name.encode()))
                if not (address := socket.inet_ntoa(answer[20:24])).startswith("127."):
                    return address
    pytest.skip("this machine has only loopback addresses")
