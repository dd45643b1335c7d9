"""logitd enforces a request's structure, with the meaning that vLLM's own backends give it."""

import copy
import json

from small_model import Model, assert_same_logprobs, core_of, generate, structured
from vllm.config import ReasoningConfig

import logitd

PAIR = {"properties": {"a": {"enum": ["x", "y"]}, "b": {"type": "boolean"}}, "required": ["a"]}
SCHEMA = PAIR | {"type": "object", "required": ["a", "b"], "additionalProperties": False}
CHOICES = ['say "é"', "a\\b\n", "\x01\t"]
GRAMMAR = 'root ::= "(" root ")" | [0-9]'
LARK = 'start: "SHOW " ("cats" | "dogs")'
TAG = {"type": "tag", "begin": "<c>", "content": {"type": "regex", "pattern": "[a-z]"}, "end": "."}
CALL = TAG | {"begin": "<tool_call>", "end": "</tool_call>"}
GREEDY = {"temperature": 0, "max_tokens": 10, "skip_special_tokens": False}


def tagged(part):
    return structured(structural_tag=json.dumps({"type": "structural_tag", "format": part}))


def compare(model, server, requests, **settings):
    """Returns our completions and vLLM's own, which must have the same tokens."""
    requests = [(prompt, GREEDY | given) for prompt, given in requests]
    with model.engine(**settings) as stock:
        theirs = generate(stock, copy.deepcopy(requests))
    with model.engine_on(server, **settings) as llm:
        ours = generate(llm, requests)
        assert core_of(llm).structured_output_manager.backends == {}
    assert [(each.text, each.token_ids, each.finish_reason) for each in ours] == [
        (each.text, each.token_ids, each.finish_reason) for each in theirs
    ]
    return ours, theirs


def test_each_kind_gets_the_tokens_that_it_gets_without_vllm(model, server, client):
    cases = [
        (structured(json=SCHEMA), logitd.JsonSchema(SCHEMA)),
        (structured(json=json.dumps(SCHEMA)), logitd.JsonSchema(SCHEMA)),
        (
            structured(json=SCHEMA, disable_any_whitespace=True),
            logitd.JsonSchema(SCHEMA, whitespace="compact"),
        ),
        (structured(json_object=True), logitd.JsonSchema({"type": "object"})),
        (structured(regex="[a-f]{4}-[0-9]+"), logitd.Regex("[a-f]{4}-[0-9]+")),
        *((structured(choice=[each]), logitd.Choice([each])) for each in CHOICES),
        (structured(grammar=GRAMMAR), logitd.Grammar(GRAMMAR)),
        (structured(grammar=LARK), logitd.Lark(LARK)),
        (tagged(TAG), logitd.from_structural_tag({"format": TAG})),
    ]
    common = {"seed": 5, "max_tokens": 20}
    with model.engine_on(server) as llm:
        ours = generate(llm, [("Say:", common | given) for given, _ in cases])
    for completion, (_, constraint) in zip(ours, cases, strict=True):
        expected = model.decode(client, "Say:", constraint=constraint, **common)
        assert list(completion.token_ids) == expected, constraint
    assert ours[2].token_ids != ours[0].token_ids


def test_requests_mean_what_they_mean_under_xgrammar(model, server):
    (b,) = model.tokenizer.encode("b")
    stopping = structured(regex="a[bc]d") | model.favouring("b") | {"stop_token_ids": [b]}
    cases = {
        # The schema says neither that this is an object nor that it has no other keys.
        '{"a":"x","b":true}': structured(json=PAIR, whitespace_pattern=" ?")
        | model.favouring(*'z,"xt}')
        | {"max_tokens": 20},
        "\n": structured(regex=".") | model.favouring("\n"),
        "acd": stopping,
        "a<end>xx": structured(regex="a")
        | model.favouring("x", "<end>")
        | {"ignore_eos": True, "max_tokens": 4},
    }
    scored = ("Say:", structured(choice=["yes", "no", "maybe"]) | {"logprobs": 3})
    requests = [*(("Say:", given) for given in cases.values()), scored]
    settings = {"backend": "xgrammar", "disable_any_whitespace": True}
    ours, theirs = compare(model, server, requests, structured_outputs_config=settings)
    assert [each.text for each in ours[:-1]] == list(cases)
    assert_same_logprobs(ours[-1], theirs[-1])


def test_requests_mean_what_they_mean_under_llguidance(server, tmp_path):
    # llguidance takes no tokenizer that is wider than its model.
    model = Model(tmp_path, has_image=False)
    schema = PAIR | {"type": "object"}
    spacious = model.favouring(*' z,"x') | {"max_tokens": 12}
    cases = [
        structured(json=schema) | spacious,
        structured(choice=["yes", "no"]) | model.favouring("<end>"),
        structured(grammar=LARK) | model.favouring("<end>"),
    ]
    settings = {"backend": "guidance", "disable_any_whitespace": True}
    requests = [("Say:", each) for each in cases]
    ours, _ = compare(model, server, requests, structured_outputs_config=settings)
    assert ours[0].text == '{"a":"x","  '


def test_the_settings_of_llguidance_reach_into_tags(model, server):
    schema = PAIR | {"type": "object"}
    tags = {"structures": [{"begin": "zc", "schema": schema, "end": "."}], "triggers": ["z"]}
    given = structured(structural_tag=json.dumps(tags)) | model.favouring(*'z ,"xt')
    settings = dict.fromkeys(["disable_any_whitespace", "disable_additional_properties"], True)
    with model.engine_on(
        server, structured_outputs_config=settings | {"backend": "guidance"}
    ) as llm:
        (done,) = generate(llm, [("Say:", GREEDY | given | {"max_tokens": 21})])
    assert done.text == 'zc{"a":"x","b":true}.'


def test_thoughts_and_their_budgets_are_as_in_vllm(model, server):
    yes, call = structured(choice=["yes"]), tagged(CALL)
    may_call = tagged({"type": "triggered_tags", "triggers": ["<tool_call>"], "tags": [CALL]})
    # It writes x until the bad word stops that, and would then write a space.
    thinks = model.favouring("x", "</think>", " ", "<end>") | {"bad_words": ["xxxx"]}
    calls = model.favouring("x", "<tool_call>", "</think>", "<end>") | {"bad_words": ["xxx"]}
    rambles = model.favouring("x", "<end>") | {"thinking_token_budget": 3, "max_tokens": 8}
    cases = [
        ("Say:", yes | thinks, "xxx</think>yes"),
        ("Say:<think>", yes | thinks, "xxx</think>yes"),
        ("Say:<think></think>", yes | thinks, "yes"),
        ("Say:<think>", yes | model.favouring("<end>"), ""),
        ("Say:<think>", call | calls, "xx<tool_call>x</tool_call>"),
        ("Say:<think>", may_call | calls | {"max_tokens": 5}, "xx<tool_call>x</tool_call>"),
        ("Say:<think>", yes | calls, "xx</think>yes"),
        ("Say:<think>", rambles, "xxx!</think>xxx"),
        ("Say:<think>a", yes | rambles, "xx!</think>yes"),
        ("Say:", rambles, "x" * 8),
    ]
    ending = ReasoningConfig(reasoning_end_str="!</think>")
    settings = {"reasoning_parser": "qwen3", "reasoning_config": ending}
    ours, _ = compare(model, server, [each[:2] for each in cases], **settings)
    assert [each.text for each in ours] == [text for _, _, text in cases]
