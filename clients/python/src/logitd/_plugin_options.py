"""How the plug-ins for vLLM and SGLang read logitd's own option, and refuse an engine's."""

from __future__ import annotations

from collections.abc import Mapping

from logitd import _checks as checks
from logitd.errors import Error, ErrorCode


def must_finish(options: object) -> bool:
    """Takes the free-form options of a request. vLLM's server turns a true in them into 1."""
    value = options.get("must_finish") if isinstance(options, Mapping) else None
    if value not in (None, False, True):
        raise checks.wrong("must_finish", value, "true or false")
    return bool(value)


def refuse_in(plug_in: str, features: Mapping[str, object], advice: str | None = None) -> None:
    """Raises if any feature is in use, and names each one that is."""
    if used := [name for name, value in features.items() if value]:
        message = f"{plug_in} does not support {', '.join(used)}"
        raise Error(ErrorCode.UNSUPPORTED, f"{message}; {advice}" if advice else message)
