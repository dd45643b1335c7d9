"""Tool calls and reasoning."""

import pytest

from decoding import END, every_byte, spell, step
from logitd import Choice, JsonSchema, Reasoning, Regex, Tag, Tags

TOY = every_byte("Sure", "</", "think>", "ok<f=", special=("<call>", "</call>", "<|end|>"))
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Oslo"]}},
    "required": ["city"],
    "additionalProperties": False,
}
TOOLS = [Tag("<f=weather>", JsonSchema(CITY), "</f>"), Tag("<f=add>", Regex("[0-9]+"), "</f>")]
WEATHER, ADD = '<f=weather>{"city": "Oslo"}</f>', "<f=add>12</f>"


@pytest.mark.parametrize(
    ("options", "text", "fits"),
    [
        ({}, "No call at all, <f though", True),
        ({}, f"First {WEATHER}, then {ADD}{ADD}. Done", True),
        ({}, "<f=other>", False),
        ({}, "<f=add>x</f>", False),
        ({}, "<f=add>12", False),
        ({"at_least_one": True}, f"{ADD} and so on", True),
        ({"at_least_one": True}, f"Well, {ADD}", False),
        ({"stop_after_first": True}, f"Well, {ADD}", True),
        ({"stop_after_first": True}, f"{ADD}!", False),
    ],
)
def test_text_is_free_outside_the_tags(client, options, text, fits):
    assert TOY.accepts(client, Tags(TOOLS, ["<f="], **options), *spell(text)) == fits


def test_a_trigger_may_end_inside_a_token(client):
    sequence = TOY.open(client, Tags(TOOLS, ["<f="]))
    TOY.say(client, sequence, "ok<f=")
    assert TOY.allowed(client, sequence) == {"w", "a"}


def test_tags_may_be_special_tokens(client):
    sequence = TOY.open(client, Tags([Tag("<call>", Choice(["x"]), "</call>")]))
    TOY.say(client, sequence, "Sure", "<call>")
    assert TOY.allowed(client, sequence) == {"x"}
    TOY.say(client, sequence, "x")
    assert TOY.allowed(client, sequence) == {"</call>"}
    TOY.say(client, sequence, "</call>", "Sure", END)
    assert (sequence.text, sequence.finish) == ("SurexSure", "stop")


@pytest.mark.parametrize(
    ("begin", "text", "fits"),
    [
        ("", "Hmm, {no}.</think>yes", True),
        ("", "Hmm.</think>maybe", False),
        ("", "yes", False),
        ("<think>", "<think></think>no", True),
        ("<think>", "Hmm.</think>no", False),
    ],
)
def test_reasoning_is_free_and_the_answer_is_not(client, begin, text, fits):
    constraint = Reasoning(Choice(["yes", "no"]), begin=begin)
    assert TOY.accepts(client, constraint, *spell(text)) == fits


def test_reasoning_may_come_before_tool_calls(client):
    constraint = Reasoning(Tags(TOOLS, ["<f="]))
    assert TOY.accepts(client, constraint, *spell(f"Not <f=other>.</think>{ADD}"))
    assert not TOY.accepts(client, constraint, *spell("</think><f=other>"))


@pytest.mark.parametrize("special", [True, False], ids=["special", "text"])
def test_when_reasoning_ends_in_a_draft_the_schema_judges_the_rest(client, special):
    toy = every_byte("Sure", special=["</think>"]) if special else every_byte("Sure", "</think>")
    sequence = toy.open(client, Reasoning(JsonSchema({"type": "object"})))
    draft = ["</think>", "Sure"]
    (results,) = client.verify([sequence], [toy.ids(*draft)], toy.rows(*draft, "Sure"))
    assert [result.piece.strip() for result in results] == [b"</think>", b""]
    assert toy.allowed(client, sequence) == set("{ \t\r\n")


def test_at_the_budget_only_what_is_missing_of_the_end_tag_is_forced(client):
    sequence = TOY.open(client, Reasoning(budget=3))
    TOY.say(client, sequence, "a", "b", "</")
    logits = TOY.favouring("Sure", "</", "think>")
    assert [step(client, sequence, logits).text for _ in range(2)] == ["think>", "Sure"]


def test_at_the_budget_a_special_end_tag_is_forced(client):
    sequence = TOY.open(client, Reasoning(Choice(["y"]), end="<|end|>", budget=2))
    results = TOY.say(client, sequence, *["Sure"] * 3, "y", "Sure")
    assert [each.piece for each in results] == [b"Sure", b"Sure", b"<|end|>", b"y", b"</s>"]


def test_after_the_thought_the_budget_forces_nothing(client):
    sequence = TOY.open(client, Reasoning(budget=10))
    pieces = [*"abcdef", "</", "think>", *["Sure"] * 5]
    assert [result.piece.decode() for result in TOY.say(client, sequence, *pieces)] == pieces
