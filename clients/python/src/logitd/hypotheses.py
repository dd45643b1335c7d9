"""What the steps of a beam search give: arrays for the engine, and whole outputs on demand."""

from __future__ import annotations

from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from logitd.errors import Error
from logitd.parts import Part, boundaries_of, build_parts
from logitd.results import Finish, ItemIds, Result, decode_results
from logitd.v1 import sampler_pb2


class Layer:
    """The continuations that one step kept, running or finished, likeliest first."""

    def __init__(self, answer: sampler_pb2.BeamResults, before: Layer | None, scored: bool) -> None:
        beams = answer.beams
        self.before = before
        self.parents = np.array(beams.rows, np.int64)
        self.tokens = np.array(beams.tokens, np.int64)
        self.scores = np.array(answer.scores, np.float64)
        finishes = np.array(beams.finishes, bool)
        self.running, self.finished = np.flatnonzero(~finishes), np.flatnonzero(finishes)
        self._beams, self._scored = beams, scored

    @cached_property
    def results(self) -> list[Result]:
        return list(decode_results(self._beams, [self._scored] * len(self.tokens)))

    def paths(self, entries: NDArray[np.intp]) -> list[tuple[Layer, NDArray[np.intp]]]:
        """Each layer from the first, with the entries there that lead to these."""
        paths = [(self, entries)]
        layer = self
        while layer.before is not None:
            entries = layer.before.running[layer.parents[entries]]
            layer = layer.before
            paths.append((layer, entries))
        return paths[::-1]

    def outputs(self, entries: NDArray[np.intp]) -> list[list[int]]:
        columns = [layer.tokens[ancestors] for layer, ancestors in self.paths(entries)]
        outputs: list[list[int]] = np.stack(columns, axis=1).tolist()
        return outputs

    def hypotheses(self, entries: NDArray[np.intp]) -> list[Hypothesis]:
        scores = self.scores[entries].tolist()
        return [Hypothesis(self, *each) for each in zip(entries.tolist(), scores, strict=True)]


class Hypothesis:
    """One beam's whole output."""

    __slots__ = ("_entry", "_layer", "score")

    def __init__(self, layer: Layer, entry: int, score: float) -> None:
        self._layer, self._entry = layer, entry
        self.score = score
        """The sum of its logprobs; once it has finished, after the length penalty."""

    @property
    def tokens(self) -> list[int]:
        return self._layer.outputs(np.array([self._entry]))[0]

    @property
    def results(self) -> list[Result]:
        """One for each token, as plain steps give."""
        paths = self._layer.paths(np.array([self._entry]))
        return [layer.results[entry] for layer, (entry,) in paths]

    @property
    def text(self) -> str:
        return "".join(result.text for result in self.results)

    @property
    def parts(self) -> list[Part]:
        """The outermost named parts of its text."""
        results = self.results
        found = (boundaries_of(result.spans, index) for index, result in enumerate(results))
        return build_parts((result.text for result in results), chain.from_iterable(found))

    @property
    def logprobs(self) -> list[float | None]:
        return [result.logprob for result in self.results]

    @property
    def finish(self) -> Finish | None:
        return self._layer.results[self._entry].finish

    @property
    def matches(self) -> bool:
        """Whether the text is a whole match of the constraint; True without one."""
        return self._layer.results[self._entry].matches

    @property
    def items(self) -> ItemIds:
        """Once it has finished on a catalog's tuple, the ids of the items that have it."""
        return self._layer.results[self._entry].items

    def __repr__(self) -> str:
        return f"<Hypothesis {self.tokens} {self.text!r}, score {self.score:.4g}>"


_NOTHING = Layer(sampler_pb2.BeamResults(), None, scored=False)


class BeamStep:
    """The beams that run on after a step, likeliest first; or else an error."""

    parents: NDArray[np.int64]
    """For each, the index of the beam that it extends, among those that ran."""
    tokens: NDArray[np.int64]
    scores: NDArray[np.float64]
    error: Error | None

    def __init__(self, layer: Layer = _NOTHING, error: Error | None = None) -> None:
        self.parents = layer.parents[layer.running]
        self.tokens = layer.tokens[layer.running]
        self.scores = layer.scores[layer.running]
        self.error = error
        self._layer = layer

    @property
    def finished(self) -> list[Hypothesis]:
        """Those that finished in this step, and are among the best so far."""
        return self._layer.hypotheses(self._layer.finished)

    def __repr__(self) -> str:
        if self.error is not None:
            return f"BeamStep(error={self.error!r})"
        return f"BeamStep(parents={self.parents}, tokens={self.tokens}, scores={self.scores})"
