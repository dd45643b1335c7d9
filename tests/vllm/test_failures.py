"""What cannot be done is refused by name. A request that fails gets no token and harms no other."""

import importlib
import json
import sys
from contextlib import nullcontext

import pytest
import torch
import vllm
from small_model import core_of, generate, structured, tokens_of
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.worker.gpu.model_runner import GPUModelRunner
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

import logitd
from harness import Server
from logitd.vllm import _parameters

GOOD = ("A prompt", {"seed": 1, "max_tokens": 8, "ignore_eos": True})
LOSSY = {
    "method": "ngram",
    "num_speculative_tokens": 1,
    "rejection_sample_method": "synthetic",
    "synthetic_acceptance_rates": [0.5],
}
NO_VALUE = {"type": "json_schema", "json_schema": {"type": "string", "enum": [1]}}


def expected_tokens(model, client):
    return model.decode(client, GOOD[0], **GOOD[1])


@pytest.mark.parametrize("ahead", [False, True], ids=["in turn", "ahead"])
def test_a_refused_request_ends_alone_and_the_cause_is_logged(model, server, client, caplog, ahead):
    tag = json.dumps({"type": "structural_tag", "format": NO_VALUE})
    dead_end = {"allowed_token_ids": [3], "prompt_logprobs": 1}
    cases = {
        "in the structural tag": structured(structural_tag=tag),
        "no value satisfies it": structured(json={"type": "string", "enum": [1]}),
        "nothing is allowed at position 0": structured(regex="a") | dead_end,
    }
    settings = {"async_scheduling": ahead, "reasoning_parser": "deepseek_r1"}
    with model.engine_on(server, **settings) as llm:
        requests = [("A longer prompt, in two chunks.</think>!", each) for each in cases.values()]
        served, *failed = generate(llm, [GOOD, *requests])
    assert list(served.token_ids) == expected_tokens(model, client)
    assert {(each.finish_reason, *each.token_ids) for each in failed} == {("error",)}
    warnings = [each.getMessage() for each in caplog.records if each.name == "logitd"]
    assert len(warnings) == len(cases)
    assert [cause for cause in cases if not any(cause in each for each in warnings)] == []
    assert sum("structural tag" in each for each in warnings) == 1


def test_a_dead_end_keeps_the_tokens_before_it(model, server):
    allowed = model.tokenizer.encode("ab")
    with model.engine_on(server) as llm:
        (failed,) = generate(
            llm, [("Say", structured(regex="abc") | {"allowed_token_ids": allowed})]
        )
    assert (failed.finish_reason, failed.text) == ("error", "ab")


def test_nan_from_the_model_fails_the_request(model, server, caplog):
    with model.engine_on(server) as llm:
        llm.apply_model(lambda network: network.lm_head.weight.data[7].fill_(torch.nan) is None)
        (failed,) = generate(llm, [GOOD])
    assert (failed.finish_reason, list(failed.token_ids)) == ("error", [])
    assert "NaN" in caplog.text


def run_until_killed(llm, replica_of):
    """Kills the replica in use after the request's third token."""
    engine, killed = llm.llm_engine, False
    engine.add_request("request", GOOD[0], vllm.SamplingParams(**GOOD[1]))
    while engine.has_unfinished_requests():
        for output in engine.step():
            if len(output.outputs[0].token_ids) == 3 and not killed:
                runner = core_of(llm).model_executor.driver_worker.model_runner
                replica_of[runner.logitd.requests.client.replica].kill()
                killed = True
    assert killed
    return output.outputs[0]


def test_losing_one_of_two_replicas_changes_no_token(model, client):
    with Server() as first, Server() as second:
        replicas = {first.address: first, second.address: second}
        with model.engine_on(first, {"address": list(replicas)}) as llm:
            done = run_until_killed(llm, replicas)
    assert list(done.token_ids) == expected_tokens(model, client)


def spy_on_errors(llm):
    scheduler, errors = core_of(llm).scheduler, []
    update = scheduler.update_from_output

    def record(*arguments):
        news = update(*arguments)
        errors.extend(out.error for each in news.values() for out in each.outputs if out.error)
        return news

    scheduler.update_from_output = record
    return errors


