"""Counts how often a target model accepts a drafter's token, for several ways to draft.

The target writes some texts. A drafted token is looked at only if all before it were accepted, so
the drafter has then seen the target's own text. One pass of the drafter over that text thus gives
every token that a verification could meet, whatever the length of the drafts.
"""

from __future__ import annotations

import argparse
import json
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForCausalLM, AutoTokenizer

import logitd
from logitd.worker import generate, vocabulary_of

PROMPTS = [
    "The history of the city begins",
    "In a surprising finding, scientists reported that",
    "To make bread at home, you need",
    "She opened the letter and",
    "The match ended with",
    "A compiler is a program that",
    "The government announced on Monday",
    "My favourite place to walk is",
]
SETTINGS: dict[str, logitd.Parameters] = {
    "temperature 1": {},
    "temperature 0.8, top-p 0.95": {"temperature": 0.8, "top_p": 0.95},
}
DRAFT_LENGTH = 4
WAYS = ["own seed", "greedy", "shared seed"]
# Rejection sampling accepts with the probability that the two distributions have in common. Nothing
# accepts more, but its output depends on the drafts.
BOUND = "rejection sampling"


class Pair:
    def __init__(self, client: logitd.Client, target: str, drafter: str) -> None:
        self.client = client
        self.tokenizer = AutoTokenizer.from_pretrained(target)
        self.target, self.drafter = (
            AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
            for name in (target, drafter)
        )
        self.vocabulary = vocabulary_of(self.target, self.tokenizer)

    def write(self, parameters: logitd.Parameters, length: int) -> list[logitd.Sequence]:
        fixed: logitd.Parameters = {"max_tokens": length, "ignore_eos": True}
        texts = [
            self.client.open(
                self.vocabulary,
                self.tokenizer.encode(prompt),
                **parameters | fixed | {"seed": seed},
            )
            for seed, prompt in enumerate(PROMPTS)
        ]
        for _, result in generate(self.target, self.client, texts):
            if result.error:
                raise result.error
        return texts

    def agreements(self, text: logitd.Sequence, rows: Any, way: str) -> list[bool]:
        """At each position, whether the drafter would have drafted the target's token."""
        parameters = text.parameters
        if way == "own seed":
            parameters["seed"] = text.seed + len(PROMPTS)
        elif way == "greedy":
            parameters["temperature"] = 0
        agreed = []
        with self.client.open(self.vocabulary, text.prompt, **parameters) as drafter:
            for token, row in zip(text.tokens, rows, strict=True):
                (drafted,) = self.client.step([drafter], row[None], commit=False)
                agreed.append(drafted.token == token)
                drafter.append([token])
        return agreed


def rows_along(model: Any, text: logitd.Sequence) -> Any:
    with torch.no_grad():
        logits = model(torch.tensor([text.prompt + text.tokens])).logits
    return logits[0, len(text.prompt) - 1 : -1]


def distribution(rows: Any, parameters: logitd.Parameters) -> Any:
    probabilities = (rows / (parameters.get("temperature") or 1)).softmax(dim=1)
    if top_p := parameters.get("top_p"):
        ordered, order = probabilities.sort(dim=1, descending=True)
        probabilities.scatter_(1, order, ordered * (ordered.cumsum(dim=1) - ordered < top_p))
    return probabilities / probabilities.sum(dim=1, keepdim=True)


def count_rounds(agreed: list[bool]) -> int:
    position = rounds = 0
    while position < len(agreed):
        position += [*agreed[position : position + DRAFT_LENGTH], False].index(False) + 1
        rounds += 1
    return rounds


def measure(pair: Pair, parameters: logitd.Parameters, length: int) -> dict[str, dict[str, float]]:
    agreed: dict[str, list[list[bool]]] = {way: [] for way in WAYS}
    overlaps: list[NDArray[np.float32]] = []
    for text in pair.write(parameters, length):
        rows = rows_along(pair.drafter, text)
        for way in WAYS:
            agreed[way].append(pair.agreements(text, rows, way))
        both = (distribution(each, parameters) for each in (rows, rows_along(pair.target, text)))
        overlaps.append(torch.minimum(*both).sum(dim=1).numpy())
    figures = {
        way: {
            "accepted": float(np.mean(texts)),
            "tokens_a_round": sum(map(len, texts)) / sum(map(count_rounds, texts)),
        }
        for way, texts in agreed.items()
    }
    return figures | {BOUND: {"accepted": float(np.mean(overlaps))}}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench speculation", description=__doc__)
    parser.add_argument("--address", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--target", default="openai-community/gpt2")
    parser.add_argument("--drafter", default="distilbert/distilgpt2", help="of the same vocabulary")
    parser.add_argument("--tokens", type=int, default=64, help="in each text")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error("--tokens must be 1 or more")
    with logitd.Client(options.address) as client:
        pair = Pair(client, options.target, options.drafter)
        report = {name: measure(pair, each, options.tokens) for name, each in SETTINGS.items()}
    if options.json:
        print(json.dumps(report))
        return
    print(f"{'':30}{'drafter':20}{'accepted':>10}  tokens a round, with drafts of {DRAFT_LENGTH}")
    for name, ways in report.items():
        for way, figures in ways.items():
            tokens = "" if way == BOUND else f"{figures['tokens_a_round']:8.2f}"
            print(f"{name:30}{way:20}{figures['accepted']:10.1%}{tokens}")


if __name__ == "__main__":
    main()
