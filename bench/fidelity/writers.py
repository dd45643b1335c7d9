"""Each engine with its defaults, as something that picks an answer's likeliest allowed token."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import llguidance
import llguidance.hf
import llguidance.torch
import xgrammar
from questions import Question

import logitd
from logitd.worker import vocabulary_of

# Takes the next row of logits. Gives None if the engine has failed.
Writer = Callable[[Any], int | None]
Engine = Callable[[Question], Writer]


def free_engine() -> Engine:
    return lambda _: lambda logits: int(logits.argmax())


def logitd_engine(model: Any, tokenizer: Any, client: logitd.Client) -> Engine:
    vocabulary = vocabulary_of(model, tokenizer)

    def start(question: Question) -> Writer:
        constraint = (
            logitd.JsonSchema(question.schema) if question.schema else logitd.Regex(question.regex)
        )
        sequence = client.open(vocabulary, constraint=constraint, temperature=0)
        return lambda logits: client.step([sequence], logits[None])[0].token

    return start


def xgrammar_engine(model: Any, tokenizer: Any) -> Engine:
    size = model.config.vocab_size
    words = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=size)
    compiler = xgrammar.GrammarCompiler(words)
    mask = xgrammar.allocate_token_bitmask(1, size)

    def start(question: Question) -> Writer:
        matcher = xgrammar.GrammarMatcher(
            compiler.compile_json_schema(json.dumps(question.schema))
            if question.schema
            else compiler.compile_regex(question.regex)
        )

        def write(logits: Any) -> int | None:
            matcher.fill_next_token_bitmask(mask)
            token = _likeliest(logits, mask)
            return token if matcher.accept_token(token) else None

        return write

    return start


def llguidance_engine(model: Any, tokenizer: Any) -> Engine:
    size = model.config.vocab_size
    words = llguidance.hf.from_tokenizer(tokenizer, n_vocab=size)
    mask = llguidance.torch.allocate_token_bitmask(1, size)

    def start(question: Question) -> Writer:
        matcher = llguidance.LLMatcher(
            words,
            llguidance.LLMatcher.grammar_from_json_schema(question.schema)
            if question.schema
            else llguidance.LLMatcher.grammar_from_regex(question.regex),
        )

        def write(logits: Any) -> int | None:
            llguidance.torch.fill_next_token_bitmask(matcher, mask)
            token = _likeliest(logits, mask)
            return token if matcher.consume_token(token) else None

        return write

    return start


def _likeliest(logits: Any, mask: Any) -> int:
    """Both peers' masks have one layout, and XGrammar's kernel needs no compiler."""
    masked = logits[None].clone()
    xgrammar.apply_token_bitmask_inplace(masked, mask, backend="cpu")
    return int(masked.argmax())
