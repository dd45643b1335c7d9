"""Times JSON Schema masks beside llguidance and XGrammar.

Each engine has a process of its own, and they take turns at 50 schemas. No schema comes twice. A
schema passes if it compiles, each valid instance is accepted and each invalid one rejected, under
the engine's default order of keys. Warm masks are from a second pass over the same instances. The
cost of a binding is the median time of calls that do next to nothing. XGrammar compiles on demand,
with one layout of whitespace and no unlisted keys. Preparing the vocabulary is timed apart, but
token sets that logitd builds on first use count towards a mask. Peak memory is the rise in resident
size from before that preparation.
"""

import argparse
import json
import multiprocessing
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import report
import worker
from corpus import Case, Vocabulary, read_cases

from engines import ENGINES

# The engines take turns at this many schemas, so that a drifting machine treats them alike.
TURN = 50
SECONDS_FOR_A_SCHEMA = 60
# XGrammar is timed in its fastest mode, which forbids keys that the schemas allow. Its passes are
# counted in the mode that allows them.
JUDGED_AS = {"xgrammar": "xgrammar-standard", "xgrammar-eager": "xgrammar-standard"}


class Contestant:
    """An engine's process. One that hangs or crashes fails that schema and is started again."""

    def __init__(self, name: str, vocabulary: Path) -> None:
        self.arguments = (name, vocabulary)
        self.run = report.Run()
        self.start()

    def start(self) -> None:
        self.pool = multiprocessing.get_context("spawn").Pool(1)
        self.pool.apply(worker.start, self.arguments)

    def measure(self, case: Case) -> None:
        try:
            outcome, costs = self.pool.apply_async(worker.measure, [case]).get(SECONDS_FOR_A_SCHEMA)
            peak = max(costs.peak_memory, self.run.costs.peak_memory)
            self.run.costs = replace(costs, peak_memory=peak)
        except multiprocessing.TimeoutError:
            outcome = worker.Outcome("hung or crashed")
            print(f"\n{self.arguments[0]} hung or crashed on {case.name}", file=sys.stderr)
            self.pool.terminate()
            self.start()
        self.run.outcomes.append(outcome)


def race(names: list[str], vocabulary: Path, cases: list[Case]) -> dict[str, report.Run]:
    contestants = {name: Contestant(name, vocabulary) for name in names}
    for start in range(0, len(cases), TURN):
        if sys.stderr.isatty():
            print(f"{start:,} of {len(cases):,} schemas", end="\r", file=sys.stderr)
        for contestant in contestants.values():
            for case in cases[start : start + TURN]:
                contestant.measure(case)
    for contestant in contestants.values():
        contestant.pool.terminate()
    return {name: contestant.run for name, contestant in contestants.items()}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench masks", description=__doc__)
    add = parser.add_argument
    add("--corpus", type=Path, required=True, metavar="DIR", help="MaskBench's .json files")
    add("--vocabulary", type=Path, required=True, metavar="FILE", help="a tiktoken file")
    add("--every", type=positive, default=1, metavar="N", help="take every Nth schema")
    add("--engines", nargs="+", choices=ENGINES, default=["logitd", "llguidance", "xgrammar"])
    output = parser.add_mutually_exclusive_group().add_argument
    output("--json", action="store_true", help="print {ENGINE: {NAME: microseconds}}")
    output("--slowest", type=positive, metavar="N", help="list the first engine's slowest cases")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    try:
        vocabulary = Vocabulary.read(arguments.vocabulary)
        cases = read_cases(arguments.corpus, arguments.every, vocabulary)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    runs = race(arguments.engines, arguments.vocabulary, cases)
    passes = {name: run.passes for name, run in runs.items()}
    for name in runs.keys() & JUDGED_AS.keys():
        judge = JUDGED_AS[name]
        run = runs.get(judge) or race([judge], arguments.vocabulary, cases)[judge]
        passes[name] = run.passes

    shared = [i for i in range(len(cases)) if not any(r.outcomes[i].failure for r in runs.values())]
    first = runs[arguments.engines[0]]
    masks = sum(len(steps) for i in shared for steps in first.outcomes[i].cold)
    if masks == 0:
        sys.exit("error: no schema with an instance passes in every engine; take a larger sample")
    figures = {
        name: report.figures_of(run, shared) | {"schemas_passed": passes[name]}
        for name, run in runs.items()
    }
    if arguments.json:
        print(json.dumps(figures, indent=2))
        return
    peers = sorted({name.partition("-")[0] for name in runs} - {"logitd"})
    print(
        f"{len(shared):,} of {len(cases):,} schemas pass in every engine, with {masks:,} masks",
        end="",
    )
    print("".join(f"; {peer} {version(peer)}" for peer in peers), end=".\n\n")
    print(report.table(figures))
    if arguments.slowest:
        print(report.slowest(first, cases, vocabulary, arguments.slowest))


if __name__ == "__main__":
    main()
