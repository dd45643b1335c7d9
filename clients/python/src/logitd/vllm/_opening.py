"""Turns a request of vLLM's into the arguments of `Client.open`.

Stop strings and the limits on length are left out: vLLM applies them to the tokens it is given.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from vllm.v1.structured_output.utils import grammar_is_likely_lark

from logitd.constraints import Choice, Constraint, Grammar, JsonSchema, Lark, Reasoning, Regex
from logitd.parameters import Parameters
from logitd.tools import from_structural_tag
from logitd.vllm._engine import refuse

THOUGHT = "logitd_thought"
"""The key of `extra_args` under which the scheduler leaves a `Thought`, or None."""

_ADVICE = "send the request without it"


class Thought(NamedTuple):
    """The markers of the reasoning that comes before a constrained answer."""

    begin: str
    end: str | None


class Opening(NamedTuple):
    prompt: list[int]
    output: list[int]
    """What a preempted request had generated already."""
    constraint: Constraint | None
    parameters: Parameters


def opening_of(request: Any, config: Any) -> Opening:
    """`request` is a `NewRequestData`."""
    given, model = request.sampling_params, config.model_config
    refuse({"thinking_token_budget": given.thinking_token_budget is not None}, _ADVICE)
    tokens = request.prefill_token_ids
    is_embedded = request.prompt_token_ids is None
    prompt = [] if is_embedded else tokens[: request.prompt_len]
    return Opening(
        _penalised_prompt(prompt, given, model.get_vocab_size()),
        list(tokens[request.prompt_len :]),
        _constraint(given, config.structured_outputs_config),
        _parameters(given) | _logprobs(given, model),
    )


def _penalised_prompt(prompt: list[int], given: Any, size: int) -> list[int]:
    """The prompt counts only as a set, in the repetition penalty, so no more of it is sent.

    Ids past the vocabulary stand for images and the like.
    """
    if given.repetition_penalty == 1:
        return []
    seen = {token for token in prompt if token < size}
    return sorted(seen) + _gap(seen, given.bad_words_token_ids or [])


def _gap(seen: set[int], words: list[list[int]]) -> list[int]:
    """logitd finds bad words that start in the prompt and vLLM does not.

    No word reaches back over this run of one of the prompt's tokens, and none starts in it.
    """
    reach = max(map(len, words), default=1) - 1
    if not seen or not reach:
        return []
    harmless = seen - {word[0] for word in words if len(word) > 1}
    feature = "repetition_penalty where every token of the prompt starts one of bad_words"
    refuse({feature: not harmless}, _ADVICE)
    return [min(harmless)] * reach


def _parameters(given: Any) -> Parameters:
    return Parameters(
        preset="vllm",
        seed=given.seed % 2**64,
        temperature=given.temperature,
        top_k=min(given.top_k, 2**31 - 1),
        top_p=given.top_p,
        min_p=given.min_p,
        logit_bias=given.logit_bias,
        repetition_penalty=given.repetition_penalty,
        frequency_penalty=given.frequency_penalty,
        presence_penalty=given.presence_penalty,
        allowed_token_ids=given.allowed_token_ids,
        bad_words_ids=given.bad_words_token_ids,
        min_tokens=given.min_tokens,
        stop_token_ids=given.stop_token_ids,
        ignore_eos=given.ignore_eos,
    )


def _logprobs(given: Any, model: Any) -> Parameters:
    at: Literal["raw", "adjusted", "final"] = "raw"
    if model.logprobs_mode == "processed_logprobs":
        at = "final" if given.temperature else "adjusted"
    if given.logprob_token_ids:
        return Parameters(logprobs=0, logprobs_at=at, logprob_token_ids=given.logprob_token_ids)
    count = model.get_vocab_size() if given.logprobs == -1 else given.logprobs
    return Parameters(logprobs=count, logprobs_at=at)


def _constraint(given: Any, settings: Any) -> Constraint | None:
    structure = given.structured_outputs
    if structure is None:
        return None
    thought = given.extra_args[THOUGHT]
    # Of vLLM's backends, this one alone applies the engine's setting inside tags.
    wants_compact_tags = structure.disable_any_whitespace or (
        settings.disable_any_whitespace and settings.backend == "guidance"
    )
    features = {
        "whitespace_pattern": structure.whitespace_pattern is not None,
        "disable_additional_properties": structure.disable_additional_properties,
        "ignore_eos with structured_outputs": given.ignore_eos,
        "disable_any_whitespace with a structural_tag": (
            wants_compact_tags and structure.structural_tag is not None
        ),
        "structured_outputs after reasoning that has no end marker": thought and not thought.end,
    }
    refuse(features, _ADVICE)
    answer = _answer(structure, structure.disable_any_whitespace or settings.disable_any_whitespace)
    return Reasoning(answer, begin=thought.begin, end=thought.end) if thought else answer


def _answer(structure: Any, is_compact: bool) -> Constraint:
    if structure.regex is not None:
        return Regex(structure.regex)
    if structure.choice is not None:
        return Choice(structure.choice)
    if structure.grammar is not None:
        return (Lark if grammar_is_likely_lark(structure.grammar) else Grammar)(structure.grammar)
    if structure.structural_tag is not None:
        return from_structural_tag(structure.structural_tag)
    schema = {"type": "object"} if structure.json_object else structure.json
    return JsonSchema(schema, whitespace="compact" if is_compact else "bounded")
