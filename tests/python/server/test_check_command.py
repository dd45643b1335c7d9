"""`logitd check`."""

import json
import re
import subprocess

import jsonschema
import pytest

from harness import PATIENCE_SECONDS, PROGRAM, clean_environment

SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
}
GRAMMAR = '# Lines of digits\nroot ::= line+\nline ::= [0-9]+ "\\n"\n'
AS_SAVED = {
    "plain": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "cr": lambda text: text.replace("\n", "\r"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
}


def check(*arguments, stdin=""):
    done = subprocess.run(
        [PROGRAM, "check", *arguments],
        env=clean_environment(),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(params=AS_SAVED)
def saved(request, tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(AS_SAVED[request.param](text).encode())
        return tmp_path / name

    return save


def test_a_schema_and_its_text_match_however_they_were_saved(saved):
    schema = saved("schema.json", json.dumps(SCHEMA, indent=2) + "\n")
    text = saved("text.json", '{\n  "name": "é",\n  "age": 3\n}\n')
    assert check("--schema", schema, "--samples", "0") == (0, "The constraint is supported.\n")
    status, output = check("--schema", schema, "--text-file", text)
    assert (status, output.splitlines()[-1]) == (0, "The text matches.")


def test_a_lark_grammar_is_checked_with_its_tokens_read_as_text(saved):
    grammar = saved("thought.lark", 'start: <think> /[a-z]+/\n  | "1"\n')
    assert check("--lark", grammar, "--text", "<think>so")[0] == 0
    assert check("--lark", grammar, "--text", "so")[0] == 1


def test_a_mismatch_gives_its_byte_and_what_could_come_there(saved):
    grammar = saved("digits.gbnf", GRAMMAR)
    assert check("--grammar", grammar, "--text-file", saved("good", "12\n34\n"))[0] == 0
    status, output = check("--grammar", grammar, "--text-file", saved("bad", "12\n3x\n"))
    assert status == 1
    assert "at byte 4 (line 2, column 2)" in output
    assert 'found:    "x"' in output
    assert '"0" to "9"' in output


def test_a_regex_file_ends_before_its_line_end(saved):
    assert check("--regex-file", saved("pattern", "a+\n"), "--text", "aa")[0] == 0


def test_a_syntax_error_gives_its_file_line_and_column(saved):
    status, output = check("--schema", saved("broken.json", '{\n  "type": string\n}\n'))
    assert status == 2
    assert "broken.json" in output
    assert "line 2, column" in output


def test_a_text_that_stops_short_is_no_match():
    status, output = check("--regex", "abc", "--text", "ab")
    assert status == 1
    assert "at byte 2" in output
    assert "found:    the end of the text" in output


def test_a_bytes_file_is_taken_as_it_is(tmp_path):
    (tmp_path / "line").write_bytes(b"a\r\n")
    assert check("--regex", r"a\r\n", "--bytes-file", tmp_path / "line")[0] == 0
    assert check("--regex", "a", "--bytes-file", tmp_path / "line")[0] == 1


def test_blank_lines_after_a_pattern_are_no_part_of_it(saved):
    pattern = saved("pattern", "a \n\n  \n")
    assert check("--regex-file", pattern, "--text", "a ")[0] == 0
    assert check("--regex-file", pattern, "--text", "a")[0] == 1


def test_key_order_and_whitespace_can_be_chosen():
    def status(text, *flags):
        return check("--schema", "-", "--text", text, *flags, stdin=json.dumps(SCHEMA))[0]

    reordered = '{"age": 3, "name": ""}'
    assert status(reordered) == 1
    assert status(reordered, "--key-order", "any") == 0
    assert status(reordered, "--key-order", "any", "--whitespace", "compact") == 1


def test_blank_lines_after_json_are_the_editors(saved):
    schema = saved("schema.json", json.dumps(SCHEMA))
    text = saved("text.json", '{"name": "", "age": 3} \n\n')
    assert check("--schema", schema, "--text-file", text)[0] == 0
    assert check("--schema", schema, "--bytes-file", text)[0] == 1


def test_a_text_that_fails_only_for_its_key_order_is_told_so():
    def output(text):
        return check("--schema", "-", "--text", text, stdin=json.dumps(SCHEMA))[1]

    assert "--key-order any" in output('{"age": 3, "name": ""}')
    assert "--key-order" not in output('{"age": 3, "name": 1}')


def test_a_refused_schema_names_the_keyword_and_its_place():
    remote = {"properties": {"a": {"$ref": "https://example.invalid/a.json"}}}
    status, output = check("--schema", "-", stdin=json.dumps(remote))
    assert status == 2
    assert "$ref" in output
    assert "/properties/a" in output


def lines_of(label, schema, *flags):
    output = check("--schema", "-", *flags, stdin=json.dumps(schema))[1]
    return re.findall(rf"^ *{label}: +(.*)", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("part", "place", "words"),
    [
        ({"type": "object", "requried": ["a"]}, "/requried", 'did you mean "required"?'),
        ({"type": "string", "maxlength": 3}, "/maxlength", 'did you mean "maxLength"?'),
        ({"type": "array", "min_items": 3}, "/min_items", 'did you mean "minItems"?'),
        ({"type": "number", "max": 3}, "/max", 'did you mean "maximum"?'),
        ({"format": "datetime"}, "/format", 'did you mean "date-time"?'),
        ({"format": "URL"}, "/format", 'did you mean "uri"?'),
        ({"format": "colour"}, "/format", "not among the formats"),
        ({"type": "array", "maxLength": 3}, "/maxLength", 'for the type "string"'),
        ({"type": "string", "nullable": True}, "/nullable", 'add "null"'),
        ({"properties": {"city": {}}, "required": ["ctiy"]}, "/required", 'mean "city"?'),
        ({"items": {"city": {"type": "string"}}}, "/items", "a map of properties"),
        ({"items": [{"type": "string"}]}, "/items", "the first item alone"),
        (
            {"properties": {"additionalProperties": False}},
            "/properties/additionalProperties",
            "move it",
        ),
        ({"type": ["string", "null"], "enum": ["a"]}, "/enum", '"enum" leaves it out'),
        ({"type": "string", "enum": ["a", None]}, "/enum", '"type" leaves it out'),
        ({"pattern": "\bcat"}, "/pattern", "a backspace"),
        ({"prefixItems": [{}]}, "/prefixItems", "no effect in the draft"),
        ({"$ref": "#", "minItems": 1}, "/minItems", 'beside a "$ref"'),
    ],
)
def test_what_has_no_effect_by_mistake_is_warned_of(part, place, words):
    draft = "http://json-schema.org/draft-07/schema#"
    schema = {"$schema": draft, "type": "object", "properties": {"a": part}}
    (warning,) = lines_of("Warning", schema)
    assert f'at "#/properties/a{place}"' in warning
    assert words in warning


def test_names_and_annotations_are_not_taken_for_slips():
    part = {"type": "integer", "format": "int32", "minimum": 0, "note": "", "x-enum": [1]}
    schema = {"properties": {"requried": part}, "default": {"maxlength": 1}, "title": "Item"}
    assert lines_of("Warning", {"type": "object", **schema}) == []


SLASHED = {"type": "string", "pattern": "/^a+$/"}


@pytest.mark.parametrize(
    ("part", "place", "keyword"),
    [
        ({"type": "array", "items": {"type": "string"}, "enum": ["a"]}, "/properties/a", "enum"),
        (SLASHED, "/properties/a", "pattern"),
        ({"$ref": "#/$defs/slashed"}, "/$defs/slashed", "pattern"),
        ({"items": {"properties": {"b": SLASHED}}}, "/properties/a/items/properties/b", "pattern"),
        (
            {"type": "object", "properties": {"b": SLASHED}, "required": ["b"]},
            "/properties/a/properties/b",
            "pattern",
        ),
    ],
)
def test_a_property_that_no_value_satisfies_is_warned_of_once(part, place, keyword):
    definitions = {"unused": {"properties": {"x": {"$ref": "other.json"}}}, "slashed": SLASHED}
    schema = {"$defs": definitions, "type": "object", "properties": {"a": part}}
    (warning,) = lines_of("Warning", schema)
    assert warning.endswith(
        f'at "#{place}": no value satisfies it, because of "type" and "{keyword}"'
    )


@pytest.mark.parametrize("part", [False, {"not": {}, "title": "Gone"}, {"$ref": "#/$defs/never"}])
def test_a_property_that_is_plainly_forbidden_is_no_slip(part):
    schema = {"type": "object", "properties": {"a": part}, "$defs": {"never": {"not": {}}}}
    assert lines_of("Warning", schema) == []


@pytest.mark.parametrize("schema", [{"properties": {"a": {}}}, {"required": ["a"]}])
def test_a_root_that_forgets_its_type_is_warned_of(schema):
    (warning,) = lines_of("Warning", schema)
    assert 'add "type": "object"' in warning
    assert lines_of("Warning", {**schema, "allOf": [{"type": "object"}]}) == []
    assert lines_of("Warning", {**schema, "type": ["object", "null"]}) == []


ALIASED = {
    "properties": {"age": {"type": "integer"}, "years": False},
    "required": ["age"],
    "x-logitd-aliases": {"years": "age"},
}


def pet(kind, **properties):
    return {"properties": {"kind": {"const": kind}, **properties}}


@pytest.mark.parametrize(
    ("schema", "value", "keyword", "words"),
    [
        (SCHEMA, {"name": ""}, "/required", '"#" lacks the key "age"'),
        (SCHEMA, {"name": "", "age": 1.5}, "/properties/age/type", '"#/age" is a number with a'),
        ({"items": {"exclusiveMaximum": 3}}, [2, 3], "/items/exclusiveMaximum", '"#/1" is too'),
        (ALIASED, {"years": 1.5}, "/properties/age/type", '"#/years" is a number with a'),
        (ALIASED, {"years": 1, "age": 1}, "/properties/years", '"#/years" is not allowed'),
        ({"maxLength": 1}, "ab", "/maxLength", "is too long"),
        ({"format": "date"}, "2023-02-29", "/format", 'the format "date"'),
        ({"uniqueItems": True}, [{"a": 1}, {"a": 1.0}], "/uniqueItems", '"#/1" repeats'),
        ({"additionalProperties": False}, {"a": 1}, "/additionalProperties", '"#/a" is not'),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"enum": [1]}}}, 2, "/$defs/a/enum", "not among"),
        ({"anyOf": [{"type": "null"}, SCHEMA]}, {"age": 1}, "/anyOf/1/required", '"name"'),
        ({"anyOf": [{"type": "null"}, SCHEMA]}, 1, "/anyOf", "fits no branch"),
        ({"oneOf": [{"minimum": 1}, {"maximum": 3}]}, 2, "/oneOf", "more than one"),
        (
            {"oneOf": [pet("cat", age={"maximum": 30}), pet("dog", age={"maximum": 20})]},
            {"kind": "dog", "age": 25},
            "/oneOf/1/properties/age/maximum",
            '"#/age" is too large',
        ),
        ({"if": {"minimum": 1}, "then": {"multipleOf": 2}}, 3, "/then/multipleOf", "no multiple"),
        (
            {"allOf": [pet("cat")], "unevaluatedProperties": False},
            {"kind": "cat", "age": 1},
            "/unevaluatedProperties",
            '"#/age" is not allowed',
        ),
    ],
)
def test_a_mismatch_names_the_keyword_and_both_places(schema, value, keyword, words):
    (reason,) = lines_of("breaks", schema, "--text", json.dumps(value))
    assert f'at "#{keyword}": the value at' in reason
    assert words in reason


