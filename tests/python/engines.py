"""What vLLM and SGLang keep, worked out in float64 the way that their sources do it."""

import numpy as np


def softmax(logits):
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


def _repeated(logits, tokens, penalty):
    seen = np.isin(np.arange(len(logits)), tokens)
    return np.where(seen, np.where(logits > 0, logits / penalty, logits * penalty), logits)


def _counted(logits, output, options):
    counts = np.bincount(output, minlength=len(logits))
    return (
        logits
        - options.get("frequency_penalty", 0) * counts
        - options.get("presence_penalty", 0) * (counts > 0)
    )


def _biased(logits, options):
    bias = options.get("logit_bias", {})
    return logits + [bias.get(token, 0) for token in range(len(logits))]


def vllm(logits, prompt, output, options):
    """Returns the probabilities, as v1/sample/sampler.py and its top-k and top-p make them."""
    logits = _biased(logits.astype(np.float64), options)
    logits = _repeated(logits, prompt + output, options.get("repetition_penalty", 1))
    logits = _counted(logits, output, options) / options.get("temperature", 1)
    probabilities = softmax(logits)
    logits[probabilities < options.get("min_p", 0) * probabilities.max()] = -np.inf
    if k := options.get("top_k"):
        logits[logits < np.sort(logits)[-min(k, len(logits))]] = -np.inf
    rising = np.argsort(-logits, kind="stable")[::-1]
    dropped = softmax(logits)[rising].cumsum() <= 1 - options.get("top_p", 1)
    logits[rising[:-1][dropped[:-1]]] = -np.inf
    return softmax(logits)


def sglang(logits, prompt, output, options):
    """The same for srt/sampling/sampling_batch_info.py and srt/layers/sampler.py."""
    logits = _counted(logits.astype(np.float64), output, options)
    logits = _biased(_repeated(logits, output, options.get("repetition_penalty", 1)), options)
    probabilities = softmax(logits / options.get("temperature", 1))
    falling = np.argsort(-probabilities, kind="stable")
    ranked = probabilities[falling]
    dropped = ranked.cumsum() - ranked > options.get("top_p", 2)
    dropped |= np.arange(len(ranked)) >= options.get("top_k", len(ranked))
    dropped |= ranked < options.get("min_p", 0) * ranked[0]
    probabilities[falling[dropped]] = 0
    return probabilities / probabilities.sum()
