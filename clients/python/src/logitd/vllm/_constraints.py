"""Turns a request's `structured_outputs` into a constraint with the meaning that it has in vLLM.

That depends on the backend which vLLM's front end chose. XGrammar's objects take no keys that their
schema is silent on, for example, and llguidance's do.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from logitd._plugin_options import must_finish
from logitd._thoughts import FirstTokens, Thought, after_thought
from logitd.composition import Concat, Repeat, Text, Token
from logitd.constraints import Choice, Constraint, Grammar, JsonSchema, Lark, Regex, Tag, Tags
from logitd.errors import Error
from logitd.tools import from_structural_tag
from logitd.vllm._engine import refuse

STRUCTURE = "logitd_structure"
"""The key of `extra_args` under which the scheduler leaves a `Structure`."""


class Structure(NamedTuple):
    """What vLLM has worked out about a request's `structured_outputs`."""

    backend: str
    is_lark: bool
    thought: Thought | None


def constraint_of(given: Any, settings: Any, first_tokens: FirstTokens) -> Constraint:
    """Takes `SamplingParams` and the engine's `StructuredOutputsConfig`."""
    structure: Structure = given.extra_args[STRUCTURE]
    answer = _answer(given.structured_outputs, structure, settings)
    if (thought := structure.thought) is None:
        return answer
    refuse(
        {"structured_outputs under a reasoning parser that has no end marker": thought.end is None},
        "give reasoning_end_str in --reasoning-config",
    )
    # vLLM masks nothing while the model reasons, so as a rule the output may also end there.
    return after_thought(answer, thought, first_tokens, required=must_finish(given.extra_args))


def ignoring_ends(constraint: Constraint, ends: list[int]) -> Constraint:
    """Under `ignore_eos`, an end token closes the structure and any text follows it.

    This is for a vocabulary in which `ends` are only special.
    """
    return Concat(constraint, Repeat(Concat(Token(*ends), Text(special=True)), max=1))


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
