"""Patterns that tell other JSON from calls that have no marker, as Llama 3 writes them.

Each matches up to the character that settles it. In prose, an object is a call if it starts with a
tool's name. At the start of a turn any name makes it one, so that the model must pick a tool's.
"""

from __future__ import annotations

import re

GAP = r"[ \t\r\n]{0,16}"

# A text's parts, each a pattern that also matches the starts of its matches.
_Parts = list[str]

_BRACE = [r"\{", GAP]
_NAME = [*'"name":']
_TYPE = [*'"type":', " ?", *'"function"']
_FIRST_CALLS = [[GAP, *_BRACE, *_NAME], [GAP, *_BRACE, *_TYPE]]
_UP_TO_NAMES = [[*_BRACE, *kind, *_NAME, " ?", '"'] for kind in ([], [*_TYPE, ",", GAP])]


def _whole(texts: list[_Parts]) -> str:
    return f"(?:{'|'.join(map(''.join, texts))})"


def _begun(texts: list[_Parts]) -> str:
    return _whole([parts[:end] for parts in texts for end in range(1, len(parts))])


def _left(texts: list[_Parts]) -> str:
    """The start of one of the texts, and a character that none goes on with."""
    return f"(?!(?:{_begun(texts)}|{_whole(texts)})$){_begun(texts)}(?s:.)"


OPENING = _left(_FIRST_CALLS)
# A turn may end before anything is settled.
UNFINISHED_OPENING, UNFINISHED = _begun(_FIRST_CALLS), _begun(_UP_TO_NAMES)


def other_than(names: list[str]) -> str:
    tools = "|".join(map(re.escape, names))
    return f'{_left(_UP_TO_NAMES)}|{_whole(_UP_TO_NAMES)}(?!(?:{tools})")[^"]*"'
