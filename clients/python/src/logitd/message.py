"""An output as a chat message."""

from __future__ import annotations

from typing import NamedTuple

from logitd.v1 import message_pb2


class ToolCall(NamedTuple):
    name: str
    arguments: str
    """JSON text, whatever the style in which the model wrote it."""


class Message(NamedTuple):
    reasoning: str
    content: str
    tool_calls: list[ToolCall]
    """Those that the model has finished."""


def read_message(message: message_pb2.Message) -> Message:
    calls = [ToolCall(each.name.decode(), each.arguments.decode()) for each in message.tool_calls]
    return Message(message.reasoning.decode(), message.content.decode(), calls)
