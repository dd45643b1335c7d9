"""Holds a GPU's results to those of the service's own sampler."""

import pytest

from decoding import code_of

_EXACT = ("token", "text", "finish", "matches", "kept", "kept_count", "checkpoint")


def assert_same(ours, theirs, ranks=True):
    """Of results, or lists of them."""
    if isinstance(ours, list):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, ranks)
        return
    assert code_of(ours) == code_of(theirs), (ours, theirs)
    for name in (*_EXACT, *["rank"] * ranks):
        assert getattr(ours, name) == getattr(theirs, name), name
    assert [each.token for each in ours.top] == [each.token for each in theirs.top]
    assert _numbers(ours) == pytest.approx(_numbers(theirs), abs=2e-5, rel=2e-6)


def _numbers(result):
    listed = [each.logprob for each in result.top]
    single = [each for each in (result.logprob, result.entropy) if each is not None]
    return [*single, *result.token_logprobs, *listed]


def tokens_of(results):
    return [result.token or 0 for result in results]


def random_settings(random, width):
    """Those that the kernels have."""
    choices = {
        "preset": ["transformers", "vllm", "sglang", "llama.cpp"],
        "temperature": [0, 0.3, 0.8, 1.7],
        "top_k": [1, 5, 50],
        "top_p": [0.3, 0.9, 0.99],
        "min_p": [0.01, 0.2],
        "repetition_penalty": [0.6, 1.8],
        "frequency_penalty": [-0.7, 1.5],
        "presence_penalty": [2.0],
        "penalty_window": [2, 9],
        "logit_bias": [{random.randrange(width): random.uniform(-5, 5) for _ in range(9)}],
        "logprobs": [0, 3, 20],
        "logprobs_at": ["raw", "adjusted", "final"],
        "logprob_token_ids": [random.sample(range(width), 3)],
        "entropy": [True],
        "max_kept": [4, 100],
        "min_tokens": [3],
    }
    chosen = {name: random.choice(each) for name, each in choices.items() if random.random() < 0.3}
    return chosen | {"seed": random.getrandbits(64)}
