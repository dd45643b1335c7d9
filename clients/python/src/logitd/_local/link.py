"""A stream to the service in this process.

One thread is both its writer and its reader. Where a writer would sleep until the next request, it
goes into the service with those that it has, works on them, and comes back with the replies.
"""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from logitd._local.native import as_error, native
from logitd._replicas import Replica
from logitd.errors import Error, ErrorCode
from logitd.results import Info, decode_info
from logitd.v1.sampler_pb2 import GetInfoResponse

if TYPE_CHECKING:
    from logitd_local import Service


class _Exchange:
    """It stands in for the queue on which a writer waits."""

    on_reply: Callable[[bytes], None]

    def __init__(self, service: Service) -> None:
        self.requests: list[bytes] = []
        self.unpinned: deque[bytes] = deque()
        """The hashes of uploads to let go of, before any later request."""
        self._service = service

    def put(self, _: None) -> None:
        self._service.wake()

    def get(self, *, timeout: float | None) -> None:
        while self.unpinned:
            self._service.unpin(self.unpinned.popleft())
        requests, self.requests = tuple(self.requests), []
        for reply in self._service.exchange(requests, math.inf if timeout is None else timeout):
            self.on_reply(reply)


class LocalLink:
    """It owns the service, and has what a connection needs of a `Link`."""

    def __init__(self, service: Service) -> None:
        self.replica = Replica("this process")
        self.failure: Error | None = None
        self.doorbell = _Exchange(service)
        self.idle = False
        self.info = decode_info(GetInfoResponse.FromString(service.describe()))
        self.on_loss: Callable[[Error], None] = lambda _: None
        """There is no other replica to move to, so this has to end the connection."""
        self._service = service

    def get_info(self, timeout: float) -> Info:
        return self.info

    def start(
        self,
        requests: Iterator[bytes],
        on_reply: Callable[[bytes], None],
        on_end: Callable[[Error], None],
    ) -> None:
        self.doorbell.on_reply = on_reply
        self._thread = threading.Thread(None, self._run, "logitd local", [requests], daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Once the connection has ended. After it, nothing reads the caller's logits."""
        if self._thread is not threading.current_thread():
            self._thread.join()

    def _run(self, requests: Iterator[bytes]) -> None:
        failure = Error(ErrorCode.UNAVAILABLE, "the sampler broke down")
        try:
            for request in requests:
                self.doorbell.requests.append(request)
        except native().Error as error:
            failure = as_error(error)
        except MemoryError:
            failure = Error(ErrorCode.EXHAUSTED, "there is no memory for a reply")
        finally:
            self._service.close()
            self.on_loss(self.failure or failure)
