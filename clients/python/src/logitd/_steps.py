"""Each kind of step: from a caller's arguments to rows, and from their answers to its result."""

from __future__ import annotations

import sys
from collections.abc import Callable
from itertools import islice
from typing import Any, TypeVar

from logitd import _checks as checks
from logitd._beam_history import BeamHistory, BeamRow
from logitd._cuda.devices import Devices
from logitd._cuda.package import torch
from logitd._cuda.tokens import Tokens
from logitd._history import History, Row
from logitd._jobs import Operation
from logitd._logits import check_logits
from logitd._submission import Draws, Searches, Submission
from logitd.errors import Error, ErrorCode, invalid
from logitd.hypotheses import BeamStep
from logitd.results import Result

T = TypeVar("T")

NO_TOKEN = -1

Plan = tuple[Submission, Callable[[list[Row], list[Result]], T]]
"""What to send, and what makes the caller's result once the rows are answered."""


def draws(
    histories: list[History],
    logits: Any,
    assumed: object = None,
    given: object = None,
    commit: object = True,
) -> Draws:
    return Draws(
        histories,
        check_logits(logits, len(histories)),
        token_column("assumed_tokens", assumed, len(histories)),
        token_column("given_tokens", given, len(histories)),
        checks.flag("commit", commit),
    )


def add_outputs(step: Draws, tokens: object, graph: Any) -> Tokens:
    """For a step that is submitted."""
    if graph is not None:
        check_graph(graph)
        if step.logits.stream is None or step.logits.values.stride(1) != 1:
            raise invalid("with a graph, logits must be a CUDA tensor whose rows are contiguous")
    step.tokens, step.graph = Tokens(step.logits, tokens), graph
    return step.tokens


def capturing(devices: Devices, graph: object, rows: object, width: object) -> Operation[None]:
    check_graph(graph)
    shape = checks.count("rows", rows), checks.count("width", width)
    return devices.capture(graph, *shape, torch().cuda.current_stream())


def check_graph(graph: object) -> None:
    cuda = sys.modules.get("torch.cuda")
    if cuda is None or not isinstance(graph, cuda.CUDAGraph):
        raise checks.wrong("graph", graph, "a torch.cuda.CUDAGraph")


def check_copy(copy: object) -> bool | None:
    return None if copy is None else checks.flag("copy", copy)


def plain(histories: list[History], logits: Any, commit: object) -> Plan[list[Result]]:
    return draws(histories, logits, commit=commit), lambda _, results: results


def verifying(histories: list[History], drafts: object, logits: Any) -> Plan[list[list[Result]]]:
    checked = _token_lists("drafts", drafts, len(histories))
    assumed: list[list[int | None]] = [[None, *draft] for draft in checked]
    step = draws(_repeated(histories, assumed), logits, assumed=_joined(assumed))
    return step, lambda _, results: list(map(_verified, _divided(results, assumed), checked))


def scoring(histories: list[History], tokens: object, logits: Any) -> Plan[list[list[Result]]]:
    given = _token_lists("tokens", tokens, len(histories))
    step = draws(_repeated(histories, given), logits, given=_joined(given))
    return step, lambda _, results: _divided(results, given)


def searching(histories: list[BeamHistory], logits: Any) -> Plan[list[BeamStep]]:
    if len(set(histories)) < len(histories):
        raise invalid("searches has one search twice; each can take one step at a time")

    def finish(rows: list[Row], _: list[Result]) -> list[BeamStep]:
        by_history = {row.history: row for row in rows}
        return [beam_step(by_history.get(history)) for history in histories]

    return Searches(histories, check_logits(logits, None)), finish


def beam_step(row: Row | None) -> BeamStep:
    """A search that had ended has no row."""
    if row is None:
        return BeamStep(error=Error(ErrorCode.FINISHED, "the beam search has ended; close it"))
    assert isinstance(row, BeamRow)
    assert row.result is not None
    if row.result.error is not None:
        return BeamStep(error=row.result.error)
    return BeamStep(row.history.layers[row.position])


def token_column(name: str, tokens: object, rows: int) -> list[int] | None:
    if tokens is None:
        return None
    listed = checks.plain_tokens(tokens) or checks.items(name, tokens, _optional_token)
    column = _one_each(name, listed, rows)
    return None if column.count(NO_TOKEN) == rows else column


def _optional_token(name: str, value: object) -> int:
    return NO_TOKEN if value is None else checks.token(name, value)


def _token_lists(name: str, lists: object, sequences: int) -> list[list[int]]:
    return _one_each(name, checks.items(name, lists, checks.tokens), sequences)


def _one_each(name: str, entries: list[T], count: int) -> list[T]:
    if len(entries) != count:
        raise invalid(f"{name} has {len(entries)} entries; it must have {count}, one a sequence")
    return entries


def _repeated(histories: list[History], lists: list[list[T]]) -> list[History]:
    return [history for history, each in zip(histories, lists, strict=True) for _ in each]


def _joined(lists: list[list[T]]) -> list[T]:
    return [item for each in lists for item in each]


def _divided(results: list[Result], lists: list[list[T]]) -> list[list[Result]]:
    rest = iter(results)
    return [list(islice(rest, len(each))) for each in lists]


def _verified(results: list[Result], draft: list[int]) -> list[Result]:
    """Leaves out the rows that the service did not look at."""
    for index, token in enumerate(draft):
        if results[index].token != token or results[index].finish:
            return results[: index + 1]
    return results
