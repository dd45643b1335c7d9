"""What the service answers, read from its packed columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, islice, pairwise
from typing import Literal, NamedTuple

from logitd.errors import Error, decode_error
from logitd.v1 import sampler_pb2, vocabulary_pb2

Finish = Literal["stop", "length"]

FINISHES: dict[int, Finish] = {sampler_pb2.FINISH_STOP: "stop", sampler_pb2.FINISH_LENGTH: "length"}


class Alternative(NamedTuple):
    """One of a row's likeliest tokens."""

    token: int
    piece: bytes
    logprob: float


@dataclass(slots=True)
class Result:
    """The answer to one row: a token, or else an error."""

    token: int | None = None
    piece: bytes = b""
    """The token's own bytes, which need not be whole characters."""
    text: str = ""
    """The new text that is safe to show."""
    logprob: float | None = None
    rank: int | None = None
    top: list[Alternative] = field(default_factory=list)
    finish: Finish | None = None
    matches: bool = False
    """Whether the text is now a whole match of the constraint; True without one."""
    error: Error | None = None


@dataclass(frozen=True)
class VocabularyInfo:
    """A vocabulary that the service holds."""

    hash: bytes
    size: int
    eos: tuple[int, ...]


@dataclass(frozen=True)
class Limits:
    """The largest inputs that the service takes. sampler.proto describes each."""

    message_size: int
    width: int
    rows: int
    sequences: int
    history: int
    top_logprobs: int


@dataclass(frozen=True)
class Info:
    """What the service says of itself."""

    version: str
    simd: str
    threads: int
    limits: Limits
    vocabularies: dict[str, VocabularyInfo]


def decode_rows(rows: sampler_pb2.RowResults) -> list[tuple[int, Result]]:
    """Each result with its row's index, in the order of the rows."""
    top_pieces = _cut(rows.top_pieces, rows.top_piece_sizes)
    alternatives = map(Alternative, rows.top_tokens, top_pieces, rows.top_logprobs)
    ranks = [rank or None for rank in rows.ranks]
    results = map(
        Result,
        rows.tokens,
        _cut(rows.pieces, rows.piece_sizes),
        map(bytes.decode, _cut(rows.texts, rows.text_sizes)),
        [logprob if rank else None for logprob, rank in zip(rows.logprobs, ranks, strict=True)],
        ranks,
        [list(islice(alternatives, count)) for count in rows.top_counts],
        map(FINISHES.get, rows.finishes),
        rows.matches,
    )
    answers = list(zip(rows.rows, results, strict=True))
    answers += [(failed.row, Result(error=decode_error(failed.error))) for failed in rows.errors]
    return sorted(answers, key=lambda answer: answer[0])


def _cut(data: bytes, sizes: Iterable[int]) -> Iterator[bytes]:
    return (data[start:end] for start, end in pairwise(accumulate(sizes, initial=0)))


def decode_vocabulary(info: vocabulary_pb2.VocabularyInfo) -> VocabularyInfo:
    return VocabularyInfo(info.hash, info.size, tuple(info.end_tokens))


def decode_info(info: sampler_pb2.GetInfoResponse) -> Info:
    limits = Limits(**{name: getattr(info.limits, name) for name in Limits.__annotations__})
    vocabularies = {each.name: decode_vocabulary(each) for each in info.vocabularies}
    return Info(info.version, info.simd, info.threads, limits, vocabularies)
