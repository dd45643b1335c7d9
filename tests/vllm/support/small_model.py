"""A small model with random weights, run by vLLM and, for comparison, by transformers."""

import math
from contextlib import contextmanager

import pytest
import tokenizers
import torch
import transformers
import vllm
from vllm.sampling_params import StructuredOutputsParams

import logitd

PLUGIN = {"worker_cls": "logitd.vllm.Worker"}
# Prompts of more than 32 tokens are read in chunks, and at most 4 requests hold a slot.
SMALL_ENGINE = {
    "dtype": "float32",
    "enforce_eager": True,
    "max_model_len": 128,
    "max_num_batched_tokens": 32,
    "max_num_seqs": 4,
}
NGRAM = {
    "method": "ngram",
    "num_speculative_tokens": 3,
    "prompt_lookup_min": 1,
    "prompt_lookup_max": 3,
}
END, OTHER_END = 256, 257


class Model:
    def __init__(self, folder, has_image=True):
        self.folder = str(folder)
        self.tokenizer = _tokenizer()
        size = len(self.tokenizer)
        self.vocabulary = logitd.Vocabulary.from_tokenizer(self.tokenizer, eos=[END, OTHER_END])
        # An added token past the model's width, as Gemma 3 has.
        self.tokenizer.add_tokens(["<image>"] * has_image, special_tokens=True)
        config = transformers.LlamaConfig(
            vocab_size=size,
            hidden_size=64,
            intermediate_size=64,
            num_hidden_layers=2,
            num_attention_heads=2,
            max_position_embeddings=128,
            initializer_range=0.25,
            bos_token_id=END,
            eos_token_id=[END, OTHER_END],
        )
        torch.manual_seed(1)
        self.network = transformers.LlamaForCausalLM(config).eval()
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    @contextmanager
    def engine(self, **arguments):
        llm = vllm.LLM(self.folder, **SMALL_ENGINE | arguments)
        try:
            yield llm
        finally:
            llm.llm_engine.engine_core.shutdown()

    def engine_on(self, server, client=None, **arguments):
        """With no server, it samples in its own process."""
        options = {"address": server.address, "patience": 60, **(client or {})} if server else {}
        return self.engine(**PLUGIN | {"additional_config": {"logitd": options}} | arguments)

    def favouring(self, *texts):
        """A bias for the one token of each text, the greater the earlier it comes."""
        tokens = [self.tokenizer.encode(text) for text in texts]
        return {"logit_bias": {token: 100.0 - 15 * i for i, (token,) in enumerate(tokens)}}

    def logits(self, tokens):
        with torch.no_grad():
            return self.network(torch.tensor([tokens])).logits[:, -1]

    def decode(self, client, prompt, **parameters):
        """The tokens that the service gives this request alone, without vLLM."""
        tokens = self.tokenizer.encode(prompt)
        with client.open(self.vocabulary, tokens, preset="vllm", **parameters) as sequence:
            while not sequence.finish:
                (result,) = client.step([sequence], self.logits(tokens + sequence.tokens))
                assert result.error is None
        return sequence.tokens


def generate(llm, requests):
    """Takes pairs of a prompt and the keywords of SamplingParams, and gives their completions."""
    prompts = [prompt for prompt, _ in requests]
    parameters = [vllm.SamplingParams(**keywords) for _, keywords in requests]
    return [each.outputs[0] for each in llm.generate(prompts, parameters, use_tqdm=False)]


def tokens_of(completions):
    return [list(each.token_ids) for each in completions]


def logprobs_of(completion):
    return [
        {token: each.logprob for token, each in step.items() if each.logprob > -math.inf}
        for step in completion.logprobs
    ]


def assert_same_logprobs(ours, theirs):
    for mine, other in zip(logprobs_of(ours), logprobs_of(theirs), strict=True):
        assert mine == pytest.approx(other, abs=1e-4)


def structured(**fields):
    return {"structured_outputs": StructuredOutputsParams(**fields)}


def core_of(llm):
    return llm.llm_engine.engine_core.engine_core


def _tokenizer():
    """A token for each byte, two end tokens, and the markers of reasoning and of calls."""
    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    backend = tokenizers.Tokenizer(
        tokenizers.models.BPE({letter: i for i, letter in enumerate(letters)}, [])
    )
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    backend.add_special_tokens(["<end>", "<other_end>", "<think>", "</think>"])
    backend.add_tokens(["<tool_call>", "</tool_call>"])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<end>")
