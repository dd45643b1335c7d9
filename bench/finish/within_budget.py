"""Draws random outputs under must_finish for MaskBench's schemas, and has jsonschema judge them.

It also times the masks beside those of the same tokens without a budget, and finds how many spare
tokens it takes for MaskBench's own valid instances to get through unchanged.
"""

import argparse
import ctypes
import os
import statistics
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from corpus import Case, Vocabulary, read_cases
from oracle import UndecidedError, faults

BUDGETS = (32, 128, 512)
AMPLE = 100_000
SPARES = (0, 1, 2, 4, 8, 16, 32)


class Run(ctypes.Structure):
    """binding.c describes it."""

    _fields_ = (
        ("schema", ctypes.c_char_p),
        ("budget", ctypes.c_uint32),
        ("count", ctypes.c_uint32),
        ("tokens", ctypes.POINTER(ctypes.c_uint32)),
        ("seed", ctypes.c_uint64),
        ("bound", ctypes.c_uint32),
        ("seconds", ctypes.c_double),
    )


@dataclass
class Outcome:
    error: str
    tokens: list[int]
    bound: bool
    seconds: float


class Masks:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.library = library = ctypes.CDLL(os.environ["LOGITD_BENCH_BINDING"])
        library.bench_prepare.restype = library.bench_run.restype = ctypes.c_bool
        library.bench_error.restype = ctypes.c_char_p
        if not library.bench_prepare(bytes(vocabulary.path), vocabulary.size, vocabulary.end_token):
            raise ValueError(library.bench_error().decode())
        for budget in (0, AMPLE):  # each cache indexes the vocabulary
            self.run("{}", budget, [0] * 64, seed=1)

    def run(self, schema: str, budget: int, tokens: list[int], seed: int = 0) -> Outcome:
        array = (ctypes.c_uint32 * len(tokens))(*tokens)
        run = Run(schema.encode(), budget, len(tokens), array, seed)
        error = b"" if self.library.bench_run(ctypes.byref(run)) else self.library.bench_error()
        return Outcome(error.decode(), array[: run.count], run.bound > 0, run.seconds)


@dataclass
class Line:
    """Of the report."""

    outcomes: Counter[str] = field(default_factory=Counter)
    tokens: int = 0
    seconds: list[float] = field(default_factory=list)
    plain_seconds: list[float] = field(default_factory=list)

    def add_times(self, outcome: Outcome, plain: Outcome) -> None:
        self.tokens += len(outcome.tokens)
        self.seconds.append(outcome.seconds)
        self.plain_seconds.append(plain.seconds)

    def show(self, title: str) -> None:
        print(f"{title}: {', '.join(f'{n} {kind}' for kind, n in self.outcomes.most_common())}")
        if self.tokens:
            own, plain = sum(self.seconds), sum(self.plain_seconds)
            ratios = [a / b for a, b in zip(self.seconds, self.plain_seconds, strict=True)]
            print(
                f"  {own / self.tokens * 1e6:.1f} us a token, and {plain / self.tokens * 1e6:.1f} "
                f"without a budget: {own / plain:.1f} times, and {statistics.median(ratios):.1f} "
                "for the median output"
            )


def judge(schema: str, text: bytes) -> str:
    try:
        return "INVALID" if any(faults(schema, text)) else "valid"
    except UndecidedError:
        return "that jsonschema cannot judge"


def draw(masks: Masks, vocabulary: Vocabulary, case: Case, budget: int, line: Line) -> None:
    outcome = masks.run(case.schema, budget, [0] * budget, seed=line.outcomes.total() + budget)
    if "must_finish needs at least" in outcome.error:
        line.outcomes["refused with a larger budget"] += 1
        return
    text = b"".join(vocabulary.pieces[token] for token in outcome.tokens)
    verdict = "FAILED" if outcome.error else judge(case.schema, text)
    line.outcomes[verdict] += 1
    if verdict.isupper():
        print(f"{case.name} at {budget}: {verdict} {outcome.error or text!r}", file=sys.stderr)
    else:
        line.add_times(outcome, masks.run(case.schema, 0, outcome.tokens))


def follow(masks: Masks, case: Case, line: Line, spares: Counter[int]) -> None:
    for instance in [each for each in case.instances if each.valid][:1]:
        tokens = instance.tokens[:-1]
        plain = masks.run(case.schema, 0, tokens)
        if plain.error:
            return
        outcome = masks.run(case.schema, AMPLE, tokens)
        line.outcomes["FAILED" if outcome.error else "bound" if outcome.bound else "unbound"] += 1
        if outcome.error or outcome.bound:
            print(f"{case.name} with tokens to spare: {outcome.error or 'bound'}", file=sys.stderr)
        line.add_times(outcome, plain)
        passing = (n for n in SPARES if not masks.run(case.schema, len(tokens) + n, tokens).error)
        spares[next(passing, AMPLE)] += 1


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench finish", description=__doc__)
    parser.add_argument("corpus", type=Path, help="MaskBench's folder of .json files")
    parser.add_argument("vocabulary", type=Path, help="Llama 3's tiktoken file")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth schema")
    arguments = parser.parse_args()
    try:
        vocabulary = Vocabulary.read(arguments.vocabulary)
        cases = read_cases(arguments.corpus, max(arguments.every, 1), vocabulary)
        masks = Masks(vocabulary)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    drawn = {budget: Line() for budget in BUDGETS}
    followed = Line()
    spares: Counter[int] = Counter()
    for case in cases:
        if masks.run(case.schema, 0, []).error not in ("", "the output ends short of a match"):
            continue
        for budget, line in drawn.items():
            draw(masks, vocabulary, case, budget, line)
        follow(masks, case, followed, spares)
    for budget, line in drawn.items():
        line.show(f"Random logits within {budget}")
    followed.show(f"Valid instances within {AMPLE:,}")
    for spare in SPARES if spares else ():
        share = sum(n for needed, n in spares.items() if needed <= spare) / spares.total()
        print(f"  {share:.1%} get through unchanged with {spare} tokens to spare")
    lines = (*drawn.values(), followed)
    return any(kind.isupper() for line in lines for kind in line.outcomes)


if __name__ == "__main__":
    sys.exit(main())
