"""Imports the modules of logitd-local, the optional package with the native code."""

import importlib
from types import ModuleType

from logitd.errors import Error, ErrorCode

RELEASE = "0.1.0"
"""This client's. The package mirrors C structs, so no other release of it will do."""


def import_companion(name: str, user: str, otherwise: str = "") -> ModuleType:
    """`user` is what needs it, and `otherwise` ends the advice to install it."""
    advice = f"install logitd-local=={RELEASE}{otherwise}"
    try:
        module = importlib.import_module(name)
    except (ImportError, OSError) as error:
        message = f"{user} needs the package logitd-local ({error}); {advice}"
        raise Error(ErrorCode.UNSUPPORTED, message) from None
    if module.__version__ != RELEASE:
        message = f"logitd-local is {module.__version__}, but logitd is {RELEASE}; {advice}"
        raise Error(ErrorCode.UNSUPPORTED, message)
    return module
