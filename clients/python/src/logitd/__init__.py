"""Client for logitd, which turns logits into tokens. docs/reference/python.md is the manual."""

from logitd.async_client import AsyncClient
from logitd.async_sequence import AsyncBeamSearch, AsyncSequence
from logitd.beams import BeamSearch
from logitd.catalog import Catalog
from logitd.client import Client
from logitd.composition import (
    AnyToken,
    Budget,
    Concat,
    Dispatch,
    Named,
    OneOf,
    Repeat,
    Text,
    Thought,
    Token,
)
from logitd.constraints import (
    Choice,
    Constraint,
    Grammar,
    JsonSchema,
    Lark,
    Reasoning,
    Regex,
    Tag,
    Tags,
)
from logitd.errors import Error, ErrorCode
from logitd.hypotheses import BeamStep, Hypothesis
from logitd.local import Local, connect
from logitd.message import Message, ToolCall
from logitd.parameters import Parameters
from logitd.parts import Part, Span
from logitd.pending import AsyncPendingStep, PendingStep
from logitd.results import (
    Alternative,
    CatalogInfo,
    Info,
    Limits,
    Result,
    Statistics,
    VocabularyInfo,
)
from logitd.security import Tls
from logitd.sequence import Sequence
from logitd.tools import Tools, from_structural_tag
from logitd.vocabulary import Vocabulary

__all__ = [
    "Alternative",
    "AnyToken",
    "AsyncBeamSearch",
    "AsyncClient",
    "AsyncPendingStep",
    "AsyncSequence",
    "BeamSearch",
    "BeamStep",
    "Budget",
    "Catalog",
    "CatalogInfo",
    "Choice",
    "Client",
    "Concat",
    "Constraint",
    "Dispatch",
    "Error",
    "ErrorCode",
    "Grammar",
    "Hypothesis",
    "Info",
    "JsonSchema",
    "Lark",
    "Limits",
    "Local",
    "Message",
    "Named",
    "OneOf",
    "Parameters",
    "Part",
    "PendingStep",
    "Reasoning",
    "Regex",
    "Repeat",
    "Result",
    "Sequence",
    "Span",
    "Statistics",
    "Tag",
    "Tags",
    "Text",
    "Thought",
    "Tls",
    "Token",
    "ToolCall",
    "Tools",
    "Vocabulary",
    "VocabularyInfo",
    "connect",
    "from_structural_tag",
]
