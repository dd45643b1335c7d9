"""Random cases, and the comparison of a preset with what its engine gives."""

from dataclasses import dataclass

import numpy as np
import pytest

import logitd

WIDEST = 700
BASIC = {
    "temperature": lambda random: random.uniform(0.4, 1.8),
    "top_k": lambda random: int(random.choice([1, 3, 10, 40, 200, 5000])),
    "top_p": lambda random: random.uniform(0.2, 0.99),
    "min_p": lambda random: 10 ** random.uniform(-3, -0.4),
    "repetition_penalty": lambda random: random.uniform(0.7, 1.8),
    "logit_bias": lambda random: {int(t): random.integers(-9, 9) / 4 for t in random.choice(8, 3)},
}
COUNTING = {
    "frequency_penalty": lambda random: random.uniform(-0.05, 0.2),
    "presence_penalty": lambda random: random.uniform(-0.5, 1.5),
}


@dataclass
class Case:
    logits: np.ndarray
    prompt: list
    output: list
    options: dict


def random_case(seed, choices, tied=False):
    """Its history is of a few likely tokens, so that it has repeats that matter."""
    random = np.random.default_rng(seed)
    logits = random.normal(0, random.uniform(1, 3), random.choice([12, 256, WIDEST]))
    logits[:8] += 3
    logits = (np.round(logits * 2) / 2 if tied else logits).astype(np.float32)
    options = {name: make(random) for name, make in choices.items() if random.random() < 0.35}
    alphabet = random.integers(2, 9)
    prompt, output = (random.integers(alphabet, size=random.integers(1, 60)) for _ in range(2))
    return Case(logits, prompt.tolist(), output.tolist(), options)


def open_case(client, case, vocabulary=None, **more):
    width = len(case.logits)
    asked = {"logprobs_at": "final", "logprob_token_ids": range(width), "max_kept": width}
    return client.open(
        vocabulary or logitd.Vocabulary.of_size(width),
        case.prompt,
        output=case.output,
        **{"seed": 1, "entropy": True} | asked | case.options | more,
    )


def assert_matches(result, probabilities, context):
    kept = np.flatnonzero(probabilities)
    listed = np.exp(result.token_logprobs)
    assert result.token in result.kept, context
    # An engine's float32 weights reach 0 for tokens that no stage dropped.
    assert set(kept) <= set(result.kept), context
    assert all(result.token_logprobs[token] < -80 for token in set(result.kept) - set(kept)), (
        context
    )
    assert listed == pytest.approx(probabilities, rel=2e-4, abs=1e-7), context
    entropy = -(probabilities[kept] * np.log(probabilities[kept])).sum()
    assert result.entropy == pytest.approx(entropy, abs=1e-4), context
