"""A label in its own script may be as long as its Punycode allows, and no longer."""

import json
import random
from typing import Annotated

import idna
import numpy as np
import pytest
from pydantic import EmailStr, Field, NameEmail, TypeAdapter, ValidationError

import logitd
from decoding import every_byte, gets_through, mask_tokens, spell
from logitd import JsonSchema

pytestmark = [pytest.mark.service_only, pytest.mark.slow]

IDN_HOSTNAME = {"type": "string", "format": "idn-hostname"}
EMAIL, NAMED = TypeAdapter(EmailStr), TypeAdapter(NameEmail)
LONG = "московский-государственный-университет"

# The ranges that a label is drawn from. It starts in the first.
SCRIPTS = {
    "Latin": [(0x61, 0x7A)] * 4 + [(0xE0, 0xF6)],
    "Vietnamese": [(0x61, 0x7A), (0x1EA1, 0x1EA1), (0x1EC7, 0x1EC7), (0x1EF9, 0x1EF9)],
    "Greek": [(0x3B1, 0x3C9)],
    "Cyrillic": [(0x430, 0x45F)],
    "Hebrew": [(0x5D0, 0x5EA)],
    "Arabic": [(0x627, 0x63A), (0x641, 0x64A)],
    "Devanagari": [(0x915, 0x928), (0x93E, 0x94C)],
    "Japanese": [(0x3041, 0x3096), (0x4E00, 0x9FA5)],
    "Hangul": [(0xAC00, 0xD7A3)],
    "astral": [(0x20000, 0x2A6D6), (0x61, 0x7A)],
}
# Those that an address has mapped and normalized before it is counted.
MAPPED_SCRIPTS = {
    "Greek capitals": [(0x391, 0x3A1), (0x3A3, 0x3A9), (0x3B1, 0x3C9)],
    "Cyrillic capitals": [(0x400, 0x45F)],
    "accents": [(0x1EA0, 0x1EF9), (0x1D6, 0x1DC), (0x300, 0x303), (0x323, 0x323)],
    "Arabic vowels": [(0x627, 0x63A), (0x627, 0x63A), (0x64B, 0x655)],
    "Tamil vowels": [(0xBA8, 0xBAA), (0xBBE, 0xBC2), (0xBC6, 0xBC7)],
}


def is_host_name(text):
    try:
        return len(idna.encode(text)) <= 253
    except UnicodeError:
        return False


def reads(adapter):
    def is_valid(text):
        try:
            adapter.validate_python(text)
        except ValidationError:
            return False
        return True

    return is_valid


def assert_exact_at_the_limit(client, schema, is_valid, form, ranges, chance):
    """Labels grow by a character while they are valid. Five reach the limit on the whole."""
    verdicts, labels = [], ""
    for _ in range(5):
        label = chr(chance.randint(*ranges[0]))
        while is_valid(form.format(labels + label)):
            last, label = label, label + chr(chance.randint(*chance.choice(ranges)))
        if len(label) == 1:
            break
        others = [last + chr(chance.randint(*chance.choice(ranges))) for _ in range(3)]
        for text in (form.format(labels + each) for each in (last, label, *others)):
            verdicts.append(is_valid(text))
            assert gets_through(client, schema, text) == verdicts[-1], text
        labels += last + "."
    assert set(verdicts) == {False, True}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_host_name_gets_through_just_if_it_fits(client, script):
    for seed in range(2):
        chance, schema = random.Random(seed), JsonSchema(IDN_HOSTNAME)
        assert_exact_at_the_limit(client, schema, is_host_name, "{}", SCRIPTS[script], chance)


@pytest.mark.parametrize("script", [*SCRIPTS, *MAPPED_SCRIPTS])
def test_an_address_gets_through_just_if_it_fits(client, script):
    ranges, chance = (SCRIPTS | MAPPED_SCRIPTS)[script], random.Random(0)
    for adapter, form in [
        (EMAIL, "ann@{}.de"),
        (EMAIL, "中" * 40 + "@{}.de"),
        (NAMED, '"a@b, ' + "Zoë " * 40 + '" <é@{}.de>'),
    ]:
        assert_exact_at_the_limit(client, JsonSchema(adapter), reads(adapter), form, ranges, chance)


def test_accents_on_ascii_letters_never_make_an_address_too_long(client):
    chance, schema, taken = random.Random(0), JsonSchema(EMAIL), 0
    letters = ["a", "s", "я", "ֆ", "u\u0308", "e\u0323\u0302", "z\u0307", "i\u0307"]
    for _ in range(200):
        label = "".join(chance.choices(letters, k=chance.randint(8, 30)))
        local = "ǖ\u0323" * chance.choice([1, 25, 32])
        if gets_through(client, schema, address := f"{local}@{label}.de"):
            EMAIL.validate_python(address)
            taken += 1
    assert taken > 10
    assert gets_through(client, schema, "a@i\u0307спан-патшаһлыгы.рф")
    assert gets_through(client, schema, "a@rechtsanwa\u0308lte-mu\u0308ller-und-partner.de")


