"""Greedy and sampled decoding, a token at a time.

Micro-batches take turns: the model runs one while the service samples the one before. A lone
batch on a GPU runs ahead instead: its next pass takes the tokens there, while they are committed.
"""

from __future__ import annotations

import math
from typing import Any

from logitd._copies import to_device
from logitd.errors import invalid
from logitd.pending import PendingStep
from logitd.transformers._batch import Batch, context_length
from logitd.transformers._call import Call, Transcript


def decode(call: Call, micro_batches: int) -> Any:
    transcript = Transcript(call)
    parts: list[_Part] = []
    for batch in call.batch.split(micro_batches) if micro_batches > 1 else [call.batch]:
        parts.append(_Part(call, transcript, batch, parts[-1].rows.stop if parts else 0))
    *others, last = parts
    for part in others:
        part.submit()
    while not all(transcript.ended):
        last.submit()
        if not others:
            last.run_ahead()
        column = []
        for part in others:
            column += part.collect()
            part.submit()
        transcript.add_column(column + last.collect())
    return transcript.finish(None if others else last.batch.cache)


class _Part:
    """Adjacent rows. Those that have ended stay in the model's batch, and get padding."""

    def __init__(self, call: Call, transcript: Transcript, batch: Batch, first: int) -> None:
        self._call, self._transcript, self.batch = call, transcript, batch
        self.rows = range(first, first + len(batch.ids))
        self._sequences = {row: call.open(row) for row in self.rows}
        self._sent: list[int] = []
        self._pending: PendingStep | None = None
        self._on_gpu = False
        self._next_logits: Any = None
        """Those after the pending step, if the model has run ahead."""
        self._places = batch.ids.new_empty(0)
        """The indexes of `_sent` in the batch, unless that is all of them."""
        pad = call.config._pad_token_tensor
        self._pad: int | None = None if pad is None else int(pad)
        # As in transformers, a row that a criterion stopped goes on if there is no end token.
        has_end = call.config._eos_token_tensor is not None
        self._pads_stopped_rows = has_end or bool(call.plan.parameters["stop_token_ids"])
        is_given = getattr(batch.cache, "_is_user_defined", False)
        self._shows_cache = batch.cache is not None and (
            call.config.return_dict_in_generate or is_given
        )
        call.handles.callback(self._undo_spare_run)

    def submit(self) -> None:
        call, batch = self._call, self.batch
        self._sent = [
            row
            for row, sequence in self._sequences.items()
            if sequence.finish is None and not self._is_stopped(row)
        ]
        self._pending = None
        if not self._sent:
            return
        logits = batch.run()[:, 0] if self._next_logits is None else self._next_logits
        logits, self._next_logits = call.process(batch.ids, logits), None
        call.record.add_states(batch.outputs)
        if len(self._sent) < len(self.rows):
            # Rows only ever leave.
            if len(self._places) != len(self._sent):
                places = [row - self.rows.start for row in self._sent]
                self._places = to_device(places, batch.ids.device, batch.ids.dtype)
            logits = logits[self._places.to(logits.device)]
        self._pending = call.client.submit([self._sequences[row] for row in self._sent], logits)
        self._on_gpu = logits.is_cuda

    def run_ahead(self) -> None:
        """Starts the next pass before the results are in, if it may."""
        if self._pending is None or not self._on_gpu or not self._may_run_ahead():
            return
        batch = self.batch
        tokens = self._pending.tokens.to(batch.ids)
        if len(self._sent) < len(self.rows):
            padding = self._padding(min(set(self.rows) - set(self._sent)))
            tokens = tokens.new_full([len(self.rows)], padding).index_copy(0, self._places, tokens)
        self._transcript.foresee_column(tokens)
        if self._shows_cache:
            batch.trim()
            batch.allow_dropping(1)
        batch.extend(tokens[:, None])
        self._next_logits = batch.run()[:, 0]

    def collect(self) -> list[int]:
        results = self._pending.result() if self._pending else []
        # A criterion can stop a row whose next step is in flight.
        drawn = {
            row: self._transcript.accept(row, result)
            for row, result in zip(self._sent, results, strict=True)
            if not self._is_stopped(row)
        }
        tokens = [drawn[row] if row in drawn else self._padding(row) for row in self.rows]
        if results and self._next_logits is None:
            ids = self.batch.ids
            self.batch.extend(to_device(tokens, ids.device, ids.dtype)[:, None])
        return tokens

    def _may_run_ahead(self) -> bool:
        """The pass is one too many if every row ends, so a cache that shows must forget it."""
        call, batch = self._call, self.batch
        if self._shows_cache and not batch.can_undo_a_run():
            return False
        is_last = self._transcript.length + 1 >= call.plan.parameters.get("max_tokens", math.inf)
        return not is_last and batch.ids.shape[1] < context_length(batch.model)

    def _undo_spare_run(self) -> None:
        if self._shows_cache and self._next_logits is not None:
            self.batch.drop(1)
        self.batch.end_dropping()

    def _is_stopped(self, row: int) -> bool:
        return self._pads_stopped_rows and self._transcript.ended[row]

    def _padding(self, row: int) -> int:
        if self._pad is None:
            raise invalid(f"row {row} has ended before the others; give a pad_token_id to fill it")
        return self._pad
