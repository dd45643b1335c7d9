"""Choice, Regex, Grammar, Lark and JsonSchema through the service."""

import json
import re

import jsonschema
import numpy as np
import pytest

from decoding import END, Toy, every_byte, refused, spell, step
from logitd import Choice, Grammar, JsonSchema, Lark, Regex, Vocabulary

TOY = every_byte("true", "false", '{"', '"}', '":', "ab", "abc", special=("<pad>",))
PAIR = {
    "type": "object",
    "properties": {"a": {"type": "integer"}, "b": {"type": "boolean"}},
    "required": ["a", "b"],
    "additionalProperties": False,
}


def accepts(client, constraint, text):
    return TOY.accepts(client, constraint, *spell(text))


@pytest.mark.parametrize(
    "constraint",
    [
        Choice(["ab", "abcd"]),
        Regex("ab(cd)?"),
        Grammar('root ::= "ab" tail?\ntail ::= "cd"'),
        Lark('start: "ab" TAIL?\nTAIL: /cd/'),
    ],
    ids=lambda constraint: type(constraint).__name__,
)
@pytest.mark.parametrize(
    ("output", "allowed"),
    [("", {"a", "ab", "abc"}), ("a", {"b"}), ("ab", {"c", END}), ("abc", {"d"}), ("abcd", {END})],
)
def test_a_token_is_allowed_exactly_where_a_match_can_follow(client, constraint, output, allowed):
    sequence = TOY.open(client, constraint, output=TOY.ids(*spell(output)))
    assert TOY.allowed(client, sequence) == allowed
    assert sequence.matches == (END in allowed)


def test_masks_have_xgrammars_bit_layout(client):
    wide = client.open(Vocabulary.of_size(70), allowed_token_ids=[0, 31, 33, 69])
    masks = client.masks([wide, client.open(Vocabulary.of_size(35))])
    assert masks.dtype == np.int32
    assert masks.tolist() == [[1 - 2**31, 2, 32], [-1, 7, 0]]


def test_forced_text_runs_up_to_the_next_choice(client):
    sequences = [
        TOY.open(client, JsonSchema(PAIR, whitespace="compact")),
        TOY.open(client, Choice(["positive", "possible"]), output=TOY.ids("p")),
        TOY.open(client, Regex("a(bc)?"), output=TOY.ids("a")),
        TOY.open(client),
    ]
    assert client.forced_text(sequences) == [b'{"a":', b"os", b"", b""]


def test_min_tokens_yields_where_only_an_end_token_is_allowed(client):
    sequence = TOY.open(client, JsonSchema({"type": "boolean"}), min_tokens=20)
    results = [step(client, sequence, TOY.favouring(" ", "false")) for _ in range(2)]
    assert [(each.piece, each.finish) for each in results] == [(b"false", None), (b"</s>", "stop")]


def test_every_end_token_is_masked_until_the_value_is_complete(client):
    toy = every_byte(eos=(END, "<|eot|>"))
    sequence = toy.open(client, JsonSchema({"type": "object"}), output=toy.ids(*spell('{"a')))
    assert step(client, sequence, toy.favouring("<|eot|>", END, '"')).piece == b'"'
    sequence.append(toy.ids(*spell(":1}")))
    assert toy.allowed(client, sequence) == {END, "<|eot|>"}


@pytest.mark.parametrize("constraint", [Grammar('root ::= "{"'), Regex(".+")], ids=["{", ".+"])
def test_a_special_token_is_not_text(client, constraint):
    assert step(client, TOY.open(client, constraint), TOY.favouring("<pad>", "{")).piece == b"{"


def test_a_stop_id_that_is_text_stays_text_until_there_is_a_match(client):
    sequence = TOY.open(client, Regex("a\nb"), stop_token_ids=TOY.ids("\n"))
    TOY.say(client, sequence, *"a\nb\n")
    assert (sequence.text, sequence.finish, sequence.matches) == ("a\nb", "stop", True)


def test_the_vllm_preset_holds_such_a_stop_id_back_until_there_is_a_match(client):
    stops = TOY.ids("\n")
    sequence = TOY.open(client, Regex("a[\nb]"), stop_token_ids=stops, preset="vllm")
    for piece in "abb":
        step(client, sequence, TOY.favouring("\n", piece))
    assert (sequence.tokens, sequence.finish) == (TOY.ids(*"ab\n"), "stop")


def test_without_an_end_token_the_last_token_of_the_match_finishes(client):
    toy = Toy("a", "b", eos=())
    results = toy.say(client, toy.open(client, Regex("ab?")), "a", "b")
    assert [(each.finish, each.matches) for each in results] == [(None, True), ("stop", True)]


def test_whitespace_is_bounded_across_tokens(client):
    sequence = TOY.open(client, JsonSchema({"type": "object"}), max_tokens=1000)
    client.step([sequence] * 1000, TOY.favouring("\n", " ", "}", "{").repeat(1000, axis=0))
    assert (sequence.finish, json.loads(sequence.text)) == ("stop", {})


