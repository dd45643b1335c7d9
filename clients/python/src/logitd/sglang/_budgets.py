"""`must_finish`, which a request asks for in its `custom_params`.

A grammar backend sees no request, and its grammars are shared through a cache. So once a request
has its grammar, hooks send it through the grammar queue once more, to get one with its budget.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarObject
from sglang.srt.managers.req_types import FINISH_LENGTH, FINISH_MATCHED_TOKEN
from sglang.srt.managers.scheduler_components.request_list import move
from sglang.srt.runtime_context import get_disagg, get_exec, get_server_args

from logitd._plugin_options import must_finish
from logitd._thoughts import Thought, after_thought
from logitd.composition import Concat, OneOf, Token
from logitd.constraints import Constraint
from logitd.errors import Error, invalid
from logitd.sglang import NAME
from logitd.sglang._matcher import Matcher
from logitd.sglang._settings import refuse

# SGLang caches all that comes out of the queue. No request looks under this key.
_KEY = ("must_finish", "")


class _Bound(FINISH_MATCHED_TOKEN):  # type: ignore[misc]
    """A stop, since clients discard an output whose finish is "length"."""

    def to_json(self) -> dict[str, Any]:
        # It cannot go in "matched", which SGLang cuts from the text.
        return {**super().to_json(), "budget": True}


def admit(original: Callable[..., Any], manager: Any, request: Any) -> Any:
    if original(manager, request):
        return True
    if not _starts_budget(manager, request):
        return False
    move([request], manager.grammar_queue)
    return True


def take_ready(original: Callable[..., Any], manager: Any) -> Any:
    """A request stays in the queue until it is returned."""
    ready = original(manager)
    return [each for each in ready if each.grammar_key == _KEY or not _starts_budget(manager, each)]


def report(original: Callable[..., Any], request: Any, *arguments: Any, **keywords: Any) -> None:
    original(request, *arguments, **keywords)
    reason = request.finished_reason
    if request.grammar_key != _KEY or type(reason) not in (FINISH_LENGTH, FINISH_MATCHED_TOKEN):
        return
    matcher = _matcher_in(request.grammar)
    if matcher is None:
        return
    # SGLang may judge the first token before the grammar has it.
    if matcher.current_token is None:
        matcher.try_accept_tokens(list(request.output_ids))
    if matcher.sequence.finish == "budget":
        request.finished_reason = _Bound(getattr(reason, "matched", None))


HOOKS: dict[str, Callable[..., Any]] = {
    "sglang.srt.constrained.grammar_manager.GrammarManager.process_req_with_grammar": admit,
    "sglang.srt.constrained.grammar_manager.GrammarManager.get_ready_grammar_requests": take_ready,
    "sglang.srt.managers.req.Req.update_finish_state": report,
}


def _starts_budget(manager: Any, request: Any) -> bool:
    """Whether the request now waits for one. If it cannot have one, it fails."""
    is_ours = get_exec().kernel.grammar_backend == NAME
    if request.to_finish or not (is_ours or get_server_args().sampling_backend == NAME):
        return False
    try:
        if not must_finish(request.sampling_params.custom_params):
            return False
        features = {
            "must_finish without --grammar-backend logitd": not is_ours,
            # The server that draws the first token is told a budget of 1.
            "must_finish with --disaggregation-mode": get_disagg().disaggregation_mode != "null",
        }
        refuse(features)
        if (matcher := _matcher_in(request.grammar)) is None:
            raise invalid("must_finish is set, but there is no constraint to finish; give one")
        _rule_out_cuts(request.sampling_params, matcher.ends)
    except Error as refusal:
        request.set_finish_with_abort(f"logitd: {refusal}")
        return False
    # The scheduler has cut it to the room in the context and in the KV cache.
    budget = request.sampling_params.max_new_tokens
    request.grammar = manager.grammar_backend.executor.submit(with_budget, request.grammar, budget)
    request.grammar_key = _KEY
    return True


def _rule_out_cuts(given: Any, ends: Collection[int]) -> None:
    """SGLang applies stops itself, whether or not the text before them matches."""
    if given.json_schema is not None:
        # No text follows a JSON value, so these could only cut it.
        given.stop_strs, given.stop_regex_strs = [], []
    stops = {
        "stop with must_finish, except for JSON": given.stop_strs,
        "stop_regex with must_finish, except for JSON": given.stop_regex_strs,
        "stop_token_ids with must_finish": set(given.stop_token_ids or ()) - set(ends),
    }
    refuse(stops, "send the request with only one of them")


def _matcher_in(grammar: Any) -> Matcher | None:
    inner = grammar.grammar if isinstance(grammar, ReasonerGrammarObject) else grammar
    return inner if isinstance(inner, Matcher) else None


def with_budget(grammar: Any, budget: int) -> Any:
    """Runs on a thread of SGLang's pool. `grammar` is the request's own."""
    try:
        if isinstance(grammar, Matcher):
            return grammar.within(budget, grammar.constraint)
        grammar.grammar = grammar.grammar.within(budget, _take_over_thought(grammar))
    except Error as error:
        return InvalidGrammarObject(f"logitd: {error}")
    return grammar


def _take_over_thought(reasoner: Any) -> Constraint:
    """A thought spends the budget too, so the constraint must see it and be able to end it."""
    matcher: Matcher = reasoner.grammar
    if reasoner.reasoning_in_grammar:
        return matcher.constraint
    refuse({"must_finish where a thought can reopen": type(reasoner) is not ReasonerGrammarObject})
    if reasoner.tokens_after_end == 0:
        # The request does not think.
        return matcher.constraint
    ends, starts = list(reasoner.think_end_ids), list(reasoner.tool_start_ids)
    refuse({"must_finish where a marker of several tokens starts a call": len(starts) > 1})
    openers = {token: reasoner.decode([token]) for token in starts}
    thought = Thought(reasoner.decode(ends), ends[0] if len(ends) == 1 else None, openers)
    whole = after_thought(matcher.constraint, thought, matcher.first_tokens, required=True)
    reasoner.think_starts = ()
    if reasoner.tokens_in_think < 0:
        # The thought is optional. SGLang would allow its start even where it cannot fit.
        start, reasoner.think_start_id = reasoner.think_start_id, None
        whole = OneOf(matcher.constraint, Concat(Token(start), whole))
        reasoner.think_starts = (reasoner.decode([start]),)
        reasoner.maybe_init_reasoning(True)
    reasoner.set_reasoning_in_grammar()
    return whole
