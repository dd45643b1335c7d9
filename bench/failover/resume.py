"""Times from a replica's kill to the answers of the next step, which another replica gives.

That one has just started, so its caches are empty. Rows are bf16, and go inline over TCP.
"""

from __future__ import annotations

import argparse
import base64
import json
import logging
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np

import logitd

PROGRAM = Path(__file__).resolve().parents[2] / "build/logitd"
NAMED = logitd.Vocabulary.named("model")
MADE_UP_SIZE = 128_000
PARAMETERS: logitd.Parameters = {"temperature": 0.8, "top_k": 40, "repetition_penalty": 1.1}


class Case(NamedTuple):
    uploaded: bool
    constrained: bool


CASES = {
    "named vocabulary": Case(uploaded=False, constrained=False),
    "named, a schema each": Case(uploaded=False, constrained=True),
    "uploaded, a schema each": Case(uploaded=True, constrained=True),
}


def make_up_vocabulary(path: Path) -> None:
    chance = random.Random(1)
    pieces = dict.fromkeys(bytes([byte]) for byte in range(256))
    while len(pieces) < MADE_UP_SIZE:
        word = bytes(chance.choices(b"abcdefghijklmnopqrstuvwxyz", k=chance.randint(2, 9)))
        pieces[chance.choice([b"", b" "]) + word] = None
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(p), t) for t, p in enumerate(pieces)))


def read_pieces(path: Path) -> dict[bytes, int]:
    pairs = map(bytes.split, path.read_bytes().splitlines())
    return {base64.b64decode(piece): int(token) for piece, token in pairs}


def document(number: int, length: int) -> tuple[logitd.JsonSchema, bytes]:
    """A schema that no other sequence has, and the start of an instance."""
    properties = {f"id{number}": {"type": "integer"}, "note": {"type": "string"}}
    schema = {"type": "array", "items": {"type": "object", "properties": properties}}
    records = [{f"id{number}": index, "note": "nothing to report"} for index in range(length)]
    return logitd.JsonSchema(schema), json.dumps(records).encode()[:length]


@contextmanager
def replica(vocabulary: Path | None) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    command = [str(PROGRAM), "serve", "--listen=127.0.0.1:0"]
    command += [f"--vocabulary=model={vocabulary}"] if vocabulary else []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            log = ""
            while "listening on" not in (line := process.stderr.readline()):
                log += line
                if not line:
                    raise ValueError(f"the service did not start: {log}")
            yield line.split()[-1], process
        finally:
            process.kill()


def trial(options: argparse.Namespace, case: Case, pieces: dict[bytes, int]) -> tuple[float, float]:
    """Milliseconds of a calm step, and of one after a kill."""
    path = options.vocabulary
    with ExitStack() as stack:
        fleet = dict(stack.enter_context(replica(None if case.uploaded else path)) for _ in "12")
        client = stack.enter_context(logitd.Client(list(fleet)))
        vocabulary = logitd.Vocabulary.from_file(path) if case.uploaded else NAMED
        sequences = []
        for number in range(options.sequences):
            schema, text = document(number, options.history)
            output = [pieces[bytes([byte])] for byte in text]
            constraint = schema if case.constrained else None
            sequences.append(
                client.open(vocabulary, output=output, constraint=constraint, **PARAMETERS)
            )
        noise = np.random.default_rng(1).standard_normal((len(sequences), len(pieces)), np.float32)
        logits = (3 * noise).astype(ml_dtypes.bfloat16)
        client.step(sequences, logits, commit=False)
        started = time.perf_counter()
        calm = client.step(sequences, logits, commit=False)
        killed = time.perf_counter()
        fleet[client.replica].kill()
        resumed = client.step(sequences, logits)
        ended = time.perf_counter()
        if resumed != calm or any(each.error for each in calm) or not client.statistics().moves:
            raise ValueError("the step after the kill is not the calm one from another replica")
    return 1000 * (killed - started), 1000 * (ended - killed)


def measure(options: argparse.Namespace, case: Case) -> dict[str, float]:
    pieces = read_pieces(options.vocabulary)
    calm, resumed = zip(*(trial(options, case, pieces) for _ in range(options.kills)), strict=True)
    return {
        "calm_ms": statistics.median(calm),
        "median_ms": statistics.median(resumed),
        "longest_ms": max(resumed),
    }


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench failover", description=__doc__)
    parser.add_argument("--vocabulary", type=Path, help="a tiktoken file; unset, one is made up")
    parser.add_argument("--sequences", type=positive, default=64)
    parser.add_argument("--history", type=positive, default=1000, help="tokens in each")
    parser.add_argument("--kills", type=positive, default=7, help="for each case")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    logging.getLogger("logitd").setLevel(logging.ERROR)
    try:
        with tempfile.TemporaryDirectory() as folder:
            if options.vocabulary is None:
                options.vocabulary = Path(folder, "made-up.tiktoken")
                make_up_vocabulary(options.vocabulary)
            report = {name: measure(options, case) for name, case in CASES.items()}
    except (OSError, ValueError, logitd.Error) as error:
        sys.exit(f"error: {error}")
    if options.json:
        print(json.dumps(report))
        return
    print(f"{'milliseconds':26}{'a calm step':>14}{'after a kill':>14}{'at most':>14}")
    for name, figures in report.items():
        print(f"{name:26}" + "".join(f"{each:14.0f}" for each in figures.values()))


if __name__ == "__main__":
    main()
