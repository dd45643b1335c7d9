"""`must_finish` from OpenAI's client to SGLang's HTTP server, with a small model that thinks."""

import json
import re
import sys

import openai
import pydantic
import pytest
import torch
import transformers

from openai_server import serving

MUST = {"custom_params": {"must_finish": True}, "return_meta_info": True}
TOKENIZER = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
TOKENIZER.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
TOKENIZER.chat_template = (
    "{{ messages[-1].content }}"
    "{% if enable_thinking is defined and enable_thinking is false %}:"
    "{% else %}<think>{% endif %}"
)
DIRECT = {"chat_template_kwargs": {"enable_thinking": False}}


class Note(pydantic.BaseModel):
    note: str


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    config = transformers.GPT2Config(vocab_size=len(TOKENIZER), n_embd=64, n_layer=1, n_head=1)
    torch.manual_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    TOKENIZER.save_pretrained(folder)
    flags = f"""
        --model-path {folder} --grammar-backend logitd
        --reasoning-parser qwen3 --tool-call-parser qwen --constrained-json-disable-any-whitespace
        --device cpu --attention-backend torch_native --dtype float32 --max-total-tokens 2048
        --sleep-on-idle --skip-server-warmup
    """
    with serving([sys.executable, "-m", "sglang.launch_server", *flags.split()]) as client:
        yield client


def ask(api, extra, *favoured, **fields):
    """The earlier a text comes in `favoured`, the more its one token is."""
    bias = {TOKENIZER.encode(text)[0]: 100 - 15 * i for i, text in enumerate(favoured)}
    messages = [{"role": "user", "content": "Say"}]
    (choice,) = api.chat.completions.parse(
        model="small", messages=messages, temperature=0, logit_bias=bias, extra_body=extra, **fields
    ).choices
    return choice


def is_bound(choice):
    return choice.meta_info["finish_reason"].get("budget", False)


def test_openais_parser_takes_an_answer_that_must_finish(api):
    with pytest.raises(openai.LengthFinishReasonError):
        ask(api, DIRECT, "x", response_format=Note, max_tokens=16)
    bound = ask(api, DIRECT | MUST, "x", response_format=Note, max_tokens=16)
    assert (bound.finish_reason, is_bound(bound)) == ("stop", True)
    assert "xxxxx" in bound.message.parsed.note
    free = ask(api, DIRECT | MUST, '"}', response_format=Note, max_tokens=100)
    assert (free.finish_reason, is_bound(free)) == ("stop", False)


def test_a_refusal_names_a_budget_that_works(api):
    with pytest.raises(openai.BadRequestError, match="must_finish needs at least") as refusal:
        ask(api, MUST, "x", response_format=Note, max_tokens=2)
    least = int(re.search(r"at least (\d+)", refusal.value.message)[1])
    assert ask(api, MUST, "x", response_format=Note, max_tokens=least).message.parsed


@pytest.mark.parametrize("favoured", [["x"], ["<|endoftext|>", "x"], ["<tool_call>", "x"]])
def test_a_thought_leaves_room_for_the_answer(api, favoured):
    choice = ask(api, MUST | {"regex": "yes"}, *favoured, max_tokens=6)
    assert (choice.message.reasoning_content, choice.message.content) == ("xxxx", "yes")
    assert is_bound(choice)


def test_a_required_call_is_whole(api):
    tools = [openai.pydantic_function_tool(Note)]
    choice = ask(api, MUST, "x", tools=tools, tool_choice="required", max_tokens=60)
    (call,) = choice.message.tool_calls
    assert json.loads(call.function.arguments).keys() == {"note"}
    assert (choice.finish_reason, is_bound(choice)) == ("tool_calls", True)
