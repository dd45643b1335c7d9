"""Random numbers, as Python and JavaScript write them, against random numeric schemas."""

import json
import math
import random
import re
import struct
import subprocess
from fractions import Fraction

import jsonschema
import pytest

import logitd
from decoding import every_byte, spell
from logitd import JsonSchema

TOY = every_byte()
SCHEMAS = 100
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
STEPS = (1, 2, 3, 5, 16, 1000, 0.5, 0.01, 1e-8, 1.3e21)
EDGES = (0, 0.0, 1, 2**53, 2.0**53, 2**63, 2.0**63, 1e15, 1e16, 1e21, 1e22, 1e23, 1e-4, 1e-7)
EXTREMES = (5e-324, 2.2250738585072014e-308, 1e308, 1.7976931348623157e308, 2**256)

Validator = jsonschema.validators.extend(
    jsonschema.Draft202012Validator,
    type_checker=jsonschema.Draft202012Validator.TYPE_CHECKER.redefine(
        "integer", lambda _, value: isinstance(value, Fraction) and value.denominator == 1
    ),
)


def any_number(rng):
    size = rng.choice(
        [
            rng.randrange(12),
            float(rng.randrange(1000)),
            round(rng.uniform(0, 100), rng.randrange(1, 4)),
            rng.randrange(10 ** rng.randrange(1, 30)),
            float(f"{rng.randrange(1, 10)}e{rng.randrange(-12, 30)}"),
            float(f"{rng.randrange(1000)}e{rng.randrange(-12, 30)}"),
            rng.random() * 10 ** rng.randrange(-8, 24),
            struct.unpack("<d", struct.pack("<Q", rng.randrange(0x7FF << 52)))[0],
            rng.choice(EDGES),
            rng.choice(EDGES + EXTREMES),
        ]
    )
    return -size if rng.random() < 0.3 else size


def near(rng, number):
    """The number itself in either type, a neighbour, or its negative."""
    choices = [number, float(number), -float(number), number + 1, number - 1]
    choices += [math.nextafter(number, side) for side in (-math.inf, math.inf)]
    if abs(number) < 1e308:
        choices.append(int(number))
    return rng.choice([each for each in choices if math.isfinite(each)])


def any_schema(rng, marks, depth=0):
    schema = {}
    if rng.random() < 0.7:
        schema["type"] = rng.choice(["integer", "number"])
    for keyword in rng.sample(BOUNDS, rng.choice([0, 1, 1, 2])):
        schema[keyword] = rng.choice(marks)
    roll = rng.random()
    if roll < 0.25:
        schema["multipleOf"] = rng.choice(STEPS)
    elif roll < 0.35:
        schema["enum"] = rng.sample(marks, 3)
    elif roll < 0.4:
        schema["const"] = rng.choice(marks)
    roll = rng.random() if depth == 0 else 1
    if roll < 0.15:
        schema["not"] = any_schema(rng, marks, 1)
    elif roll < 0.3:
        schema[rng.choice(["oneOf", "anyOf"])] = [any_schema(rng, marks, 1) for _ in range(2)]
    return schema


def any_case(rng):
    """A schema, and values that lie near its own numbers or anywhere."""
    marks = [any_number(rng) for _ in range(3)] + [0]
    schema = any_schema(rng, marks)
    values = [near(rng, rng.choice(marks)) for _ in range(10)] + [any_number(rng) for _ in range(6)]
    if rng.random() < 0.75:
        return schema, values
    pairs = [[value, rng.choice([near(rng, value), rng.choice(values)])] for value in values]
    return {"type": "array", "items": schema, "uniqueItems": True}, pairs


def by_python(values):
    return [json.dumps(value) for value in values]


def by_javascript(values):
    script = "for (const v of JSON.parse(fs.readFileSync(0))) console.log(JSON.stringify(v))"
    return subprocess.check_output(
        ["node", "-e", script], input=json.dumps(values), text=True
    ).splitlines()


def as_double(text):
    """Below 2^53, a writer's shortest digits compare just as their double does."""
    return Fraction(float(text) if abs(float(text)) >= 2**53 else text)


def is_valid(schema, text, read):
    readers = {"parse_float": read, "parse_int": read}
    return Validator(json.loads(json.dumps(schema), **readers)).is_valid(
        json.loads(text, **readers)
    )


def is_judged_as_decimal(schema, text):
    """Integers in full, and multiples that are listed, ruled out, or of a huge step."""
    words = json.dumps(schema)
    return re.search(r"(?<![.\d])\d{16,}(?![.\d])", text) or (
        "multipleOf" in words and (text in words or re.search(r"not|oneOf|1\.3e\+21", words))
    )


def verdict(schema, text):
    """Whether the text must be accepted, or None if that is left open."""
    if not is_valid(schema, text, Fraction):
        return False
    if not is_valid(schema, text, as_double):
        return None if is_judged_as_decimal(schema, text) else False
    return True


def accepts(client, schema, text):
    try:
        return TOY.accepts(client, JsonSchema(schema), *spell(text))
    except logitd.Error as error:
        if "no value satisfies it" not in str(error):
            raise
        return False


@pytest.mark.service_only
@pytest.mark.parametrize("write", [by_python, by_javascript])
def test_a_number_is_accepted_just_if_it_is_valid(client, write):
    rng = random.Random(write.__name__)
    cases = [any_case(rng) for _ in range(SCHEMAS)]
    schemas = [schema for schema, values in cases for _ in values]
    texts = write([value for _, values in cases for value in values])
    verdicts = []
    for schema, text in zip(schemas, texts, strict=True):
        verdicts.append(verdict(schema, text))
        if verdicts[-1] is not None:
            assert accepts(client, schema, text) == verdicts[-1], f"{text} in {json.dumps(schema)}"
    assert min(verdicts.count(True), verdicts.count(False)) > len(texts) / 5


@pytest.mark.service_only
@pytest.mark.parametrize("step", [3, 16, 35, 1000, 86400, 1000000007])
def test_a_huge_multiple_is_accepted_just_if_its_double_is_one_too(client, step):
    rng, verdicts = random.Random(step), []
    schema = {"type": "integer", "multipleOf": step}
    for _ in range(150):
        multiple = step * rng.randrange(1, 10 ** rng.randrange(1, 8))
        zeros = 17 - len(str(multiple)) + rng.choice([0, 1, 2, 3, 5, 9, rng.randrange(290)])
        text = json.dumps(float(f"{rng.choice('+-')}{multiple}e{zeros}"))
        verdicts.append(verdict(schema, text))
        assert accepts(client, schema, text) == verdicts[-1], text
    assert any(verdicts)
