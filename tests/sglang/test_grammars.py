"""The grammar backend, called through the functions that SGLang's scheduler calls."""

import copy
import json
import re
from contextlib import ExitStack
from random import Random

import jsonschema
import pytest
import torch
import transformers
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.entrypoints.openai.protocol import Tool
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.answer_frame import INKLING_SPECIAL_TOKEN_IDS, InklingAnswerFrame
from sglang.srt.runtime_context import get_context
from sglang.srt.sampling.grammar_mask import build_grammar_mask, traverse_tree

import logitd
from decoding import refused
from harness import Server
from logitd.sglang._budgets import with_budget

TOKENIZER = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
TOKENIZER.add_tokens(["<think>", "</think>"])
SIZE, END = len(TOKENIZER) + 5, TOKENIZER.eos_token_id
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Oslo", "Lima"]}, "days": {"type": "integer", "maximum": 9}},
    "required": ["city", "days"],
}
TOOLS = [Tool(function={"name": "weather", "parameters": CITY, "strict": True})]
OLDER_TAG = {
    "structures": [{"begin": "<f>", "schema": None, "end": "</f>"}],
    "triggers": ["<f"],
    "at_least_one": True,
}


@pytest.fixture
def start():
    """Makes a backend as the scheduler does, under some more of the server's flags."""
    with ExitStack() as settings:

        def backend(tokenizer=TOKENIZER, size=SIZE, **flags):
            flags = {"grammar_backend": "logitd", **flags}
            arguments = settings.enter_context(get_context().override_server_args(**flags))
            ends = TOKENIZER.encode("</think>")
            return create_grammar_backend(arguments, tokenizer, size, {END}, ends)

        yield backend


@pytest.fixture(params=["in_process", "service"])
def backend(request, start, monkeypatch):
    if request.param == "service":
        monkeypatch.setenv("LOGITD_ADDRESS", request.getfixturevalue("server").address)
    return start()


def compiled(backend, kind, source, reasoning=False):
    key = kind, source if isinstance(source, str) else json.dumps(source)
    value, is_cached = backend.get_cached_or_future_value(key, reasoning)
    if not is_cached:
        value = value.result()
        backend.set_cache(key, value.copy())
    return value


def allowed(*grammars, size=SIZE):
    logits = torch.zeros(len(grammars), size)
    build_grammar_mask(list(grammars), vocab_size=size, device="cpu").apply(logits)
    return [row.isfinite().nonzero()[:, 0].tolist() for row in logits]


def accept(grammar, text):
    for token in TOKENIZER.encode(text):
        assert token in allowed(grammar)[0], TOKENIZER.decode(token)
        grammar.accept_token(token)
    return grammar


@pytest.mark.parametrize(
    ("kind", "source", "right", "wrong"),
    [
        ("json", CITY, '{"city": "Oslo", "days": 3}', '{"city": "Oslo", "other'),
        ("json", "$$ANY$$", '[1, {"a": null}]', "[1,]"),
        ("regex", r"\d{3}-[a-c]+", "123-abc", "1234"),
        ("ebnf", 'root ::= "(" root ")" | "x"', "((x))", "(x))"),
        ("full_assistant_ebnf", 'root ::= "a"+', "aaa", "ab"),
        ("ebnf", 'start: "go " WORD\nWORD: /[a-z]+/', "go home", "go 1"),
        ("structural_tag", OLDER_TAG, '<f>{"a": 1}</f>', "Hello"),
        ("structural_tag", {"format": {"type": "json_schema"}}, "[true]", "]"),
    ],
)
def test_each_kind_takes_a_match_and_nothing_else(backend, kind, source, right, wrong):
    grammar = accept(compiled(backend, kind, source), right)
    assert not grammar.is_terminated()
    grammar.accept_token(END)
    assert grammar.is_terminated()
    again = compiled(backend, kind, source)
    assert again.grammar_stats.is_cache_hit
    assert not again.try_accept_tokens(TOKENIZER.encode(wrong))
    assert again.try_accept_tokens([*TOKENIZER.encode(right), END])


