"""A decode loop through the service, beside the same loop with a bare argmax."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

import logitd

ROWS = 64
WIDTH = 128_256
HIDDEN = 4096
STEP_SECONDS = 0.005
STEPS = 200
ROUNDS = 5


class Model:
    """Random layers in a CUDA graph, as many as make a step take about STEP_SECONDS."""

    def __init__(self, device: str) -> None:
        def weights(rows: int) -> Any:
            return torch.randn(rows, HIDDEN, dtype=torch.bfloat16, device=device) / HIDDEN**0.5

        self.tokens = torch.zeros(ROWS, dtype=torch.int64, device=device)
        self._embedding, self._head = weights(WIDTH), 4 * weights(WIDTH)
        self._layers = [weights(HIDDEN) for _ in range(8)]
        self.depth = 64
        for _ in range(3):
            self._capture()
            self.depth = max(1, round(self.depth * STEP_SECONDS / seconds_a_step(self.forward)))
        self._capture()

    def forward(self) -> None:
        self._graph.replay()

    def _compute(self) -> Any:
        state = self._embedding[self.tokens]
        for layer in range(self.depth):
            weights = self._layers[layer % len(self._layers)]
            state = torch.nn.functional.rms_norm(state @ weights.T, [HIDDEN])
        return state @ self._head.T

    def _capture(self) -> None:
        self._compute()
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self.logits = self._compute()


def seconds_a_step(step: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / STEPS


def _schema(row: int) -> logitd.JsonSchema:
    """One that is the row's own, and that no run is long enough to finish."""
    fields = {
        f"name_{row}": {"type": "string", "maxLength": 20 + row},
        f"count_{row}": {"type": "integer", "minimum": 0, "maximum": 1000 + row},
        f"state_{row}": {"enum": ["open", "closed", f"held_{row}"]},
    }
    record = {"type": "object", "properties": fields, "required": list(fields)}
    items = record | {"additionalProperties": False}
    return logitd.JsonSchema({"type": "array", "items": items, "minItems": STEPS * ROUNDS})


def _argmax_step(model: Model) -> Callable[[], None]:
    def step() -> None:
        model.forward()
        torch.argmax(model.logits, dim=1, out=model.tokens)

    return step


def _logitd_step(
    model: Model, client: logitd.Client, sequences: list[logitd.Sequence]
) -> Callable[[], None]:
    """It reads each step's results while the next forward pass runs."""
    pending: list[logitd.PendingStep] = []

    def step() -> None:
        model.forward()
        pending.append(client.submit(sequences, model.logits, tokens=model.tokens))
        for result in pending.pop(0).result() if len(pending) > 1 else []:
            if result.error:
                raise result.error

    return step


def time_loops(client: logitd.Client, tokenizer: Any, device: str) -> dict[str, float]:
    """Median seconds a step. The loops take turns."""
    model = Model(device)
    vocabulary = logitd.Vocabulary.from_tokenizer(tokenizer, size=WIDTH)
    settings: dict[str, Any] = {"temperature": 0.8, "top_p": 0.95, "ignore_eos": True}
    free = [client.open(vocabulary, seed=row, **settings) for row in range(ROWS)]
    bound = [
        client.open(vocabulary, seed=row, constraint=_schema(row), **settings)
        for row in range(ROWS)
    ]
    steps = {
        "argmax": _argmax_step(model),
        "logitd": _logitd_step(model, client, free),
        "logitd, a schema for each row": _logitd_step(model, client, bound),
    }
    rounds = [[seconds_a_step(step) for step in steps.values()] for _ in range(ROUNDS)]
    return dict(zip(steps, map(statistics.median, zip(*rounds, strict=True)), strict=True))
