"""Times `client.submit(...).tokens` for CUDA logits, with their stream held so no kernel runs."""

from __future__ import annotations

import argparse
import importlib
import statistics
import time
from typing import Any

import torch

import logitd

CASES: dict[str, logitd.Parameters] = {
    "plain": {"temperature": 0.8, "top_p": 0.9},
    "penalties": {"temperature": 0.8, "top_k": 40, "repetition_penalty": 1.1},
}


def time_submits(
    gpu: Any, client: logitd.Client, sequences: list[logitd.Sequence], logits: Any, steps: int
) -> list[float]:
    seconds, pending = [], []
    with gpu.held():
        for _ in range(steps):
            start = time.perf_counter()
            pending.append(client.submit(sequences, logits))
            _ = pending[-1].tokens
            seconds.append(time.perf_counter() - start)
    for step in pending:
        if error := next((each.error for each in step.result() if each.error), None):
            raise error
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", required=True)
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 16, 64, 256])
    parser.add_argument("--steps", type=int, default=8, help="in flight at once")
    arguments = parser.parse_args()
    gpu = importlib.import_module("gpu")
    # The host's time does not depend on the width, but that of emulated kernels does.
    width = 64 if gpu.EMULATED else 128_256
    vocabulary = logitd.Vocabulary.of_size(width)
    print("Emulated" if gpu.EMULATED else torch.cuda.get_device_name(), end="\n\n")
    print("| Case | Rows | Median, us | Least, us |\n|---|---|---|---|")
    with logitd.Client(arguments.address, timeout=600, patience=600) as client:
        for name, parameters in CASES.items():
            for rows in arguments.rows:
                sequences = [client.open(vocabulary, **parameters) for _ in range(rows)]
                logits = gpu.on_gpu(torch.randn(rows, width), torch.bfloat16)
                client.step(sequences, logits)
                # The first round allocates a block of pinned memory for each step in flight.
                for _ in range(2):
                    seconds = time_submits(gpu, client, sequences, logits, arguments.steps)
                median, least = statistics.median(seconds) * 1e6, min(seconds) * 1e6
                print(f"| {name} | {rows} | {median:.0f} | {least:.0f} |", flush=True)


if __name__ == "__main__":
    main()