@pytest.mark.parametrize(
    ("kind", "source", "named"),
    [
        ("json", "{", "JSON"),
        ("regex", "(", "regex|pattern"),
        ("ebnf", "root ::= missing", "as EBNF.*missing.*as Lark"),
        ("structural_tag", "[", "malformed"),
        ("structural_tag", {"structures": []}, "triggers"),
        ("structural_tag", {"format": {"type": "other"}}, "other"),
    ],
)
def test_a_bad_constraint_is_refused_with_its_cause(start, kind, source, named):
    grammar = compiled(start(), kind, source)
    assert isinstance(grammar, InvalidGrammarObject)
    assert re.search(named, grammar.error_message)


def test_a_batch_takes_one_call_a_step_and_ends_in_valid_json(backend, monkeypatch):
    calls, advance = [], logitd.Client.advance
    monkeypatch.setattr(
        logitd.Client, "advance", lambda *a, **k: calls.append(1) or advance(*a, **k)
    )
    random, grammars = Random(0), [compiled(backend, "json", CITY) for _ in range(4)]
    outputs, steps = [[] for _ in grammars], 0
    while not all(each.is_terminated() for each in grammars):
        *rows, free = allowed(*grammars, None)
        assert len(free) == SIZE
        for grammar, output, row in zip(grammars, outputs, rows, strict=True):
            if not grammar.is_terminated():
                output.append(random.choice(row))
                grammar.accept_token(output[-1])
        steps += 1
    assert len(calls) == steps - 1 + len(grammars)
    for output in outputs:
        jsonschema.validate(json.loads(TOKENIZER.decode(output[:-1])), CITY)


def test_a_token_that_is_not_allowed_raises_and_changes_nothing(backend):
    grammar = accept(compiled(backend, "regex", "ab+"), "a")
    before = allowed(grammar)
    for token in (*TOKENIZER.encode("c"), END, SIZE - 1):
        with pytest.raises(ValueError, match=f"token {token}"):
            grammar.accept_token(token)
    assert allowed(grammar) == before


def test_a_rollback_undoes_tokens_and_the_end(backend):
    grammar, tokens = compiled(backend, "regex", "one two three"), TOKENIZER.encode("one two three")
    masks = []
    for token in [*tokens, END]:
        masks.append(allowed(grammar))
        grammar.accept_token(token)
    grammar.rollback(1)
    assert (grammar.is_terminated(), allowed(grammar)) == (False, masks[-1])
    grammar.rollback(2)
    assert allowed(grammar) == masks[1]
    grammar.accept_token(tokens[1])
    grammar.rollback(2)
    assert allowed(grammar) == masks[0]


def test_a_tree_of_drafts_gets_the_masks_that_xgrammar_gives(start):
    drafts = torch.tensor([0, *(TOKENIZER.encode(each)[0] for each in ("a", "b", "1", "x", "2"))])
    children, siblings = torch.tensor([1, 3, 5, -1, -1, -1]), torch.tensor([-1, 2, -1, 4, -1, -1])
    masks = []
    for name in ("logitd", "xgrammar"):
        grammar = compiled(start(grammar_backend=name), "regex", "(a1|b2)[c-e]+")
        masks.append(grammar.allocate_vocab_mask(SIZE, len(drafts), "cpu"))
        before = allowed(grammar)
        traverse_tree(children, siblings, drafts, grammar, masks[-1], SIZE)
        assert allowed(grammar) == before
    assert masks[0].equal(masks[1])


def test_forced_text_can_be_jumped_over_and_cut_anew(backend):
    grammar = accept(compiled(backend, "regex", "The capital is (Oslo|Lima)"), "The cap")
    text, state = grammar.jump_forward_str_state(grammar.try_jump_forward(TOKENIZER))
    assert text == "ital is "
    grammar.jump_and_retokenize(*map(TOKENIZER.encode, ("The cap", "The cap" + text)), state)
    assert grammar.try_jump_forward(TOKENIZER) is None
    assert allowed(accept(grammar, "Lima")) == [[END]]


