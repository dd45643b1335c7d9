"""XGrammar's structural tags. tests/model/test_xgrammar.py compares them with XGrammar itself."""

import json
import subprocess

import pytest

from decoding import every_byte, refused, spell
from harness import PROGRAM
from logitd import Concat, from_structural_tag
from structural_tags import ANY, DIGITS, FORMATS, of, sequence, tag, text, token

TOY = every_byte("<A>", special=["<B>"])
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
BASE = {"properties": {"a": {"type": "integer"}}}


def constraint_of(format):
    return from_structural_tag({"type": "structural_tag", "format": format})


def fits(client, format, text):
    return TOY.accepts(client, constraint_of(format), *spell(text))


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("triggered_tags", "So <f=a>1</f> and <f=b>x</g><h>2", "<f=c>"),
        ("triggered_tags, at least one", "<h>1 and so on", " <h>1"),
        ("triggered_tags, at most one", "So <f=a>1</f>", "<f=a>1</f>."),
        ("tags_with_separator", "<h>1, <f=b></f>", "<h>1<h>2"),
        ("tags_with_separator, just one", "<h>1", ""),
        ("or", "a12", "a"),
        ("repeat", "aaba", "aaaaa"),
        ("repeat without end", "ab" * 9, "abab"),
        ("regex", "a\n\nb", "ab"),
        ("grammar", "(())", "(()"),
        ("lark", "a12", "a"),
        ("any_text", "ba<A>", "ab<A>"),
        ("max_chars", "<ééééé!!", "<éééééé!!"),
        ("max_tokens", "!abc<A>", "!abcd<A>"),
        ("text in a tag in a tag", "<o><i></o></i></o>", "<o></o><i></i></o>"),
        ("dispatch", "x<a>1y<b>!", "<b>1"),
        ("dispatch once", "x<a>1", "x<a>1y"),
        ("qwen_xml_parameter", "<parameter=kind>quick</parameter>", '{"kind":"quick"}'),
        ("excludes in JSON", '{"note":"e","kind":"quick"}', '{"note":"é","kind":"quick"}'),
        ("max_whitespace_cnt", '{ "kind": "quick" }', '{"kind":  "quick"}'),
    ],
)
def test_each_format_has_its_meaning(client, name, good, bad):
    assert fits(client, FORMATS[name], good)
    assert not fits(client, FORMATS[name], bad)


def test_tokens_are_told_from_their_spellings(client):
    constraint = constraint_of(tag(token("<A>"), DIGITS, token(TOY.ids("<B>")[0])))
    assert TOY.accepts(client, constraint, "<A>", "1", "<B>")
    assert not TOY.accepts(client, constraint, *spell("<A>1"), "<B>")


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (CITY, {"city": "Oslo"}, {"city": "Oslo", "city_": "Lima"}),
        ({**CITY, "additionalProperties": True}, {"city": "Oslo", "x": 1}, {}),
        (BASE, {}, "hello"),
        ({"items": BASE}, [{"a": 1}], [{"b": 1}]),
        ({"type": "object"}, {"any": {"thing": 1}}, []),
        ({"prefixItems": [True]}, [1], [1, 2]),
        ({"type": "string", "pattern": "a|bc"}, "bc", "abc"),
        ({"properties": {"title": {"const": BASE}}}, {"title": BASE}, {"title": {}}),
        ({"properties": {}, "required": ["a"]}, {"a": 1}, {}),
        ({"$ref": "#/$defs/b", "$defs": {"b": BASE}}, {"a": 1}, {"b": 1}),
        ({"$defs": {"b": BASE}, "allOf": [{"$ref": "#/$defs/b"}, CITY]}, {"a": 1, "city": ""}, {}),
        ({"allOf": [BASE, CITY]}, {"a": 1, "city": ""}, {"city": "", "b": 1}),
        ({**BASE, "anyOf": [{"required": ["a"]}, CITY]}, {"city": ""}, {"a": 1, "b": 1}),
    ],
)
def test_a_schema_means_what_it_does_to_xgrammar(client, schema, good, bad):
    format = of("json_schema", json_schema=schema)
    assert fits(client, format, json.dumps(good))
    assert not fits(client, format, json.dumps(bad))


