"""Append, rewind, fork, rebuild and drafts all agree with plain decoding."""

import copy
import random
import tracemalloc

import numpy as np
import pytest

from decoding import END, Toy, every_byte, noise, refused, spell, step
from logitd import JsonSchema, Regex, Vocabulary

TOY = Toy("a", "b", "c", "x", "ab", "{", "}", "\n")
# Every parameter whose effect depends on what came before.
STATEFUL = {
    "prompt": TOY.ids("a", "b"),
    "seed": 5,
    "temperature": 1,
    "repetition_penalty": 1.3,
    "frequency_penalty": 0.2,
    "banned_strings": ["cc"],
    "bad_words_ids": [TOY.ids("b", "x")],
    "stop": ["aaaaaaaa"],
    "min_tokens": 40,
    "logprobs": 3,
    "logprobs_at": "adjusted",
    "constraint": Regex("([abc]{1,3}x)*"),
}
LOGITS = noise(24, len(TOY.pieces))


def decode(client, sequence):
    """Goes on to the end of LOGITS, a step at a time."""
    return [step(client, sequence, row[None]) for row in LOGITS[len(sequence.tokens) :]]


@pytest.fixture
def plain(client):
    results = decode(client, TOY.open(client, **STATEFUL))
    assert all(result.error is None for result in results)
    return results


def tokens(results):
    return [result.token for result in results]


def text(results):
    return "".join(result.text for result in results)


@pytest.mark.parametrize("count", [1, 9, 23])
def test_appended_tokens_act_as_drawn_ones(client, plain, count):
    sequence = TOY.open(client, **STATEFUL)
    assert sequence.append(tokens(plain[:count])) == text(plain[:count])
    assert decode(client, sequence) == plain[count:]


def test_a_sequence_is_rebuilt_on_another_stream_from_what_the_client_holds(server, client):
    first = TOY.open(client, **{**STATEFUL, "seed": None})
    client.step([first] * 9, LOGITS[:9])
    with server.client() as other:
        second = other.open(
            TOY.vocabulary,
            first.prompt,
            constraint=STATEFUL["constraint"],
            output=first.tokens,
            **first.parameters,
        )
        assert decode(other, second) == decode(client, first)
        assert second.text == first.text


def test_a_rebuilt_sequence_has_its_tokens_before_the_service_has_answered(client):
    sequence = TOY.open(client, output=TOY.ids("a", "b"), wait=False)
    assert sequence.tokens == TOY.ids("a", "b")
    TOY.say(client, sequence, "c")
    assert (sequence.tokens, sequence.text) == (TOY.ids("a", "b", "c"), "abc")


@pytest.mark.parametrize("count", [0, 1, 7, 24])
def test_a_rewind_restores_everything(client, plain, count):
    sequence = TOY.open(client, **STATEFUL)
    decode(client, sequence)
    sequence.rewind(count)
    assert sequence.text == text(plain[: 24 - count])
    assert decode(client, sequence) == plain[24 - count :]


def test_a_rewind_into_appended_tokens_keeps_their_share_of_the_text(client):
    toy = every_byte()
    sequence = toy.open(client, output=toy.ids(*spell("aé€")))
    sequence.rewind(1)
    assert sequence.text == "aé"
    assert toy.say(client, sequence, b"\xad")[0].text == "₭"


def test_after_any_rewinds_and_follows_a_sequence_is_as_if_newly_opened(client):
    toy, chance = Toy("a", "b", "€", b"\xe2", b"\x82", b"\xac", b"\xff"), random.Random(1)
    options = {"stop": "abab€", "min_tokens": 999}
    sequences = [toy.open(client, **options)]
    sequences += [sequences[0].fork(), toy.open(client, **options)]
    for _ in range(400):
        one, other = chance.sample(sequences, 2)
        action = chance.choice(["append", "append", "rewind", "follow"])
        if action == "append":
            one.append(chance.choices(range(1, 8), k=chance.randrange(5)))
        elif action == "rewind":
            one.rewind(chance.randint(0, min(len(one.tokens), 6)))
        else:
            one.follow(other)
            assert one.tokens == other.tokens
        assert one.text == toy.open(client, output=one.tokens, **options).text


def test_a_follow_reads_only_what_has_changed(client):
    target = client.open(Vocabulary.of_size(9), output=[1] * 100_000, seed=1, mirostat_tau=3)
    drafter = target.fork(seed=2)
    # Either list would otherwise be copied when it next grows.
    client.step([target, drafter] * 9, noise(18, 9))
    tracemalloc.start()
    try:
        for seed in range(3):
            client.step([target, drafter], noise(2, 9, seed))
            drafter.follow(target)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (drafter.tokens, drafter.checkpoints) == (target.tokens, target.checkpoints)
    assert peak < 100_000


def test_a_rewind_undoes_a_finish_and_forgets_the_answer(client):
    sequence = TOY.open(client, stop="ab")
    TOY.say(client, sequence, "a", "b")
    sequence.rewind(1)
    assert sequence.finish is None
    assert TOY.say(client, sequence, "c")[0].text == "ac"


