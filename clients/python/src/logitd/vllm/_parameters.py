"""Turns vLLM's `SamplingParams` into logitd's parameters."""

from __future__ import annotations

from typing import Any, Literal

from logitd._plugin_options import must_finish
from logitd.parameters import Parameters
from logitd.vllm._engine import refuse

_ADVICE = "send the request without it"
_SENT = {
    *("temperature", "top_k", "top_p", "min_p", "seed", "logit_bias", "allowed_token_ids"),
    *("repetition_penalty", "frequency_penalty", "presence_penalty", "bad_words", "min_tokens"),
    *("stop_token_ids", "ignore_eos", "logprobs", "logprob_token_ids", "structured_outputs"),
}
# The last two have an effect only under settings of the engine that are refused.
_LEFT_TO_VLLM = {
    *("n", "stop", "max_tokens", "repetition_detection", "include_stop_str_in_output"),
    *("prompt_logprobs", "prompt_logprob_token_ids", "prompt_logprob_start", "flat_logprobs"),
    *("detokenize", "skip_special_tokens", "spaces_between_special_tokens", "output_kind"),
    *("stream_interval", "skip_clone", "output_text_buffer_length", "extra_args"),
    *("skip_reading_prefix_cache", "routed_experts_prompt_start", "thinking_token_budget"),
    *("watermarking", "trace_decode_token_ids"),
}
# A sampling mask holds the top k, and all that tie with the last of them.
_MOST_TIES = 1024
_MOST_KEPT = 65_536


def unknown_defaults(defaults: Any) -> dict[str, Any]:
    """Takes a default `SamplingParams`, and gives the fields that a later vLLM has added."""
    public = {name for name in defaults.__struct_fields__ if not name.startswith("_")}
    return {name: getattr(defaults, name) for name in sorted(public - _SENT - _LEFT_TO_VLLM)}


def refuse_unknown(given: Any, defaults: dict[str, Any]) -> None:
    """Such a field may be the sampler's to apply, and must not be ignored."""
    refuse({name: getattr(given, name) != value for name, value in defaults.items()}, _ADVICE)


def refuse_cuts(given: Any, ends: list[int]) -> None:
    """vLLM applies stops itself, whether or not the text before them matches."""
    if must_finish(given.extra_args):
        stops = {
            "stop with must_finish, except for JSON": given.stop,
            "stop_token_ids with must_finish": set(given.stop_token_ids) - set(ends),
        }
        refuse(stops, "send the request with only one of them")


def parameters_of(given: Any, model: Any, prompt_length: int) -> Parameters:
    """`model` is the engine's `ModelConfig`."""
    parameters = _sampling(given) | _logprobs(given, model)
    if model.return_sampling_mask:
        parameters["max_kept"] = min(given.top_k + _MOST_TIES, _MOST_KEPT)
    if must_finish(given.extra_args):
        budget = min(given.max_tokens, model.max_model_len - prompt_length)
        parameters |= Parameters(must_finish=True, max_tokens=budget)
    return parameters


def penalised_prompt(prompt: list[int], given: Any, size: int) -> list[int]:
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


def _sampling(given: Any) -> Parameters:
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
    # vLLM masks a row for its structure before it takes even raw logprobs.
    if given.structured_outputs is not None:
        at = "adjusted"
    if model.logprobs_mode == "processed_logprobs":
        at = "final" if given.temperature else "adjusted"
    if given.logprob_token_ids:
        return Parameters(logprobs=0, logprobs_at=at, logprob_token_ids=given.logprob_token_ids)
    count = model.get_vocab_size() if given.logprobs == -1 else given.logprobs
    return Parameters(logprobs=count, logprobs_at=at)
