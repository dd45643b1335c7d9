"""Times Lark grammars beside llguidance; docs/reference/performance.md gives the method."""

import argparse
import json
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
from texts import Writer
from toolbox import PROSE, make_tool
from worker import Worker

from engines import RefusedError

GRAMMARS = Path(__file__).parents[2] / "tests/mask/fuzz/seeds/lark"
REQUESTS = 10
CALLS_AN_ANSWER = 3
TITLES = ["First compile and mask", "Later ones", "Mask, median", "Mean", "p99"]
# Each text has some hundreds of tokens.
TEXTS: dict[str, Callable[[Writer], str]] = {
    "json": lambda writer: writer.json(3),
    "arithmetic": lambda writer: writer.arithmetic(40),
    "program": lambda writer: writer.program(2),
    "query": lambda writer: writer.query(3),
}

Encode = Callable[[str], list[int]]


class Request(NamedTuple):
    grammar: str
    tokens: list[int]


def language_request(name: str, seed: int, encode: Encode) -> Request:
    """The comment keeps an engine from finding the grammar compiled."""
    grammar = (GRAMMARS / f"{name}.lark").read_text("utf-8")
    return Request(f"{grammar}// {seed}\n", encode(TEXTS[name](Writer(seed))))


def tools_request(size: int, seed: int, encode: Encode, special: int | None) -> Request:
    """Prose and then calls, marked by special tokens as Mistral's are, or else by text."""
    rng = random.Random(f"{size} {seed} {special}")
    tools = [make_tool(rng) for _ in range(size)]
    functions = [tool.definition["function"] for tool in tools]
    begin, middle = (f"<[{special}]>", f"<[{special + 1}]>") if special else ("head", '">"')
    end = "" if special else ' "</function>"'
    calls = "\n  | ".join(
        f'{begin} "{each["name"]}" {middle} %json {json.dumps(each["parameters"])}{end}'
        for each in functions
    )
    start = "TEXT call*" if special else 'call* TEXT\nhead[lazy]: TEXT "<function="'
    pairs = [
        (tool.definition["function"]["name"], json.dumps(tool.arguments))
        for tool in rng.sample(tools, CALLS_AN_ANSWER)
    ]
    if special:
        tokens = encode(PROSE)
        for name, arguments in pairs:
            tokens += [special, *encode(name), special + 1, *encode(arguments)]
    else:
        tokens = encode(PROSE + "".join(f"<function={n}>{a}</function>\n" for n, a in pairs))
    return Request(f"start: {start}\ncall: {calls}\nTEXT: /(.|\\n)*/\n", tokens)


def measure(engine: str, vocabulary: Path, requests: list[Request], by_cpu: bool) -> list[float]:
    """The figures of one row. It runs in a new process, so every cache starts empty."""
    clock = thread_time_ns if by_cpu else perf_counter_ns
    worker = Worker(engine, vocabulary)
    worker.binding = 0  # which is then part of every step
    firsts, steps = [], []
    for request in requests:
        start = clock()
        matcher = worker.engine.compile_lark(request.grammar)
        matcher.fill()
        firsts.append((clock() - start) / 1000)
        some = worker.follow(matcher, Instance(request.tokens, valid=True))
        worker.engine.finish()
        if len(some) < len(request.tokens):
            raise RefusedError(f"{engine}: token {len(some):,} is not in the mask")
        steps += some
    times = microseconds(steps)
    figures = [np.median(firsts[1:]), np.median(times), times.mean(), np.percentile(times, 99)]
    return [firsts[0], *map(float, figures)]


def make_rows(vocabulary: Vocabulary) -> dict[str, list[Request]]:
    import tiktoken

    encode = tiktoken.Encoding(
        "vocabulary", pat_str=SPLIT_PATTERN, mergeable_ranks=vocabulary.ranks, special_tokens={}
    ).encode_ordinary
    seeds = range(REQUESTS)
    rows = {name: [language_request(name, seed, encode) for seed in seeds] for name in TEXTS}
    for size in (5, 100):
        for marker, special in (("tokens", vocabulary.end_token + 1), ("text", None)):
            requests = [tools_request(size, seed, encode, special) for seed in seeds]
            rows[f"{size} tools, marked by {marker}"] = requests
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench tools lark", description=__doc__)
    add = parser.add_argument
    engines = ["logitd", "llguidance"]
    add("--vocabulary", type=Path, required=True, metavar="FILE", help="a tiktoken file")
    add("--engines", nargs="+", choices=engines, default=engines)
    add("--rows", default="", metavar="TEXT", help="only the rows whose title has this")
    add("--cpu-time", action="store_true", help="time compiles by the CPU, on a busy machine")
    arguments = parser.parse_args()
    try:
        vocabulary = Vocabulary.read(arguments.vocabulary)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    print(f"| Microseconds | Engine | {' | '.join(TITLES)} |")
    print("|---|---|" + "--:|" * len(TITLES))
    for title, requests in make_rows(vocabulary).items():
        for engine in arguments.engines if arguments.rows in title else []:
            task = (engine, arguments.vocabulary, requests, arguments.cpu_time)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                cells = " | ".join(map(number, pool.apply(measure, task)))
            print(f"| {title} | {engine} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
