"""What the service answers, read from its packed columns."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice, repeat
from typing import Any, Literal, NamedTuple

from logitd.errors import Error
from logitd.parts import Span, decode_spans
from logitd.v1 import catalog_pb2, sampler_pb2, vocabulary_pb2

Finish = Literal["stop", "length", "budget"]
ItemIds = list[int] | list[str]

# A later service may know more ways to finish.
FINISHES: dict[int, Finish | None] = defaultdict(
    lambda: "stop",
    {
        sampler_pb2.FINISH_UNSPECIFIED: None,
        sampler_pb2.FINISH_LENGTH: "length",
        sampler_pb2.FINISH_BUDGET: "budget",
    },
)
_OCCASIONAL = ("spans", "items", "entropy", "token_logprobs", "kept", "kept_count", "checkpoint")
_NO_DETAILS = sampler_pb2.Details()


class Alternative(NamedTuple):
    """One of a row's likeliest tokens."""

    token: int
    piece: bytes
    logprob: float


class Columns:
    """A reply's details. Most callers read few of them, so each is unpacked on its first use."""

    def __init__(self, rows: sampler_pb2.RowResults) -> None:
        self.rows = rows

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_columns, (self.rows.SerializeToString(),)

    @cached_property
    def pieces(self) -> list[bytes]:
        return _cut(self.rows.pieces, self.rows.piece_sizes)

    @cached_property
    def logprobs(self) -> list[float]:
        return self.rows.logprobs[:]

    @cached_property
    def ranks(self) -> list[int]:
        return self.rows.ranks[:]

    @cached_property
    def tops(self) -> list[list[Alternative]]:
        rows = self.rows
        pieces = _cut(rows.top_pieces, rows.top_piece_sizes)
        alternatives = map(Alternative, rows.top_tokens[:], pieces, rows.top_logprobs[:])
        return [list(islice(alternatives, length)) for length in rows.top_counts[:]]

    @cached_property
    def items(self) -> list[ItemIds]:
        rows, zeros = self.rows, [0] * len(self.rows.rows)
        integers, strings = iter(rows.items[:]), iter(rows.item_strings[:])
        counts = zip(rows.item_counts or zeros, rows.item_string_counts or zeros, strict=True)
        return [list(islice(integers, i)) if i else list(islice(strings, s)) for i, s in counts]


class Result:
    """The answer to one row: a token, or else an error."""

    __slots__ = ("_columns", "_index", "_scored", "error", "finish", "matches", "text", "token")

    def __init__(
        self,
        token: int | None = None,
        text: str = "",
        finish: Finish | None = None,
        matches: bool = False,
        columns: Columns | None = None,
        index: int = 0,
        scored: bool = False,
        error: Error | None = None,
    ) -> None:
        self.token = token
        self.text = text
        """The new text that is safe to show."""
        self.finish = finish
        self.matches = matches
        """Whether the text is now a whole match of the constraint; True without one."""
        self.error = error
        self._columns = columns
        self._index = index
        self._scored = scored

    @property
    def piece(self) -> bytes:
        """The token's own bytes, which need not be whole characters."""
        return self._columns.pieces[self._index] if self._columns else b""

    @property
    def logprob(self) -> float | None:
        return self._columns.logprobs[self._index] if self._columns and self._scored else None

    @property
    def rank(self) -> int | None:
        """None without logprobs, and for a token outside a sparse row's top N."""
        return self._columns.ranks[self._index] or None if self._columns else None

    @property
    def top(self) -> list[Alternative]:
        return self._columns.tops[self._index] if self._columns else []

    @property
    def items(self) -> ItemIds:
        """At a finish on a catalog's tuple, the ids of the items that have it, ascending."""
        return self._columns.items[self._index] if self._columns and self.finish else []

    @property
    def spans(self) -> list[Span]:
        """Its text by part, if the constraint names any.

        The first goes on in the part that was open. Before each other, one part opens or closes.
        """
        spans = self._columns.rows.spans if self._columns else None
        return decode_spans(spans[self._index], self.text) if spans else []

    @property
    def entropy(self) -> float | None:
        """In nats, of the distribution that the logprobs describe."""
        return self._details.entropy if self._details.HasField("entropy") else None

    @property
    def token_logprobs(self) -> list[float]:
        """One for each of `logprob_token_ids`."""
        return self._details.token_logprobs[:]

    @property
    def kept(self) -> list[int]:
        """The tokens that the draw chose among, ascending; of too many, the likeliest."""
        return self._details.kept[:]

    @property
    def kept_count(self) -> int | None:
        return self._details.kept_count or None

    @property
    def checkpoint(self) -> bytes:
        """Mirostat's state after this draw."""
        return self._details.checkpoint

    @property
    def _details(self) -> sampler_pb2.Details:
        details = self._columns.rows.details if self._columns else None
        return details[self._index] if details else _NO_DETAILS

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self._fields() == other._fields()

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self._fields().items())
        return f"Result({', '.join(shown)})"

    def _fields(self) -> dict[str, object]:
        names = ("token", "piece", "text", "logprob", "rank", "top", "finish", "matches", "error")
        asked = (name for name in _OCCASIONAL if getattr(self, name) not in (None, [], b""))
        return {name: getattr(self, name) for name in (*names, *asked)}


