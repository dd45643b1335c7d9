"""What cannot be done is refused by name. A request that fails gets no token and harms no other."""

import json
import subprocess
import sys

import pytest
import torch
import vllm
from small_model import core_of, generate, tokens_of
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

import logitd
from harness import Server

GOOD = ("A prompt", {"seed": 1, "max_tokens": 8, "ignore_eos": True})
NO_VALUE = {"type": "json_schema", "json_schema": {"type": "string", "enum": [1]}}


def structured(**fields):
    return {"structured_outputs": StructuredOutputsParams(**fields)}


def expected_tokens(model, client):
    return model.decode(client, GOOD[0], **GOOD[1])


@pytest.mark.parametrize("ahead", [False, True], ids=["in turn", "ahead"])
def test_a_refused_request_ends_alone_and_the_cause_is_logged(model, server, client, caplog, ahead):
    tag = json.dumps({"type": "structural_tag", "format": NO_VALUE})
    dead_end = {"allowed_token_ids": [3], "prompt_logprobs": 1}
    cases = {
        "thinking_token_budget": {"thinking_token_budget": 4},
        "whitespace_pattern": structured(json_object=True, whitespace_pattern=" ?"),
        "disable_additional_properties": structured(json={}, disable_additional_properties=True),
        "templates are not supported": structured(grammar='start: list{"a"}'),
        "ignore_eos": structured(regex="a") | {"ignore_eos": True},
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
                replica_of[runner.sampler._requests._client.replica].kill()
                killed = True
    assert killed
    return output.outputs[0]


def test_losing_one_of_two_replicas_changes_no_token(model, client):
    with Server() as first, Server() as second:
        replicas = {first.address: first, second.address: second}
        with model.engine_on(first, {"address": list(replicas)}) as llm:
            done = run_until_killed(llm, replicas)
    assert list(done.token_ids) == expected_tokens(model, client)


def test_an_outage_fails_requests_and_the_engine_outlives_it(model, client, tmp_path):
    expected, listen = expected_tokens(model, client), ("--listen", f"unix:{tmp_path}/socket")
    with Server(*listen) as lone, model.engine_on(lone, {"timeout": 2}) as llm:
        cut = run_until_killed(llm, {lone.address: lone})
        assert cut.finish_reason == "error"
        assert list(cut.token_ids) in (expected[:3], expected[:4])
        assert [each.finish_reason for each in generate(llm, [GOOD, GOOD])] == ["error"] * 2
        with Server(*listen):
            assert tokens_of(generate(llm, [GOOD])) == [expected]


class Processor(LogitsProcessor):
    def apply(self, logits, ctx):
        return logits


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scheduler_cls": None}, "scheduler_cls is None; .* 'logitd.vllm.Scheduler'"),
        ({"worker_cls": "auto"}, "worker_cls is .* 'logitd.vllm.Worker'"),
        ({"speculative_config": {"method": "ngram", "num_speculative_tokens": 2}}, "speculative"),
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


def test_another_release_of_vllm_is_refused():
    code = "import vllm; vllm.__version__ = '0.37.0'; import logitd.vllm"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "vLLM is at 0.37.0; logitd's plug-in works only with 0.36.0" in done.stderr
