"""The idna package takes every name that the format idn-hostname does."""

import json
import random

import idna
import pytest

from decoding import every_byte, spell
from logitd import JsonSchema

pytestmark = pytest.mark.service_only

TOY = every_byte()
SCHEMA = JsonSchema({"type": "string", "format": "idn-hostname"})
# Letters that lie far apart have the longest Punycode.
ALPHABETS = [
    ("a-0ßÿžțΐώаӿաֆ", 20),
    ("aßֆऄहिक्กิุ่აỹ々ぁヺ㐀龥가힣", 14),
    ("אתءيۓ1-", 20),
]


def gets_through(client, name):
    return TOY.accepts(client, SCHEMA, *spell(json.dumps(name, ensure_ascii=False)))


def test_each_letter_is_valid(client):
    codes = [
        *range(0x80, 0x700),
        *range(0x900, 0x980),
        *range(0xE00, 0xE80),
        *range(0x1E00, 0x1F00),
    ]
    names = [("א" if 0x590 <= code < 0x700 else "a") + chr(code) for code in codes]
    taken = [name for name in names if gets_through(client, name)]
    assert len(taken) > 600
    for name in taken:
        idna.encode(name)


@pytest.mark.parametrize(("letters", "longest"), ALPHABETS)
def test_the_longest_names_are_valid(client, letters, longest):
    chance, taken = random.Random(longest), 0
    for _ in range(150):
        size = chance.choice([1, 2, longest - 1, longest, longest + 1])
        labels = ("".join(chance.choices(letters, k=size)) for _ in range(57 // (size + 1)))
        if gets_through(client, name := ".".join(labels)):
            idna.encode(name)
            taken += 1
    assert taken > 10
