"""What is timed: the sampling settings, and the rows that they meet."""

import sys
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]

ROW_COUNT = 256
DEFAULT_MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"]
PROMPTS = [
    "The history of the printing press begins",
    "def merge_sorted(left, right):\n",
    "Dear neighbours,\n\nNext Saturday",
    "To make a good tomato soup, first",
    "The train had already left when she",
    "Question: Why is the sky blue?\nAnswer:",
    '{"name": "Oslo", "population":',
    "In a surprising result, the home team",
]


@dataclass(frozen=True)
class Case:
    name: str
    settings: dict[str, float]
    nucleus: int = 10  # tokens that hold 95% of a synthetic row's mass
    seen: int = 0  # distinct output tokens under the penalties
    biased: int = 0
    repeated: int = 0  # of those, how many of the first come again at the end

    def history(self, width: int) -> list[int]:
        tokens = [int(t) for t in np.random.default_rng(1).choice(width, self.seen, replace=False)]
        return tokens + tokens[: self.repeated]

    def biases(self, width: int) -> dict[int, float]:
        random = np.random.default_rng(2)
        tokens = np.sort(random.choice(width, self.biased, replace=False))
        return {int(token): float(random.uniform(-5, 5)) for token in tokens}


CHAT = {
    "repetition_penalty": 1.1,
    "frequency_penalty": 0.2,
    "presence_penalty": 0.2,
    "temperature": 0.8,
    "top_k": 40,
    "top_p": 0.9,
    "logprobs": 5,
}
CASES = [
    Case("greedy", {"temperature": 0}),
    Case("top_k", {"top_k": 50, "top_p": 0.9}),
    Case("min_p", {"min_p": 0.05}),
    Case("temperature", {"temperature": 0.8}),
    Case("top_p", {"top_p": 0.95}),
    Case("top_p_wide", {"top_p": 0.95}, nucleus=5000),
    Case("chat", CHAT, seen=1000, biased=10),
]
# These are timed beside llama.cpp alone, each by itself and then as its users chain them.
LLAMA_CPP = {"preset": 4}
USUAL = LLAMA_CPP | {"top_k": 40, "top_p": 0.95, "min_p": 0.05, "temperature": 0.8}
DRY = {"dry_multiplier": 0.8}
XTC = {"xtc_probability": 0.5}
FURTHER_CASES = [
    Case("typical_p", LLAMA_CPP | {"typical_p": 0.9}),
    Case("typical_p_wide", LLAMA_CPP | {"typical_p": 0.9}, nucleus=5000),
    Case("top_n_sigma", LLAMA_CPP | {"top_n_sigma": 1}),
    Case("xtc", LLAMA_CPP | XTC),
    Case("dry", LLAMA_CPP | DRY, seen=4000, repeated=20),
    Case("dynatemp", LLAMA_CPP | {"dynatemp_range": 0.5}),
    Case("mirostat", LLAMA_CPP | {"mirostat_tau": 5}),
    Case("window", LLAMA_CPP | {"repetition_penalty": 1.1}, seen=1000),
    Case("min_keep", LLAMA_CPP | {"min_p": 0.05, "min_keep": 20}),
    Case("llama_cpp", USUAL),
    Case("llama_cpp_all", USUAL | DRY | XTC | {"repetition_penalty": 1.1}, seen=4000, repeated=20),
]
CASES += FURTHER_CASES


@dataclass(frozen=True)
class RowSet:
    name: str
    format: str
    width: int | None  # None for a real model's rows


MAIN_ROWS = RowSet("128256", "f32", 128_256)
ROW_SETS = [
    MAIN_ROWS,
    RowSet("32000", "f32", 32_000),
    RowSet("262144", "f32", 262_144),
    RowSet("bf16", "bf16", 128_256),
    RowSet("model", "f32", None),
]


def nucleus_size(row: Logits) -> int:
    mass = np.cumsum(np.exp(np.sort(row)[::-1].astype(np.float64) - row.max()))
    return int(np.searchsorted(mass, 0.95 * mass[-1])) + 1


@lru_cache(maxsize=2)
def synthetic_rows(width: int, nucleus: int) -> Logits:
    """Zipf's law with jitter, in a new order for each row, as steep as the nucleus asks."""
    random = np.random.default_rng(0)
    log_rank = np.log(np.arange(1, width + 1, dtype=np.float32))

    def shape(steepness: float, jitter: Logits) -> Logits:
        return (20 - steepness * log_rank + 0.5 * jitter).astype(np.float32)

    def jitter() -> Logits:
        return random.standard_normal(width, dtype=np.float32)

    trials = [jitter() for _ in range(15)]
    flattest, steepest = 0.5, 4.0
    for _ in range(12):
        steepness = (flattest + steepest) / 2
        if np.median([nucleus_size(shape(steepness, trial)) for trial in trials]) > nucleus:
            flattest = steepness
        else:
            steepest = steepness
    return np.stack([random.permutation(shape(steepest, jitter())) for _ in range(ROW_COUNT)])


@lru_cache(maxsize=1)
def model_rows(chosen: str | None) -> tuple[str, Logits]:
    """The model's name, and its logits as it continues PROMPTS at temperature 1."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for name in [chosen] if chosen else DEFAULT_MODELS:
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
            model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
            break
        except OSError as error:
            print(f"Could not load {name}: {str(error).splitlines()[0]}", file=sys.stderr)
    else:
        raise SystemExit("error: no model loaded; name one with --model, or choose other --rows")
    tokenizer.pad_token = tokenizer.eos_token
    torch.manual_seed(0)
    steps = ROW_COUNT // len(PROMPTS)
    output = model.generate(
        **tokenizer(PROMPTS, return_tensors="pt", padding=True),
        do_sample=True,
        top_k=0,
        min_new_tokens=steps,
        max_new_tokens=steps,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return name, torch.cat(output.logits).numpy()
