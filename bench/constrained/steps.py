"""Times steps of schema-constrained sequences through the service, beside unconstrained ones.

Both batches get the same logits, which lead them through the same JSON instances, so the constraint
is all that differs. A sequence that finishes is replaced by one whose schema the service has never
seen. The batches take turns, so that a drift in the machine's speed reaches both.
"""

from __future__ import annotations

import argparse
import base64
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np

import logitd

PROGRAM = Path(__file__).resolve().parents[2] / "build/logitd"
SPECIAL_TOKENS = 256
TURN_STEPS = 50
# Far enough above the noise for top-p to keep the instance's token alone.
LEAD = 30
PARAMETERS: logitd.Parameters = {"temperature": 0.8, "top_k": 40, "top_p": 0.9, "seed": 1}


@dataclass
class Job:
    constraint: logitd.JsonSchema
    tokens: list[int]


class Tokenizer:
    """A tiktoken file's tokens, then special ones of which the first is the end token."""

    def __init__(self, path: Path) -> None:
        lines = map(str.split, path.read_text("utf-8-sig").strip().splitlines())
        try:
            self._ids = {base64.b64decode(piece): int(token) for piece, token in lines}
        except ValueError:
            raise ValueError(f"{path} is not a tiktoken file") from None
        self._longest = max(map(len, self._ids))
        self._end = len(self._ids)
        self.size = self._end + SPECIAL_TOKENS
        special = range(self._end, self.size)
        self.vocabulary = logitd.Vocabulary.from_file(path, eos=self._end, special=special)

    def encode(self, text: bytes) -> list[int]:
        """Takes the longest token each time, and ends with the end token."""
        tokens, start = [], 0
        while start < len(text):
            piece = text[start : start + self._longest]
            while piece not in self._ids:
                piece = piece[:-1]
                if not piece:
                    raise ValueError(f"the vocabulary has no token for byte {text[start]}")
            tokens.append(self._ids[piece])
            start += len(piece)
        return [*tokens, self._end]


