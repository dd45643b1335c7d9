"""An xn-- label is masked exactly, however little room a length or a pattern leaves it."""

import itertools
import json
import random
import re
import string

import numpy as np
import pytest

import logitd
from decoding import END, Toy, every_byte, gets_through, spell
from logitd import JsonSchema
from test_host_names import NAMES, in_punycode, is_valid

pytestmark = [pytest.mark.service_only, pytest.mark.slow]

HOSTNAME = {"type": "string", "format": "hostname"}
DIGITS = string.ascii_lowercase + string.digits
WORDS = [
    "xn--",
    "xn-",
    "--",
    "-a",
    "--b",
    "-kva",
    "kva",
    "va",
    "ya",
    "Kv",
    "3ya",
    "a.",
    'a"',
    "a.de",
]
WORDS += ["".join(random.Random(seed).choices(DIGITS, k=2 + seed % 4)) for seed in range(40)]
TOY = every_byte(*WORDS)
CRAMPED = [
    {"maxLength": 9},
    {"maxLength": 14, "minLength": 13},
    {"pattern": r"^xn--[a-z0-9-]{1,8}\.de$"},
    {"pattern": r"^xn--[a-z]+$"},
    {"pattern": r"^xn--[a-z0-9-]*\.xn--p1ai$", "maxLength": 20},
    {"pattern": r"^(xn--80aswg|xn--80asehdb)\.xn--p1ai$"},
]


def is_within(keywords, name):
    return (
        keywords.get("minLength", 0) <= len(name) <= keywords.get("maxLength", 253)
        and re.search(keywords.get("pattern", ""), name) is not None
        and all(is_valid(each) for each in name.split(".") if each.lower().startswith("xn--"))
    )


@pytest.mark.parametrize("name", [*NAMES, "methu-â", "s-è-vuoto", "à-la-carte", "a" * 55 + "ü"])
def test_a_name_needs_no_room_to_spare(client, name):
    name = in_punycode(name)
    label = name.split(".")[0]
    assert gets_through(client, JsonSchema({**HOSTNAME, "maxLength": len(name)}), name)
    assert not gets_through(client, JsonSchema({**HOSTNAME, "maxLength": len(name) - 1}), name)
    for pattern in (f"^[^.]{{1,{len(label)}}}([.]|$)", f"^{re.escape(name)}$", f"{name[-8:]}$"):
        assert gets_through(client, JsonSchema({**HOSTNAME, "pattern": pattern}), name), pattern


@pytest.mark.parametrize("name", ["hostname", "idn-hostname"])
@pytest.mark.parametrize(
    "pattern", [r"^a\.xn--q$", "^xn--[0-9]{2}$", r"^xn--a\.xn--p1ai$", r"\.xn--q$"]
)
def test_a_pattern_that_has_only_invalid_labels_is_refused(client, name, pattern):
    with pytest.raises(logitd.Error, match=r"no (JSON )?value"):
        TOY.open(client, JsonSchema({**HOSTNAME, "format": name, "pattern": pattern}))


@pytest.mark.parametrize("start", ["bcher-", "bcher-k", "mnchen-3", "80a", "p1", "fiq", "-", "a-"])
def test_a_mask_has_just_the_tokens_that_start_a_valid_label(client, start):
    room = 3
    endings = (
        "".join(each) for size in (0, 1, 2) for each in itertools.product(DIGITS, repeat=size)
    )
    endings = list(endings)
    words = {each for each in (*WORDS, "a", "k", "7") if len(each) <= room and each.isalnum()}
    expected = {
        word
        for word in words
        if any(is_valid(f"xn--{start}{word}{end}") for end in endings if len(word + end) <= room)
    }
    schema = JsonSchema({**HOSTNAME, "maxLength": len(f"xn--{start}") + room})
    try:
        with TOY.open(client, schema) as sequence:
            sequence.append(TOY.ids(*spell(f'"xn--{start}')))
            allowed = TOY.allowed(client, sequence)
    except logitd.Error:
        allowed = set()
    assert allowed & words == expected


def wander(client, constraint, seed, opening, **options):
    logits = np.zeros((1, len(TOY.pieces)), np.float32)
    logits[0, TOY.ids(*WORDS)] = 2
    logits[0, TOY.ids("xn--", "xn-")] = 6
    with TOY.open(client, constraint, temperature=1, seed=seed, **options) as sequence:
        sequence.append(TOY.ids(*spell(opening)))
        while sequence.finish is None:
            (result,) = client.step([sequence], logits)
            assert result.error is None, sequence.text
        assert sequence.matches, sequence.text
        return sequence.text


@pytest.mark.parametrize("keywords", CRAMPED, ids=str)
def test_every_walk_ends_in_a_valid_name(client, keywords):
    schema = JsonSchema({**HOSTNAME, **keywords})
    budgets = [{"max_tokens": 400}] + [{"max_tokens": n, "must_finish": True} for n in (19, 22, 30)]
    for seed, options in itertools.product(range(8), budgets):
        name = json.loads(wander(client, schema, seed, '"', **options))
        assert is_within(keywords, name), name


@pytest.mark.parametrize("budget", [9, 10, 12, 16])
def test_a_label_is_finished_within_a_small_budget(client, budget):
    schema = JsonSchema({**HOSTNAME, "maxLength": 11})
    for seed in range(16):
        text = wander(client, schema, seed, '"xn--', max_tokens=budget, must_finish=True)
        assert is_within({"maxLength": 11}, json.loads(text)), text


