"""The sequence of each request that a model runner holds.

They go by request id, never by slot, so nothing passes from one holder of a slot to the next.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from logitd.client import Client
from logitd.errors import Error
from logitd.parameters import Parameters
from logitd.results import Result
from logitd.sequence import Sequence
from logitd.vllm._engine import client_options, vocabulary_of
from logitd.vllm._opening import Opening, opening_of


class Requests:
    """Each has a sequence or a failure, and a failure lasts until the request is removed."""

    def __init__(self, config: Any) -> None:
        self.failures: dict[str, Error] = {}
        self._sequences: dict[str, Sequence] = {}
        self._config = config
        self._vocabulary = vocabulary_of(config.model_config)
        self._client = self._connect()

    def add(self, requests: Iterable[Any]) -> None:
        """Does not wait, so constraints compile while the model reads the prompts."""
        for request in requests:
            try:
                self._sequences[request.req_id] = self._open(opening_of(request, self._config))
            except Error as refusal:
                self.failures[request.req_id] = refusal

    def remove(self, request_id: str) -> None:
        self.failures.pop(request_id, None)
        if (sequence := self._sequences.pop(request_id, None)) is not None:
            sequence.close()

    def parameters(self, request_id: str) -> Parameters:
        return self._sequences[request_id].parameters

    def step(self, request_ids: list[str], rows: list[int], logits: Any) -> dict[int, Result]:
        """Draws for those rows of the batch. Each that is not returned has a failure."""
        rows = [row for row in rows if request_ids[row] not in self.failures]
        if not rows:
            return {}
        sequences = [self._sequences[request_ids[row]] for row in rows]
        try:
            results = self._client.step(
                sequences, logits if len(rows) == len(logits) else logits[rows]
            )
        except Error as refusal:
            self._fail([request_ids[row] for row in rows], refusal)
            return {}
        drawn = {}
        for row, result in zip(rows, results, strict=True):
            if result.error is None:
                drawn[row] = result
            else:
                self._fail([request_ids[row]], result.error)
        return drawn

    def close(self) -> None:
        self._client.close()

    def _connect(self) -> Client:
        """Also has the service take the vocabulary, so that a refusal comes at once."""
        client = Client(**client_options(self._config))
        try:
            client.open(self._vocabulary).close()
        except BaseException:
            client.close()
            raise
        return client

    def _open(self, opening: Opening) -> Sequence:
        prompt, output, constraint, parameters = opening
        return self._client.open(
            self._vocabulary, prompt, output=output, constraint=constraint, wait=False, **parameters
        )

    def _fail(self, request_ids: Iterable[str], error: Error) -> None:
        for request_id in list(request_ids):
            self.remove(request_id)
            self.failures[request_id] = error
