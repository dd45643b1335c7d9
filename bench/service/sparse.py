"""Counts the bytes of sparse rows beside inline ones, on a real model's logits as bf16.

The model generates through the service inline. Each step then goes to a twin sequence of a client
with `top_n`, which must draw the same token. Bytes are those of both directions, resends included.
"""

from __future__ import annotations

import argparse
import json
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, cast

import torch
import transformers

import logitd
from logitd.worker import generate, vocabulary_of

DEFAULT_MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"]
TOPICS = [
    "a teacher who moves to Oslo",
    "the inventor of a new printing press",
    "a programmer who maintains a database",
    "a cook who is known for tomato soup",
    "the driver of a night train",
    "a physicist who studies the sky",
    "a football coach after a surprising win",
    "a gardener who keeps bees",
]
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 40},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "mood": {"enum": ["glad", "calm", "cross"]},
        "skills": {"type": "array", "items": {"type": "string", "maxLength": 30}, "maxItems": 3},
        "story": {"type": "string", "maxLength": 200},
    },
    "required": ["name", "age", "mood", "skills", "story"],
    "additionalProperties": False,
}
STORY = "Write a short story about {}."
FORM = "Give the name, age, mood, skills and story of {} as JSON."


@dataclass(frozen=True)
class Case:
    prompt: str
    top_n: int
    options: dict[str, Any]


CASES = {
    "top_k_top_p": Case(STORY, 64, {"top_k": 40, "top_p": 0.9}),
    "top_p": Case(STORY, 512, {"top_p": 0.9}),
    "schema": Case(FORM, 128, {"top_k": 40, "top_p": 0.9, "constraint": logitd.JsonSchema(SCHEMA)}),
}


class Twins:
    """Stands in for a client in `generate`, and gives every step to two."""

    def __init__(self, inline: logitd.Client, sparse: logitd.Client) -> None:
        self.inline, self.sparse = inline, sparse
        self._twins: dict[logitd.Sequence, logitd.Sequence] = {}

    def open(self, *arguments: Any, **options: Any) -> logitd.Sequence:
        sequence = self.inline.open(*arguments, **options)
        self._twins[sequence] = self.sparse.open(*arguments, **options)
        return sequence

    def step(self, sequences: list[logitd.Sequence], logits: Any) -> list[logitd.Result]:
        logits = logits.bfloat16()
        results = self.inline.step(sequences, logits)
        again = self.sparse.step([self._twins[each] for each in sequences], logits)
        for whole, sparse in zip(results, again, strict=True):
            if whole.error or sparse.token != whole.token:
                raise ValueError(f"a whole row gave {whole}, and a sparse one {sparse}")
        return results


def encode(tokenizer: Any, text: str) -> list[int]:
    if not tokenizer.chat_template:
        return list(tokenizer(f"{text}\n")["input_ids"])
    chat = [{"role": "user", "content": text}]
    return list(tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"])


def traffic(client: logitd.Client) -> int:
    statistics = client.statistics()
    return statistics.sent_bytes + statistics.received_bytes


def measure(options: argparse.Namespace, model: Any, tokenizer: Any, case: Case) -> dict[str, Any]:
    vocabulary, top_n = vocabulary_of(model, tokenizer), options.top_n or case.top_n
    with ExitStack() as stack:
        inline, sparse = (
            stack.enter_context(logitd.Client(options.address, transport="inline", top_n=n))
            for n in (None, top_n)
        )
        # The vocabulary's upload is made once for a fleet, so it is not counted.
        for client in (inline, sparse):
            client.open(vocabulary).wait()
        before = traffic(inline), traffic(sparse)
        twins = Twins(inline, sparse)
        prompts = [encode(tokenizer, case.prompt.format(topic)) for topic in TOPICS]
        sequences = [
            twins.open(vocabulary, prompt, seed=seed, max_tokens=options.tokens, **case.options)
            for seed, prompt in enumerate(prompts)
        ]
        tokens = sum(1 for _ in generate(model, cast(logitd.Client, twins), sequences))
        whole, few = (traffic(inline) - before[0]) / tokens, (traffic(sparse) - before[1]) / tokens
        return {
            "top_n": top_n,
            "tokens": tokens,
            "inline_bytes": whole,
            "sparse_bytes": few,
            "ratio": whole / few,
            "resent": sparse.statistics().resent_rows / tokens,
        }


def load(names: list[str]) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for name in names:
        print(f"==> Loading {name}", file=sys.stderr)
        try:
            model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
            return model, transformers.AutoTokenizer.from_pretrained(name)
        except OSError as error:
            print(f"cannot load {name}: {str(error).splitlines()[0]}", file=sys.stderr)
    raise ValueError("no model to run; --model takes a Hugging Face name or a folder")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", required=True, help="where the service listens")
    parser.add_argument("--model", help="a causal language model's Hugging Face name or folder")
    parser.add_argument("--top-n", type=int, help="for all cases, in place of their own")
    parser.add_argument("--tokens", type=int, default=128, help="the most for each prompt")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    try:
        model, tokenizer = load([options.model] if options.model else DEFAULT_MODELS)
        figures = {name: measure(options, model, tokenizer, case) for name, case in CASES.items()}
    except (ValueError, logitd.Error) as error:
        sys.exit(f"error: {error}")
    if options.json:
        print(json.dumps(figures))
        return
    print(f"{'':12}{'N':>6}{'tokens':>8}{'inline B':>10}{'sparse B':>10}{'ratio':>8}{'resent':>8}")
    for name, row in figures.items():
        line = (
            "{top_n:6}{tokens:8}{inline_bytes:10.0f}{sparse_bytes:10.0f}{ratio:8.1f}{resent:8.1%}"
        )
        print(f"{name:12}{line.format(**row)}")


if __name__ == "__main__":
    main()