@contextmanager
def fresh_service(options: argparse.Namespace) -> Iterator[tuple[logitd.Client, int]]:
    """A client of a service with empty caches, and that service's process id."""
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:{folder}/socket"
        command = [str(PROGRAM), "serve", f"--listen={address}", f"--threads={options.threads}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert process.stderr is not None
                line = process.stderr.readline()
                if "listening on" not in line:
                    raise ValueError(f"the service did not start: {line}")
                with logitd.Client(address, transport=options.transport) as client:
                    yield client, process.pid
            finally:
                process.terminate()


def cpu_seconds(pid: int) -> float:
    """Linux gives each process a CPU clock with this id, which has nanoseconds unlike /proc."""
    return time.clock_gettime(~pid << 3 | 2)


def choose_jobs(client: logitd.Client, tokenizer: Tokenizer, corpus: Path, rows: int) -> list[Job]:
    """Schemas in a seeded random order, each with a valid instance that it accepts as written."""
    files = sorted(corpus.rglob("*.json"))
    random.Random(1).shuffle(files)
    jobs: list[Job] = []
    for file in files:
        case = json.loads(file.read_bytes())
        valid = [test["data"] for test in case.get("tests", []) if test["valid"]]
        if not valid:
            continue
        text = json.dumps(valid[0], ensure_ascii=False).encode(errors="replace")
        job = Job(logitd.JsonSchema(case["schema"]), tokenizer.encode(text))
        try:
            client.open(tokenizer.vocabulary, constraint=job.constraint, output=job.tokens).close()
        except logitd.Error as error:
            if error.code.value < 0:
                raise
            continue
        jobs.append(job)
        rows -= len(job.tokens)
        if rows <= 0:
            return jobs
    raise ValueError(f"{corpus} has too few MaskBench files; give another folder, or fewer --steps")


class Batch:
    def __init__(
        self, client: logitd.Client, tokenizer: Tokenizer, jobs: list[Job], size: int, free: bool
    ) -> None:
        self._client, self._vocabulary, self._free = client, tokenizer.vocabulary, free
        self._jobs = iter(jobs)
        self.opened = 0
        self._slots = [self._open() for _ in range(size)]
        for sequence, _ in self._slots:
            sequence.wait()
        self._logits = client.buffer(size, tokenizer.size, ml_dtypes.bfloat16)
        self._logits[:] = np.random.default_rng(1).normal(0, 2, self._logits.shape)
        self.seconds: list[float] = []
        self.cpu_seconds = 0.0

    def take_turn(self, pause: float, pid: int) -> None:
        # The other batch's turn gave this step's masks more time than the pause.
        self._step(pause)
        before = cpu_seconds(pid)
        self.seconds += [self._step(pause) for _ in range(TURN_STEPS)]
        self.cpu_seconds += cpu_seconds(pid) - before

    def _step(self, pause: float) -> float:
        wanted = [next(tokens) for _, tokens in self._slots]
        leaders = (range(len(wanted)), wanted)
        noise, self._logits[leaders] = self._logits[leaders], LEAD
        start = time.perf_counter()
        results = self._client.step([sequence for sequence, _ in self._slots], self._logits)
        end = time.perf_counter()
        self._logits[leaders] = noise
        for row, result in enumerate(results):
            if result.token != wanted[row]:
                raise ValueError(f"a row got {result}, and not the instance's token {wanted[row]}")
            if result.finish:
                self._slots[row][0].close()
                self._slots[row] = self._open()
        time.sleep(max(0, end + pause - time.perf_counter()))
        return end - start

    def _open(self) -> tuple[logitd.Sequence, Iterator[int]]:
        job = next(self._jobs, None)
        if job is None:
            raise ValueError("the instances ran out")
        self.opened += 1
        constraint = None if self._free else job.constraint
        sequence = self._client.open(
            self._vocabulary, constraint=constraint, wait=False, **PARAMETERS
        )
        return sequence, iter(job.tokens)

    def figures(self) -> dict[str, float]:
        return {
            "step_p50_ms": 1e3 * float(np.median(self.seconds)),
            "step_mean_ms": 1e3 * float(np.mean(self.seconds)),
            "step_p99_ms": 1e3 * float(np.percentile(self.seconds, 99)),
            "service_cpu_ms": 1e3 * self.cpu_seconds / len(self.seconds),
        }


def measure(options: argparse.Namespace) -> tuple[Batch, Batch]:
    tokenizer = Tokenizer(options.vocabulary)
    turns = -(-options.steps // TURN_STEPS)
    print("==> Choosing schemas", file=sys.stderr)
    with fresh_service(options) as (client, _):
        # Half as much again, and more, for the instances that are unfinished at the end.
        rows = options.sequences * (turns * TURN_STEPS * 3 // 2 + 2000)
        jobs = choose_jobs(client, tokenizer, options.corpus, rows)
    print("==> Timing steps", file=sys.stderr)
    with fresh_service(options) as (client, pid):
        free, constrained = (
            Batch(client, tokenizer, jobs, options.sequences, f) for f in (True, False)
        )
        for _ in range(turns):
            free.take_turn(options.pause / 1e3, pid)
            constrained.take_turn(options.pause / 1e3, pid)
    return free, constrained


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench constrained", description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a folder of MaskBench files")
    parser.add_argument("--vocabulary", type=Path, required=True, help="a tiktoken file")
    parser.add_argument("--sequences", type=positive, default=32)
    parser.add_argument("--steps", type=positive, default=1000, help="for each batch")
    parser.add_argument("--pause", type=positive, default=5, help="milliseconds between steps")
    # The other processors are the client's, as they would be the engine's.
    half = max(1, len(os.sched_getaffinity(0)) // 2)
    parser.add_argument("--threads", type=positive, default=half, help="the service's")
    parser.add_argument("--transport", choices=["shared", "inline"], default="shared")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    try:
        free, constrained = measure(options)
    except (OSError, ValueError, logitd.Error) as error:
        sys.exit(f"error: {error}")
    base, with_schemas = free.figures(), constrained.figures()
    ratios = {name: with_schemas[name] / base[name] for name in base}
    if options.json:
        print(json.dumps({"unconstrained": base, "constrained": with_schemas, "ratio": ratios}))
        return
    print(f"{len(free.seconds)} steps of {options.sequences} rows, {constrained.opened} schemas\n")
    print(f"{'':16}{'unconstrained':>15}{'constrained':>15}{'ratio':>8}")
    for name, ratio in ratios.items():
        print(f"{name:16}{base[name]:15.2f}{with_schemas[name]:15.2f}{ratio:8.2f}")


if __name__ == "__main__":
    main()
