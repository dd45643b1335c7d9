"""Times the masks of tool calls beside XGrammar; docs/reference/performance.md gives the method."""

import argparse
import multiprocessing
import random
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter_ns, thread_time_ns
from typing import NamedTuple

import numpy as np
from corpus import SPLIT_PATTERN, Instance, Vocabulary
from report import microseconds, number
from toolbox import STYLES, Style, Tool, make_tool
from worker import Worker

from engines import RefusedError

# How many sets of each size are timed, and the most tools that each engine is given.
SETS = {5: 20, 100: 5, 1000: 2}
MOST_TOOLS = {"logitd": 1000, "xgrammar": 1000, "xgrammar-eager": 100}
CALLS_AN_ANSWER = 3
TITLES = ["Compile and first mask", "With one tool changed", "Mask, median", "Mean", "p99"]


class Request(NamedTuple):
    tag: str
    tokens: list[int]


class Row(NamedTuple):
    title: str
    pairs: list[tuple[Request, Request]]
    """A request with tools that are all new, and then the same with one of them changed."""


def make_row(style: Style, title: str, size: int, encode: Callable[[str], list[int]]) -> Row:
    rng = random.Random(title)

    def request(tools: list[Tool]) -> Request:
        called = rng.sample(tools, CALLS_AN_ANSWER)
        return Request(style.structural_tag(tools), encode(style.answer(called)))

    pairs = []
    for _ in range(SETS[size]):
        tools = [make_tool(rng) for _ in range(size)]
        changed = tools.copy()
        changed[rng.randrange(size)] = make_tool(rng)
        pairs.append((request(tools), request(changed)))
    return Row(title, pairs)


def serve(worker: Worker, request: Request, clock: Callable[[], int]) -> tuple[int, list[int]]:
    """The time up to the first mask, and that of each step."""
    start = clock()
    matcher = worker.engine.compile_structural_tag(request.tag)
    matcher.fill()
    first = clock() - start
    steps = worker.follow(matcher, Instance(request.tokens, valid=True))
    worker.engine.finish()
    if len(steps) < len(request.tokens):
        raise RefusedError(f"token {len(steps):,} is not in the mask")
    return first, steps


def measure(engine: str, vocabulary: Path, rows: list[Row], by_cpu: bool) -> list[list[float]]:
    """The figures of each row. It runs in a new process, so every cache starts empty."""
    worker = Worker(engine, vocabulary)
    worker.binding = 0  # which is then part of every step
    figures = []
    for row in rows:
        times = [
            [
                serve(worker, request, thread_time_ns if by_cpu else perf_counter_ns)
                for request in pair
            ]
            for pair in row.pairs
        ]
        firsts = np.median([[first for first, _ in pair] for pair in times], axis=0) / 1000
        steps = microseconds([step for pair in times for _, some in pair for step in some])
        figures.append([*firsts, np.median(steps), steps.mean(), np.percentile(steps, 99)])
    return figures


def main() -> None:
    import tiktoken

    parser = argparse.ArgumentParser(prog="scripts/bench tools", description=__doc__)
    add = parser.add_argument
    add("--vocabulary", type=Path, required=True, metavar="FILE", help="a tiktoken file")
    add("--engines", nargs="+", choices=MOST_TOOLS, default=list(MOST_TOOLS))
    add("--styles", nargs="+", choices=STYLES, default=list(STYLES))
    add("--tools", nargs="+", type=int, choices=SETS, default=list(SETS))
    add("--cpu-time", action="store_true", help="time compiles by the CPU, on a busy machine")
    arguments = parser.parse_args()
    try:
        vocabulary = Vocabulary.read(arguments.vocabulary)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    encoding = tiktoken.Encoding(
        "vocabulary", pat_str=SPLIT_PATTERN, mergeable_ranks=vocabulary.ranks, special_tokens={}
    )

    def encode(text: str) -> list[int]:
        return [*encoding.encode_ordinary(text), vocabulary.end_token]

    rows = [
        (size, make_row(STYLES[style], f"{size:,} tools, {style}", size, encode))
        for style in arguments.styles
        for size in arguments.tools
    ]
    lines: dict[str, list[str]] = {row.title: [] for _, row in rows}
    for engine in arguments.engines:
        its_rows = [row for size, row in rows if size <= MOST_TOOLS[engine]]
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            table = pool.apply(
                measure, (engine, arguments.vocabulary, its_rows, arguments.cpu_time)
            )
        for row, figures in zip(its_rows, table, strict=True):
            cells = " | ".join(number(float(each)) for each in figures)
            lines[row.title].append(f"| {row.title} | {engine} | {cells} |")
    print(f"| Microseconds | Engine | {' | '.join(TITLES)} |")
    print("|---|---|" + "--:|" * len(TITLES))
    print("\n".join(line for some in lines.values() for line in some))


if __name__ == "__main__":
    main()
