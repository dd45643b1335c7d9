"""The settings of `generate` that cannot be honoured, alone or together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from logitd.errors import invalid
from logitd.transformers._batch import unsupported
from logitd.transformers._call import Call

# Keywords that only add to the results, and those that change no row's scores either.
_REPORTING = {"logprobs", "logprobs_at", "logprob_token_ids", "entropy", "max_kept"}
_NEUTRAL = _REPORTING | {"seed", "stop"}
# The starts of the keywords that shape a draw.
_DRAWING = ("dynatemp_", "top_n_sigma", "xtc_", "min_keep", "mirostat_", "redraw_", "order")

# What selects each way to decode that the service does not have.
_OTHER_MODES = {
    "beam_sample": "do_sample with num_beams",
    "contrastive_search": "penalty_alpha",
    "dola_generation": "dola_layers",
    "group_beam_search": "num_beam_groups",
    "constrained_beam_search": "constraints or force_words_ids",
}
_MODES = ("greedy_search", "sample", "beam_search", "assisted_generation")
_OTHER_DRAFTS = ("use_mtp", "assistant_early_exit", "speculation_type", "assistant_ensemble_weight")


def check_settings(config: Any, given: Iterable[str]) -> None:
    """`given` names the keywords for the service."""
    mode = config.get_generation_mode().value
    if mode not in _MODES:
        raise unsupported(f"logitd does not support {_OTHER_MODES.get(mode, mode)}")
    for name in _OTHER_DRAFTS:
        if getattr(config, name):
            raise unsupported(f"logitd does not support {name}; it drafts with an assistant_model")
    if not config.return_dict_in_generate:
        for name in _REPORTING.intersection(given):
            raise invalid(f"{name} adds to the output's results; set return_dict_in_generate=True")
    for name in given:
        if name.startswith(_DRAWING) and not config.do_sample:
            raise invalid(f"{name} shapes a draw; set do_sample=True, or leave it out")
    for name in sorted(set(given) - _NEUTRAL)[:1]:
        if config.return_dict_in_generate and config.output_scores:
            raise unsupported(
                f"output_scores cannot show the effect of {name}, which the service applies; "
                "the output has logprobs in its results, and sequences_scores, without it"
            )
        # These run in the worker, and so the sampling settings that precede them do too.
        if config.watermarking_config is not None:
            raise unsupported(f"watermarking_config cannot be combined with {name}")
        if config.do_sample and config.top_h is not None:
            raise unsupported(f"top_h cannot be combined with {name}")


def check_model(model: Any, synced_gpus: bool | None) -> None:
    # This also finds a sharded model, for which it is the default.
    if model._extract_generation_mode_kwargs(None, {}, synced_gpus, None, None)["synced_gpus"]:
        raise unsupported("logitd does not support synced_gpus")


def check_whisper(config: Any, given: Mapping[str, Any]) -> None:
    if config.return_timestamps and given.get("must_finish"):
        _refuse("must_finish", ["Whisper's timestamps, which also count as tokens"])
    for name in () if config.return_timestamps else _REPORTING.intersection(given):
        raise invalid(
            f"{name} adds to the results of Whisper's segments; set return_timestamps=True"
        )


def check_placement(config: Any, model: Any, keywords: Iterable[str]) -> None:
    """A model's own config may have such names for other engines, and transformers skips them."""
    for name in keywords:
        if getattr(config, name, None) is not None and not hasattr(model.generation_config, name):
            raise invalid(f"{name} is not read from a generation_config; pass it to generate")


def check_beams(call: Call, assistant: Any) -> None:
    present = {
        "a streamer": call.streamer is not None,
        "an assistant_model": assistant is not None,
        "prompt_lookup_num_tokens": call.config.prompt_lookup_num_tokens is not None,
        "low_memory": call.config.low_memory,
    }
    _refuse("num_beams", [name for name, is_present in present.items() if is_present])
    for name in _names(call.plan.criteria):
        raise unsupported(f"num_beams cannot be combined with {name}; stop= takes stop strings")


def check_drafts(call: Call, assistant: Any) -> None:
    model, rows = call.batch.model, len(call.batch.ids)
    name = "prompt_lookup_num_tokens" if assistant is None else "an assistant_model"
    if rows > 1:
        raise unsupported(f"{name} takes one prompt and one returned sequence, not {rows} rows")
    _refuse(name, [s for s in call.record.settings if s not in ("output_scores", "output_logits")])
    if assistant is None:
        return
    if call.config.prompt_lookup_num_tokens is not None:
        _refuse(name, ["prompt_lookup_num_tokens"])
    if model.config.is_encoder_decoder:
        _refuse(name, ["a model that has an encoder"])
    size, own = (each.config.get_text_config().vocab_size for each in (model, assistant))
    if own != size:
        raise unsupported(f"the assistant_model has {own} tokens; it needs the model's {size}")


def check_micro_batches(call: Call, drafts: bool) -> None:
    """The worker's processors, and the recorded tensors, are for whole batches."""
    modes = ["num_beams"] if call.config.num_beams > 1 else ["drafts"] if drafts else []
    _refuse("micro_batches", [*modes, *call.record.settings, *_names(call.plan.processors)])


def _refuse(name: str, others: list[str]) -> None:
    if others:
        raise unsupported(f"{name} cannot be combined with {' or '.join(others)}")


def _names(objects: Iterable[object]) -> list[str]:
    return [type(each).__name__ for each in objects]
