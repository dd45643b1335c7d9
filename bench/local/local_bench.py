"""Times a step of logitd.Local beside one of the C library, which has one thread.

Both take the same float32 rows, in turns, and must draw the same tokens. Each reports the drawn
token's logprob, as the Python client does by default.
"""

import argparse
import ctypes
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np
from cases import MAIN_ROWS, Logits, synthetic_rows

import logitd

NUCLEUS = 10
# The temperature, top_k and top_p.
SETTINGS = {"greedy": (0, 0, 1), "top_k": (1, 50, 0.9), "top_p": (1, 0, 0.95)}

Step = Callable[[], object]


def library_step(logits: Logits, settings: tuple[float, int, float]) -> Step:
    library = ctypes.CDLL(os.environ["LOGITD_BENCH_LIBRARY"])
    library.bench_open.restype = library.bench_step.restype = ctypes.c_bool
    sizes = [ctypes.c_size_t] * 2
    library.bench_open.argtypes = [*sizes, ctypes.c_double, ctypes.c_int, ctypes.c_double]
    if not library.bench_open(*logits.shape, *settings):
        sys.exit("error: the C library cannot open the sequences")
    address, tokens = ctypes.c_void_p(logits.ctypes.data), (ctypes.c_int32 * len(logits))()
    return lambda: library.bench_step(address, tokens) and tokens


def local_step(local: logitd.Local, logits: Logits, settings: tuple[float, int, float]) -> Step:
    vocabulary, (temperature, top_k, top_p) = logitd.Vocabulary.of_size(logits.shape[1]), settings
    start = partial(local.open, vocabulary, temperature=temperature, top_k=top_k, top_p=top_p)
    return partial(local.step, [start(seed=row) for row in range(len(logits))], logits)


def race(contestants: list[Step], steps: int) -> list[tuple[float, float]]:
    """The median seconds of each one's steps: on the clock, and of processor time."""
    times = np.empty((steps, len(contestants), 2))
    for turn in times:
        drawn = set()
        for index, step in enumerate(contestants):
            used, start = time.process_time(), time.perf_counter()
            results = step()
            turn[index] = time.perf_counter() - start, time.process_time() - used
            drawn.add(tuple(getattr(each, "token", each) for each in results))  # type: ignore[attr-defined]
        if len(drawn) > 1:
            sys.exit("error: the tokens differ")
    return [(wall, used) for wall, used in np.median(times, axis=0)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench local", description=__doc__)
    parser.add_argument("--rows", type=int, default=64, choices=range(1, 257), metavar="N")
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()
    assert MAIN_ROWS.width is not None
    logits = synthetic_rows(MAIN_ROWS.width, NUCLEUS)[: arguments.rows]
    print(
        "| Settings | Sampler | Microseconds a step | Times the library | Processor time | Times |"
    )
    print("|---|---|--:|--:|--:|--:|")
    with ExitStack() as stack:
        samplers = [stack.enter_context(logitd.Local(threads=n)) for n in (1, None)]
        names = ["C library", *(f"Local(threads={each.info().threads})" for each in samplers)]
        for case, settings in SETTINGS.items():
            steps = [local_step(each, logits, settings) for each in samplers]
            times = race([library_step(logits, settings), *steps], max(arguments.steps, 1))
            for name, (wall, used) in zip(names, times, strict=True):
                print(
                    f"| `{case}` | {name} | {1e6 * wall:,.0f} | {wall / times[0][0]:.2f} "
                    f"| {1e6 * used:,.0f} | {used / times[0][1]:.2f} |"
                )


if __name__ == "__main__":
    main()
