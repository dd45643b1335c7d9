"""Steps as the caller gave them, checked and not yet queued."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, count, repeat
from typing import NamedTuple

from logitd._beam_history import BeamHistory, BeamRow
from logitd._carriers import Carrier
from logitd._history import History, Row
from logitd._logits import Logits


@dataclass
class Draws:
    """One row for each entry of `histories`."""

    histories: list[History]
    logits: Logits
    assumed: list[int | None]
    given: list[int | None]
    commit: bool

    def widest(self) -> int:
        return 1

    def make_rows(self) -> list[Row]:
        columns = self.histories, self.assumed, self.given
        return list(map(Row, *columns, repeat(self.commit), repeat(self.logits), count()))


@dataclass
class Searches:
    """One row for each running beam of each of `histories`."""

    histories: list[BeamHistory]
    logits: Logits

    def widest(self) -> int:
        """The most rows that must travel in one request."""
        return max((history.running for history in self.histories), default=1)

    def make_rows(self) -> list[Row]:
        starts = accumulate((history.running for history in self.histories), initial=0)
        return list(map(BeamRow, self.histories, repeat(self.logits), starts))


Submission = Draws | Searches


class Part(NamedTuple):
    """Rows of a submission that travel together. A sequence's rows are all in one part."""

    indexes: list[int] | None
    """None for all."""
    carrier: Carrier
