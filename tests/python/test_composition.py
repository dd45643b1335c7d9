"""Constraints that compose, and results that come parsed."""

import json
import subprocess

import pytest

from decoding import END, every_byte, refused, search_to_the_end, spell, step
from harness import PROGRAM, Server
from logitd import (
    AnyToken,
    Budget,
    Catalog,
    Choice,
    Client,
    Concat,
    Dispatch,
    JsonSchema,
    Lark,
    Named,
    OneOf,
    Part,
    Reasoning,
    Regex,
    Repeat,
    Span,
    Tag,
    Tags,
    Text,
    Thought,
    Token,
    from_structural_tag,
)

TOY = every_byte(
    "Sure",
    "</think>",
    ".<f=",
    "1</f>ok",
    "\n\n",
    eos=(END, "<|call|>"),
    special=("<|turn|>", "<|end|>"),
)
CALL = Named(
    "call",
    Concat(
        "<f=",
        Named("name", Regex("[a-z]+")),
        ">",
        Named("n", JsonSchema({"type": "integer"})),
        "</f>",
    ),
)
PROSE = Dispatch(["<f="], CALL, text=Named("content", Text()), loop=True)
PIECES = ["Sure", ".<f=", *"add>2", "1</f>ok", "<", "x", b"\xc3", b"\xa9"]
PARTS = [
    Part("content", "Sure.", [], True),
    Part("call", "<f=add>21</f>", [Part("name", "add", [], True), Part("n", "21", [], True)], True),
    Part("content", "ok<xé", [], True),
]


def texts(parts):
    return [(part.name, part.text) for part in parts]


@pytest.mark.parametrize(
    ("constraint", "fitting", "unfitting"),
    [
        (Repeat(CALL, 1), ["<f=a>1</f>", "<f=a>1</f><f=b>2</f>"], ["", "<f=a>1</f> <f=b>2</f>"]),
        (Repeat(OneOf("a", "bb"), 2, 3), ["abb", "aaa"], ["a", "aaaa"]),
        (OneOf(CALL, JsonSchema({"type": "null"})), ["null", "<f=a>1</f>"], ["null<f=a>1</f>"]),
        (Concat(Text(["no"], max_characters=3), "."), ["éé..", "."], ["abcd.", "no."]),
        (Tags([Tag("<", Repeat(Concat(CALL, ";")), "]")]), ["a<<f=a>1</f>;]b"], ["<a]"]),
        (Concat("!", Reasoning(Choice(["y"]), end=".")), ["!hm. y"], ["!y"]),
        (Reasoning(PROSE, begin="(", end=")", optional=True), ["a", "(<f=)a"], ["(a", "<f=)"]),
    ],
)
def test_parts_nest(client, constraint, fitting, unfitting):
    for text in fitting + unfitting:
        assert TOY.accepts(client, constraint, *spell(text)) == (text in fitting), text


def test_a_token_is_not_its_letters(client):
    constraint = Concat(Repeat(AnyToken(["Sure"])), Token(*TOY.ids("Sure"), "<|end|>"))
    assert TOY.accepts(client, constraint, *"Sure", "Sure")
    assert TOY.accepts(client, constraint, "<|end|>")
    assert not TOY.accepts(client, constraint, *"Sure")
    assert not TOY.accepts(client, constraint, "<|turn|>", "Sure")
    assert TOY.accepts(client, AnyToken(special=True), "<|turn|>")


@pytest.mark.parametrize("bans", [[], ["zz"]])
def test_an_end_token_can_be_the_only_end(client, bans):
    sequence = TOY.open(client, Concat(Regex("[0-9]"), "<|call|>"), banned_strings=bans)
    TOY.say(client, sequence, "1")
    assert TOY.allowed(client, sequence) == {"<|call|>"}
    (result,) = TOY.say(client, sequence, END)
    assert (result.piece, result.finish, result.matches) == (b"<|call|>", "stop", True)


def test_a_budget_counts_anew_each_time_its_part_starts(client):
    sequence = TOY.open(client, Repeat(Concat("(", Budget(2, Regex("[a-z]+")), ")"), 2, 2))
    TOY.say(client, sequence, *"a" * 20)
    assert (sequence.text, sequence.finish) == ("(aa)(aa)", "stop")


NOTE = {"type": "object", "properties": {"n": {"type": "string"}}, "required": ["n"]}
TWO_SETS = {"type": "array", "items": {"type": "object"}, "uniqueItems": True, "minItems": 2}


