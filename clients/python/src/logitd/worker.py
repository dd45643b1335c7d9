"""A model worker for transformers: it runs the model, and the service does all the rest.

It is short enough to read as the pattern for any other engine.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from logitd.beams import BeamSearch
from logitd.client import Client
from logitd.errors import Error, ErrorCode, invalid
from logitd.hypotheses import Hypothesis
from logitd.results import Result
from logitd.sequence import Sequence
from logitd.vocabulary import Vocabulary


def vocabulary_of(model: Any, tokenizer: Any) -> Vocabulary:
    """The tokenizer's vocabulary, with the model's width and the end tokens of both."""
    listed = model.generation_config.eos_token_id
    ends = [*(listed if isinstance(listed, list) else [listed]), tokenizer.eos_token_id]
    return Vocabulary.from_tokenizer(
        tokenizer,
        eos=[token for token in ends if token is not None],
        size=model.config.get_text_config().vocab_size,
    )


def generate(
    model: Any, client: Client, sequences: Iterable[Sequence]
) -> Iterator[tuple[int, Result]]:
    """Runs the sequences as one batch, and yields each result with its sequence's index.

    A sequence leaves the batch when it finishes, or after a result with an error.
    """
    running = [(index, each) for index, each in enumerate(sequences) if each.finish is None]
    if not running:
        return
    batch = _Batch(model, {index: each.prompt + each.tokens for index, each in running})
    while running:
        results = client.step([each for _, each in running], batch.next_logits())
        kept, tokens = [], []
        for row, ((index, _), result) in enumerate(zip(running, results, strict=True)):
            yield index, result
            if result.token is None or result.finish is not None:
                continue
            if batch.has_room(row):
                kept.append(row)
                tokens.append(result.token)
            else:
                yield index, Result(error=_past_window(index, batch.window))
        running = [running[row] for row in kept]
        batch.advance(kept, tokens)


def search_beams(model: Any, client: Client, search: BeamSearch) -> list[Hypothesis]:
    """Runs a search to its end, and returns its finished beams, best first."""
    if search.running:
        outputs = [beam.tokens for beam in search.beams] or [[]]
        batch = _Batch(model, {row: search.prompt + each for row, each in enumerate(outputs)})
    while search.running:
        (step,) = client.step_beams([search], batch.next_logits())
        if step.error is not None:
            raise step.error
        if search.running and not batch.has_room(0):
            raise _past_window(0, batch.window)
        batch.advance(step.parents.tolist(), step.tokens.tolist())
    return search.finished


class _Batch:
    """Prompts padded on the left, so that every row's next token is in the last column."""

    def __init__(self, model: Any, prompts: dict[int, list[int]]) -> None:
        keywords = inspect.signature(model.forward).parameters
        # Releases of transformers differ in what they call it.
        self._cache_name = "cache" if "cache" in keywords else "past_key_values"
        if model.config.is_encoder_decoder or self._cache_name not in keywords:
            kind = type(model).__name__
            raise Error(ErrorCode.UNSUPPORTED, f"{kind} is not a decoder with a key-value cache")
        self._model = model
        self._options: dict[str, Any] = {"use_cache": True}
        if "logits_to_keep" in keywords:
            self._options["logits_to_keep"] = 1
        self._takes_positions = "position_ids" in keywords
        self.window: int = getattr(model.config.get_text_config(), "max_position_embeddings", 0)
        for index, prompt in prompts.items():
            self._check_prompt(index, prompt)
        self._lengths = [len(prompt) for prompt in prompts.values()]
        longest = max(self._lengths)
        self._tokens = self._tensor([[0] * (longest - len(p)) + p for p in prompts.values()])
        self._mask = self._tensor([[0] * (longest - n) + [1] * n for n in self._lengths])

    def next_logits(self) -> Any:
        if self._takes_positions:
            positions = (self._mask.cumsum(dim=1) - 1).clamp(min=0)
            self._options["position_ids"] = positions[:, -self._tokens.shape[1] :]
        with torch.no_grad():
            output = self._model(input_ids=self._tokens, attention_mask=self._mask, **self._options)
        self._options[self._cache_name] = output[self._cache_name]
        return output.logits[:, -1]

    def has_room(self, row: int) -> bool:
        return not self.window or self._lengths[row] < self.window

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        """Goes on with those rows, in that order, and gives each its token."""
        if rows != list(range(len(self._lengths))):
            self._options[self._cache_name].reorder_cache(self._tensor(rows))
            self._mask = self._mask[rows]
        self._lengths = [self._lengths[row] + 1 for row in rows]
        self._tokens = self._tensor(tokens)[:, None]
        self._mask = torch.cat([self._mask, torch.ones_like(self._tokens)], dim=1)

    def _check_prompt(self, index: int, prompt: list[int]) -> None:
        if not prompt:
            raise invalid(f"sequences[{index}] has no prompt; the model needs at least one token")
        if self.window and len(prompt) > self.window:
            raise _past_window(index, self.window)
        size = self._model.get_input_embeddings().weight.shape[0]
        if max(prompt) >= size:
            raise invalid(f"sequences[{index}] has token {max(prompt)}; the model has {size}")

    def _tensor(self, values: list[Any]) -> Any:
        return torch.tensor(values, dtype=torch.long, device=self._model.device)


def _past_window(index: int, window: int) -> Error:
    message = f"sequences[{index}] is longer than the model's context of {window} tokens"
    return Error(ErrorCode.LIMIT_EXCEEDED, message)
