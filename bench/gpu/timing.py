"""Times calls on the device and on the host, apart from each other."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

Call = Callable[[Any], object]
"""Takes a tensor of logits."""

ROUNDS = 9
# Tens of milliseconds, which is longer than the host takes to queue a round.
SLEEP_CYCLES = 100_000_000


class Timing(NamedTuple):
    """Medians, in microseconds a call."""

    device: float
    host: float


def _time_round(run: Callable[[], object], calls: int) -> Timing:
    """The stream sleeps while the host queues the calls, so that it never waits for the host."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda.synchronize()
    torch.cuda._sleep(SLEEP_CYCLES)
    start.record()
    began = time.perf_counter()
    run()
    host = time.perf_counter() - began
    end.record()
    end.synchronize()
    return Timing(start.elapsed_time(end) * 1e3 / calls, host * 1e6 / calls)


def _median(run: Callable[[], object], calls: int, settle: Callable[[], object]) -> Timing:
    rounds = []
    for _ in range(ROUNDS + 2):
        rounds.append(_time_round(run, calls))
        settle()
    return Timing(*map(statistics.median, zip(*rounds[2:], strict=True)))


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
