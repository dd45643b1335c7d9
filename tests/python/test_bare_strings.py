"""Strings that a style of arguments writes without quotes read back as they were written."""

import json

import jsonschema
import pytest

from decoding import every_byte, noise, spell
from logitd import Tools, from_structural_tag
from structural_tags import of, tag

TOY = every_byte(">\n", "\n\n", "\n</", "a\n", "\na", "parameter", "</parameter>", '"]')
BEGIN, END = "<tool_call>\n<function=set>\n", "</function>\n</tool_call>"
STRING = {"type": "string"}


def parameters_of(schema):
    return {"properties": {"x": schema}, "required": ["x"], "additionalProperties": False}


def as_tools(schema):
    tool = {"name": "set", "parameters": parameters_of(schema)}
    return Tools([tool], "qwen3_coder", tool_choice="required", parallel_tool_calls=False)


def as_structural_tag(schema):
    arguments = of("json_schema", json_schema=parameters_of(schema), style="qwen_xml")
    return from_structural_tag(of("structural_tag", format=tag(BEGIN, arguments, END)))


def pieces_of(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return spell(f"{BEGIN}<parameter=x>\n{text}\n</parameter>\n{END}")


def argument_of(sequence):
    (call,) = sequence.message().tool_calls
    return json.loads(call.arguments)["x"]


@pytest.mark.parametrize("constrain", [as_tools, as_structural_tag])
@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({**STRING, "minLength": 1}, "\n", ""),
        ({**STRING, "minLength": 2, "maxLength": 2}, "A ", "A"),
        ({**STRING, "maxLength": 3}, " ab", "    abc"),
        ({**STRING, "pattern": r"^[\w\s]{8,}$"}, "\nabcdef\n", "abcdef"),
        ({"enum": ["a", " b "]}, " b ", " a "),
        (STRING, "</parameter\n<b/>", "1</parameter>\n<b/>"),
        ({"type": "array", "items": STRING}, ["a</parameter>b"], '["a</parameter>'),
    ],
)
def test_the_schema_judges_the_value_that_was_written(client, constrain, schema, good, bad):
    with TOY.open(client, constrain(schema)) as sequence:
        sequence.append(TOY.ids(*pieces_of(good)))
        assert argument_of(sequence) == good
    assert not TOY.accepts(client, constrain(schema), *pieces_of(bad))


@pytest.mark.parametrize(
    "schema",
    [
        {**STRING, "minLength": 2, "maxLength": 3},
        {**STRING, "pattern": "^[a\n]{2}$"},
        {**STRING, "pattern": "^\n+$"},
        {"enum": ["", "a\n", "\na"]},
    ],
)
def test_an_engine_reads_what_finishes_as_the_message_does(client, schema):
    for seed in range(12):
        options = {"temperature": 1, "seed": seed, "must_finish": True, "max_tokens": 90}
        with TOY.open(client, as_tools(schema), **options) as sequence:
            while sequence.finish is None:
                logits = noise(1, len(TOY.pieces), 100 * seed + len(sequence.tokens))
                assert client.step([sequence], logits)[0].error is None
            written = sequence.text.partition("<parameter=x>")[2].partition("</parameter>")[0]
            value = written.removeprefix("\n").removesuffix("\n")
            jsonschema.validate(value, schema)
            assert argument_of(sequence) == value
