"""Times grammar masks beside llguidance and XGrammar.

Each engine starts in a new process. One that needs over 10 seconds is judged on the tokens that it
got through. llguidance reads GBNF through its own converter, and XGrammar has its faster mode.
"""

import argparse
from functools import partial
from pathlib import Path
from time import monotonic, perf_counter_ns

import numpy as np
from corpus import Instance, add_vocabulary_argument
from report import microseconds, number
from texts import TEXTS
from worker import Worker, in_new_process

from engines import ENGINES, Matcher, RefusedError

GRAMMARS = Path(__file__).parents[2] / "tests/mask/fuzz/seeds/grammar"
SECONDS_FOR_A_TEXT = 10
TOKENS_AT_A_TIME = 10
DEFAULT_ENGINES = ["logitd", "llguidance", "xgrammar", "xgrammar-eager"]
TITLES = ["Compile and first mask", "Median", "Mean", "p99", "Mean, last tenth", "Peak MB"]


def follow(worker: Worker, matcher: Matcher, tokens: list[int]) -> list[int]:
    """The time of each step. A slow engine is judged on the start of the text."""
    deadline = monotonic() + SECONDS_FOR_A_TEXT
    times: list[int] = []
    while len(times) < len(tokens) and monotonic() < deadline:
        part = tokens[len(times) : len(times) + TOKENS_AT_A_TIME]
        steps = worker.follow(matcher, Instance(part, valid=True))
        times += steps
        if len(steps) < len(part):
            raise RefusedError(f"token {len(times):,} is not in the mask")
    return times


def measure(engine: str, vocabulary: Path, grammar: str, tokens: list[int]) -> list[str]:
    """The cells of one row."""
    worker = Worker(engine, vocabulary)
    start = perf_counter_ns()
    try:
        matcher = worker.engine.compile_grammar(grammar)
        matcher.fill()
        first = (perf_counter_ns() - start) / 1000
        times = microseconds(follow(worker, matcher, tokens))
    except RefusedError as error:
        return [f"fails: {error}".splitlines()[0]]
    late = times[-len(times) // 10 :]
    figures = [first, np.median(times), times.mean(), np.percentile(times, 99), late.mean()]
    memory = f"{worker.costs().peak_memory / 1e6:.0f}"
    return [f"{len(times):,}", *(number(float(each)) for each in figures), memory]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench grammars", description=__doc__)
    add_vocabulary_argument(parser)
    add = parser.add_argument
    add("--engines", nargs="+", choices=ENGINES, default=DEFAULT_ENGINES)
    add("--grammars", nargs="+", choices=TEXTS, default=list(TEXTS))
    arguments = parser.parse_args()
    vocabulary = arguments.vocabulary
    encode = vocabulary.encoder()
    print(f"| Microseconds | Engine | Tokens | {' | '.join(TITLES)} |")
    print("|---|---|--:|" + "--:|" * len(TITLES))
    for name in arguments.grammars:
        grammar = (GRAMMARS / f"{name}.gbnf").read_text("utf-8")
        tokens = [*encode(TEXTS[name]()), vocabulary.end_token]
        for engine in arguments.engines:
            cells = in_new_process(partial(measure, engine, vocabulary.path, grammar, tokens))
            print(f"| {name} | {engine} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
