"""The labels starting with xn-- that are sure to decode: those with one accented letter of Latin-1.

Such a label is its ASCII characters, a hyphen, and one number that holds both the letter and its
place (RFC 3492). Each further letter changes how the next number is written, which no pattern of a
useful size can follow.
"""

from __future__ import annotations

import collections
import functools
import string

_DIGITS = string.ascii_lowercase + string.digits
_ACCENTED = [code for code in range(0xDF, 0x100) if chr(code).isalpha()]
_MOST_PLAIN = 24


@functools.cache
def label() -> str:
    forms = (
        f"[a-z0-9][a-z0-9-]{{{count - 1}}}-(?:{_numbers(count + 1)})"
        for count in range(1, _MOST_PLAIN + 1)
    )
    return f"xn--(?!xn--)(?:{'|'.join(forms)})"


def _numbers(places: int) -> str:
    """Each has three digits, the least first. Those that differ only in one share a class."""
    firsts: dict[tuple[str, str], str] = collections.defaultdict(str)
    for code in _ACCENTED:
        for place in range(places):
            rest, first = divmod((code - 0x80) * places + place - 1, 35)
            third, second = divmod(rest - 1, 35)
            firsts[_DIGITS[second + 1], _DIGITS[third]] += _DIGITS[first + 1]
    seconds: dict[tuple[str, str], str] = collections.defaultdict(str)
    for (middle, last), members in firsts.items():
        seconds[members, last] += middle
    return "|".join(f"[{one}][{two}]{last}" for (one, last), two in seconds.items())
