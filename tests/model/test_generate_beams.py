"""Beam search in `generate` through the service, against the same call without it."""

import pytest
import torch

import tiny_models as tiny
from decoding import refused
from logitd import Choice
from tiny_models import END, PROMPTS, Pair, Reverse, assert_same, tokens

BEAMS = {
    "num_beams": 4,
    "num_return_sequences": 3,
    "return_dict_in_generate": True,
}
# With several end tokens, beams finish at many lengths and searches end at different steps.
ENDS = [END, *tokens("aei")]


@pytest.fixture
def pair(client):
    return Pair(client, tiny.decoder())


def check(pair, prompts=PROMPTS, **settings):
    settings = BEAMS | settings
    expected = pair.plain(prompts, output_scores=True, **settings)
    served = pair.served(prompts, **settings)
    assert_same(served, expected, "sequences_scores", "beam_indices")
    lengths = (expected.beam_indices >= 0).sum(dim=1).tolist()
    assert [len(results) for results in served.results] == lengths


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"early_stopping": True, "length_penalty": 2.0},
        {"early_stopping": "never", "length_penalty": 0.5, "pad_token_id": 9},
        {"length_penalty": -1.0, "min_new_tokens": 4},
        {"eos_token_id": None},
        {"use_cache": False},
        {"cache_implementation": "static"},
        {"repetition_penalty": 1.5, "sequence_bias": [[[7], 1.0]], "suppress_tokens": [4, 5]},
        {"no_repeat_ngram_size": 1, "repetition_penalty": 1.3},
        {"forced_eos_token_id": END, "max_new_tokens": 4},
        {"prefix_allowed_tokens_fn": lambda row, ids: list(range(row + 1, 12 + len(ids) % 3))},
        {"logits_processor": [Reverse()], "repetition_penalty": 1.3},
        {"renormalize_logits": True, "repetition_penalty": 1.5, "suppress_tokens": [*range(9, 20)]},
        {"renormalize_logits": True, "sequence_bias": [[tokens("bc"), 4.0]]},
    ],
    ids="+".join,
)
def test_beams_their_scores_and_their_indices_are_those_of_transformers(pair, settings):
    check(pair, **{"eos_token_id": ENDS} | settings)


def test_so_are_those_of_a_model_with_an_encoder(client):
    pair = Pair(client, tiny.encoder_decoder())
    check(pair, forced_bos_token_id=None, no_repeat_ngram_size=2, min_length=5)


def test_a_token_that_only_the_tokenizer_has_is_never_a_beam(pair):
    pair.tokenizer.add_tokens(["<late>", "<later>"])
    check(pair, begin_suppress_tokens=list(range(2, 40)))


def test_the_scores_of_each_step_add_up_to_a_beams_score(pair):
    settings = {"output_scores": True, "length_penalty": 0.0, "repetition_penalty": 1.4, **BEAMS}
    output = pair.served(eos_token_id=ENDS, **settings)
    steps = pair.network.compute_transition_scores(
        output.sequences, output.scores, output.beam_indices
    )
    torch.testing.assert_close(steps.sum(dim=1), output.sequences_scores)


def test_a_constraint_with_too_few_matches_leaves_empty_rows(pair):
    output = pair.served(PROMPTS[:2], constraint=Choice(["yes", "no"]), **BEAMS)
    texts = ["".join(result.text for result in row) for row in output.results]
    assert [set(texts[:2]), texts[2], set(texts[3:5]), texts[5]] == [{"yes", "no"}, ""] * 2
    assert output.sequences_scores.isfinite().tolist() == [True, True, False] * 2
    assert pair.tokenizer.batch_decode(output.sequences[:, -4:], skip_special_tokens=True) == texts


def test_a_processor_that_adds_probability_is_refused_by_name(pair):
    with refused("UNSUPPORTED", "SequenceBiasLogitsProcessor.*renormalize_logits"):
        pair.served(["b"], sequence_bias=[[tokens("bc"), 4.0]], **BEAMS)


def test_a_real_model_gives_its_own_beams(client, model):
    pair = Pair(client, model.network, model.padding_tokenizer())
    check(pair, ["The capital of France is", "def"], max_new_tokens=4, no_repeat_ngram_size=2)
