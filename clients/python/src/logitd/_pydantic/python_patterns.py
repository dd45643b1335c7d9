"""Patterns that Pydantic has `re` run, in the syntax of a schema's.

A class is spelt out as the characters that `re` finds it to match. So it means what it does to this
Python, whose Unicode may not be the service's, and to which `[[:alpha:]]` is "[:ahlp" and a "]".
"""

from __future__ import annotations

import re
import sys
import warnings
from array import array
from functools import lru_cache

_FLAGS = {"i": re.I, "m": re.M, "s": re.S, "x": re.X, "a": re.A, "u": re.U}
_PIECE = re.compile(
    r"""(?P<comment>\(\?\#(?:\\.|[^\\)])*\))
    | \(\?(?P<on>[imsxau]*)(?:-(?P<off>[imsx]+))?(?P<end>[:)])
    | (?P<set>\[\^?\]?(?:\\.|[^\]\\])*\] | \\[dswDSW] | \\N\{[^}]*\})
    | \{[0-9]*,?[0-9]*\} | \\. | .""",
    re.DOTALL | re.VERBOSE,
)
_SURROGATES = range(0xD800, 0xE000)
_FIRST_PLAIN = 0x80


def as_ecma(compiled: re.Pattern[str]) -> str:
    pattern, place = compiled.pattern, 0
    scopes = [compiled.flags]  # the flags in each open group
    pieces = [_switches(0, compiled.flags, ")")] if compiled.flags & (re.I | re.A) else []
    while piece := _PIECE.match(pattern, place):
        text, flags, place = piece[0], scopes[-1], piece.end()
        if flags & re.X and text == "#":
            end = pattern.find("\n", place)
            place = len(pattern) if end < 0 else end
        elif piece["end"] == ":":
            scopes.append(_switched(flags, piece["on"], piece["off"] or ""))
            pieces.append(_switches(flags, scopes[-1], ":"))
        elif piece["set"]:
            pieces.append(f"(?-i:{_class(text, flags)})" if flags & re.I else _class(text, flags))
        elif not (piece["comment"] or piece["end"] or (flags & re.X and text in " \t\n\r\v\f")):
            pieces.append(_plain(text, flags))
            scopes = [*scopes, flags] if text == "(" else scopes[:-1] if text == ")" else scopes
    return "".join(pieces)


def _switched(flags: int, on: str, off: str) -> int:
    flags &= ~(re.A | re.U) if "a" in on or "u" in on else flags
    return (flags | sum(_FLAGS[each] for each in set(on))) & ~sum(_FLAGS[each] for each in set(off))


def _switches(before: int, after: int, end: str) -> str:
    """The service is left to ignore the case of literals. The other flags have been applied."""
    on = "".join(each for each in "ia" if after & ~before & _FLAGS[each])
    off = "".join(each for each in "ia" if before & ~after & _FLAGS[each])
    return f"(?{on}{'-' * bool(off)}{off}{end}"


def _plain(text: str, flags: int) -> str:
    if text == ".":
        return r"[\s\S]" if flags & re.S else r"[^\n]"
    if text in ("^", "$") and flags & re.M:
        return r"(?<![^\n])" if text == "^" else r"(?![^\n])"
    if text in (r"\b", r"\B"):
        word = _class(r"\w", flags)
        same, other = ("=", "!") if text == r"\B" else ("!", "=")
        return f"(?-i:(?<={word})(?{same}{word})|(?<!{word})(?{other}{word}))"
    return r"\{" if text == "{" else text  # lest it start a repeat once spaces are gone


def _class(text: str, flags: int) -> str:
    return _characters_of(text, flags & (re.I | re.A))


@lru_cache(maxsize=256)
def _characters_of(text: str, flags: int) -> str:
    with warnings.catch_warnings():  # its author has been warned of a nested set already
        warnings.simplefilter("ignore", FutureWarning)
        run = re.compile(f"{text}+", flags)
    runs = [match[0] for block in _all_characters() for match in run.finditer(block)]
    ranges = ["-".join(map(_member, dict.fromkeys((each[0], each[-1])))) for each in runs]
    return f"[{''.join(ranges)}]" if ranges else r"[^\s\S]"


def _member(character: str) -> str:
    is_plain = character.isalnum() or ord(character) >= _FIRST_PLAIN
    return character if is_plain else rf"\x{ord(character):02x}"


@lru_cache(maxsize=1)
def _all_characters() -> list[str]:
    blocks = range(_SURROGATES.start), range(_SURROGATES.stop, sys.maxunicode + 1)
    return [array("I", each).tobytes().decode(f"utf-32-{sys.byteorder[0]}e") for each in blocks]
