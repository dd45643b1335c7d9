"""Checks JSON Schema constraints against MaskBench and the official test suite."""

import argparse
import collections
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import checks
import corpus
from checks import Checker, Outcome
from engine import Engine

ARCHIVES = ("maskbench.tar.xz", "json-schema-test-suite.tar.xz")
VOCABULARY = "vocabularies/llama3.tiktoken"
LEAST_PASSING = 0.996
LEAST_PASSING_IN_A_SAMPLE = 0.98
# A walk that is cut short, or that jsonschema cannot judge, proves little.
LEAST_VALIDATED = 0.90
COLUMNS = (
    "schemas",
    "compiled",
    "passed",
    "instances",
    "walks",
    "walks validated",
    "masks audited",
)

worker_engine: Engine


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/conformance", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help=f"holds {', '.join(ARCHIVES)} and {VOCABULARY}")
    add("--every", type=positive, default=1, metavar="N", help="take every Nth MaskBench schema")
    add("--only", default="", metavar="TEXT", help="take the schemas whose name holds the text")
    add("--seed", type=int, default=0, help="of the random walks")
    add("--show", type=positive, default=5, metavar="N", help="list N failures of each kind")
    arguments = parser.parse_args()
    for name in (*ARCHIVES, VOCABULARY):
        if not (arguments.data / name).is_file():
            parser.error(f"{arguments.data} has no {name}; see docs/reference/conformance.md")
    return arguments


def start_worker(vocabulary: Path) -> None:
    global worker_engine
    worker_engine = Engine(Path(os.environ["LOGITD_CONFORMANCE_ENGINE"]), vocabulary)


def check(case: corpus.Case, seed: int) -> Outcome:
    return Checker(worker_engine, case, seed).run()


def check_all(cases: list[corpus.Case], arguments: argparse.Namespace) -> dict[str, Outcome]:
    totals: dict[str, Outcome] = {}
    with ProcessPoolExecutor(
        len(os.sched_getaffinity(0)),
        initializer=start_worker,
        initargs=(arguments.data / VOCABULARY,),
    ) as pool:
        outcomes = pool.map(check, cases, [arguments.seed] * len(cases), chunksize=8)
        for done, outcome in enumerate(outcomes, 1):
            total = totals.setdefault(outcome.corpus, Outcome(outcome.corpus))
            total.counts.update(outcome.counts)
            total.findings += outcome.findings
            if done % 1000 == 0:
                print(f"{done} of {len(cases)} schemas", file=sys.stderr)
    return totals


def print_findings(total: Outcome, most: int) -> None:
    kinds = collections.defaultdict(list)
    for finding in total.findings:
        kinds[finding.kind].append(finding)
    for kind, findings in sorted(kinds.items()):
        firsts = {finding.case: finding for finding in reversed(findings)}
        print(f"\n{total.corpus}: {kind} ({len(findings)}, in {len(firsts)} schemas)")
        for name in sorted(firsts)[:most]:
            print(f"  {name}: {firsts[name].detail}")


def print_table(totals: dict[str, Outcome]) -> None:
    print(f"\n{'':16}", *(f"{column:>9}" for column in COLUMNS), sep="  ")
    for name, total in totals.items():
        cells = (f"{total.counts[column]:>{max(9, len(column))},}" for column in COLUMNS)
        print(f"{name:16}", *cells, sep="  ")


def missed_bars(total: Outcome, least: float) -> Iterator[str]:
    barred = {checks.INVALID_OUTPUT, *checks.ENGINE_FAULTS.values()}
    if total.corpus != "optional formats":
        barred.add(checks.INVALID_ACCEPTED)
    yield from sorted(barred & {finding.kind for finding in total.findings})
    counts = total.counts
    if total.corpus == "MaskBench" and counts["passed"] < least * counts["schemas"]:
        yield f"under {least:.1%} of schemas pass"
    if counts["walks validated"] < LEAST_VALIDATED * counts["walks"]:
        yield f"under {LEAST_VALIDATED:.0%} of walks were finished and validated"


def main() -> int:
    arguments = parse_arguments()
    maskbench, suite = (arguments.data / name for name in ARCHIVES)
    cases = [*corpus.maskbench(maskbench, arguments.every), *corpus.official_suite(suite)]
    cases = [case for case in cases if arguments.only in case.name]
    if not cases:
        sys.exit(f"error: no schema's name holds {arguments.only!r}")
    totals = check_all(cases, arguments)
    for total in totals.values():
        print_findings(total, arguments.show)
    print_table(totals)
    is_sample = arguments.every > 1 or arguments.only
    least = LEAST_PASSING_IN_A_SAMPLE if is_sample else LEAST_PASSING
    missed = [
        f"{name}: {bar}" for name, total in totals.items() for bar in missed_bars(total, least)
    ]
    print("", *([f"FAILED {bar}" for bar in missed] or ["Passed."]), sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
