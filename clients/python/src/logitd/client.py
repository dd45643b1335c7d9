"""A worker's connection to the service."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from logitd import _checks as checks
from logitd import _opening as opening
from logitd import _operations as operations
from logitd import _steps as steps
from logitd._advance import Advance
from logitd._failover import Failover, Timing
from logitd._flight import Flight
from logitd._handle import own
from logitd._history import History
from logitd._jobs import at_once
from logitd._link import check_not_forked
from logitd._replicas import check_addresses
from logitd._transport import Transport, TransportName
from logitd.beams import BeamSearch, EarlyStopping, Normalise
from logitd.constraints import Constraint
from logitd.hypotheses import BeamStep
from logitd.parameters import Parameters
from logitd.pending import PendingStep
from logitd.results import Info, Result, Statistics
from logitd.security import Credentials, File, Tls
from logitd.sequence import Blocking, Sequence
from logitd.v1.sampler_pb2 import CommandResult
from logitd.vocabulary import Vocabulary

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

T = TypeVar("T")
B = TypeVar("B", bound=Blocking)


class Client:
    """One stream to the service, which any number of threads may share.

    `address` is HOST:PORT or unix:PATH, or a list of those. When its replica is lost, or silent for
    `patience` seconds, the stream moves to another; about every `rebalance` seconds it looks for a
    new one. docs/guides/failover.md has the rules. A call waits for up to `timeout` seconds, moves
    included. Then it fails, or its unanswered rows do, and the next call tries again.

    `transport` and `top_n` choose how logits travel, as the transports page says. They change
    no token.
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
        period = None if rebalance is None else checks.seconds("rebalance", rebalance)
        timing = Timing(
            checks.seconds("timeout", timeout), checks.seconds("patience", patience), period
        )
        addresses = check_addresses(address)
        checks.one_of("transport", transport, dict.fromkeys(get_args(TransportName)))
        top_n = None if top_n is None else checks.integer("top_n", top_n, low=1)
        credentials = Credentials(tls, token, token_file, allow_cleartext_token)
        check_not_forked()
        self._failover = Failover(addresses, credentials, timing, sparse=top_n is not None)
        self._connection = self._failover.connection
        self._transport = Transport(self._connection, top_n)
        self._lease = self._transport.new_lease()
        try:
            self._connection.run(self._transport.choose(transport))
        except BaseException:
            self.close()
            raise

    @property
    def replica(self) -> str:
        """The address that the stream is on, or was last."""
        return self._connection.link.replica.address

    def info(self) -> Info:
        """The service's version, limits and named vocabularies and catalogs."""
        return self._connection.run(operations.info(self._connection))

    def statistics(self) -> Statistics:
        """Rows, bytes and moves so far."""
        return self._connection.statistics()

    def buffer(self, rows: int, width: int, dtype: Any = np.float32) -> Any:
        """Zeroed [rows, width] logits to fill in: a tensor for a PyTorch dtype, else an array.

        Where the client has shared memory, steps read in place any slice of the buffer whose rows
        ascend and have no gaps inside. Its memory is given back after its last view is dropped, and
        stays valid after the client is closed. With logitd-local it is pinned once the client has
        used a GPU, or at once if PyTorch has started CUDA.
        """
        return self._connection.run(self._transport.new_buffer(rows, width, dtype))

    def open(
        self,
        vocabulary: Vocabulary,
        prompt: Iterable[int] = (),
        *,
        constraint: Constraint | None = None,
        output: Iterable[int] = (),
        checkpoints: Iterable[bytes] = (),
        wait: bool = True,
        **parameters: Unpack[Parameters],
    ) -> Sequence:
        """Starts a sequence, or with `output` rebuilds one that has those tokens already.

        Under mirostat, `checkpoints` are those of the output's last tokens, or of all.
        With `wait=False` it returns at once, and a refusal comes as the error of each step.
        """
        sequence = Sequence(self._connection, parameters, constraint)
        return _start(sequence, vocabulary, prompt, opening.of_sequence(output, checkpoints), wait)

    def open_beams(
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
    ) -> BeamSearch:
        """Starts a beam search. The keywords that it shares with `open` apply to each beam."""
        search = BeamSearch(self._connection, parameters, constraint)
        describe = opening.of_search(width, length_penalty, early_stopping, normalise)
        return _start(search, vocabulary, prompt, describe, wait)

    def step(
        self, sequences: Iterable[Sequence], logits: Any, *, commit: bool = True
    ) -> list[Result]:
        """Draws a token for each sequence from its row of `logits`, which is [rows, width].

        A row's failure is its result's `error`. `commit=False` leaves the sequences as they were.
        """
        return self._step(steps.plain(self._histories(sequences), logits, commit))

    def submit(
        self,
        sequences: Iterable[Sequence],
        logits: Any,
        *,
        copy: bool | None = None,
        assumed_tokens: Iterable[int | None] | None = None,
        given_tokens: Iterable[int | None] | None = None,
        commit: bool = True,
        tokens: Any = None,
        graph: Any = None,
    ) -> PendingStep:
        """A step that returns at once.

        It copies `logits`, unless they lie in a `buffer` or `copy` is False: leave those alone
        until the result. `copy=True` copies a buffer too.

        A row follows its sequence's earlier rows, answered or not. It is stale if the one before it
        failed, or drew another token than its entry in `assumed_tokens`. Once such a failure has
        been collected, rows go on from the sequence's last token. A row with an entry in
        `given_tokens` scores that token in place of a drawn one.

        CUDA logits are drawn on their GPU, in the order of the current stream, and the call does
        not wait for that. `tokens` is a tensor to put the tokens in, and `graph` one to replay,
        from `capture`.

        With logits on the CPU, it waits only for a vocabulary's first upload, and for more shared
        memory when it needs some. It first waits for its sequences' rows that are still on a GPU.

        With logits on a GPU, a sequence without a constraint waits for the service once, for its
        plan, which comes with the open if PyTorch has started CUDA by then. One with a constraint,
        `banned_strings`, `bad_words_ids` of several tokens or `no_repeat_ngram_size` waits here for
        the answer to its last row, which brings the next mask; after an append or a rewind, and for
        a draft, the batch takes one more round trip. One with penalties waits here for the answers
        to rows that were on the CPU or another GPU.
        """
        step = steps.draws(self._histories(sequences), logits, assumed_tokens, given_tokens, commit)
        flight = Flight(self._transport, step)
        pending = PendingStep(self._connection, flight.rows, steps.add_outputs(step, tokens, graph))
        self._connection.run(flight.submit(steps.check_copy(copy)), step.histories)
        return pending

    def capture(self, graph: Any, rows: int, width: int) -> None:
        """Inside `torch.cuda.graph(graph)`, records a draw from logits of up to [rows, width].

        `submit(..., graph=graph)` then replays the graph, which nothing else may do.
        """
        self._connection.run(steps.capturing(self._transport.devices, graph, rows, width))

    def verify(
        self, sequences: Iterable[Sequence], drafts: Iterable[Iterable[int]], logits: Any
    ) -> list[list[Result]]:
        """Checks drafts in one step, with `len(draft) + 1` rows of `logits` for each sequence.

        A sequence gets what plain decoding would give it: the accepted tokens and one more. Its
        list ends early at a finish, or with a row's error.
        """
        return self._step(steps.verifying(self._histories(sequences), drafts, logits))

    def score(
        self, sequences: Iterable[Sequence], tokens: Iterable[Iterable[int]], logits: Any
    ) -> list[list[Result]]:
        """Appends each sequence's tokens, and gives their logprobs, with one row for each token."""
        return self._step(steps.scoring(self._histories(sequences), tokens, logits))

    def step_beams(self, searches: Iterable[BeamSearch], logits: Any) -> list[BeamStep]:
        """Extends each search. `logits` has `search.running` rows for each, one after the other."""
        listed = own("searches", searches, BeamSearch, self._connection)
        return self._step(steps.searching([each._history for each in listed], logits))

    def masks(self, sequences: Iterable[Sequence], *, out: Any = None) -> NDArray[np.int32]:
        """The tokens allowed next, as [rows, ceil(size / 32)]: t is bit t % 32 of word t // 32.

        `out` is an int32 array or CPU tensor to fill instead, which may have more rows and words.
        Spare rows are left alone, and spare words are cleared.
        """
        histories = self._histories(sequences)
        call = Advance(self._transport, histories, None, out)
        return call.bitmask(self._connection.run(call.complete(lends=True), histories))

    def advance(
        self, sequences: Iterable[Sequence], tokens: Iterable[int | None], *, out: Any = None
    ) -> list[Result]:
        """Appends a token to each sequence, and fills `out` with their next masks, as `masks` does.

        A token of None leaves its sequence as it is. A sequence that is listed again takes its next
        token. A row that finishes, or has an error, gets a mask that allows nothing.
        """
        histories = self._histories(sequences)
        call = Advance(self._transport, histories, tokens, out)
        return call.finish(self._connection.run(call.complete(lends=True), histories))

    def allowed_tokens(self, sequences: Iterable[Sequence]) -> list[list[int]]:
        """The same as ascending ids, which is smaller where few are allowed."""
        return [result.allowed_tokens[:] for result in self._get_masks(sequences, as_list=True)]

    def forced_text(self, sequences: Iterable[Sequence]) -> list[bytes]:
        """For each sequence, the bytes with which every match of its constraint goes on."""
        return [result.forced_text for result in self._get_masks(sequences)]

    def close(self) -> None:
        """Ends the stream and its sequences, without waiting for unanswered steps."""
        self._disconnect()
        if not self._connection.is_inherited():
            self._transport.devices.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _disconnect(self) -> None:
        self._failover.close()

    def _step(self, plan: steps.Plan[T]) -> T:
        step, finish = plan
        flight = Flight(self._transport, step)
        return finish(flight.rows, self._connection.run(flight.complete(), step.histories))

    def _get_masks(self, sequences: object, as_list: bool = False) -> list[CommandResult]:
        connection, histories = self._connection, self._histories(sequences)
        return connection.run(operations.get_masks(connection.state, histories, as_list), histories)

    def _histories(self, sequences: object) -> list[History]:
        return [each._history for each in own("sequences", sequences, Sequence, self._connection)]


def _start(
    handle: B, vocabulary: Vocabulary, prompt: object, kind: opening.Describe, wait: bool
) -> B:
    connection, history = handle._connection, handle._history
    try:
        connection.check_alive()
        opening.prepare(handle, vocabulary, prompt, kind)
        urgent = checks.flag("wait", wait)
        queue = partial(opening.queue, connection.state, history, vocabulary, urgent)
        connection.start(at_once(queue), [history])
        if wait:
            handle.wait()
    except BaseException:
        handle.close()
        raise
    return handle
