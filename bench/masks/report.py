"""Turns timings into figures and tables."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import SupportsFloat

import numpy as np
from corpus import Case, Vocabulary
from numpy.typing import NDArray
from worker import Costs, Outcome

TITLES = {
    "first_p50": "Compile and first mask, median",
    "first_p99": "Compile and first mask, p99",
    "mask_p50": "Mask, median",
    "mask_mean": "Mask, mean",
    "mask_p99": "Mask, p99",
    "mask_max": "Mask, slowest",
    "called_mask_p50": "Mask with its binding, median",
    "called_mask_mean": "Mask with its binding, mean",
    "called_mask_p99": "Mask with its binding, p99",
    "warm_mask_p50": "Warm mask, median",
    "warm_mask_mean": "Warm mask, mean",
    "warm_mask_p99": "Warm mask, p99",
}

Figures = dict[str, float]


@dataclass
class Run:
    """One engine's results, with an outcome for each case."""

    outcomes: list[Outcome] = field(default_factory=list)
    costs: Costs = field(default_factory=lambda: Costs(0, 0, 0))

    @property
    def passes(self) -> int:
        return sum(outcome.failure is None for outcome in self.outcomes)


def microseconds(times: Iterable[int]) -> NDArray[np.float64]:
    return np.fromiter(times, np.float64) / 1000


def figures_of(run: Run, shared: list[int]) -> Figures:
    outcomes = [run.outcomes[index] for index in shared]
    binding = run.costs.binding
    first = microseconds(outcome.first - binding for outcome in outcomes)
    figures: dict[str, SupportsFloat] = {
        "first_p50": np.median(first),
        "first_p99": np.percentile(first, 99),
    }
    cold = [steps for outcome in outcomes for steps in outcome.cold]
    for name, lists, subtracted in (
        ("mask", cold, binding),
        ("called_mask", cold, 0),
        ("warm_mask", (steps for outcome in outcomes for steps in outcome.warm), binding),
    ):
        times = microseconds(max(time - subtracted, 0) for time in chain.from_iterable(lists))
        figures[f"{name}_p50"] = np.median(times)
        figures[f"{name}_mean"] = np.mean(times)
        figures[f"{name}_p99"] = np.percentile(times, 99)
        figures[f"{name}_max"] = np.max(times)
    return {name: round(float(value), 2) for name, value in figures.items()} | {
        "preparation": run.costs.preparation // 1000,
        "binding": run.costs.binding / 1000,
        "peak_memory_mb": round(run.costs.peak_memory / 1e6),
    }


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def table(figures: dict[str, Figures]) -> str:
    peers = [each for name, each in figures.items() if name != "logitd"]
    compared = bool(peers) and "logitd" in figures
    rows = [
        ["Microseconds", *figures, "Times the better peer"],
        ["---", *["--:"] * len(figures), "--:"],
    ]
    for name, title in TITLES.items():
        rows.append([title, *(number(each[name]) for each in figures.values()), ""])
        if compared:
            rows[-1][-1] = f"{min(peer[name] for peer in peers) / figures['logitd'][name]:.1f}"
    for title, cell in (
        ("Binding, which the other rows leave out", "{binding:.2f}"),
        ("Preparing the vocabulary", "{preparation:,}"),
        ("Peak memory, MB", "{peak_memory_mb:,}"),
        ("Schemas passed", "{schemas_passed:,}"),
    ):
        rows.append([title, *(cell.format(**each) for each in figures.values()), ""])
    return "\n".join(f"| {' | '.join(row if compared else row[:-1])} |" for row in rows)


def slowest(run: Run, cases: list[Case], vocabulary: Vocabulary, count: int) -> str:
    """The slowest compiles, schemas and masks, each mask with the text before it."""
    pairs = list(zip(cases, run.outcomes, strict=True))
    firsts = [(outcome.first, case.name) for case, outcome in pairs]
    totals = [(sum(map(sum, outcome.cold)), case.name) for case, outcome in pairs]
    steps = [
        (time, case.name, instance.tokens, position)
        for case, outcome in pairs
        for instance, times in zip(case.instances, outcome.cold, strict=False)
        for position, time in enumerate(times)
    ]
    masks = [
        (time, f"{name} {b''.join(vocabulary.pieces[t] for t in tokens[:position])[-50:]!r}")
        for time, name, tokens, position in sorted(steps, reverse=True)[:count]
    ]
    lines = []
    for title, items in (("first masks", firsts), ("schemas, in all", totals), ("masks", masks)):
        lines.append(f"\nSlowest {title}:")
        lines += [f"{time // 1000:10,} {what}" for time, what in sorted(items)[: -count - 1 : -1]]
    return "\n".join(lines)
