"""The seeds that the service picks for callers that give none."""

import grpc
import numpy as np
import pytest

from decoding import draw
from harness import PATIENCE_SECONDS
from logitd.v1 import sampler_pb2 as pb
from wire import Wire, rows

SIZE = 1000
COUNT = 6
FLAT = np.zeros((COUNT, SIZE), np.float32)


def open_with(parameters):
    return {"vocabulary": {"size": SIZE}, "parameters": parameters}


def tokens_of(client, seeds):
    return [draw(client, FLAT[:1], seed=seed).token for seed in seeds]


def step_after(wire, commands):
    """The commands' results and the tokens of sequences 0 to 5, both in order."""
    reply = wire.exchange(commands=commands, **rows(FLAT, range(COUNT), [0] * COUNT))
    tokens = dict(zip(reply.rows.rows, reply.rows.tokens, strict=True))
    return sorted(reply.commands, key=lambda each: each.index), [tokens[i] for i in range(COUNT)]


def sample(server, parameters):
    request = pb.SampleRequest(
        sequences=[open_with(parameters)] * COUNT,
        layout={"format": pb.FORMAT_F32, "width": SIZE},
        logits=FLAT.tobytes(),
    )
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_unary("/logitd.v1.SamplerService/Sample")
        return pb.SampleResponse.FromString(call(request.SerializeToString(), PATIENCE_SECONDS))


@pytest.mark.parametrize("parameters", [None, {}, {"temperature": 1}, {"pick_seed": True}])
def test_each_row_of_a_sample_call_gets_a_seed_of_its_own(server, client, parameters):
    response = sample(server, parameters)
    assert len(set(response.seeds)) == COUNT
    assert response.rows.tokens == tokens_of(client, response.seeds)


@pytest.mark.parametrize("seed", [0, 7])
def test_a_sample_call_keeps_a_given_seed(server, client, seed):
    response = sample(server, {"seed": seed})
    assert response.seeds == [seed] * COUNT
    assert response.rows.tokens == tokens_of(client, response.seeds)


@pytest.mark.parametrize("parameters", [None, {"pick_seed": True, "temperature": 1}])
def test_each_open_gets_a_seed_of_its_own(server, client, parameters):
    with Wire(server.address) as wire:
        opens = [{"sequence": i, "open": open_with(parameters)} for i in range(COUNT)]
        results, tokens = step_after(wire, opens)
    seeds = [result.seed for result in results]
    assert len(set(seeds)) == COUNT
    assert tokens == tokens_of(client, seeds)


def test_each_fork_can_get_a_seed_of_its_own(server, client):
    forks = [{"sequence": 9, "fork": {"sequence": i, "pick_seed": True}} for i in range(COUNT)]
    both = {"sequence": 9, "fork": {"sequence": 10, "pick_seed": True, "seed": 1}}
    with Wire(server.address) as wire:
        wire.exchange(commands=[{"sequence": 9, "open": open_with(None)}])
        (*results, refused), tokens = step_after(wire, [*forks, both])
    seeds = [result.seed for result in results]
    assert len(set(seeds)) == COUNT
    assert tokens == tokens_of(client, seeds)
    assert refused.error.code == pb.ERROR_CODE_INVALID_ARGUMENT


@pytest.mark.parametrize("parameters", [{"seed": 0}, {}, {"logprobs": {}}])
def test_seed_0_stays_in_an_open_even_as_released_clients_send_it(server, client, parameters):
    with Wire(server.address) as wire:
        opens = [{"sequence": i, "open": open_with(parameters)} for i in range(COUNT)]
        results, tokens = step_after(wire, opens)
    assert not any(result.HasField("seed") for result in results)
    assert tokens == tokens_of(client, [0]) * COUNT
