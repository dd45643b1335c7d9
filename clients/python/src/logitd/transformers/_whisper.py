"""What Whisper needs, whose `generate` makes one call for each window of audio and temperature."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
from transformers.models.whisper.generation_whisper import WhisperGenerationMixin

from logitd._history import common_length
from logitd.client import Client
from logitd.constraints import Constraint
from logitd.errors import Error, ErrorCode
from logitd.parameters import derive_seed
from logitd.results import Result
from logitd.sequence import Sequence
from logitd.transformers._call import at_row
from logitd.transformers._frames import locals_of
from logitd.vocabulary import Vocabulary

T = TypeVar("T")


class Attempt:
    """One of those calls. It has only the recordings that are neither over nor decoded well."""

    def __init__(self, variables: dict[str, Any], rows: int, beams: int) -> None:
        self.outputs: int = len(variables["seek"])
        """How many the whole of `generate` returns."""
        self.outputs_each: int = self.outputs // variables["batch_size"]
        self._copies = beams
        left = [variables["batch_idx_map"][each] for each in variables["fallback_index_map"]]
        # A static cache keeps its size, with rows whose output is dropped.
        self._left = left + left[:1] * (rows // self._copies - len(left))
        seeks, temperatures = variables["seek"].tolist(), len(variables["temperatures"])
        self._ordinals = [seek * temperatures + variables["fallback_idx"] for seek in seeks]

    @classmethod
    def current(cls, rows: int, beams: int) -> Attempt | None:
        variables = locals_of(WhisperGenerationMixin.generate_with_fallback)
        return None if variables is None else cls(variables, rows, beams)

    def select(self, values: list[T]) -> list[T]:
        """From a value for each output, one for each row."""
        return [values[each] for each in self._left for _ in range(self._copies)]

    def seeds(self, seeds: list[int]) -> list[int]:
        """With the noise of a failed attempt, the next would tend to fail in the same way."""
        pairs = zip(seeds, self._ordinals, strict=True)
        return self.select([derive_seed(seed, each) if each else seed for seed, each in pairs])


class TextConstraint:
    """A logits processor that holds each row's text to a constraint, and lets timestamps pass.

    Whisper's rules for timestamps, and its thresholds, must see the scores that the constraint
    leaves. So the masks come to the worker, from sequences that get only the text.
    """

    def __init__(self, client: Client, vocabulary: Vocabulary, ids: Any, config: Any) -> None:
        self._client, self._vocabulary = client, vocabulary
        self._start, self._beams = ids.shape[1], config.num_beams
        self._ends: list[int] = config._eos_token_tensor.tolist()
        self._sequences: dict[int, Sequence] = {}
        timed = config.return_timestamps
        self._first_timestamp: float = config.no_timestamps_token_id + 1 if timed else math.inf

    def open(self, constraints: list[Constraint | None], handles: ExitStack) -> None:
        for row, each in enumerate(constraints):
            if each is not None:
                opened = self._client.open(
                    self._vocabulary, constraint=each, stop_token_ids=self._ends
                )
                self._sequences[row] = handles.enter_context(opened)

    def insert_in(self, processors: list[Any]) -> None:
        kinds = [type(each) for each in processors]
        rules = transformers.WhisperTimeStampLogitsProcessor
        processors.insert(kinds.index(rules) if rules in kinds else 0, self)

    def __call__(self, ids: Any, scores: Any) -> Any:
        outputs = ids[:, self._start :].tolist()
        rows = [row for row in self._sequences if self._follow(row, outputs[row])]
        masks: Any = self._client.masks([self._sequences[row] for row in rows]) if rows else []
        allowed = np.ones(scores.shape, bool)
        for row, mask in zip(rows, masks, strict=True):
            allowed[row] = np.unpackbits(mask.view(np.uint8), bitorder="little")[: scores.shape[1]]
            if self._first_timestamp < math.inf:
                self._allow_timestamps(allowed[row], outputs[row])
        return scores.masked_fill(torch.from_numpy(~allowed).to(scores.device), -math.inf)

    def mark_matches(self, results: Iterable[list[Result]]) -> None:
        """The sequences that draw have no constraint, and so always say that they match."""
        for index, row in enumerate(results):
            if (sequence := self._sequences.get(index * self._beams)) is not None:
                sequence.rewind(len(sequence.tokens))
                for result in row:
                    if result.token is not None and result.token < self._first_timestamp:
                        sequence.append([result.token])
                    result.matches = sequence.matches

    def _follow(self, row: int, output: list[int]) -> bool:
        """Brings the row's sequence to that output. False if the output is over."""
        if any(token in self._ends for token in output):
            return False
        sequence = self._sequences[row]
        old, new = sequence.tokens, [token for token in output if token < self._first_timestamp]
        shared = common_length(old, new)
        try:
            if shared < len(old):
                sequence.rewind(len(old) - shared)
            if shared < len(new):
                sequence.append(new[shared:])
        except Error as error:
            # The rows of a search that has ended are filled with any token.
            if self._beams > 1 and error.code is ErrorCode.TOKEN_REJECTED:
                return False
            raise at_row(row, error) from None
        return True

    def _allow_timestamps(self, allowed: Any, output: list[int]) -> None:
        """Also keeps Whisper from cutting a match short, or from asking for a second one."""
        first = int(self._first_timestamp)
        is_timestamp = [token >= first for token in output]
        pairs = list(pairwise(is_timestamp))
        allowed[first:] = False
        is_whole = allowed.sum() == allowed[self._ends].sum()
        # A segment that is opened has Whisper decode the rest of the window again.
        allowed[first:] = not (is_whole and pairs[-1:] == [(False, True)])
        # It drops a later segment's text unless a timestamp closes that, if one is left to do so.
        if (True, True) in pairs and not is_timestamp[-1] and max(output) < len(allowed) - 1:
            allowed[self._ends] = False
