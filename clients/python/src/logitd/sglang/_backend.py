"""The grammar backend, which turns a request's schema, regex, grammar or tag into a constraint."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Sequence
from typing import Any

from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_exec, get_serving

from logitd.client import Client
from logitd.constraints import Constraint, Grammar, JsonSchema, Lark, Regex
from logitd.errors import Error, ErrorCode
from logitd.sglang import NAME, _budgets
from logitd.sglang._matcher import Masks, Matcher
from logitd.sglang._settings import connect, refuse, require_hooks
from logitd.sglang._tags import read_tag
from logitd.tools import from_structural_tag
from logitd.vocabulary import Vocabulary

# SGLang caches a refusal, which is right only where the constraint is the cause.
_REFUSALS = (ErrorCode.INVALID_ARGUMENT, ErrorCode.UNSUPPORTED, ErrorCode.LIMIT_EXCEEDED)
# Each keeps a sequence open, and so its constraint compiled.
_CACHED_CONSTRAINTS = 256


def create(_: Any, tokenizer: Any, size: int, ends: Collection[int] | None) -> Any:
    require_hooks(_budgets.HOOKS)
    serving = get_serving()
    names = ("constrained_json_whitespace_pattern", "constrained_json_max_whitespace_cnt")
    refuse({"--" + name.replace("_", "-"): getattr(serving, name) is not None for name in names})
    backend = Backend(
        connect(), tokenizer, size, ends, serving.constrained_json_disable_any_whitespace
    )
    if not serving.reasoning_parser:
        return backend
    # SGLang gives this wrapper only to its own backends. It knows each model's way to think.
    parser = ReasoningParser(serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer)
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasonerGrammarBackend(backend, parser, tokenizer, serving.enable_strict_thinking)


def constrain_tools(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """SGLang constrains some models' automatic tool calls only for a backend named "xgrammar"."""
    if "allow_auto_structural_tag" in keywords and get_exec().kernel.grammar_backend == NAME:
        keywords["allow_auto_structural_tag"] = True
    return original(*arguments, **keywords)


HOOKS = {
    "sglang.srt.function_call.function_call_parser.FunctionCallParser.get_structure_constraint": (
        constrain_tools
    )
}


class Backend(BaseGrammarBackend):  # type: ignore[misc]
    is_support_token_filter = True
    # The masks have XGrammar's layout, so SGLang's kernels for those apply as they are.
    allocate_vocab_mask = staticmethod(XGrammarGrammarBackend.allocate_vocab_mask)
    move_vocab_mask = staticmethod(XGrammarGrammarBackend.move_vocab_mask)
    apply_vocab_mask = staticmethod(XGrammarGrammarBackend.apply_vocab_mask)
    set_token_filter = staticmethod(XGrammarGrammarBackend.set_token_filter)

    def __init__(
        self,
        client: Client,
        tokenizer: Any,
        size: int,
        ends: Collection[int] | None,
        is_compact: bool = False,
    ) -> None:
        super().__init__(cache_limit_bytes=_CACHED_CONSTRAINTS * self.NOMINAL_GRAMMAR_BYTES)
        self._client, self._tokenizer, self._size = client, tokenizer, size
        self._is_compact = is_compact
        named = ends or [tokenizer.eos_token_id]
        self._ends = sorted(token for token in named if token is not None and 0 <= token < size)
        self._masks = self._masks_with_special(())

    def dispatch_json(self, text: str) -> Any:
        text = "true" if text == "$$ANY$$" else text

        def make() -> Constraint:
            # As under SGLang's default backend, an object has only the keys that it lists.
            spacing: Any = "compact" if self._is_compact else "bounded"
            return JsonSchema(text, whitespace=spacing, closed=True)

        return self._compile("json", text, make)

    def dispatch_regex(self, text: str) -> Any:
        return self._compile("regex", text, lambda: Regex(text))

    def dispatch_ebnf(self, text: str) -> Any:
        ebnf = self._compile("ebnf", text, lambda: Grammar(text))
        if isinstance(ebnf, Matcher):
            return ebnf
        lark = self._compile("lark", text, lambda: Lark(text))
        if isinstance(lark, Matcher):
            return lark
        return InvalidGrammarObject(f"as EBNF, {ebnf.error_message}; as Lark, {lark.error_message}")

    def dispatch_structural_tag(self, text: str) -> Any:
        return self._compile("structural_tag", text, lambda: from_structural_tag(read_tag(text)))

    def reserve_framing_tokens(self, token_ids: Sequence[int]) -> None:
        self._masks = self._masks_with_special(token_ids)

    def compile_framed_grammar(self, grammar: Matcher, frame: Callable[[Any], Any]) -> Any:
        """For models whose answer is one message of a turn, between tokens of its own."""
        kind, text = grammar.grammar_stats.dispatch_type, grammar.source
        content: dict[str, Any]
        if kind == "json":
            content = {"type": "json_schema", "json_schema": json.loads(text)}
            content |= {"max_whitespace_cnt": 0} if self._is_compact else {}
        elif kind == "regex":
            content = {"type": "regex", "pattern": text}
        elif kind == "ebnf":
            content = {"type": "grammar", "grammar": text}
        else:
            return InvalidGrammarObject("this model's answers cannot take Lark; send EBNF")
        return self.dispatch_structural_tag(json.dumps(frame(content)))

    def _masks_with_special(self, special: Sequence[int]) -> Masks:
        vocabulary = Vocabulary.from_tokenizer(
            self._tokenizer, eos=self._ends, special=special, size=self._size
        )
        return Masks(self._client, vocabulary, self._size, self._ends)

    def _compile(self, kind: str, text: str, make: Callable[[], Constraint]) -> Any:
        """Runs on a thread of SGLang's pool, so it holds up only its own request."""
        try:
            matcher = Matcher(self._masks, make(), text, GrammarStats(dispatch_type=kind))
            matcher.wait()
        except Error as error:
            if error.code not in _REFUSALS:
                raise
            return InvalidGrammarObject(error.message)
        return matcher
