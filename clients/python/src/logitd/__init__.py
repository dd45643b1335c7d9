"""Client for logitd, the service that turns logits into tokens. docs/python.md is the manual."""

from logitd.client import Client, PendingStep
from logitd.constraints import Choice, Constraint, Grammar, JsonSchema, Reasoning, Regex, Tag, Tags
from logitd.errors import Error, ErrorCode
from logitd.parameters import Parameters
from logitd.results import Alternative, Info, Limits, Result, Statistics, VocabularyInfo
from logitd.sequence import Sequence
from logitd.structural_tag import from_structural_tag
from logitd.vocabulary import Vocabulary

__all__ = [
    "Alternative",
    "Choice",
    "Client",
    "Constraint",
    "Error",
    "ErrorCode",
    "Grammar",
    "Info",
    "JsonSchema",
    "Limits",
    "Parameters",
    "PendingStep",
    "Reasoning",
    "Regex",
    "Result",
    "Sequence",
    "Statistics",
    "Tag",
    "Tags",
    "Vocabulary",
    "VocabularyInfo",
    "from_structural_tag",
]
