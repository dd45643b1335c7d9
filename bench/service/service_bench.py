"""Times rows through the service by each transport, beside baselines from the same run.

Inline rows come over loopback TCP, and shared ones are named over a unix socket. Each measurement
and baseline takes a short turn in every round, and the medians are shown. The kernel's history
stays at 1,000 tokens, while the service's sequences start there and grow.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cases import CASES, synthetic_rows
from contenders import c_timer, encode
from probes import Figures, Service, running_service, socket_receive_us

HERE = Path(__file__).parent
WIDTH = 128_256
BATCH = 64
CHAT = next(case for case in CASES if case.name == "chat")
PARTS = ["inline", "shared", "single", "python", "scale", "sizing", "sparse"]
TRANSPORTS = {"inline": "Inline", "shared": "Shared memory", "top_128": "Sparse, N = 128"}
TOP_NS = [64, 128, 256]
# The sizing table leaves this much room for bursts.
UTILISATION = 0.6
CURVE_BATCHES = [1, 2, 4, 8, 16, 32, 64, 128, 256]
CURVE_LOADS = [0.1, 0.3, 0.5, 0.7, 0.8, 0.9]

Probe = Callable[[], Figures]


@dataclass(frozen=True)
class Target:
    name: str
    measured: float
    baseline_name: str
    baseline: float
    limit: float  # on measured / baseline

    @property
    def ratio(self) -> float:
        return self.measured / self.baseline


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench service", description=__doc__)
    add = parser.add_argument
    add("--json", action="store_true", help="print JSON in place of the tables")
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="only these parts")
    add("--rounds", type=int, default=5, help="turns of each measurement (default: 5)")
    add("--seconds", type=float, default=0.5, help="the length of a turn (default: 0.5)")
    threads = max(1, len(os.sched_getaffinity(0)) // 2)
    add("--threads", type=int, default=threads, help="the service's (default: half the processors)")
    add("--plots", type=Path, metavar="FOLDER", help="also sweep batch and rate, and draw SVGs")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.threads < 1 or not arguments.seconds > 0:
        parser.error("--rounds, --seconds and --threads must be above 0")
    return arguments


def run_script(name: str, *arguments: object) -> Any:
    done = subprocess.run(
        [sys.executable, "-B", HERE / name, *map(str, arguments)], stdout=subprocess.PIPE
    )
    if done.returncode != 0:
        raise SystemExit(f"error: {name} failed")
    return json.loads(done.stdout)


def take_turns(probes: dict[str, Probe], rounds: int) -> dict[str, Figures]:
    """Medians over rounds, so that a slow spell of the machine falls on all the probes."""
    turns: dict[str, list[Figures]] = {name: [] for name in probes}
    for number in range(1, rounds + 1):
        print(f"==> Round {number} of {rounds}: {', '.join(probes)}", file=sys.stderr)
        for name, probe in probes.items():
            turns[name].append(probe())
    return {
        name: {key: statistics.median(turn[key] for turn in taken) for key in taken[0]}
        for name, taken in turns.items()
    }


class Bench:
    """Every probe meets the rows of the kernel's benchmark."""

    def __init__(self, service: Service, folder: Path, arguments: argparse.Namespace) -> None:
        self.service, self.arguments = service, arguments
        self.rows = synthetic_rows(WIDTH, CHAT.nucleus)
        self.halves = encode(self.rows, "bf16")
        self.rows_file, self.halves_file = folder / "rows.npy", folder / "rows.bf16"
        np.save(self.rows_file, (self.halves.astype(np.uint32) << 16).view(np.float32))
        self.halves.tofile(self.halves_file)

    def load(self, transport: str, batch: int = BATCH, **flags: object) -> Probe:
        flags |= {"logits": self.rows_file, "batch": batch}
        return partial(self.service.load, transport, self.arguments.seconds, **flags)

    def socket(self) -> Figures:
        rows = self.halves.data.cast("B")
        return {"cpu_us": socket_receive_us(rows, 2 * WIDTH, BATCH, self.arguments.seconds)}

    def python_client(self) -> Figures:
        steps = max(20, round(500 * self.arguments.seconds))
        flags = ["--address", self.service.unix, "--rows", BATCH, "--steps", steps]
        report = run_script("python_client.py", *flags, "--logits", self.halves_file)
        return {"p50_us": report["step_p50_us"]}

    def measure(self) -> dict[str, Figures]:
        shared = {"shared": self.load("shared")}
        inline = {"inline": self.load("inline")}
        sparse = {f"top_{n}": self.load("inline", top_n=n) for n in TOP_NS}
        parts: dict[str, dict[str, Probe]] = {
            "inline": {"socket": self.socket, **inline},
            "sizing": inline | shared | sparse,
            "shared": shared,
            "single": {"single": self.load("shared", batch=1)},
            "python": shared | {"python": self.python_client},
            "scale": shared
            | {
                "streams": self.load("shared", streams=10),
                "sequences": self.load("shared", sequences=10 * BATCH),
            },
        }
        with c_timer(CHAT, self.rows, "bf16", "best") as c_pass:
            kernel = c_pass("logitd")
            probes: dict[str, Probe] = {
                "kernel": lambda: {"cpu_us": statistics.median(kernel() for _ in range(9))}
            }
            for part in self.arguments.only:
                probes |= parts.get(part, {})
            return take_turns(probes, self.arguments.rounds)

    def sweep(self, transport: str) -> dict[str, list[Figures]]:
        """Over batch sizes in a closed loop, then over fractions of the most that 64 rows gave."""
        batches = {str(batch): self.load(transport, batch) for batch in CURVE_BATCHES}
        by_batch = take_turns(batches, self.arguments.rounds)
        most = by_batch[str(BATCH)]["tokens_per_second"]
        rates = {f"{load:.0%}": self.load(transport, rate=load * most) for load in CURVE_LOADS}
        return {
            "batch": [figures | {"batch": int(batch)} for batch, figures in by_batch.items()],
            "rate": list(take_turns(rates, self.arguments.rounds).values()),
        }