def test_a_label_is_finished_around_a_ban(client):
    schema = JsonSchema({**HOSTNAME, "maxLength": 11})
    for seed in range(16):
        options = {
            "max_tokens": 13 + seed,
            "must_finish": True,
            "banned_strings": ["9c", "-9", "va"],
        }
        text = wander(client, schema, seed, '"xn--', **options)
        assert is_within({"maxLength": 11}, json.loads(text)), text
        assert not re.search("9c|-9|va", text)


def test_a_budget_with_room_leaves_a_label_alone(client):
    toy = Toy(
        *string.ascii_lowercase, *string.ascii_uppercase, *string.digits, *'"-.', "xn--", "ya"
    )
    schema = JsonSchema({**HOSTNAME, "maxLength": 14})
    with toy.open(client, schema, max_tokens=30, must_finish=True) as sequence:
        toy.say(client, sequence, '"', "xn--", *"mnchen-3", "ya", '"', END)
        assert (sequence.text, sequence.finish) == ('"xn--mnchen-3ya"', "stop")


def test_an_invalid_label_is_found_where_the_format_is_ruled_out(client):
    schema = JsonSchema({"type": "string", "pattern": "^xn--[a-z]{1,4}$", "not": HOSTNAME})
    assert gets_through(client, schema, "xn--q")
    assert not gets_through(client, schema, "xn--tda")


def test_two_formats_of_host_names_are_told_apart_after_a_long_label(client):
    toy = every_byte(*("-" * size for size in range(2, 65)))
    schema = JsonSchema({"oneOf": [HOSTNAME, {**HOSTNAME, "format": "idn-hostname"}]})
    with toy.open(client, schema) as sequence:
        sequence.append(toy.ids(*spell('"xn')))
        assert "-" * 40 in toy.allowed(client, sequence)


def test_two_formats_of_host_names_are_finished_without_a_dot(client):
    toy = every_byte(*WORDS, *("-" * size for size in range(3, 65)))
    schema = JsonSchema({"oneOf": [HOSTNAME, {**HOSTNAME, "format": "idn-hostname"}]})
    options = {"must_finish": True, "max_tokens": 60, "banned_strings": ["."]}
    with toy.open(client, schema, **options) as sequence:
        toy.say(client, sequence, *'"xn', *spell("ü"), '"', END)
        assert sequence.text == '"xnü"'
    for name, verdict in [("ab--c", True), ("é.de", True), ("a.de", False), ("xn--9ca", False)]:
        assert gets_through(client, schema, name) == verdict


@pytest.mark.parametrize("count", [4, 200])
def test_cramped_labels_are_counted_where_they_must_differ(client, count):
    short = {**HOSTNAME, "pattern": "^xn--", "maxLength": 8}
    names = [in_punycode(chr(0x4E00 + each)) for each in range(count)]
    items = {"type": "array", "uniqueItems": True, "items": short, "minItems": count}
    keys = {"type": "object", "propertyNames": short, "minProperties": count}
    assert gets_through(client, JsonSchema(items), names)
    assert not gets_through(client, JsonSchema(items), names[1:])
    assert gets_through(client, JsonSchema(keys), dict.fromkeys(names, 1))


def test_too_few_cramped_labels_are_refused(client):
    two = {**HOSTNAME, "pattern": "^xn--(p1ai|q|80aswg)$"}
    items = {"type": "array", "uniqueItems": True, "items": two}
    assert gets_through(client, JsonSchema({**items, "minItems": 2}), ["xn--p1ai", "xn--80aswg"])
    with pytest.raises(logitd.Error, match=r"no (JSON )?value"):
        TOY.open(client, JsonSchema({**items, "minItems": 3}))


def test_names_that_must_differ_may_share_a_label(client):
    short = {**HOSTNAME, "maxLength": 17}
    names = ["xn--mnchen-3ya.de", "xn--mnchen-3ya.at", "xn--mnchen-zxa.de"]
    keys = JsonSchema({"type": "object", "propertyNames": short})
    items = JsonSchema({"type": "array", "uniqueItems": True, "items": short})
    assert gets_through(client, keys, dict.fromkeys(names, 1))
    assert gets_through(client, items, names)
    assert not gets_through(client, items, [*names, names[0]])


def test_a_label_is_finished_wherever_a_schema_stands(client):
    short = {**HOSTNAME, "maxLength": 11}
    schema = {"type": "object", "properties": {"a": short}, "required": ["a"]}
    listed = {"type": "array", "uniqueItems": True, "items": schema, "minItems": 2, "maxItems": 2}
    in_xml = {"type": "json_schema", "json_schema": schema, "style": "qwen_xml"}
    for constraint, opening, rest in [
        (JsonSchema(listed), '[{"a":"xn--9ca"},{"a":"xn--', 8),
        (logitd.Lark(f'start: "<" %json {json.dumps(short)} ">"'), '<"xn--', 6),
        (logitd.from_structural_tag({"format": in_xml}), "<parameter=a>xn--", 20),
    ]:
        for seed in range(12):
            options = {"max_tokens": len(opening) + rest + seed % 4, "must_finish": True}
            text = wander(client, constraint, seed, opening, **options)
            text = text.encode().decode("unicode_escape")
            assert all(map(is_valid, re.findall("xn--[-0-9A-Za-z]*", text))), text