@pytest.mark.parametrize("any_order", [False, True])
def test_keys_come_in_order_unless_any_order_is_asked_for(client, any_order):
    format = of("json_schema", json_schema={"properties": {"a": {}, "b": {}}}, any_order=any_order)
    assert fits(client, format, '{"b":2,"a":1}') == any_order


@pytest.mark.parametrize("schema", [CITY, json.dumps(CITY)], ids=["object", "text"])
def test_the_older_form_is_read(client, schema):
    structure = {"begin": "<f=weather>", "schema": schema, "end": "</f>"}
    constraint = from_structural_tag(json.dumps({"structures": [structure], "triggers": ["<f="]}))
    assert TOY.accepts(client, constraint, *spell('So <f=weather>{"city":""}</f>.'))
    assert not TOY.accepts(client, constraint, *spell("<f=weather>{}</f>"))


def test_types_may_be_left_out(client):
    assert fits(
        client, {"begin": "<", "content": {"elements": [{"value": "x"}]}, "end": ">"}, "<x>"
    )


def test_a_structural_tag_may_be_part_of_another_constraint(client):
    assert TOY.accepts(client, Concat(constraint_of(DIGITS), "!"), *spell("12!"))


def nested(depth):
    return ANY if depth == 1 else of("optional", content=nested(depth - 1))


@pytest.mark.parametrize(
    ("format", "code", "words"),
    [
        (of("sequel"), "UNSUPPORTED", r'format\.type is "sequel"'),
        (sequence(ANY, of("any_text", lazy=True)), "UNSUPPORTED", r'elements\[1\] has .* "lazy"'),
        (tag("<", ANY, ["a", 1]), "INVALID_ARGUMENT", r"format\.end\[1\] must be a string"),
        (of("tag", begin="<", end=">"), "INVALID_ARGUMENT", r"format\.content is missing"),
        (of("or", elements=[]), "INVALID_ARGUMENT", "at least one item"),
        (of("repeat", min=2, max=1, content=ANY), "INVALID_ARGUMENT", "max must be at least"),
        (of("any_text", max_chars=-1), "INVALID_ARGUMENT", "max_chars must be a whole number"),
        (of("json_schema", json_schema={}, style="yaml"), "UNSUPPORTED", "yaml.*qwen_xml"),
        (sequence(of("regex", pattern="(")), "INVALID_ARGUMENT", r"format\.elements\[0\]: "),
        (token("<C>"), "INVALID_ARGUMENT", "format: .*<C>"),
        (
            of("triggered_tags", triggers=["<f"], tags=[tag("<g>", ANY, "!")]),
            "INVALID_ARGUMENT",
            r"tags\[0\]\.begin .* starts with no trigger",
        ),
        (nested(101), "LIMIT_EXCEEDED", "100 formats"),
    ],
)
def test_a_refusal_names_its_place(client, format, code, words):
    with refused(code, words):
        TOY.open(client, constraint_of(format)).wait()


def test_a_schema_is_found_whatever_its_strings_hold(client):
    schema = {"properties": {"json_schema": {"const": '}\\"{'}, "schema": {"const": "\\"}}}
    format = sequence(text('"schema": {'), of("json_schema", json_schema=schema))
    assert fits(
        client, format, '"schema": {' + json.dumps({"json_schema": '}\\"{', "schema": "\\"})
    )


def test_a_fault_in_the_json_is_given_its_line(client):
    broken = '{"format": {"json_schema": {\n"type": "null"\n},\n}}'
    with refused("INVALID_ARGUMENT", "the structural tag.*line 4"):
        TOY.open(client, from_structural_tag(broken)).wait()


def test_formats_nest_as_deep_as_in_xgrammar(client):
    assert fits(client, nested(100), "x")


def test_the_check_command_takes_one(tmp_path):
    (tmp_path / "tag.json").write_text(json.dumps({"format": sequence(text("n="), DIGITS)}))
    command = [PROGRAM, "check", "--structural-tag", tmp_path / "tag.json", "--text"]
    runs = [subprocess.run([*command, each], capture_output=True) for each in ("n=1", "n=x")]
    assert [run.returncode for run in runs] == [0, 1]
