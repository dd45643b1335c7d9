"""Times grammar masks beside llguidance and XGrammar; the performance page gives the method."""

import argparse
import multiprocessing
import sys
from pathlib import Path
from time import monotonic, perf_counter_ns

import numpy as np
from corpus import SPLIT_PATTERN, Instance, Vocabulary
from report import microseconds, number
from texts import TEXTS
from worker import Worker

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
    """The cells of one row. It runs in a new process, so every cache starts empty."""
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


def measure_apart(engine: str, vocabulary: Path, grammar: str, tokens: list[int]) -> list[str]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measure, (engine, vocabulary, grammar, tokens))


def main() -> None:
    import tiktoken

    parser = argparse.ArgumentParser(prog="scripts/bench grammars", description=__doc__)
    add = parser.add_argument
    add("--vocabulary", type=Path, required=True, metavar="FILE", help="a tiktoken file")
    add("--engines", nargs="+", choices=ENGINES, default=DEFAULT_ENGINES)
    add("--grammars", nargs="+", choices=TEXTS, default=list(TEXTS))
    arguments = parser.parse_args()
    try:
        vocabulary = Vocabulary.read(arguments.vocabulary)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    encoding = tiktoken.Encoding(
        "vocabulary", pat_str=SPLIT_PATTERN, mergeable_ranks=vocabulary.ranks, special_tokens={}
    )
    print(f"| Microseconds | Engine | Tokens | {' | '.join(TITLES)} |")
    print("|---|---|--:|" + "--:|" * len(TITLES))
    for name in arguments.grammars:
        grammar = (GRAMMARS / f"{name}.gbnf").read_text("utf-8")
        tokens = [*encoding.encode_ordinary(TEXTS[name]()), vocabulary.end_token]
        for engine in arguments.engines:
            cells = measure_apart(engine, arguments.vocabulary, grammar, tokens)
            print(f"| {name} | {engine} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
