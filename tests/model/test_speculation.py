"""Drafts and prompt logprobs on real models."""

from functools import cache

import pytest
import torch
import transformers

from decoding import close_to, speculate, step
from logitd import Regex, Vocabulary

PROMPT = "The history of the city begins"


def recorded(name, prompt):
    """A model's rows, each worked out once: its own rounding depends on the batch."""
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    @cache
    @torch.no_grad()
    def row(output):
        return network(torch.tensor([[*prompt, *output]]), logits_to_keep=1).logits[0]

    return lambda outputs: torch.cat([row(tuple(output)) for output in outputs])


@pytest.fixture(scope="module")
def pair():
    tokenizer = transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")
    prompt = tokenizer.encode(PROMPT)
    models = [recorded(name, prompt) for name in ("openai-community/gpt2", "distilbert/distilgpt2")]
    return Vocabulary.from_tokenizer(tokenizer), prompt, *models


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 0, "repetition_penalty": 1.3},
        {"temperature": 0.8, "top_p": 0.95, "logprobs": 3},
        {"constraint": Regex(r"( [a-z]+){5,8}\."), "frequency_penalty": 0.5},
    ],
)
def test_speculation_gives_the_plain_output(client, pair, options):
    vocabulary, prompt, large, small = pair
    plain, target = (
        client.open(vocabulary, prompt, seed=3, max_tokens=16, **options) for _ in range(2)
    )
    expected, rounds = [], []
    while plain.finish is None:
        expected.append(step(client, plain, large([plain.tokens])))
    drafter = target.fork(seed=target.seed)
    while target.finish is None:
        rounds.append(speculate(client, target, drafter, 3, large, small))
    assert [result for results in rounds for result in results] == expected
    assert len(rounds) < len(expected), "no draft was accepted"
    assert min(map(len, rounds[:-1])) < 4, "no draft was rejected"


def test_prompt_logprobs_are_those_of_log_softmax(client, model):
    prompt = model.prompts[2]
    with torch.no_grad():
        logits = model.network(torch.tensor([prompt])).logits[0, :-1]
    sequence = client.open(model.vocabulary, prompt[:1], ignore_eos=True)
    (results,) = client.score([sequence], [prompt[1:]], logits)
    expected = logits.double().log_softmax(dim=1)[range(len(logits)), prompt[1:]]
    assert [result.logprob for result in results] == close_to(expected.tolist())
