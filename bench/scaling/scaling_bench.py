"""Finds how many tokens a second one replica gives as its sampling threads double.

`logitd load` runs on the same machine, with two streams a thread, each sending steps of 64 bf16
rows of 128,256 logits under the `chat` settings. The service gets at most half the processors.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from probes import running_service

LOADS = {
    "Inline": ("inline", {}),
    "Shared memory": ("shared", {}),
    "Sparse, N = 128": ("inline", {"top_n": 128}),
}


def thread_counts() -> list[int]:
    most = max(1, len(os.sched_getaffinity(0)) // 2)
    return [1 << power for power in range(most.bit_length())]


def rates(threads: int, seconds: float) -> Iterator[float]:
    with tempfile.TemporaryDirectory() as folder, running_service(Path(folder), threads) as service:
        for transport, flags in LOADS.values():
            figures = service.load(transport, seconds, streams=2 * threads, **flags)
            yield figures["tokens_per_second"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench scaling", description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="of each load (default: 2)")
    seconds = parser.parse_args().seconds
    print(f"| Threads | {' | '.join(LOADS)} |\n|" + "--:|" * (1 + len(LOADS)))
    for threads in thread_counts():
        cells = " | ".join(f"{rate:,.0f}" for rate in rates(threads, seconds))
        print(f"| {threads} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
