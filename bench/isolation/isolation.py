"""Times an ordinary stream alone, and then beside a stream of costly work, all on two cores.

The ordinary stream takes one row a step. It is either unconstrained, or opens a new schema every 30
tokens. Both streams send their rows through shared memory.
"""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import numpy as np
import numpy.typing as npt
from probes import running_service
from resume import make_up_vocabulary, read_pieces

import logitd

VOCABULARY = logitd.Vocabulary.named("model")
ROWS = 32
KEYWORDS = [
    *("alpha", "beta", "gamma", "delta", "omega", "sigma"),
    *("kappa", "lambda", "theta", "zeta", "iota", "rho"),
]
Row = npt.NDArray[np.float32]
Constraint = logitd.Grammar | logitd.JsonSchema
# Yields after each request.
Load = Callable[[logitd.Client, Row], Iterator[None]]


def lines(number: int) -> Constraint:
    return logitd.Grammar(f'root ::= line{{1,50}}\nline ::= [^\\n]{{1,{80 + number}}} "\\n"?')


def keywords(number: int) -> Constraint:
    patterns = [{"pattern": keyword} for keyword in KEYWORDS]
    return logitd.JsonSchema({"type": "string", "maxLength": 200 + number, "allOf": patterns})


def ambiguous(number: int) -> Constraint:
    return logitd.Grammar(f'root ::= root root | [a-z ] | "{number}"')


def masks(
    constraint: Callable[[int], Constraint], distinct: bool, client: logitd.Client, row: Row
) -> Iterator[None]:
    logits = client.buffer(ROWS, len(row))
    logits[:] = row
    for first in itertools.count(0, ROWS):
        sequences = [
            client.open(VOCABULARY, seed=seed, constraint=constraint(seed % ROWS * distinct))
            for seed in range(first, first + ROWS)
        ]
        while not any(result.error or result.finish for result in client.step(sequences, logits)):
            yield
        for sequence in sequences:
            sequence.close()
        yield


def open_all(client: logitd.Client, row: Row, sequences: list[logitd.Sequence]) -> None:
    """Waits until each has opened or been refused, and closes it."""
    for sequence in sequences:
        with suppress(logitd.Error):
            client.step([sequence], row[None])
        sequence.close()


def compiles(client: logitd.Client, row: Row) -> Iterator[None]:
    for first in itertools.count(0, ROWS):
        schemas = (
            {"type": "string", "oneOf": [{"pattern": f"k{number}w{each}x"} for each in range(60)]}
            for number in range(first, first + ROWS)
        )
        sequences = [
            client.open(VOCABULARY, constraint=logitd.JsonSchema(schema), wait=False)
            for schema in schemas
        ]
        yield
        open_all(client, row, sequences)


def rebuilds(client: logitd.Client, row: Row) -> Iterator[None]:
    words = np.flatnonzero(row == 0)[:2000].tolist()
    for first in itertools.count(0, ROWS):
        sequences = [
            client.open(VOCABULARY, constraint=ambiguous(number), output=words, wait=False)
            for number in range(first, first + ROWS)
        ]
        yield
        open_all(client, row, sequences)


LOADS: dict[str, Load] = {
    "counted lines": partial(masks, lines, False),
    "counted lines, distinct": partial(masks, lines, True),
    "12 patterns": partial(masks, keywords, False),
    "12 patterns, distinct": partial(masks, keywords, True),
    "ambiguous grammar": partial(masks, ambiguous, True),
    "compiles": compiles,
    "rebuilds": rebuilds,
}


def run_load(name: str, address: str, row: Row, requests: Synchronized[int]) -> None:
    with logitd.Client(address, timeout=600) as client:
        for _ in LOADS[name](client, row):
            requests.value += 1


@contextmanager
def loaded(name: str, address: str, row: Row) -> Iterator[None]:
    """In a process of its own, so that it never holds the measured client's interpreter."""
    context = multiprocessing.get_context("spawn")
    requests = context.Value("q", 0)
    process = context.Process(target=run_load, args=(name, address, row, requests))
    process.start()
    try:
        while requests.value == 0 and process.is_alive():
            time.sleep(0.01)
        yield
        if not process.is_alive():
            raise SystemExit(f"error: the load '{name}' ended early")
    finally:
        process.kill()
        process.join()


def step_times(address: str, row: Row, constrained: bool, seconds: float) -> list[float]:
    """A sequence's first step includes its open."""
    times = []
    with logitd.Client(address) as client:
        logits = client.buffer(1, len(row))
        logits[:] = row
        end = time.perf_counter() + seconds
        while (start := time.perf_counter()) < end:
            key = f"name{time.monotonic_ns()}"
            properties = {key: {"type": "string", "maxLength": 300}}
            schema = {"type": "object", "properties": properties, "required": [key]}
            constraint = logitd.JsonSchema(schema) if constrained else None
            sequence = client.open(VOCABULARY, max_tokens=30, constraint=constraint)
            while not sequence.finish:
                (result,) = client.step([sequence], logits)
                if result.error:
                    raise SystemExit(f"error: an ordinary step failed: {result.error}")
                times.append((now := time.perf_counter()) - start)
                start = now
            sequence.close()
    return times


def wordy_row(vocabulary: Path) -> Row:
    """Logits that favour whole words, so that texts grow long. The last id is the end token."""
    pieces = read_pieces(vocabulary)
    row = np.full(len(pieces) + 1, -8, np.float32)
    row[[token for piece, token in pieces.items() if re.fullmatch(rb" [a-z]{2,9}", piece)]] = 0
    return row


def compare(name: str, address: str, row: Row, seconds: float) -> None:
    kinds = {"unconstrained": False, "schemas": True}
    step_times(address, row, True, seconds / 10)
    alone = {kind: step_times(address, row, kinds[kind], seconds) for kind in kinds}
    for kind, constrained in kinds.items():
        with loaded(name, address, row):
            times = step_times(address, row, constrained, seconds)
        rate, rate_alone = 1 / np.mean(times), 1 / np.mean(alone[kind])
        print(
            f"{name:<25}{kind:<15}{rate_alone:>7,.0f}{rate:>8,.0f}{rate / rate_alone:>6.0%}"
            f"{np.percentile(times, 99) * 1e3:>8.1f}{max(times) * 1e3:>12.1f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench isolation", description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="of each measurement")
    parser.add_argument("--vocabulary", type=Path, help="a .tiktoken file; default: a made-up one")
    parser.add_argument("--load", action="append", choices=LOADS, help="default: all of them")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    print("Steps a second, alone and beside the load\n")
    print(f"{'Load':<25}{'Stream':<15}  Alone  Beside  Kept  p99 ms  Longest ms")
    with tempfile.TemporaryDirectory() as folder:
        vocabulary = options.vocabulary or Path(folder, "made-up.tiktoken")
        if options.vocabulary is None:
            make_up_vocabulary(vocabulary)
        row = wordy_row(vocabulary)
        end = len(row) - 1
        flag = f"--vocabulary=model={vocabulary},eos={end},special={end}"
        for name in options.load or LOADS:
            with running_service(Path(folder), 2, "--memory=2GiB", flag) as service:
                compare(name, service.unix, row, options.seconds)


if __name__ == "__main__":
    main()
