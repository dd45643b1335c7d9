"""Offers a service on one core three times its peak rate, from many streams, and then lets up.

It finds the peak with 4 streams, overloads from 24, and returns to 4, under a budget of 1 GiB.
"""

import argparse
import os
import tempfile
from pathlib import Path

from probes import Figures, Service, running_service

CALM_STREAMS = 4
BATCH = 16


def run_phases(
    service: Service, transport: str, streams: int, seconds: float
) -> dict[str, Figures]:
    def load(**flags: object) -> Figures:
        figures = service.load(transport, seconds, batch=BATCH, **flags)
        return figures | {"peak_mib": service.status_mib("VmHWM")}

    peak = load(streams=CALM_STREAMS)
    return {
        "peak": peak,
        "offered 3 times": load(streams=streams, rate=round(3 * peak["tokens_per_second"])),
        "afterwards": load(streams=CALM_STREAMS),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench overload", description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of each phase")
    parser.add_argument("--streams", type=int, default=24, help="under overload")
    parser.add_argument("--memory", default="1GiB", help="the service's budget")
    options = parser.parse_args()
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        raise SystemExit("error: this needs two cores, one of them for the generator")

    print(f"Budget {options.memory}\n")
    print("Transport  Phase            Tokens/s  Of peak  Median ms  Moves  Most memory, MiB")
    for transport in ("shared", "inline"):
        os.sched_setaffinity(0, [first])
        with (
            tempfile.TemporaryDirectory() as folder,
            running_service(Path(folder), 1, f"--memory={options.memory}") as service,
        ):
            os.sched_setaffinity(0, others)
            phases = run_phases(service, transport, options.streams, options.seconds)
        for name, figures in phases.items():
            rate = figures["tokens_per_second"]
            share = rate / phases["peak"]["tokens_per_second"]
            print(
                f"{transport:<11}{name:<15}{rate:>10,.0f}{share:>9.0%}"
                f"{figures['p50_us'] / 1e3:>11,.1f}{figures['moves']:>7.0f}"
                f"{figures['peak_mib']:>18,.0f}"
            )


if __name__ == "__main__":
    main()
