"""A constrained answer after a thought, which ends where an engine's reasoning parser says."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

from logitd.composition import AnyToken, Concat, Dispatch, OneOf, Repeat, Text, Token
from logitd.constraints import Constraint

FirstTokens = Callable[[Constraint], Container[int]]
"""Gives the tokens that a constraint can start with."""


class Thought(NamedTuple):
    """What ends the reasoning."""

    end: str | None
    """None if the parser has no marker, which a plug-in must refuse."""
    end_token: int | None
    """None if `end` takes several."""
    openers: dict[int, str]
    """Tokens that end it by starting the answer, as `<tool_call>` does, with their pieces."""


def after_thought(
    answer: Constraint, thought: Thought, first_tokens: FirstTokens, *, required: bool
) -> Constraint:
    """Unless the answer is `required`, the output may also end inside the thought."""
    end, token, openers = thought
    assert end is not None
    if token is None:
        return Dispatch([end], Concat(end, answer), text=Text(special=True), required=required)
    rest = Concat(Token(token), answer)
    if required:
        # A parser that reads text would also end the thought at a marker that is spelt out.
        closed = Concat(Text([end, *openers.values()], special=True), rest)
    else:
        closed = Concat(Repeat(AnyToken([token, *openers], special=True)), Repeat(rest, max=1))
    # An opener that cannot start this answer stays masked.
    first = first_tokens(answer) if openers else ()
    triggers = [piece for opener, piece in openers.items() if opener in first]
    if not triggers:
        return closed
    return OneOf(closed, Dispatch(triggers, answer, text=Text([end], special=True), required=True))
