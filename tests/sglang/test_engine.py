"""SGLang's own engine on a CPU, with both backends. GPT-2 needs none of its compiled kernels."""

import asyncio
import json
import re
from pathlib import Path

import jsonschema
import pytest
import sglang
import torch
import transformers
from sglang.srt.managers.io_struct import GenerateReqInput
from sglang.srt.sampling.custom_logit_processor import CustomLogitProcessor

import logitd

NAME = "distilbert/distilgpt2"
PROMPTS = ["The capital of France is", "Once upon a time, " * 9, "A"]
SETTINGS = [
    {"temperature": 0.8, "top_p": 0.9},
    {"temperature": 1.2, "top_k": 40, "min_p": 0.02},
    {"temperature": 0},
]
LENGTH, CONTEXT = 8, 128
PET = {
    "type": "object",
    "properties": {"kind": {"enum": ["cat", "dog"]}, "legs": {"enum": [2, 4]}},
    "required": ["kind", "legs"],
}


@pytest.fixture(scope="module")
def model():
    return transformers.AutoModelForCausalLM.from_pretrained(NAME)


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(NAME)


@pytest.fixture(scope="module")
def engine(model, tokenizer):
    started = sglang.Engine(
        model_path=str(Path(transformers.utils.cached_file(NAME, "config.json")).parent),
        grammar_backend="logitd",
        sampling_backend="logitd",
        device="cpu",
        attention_backend="torch_native",
        dtype="float32",
        context_length=CONTEXT,
        max_total_tokens=2048,
        # The second prompt then comes in several chunks.
        chunked_prefill_size=16,
        constrained_json_disable_any_whitespace=True,
        enable_custom_logit_processor=True,
        sleep_on_idle=True,
    )
    yield started
    started.shutdown()


def together(engine, requests):
    """For each request's fields, its output or its error."""

    async def send():
        inputs = (GenerateReqInput(text=PROMPTS[0], **fields) for fields in requests)
        answers = (anext(engine.tokenizer_manager.generate_request(each, None)) for each in inputs)
        return await asyncio.gather(*answers, return_exceptions=True)

    return engine.loop.run_until_complete(send())


def drawn(model, prompt, constraint=None, vocabulary=None, **parameters):
    """What logitd draws from the same model outside SGLang."""
    with logitd.Local() as local, torch.no_grad():
        vocabulary = vocabulary or logitd.Vocabulary.of_size(model.config.vocab_size)
        sequence = local.open(
            vocabulary, constraint=constraint, preset="sglang", max_tokens=LENGTH, **parameters
        )
        results = []
        while not sequence.finish:
            logits = model(torch.tensor([prompt + sequence.tokens]), logits_to_keep=1).logits
            results += local.step([sequence], logits[:, -1])
    return results


def test_a_seed_draws_logitds_tokens_and_logprobs_in_a_batch(engine, model, tokenizer):
    requests = [each | {"sampling_seed": -7, "max_new_tokens": LENGTH} for each in SETTINGS]
    outputs = engine.generate(PROMPTS, requests, return_logprob=True, top_logprobs_num=2)
    for prompt, settings, output in zip(PROMPTS, SETTINGS, outputs, strict=True):
        reporting = {"logprobs": 2, "logprobs_at": "adjusted", "seed": 2**64 - 7}
        expected = drawn(model, tokenizer.encode(prompt), **reporting, **settings)
        assert output["output_ids"] == [each.token for each in expected]
        logprobs = [logprob for logprob, *_ in output["meta_info"]["output_token_logprobs"]]
        assert logprobs == pytest.approx([each.logprob for each in expected], abs=1e-3)
        tops = [[each[1] for each in top] for top in output["meta_info"]["output_top_logprobs"]]
        assert tops == [[other.token for other in each.top] for each in expected]


def test_requests_without_a_seed_differ(engine):
    outputs = engine.generate(["A"] * 3, {"max_new_tokens": LENGTH, "ignore_eos": True})
    assert len({each["text"] for each in outputs}) == 3


def test_the_sampling_mask_is_the_set_that_logitd_kept(engine, model, tokenizer):
    settings = {"temperature": 0.7, "top_k": 9, "top_p": 0.6}
    request = settings | {"sampling_seed": 1, "max_new_tokens": LENGTH}
    (output,) = together(engine, [{"sampling_params": request, "return_sampling_mask": True}])
    expected = drawn(model, tokenizer.encode(PROMPTS[0]), seed=1, max_kept=9, **settings)
    kept = output["meta_info"]["output_token_sampling_mask"]
    assert list(map(sorted, kept)) == [each.kept for each in expected]


