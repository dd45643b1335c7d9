"""Under `must_finish`, a request ends with its structure whole, and says if its budget bound."""

import json
import re

import pytest
from small_model import END, NGRAM, core_of, generate, structured, tokens_of

import logitd

MUST = {"extra_args": {"must_finish": True}}
# The small model has no reason to close these lists.
PATTERN = r"\[((ab){2,3}c,){2,}end\]"
SHORTEST = len("[ababc,ababc,end]")
NOTE = {"type": "object", "properties": {"note": {"type": "string"}}, "required": ["note"]}
CALL = {
    "type": "tag",
    "begin": "<tool_call>",
    "content": {"type": "regex", "pattern": "x+"},
    "end": "</tool_call>",
}


def endings(completions):
    return [(each.text, each.finish_reason, each.stop_reason) for each in completions]


@pytest.mark.parametrize("ahead", [False, True], ids=["in turn", "ahead"])
def test_the_budget_holds_through_drafts_and_preemptions(model, server, client, ahead):
    context, eager = 48, model.favouring("a")
    cases = [("ababc,", 24), ("abc,ab", 29), ("ab" * 13, 100), ("c", SHORTEST)]
    requests, expected = [], []
    for seed, (prompt, limit) in enumerate(cases):
        given = eager | {"seed": seed}
        requests.append((prompt, given | MUST | structured(regex=PATTERN) | {"max_tokens": limit}))
        budget = {"max_tokens": min(limit, context - len(prompt)), "must_finish": True}
        expected.append(
            model.decode(client, prompt, constraint=logitd.Regex(PATTERN), **given, **budget)
        )
    tight = {"block_size": 16, "num_gpu_blocks_override": 6, "max_model_len": context}
    with model.engine_on(server, speculative_config=NGRAM, async_scheduling=ahead, **tight) as llm:
        scheduler, preempted = core_of(llm).scheduler, []
        preempt = scheduler._preempt_request
        scheduler._preempt_request = lambda *a, **k: preempted.append(a) or preempt(*a, **k)
        done = generate(llm, requests)
    assert preempted
    assert tokens_of(done) == expected
    for text, *finish in endings(done):
        assert re.fullmatch(PATTERN, text)
        assert finish == ["stop", "budget"]


def test_only_a_request_that_asks_is_bound_or_refused(model, server, caplog):
    note = structured(json=NOTE, disable_any_whitespace=True) | {"max_tokens": 13}
    rambles = note | model.favouring("x")
    served = [
        rambles | MUST,
        rambles | {"extra_args": {"must_finish": False}},
        note | MUST | model.favouring('"', "}", "<end>") | {"max_tokens": 100},
        rambles | MUST | {"stop": ["x"], "stop_token_ids": [END]},
        rambles | {"stop": ["x"]},
    ]
    refused = {
        "max_tokens is 10; must_finish needs at least 11": note | MUST | {"max_tokens": 10},
        "there is no constraint to finish": MUST,
        "stop with must_finish": structured(regex="a,b") | MUST | {"stop": [","]},
        "stop_token_ids with must_finish": note | MUST | {"stop_token_ids": [5]},
        "must_finish is 'yes'; it must be true or": note | {"extra_args": {"must_finish": "yes"}},
    }
    with model.engine_on(server) as llm:
        done = generate(llm, [("Say:", each) for each in [*served, *refused.values()]])
    assert endings(done) == [
        ('{"note":"xx"}', "stop", "budget"),
        ('{"note":"xxxx', "length", None),
        ('{"note":""}', "stop", None),
        ('{"note":"xx"}', "stop", "budget"),
        ('{"note":"', "stop", "x"),
        *[("", "error", None)] * len(refused),
    ]
    assert [cause for cause in refused if cause not in caplog.text] == []


def test_a_thought_leaves_room_for_the_answer(model, server):
    yes = structured(choice=["yes"])
    call = structured(structural_tag=json.dumps({"type": "structural_tag", "format": CALL}))
    cases = [
        (yes | model.favouring("x"), "xxxx</think>yes"),
        (yes | model.favouring("<end>", "x"), "xxxx</think>yes"),
        (yes | model.favouring("x") | {"thinking_token_budget": 6}, "xxxx</think>yes"),
        (call | model.favouring("x", "<tool_call>"), "x{4,}<tool_call>x+</tool_call>"),
    ]
    common = MUST | {"temperature": 0, "max_tokens": 8, "skip_special_tokens": False}
    with model.engine_on(server, reasoning_parser="qwen3") as llm:
        done = generate(llm, [("Say:<think>", common | given) for given, _ in cases])
    for (text, *finish), (_, pattern) in zip(endings(done), cases, strict=True):
        assert re.fullmatch(pattern, text)
        assert finish == ["stop", "budget"]