def targets_of(figures: dict[str, Figures]) -> list[Target]:
    cpu = {name: measured["cpu_us"] for name, measured in figures.items() if "cpu_us" in measured}
    targets = []
    if "socket" in cpu:
        floor = cpu["socket"] + cpu["kernel"]
        targets += [Target("Inline, CPU a row", cpu["inline"], "socket + kernel", floor, 1.3)]
    if "shared" in cpu:
        targets += [Target("Shared memory, CPU a row", cpu["shared"], "kernel", cpu["kernel"], 1.4)]
    targets += [
        Target(f"Sparse, N = {n}, CPU a row", cpu[f"top_{n}"], "inline", cpu["inline"], 0.3)
        for n in TOP_NS
        if f"top_{n}" in cpu
    ]
    if single := figures.get("single"):
        median, floor = single["p50_us"], single["empty_us"] + cpu["kernel"]
        targets += [
            Target("One shared row, median", median, "empty round trip + kernel", floor, 1.3),
            Target("One shared row, p99", single["p99_us"], "its median", median, 3),
        ]
    if "python" in figures:
        python, c = figures["python"]["p50_us"], figures["shared"]["p50_us"]
        targets += [Target("Python client, median step", python, "C client", c, 1.5)]
    if "streams" in cpu:
        targets += [
            Target("10 streams, CPU a row", cpu["streams"], "1 stream", cpu["shared"], 1.3),
            Target("640 sequences, CPU a row", cpu["sequences"], "64", cpu["shared"], 1.3),
        ]
    return targets


def print_targets(targets: list[Target]) -> None:
    print("| Path | Microseconds | Baseline | Microseconds | Ratio | Target |")
    print("|---|--:|---|--:|--:|--:|")
    for target in targets:
        print(
            f"| {target.name} | {target.measured:,.1f} | {target.baseline_name} "
            f"| {target.baseline:,.1f} | {target.ratio:.2f} "
            f"| {target.limit}{'' if target.ratio <= target.limit else ', missed'} |"
        )


def print_sizing(figures: dict[str, Figures]) -> None:
    """Cores, replicas and bandwidth are for a million tokens a second."""
    print("\n| Transport | CPU a row | Of it, one thread | Bytes a token ", end="")
    print("| Cores | Replicas | Gbit/s |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, label in TRANSPORTS.items():
        row = figures[name]
        serial = max(row["loop_us"], row["poller_us"])
        size = row["sent_bytes_per_token"] + row["received_bytes_per_token"]
        print(
            f"| {label} | {row['cpu_us']:.1f} | {serial:.1f} | {size:,.0f} "
            f"| {math.ceil(row['cpu_us'] / UTILISATION)} | {math.ceil(serial / UTILISATION)} "
            f"| {size * 8 / 1000:,.1f} |"
        )


def print_sparse(sparse: dict[str, Figures]) -> None:
    print("\n| Sparse rows | N | Inline bytes | Sparse bytes | Times fewer | Resent |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, case in sparse.items():
        print(
            f"| {name} | {case['top_n']} | {case['inline_bytes']:,.0f} "
            f"| {case['sparse_bytes']:,.0f} | {case['ratio']:.1f} | {case['resent']:.1%} |"
        )


def main() -> None:
    arguments = parse_arguments()
    sparse, curves = {}, {}
    with (
        tempfile.TemporaryDirectory() as folder,
        running_service(Path(folder), arguments.threads) as service,
    ):
        bench = Bench(service, Path(folder), arguments)
        figures = bench.measure()
        if arguments.plots:
            from plots import draw

            curves = {transport: bench.sweep(transport) for transport in ["inline", "shared"]}
            draw(curves, figures["kernel"]["cpu_us"], arguments.plots)
        if "sparse" in arguments.only:
            sparse = run_script("sparse.py", "--address", service.tcp, "--json")
    targets = targets_of(figures)
    if arguments.json:
        listed = [asdict(target) | {"ratio": target.ratio} for target in targets]
        report = {"targets": listed, "sparse": sparse, "figures": figures, "curves": curves}
        print(json.dumps({"threads": arguments.threads} | report, indent=2))
        return
    if targets:
        print_targets(targets)
    if "sizing" in arguments.only:
        print_sizing(figures)
    if sparse:
        print_sparse(sparse)


if __name__ == "__main__":
    main()
