"""Structural tags beside XGrammar itself: a random walk through either's masks fits the other.

LOGITD_WALKS sets how many walks each side takes through each tag. Without it, a sample is walked.
"""

import json
import os
import random
import re
import zlib
from functools import partial
from itertools import product

import jsonschema
import numpy as np
import pytest
import xgrammar

import logitd
from decoding import every_byte
from family_outputs import XGRAMMAR, check_messages, tools
from structural_tags import FAMILIES, FORMATS, TOOLS, definitions

WALKS = int(os.environ.get("LOGITD_WALKS", "0"))
MOST_STEPS = 400
BYTES = every_byte()
CHOICES = ["auto", "required", {"type": "function", "function": {"name": "plan.trip-v2"}}]
# XGrammar allows these, and the manual lists them among the rules by which logitd is narrower.
NARROWER = re.compile(
    r"""(\s{17}
    | (?<![\w.])-0[0.]*([eE][-+]?\d+)?\W?  # a negative zero
    | \d[eE][-+]?\d*                       # an exponent that a bound or a double rules out
    | key="(first.stop|by|note|cost)".type=((?!key=).)*  # in Kimi's style, a type that is untrue
    | \b(by|code|kind)(>|"[^>]*>|</arg_key>\s*<arg_value>)[^<]*\s  # a string trimmed to fit
    )\Z""",
    re.VERBOSE | re.DOTALL,
)
VALUE_ENDS = ["</parameter>", "</｜DSML｜parameter>", "</｜DSML｜ parameter>", "</arg_value>"]
VALUE_ENDS += ["<|close|>argument<|sep|>", "</cofl:value>", "]<]minimax[>[</", '<|"|>']


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings_in([each for key, each in value.items() if key != "json_schema"])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)


class Pair:
    """One tag in both engines. Its markers are tokens too, so that a walk can come upon them."""

    def __init__(self, client, tag):
        self.client, self.constraint = client, logitd.from_structural_tag(tag)
        markers = sorted({*strings_in(tag), *VALUE_ENDS, "é", '",', '"}', ">\n", "<A>", "<B>"})
        longer = [text.encode() for text in markers if len(text.encode()) > 1]
        self.pieces = [bytes([byte]) for byte in range(256)] + longer
        self.end = len(self.pieces)
        self.vocabulary = logitd.Vocabulary.from_pieces([*self.pieces, b"</s>"], eos=[self.end])
        tokenizer = xgrammar.TokenizerInfo([*self.pieces, b"</s>"], stop_token_ids=[self.end])
        compiler = xgrammar.GrammarCompiler(
            tokenizer, max_threads=1, enable_dynamic_compilation=True
        )
        self.compiled = compiler.compile_structural_tag(json.dumps(tag))
        self.bitmask = xgrammar.allocate_token_bitmask(1, self.end + 1)
        self.weights = np.array([*map(weight_of, self.pieces), 20])

    def walk(self, rng, leader):
        """Takes tokens from the leader's masks, and returns the sequence if they make a match."""
        theirs = xgrammar.GrammarMatcher(self.compiled)
        ours = self.client.open(self.vocabulary, constraint=self.constraint)
        text = b""
        for _ in range(MOST_STEPS):
            theirs.fill_next_token_bitmask(self.bitmask)
            words = {"xgrammar": self.bitmask.numpy(), "logitd": self.client.masks([ours])}
            masks = {name: self.unpack(each) for name, each in words.items()}
            weights = self.weights * masks[leader]
            assert weights.any(), f"{leader} has a dead end after {text!r}"
            (token,) = rng.choices(range(self.end + 1), weights.tolist())
            piece = self.pieces[token] if token < self.end else b""
            if not masks["logitd"][token] and is_narrowed(text, piece):
                continue
            # XGrammar's masks lack a few tokens that it accepts, so its matcher is the judge.
            assert masks["logitd"][token], f"only XGrammar allows {piece!r} after {text!r}"
            assert theirs.accept_token(token), f"only logitd allows {piece!r} after {text!r}"
            ours.append([token])
            text += piece
            if token == self.end:
                return ours
        ours.close()
        return None

    def unpack(self, words):
        return np.unpackbits(words.view(np.uint8), bitorder="little")[: self.end + 1]


def weight_of(piece):
    """Walks keep to plain text, since each engine has its own rules for escapes and stray bytes."""
    if len(piece) > 1:
        return 6.0
    if piece == b"\\":
        return 1e-30
    if piece >= b"\x7f" or (piece < b" " and piece != b"\n"):
        return 1e-12
    return 12.0 if piece in b'"}]' else 3.0 if piece in b",<" else 1.0


def is_narrowed(text, piece):
    return any(
        NARROWER.search((text + piece[:size]).decode(errors="replace"))
        for size in range(len(piece) + 1)
    )


def finished_walks(client, tag):
    pair = Pair(client, tag)
    rng = random.Random(zlib.crc32(json.dumps(tag).encode()))
    walks = (pair.walk(rng, leader) for leader in ("xgrammar", "logitd") * max(WALKS, 1))
    return [walk for walk in walks if walk is not None]


def test_every_family_is_tried():
    with pytest.raises(ValueError, match="supported") as refusal:
        xgrammar.get_model_structural_tag("unknown")
    assert set(re.findall(r"'(\w+)'", str(refusal.value))) - {"unknown"} == set(FAMILIES)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_built_in_tags_agree_and_their_calls_validate(client, family):
    calls = []
    for choice, reasoning in product(CHOICES, (True, False)):
        tag = xgrammar.get_model_structural_tag(family, definitions(family), choice, reasoning)
        client.open(BYTES.vocabulary, constraint=logitd.from_structural_tag(tag)).wait()
        if WALKS > 0 or (choice != "auto" and not calls):
            for sequence in finished_walks(client, tag.model_dump()):
                calls += sequence.message().tool_calls
    assert calls
    for call in calls:
        jsonschema.validate(json.loads(call.arguments), TOOLS[call.name])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_turn_as_the_family_writes_it_gives_its_message(client, family):
    check_messages(
        client, XGRAMMAR[family], partial(xgrammar.get_model_structural_tag, family, tools())
    )


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_agrees(client, name):
    pair = Pair(client, {"type": "structural_tag", "format": FORMATS[name]})
    rng = random.Random(name)
    walks = [pair.walk(rng, leader) for leader in ("xgrammar", "logitd") * 2 * (WALKS + 1)]
    assert any(walk is not None for walk in walks)
