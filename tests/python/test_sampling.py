"""Which tokens are kept, and which is drawn."""

import numpy as np
import pytest

from decoding import FORMATS, close_to, code_of, draw, kept, log_softmax, logs, row, step
from logitd import Vocabulary

INF = float("inf")


def adjusted(client, logits, **options):
    """Each token's logprob after bias, penalties, the allowed set and the temperature."""
    result = draw(client, logits, logprobs=logits.shape[1], logprobs_at="adjusted", **options)
    return [each.logprob for each in sorted(result.top)]


@pytest.mark.parametrize(
    ("probabilities", "options", "expected"),
    [
        ((0.5, 0.35, 0.1, 0.05), {"top_p": 0.9}, [0, 1, 2]),
        ((0.5, 0.35, 0.1, 0.05), {"top_p": 1e-9}, [0]),
        ((0.5, 0.35, 0.1, 0.05), {"top_p": 0.9, "temperature": 0.5}, [0, 1]),
        ((0.4, 0.3, 0.2, 0.1), {"top_k": 2, "top_p": 0.5}, [0]),
        ((0.5, 0.3, 0.15, 0.05), {"min_p": 0.4, "top_p": 0.6}, [0, 1]),
        ((0.05, 0.15, 0.3, 0.5), {"min_p": 0.2}, [3, 2, 1]),
        ((0.25, 0.25, 0.25, 0.25), {"top_p": 0.6}, [0, 1, 2]),
        ((0.4, 0.3, 0.2, 0.1), {"top_k": 0, "top_p": 1, "min_p": 0}, [0, 1, 2, 3]),
        ((0.4, 0.3, 0.2, 0.1), {"top_k": -1}, [0, 1, 2, 3]),
        ((0.4, 0.3, 0.2, 0.1), {"top_k": 1000}, [0, 1, 2, 3]),
        ((0.4, 0.3, 0.2, 0.1), {"top_k": 2, "allowed_token_ids": [3, 1, 2]}, [1, 2]),
    ],
)
def test_each_cut_works_on_what_the_last_one_left(client, probabilities, options, expected):
    assert kept(client, logs(*probabilities), **options) == expected


@pytest.mark.parametrize("rows", [1, 8])
def test_ties_at_the_top_k_edge_go_to_the_lower_id_in_any_batch(client, rows):
    options = {"top_k": 2, "logprobs": 4, "logprobs_at": "final"}
    sequences = [client.open(Vocabulary.of_size(4), **options) for _ in range(rows)]
    for result in client.step(sequences, row(2, 1, 1, 1).repeat(rows, axis=0)):
        assert [each.token for each in result.top] == [0, 1]


def test_greedy_takes_the_lowest_of_equal_ids(client):
    assert draw(client, row(0, 3, 3, 3), temperature=0).token == 1


@pytest.mark.parametrize("dtype", FORMATS)
def test_bias_comes_before_greedy(client, dtype):
    assert draw(client, row(2, 1, dtype=dtype), temperature=0, logit_bias={1: 5}).token == 1


@pytest.mark.parametrize("dtype", FORMATS)
def test_bias_is_scaled_with_the_logit(client, dtype):
    logprobs = adjusted(client, row(2, 1, dtype=dtype), temperature=0.5, logit_bias={1: 5})
    assert logprobs == close_to(log_softmax([4, 12]))


def test_a_bias_of_minus_infinity_bans(client):
    assert kept(client, row(9, 1, 0), logit_bias={0: -INF}) == [1, 2]


def test_the_repetition_penalty_counts_prompt_and_output_once_each(client):
    logprobs = adjusted(
        client, row(4, -1, 3, 1), prompt=[0, 0, 1], output=[2, 0], repetition_penalty=2
    )
    assert logprobs == close_to(log_softmax([2, -2, 1.5, 1]))


def test_frequency_and_presence_count_the_output_alone(client):
    penalties = {"frequency_penalty": 0.5, "presence_penalty": 0.25}
    logprobs = adjusted(client, row(1, 1, 1), prompt=[0], output=[1, 2, 2], **penalties)
    assert logprobs == close_to(log_softmax([1, 0.25, -0.25]))


def test_bias_then_repetition_then_frequency(client):
    options = {"logit_bias": {0: 2}, "repetition_penalty": 2, "frequency_penalty": 1}
    assert adjusted(client, row(4, 0), output=[0], **options) == close_to(log_softmax([2, 0]))


def test_drawn_tokens_are_penalised_from_the_next_step(client):
    sequence = client.open(Vocabulary.of_size(3), temperature=0, presence_penalty=10)
    assert [step(client, sequence, row(3, 2, 1)).token for _ in range(4)] == [0, 1, 2, 0]


@pytest.mark.parametrize("temperature", [1e-4, 1e-38])
@pytest.mark.parametrize("point", ["raw", "adjusted", "final"])
def test_a_tiny_temperature_gives_the_best_token_a_finite_logprob(client, temperature, point):
    logits = row(30, 29, -100, dtype=np.float16)
    result = draw(client, logits, temperature=temperature, logprobs_at=point)
    assert result.token == 0
    assert result.logprob == close_to(log_softmax([30, 29, -100])[0] if point == "raw" else 0)


def test_minus_infinity_is_never_drawn(client):
    seeds = [0, 2**64 - 1, *range(1, 200)]
    sequences = [client.open(Vocabulary.of_size(3), seed=seed, wait=False) for seed in seeds]
    results = client.step(sequences, row(-INF, 0, -INF).repeat(len(seeds), axis=0))
    assert {result.token for result in results} == {1}


def test_draws_follow_the_distribution(client):
    probabilities, draws = np.array([0.6, 0.25, 0.1, 0.04, 0.01]), 4000
    sequence = client.open(Vocabulary.of_size(5), seed=1)
    client.step([sequence] * draws, logs(*probabilities).repeat(draws, axis=0))
    expected = probabilities * draws
    chi_square = ((np.bincount(sequence.tokens, minlength=5) - expected) ** 2 / expected).sum()
    assert chi_square < 18.5  # Four degrees of freedom pass this once in a thousand.


def test_the_excess_of_a_wide_row_is_ignored(client):
    logits = row(1, 2, 3, 4, 5, 6, float("nan"), 99)
    result = draw(client, logits, Vocabulary.of_size(6), temperature=0, logprobs=8)
    assert result.token == 5
    assert [each.logprob for each in result.top] == close_to(log_softmax([6, 5, 4, 3, 2, 1]))


@pytest.mark.parametrize("temperature", [0, 1])
def test_padding_counts_in_raw_logprobs_but_is_never_drawn_or_listed(client, temperature):
    logits = row(1, 2, 3, 4, 5, 6, 0, 99)
    padded = Vocabulary.from_pieces(list("abcdef"), size=8)
    result = draw(client, logits, padded, temperature=temperature, logprobs=8)
    assert [each.token for each in result.top] == [5, 4, 3, 2, 1, 0]
    assert result.token < 6
    assert result.logprob == close_to(log_softmax(logits[0])[result.token])


def test_nothing_allowed_is_an_error_and_never_a_fallback_token(client):
    for temperature in (0, 1):
        result = draw(client, row(3, -INF, -INF), allowed_token_ids=[1, 2], temperature=temperature)
        assert (result.token, code_of(result)) == (None, "NOTHING_ALLOWED")


def test_a_row_of_a_million_logits(client):
    logits = np.zeros((1, 1 << 20), np.float32)
    logits[0, -1] = 40
    assert draw(client, logits, top_p=0.9).token == (1 << 20) - 1
