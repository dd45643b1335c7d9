"""The mask library with the Llama 3 vocabulary, through engine.c."""

import base64
import ctypes
import enum
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import tiktoken

END_TOKEN = 128_001
VOCABULARY_SIZE = 128_256
SPLIT_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LONGEST_WALK = 4000


class KeyOrder(enum.IntEnum):
    REQUIRED = 0
    SCHEMA = 1
    ANY = 2


class Verdict(enum.IntEnum):
    MATCHED = 0
    UNMATCHED = 1
    DEAD_END = 2
    WRONG_MASK = 3
    FAILED = 4


class RefusedError(Exception):
    """The schema does not compile."""


@dataclass(frozen=True)
class Run:
    verdict: Verdict
    tokens: list[int]  # those that were accepted
    message: str


class Keys(ctypes.Structure):
    _fields_ = (
        ("names", ctypes.POINTER(ctypes.c_char_p)),
        ("count", ctypes.c_uint32),
        ("required_count", ctypes.c_uint32),
    )

    @classmethod
    def of(cls, schema: str) -> "Keys":
        required: dict[str, None] = {}
        named: dict[str, None] = {}

        def note(part: dict[str, object]) -> object:
            for keyword, found in (("required", required), ("properties", named)):
                if isinstance(names := part.get(keyword), list | dict):
                    found.update((name, None) for name in names if isinstance(name, str))
            return part

        json.loads(schema, object_hook=note)
        names = [json.dumps(name)[1:-1].encode() for name in required | named]
        return cls((ctypes.c_char_p * len(names))(*names), len(names), len(required))


class Engine:
    def __init__(self, library: Path, vocabulary: Path) -> None:
        self._c = c = ctypes.CDLL(str(library))
        pointer, text = ctypes.c_void_p, ctypes.c_char_p
        number, flag = ctypes.c_uint32, ctypes.c_bool
        c.engine_open.argtypes, c.engine_open.restype = [text, number, number, text], pointer
        c.engine_message.argtypes, c.engine_message.restype = [pointer], text
        c.engine_compile.argtypes, c.engine_compile.restype = [pointer, text, number, flag], pointer
        c.engine_release.argtypes = [pointer]
        c.engine_follow.argtypes = [pointer, pointer, pointer, pointer, number]
        c.engine_wander.argtypes = [pointer, pointer, ctypes.c_uint64, Keys, pointer, pointer]

        message = ctypes.create_string_buffer(1024)
        self._engine = c.engine_open(bytes(vocabulary), END_TOKEN, VOCABULARY_SIZE, message)
        if not self._engine:
            raise ValueError(message.value.decode())
        lines = (line.split() for line in vocabulary.read_bytes().splitlines() if line.strip())
        ranks = {base64.b64decode(piece): int(rank) for piece, rank in lines}
        self._tokenizer = tiktoken.Encoding(
            "llama3", pat_str=SPLIT_PATTERN, mergeable_ranks=ranks, special_tokens={}
        )

    def encode(self, value: object) -> list[int]:
        return self._tokenizer.encode_ordinary(json.dumps(value, ensure_ascii=False))

    def decode(self, tokens: list[int]) -> bytes:
        return self._tokenizer.decode_bytes(tokens)

    @contextmanager
    def compile(self, schema: str, key_order: KeyOrder, *, compact: bool = False) -> Iterator[int]:
        constraint = self._c.engine_compile(self._engine, schema.encode(), key_order, compact)
        if not constraint:
            raise RefusedError(self._message())
        try:
            yield constraint
        finally:
            self._c.engine_release(constraint)

    def follow(self, constraint: int, tokens: list[int], audit_every: int = 0) -> Run:
        """Takes the tokens through their masks, and checks some masks against every token."""
        array = (ctypes.c_uint32 * len(tokens))(*tokens)
        count = ctypes.c_uint32(len(tokens))
        verdict = self._c.engine_follow(
            self._engine, constraint, array, ctypes.byref(count), audit_every
        )
        return Run(Verdict(verdict), tokens[: count.value], self._message())

    def wander(self, constraint: int, seed: int, keys: Keys) -> Run:
        array = (ctypes.c_uint32 * LONGEST_WALK)()
        count = ctypes.c_uint32(LONGEST_WALK)
        verdict = self._c.engine_wander(
            self._engine, constraint, seed, keys, array, ctypes.byref(count)
        )
        return Run(Verdict(verdict), array[: count.value], self._message())

    def _message(self) -> str:
        message: bytes = self._c.engine_message(self._engine)
        return message.decode()
