"""Small vocabularies and rows of logits, for tests that read as cases."""

import json
import re
from contextlib import contextmanager

import ml_dtypes
import numpy as np
import pytest

import logitd

FORMATS = [np.float32, np.float16, ml_dtypes.bfloat16]
END = "</s>"


def row(*logits, dtype=np.float32):
    """A step of one row."""
    return np.array([logits], dtype)


def logs(*probabilities):
    return np.log(row(*probabilities))


def noise(rows, width, seed=0):
    return np.random.default_rng(seed).normal(0, 2, (rows, width)).astype(np.float32)


def log_softmax(logits):
    shifted = np.asarray(logits, np.float64) - np.max(logits)
    return shifted - np.log(np.exp(shifted).sum())


def close_to(expected):
    """The tolerance that logprobs keep."""
    return pytest.approx(expected, abs=1e-5, rel=1e-6)


def step(client, sequence, logits, **options):
    (result,) = client.step([sequence], logits, **options)
    return result


def draw(client, logits, vocabulary=None, **options):
    """The first result of a new sequence."""
    with client.open(vocabulary or logitd.Vocabulary.of_size(logits.shape[1]), **options) as fresh:
        return step(client, fresh, logits)


def listed(result):
    assert result.error is None
    return [each.token for each in result.top]


def kept(client, logits, **options):
    """The tokens that the draw chose among, likeliest first."""
    return listed(draw(client, logits, logprobs=logits.shape[1], logprobs_at="final", **options))


def mask_tokens(client, sequence):
    bits = np.unpackbits(client.masks([sequence]).view(np.uint8), bitorder="little")
    return np.flatnonzero(bits).tolist()


def code_of(result):
    return result.error and result.error.code.name


def check_failed(results, code, match):
    assert results
    for result in results:
        assert (code_of(result), result.token) == (code, None)
        assert re.search(match, result.error.message)


@contextmanager
def refused(code, match):
    with pytest.raises(logitd.Error, match=match) as caught:
        yield
    assert caught.value.code.name == code, caught.value


def as_bytes(piece):
    return piece.encode() if isinstance(piece, str) else piece


class Toy:
    """A vocabulary whose tokens are named by their pieces, and a greedy model of one's choosing."""

    def __init__(self, *pieces, eos=(END,), special=(), **options):
        self.pieces = [as_bytes(piece) for piece in (*eos, *special, *pieces)]
        self.vocabulary = logitd.Vocabulary.from_pieces(
            self.pieces, eos=self.ids(*eos), special=self.ids(*special), **options
        )

    def ids(self, *pieces):
        return [self.pieces.index(as_bytes(piece)) for piece in pieces]

    def open(self, client, constraint=None, **options):
        return client.open(self.vocabulary, constraint=constraint, **{"temperature": 0, **options})

    def favouring(self, *pieces):
        """A row in which those pieces are the likeliest, in that order."""
        logits = np.zeros((1, len(self.pieces)), np.float32)
        logits[0, self.ids(*pieces)] = range(10 + len(pieces), 10, -1)
        return logits

    def rows(self, *pieces):
        """A row for each piece, in which it is the likeliest."""
        return np.concatenate([self.favouring(piece) for piece in pieces])

    def say(self, client, sequence, *pieces):
        """Favours each piece in turn, until the sequence finishes."""
        results = []
        for piece in pieces:
            if sequence.finish is None:
                results.append(step(client, sequence, self.favouring(piece)))
                assert results[-1].error is None
        return results

    def allowed(self, client, sequence):
        return {self.pieces[token].decode("latin-1") for token in mask_tokens(client, sequence)}

    def accepts(self, client, constraint, *pieces):
        """Whether those pieces, and then the end token, fit the constraint."""
        with self.open(client, constraint) as sequence:
            try:
                sequence.append(self.ids(*pieces, END))
            except logitd.Error as error:
                if error.code is not logitd.ErrorCode.TOKEN_REJECTED:
                    raise
            return sequence.finish == "stop"

    def wander(self, client, constraint, walks=8, seed=0):
        """The texts of seeded random walks through the masks, all of which must finish."""
        sequences = [
            self.open(client, constraint, temperature=1, seed=seed + walk, max_tokens=2000)
            for walk in range(walks)
        ]
        # A model that likes to close what it has opened, so that walks are short.
        closers = [piece for piece in (END, '"', "}", "]", ",") if as_bytes(piece) in self.pieces]
        logits = np.zeros((walks, len(self.pieces)), np.float32)
        logits[:, self.ids(*closers)] = 3
        while running := [each for each in sequences if each.finish is None]:
            for result in client.step(running, logits[: len(running)]):
                assert result.error is None
        assert all(each.finish == "stop" and each.matches for each in sequences)
        return [each.text for each in sequences]


def every_byte(*more, **options):
    """A toy that can spell any text, with some longer pieces."""
    return Toy(*(bytes([byte]) for byte in range(256)), *more, **options)


BYTES = every_byte()


def spell(text):
    return [bytes([byte]) for byte in text.encode()]


def gets_through(client, schema, value):
    """Whether the value's JSON is accepted, a byte at a time."""
    return BYTES.accepts(client, schema, *spell(json.dumps(value, ensure_ascii=False)))


def model_rows(outputs, width):
    """A model whose logits are noise that depends on all the tokens so far."""
    rows = [noise(1, width, seed=[len(tokens), *tokens]) for tokens in outputs]
    return np.concatenate([np.empty((0, width), np.float32), *rows])


def beam_outputs(search):
    return [each.tokens for each in search.beams] or [[]] * search.running


def search_to_the_end(client, searches, width):
    steps = []
    while outputs := [tokens for search in searches for tokens in beam_outputs(search)]:
        steps.append(client.step_beams(searches, model_rows(outputs, width)))
        assert all(code_of(each) in (None, "FINISHED") for each in steps[-1])
    return steps


def speculate(client, target, drafter, length, model, small_model=None):
    """One round, in which each model gives a row for each of some outputs. Returns its results."""
    start = len(target.tokens)
    for _ in range(length):
        if drafter.finish is None:
            assert step(client, drafter, (small_model or model)([drafter.tokens])).error is None
    drafted = drafter.tokens
    logits = model([drafted[:end] for end in range(start, len(drafted) + 1)])
    (results,) = client.verify([target], [drafted[start:]], logits)
    assert results[-1].error is None
    drafter.follow(target)
    return results
