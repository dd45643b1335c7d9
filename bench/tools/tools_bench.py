"""Times tool calls beside XGrammar, and Lark grammars beside llguidance.

docs/reference/performance.md gives the method.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter_ns

import numpy as np
from corpus import Instance, add_vocabulary_argument
from report import microseconds, number
from worker import Worker, in_new_process
from workloads import Request, Row, lark_rows, tag_rows

from engines import Matcher, RefusedError

OURS = ["logitd", "logitd-local"]
TAG_ENGINES = [*OURS, "xgrammar", "xgrammar-eager"]
LARK_ENGINES = [*OURS, "llguidance"]
MOST_EAGER_TOOLS = 100
MASK_TITLES = ["Mask, median", "Mean", "p99"]

Figures = list[float]
Table = dict[str, dict[str, Figures]]
"""By the row's title, and then by engine."""


def serve(
    worker: Worker, start: Callable[[str], Matcher], requests: list[Request]
) -> tuple[list[float], Figures]:
    """The time up to each first mask, and the figures of all steps, with the binding's cost."""
    worker.binding = 0
    firsts, steps = [], []
    for request in requests:
        before = perf_counter_ns()
        matcher = start(request.constraint)
        matcher.fill()
        firsts.append((perf_counter_ns() - before) / 1000)
        some = worker.follow(matcher, Instance(request.tokens, valid=True))
        worker.engine.finish()
        if len(some) < len(request.tokens):
            raise RefusedError(f"token {len(some):,} is not in the mask")
        steps += some
    times = microseconds(steps)
    return firsts, [float(np.median(times)), float(times.mean()), float(np.percentile(times, 99))]


def measure_tags(engine: str, vocabulary: Path, rows: list[Row]) -> list[Figures]:
    worker = Worker(engine, vocabulary)
    table = []
    for row in rows:
        firsts, masks = serve(worker, worker.engine.compile_structural_tag, row.requests)
        table.append([float(np.median(firsts[::2])), float(np.median(firsts[1::2])), *masks])
    return table


def measure_lark(engine: str, vocabulary: Path, row: Row) -> Figures:
    worker = Worker(engine, vocabulary)
    firsts, masks = serve(worker, worker.engine.compile_lark, row.requests)
    return [firsts[0], float(np.median(firsts[1:])), *masks]


def race_tags(engines: list[str], vocabulary: Path, rows: list[Row]) -> Table:
    table: Table = {row.title: {} for row in rows}
    for engine in engines if rows else []:
        own = [row for row in rows if engine != "xgrammar-eager" or row.tools <= MOST_EAGER_TOOLS]
        measured = in_new_process(partial(measure_tags, engine, vocabulary, own))
        for row, figures in zip(own, measured, strict=True):
            table[row.title][engine] = figures
    return table


def race_lark(engines: list[str], vocabulary: Path, rows: list[Row]) -> Table:
    return {
        row.title: {
            engine: in_new_process(partial(measure_lark, engine, vocabulary, row))
            for engine in engines
        }
        for row in rows
    }


def print_table(unit: str, column: str, titles: list[str], table: Table) -> None:
    if any(table.values()):
        print(f"| {unit} | {column} | {' | '.join(titles)} |")
        print("|---|---|" + "--:|" * len(titles))
        for title, by_engine in table.items():
            for engine, figures in by_engine.items():
                print(f"| {title} | {engine} | {' | '.join(map(number, figures))} |")
        print(flush=True)


def report(titles: list[str], table: Table) -> None:
    ratios = {
        title: {
            peer: np.divide(figures, by_engine["logitd"]).tolist()
            for peer, figures in by_engine.items()
            if peer not in OURS and "logitd" in by_engine
        }
        for title, by_engine in table.items()
    }
    print_table("Microseconds", "Engine", titles + MASK_TITLES, table)
    print_table("Times logitd's", "Peer", titles + MASK_TITLES, ratios)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench tools", description=__doc__)
    add_vocabulary_argument(parser)
    engines = sorted({*TAG_ENGINES, *LARK_ENGINES})
    parser.add_argument("--engines", nargs="+", choices=engines, default=engines)
    parser.add_argument("--rows", default="", metavar="TEXT", help="only those whose title has it")
    arguments = parser.parse_args()
    for make_rows, race, racers, titles in (
        (tag_rows, race_tags, TAG_ENGINES, ["Compile and first mask", "With one tool changed"]),
        (lark_rows, race_lark, LARK_ENGINES, ["First compile and mask", "Later ones"]),
    ):
        rows = list(make_rows(arguments.vocabulary, lambda title: arguments.rows in title))
        chosen = [engine for engine in racers if engine in arguments.engines]
        report(titles, race(chosen, arguments.vocabulary.path, rows))


if __name__ == "__main__":
    main()
