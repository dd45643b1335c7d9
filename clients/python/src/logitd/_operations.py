"""What each call but a step does to a session, whole or not at all."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from logitd._connection import Connection
from logitd._history import History
from logitd._jobs import Operation, unlocked
from logitd._outbox import Call
from logitd._session import Session
from logitd.errors import Error, ErrorCode
from logitd.message import Message, read_message
from logitd.parameters import derive_seed
from logitd.results import Info, VocabularyInfo
from logitd.v1.sampler_pb2 import CommandResult

T = TypeVar("T")


def opened(session: Session, history: History) -> Operation[VocabularyInfo]:
    while history.vocabulary is None:
        if history.refusal or history.closed:
            raise history.refusal or Error(ErrorCode.CANCELLED, "the sequence is closed")
        session.refresh([history])
        yield history
    # With its plan, its first step on a GPU need not wait for the service.
    while (asking := history.device.asking) and asking.answer is None:
        yield asking
    return history.vocabulary


def queued(session: Session, histories: Iterable[History]) -> Operation[None]:
    """Until their opens are in the outbox, which may take an upload."""
    for history in histories if session.held else ():
        while history in session.held:
            yield history


def idle(session: Session, history: History) -> Operation[None]:
    """Until no row of its own could be sent again behind a command."""
    while history.unanswered or history in session.held:
        yield next(reversed(history.unanswered), history)


def result(call: Call) -> Operation[CommandResult]:
    while call.answer is None:
        yield call
    return call.result()


def get_masks(
    session: Session, histories: list[History], as_list: bool
) -> Operation[list[CommandResult]]:
    for history in histories:
        yield from idle(session, history)
    calls = [session.get_mask(history, as_list) for history in histories]
    for call in reversed(calls):
        while call.answer is None:
            yield call
    return [call.result() for call in calls]


def get_message(session: Session, history: History) -> Operation[Message]:
    yield from idle(session, history)
    answer = yield from result(session.get_message(history))
    return read_message(answer.message)


def append(session: Session, history: History, tokens: list[int]) -> Operation[str]:
    yield from idle(session, history)
    answer = yield from _append(session, history, tokens, [])
    history.start_run()
    return answer.text.decode()


def rewind(session: Session, history: History, count: int) -> Operation[None]:
    yield from idle(session, history)
    yield from _rewind(session, history, count)
    history.start_run()


def follow(session: Session, history: History, other: History) -> Operation[None]:
    yield from idle(session, history)
    common, cuts = history.length_shared_with(other), other.cuts.count
    tokens = other.tokens[common:]
    checkpoints = [] if history.checkpoints is None else other.checkpoints_from(common)
    undo = None
    if common < history.length:
        undo = yield from _rewind(session, history, history.length - common)
    try:
        if tokens:
            yield from _append(session, history, tokens, checkpoints[: len(tokens)])
    except BaseException:
        if undo is not None:
            undo()
            session.invalidate(history)
        raise
    history.start_run()
    history.note_agreement(other, cuts)


def fork(session: Session, history: History, copy: History, seed: int | None) -> Operation[None]:
    """If it fails, or its caller never gets the copy, `discard_fork` has to follow."""
    yield from idle(session, history)
    chosen = (
        derive_seed(history.opening.parameters.seed, history.forks + 1) if seed is None else seed
    )
    yield from result(session.fork(history, copy, chosen))
    copy.inherit(history, chosen)
    copy.note_agreement(history, history.cuts.count)
    history.forks += seed is None


def discard_fork(session: Session, history: History, copy: History, seed: int | None) -> None:
    if seed is None and copy.opening.parameters.seed == derive_seed(
        history.opening.parameters.seed, history.forks
    ):
        history.forks -= 1
    session.close(copy)


def info(connection: Connection) -> Operation[Info]:
    def attempt() -> Operation[Info]:
        return unlocked(partial(connection.link.get_info, connection.patience), blocks=True)

    return persist(connection, attempt)


def persist(connection: Connection, attempt: Callable[[], Operation[T]]) -> Operation[T]:
    """Repeats what goes to a replica beside the stream, if it fails by that replica's fault."""
    session = connection.state
    while True:
        while session.restoring:
            yield session
        generation = session.generation
        try:
            return (yield from attempt())
        except Error as error:
            if connection.has_ended():
                raise
            if session.generation == generation:
                ping = session.outbox.add_ping()
                while not ping.done and session.generation == generation:
                    yield ping
            if session.generation == generation and error.code is not ErrorCode.TIMEOUT:
                raise


def _append(
    session: Session, history: History, tokens: list[int], checkpoints: list[bytes]
) -> Operation[CommandResult]:
    call = session.append(history, tokens, checkpoints)
    with _changing(session, history, call):
        answer = yield from result(call)
        history.extend(tokens, checkpoints, answer)
    return answer


def _rewind(session: Session, history: History, count: int) -> Operation[Callable[[], None]]:
    """Returns what puts the history back."""
    call = session.rewind(history, count)
    with _changing(session, history, call):
        return history.truncate((yield from result(call)))


@contextmanager
def _changing(session: Session, history: History, call: Call) -> Iterator[None]:
    """If the history does not take the change, the service's copy must not keep it."""
    try:
        yield
    except BaseException:
        if not isinstance(call.answer, Error):
            call.withdraw()
            session.invalidate(history)
        raise
