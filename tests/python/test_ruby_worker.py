"""A worker that is made from the .proto files alone gets the Python client's tokens."""

import json
import re
import shlex
import socket
import subprocess

import jsonschema
import numpy as np
import pytest

import logitd
from harness import PATIENCE_SECONDS, ROOT, Server

COUNT = 5
SCHEMA = {
    "type": "array",
    "items": {"type": "string", "minLength": 3, "maxLength": 12},
    "minItems": 4,
    "maxItems": 8,
}


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Runs the manual's commands, in a folder that has nothing else of the checkout."""
    folder = tmp_path_factory.mktemp("ruby")
    (folder / "clients").mkdir()
    for name in ("proto", "clients/ruby"):
        (folder / name).symlink_to(ROOT / name)
    page = (ROOT / "docs/reference/protocol.md").read_text()
    generate, command = re.search(r"^(mkdir .*?)^(ruby .*?)\n```", page, re.M | re.S).groups()
    subprocess.run(["sh", "-ec", generate], cwd=folder, check=True)
    return folder, shlex.split(command)


def start(shell, *arguments):
    folder, command = shell
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pipesize": 4096}
    return subprocess.Popen([*command[:-3], *map(str, arguments)], cwd=folder, bufsize=0, **pipes)


def finish(worker, read_already=b""):
    """Each sequence's tokens and text."""
    printed, complaints = worker.communicate(timeout=PATIENCE_SECONDS)
    assert worker.returncode == 0, complaints
    outputs = {}
    for line in map(json.loads, (read_already + printed).splitlines()):
        assert {part for part, text in line["spans"] if text} <= {"value"}
        outputs.setdefault(line["sequence"], []).append((line["token"], line["text"]))
    return outputs


def python_output(client, seed):
    pieces = [bytes([byte]) for byte in range(256)] + [b""]
    vocabulary = logitd.Vocabulary.from_pieces(pieces, eos=[256])
    constraint = logitd.JsonSchema(SCHEMA)
    results = []
    with client.open(
        vocabulary, seed=seed, temperature=0.8, top_p=0.95, constraint=constraint
    ) as s:
        while not results or results[-1].finish is None:
            row = (np.arange(257) ** 2 + sum(result.token for result in results)) % 32 / 8
            results += client.step([s], row[None].astype(np.float32))
            assert results[-1].error is None
    jsonschema.validate(json.loads("".join(result.text for result in results)), SCHEMA)
    return [(result.token, result.text) for result in results]


@pytest.fixture(scope="module")
def expected(server):
    with server.client() as client:
        return {seed: python_output(client, seed) for seed in range(1, COUNT + 1)}


def test_it_gets_the_python_clients_tokens_and_text(shell, server, expected):
    assert finish(start(shell, json.dumps(SCHEMA), COUNT, server.address)) == expected


@pytest.mark.parametrize("end", [Server.kill, Server.stop])
def test_it_goes_on_with_them_at_another_replica(shell, server, expected, end):
    # The worker prints far more than the pipe holds, so it cannot finish before the replica ends.
    assert sum(map(len, expected.values())) > 200
    with Server("--drain-delay", 0) as first:
        worker = start(shell, json.dumps(SCHEMA), COUNT, first.address, server.address)
        begun = b"".join(worker.stdout.readline() for _ in range(10 * COUNT))
        end(first)
    assert finish(worker, begun) == expected


def test_it_passes_by_a_web_proxy(shell, server, expected, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert finish(start(shell, json.dumps(SCHEMA), 1, server.address)) == {1: expected[1]}


def test_it_reports_a_refusal(shell, server):
    worker = start(shell, '{"type": "word"}', 1, server.address)
    printed, complaints = worker.communicate(timeout=PATIENCE_SECONDS)
    assert (worker.returncode, printed) == (1, b"")
    assert re.match(rb"ERROR_CODE_INVALID_ARGUMENT: .*word", complaints)


def test_the_manuals_command_runs(shell, server):
    schema, count, _ = shell[1][-3:]
    outputs = finish(start(shell, schema, count, server.address))
    assert len(outputs) == int(count)
    for output in outputs.values():
        jsonschema.validate(json.loads("".join(text for _, text in output)), json.loads(schema))


def test_its_values_finish_within_their_budget_or_are_refused(shell, server):
    # The model's likeliest tokens would make this list far too long.
    schema = {"type": "array", "items": {"type": "string"}, "minItems": 300}
    worker = start(shell, json.dumps(schema), 1, server.address)
    lines = list(map(json.loads, worker.communicate(timeout=PATIENCE_SECONDS)[0].splitlines()))
    assert lines[-1]["finish"] == "FINISH_BUDGET"
    jsonschema.validate(json.loads("".join(line["text"] for line in lines)), schema)
    worker = start(shell, json.dumps(schema | {"minItems": 400}), 1, server.address)
    assert b"must_finish needs at least 1201" in worker.communicate(timeout=PATIENCE_SECONDS)[1]
