"""The ways in which a step's logits travel, each of which can be cut into requests."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from logitd._logits import Logits, Place
from logitd.v1 import sampler_pb2


class Payload(Protocol):
    row_size: int
    """At most this many bytes of a request go to one row's logits."""

    def cut(self, start: int, stop: int) -> tuple[sampler_pb2.Step, list[Any]]:
        """A step that describes those rows, and the buffers that make up the request's `logits`."""


class Inline:
    def __init__(self, logits: Logits) -> None:
        self.row_size = logits.row_size
        self._layout = logits.layout()
        self._rows = logits.on_host()

    def cut(self, start: int, stop: int) -> tuple[sampler_pb2.Step, list[Any]]:
        return sampler_pb2.Step(layout=self._layout), list(self._rows[start:stop])


@dataclass
class Shared:
    logits: Logits
    place: Place
    row_size: int = 0

    def cut(self, start: int, stop: int) -> tuple[sampler_pb2.Step, list[Any]]:
        _, region, offset, stride = self.place
        step = sampler_pb2.Step(layout=self.logits.layout(stride // self.logits.value_size))
        step.shared.region = region
        step.shared.offset = offset + start * stride
        return step, []
