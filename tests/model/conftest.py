"""Real models, which are downloaded on first use."""

import copy

import pytest
import torch
import transformers

pytest.register_assert_rewrite(
    "family_outputs", "presets", "harness", "decoding", "manual", "tiny_models"
)

from harness import client, local_server, server  # noqa: E402, F401
from logitd.worker import vocabulary_of  # noqa: E402

PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):",
    "Once upon a time, in a village at the foot of the mountains, there lived",
    "Zürich",
]


class Model:
    def __init__(self, name):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        self.vocabulary = vocabulary_of(self.network, self.tokenizer)
        self.prompts = [self.tokenizer.encode(prompt) for prompt in PROMPTS]

    def padding_tokenizer(self):
        tokenizer = copy.deepcopy(self.tokenizer)
        tokenizer.padding_side, tokenizer.pad_token = "left", tokenizer.eos_token
        return tokenizer

    def logits_after_each_token(self):
        """Every start of every prompt, and the rows that follow them."""
        starts = [prompt[: end + 1] for prompt in self.prompts for end in range(len(prompt))]
        with torch.no_grad():
            rows = [self.network(torch.tensor([prompt])).logits[0] for prompt in self.prompts]
        return starts, torch.cat(rows)


@pytest.fixture(
    scope="session", params=["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"]
)
def model(request):
    return Model(request.param)
