"""The characters past ASCII that an address may have, as the members of a class.

They are listed by this Python's Unicode, which judges them and may be older than the server's.
"""

from __future__ import annotations

import functools
import itertools
import unicodedata
from collections.abc import Iterable

_PLANES_IN_USE = 0x40000
# IDNA takes the plain letters of these blocks wherever they stand.
_ALPHABETS = [(0xC0, 0x2AF), (0x386, 0x3CE), (0x400, 0x4BF), (0x4C1, 0x4FF), (0x531, 0x586)]
_OTHER_SCRIPTS = [
    (0x900, 0x109D),  # those of India and Sri Lanka, Thai, Lao, Tibetan and Myanmar
    (0x10D0, 0x10F0),  # Georgian
    (0x1200, 0x135A),  # Ethiopic
    (0x13A0, 0x13F4),  # Cherokee
    (0x1401, 0x167F),  # Canadian syllabics
    (0x1780, 0x17B3),  # Khmer
    (0x17B6, 0x17D3),
    (0x1820, 0x1877),  # Mongolian
    (0x1E00, 0x1EFF),  # Latin
    (0x2D30, 0x2D67),  # Tifinagh
]
# A URL's host may have these too: two middle dots, the Tibetan one, and emoji.
SYMBOLS = r"\xb7\u30fb\u0f0b\u2600-\u27bf\U0001f300-\U0001f64f\U0001f680-\U0001f6c5"

KANA = r"\u3041-\u3096\u30a1-\u30fa\u30fc"
_EAST_ASIAN = rf"\u3005{KANA}\u3400-\u4db5\u4e00-\u9fa5\uac00-\ud7a3"
HEBREW = r"\u05d0-\u05ea"
ARABIC = r"\u0621-\u063f\u0641-\u064a"
RIGHT_TO_LEFT = rf"{HEBREW}{ARABIC}\u0671-\u0674\u0679-\u06d3"


@functools.cache
def visible(categories: str, below: int = _PLANES_IN_USE) -> str:
    """Those of some general categories that normalizing would not replace."""
    characters = map(chr, range(0x80, below))
    return _members(
        each
        for each in characters
        if unicodedata.category(each)[0] in categories and unicodedata.is_normalized("NFC", each)
    )


@functools.cache
def left_to_right() -> str:
    return _members(_plain("L")) + _EAST_ASIAN


@functools.cache
def marks() -> str:
    """These may not start a label."""
    return _members(_plain("M"))


@functools.cache
def between(first: int, last: int) -> str:
    """The letters and marks of a domain that are in that range once they are made small."""
    low, high = chr(first), chr(last)
    plain = sorted([*_plain("L"), *_plain("M")])
    return _members(each for each in plain if each <= high and low <= each.lower() <= high)


@functools.cache
def _plain(category: str) -> list[str]:
    blocks = _OTHER_SCRIPTS if category == "M" else [*_ALPHABETS, *_OTHER_SCRIPTS]
    characters = (chr(code) for first, last in blocks for code in range(first, last + 1))
    return [
        each
        for each in characters
        if unicodedata.category(each)[0] == category
        and unicodedata.is_normalized("NFKC", each)
        and len(each.lower()) == 1
    ]


def _members(characters: Iterable[str]) -> str:
    runs = itertools.groupby(enumerate(characters), lambda pair: ord(pair[1]) - pair[0])
    spans = ([character for _, character in run] for _, run in runs)
    return "".join(f"{span[0]}-{span[-1]}" if span[1:] else span[0] for span in spans)
