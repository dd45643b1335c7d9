"""What an engine's configuration says: the service to use, the vocabulary, and what to refuse."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vllm.tokenizers import cached_tokenizer_from_config
from vllm.utils.import_utils import resolve_obj_by_qualname

from logitd import _checks as checks
from logitd.errors import Error, ErrorCode, invalid
from logitd.security import Tls
from logitd.vocabulary import Vocabulary

# `token` is not among them, since vLLM logs its configuration.
_CLIENT_OPTIONS = (
    "address",
    "timeout",
    "transport",
    "top_n",
    "patience",
    "rebalance",
    "tls",
    "token_file",
    "allow_cleartext_token",
)


def check_engine(config: Any) -> None:
    """Refuses the features that live in vLLM's own sampler, or that go round it."""
    model, parallel = config.model_config, config.parallel_config
    sparse = client_options(config).get("top_n") is not None
    features = {
        "speculative_config": config.speculative_config is not None,
        "watermark_config": config.watermark_config is not None,
        "logits_processors": model.logits_processors,
        "return_sampling_mask": model.return_sampling_mask,
        "enable_trace_replay": model.enable_trace_replay,
        f"logprobs_mode={model.logprobs_mode}": model.logprobs_mode.endswith("_logits"),
        "top_n with processed_logprobs": sparse and model.logprobs_mode == "processed_logprobs",
        "enable_batch_sharded_sampling": parallel.enable_batch_sharded_sampling,
        "prefill_context_parallel_size": parallel.prefill_context_parallel_size > 1,
        "disable_additional_properties": (
            config.structured_outputs_config.disable_additional_properties
        ),
        "a diffusion model": model.is_diffusion,
        "a model that does not generate": (
            model.runner_type != "generate" or config.is_mm_encoder_only
        ),
    }
    refuse(features, "start vLLM without it, or without logitd")


def check_partner(option: str, given: Any, name: str) -> None:
    """Alone, the worker would lose failures, and the scheduler would lose constraints."""
    wanted = f"logitd.vllm.{name}"
    found = resolve_obj_by_qualname(given) if isinstance(given, str) and "." in given else given
    if not isinstance(found, type) or not issubclass(found, resolve_obj_by_qualname(wanted)):
        raise invalid(f"{option} is {given!r}; with logitd it must be {wanted!r}")


def refuse(features: Mapping[str, object], advice: str) -> None:
    """Raises if any feature is in use, and names each one that is."""
    if used := [name for name, value in features.items() if value]:
        message = f"the vLLM plug-in does not support {', '.join(used)}; {advice}"
        raise Error(ErrorCode.UNSUPPORTED, message)


def client_options(config: Any) -> dict[str, Any]:
    """The keywords of `Client`."""
    place = "additional_config.logitd"
    given = _object("additional_config", config.additional_config).get("logitd", {})
    options = _options(place, given, _CLIENT_OPTIONS)
    if options.get("tls") is not None:
        names = [field.name for field in dataclasses.fields(Tls)]
        options["tls"] = Tls(**_options(f"{place}.tls", options["tls"], names))
    return options


def vocabulary_of(model: Any) -> Vocabulary:
    """As wide as the model's rows, with the end tokens that vLLM gives each request."""
    listed = model.try_get_generation_config().get("eos_token_id")
    tokenizer = cached_tokenizer_from_config(model)
    own = None if tokenizer is None else tokenizer.eos_token_id
    size, named = model.get_vocab_size(), {*(listed if isinstance(listed, list) else [listed]), own}
    ends = sorted(token for token in named if token is not None and 0 <= token < size)
    if tokenizer is None:
        return Vocabulary.of_size(size, eos=ends)
    refuse(
        {f"a {type(tokenizer).__name__}": not hasattr(tokenizer, "backend_tokenizer")},
        "use a tokenizer.json, with --tokenizer-mode hf",
    )
    with TemporaryDirectory() as folder:
        tokenizer.backend_tokenizer.save(str(Path(folder, "tokenizer.json")))
        # Unlike `size`, this drops added tokens that the model has no logit for.
        Path(folder, "config.json").write_text(json.dumps({"vocab_size": size}))
        return Vocabulary.from_file(folder, eos=ends)


def _options(place: str, given: object, names: Collection[str]) -> dict[str, Any]:
    options = dict(_object(place, given))
    for name in options:
        if name not in names:
            raise invalid(f"{place} has no option {name!r}; its options are {', '.join(names)}")
    return options


def _object(place: str, given: object) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        raise checks.wrong(place, given, "an object")
    return given