@pytest.mark.parametrize("must_finish", [False, True])
@pytest.mark.parametrize(
    ("part", "start", "ending"),
    [
        (Regex("a*(;|b+c)"), "aaa", ";"),
        (Regex("a*日"), "aaa", "日"),
        (JsonSchema(NOTE), '{"n":"a', '"}'),
        (JsonSchema({"const": "a\1"}), '"a', '\\u0001"'),
        (Lark('start: /a*/ "\\x01"', style="json"), '{"input":"a', '\\u0001"}'),
        (JsonSchema(TWO_SETS), "[{},{", '"":0}]'),
        (JsonSchema(NOTE, style="qwen_xml"), "<parameter=n>a", "</parameter>"),
        (Lark('start: /a+/ "a" "c"\n%ignore " "'), "aa", " ac"),
        (Lark('start: /a*/ "\\n"', style="json"), '{"input":"a', '\\n"}'),
        (Lark("start: /a*/ <|call|>"), "aaa", ""),
    ],
)
def test_a_spent_budget_leaves_only_the_way_out(client, part, start, ending, must_finish):
    constraint = Budget(len(start), part)
    sequence = TOY.open(client, constraint, max_tokens=60, must_finish=must_finish)
    sequence.append(TOY.ids(*spell(start)))
    while sequence.finish is None:
        result = step(client, sequence, TOY.favouring("a", " ", "0"))
        assert result.error is None
    assert (sequence.text, result.matches) == (start + ending, True)


@pytest.mark.parametrize(
    ("constraint", "code", "words"),
    [
        (Concat("a", Named("n", Regex("("))), "INVALID_ARGUMENT", "node 1: "),
        (OneOf(), "INVALID_ARGUMENT", "at least one"),
        (Repeat("a", 3, 2), "INVALID_ARGUMENT", "min, 3, is above its max, 2"),
        (Token("nothing"), "INVALID_ARGUMENT", 'no token has the piece "nothing"'),
        (Token(9999), "INVALID_ARGUMENT", "outside the vocabulary"),
        (Named("a/b", "a"), "INVALID_ARGUMENT", "a name cannot hold"),
        (Named("a" * 257, "a"), "LIMIT_EXCEEDED", "the limit is 256"),
        (Text([""]), "INVALID_ARGUMENT", "exclude 0: it is empty"),
        (Dispatch(["b"], "a"), "INVALID_ARGUMENT", 'trigger 0, "b", starts nothing'),
        (Dispatch(["a"], "a", text=Regex("b")), "INVALID_ARGUMENT", "must be free text"),
        (Dispatch(["ab"], "ab", text=Text(["a"]), required=True), "INVALID_ARGUMENT", "excludes"),
    ],
)
def test_a_fault_is_refused_with_its_place(client, constraint, code, words):
    with refused(code, words):
        TOY.open(client, constraint)


def test_depth_is_limited_and_a_catalog_is_no_part(client):
    constraint = "a"
    for _ in range(255):
        constraint = Concat(constraint)
    assert TOY.accepts(client, constraint, "a")
    with refused("LIMIT_EXCEEDED", "256 deep"):
        Concat(constraint)
    with refused("INVALID_ARGUMENT", "other than a catalog"):
        Concat(Catalog.from_items([[1]]))


def test_results_say_which_part_their_text_is_in(client):
    sequence = TOY.open(client, PROSE)
    results = TOY.say(client, sequence, *PIECES, END)
    assert results[0].spans == [Span("", ""), Span("content", "Sure")]
    assert [span for span in results[7].spans if span.text] == [
        ("call/n", "1"),
        ("call", "</f>"),
        ("content", "ok"),
    ]
    assert [result.text for result in results[8:]] == ["", "<x", "", "é", ""]
    assert all(each.text == "".join(text for _, text in each.spans) for each in results)
    assert sequence.parts == PARTS


def test_a_sequence_without_names_has_no_spans_in_a_batch_with_some(client):
    sequences = [TOY.open(client, Regex("a")), TOY.open(client, Named("n", "a"))]
    plain, named = client.step(sequences, TOY.rows("a", "a"))
    assert (plain.spans, sequences[0].parts) == ([], [])
    assert named.spans == [("", ""), ("n", "a"), ("", "")]


def test_text_waits_until_its_reading_is_settled(client):
    constraint = OneOf(Named("int", Regex("[0-9]+")), Named("float", Regex(r"[0-9]+\.[0-9]")))
    sequence = TOY.open(client, constraint)
    assert [each.text for each in TOY.say(client, sequence, *"12.5")] == ["", "", "12.", "5"]
    assert texts(sequence.parts) == [("float", "12.5")]
    sequence.rewind(2)
    TOY.say(client, sequence, END)
    assert texts(sequence.parts) == [("int", "12")]


def test_a_part_that_is_cut_short_is_not_complete(client):
    sequence = TOY.open(client, PROSE, max_tokens=3)
    TOY.say(client, sequence, *PIECES)
    assert sequence.parts[1] == Part("call", "<f=a", [Part("name", "a", [], False)], False)