def test_the_constraint_starts_after_the_thought(start):
    backend = start(reasoning_parser="deepseek-r1")
    thinking, direct = (compiled(backend, "regex", "yes", each) for each in (True, False))
    (answers,) = allowed(direct)
    assert len(allowed(accept(thinking, "<think>Let me see."))[0]) > SIZE // 2
    assert allowed(accept(thinking, "</think>")) == [answers]
    assert allowed(accept(thinking, "yes")) == [[END]]
    thinking.rollback(2)
    assert len(allowed(thinking)[0]) > SIZE // 2


def test_strict_thinking_ends_a_thought_at_its_budget(start, monkeypatch):
    monkeypatch.setenv("SGLANG_MAX_THINK_TOKENS", "2")
    backend = start(reasoning_parser="deepseek-r1", enable_strict_thinking=True)
    for grammar in (
        compiled(backend, "regex", "a", True),
        backend.init_strict_reasoning_grammar(True),
    ):
        assert allowed(accept(grammar, "<think> so")) == [TOKENIZER.encode("</think>")]


def test_an_optional_thought_is_offered_only_where_it_fits(start):
    tokenizer = copy.deepcopy(TOKENIZER)
    tokenizer.add_tokens(["[THINK]", "[/THINK]", "[TOOL_CALLS]"], special_tokens=True)
    opener, closer, yes = tokenizer.encode("[THINK][/THINK]yes")
    backend = start(tokenizer=tokenizer, reasoning_parser="mistral")
    tight, roomy = (with_budget(compiled(backend, "regex", "yes", True), each) for each in (1, 4))
    assert allowed(tight) == [[yes]]
    assert {opener, yes} <= set(allowed(roomy)[0])
    roomy.accept_token(opener)
    assert allowed(accept(roomy, "so")) == [[closer]]


def test_a_marker_of_several_tokens_ends_a_thought_in_time(start):
    backend = start(reasoning_parser="kimi")
    grammar = with_budget(compiled(backend, "regex", "yes", True), 20)
    random, output = Random(0), []
    while not grammar.is_terminated():
        output.append(random.choice(allowed(grammar)[0]))
        grammar.accept_token(output[-1])
    assert len(output) <= 20
    assert re.fullmatch("(?s).+◁/think▷yes", TOKENIZER.decode(output, skip_special_tokens=True))


@pytest.fixture(scope="module")
def wide_tokenizer():
    """With the ids that Inkling's frame names."""
    tokenizer = copy.deepcopy(TOKENIZER)
    ids = range(len(tokenizer), max(INKLING_SPECIAL_TOKEN_IDS.values()) + 1)
    tokenizer.add_tokens([f"<{each}>" for each in ids])
    return tokenizer


@pytest.mark.parametrize(
    ("kind", "source"), [("json", {"const": 7}), ("regex", "7"), ("ebnf", 'root ::= "7"')]
)
def test_an_answer_is_framed_for_a_model_that_writes_messages(start, wide_tokenizer, kind, source):
    frame, size = InklingAnswerFrame(), len(wide_tokenizer)
    backend = start(tokenizer=wide_tokenizer, size=size)
    backend.reserve_framing_tokens(frame.framing_token_ids())
    grammar = backend.compile_framed_grammar(
        compiled(backend, kind, source),
        lambda content: frame.structural_tag(content, in_answer_block=True, max_think_tokens=-1),
    )
    grammar.accept_token(*wide_tokenizer.encode("7"))
    assert allowed(grammar, size=size) == [[INKLING_SPECIAL_TOKEN_IDS["<|end_message|>"]]]


