"""Greedy decoding by several writers at once.

Writers that have chosen the same tokens for a prompt share one row of the model's batch, which is
copied when they part. So they see the very same logits, and one that changes nothing costs no pass.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from writers import Writer


@dataclass
class Row:
    prompt: int
    tokens: list[int]
    writers: dict[str, Writer]


class Passes:
    """A model's forward passes over one batch of prompts, with or without an encoder."""

    def __init__(self, model: Any, inputs: Any) -> None:
        self._model, self._mask = model, inputs["attention_mask"]
        self._ids, self._cache, self._encoded = inputs["input_ids"], None, None
        if model.config.is_encoder_decoder:
            self._encoded = model.get_encoder()(**inputs).last_hidden_state
            self._ids = torch.full((len(self._ids), 1), model.config.decoder_start_token_id)

    def run(self) -> Any:
        if self._encoded is None:
            positions = (self._mask.cumsum(1) - 1).clamp(min=0)[:, -self._ids.shape[1] :]
            inputs = {"input_ids": self._ids, "position_ids": positions, "logits_to_keep": 1}
        else:
            inputs = {"decoder_input_ids": self._ids, "encoder_outputs": (self._encoded,)}
        output = self._model(**inputs, attention_mask=self._mask, cache=self._cache)
        self._cache = output.cache
        return output.logits[:, -1]

    def extend(self, parents: list[int], tokens: list[int]) -> None:
        if self._cache is not None and parents != list(range(len(self._mask))):
            self._cache.reorder_cache(torch.tensor(parents))
        self._ids, self._mask = torch.tensor(tokens)[:, None], self._mask[parents]
        if self._encoded is None:
            self._mask = torch.cat([self._mask, torch.ones_like(self._ids)], 1)
        else:
            self._encoded = self._encoded[parents]


def decode(
    passes: Passes, writers: list[dict[str, Writer]], end_token: int, most_tokens: int
) -> list[dict[str, list[int]]]:
    """For each prompt, the tokens of each of its writers that reached the end token."""
    finished: list[dict[str, list[int]]] = [{} for _ in writers]
    rows = [Row(prompt, [], each) for prompt, each in enumerate(writers)]
    for _ in range(most_tokens):
        children: dict[tuple[int, int], Row] = {}
        for parent, (row, logits) in enumerate(zip(rows, passes.run(), strict=True)):
            for name, writer in row.writers.items():
                token = writer(logits)
                if token == end_token:
                    finished[row.prompt][name] = row.tokens
                elif token is not None:
                    child = Row(row.prompt, [*row.tokens, token], {})
                    children.setdefault((parent, token), child).writers[name] = writer
        rows = list(children.values())
        if not rows:
            break
        passes.extend([parent for parent, _ in children], [token for _, token in children])
    return finished
