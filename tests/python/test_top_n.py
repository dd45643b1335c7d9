"""Sparse rows in the client: what it sends, and that sending a row again goes unnoticed."""

import pickle

import numpy as np
import pytest

from decoding import FORMATS, close_to, code_of, draw, log_softmax, noise, refused, row, step
from harness import Server
from logitd import Choice, Vocabulary

WIDTH = 2000
BARE = Vocabulary.of_size(WIDTH)
NAN, INF = float("nan"), float("inf")


@pytest.fixture
def sparse(server):
    with server.client(top_n=8) as connected:
        yield connected


def peaked(*tokens):
    """Rows that their top 8 settle under top-p."""
    logits = noise(len(tokens), WIDTH)
    logits[range(len(tokens)), tokens] = 40
    return logits


def flat(rows):
    """Rows that they do not."""
    return noise(rows, WIDTH) / 100


def counts(client):
    statistics = client.statistics()
    return statistics.sparse_rows, statistics.resent_rows


def open_on(client, **options):
    return client.open(BARE, **{"seed": 1, "top_p": 0.9, **options})


@pytest.mark.parametrize("dtype", FORMATS)
def test_a_settled_row_takes_few_bytes_and_has_the_whole_rows_logprobs(sparse, dtype):
    logits = noise(1, WIDTH).astype(dtype)
    result = draw(sparse, logits, top_k=3, logprobs=2)
    expected = log_softmax(logits[0].astype(float))
    assert result.logprob == close_to(expected[result.token])
    assert [each.logprob for each in result.top] == close_to(np.sort(expected)[:-3:-1])
    assert counts(sparse) == (1, 0)
    assert sparse.statistics().sent_bytes < 200


def test_only_the_rows_that_settle_nothing_are_sent_again(sparse, client):
    logits = np.concatenate([peaked(5), flat(2), peaked(6)])
    expected = client.step([open_on(client) for _ in logits], logits)
    results = sparse.step([open_on(sparse) for _ in logits], logits)
    assert [each.token for each in results] == [each.token for each in expected]
    assert results[1:3] == expected[1:3]
    assert counts(sparse) == (4, 2)


@pytest.mark.parametrize("detail", [{"entropy": True}, {"max_kept": 2}, {"logprob_token_ids": [7]}])
def test_rows_whose_details_are_wanted_go_whole_at_once(sparse, detail):
    sequence = open_on(sparse, **detail)
    results = sparse.step([sequence, open_on(sparse), sequence.fork()], peaked(4, 5, 6))
    assert [each.token for each in results] == [4, 5, 6]
    assert counts(sparse) == (1, 0)


def test_a_wanted_token_outside_the_top_has_a_logprob_and_no_rank(sparse):
    logits = noise(1, WIDTH)
    last = int(logits.argmin())
    result = draw(sparse, logits, temperature=0, logit_bias={last: 100})
    assert (result.token, result.rank, counts(sparse)) == (last, None, (1, 0))
    assert result.logprob == close_to(log_softmax(logits[0])[last])
    assert pickle.loads(pickle.dumps(result)) == result


def test_the_wanted_tokens_follow_the_constraint_through_commands(sparse):
    vocabulary = Vocabulary.from_pieces([b"</s>", b"a", b"b", b"c", *[b"z"] * 96], eos=0)
    logits = row(0, 1, 2, 3, *range(4, 100))
    sequence = sparse.open(vocabulary, constraint=Choice(["abc"]))
    step(sparse, sequence, logits)
    sequence.append([2])
    step(sparse, sequence, logits)
    sequence.rewind(2)
    copy = sequence.fork()
    for _ in range(3):
        step(sparse, copy, logits)
    assert (copy.text, copy.finish, counts(sparse)) == ("abc", "stop", (5, 0))


