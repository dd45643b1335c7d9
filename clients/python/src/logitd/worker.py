"""A model worker for transformers: it runs the model, and the service does all the rest.

It is short enough to read as the pattern for any other engine.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from logitd.beams import BeamSearch
from logitd.client import Client
from logitd.errors import Error, ErrorCode, invalid
from logitd.hypotheses import Hypothesis
from logitd.results import Result
from logitd.sequence import Sequence
from logitd.transformers._batch import Batch, context_length
from logitd.vocabulary import Vocabulary

__all__ = ["generate", "search_beams", "vocabulary_of"]


def vocabulary_of(model: Any, tokenizer: Any) -> Vocabulary:
    """The tokenizer's vocabulary, with the model's width and the end tokens of both."""
    listed = model.generation_config.eos_token_id
    ends = [*(listed if isinstance(listed, list) else [listed]), tokenizer.eos_token_id]
    return Vocabulary.from_tokenizer(
        tokenizer,
        eos=[token for token in ends if token is not None],
        size=model.config.get_text_config().vocab_size,
    )


def generate(
    model: Any, client: Client, sequences: Iterable[Sequence]
) -> Iterator[tuple[int, Result]]:
    """Runs the sequences as one batch, and yields each result with its sequence's index.

    A sequence leaves the batch when it finishes, or after a result with an error.
    """
    running = [(index, each) for index, each in enumerate(sequences) if each.finish is None]
    if not running:
        return
    prompts = {index: each.prompt + each.tokens for index, each in running}
    batch = _start(model, prompts)
    room = {index: context_length(model) - len(prompt) for index, prompt in prompts.items()}
    # `rows` says where each running sequence is in the model's batch.
    logits, rows = batch.run()[:, 0], list(range(len(running)))
    while True:
        own = logits if len(rows) == len(logits) else logits[rows]
        pending = client.submit([each for _, each in running], own, copy=False)
        # A GPU runs the next pass on the tokens that it drew, while the service commits them.
        runs_ahead = logits.is_cuda and all(room[index] > 0 for index, _ in running)
        if runs_ahead:
            batch.extend(pending.tokens[:, None], parents=rows)
            logits = batch.run()[:, 0]
        kept = []
        for row, ((index, _), result) in enumerate(zip(running, pending.result(), strict=True)):
            yield index, result
            if result.token is None or result.finish is not None:
                continue
            room[index] -= 1
            if room[index] >= 0:
                kept.append(row)
            else:
                yield index, Result(error=_past_context(index, model))
        running = [running[row] for row in kept]
        if not running:
            return
        if runs_ahead:
            rows = kept
        else:
            batch.extend(pending.tokens[kept, None], parents=[rows[row] for row in kept])
            logits, rows = batch.run()[:, 0], list(range(len(kept)))


def search_beams(model: Any, client: Client, search: BeamSearch) -> list[Hypothesis]:
    """Runs a search to its end, and returns its finished beams, best first."""
    if search.running:
        outputs = [beam.tokens for beam in search.beams] or [[]]
        batch = _start(model, {row: search.prompt + each for row, each in enumerate(outputs)})
    while search.running:
        (step,) = client.step_beams([search], batch.run()[:, 0])
        if step.error is not None:
            raise step.error
        if search.running:
            batch.extend(step.tokens[:, None], parents=step.parents.tolist())
            if batch.ids.shape[1] > context_length(model):
                raise _past_context(0, model)
    return search.finished


def _start(model: Any, prompts: dict[int, list[int]]) -> Batch:
    size = model.get_input_embeddings().weight.shape[0]
    for index, prompt in prompts.items():
        if not prompt:
            raise invalid(f"sequences[{index}] has no prompt; the model needs at least one token")
        if len(prompt) > context_length(model):
            raise _past_context(index, model)
        if max(prompt) >= size:
            raise invalid(f"sequences[{index}] has token {max(prompt)}; the model has {size}")
    return Batch.of_prompts(model, list(prompts.values()))


def _past_context(index: int, model: Any) -> Error:
    length = context_length(model)
    message = f"sequences[{index}] is longer than the model's context of {length} tokens"
    return Error(ErrorCode.LIMIT_EXCEEDED, message)
