"""The service enforces a request's structure, and vLLM's own backends do not."""

import json

from small_model import core_of, generate
from vllm.sampling_params import StructuredOutputsParams

import logitd

SCHEMA = {
    "type": "object",
    "properties": {"a": {"enum": ["x", "y"]}, "b": {"type": "boolean"}},
    "required": ["a", "b"],
    "additionalProperties": False,
}
CHOICES = ['say "é"', "a\\b\n", "\x01\t"]
GRAMMAR = 'root ::= "(" root ")" | [0-9]'
TAG = {"type": "tag", "begin": "<c>", "content": {"type": "regex", "pattern": "[a-z]"}, "end": "."}
COMMON = {"seed": 5, "max_tokens": 30}
CASES = {
    "schema": ({"json": SCHEMA}, logitd.JsonSchema(SCHEMA)),
    "schema as text": ({"json": json.dumps(SCHEMA)}, logitd.JsonSchema(SCHEMA)),
    "compact": (
        {"json": SCHEMA, "disable_any_whitespace": True},
        logitd.JsonSchema(SCHEMA, whitespace="compact"),
    ),
    "object": ({"json_object": True}, logitd.JsonSchema({"type": "object"})),
    "regex": ({"regex": "[a-f]{4}-[0-9]+"}, logitd.Regex("[a-f]{4}-[0-9]+")),
    **{
        f"choice {i}": ({"choice": [each]}, logitd.Choice([each])) for i, each in enumerate(CHOICES)
    },
    "grammar": ({"grammar": GRAMMAR}, logitd.Grammar(GRAMMAR)),
    "tag": (
        {"structural_tag": json.dumps({"type": "structural_tag", "format": TAG})},
        logitd.from_structural_tag({"format": TAG}),
    ),
}


def request(prompt, structure, **more):
    return prompt, COMMON | more | {"structured_outputs": StructuredOutputsParams(**structure)}


def test_each_kind_gets_the_tokens_that_it_gets_without_vllm(model, server, client):
    with model.engine_on(server) as llm:
        requests = [request("Say:", given) for given, _ in CASES.values()]
        ours = dict(zip(CASES, generate(llm, requests), strict=True))
        assert core_of(llm).structured_output_manager.backends == {}
    for name, (_, constraint) in CASES.items():
        expected = model.decode(client, "Say:", constraint=constraint, **COMMON)
        assert list(ours[name].token_ids) == expected, name
    assert json.loads(ours["compact"].text).keys() == {"a", "b"}
    assert ours["compact"].token_ids != ours["schema"].token_ids


def test_the_engines_whitespace_setting_is_kept(model, server):
    settings = {"backend": "guidance", "disable_any_whitespace": True}
    spaces = dict.fromkeys(model.tokenizer.encode(" "), 99.0)
    with model.engine_on(server, structured_outputs_config=settings) as llm:
        structures = [{"json": SCHEMA}, {"choice": ["yes", "no"]}]
        requests = [request("Say:", each, logit_bias=spaces) for each in structures]
        text, choice = (each.text for each in generate(llm, requests))
    assert text == json.dumps(json.loads(text), separators=(",", ":"))
    assert choice in ("yes", "no")


def test_a_stop_id_that_the_structure_can_hold_as_text_cuts_it_short(model, server):
    (b,) = model.tokenizer.encode("b")
    given = {"stop_token_ids": [b], "logit_bias": {b: 99.0}}
    structure = {"regex": "a[bc]d"}
    requests = [request("Say:", structure, **given, min_tokens=least) for least in (0, 3)]
    with model.engine_on(server) as llm:
        done = generate(llm, requests)
    assert [list(each.token_ids) for each in done] == [model.tokenizer.encode("ab")] * 2
    assert [each.stop_reason for each in done] == [b, b]


def test_tags_are_refused_where_the_engine_would_make_them_compact(model, server, caplog):
    settings = {"backend": "guidance", "disable_any_whitespace": True}
    tags = {"structures": [{"begin": "<c>", "schema": SCHEMA, "end": "."}], "triggers": ["<c>"]}
    with model.engine_on(server, structured_outputs_config=settings) as llm:
        (refused,) = generate(llm, [request("Say:", {"structural_tag": json.dumps(tags)})])
    assert (refused.finish_reason, list(refused.token_ids)) == ("error", [])
    assert "disable_any_whitespace with a structural_tag" in caplog.text


def test_under_a_reasoning_parser_the_structure_follows_the_thought(model, server):
    cases = {
        "Say:": "<think>xxx</think>yes",
        "Say:<think>": "xxx</think>yes",
        "Say:<think></think>": "yes",
    }
    (x,), (end,) = model.tokenizer.encode("x"), model.tokenizer.encode("</think>")
    # The bias has it write x until the bad word stops that, and then end the thought. Whitespace
    # may follow that, so it favours the answer too.
    (y,) = model.tokenizer.encode("y")
    given = {
        "logit_bias": {x: 90.0, end: 60.0, y: 30.0},
        "bad_words": ["xxxx"],
        "skip_special_tokens": False,
    }
    with model.engine_on(server, reasoning_parser="deepseek_r1") as llm:
        done = generate(llm, [request(prompt, {"choice": ["yes"]}, **given) for prompt in cases])
    assert [(each.text, each.finish_reason) for each in done] == [
        (text, "stop") for text in cases.values()
    ]
