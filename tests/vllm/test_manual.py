"""The examples of docs/guides/vllm.md, on the real model that they name."""

import functools
import json
import os
import re
import shlex
import sys
from pathlib import Path

import openai
import pydantic
import pytest
import vllm
from small_model import NGRAM, SMALL_ENGINE

from harness import ROOT, eventually
from openai_server import serving

PAGE = (ROOT / "docs/guides/vllm.md").read_text()
SERVED, OFFLINE = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Warming up with fewer rows is quicker.
ENGINE = SMALL_ENGINE | {"max_num_seqs": 2, "max_model_len": 256, "max_num_batched_tokens": 256}
FEATURES = {
    "enable_auto_tool_choice": True,
    "tool_call_parser": "hermes",
    "speculative_config": json.dumps(NGRAM),
}
CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": CITY, "strict": True}}
    for name in ("weather", "time")
]


def run_example(code):
    printed = []
    names = {"print": printed.append}
    exec(code, names)
    assert printed == re.findall(r"^# (.*)", code, re.MULTILINE)
    return names


def test_the_offline_example_prints_what_the_manual_shows(monkeypatch):
    monkeypatch.setattr(vllm, "LLM", functools.partial(vllm.LLM, **ENGINE))
    run_example(OFFLINE)["llm"].llm_engine.engine_core.shutdown()


@pytest.fixture(scope="module")
def api():
    """Runs the manual's command, with tools and speculation."""
    command = re.search(r"^vllm (serve .*)", PAGE, re.MULTILINE)[1]
    options = ENGINE | FEATURES
    flags = [
        f"--{name}" + ("" if value is True else f"={value}") for name, value in options.items()
    ]
    program = Path(sys.executable).with_name("vllm")
    variables = os.environ | {"VLLM_ENABLE_V1_MULTIPROCESSING": "1"}
    with serving([program, *shlex.split(command), *flags], variables) as client:
        yield client


def chat(api, *turns, **fields):
    roles = ["user", "assistant"] * len(turns)
    messages = [{"role": role, "content": text} for role, text in zip(roles, turns, strict=False)]
    fields = {"temperature": 0, "max_tokens": 60} | fields
    return api.chat.completions.create(model=MODEL, messages=messages, **fields)


def written_call(city):
    call = json.dumps({"name": "weather", "arguments": {"city": city}})
    return f"<tool_call>\n{call}\n</tool_call>"


def ask_for_weather(api, **fields):
    """This model learns the form of a call from an example."""
    turns = ["Weather in Oslo?", written_call("Oslo"), "Weather in Lima?"]
    return chat(api, *turns, tools=TOOLS, parallel_tool_calls=False, **fields)


def test_the_served_example_prints_what_the_manual_shows(api):
    run_example(SERVED.replace("http://127.0.0.1:8000/v1", str(api.base_url)))


@pytest.mark.parametrize(
    ("choice", "called"),
    [
        ("auto", "weather"),
        ("required", "weather"),
        ({"type": "function", "function": {"name": "time"}}, "time"),
    ],
    ids=["auto", "required", "named"],
)
def test_a_tool_is_called(api, choice, called):
    (call,) = ask_for_weather(api, tool_choice=choice).choices[0].message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == (called, {"city": "Lima"})


def test_no_tool_is_called_under_none(api):
    message = ask_for_weather(api, tool_choice="none", max_tokens=4).choices[0].message
    assert message.content
    assert not message.tool_calls


def test_a_call_is_streamed(api):
    chunks = ask_for_weather(api, tool_choice="required", stream=True)
    parts = [call.function for each in chunks for call in each.choices[0].delta.tool_calls or ()]
    assert len(parts) > 1
    assert parts[0].name == "weather"
    assert json.loads("".join(each.arguments or "" for each in parts)) == {"city": "Lima"}


def test_a_json_object_is_written(api):
    turns = ["Oslo in JSON?", '{"city": "Oslo"}', "Lima in JSON?"]
    answer = chat(api, *turns, response_format={"type": "json_object"})
    assert json.loads(answer.choices[0].message.content) == {"city": "Lima"}


def test_a_seed_gives_the_same_text_and_logprobs_streamed_or_not(api):
    fields = {"temperature": 1, "max_tokens": 6, "logprobs": True, "top_logprobs": 2}
    first, other = (chat(api, "Say a word.", seed=seed, **fields).choices[0] for seed in (1, 2))
    chunks = [each.choices[0] for each in chat(api, "Say a word.", seed=1, stream=True, **fields)]
    assert "".join(each.delta.content or "" for each in chunks) == first.message.content
    assert other.message.content != first.message.content
    streamed = [token for each in chunks if each.logprobs for token in each.logprobs.content]
    for ours, theirs in zip(streamed, first.logprobs.content, strict=True):
        assert (ours.token, ours.logprob) == (theirs.token, pytest.approx(theirs.logprob, abs=1e-3))
        assert ours.logprob <= ours.top_logprobs[0].logprob < 0
        assert len(ours.top_logprobs) == 2


def test_drafts_are_accepted_under_a_constraint(api):
    def accepted():
        metrics = api.get(f"{api.base_url.join('/metrics')}", cast_to=str)
        return float(
            re.search(r"^vllm:spec_decode_num_accepted_tokens_total\S* (.*)", metrics, re.M)[1]
        )

    before, text = accepted(), "one two three four five six seven"
    answer = chat(api, f"Repeat: {text}", extra_body={"structured_outputs": {"regex": text}})
    assert answer.choices[0].message.content == text
    eventually(lambda: accepted() >= before + 3)


def test_a_refusal_is_a_bad_request_that_names_its_cause(api):
    fields = {"structured_outputs": {"regex": "a"}, "allowed_token_ids": [5]}
    with pytest.raises(openai.BadRequestError, match="logitd: nothing is allowed at position 0"):
        chat(api, "Hello", extra_body=fields)


class Story(pydantic.BaseModel):
    story: str


def test_openais_parser_takes_an_answer_that_must_finish(api):
    (extra,) = map(json.loads, re.findall(r"`extra_body=(.*?)`", PAGE.replace("True", "true")))
    messages = [{"role": "user", "content": "Tell a long story."}]
    fields = {"model": MODEL, "messages": messages, "response_format": Story, "temperature": 0}
    with pytest.raises(openai.LengthFinishReasonError):
        api.chat.completions.parse(max_tokens=10, **fields)
    (choice,) = api.chat.completions.parse(max_tokens=10, extra_body=extra, **fields).choices
    assert (choice.finish_reason, choice.stop_reason) == ("stop", "budget")
    with api.chat.completions.stream(max_tokens=10, extra_body=extra, **fields) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == choice.message.parsed
    with pytest.raises(openai.BadRequestError, match="must_finish needs at least"):
        api.chat.completions.parse(max_tokens=2, extra_body=extra, **fields)
