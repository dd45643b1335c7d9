"""The one exception that the package raises."""

from __future__ import annotations

import enum

from logitd.v1 import sampler_pb2


class ErrorCode(enum.Enum):
    """The kinds of error. Those below 100 are the protocol's; the others arise in the client."""

    UNSPECIFIED = sampler_pb2.ERROR_CODE_UNSPECIFIED
    INVALID_ARGUMENT = sampler_pb2.ERROR_CODE_INVALID_ARGUMENT
    UNSUPPORTED = sampler_pb2.ERROR_CODE_UNSUPPORTED
    LIMIT_EXCEEDED = sampler_pb2.ERROR_CODE_LIMIT_EXCEEDED
    EXHAUSTED = sampler_pb2.ERROR_CODE_EXHAUSTED
    CANCELLED = sampler_pb2.ERROR_CODE_CANCELLED
    UNKNOWN_VOCABULARY = sampler_pb2.ERROR_CODE_UNKNOWN_VOCABULARY
    UNKNOWN_SEQUENCE = sampler_pb2.ERROR_CODE_UNKNOWN_SEQUENCE
    BAD_POSITION = sampler_pb2.ERROR_CODE_BAD_POSITION
    STALE = sampler_pb2.ERROR_CODE_STALE
    FINISHED = sampler_pb2.ERROR_CODE_FINISHED
    BAD_LOGITS = sampler_pb2.ERROR_CODE_BAD_LOGITS
    NOTHING_ALLOWED = sampler_pb2.ERROR_CODE_NOTHING_ALLOWED
    TOKEN_REJECTED = sampler_pb2.ERROR_CODE_TOKEN_REJECTED
    UNKNOWN_CATALOG = sampler_pb2.ERROR_CODE_UNKNOWN_CATALOG
    UNAVAILABLE = 100
    TIMEOUT = 101
    UNAUTHENTICATED = 102
    CLOSED = 103

    @classmethod
    def _missing_(cls, value: object) -> ErrorCode:
        """A newer service may know more kinds."""
        return cls.UNSPECIFIED


class Error(Exception):
    """A refusal, or the loss of the service. Branch on `code`; `message` is for people."""

    code: ErrorCode
    message: str

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Error) and self.args == other.args

    def __hash__(self) -> int:
        return hash(self.args)


def invalid(message: str) -> Error:
    return Error(ErrorCode.INVALID_ARGUMENT, message)


def decode_error(error: sampler_pb2.Error) -> Error:
    return Error(ErrorCode(error.code), error.message)
