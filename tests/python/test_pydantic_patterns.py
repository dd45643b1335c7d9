"""A pattern that Pydantic has Python run takes just what it does there."""

import json
import re
from typing import Annotated

import pytest
from pydantic import ConfigDict, Field, TypeAdapter

from decoding import every_byte, spell
from logitd import JsonSchema

pytestmark = [pytest.mark.service_only, pytest.mark.filterwarnings("ignore::FutureWarning")]

TOY = every_byte()
# A letter and a digit of Unicode 15.0, a letter of 15.1, and one of 16.0.
RECENT = ["\U00011f04", "\U00011f50", "\U0002ebf0", "\U000105c0"]
TEXTS = [*"aAbBkp5_:[]-&~ é٣\u0131\u212a\u0345\x1c", *RECENT, "", "a]", "b]", "[]", "a b", "ab"]
TEXTS += ["a\nb", "a\rb", "a{1,2}", "aa", f"a{RECENT[0]}"]


def check_agreement(client, adapter, pattern):
    schema = JsonSchema(adapter)
    taken = [text for text in TEXTS if TOY.accepts(client, schema, *spell(json.dumps(text)))]
    assert taken == [text for text in TEXTS if re.search(pattern, text)]


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"^[[:alpha:]]$", r"^[^[:digit:]]$", r"^[a&&b~~]$", r"^[]a]$", r"^[+--]$"),
        *(r"^\w$", r"^\W$", r"^\d$", r"^\s$", r"^[^\W\d]+$", r"^[\w-]$", r"^a\b", r"^a\B"),
        *(r"(?a)^\w$", r"^(?a:\w)\w?$", r"(?i)^\w$", r"(?i)^[^a-z]$", r"^(?i:a|(k))b?$"),
        *(r"(?i)^(?-i:a)?b$", r"(?ai)^k$", r"^a(?s:.)b$|^.$", r"(?m)^a$", r"^[^\s\S]?$"),
        *("(?x)^a # [(\n b$", r"(?x)^a{1, 2}$", r"^a(?#[)b$", r"^\N{DIGIT FIVE}$"),
    ],
)
def test_a_pattern_means_what_it_does_to_python(client, pattern):
    kind = Annotated[str, Field(pattern=pattern)]
    check_agreement(client, TypeAdapter(kind, config=ConfigDict(regex_engine="python-re")), pattern)


@pytest.mark.parametrize("flags", [0, re.ASCII, re.IGNORECASE, re.MULTILINE | re.DOTALL])
def test_a_compiled_pattern_keeps_its_flags(client, flags):
    pattern = re.compile(r"^(?:\w|a.b)$", flags)
    check_agreement(client, TypeAdapter(Annotated[str, Field(pattern=pattern)]), pattern)


def test_the_default_engine_has_posix_classes(client):
    adapter = TypeAdapter(Annotated[str, Field(pattern="^[[:alpha:]]$")])
    check_agreement(client, adapter, "^[A-Za-z]$")
