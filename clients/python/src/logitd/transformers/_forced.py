"""Drafts the text that a constraint forces, or all but forces.

Appending that text would fix one way to cut it into tokens, and the model may prefer another. As a
draft it takes one forward pass if the model agrees, and the model's own tokens win if it does not.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from logitd.constraints import Constraint
from logitd.results import Result
from logitd.transformers._next_key import NextKey

# Each drafted token takes a row of logits.
_MOST_TOKENS = 32
_MOST_BYTES = 16 * _MOST_TOKENS


class ForcedText:
    """Follows one row. `size` is that of the model's vocabulary."""

    def __init__(self, constraint: Constraint, tokenizer: Any, size: int) -> None:
        self._next_key, self._size = NextKey(constraint), size
        # transformers' wrapper would reset the padding that another thread has just set.
        self._tokenizer = getattr(tokenizer, "backend_tokenizer", tokenizer)
        self._last_piece = b""

    def read(self, results: Iterable[Result]) -> None:
        for result in results:
            self._last_piece = result.piece
            self._next_key.read(result.piece)

    def draft(self, forced: bytes) -> list[int]:
        """`forced` is what the constraint now forces."""
        guess = self._next_key.guess()
        text = (guess if guess.startswith(forced) else forced)[:_MOST_BYTES].decode(errors="ignore")
        if not text:
            return []
        # Text is cut differently at its start, where some tokenizers also add a space. So it is
        # put after the last token, or after another if it would merge with that one.
        for before in (self._last_piece.decode(errors="ignore"), "\n", "0"):
            head, whole = self._encode(before), self._encode(before + text)
            if head and whole[: len(head)] == head:
                return [token for token in whole[len(head) :] if token < self._size][:_MOST_TOKENS]
        return []

    def _encode(self, text: str) -> list[int]:
        encoded = self._tokenizer.encode(text, add_special_tokens=False)
        return list(getattr(encoded, "ids", encoded))
