"""How each family of models writes its tool calls, and what stands around them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from logitd import _bare_json as bare_json
from logitd.composition import Budget, Concat, Dispatch, Named, OneOf, Repeat, Text, Thought
from logitd.constraints import Constraint, Reasoning, Regex


class Spelling(NamedTuple):
    """A call is `begin`, the tool's name, `middle`, the arguments and `end`."""

    begin: Constraint | str
    middle: Constraint | str
    end: Constraint | str


class Turn(NamedTuple):
    """What a request lets the model do."""

    calls: Constraint | None
    names: list[str]
    """Of the tools that may be called."""
    may_answer: bool
    answer: Constraint | None
    """None is free text."""
    is_parallel: bool
    reasoning_budget: int | None


def maybe(part: Constraint | str) -> Constraint:
    return Repeat(part, max=1)


def after_prose(format: Format, turn: Turn) -> Constraint:
    """Calls come in the middle of free text, or in place of an answer that has a form."""
    if turn.calls is None:
        markers = [trigger for trigger in format.triggers if trigger.startswith("<")]
        return Named("content", turn.answer or Text(markers))
    alone = Concat(_GAP, turn.calls, _GAP)
    if not turn.may_answer:
        return alone
    if turn.answer is not None:
        return OneOf(alone, Named("content", turn.answer))
    prose = Named("content", Text())
    return Dispatch(format.triggers, turn.calls, text=prose, loop=turn.is_parallel)


def as_bare_json(format: Format, turn: Turn) -> Constraint:
    """No marker tells a call from other JSON, so each brace is followed until that shows."""
    if turn.calls is None or not turn.may_answer or turn.answer is not None:
        return after_prose(format, turn)
    patterns = bare_json.patterns(turn.names)
    other = Named("content", Regex(patterns.other))
    undecided = Named("content", Regex(f"{patterns.undecided}+"))
    prose = Named("content", Text(format.triggers))
    # Only the end of the turn, or another brace, leaves some text undecided.
    if turn.is_parallel:
        settled = Concat(maybe(undecided), OneOf(turn.calls, other))
        return Concat(Dispatch(format.triggers, settled, text=prose, loop=True), maybe(undecided))
    example = Dispatch(["{"], Concat(maybe(undecided), other), text=prose, required=True)
    ending = OneOf(Concat(maybe(undecided), turn.calls, _GAP), undecided)
    return Concat(Repeat(example), Dispatch(format.triggers, ending, text=prose))


def after_thought(format: Format, turn: Turn) -> Constraint:
    answer = after_prose(format, turn)
    return Reasoning(answer, begin="<think>", budget=turn.reasoning_budget, optional=True)


def in_channels(format: Format, turn: Turn) -> Constraint:
    """Harmony's turn is several messages. The prompt has the first one's `<|start|>assistant`."""
    text = Text(["<|end|>", "<|return|>", "<|call|>", "<|start|>", "<|channel|>"])

    def message(channel: str, body: Constraint) -> Constraint:
        return Concat(f"<|channel|>{channel}<|message|>", body, "<|end|><|start|>assistant")

    thought = message("analysis", Thought(Named("reasoning", text)))
    thoughts: Constraint = Repeat(thought)
    if turn.reasoning_budget is not None:
        thoughts = maybe(Budget(turn.reasoning_budget, thought))
    is_prose = turn.may_answer and turn.answer is None and turn.calls is not None
    preamble = maybe(message("commentary", Named("content", text))) if is_prose else ""
    endings = [] if turn.calls is None else [turn.calls]
    if turn.may_answer:
        header = "<|channel|>final", maybe(_HARMONY_JSON) if turn.answer else "", "<|message|>"
        endings.append(Concat(*header, Named("content", turn.answer or text), "<|return|>"))
    return Concat(thoughts, preamble, OneOf(*endings))


@dataclass(frozen=True)
class Format:
    spellings: tuple[Spelling, ...]
    separator: Constraint | str
    """Between calls."""
    triggers: tuple[str, ...] = ()
    """In free text, each commits the model to a call."""
    style: str = "json"
    unspellable: str = '"\\'
    """The characters that a tool's name cannot hold."""
    frame: Callable[[Format, Turn], Constraint] = after_prose


_SPACE, _GAP = maybe(" "), Regex(bare_json.GAP)
_NAME = Concat(_GAP, '"name":', _SPACE, '"')
_HARMONY_JSON = Concat(_SPACE, OneOf("<|constrain|>json", " json"))
_HARMONY_CHANNEL = Concat("<|channel|>", OneOf("commentary", "analysis"))
_HARMONY_HEADER_END = Concat(maybe(OneOf(_HARMONY_JSON, " code")), "<|message|>")

_HERMES_CALL = Spelling(
    Concat("<tool_call>", _GAP, "{", _NAME),
    Concat('",', _GAP, '"arguments":', _SPACE),
    Concat(_GAP, "}", _GAP, "</tool_call>"),
)
_LLAMA_TYPE = Concat(_GAP, '"type":', _SPACE, '"function",')
_LLAMA_CALL = Spelling(
    Concat(maybe(Concat("<|python_tag|>", _GAP)), "{", maybe(_LLAMA_TYPE), _NAME),
    Concat('",', _GAP, OneOf(*bare_json.ARGUMENTS_KEYS), _SPACE),
    Concat(_GAP, "}"),
)

FORMATS = {
    "hermes": Format((_HERMES_CALL,), _GAP, ("<tool_call>",)),
    "qwen3": Format((_HERMES_CALL,), _GAP, ("<tool_call>",), frame=after_thought),
    "llama3": Format(
        (_LLAMA_CALL,),
        Concat(maybe(Concat(_SPACE, ";")), _GAP),
        ("<|python_tag|>", "{"),
        frame=as_bare_json,
    ),
    "qwen3_coder": Format(
        (Spelling("<tool_call>\n<function=", ">\n", "</function>\n</tool_call>"),),
        _GAP,
        ("<tool_call>",),
        style="qwen_xml",
        unspellable=">",
    ),
    "harmony": Format(
        (
            Spelling(Concat(_HARMONY_CHANNEL, " to=functions."), _HARMONY_HEADER_END, "<|call|>"),
            Spelling(" to=functions.", Concat(_HARMONY_CHANNEL, _HARMONY_HEADER_END), "<|call|>"),
        ),
        "<|start|>assistant",
        unspellable=" <",
        frame=in_channels,
    ),
}
