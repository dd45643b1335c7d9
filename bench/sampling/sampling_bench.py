"""Times logitd's sampler beside llama.cpp's and transformers', on one thread.

llama.cpp comes from the folder that LOGITD_LLAMA_PREFIX names, or else from conda-forge if
micromamba is on PATH.

The contenders take turns, and a figure is the thread's processor time. Each synthetic row is in a
new order. llama.cpp has no call for logprobs, so `chat` adds a plain expf loop. transformers runs
the processors that generate would, on 16 rows a pass; it has no frequency or presence penalty.
"""

import argparse
import json
import os
import statistics
import sys
from dataclasses import dataclass, field

from cases import (
    CASES,
    FURTHER_CASES,
    MAIN_ROWS,
    ROW_SETS,
    Case,
    Logits,
    RowSet,
    model_rows,
    nucleus_size,
    synthetic_rows,
)
from contenders import c_timer, kernel_set, transformers_pass

KERNEL_SETS = ["scalar", "avx2", "avx512", "neon"]
HEADINGS = {
    "read": "Plain read",
    "logitd": "logitd",
    "logitd_raw": "With raw logprob",
    "llama_cpp": "llama.cpp",
    "transformers": "transformers",
}


@dataclass
class Table:
    title: str
    cases: dict[str, dict[str, float]] = field(default_factory=dict)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench sampling", description=__doc__)
    add = parser.add_argument
    add("--json", action="store_true", help="print JSON in place of the tables")
    add("--simd", choices=KERNEL_SETS, default="best", help="force a kernel set")
    add("--rows", nargs="+", choices=[rows.name for rows in ROW_SETS], help="only these rows")
    add("--cases", nargs="+", choices=[case.name for case in CASES], help="only these cases")
    add("--without", nargs="+", choices=["llama_cpp", "transformers"], default=[])
    add("--rounds", type=int, default=5, help="passes of each contender (default: 5)")
    add("--model", help="the model behind the real rows: a name on the hub, or a folder")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if not os.environ["LOGITD_LLAMA_PREFIX"]:
        arguments.without.append("llama_cpp")
    arguments.simd = kernel_set(arguments.simd)
    return arguments


def measure(
    case: Case, rows: Logits, format: str, arguments: argparse.Namespace
) -> dict[str, float]:
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    without = arguments.without + ["transformers"] * (case in FURTHER_CASES)
    with c_timer(case, rows, format, arguments.simd) as c_pass:
        passes = {
            name: transformers_pass(case, rows, format) if name == "transformers" else c_pass(name)
            for name in HEADINGS
            if name not in without
        }
        rounds = [{name: run() for name, run in passes.items()} for _ in range(arguments.rounds)]
    figures = {f"{name}_us": statistics.median(r[name] for r in rounds) for name in passes}
    figures["nucleus"] = statistics.median_low(nucleus_size(row) for row in rows[::8])
    return figures


def measure_rows(row_set: RowSet, arguments: argparse.Namespace) -> Table:
    cases = [case for case in CASES if not arguments.cases or case.name in arguments.cases]
    if row_set.width is None:
        name, rows = model_rows(arguments.model)
        table = Table(f"{rows.shape[1]:,} {row_set.format} logits from {name}")
        # On a model's rows the nucleus is what it is, so these would repeat other cases.
        cases = [case for case in cases if not case.name.endswith("_wide")]
    else:
        table = Table(f"{row_set.width:,} {row_set.format} logits")
    for case in cases:
        print(f"==> Timing {case.name} on {table.title}", file=sys.stderr)
        if row_set.width is not None:
            rows = synthetic_rows(row_set.width, case.nucleus)
        table.cases[case.name] = measure(case, rows, row_set.format, arguments)
    return table


def cell(figure: float | None) -> str:
    if figure is None:
        return "-"
    return f"{figure:.1f}" if figure < 100 else f"{figure:,.0f}"


def print_table(table: Table, simd: str) -> None:
    lines = [["Case", "Nucleus", *HEADINGS.values(), "Times llama.cpp"]]
    for name, figures in table.cases.items():
        times = [figures.get(f"{contender}_us") for contender in HEADINGS]
        peer = figures.get("llama_cpp_us")
        ratio = peer and peer / figures["logitd_us"]
        lines.append([f"`{name}`", f"{figures['nucleus']:,}", *map(cell, [*times, ratio])])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"Microseconds a row, {table.title}, {simd} kernels:\n")
    for first, *rest in lines:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def main() -> None:
    arguments = parse_arguments()
    tables = {}
    for row_set in ROW_SETS:
        if not arguments.rows or row_set.name in arguments.rows:
            tables[row_set.name] = measure_rows(row_set, arguments)
            if not arguments.json:
                print_table(tables[row_set.name], arguments.simd)
    if arguments.json:
        main_table = tables.pop(MAIN_ROWS.name, Table(""))
        others = {name: {"rows": t.title, "cases": t.cases} for name, t in tables.items()}
        report = {"simd": arguments.simd, "cases": main_table.cases, "other_rows": others}
        print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
