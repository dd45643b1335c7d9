"""Reads what transformers knows about a call and does not pass on to a custom loop."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any


def locals_of(caller: Callable[..., Any]) -> dict[str, Any] | None:
    """The variables of that function's innermost call on this stack, if there is one."""
    code, frame = inspect.unwrap(caller).__code__, inspect.currentframe()
    while frame is not None and frame.f_code is not code:
        frame = frame.f_back
    return None if frame is None else dict(frame.f_locals)
