"""Steps as the caller gave them, checked and not yet queued."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, count, repeat
from typing import Any, NamedTuple

from logitd._beam_history import BeamHistory, BeamRow
from logitd._cuda.outcomes import Drawn
from logitd._cuda.tokens import Tokens
from logitd._history import History, Row
from logitd._logits import Logits, check_logits
from logitd._payloads import Payload


@dataclass
class Draws:
    """One row for each entry of `histories`."""

    histories: list[History]
    logits: Logits
    assumed: list[int] | None
    given: list[int] | None
    """These two have -1 for a row without a token, and are None if all rows are."""
    commit: bool
    tokens: Tokens | None = None
    graph: Any = None
    """A CUDA graph to replay, in place of a launch of the kernels."""

    def check(self) -> None:
        """Nothing about it depends on the calls before."""

    def widest(self) -> int:
        return 1

    def sparse_size(self, history: History, n: int) -> int:
        """How many logits of the sequence's row count, or 0 if it must go whole.

        An uncommitted row does, since the next might take its position before it could be sent
        again. No sparse row settles the entropy, the kept set or the logprobs of named tokens.
        """
        parameters = history.opening.parameters
        if parameters.entropy or parameters.max_kept or parameters.logprob_token_ids:
            return 0
        return history.size if self.commit and n < history.size <= self.logits.width else 0

    def make_rows(self, drawn: Drawn | None = None) -> Iterator[Row]:
        columns = self.histories, self.assumed or repeat(None), self.given or repeat(None)
        return map(Row, *columns, repeat(self.commit), repeat(drawn or self.logits), count())


@dataclass
class Searches:
    """One row for each running beam of each of `histories`."""

    histories: list[BeamHistory]
    logits: Logits

    def check(self) -> None:
        """Once the calls before it have ended, and so say how many beams run."""
        check_logits(self.logits.values, sum(history.running for history in self.histories))

    def widest(self) -> int:
        """The most rows that must travel in one request."""
        return max((history.running for history in self.histories), default=1)

    def make_rows(self) -> Iterator[Row]:
        running = [history for history in self.histories if history.running]
        starts = accumulate((history.running for history in running), initial=0)
        return map(BeamRow, running, repeat(self.logits), starts)


Submission = Draws | Searches


class Part(NamedTuple):
    """Rows of a submission that travel together. A sequence's rows are all in one part."""

    indexes: list[int] | None
    """None for all."""
    payload: Payload