def test_each_request_of_a_batch_keeps_to_its_constraint(engine, model, tokenizer):
    tag = {"structures": [{"begin": "<p>", "schema": {"const": 1}, "end": "</p>"}]}
    constraints = [
        {"json_schema": json.dumps(PET)},
        {"regex": " [A-Z][a-z]{3,5}!"},
        {"ebnf": 'root ::= "(" ("x" | "y") ")"'},
        {"structural_tag": json.dumps(tag | {"triggers": ["<p"], "at_least_one": True})},
        {"json_schema": '{"type": "string", "not": {"type": "text"}}'},
        {},
    ]
    requests = [each | {"sampling_seed": 3, "max_new_tokens": 30} for each in constraints]
    pet, word, nested, tagged, bad, free = together(
        engine, [{"sampling_params": each} for each in requests]
    )
    jsonschema.validate(json.loads(pet["text"]), PET)
    assert re.fullmatch(r"\([xy]\)", nested["text"])
    assert tagged["text"].startswith("<p>1</p>")
    assert "/not/type" in str(bad)
    assert free["text"]
    vocabulary, regex = logitd.Vocabulary.from_tokenizer(tokenizer), constraints[1]["regex"]
    expected = drawn(model, tokenizer.encode(PROMPTS[0]), logitd.Regex(regex), vocabulary, seed=3)
    assert word["output_ids"] == [each.token for each in expected]


def test_a_row_that_fails_fails_only_its_request(engine):
    class Spoil(CustomLogitProcessor):
        def __call__(self, logits, custom_param_list=None):
            return logits * float("nan")

    request = {"sampling_params": {"max_new_tokens": 1}}
    broken, sound = together(
        engine, [request | {"custom_logit_processor": Spoil.to_str()}, request]
    )
    assert (broken.status_code, "NaN" in broken.detail) == (500, True)
    assert len(sound["output_ids"]) == 1


def test_settings_that_allow_no_token_are_a_bad_request(engine):
    """SGLang answers a ValueError with the status 400."""
    with pytest.raises(ValueError, match="logitd: nothing is allowed"):
        engine.generate("A", {"regex": "a", "min_new_tokens": 3, "max_new_tokens": 4})


def test_a_request_that_must_finish_gets_a_match_and_hears_of_the_budget(engine, model, tokenizer):
    pattern, must = r"[a-z ]{20,}\.", {"custom_params": {"must_finish": True}}
    words = {"regex": pattern, "max_new_tokens": LENGTH, "sampling_seed": 3}
    requests = [
        words | must,
        words,
        must | {"regex": "yes", "max_new_tokens": LENGTH},
        must | {"regex": "yes( sir)?", "max_new_tokens": 1},
    ]
    vocabulary, prompt = logitd.Vocabulary.from_tokenizer(tokenizer), tokenizer.encode(PROMPTS[0])
    expected = drawn(model, prompt, logitd.Regex(pattern), vocabulary, seed=3, must_finish=True)
    # The second time, the grammars come from SGLang's cache.
    for _ in range(2):
        outputs = together(engine, [{"sampling_params": each} for each in requests])
        bound, cut, free, single = outputs
        assert bound["output_ids"] == [each.token for each in expected]
        assert re.fullmatch(pattern, bound["text"])
        assert not re.fullmatch(pattern, cut["text"])
        assert (free["text"], single["text"]) == ("yes", "yes")
        reasons = [each["meta_info"]["finish_reason"] for each in outputs]
        assert [(each["type"], each.get("budget")) for each in reasons] == [
            ("stop", True),
            ("length", None),
            ("stop", None),
            ("stop", True),
        ]


def test_the_room_in_the_context_is_a_budget_too(engine):
    prompt = [13] * (CONTEXT - 8)
    request = {"regex": "(a1)+ ok", "max_new_tokens": None, "custom_params": {"must_finish": True}}
    output = engine.generate(input_ids=prompt, sampling_params=request | {"temperature": 0})
    assert re.fullmatch(request["regex"], output["text"])
    with pytest.raises(ValueError, match=r"max_tokens is \d; must_finish needs at least 11"):
        engine.generate(input_ids=prompt, sampling_params=request | {"regex": "(a1){5} ok"})


def test_a_request_that_cannot_finish_is_refused_alone(engine):
    must = {"custom_params": {"must_finish": True}}
    cases = {
        "max_tokens is 2; must_finish needs at least 6": must | {"regex": "(a1){3}"},
        "there is no constraint to finish": must,
        "stop with must_finish": must | {"regex": "a1", "stop": "1"},
        "stop_regex with must_finish": must | {"regex": "a1", "stop_regex": "[0-9]"},
        "stop_token_ids with must_finish": must | {"regex": "a1", "stop_token_ids": [5]},
        "must_finish is 'yes'; it must be true or false": {"custom_params": {"must_finish": "yes"}},
    }
    requests = [each | {"max_new_tokens": 2} for each in [must | {"regex": "a1"}, *cases.values()]]
    served, *refused = together(engine, [{"sampling_params": each} for each in requests])
    assert served["text"] == "a1"
    for cause, error in zip(cases, refused, strict=True):
        assert isinstance(error, ValueError)
        assert cause in str(error)


def test_no_stop_cuts_json_that_must_finish(engine, tokenizer):
    stops = {"stop": "legs", "stop_regex": ",", "stop_token_ids": [tokenizer.eos_token_id]}
    request = stops | {"json_schema": json.dumps(PET), "max_new_tokens": 30, "temperature": 0}
    assert "legs" not in engine.generate("A", request)["text"]
    whole = engine.generate("A", request | {"custom_params": {"must_finish": True}})
    jsonschema.validate(json.loads(whole["text"]), PET)
