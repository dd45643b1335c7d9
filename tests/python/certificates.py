"""Makes certificates with the openssl program."""

import subprocess
from pathlib import Path
from typing import NamedTuple


class Identity(NamedTuple):
    certificate: Path
    key: Path


def make_identity(folder, name, authority=None, host="localhost", signs=False):
    """An authority; or, signed by one, a certificate for 127.0.0.1 and the host."""
    identity = Identity(folder / f"{name}.crt", folder / f"{name}.key")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-noenc", "-subj", f"/CN={name}", "-out", identity.certificate]
    command += ["-keyout", identity.key]
    if authority:
        command += ["-CA", authority.certificate, "-CAkey", authority.key]
        command += ["-addext", f"subjectAltName=IP:127.0.0.1,DNS:{host}"]
        command += ["-addext", f"basicConstraints=critical,CA:{str(signs).upper()}"]
    subprocess.run(command, check=True, capture_output=True)
    return identity
