"""must_finish: a constrained output reaches a match within max_tokens."""

import json
import re
from fractions import Fraction

import jsonschema
import numpy as np
import pytest

import logitd
from decoding import END, Toy, check_failed, mask_tokens, noise, refused, search_to_the_end, step
from fleet import Fleet
from logitd import (
    AnyToken,
    Catalog,
    Choice,
    Concat,
    Grammar,
    JsonSchema,
    Lark,
    Reasoning,
    Regex,
    Repeat,
    Token,
)

WORDS = ['{"', '":', '":"', '","', '"}', "name", "age", "tags", "</think>", "<tool_call>", "Ada"]
TOY = Toy(*(bytes([byte]) for byte in range(256)), *WORDS)
WIDTH = len(TOY.pieces)
PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string", "minLength": 2}, "uniqueItems": True},
        "age": {"type": "integer", "minimum": 18},
    },
    "required": ["name", "age"],
}
ANSWER = ['{"', "name", '":"', "Ada", '","', "age", '":', "3", "6", "}"]
LIST = Regex("(abc,)*")


def run(client, sequences, seed=0):
    """Random logits, until all have finished."""
    while running := [each for each in sequences if each.finish is None]:
        seed += 1
        results = client.step(running, noise(len(running), WIDTH, seed))
        assert not any(result.error for result in results)
    return sequences


def draw_many(client, constraint, budgets, **options):
    options |= {"temperature": 1, "must_finish": True}
    opened = [TOY.open(client, constraint, max_tokens=n, seed=n, **options) for n in budgets]
    for sequence, budget in zip(run(client, opened), budgets, strict=True):
        assert sequence.matches
        assert len(sequence.tokens) <= budget
    return opened


def test_random_logits_give_valid_json(client):
    for sequence in draw_many(client, JsonSchema(PERSON), range(9, 60, 3)):
        jsonschema.validate(json.loads(sequence.text), PERSON)


@pytest.mark.parametrize(
    ("schema", "shortest"),
    [
        ({"type": "integer", "multipleOf": 7919, "minimum": 1}, "7919"),
        ({"type": "integer", "multipleOf": 2**30, "maximum": -1}, "-1073741824"),
        ({"type": "integer", "not": {"multipleOf": 999983}, "minimum": 10**9}, "1000000000"),
        ({"type": "number", "multipleOf": 1234.5625, "exclusiveMinimum": 0}, "19753"),
    ],
)
def test_a_large_step_needs_no_more_than_its_digits(client, schema, shortest):
    budgets = range(len(shortest), len(shortest) + 24, 4)
    for sequence in draw_many(client, JsonSchema(schema), budgets):
        jsonschema.validate(json.loads(sequence.text), schema)


@pytest.mark.parametrize("step", ["1.602176634e-19", "6.02214076e23"])
def test_a_long_step_is_met_in_a_fraction_or_with_an_exponent(client, step):
    schema = JsonSchema(f'{{"type": "number", "multipleOf": {step}, "exclusiveMinimum": 0}}')
    for sequence in draw_many(client, schema, [17, 20]):
        assert Fraction(sequence.text) % Fraction(step) == 0


@pytest.mark.parametrize(
    "bounds",
    [{"exclusiveMinimum": 0, "maximum": 1e-40}, {"minimum": -1e-40, "exclusiveMaximum": 0}],
)
def test_a_tiny_number_is_not_begun_in_more_zeros_than_fit(client, bounds):
    schema = JsonSchema({"type": "number", **bounds})
    sign = TOY.ids("-") if "minimum" in bounds else []
    sequence = TOY.open(client, schema, max_tokens=30, must_finish=True, output=sign)
    while sequence.finish is None:
        assert step(client, sequence, TOY.favouring("0")).error is None
    assert sequence.matches


def test_a_space_past_ascii_is_not_taken_for_a_letter(client):
    words = ["aé", "a\u00a0", "é\u3000"]
    toy = Toy(*(bytes([byte]) for byte in range(256)), *words)
    schema = JsonSchema({"type": "string", "pattern": r"^\S+(\s\S{9})?$"})
    sequence = toy.open(client, schema, max_tokens=9, must_finish=True, output=toy.ids(*'"x'))
    assert set(mask_tokens(client, sequence)) & set(toy.ids(*words)) == set(toy.ids("aé"))


