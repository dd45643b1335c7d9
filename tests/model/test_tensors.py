"""PyTorch tensors on every transport, with a real model's logits."""

import numpy as np
import pytest
import torch

from awaiting import connect, in_a_loop
from decoding import close_to, draw, log_softmax, refused
from logitd import Vocabulary

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
SETTINGS = [{"temperature": 0}, {"top_k": 40, "top_p": 0.9}, {"top_p": 0.9}, {"min_p": 0.05}, {}]


def answers(client, model, logits):
    options = {"logit_bias": {7: 9}, "repetition_penalty": 1.2, "logprobs": 3}
    sequences = [
        client.open(model.vocabulary, model.prompts[0], seed=i, **options, **SETTINGS[i % 5])
        for i in range(len(logits))
    ]
    return client.submit(sequences, logits, copy=len(logits) % 2 == 0).result()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_transport_gives_the_same_tokens(client, local_server, model, dtype):
    logits = model.logits_after_each_token()[1].to(dtype)
    for rows in (logits, logits[1:], logits.T.contiguous().T):
        inline = answers(client, model, rows)
        with local_server.client() as shared, local_server.client(top_n=128) as sparse:
            assert answers(shared, model, rows) == inline
            results = answers(sparse, model, rows)
            assert [each.token for each in results] == [each.token for each in inline]
            assert [each.logprob for each in results] == close_to([each.logprob for each in inline])
            assert 0 < sparse.statistics().resent_rows < len(rows) / 2


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_layer_writes_straight_into_a_buffer(local_server, dtype):
    with local_server.client(top_n=2) as client:
        buffer = client.buffer(4, 8, dtype)
        torch.matmul(torch.eye(4, dtype=dtype), torch.eye(8, dtype=dtype)[3:7], out=buffer)
        sequences = [client.open(Vocabulary.of_size(8), temperature=0) for _ in range(2)]
        assert [each.token for each in client.step(sequences, buffer[1::2])] == [4, 6]
        # With top_n, only rows that are read in place count as shared.
        assert client.statistics().shared_rows == 2


@pytest.mark.parametrize("kind", [torch.tensor, np.array])
def test_the_log_sum_exp_keeps_its_margin_over_a_long_faint_tail(server, kind):
    logits = np.full((1, 1 << 20), -17.3, np.float32)
    logits[0, 5] = 0.1
    with server.client(top_n=4) as client:
        result = draw(client, kind(logits), temperature=0)
        assert client.statistics().resent_rows == 0
    assert result.logprob == pytest.approx(log_softmax(logits[0])[5], abs=1e-6)


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_bad_value_fails_a_sparse_row(server, bad):
    with server.client(top_n=2) as client:
        assert "token 4" in draw(client, torch.tensor([[9, 8, 7, 0, bad]])).error.message


def test_sparse_rows_take_little_memory_beside_the_logits(server):
    logits = torch.randn(64, 150_000, generator=torch.manual_seed(0)).bfloat16()
    vocabulary = Vocabulary.of_size(logits.shape[1])
    with server.client(top_n=8) as client:
        sequences = [client.open(vocabulary, temperature=0) for _ in logits]
        with torch.profiler.profile(profile_memory=True) as profile:
            results = client.step(sequences, logits)
    assert [each.token for each in results] == logits.argmax(1).tolist()
    assert 0 < max(each.cpu_memory_usage for each in profile.events()) < logits.nbytes / 2


def test_a_tensor_without_plain_values_is_refused(client):
    for tensor in (torch.eye(1).to_sparse(), torch.empty(1, 1, device="meta")):
        with refused("INVALID_ARGUMENT", "dense"):
            draw(client, tensor)


@pytest.mark.parametrize("options", [{}, {"transport": "inline"}, {"top_n": 8}], ids=str)
@in_a_loop
async def test_the_asyncio_clients_thread_reads_tensors_of_inference_mode(local_server, options):
    async with connect(local_server.address, **options) as client:
        sequence = await client.open(Vocabulary.of_size(100), temperature=0)
        buffer = await client.buffer(1, 100, torch.bfloat16)
        with torch.inference_mode():
            logits = torch.eye(100, dtype=torch.bfloat16) * 9
            buffer.copy_(logits[7:8])
        await client.step([sequence], buffer)
        await (await client.submit([sequence], logits[8:9], copy=True)).result()
        await client.step([sequence], logits[9:10])
        assert sequence.tokens == [7, 8, 9]
