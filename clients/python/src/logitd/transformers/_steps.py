"""Greedy and sampled decoding, a token at a time.

Micro-batches take turns: the model runs one while the service samples the one before.
"""

from __future__ import annotations

from typing import Any

from logitd.errors import invalid
from logitd.pending import PendingStep
from logitd.transformers._batch import Batch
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
        pad = call.config._pad_token_tensor
        self._pad: int | None = None if pad is None else int(pad)
        # As in transformers, a row that a criterion stopped goes on if there is no end token.
        has_end = call.config._eos_token_tensor is not None
        self._pads_stopped_rows = has_end or bool(call.plan.parameters["stop_token_ids"])

    def submit(self) -> None:
        call, batch = self._call, self.batch
        self._sent = [
            row
            for row, sequence in self._sequences.items()
            if sequence.finish is None and not self._is_stopped(row)
        ]
        self._pending = None
        if self._sent:
            logits = call.process(batch.ids, batch.run()[:, 0])
            call.record.add_states(batch.outputs)
            if len(self._sent) < len(self.rows):
                logits = logits[[row - self.rows.start for row in self._sent]]
            self._pending = call.client.submit([self._sequences[row] for row in self._sent], logits)

    def collect(self) -> list[int]:
        results = self._pending.result() if self._pending else []
        # A criterion can stop a row whose next step is in flight.
        drawn = {
            row: self._transcript.accept(row, result)
            for row, result in zip(self._sent, results, strict=True)
            if not self._is_stopped(row)
        }
        tokens = [drawn[row] if row in drawn else self._padding(row) for row in self.rows]
        if results:
            self.batch.extend([[token] for token in tokens])
        return tokens

    def _is_stopped(self, row: int) -> bool:
        return self._pads_stopped_rows and self._transcript.ended[row]

    def _padding(self, row: int) -> int:
        if self._pad is None:
            raise invalid(f"row {row} has ended before the others; give a pad_token_id to fill it")
        return self._pad
