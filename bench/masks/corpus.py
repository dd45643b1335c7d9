"""MaskBench's schemas and instances, and the vocabulary that spells them."""

import argparse
import base64
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# Llama 3's.
SPLIT_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPECIAL_TOKENS = 256


@dataclass(frozen=True)
class Vocabulary:
    """A tiktoken file's tokens, and then special ones, of which the second is the end token."""

    path: Path
    pieces: list[bytes]

    @classmethod
    def read(cls, path: Path) -> "Vocabulary":
        pieces: list[bytes] = []
        for line in path.read_text("utf-8-sig", errors="replace").strip().splitlines():
            piece, _, rank = line.strip().partition(" ")
            if rank != str(len(pieces)):
                raise ValueError(f"{path} is not a tiktoken file: see line {len(pieces) + 1}")
            pieces.append(base64.b64decode(piece))
        return cls(path, pieces)

    @property
    def size(self) -> int:
        return len(self.pieces) + SPECIAL_TOKENS

    @property
    def end_token(self) -> int:
        return len(self.pieces) + 1

    @property
    def ranks(self) -> dict[bytes, int]:
        return {piece: rank for rank, piece in enumerate(self.pieces)}

    def encoder(self) -> Callable[[str], list[int]]:
        import tiktoken

        encode: Callable[[str], list[int]] = tiktoken.Encoding(
            "vocabulary", pat_str=SPLIT_PATTERN, mergeable_ranks=self.ranks, special_tokens={}
        ).encode_ordinary
        return encode


def add_vocabulary_argument(parser: argparse.ArgumentParser) -> None:
    def read(path: str) -> Vocabulary:
        try:
            return Vocabulary.read(Path(path))
        except (OSError, ValueError) as error:
            raise argparse.ArgumentTypeError(error) from error

    parser.add_argument(
        "--vocabulary", type=read, required=True, metavar="FILE", help="a tiktoken file"
    )


@dataclass(frozen=True)
class Instance:
    tokens: list[int]  # the last is the end token
    valid: bool


@dataclass(frozen=True)
class Case:
    name: str
    schema: str
    instances: list[Instance]


def read_cases(corpus: Path, every: int, vocabulary: Vocabulary) -> list[Case]:
    paths = sorted(corpus.rglob("*.json"))[::every]
    if not paths:
        raise ValueError(f"{corpus} is not a folder of MaskBench's .json files")
    encode = vocabulary.encoder()

    def spell(data: object) -> list[int]:
        text = json.dumps(data, ensure_ascii=False)
        return [*encode(text), vocabulary.end_token]

    # A schema that came twice would be found in an engine's cache, so only its first file counts.
    cases: dict[str, Case] = {}
    for path in paths:
        try:
            file = json.loads(path.read_bytes())
            instances = [Instance(spell(t["data"]), t["valid"]) for t in file.get("tests", [])]
            schema = json.dumps(file["schema"])
            cases.setdefault(schema, Case(path.stem, schema, instances))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a MaskBench file: {error!r}") from error
    return list(cases.values())
