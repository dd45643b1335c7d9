"""Patterns that tell other JSON from calls that have no marker, as Llama 3 writes them.

An object is a call if it starts with a tool's name and then its arguments. Any other may be the
answer itself. The pattern for that ends with the character that shows it to be no call. That is
never a brace, which may itself start one.
"""

from __future__ import annotations

import re
from typing import NamedTuple

GAP = r"[ \t\r\n]{0,16}"
ARGUMENTS_KEYS = ('"parameters":', '"arguments":')

# Patterns in turn. None has a start that it does not match too.
_Parts = list[str]

_BRACE = [r"\{", GAP]
_NAME = [*'"name":']
_TYPE = [*'"type":', " ?", *'"function"']
_UP_TO_NAMES = [[*_BRACE, *kind, *_NAME, " ?", '"'] for kind in ([], [*_TYPE, ",", GAP])]
_AFTER_NAME = [['"', ",", GAP, *key] for key in ARGUMENTS_KEYS]
# A model that quotes a tool's definition would seem to call it.
_DEFINITIONS = [[*_BRACE, *_TYPE, ",", GAP, *'"function":', " ?", r"\{"]]


class Patterns(NamedTuple):
    undecided: str
    """It may yet be a call."""
    other: str


def patterns(names: list[str]) -> Patterns:
    any_name = f"{_whole(_UP_TO_NAMES)}[{re.escape(''.join(sorted(set(''.join(names)))))}]*"
    named = f"{_whole(_UP_TO_NAMES)}(?:{'|'.join(map(re.escape, names))})"
    undecided = f"{_begun(_UP_TO_NAMES)}|{any_name}|{named}{_begun(_AFTER_NAME)}"
    begun = f"(?:{undecided}|{_begun(_DEFINITIONS)})"
    other = f"(?!(?:{begun}|{named}{_whole(_AFTER_NAME)})$){begun}[^{{]"
    return Patterns(f"(?:{undecided})", f"{other}|{_whole(_DEFINITIONS)}")


def _whole(texts: list[_Parts]) -> str:
    return f"(?:{'|'.join(map(''.join, texts))})"


def _begun(texts: list[_Parts]) -> str:
    return _whole([parts[:end] for parts in texts for end in range(1, len(parts))])
