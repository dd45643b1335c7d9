"""How a client and the service prove who they are; see docs/guides/security.md."""

from __future__ import annotations

import ipaddress
import os
import re
import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc

from logitd import _checks as checks
from logitd._replicas import Replica
from logitd.errors import invalid

File = str | os.PathLike[str]

# The service's own limit on a PEM file.
_MAX_FILE_SIZE = 4 << 20
_TOKEN = re.compile(r"[A-Za-z0-9\-._~+/=]{16,4096}")
# gRPC's words for a peer that took the connection and then hung up.
_HANG_UP = re.compile("socket closed|connection reset|broken pipe|end of tcp stream", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Tls:
    """PEM files, which are read again for each connection."""

    ca: File | None = None
    """Authorities for the service's certificate. Unset, the public ones that gRPC trusts."""
    certificate: File | None = None
    """The client's own, with its `key`, for mutual TLS."""
    key: File | None = None
    server_name: str | None = None
    """The name in the service's certificate. Unset, the address's host."""

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise invalid("Tls has only one of certificate and key; it takes both or neither")
        if self.server_name is not None:
            checks.instance("server_name", self.server_name, str, "a str")


class Credentials:
    def __init__(
        self,
        tls: Tls | None,
        token: str | None,
        token_file: File | None,
        allow_cleartext_token: bool,
    ) -> None:
        if tls is not None:
            checks.instance("tls", tls, Tls, "a logitd.Tls or None")
        if token is not None and token_file is not None:
            raise invalid("both token and token_file are set; a client takes one of them")
        self.tls, self._token, self._token_file = tls, token, token_file
        may_travel = checks.flag("allow_cleartext_token", allow_cleartext_token) or tls is not None
        # A mistake should show now, and not at a failover.
        self._stays_on_host = bool(self.metadata()) and not may_travel
        if tls is not None:
            read_tls(tls)

    def check_replica(self, replica: Replica) -> None:
        """Refuses one that the token would reach over the network, unencrypted."""
        if self._stays_on_host and not _is_local(replica):
            raise invalid(
                f"the token would travel to {replica.address} in the clear; set tls, or "
                "allow_cleartext_token=True if the network is trusted"
            )

    def explain_hang_up(self, replica: Replica, details: str) -> str:
        """Words to follow gRPC's `details` of a failed dial, or none.

        A gRPC server that dislikes a client's TLS closes the connection without sending an alert.
        """
        if replica.socket or not _HANG_UP.search(details):
            return ""
        if self.tls is None:
            cause = "it needs TLS; set tls"
        elif self.tls.certificate is None:
            cause = "it needs a client certificate; set the certificate and key of Tls"
        else:
            cause = "it does not trust the client certificate"
        return f"; the service hung up, as it does when {cause}"

    def metadata(self) -> tuple[tuple[str, str], ...]:
        """A token is a secret, so no error shows it."""
        name, token = "token", self._token
        if self._token_file is not None:
            lines = map(str.strip, _read("token_file", self._token_file).splitlines())
            name = f"the first token in {str(self._token_file)!r}"
            token = next((line for line in lines if line and not line.startswith("#")), "")
        if token is None:
            return ()
        if not isinstance(token, str) or not _TOKEN.fullmatch(token):
            raise invalid(f"{name} must be a str of 16 to 4096 letters, digits and -._~+/=")
        return (("authorization", f"Bearer {token}"),)


def read_tls(tls: Tls) -> grpc.ChannelCredentials:
    files = {"ca": tls.ca, "key": tls.key, "certificate": tls.certificate}
    pems = [None if path is None else _read(name, path).encode() for name, path in files.items()]
    # gRPC would only log what is wrong with them, and then fail to connect.
    checker = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if tls.ca is not None:
            fault = f"{str(tls.ca)!r} must hold certificates in PEM"
            checker.load_verify_locations(tls.ca)
        if tls.certificate is not None:
            fault = (
                f"{str(tls.certificate)!r} must hold a certificate in PEM, and "
                f"{str(tls.key)!r} its private key, without a passphrase"
            )
            checker.load_cert_chain(tls.certificate, tls.key, password="")
    except OSError as error:
        raise invalid(f"{fault}: {error}") from None
    return grpc.ssl_channel_credentials(*pems)


def _is_local(replica: Replica) -> bool:
    if replica.socket:
        return True
    ip = ipaddress.ip_address(replica.address.rpartition(":")[0].strip("[]"))
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def _read(name: str, path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise checks.wrong(name, path, "a file's path")
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE_SIZE + 1)
    except (OSError, ValueError) as error:
        raise invalid(f"cannot read {name} {str(path)!r} as UTF-8 text: {error}") from None
    if len(text) > _MAX_FILE_SIZE:
        raise invalid(f"{name} {str(path)!r} is over the limit of {_MAX_FILE_SIZE >> 20} MiB")
    return text
