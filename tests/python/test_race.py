"""The whole of docs/reference/sampling.md, written again in NumPy from that page alone."""

import numpy as np
import pytest

from decoding import close_to, log_softmax, noise
from logitd import Vocabulary

WORD = 2**32 - 1


def philox(counter, key):
    """Philox4x32-10. Each word of the counter may be an array."""
    c = [np.asarray(word, np.uint64) for word in np.broadcast_arrays(*counter)]
    low, shift = np.uint64(WORD), np.uint64(32)
    for turn in range(10):
        k0 = np.uint64(key[0] + turn * 0x9E3779B9 & WORD)
        k1 = np.uint64(key[1] + turn * 0xBB67AE85 & WORD)
        p, q = c[0] * np.uint64(0xD2511F53), c[2] * np.uint64(0xCD9E8D57)
        c = [q >> shift ^ c[1] ^ k0, q & low, p >> shift ^ c[3] ^ k1, p & low]
    return [word.astype(np.int64) for word in c]


def uniform(words):
    return (words[0] * 2**20 + words[1] // 2**12 + 0.5) / 2**52


def gumbel(tokens, seed, position):
    key, groups = (seed % 2**32, seed // 2**32), tokens // 256
    of_group = philox((groups, 0, position, 0), key)
    of_token = philox((tokens, 1, position, 0), key)
    leads = tokens == 256 * groups + of_group[2] % 256
    first = -np.log(uniform(of_group)) / 256
    return -np.log(np.where(leads, first, first - np.log(uniform(of_token))))


def adjust(logits, prompt, output, options):
    x = logits.astype(np.float64)
    for token, bias in options.get("logit_bias", {}).items():
        x[token] = np.float32(x[token] + bias)
    seen, penalty = list({*prompt, *output}), options.get("repetition_penalty", 1)
    x[seen] = np.where(x[seen] > 0, x[seen] / penalty, x[seen] * penalty)
    counts = np.bincount(np.array(output, int), minlength=len(x))
    x -= options.get("frequency_penalty", 0) * counts
    x -= options.get("presence_penalty", 0) * (counts > 0)
    return x.astype(np.float32).astype(np.float64)


def cut(scaled, options):
    tokens = np.argsort(-scaled, kind="stable")
    tokens = tokens[scaled[tokens] > -np.inf][: options.get("top_k")]
    if "top_p" in options:
        mass = np.exp(log_softmax(scaled[tokens])).cumsum()
        tokens = tokens[: np.searchsorted(mass, options["top_p"]) + 1]
    return tokens[np.exp(scaled[tokens]) >= options.get("min_p", 0)]


def sample(logits, prompt, output, seed, options):
    """The token, and its logprob among those kept."""
    x = adjust(logits, prompt, output, options)
    scaled = (x - x.max()) / options.get("temperature", 1)
    tokens = cut(scaled, options)
    winner = np.argmax(scaled[tokens] + gumbel(tokens, seed, len(output)))
    return tokens[winner], log_softmax(scaled[tokens])[winner]


def test_this_philox_gives_random123s_known_answer():
    words = philox((0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0))
    assert words == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


@pytest.mark.parametrize(
    ("width", "seed"), [(7, 0), (1001, 2**64 - 1), (32_000, 0x123456789ABCDEF)]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"temperature": 5},
        {"temperature": 0.7, "top_k": 40, "top_p": 0.9},
        {"top_p": 0.5},
        {"min_p": 0.02},
        {
            "logit_bias": {1: 4.5, 2: -np.inf},
            "repetition_penalty": 1.2,
            "frequency_penalty": -0.3,
            "presence_penalty": 0.6,
            "top_k": 5,
        },
    ],
    ids=lambda options: "+".join(options) or "plain",
)
def test_the_documented_rules_give_the_services_tokens(client, width, seed, options):
    logits, prompt, output = noise(12, width, seed=width), [1, 3], []
    vocabulary = Vocabulary.of_size(width)
    sequence = client.open(vocabulary, prompt, seed=seed, logprobs_at="final", **options)
    for row, result in zip(logits, client.step([sequence] * len(logits), logits), strict=True):
        token, logprob = sample(row, prompt, output, seed, options)
        assert (result.token, result.logprob) == (token, close_to(logprob))
        output.append(token)
