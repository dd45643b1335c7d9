"""Turns a request's `structured_outputs` into a constraint with the meaning that it has in vLLM.

That depends on the backend which vLLM's front end chose. XGrammar's objects take no keys that their
schema is silent on, for example, and llguidance's do.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Container
from typing import Any, NamedTuple

from logitd.composition import AnyToken, Concat, Dispatch, OneOf, Repeat, Text, Token
from logitd.constraints import Choice, Constraint, Grammar, JsonSchema, Lark, Regex, Tag, Tags
from logitd.errors import Error
from logitd.tools import from_structural_tag
from logitd.vllm._engine import refuse

STRUCTURE = "logitd_structure"
"""The key of `extra_args` under which the scheduler leaves a `Structure`."""


class Thought(NamedTuple):
    """What ends the reasoning that comes before a constrained answer."""

    end: str | None
    end_token: int | None
    """None if `end` takes several."""
    openers: dict[int, str]
    """Tokens that end it by starting the answer, as `<tool_call>` does, with their pieces."""


class Structure(NamedTuple):
    """What vLLM has worked out about a request's `structured_outputs`."""

    backend: str
    is_lark: bool
    thought: Thought | None


FirstTokens = Callable[[Constraint], Container[int]]
"""Gives the tokens that a constraint can start with."""


def constraint_of(given: Any, settings: Any, first_tokens: FirstTokens) -> Constraint:
    """Takes `SamplingParams` and the engine's `StructuredOutputsConfig`."""
    structure: Structure = given.extra_args[STRUCTURE]
    answer = _answer(given.structured_outputs, structure, settings)
    if structure.thought is None:
        return answer
    return _after_thought(answer, structure.thought, first_tokens)


def ignoring_ends(constraint: Constraint, ends: list[int]) -> Constraint:
    """Under `ignore_eos`, an end token closes the structure and any text follows it.

    This is for a vocabulary in which `ends` are only special.
    """
    return Concat(constraint, _optional(Concat(Token(*ends), Text(special=True))))


def as_sent(refusal: Error, given: Any) -> Error:
    """A refusal must not point into a structural tag that the request did not send."""
    if given.structured_outputs is None or given.structured_outputs.structural_tag is not None:
        return refusal
    return Error(refusal.code, re.sub(r"^in the structural tag, [\w.]+: ", "", refusal.message))


def _answer(given: Any, structure: Structure, settings: Any) -> Constraint:
    if given.choice is not None:
        return Choice(given.choice)
    if given.grammar is not None:
        return (Lark if structure.is_lark else Grammar)(given.grammar)
    is_compact = given.disable_any_whitespace or settings.disable_any_whitespace
    schema = {"type": "object"} if given.json_object else given.json
    if structure.backend == "xgrammar":
        return _as_xgrammar(given, schema, is_compact)
    if given.regex is not None:
        return Regex(given.regex)
    options: dict[str, Any] = {
        "key_order": "schema",
        "whitespace": "compact" if is_compact else "bounded",
        "closed": structure.backend != "guidance"
        or given.disable_additional_properties
        or settings.disable_additional_properties,
    }
    if given.structural_tag is None:
        return JsonSchema(schema, **options)
    # The other backends know only the older form of a tag.
    tag = json.loads(given.structural_tag)
    tags = [
        Tag(each["begin"], JsonSchema(each["schema"], **options), each["end"])
        for each in tag["structures"]
    ]
    return Tags(tags, tag["triggers"])


def _as_xgrammar(given: Any, schema: Any, is_compact: bool) -> Constraint:
    """Schemas and patterns have XGrammar's meaning inside a structural tag."""
    if given.structural_tag is not None:
        return from_structural_tag(given.structural_tag)
    if given.regex is not None:
        return from_structural_tag({"format": {"type": "regex", "pattern": given.regex}})
    text = schema if isinstance(schema, str) else json.dumps(schema)
    compact = ',"max_whitespace_cnt":0' if is_compact else ""
    # The front end has parsed the text. Spliced in, its numbers keep all their digits.
    return from_structural_tag(
        f'{{"format":{{"type":"json_schema","json_schema":{text}{compact}}}}}'
    )


def _after_thought(answer: Constraint, thought: Thought, first_tokens: FirstTokens) -> Constraint:
    """vLLM masks nothing while the model reasons, so the output may also end there."""
    end, token, openers = thought
    refuse(
        {"structured_outputs under a reasoning parser that has no end marker": end is None},
        "give reasoning_end_str in --reasoning-config",
    )
    assert end is not None
    if token is None:
        return Dispatch([end], Concat(end, answer), text=Text(special=True))
    reasoning = Repeat(AnyToken([token, *openers], special=True))
    closed = Concat(reasoning, _optional(Concat(Token(token), answer)))
    # An opener that cannot start this answer stays masked.
    first = first_tokens(answer) if openers else ()
    triggers = [piece for opener, piece in openers.items() if opener in first]
    if not triggers:
        return closed
    return OneOf(closed, Dispatch(triggers, answer, text=Text([end], special=True), required=True))


def _optional(part: Constraint) -> Constraint:
    return Repeat(part, max=1)
