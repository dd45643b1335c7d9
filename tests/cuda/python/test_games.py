"""Random calls, made with CUDA logits and again with the same on the CPU, give the same results."""

from random import Random

import numpy as np
import pytest
import torch
from gpu import on_gpu
from twins import assert_same, random_settings

import logitd
from decoding import code_of
from fleet import Fleet

LETTERS = [bytes([letter]) for letter in b"abcdefghijklmnopqrst"]
PIECES = [b"</s>", *LETTERS, *(a + b for a in LETTERS[:4] for b in LETTERS[:4])]
WIDTH = len(PIECES) + 3
VOCABULARY = logitd.Vocabulary.from_pieces(PIECES, eos=[0], size=WIDTH)
KINDS = [
    {},
    {"repetition_penalty": 3.0},
    {"frequency_penalty": 2.0},
    {"constraint": logitd.Regex("([a-f]{2}[g-t])+")},
    {"constraint": logitd.Regex("([a-k][l-t])+"), "presence_penalty": 2.0},
    {"no_repeat_ngram_size": 2},
    {"allowed_token_ids": range(12)},
    {"typical_p": 0.8, "frequency_penalty": 1.0},
    {"typical_p": 0.9, "constraint": logitd.Regex("([a-k][l-t])+")},
    {"max_tokens": 6},
]


class Game:
    """Each sequence is a pair: one of the client under test, and one of the reference."""

    def __init__(self, ours, theirs, seed, ranks=True):
        self.ranks = ranks
        self.clients, self.random = (ours, theirs), Random(seed)
        self.noise = np.random.default_rng(seed)
        self.pairs = [self.open(kind) for kind in KINDS]

    def open(self, kind):
        settings = random_settings(self.random, len(PIECES)) | kind
        settings["wait"] = self.random.random() < 0.5
        prompt = self.random.choices(range(len(PIECES)), k=5)
        return [client.open(VOCABULARY, prompt, **settings) for client in self.clients]

    def logits(self, rows):
        values = self.noise.normal(0, 2, (rows, WIDTH))
        values[:, 0] -= 4
        for row in values:
            if self.random.random() < 0.04:
                row[:] = self.random.choice([np.nan, -np.inf])
        dtype = self.random.choice([torch.float32, torch.float16, torch.bfloat16])
        host = torch.tensor(values).to(dtype)
        return (host if self.random.random() < 0.15 else on_gpu(host)), host

    def some(self):
        return self.random.sample(self.pairs, self.random.randint(1, 5))

    def guesses(self, pair):
        """Tokens of which the first is allowed."""
        first = self.clients[1].allowed_tokens([pair[1]])[0] if not pair[1].finish else []
        tokens = [self.random.choice(first or [1]), *self.random.choices(range(1, 21), k=2)]
        return tokens[: self.random.randint(0, 3)]

    def both(self, method, pairs, *lists, rows, **options):
        logits = self.logits(rows)
        return [
            getattr(client, method)([pair[side] for pair in pairs], *lists, logits[side], **options)
            for side, client in enumerate(self.clients)
        ]

    def step(self):
        pairs = self.some()
        pairs += pairs[: self.random.choice([0, 0, 2])]
        commit = self.random.random() < 0.8
        assert_same(*self.both("step", pairs, rows=len(pairs), commit=commit), self.ranks)

    def pipeline(self, meanwhile=lambda: None):
        pairs = self.some()
        pending = [self.both("submit", pairs, rows=len(pairs)) for _ in range(3)]
        meanwhile()
        for ours, theirs in pending:
            tokens = ours.tokens.tolist()
            assert_same(ours.result(), theirs.result(), self.ranks)
            for token, result in zip(tokens, ours.result(), strict=True):
                assert token == result.token or (result.error and 0 <= token < WIDTH)

    def verify(self):
        pairs = self.some()
        drafts = list(map(self.guesses, pairs))
        rows = sum(map(len, drafts)) + len(pairs)
        assert_same(*self.both("verify", pairs, drafts, rows=rows), self.ranks)

    def score(self):
        pairs = self.some()
        tokens = list(map(self.guesses, pairs))
        assert_same(*self.both("score", pairs, tokens, rows=sum(map(len, tokens))), self.ranks)

    def edit(self):
        pair = self.random.choice(self.pairs)
        count = self.random.randint(0, min(3, len(pair[0].tokens)))
        for each in pair:
            each.rewind(count)
        for _ in range(self.random.randint(0, 3)):
            tokens = [] if pair[1].finish else self.guesses(pair)[:1]
            for each in pair if tokens else ():
                each.append(tokens)

    def replace(self):
        index = self.random.randrange(len(self.pairs))
        old = self.pairs[index]
        is_fork = self.random.random() < 0.6
        self.pairs[index] = [each.fork() for each in old] if is_fork else self.open(KINDS[index])
        for each in old:
            each.close()
        results = self.both("step", [old], rows=1)
        assert [code_of(each[0]) for each in results] == ["UNKNOWN_SEQUENCE"] * 2

    def play(self, moves):
        kinds = [self.step, self.pipeline, self.verify, self.score, self.edit, self.replace]
        for move in self.random.choices(kinds, [4, 3, 2, 1, 4, 1], k=moves):
            move()
        assert [ours.tokens for ours, _ in self.pairs] == [each.tokens for _, each in self.pairs]


@pytest.mark.parametrize(
    ("seed", "options"),
    list(enumerate([{"transport": "inline"}, {"transport": "shared"}, {"top_n": 8}] * 2)),
)
def test_any_calls_give_the_cpus_results(local_server, client, options, seed):
    with local_server.client(**options) as ours:
        Game(ours, client, seed, ranks="top_n" not in options).play(80)
        statistics = ours.statistics()
    assert statistics.drawn_rows > statistics.rows / 4
    assert (statistics.sparse_rows > 0) == ("top_n" in options)


def test_killed_replicas_change_no_result(tmp_path, client):
    with Fleet(tmp_path, 2) as fleet, fleet.client() as ours:
        game = Game(ours, client, 7)

        def kill():
            address = ours.replica
            fleet.kill(address)
            fleet.start(address)

        for _ in range(5):
            game.play(12)
            game.pipeline(meanwhile=kill)
        game.play(12)
        assert ours.statistics().moves >= 5
