"""The truth about one beam search, and the rows that extend it."""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import attrgetter

from logitd._history import History, Row, accept
from logitd._logits import Logits
from logitd.hypotheses import Hypothesis, Layer
from logitd.results import Result
from logitd.v1 import sampler_pb2


@dataclass(eq=False)
class BeamHistory(History):
    layers: list[Layer] = field(default_factory=list)

    @property
    def length(self) -> int:
        return len(self.layers)

    @property
    def running(self) -> int:
        return len(self.layers[-1].running) if self.layers else 1

    def is_live(self) -> bool:
        return super().is_live() and self.running > 0

    def save_to(self, opening: sampler_pb2.Open) -> None:
        for last in self.layers[-1:]:
            scores = last.scores[last.running].tolist()
            for tokens, score in zip(last.outputs(last.running), scores, strict=True):
                opening.beam_search.beams.add(tokens=tokens, score=score)
        opening.beam_search.finished_scores.extend(beam.score for beam in self.best_finished())

    def add_layer(self, answer: sampler_pb2.BeamResults) -> None:
        self.layers.append(Layer(answer, self.layers[-1] if self.layers else None, self.scored))

    def best_finished(self) -> list[Hypothesis]:
        """A tie goes to the beam that finished first, as in the service."""
        found = [beam for layer in self.layers for beam in layer.hypotheses(layer.finished)]
        found.sort(key=attrgetter("score"), reverse=True)
        return found[: self.opening.beam_search.width]


class BeamRow(Row):
    """A search's part of a step: one row of logits for each running beam, from row `index` on."""

    __slots__ = ("count",)
    history: BeamHistory

    def __init__(self, history: BeamHistory, logits: Logits, index: int) -> None:
        super().__init__(history, None, None, True, logits, index)
        self.count = history.running

    def accept_beams(self, answer: sampler_pb2.BeamResults) -> None:
        self.history.add_layer(answer)
        accept([self], [Result()], self.request)

    def _drop_answer(self) -> None:
        self.history.layers.pop()
