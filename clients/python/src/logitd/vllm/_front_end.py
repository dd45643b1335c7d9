"""The part of `must_finish` in vLLM's front end, which applies stop strings and makes the text.

An output that its budget shaped often takes its last token, and clients discard one whose finish is
"length". The scheduler cannot call it stopped, since that token would then be cut from the text.
"""

from __future__ import annotations

from typing import Any

from vllm.v1.engine import FinishReason, output_processor

from logitd.vllm._interfaces import overriding

BUDGET = "budget"
"""The `stop_reason` of an output that its budget shaped."""


@overriding
class _RequestState(output_processor.RequestState):  # type: ignore[misc]
    @classmethod
    def from_new_request(cls, tokenizer: Any, request: Any, *others: Any, **keywords: Any) -> Any:
        """The request has its own copy of the parameters, and has yet to go to the engine."""
        given = request.sampling_params
        if given is not None and _is_whole_json(given):
            given.stop = []
        return super().from_new_request(tokenizer, request, *others, **keywords)

    def _new_completion_output(self, token_ids: Any, finish_reason: Any, stop_reason: Any) -> Any:
        if stop_reason == BUDGET:
            finish_reason = FinishReason.STOP
        return super()._new_completion_output(token_ids, finish_reason, stop_reason)


def _is_whole_json(given: Any) -> bool:
    """No text follows a JSON value, so a stop string could only cut it."""
    structure = given.structured_outputs
    is_json = structure is not None and (structure.json is not None or structure.json_object)
    # The worker refuses a value that is not a flag.
    return bool(is_json and given.extra_args and given.extra_args.get("must_finish"))


def install() -> None:
    output_processor.RequestState = _RequestState
