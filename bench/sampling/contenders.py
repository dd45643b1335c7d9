"""Each contender as a function that makes one pass and returns microseconds a row."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from cases import Case, Logits

Pass = Callable[[], float]

# transformers takes milliseconds a row, so each of its passes goes on through only this many.
TRANSFORMERS_ROWS = 16


def kernel_set(simd: str) -> str:
    timer = subprocess.run([os.environ["LOGITD_BENCH_TIMER"], simd], stdout=subprocess.PIPE)
    if timer.returncode != 0:
        raise SystemExit(timer.returncode)
    return timer.stdout.decode().strip()


def encode(rows: Logits, format: str) -> np.ndarray[Any, Any]:
    return (rows.view(np.uint32) >> 16).astype(np.uint16) if format == "bf16" else rows


@contextmanager
def c_timer(case: Case, rows: Logits, format: str, simd: str) -> Iterator[Callable[[str], Pass]]:
    """Starts timer.c on the rows, and yields a way to get the pass of each of its contenders."""
    count, width = rows.shape
    command = [os.environ["LOGITD_BENCH_TIMER"], simd, format, str(width), str(count)]
    command += [f"{name}={value}" for name, value in case.settings.items()]
    command += [f"seen={token}" for token in case.history(width)]
    command += [f"bias={token}:{value}" for token, value in case.biases(width).items()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as timer:
        requests, answers = timer.stdin, timer.stdout
        assert requests is not None
        assert answers is not None

        def run(contender: str) -> float:
            requests.write(f"{contender}\n".encode())
            requests.flush()
            if answer := answers.readline():
                return float(answer)
            raise SystemExit(f"error: the timer stopped during {contender}, case {case.name}")

        requests.write(encode(rows, format).data)
        yield lambda contender: partial(run, contender)


def transformers_processors(case: Case, width: int) -> Any:
    """Those that `generate` would use. It has no frequency or presence penalty."""
    import transformers

    processors = transformers.LogitsProcessorList()
    if biases := case.biases(width):
        listed = {(token,): value for token, value in biases.items()}
        processors.append(transformers.SequenceBiasLogitsProcessor(listed))
    for name, processor in [
        ("repetition_penalty", transformers.RepetitionPenaltyLogitsProcessor),
        ("temperature", transformers.TemperatureLogitsWarper),
        ("top_k", transformers.TopKLogitsWarper),
        ("top_p", transformers.TopPLogitsWarper),
        ("min_p", transformers.MinPLogitsWarper),
    ]:
        if case.settings.get(name):
            processors.append(processor(case.settings[name]))
    return processors


def transformers_pass(case: Case, rows: Logits, format: str) -> Pass:
    import torch

    torch.set_num_threads(1)
    tensor = torch.from_numpy(encode(rows, format))
    tensor = tensor.view(torch.bfloat16) if format == "bf16" else tensor
    history = torch.tensor([case.history(rows.shape[1]) or [0]])
    processors = transformers_processors(case, rows.shape[1])
    next_row = 0

    def sample() -> None:
        nonlocal next_row
        logits = tensor[next_row : next_row + 1].float()
        next_row = (next_row + 1) % len(rows)
        scores = processors(history, logits)
        if case.settings.get("temperature") == 0:
            scores.argmax(dim=-1)
        else:
            torch.multinomial(scores.softmax(dim=-1), 1)
        if "logprobs" in case.settings:
            logits.log_softmax(dim=-1).topk(int(case.settings["logprobs"]))

    def run() -> float:
        with torch.inference_mode():
            sample()
            start = time.thread_time()
            for _ in range(TRANSFORMERS_ROWS):
                sample()
            return (time.thread_time() - start) * 1e6 / TRANSFORMERS_ROWS

    return run
