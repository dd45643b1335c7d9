"""The same tokens inline, over shared memory and sparse, for random settings and histories."""

import random
from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest

from decoding import FORMATS, code_of
from logitd import Catalog, Choice, JsonSchema, Regex, Vocabulary

LETTERS = 'abcdef0123456789{}[]",: '
WORDS = [*product(LETTERS), *product(LETTERS, repeat=2), *product("abcdef 0123", repeat=3)]
# More than a service may want, so that a sparse row leaves most of them out.
PIECES = [b"</s>", *("".join(word).encode() for word in WORDS)]
SIZE = len(PIECES) + 7
VOCABULARY = Vocabulary.from_pieces(PIECES, eos=0, size=SIZE)
CONSTRAINTS = [
    Choice(["abcabc", "abd012", "fedcba9876"]),
    Regex("[a-f ]{5,60}"),
    Regex("([a-c]+,[0-9]{2} )+"),
    JsonSchema({"type": "array", "items": {"type": "string"}, "minItems": 3}),
]
STAGES = [
    *("temperature", "top_n_sigma", "top_k", "top_p", "min_p"),
    *("typical_p", "epsilon_cutoff", "eta_cutoff", "xtc"),
]
SEQUENCES = 12
TURNS = 10
# Few tokens are likely in any row, so that histories and biases meet the top N and its edge.
FAVOURITES = 80


@dataclass
class Script:
    """All that a run does, drawn from a seed before any token is known."""

    seed: int

    def __post_init__(self):
        self.random = random.Random(self.seed)
        self.numbers = np.random.default_rng(self.seed)
        self.top_n = self.random.choice([4, 16, 32, 64])
        self.dtype = self.random.choice(FORMATS)
        self.width = SIZE + self.random.choice([0, 0, 5])
        self.favourites = self.random.sample(range(len(PIECES)), FAVOURITES)

    def tokens(self, most):
        pool = self.random.choice([self.favourites, range(1, len(PIECES))])
        return self.random.sample(pool, self.random.randint(1, most))

    def options(self):
        choice, uniform = self.random.choice, self.random.uniform
        chances = {
            "temperature": (0.7, choice([0, 0.3, 0.7, 1.5])),
            "top_k": (0.5, choice([1, 3, self.top_n - 1, self.top_n, self.top_n + 1])),
            "top_p": (0.5, choice([0.3, 0.5, 0.9, 0.99])),
            "min_p": (0.3, choice([0.02, 0.3])),
            "repetition_penalty": (0.25, choice([0.6, 1.3, 2])),
            "frequency_penalty": (0.25, uniform(-2, 2)),
            "presence_penalty": (0.25, uniform(-2, 2)),
            "logit_bias": (0.3, {token: uniform(-15, 25) for token in self.tokens(8)}),
            "allowed_token_ids": (0.1, self.tokens(40)),
            "bad_words_ids": (0.15, [self.tokens(2) for _ in range(5)]),
            "banned_strings": (0.1, ["ab", "0"]),
            "min_tokens": (0.3, 20),
            "constraint": (0.3, choice(CONSTRAINTS)),
            "logprobs": (0.7, choice([None, 1, 3])),
            "logprobs_at": (0.4, choice(["adjusted", "final"])),
            "wait": (0.5, False),
        }
        if self.random.random() < 0.4:
            chances |= self.further_samplers()
        if self.random.random() < 0.1:
            items = [[token or 1 for token in self.tokens(4)] for _ in range(choice([5, 300]))]
            chances["constraint"] = (1, Catalog.from_items(items))
        chosen = {name: value for name, (p, value) in chances.items() if self.random.random() < p}
        return {"seed": self.random.getrandbits(64), "prompt": self.tokens(30), **chosen}

    def further_samplers(self):
        choice = self.random.choice
        return {
            "preset": (0.6, choice(["transformers", "vllm", "sglang", "llama.cpp"])),
            "order": (0.3, self.random.sample(STAGES, len(STAGES))),
            "penalty_window": (0.3, choice([-1, 4])),
            "dry_multiplier": (0.2, 3),
            "no_repeat_ngram_size": (0.1, 1),
            "dynatemp_range": (0.15, 0.5),
            "top_n_sigma": (0.1, 2),
            "typical_p": (0.15, 0.6),
            "epsilon_cutoff": (0.1, 0.01),
            "eta_cutoff": (0.1, 0.01),
            "xtc_probability": (0.15, 0.7),
            "min_keep": (0.15, choice([2, self.top_n])),
            "mirostat_tau": (0.15, 3),
            "redraw_window": (0.15, 10),
            "max_kept": (0.05, 3),
        }

    def row(self):
        values = self.numbers.normal(-4, 1.5, self.width)
        steepness = self.random.choice([0.5, 2, 4, 6])
        ranks = self.numbers.permutation(FAVOURITES) + 1
        values[self.favourites] = steepness * np.log(FAVOURITES / ranks)
        if self.random.random() < 0.4:
            order = np.argsort(-values[:SIZE])
            tied = order[max(0, self.top_n - self.random.randint(1, 4)) : self.top_n + 3]
            values[tied] = values[tied[0]]
        if self.random.random() < 0.2:
            values = values.round()
        if self.random.random() < 0.2:
            values[self.tokens(60)] = -np.inf
        if self.random.random() < 0.01:
            values[self.tokens(1)] = np.nan
        values[SIZE:] = 99
        return values + self.random.choice([0, 0, -30, 200])

    def logits(self, client, rows):
        values = np.array([self.row() for _ in range(rows)]).astype(self.dtype)
        if self.random.random() < 0.8 or client.statistics().shared_rows == 0:
            return values
        buffer = client.buffer(rows, self.width, self.dtype)
        buffer[:] = values
        return buffer