def test_an_outage_fails_requests_and_the_engine_outlives_it(model, client, tmp_path):
    expected, listen = expected_tokens(model, client), ("--listen", f"unix:{tmp_path}/socket")
    with Server(*listen) as lone, model.engine_on(lone, {"timeout": 2}) as llm:
        errors = spy_on_errors(llm)
        cut = run_until_killed(llm, {lone.address: lone})
        assert cut.finish_reason == "error"
        assert list(cut.token_ids) in (expected[:3], expected[:4])
        constrained = (GOOD[0], structured(regex="a"))
        assert [each.finish_reason for each in generate(llm, [GOOD, constrained])] == ["error"] * 2
        # Over HTTP, that is a 503.
        assert [each.retryable for each in errors] == [True] * 3
        with Server(*listen):
            assert tokens_of(generate(llm, [GOOD])) == [expected]


class Processor(LogitsProcessor):
    def apply(self, logits, ctx):
        return logits


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scheduler_cls": Scheduler}, "scheduler_cls is .* 'logitd.vllm.Scheduler'"),
        (
            {"worker_cls": "auto", "scheduler_cls": "logitd.vllm.Scheduler"},
            "worker_cls is .* 'logitd.vllm.Worker'",
        ),
        ({"speculative_config": LOSSY}, "rejection_sample_method=synthetic"),
        ({"logits_processors": [Processor]}, "logits_processors"),
        ({"logprobs_mode": "raw_logits"}, "logprobs_mode=raw_logits"),
        ({"enable_trace_replay": True}, "enable_trace_replay"),
        ({"client": {"adress": "x"}}, "no option 'adress'; its options are address"),
        ({"client": {"token": "x" * 16}}, "no option 'token'.*token_file"),
        ({"client": {"tls": {"cert": "x"}}}, "logitd.tls has no option 'cert'"),
        ({"client": {"timeout": "long"}}, "timeout is 'long'"),
        ({"additional_config": {"logitd": "x:1"}}, "logitd is 'x:1'; it must be an object"),
        ({"client": {"top_n": 9}, "logprobs_mode": "processed_logprobs"}, "top_n with processed"),
    ],
)
def test_an_engine_that_cannot_work_does_not_start(model, server, arguments, cause):
    with pytest.raises(logitd.Error, match=cause), model.engine_on(server, **arguments):
        pass


def test_an_installed_logits_processor_is_refused(model, server, tmp_path, monkeypatch):
    package = tmp_path / "other-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: other\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[vllm.logits_processors]\nshy = other:Shy\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(logitd.Error, match="the logits processor shy"), model.engine_on(server):
        pass


def test_an_engine_does_not_start_without_the_service(model, server, tmp_path):
    nowhere = {"address": f"unix:{tmp_path}/socket"}
    with pytest.raises(logitd.Error) as refusal, model.engine_on(server, nowhere):
        pass
    assert refusal.value.code == logitd.ErrorCode.UNAVAILABLE


@pytest.mark.parametrize(
    ("owner", "name", "replacement", "cause"),
    [
        (vllm, "__version__", "0.37.0", None),
        (Scheduler, "add_request", lambda self, other: None, r"Scheduler has no add_request\(req"),
        (GPUModelRunner, "prepare_inputs", None, "GPUModelRunner has no prepare_inputs"),
        (vllm.SamplingParams, "bad_words_token_ids", None, "has no bad_words_token_ids"),
        (vllm.outputs, "RequestError", None, "cannot import name 'RequestError'"),
    ],
)
def test_interfaces_are_checked_and_the_version_is_not(
    monkeypatch, owner, name, replacement, cause
):
    loaded = importlib.import_module("logitd.vllm._internals")
    monkeypatch.delitem(sys.modules, loaded.__name__)
    monkeypatch.delattr(logitd.vllm, "_internals")
    monkeypatch.delattr(owner, name)
    if replacement:
        monkeypatch.setattr(owner, name, replacement, raising=False)
    with pytest.raises(logitd.Error, match=cause) if cause else nullcontext():
        assert logitd.vllm.Worker is not loaded.Worker


def test_a_request_that_sets_an_unknown_parameter_is_refused(model, server, monkeypatch, caplog):
    monkeypatch.setattr(_parameters, "_SENT", _parameters._SENT - {"min_p"})
    with model.engine_on(server) as llm:
        served, refused = generate(llm, [GOOD, ("A prompt", {"min_p": 0.1})])
    assert (served.finish_reason, refused.finish_reason) == ("length", "error")
    assert "does not support min_p" in caplog.text
