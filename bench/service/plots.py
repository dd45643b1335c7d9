"""Draws the benchmark's sweeps as SVG."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from probes import Figures

Curves = dict[str, dict[str, list[Figures]]]

STYLES = {"inline": ("Inline, over TCP", "#d55e00"), "shared": ("Shared memory", "#0072b2")}


def new_axes(title: str, across: str, up: str) -> Any:
    axes = Figure(figsize=(7, 3.6), layout="constrained").subplots()
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e5e5e5")
    return axes


def draw_cost(curves: Curves, kernel_us: float) -> Any:
    axes = new_axes("What a row costs the service", "Rows in a step", "CPU microseconds a row")
    axes.set_xscale("log", base=2)
    for transport, (label, colour) in STYLES.items():
        points = curves[transport]["batch"]
        batches = [point["batch"] for point in points]
        axes.plot(batches, [point["cpu_us"] for point in points], "o-", c=colour, label=label)
        axes.set_xticks(batches, map(str, batches))
    axes.axhline(kernel_us, linestyle=":", color="#555555", label="The kernel alone")
    axes.set_ylim(bottom=0)
    return axes


def draw_latency(curves: Curves) -> Any:
    axes = new_axes("Steps of 64 rows at a fixed rate", "Tokens a second", "Milliseconds a step")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    for transport, (label, colour) in STYLES.items():
        points = curves[transport]["rate"]
        rates = [point["tokens_per_second"] for point in points]
        for key, name, line in [("p50_us", "median", "o-"), ("p99_us", "p99", ".--")]:
            times = [point[key] / 1000 for point in points]
            axes.plot(rates, times, line, c=colour, label=f"{label}, {name}")
    axes.set(xlim=(0, None), ylim=(0, None))
    return axes


def draw(curves: Curves, kernel_us: float, folder: Path) -> None:
    # Text stays text, and the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "logitd"})
    folder.mkdir(parents=True, exist_ok=True)
    for name, axes in [("cost", draw_cost(curves, kernel_us)), ("latency", draw_latency(curves))]:
        axes.legend(frameon=False)
        axes.figure.savefig(folder / f"service-{name}.svg", metadata={"Date": None})