def test_a_rewind_past_the_output_is_refused(client):
    sequence = TOY.open(client, prompt=[1, 2], output=[3])
    with refused("INVALID_ARGUMENT", "rewind 2"):
        sequence.rewind(2)
    assert sequence.tokens == [3]


@pytest.mark.parametrize(
    ("more", "code"),
    [
        (TOY.ids("x"), "TOKEN_REJECTED"),
        ([99], "INVALID_ARGUMENT"),
        (TOY.ids("c", END, "a"), "FINISHED"),
    ],
)
def test_an_append_is_all_or_none(client, more, code):
    sequence = TOY.open(client, Regex("abc"))
    with refused(code, "."):
        sequence.append(TOY.ids("a", "b") + more)
    assert (sequence.tokens, sequence.text) == ([], "")
    assert TOY.allowed(client, sequence) == {"a", "ab"}


def test_a_fork_with_the_same_seed_goes_the_same_way_and_outlives_its_parent(client, plain):
    parent = TOY.open(client, output=tokens(plain[:9]), **STATEFUL)
    child = parent.fork(seed=parent.seed)
    assert decode(client, parent) == plain[9:]
    parent.close()
    assert decode(client, child) == plain[9:]
    assert child.text == text(plain)


def test_forks_without_a_seed_differ_from_each_other_and_can_be_replayed(client):
    def family():
        parent = client.open(Vocabulary.of_size(1 << 16), seed=3)
        members = [parent, parent.fork(), parent.fork()]
        return tokens(client.step(members, np.zeros((3, 1 << 16), np.float32)))

    assert len(set(family())) == 3
    assert family() == family()


def test_an_uncommitted_step_gives_the_token_and_changes_nothing(client, plain):
    sequence = TOY.open(client, **STATEFUL)
    step(client, sequence, LOGITS[5:6], commit=False)
    assert step(client, sequence, LOGITS[:1], commit=False) == plain[0]
    assert sequence.tokens == []
    assert decode(client, sequence) == plain


@pytest.mark.parametrize("right", [0, 1, 3, 4])
def test_verifying_drafts_gives_the_plain_output(client, plain, right):
    sequence, results = TOY.open(client, **STATEFUL), []
    while (at := len(results)) < 19:
        draft = tokens(plain[at : at + right]) + TOY.ids("\n") * (4 - right)
        (verified,) = client.verify([sequence], [draft], LOGITS[at : at + 5])
        assert len(verified) == right + 1
        results += verified
    assert results == plain[: len(results)]


def test_a_rejected_draft_leaves_the_state_of_plain_decoding(client):
    sequence = TOY.open(client, Regex("abc"), bad_words_ids=[TOY.ids("ab")])
    logits = TOY.rows("a", "x", "c", END)
    logits[2:] = np.nan
    (results,) = client.verify([sequence], [TOY.ids("a", "x", "c")], logits)
    assert [result.piece for result in results] == [b"a", b"b"]
    assert TOY.allowed(client, sequence) == {"c"}
    assert TOY.say(client, sequence, "c")[0].matches


def test_nothing_in_a_draft_follows_the_end_token(client):
    sequence = TOY.open(client, JsonSchema({"type": "object"}), output=TOY.ids("{"))
    (results,) = client.verify([sequence], [TOY.ids("}", END, "\n")], TOY.rows("}", END, "\n", "a"))
    assert [(result.piece, result.finish) for result in results] == [
        (b"}", None),
        (b"</s>", "stop"),
    ]
    assert sequence.text == "{}"


def test_drafts_of_different_lengths_share_a_step(client):
    sequences = [TOY.open(client) for _ in range(3)]
    drafts = [TOY.ids("a", "b"), [], TOY.ids("x", "b")]
    results = client.verify(sequences, drafts, TOY.rows("a", "b", "c", "x", "a", "b", "c"))
    assert [text(each) for each in results] == ["abc", "x", "a"]


def test_a_sequence_keeps_its_parameters_when_the_caller_reuses_them(client):
    allowed, bias, words = np.array([1, 2]), {2: 5.0}, [[3]]
    given = {"allowed_token_ids": allowed, "logit_bias": bias, "bad_words_ids": words}
    given["stop_token_ids"] = {8: "a view, which cannot be copied"}.keys()
    sequence = client.open(Vocabulary.of_size(9), temperature=0, **given)
    allowed[:], bias[2], words[0][0] = 7, -9.0, 2
    again = client.open(Vocabulary.of_size(9), **sequence.parameters)
    results = client.step([sequence, again], np.zeros((2, 9), np.float32))
    assert [each.token for each in results] == [2, 2]


def test_a_sequence_is_forked_and_not_copied(client):
    with pytest.raises(TypeError, match="fork"):
        copy.copy(client.open(Vocabulary.of_size(9)))
