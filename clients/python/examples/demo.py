"""Runs a small model through logitd: streamed tokens, a batch, a JSON Schema and a tool call."""

from __future__ import annotations

import argparse
import json
import math
import re
import sys
import textwrap
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import torch
import transformers

import logitd
from logitd.worker import generate, vocabulary_of

DEFAULT_MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"]

# Each prompt as a request, for a chat model, and as a text to continue, for any other.
STORY = ("Describe the sea in one sentence.", "The sea was calm that morning, and")
BATCH = [
    ("What is the capital of France?", "The capital of France is"),
    ("Name three kinds of fruit in one sentence.", "My three favourite kinds of fruit are"),
    ("Say in one sentence why the sky is blue.", "The sky is blue because"),
]
FACTS = "Marta Lindqvist is a 34-year-old teacher who lives in Oslo with her two cats."
FORM = (
    f"{FACTS}\nGive her name, age, job, city and pets as JSON.",
    f"{FACTS} The same facts as JSON:\n",
)
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 30},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "job": {"enum": ["doctor", "engineer", "teacher", "farmer"]},
        "city": {"type": "string", "maxLength": 20},
        "pets": {"enum": ["cats", "dogs", "none"]},
    },
    "required": ["name", "age", "job", "city", "pets"],
    "additionalProperties": False,
}
CITY = {"type": "string", "maxLength": 20}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "parameters": {
                "properties": {"city": CITY},
                "required": ["city"],
                "additionalProperties": False,
            },
        },
    }
    for name in ("get_weather", "get_time")
]
QUESTION = "Tools: get_weather(city), get_time(city). What is the weather in Oslo?"
CALL = (f"{QUESTION} Call a tool.", f"{QUESTION}\n")


class Demo:
    def __init__(self, client: logitd.Client, model: Any, tokenizer: Any, seed: int) -> None:
        self.client, self.model, self.tokenizer, self.seed = client, model, tokenizer, seed
        self.vocabulary = vocabulary_of(model, tokenizer)

    def stream(self, prompt: tuple[str, str]) -> None:
        heading("One sequence, token by token", self.wording(prompt))
        sequence = self.open(prompt, temperature=0.7, top_p=0.9, logprobs=4, max_tokens=32)
        print(f"  {'token':<18}{'probability':<19}alternatives")
        for result in self.run(sequence):
            others = [each for each in result.top if each.token != result.token][:3]
            listed = "  ".join(f"{quote(o.piece)} {math.exp(o.logprob):.0%}" for o in others)
            print(f"  {quote(result.piece):<17} {gauge([result])}  {listed}", flush=True)
        print(f"\n{indent(sequence.text)}")

    def batch(self) -> None:
        heading("Three prompts in one batch")
        sequences = [self.open(prompt, temperature=0, max_tokens=32) for prompt in BATCH]
        for index, result in generate(self.model, self.client, sequences):
            if result.error is not None:
                raise result.error
            if result.finish is not None:
                print(indent(self.wording(BATCH[index]), "> "))
                print(indent(sequences[index].text), flush=True)

    def fill_in(self) -> None:
        heading("Filling in a JSON Schema", self.wording(FORM))
        constraint = logitd.JsonSchema(SCHEMA)
        sequence = self.open(FORM, constraint=constraint, temperature=0, logprobs_at="adjusted")
        results = []
        print("  ", end="")
        for result in self.run(sequence):
            print(result.text.replace("\n", "\n  "), end="", flush=True)
            results.append(result)
        print(f"\n\n  {'key':<6}{'value':<24}probability, among what the schema allows")
        for key, spelling in values(results):
            value = json.dumps(json.loads(sequence.text)[key], ensure_ascii=False)
            print(f"  {key:<6}{value:<23} {gauge(spelling)}")

    def call_tool(self) -> None:
        heading("Calling a tool", self.wording(CALL))
        constraint = logitd.Tools(TOOLS, tool_choice="required", parallel_tool_calls=False)
        sequence = self.open(CALL, constraint=constraint, temperature=0)
        print(indent("".join(result.text for result in self.run(sequence))))
        (call,) = sequence.message().tool_calls
        arguments = ", ".join(f"{k}={v!r}" for k, v in json.loads(call.arguments).items())
        print(f"\n  Parsed: {call.name}({arguments})")

    def wording(self, prompt: tuple[str, str]) -> str:
        return prompt[0] if self.tokenizer.chat_template else prompt[1]

    def open(self, prompt: tuple[str, str], **options: Any) -> logitd.Sequence:
        text = self.wording(prompt)
        if self.tokenizer.chat_template:
            chat = [{"role": "user", "content": text}]
            encoded = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True)
        else:
            encoded = self.tokenizer(text)
        return self.client.open(self.vocabulary, encoded["input_ids"], seed=self.seed, **options)

    def run(self, sequence: logitd.Sequence) -> Iterator[logitd.Result]:
        for _, result in generate(self.model, self.client, [sequence]):
            if result.error is not None:
                raise result.error
            yield result


