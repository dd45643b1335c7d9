"""What a call does to a session, in a form that a thread or an event loop can wait for.

An operation is a generator. It yields each condition that it must wait for, and is resumed once
that holds. `Connection.run` takes one through in the caller's thread, and `Driver` many at once.
"""

from __future__ import annotations

import hashlib
import struct
from itertools import compress, count
from operator import ne
from typing import TypeVar

from logitd import _checks as checks
from logitd._connection import Connection, Operation
from logitd._history import History, Row, are_answered
from logitd._outbox import Call
from logitd.errors import Error, ErrorCode
from logitd.results import VocabularyInfo
from logitd.v1.sampler_pb2 import CommandResult

T = TypeVar("T")


def opened(history: History) -> Operation[VocabularyInfo]:
    yield lambda: history.vocabulary or history.refusal or history.closed
    if history.vocabulary is None:
        raise history.refusal or Error(ErrorCode.CANCELLED, "the sequence is closed")
    return history.vocabulary


def answered(rows: list[Row]) -> Operation[None]:
    yield lambda: are_answered(rows)


def queued(connection: Connection, histories: list[History]) -> Operation[None]:
    """Until their opens are in the outbox, which may take an upload."""
    yield lambda: connection.state.held.isdisjoint(histories)


def idle(connection: Connection, *histories: History) -> Operation[None]:
    """Until no row of theirs could be sent again behind a command."""
    held = connection.state.held
    yield lambda: not any(each.unanswered or each in held for each in histories)


def get_masks(
    connection: Connection, histories: list[History], as_list: bool = False
) -> Operation[list[CommandResult]]:
    yield from idle(connection, *histories)
    with connection.session() as session:
        calls = [session.get_mask(history, as_list) for history in histories]
    yield lambda: all(call.answer is not None for call in reversed(calls))
    return [call.result() for call in calls]


def append(connection: Connection, history: History, tokens: object) -> Operation[str]:
    return (yield from _append(connection, history, checks.tokens("tokens", tokens), []))


def rewind(connection: Connection, history: History, n: object) -> Operation[None]:
    yield from idle(connection, history)
    with connection.session() as session:
        call = session.rewind(history, checks.count("n", n))
    yield from _result(call)
    # Only the service can say which part of an append's text these tokens account for.
    if kept := history.tokens_without_text():
        checkpoints = history.checkpoints_from(len(history.tokens) - len(kept))
        with connection.session() as session:
            session.rewind(history, len(kept))
            call = session.append(history, kept, checkpoints)
        yield from _result(call)
    history.start_run()


def follow(connection: Connection, history: History, other: History) -> Operation[None]:
    mine, theirs = history.tokens.copy(), other.tokens.copy()
    common = _common_length(mine, theirs)
    checkpoints = [] if history.checkpoints is None else other.checkpoints_from(0)
    if checkpoints:
        common = min(common, _common_length(history.checkpoints_from(0), checkpoints))
    if common < len(mine):
        yield from rewind(connection, history, len(mine) - common)
    if common < len(theirs):
        yield from _append(connection, history, theirs[common:], checkpoints[common : len(theirs)])


def fork(connection: Connection, history: History, copy: History, seed: object) -> Operation[None]:
    """If it fails, `copy` has to be closed."""
    yield from idle(connection, history)
    with connection.session() as session:
        chosen = _derive_seed(history) if seed is None else checks.seed("seed", seed)
        call = session.fork(history, copy, chosen)
    yield from _result(call)


def _append(
    connection: Connection, history: History, tokens: list[int], checkpoints: list[bytes]
) -> Operation[str]:
    yield from idle(connection, history)
    with connection.session() as session:
        call = session.append(history, tokens, checkpoints)
    result = yield from _result(call)
    history.start_run()
    return result.text.decode()


def _result(call: Call) -> Operation[CommandResult]:
    yield lambda: call.answer is not None
    return call.result()


def _derive_seed(history: History) -> int:
    history.forks += 1
    words = struct.pack("<QQ", history.opening.parameters.seed, history.forks)
    return int.from_bytes(hashlib.sha256(words).digest()[:8], "little")


def _common_length(a: list[T], b: list[T]) -> int:
    return next(compress(count(), map(ne, a, b)), min(len(a), len(b)))
