"""Which logitd to use, and the refusal of settings that it cannot honour."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping

from sglang.srt.runtime_context import get_parallel

import logitd
from logitd.errors import Error, ErrorCode, invalid


def connect() -> logitd.Client:
    """In this process, unless the environment names a service."""
    addresses = [each.strip() for each in os.environ.get("LOGITD_ADDRESS", "").split(",") if each]
    try:
        options = json.loads(os.environ.get("LOGITD_OPTIONS") or "{}")
        if "tls" in options:
            options["tls"] = logitd.Tls(**options["tls"])
        # A call that failed on one rank alone would leave the ranks with different batches.
        ranks = get_parallel().tp_size * get_parallel().pp_size
        refuse({"LOGITD_ADDRESS with a model on several GPUs": addresses and ranks > 1})
        return logitd.connect(addresses or None, **options)
    except (json.JSONDecodeError, TypeError) as error:
        raise invalid(f"LOGITD_OPTIONS must be a client's keywords as JSON: {error}") from None


def refuse(features: Mapping[str, object]) -> None:
    """Raises if any feature is in use, and names each one that is."""
    if used := [name for name, value in features.items() if value]:
        message = f"logitd's SGLang plug-in does not support {', '.join(used)}"
        raise Error(ErrorCode.UNSUPPORTED, message)
