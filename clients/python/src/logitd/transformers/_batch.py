"""Rows of tokens in a model, with its cache. All calls into a model's generation hooks are here."""

from __future__ import annotations

import copy
import inspect
import math
from typing import Any

import torch
import transformers
from transformers.generation.utils import ALL_CACHE_NAMES, DeferredStopCheck

from logitd.errors import Error, ErrorCode

# The hooks are private, and earlier releases have others.
if [int(part) for part in transformers.__version__.split(".")[:2]] < [5, 27]:
    raise ImportError(f"logitd needs transformers 5.27 or later, not {transformers.__version__}")

# The model's inputs that have a row for each row of tokens, and a column for each token.
_PER_TOKEN = ("attention_mask", "position_ids", "token_type_ids", "mm_token_type_ids")
_PER_DECODER_TOKEN = ("decoder_attention_mask", "decoder_position_ids")


def unsupported(message: str) -> Error:
    return Error(ErrorCode.UNSUPPORTED, message)


def context_length(model: Any) -> float:
    return getattr(model.config.get_text_config(), "max_position_embeddings", 0) or math.inf


class Batch:
    """`ids` is padded on the left, and `inputs` has the model's other keywords."""

    def __init__(self, model: Any, ids: Any, config: Any, inputs: dict[str, Any]) -> None:
        self.model, self.ids, self.inputs = model, ids, inputs
        self.outputs: Any = None
        self._config = config
        self._per_token = _PER_DECODER_TOKEN if model.config.is_encoder_decoder else _PER_TOKEN
        # How many of the last columns the model has yet to see.
        self._unseen = 0
        compiles = model._valid_auto_compile_criteria(inputs, config)
        self._forward = model.get_compiled_call(config.compile_config) if compiles else model
        self._records_past = False

    @classmethod
    def of_prompts(cls, model: Any, prompts: list[list[int]]) -> Batch:
        keywords = inspect.signature(model.forward).parameters
        if model.config.is_encoder_decoder or "cache" not in keywords:
            raise unsupported(f"{type(model).__name__} is not a decoder with a key-value cache")
        longest = max(map(len, prompts))
        ids = torch.tensor([[0] * (longest - len(p)) + p for p in prompts], device=model.device)
        mask = ids.new_tensor([[0] * (longest - len(p)) + [1] * len(p) for p in prompts])
        offered = {
            "attention_mask": mask,
            "position_ids": (mask.cumsum(dim=1) - 1).clamp(min=0),
            "logits_to_keep": 1,
        }
        inputs = {name: value for name, value in offered.items() if name in keywords}
        return cls(model, ids, transformers.GenerationConfig(), inputs | {"use_cache": True})

    @property
    def cache(self) -> Any:
        return next((self.inputs[name] for name in ALL_CACHE_NAMES if name in self.inputs), None)

    def padding(self) -> list[int]:
        """For each row, how many of its first ids are padding."""
        mask = self.inputs.get(self._per_token[0])
        if mask is None or mask.shape != self.ids.shape:
            return [0] * len(self.ids)
        lengths: list[int] = (mask != 0).int().argmax(dim=1).tolist()
        return lengths

    def run(self, positions: int = 1) -> Any:
        """The logits after each of the last tokens, as [rows, positions, width]."""
        with torch.no_grad():
            if self.outputs is None:
                self.outputs = self.model._prefill(self.ids, self._config, self.inputs)
            else:
                unseen = self._unseen if self.inputs["use_cache"] else None
                inputs = self.model.prepare_inputs_for_generation(
                    self.ids, next_sequence_length=unseen, **self.inputs
                )
                if positions > 1 and "logits_to_keep" in inputs:
                    inputs["logits_to_keep"] = positions
                self.outputs = self._forward(**inputs, return_dict=True)
        if "cache" in self.outputs:
            self.inputs["cache"] = self.outputs["cache"]
        self._unseen = 0
        return self.outputs.logits[:, -positions:]

    def extend(self, tokens: Any, parents: list[int] | None = None) -> None:
        """Adds [rows, columns] tokens, after a run. With `parents`, to those rows in that order."""
        columns = torch.as_tensor(tokens, dtype=self.ids.dtype, device=self.ids.device)
        self.inputs = self.model._update_model_kwargs_for_generation(
            self.outputs,
            self.inputs,
            is_encoder_decoder=self.model.config.is_encoder_decoder,
            num_new_tokens=columns.shape[1],
        )
        if parents is not None and parents != list(range(len(self.ids))):
            self._select(self.ids.new_tensor(parents))
        self.ids = torch.cat([self.ids, columns], dim=1)
        self._unseen += columns.shape[1]

    def takes_drafts(self) -> bool:
        """Whether runs may have any length and be taken back, without a failure or a compile."""
        cache, update = self.cache, type(self.model)._update_model_kwargs_for_generation
        # A model with an update of its own has inputs that `drop` knows nothing of.
        is_plain = update is transformers.GenerationMixin._update_model_kwargs_for_generation
        if not (is_plain and self.inputs["use_cache"] and isinstance(cache, transformers.Cache)):
            return False
        is_static = cache.is_compileable and not all(cache.is_linear)
        return cache.is_croppable and not is_static and self._forward is self.model

    def can_undo_a_run(self) -> bool:
        """Whether the cache can forget one token, even in a compiled model."""
        cuda, cache = torch.device("cuda"), self.cache
        return isinstance(cache, transformers.Cache) and bool(
            DeferredStopCheck.is_supported(cuda, cache, True, is_assistant=False, is_compiled=True)
        )

    def allow_dropping(self, count: int) -> None:
        """Makes the cache keep, anew, what it needs to forget so many of the tokens to come."""
        if self.cache is not None:
            # Mamba starts from an empty state for any token of a run that is not recorded.
            self.cache.activate_past_recording(recurrent_states_to_keep=count + 1)
            self._records_past = True
        if self.cache is None or not self.cache.is_croppable:
            raise unsupported(
                f"drafts need a cache that can forget tokens, which {type(self.model).__name__} "
                "does not have with this use_cache and cache_implementation"
            )

    def drop(self, count: int) -> None:
        """Forgets the last tokens. Even for none, a sliding cache shrinks to its window."""
        self.cache.crop(-max(count - self._unseen, 0))
        self._unseen = max(self._unseen - count, 0)
        if count:
            self.ids = self.ids[:, :-count]
            for name, value in self._token_inputs():
                self.inputs[name] = value[..., :-count]

    def trim(self) -> None:
        """Lets go of what the cache kept in order to forget the tokens that it now has."""
        if self._records_past:
            self.cache.crop(0)

    def end_dropping(self) -> None:
        """For a cache that the caller gets, whose sliding windows would otherwise grow for ever."""
        if self._records_past:
            self.trim()
            for layer in getattr(self.cache, "self_attention_cache", self.cache).layers:
                if hasattr(layer, "record_past"):
                    layer.record_past = False
        self._records_past = False

    def split(self, count: int) -> list[Batch]:
        """Up to so many batches, each with a cache of its own, before the first run."""
        cache = self.cache
        if self._config.cache_implementation not in (None, "dynamic"):
            raise unsupported("micro_batches takes no cache_implementation but the default")
        for name, value in self.inputs.items():
            by_row = name in (*_PER_TOKEN, "inputs_embeds") and self._has_rows(value)
            ours = value is cache and not getattr(cache, "_is_user_defined", False)
            if not (by_row or ours or value is None or isinstance(value, int)):
                raise unsupported(f"micro_batches cannot split the model's input {name} by rows")
        count = min(count, len(self.ids))
        parts = []
        for index, ids in enumerate(self.ids.tensor_split(count)):
            inputs = {
                name: each.tensor_split(count)[index]
                if self._has_rows(each)
                else copy.deepcopy(each)
                for name, each in self.inputs.items()
            }
            parts.append(Batch(self.model, ids, self._config, inputs))
        return parts

    def _select(self, rows: Any) -> None:
        for name, value in self._token_inputs():
            # Others, such as three-dimensional positions, are the same for all beams of a search.
            if value.ndim == 2 and self._has_rows(value):
                self.inputs[name] = value[rows]
        self.ids = self.ids[rows]
        for name in self.inputs.keys() & ALL_CACHE_NAMES:
            if hasattr(self.model, "_reorder_cache"):
                self.inputs[name] = self.model._reorder_cache(self.inputs[name], rows)
            else:
                self.inputs[name].reorder_cache(rows)

    def _token_inputs(self) -> list[tuple[str, Any]]:
        present = (name for name in self._per_token if self.inputs.get(name) is not None)
        return [(name, self.inputs[name]) for name in present]

    def _has_rows(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and value.shape[:1] == self.ids.shape[:1]
