"""Drafts in `generate` save runs of the model, and change no token."""

import copy

import pytest
import torch

import tiny_models as tiny
from decoding import refused
from logitd import Regex
from tiny_models import Collector, Pair, Reverse, StopAt, assert_same

PROMPT = ["a b a b a b a"]
LONG = {"max_new_tokens": 40, "eos_token_id": None}


def blurred(network):
    """A drafter that is often right."""
    assistant = copy.deepcopy(network)
    with torch.no_grad():
        assistant.lm_head.weight += torch.randn_like(assistant.lm_head.weight) * 0.05
    assistant.generation_config.update(num_assistant_tokens=4, assistant_confidence_threshold=0)
    return assistant


def widths_run(network):
    """A list that gets the number of tokens in each run."""
    widths = []
    network.lm_head.register_forward_hook(lambda _, inputs, __: widths.append(inputs[0].shape[1]))
    return widths


@pytest.fixture
def pair(client):
    return Pair(client, tiny.decoder())


@pytest.mark.parametrize(
    "shape",
    [{}, {"kind": "mistral", "sliding_window": 4}, {"kind": "mamba", "tie_word_embeddings": False}],
    ids=["full", "sliding", "recurrent"],
)
@pytest.mark.parametrize(
    "settings",
    [
        {"repetition_penalty": 1.3},
        {"do_sample": True, "seed": 5, "top_p": 0.9},
        {"do_sample": True, "seed": 5, "constraint": Regex("([a-k]+ ){30}")},
    ],
    ids=["greedy", "sampled", "constrained"],
)
def test_an_assistant_changes_no_token(client, shape, settings):
    pair = Pair(client, tiny.decoder(**shape))
    expected, assistant = pair.served(PROMPT, **LONG, **settings), blurred(pair.network)
    widths = widths_run(pair.network)
    served = pair.served(PROMPT, assistant_model=assistant, **LONG, **settings)
    assert served.tolist() == expected.tolist()
    assert 9 < len(widths) < 25, "some drafts are rejected, and most are not"


@pytest.mark.parametrize(
    "settings",
    [
        {"logits_processor": [Reverse()], "repetition_penalty": 1.2},
        {"guidance_scale": 3.0},
        {"stopping_criteria": [StopAt(22)]},
        {"eos_token_id": tiny.tokens("aeiou"), "min_new_tokens": 7},
        {"max_new_tokens": 1},
        {"max_new_tokens": 2},
    ],
    ids="+".join,
)
def test_the_output_stream_and_cache_are_those_of_plain_decoding(pair, settings):
    whole = {"return_dict_in_generate": True, "output_scores": True, "output_logits": True}
    theirs, ours = Collector(), Collector()
    expected = pair.plain(PROMPT, streamer=theirs, **whole, **settings)
    assistant = blurred(pair.network)
    served = pair.served(PROMPT, streamer=ours, assistant_model=assistant, **whole, **settings)
    assert_same(served, expected, "scores", "logits")
    assert ours.events == theirs.events
    assert served.cache.get_seq_length() == expected.cache.get_seq_length()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"num_assistant_tokens": 5}, [1, 6, 6, 6, 1]),
        (
            {"num_assistant_tokens": 2, "num_assistant_tokens_schedule": "heuristic"},
            [1, 3, 5, 7, 4],
        ),
        ({"assistant_confidence_threshold": 1.0}, [1, *[2] * 9, 1]),
    ],
)
def test_the_assistants_settings_decide_a_drafts_length(pair, settings, expected):
    twin, widths = copy.deepcopy(pair.network), widths_run(pair.network)
    settings = {"assistant_confidence_threshold": 0, **settings}
    pair.served(PROMPT, assistant_model=twin, max_new_tokens=20, eos_token_id=None, **settings)
    assert widths == expected


def test_a_processor_sees_each_position_once_and_no_rejected_token(pair):
    seen, assistant = [], blurred(pair.network)
    watcher = [lambda ids, scores: seen.append(ids[0].tolist()) or scores]
    widths = widths_run(pair.network)
    (row,) = pair.served(PROMPT, assistant_model=assistant, logits_processor=watcher, **LONG)
    assert seen == [row[:end].tolist() for end in range(len(PROMPT[0]), len(row))]
    assert len(widths) < len(seen) < sum(widths)


def test_an_assistant_stops_drafting_at_the_end_of_its_context(pair):
    assistant = tiny.decoder("gpt2", n_positions=20)
    served = pair.served(
        PROMPT, assistant_model=assistant, assistant_confidence_threshold=0, **LONG
    )
    assert served.tolist() == pair.plain(PROMPT, **LONG).tolist()


def test_drafts_can_come_from_the_prompt(pair):
    settings = {"constraint": Regex("( b a){10}"), **LONG}
    widths = widths_run(pair.network)
    assert pair.texts(PROMPT, prompt_lookup_num_tokens=4, **settings) == [" b a" * 10]
    assert len(widths) < 12
    served = pair.served(PROMPT, prompt_lookup_num_tokens=4, **LONG)
    assert served.tolist() == pair.plain(PROMPT, **LONG).tolist()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"num_beams": 2}, "assistant_model"),
        ({"use_cache": False}, "use_cache"),
        ({"micro_batches": 2}, "drafts"),
        ({"prompt_lookup_num_tokens": 2}, "prompt_lookup_num_tokens"),
        ({"assistant_ensemble_weight": 0.5}, "assistant_ensemble_weight"),
        ({"return_dict_in_generate": True, "output_hidden_states": True}, "output_hidden_states"),
    ],
)
def test_what_an_assistant_cannot_go_with_is_refused_by_name(pair, settings, named):
    with refused("UNSUPPORTED", named):
        pair.served(PROMPT, assistant_model=tiny.decoder(seed=1), **settings)


def test_an_assistant_of_another_vocabulary_is_refused(pair):
    with refused("UNSUPPORTED", "assistant_model has 99 tokens"):
        pair.served(PROMPT, assistant_model=tiny.decoder(vocab_size=99))
