"""A beam search: one generation with several outputs. docs/guides/beams.md has its rules."""

from __future__ import annotations

from typing import Literal

from logitd._handle import SearchHandle
from logitd.sequence import Blocking

EarlyStopping = Literal["unlikely", "at_once", "never"]
Normalise = Literal["before_mask", "after_mask"]


class BeamSearch(Blocking, SearchHandle):
    """Made by `Client.open_beams`."""
