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
_ALPHABETS = [
    (0xC0, 0x2C1),  # Latin, and its apostrophes
    (0x300, 0x33F),  # accents
    (0x386, 0x3CE),  # Greek
    (0x400, 0x4BF),  # Cyrillic
    (0x4C1, 0x586),  # and Armenian
]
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

# The other scripts without case, as one class, by the server's Unicode.
RARE = r"[^\x00-\u17ff\P{Lo}\P{bc=L}\p{CWKCF}\P{Age=V13_0}\ua960-\ua97f\ud7b0-\ud7ff]"

LATIN_1 = r"\xc0-\xd6\xd8-\xf6\xf8-\xff"
KANA = r"\u3041-\u3096\u30a1-\u30fa\u30fc"
JAPANESE = r"\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fa5"
_EAST_ASIAN = rf"\u3005-\u3007{KANA}\u3400-\u4db5\u4e00-\u9fa5\uac00-\ud7a3"
HEBREW = r"\u05d0-\u05ea"
ARABIC = r"\u0621-\u063f\u0641-\u064a"
# With the letters of Yiddish, Persian, Urdu, Kurdish and Uyghur.
HEBREW_AND_ARABIC = rf"{HEBREW}\u05f0-\u05f2{ARABIC}\u0671-\u0674\u0679-\u06d3\u06d5"
# And Syriac, Thaana and N'Ko.
RIGHT_TO_LEFT = rf"{HEBREW_AND_ARABIC}\u06ee\u06ef\u0710\u0712-\u072f\u074d-\u07a5\u07ca-\u07ea"
# Their vowels, which follow a letter.
RIGHT_TO_LEFT_MARKS = (
    r"\u05b0-\u05bd\u05bf\u05c1\u05c2\u064b-\u0658\u0670\u07a6-\u07b0\u07eb-\u07f3"
)
PERSIAN_DIGITS = r"\u06f0-\u06f9"


@functools.cache
def visible(categories: str) -> str:
    """Those of some general categories that normalizing would not replace."""
    characters = map(chr, range(0x80, _PLANES_IN_USE))
    return _members(
        each
        for each in characters
        if unicodedata.category(each)[0] in categories and unicodedata.is_normalized("NFC", each)
    )


@functools.cache
def left_to_right() -> str:
    return _members(_plain("L", "Nd")) + _EAST_ASIAN


@functools.cache
def marks() -> str:
    """These may not start a label."""
    return _members(_plain("Mn", "Mc"))


@functools.cache
def _plain(*categories: str) -> list[str]:
    blocks = [*_ALPHABETS, *_OTHER_SCRIPTS]
    characters = (chr(code) for first, last in blocks for code in range(first, last + 1))
    return [
        each
        for each in characters
        if unicodedata.category(each).startswith(categories)
        and unicodedata.is_normalized("NFKC", each)
        and len(each.lower()) == 1
    ]


def _members(characters: Iterable[str]) -> str:
    runs = itertools.groupby(enumerate(characters), lambda pair: ord(pair[1]) - pair[0])
    spans = ([character for _, character in run] for _, run in runs)
    return "".join(f"{span[0]}-{span[-1]}" if span[1:] else span[0] for span in spans)
