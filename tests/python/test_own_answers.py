"""A valid answer gets through in the spellings that a model would give it."""

import json

import pytest

from decoding import END, every_byte, mask_tokens, spell
from logitd import Choice, Grammar, JsonSchema, Reasoning, Regex, Tag, Tags, Vocabulary

TOY = every_byte()
SPACED = every_byte(" 51", ' {"', " no", " no way", " <c>", first_space="dropped")
RECORD = {
    "properties": {
        "name": {"type": "string"},
        "count": {"type": "integer"},
        "rate": {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
        "steps": {"items": {"enum": [1e-5, 0.5, [{"é": 2.5e30}]]}, "uniqueItems": True},
    }
}


@pytest.mark.parametrize("indent", [None, 0, 2, 10, "\t"])
@pytest.mark.parametrize("ensure_ascii", [False, True])
def test_whatever_json_dumps_writes_is_allowed(client, indent, ensure_ascii):
    value = {"steps": [[{"é": 2.5e30}], 1e-5], "x": [[[[[1e300]]]]], "rate": 3e-7, "name": "😊\x7f"}
    text = json.dumps(value, indent=indent, ensure_ascii=ensure_ascii)
    assert TOY.accepts(client, JsonSchema(RECORD), *spell(text))


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"key_order": "schema"}, '{"rate": 1, "name": ""}'),
        ({"narrow": True}, '{"rate": 3e-4}'),
        ({"narrow": True}, '{"count": 2.0}'),
        ({"narrow": True}, json.dumps({"x": [[1]]}, indent=10)),
    ],
)
def test_an_option_takes_a_spelling_away(client, options, text):
    assert TOY.accepts(client, JsonSchema(RECORD), *spell(text))
    assert not TOY.accepts(client, JsonSchema(RECORD, **options), *spell(text))


@pytest.mark.parametrize(
    ("constraint", "pieces", "text"),
    [
        (JsonSchema({"type": "integer"}), [" 51"], "51"),
        (JsonSchema({"type": "integer"}), [" ", "7"], "7"),
        (JsonSchema(), [' {"', "a", '"', ":", " 51", "}"], '{"a": 51}'),
        (Choice(["no", "no no"]), [" no", " no"], "no no"),
        (Regex("[a-z ]{6}"), [" no way"], "no way"),
        (Grammar('root ::= "no"'), [" no"], "no"),
        (Tags([Tag("<c>", Regex("5"), ">")], at_least_one=True), [" <c>", "5", ">"], "<c>5>"),
        (Reasoning(Regex("5"), end="."), [" no", ".", "5"], "no.5"),
        (Choice([" no", "yes"]), [" no"], " no"),
        (Regex(" [0-9]"), [" ", "7"], " 7"),
        (None, [" no"], " no"),
    ],
)
def test_a_dropped_first_space_is_in_the_piece_alone(client, constraint, pieces, text):
    with SPACED.open(client, constraint) as sequence:
        results = SPACED.say(client, sequence, *pieces, END)
        assert [each.piece.decode() for each in results[:-1]] == pieces
        assert (sequence.text, sequence.finish, sequence.matches) == (text, "stop", True)


def test_only_the_first_token_has_such_a_space(client):
    with SPACED.open(client, Choice(["51"])) as sequence:
        assert SPACED.allowed(client, sequence) == {"5", " ", " 51"}
        SPACED.say(client, sequence, " ")
        assert SPACED.allowed(client, sequence) == {"5"}
        sequence.rewind(1)
        assert SPACED.allowed(client, sequence) == {"5", " ", " 51"}


def test_a_wide_first_mask_gains_the_tokens_with_a_space(client):
    with SPACED.open(client, Reasoning(Regex("way"), end="no ")) as sequence:
        assert " no way" in SPACED.allowed(client, sequence)
    wide = every_byte(*(f"w{i}" for i in range(999)), " a", "  a", first_space="dropped")
    with wide.open(client, Regex("[^ ]*")) as sequence:
        assert {" ", " a", "  a"} & wide.allowed(client, sequence) == {" ", " a"}


def test_a_stop_string_cuts_the_text_without_the_space(client):
    with SPACED.open(client, Regex("no( way)?"), stop=[" w"]) as sequence:
        SPACED.say(client, sequence, " no way")
        assert (sequence.text, sequence.matches) == ("no", True)


METASPACE = {"type": "Metaspace", "replacement": "▁"}
REPLACE = {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}
STRIP = {"type": "Strip", "content": " ", "start": 1, "stop": 0}


@pytest.mark.parametrize(
    ("steps", "first_space", "is_dropped"),
    [
        ([METASPACE], None, True),
        ([METASPACE], "kept", False),
        ([{**METASPACE, "prepend_scheme": "never"}], None, False),
        ([{**METASPACE, "add_prefix_space": False}], None, False),
        ([REPLACE, {"type": "Fuse"}, STRIP], None, True),
        ([REPLACE, {"type": "Fuse"}], None, False),
        ([REPLACE], "dropped", True),
    ],
)
def test_the_decoder_says_whether_it_drops_one(client, tmp_path, steps, first_space, is_dropped):
    model = {"type": "BPE", "vocab": {"</s>": 0, "▁a": 1, "a": 2}}
    path = tmp_path / "tokenizer.json"
    path.write_text(
        json.dumps({"decoder": {"type": "Sequence", "decoders": steps}, "model": model})
    )
    vocabulary = Vocabulary.from_file(path, eos=0, first_space=first_space)
    with client.open(vocabulary, constraint=Choice(["a"])) as sequence:
        assert list(mask_tokens(client, sequence)) == ([1, 2] if is_dropped else [2])
