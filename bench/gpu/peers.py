"""The peers' calls for one case. Each may overwrite the logits with its mask, as an engine does."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product, starmap
from typing import Any

import torch
import xgrammar
from cases import Case
from flashinfer import cake_sampling, sampling
from timing import Call
from vllm.v1.sample.ops.topk_topp_sampler import apply_top_k_top_p
from vllm.v1.worker.gpu.sample import greedy_argmax, gumbel, logprob, min_p, penalties


@dataclass
class Work:
    case: Case
    rows: int
    width: int
    device: str
    bitmask: Any
    """[rows, words], or None."""
    alternatives: int | None
    """None for no logprobs."""

    def column(self, name: str, unset: float | None = None, dtype: Any = torch.float32) -> Any:
        value = self.case.settings.get(name, unset)
        return None if value is None else torch.full([self.rows], value).to(self.device, dtype)

    def masked(self, logits: Any) -> Any:
        if self.bitmask is not None:
            xgrammar.apply_token_bitmask_inplace(logits, self.bitmask)
        return logits


def _penaliser(work: Work) -> Call:
    """vLLM's kernel for the three penalties, which serves both peers. Neither gets the biases."""
    index = torch.arange(work.rows, dtype=torch.int32, device=work.device)
    counts = torch.zeros(work.rows, work.width, dtype=torch.int32, device=work.device)
    counts[:, work.case.history(work.width)] = 1
    prompt = counts.new_zeros(work.rows, -(-work.width // 32))
    sizes = [work.column(f"{name}_penalty") for name in ("repetition", "frequency", "presence")]
    zeros = torch.zeros_like(index)
    return lambda logits: penalties.apply_penalties(
        logits, index, zeros, zeros, *sizes, prompt, counts
    )


def vllm_seeded(work: Work) -> Call:
    """The kernels of its sampler, in its order, without the Python that chooses among them."""
    settings = work.case.settings
    index = torch.arange(work.rows, dtype=torch.int32, device=work.device)
    seeds = index.long()
    temperature, floor = work.column("temperature", 1), work.column("min_p")
    top_k, top_p = work.column("top_k", dtype=torch.int32), work.column("top_p")
    penalise = _penaliser(work) if work.case.seen else None

    def choose(logits: Any) -> Any:
        if settings.get("temperature") == 0:
            return greedy_argmax.greedy_argmax(logits)
        logits = logits.float()
        if penalise:
            penalise(logits)
        if "temperature" in settings:
            gumbel.apply_temperature(logits, index, temperature)
        if floor is not None:
            min_p.apply_min_p(logits, index, floor)
        kept = apply_top_k_top_p(logits, top_k, top_p)
        return gumbel.gumbel_sample(
            kept, index, temperature, seeds, seeds, apply_temperature=False, is_drafting=False
        )

    def call(logits: Any) -> object:
        tokens = choose(work.masked(logits))
        if work.alternatives is None:
            return tokens
        return logprob.compute_topk_scores(logits, work.alternatives, tokens)

    return call


def _flashinfer_choices(settings: dict[str, float]) -> list[Call]:
    temperature, top_p = settings.get("temperature", 1), settings.get("top_p")
    top_k = int(settings.get("top_k", 0))

    def scaled(logits: Any) -> Any:
        return logits if temperature == 1 else logits / temperature

    def probabilities(logits: Any) -> Any:
        return sampling.softmax(logits, temperature)

    def both_modes(draw: Any, prepare: Call, *cuts: float | None) -> list[Call]:
        return [
            lambda x: draw(prepare(x), *cuts, deterministic=True),
            lambda x: draw(prepare(x), *cuts, deterministic=False),
        ]

    if top_k:
        return [
            *both_modes(sampling.top_k_top_p_sampling_from_logits, scaled, top_k, top_p),
            *both_modes(sampling.top_k_top_p_sampling_from_probs, probabilities, top_k, top_p),
            lambda x: cake_sampling.top_k_top_p_sampling_from_probs(probabilities(x), top_k, top_p),
        ]
    if top_p:
        return both_modes(sampling.top_p_sampling_from_probs, probabilities, top_p)
    if "min_p" in settings:
        return both_modes(sampling.min_p_sampling_from_probs, probabilities, settings["min_p"])
    return [
        *both_modes(sampling.sampling_from_logits, scaled),
        *both_modes(sampling.sampling_from_probs, probabilities),
    ]


def flashinfer(work: Work) -> list[Call]:
    """Each of its ways to do the work. Its own logprob has no rank and no alternatives, and does
    not run on every GPU, so vLLM's is tried behind it too."""
    if work.case.settings.get("temperature") == 0:
        return []
    penalise = _penaliser(work) if work.case.seen else None

    def with_the_rest(choose: Call, score: Callable[[Any, Any], object]) -> Call:
        def call(logits: Any) -> object:
            adjusted = work.masked(logits)
            if penalise:
                adjusted = logits.float()
                penalise(adjusted)
            return score(logits, choose(adjusted))

        return call

    scores: list[Callable[[Any, Any], object]] = [lambda _, tokens: tokens]
    if (count := work.alternatives) is not None:
        scores = [
            sampling.log_probs,
            lambda x, tokens: logprob.compute_topk_scores(x, count, tokens),
        ]
    return list(starmap(with_the_rest, product(_flashinfer_choices(work.case.settings), scores)))
