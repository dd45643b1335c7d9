"""Times one engine, in a process that it has to itself."""

import gc
import multiprocessing
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter_ns
from typing import TypeVar

import numpy as np
from corpus import SPECIAL_TOKENS, Case, Instance, Vocabulary

from engines import BYTES, ENGINES, Bitmask, Matcher, RefusedError

Result = TypeVar("Result")


@dataclass
class Outcome:
    """Times are in nanoseconds, with the binding's. Steps are listed by instance."""

    failure: str | None = None
    first: int = 0
    cold: list[list[int]] = field(default_factory=list)
    warm: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True)
class Costs:
    preparation: int  # nanoseconds
    binding: int  # nanoseconds a step
    peak_memory: int  # bytes above those in use before the vocabulary was prepared


def memory(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024


def bitmask_of(size: int) -> Bitmask:
    return np.zeros(-(-size // 32), np.int32)


def time_idle_step(matcher: Matcher) -> int:
    fill, commit = matcher
    times = []
    for _ in range(2000):
        start = perf_counter_ns()
        fill()
        filled = perf_counter_ns()
        checked = perf_counter_ns()
        commit(97)
        times.append(perf_counter_ns() - checked + filled - start)
    return statistics.median_low(times)


class Worker:
    def __init__(self, name: str, path: Path) -> None:
        self.engine = ENGINES[name]()
        vocabulary = Vocabulary.read(path)
        small = bitmask_of(len(BYTES) + SPECIAL_TOKENS)
        self.binding = time_idle_step(self.engine.idle(small))
        self.bitmask = bitmask_of(vocabulary.size)
        gc.disable()

        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        self.memory_before = memory("VmRSS")
        start = perf_counter_ns()
        self.engine.prepare(vocabulary, self.bitmask)
        self.preparation = perf_counter_ns() - start

    def costs(self) -> Costs:
        return Costs(self.preparation, self.binding, memory("VmHWM") - self.memory_before)

    def follow(self, matcher: Matcher, instance: Instance) -> list[int]:
        """The time of each step, up to the first token that the mask lacks."""
        fill, commit = matcher
        words = self.bitmask.data
        times = []
        for token in instance.tokens:
            start = perf_counter_ns()
            fill()
            filled = perf_counter_ns()
            if not words[token >> 5] >> (token & 31) & 1:
                break
            checked = perf_counter_ns()
            commit(token)
            times.append(perf_counter_ns() - checked + filled - start)
        return times

    def measure(self, case: Case) -> Outcome:
        start = perf_counter_ns()
        try:
            matcher = self.engine.compile(case.schema)
        except RefusedError as error:
            return Outcome(f"refused: {error}")
        matcher.fill()
        outcome = Outcome(first=perf_counter_ns() - start)
        for instance in case.instances:
            times = self.follow(self.engine.start(), instance)
            if (len(times) == len(instance.tokens)) != instance.valid:
                return Outcome(
                    "rejected a valid instance" if instance.valid else "accepted an invalid one"
                )
            outcome.cold.append(times)
        outcome.warm = [self.follow(self.engine.start(), instance) for instance in case.instances]
        return outcome


def in_new_process(task: Callable[[], Result]) -> Result:
    """So that every cache starts empty."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(task)


worker: Worker


def start(name: str, vocabulary: Path) -> None:
    global worker
    worker = Worker(name, vocabulary)


def measure(case: Case) -> tuple[Outcome, Costs]:
    outcome = worker.measure(case)
    worker.engine.finish()
    return outcome, worker.costs()
