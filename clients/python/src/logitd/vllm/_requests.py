"""The sequence of each request that a worker serves.

They go by request id, never by slot, so nothing passes from one holder of a slot to the next.
"""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from queue import SimpleQueue
from typing import Any, NamedTuple

from logitd.constraints import Constraint
from logitd.errors import Error, invalid
from logitd.local import connect
from logitd.sequence import Sequence
from logitd.vllm._constraints import as_sent, constraint_of, ignoring_ends
from logitd.vllm._engine import client_options
from logitd.vllm._parameters import parameters_of, penalised_prompt, refuse_cuts, refuse_unknown
from logitd.vllm._vocabulary import end_tokens_of, vocabulary_of
from logitd.vocabulary import Vocabulary

# The threads only wait. There are many, so that a quick compile does not queue behind slow ones.
_MOST_COMPILES = 256


class Prompt(NamedTuple):
    tokens: list[int]
    """Empty if it came as embeddings."""
    length: int


@dataclass(slots=True)
class Request:
    """One stay of a request in the batch. It has a sequence unless it was refused."""

    sequence: Sequence | None = None
    failure: Error | None = None
    """It lasts, since steps that ran ahead of it were fed a token that was never drawn."""
    has_sampling_mask: bool = False

    def close(self) -> None:
        if self.sequence is not None:
            self.sequence.close()


class Requests:
    """`unknown` has the defaults of the fields of `SamplingParams` that no request may set."""

    def __init__(self, config: Any, tokenizer: Any, unknown: dict[str, Any]) -> None:
        self.admitted: dict[str, Request] = {}
        self._compiling: dict[str, Future[Request]] = {}
        self._compiled: SimpleQueue[tuple[str, Future[Request]]] = SimpleQueue()
        self._compilers = ThreadPoolExecutor(_MOST_COMPILES, "logitd compile")
        self._config, self._tokenizer, self._unknown = config, tokenizer, unknown
        self._size = config.model_config.get_vocab_size()
        self._ends = end_tokens_of(config.model_config, tokenizer)
        self.vocabulary = vocabulary_of(tokenizer, self._size, eos=self._ends)
        self.client = connect(**client_options(config))
        try:
            # A vocabulary that is refused should stop the engine's start.
            self.client.open(self.vocabulary).close()
        except BaseException:
            self.client.close()
            raise

    def compile(self, request_id: str, given: Any, prompt: Prompt) -> None:
        """Opens a constrained request in the background, before it is admitted."""
        future = self._compilers.submit(self._open, given, prompt, [], wait=True)
        self._compiling[request_id] = future
        future.add_done_callback(lambda _: self._compiled.put((request_id, future)))

    def take_compiled(self) -> dict[str, Error | None]:
        """Each compile that has ended since the last call, with its refusal."""
        ended = [self._compiled.get() for _ in range(self._compiled.qsize())]
        return {request_id: future.result().failure for request_id, future in ended}

    def admit(self, request_id: str, given: Any, prompt: Prompt, output: list[int]) -> None:
        """A preempted request comes again, with the output that vLLM has kept."""
        earlier, future = self.admitted.get(request_id), self._compiling.pop(request_id, None)
        self.admitted[request_id] = (
            self._open(given, prompt, output, wait=False) if future is None else future.result()
        )
        # Until now the earlier sequence has kept their constraint compiled.
        if earlier is not None:
            earlier.close()

    def finish(self, request_ids: Iterable[str]) -> None:
        for request_id in request_ids:
            if (request := self.admitted.pop(request_id, None)) is not None:
                request.close()
            if (future := self._compiling.pop(request_id, None)) is not None:
                future.add_done_callback(lambda done: done.result().close())

    def close(self) -> None:
        self.client.close()
        self._compilers.shutdown()

    @cached_property
    def _endless_vocabulary(self) -> Vocabulary:
        return vocabulary_of(self._tokenizer, self._size, eos=[], special=self._ends)

    def _first_tokens(self, constraint: Constraint) -> list[int]:
        with self.client.open(self.vocabulary, constraint=constraint) as sequence:
            return self.client.allowed_tokens([sequence])[0]

    def _open(self, given: Any, prompt: Prompt, output: list[int], wait: bool) -> Request:
        model, vocabulary, constraint = self._config.model_config, self.vocabulary, None
        request = Request(has_sampling_mask=model.return_sampling_mask)
        try:
            refuse_unknown(given, self._unknown)
            refuse_cuts(given, self._ends)
            if given.structured_outputs is not None:
                settings = self._config.structured_outputs_config
                constraint = constraint_of(given, settings, self._first_tokens)
                if given.ignore_eos and self._ends:
                    vocabulary = self._endless_vocabulary
                    constraint = ignoring_ends(constraint, self._ends)
            request.sequence = self.client.open(
                vocabulary,
                penalised_prompt(prompt.tokens, given, self._size),
                output=output,
                constraint=constraint,
                wait=wait,
                **parameters_of(given, model, prompt.length),
            )
            if wait:
                # The first mask is often the costliest, and no step should wait for it either.
                self.client.masks([request.sequence])
        except Error as refusal:
            request.failure = as_sent(refusal, given)
        except (LookupError, TypeError, ValueError) as error:
            # Not every front end checks a request's shape, and one request must not end the engine.
            request.failure = invalid(f"the request is malformed: {error!r}")
        return request
