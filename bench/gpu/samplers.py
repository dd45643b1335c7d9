"""The device and host time of one sampling step, for logitd and its peers."""

import math
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import cases
import numpy as np
import peers
import torch
from timing import Call, Timing, time_at_best, time_calls

import logitd

WIDTH = 128_256
# Calls in a round. Each has logits of its own, as it would after a forward pass.
INPUTS = 8


class Line(NamedTuple):
    rows: int
    source: str
    case: str
    masked: bool
    logprobs: bool
    read: float
    logitd: Timing
    vllm: Timing
    flashinfer: Timing


def _allowed(width: int) -> Any:
    """Most tokens, as inside a JSON string."""
    return np.random.default_rng(3).random(width) < 0.95


def _inputs(source: Any, rows: int, device: str) -> list[Any]:
    return [
        source[(torch.arange(rows) + first * rows) % len(source)].to(device, torch.bfloat16)
        for first in range(INPUTS)
    ]


def _time_logitd(client: logitd.Client, work: peers.Work, inputs: list[Any]) -> Timing:
    """Through `submit`, so the copy of the plans counts too."""
    settings: Any = work.case.settings | {
        "logprobs": work.alternatives,
        "logit_bias": work.case.biases(work.width),
        "output": work.case.history(work.width),
    }
    if work.bitmask is not None:
        settings["allowed_token_ids"] = np.flatnonzero(_allowed(work.width))
    vocabulary = logitd.Vocabulary.of_size(work.width)
    sequences = [client.open(vocabulary, seed=seed, **settings) for seed in range(work.rows)]
    steps: list[logitd.PendingStep] = []

    def submit(logits: Any) -> object:
        steps.append(client.submit(sequences, logits))
        return steps[-1].tokens

    def collect() -> None:
        while steps:
            for result in steps.pop(0).result():
                if result.error:
                    raise result.error

    timing = time_calls(submit, inputs, collect)
    for sequence in sequences:
        sequence.close()
    return timing


def _time_fastest(calls: list[Call], inputs: list[Any]) -> Timing:
    """A call that this GPU cannot run is reported, and left out."""
    timings = []
    for call in calls:
        try:
            timings.append(time_at_best(call, inputs))
        except (RuntimeError, ValueError) as error:
            warnings.warn(f"a peer's call is left out: {error}", stacklevel=1)
    return min(timings, default=Timing(math.nan, math.nan))


def _time_case(
    client: logitd.Client, case: cases.Case, name: str, source: Any, rows: int, device: str
) -> Iterator[Line]:
    width = source.shape[1]
    words = np.packbits(_allowed(width), bitorder="little")
    bitmask = torch.from_numpy(np.pad(words, (0, -len(words) % 4)).view(np.int32))
    for masked, logprobs in product([False, True], repeat=2):
        inputs = _inputs(source, rows, device)
        work = peers.Work(
            case,
            rows,
            width,
            device,
            bitmask.repeat(rows, 1).to(device) if masked else None,
            int(case.settings.get("logprobs", 0)) if logprobs else None,
        )
        read = _time_fastest([torch.amax, torch.sum], inputs).device
        ours = _time_logitd(client, work, inputs)
        vllm = _time_fastest([peers.vllm_seeded(work)], inputs)
        flashinfer = _time_fastest(peers.flashinfer(work), inputs)
        yield Line(rows, name, case.name, masked, logprobs, read, ours, vllm, flashinfer)


def time_samplers(
    client: logitd.Client, row_counts: list[int], model: str | None, device: str
) -> Iterator[Line]:
    real = torch.from_numpy(cases.model_rows(model)[1])
    for case in (each for each in cases.CASES if each not in cases.FURTHER_CASES):
        sources = {"synthetic": torch.from_numpy(cases.synthetic_rows(WIDTH, case.nucleus))}
        if case.name != "top_p_wide":
            sources["real"] = real
        for (name, source), rows in product(sources.items(), row_counts):
            yield from _time_case(client, case, name, source, rows, device)
