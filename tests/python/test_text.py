"""Stopping, and the text that is safe to show."""

import pytest

from decoding import END, Toy, code_of, every_byte, spell, step
from logitd import Choice, Regex

TOY = Toy("a", "b", "c", "ab", "abc", "x", "\n", eos=(END, "<|eot|>"), special=("<pad>",))


def texts(results):
    return [result.text for result in results]


@pytest.mark.parametrize("end", [END, "<|eot|>"])
def test_each_end_token_stops_and_adds_no_text(client, end):
    sequence = TOY.open(client)
    last = TOY.say(client, sequence, "a", end)[-1]
    assert (last.piece, last.text, last.finish) == (end.encode(), "", "stop")
    assert (sequence.text, sequence.tokens) == ("a", TOY.ids("a", end))


def test_a_finished_sequence_takes_no_more_rows(client):
    sequence = TOY.open(client)
    TOY.say(client, sequence, END)
    assert code_of(step(client, sequence, TOY.favouring("a"))) == "FINISHED"
    assert sequence.tokens == TOY.ids(END)


def test_a_special_token_has_a_piece_and_no_text(client):
    (result,) = TOY.say(client, TOY.open(client), "<pad>")
    assert (result.piece, result.text, result.finish) == (b"<pad>", "", None)


@pytest.mark.parametrize("end", ["\n", END])
def test_stop_token_ids_join_the_vocabularys(client, end):
    sequence = TOY.open(client, stop_token_ids=TOY.ids("\n"))
    assert [result.finish for result in TOY.say(client, sequence, "a", end)] == [None, "stop"]
    assert sequence.text == "a"


def test_ignore_eos_leaves_stop_token_ids_in_force(client):
    sequence = TOY.open(client, ignore_eos=True, stop_token_ids=TOY.ids("x"))
    results = TOY.say(client, sequence, END, "a", "x")
    assert [result.finish for result in results] == [None, None, "stop"]


def test_ignore_eos_does_not_keep_a_constrained_sequence_going(client):
    sequence = TOY.open(client, Choice(["a"]), ignore_eos=True)
    assert TOY.say(client, sequence, "a", END)[-1].finish == "stop"


def test_max_tokens_finishes_with_that_many(client):
    results = TOY.say(client, TOY.open(client, max_tokens=2), "a", "b", "c")
    assert [result.finish for result in results] == [None, "length"]


@pytest.mark.parametrize("last", [END, "x"])
def test_a_stop_wins_over_the_length_limit(client, last):
    sequence = TOY.open(client, max_tokens=2, stop="x")
    assert TOY.say(client, sequence, "a", last)[-1].finish == "stop"


def test_a_stop_string_spans_tokens_and_is_cut(client):
    sequence = TOY.open(client, stop=["bca"])
    assert texts(TOY.say(client, sequence, "ab", "c", "abc", "x")) == ["a", "", ""]
    assert (sequence.finish, sequence.text) == ("stop", "a")


def test_held_text_is_released_once_it_cannot_start_a_stop_string(client):
    sequence = TOY.open(client, stop=["aab"])
    assert texts(TOY.say(client, sequence, "a", "a", "a", "x")) == ["", "", "a", "aax"]


@pytest.mark.parametrize(
    ("options", "last", "text"), [({}, END, "a"), ({"max_tokens": 2}, "b", "ab")]
)
def test_held_text_is_released_at_any_other_finish(client, options, last, text):
    sequence = TOY.open(client, stop=["abc"], **options)
    assert texts(TOY.say(client, sequence, "a", last)) == ["", text]


@pytest.mark.parametrize("stop", [["abc", "b"], ["b", "abc"]])
def test_the_stop_string_completed_first_wins(client, stop):
    assert texts(TOY.say(client, TOY.open(client, stop=stop), "abc")) == ["a"]


def test_the_prompt_starts_no_stop_string(client):
    sequence = TOY.open(client, prompt=TOY.ids("a"), stop="ab")
    assert TOY.say(client, sequence, "b")[0].finish is None


def test_before_min_tokens_end_tokens_are_banned(client):
    sequence = TOY.open(client, min_tokens=2, stop_token_ids=TOY.ids("x"))
    logits = TOY.favouring(END, "<|eot|>", "x", "a")
    assert [step(client, sequence, logits).piece for _ in range(3)] == [b"a", b"a", b"</s>"]


def test_before_min_tokens_stop_strings_do_not_fire(client):
    sequence = TOY.open(client, min_tokens=2, stop="x")
    TOY.say(client, sequence, "x", "a", "b", "x", "c")
    assert (sequence.finish, sequence.text) == ("stop", "xab")


@pytest.mark.parametrize(
    ("options", "finish", "matches"),
    [({"max_tokens": 2}, "length", False), ({"stop": "b"}, "stop", False), ({}, "stop", True)],
)
def test_a_result_says_whether_the_text_matches(client, options, finish, matches):
    sequence = TOY.open(client, Regex("abc"), **options)
    last = TOY.say(client, sequence, "a", "b", "c", END)[-1]
    assert (last.finish, last.matches) == (sequence.finish, sequence.matches) == (finish, matches)


def test_a_character_arrives_once_and_whole(client):
    toy = every_byte()
    results = toy.say(client, toy.open(client), *spell("😊"))
    assert [result.piece for result in results] == [b"\xf0", b"\x9f", b"\x98", b"\x8a"]
    assert texts(results) == ["", "", "", "😊"]


@pytest.mark.parametrize("raw", [b"\xff", b"\xf0\x9fa", b"\x80\x80", b"\xed\xa0\x80", b"a\xe2\x82"])
def test_bytes_that_are_no_utf8_are_replaced_as_python_does(client, raw):
    toy = every_byte()
    sequence = toy.open(client)
    toy.say(client, sequence, *(bytes([byte]) for byte in raw), END)
    assert sequence.text == raw.decode(errors="replace")


def test_holding_back_a_stop_string_splits_no_character(client):
    toy = every_byte()
    sequence = toy.open(client, stop="é!")
    assert texts(toy.say(client, sequence, *spell("èé\0é!"))) == [
        "",
        "è",
        "",
        "",
        "é\0",
        "",
        "",
        "",
    ]
    assert sequence.finish == "stop"
