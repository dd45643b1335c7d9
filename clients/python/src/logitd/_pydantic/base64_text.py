"""A pattern for the Base64 of UTF-8."""

from __future__ import annotations

import functools
import itertools
import re
import string

_TAIL = "10......"
# The bits of each well-formed character, by table 3-7 of the Unicode Standard.
_CHARACTERS = [
    "0.......",
    *(lead + _TAIL for lead in ("1100001.", "110001..", "11001...", "1101....")),
    *(start + _TAIL for start in ("11100000101.....", "11101101100.....")),
    *(lead + _TAIL * 2 for lead in ("11100001", "1110001.", "111001..", "111010..")),
    *(lead + _TAIL * 2 for lead in ("11101100", "1110111.")),
    *(start + _TAIL * 2 for start in ("111100001001....", "11110000101.....", "111101001000....")),
    *(lead + _TAIL * 3 for lead in ("11110001", "1111001.")),
]
_END = -1


@functools.cache
def pattern(last_digits: str) -> str:
    """Padded. `last_digits` are the two in which the alphabets differ.

    A state is the number of bits that a character leaves over for the next digit. They may have
    any value, so their number is all that the next character needs to know.
    """
    alphabet = string.ascii_uppercase + string.ascii_lowercase + string.digits + last_digits
    steps = {(0, _END): "", (2, _END): "[AQgw]==", (4, _END): "[AEIMQUYcgkosw048]="}
    for spare, character in itertools.product((0, 2, 4), _CHARACTERS):
        bits = "." * spare + character
        digits = "".join(_digit(each, alphabet) for each in re.findall(".{6}", bits))
        step = spare, len(bits) % 6
        steps[step] = f"{steps[step]}|{digits}" if step in steps else digits
    for gone, kept in ((4, (0, 2)), (2, (0,))):
        for start, end in itertools.product(kept, (*kept, _END)):
            detour = f"(?:{steps[start, gone]})(?:{steps[gone, gone]})*(?:{steps[gone, end]})"
            steps[start, end] += f"|{detour}"
    return f"(?:{steps[0, 0]})*(?:{steps[0, _END]})"


def _digit(bits: str, alphabet: str) -> str:
    members = sorted(each for value, each in enumerate(alphabet) if re.match(bits, f"{value:06b}"))
    runs = itertools.groupby(enumerate(members), lambda pair: ord(pair[1]) - pair[0])
    spans = ["".join(each for _, each in run).replace("-", r"\-") for _, run in runs]
    return f"[{''.join(f'{each[0]}-{each[-1]}' if len(each) > 3 else each for each in spans)}]"