def test_a_key_that_comes_twice_is_named():
    reasons = lines_of("breaks", {"type": "array"}, "--text", '[0, {"a": 1, "b": 2, "a": 3}]')
    assert reasons == ['the value at "#/1" has the key "a" twice']


def test_a_valid_value_that_is_masked_is_told_so():
    status, output = check("--schema", "-", "--text", "10e2", stdin='{"type": "integer"}')
    assert status == 1
    assert "Its value is valid" in output


def test_samples_are_valid_different_and_the_same_each_time():
    strings = {"type": "array", "items": {"type": "string"}, "minItems": 2, "uniqueItems": True}
    properties = {"to": {"type": "string", "format": "email"}, "tags": strings, "re": {"$ref": "#"}}
    schema = {"type": "object", "properties": properties, "required": ["to", "tags", "unlisted"]}
    samples = lines_of("Sample", schema, "--samples", "20")
    assert len(set(samples)) == 20
    for sample in samples:
        jsonschema.validate(json.loads(sample), schema)
    assert lines_of("Sample", schema) == samples[:3]
    assert lines_of("Sample", schema, "--text", samples[0]) == []


def test_a_sample_stays_on_one_line_and_a_long_one_is_given_up():
    assert check("--regex", r'é"\n\x1b')[1].splitlines()[1:] == [r'Sample: é"\n\x1B']
    assert check("--regex", "a{9999}")[1].splitlines()[1:] == ["No short sample was found."]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give --schema"),
        (["--regex", "a", "--grammar", "-"], "give one constraint"),
        (["--regex", "a", "--key-order", "any"], "need --schema"),
        (["--schema", "/nonexistent"], "No such file"),
        (["--schema", "/"], "Is a directory"),
        (["--schema", "/dev/zero"], "limit of 64 MiB"),
    ],
)
def test_a_bad_command_line_is_explained(arguments, words):
    status, output = check(*arguments)
    assert status == 2
    assert words in output
