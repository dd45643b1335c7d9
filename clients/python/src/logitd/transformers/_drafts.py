"""Speculative decoding of one row, with drafts from its constraint, its text or an assistant."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import torch
from transformers.generation import PromptLookupCandidateGenerator

from logitd import _checks as checks
from logitd.results import Result
from logitd.sequence import Sequence
from logitd.transformers._batch import Batch, context_length
from logitd.transformers._call import Call, Transcript
from logitd.transformers._forced import ForcedText


def can_draft_forced_text(call: Call) -> bool:
    is_alone = len(call.constraints) == 1 and call.constraints[0] is not None
    return is_alone and not call.record.has_states and call.batch.takes_drafts()


def speculate(call: Call, assistant: Any, drafts_forced: bool) -> Any:
    transcript, batch, target = Transcript(call), call.batch, call.open(0)
    call.handles.callback(batch.end_dropping)
    drafters: list[_Assistant | _Forced | _Lookup] = []
    if assistant is not None:
        drafters.append(_Assistant(call, assistant, target))
    elif drafts_forced:
        drafters.append(_Forced(call, target, transcript.results[0]))
    if call.config.prompt_lookup_num_tokens is not None:
        drafters.append(_Lookup(call))
    draft: list[int] = []
    logits = batch.run()[0]
    batch.allow_dropping(0)
    while True:
        for result in _verify(call, target, draft, logits):
            transcript.add_column([transcript.accept(0, result)])
            if transcript.ended[0]:
                break
        call.record.truncate(transcript.length)
        batch.drop(batch.ids.shape[1] - transcript.ids.shape[1] + 1)
        if transcript.ended[0]:
            return transcript.finish(batch.cache)
        # The target adds a token of its own to each draft.
        room = call.plan.parameters.get("max_tokens", math.inf) - transcript.length - 1
        room = min(room, context_length(batch.model) - transcript.ids.shape[1])
        proposals = (each.propose(transcript.ids, room) for each in drafters if room > 0)
        draft = next(filter(None, proposals), [])
        batch.extend([[result.token, *draft]])
        batch.allow_dropping(len(draft))
        logits = batch.run(len(draft) + 1)[0]


def _verify(call: Call, target: Sequence, draft: list[int], logits: Any) -> Iterator[Result]:
    """The results for the accepted part of the draft, and for one token more."""
    ids = call.batch.ids
    start = ids.shape[1] - len(draft)
    rows = (call.process(ids[:, : start + i], row[None]) for i, row in enumerate(logits))
    if not call.plan.processors:
        yield from call.client.verify([target], [draft], torch.cat(list(rows)))[0]
        return
    # A processor may keep state, as guidance does, so it must never see a rejected token.
    for row, drafted in zip(rows, [*draft, None], strict=True):
        (result,) = call.client.step([target], row)
        yield result
        if result.token != drafted:
            return


class _Forced:
    """`results` grows with the target."""

    def __init__(self, call: Call, target: Sequence, results: list[Result]) -> None:
        assert target.constraint is not None
        self._client, self._target, self._results = call.client, target, results
        self._text, self._read = ForcedText(target.constraint, call.tokenizer, call.size), 0

    def propose(self, _: Any, room: float) -> list[int]:
        self._text.read(self._results[self._read :])
        self._read = len(self._results)
        draft = self._text.draft(*self._client.forced_text([self._target]))
        return draft[: int(min(len(draft), room))]


class _Lookup:
    """Drafts what followed an earlier run of the same last tokens."""

    def __init__(self, call: Call) -> None:
        config = call.config
        self._search = PromptLookupCandidateGenerator(
            num_output_tokens=config.prompt_lookup_num_tokens,
            max_matching_ngram_size=config.max_matching_ngram_size or 2,
            max_length=config.max_length,
        )

    def propose(self, ids: Any, room: float) -> list[int]:
        draft: list[int] = self._search.get_candidates(ids)[0][0, ids.shape[1] :].tolist()
        return draft[: int(min(len(draft), room))]


class _Assistant:
    """Samples with the target's seed and constraint, and so differs only where its logits do."""

    def __init__(self, call: Call, model: Any, target: Sequence) -> None:
        def setting(name: str) -> Any:
            own = getattr(model.generation_config, name)
            return getattr(call.config, name) if own is None else own

        self._client, self._model, self._target = call.client, model, target
        self._length = checks.integer("num_assistant_tokens", setting("num_assistant_tokens"), 1)
        self._adapts = setting("num_assistant_tokens_schedule").startswith("heuristic")
        self._least_probability: float = setting("assistant_confidence_threshold")
        self._sequence = call.open(0, logprobs=0, logprobs_at="adjusted")
        self._batch: Batch | None = None

    def propose(self, ids: Any, room: float) -> list[int]:
        room = min(room, context_length(self._model) - ids.shape[1])
        if room <= 0:
            return []
        batch = self._catch_up()
        draft: list[int] = []
        while len(draft) < min(self._length, room):
            logits = batch.run()[:, 0]
            if not draft:
                batch.allow_dropping(self._length)
            (result,) = self._client.step([self._sequence], logits)
            # The target may never come this way. If it does, it meets the error itself.
            if result.token is None:
                break
            draft.append(result.token)
            batch.extend([[result.token]])
            if result.finish or math.exp(result.logprob or 0) < self._least_probability:
                break
        return draft

    def _catch_up(self) -> Batch:
        """Takes back the rejected part of the last draft, and adds the target's own token."""
        mine, theirs = self._sequence.tokens, self._target.tokens
        self._sequence.follow(self._target)
        if self._batch is None:
            self._batch = Batch.of_prompts(self._model, [self._target.prompt + theirs])
            return self._batch
        rejected = len(mine) - len(theirs) + 1
        self._batch.drop(rejected)
        self._batch.extend([theirs[-1:]])
        if self._adapts:
            self._length = max(self._length - 1, 1) if rejected else self._length + 2
        return self._batch
