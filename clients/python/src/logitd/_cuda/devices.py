"""A client's GPUs, and the thread that waits for them. Unless a method says, it needs the lock."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

from logitd._connection import Connection
from logitd._cuda.package import as_errors, is_installed, kernels, on_stream, torch
from logitd._history import History
from logitd._jobs import Operation, unlocked
from logitd._logits import Bytes
from logitd.errors import Error, ErrorCode, invalid

if TYPE_CHECKING:
    from logitd_cuda import Graph, Sampler

# Closing waits this long for steps that are still on a GPU.
_PARTING_SECONDS = 1
_NOT_INSTALLED = Error(ErrorCode.UNSUPPORTED, "install the package logitd-local, built with nvcc")

_log = logging.getLogger("logitd")


class _Capture(NamedTuple):
    device: Any
    rows: int
    width: int


class Devices:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._samplers: dict[int, Sampler | Error] = {}
        """By ordinal, or why that GPU cannot draw."""
        self._opening = threading.Lock()
        self._captures: weakref.WeakKeyDictionary[Any, _Capture] = weakref.WeakKeyDictionary()
        self._chores: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="logitd device", daemon=True)
        self._unpinned: list[weakref.ref[Bytes]] = []
        self._pinned: dict[int, tuple[Sampler, object]] = {}
        """By address, with the mapping, which has to outlast the pin."""

    def has_one(self) -> bool:
        return len(self._samplers) == 1

    def sampler(self, ordinal: int) -> Operation[Sampler | None]:
        """None without the package, or for a GPU that cannot run its kernels."""
        sampler = yield from self._opened(ordinal)
        if self._unpinned:
            self._pin()
        return None if isinstance(sampler, Error) else sampler

    def add_memory(self, memory: Bytes) -> None:
        """It is pinned once there is a GPU, and for as long as that array has a view."""
        self._unpinned = [each for each in self._unpinned if each() is not None]
        self._unpinned.append(weakref.ref(memory))
        self._pin()

    def follow(self, finish: Callable[[], None]) -> None:
        """Has the thread call it, without the lock, after all that came before."""
        self._chores.put(finish)

    def hand_over(self, histories: Sequence[History]) -> Operation[None]:
        """Before rows of theirs that no GPU sees, which must not overtake those that one has."""
        for history in histories if self._samplers else ():
            while history.unanswered and not next(reversed(history.unanswered)).request:
                yield self
            history.device.forget_from(history.next_position)

    def capture(self, graph: Any, rows: int, width: int, stream: Any) -> Operation[None]:
        sampler = yield from self._opened(stream.device.index)
        if isinstance(sampler, Error):
            raise Error(sampler.code, f"cannot capture a draw: {sampler}")
        with as_errors():
            sampler.capture(rows, width, stream.cuda_stream)
        self._captures[graph] = _Capture(stream.device, rows, width)

    def replay_of(self, graph: Any, stream: Any) -> Graph:
        capture = self._captures.get(graph)
        if capture is None or capture.device != stream.device:
            raise invalid(f"graph has no draw that this client captured on {stream.device}")

        def replay() -> None:
            with on_stream(stream), torch().inference_mode():
                graph.replay()

        launch: Graph = kernels().Graph(capture.rows, capture.width, replay)
        return launch

    def stop(self) -> None:
        """Once the connection has ended. It does not wait."""
        self._chores.put(None)

    def close(self) -> None:
        """Stops and waits, without the lock."""
        self.stop()
        if self._thread.is_alive():
            self._thread.join(_PARTING_SECONDS)

    def _opened(self, ordinal: int) -> Operation[Sampler | Error]:
        if not is_installed():
            return _NOT_INSTALLED
        if ordinal not in self._samplers:
            yield from unlocked(partial(self._open, ordinal), blocks=True)
        self.connection.check_alive()
        return self._samplers[ordinal]

    def _open(self, ordinal: int) -> None:
        """Without the lock, since the driver may have to compile the kernels."""
        kernels()
        with self._opening:
            self.connection.check_alive()
            if self._thread.ident is None:
                self._thread.start()
            try:
                with as_errors():
                    if ordinal not in self._samplers:
                        self._samplers[ordinal] = kernels().Sampler(ordinal)
            except Error as error:
                if error.code is not ErrorCode.UNSUPPORTED:
                    raise
                _log.warning("rows on GPU %d will be copied to the host: %s", ordinal, error)
                self._samplers[ordinal] = error

    def _usable(self) -> list[Sampler]:
        return [each for each in list(self._samplers.values()) if not isinstance(each, Error)]

    def _pin(self) -> None:
        """Memory that cannot be pinned works all the same, but a copy to it makes the host wait."""
        for sampler in [] if self.connection.has_ended() else self._usable()[:1]:
            while self._unpinned:
                if (memory := self._unpinned.pop()()) is None:
                    continue
                address = memory.ctypes.data
                with suppress(kernels().Error):
                    sampler.pin(address, memory.nbytes)
                    self._pinned[address] = sampler, memory.base
                    unpin = partial(self._unpin, address)
                    weakref.finalize(memory, self._chores.put, unpin).atexit = False

    def _unpin(self, address: int) -> None:
        """In the thread, since the driver first waits for the GPU."""
        self._pinned[address][0].unpin(address)
        del self._pinned[address]

    def _work(self) -> None:
        try:
            while chore := self._chores.get():
                chore()
                del chore
        except BaseException as error:
            self.connection.end(Error(ErrorCode.UNAVAILABLE, f"a GPU's step broke down: {error!r}"))
            raise
        finally:
            self._free()

    def _free(self) -> None:
        # Whoever has either lock may not have seen the connection's end yet.
        with self._opening, self.connection.lock:
            samplers = self._usable()
        while not self._chores.empty():
            if chore := self._chores.get():
                chore()
        for address in list(self._pinned):
            self._unpin(address)
        for sampler in samplers:
            sampler.close()