def test_a_thought_ends_in_time_for_the_answer(client):
    for sequence in draw_many(client, Reasoning(JsonSchema(PERSON)), range(10, 40, 5)):
        jsonschema.validate(json.loads(sequence.text.partition("</think>")[2]), PERSON)


@pytest.mark.parametrize("form", ["hermes", "qwen3_coder"])
def test_a_tool_call_is_whole(client, form):
    tool = {"type": "function", "function": {"name": "add", "parameters": PERSON}}
    tools = logitd.Tools([tool], form, tool_choice="required")
    for sequence in draw_many(client, tools, range(110, 140, 10)):
        jsonschema.validate(json.loads(sequence.message().tool_calls[0].arguments), PERSON)


@pytest.mark.parametrize(("budget", "finish"), [(100, "stop"), (len(ANSWER), "budget")])
def test_an_answer_that_fits_is_unchanged(client, budget, finish):
    sequence = TOY.open(client, JsonSchema(PERSON), max_tokens=budget, must_finish=True)
    TOY.say(client, sequence, *ANSWER, END)
    assert (sequence.text, sequence.finish) == ("".join(ANSWER), finish)


def test_the_finish_says_that_the_budget_ended_a_list_early(client):
    sequence = TOY.open(client, LIST, max_tokens=7, must_finish=True)
    TOY.say(client, sequence, *"abc,")
    assert TOY.allowed(client, sequence) == {END}
    assert step(client, sequence, TOY.favouring("a")).finish == "budget"
    sequence.rewind(5)
    assert step(client, sequence, TOY.favouring(END)).finish == "stop"


def test_without_an_end_token_it_ends_where_nothing_more_fits(client):
    toy = Toy(*"abc,", eos=())
    sequence = toy.open(client, LIST, max_tokens=7, must_finish=True)
    toy.say(client, sequence, *"abc,abc,")
    assert (sequence.text, sequence.finish) == ("abc,", "budget")


def test_a_budget_that_is_too_small_is_refused_with_one_that_is_not(client):
    with pytest.raises(logitd.Error, match="max_tokens is 3; must_finish needs") as caught:
        TOY.open(client, JsonSchema(PERSON), max_tokens=3, must_finish=True)
    enough = int(re.findall(r"at least (\d+)", caught.value.message)[0])
    assert enough == len(['{"', "name", '":"', '","', "age", '":', "1", "8", "}"])
    draw_many(client, JsonSchema(PERSON), [enough])


def test_it_needs_a_constraint_and_max_tokens(client):
    with refused("INVALID_ARGUMENT", "no constraint"):
        TOY.open(client, max_tokens=5, must_finish=True)
    with refused("INVALID_ARGUMENT", "no max_tokens"):
        TOY.open(client, LIST, must_finish=True)


@pytest.mark.parametrize("kind", ["parts", "gbnf", "lark", "complement"])
def test_any_tokens_may_come_before_a_closing_one_with_a_high_id(client, kind):
    toy = Toy(*"yes", *(f"w{number}" for number in range(900)), "</think>")
    [last] = toy.ids("</think>")
    constraint = {
        "parts": Concat(Repeat(AnyToken([last])), Token(last), "yes"),
        "gbnf": Grammar(f'root ::= !<[{last}]>* <[{last}]> "yes"'),
        "lark": Lark(f'start: <[^{last}]>* <[{last}]> "yes"'),
        "complement": Lark(f'start: <[^{last}]>* <[^0-{last - 1}]> "yes"'),
    }[kind]
    sequence = toy.open(client, constraint, max_tokens=5, must_finish=True)
    assert len(toy.allowed(client, sequence)) == len(toy.pieces) - 1
    sequence.append(toy.ids("w7"))
    assert toy.allowed(client, sequence) == {"</think>"}


def test_a_first_token_may_drop_its_space(client):
    toy = Toy(*"yesno", " yes", " no", first_space="dropped")
    sequence = toy.open(client, Choice(["yes", "no"]), max_tokens=1, must_finish=True)
    assert toy.allowed(client, sequence) == {" yes", " no"}


