"""Keeps 32 sequences going, each under a schema that is new, and a new stream every few seconds."""

import argparse
import itertools
import random
import string
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from probes import running_service

import logitd

BATCH = 32
STEPS_OF_A_STREAM = 2000
REPORTS = 10


def made_up_word(chance: random.Random) -> str:
    return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 8)))


def made_up_vocabulary(chance: random.Random, size: int) -> logitd.Vocabulary:
    pieces = [b"</s>", *(bytes([byte]) for byte in range(256))]
    while len(pieces) < size:
        text = chance.choice(["", "", " ", '"']) + made_up_word(chance)
        pieces.append((text + chance.choice(["", "", "", '"', '":', '",'])).encode())
    return logitd.Vocabulary.from_pieces(pieces, eos=[0], special=[0])


def made_up_schema(chance: random.Random, depth: int = 0) -> dict[str, object]:
    kind = (
        "object"
        if depth == 0
        else chance.choice(
            ["string", "pattern", "integer", "enum", "array", "object"][: 8 - 2 * depth]
        )
    )
    if kind == "string":
        return {"type": kind, "maxLength": chance.randint(1, 200)}
    if kind == "pattern":
        return {
            "type": "string",
            "pattern": f"^{made_up_word(chance)}[a-z]{{2,{chance.randint(2, 30)}}}$",
        }
    if kind == "integer":
        return {"type": kind, "minimum": 0, "maximum": chance.randrange(10**6)}
    if kind == "enum":
        return {"enum": [made_up_word(chance) for _ in range(4)]}
    if kind == "array":
        return {"type": kind, "items": made_up_schema(chance, depth + 1), "maxItems": 3}
    members = {made_up_word(chance): made_up_schema(chance, depth + 1) for _ in range(3)}
    return {"type": kind, "properties": members, "required": list(members)}


def use_stream(
    address: str, vocabulary: logitd.Vocabulary, rows: NDArray[np.float32], chance: random.Random
) -> int:
    """Returns how many schemas it used. The stream's end frees the last sequences."""
    with logitd.Client(address) as client:

        def open_sequence() -> logitd.Sequence:
            return client.open(
                vocabulary,
                constraint=logitd.JsonSchema(made_up_schema(chance)),
                max_tokens=chance.randint(1, 120),
                frequency_penalty=0.1,
                wait=False,
            )

        logits = client.buffer(*rows.shape)
        logits[:] = rows
        sequences = [open_sequence() for _ in range(BATCH)]
        schemas = BATCH
        for _ in range(STEPS_OF_A_STREAM):
            for index, result in enumerate(client.step(sequences, logits)):
                if result.error:
                    raise result.error
                if result.finish:
                    sequences[index].close()
                    sequences[index] = open_sequence()
                    schemas += 1
    return schemas


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--memory", default="1GiB", help="the service's budget")
    options = parser.parse_args()
    chance = random.Random(0)
    size = 32000
    vocabulary = made_up_vocabulary(chance, size)
    rows = np.random.default_rng(0).normal(0, 3, (BATCH, size)).astype(np.float32)
    with (
        tempfile.TemporaryDirectory() as folder,
        running_service(Path(folder), 2, f"--memory={options.memory}") as service,
    ):
        print("Minute      Tokens   Schemas  Resident, MiB")
        start, schemas, reports = time.monotonic(), 0, 0
        for streams in itertools.count(1):
            schemas += use_stream(service.unix, vocabulary, rows, chance)
            minutes = (time.monotonic() - start) / 60
            if minutes >= options.minutes * (reports + 1) / REPORTS:
                reports += 1
                tokens = streams * STEPS_OF_A_STREAM * BATCH
                resident = service.status_mib("VmRSS")
                print(f"{minutes:>6.1f}{tokens:>12,}{schemas:>10,}{resident:>15.0f}", flush=True)
            if minutes >= options.minutes:
                break


if __name__ == "__main__":
    main()
