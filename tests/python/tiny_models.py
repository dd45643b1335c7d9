"""Tiny random models, and `generate` with and without the service."""

import string

import tokenizers
import torch
import transformers as hf

from logitd.transformers import Sampler

PAD, END = 0, 1
PIECES = ["<pad>", "</s>", *string.ascii_lowercase, *'0123456789{}[]":,. ']
PROMPTS = ["the cat", "a b a b a b a", "x", "one, two, three"]
_DECODER = {
    "vocab_size": len(PIECES),
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    # Wide weights, so that the next token depends on all before it.
    "initializer_range": 0.3,
    "pad_token_id": PAD,
    "bos_token_id": None,
    "eos_token_id": END,
}


def tokenizer():
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({p: i for i, p in enumerate(PIECES)}, []))
    backend.decoder = tokenizers.decoders.Fuse()
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="</s>", padding_side="left"
    )


def decoder(kind="llama", seed=0, **changes):
    torch.manual_seed(seed)
    config = hf.AutoConfig.for_model(kind, **_DECODER | changes)
    return hf.AutoModelForCausalLM.from_config(config).eval()


def encoder_decoder():
    torch.manual_seed(0)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    config = hf.BartConfig(
        vocab_size=len(PIECES),
        d_model=32,
        init_std=0.3,
        pad_token_id=PAD,
        bos_token_id=2,
        eos_token_id=END,
        decoder_start_token_id=END,
        forced_eos_token_id=END,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
    )
    return hf.AutoModelForSeq2SeqLM.from_config(config).eval()


def tokens(text):
    return [PIECES.index(letter) for letter in text]


class Pair:
    def __init__(self, client, network, words=None):
        self.network, self.tokenizer = network, words or tokenizer()
        self.sampler = Sampler(client, self.tokenizer)

    def inputs(self, prompts):
        return self.tokenizer(prompts, padding=True, return_tensors="pt")

    def plain(self, prompts=PROMPTS, **settings):
        return self.network.generate(**self.inputs(prompts), **{"max_new_tokens": 16} | settings)

    def served(self, prompts=PROMPTS, **settings):
        return self.plain(prompts, custom_generate=self.sampler, **settings)

    def texts(self, prompts=PROMPTS, **settings):
        output = self.served(prompts, return_dict_in_generate=True, **settings)
        return ["".join(result.text for result in row) for row in output.results]


class Collector(hf.generation.BaseStreamer):
    def __init__(self):
        self.events = []

    def put(self, value):
        self.events.append(value.tolist())

    def end(self):
        self.events.append("end")


class Reverse(hf.LogitsProcessor):
    """Commutes with nothing, and would undo itself if it ran twice."""

    def __call__(self, input_ids, scores):
        return scores.flip(1)


class StopAt(hf.StoppingCriteria):
    """Stops each row at a width of its own."""

    def __init__(self, *widths):
        self.widths = torch.tensor(widths)

    def __call__(self, input_ids, scores, **_):
        return self.widths <= input_ids.shape[1]


def assert_same(ours, theirs, *fields):
    assert isinstance(ours, type(theirs))
    assert ours.sequences.tolist() == theirs.sequences.tolist()
    for field in fields:
        assert len(theirs[field]) > 0
        torch.testing.assert_close(ours[field], theirs[field], atol=1e-4, rtol=1e-4)