def test_appended_tokens_forks_and_rewinds_keep_to_the_budget(client):
    sequence = TOY.open(client, LIST, max_tokens=7, must_finish=True, output=TOY.ids(*"abc,"))
    for each in (sequence, sequence.fork()):
        with refused("TOKEN_REJECTED", "must_finish does not allow"):
            each.append(TOY.ids("a"))
    sequence.rewind(4)
    assert TOY.allowed(client, sequence) == {END, "a"}


def test_min_tokens_yields(client):
    sequence = TOY.open(client, LIST, min_tokens=7, max_tokens=7, must_finish=True)
    assert run(client, [sequence])[0].text == "abc,"


def test_a_stop_string_ends_it_only_at_a_match(client):
    sequence = TOY.open(client, Regex("a;b(;c)*"), stop=";", max_tokens=50, must_finish=True)
    TOY.say(client, sequence, *"a;b;c")
    assert (sequence.text, sequence.finish, sequence.matches) == ("a;b", "stop", True)


BANS = {
    "allowed_token_ids": lambda ids: sorted(set(range(WIDTH)) - set(ids)),
    "bad_words_ids": lambda ids: [[token] for token in ids],
    "logit_bias": lambda ids: dict.fromkeys(ids, -np.inf),
}


@pytest.mark.parametrize("option", BANS)
def test_it_counts_on_no_banned_token(client, option):
    ban = {option: BANS[option](TOY.ids('","', '":', "age", "1"))}
    with refused("INVALID_ARGUMENT", "at least 14 for this constraint, without what is"):
        TOY.open(client, JsonSchema(PERSON), max_tokens=13, must_finish=True, **ban)
    for sequence in draw_many(client, JsonSchema(PERSON), range(14, 44, 3), **ban):
        jsonschema.validate(json.loads(sequence.text), PERSON)
    draw_many(client, JsonSchema(PERSON), [9])


@pytest.mark.parametrize("option", BANS)
@pytest.mark.parametrize(
    ("constraint", "banned", "answer"),
    [
        (JsonSchema({"type": "integer"}), "0", ["-", "5"]),
        (JsonSchema({"enum": [0, "b"]}), "0", ['"', "b", '"']),
        (JsonSchema({"type": "string", "minLength": 3}), "a", ['"', "G", "o", "o", "d", '"']),
        (Regex("x(a|ge+)"), "a", ["x", "g", "e"]),
        (JsonSchema(PERSON), '"', ANSWER),
    ],
)
def test_a_byte_whose_own_token_is_banned_masks_no_other_answer(
    client, option, constraint, banned, answer
):
    ban = {option: BANS[option](TOY.ids(banned))}
    sequence = TOY.open(client, constraint, max_tokens=500, must_finish=True, **ban)
    TOY.say(client, sequence, *answer, END)
    assert (sequence.text, sequence.finish) == ("".join(answer), "stop")


def test_nor_on_a_token_that_holds_a_banned_string(client):
    options = {"banned_strings": "b", "max_tokens": 3, "must_finish": True}
    sequence = TOY.open(client, Regex("a*(b|cc)"), output=TOY.ids("a"), **options)
    assert TOY.allowed(client, sequence) == {"c"}


def test_bans_that_leave_no_match_are_refused_at_open(client):
    with refused("LIMIT_EXCEEDED", "nothing that .*banned_strings"):
        TOY.open(client, Regex("a+b"), banned_strings="b", max_tokens=9, must_finish=True)


@pytest.mark.parametrize("ban", [{"banned_strings": "ab"}, {"bad_words_ids": [TOY.ids(*"ab")]}])
def test_a_ban_on_several_tokens_is_foreseen(client, ban):
    options = {"must_finish": True, **ban}
    with refused("INVALID_ARGUMENT", "at least 3"):
        TOY.open(client, Regex("a(b|cc)"), max_tokens=2, **options)
    sequence = TOY.open(client, Regex("a(b|cc)|cb"), max_tokens=2, **options)
    assert TOY.allowed(client, sequence) == {"c"}


