"""Beam search: one search of the service for each prompt, and `num_beams` rows in the model."""

from __future__ import annotations

import math
from typing import Any

import torch

from logitd.beams import BeamSearch, EarlyStopping
from logitd.hypotheses import BeamStep, Hypothesis
from logitd.transformers._batch import unsupported
from logitd.transformers._call import Call, at_row
from logitd.transformers._plan import Plan

_EARLY_STOPPING: dict[object, EarlyStopping] = {
    False: "unlikely",
    True: "at_once",
    "never": "never",
}
# What float32 rounding can add to a row's probabilities.
_ROUNDING = 1e-4


def needs_spare_id(config: Any, plan: Plan) -> bool:
    """Whether rows get one more column, for the probability that the worker's processors took.

    transformers does not normalise again after processors, but the service normalises what it is
    sent. An id that pads the vocabulary counts in that but is never chosen, so it holds the rest.
    """
    return config.num_beams > 1 and bool(plan.processors) and "normalise" not in plan.parameters


def search(call: Call) -> Any:
    config, batch, prompts = call.config, call.batch, call.batch.ids
    firsts = range(0, len(prompts), config.num_beams)
    searches = {first: _open(call, first) for first in firsts}
    steps: dict[int, list[BeamStep]] = {first: [] for first in firsts}
    while running := {first: each for first, each in searches.items() if each.running}:
        rows = [first + beam for first, each in running.items() for beam in range(each.running)]
        logits = call.process(batch.ids, batch.run()[:, 0])
        call.record.add_states(batch.outputs)
        logits = logits if len(rows) == len(logits) else logits[rows]
        if needs_spare_id(config, call.plan):
            logits = _with_spare_column(logits, call)
        # Spare rows repeat the best beam of their search. Those of one that has ended get token 0.
        parents, tokens = list(range(len(prompts))), [0] * len(prompts)
        answers = call.client.step_beams(list(running.values()), logits)
        for first, step in zip(running, answers, strict=True):
            if step.error is not None:
                raise at_row(first // config.num_beams, step.error)
            steps[first].append(step)
            beams = list(zip(step.parents.tolist(), step.tokens.tolist(), strict=True))
            beams += beams[:1] * (config.num_beams - len(beams))
            for row, (parent, token) in enumerate(beams, first):
                parents[row], tokens[row] = first + parent, token
        batch.extend([[token] for token in tokens], parents)
    return _output(call, prompts, searches, steps)


def _open(call: Call, row: int) -> BeamSearch:
    opened = call.client.open_beams(
        width=call.config.num_beams,
        length_penalty=call.config.length_penalty,
        early_stopping=_EARLY_STOPPING[call.config.early_stopping],
        **call.keywords(row),
    )
    return call.handles.enter_context(opened)


def _with_spare_column(logprobs: Any, call: Call) -> Any:
    rest = 1 - logprobs.logsumexp(dim=1, keepdim=True).exp()
    if (rest < -_ROUNDING).any():
        names = ", ".join(type(each).__name__ for each in call.plan.processors)
        raise unsupported(
            f"after {names}, a beam's probabilities add up to more than 1; "
            "beam search takes that only with renormalize_logits=True"
        )
    # A tokenizer can have tokens that the model lacks.
    unknown = logprobs.new_full([len(logprobs), call.size - logprobs.shape[1] - 1], -math.inf)
    return torch.cat([logprobs, unknown, rest.clamp(min=0).log()], dim=1)


def _output(
    call: Call, prompts: Any, searches: dict[int, BeamSearch], steps: dict[int, list[BeamStep]]
) -> Any:
    """A search that finished too few beams gets rows without tokens, whose score is -inf."""
    count = call.config.num_return_sequences
    chosen: list[tuple[int, Hypothesis | None]] = [
        (first, beam)
        for first, each in searches.items()
        for beam in [*each.finished, *[None] * count][:count]
    ]
    outputs = [beam.tokens if beam else [] for _, beam in chosen]
    rows = [
        [first + beam for beam in _ancestors(steps[first], output)]
        for (first, _), output in zip(chosen, outputs, strict=True)
    ]
    ends = _padded(outputs, _filler(call.config)).to(prompts)
    return call.record.output(
        call.batch.inputs,
        torch.cat([prompts[[first for first, _ in chosen]], ends], dim=1),
        [beam.results if beam else [] for _, beam in chosen],
        sequences_scores=torch.tensor(
            [beam.score if beam else -math.inf for _, beam in chosen], device=prompts.device
        ),
        beam_indices=_padded(rows, -1).to(prompts.device, torch.int32),
        cache=call.batch.cache,
    )


def _ancestors(steps: list[BeamStep], tokens: list[int]) -> list[int]:
    """For each token of a finished beam, the running beam that it extended."""
    beams = [0] if tokens else []
    for step, token in zip(steps, tokens[:-1], strict=False):
        beams.append(int(((step.parents == beams[-1]) & (step.tokens == token)).argmax()))
    return beams


def _filler(config: Any) -> int:
    """transformers' beams take a padding token of 0 for none."""
    pad, ends = config._pad_token_tensor, config._eos_token_tensor
    if ends is not None:
        return int(pad) or int(ends[0])
    return -1 if pad is None else int(pad)


def _padded(rows: list[list[int]], filler: int) -> Any:
    longest = max(map(len, rows))
    return torch.tensor([row + [filler] * (longest - len(row)) for row in rows])
