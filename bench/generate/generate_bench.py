"""Times transformers' generate on a real model, with each way to sample and to keep to a schema.

Every call writes the same number of tokens: none has an end token, and the schema asks for more
than fits. Hooks time the model's forward passes, and all else in the call counts as outside them.
Tokens a second leave out the prompt's pass. The ways take turns, so that a drift in the machine's
speed reaches all of them. They run without drafts, and a second table counts what those save.
"""

from __future__ import annotations

import argparse
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import forced_drafts
import pydantic_core
import torch
import transformers
from mask_peers import llguidance_maker, xgrammar_maker

import logitd
from logitd.transformers import Sampler

SAMPLING = {"do_sample": True, "temperature": 0.8, "top_p": 0.9, "top_k": 0, "eos_token_id": None}
JOBS = ["baker", "pilot", "nurse", "judge", "miner", "actor", "clerk", "tailor"]
PERSON = {
    "name": {"type": "string"},
    "age": {"type": "integer"},
    "hobbies": {"type": "array", "items": {"type": "string"}},
    "city": {"type": "string"},
    "retired": {"type": "boolean"},
}
SCHEMA = json.dumps(
    {
        "type": "array",
        "minItems": 20,
        "items": {
            "type": "object",
            "properties": PERSON,
            "required": list(PERSON),
            "additionalProperties": False,
        },
    }
)
# Twenty people take at least as many tokens.
MOST_TOKENS = 256


@dataclass
class Way:
    name: str
    has_schema: bool
    keywords: Callable[[], dict[str, Any]]
    least_batch: int = 1


def ways(model: Any, tokenizer: Any, samplers: list[Sampler]) -> list[Way]:
    """The samplers are in this process, through shared memory, and over TCP."""
    guidance = llguidance_maker(tokenizer, model.config.vocab_size, SCHEMA)
    grammar = xgrammar_maker(tokenizer, model.config.vocab_size, SCHEMA)
    local, near, far = ({"custom_generate": each} for each in samplers)
    schema = {"constraint": logitd.JsonSchema(SCHEMA), "draft_forced_text": False}
    return [
        Way("transformers", False, dict),
        Way("logitd in process", False, lambda: local),
        Way("logitd as a service", False, lambda: near),
        Way("transformers and llguidance", True, lambda: {"logits_processor": [guidance()]}),
        Way("transformers and XGrammar", True, lambda: {"logits_processor": [grammar()]}),
        Way("logitd in process", True, lambda: local | schema),
        Way("logitd as a service", True, lambda: near | schema),
        Way("logitd over TCP", True, lambda: far | schema),
        Way("logitd, two micro-batches", True, lambda: near | schema | {"micro_batches": 2}, 2),
    ]


class Timer:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._tokenizer = model, tokenizer
        self._started = self._prompt_seconds = self._step_seconds = 0.0
        model.register_forward_pre_hook(self._before)
        model.register_forward_hook(self._after, with_kwargs=True)

    def run(self, way: Way, batch: int, tokens: int) -> dict[str, float]:
        prompts = [f"Twenty {JOBS[row % len(JOBS)]}s, as JSON:\n" for row in range(batch)]
        inputs = self._tokenizer(prompts, padding=True, return_tensors="pt")
        self._prompt_seconds = self._step_seconds = 0.0
        start = time.perf_counter()
        output = self._model.generate(**inputs, **SAMPLING, **way.keywords(), max_new_tokens=tokens)
        seconds = time.perf_counter() - start - self._prompt_seconds
        self._check(way, output[:, inputs["input_ids"].shape[1] :], tokens)
        # The first token comes from the prompt's pass.
        forward = self._step_seconds / (tokens - 1)
        outside = (seconds - self._step_seconds) / tokens
        return {
            "tokens_a_second": batch / (forward + outside),
            "forward_ms": 1000 * forward,
            "outside_ms": 1000 * outside,
        }

    def _check(self, way: Way, output: Any, tokens: int) -> None:
        if output.shape[1] != tokens:
            raise RuntimeError(f"{way.name} wrote {output.shape[1]} tokens, not {tokens}")
        for text in self._tokenizer.batch_decode(output) if way.has_schema else []:
            for person in pydantic_core.from_json(text, allow_partial=True):
                if list(person) != list(PERSON)[: len(person)]:
                    raise RuntimeError(f"{way.name} left the schema: {text!r}")

    def _before(self, *_: object) -> None:
        self._started = time.perf_counter()

    def _after(self, _: object, __: object, inputs: dict[str, Any], ___: object) -> None:
        seconds = time.perf_counter() - self._started
        if inputs["input_ids"].shape[1] > 1:
            self._prompt_seconds += seconds
        else:
            self._step_seconds += seconds


def measure(timer: Timer, listed: list[Way], batch: int, options: Any) -> list[dict[str, Any]]:
    listed = [way for way in listed if batch >= way.least_batch]
    for way in listed:
        timer.run(way, batch, 4)
    rounds = [
        [timer.run(way, batch, options.tokens) for way in listed] for _ in range(options.rounds)
    ]
    return [
        {"batch": batch, "way": way.name, "schema": way.has_schema}
        | {figure: statistics.median(run[figure] for run in runs) for figure in runs[0]}
        for way, runs in zip(listed, zip(*rounds, strict=True), strict=True)
    ]


def show(report: list[dict[str, Any]]) -> None:
    print("| Batch | Schema | Sampler | Tokens a second | Forward, ms | Outside it, ms |")
    print("|--:|---|---|--:|--:|--:|")
    for line in report:
        print(
            f"| {line['batch']} | {'Yes' if line['schema'] else 'No'} | {line['way']} "
            f"| {line['tokens_a_second']:.1f} | {line['forward_ms']:.1f} "
            f"| {line['outside_ms']:.2f} |"
        )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench generate", description=__doc__)
    parser.add_argument("--tcp", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--unix", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 16], metavar="ROWS")
    parser.add_argument("--tokens", type=int, default=32, help="in each output")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is their median")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="PyTorch's")
    people = range(1, len(forced_drafts.PEOPLE) + 1)
    parser.add_argument(
        "--people", type=int, choices=people, default=people[-1], help="to describe"
    )
    parser.add_argument("--only", choices=["times", "drafts"], help="one of the two tables")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if min(*options.batches, options.rounds, options.threads) < 1:
        parser.error("--batches, --rounds and --threads must be 1 or more")
    if not 4 <= options.tokens <= MOST_TOKENS:
        parser.error(f"--tokens must be from 4 to {MOST_TOKENS}")
    return options


def main() -> None:
    options = parse_options()
    torch.set_num_threads(options.threads)
    transformers.set_seed(0)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    times, drafts = [], []
    with (
        logitd.Local(threads=1) as local,
        logitd.Client(options.unix, transport="shared") as shared,
        logitd.Client(options.tcp) as inline,
    ):
        samplers = [Sampler(client, tokenizer) for client in (local, shared, inline)]
        if options.only != "times":
            drafts = forced_drafts.measure(model, tokenizer, samplers[0], options.people)
        if options.only != "drafts":
            timer, listed = Timer(model, tokenizer), ways(model, tokenizer, samplers)
            for rows in options.batches:
                times += measure(timer, listed, rows, options)
    if options.json:
        print(json.dumps({"times": times, "drafts": drafts}))
        return
    if times:
        show(times)
        print()
    if drafts:
        forced_drafts.show(drafts)


if __name__ == "__main__":
    main()
