"""What vLLM's tool parsers ask for, on the kinds of tokenizer that their models have."""

import base64
import json
from types import SimpleNamespace

import pytest
import tiktoken
import xgrammar
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from vllm import SamplingParams
from vllm.config import StructuredOutputsConfig
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.sampling_params import StructuredOutputsParams
from vllm.tokenizers.mistral import MistralTokenizer
from vllm.tool_parsers import ToolParserManager, structural_tag_registry

from decoding import every_byte, noise, spell
from logitd.vllm._constraints import STRUCTURE, Structure, Thought, constraint_of
from logitd.vllm._vocabulary import vocabulary_of

CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo"]}}, "required": ["city"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": CITY, "strict": True}}
    for name in ("weather", "time")
]
CHOICES = ["auto", "required", {"type": "function", "function": {"name": "time"}}]


def chat(choice):
    messages = [{"role": "user", "content": "Hello"}]
    return ChatCompletionRequest(model="any", messages=messages, tools=TOOLS, tool_choice=choice)


def constraint_for(structured_outputs, backend):
    structure = Structure(backend, is_lark=True, thought=None)
    given = SamplingParams(structured_outputs=structured_outputs, extra_args={STRUCTURE: structure})
    return constraint_of(given, StructuredOutputsConfig(), first_tokens=None)


@pytest.mark.parametrize("family", sorted(structural_tag_registry.SUPPORTED_STRUCTURAL_TAG_MODELS))
def test_what_is_drawn_under_each_parsers_tag_is_what_xgrammar_takes(client, family):
    toy = every_byte(special=["<ctrl3>", "<ctrl4>"] * (family == "ergo"))
    pieces = [b"", *toy.pieces[1:]]
    info = xgrammar.TokenizerInfo(pieces, stop_token_ids=[0])
    compiler = xgrammar.GrammarCompiler(info, max_threads=1)
    for request in map(chat, CHOICES):
        tag = structural_tag_registry.get_model_structural_tag(
            family, request.tools, request.tool_choice, reasoning=False
        ).model_dump_json()
        constraint = constraint_for(StructuredOutputsParams(structural_tag=tag), "xgrammar")
        matcher = xgrammar.GrammarMatcher(compiler.compile_structural_tag(tag))
        with toy.open(client, constraint, seed=1, max_tokens=200) as sequence:
            while not sequence.finish:
                (result,) = client.step([sequence], noise(1, len(pieces), len(sequence.tokens)))
                assert matcher.accept_token(result.token), sequence.text


def test_a_marker_of_several_tokens_ends_a_thought(client):
    toy, structure = every_byte(), Structure("xgrammar", False, Thought("Answer:", None, {}))
    answer = StructuredOutputsParams(regex="yes")
    given = SamplingParams(structured_outputs=answer, extra_args={STRUCTURE: structure})
    sequence = toy.open(client, constraint_of(given, StructuredOutputsConfig(), first_tokens=None))
    sequence.append(toy.ids(*spell("An Answer:")))
    assert client.forced_text([sequence]) == [b"yes"]


def write_tekken(path):
    """A token for each byte, after the special tokens."""
    names = [each["token_str"].value for each in Tekkenizer.DEPRECATED_SPECIAL_TOKENS]
    names += ["[ARGS]", "[CALL_ID]", "[THINK]", "[/THINK]"]
    config = {"pattern": r"\S+|\s+", "num_vocab_tokens": 256, "version": "v13"}
    config |= {"default_vocab_size": 256 + len(names), "default_num_special_tokens": len(names)}
    vocabulary = [
        {"rank": byte, "token_bytes": base64.b64encode(bytes([byte])).decode(), "token_str": None}
        for byte in range(256)
    ]
    special = [{"rank": i, "token_str": name, "is_control": True} for i, name in enumerate(names)]
    path.write_text(json.dumps({"config": config, "vocab": vocabulary, "special_tokens": special}))


def test_mistrals_lark_grammar_leads_to_a_call_on_its_own_tokenizer(client, tmp_path):
    write_tekken(tmp_path / "tekken.json")
    tokenizer = MistralTokenizer.from_pretrained(tmp_path)
    vocabulary = vocabulary_of(tokenizer, len(tokenizer), eos=[tokenizer.eos_token_id])
    parser = ToolParserManager.get_tool_parser("mistral")(tokenizer)
    special = tokenizer.get_vocab()

    def call(name):
        texts = [tokenizer.encode(each, add_special_tokens=False) for each in (name, '{"city": "')]
        return [special["[TOOL_CALLS]"], *texts[0], special["[ARGS]"], *texts[1]]

    for request in map(chat, CHOICES):
        constraint = constraint_for(parser.adjust_request(request).structured_outputs, "guidance")
        with client.open(vocabulary, constraint=constraint, output=call("time")) as sequence:
            assert client.forced_text([sequence]) == [b'Oslo"']


def test_a_tokenizer_that_wraps_tiktoken_keeps_its_special_tokens(client):
    ranks = {bytes([byte]): byte for byte in range(256)}
    special = {"<|end|>": 256, "<|call|>": 257}
    encoding = tiktoken.Encoding(
        "bytes", pat_str=".", mergeable_ranks=ranks, special_tokens=special
    )
    vocabulary = vocabulary_of(SimpleNamespace(model=encoding), 260, eos=[256])
    tag = json.dumps({"format": {"type": "const_string", "value": "a<|call|>"}})
    constraint = constraint_for(StructuredOutputsParams(structural_tag=tag), "xgrammar")
    with client.open(vocabulary, constraint=constraint, output=[ord("a")]) as sequence:
        assert client.allowed_tokens([sequence]) == [[257]]
