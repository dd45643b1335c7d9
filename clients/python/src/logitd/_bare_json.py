"""Patterns that tell other JSON from calls that have no marker, as Llama 3 writes them.

In prose, an object is a call if it starts with a tool's name and its "parameters". At the start of
a turn any name makes it one, so that the model must pick a tool's. A pattern for other text ends
with the character that shows it to be no call. That is never a brace, which may itself start one.
"""

from __future__ import annotations

import re
from typing import NamedTuple

GAP = r"[ \t\r\n]{0,16}"

# Patterns in turn. None has a start that it does not match too.
_Parts = list[str]

_BRACE = [r"\{", GAP]
_NAME = [*'"name":']
_TYPE = [*'"type":', " ?", *'"function"']
_FIRST_CALLS = [[GAP, *_BRACE, *_NAME], [GAP, *_BRACE, *_TYPE]]
_UP_TO_NAMES = [[*_BRACE, *kind, *_NAME, " ?", '"'] for kind in ([], [*_TYPE, ",", GAP])]
_AFTER_NAME = [['"', ",", GAP, *'"parameters":']]
# A model that quotes a tool's definition would seem to call it.
_DEFINITIONS = [[*_BRACE, *_TYPE, ",", GAP, *'"function":', " ?", r"\{"]]


class Patterns(NamedTuple):
    undecided: str
    """It may yet be a call."""
    other: str


def at_start() -> Patterns:
    undecided = _begun(_FIRST_CALLS)
    return Patterns(undecided, _leaving(undecided, _whole(_FIRST_CALLS)))


def in_prose(names: list[str]) -> Patterns:
    any_name = f"{_whole(_UP_TO_NAMES)}[{re.escape(''.join(sorted(set(''.join(names)))))}]*"
    named = f"{_whole(_UP_TO_NAMES)}(?:{'|'.join(map(re.escape, names))})"
    undecided = f"{_begun(_UP_TO_NAMES)}|{any_name}|{named}{_begun(_AFTER_NAME)}"
    other = _leaving(f"{undecided}|{_begun(_DEFINITIONS)}", named + _whole(_AFTER_NAME))
    return Patterns(f"(?:{undecided})", f"{other}|{_whole(_DEFINITIONS)}")


def _whole(texts: list[_Parts]) -> str:
    return f"(?:{'|'.join(map(''.join, texts))})"


def _begun(texts: list[_Parts]) -> str:
    return _whole([parts[:end] for parts in texts for end in range(1, len(parts))])


def _leaving(begun: str, whole: str) -> str:
    return f"(?!(?:{begun}|{whole})$)(?:{begun})[^{{]"
