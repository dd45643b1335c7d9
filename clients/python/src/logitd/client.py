"""A worker's connection to the service."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import NDArray

from logitd import _checks as checks
from logitd._beam_history import BeamHistory
from logitd._failover import Failover, Timing
from logitd._history import History
from logitd._logits import check_dtype, check_logits, view_as
from logitd._submission import Draws, Searches
from logitd._transport import Transport, TransportName
from logitd.beams import BeamSearch, EarlyStopping, Normalise, encode_search, step_of
from logitd.catalog import Catalog
from logitd.constraints import Constraint
from logitd.errors import Error, invalid
from logitd.hypotheses import BeamStep
from logitd.parameters import Parameters, encode_parameters
from logitd.pending import PendingStep
from logitd.results import Info, Result, Statistics
from logitd.security import Credentials, File, Tls
from logitd.sequence import Handle, Sequence
from logitd.v1 import sampler_pb2
from logitd.vocabulary import Vocabulary

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FEWEST_SECONDS = 0.001
_MOST_SECONDS = 1_000_000_000


class Client:
    """One stream to the service, which any number of threads may share.

    `address` is HOST:PORT or unix:PATH, or a list of those. When its replica is lost, or silent for
    `patience` seconds, the stream moves to another; about every `rebalance` seconds it looks for a
    new one. docs/failover.md has the rules. If an answer takes more than `timeout` seconds, moves
    included, that call and all later ones raise.

    `transport` and `top_n` choose how logits travel, as docs/transports.md describes. They change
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
    ) -> None:
        period = None if rebalance is None else _seconds("rebalance", rebalance)
        timing = Timing(_seconds("timeout", timeout), _seconds("patience", patience), period)
        addresses = [each.decode(errors="replace") for each in checks.texts("address", address)]
        if not addresses or not all(addresses):
            raise checks.wrong("address", address, "HOST:PORT or unix:PATH, or a list of those")
        checks.one_of("transport", transport, dict.fromkeys(get_args(TransportName)))
        top_n = None if top_n is None else checks.integer("top_n", top_n, low=1)
        credentials = Credentials(tls, token, token_file)
        self._failover = Failover(addresses, credentials, timing, sparse=top_n is not None)
        self._connection = self._failover.connection
        try:
            self._transport = Transport(self._connection, transport, top_n)
        except BaseException:
            self.close()
            raise

    @property
    def replica(self) -> str:
        """The address that the stream is on, or was last."""
        return self._connection.link.replica.address

    def info(self) -> Info:
        """The service's version, limits and named vocabularies and catalogs."""
        return self._connection.info()

    def statistics(self) -> Statistics:
        """Rows, bytes and moves so far."""
        return self._connection.statistics()

    def buffer(self, rows: int, width: int, dtype: Any = np.float32) -> Any:
        """Zeroed [rows, width] logits to fill in: a tensor for a PyTorch dtype, else an array.

        Where the client has shared memory, steps read the buffer, or any slice of it, in place.
        """
        rows, width = checks.integer("rows", rows, low=1), checks.integer("width", width, low=1)
        dtype = check_dtype(dtype)
        return view_as(
            self._transport.new_buffer(rows * width * dtype.itemsize), dtype, rows, width
        )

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

        def encode() -> sampler_pb2.Open:
            opening = _encode_open(prompt, output)
            given = checks.items("checkpoints", checkpoints, checks.text)
            opening.checkpoint = b"".join(given)
            if checks.number("mirostat_tau", parameters.get("mirostat_tau") or 0):
                history.checkpoints = {}
                history.keep_checkpoints(given, len(opening.output))
            return opening

        history = History(self._connection.new_number())
        sequence = Sequence(self._connection, history, parameters)
        self._start(sequence, vocabulary, constraint, wait, encode)
        return sequence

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

        def encode() -> sampler_pb2.Open:
            settings = encode_search(width, length_penalty, early_stopping, normalise)
            return sampler_pb2.Open(prompt=checks.tokens("prompt", prompt), beam_search=settings)

        history = BeamHistory(self._connection.new_number())
        search = BeamSearch(self._connection, history, parameters)
        self._start(search, vocabulary, constraint, wait, encode)
        return search

    def step(
        self, sequences: Iterable[Sequence], logits: Any, *, commit: bool = True
    ) -> list[Result]:
        """Draws a token for each sequence from its row of `logits`, which is [rows, width].

        A row's failure is its result's `error`. `commit=False` leaves the sequences as they were.
        """
        return self.submit(sequences, logits, commit=commit).result()

    def submit(
        self,
        sequences: Iterable[Sequence],
        logits: Any,
        *,
        copy: bool = False,
        assumed_tokens: Iterable[int | None] | None = None,
        given_tokens: Iterable[int | None] | None = None,
        commit: bool = True,
    ) -> PendingStep:
        """A step that returns at once. Leave `logits` alone until its result, or pass `copy=True`.

        A row follows its sequence's earlier rows, answered or not. It is stale if the one before it
        failed, or drew another token than its entry in `assumed_tokens`. Once such a failure has
        been collected, rows go on from the sequence's last token. A row with an entry in
        `given_tokens` scores that token in place of a drawn one.
        """
        histories = self._histories(sequences)
        checked = check_logits(logits, len(histories))
        assumed = _token_column("assumed_tokens", assumed_tokens, len(histories))
        given = _token_column("given_tokens", given_tokens, len(histories))
        commit, copy = checks.flag("commit", commit), checks.flag("copy", copy)
        rows = self._transport.send(Draws(histories, checked, assumed, given, commit), copy)
        return PendingStep(self._connection, rows)

    def verify(
        self, sequences: Iterable[Sequence], drafts: Iterable[Iterable[int]], logits: Any
    ) -> list[list[Result]]:
        """Checks drafts in one step, with `len(draft) + 1` rows of `logits` for each sequence.

        A sequence gets what plain decoding would give it: the accepted tokens and one more. Its
        list ends early at a finish, or with a row's error.
        """
        listed = checks.items("sequences", sequences, self._own)
        checked = checks.items("drafts", drafts, checks.tokens)
        _check_one_each("drafts", len(checked), len(listed))
        assumed = [[None, *draft] for draft in checked]
        rows = [each for each, tokens in zip(listed, assumed, strict=True) for _ in tokens]
        flat = [token for tokens in assumed for token in tokens]
        results = iter(self.submit(rows, logits, assumed_tokens=flat).result())
        return [_verified(list(islice(results, len(draft) + 1)), draft) for draft in checked]

    def score(
        self, sequences: Iterable[Sequence], tokens: Iterable[Iterable[int]], logits: Any
    ) -> list[list[Result]]:
        """Appends each sequence's tokens, and gives their logprobs, with one row for each token."""
        listed = checks.items("sequences", sequences, self._own)
        checked = checks.items("tokens", tokens, checks.tokens)
        _check_one_each("tokens", len(checked), len(listed))
        rows = [each for each, given in zip(listed, checked, strict=True) for _ in given]
        flat = [token for given in checked for token in given]
        results = iter(self.submit(rows, logits, given_tokens=flat).result())
        return [list(islice(results, len(given))) for given in checked]

    def step_beams(self, searches: Iterable[BeamSearch], logits: Any) -> list[BeamStep]:
        """Extends each search. `logits` has `search.running` rows for each, one after the other."""
        histories = [each._history for each in checks.items("searches", searches, self._own_search)]
        if len(set(histories)) < len(histories):
            raise invalid("searches has one search twice; each can take one step at a time")
        running = [history for history in histories if history.running]
        checked = check_logits(logits, sum(history.running for history in running))
        rows = self._transport.send(Searches(running, checked), copy=False)
        PendingStep(self._connection, rows).result()
        by_history = dict(zip(running, rows, strict=True))
        return [step_of(by_history.get(history)) for history in histories]

    def masks(self, sequences: Iterable[Sequence]) -> NDArray[np.int32]:
        """The tokens allowed next, as [rows, ceil(size / 32)]: t is bit t % 32 of word t // 32."""
        rows = [np.frombuffer(result.mask, "<i4") for result in self._get_masks(sequences)]
        masks = np.zeros((len(rows), max(map(len, rows), default=0)), np.int32)
        for mask, row in zip(masks, rows, strict=True):
            mask[: len(row)] = row
        return masks

    def allowed_tokens(self, sequences: Iterable[Sequence]) -> list[list[int]]:
        """The same as ascending ids, which is smaller where few are allowed."""
        return [result.allowed_tokens[:] for result in self._get_masks(sequences, as_list=True)]

    def forced_text(self, sequences: Iterable[Sequence]) -> list[bytes]:
        """For each sequence, the bytes with which every match of its constraint goes on."""
        return [result.forced_text for result in self._get_masks(sequences)]

    def close(self) -> None:
        """Ends the stream and its sequences, without waiting for unanswered steps."""
        self._failover.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(
        self,
        handle: Handle,
        vocabulary: Vocabulary,
        constraint: object,
        wait: object,
        encode: Callable[[], sampler_pb2.Open],
    ) -> None:
        history, waits = handle._history, checks.flag("wait", wait)
        with self._connection.session() as session:
            try:
                checks.instance("vocabulary", vocabulary, Vocabulary, "a logitd.Vocabulary")
                history.opening = encode()
                history.opening.parameters.CopyFrom(encode_parameters(handle._parameters))
                _constrain(history, constraint)
                session.open(history, vocabulary, urgent=waits)
            except Error as error:
                history.refusal = error
        if waits:
            try:
                handle.wait()
            except BaseException:
                handle.close()
                raise

    def _get_masks(
        self, sequences: Iterable[Sequence], as_list: bool = False
    ) -> list[sampler_pb2.CommandResult]:
        histories = self._histories(sequences)
        with self._connection.command_session(*histories) as session:
            calls = [session.get_mask(history, as_list) for history in histories]
        return [self._connection.result(call) for call in calls]

    def _histories(self, sequences: Iterable[Sequence]) -> list[History]:
        # Nearly always right, and so first checked without a call for each.
        if type(sequences) is list:
            connection = self._connection
            own = [
                s._history for s in sequences if type(s) is Sequence and s._connection is connection
            ]
            if len(own) == len(sequences):
                return own
        return [sequence._history for sequence in checks.items("sequences", sequences, self._own)]

    def _own(self, name: str, sequence: object) -> Sequence:
        if not isinstance(sequence, Sequence) or sequence._connection is not self._connection:
            raise checks.wrong(name, sequence, "a sequence that this client opened")
        return sequence

    def _own_search(self, name: str, search: object) -> BeamSearch:
        if not isinstance(search, BeamSearch) or search._connection is not self._connection:
            raise checks.wrong(name, search, "a beam search that this client opened")
        return search


