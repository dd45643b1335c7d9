"""Shares the work that `generate` has prepared between the service and the worker.

`generate` turns its settings and the caller's own processors into one list, in the order in which
they apply. The service takes the longest tail of that list that it can do with the same effect, and
the head runs in the worker. So each applies exactly once, even one that is unknown here.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
import transformers as hf

# A warper's parameter and its attribute, in the order of the service's stages.
_WARPERS = {
    hf.TemperatureLogitsWarper: ("temperature", "temperature"),
    hf.TopKLogitsWarper: ("top_k", "top_k"),
    hf.TopPLogitsWarper: ("top_p", "top_p"),
    hf.MinPLogitsWarper: ("min_p", "min_p"),
    hf.TypicalLogitsWarper: ("typical_p", "mass"),
    hf.EpsilonLogitsWarper: ("epsilon_cutoff", "epsilon"),
    hf.EtaLogitsWarper: ("eta_cutoff", "epsilon"),
}
_BANS = ("bad_words_ids", "no_repeat_ngram_size", "min_tokens")
# When the service applies each. The order of bans makes no difference.
_TURNS = {
    "logit_bias": 0,
    "repetition_penalty": 1,
    **dict.fromkeys(_BANS, 2),
    **{name: 3 + index for index, (name, _) in enumerate(_WARPERS.values())},
}
# How two processors make one parameter.
_MERGES: dict[str, Callable[[Any, Any], Any]] = {"bad_words_ids": list.__add__, "min_tokens": max}
# transformers takes a top-p of 0, which keeps one token as this does.
_LEAST_TOP_P = 1e-30


class Plan:
    """`given` are the caller's own parameters for the service."""

    def __init__(
        self, config: Any, ids: Any, padding: list[int], size: int, given: dict[str, Any]
    ) -> None:
        self._config, self._padding, self._size = config, padding, size
        self._length: int = ids.shape[1]
        self.prompts = [self._known(row[n:]) for row, n in zip(ids.cpu(), padding, strict=True)]
        self._hides_ids = any(len(prompt) < self._length for prompt in self.prompts)
        self.parameters = {"preset": "transformers", "stop_token_ids": [], **given}
        if not config.do_sample:
            self.parameters["temperature"] = 0
        self.processors = hf.LogitsProcessorList()
        """Those that stay in the worker."""
        self.moved = hf.LogitsProcessorList()
        self.criteria = hf.StoppingCriteriaList()
        """Those that stay in the worker."""

    def share(self, processors: list[Any], criteria: list[Any]) -> None:
        for criterion in criteria:
            self._share_criterion(criterion)
        head, turn = list(processors), math.inf
        if head and type(head[-1]) is hf.LogitNormalization:
            self.moved.append(head.pop())
            # It changes no draw. Beams then normalise after all processors, which stay here.
            if self._config.num_beams > 1:
                self.parameters["normalise"] = "after_mask"
                turn = -math.inf
        while head and (found := self._parameter(head[-1])):
            name, value = found
            if _TURNS[name] > turn or (name in self.parameters and name not in _MERGES):
                break
            if name in self.parameters:
                value = _MERGES[name](value, self.parameters[name])
            self.parameters[name], turn = value, _TURNS[name]
            self.moved.insert(0, head.pop())
        self.processors.extend(head)

    def _share_criterion(self, criterion: Any) -> None:
        if type(criterion) is hf.EosTokenCriteria:
            self.parameters["stop_token_ids"] += self._known(criterion.eos_token_id)
        elif type(criterion) is hf.MaxLengthCriteria and "max_tokens" not in self.parameters:
            self.parameters["max_tokens"] = max(criterion.max_length - self._length, 1)
        else:
            self.criteria.append(criterion)

    def _parameter(self, processor: Any) -> tuple[str, Any] | None:
        """The parameter with a processor's effect. A subclass may have another, and so has none."""
        kind = type(processor)
        if kind in _WARPERS:
            return self._warper(processor, *_WARPERS[kind])
        if kind is hf.SequenceBiasLogitsProcessor:
            biases = processor.sequence_bias
            if all(len(tokens) == 1 and bias < math.inf for tokens, bias in biases.items()):
                return "logit_bias", {token: bias for (token,), bias in biases.items()}
        if kind is hf.RepetitionPenaltyLogitsProcessor:
            skipped = torch.as_tensor(_or_zero(processor.prompt_ignore_length))
            if skipped.expand(len(self._padding)).tolist() == self._padding:
                return "repetition_penalty", processor.penalty
        # transformers lets n-grams and bad words reach into the padding, which the service lacks.
        if kind is hf.NoRepeatNGramLogitsProcessor and not self._hides_ids:
            return "no_repeat_ngram_size", processor.ngram_size
        if kind is hf.NoBadWordsLogitsProcessor:
            words = list(map(list, processor.sequence_bias))
            reach = max(map(len, words)) - 1
            if not self._hides_ids or reach <= min(map(len, self.prompts)):
                return "bad_words_ids", words
        if kind is hf.SuppressTokensLogitsProcessor:
            return "bad_words_ids", [[token] for token in self._known(processor.suppress_tokens)]
        if kind is hf.MinLengthLogitsProcessor:
            return self._minimum(processor, processor.min_length)
        if kind is hf.MinNewTokensLengthLogitsProcessor:
            return self._minimum(
                processor, processor.prompt_length_to_skip + processor.min_new_tokens
            )
        return None

    def _warper(self, warper: Any, name: str, attribute: str) -> tuple[str, Any] | None:
        keeps = getattr(warper, "min_tokens_to_keep", 1)
        bans = getattr(warper, "filter_value", -math.inf) == -math.inf
        if not self._config.do_sample or keeps != 1 or not bans:
            return None
        value = getattr(warper, attribute)
        if name == "top_k":
            return name, min(value, self._size)
        return name, max(value, _LEAST_TOP_P) if name == "top_p" else float(value)

    def _minimum(self, processor: Any, length: int) -> tuple[str, int] | None:
        if set(self._known(processor.eos_token_id)) != set(self.parameters["stop_token_ids"]):
            return None
        tokens = max(length - self._length, 0)
        return "min_tokens", min(tokens, self.parameters.get("max_tokens", tokens))

    def _known(self, ids: Any) -> list[int]:
        """Others, such as an image's placeholder or an end token of -1, can never be drawn."""
        known: list[int] = ids[(ids >= 0) & (ids < self._size)].tolist()
        return known


def _or_zero(value: Any) -> Any:
    return 0 if value is None else value
