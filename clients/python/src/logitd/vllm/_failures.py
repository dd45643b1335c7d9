"""Carries requests' failures from the worker to the scheduler. vLLM's output has no such field."""

from __future__ import annotations

import dataclasses
from typing import Any

from vllm.outputs import RequestError
from vllm.v1.outputs import AsyncModelRunnerOutput, ModelRunnerOutput

from logitd.errors import Error, ErrorCode

_REQUESTS_FAULT = (
    ErrorCode.INVALID_ARGUMENT,
    ErrorCode.UNSUPPORTED,
    ErrorCode.LIMIT_EXCEEDED,
    ErrorCode.NOTHING_ALLOWED,
)
_PASSING = (ErrorCode.EXHAUSTED, ErrorCode.UNAVAILABLE, ErrorCode.TIMEOUT)


@dataclasses.dataclass
class _Output(ModelRunnerOutput):  # type: ignore[misc]
    failures: dict[str, Error] = dataclasses.field(default_factory=dict)


class OutputWithFailures(AsyncModelRunnerOutput):  # type: ignore[misc]
    def __init__(self, pending: Any, failures: dict[str, Error]) -> None:
        self._pending = pending
        self._failures = failures

    def get_output(self) -> Any:
        output = self._pending.get_output()
        fields = {each.name: getattr(output, each.name) for each in dataclasses.fields(output)}
        return _Output(**fields, failures=self._failures)

    def get_kv_connector_output(self) -> Any:
        return self._pending.get_kv_connector_output()


def failures_in(output: Any) -> dict[str, Any]:
    """vLLM's `RequestError` for each request that failed, by its id."""
    failures = output.failures if isinstance(output, _Output) else {}
    return {request_id: _request_error(error) for request_id, error in failures.items()}


def _request_error(error: Error) -> Any:
    code = "validation_error" if error.code in _REQUESTS_FAULT else "logitd_error"
    return RequestError(code, f"logitd: {error}", retryable=error.code in _PASSING)
