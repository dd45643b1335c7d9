"""A request's place in its constraint, as SGLang's scheduler sees it.

The scheduler goes through its requests one by one, first to accept each one's token and later to
fill each one's mask. A token is checked here against the mask that it was drawn under, and waits.
The first mask that is then asked for commits all such tokens, and brings all masks, in one call.
"""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Collection
from typing import Any

import numpy as np
from sglang.srt.constrained.base_grammar_backend import BaseGrammarObject
from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend

from logitd._history import common_length
from logitd.client import Client
from logitd.constraints import Constraint
from logitd.errors import Error, ErrorCode
from logitd.vocabulary import Vocabulary

# The token's fault, where other errors are the request's end.
_REJECTIONS = (ErrorCode.TOKEN_REJECTED, ErrorCode.FINISHED, ErrorCode.INVALID_ARGUMENT)


class Masks:
    """What the matchers of one vocabulary share."""

    def __init__(
        self, client: Client, vocabulary: Vocabulary, size: int, ends: Collection[int]
    ) -> None:
        self.client, self.vocabulary, self.size, self.ends = client, vocabulary, size, ends
        self.due: weakref.WeakSet[Matcher] = weakref.WeakSet()
        """Those whose last token waits."""
        ending = np.zeros(-(-size // 32) * 32, bool)
        ending[list(ends) or [0]] = True
        self.of_failure = np.packbits(ending, bitorder="little").view(np.int32)
        """A row must allow some token. Its matcher then refuses that, which fails the request."""

    def refresh(self, first: Matcher) -> None:
        listed = [first, *(each for each in self.due if each is not first and not each.finished)]
        rows = np.empty((len(listed), len(self.of_failure)), np.int32)
        sequences, tokens = [each.sequence for each in listed], [each.waiting for each in listed]
        try:
            errors = [each.error for each in self.client.advance(sequences, tokens, out=rows)]
        except Error as error:
            errors = [error] * len(listed)
        self.due.clear()
        for matcher, row, failure in zip(listed, rows, errors, strict=True):
            matcher.waiting, matcher.mask, matcher.failure = None, row, failure


class Matcher(BaseGrammarObject):  # type: ignore[misc]
    """Only `accept_token` may raise, and only a ValueError: anything else stops the scheduler."""

    allocate_vocab_mask = staticmethod(XGrammarGrammarBackend.allocate_vocab_mask)
    move_vocab_mask = staticmethod(XGrammarGrammarBackend.move_vocab_mask)
    apply_vocab_mask = staticmethod(XGrammarGrammarBackend.apply_vocab_mask)

    def __init__(
        self,
        masks: Masks,
        constraint: Constraint,
        source: str,
        statistics: Any,
        budget: int | None = None,
    ) -> None:
        super().__init__()
        self._masks, self.constraint, self._budget = masks, constraint, budget
        self.source, self.grammar_stats = source, statistics
        self.sequence = masks.client.open(
            masks.vocabulary,
            constraint=constraint,
            wait=False,
            max_tokens=budget,
            must_finish=budget is not None,
        )
        self.current_token: int | None = None
        self.waiting: int | None = None
        """A token that is accepted, and not yet in the sequence."""
        self.mask: Any = None
        """The present one, if it is known."""
        self.failure: Error | None = None

    @property
    def ends(self) -> Collection[int]:
        return self._masks.ends

    def wait(self) -> None:
        self.sequence.wait()

    def copy(self) -> Matcher:
        """At the start of the same constraint."""
        statistics = dataclasses.replace(
            self.grammar_stats, is_cache_hit=True, tree_traversal_time=[]
        )
        return Matcher(self._masks, self.constraint, self.source, statistics, self._budget)

    def within(self, budget: int, constraint: Constraint) -> Matcher:
        """One to take its place, which must finish `constraint`. This waits, and may raise."""
        matcher = Matcher(self._masks, constraint, self.source, self.grammar_stats, budget)
        matcher.wait()
        return matcher

    def first_tokens(self, constraint: Constraint) -> list[int]:
        client = self._masks.client
        with client.open(self._masks.vocabulary, constraint=constraint) as sequence:
            return client.allowed_tokens([sequence])[0]

    def is_terminated(self) -> bool:
        return self.sequence.finish is not None

    def fill_vocab_mask(self, vocab_mask: Any, idx: int) -> None:
        if self.mask is None and self.failure is None:
            self._masks.refresh(self)
        vocab_mask.numpy()[idx] = self._masks.of_failure if self.failure else self.mask

    def accept_token(self, token: int) -> None:
        if not self.is_terminated() and not self.try_accept_tokens([token]):
            cause = self.failure or f"the constraint does not allow token {token} here"
            raise ValueError(f"logitd: {cause}")

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        if self.failure or self.is_terminated():
            return False
        if len(tokens) == 1 and self._may_wait(tokens[0]):
            self.waiting = tokens[0]
            self._masks.due.add(self)
        elif not self._append(tokens):
            return False
        self.mask, self.current_token = None, tokens[-1] if tokens else self.current_token
        return True

    def rollback(self, k: int) -> None:
        if k == 0 or self.failure:
            return
        if self.waiting is not None:
            k -= 1
        self.waiting = self.mask = None
        try:
            if k:
                self.sequence.rewind(k)
        except Error as error:
            self.failure = error
        self._masks.due.discard(self)

    def try_jump_forward(self, _: Any) -> tuple[list[int], str] | None:
        """The whole characters with which every match goes on, if there are any."""
        if self.failure or self.is_terminated() or not self._append([]):
            return None
        try:
            (forced,) = self._masks.client.forced_text([self.sequence])
            text = forced.decode()
        except UnicodeDecodeError as cut:
            text = forced[: cut.start].decode()
        except Error:
            return None
        return ([], text) if text else None

    def jump_forward_str_state(self, helper: tuple[list[int], str]) -> tuple[str, int]:
        return helper[1], -1

    def jump_and_retokenize(self, old: list[int], new: list[int], _: int) -> None:
        shared = common_length(old, new)
        self.rollback(len(old) - shared)
        for token in new[shared:]:
            self.accept_token(token)

    def _may_wait(self, token: int) -> bool:
        """Not a token that could end the output, since the scheduler asks about that at once."""
        masks = self._masks
        if self.mask is None or not masks.ends or token in masks.ends:
            return False
        if self._budget is not None and len(self.sequence.tokens) + 1 == self._budget:
            return False
        return 0 <= token < masks.size and bool(int(self.mask[token // 32]) >> token % 32 & 1)

    def _append(self, tokens: list[int]) -> bool:
        """All or none, after the token that waits."""
        waiting = [] if self.waiting is None else [self.waiting]
        try:
            self.sequence.append([*waiting, *tokens])
        except Error as error:
            if error.code not in _REJECTIONS:
                self.failure = error
            return False
        self.waiting = None
        self._masks.due.discard(self)
        return True