@pytest.mark.parametrize("kept", range(len(PIECES) + 1))
def test_parts_survive_a_rewind_into_an_append_and_a_fork(client, kept):
    sequence, stepped = TOY.open(client, PROSE), TOY.open(client, PROSE)
    sequence.append(TOY.ids(*PIECES, END))
    assert sequence.parts == PARTS
    sequence.rewind(len(PIECES) + 1 - kept)
    TOY.say(client, stepped, *PIECES[:kept])
    assert sequence.parts == stepped.parts
    fork = sequence.fork()
    TOY.say(client, fork, *PIECES[kept:], END)
    assert (fork.parts, sequence.parts) == (PARTS, stepped.parts)


def test_parts_survive_a_failover(server):
    with Server() as first, Client([first.address, server.address]) as client:
        sequences = [TOY.open(client, PROSE)]
        TOY.say(client, sequences[0], *PIECES[:9])
        first.kill()
        TOY.say(client, sequences[0], *PIECES[9:], END)
        assert sequences[0].parts == PARTS


def test_a_beam_has_its_parts(client):
    constraint = Concat(Named("a", Regex("[ab]")), Named("b", Regex("[cd]")))
    search = client.open_beams(TOY.vocabulary, width=2, constraint=constraint)
    search_to_the_end(client, [search], len(TOY.pieces))
    assert len(search.finished) == 2
    for each in search.finished:
        assert texts(each.parts) == list(zip("ab", each.text, strict=True))


def test_only_its_token_ends_a_thought_and_stop_strings_sleep_in_it(client):
    sequence = TOY.open(client, Reasoning(), stop=["\n\n"])
    TOY.say(client, sequence, *"</think>", "\n\n", "</think>", "\n\n", "Sure", "\n\n", "a")
    assert (sequence.text, sequence.finish) == ("</think>\n\n</think>\n\nSure", "stop")
    assert texts(sequence.parts) == [("reasoning", "</think>\n\n"), ("answer", "Sure")]


def test_a_stop_string_does_not_reach_across_a_thought(client):
    sequence = TOY.open(client, Concat("a", Thought("bab"), Text()), stop=["ab", "bc"])
    TOY.say(client, sequence, *"ababcabx")
    assert (sequence.text, sequence.finish) == ("ababc", "stop")


def test_a_stop_string_that_is_a_special_tokens_piece_stops_at_that_token(client):
    sequence = TOY.open(client, stop=["<|turn|>", "end"], min_tokens=2)
    TOY.say(client, sequence, "a", "<|turn|>", "<|end|>", "e", "<|turn|>", "b")
    assert (len(sequence.tokens), sequence.text, sequence.finish) == (5, "ae", "stop")


def test_a_thousand_tools_open_and_each_keeps_its_schema(client):
    def tool(number):
        schema = JsonSchema({"properties": {"a": {"const": number}}, "type": "object"})
        return Concat(f"<f=tool{number}>", Named("arguments", schema), "</f>")

    tools = list(map(tool, range(1000)))
    # The second request finds its tools checked already, and compiles only the one that is called.
    for offered in (tools, tools[1:]):
        constraint = Dispatch(["<f="], OneOf(*offered), loop=True)
        assert not TOY.accepts(client, constraint, *spell('<f=tool77>{"a": 770}</f>'))
        sequence = TOY.open(client, constraint)
        sequence.append(TOY.ids(*spell('<f=tool770>{"a": 770}</f>')))
        assert json.loads(sequence.parts[0].text) == {"a": 770}
        assert step(client, sequence, TOY.favouring(END)).finish == "stop"


@pytest.mark.parametrize(("text", "status"), [("a<f=b>1</f>", 0), ("<f=b>x", 1)])
def test_the_check_command_reads_any_constraint(text, status):
    command = [PROGRAM, "check", "--constraint", "-", "--text", text]
    done = subprocess.run(command, input=bytes(PROSE), capture_output=True, check=False)
    assert done.returncode == status, done


def test_a_trigger_may_start_an_optional_part_unless_the_dispatch_loops(client):
    toy, part = every_byte(), Regex("(<a>b)?")
    sequence = toy.open(client, Dispatch(["<a>"], part, required=True))
    sequence.append(toy.ids(*spell("so <a>")))
    assert (sequence.matches, client.allowed_tokens([sequence])) == (False, [toy.ids("b")])
    with refused("INVALID_ARGUMENT", "in a loop"):
        toy.open(client, Dispatch(["<a>"], part, loop=True))


def test_a_special_token_alone_can_begin_a_tag_around_a_schema(client):
    tag = {"begin": "<|turn|>", "schema": {"const": 1}, "end": "."}
    tags = from_structural_tag({"structures": [tag], "triggers": ["<|turn|>"]})
    sequence = TOY.open(client, tags, output=TOY.ids("a", "<|turn|>"))
    assert client.forced_text([sequence]) == [b"1."]