@dataclass(kw_only=True)
class Statistics:
    """What a client has sent and received."""

    rows: int = 0
    """Each counts once, however it went."""
    drawn_rows: int = 0
    """Drawn on a GPU, so that their logits did not travel."""
    shared_rows: int = 0
    sparse_rows: int = 0
    resent_rows: int = 0
    """Sent again whole: rows that settled nothing or found no room, and those behind them."""
    moves: int = 0
    """New streams after the first, for a failover or to rebalance."""
    sent_bytes: int = 0
    """Of messages, without gRPC's framing."""
    received_bytes: int = 0


@dataclass(frozen=True, kw_only=True)
class VocabularyInfo:
    """A vocabulary that the service holds."""

    hash: bytes
    size: int
    eos: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class CatalogInfo:
    """One version of a catalog."""

    hash: bytes
    item_count: int
    longest: int
    """The length of its longest tuple."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The largest inputs that the service takes. sampler.proto describes each."""

    message_size: int
    width: int
    rows: int
    sequences: int
    history: int
    top_logprobs: int
    planned_draft: int


@dataclass(frozen=True, kw_only=True)
class Info:
    """What the service says of itself."""

    version: str
    simd: str
    threads: int
    limits: Limits
    vocabularies: dict[str, VocabularyInfo]
    catalogs: dict[str, CatalogInfo]


def decode_results(rows: sampler_pb2.RowResults, scored: list[bool]) -> Iterator[Result]:
    """Those that got a token. `scored` says of each whether it asked for logprobs."""
    # A slice makes a list in one call, which is twice as fast as iterating over the column.
    return map(
        Result,
        rows.tokens[:],
        map(bytes.decode, _cut(rows.texts, rows.text_sizes)),
        map(FINISHES.__getitem__, rows.finishes[:]),
        rows.matches[:],
        repeat(Columns(rows)),
        count(),
        scored,
    )


def decode_wanted(rows: sampler_pb2.RowResults) -> list[list[int]]:
    """For each row that got a token, those that its sequence's next sparse row should list."""
    tokens = iter(rows.wanted_tokens[:])
    return [list(islice(tokens, length)) for length in rows.wanted_counts or [0] * len(rows.rows)]


def _cut(data: bytes, sizes: Sequence[int]) -> list[bytes]:
    return list(map(io.BytesIO(data).read, sizes[:]))


def _load_columns(encoded: bytes) -> Columns:
    return Columns(sampler_pb2.RowResults.FromString(encoded))


def decode_vocabulary(info: vocabulary_pb2.VocabularyInfo) -> VocabularyInfo:
    return VocabularyInfo(hash=info.hash, size=info.size, eos=tuple(info.end_tokens))


def decode_catalog(info: catalog_pb2.CatalogInfo) -> CatalogInfo:
    return CatalogInfo(hash=info.hash, item_count=info.item_count, longest=info.longest)


def decode_info(info: sampler_pb2.GetInfoResponse) -> Info:
    limits = Limits(**{name: getattr(info.limits, name) for name in Limits.__annotations__})
    return Info(
        version=info.version,
        simd=info.simd,
        threads=info.threads,
        limits=limits,
        vocabularies={each.name: decode_vocabulary(each) for each in info.vocabularies},
        catalogs={each.name: decode_catalog(each) for each in info.catalogs},
    )
