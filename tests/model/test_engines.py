"""Over random parameters, two presets keep what the engines themselves keep."""

from contextlib import closing

import numpy as np
import pytest
import torch
import transformers as hf

import llama
import logitd
from presets import BASIC, COUNTING, assert_matches, open_case, random_case

SHARED = BASIC | {
    "typical_p": lambda random: random.uniform(0.1, 0.99),
    "min_keep": lambda random: int(random.choice([2, 5, 30])),
}
TRANSFORMERS = SHARED | {
    "epsilon_cutoff": lambda random: 10 ** random.uniform(-4, -0.3),
    "eta_cutoff": lambda random: 10 ** random.uniform(-4, -0.3),
    "no_repeat_ngram_size": lambda random: int(random.integers(1, 7)),
}
LLAMA_CPP = {
    **SHARED,
    **COUNTING,
    "penalty_window": lambda random: int(random.choice([0, 1, 10, 1000])),
    "top_n_sigma": lambda random: random.uniform(0.3, 3),
    "xtc_probability": lambda _: 1,
    "xtc_threshold": lambda random: random.uniform(0.01, 0.3),
    "dynatemp_range": lambda random: random.uniform(0.1, 0.4),
    "dynatemp_exponent": lambda random: random.uniform(0.3, 2),
    "dry_multiplier": lambda random: random.uniform(0.2, 1.5),
    "dry_base": lambda random: random.uniform(1, 1.5),
    "dry_allowed_length": lambda random: int(random.integers(1, 4)),
    "dry_window": lambda random: int(random.choice([0, 5, 30])),
}


def transformers_keeps(case):
    """`generate` chooses and orders the processors; only the fewest to keep is not its to set."""
    options = dict(case.options)
    fewest = options.pop("min_keep", 1)
    if bias := options.pop("logit_bias", None):
        options["sequence_bias"] = [[[token], float(value)] for token, value in bias.items()]
    config = hf.GenerationConfig(do_sample=True, **{"top_k": 0} | options)
    config._eos_token_tensor = None
    model = hf.GenerationMixin()
    model.config = hf.GPT2Config()
    processors = model._get_logits_processor(config, len(case.prompt), device="cpu")
    for processor in processors:
        processor.min_tokens_to_keep = fewest
        if isinstance(processor, hf.TopKLogitsWarper):
            processor.top_k = hf.TopKLogitsWarper(processor.top_k, min_tokens_to_keep=fewest).top_k
    history = torch.tensor([case.prompt + case.output])
    return processors(history, torch.tensor(case.logits)[None].double())[0].softmax(0).numpy()


@pytest.mark.parametrize("tied", [False, True])
def test_transformers(client, tied):
    # Which of two equal tokens these keep is up to PyTorch's sort.
    left_out = ("top_p", "min_keep", "repetition_penalty") if tied else ()
    choices = {name: make for name, make in TRANSFORMERS.items() if name not in left_out}
    for seed in range(600):
        case = random_case(seed, choices, tied)
        case.options.get("logit_bias", {}).pop(0, None)  # transformers refuses this id
        with open_case(client, case, preset="transformers") as sequence:
            (result,) = client.step([sequence], case.logits[None])
        assert_matches(result, transformers_keeps(case), (seed, case.options))


@pytest.fixture(scope="module")
def library():
    return llama.load() or pytest.skip("LOGITD_LLAMA_PREFIX names no llama.cpp")


def test_llama_cpp(client, library):
    for seed in range(1500):
        case = random_case(seed, LLAMA_CPP)
        if "top_n_sigma" in case.options:
            case.options.pop("typical_p", None)  # there, a token at -inf makes the entropy NaN
        if seed % 20 == 0:
            case.options["temperature"] = 0
        pieces = [b"a:b" if token == 5 else b"x" for token in range(len(case.logits))]
        vocabulary = logitd.Vocabulary.from_pieces(pieces, eos=[])
        with closing(llama.Chain(library, len(case.logits), case.options, [5])) as chain:
            chain.accept(case.prompt + case.output)
            expected, _ = chain.apply(case.logits)
        with open_case(client, case, vocabulary, preset="llama.cpp") as sequence:
            (result,) = client.step([sequence], case.logits[None])
        assert_matches(result, expected, (seed, case.options))


@pytest.mark.parametrize("seed", range(6))
def test_mirostat_follows_llama_cpps(client, library, seed):
    """Their generators differ, so forks draw until one has the token that llama.cpp drew."""
    random = np.random.default_rng(seed)
    case = random_case(seed, {"temperature": BASIC["temperature"]})
    case.options |= {"mirostat_tau": random.uniform(0.5, 2), "mirostat_eta": random.uniform(0, 0.3)}
    sequence = open_case(client, case, preset="llama.cpp")
    with closing(llama.Chain(library, len(case.logits), case.options)) as chain:
        for _ in range(25):
            row = random.permutation(case.logits)
            expected, token = chain.apply(row)
            result = None
            while result is None or result.token != token:
                fork = sequence.fork()
                (result,) = client.step([fork], row[None])
                assert_matches(result, expected, case.options)
            sequence = fork
