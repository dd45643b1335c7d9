"""However vLLM schedules a request, it gets the tokens that it would get alone."""

import threading

import pytest
import vllm
from small_model import NGRAM, core_of, generate, tokens_of
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.core.sched.async_scheduler import AsyncScheduler

import logitd
from harness import PATIENCE_SECONDS, eventually
from logitd.vllm import _requests
from logitd.vllm._step import Step

PATTERN = "(ab|cde|f[0-9]{2}){3}"
ROWS = "logitd_rows_total"
SEQUENCES = "logitd_sequences"

both_schedulers = pytest.mark.parametrize("ahead", [False, True], ids=["in turn", "ahead"])


def mixed_requests(model, client, count, length):
    """Requests whose tokens depend on all their state, and those tokens."""
    requests, expected = [], []
    for i in range(count):
        prompt = f"{i} " * (length // 2 + i)
        given = {"seed": i, "max_tokens": 10, "frequency_penalty": 1.5, "repetition_penalty": 1.4}
        structure = StructuredOutputsParams(regex=PATTERN) if i % 2 else None
        requests.append((prompt, given | {"structured_outputs": structure}))
        constraint = logitd.Regex(PATTERN) if i % 2 else None
        expected.append(model.decode(client, prompt, constraint=constraint, **given))
    return requests, expected


def spy_on_steps(llm):
    scheduler, steps = core_of(llm).scheduler, []
    schedule = scheduler.schedule

    def record(*arguments, **keywords):
        steps.append(schedule(*arguments, **keywords))
        return steps[-1]

    scheduler.schedule = record
    return steps


def total(server, name):
    return sum(value for key, value in server.metrics().items() if key.partition("{")[0] == name)


@both_schedulers
def test_slots_are_recycled_and_every_sequence_is_closed(model, server, client, ahead):
    requests, expected = mixed_requests(model, client, 5, 4)
    client.close()
    with model.engine_on(server, async_scheduling=ahead, max_num_seqs=2) as llm:
        assert isinstance(core_of(llm).scheduler, AsyncScheduler) == ahead
        assert tokens_of(generate(llm, requests)) == expected
        while core_of(llm).scheduler.has_requests():
            llm.llm_engine.step()
        eventually(lambda: total(server, SEQUENCES) == 0)


def test_unfinished_chunks_of_a_prompt_are_not_sent(model, server, client):
    requests, expected = mixed_requests(model, client, 3, 70)
    with model.engine_on(server, async_scheduling=False) as llm:
        steps, before = spy_on_steps(llm), total(server, ROWS)
        assert tokens_of(generate(llm, requests)) == expected
    tokens = sum(map(len, expected))
    assert sum(len(step.num_scheduled_tokens) for step in steps) >= tokens + 6
    # The first mask of the constrained request counts as a row.
    assert total(server, ROWS) - before == tokens + 1


@both_schedulers
def test_requests_go_on_after_the_cache_runs_out(model, server, client, ahead):
    requests, expected = mixed_requests(model, client, 3, 10)
    tight = {"block_size": 16, "num_gpu_blocks_override": 5, "max_model_len": 32}
    with model.engine_on(server, async_scheduling=ahead, **tight) as llm:
        steps = spy_on_steps(llm)
        assert tokens_of(generate(llm, requests)) == expected
    resumed = [new for step in steps for new in step.scheduled_new_reqs]
    assert len(resumed) > len(requests)
    assert any(step.preempted_req_ids for step in steps)


@both_schedulers
def test_an_unseeded_constrained_request_is_unchanged_by_preemptions(model, server, ahead):
    def run(preempt_every):
        structure = StructuredOutputsParams(regex=PATTERN)
        parameters = vllm.SamplingParams(max_tokens=20, structured_outputs=structure)
        with model.engine_on(server, async_scheduling=ahead) as llm:
            engine, steps, outputs = llm.llm_engine, spy_on_steps(llm), []
            engine.add_request("request", "A prompt", parameters)
            while engine.has_unfinished_requests():
                outputs += engine.step()
                if len(steps) % preempt_every == 0:
                    assert llm.reset_prefix_cache(reset_running_requests=True)
        return outputs[-1].outputs[0], sum(len(step.scheduled_new_reqs) for step in steps)

    (calm, starts), (disturbed, restarts) = run(1000), run(4)
    assert (starts, calm.finish_reason) == (1, "stop")
    assert restarts > 2
    assert disturbed.token_ids == calm.token_ids


def test_an_aborted_request_frees_its_sequence(model, server):
    with model.engine_on(server) as llm:
        engine = llm.llm_engine
        engine.add_request("request", "A prompt", vllm.SamplingParams(ignore_eos=True))
        while not engine.step():
            pass
        eventually(lambda: total(server, SEQUENCES) == 1)
        engine.abort_request(["request"])
        while core_of(llm).scheduler.has_requests():
            engine.step()
        eventually(lambda: total(server, SEQUENCES) == 0)


def test_a_step_is_drawn_before_the_last_ones_results_are_read(model, server, client, monkeypatch):
    requests, expected = mixed_requests(model, client, 2, 4)
    unread, start, collect = [], Step.__init__, Step._collect
    steps = set()

    def note_start(step, *arguments):
        start(step, *arguments)
        unread.append(len(steps))
        steps.add(step)

    monkeypatch.setattr(Step, "__init__", note_start)
    monkeypatch.setattr(Step, "_collect", lambda step: steps.remove(step) or collect(step))
    with model.engine_on(server, async_scheduling=True) as llm:
        assert tokens_of(generate(llm, requests[1:])) == expected[1:]
    assert unread == [0] + [1] * (len(unread) - 1)
    assert len(unread) >= len(expected[1])


@both_schedulers
def test_a_slow_compile_holds_up_only_its_own_request(model, server, client, monkeypatch, ahead):
    requests, expected = mixed_requests(model, client, 4, 4)
    released, compile_now = threading.Event(), _requests.constraint_of

    def compile_slowly(given, *more):
        assert given.seed != 1 or released.wait(PATIENCE_SECONDS * 10)
        return compile_now(given, *more)

    monkeypatch.setattr(_requests, "constraint_of", compile_slowly)
    client.close()
    with model.engine_on(server, async_scheduling=ahead) as llm:
        engine, done = llm.llm_engine, {}

        def run_until(count):
            while len(done) < count:
                done.update(
                    {out.request_id: out.outputs[0] for out in engine.step() if out.finished}
                )

        named = {
            "slow": requests[1],
            "aborted": requests[1],
            "plain": requests[0],
            "quick": requests[3],
        }
        for name, (prompt, given) in named.items():
            engine.add_request(name, prompt, vllm.SamplingParams(**given))
        run_until(2)
        assert done.keys() == {"plain", "quick"}
        engine.abort_request(["aborted"])
        released.set()
        run_until(3)
        while core_of(llm).scheduler.has_requests():
            engine.step()
        eventually(lambda: total(server, SEQUENCES) == 0)
    assert tokens_of(map(done.get, ["plain", "slow", "quick"])) == [*expected[:2], expected[3]]


@pytest.mark.parametrize("split", ["tensor_parallel_size", "pipeline_parallel_size"])
def test_two_ranks_agree_and_only_one_asks_the_service(model, server, client, split):
    requests, expected = mixed_requests(model, client, 3, 40)
    repeats = {"seed": 1, "max_tokens": 10, "allowed_token_ids": model.tokenizer.encode("ab")}
    requests.append(("abab", repeats))
    expected.append(model.decode(client, "abab", **repeats))
    impossible = ("A prompt", {"allowed_token_ids": [40], "logit_bias": {40: -float("inf")}})
    client.close()
    settings = {"async_scheduling": True, "speculative_config": NGRAM, split: 2}
    with model.engine_on(server, **settings) as llm:
        *served, failed = generate(llm, [*requests, impossible])
        eventually(lambda: total(server, "logitd_calls") == 1)
    assert tokens_of(served) == expected
    assert (failed.finish_reason, list(failed.token_ids)) == ("error", [])
