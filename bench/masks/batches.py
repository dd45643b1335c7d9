"""Times an engine's step from Python: commit a token for each row, and fill their next masks.

Each row follows a MaskBench instance under its schema, and is then replaced, untimed, by one whose
schema is new. A second pass repeats the first, with whatever each engine has cached. Only schemas
whose instance every engine accepts are used.
"""

import argparse
import gc
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from batch_engines import BatchEngine, Llguidance, Logitd, Service, Xgrammar
from corpus import Vocabulary, read_cases

# The engines take turns at this many steps, so that a drifting machine treats them alike.
TURN = 25

Maker = Callable[[], BatchEngine]


class Job(NamedTuple):
    schema: str
    tokens: list[int]
    """Without the end token, after which no mask is needed."""


@dataclass
class Times:
    """In seconds, one for each step."""

    wall: list[float]
    processor: list[float]
    wrong_masks: int = 0
    """Those that lacked the instance's next token, which the engine accepts."""


class Batch:
    def __init__(self, engine: BatchEngine, jobs: list[Job], rows: int, words: int) -> None:
        self.times = Times([], [])
        self._engine, self._jobs = engine, iter(jobs)
        self._bitmask = np.zeros((rows, words), np.int32)
        self._rows = [self._start() for _ in range(rows)]

    def step(self) -> None:
        matchers = [matcher for matcher, _ in self._rows]
        tokens = [left.pop() for _, left in self._rows]
        engine, clock = self._engine, self._engine.processor_seconds
        used, start = clock(), time.perf_counter()
        engine.step(matchers, tokens, self._bitmask)
        self.times.wall.append(time.perf_counter() - start)
        self.times.processor.append(clock() - used)
        for row, (matcher, left) in enumerate(self._rows):
            if not left:
                engine.stop(matcher)
                self._rows[row] = self._start()
            elif not self._bitmask[row, left[-1] // 32] >> left[-1] % 32 & 1:
                self.times.wrong_masks += 1

    def _start(self) -> tuple[object, list[int]]:
        job = next(self._jobs, None)
        if job is None:
            sys.exit("error: the schemas ran out; lower --every or --steps")
        return self._engine.start(job.schema), job.tokens[::-1]


def candidates(arguments: argparse.Namespace, vocabulary: Vocabulary) -> Iterator[Job]:
    cases = read_cases(arguments.corpus, arguments.every, vocabulary)
    random.Random(1).shuffle(cases)
    for case in cases:
        if valid := [each.tokens for each in case.instances if each.valid]:
            yield Job(case.schema, valid[0][:-1])


def choose_jobs(
    arguments: argparse.Namespace, jobs: Iterator[Job], makers: list[Maker]
) -> list[Job]:
    """Enough for all steps. The engines that judge them are not those that are timed."""
    chosen, lengths = [], [0] * arguments.rows
    with ExitStack() as stack:
        judges = [stack.enter_context(closing(make())) for make in makers]
        for job in jobs:
            if all(judge.accepts(*job) for judge in judges):
                chosen.append(job)
                lengths[lengths.index(min(lengths))] += len(job.tokens)
                if min(lengths) > arguments.steps:
                    break
    return chosen


def race(
    arguments: argparse.Namespace, engines: dict[str, BatchEngine], jobs: list[Job], words: int
) -> dict[str, Times]:
    batches = {name: Batch(each, jobs, arguments.rows, words) for name, each in engines.items()}
    gc.freeze()
    for done in range(0, arguments.steps, TURN):
        for batch in batches.values():
            for _ in range(min(TURN, arguments.steps - done)):
                batch.step()
    return {name: batch.times for name, batch in batches.items()}


def print_table(times: dict[str, Times]) -> None:
    peers = [times[name] for name in ("llguidance", "XGrammar")]
    best_wall = min(np.mean(each.wall) for each in peers)
    best_processor = min(np.mean(each.processor) for each in peers)
    print(
        "| Microseconds a step | Mean | Median | p99 | Times the better peer "
        "| Processor time | Times the better peer |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for name, each in times.items():
        mean, used = np.mean(each.wall), np.mean(each.processor)
        spread = " | ".join(f"{1e6 * t:,.0f}" for t in (mean, *np.percentile(each.wall, [50, 99])))
        print(
            f"| {name} | {spread} | {best_wall / mean:.1f} "
            f"| {1e6 * used:,.0f} | {best_processor / used:.1f} |"
        )
    for name, each in times.items():
        if each.wrong_masks:
            print(f"\n{each.wrong_masks} masks of {name} lacked a token that it then accepted.")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench masks batches", description=__doc__)
    add = parser.add_argument
    add("--corpus", type=Path, required=True, metavar="DIR", help="MaskBench's .json files")
    add("--vocabulary", type=Path, required=True, metavar="FILE", help="a tiktoken file")
    add("--every", type=int, default=10, metavar="N", help="take every Nth schema")
    add("--rows", type=int, default=64)
    add("--steps", type=int, default=300)
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for each engine")
    arguments = parser.parse_args()
    if min(arguments.every, arguments.rows, arguments.steps, arguments.threads) < 1:
        parser.error("the numbers must be 1 or more")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    try:
        vocabulary = Vocabulary.read(arguments.vocabulary)
        offered = iter(list(candidates(arguments, vocabulary)))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    given = vocabulary, arguments.threads
    makers: dict[str, Maker] = {
        "logitd.Local": partial(Logitd, *given),
        "llguidance": partial(Llguidance, *given),
        "XGrammar": partial(Xgrammar, *given),
    }
    jobs = choose_jobs(arguments, offered, list(makers.values()))
    print(f"{arguments.steps} steps of {arguments.rows} rows through {len(jobs)} schemas, ", end="")
    print(f"with --threads {arguments.threads}.")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        makers["logitd.Client"] = partial(Service, *given, f"unix:{folder}/socket")
        engines = {name: stack.enter_context(closing(make())) for name, make in makers.items()}
        for title in ("New schemas", "The same again"):
            print(f"\n{title}:\n")
            print_table(race(arguments, engines, jobs, -(-vocabulary.size // 32)))


if __name__ == "__main__":
    main()