def test_a_long_label_takes_part_in_other_keywords(client):
    name = f"{LONG}.рф"
    for keywords, verdict in [
        ({"pattern": r"^[а-я-]+\.рф$"}, True),
        ({"minLength": len(name), "maxLength": len(name)}, True),
        ({"maxLength": len(name) - 1}, False),
        ({"not": {"format": "hostname"}}, True),
    ]:
        assert gets_through(client, JsonSchema({**IDN_HOSTNAME, **keywords}), name) == verdict
    for least in (60, 150):
        long_enough = JsonSchema({**IDN_HOSTNAME, "minLength": least})
        assert gets_through(client, long_enough, ".".join([LONG] * 4))
    in_russia = JsonSchema({**IDN_HOSTNAME, "pattern": r"\.xn--p1ai$"})
    assert gets_through(client, in_russia, f"{LONG}.xn--p1ai")
    others = JsonSchema({"type": "string", "pattern": "^[а-я-]+$", "not": IDN_HOSTNAME})
    assert gets_through(client, others, f"{LONG}-имени-ломоносова")
    assert not gets_through(client, others, LONG)


def test_long_labels_that_must_differ_may_start_alike(client):
    item = {**IDN_HOSTNAME, "pattern": "^[а-я-]{38}$"}
    schema = JsonSchema({"type": "array", "items": item, "uniqueItems": True, "minItems": 2})
    assert gets_through(client, schema, [LONG, LONG[:-1] + "а"])
    assert not gets_through(client, schema, [LONG, LONG])


WORDS = ["ов", "ость", "-", "я-", "ё", "中文", "가", "ü", "de", "-und", ".рф", ".de", 'я"', "\\u04"]
TOY = every_byte(*WORDS)


@pytest.mark.parametrize(
    "start",
    [LONG, f"{LONG}-имени", "a" * 22 + "é㐀힣ა", "a" * 53, "中国科学院数学与系统科学研究院图书"],
)
def test_a_mask_has_just_the_tokens_that_can_be_appended(client, start):
    schema = JsonSchema(IDN_HOSTNAME)
    with TOY.open(client, schema) as sequence:
        sequence.append(TOY.ids(*spell(f'"{start}')))
        allowed = set(mask_tokens(client, sequence))
        for token in range(len(TOY.pieces)):
            with sequence.fork() as fork:
                try:
                    fork.append([token])
                except logitd.Error:
                    assert token not in allowed, TOY.pieces[token]
                else:
                    assert token in allowed, TOY.pieces[token]
    for word in (each for each in WORDS if each.isalpha()):
        assert (TOY.ids(word)[0] in allowed) == is_host_name(start + word), word


def test_a_padded_label_is_ended_before_it_is_full(client):
    toy = every_byte('"中', ".рф", ".de", "aa", "a" * 4, "a" * 8)
    schema = JsonSchema({**IDN_HOSTNAME, "minLength": 90})
    with toy.open(client, schema, must_finish=True, max_tokens=21, temperature=0) as sequence:
        sequence.append(toy.ids('"中', *[".рф"] * 9, ".de"))
        while sequence.finish is None:
            (result,) = client.step([sequence], toy.favouring(".рф"))
            assert result.error is None, sequence.text
        assert is_host_name(json.loads(sequence.text)), sequence.text


WALKED = {
    "plain": IDN_HOSTNAME,
    "padded": {**IDN_HOSTNAME, "minLength": 50},
    "one label": {**IDN_HOSTNAME, "pattern": "^[^.]+$"},
    "wide ending": {**IDN_HOSTNAME, "pattern": "中$"},
    "A-label": {**IDN_HOSTNAME, "pattern": r"\.xn--p1ai$"},
    "address": EMAIL,
    "padded address": TypeAdapter(Annotated[EmailStr, Field(min_length=45)]),
}


@pytest.mark.parametrize("kind", WALKED)
def test_every_walk_ends_in_a_name_that_fits(client, kind):
    source = WALKED[kind]
    is_valid, opening = (is_host_name, '"') if isinstance(source, dict) else (reads(source), '"a@')
    logits = np.zeros((1, len(TOY.pieces)), np.float32)
    logits[0, TOY.ids("ов", "ость", "я-", "ё", "中文", "de", "\\u04")] = 7
    logits[0, TOY.ids(*spell("\\"), b"\xd1", b"\xe3")] = 6
    lengths = []
    for seed in range(3):
        options = {"max_tokens": 55 + 12 * seed, "banned_strings": ["0"] if seed % 3 == 0 else None}
        with TOY.open(
            client, JsonSchema(source), temperature=1, seed=seed, must_finish=True, **options
        ) as sequence:
            sequence.append(TOY.ids(*spell(opening)))
            while sequence.finish is None:
                (result,) = client.step([sequence], logits)
                assert result.error is None, sequence.text
            name = json.loads(sequence.text)
            assert is_valid(name), name
            lengths.append(len(name))
    assert max(lengths) > 20
