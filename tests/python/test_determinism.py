"""Results depend on logit values, parameters, seed and history, and on nothing else."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from decoding import FORMATS, noise
from harness import Server
from logitd import Vocabulary

WIDTH, STEPS = 20_011, 6
SETTINGS = [
    {"temperature": 0},
    {},
    {"temperature": 1.5, "logprobs_at": "adjusted"},
    {"top_k": 50, "top_p": 0.9, "logprobs_at": "final"},
    {"top_p": 0.95, "logprobs_at": "final"},
    {"min_p": 0.05, "logprobs_at": "final"},
    {"allowed_token_ids": range(0, WIDTH, 3), "logprobs_at": "adjusted"},
    {"repetition_penalty": 1.1, "frequency_penalty": 0.5, "logit_bias": {7: 6}, "top_k": 40},
]
EVERY_ROW = list(range(len(SETTINGS)))
# Eighths, which all three formats hold exactly, and which make many ties.
LOGITS = (noise(STEPS * len(SETTINGS), WIDTH) * 8).round().reshape(STEPS, -1, WIDTH) / 8
CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()


def decode(client, batches=(EVERY_ROW,), convert=np.asarray):
    """Every sequence's results, with each step cut into those batches."""
    sequences = [
        client.open(Vocabulary.of_size(WIDTH), seed=seed, logprobs=5, wait=False, **options)
        for seed, options in enumerate(SETTINGS)
    ]
    results = [[] for _ in sequences]
    for logits in LOGITS:
        for batch in batches:
            answers = client.step([sequences[row] for row in batch], convert(logits[batch]))
            for row, answer in zip(batch, answers, strict=True):
                assert answer.error is None
                results[row].append(answer)
    return results


@pytest.fixture(scope="module")
def expected(server):
    with server.client() as client:
        return decode(client)


@pytest.mark.parametrize(
    "batches",
    [[[row] for row in EVERY_ROW], [[5, 2, 7, 0, 3, 6, 1, 4]], [[7, 1, 2], [6, 0, 5, 4, 3]]],
)
def test_the_batch_changes_no_bit(client, expected, batches):
    assert decode(client, batches) == expected


@pytest.mark.parametrize("dtype", FORMATS)
def test_the_format_changes_no_bit(client, expected, dtype):
    assert (LOGITS.astype(dtype) == LOGITS).all()
    assert decode(client, convert=lambda logits: logits.astype(dtype)) == expected


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(np.asfortranarray, id="column-major"),
        pytest.param(lambda rows: np.pad(rows, [(0, 0), (3, 5)])[:, 3:-5], id="strided"),
        pytest.param(lambda rows: rows[::-1].copy()[::-1], id="reversed"),
        pytest.param(lambda rows: np.pad(rows, [(0, 0), (0, 53)], constant_values=99), id="wide"),
        pytest.param(lambda rows: rows.astype(ml_dtypes.bfloat16).repeat(2, 1)[:, ::2], id="gaps"),
    ],
)
def test_the_layout_in_memory_changes_no_bit(client, expected, convert):
    assert decode(client, convert=convert) == expected


@pytest.mark.parametrize("threads", [1, 5])
def test_the_thread_count_changes_no_bit(expected, threads):
    with Server("--threads", threads) as other, other.client() as client:
        assert client.info().threads == threads
        assert decode(client) == expected


@pytest.mark.parametrize(
    ("simd", "flag"), [("scalar", None), ("avx2", "avx2"), ("avx512", "avx512f"), ("neon", "asimd")]
)
def test_the_instruction_set_changes_no_bit(expected, simd, flag):
    if flag is not None and flag not in CPU_FLAGS:
        pytest.skip(f"this CPU has no {simd}")
    with Server("--simd", simd) as other, other.client() as client:
        assert client.info().simd == simd
        assert decode(client) == expected


def test_a_unix_socket_and_small_messages_change_no_bit(expected, tmp_path):
    options = ["--listen", f"unix:{tmp_path}/s", "--max-message-size", WIDTH * 4 * 3]
    with Server(*options) as other, other.client() as client:
        assert decode(client) == expected


def test_without_a_seed_each_sequence_gets_its_own(client):
    sequences = [client.open(Vocabulary.of_size(WIDTH)) for _ in range(4)]
    assert len({sequence.seed for sequence in sequences}) == 4
    replays = [client.open(Vocabulary.of_size(WIDTH), seed=each.seed) for each in sequences]
    assert client.step(replays, LOGITS[0, :4]) == client.step(sequences, LOGITS[0, :4])
