"""Scoring given tokens, and drafters that share their target's noise."""

import numpy as np
import pytest

from decoding import END, Toy, close_to, code_of, log_softmax, model_rows, noise, refused, speculate
from logitd import Regex, Vocabulary

TOY = Toy("a", "b", "c")


@pytest.mark.parametrize(
    "options", [{"transport": "inline"}, {"transport": "shared"}, {"top_n": 4}]
)
def test_given_tokens_get_their_logprobs_and_ranks_over_any_transport(local_server, options):
    logits, tokens = noise(7, 300), [[5, 5, 299], [], [0, 17, 3, 8]]
    with local_server.client(**options) as client:
        sequences = [client.open(Vocabulary.of_size(300), top_k=1) for _ in tokens]
        scored = client.score(sequences, tokens, logits)
        assert client.statistics().resent_rows == 0
    assert [[result.token for result in results] for results in scored] == tokens
    assert [each.tokens for each in sequences] == tokens
    for result, row in zip(scored[0] + scored[2], logits, strict=True):
        assert result.logprob == close_to(log_softmax(row)[result.token])
        assert result.rank == 1 + (row > row[result.token]).sum()


def test_a_prompt_with_end_tokens_is_scored_under_ignore_eos(client):
    tokens = TOY.ids("a", END, "b")
    sequences = [TOY.open(client, ignore_eos=each) for each in (True, False)]
    whole, cut = client.score(sequences, [tokens] * 2, noise(6, 4))
    assert [result.token for result in whole] == tokens
    assert list(map(code_of, cut)) == [None, None, "FINISHED"]


def test_a_token_that_the_constraint_rules_out_fails_with_those_after_it(client):
    sequence = TOY.open(client, Regex("abc"))
    (results,) = client.score([sequence], [TOY.ids("a", "c", "b")], noise(3, 4))
    assert list(map(code_of, results)) == [None, "TOKEN_REJECTED", "STALE"]
    assert TOY.say(client, sequence, "b")[0].text == "b"


def test_given_and_drawn_tokens_share_a_step(client):
    sequence = TOY.open(client)
    client.submit([sequence] * 2, TOY.rows("a", "c"), given_tokens=[*TOY.ids("b"), None]).result()
    assert sequence.text == "bc"


def test_counts_that_do_not_fit_are_refused(client):
    sequence = TOY.open(client)
    with refused("INVALID_ARGUMENT", "tokens has 2 entries"):
        client.score([sequence], [[1], [2]], noise(2, 4))
    with refused("INVALID_ARGUMENT", r"must be \[2, width\]"):
        client.score([sequence], [[1, 2]], noise(3, 4))
    with refused("INVALID_ARGUMENT", "given_tokens has 0 entries"):
        client.submit([sequence], noise(1, 4), given_tokens=[])


@pytest.mark.parametrize(
    ("mine", "theirs"), [("abc", "aca"), ("ab", "abc"), ("abc", "a"), ("", "")]
)
def test_following_takes_the_others_tokens(client, mine, theirs):
    follower, leader = (TOY.open(client, output=TOY.ids(*text)) for text in (mine, theirs))
    follower.follow(leader)
    assert TOY.say(client, follower, "b")[0].error is None
    assert (follower.text, leader.text) == (theirs + "b", theirs)


def test_a_drafter_with_the_targets_seed_and_logits_is_always_right(client):
    def rounds(drafters_seed):
        options = {"seed": 1, "max_tokens": 40, "temperature": 3, "presence_penalty": 0.5}
        target, plain = (client.open(Vocabulary.of_size(50), **options) for _ in range(2))
        drafter, count = target.fork(seed=drafters_seed), 0
        while target.finish is None:
            speculate(client, target, drafter, 4, lambda outputs: model_rows(outputs, 50))
            count += 1
        while plain.finish is None:
            client.step([plain], model_rows([plain.tokens], 50))
        assert target.tokens == plain.tokens
        return count

    assert rounds(drafters_seed=1) == np.ceil(40 / 5)
    assert rounds(drafters_seed=2) > 30