def test_padding_is_left_out_for_each_vocabulary_of_a_step(sparse):
    logits = noise(4, WIDTH)
    logits[:, 1000:] += 50
    logits[:, -1] = NAN
    sizes = [1000, 1999, 1000, 5]
    results = sparse.step([sparse.open(Vocabulary.of_size(n), top_k=1) for n in sizes], logits)
    for result, values, size in zip(results, logits, sizes, strict=True):
        assert result.logprob == close_to(log_softmax(values[:size]).max())
    assert counts(sparse) == (3, 0)


@pytest.mark.parametrize("fill", [NAN, INF, -INF])
@pytest.mark.parametrize("where", [np.s_[:], np.s_[:1]], ids=["all", "one"])
def test_bad_values_get_the_whole_rows_answer(sparse, client, fill, where):
    logits = peaked(5)
    logits[0, where] = fill
    got, expected = (draw(each, logits, temperature=0) for each in (sparse, client))
    assert (got.token, got.error) == (expected.token, expected.error)


def test_a_narrow_row_is_an_error(sparse):
    assert "at least the vocabulary's size" in draw(sparse, noise(1, 100), BARE).error.message


def test_steps_in_flight_are_replayed_in_order_from_their_copies(sparse, client):
    logits = np.concatenate([peaked(1), flat(1), peaked(2, 3), flat(2), peaked(4)] * 5)
    expected, sequence = open_on(client), open_on(sparse)
    client.step([expected] * len(logits), logits)
    buffer, pending = np.empty((1, WIDTH), np.float32), []
    for values in logits:
        buffer[0] = values
        pending.append(sparse.submit([sequence], buffer, copy=True))
    assert [each.row(0).token for each in pending] == expected.tokens
    assert 15 <= sparse.statistics().resent_rows <= len(logits)


def test_a_draft_is_verified_across_a_resend(sparse, client):
    logits = np.concatenate([peaked(1), flat(1), peaked(2, 3, 4)])
    plain = [each.token for each in client.step([open_on(client)] * 5, logits)]
    (results,) = sparse.verify([open_on(sparse)], [[*plain[:3], 0]], logits)
    assert [each.token for each in results] == plain[:4]


def test_commands_do_not_overtake_a_row_that_is_sent_again(sparse, client):
    def run(client):
        sequence = open_on(client)
        client.submit([sequence], flat(1))
        sequence.append([7])
        client.submit([sequence] * 2, flat(2))
        sequence.rewind(1)
        client.submit([sequence], flat(1))
        copy = sequence.fork()
        looked = client.submit([copy], flat(2)[1:], commit=False)
        last = client.submit([sequence, copy], flat(1)[[0, 0]])
        sequence.close()
        late = step(client, sequence, flat(1))
        return looked.result(), last.result(), code_of(late), sequence.tokens, copy.tokens

    assert run(sparse) == run(client)
    assert counts(sparse)[1] == 6


def test_a_failure_behind_a_resend_is_reported_and_recovered_from(sparse):
    sequence = open_on(sparse)
    logits = np.concatenate([flat(1), flat(1) * NAN, peaked(3)])
    results = sparse.step([sequence] * 3, logits)
    assert [code_of(each) for each in results] == [None, "BAD_LOGITS", "STALE"]
    assert step(sparse, sequence, peaked(3)).token == 3
    assert len(sequence.tokens) == 2


def test_rows_in_a_shared_buffer_go_whole(local_server):
    with local_server.client(top_n=8) as client:
        client.step([open_on(client)], client.buffer(1, WIDTH))
        client.step([open_on(client)], peaked(1))
        assert (client.statistics().shared_rows, counts(client)) == (1, (1, 0))


def test_every_row_must_fit_a_message_whole_and_goes_so_if_that_is_smaller():
    with Server("--max-message-size", 65_536) as small, small.client(top_n=15_000) as client:
        with refused("LIMIT_EXCEEDED", "--max-message-size"):
            draw(client, noise(1, 20_000))
        assert code_of(draw(client, noise(1, 16_000))) is None
        assert counts(client) == (0, 0)