def _seconds(name: str, value: object) -> float:
    seconds = checks.number(name, value)
    if not _FEWEST_SECONDS <= seconds <= _MOST_SECONDS:
        raise checks.wrong(name, value, f"from {_FEWEST_SECONDS} to {_MOST_SECONDS:,} seconds")
    return seconds


def _encode_open(prompt: object, output: object) -> sampler_pb2.Open:
    return sampler_pb2.Open(
        prompt=checks.tokens("prompt", prompt), output=checks.tokens("output", output)
    )


def _constrain(history: History, constraint: object) -> None:
    if constraint is None:
        return
    wanted = "one such as logitd.JsonSchema(...), or None"
    checked = checks.instance("constraint", constraint, Constraint, wanted)
    history.opening.constraint.CopyFrom(checked._message)
    if isinstance(checked, Catalog) and checked._upload is not None:
        history.uploads = (checked._upload,)


def _token_column(name: str, tokens: object, rows: int) -> list[int | None]:
    if tokens is None:
        return [None] * rows
    column = checks.items(name, tokens, _optional_token)
    _check_one_each(name, len(column), rows)
    return column


def _optional_token(name: str, value: object) -> int | None:
    return None if value is None else checks.token(name, value)


def _check_one_each(name: str, entries: int, sequences: int) -> None:
    if entries != sequences:
        raise invalid(f"{name} has {entries} entries; it must have {sequences}, one a sequence")


def _verified(results: list[Result], draft: list[int]) -> list[Result]:
    """Leaves out the rows that the service did not look at."""
    for index, token in enumerate(draft):
        if results[index].token != token or results[index].finish:
            return results[: index + 1]
    return results
