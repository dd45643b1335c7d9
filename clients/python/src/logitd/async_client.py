"""The client for asyncio programs. docs/reference/asyncio.md is its manual."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from logitd import _checks as checks
from logitd import _opening as opening
from logitd import _operations as operations
from logitd import _steps as steps
from logitd._advance import Advance
from logitd._awaiting import perform
from logitd._connection import Connection
from logitd._flight import Flight
from logitd._handle import own
from logitd._history import History
from logitd._jobs import at_once
from logitd._transport import TransportName
from logitd.async_sequence import AsyncBeamSearch, AsyncSequence, Awaiting, change, check_settled
from logitd.beams import EarlyStopping, Normalise
from logitd.client import Client
from logitd.constraints import Constraint
from logitd.errors import Error, ErrorCode, invalid
from logitd.hypotheses import BeamStep
from logitd.local import Local
from logitd.parameters import Parameters
from logitd.pending import AsyncPendingStep
from logitd.results import Info, Result, Statistics
from logitd.security import File, Tls
from logitd.v1.sampler_pb2 import CommandResult
from logitd.vocabulary import Vocabulary

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")
A = TypeVar("A", bound=Awaiting)


class AsyncClient:
    """A `Client` whose methods are coroutines, which any number of one loop's tasks may share.

    `async with` or `connect` starts it. Cancelling a call ends only the wait for it: see
    `AsyncSequence.settle`.

    Every method is a coroutine except `statistics`, `capture` and a pending step's `done`, and
    properties are read as usual. The loop does no I/O, name lookup or copying of logits: the
    client's own threads do. They read a CUDA tensor in the order of the stream that was current at
    the call. The one copy that the loop makes is that of a cancelled step's logits.

    A cancelled `step`, `submit`, `verify`, `score` or `step_beams` needs a `settle`, whose results
    include stale rows. After a `submit` with a `graph` that had not been launched, it raises
    CANCELLED. A cancelled fork does not count towards derived seeds.
    """

    def __init__(
        self,
        address: str | Iterable[str] = "127.0.0.1:50051",
        *,
        timeout: float = 30,
        transport: TransportName = "auto",
        top_n: int | None = None,
        patience: float = 2,
        rebalance: float | None = 60,
        tls: Tls | None = None,
        token: str | None = None,
        token_file: File | None = None,
        allow_cleartext_token: bool = False,
    ) -> None:
        self._dial: Callable[[], Client] = partial(
            Client,
            address,
            timeout=timeout,
            transport=transport,
            top_n=top_n,
            patience=patience,
            rebalance=rebalance,
            tls=tls,
            token=token,
            token_file=token_file,
            allow_cleartext_token=allow_cleartext_token,
        )
        self._connecting = asyncio.Lock()
        self._started: Client | None = None
        self._closed = False

    @classmethod
    def local(cls, **options: Any) -> AsyncClient:
        """One that samples in this process, as a `Local` with those options does."""
        client = cls()
        client._dial = partial(Local, **options)
        return client

    async def connect(self) -> AsyncClient:
        """Returns itself once it has a stream. If it fails or is cancelled, it may be repeated."""
        async with self._connecting:
            if self._started is None and not self._closed:
                dialling = _in_thread(self._dial)
                try:
                    client = await asyncio.wrap_future(dialling)
                except asyncio.CancelledError:
                    _in_thread(lambda: dialling.result().close())
                    raise
                self._started = client
        if self._closed:
            await self.close()
            raise Error(ErrorCode.CLOSED, "the client is closed")
        return self

    @property
    def replica(self) -> str:
        return self._client.replica

    def statistics(self) -> Statistics:
        return self._client.statistics()

    async def info(self) -> Info:
        return await perform(self._connection, operations.info(self._connection))

    async def buffer(self, rows: int, width: int, dtype: Any = np.float32) -> Any:
        return await perform(
            self._connection, self._client._transport.new_buffer(rows, width, dtype)
        )

    async def open(
        self,
        vocabulary: Vocabulary,
        prompt: Iterable[int] = (),
        *,
        constraint: Constraint | None = None,
        output: Iterable[int] = (),
        checkpoints: Iterable[bytes] = (),
        wait: bool = True,
        **parameters: Unpack[Parameters],
    ) -> AsyncSequence:
        sequence = AsyncSequence(self._connection, parameters, constraint)
        describe = opening.of_sequence(output, checkpoints)
        return await self._start(sequence, vocabulary, prompt, describe, wait)

    async def open_beams(
        self,
        vocabulary: Vocabulary,
        prompt: Iterable[int] = (),
        *,
        width: int,
        length_penalty: float = 1,
        early_stopping: EarlyStopping = "unlikely",
        normalise: Normalise = "before_mask",
        constraint: Constraint | None = None,
        wait: bool = True,
        **parameters: Unpack[Parameters],
    ) -> AsyncBeamSearch:
        search = AsyncBeamSearch(self._connection, parameters, constraint)
        describe = opening.of_search(width, length_penalty, early_stopping, normalise)
        return await self._start(search, vocabulary, prompt, describe, wait)

    async def step(
        self, sequences: Iterable[AsyncSequence], logits: Any, *, commit: bool = True
    ) -> list[Result]:
        return await self._step(self._own(sequences), steps.plain, logits, commit)

    async def submit(
        self,
        sequences: Iterable[AsyncSequence],
        logits: Any,
        *,
        copy: bool | None = None,
        assumed_tokens: Iterable[int | None] | None = None,
        given_tokens: Iterable[int | None] | None = None,
        commit: bool = True,
        tokens: Any = None,
        graph: Any = None,
    ) -> AsyncPendingStep:
        """Returns once the step is queued, and any copy of `logits` is made."""
        listed = self._own(sequences)
        step = steps.draws(_histories(listed), logits, assumed_tokens, given_tokens, commit)
        flight, outputs = (
            Flight(self._client._transport, step),
            steps.add_outputs(step, tokens, graph),
        )
        await change(self._connection, listed, flight.submit(steps.check_copy(copy)), flight)
        return AsyncPendingStep(self._connection, flight.rows, outputs)

    def capture(self, graph: Any, rows: int, width: int) -> None:
        """No coroutine, since another task's work on the stream would be captured too."""
        self._client.capture(graph, rows, width)

    async def verify(
        self, sequences: Iterable[AsyncSequence], drafts: Iterable[Iterable[int]], logits: Any
    ) -> list[list[Result]]:
        return await self._step(self._own(sequences), steps.verifying, drafts, logits)

    async def score(
        self, sequences: Iterable[AsyncSequence], tokens: Iterable[Iterable[int]], logits: Any
    ) -> list[list[Result]]:
        return await self._step(self._own(sequences), steps.scoring, tokens, logits)

    async def step_beams(self, searches: Iterable[AsyncBeamSearch], logits: Any) -> list[BeamStep]:
        listed = own("searches", searches, AsyncBeamSearch, self._connection)
        return await self._step(listed, steps.searching, logits)

    async def masks(
        self, sequences: Iterable[AsyncSequence], *, out: Any = None
    ) -> NDArray[np.int32]:
        listed = self._own(sequences)
        check_settled(listed)
        histories = _histories(listed)
        call = Advance(self._client._transport, histories, None, out)
        return call.bitmask(await perform(self._connection, call.complete(), histories))

    async def advance(
        self, sequences: Iterable[AsyncSequence], tokens: Iterable[int | None], *, out: Any = None
    ) -> list[Result]:
        listed = self._own(sequences)
        call = Advance(self._client._transport, _histories(listed), tokens, out)
        return call.finish(await change(self._connection, listed, call.complete(), call))

    async def allowed_tokens(self, sequences: Iterable[AsyncSequence]) -> list[list[int]]:
        return [each.allowed_tokens[:] for each in await self._get_masks(sequences, as_list=True)]

    async def forced_text(self, sequences: Iterable[AsyncSequence]) -> list[bytes]:
        return [result.forced_text for result in await self._get_masks(sequences)]

    async def close(self) -> None:
        """Ends the stream and its sequences. Calls that are still waiting raise."""
        self._closed = True
        if self._started is not None:
            await asyncio.wrap_future(_in_thread(self._client.close))

    async def __aenter__(self) -> AsyncClient:
        return await self.connect()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def _client(self) -> Client:
        if self._started is None:
            raise invalid("the client is not connected; use `async with`, or await its connect()")
        return self._started

    @property
    def _connection(self) -> Connection:
        return self._client._connection

    def _own(self, sequences: object) -> list[AsyncSequence]:
        return own("sequences", sequences, AsyncSequence, self._connection)

    async def _start(
        self, handle: A, vocabulary: Vocabulary, prompt: object, kind: opening.Describe, wait: bool
    ) -> A:
        connection, history, urgent = self._connection, handle._history, checks.flag("wait", wait)

        def start() -> None:
            connection.check_alive()
            opening.prepare(handle, vocabulary, prompt, kind)
            opening.queue(connection.state, history, vocabulary, urgent)

        try:
            await perform(connection, at_once(start), [history])
            if wait:
                await handle.wait()
        except BaseException:
            await handle.close()
            raise
        return handle

    async def _step(self, handles: list[A], plan: Callable[..., steps.Plan[T]], *given: Any) -> T:
        step, finish = plan(_histories(handles), *given)
        flight = Flight(self._client._transport, step)
        return finish(
            flight.rows, await change(self._connection, handles, flight.complete(), flight)
        )

    async def _get_masks(self, sequences: object, as_list: bool = False) -> list[CommandResult]:
        listed = self._own(sequences)
        check_settled(listed)
        histories = _histories(listed)
        operation = operations.get_masks(self._connection.state, histories, as_list)
        return await perform(self._connection, operation, histories)


def _histories(handles: Iterable[Awaiting]) -> list[History]:
    return [each._history for each in handles]


def _in_thread(function: Callable[[], T]) -> Future[T]:
    """The loop's executor could be full, drop it at a cancellation, or hold up an exit."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="logitd call", daemon=True).start()
    return outcome
