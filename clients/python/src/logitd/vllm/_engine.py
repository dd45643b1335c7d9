"""What an engine's configuration says: where to sample, and what to refuse."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Any

from logitd import _checks as checks
from logitd._plugin_options import refuse_in
from logitd.errors import invalid
from logitd.security import Tls

refuse = partial(refuse_in, "the vLLM plug-in")

# `token` is not among them, since vLLM logs its configuration.
_CLIENT_OPTIONS = (
    "address",
    "threads",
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
    verification = getattr(config.speculative_config, "rejection_sample_method", None)
    sparse = client_options(config).get("top_n") is not None
    features = {
        # These accept drafts that plain decoding would not have drawn.
        f"rejection_sample_method={verification}": verification in ("synthetic", "fly"),
        "enable_adaptive_verification": (
            config.speculative_config and config.speculative_config.enable_adaptive_verification
        ),
        "watermark_config": config.watermark_config is not None,
        "logits_processors": model.logits_processors,
        "enable_trace_replay": model.enable_trace_replay,
        f"logprobs_mode={model.logprobs_mode}": model.logprobs_mode.endswith("_logits"),
        "top_n with processed_logprobs": sparse and model.logprobs_mode == "processed_logprobs",
        "enable_batch_sharded_sampling": parallel.enable_batch_sharded_sampling,
        "prefill_context_parallel_size": parallel.prefill_context_parallel_size > 1,
        "a diffusion model": model.is_diffusion,
        "a model that does not generate": (
            model.runner_type != "generate" or config.is_mm_encoder_only
        ),
    }
    refuse(features, "start vLLM without it, or without logitd")


def check_partner(option: str, given: Any, name: str) -> None:
    """Alone, the worker would lose failures, and the scheduler would lose constraints."""
    wanted = f"logitd.vllm.{name}"
    found = resolve_name(given) if isinstance(given, str) and "." in given else given
    if not isinstance(found, type) or not issubclass(found, resolve_name(wanted)):
        raise invalid(f"{option} is {given!r}; with logitd it must be {wanted!r}")


def client_options(config: Any) -> dict[str, Any]:
    """The keywords of `connect`."""
    place = "additional_config.logitd"
    given = _object("additional_config", config.additional_config).get("logitd", {})
    options = _options(place, given, _CLIENT_OPTIONS)
    if options.get("tls") is not None:
        names = [field.name for field in dataclasses.fields(Tls)]
        options["tls"] = Tls(**_options(f"{place}.tls", options["tls"], names))
    return options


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