def values(results: list[logitd.Result]) -> Iterator[tuple[str, list[logitd.Result]]]:
    """Each key of a flat JSON object, with the tokens that spell its value, quotes aside."""
    output = b"".join(result.piece for result in results)
    spans = list(pairwise(accumulate((len(result.piece) for result in results), initial=0)))
    string = rb'"((?:[^"\\]|\\.)*)"'
    for member in re.finditer(rb"%b\s*:\s*(?:%b|([^\s,}]+))" % (string, string), output):
        start, end = member.span(2 if member[2] is not None else 3)
        yield (
            json.loads(b'"%b"' % member[1]),
            # An empty string is told by its closing quote.
            [
                result
                for result, (first, last) in zip(results, spans, strict=True)
                if first < max(end, start + 1) and last > start
            ],
        )


def gauge(results: list[logitd.Result]) -> str:
    """The probability of those tokens together, as a figure and a bar."""
    probability = math.exp(sum(result.logprob or 0 for result in results))
    return f"{probability:6.1%} {'#' * round(probability * 10):.<10}"


def quote(piece: bytes) -> str:
    try:
        return repr(piece.decode())
    except UnicodeDecodeError:
        return repr(piece)


def indent(text: str, mark: str = "  ") -> str:
    return textwrap.indent(text.strip(), mark)


def heading(title: str, prompt: str = "") -> None:
    print(f"\n{title}\n{'=' * len(title)}")
    if prompt:
        print(indent(prompt, "> "), end="\n\n")


def load(names: list[str]) -> tuple[Any, Any]:
    """The first of those models that loads, and its tokenizer."""
    transformers.logging.set_verbosity_error()
    for name in names:
        print(f"==> Loading {name}", file=sys.stderr)
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        except (OSError, ValueError) as error:
            print(f"cannot load {name}: {str(error).splitlines()[0]}", file=sys.stderr)
        else:
            return model.to("cuda" if torch.cuda.is_available() else "cpu"), tokenizer
    sys.exit("error: no model to run; --model takes a Hugging Face name or a folder")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", help="of a service; without one, it samples in this process")
    parser.add_argument("--model", help="a causal language model's Hugging Face name or folder")
    parser.add_argument("--prompt", help="the prompt of the first part")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    try:
        with logitd.connect(arguments.address) as client:
            names = DEFAULT_MODELS if arguments.model is None else [arguments.model]
            demo = Demo(client, *load(names), arguments.seed)
            demo.stream(STORY if arguments.prompt is None else (arguments.prompt,) * 2)
            demo.batch()
            demo.fill_in()
            demo.call_tool()
            if drawn := client.statistics().drawn_rows:
                print(f"\n==> {drawn} tokens were drawn on the GPU", file=sys.stderr)
    except logitd.Error as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