def take_turn(script, client, sequences):
    """Up to three steps in flight, and then a change to one sequence while they are."""
    pending = [
        client.submit(
            sequences, script.logits(client, SEQUENCES), commit=script.random.random() < 0.9
        )
        for _ in range(script.random.choice([1, 1, 1, 2, 3]))
    ]
    changed = script.random.randrange(SEQUENCES)
    old, sequences[changed] = sequences[changed], sequences[changed].fork()
    old.close()
    results = [result for each in pending for result in each.result()]
    sequences[changed].rewind(script.random.randint(0, 9) % (len(sequences[changed].tokens) + 1))
    return results


def verify_drafts(script, client, sequences):
    logits = script.logits(client, 3 * SEQUENCES)
    drafts = logits[:, :SIZE].astype(float).argmax(axis=1).reshape(SEQUENCES, 3)[:, :2]
    return [result for results in client.verify(sequences, drafts, logits) for result in results]


def run(server, seed, transport, sparse=False):
    script, results = Script(seed), []
    with server.client(transport=transport, top_n=script.top_n if sparse else None) as client:
        sequences = [client.open(VOCABULARY, **script.options()) for _ in range(SEQUENCES)]
        for _ in range(TURNS):
            turn = verify_drafts if script.random.random() < 0.15 else take_turn
            results += turn(script, client, sequences)
            for index, sequence in enumerate(sequences):
                if sequence.finish:
                    sequences[index] = client.open(VOCABULARY, **script.options())
        return results, client.statistics()


def exact_part(result):
    listed = [(each.token, each.piece) for each in result.top]
    details = result.items, result.kept, result.checkpoint
    return result.token, result.piece, result.text, result.finish, result.matches, listed, details


def logprobs(results):
    own = [result.logprob for result in results if result.logprob is not None]
    return own + [each.logprob for result in results for each in result.top]


@pytest.mark.parametrize("group", range(4))
def test_every_transport_gives_the_same_answers(local_server, group):
    drawn = sent = resent = whole = 0
    for seed in range(10 * group, 10 * group + 10):
        inline, _ = run(local_server, seed, "inline")
        shared, statistics = run(local_server, seed, "shared")
        assert shared == inline, seed
        assert statistics.shared_rows == statistics.rows
        sparse, statistics = run(local_server, seed, "inline", sparse=True)
        assert list(map(code_of, sparse)) == list(map(code_of, inline)), seed
        assert list(map(exact_part, sparse)) == list(map(exact_part, inline)), seed
        assert all(s.rank in (i.rank, None) for s, i in zip(sparse, inline, strict=True)), seed
        assert logprobs(sparse) == pytest.approx(logprobs(inline), abs=1e-5, rel=1e-6), seed
        drawn += sum(result.token is not None for result in sparse)
        sent += statistics.sparse_rows
        resent += statistics.resent_rows
        whole += statistics.rows - statistics.sparse_rows
    # Even if every row that went whole got a token, a sparse row settled each of the rest.
    assert drawn - whole - resent > sent / 4
    assert resent > sent / 10
