"""Which logitd to use, and the refusal of settings that it cannot honour."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from functools import partial

from sglang.srt.plugins.hook_registry import HookRegistry
from sglang.srt.runtime_context import get_parallel

import logitd
from logitd._plugin_options import refuse_in
from logitd.errors import invalid

refuse = partial(refuse_in, "logitd's SGLang plug-in")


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


def require_hooks(targets: Iterable[str]) -> None:
    """SGLang only logs a hook whose target it lacks."""
    missing = [each for each in targets if each not in HookRegistry._patched]
    refuse({f"a release without {', '.join(missing)}": missing})
