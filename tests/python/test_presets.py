"""Each preset gives its engine's answer. tests/model compares two with the engines themselves."""

import numpy as np
import pytest

import engines
import logitd
from presets import BASIC, COUNTING, assert_matches, open_case, random_case

pytestmark = pytest.mark.service_only

PRESETS = [None, "transformers", "vllm", "sglang", "llama.cpp"]


def kept(client, probabilities, **options):
    sequence = client.open(logitd.Vocabulary.of_size(len(probabilities)), max_kept=9, **options)
    return client.step([sequence], np.log([probabilities], dtype=np.float32))[0].kept


@pytest.mark.parametrize(
    ("probabilities", "options", "usual", "exceptions"),
    [
        ([0.5, 0.35, 0.1, 0.05], {"temperature": 0.5, "top_p": 0.9}, 2, {"llama.cpp": 3}),
        ([0.4, 0.3, 0.2, 0.1], {"top_k": 2, "top_p": 0.5}, 1, {"sglang": 2}),
        ([0.5, 0.3, 0.15, 0.05], {"min_p": 0.4, "top_p": 0.6}, 2, {"vllm": 1}),
        ([0.4, 0.2, 0.2, 0.2], {"top_k": 2}, 2, {"transformers": 4, "vllm": 4}),
        ([0.25] * 4, {"top_p": 0.5}, 2, {"sglang": 3}),
        ([0.25] * 4, {"typical_p": 0.5}, 2, {"transformers": 4, "vllm": 4, "llama.cpp": 3}),
        ([0.4, 0.3, 0.2, 0.1], {"top_k": 1, "min_keep": 3}, 1, {"transformers": 3}),
    ],
)
def test_where_engines_disagree(client, probabilities, options, usual, exceptions):
    for preset in PRESETS:
        expected = list(range(exceptions.get(preset, usual)))
        assert kept(client, probabilities, preset=preset, **options) == expected, preset


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("preset", ["vllm", "sglang"])
def test_random_parameters_match_the_engines_source(client, preset, tied):
    # A tie that penalties make or break is a matter of rounding.
    choices = {n: BASIC[n] for n in BASIC if "penalty" not in n} if tied else BASIC | COUNTING
    for seed in range(200):
        case = random_case(seed, choices, tied)
        expected = getattr(engines, preset)(case.logits, case.prompt, case.output, case.options)
        with open_case(client, case, preset=preset) as sequence:
            (result,) = client.step([sequence], case.logits[None])
        assert_matches(result, expected, (seed, case.options))


def test_an_order_replaces_the_presets(client):
    probabilities, options = [0.5, 0.35, 0.1, 0.05], {"temperature": 0.5, "top_p": 0.9}
    assert len(kept(client, probabilities, order=["top_p", "temperature"], **options)) == 3
    order = ["temperature", "xtc", "top_p"]
    assert len(kept(client, probabilities, preset="llama.cpp", order=order, **options)) == 2


@pytest.mark.parametrize(
    ("preset", "window", "expected"),
    [
        (None, None, [4, 3, 2]),
        (None, 3, [8, 3, 2]),
        (None, 1, [8, 8, 3]),
        (None, 0, [8, 8, 8]),
        (None, 100, [4, 3, 2]),
        ("sglang", None, [8, 3.5, 3]),
        ("sglang", 100, [8, 3.5, 3]),
        ("llama.cpp", None, [3, 2, -57]),
        ("llama.cpp", -1, [2, 2, -58]),
    ],
)
def test_the_scope_of_the_penalties(client, preset, window, expected):
    prompt = [0] + [2] * 60 + [0, 1]
    options = {"repetition_penalty": 2, "frequency_penalty": 1, "logprobs_at": "adjusted"}
    sequence = client.open(
        logitd.Vocabulary.of_size(4),
        prompt,
        output=[2, 1, 2],
        preset=preset,
        penalty_window=window,
        logprob_token_ids=range(4),
        **options,
    )
    (result,) = client.step([sequence], np.array([[8, 8, 8, 0]], np.float32))
    logits = np.array(result.token_logprobs) - result.token_logprobs[3]
    assert logits[:3] == pytest.approx(expected, abs=1e-4)
