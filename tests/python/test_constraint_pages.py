"""The examples and the formats on the pages about constraints and vocabularies."""

import hashlib
import re
import shlex
import struct
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE_SECONDS, PROGRAM, ROOT, Server, clean_environment
from logitd import Catalog, Vocabulary
from manual import check_examples


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL))


def run_console(page):
    """Runs each `$` line in the current folder. What `cat` shows is written instead."""
    steps = re.findall(r"^\$ (.*)\n((?:[^$\n].*\n)*)", blocks(page, "console"), re.MULTILINE)
    assert steps
    for command, shown in steps:
        if command.startswith("cat "):
            Path(command.removeprefix("cat ")).write_text(shown)
            continue
        done = subprocess.run(
            ["bash", "-c", f'logitd() {{ "$0" "$@"; }}; {command}', PROGRAM],
            env=clean_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )
        assert done.stdout == shown, command


def servers(page):
    return [shlex.split(line)[2:] for line in blocks(page, "sh").splitlines()]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_constraints_force_what_the_page_shows(server, capsys):
    check_examples("docs/reference/constraints.md", server, capsys)


@pytest.mark.parametrize(
    "page", ["commands.md", "json-schema.md", "json-output.md", "regex.md", "grammar.md"]
)
def test_the_commands_print_what_the_page_shows(page):
    run_console(f"reference/{page}")


def test_the_catalog_that_the_page_builds_is_served():
    run_console("guides/catalogs.md")
    (flags,) = servers("guides/catalogs.md")
    with Server(*flags) as own, own.client() as client:
        sequence = client.open(Vocabulary.of_size(8), constraint=Catalog.named("shop"))
        sequence.append([1, 4, 5])
        assert sequence.items == [12]


def test_a_catalog_file_is_laid_out_as_documented():
    run_console("guides/catalogs.md")
    file = Path("catalogs/shop.catalog").read_bytes()
    magic, _, *header = struct.unpack_from("<8sQ4IQ", file)
    assert (magic, *header) == (b"LOGITDCT", 1, 2, 2, 3, 6)
    content = struct.pack("<q4Iq4I", 10, 3, 1, 2, 3, 12, 3, 1, 4, 5)
    arrays = struct.pack("<2q2I6H", 10, 12, 0, 1, 1, 2, 3, 1, 4, 5)
    assert file[40:] == hashlib.sha256(content).digest() + arrays


def test_the_vocabulary_flags_load_a_folder_and_a_tiktoken_file():
    folder = Path("models/SmolLM2-135M-Instruct")
    folder.mkdir(parents=True)
    samples = ROOT / "tests/mask/fuzz/seeds/tokenizer"
    (folder / "tokenizer.json").symlink_to(samples / "byte_level.json")
    Path("tokenizer.model").symlink_to(samples / "ranks.tiktoken")
    first, second = servers("reference/vocabularies.md")
    with Server(*first, *second) as own, own.client() as client:
        loaded = client.info().vocabularies
    assert loaded["smol"].size == 10
    assert (loaded["llama3"].size, loaded["llama3"].eos) == (128256, (128001, 128008, 128009))


def test_a_vocabulary_is_hashed_as_the_protocol_says(client):
    def hash_of(vocabulary):
        return client.open(vocabulary).wait().hash

    with_text = struct.pack("<3I3B3I", 3, 1, 1, 0, 1, 2, 2, 6, 6) + b"ab</s>"
    vocabulary = Vocabulary.from_pieces([b"ab", b"</s>"], eos=[1], size=3)
    assert hash_of(vocabulary) == hashlib.sha256(with_text).digest()
    bare = struct.pack("<3I2B", 2, 1, 0, 1, 0)
    assert hash_of(Vocabulary.of_size(2, eos=[0])) == hashlib.sha256(bare).digest()