@pytest.mark.parametrize(
    ("options", "text", "fits"),
    [
        ({}, '{"a": 1, "b": true}', True),
        ({}, '{\n  "a": 1,\n  "b": true\n}', True),
        ({}, ' {"a":1,"b":true}', False),
        ({}, '{"b":true,"a":1}', False),
        ({}, '{"a":1}', False),
        ({"key_order": "any"}, '{"b":true,"a":1}', True),
        ({"key_order": "any"}, '{"a":1,"a":1,"b":true}', False),
        ({"whitespace": "compact"}, '{"a":1,"b":true}', True),
        ({"whitespace": "compact"}, '{"a": 1,"b":true}', False),
    ],
)
def test_key_order_and_whitespace_narrow_the_spelling(client, options, text, fits):
    assert accepts(client, JsonSchema(PAIR, **options), text) == fits


@pytest.mark.parametrize("schema", [PAIR, json.dumps(PAIR), json.dumps(PAIR).encode("utf-8-sig")])
def test_a_schema_may_be_a_dict_or_text(client, schema):
    assert accepts(client, JsonSchema(schema), '{"a":1,"b":true}')
    assert not accepts(client, JsonSchema(schema), '{"a":1,"b":1}')


def test_without_a_schema_any_json_is_allowed(client):
    assert accepts(client, JsonSchema(), '[1e3, {"é": [null, "\\u00e9"]}]')
    assert not accepts(client, JsonSchema(), "[1,]")
    for text in TOY.wander(client, JsonSchema()):
        json.loads(text)


@pytest.mark.parametrize(
    "schema",
    [
        PAIR,
        {"type": "string", "pattern": "^[a-cé]+$", "minLength": 3, "maxLength": 5},
        {"type": "integer", "minimum": -20, "exclusiveMaximum": 1000, "multipleOf": 7},
        {"type": "integer", "maximum": 99, "oneOf": [{"multipleOf": 2}, {"multipleOf": 3}]},
        {"enum": [1, "a", None, [2]], "not": {"type": "string"}},
        {"type": "array", "items": {"$ref": "#"}, "maxItems": 2},
        {**PAIR, "if": {"properties": {"a": {"minimum": 0}}}, "then": {"properties": {"b": False}}},
    ],
    ids=["object", "string", "integer", "oneOf", "not", "recursive", "if"],
)
def test_whatever_the_model_prefers_the_output_is_valid(client, schema):
    for text in TOY.wander(client, JsonSchema(schema)):
        jsonschema.validate(json.loads(text), schema)


@pytest.mark.parametrize("pattern", [r"[α-ω]{2,4}😊?", "(a|b)*a(a|b){20}", r"-?[0-9]+(\.[0-9]+)?"])
def test_whatever_the_model_prefers_the_output_matches_the_regex(client, pattern):
    for text in TOY.wander(client, Regex(pattern)):
        assert re.fullmatch(pattern, text)


def test_a_lark_grammar_names_special_and_end_tokens_around_a_schema(client):
    toy = every_byte("}<", special=("<|call|>",), eos=(END, "<|eom|>"))
    grammar = Lark('start: /[a-z]*/ <|call|> %json {"type": "object"} <|eom|>')
    sequence = toy.open(client, grammar)
    toy.say(client, sequence, "a", "<|call|>", "{", "}")
    assert toy.allowed(client, sequence) == {"<|eom|>"}
    toy.say(client, sequence, "<|eom|>")
    assert (sequence.text, sequence.finish, sequence.matches) == ("a{}", "stop", True)


def test_a_grammar_may_be_left_recursive_and_ambiguous(client):
    grammar = Grammar('root ::= root "+" root | "(" root ")" | [0-9]')
    assert accepts(client, grammar, "1+(2+3)+4")
    assert not accepts(client, grammar, "1+(2+3")


@pytest.mark.parametrize(
    ("constraint", "code", "cause"),
    [
        (Choice([]), "INVALID_ARGUMENT", "(?i)choice"),
        (Regex("a(b"), "INVALID_ARGUMENT", "column"),
        (Regex(r"(a)\1"), "UNSUPPORTED", "(?i)back-?reference"),
        (Grammar('root ::= "a"\nrest ::= missing'), "INVALID_ARGUMENT", "line 2.*missing"),
        (JsonSchema('{\n"type": }'), "INVALID_ARGUMENT", "line 2"),
        (JsonSchema({"items": {"type": "text"}}), "INVALID_ARGUMENT", "items"),
        (JsonSchema({"$ref": "https://schemas.invalid/a.json"}), "UNSUPPORTED", r"\$ref"),
        (JsonSchema(False), "INVALID_ARGUMENT", "."),
    ],
    ids=repr,
)
def test_a_bad_constraint_is_refused_with_its_cause_and_place(client, constraint, code, cause):
    with refused(code, cause):
        TOY.open(client, constraint)
    assert accepts(client, Choice(["still here"]), "still here")
