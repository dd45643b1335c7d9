"""Checks what a caller gave to open a sequence or a search, and queues the open."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, MutableSequence, Sized
from typing import Any

import numpy as np

from logitd import _checks as checks
from logitd._handle import Handle
from logitd._history import History
from logitd._session import Session
from logitd.catalog import Catalog
from logitd.constraints import Constraint
from logitd.errors import Error, ErrorCode
from logitd.parameters import encode_parameters
from logitd.v1 import beam_pb2
from logitd.vocabulary import Vocabulary

Describe = Callable[[Handle], None]
"""Adds to a handle's opening what only its kind has."""

_EARLY_STOPPINGS = {
    "unlikely": beam_pb2.EARLY_STOPPING_UNLIKELY,
    "at_once": beam_pb2.EARLY_STOPPING_AT_ONCE,
    "never": beam_pb2.EARLY_STOPPING_NEVER,
}
_NORMALISINGS = {
    "before_mask": beam_pb2.NORMALISE_BEFORE_MASK,
    "after_mask": beam_pb2.NORMALISE_AFTER_MASK,
}


def of_sequence(output: object, checkpoints: object) -> Describe:
    def describe(handle: Handle) -> None:
        history, opening = handle._history, handle._history.opening
        opening.output.extend(checks.tokens("output", output))
        given = checks.items("checkpoints", checkpoints, checks.text)
        opening.checkpoint = b"".join(given)
        if opening.parameters.mirostat_tau:
            history.checkpoints = {}
            history.keep_checkpoints(given, len(opening.output))

    return describe


def of_search(
    width: object, length_penalty: object, early_stopping: object, normalise: object
) -> Describe:
    def describe(handle: Handle) -> None:
        search = handle._history.opening.beam_search
        search.width = checks.count("width", width)
        search.length_penalty = checks.number("length_penalty", length_penalty)
        search.early_stopping = checks.one_of("early_stopping", early_stopping, _EARLY_STOPPINGS)
        search.normalise = checks.one_of("normalise", normalise, _NORMALISINGS)

    return describe


def prepare(handle: Handle, vocabulary: object, prompt: object, describe: Describe) -> None:
    """A fault in the arguments becomes the handle's refusal, as the service's would."""
    history, opening = handle._history, handle._history.opening
    try:
        checks.instance("vocabulary", vocabulary, Vocabulary, "a logitd.Vocabulary")
        opening.prompt.extend(checks.tokens("prompt", prompt))
        opening.parameters.CopyFrom(encode_parameters(handle._parameters))
        handle._parameters = _snapshot(handle._parameters)
        describe(handle)
        _constrain(history, handle._constraint)
    except Error as error:
        history.refusal = error
        return
    history.tokens = list(opening.output)
    history.start_run()
    history.scored = opening.parameters.HasField("logprobs")


def queue(session: Session, history: History, vocabulary: Vocabulary, urgent: bool) -> None:
    """Nobody need wait for it, so any failure becomes the history's refusal."""
    try:
        if history.refusal is None:
            session.open(history, vocabulary, urgent)
    except Error as error:
        history.refusal = error
    except MemoryError:
        history.refusal = Error(ErrorCode.EXHAUSTED, "the client has no memory for the open")


def _snapshot(value: Any) -> Any:
    """A copy of checked parameters, which the caller's later writes do not reach.

    Unlike deepcopy, it does not visit each number of a long list.
    """
    if isinstance(value, Mapping):
        first = next(iter(value), None)
        return (
            {k: _snapshot(v) for k, v in value.items()} if isinstance(first, str) else dict(value)
        )
    if isinstance(value, list | tuple) and value and isinstance(value[0], Sized):
        return (list if isinstance(value, list) else tuple)(map(_snapshot, value))
    if hasattr(value, "clone"):
        return value.clone()
    return copy.copy(value) if isinstance(value, MutableSequence | set | np.ndarray) else value


def _constrain(history: History, constraint: object) -> None:
    if constraint is None:
        return
    wanted = "one such as logitd.JsonSchema(...), or None"
    checked = checks.instance("constraint", constraint, Constraint, wanted)
    history.opening.constraint.CopyFrom(checked._message)
    if isinstance(checked, Catalog) and checked._upload is not None:
        history.uploads = (checked._upload,)
