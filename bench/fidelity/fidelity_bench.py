"""Counts the answers of real models that each engine, with its defaults, leaves as they are.

A model answers generated questions greedily: free, and under each engine. Where the free answer is
valid, a constraint has nothing to mend, so an engine that gives another answer has done harm. The
exit status is 1 if logitd ever does.
"""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from typing import Any

import greedy
import torch
import transformers
import writers
from questions import RECORDS, SCALARS, Kind, Question

import logitd

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"]
MOST_TOKENS = 56


@dataclass
class Outcome:
    question: Question
    answers: dict[str, str]  # by engine, of those that finished

    @property
    def is_valid_when_free(self) -> bool:
        return "free" in self.answers and self.question.is_valid(self.answers["free"])

    def is_harmed_by(self, engine: str) -> bool:
        return self.is_valid_when_free and self.answers.get(engine) != self.answers["free"]

    def is_right_under(self, engine: str) -> bool:
        return engine in self.answers and self.question.is_right(self.answers[engine])


class Subject:
    """A model, and the engines that can read its tokenizer."""

    def __init__(self, name: str, client: logitd.Client) -> None:
        has_encoder = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
        loader = (
            transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
        )
        self._model = model = loader.from_pretrained(name, dtype=torch.float32)
        self._tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, padding_side="right" if has_encoder else "left"
        )
        # T5 has no token for a brace.
        has_brace = tokenizer.unk_token_id not in tokenizer.encode("{")
        self.kinds = RECORDS + SCALARS if has_brace else SCALARS
        self.engines = {
            "free": writers.free_engine(),
            "logitd": writers.logitd_engine(model, tokenizer, client),
            "XGrammar": writers.xgrammar_engine(model, tokenizer),
        }
        try:
            self.engines["llguidance"] = writers.llguidance_engine(model, tokenizer)
        except ValueError as error:
            print(f"llguidance cannot read the tokenizer of {name}: {error}", file=sys.stderr)

    def answer(self, kind: Kind, count: int, random: Random) -> list[Outcome]:
        tokenizer = self._tokenizer
        questions = [kind(random) for _ in range(count)]
        prompts = [self._prompt(question, example=kind(random)) for question in questions]
        passes = greedy.Passes(self._model, tokenizer(prompts, padding=True, return_tensors="pt"))
        started = [
            {name: start(each) for name, start in self.engines.items()} for each in questions
        ]
        finished = greedy.decode(passes, started, tokenizer.eos_token_id, MOST_TOKENS)
        return [
            Outcome(question, {name: tokenizer.decode(each) for name, each in tokens.items()})
            for question, tokens in zip(questions, finished, strict=True)
        ]

    def _prompt(self, question: Question, example: Question) -> Any:
        """A small chat model needs an example, or it wraps its answer in prose."""
        if self._tokenizer.chat_template is None:
            return question.prompt
        messages = [
            {"role": "system", "content": "Give only the answer."},
            {"role": "user", "content": example.prompt},
            {"role": "assistant", "content": example.right_text},
            {"role": "user", "content": question.prompt},
        ]
        return self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False
        )


def ask(subject: Subject, count: int, seed: int) -> list[Outcome]:
    """The questions of one kind are a batch, since their lengths are alike."""
    kinds, random = list(islice(cycle(subject.kinds), count)), Random(seed)
    return [
        outcome
        for kind in dict.fromkeys(kinds)
        for outcome in subject.answer(kind, kinds.count(kind), random)
    ]


def figures_of(model: str, engine: str, outcomes: list[Outcome]) -> dict[str, Any]:
    valid = sum(each.is_valid_when_free for each in outcomes)
    return {
        "model": model,
        "engine": engine,
        "questions": len(outcomes),
        "valid_when_free": valid,
        "kept": valid - sum(each.is_harmed_by(engine) for each in outcomes),
        "right": sum(each.is_right_under(engine) for each in outcomes),
    }


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "None"


def show(report: list[dict[str, Any]]) -> None:
    print("| Model | Engine | Valid free answers kept | Right answers |")
    print("|---|---|--:|--:|")
    for line in report:
        print(
            f"| {line['model'].rpartition('/')[2]} | {line['engine']} "
            f"| {share(line['kept'], line['valid_when_free'])} "
            f"| {share(line['right'], line['questions'])} |"
        )


def show_changes(outcomes: list[Outcome], engine: str) -> None:
    for each in outcomes:
        if each.is_harmed_by(engine):
            free, changed = each.answers["free"], each.answers.get(engine)
            print(f"{engine} changed {free!r} to {changed!r}", file=sys.stderr)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench fidelity", description=__doc__)
    parser.add_argument("--address", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="+", default=MODELS, metavar="NAME")
    parser.add_argument("--questions", type=int, default=220, help="for each model")
    parser.add_argument("--seed", type=int, default=0, help="of the questions")
    parser.add_argument("--changes", action="store_true", help="list the peers' changes too")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.questions < 1:
        parser.error("--questions must be 1 or more")
    return options


def main() -> None:
    options = parse_options()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    report, has_harmed = [], False
    for model in options.models:
        with logitd.Client(options.address) as client, torch.inference_mode():
            subject = Subject(model, client)
            outcomes = ask(subject, options.questions, options.seed)
        report += [figures_of(model, engine, outcomes) for engine in subject.engines]
        has_harmed |= any(each.is_harmed_by("logitd") for each in outcomes)
        for engine in subject.engines if options.changes else ["logitd"]:
            show_changes(outcomes, engine)
    if options.json:
        print(json.dumps(report))
    else:
        show(report)
    sys.exit(has_harmed)


if __name__ == "__main__":
    main()
