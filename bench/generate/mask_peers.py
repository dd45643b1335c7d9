"""llguidance and XGrammar as logits processors. Each compiles its schema once, and untimed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import llguidance
import llguidance.hf
import llguidance.torch
import xgrammar
import xgrammar.contrib.hf

Processor = Callable[[Any, Any], Any]


def xgrammar_maker(tokenizer: Any, size: int, schema: str) -> Callable[[], Processor]:
    """XGrammar has a processor for transformers, which serves one call."""
    words = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=size)
    compiled = xgrammar.GrammarCompiler(words).compile_json_schema(schema)
    return lambda: xgrammar.contrib.hf.LogitsProcessor(compiled)


def llguidance_maker(tokenizer: Any, size: int, schema: str) -> Callable[[], Processor]:
    """llguidance has none. This one is made of its batch calls and its compiled kernel."""
    words = llguidance.hf.from_tokenizer(tokenizer, n_vocab=size)
    start = llguidance.LLMatcher(words, llguidance.LLMatcher.grammar_from_json_schema(schema))
    executor = llguidance.LLExecutor()
    return lambda: _Guidance(start, executor)


class _Guidance:
    def __init__(self, start: Any, executor: Any) -> None:
        self._start, self._executor = start, executor
        self._matchers: list[Any] = []
        self._masks: Any = None

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if self._matchers:
            drawn = list(zip(self._matchers, input_ids[:, -1].tolist(), strict=True))
            if not all(llguidance.torch.consume_token_par(self._executor, drawn)):
                raise RuntimeError("llguidance rejected a token that its mask allowed")
        else:
            self._matchers = [self._start.deep_copy() for _ in scores]
            self._masks = llguidance.torch.allocate_token_bitmask(*scores.shape)
        if len(scores) == 1:
            llguidance.torch.fill_next_token_bitmask(self._matchers[0], self._masks)
        else:
            rows = [(matcher, row) for row, matcher in enumerate(self._matchers)]
            llguidance.torch.fill_next_token_bitmask_par(self._executor, rows, self._masks)
        llguidance.torch.apply_token_bitmask_inplace(scores, self._masks)
        return scores