def test_a_bad_word_may_begin_in_the_prompt_but_a_banned_string_may_not(client):
    options = {"prompt": TOY.ids("a"), "max_tokens": 1, "must_finish": True}
    with refused("INVALID_ARGUMENT", "at least 2"):
        TOY.open(client, Regex("b|cc"), bad_words_ids=[TOY.ids(*"ab")], **options)
    sequence = TOY.open(client, Regex("b|cc"), banned_strings="ab", **options)
    assert TOY.allowed(client, sequence) == {"b"}


def test_the_text_of_a_bad_word_may_be_spelt_in_other_tokens(client):
    ban = {"bad_words_ids": [TOY.ids('{"', "name")]}
    for sequence in draw_many(client, JsonSchema(PERSON), range(12, 40, 3), **ban):
        jsonschema.validate(json.loads(sequence.text), PERSON)


def test_banned_empty_values_are_written_around(client):
    named = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
    schema = {"type": "array", "minItems": 2, "items": {"anyOf": [{"type": "null"}, named]}}
    ban = {"banned_strings": ["null", '""']}
    for sequence in draw_many(client, JsonSchema(schema), range(13, 40, 3), **ban):
        assert all(item["name"] for item in json.loads(sequence.text))


def test_a_ban_alone_does_not_make_the_finish_budget(client):
    options = {"banned_strings": "ab", "max_tokens": 9, "must_finish": True}
    sequence = TOY.open(client, Regex("ab|cd"), **options)
    assert TOY.allowed(client, sequence) == {"c"}
    TOY.say(client, sequence, "c", "d", END)
    assert sequence.finish == "stop"


def test_bans_that_cannot_be_foreseen_are_refused_at_open(client):
    options = {"max_tokens": 9, "must_finish": True}
    with refused("UNSUPPORTED", "no_repeat_ngram_size"):
        TOY.open(client, LIST, no_repeat_ngram_size=2, **options)
    with refused("LIMIT_EXCEEDED", "524288 bytes of banned_strings"):
        TOY.open(client, LIST, banned_strings=[f"{n:01000}" for n in range(525)], **options)


def test_logits_that_rule_out_the_last_way_fail_the_row_by_name(client):
    sequence = TOY.open(client, Regex("b|cc"), max_tokens=1, must_finish=True)
    logits = TOY.favouring("c")
    logits[0, TOY.ids("b")] = -np.inf
    check_failed([step(client, sequence, logits)], "NOTHING_ALLOWED", "must_finish")


def test_a_catalog_offers_only_the_items_that_fit(client):
    catalog = Catalog.from_items([TOY.ids(*text) for text in ("ab", "abcd", "acde", "bcde", "cd")])
    sequence = TOY.open(client, catalog, max_tokens=3, must_finish=True)
    assert TOY.allowed(client, sequence) == {"a", "c"}
    with refused("TOKEN_REJECTED", "must_finish"):
        sequence.append(TOY.ids("b"))
    TOY.say(client, sequence, *"abc")
    assert (sequence.items, sequence.finish) == ([0], "budget")
    with refused("INVALID_ARGUMENT", "at least 4"):
        TOY.open(client, catalog.excluding([0, 4]), max_tokens=3, must_finish=True)


def test_every_beam_finishes_on_a_match(client):
    options = {"constraint": JsonSchema(PERSON), "max_tokens": 14, "must_finish": True}
    search = client.open_beams(TOY.vocabulary, width=4, **options)
    search_to_the_end(client, [search], WIDTH)
    assert len(search.finished) == 4
    for each in search.finished:
        jsonschema.validate(json.loads(each.text), PERSON)


def test_another_replica_goes_on_alike(client, tmp_path):
    options = {"temperature": 1, "seed": 1, "max_tokens": 24, "must_finish": True}
    calm = TOY.open(client, JsonSchema(PERSON), mirostat_tau=9, **options)
    logits = noise(24, WIDTH)
    with Fleet(tmp_path, 2) as fleet, fleet.client() as moving:
        sequence = TOY.open(moving, JsonSchema(PERSON), mirostat_tau=9, **options)
        for position, row in enumerate(np.split(logits, 24)):
            if position == 20:
                fleet.kill(moving.replica)
            assert step(moving, sequence, row) == step(client, calm, row)
        assert moving.statistics().moves == 1
    assert (sequence.finish, sequence.matches) == ("budget", True)
