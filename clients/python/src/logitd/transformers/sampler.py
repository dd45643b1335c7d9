"""The object that `generate` takes as `custom_generate`."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import torch
import transformers

from logitd import _checks as checks
from logitd.client import Client
from logitd.constraints import Constraint
from logitd.errors import invalid
from logitd.local import connect
from logitd.parameters import Parameters, derive_seed
from logitd.transformers import _beams, _drafts, _refusals, _steps
from logitd.transformers._batch import Batch
from logitd.transformers._call import Call
from logitd.transformers._frames import locals_of
from logitd.transformers._output import Record
from logitd.transformers._plan import Plan
from logitd.transformers._whisper import Attempt, TextConstraint
from logitd.vocabulary import Vocabulary

# Parameters that follow from transformers' settings of other names, or would change their meaning.
_IMPLIED = {"max_tokens", "min_tokens", "stop_token_ids", "ignore_eos", "preset", "penalty_window"}
_SERVICE_KEYWORDS = sorted(
    {"constraint", *Parameters.__annotations__}
    - _IMPLIED
    - set(vars(transformers.GenerationConfig()))
)
# Without a tokenizer, which it keeps from a custom loop, `generate` would refuse `stop_strings`.
_LOOP_KEYWORDS = ("micro_batches", "draft_forced_text")
_WORKER_KEYWORDS = (*_LOOP_KEYWORDS, "stop_strings")
_WITHHELD = ("streamer", "assistant_model", "synced_gpus")


class Sampler:
    """Decodes through logitd when `model.generate` gets it as `custom_generate`.

    `client` is a `Client` or a `Local`, or else an address, or None to sample in this process.
    Keep it for later calls, since it reads the tokenizer once. Threads may share it.
    """

    def __init__(self, client: Client | str | None, tokenizer: Any) -> None:
        client = connect(client) if isinstance(client, str | None) else client
        self._client = checks.instance("client", client, Client, "a client, an address or None")
        self._tokenizer = tokenizer
        self._vocabularies: dict[int, Vocabulary] = {}
        # `generate` hands over the keywords that this names, and takes the rest as its own.
        self.__signature__ = inspect.Signature(
            [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
                for name in (*_SERVICE_KEYWORDS, *_WORKER_KEYWORDS)
            ]
        )

    def __call__(
        self,
        model: Any,
        input_ids: Any,
        logits_processor: Any,
        stopping_criteria: Any,
        generation_config: Any,
        **inputs: Any,
    ) -> Any:
        streamer, assistant, synced = _withheld_arguments(inputs)
        with ExitStack() as handles:
            if streamer is not None:
                # After an error too, or its reader would wait for ever.
                handles.callback(streamer.end)
            config = generation_config
            given = _take(inputs, _SERVICE_KEYWORDS)
            own = _take(inputs, _WORKER_KEYWORDS)
            _refusals.check_model(model, synced)
            _refusals.check_placement(config, model, [*_SERVICE_KEYWORDS, *_LOOP_KEYWORDS])
            attempt = Attempt.current(len(input_ids), config.num_beams)
            constraint, seed = given.pop("constraint", None), given.pop("seed", None)
            masks_here = attempt is not None and (config.return_timestamps or config.output_scores)
            is_constrained = constraint is not None and not masks_here
            _refusals.check_settings(config, [*given, *["constraint"] * is_constrained])
            if attempt is not None:
                _refusals.check_whisper(config, given)
            micro_batches = checks.integer("micro_batches", own.get("micro_batches", 1), low=1)
            criteria = list(stopping_criteria)
            if "stop_strings" in own:
                strings = own["stop_strings"]
                criteria.append(transformers.StopStringCriteria(self._tokenizer, strings))
            constraints, seeds = _by_row(constraint, seed, config, len(input_ids), attempt)
            given.setdefault("logprobs", 0 if config.return_dict_in_generate else None)

            batch = Batch(model, input_ids, config, inputs)
            size = model.config.get_text_config(decoder=True).vocab_size
            plan = Plan(config, input_ids, batch.padding(), size, given)
            processors, text = list(logits_processor), None
            if masks_here and constraint is not None:
                text = TextConstraint(self._client, self._vocabulary(size), input_ids, config)
                text.open(constraints, handles)
                text.insert_in(processors)
                constraints = [None] * len(constraints)
            plan.share(processors, criteria)
            if _beams.needs_spare_id(config, plan):
                size = max(size, len(self._tokenizer)) + 1
            call = Call(
                client=self._client,
                tokenizer=self._tokenizer,
                vocabulary=self._vocabulary(size),
                size=size,
                config=config,
                batch=batch,
                plan=plan,
                record=Record(config, model.config.is_encoder_decoder),
                streamer=streamer,
                constraints=constraints,
                seeds=seeds,
                handles=handles,
            )
            drafts_forced = checks.flag("draft_forced_text", own.get("draft_forced_text", True))
            output = _run(call, assistant, micro_batches, drafts_forced)
            if text is not None and config.return_dict_in_generate:
                text.mark_matches(output.results)
            return output

    def _vocabulary(self, size: int) -> Vocabulary:
        """It has no end tokens, since each call names its own."""
        if size not in self._vocabularies:
            self._vocabularies[size] = Vocabulary.from_tokenizer(self._tokenizer, eos=[], size=size)
        return self._vocabularies[size]


def _run(call: Call, assistant: Any, micro_batches: int, drafts_forced: bool) -> Any:
    drafts = assistant is not None or call.config.prompt_lookup_num_tokens is not None
    if micro_batches > 1:
        _refusals.check_micro_batches(call, drafts)
    if call.config.num_beams > 1:
        _refusals.check_beams(call, assistant)
        return _beams.search(call)
    if drafts:
        _refusals.check_drafts(call, assistant)
    drafts_forced = drafts_forced and _drafts.can_draft_forced_text(call)
    if drafts or drafts_forced:
        return _drafts.speculate(call, assistant, drafts_forced)
    return _steps.decode(call, micro_batches)


def _withheld_arguments(inputs: dict[str, Any]) -> list[Any]:
    """The streamer, the assistant and `synced_gpus`.

    `generate` accepts them beside a custom loop but does not pass them on, so they are read from
    its frame. Otherwise they would be ignored, and a streamer's reader would wait for ever.
    """
    variables = locals_of(transformers.GenerationMixin.generate)
    if variables is None:
        raise invalid("a Sampler is not called directly; give it to generate as custom_generate")
    return [inputs.pop(name, variables[name]) for name in _WITHHELD]


def _take(keywords: dict[str, Any], names: Any) -> dict[str, Any]:
    """Removes those keywords, and returns the ones that are not None, fit for each row to read."""
    taken = {name: keywords.pop(name) for name in names if name in keywords}
    return {name: _repeatable(value) for name, value in taken.items() if value is not None}


def _repeatable(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value


def _by_row(
    constraint: Any, seed: Any, config: Any, rows: int, attempt: Attempt | None
) -> tuple[list[Constraint | None], list[int]]:
    if attempt is None:
        copies = max(config.num_beams, config.num_return_sequences)
        return _constraints(constraint, rows, copies), _seeds(seed, config, rows)
    constraints = _constraints(constraint, attempt.outputs, attempt.outputs_each)
    return attempt.select(constraints), attempt.seeds(_seeds(seed, config, attempt.outputs))


def _constraints(given: Any, rows: int, copies: int) -> list[Constraint | None]:
    if not isinstance(given, list | tuple):
        return [_constraint("constraint", given)] * rows
    if len(given) * copies != rows:
        raise invalid(f"constraint has {len(given)} entries for {rows // copies} prompts")
    return [each for each in checks.items("constraint", given, _constraint) for _ in range(copies)]


def _constraint(name: str, given: Any) -> Constraint | None:
    """Drafts read a constraint before the refusal of its sequence would come."""
    wanted = "one such as logitd.JsonSchema(...), or None"
    return None if given is None else checks.instance(name, given, Constraint, wanted)


def _seeds(given: Any, config: Any, rows: int) -> list[int]:
    """Unless given, they come from PyTorch's generator, so that `set_seed` repeats a run."""
    if given is None:
        seeds: list[int] = (
            torch.randint(2**63 - 1, [rows]).tolist() if config.do_sample else [0] * rows
        )
        return seeds
    if isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) > 0:
        listed = checks.items("seed", given, checks.seed)
        if len(listed) != rows:
            raise invalid(f"seed has {len(listed)} entries; it must have {rows}, one a row")
        return listed
    first = checks.seed("seed", given)
    return [first, *(derive_seed(first, row) for row in range(1, rows))]
