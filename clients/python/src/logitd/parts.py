"""The named parts of an output, as the constraint's machine has read them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

from logitd.v1 import sampler_pb2


class Span(NamedTuple):
    """A stretch of a result's text, which may be empty."""

    part: str
    """The names of the parts that it lies in, outermost first, with "/" between them."""
    text: str


class Part(NamedTuple):
    """A named part of an output."""

    name: str
    text: str
    """With that of the parts inside it."""
    parts: list[Part]
    is_complete: bool
    """Whether it has ended, as opposed to being under way or cut short."""


class Boundary(NamedTuple):
    """One part opens or closes."""

    stretch: int
    """The index of the stretch of text that it lies in."""
    offset: int
    """In that stretch."""
    part: str
    """What is open after it."""


def decode_spans(message: sampler_pb2.Spans, text: str) -> list[Span]:
    encoded, start, spans = text.encode(), 0, []
    for span in message.spans:
        spans.append(Span(span.part, encoded[start : start + span.text_size].decode()))
        start += span.text_size
    return spans


def boundaries_of(spans: list[Span], stretch: int) -> list[Boundary]:
    offset, boundaries = 0, []
    for before, span in pairwise(spans):
        offset += len(before.text)
        boundaries.append(Boundary(stretch, offset, span.part))
    return boundaries


def build_parts(stretches: Iterable[str], boundaries: Iterable[Boundary]) -> list[Part]:
    """The outermost parts."""
    texts = list(stretches)
    text, starts = "".join(texts), [0, *accumulate(map(len, texts))]
    outermost: list[Part] = []
    unclosed: list[tuple[str, int, list[Part]]] = []

    def close(end: int, is_complete: bool) -> None:
        name, start, inner = unclosed.pop()
        siblings = unclosed[-1][2] if unclosed else outermost
        siblings.append(Part(name, text[start:end], inner, is_complete))

    for stretch, offset, path in boundaries:
        # A reader takes no lock, so it may see boundaries whose text it has not.
        if stretch >= len(texts):
            break
        names = path.split("/") if path else []
        if len(names) > len(unclosed):
            unclosed.append((names[-1], starts[stretch] + offset, []))
        else:
            close(starts[stretch] + offset, True)
    while unclosed:
        close(len(text), False)
    return outermost
