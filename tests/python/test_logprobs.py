"""Logprobs, ranks and alternatives, against float64."""

import pytest

from decoding import Toy, close_to, draw, listed, log_softmax, noise, row, step

POINTS = ["raw", "adjusted", "final"]
INF = float("inf")


@pytest.mark.parametrize(
    ("point", "tokens", "logits"),
    [
        ("raw", [0, 1, 2, 3], [3, 2, 1, 0]),
        ("adjusted", [3, 1, 2], [5, 4, 2]),
        ("final", [3, 1], [5, 4]),
    ],
)
def test_each_point_describes_its_own_distribution(client, point, tokens, logits):
    options = {"logit_bias": {3: 2.5}, "bad_words_ids": [[0]], "temperature": 0.5, "top_k": 2}
    result = draw(client, row(3, 2, 1, 0), logprobs=4, logprobs_at=point, seed=1, **options)
    assert listed(result) == tokens
    assert [each.logprob for each in result.top] == close_to(log_softmax(logits))
    assert result.rank == tokens.index(result.token) + 1
    assert result.logprob == result.top[result.rank - 1].logprob


def test_the_default_is_the_tokens_own_raw_logprob(client):
    logits = noise(1, 50257)
    result = draw(client, logits, temperature=2, seed=1)
    assert result.logprob == close_to(log_softmax(logits[0])[result.token])
    assert result.rank == 1 + (logits[0] > logits[0, result.token]).sum()
    assert result.top == []


def test_none_asks_for_no_logprobs(client):
    result = draw(client, row(1, 2), temperature=0, logprobs=None, logprobs_at="final")
    assert (result.token, result.logprob, result.rank, result.top) == (1, None, None, [])


def test_under_greedy_adjusted_uses_temperature_one_and_final_is_zero(client):
    options = {"temperature": 0, "logprobs": 3, "logit_bias": {2: 4}}
    adjusted = draw(client, row(2, 1, 0), logprobs_at="adjusted", **options)
    assert [each.logprob for each in adjusted.top] == close_to(log_softmax([4, 2, 1]))
    final = draw(client, row(2, 1, 0), logprobs_at="final", **options)
    assert (final.logprob, final.top) == (0, [(2, b"", 0)])


def test_fewer_alternatives_come_than_were_asked_for(client):
    result = draw(client, row(2, 1, 0), top_k=1, logprobs=3, logprobs_at="final")
    assert result.top == [(0, b"", 0)]


@pytest.mark.parametrize("point", POINTS)
def test_tokens_of_probability_zero_are_not_listed(client, point):
    assert listed(draw(client, row(-INF, 1, -INF, 2), logprobs=4, logprobs_at=point)) == [3, 1]


def test_equal_tokens_share_a_rank_and_are_listed_by_id(client):
    result = draw(client, row(1, 5, 1, 1), allowed_token_ids=[3], logprobs=3)
    assert (result.token, result.rank, listed(result)) == (3, 2, [1, 0, 2])


def test_rows_with_different_wishes_share_a_step(client):
    toy = Toy("a", "bb", "ccc")
    sequences = [toy.open(client, logprobs=count) for count in (2, None, 0, 3)]
    results = client.step(sequences, toy.favouring("ccc", "a", "bb").repeat(4, axis=0))
    pieces = [[each.piece for each in result.top] for result in results]
    assert pieces == [[b"ccc", b"a"], [], [], [b"ccc", b"a", b"bb"]]
    assert [result.rank for result in results] == [1, None, 1, 1]


@pytest.mark.parametrize("point", POINTS)
def test_alternatives_carry_their_exact_bytes(client, point):
    pieces = [b" the", b"\xf0\x9f", b"\0", b"</s>"]
    toy = Toy(*pieces[:3])
    sequence = toy.open(client, temperature=1, logprobs=4, logprobs_at=point)
    assert [each.piece for each in step(client, sequence, toy.favouring(*pieces)).top] == pieces
