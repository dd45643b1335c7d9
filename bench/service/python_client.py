"""Times the Python client's steps over shared memory, in the chat case, and prints JSON."""

from __future__ import annotations

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

import logitd

WIDTH = 128_256
WARM_STEPS = 20
CHAT: logitd.Parameters = {
    "temperature": 0.8,
    "top_k": 40,
    "top_p": 0.9,
    "repetition_penalty": 1.1,
    "frequency_penalty": 0.2,
    "presence_penalty": 0.2,
    "logprobs": 5,
}


def open_chat(client: logitd.Client, seed: int) -> logitd.Sequence:
    random = np.random.default_rng(seed)
    biased = random.choice(WIDTH, 10, replace=False).tolist()
    bias = dict(zip(biased, random.uniform(-5, 5, 10).tolist(), strict=True))
    parameters: logitd.Parameters = {**CHAT, "seed": seed, "logit_bias": bias}
    prompt = random.integers(WIDTH, size=1000)
    return client.open(logitd.Vocabulary.of_size(WIDTH), prompt, **parameters)


def time_steps(client: logitd.Client, logits: Any, rows: int, steps: int) -> list[float]:
    """Each includes what any engine does with the results: it takes their tokens."""
    buffer = client.buffer(len(logits), WIDTH, logits.dtype)
    buffer[:] = logits
    batches = [buffer[start : start + rows] for start in range(0, len(buffer) - rows + 1, rows)]
    sequences = [open_chat(client, seed) for seed in range(rows)]
    seconds = []
    for step in range(WARM_STEPS + steps):
        start = time.perf_counter()
        results = client.step(sequences, batches[step % len(batches)])
        tokens = [result.token for result in results]
        seconds.append(time.perf_counter() - start)
        if None in tokens:
            raise ValueError(f"a row failed: {results[tokens.index(None)].error}")
    return seconds[WARM_STEPS:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", required=True, help="unix:PATH")
    parser.add_argument("--logits", type=Path, required=True, help=f"raw bf16 rows of {WIDTH}")
    parser.add_argument("--rows", type=int, default=64, help="in a step")
    parser.add_argument("--steps", type=int, default=500)
    options = parser.parse_args()
    try:
        logits = np.fromfile(options.logits, ml_dtypes.bfloat16).reshape(-1, WIDTH)
        if not 0 < options.rows <= len(logits) or options.steps < 1:
            parser.error(f"--rows must be from 1 to {len(logits)}, and --steps at least 1")
        with logitd.Client(options.address, transport="shared") as client:
            times = 1e6 * np.array(time_steps(client, logits, options.rows, options.steps))
    except (OSError, ValueError, logitd.Error) as error:
        sys.exit(f"error: {error}")
    p50, p99 = np.percentile(times, [50, 99])
    print(json.dumps({"step_p50_us": p50, "step_mean_us": times.mean(), "step_p99_us": p99}))


if __name__ == "__main__":
    main()
