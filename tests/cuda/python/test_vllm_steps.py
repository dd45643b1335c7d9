"""The steps of the vLLM plug-in on a GPU. They need nothing of vLLM itself."""

import gpu
import numpy as np
from gpu import on_gpu

import logitd
from decoding import every_byte, noise
from logitd.vllm._requests import Request
from logitd.vllm._step import Batch, Drafts, Step

TOY = every_byte()
WIDTH = len(TOY.pieces)
PENALISED = {"frequency_penalty": 2.0, "top_k": 20}


def open_each(client, *kinds):
    return [client.open(TOY.vocabulary, seed=seed, **kind) for seed, kind in enumerate(kinds)]


def tokens_of(step):
    return [[result.token for result in each] for each in step.results()]


def test_steps_run_ahead_of_a_stream_that_is_held_up(client):
    rows = [noise(2, WIDTH, seed) for seed in range(4)]
    requests = list(map(Request, open_each(client, {}, PENALISED)))
    batch = Batch(np.arange(3), np.ones(2, bool), None)
    steps = [Step(client, requests, batch, on_gpu(rows[0]), None)]
    steps[0].results()
    with gpu.held():
        for logits in rows[1:]:
            steps.append(Step(client, requests, batch, on_gpu(logits), steps[-1]))
    assert client.statistics().drawn_rows == 8
    plain = open_each(client, {}, PENALISED)
    expected = [[[result.token] for result in client.step(plain, logits)] for logits in rows]
    assert [tokens_of(step) for step in reversed(steps)] == expected[::-1]
    assert [step.tokens.tolist() for step in steps] == expected
    assert all(step.tokens.is_cuda for step in steps)


def test_the_device_and_the_host_accept_the_same_drafts(client):
    kinds = PENALISED, {"constraint": logitd.Regex("([a-m][n-z])+")}
    rows, plain = noise(12, WIDTH).reshape(6, 2, WIDTH), open_each(client, *kinds)
    expected = np.array([[each.token for each in client.step(plain, row)] for row in rows]).T
    requests, step, places = (
        list(map(Request, open_each(client, *kinds))),
        None,
        np.zeros((2, 1), int),
    )
    starts, every = np.array([0, 3, 6]), np.ones(2, bool)
    for counts in ([3, 1], [2, 3]):
        ahead, own = places + np.arange(3), np.arange(2)[:, None]
        inputs = expected[own, ahead - 1]
        # Each draft goes wrong after its count.
        inputs ^= np.arange(3) >= np.array(counts)[:, None]
        batch = Batch(starts, every, Drafts(on_gpu(inputs.ravel()), starts, every, 2))
        step = Step(client, requests, batch, on_gpu(rows[ahead, own].reshape(6, WIDTH)), step)
        assert tokens_of(step) == [expected[i, ahead[i, :n]].tolist() for i, n in enumerate(counts)]
        sampled, rejected = batch.count_output(step.tokens)
        assert (sampled.tolist(), (3 - rejected).tolist()) == (counts, counts)
        places = places + np.array(counts)[:, None]
    assert client.statistics().drawn_rows >= 9
