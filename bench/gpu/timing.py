"""Times calls on the device and on the host, apart from each other."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

Call = Callable[[Any], object]
"""Takes a tensor of logits."""

ROUNDS = 9
WARM_UP_ROUNDS = 3
# Above any GPU's clock rate, so that a sleep lasts at least as long as was meant.
CYCLES_A_MICROSECOND = 3000
LONGEST_SLEEP = 100_000


class Timing(NamedTuple):
    """Medians, in microseconds a call."""

    device: float
    host: float


def _time_round(run: Callable[[], object], calls: int, sleep: float) -> Timing:
    """The stream sleeps while the host queues the calls, so that it never waits for the host."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda.synchronize()
    torch.cuda._sleep(int(sleep * CYCLES_A_MICROSECOND))
    start.record()
    began = time.perf_counter()
    run()
    host = time.perf_counter() - began
    end.record()
    end.synchronize()
    return Timing(start.elapsed_time(end) * 1e3 / calls, host * 1e6 / calls)


def _median(run: Callable[[], object], calls: int, settle: Callable[[], object]) -> Timing:
    rounds, sleep = [], 0.0
    for _ in range(WARM_UP_ROUNDS + ROUNDS):
        rounds.append(_time_round(run, calls, sleep))
        sleep = min(1.5 * calls * rounds[-1].host + 200, LONGEST_SLEEP)
        settle()
    return Timing(*map(statistics.median, zip(*rounds[WARM_UP_ROUNDS:], strict=True)))


def time_calls(call: Call, inputs: Sequence[Any], settle: Callable[[], object] = bool) -> Timing:
    return _median(lambda: [call(each) for each in inputs], len(inputs), settle)


def time_at_best(call: Call, inputs: Sequence[Any]) -> Timing:
    """For a peer: its device time is that from a CUDA graph, where that is less."""
    eager = time_calls(call, inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for each in inputs:
            call(each)
    return Timing(min(eager.device, _median(graph.replay, len(inputs), bool).device), eager.host)
