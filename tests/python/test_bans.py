"""Allow lists, banned token sequences and banned strings."""

import pytest

import logitd
from decoding import END, Toy, code_of, draw, every_byte, noise, refused, spell, step

TOY = Toy("a", "b", "c", "ab", "bc", "xabcx")
EVERY = {END, "a", "b", "c", "ab", "bc", "xabcx"}


@pytest.mark.parametrize(
    ("output", "banned"),
    [
        ([], {"xabcx"}),
        (["a"], {"xabcx", "bc"}),
        (["a", "b"], {"xabcx", "c"}),
        (["ab"], {"xabcx", "c"}),
        (["ab", "b"], {"xabcx"}),
    ],
)
def test_a_banned_string_is_masked_however_it_is_tokenised(client, output, banned):
    sequence = TOY.open(client, banned_strings=["abc"], output=TOY.ids(*output))
    assert TOY.allowed(client, sequence) == EVERY - banned


def test_banned_strings_never_appear_in_random_output(client):
    sequence = TOY.open(client, banned_strings=["ab", "cc"], temperature=1, seed=1, min_tokens=300)
    client.step([sequence] * 300, noise(300, len(EVERY)))
    assert len(sequence.tokens) == 300
    assert "ab" not in sequence.text
    assert "cc" not in sequence.text


def test_a_banned_character_is_masked_at_its_last_byte(client):
    toy = every_byte()
    sequence = toy.open(client, banned_strings="😊", output=toy.ids(*spell("😊")[:3]))
    assert step(client, sequence, toy.favouring(b"\x8a", b"\x8b")).text == "😋"


def test_an_append_cannot_bring_a_banned_string(client):
    sequence = TOY.open(client, banned_strings=["abc"])
    with refused("TOKEN_REJECTED", "banned_strings"):
        sequence.append(TOY.ids("a", "bc"))
    assert sequence.tokens == []


@pytest.mark.parametrize(
    ("prompt", "output", "banned"),
    [
        ([], [], {"bc"}),
        ([], ["a", "b"], {"bc", "c"}),
        (["a"], ["b"], {"bc", "c"}),
        (["a", "b"], [], {"bc", "c"}),
        ([], ["ab"], {"bc"}),
    ],
)
def test_bad_words_ban_token_sequences_of_prompt_and_output(client, prompt, output, banned):
    words = [TOY.ids("a", "b", "c"), TOY.ids("bc")]
    history = {"prompt": TOY.ids(*prompt), "output": TOY.ids(*output)}
    assert TOY.allowed(client, TOY.open(client, bad_words_ids=words, **history)) == EVERY - banned


def test_all_restrictions_hold_together(client):
    sequence = TOY.open(
        client,
        logitd.Regex("[abc]*"),
        allowed_token_ids=TOY.ids(END, "a", "b", "c", "xabcx"),
        bad_words_ids=[TOY.ids("a")],
        banned_strings=["b"],
        min_tokens=1,
    )
    assert TOY.allowed(client, sequence) == {"c"}


def test_a_set_that_is_empty_by_construction_is_a_clear_error(client):
    vocabulary = logitd.Vocabulary.of_size(8)
    sequence = client.open(vocabulary, allowed_token_ids=[5], bad_words_ids=[[5]], wait=False)
    result = step(client, sequence, noise(1, 8))
    assert result.token is None
    assert "allowed_token_ids" in result.error.message
    assert "bad_words_ids" in result.error.message


def test_a_ban_can_block_a_match(client):
    options = {"constraint": logitd.Choice(["c"]), "banned_strings": ["c"]}
    result = draw(client, TOY.favouring("c"), TOY.vocabulary, **options)
    assert code_of(result) == "NOTHING_ALLOWED"
