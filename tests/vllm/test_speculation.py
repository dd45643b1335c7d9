"""With drafts, a request gets the tokens of plain decoding."""

import pytest
import torch
from small_model import NGRAM, core_of, generate, logprobs_of, structured, tokens_of
from triton.runtime.interpreter import InterpretedFunction

import logitd

PATTERN = "((ab){2,3}c){3}"


def drafted_requests(model, client):
    """Requests that draw from few tokens, so that some drafts are right, and their tokens."""
    few = {"allowed_token_ids": model.tokenizer.encode("ab"), "temperature": 2.0}
    cases = [
        ("abab", few, None),
        ("ab" * 20, few | {"frequency_penalty": 1.0, "repetition_penalty": 1.5}, None),
        ("ababcab", {"temperature": 2.0}, PATTERN),
        ("ababc<end>ab", {}, "ababc"),
        ("A prompt", {"temperature": 0}, None),
    ]
    requests, expected = [], []
    for seed, (prompt, given, pattern) in enumerate(cases):
        given = given | {"seed": seed, "max_tokens": 14}
        requests.append((prompt, given | (structured(regex=pattern) if pattern else {})))
        constraint = pattern and logitd.Regex(pattern)
        expected.append(model.decode(client, prompt, constraint=constraint, **given))
    return requests, expected


def spy_on_lengths(llm):
    """Gives the set of how many tokens a request got in a step that had a draft for it."""
    scheduler, lengths = core_of(llm).scheduler, set()
    update = scheduler.update_from_output

    def record(scheduled, output):
        for request_id, tokens in zip(output.req_ids, output.sampled_token_ids or (), strict=False):
            if request_id in scheduled.scheduled_spec_decode_tokens:
                lengths.add(len(tokens))
        return update(scheduled, output)

    scheduler.update_from_output = record
    return lengths


@pytest.mark.parametrize("ahead", [False, True], ids=["in turn", "ahead"])
def test_drafts_change_no_token_even_across_preemptions(model, server, client, ahead):
    requests, expected = drafted_requests(model, client)
    tight = {"block_size": 16, "num_gpu_blocks_override": 7, "max_model_len": 64}
    settings = {"speculative_config": NGRAM, "async_scheduling": ahead, **tight}
    with model.engine_on(server, **settings) as llm:
        scheduler, lengths, preempted = core_of(llm).scheduler, spy_on_lengths(llm), []
        preempt = scheduler._preempt_request
        scheduler._preempt_request = lambda *a, **k: preempted.append(a) or preempt(*a, **k)
        assert tokens_of(generate(llm, requests)) == expected
    assert lengths >= {1, 2, 4}
    assert preempted


def test_each_accepted_token_has_its_logprobs_its_mask_and_its_budget(model, server, client):
    more = {"top_k": 2, "logprobs": 2}
    requests = [(prompt, given | more) for prompt, given in drafted_requests(model, client)[0][:3]]
    thinking = model.favouring("x") | {"thinking_token_budget": 7, "max_tokens": 9, "seed": 0}
    requests.append(("<think>x", thinking | more))
    settings = {
        "logprobs_mode": "processed_logprobs",
        "return_sampling_mask": True,
        "reasoning_parser": "deepseek_r1",
        "structured_outputs_config": {"enable_in_reasoning": True},
    }
    with model.engine_on(server, **settings) as llm:
        plain = generate(llm, requests)
    with model.engine_on(server, speculative_config=NGRAM, **settings) as llm:
        lengths, drafted = spy_on_lengths(llm), generate(llm, requests)
    assert lengths >= {1, 4}
    assert tokens_of(drafted) == tokens_of(plain)
    assert list(drafted[3].token_ids) == model.tokenizer.encode("xxxxxx</think>xx")
    for ours, theirs in zip(drafted[:3], plain[:3], strict=True):
        assert ours.sampling_mask == theirs.sampling_mask
        assert logprobs_of(ours) == [pytest.approx(each, abs=1e-4) for each in logprobs_of(theirs)]


def specialisation(value):
    """What makes Triton compile a kernel anew."""
    if isinstance(value, torch.Tensor):
        return value.dtype, value.data_ptr() % 16 == 0
    if isinstance(value, int):
        return value == 1, value % 16 == 0
    return type(value)


def test_the_memory_profile_draws_and_no_kernel_is_new_after_warm_up(
    model, server, client, monkeypatch
):
    requests, expected = drafted_requests(model, client)
    launches, run = set(), InterpretedFunction.run

    def record(kernel, *arguments, grid, warmup, **keywords):
        values = [*arguments, *keywords.values()]
        # These are the kernels that take what a sampler gives.
        if kernel.fn.__name__.startswith(("_post_update", "_ngram")):
            launches.add((kernel.fn.__name__, *map(specialisation, values)))
        return run(kernel, *arguments, grid=grid, warmup=warmup, **keywords)

    monkeypatch.setattr(InterpretedFunction, "run", record)
    uncompiled = {"mode": 0, "cudagraph_mode": "NONE"}
    settings = {"enforce_eager": False, "compilation_config": uncompiled}
    with model.engine_on(server, speculative_config=NGRAM, **settings) as llm:
        runner = core_of(llm).model_executor.driver_worker.model_runner
        warm = launches.copy()
        assert runner.logitd.requests.client.statistics().rows == 0
        runner.profile_run()
        assert runner.logitd.requests.client.statistics().rows == 4 * 4
        launches.clear()
        assert tokens_of(generate(llm, requests)) == expected
    assert launches
    assert launches - warm == set()