def test_the_constraints_of_sglangs_tool_parsers_compile(start):
    backend, compiled_count = start(), 0
    # These two are made from the model's own tokenizer.
    for name in FunctionCallParser.ToolCallParserEnum.keys() - {"ergo", "response_template"}:
        parser = FunctionCallParser(TOOLS, name, tokenizer=TOKENIZER)
        for kind, source in filter(
            None, map(parser.get_structure_constraint, ["auto", "required"])
        ):
            text = source.model_dump_json(by_alias=True) if kind == "structural_tag" else source
            grammar = compiled(backend, kind.removesuffix("_schema"), text)
            assert not isinstance(grammar, InvalidGrammarObject), name
            compiled_count += 1
    assert compiled_count > 70


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        ({"description": "A city"}, 'Os"lo', "</v>x"),
        ({"enum": ["Oslo", "Lima"]}, "Lima", "Rome"),
        ({"const": "Oslo"}, "Oslo", '"Oslo'),
        ({"pattern": "^[0-9]+$"}, "12", "1a"),
        ({"minLength": 2, "maxLength": 3}, "a\nb", "abcd"),
    ],
)
def test_a_string_in_the_style_of_arguments_has_no_quotes(start, schema, right, wrong):
    content = {
        "type": "json_schema",
        "style": "qwen_xml",
        "json_schema": {"type": "string"} | schema,
    }
    tag = {"format": {"type": "tag", "begin": "<v>", "content": content, "end": "</v>"}}
    grammar = compiled(start(), "structural_tag", tag)
    assert not grammar.try_accept_tokens(TOKENIZER.encode(f"<v>{wrong}</v>"))
    assert grammar.try_accept_tokens([*TOKENIZER.encode(f"<v>{right}</v>"), END])


def test_automatic_tool_calls_are_constrained_as_under_the_default_backend(start):
    parser = FunctionCallParser([Tool(function={"name": "weather", "parameters": CITY})], "inkling")
    for name, is_constrained in (("logitd", True), ("none", False)):
        start(grammar_backend=name)
        found = parser.get_structure_constraint("auto", allow_auto_structural_tag=False)
        assert (found is not None) == is_constrained


def test_json_is_compact_where_the_server_says_so(start):
    grammar = compiled(start(constrained_json_disable_any_whitespace=True), "json", CITY)
    assert grammar.try_jump_forward(TOKENIZER) == ([], '{"city":"')


def test_a_lost_service_fails_requests_and_not_the_scheduler(start, monkeypatch):
    with Server() as lost:
        monkeypatch.setenv("LOGITD_ADDRESS", lost.address)
        monkeypatch.setenv("LOGITD_OPTIONS", '{"timeout": 3}')
        backend = start()
        grammar = accept(compiled(backend, "regex", "ab"), "a")
    assert allowed(grammar) == [[END]]
    with pytest.raises(ValueError, match=r"logitd: .*(TIMEOUT|UNAVAILABLE|answer)"):
        grammar.accept_token(END)


@pytest.mark.parametrize(
    ("flags", "variables", "code", "named"),
    [
        ({"constrained_json_whitespace_pattern": " ?"}, {}, "UNSUPPORTED", "whitespace-pattern"),
        ({"constrained_json_max_whitespace_cnt": 2}, {}, "UNSUPPORTED", "max-whitespace-cnt"),
        ({"tp_size": 2}, {"LOGITD_ADDRESS": "unix:unused.sock"}, "UNSUPPORTED", "several GPUs"),
        ({}, {"LOGITD_OPTIONS": "threads=2"}, "INVALID_ARGUMENT", "LOGITD_OPTIONS"),
        ({}, {"LOGITD_OPTIONS": '{"thread": 2}'}, "INVALID_ARGUMENT", "no option thread"),
    ],
)
def test_a_setting_that_cannot_be_honoured_stops_the_start(
    start, monkeypatch, flags, variables, code, named
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with refused(code, named):
        start(**flags)
