"""Text that a constraint forces, or all but forces, is drafted by default."""

import json

import pytest
import transformers as hf
from pydantic import BaseModel

import tiny_models as tiny
from decoding import refused
from logitd import Catalog, JsonSchema, Reasoning, Regex, Tools, from_structural_tag
from logitd.transformers._next_key import NextKey
from tiny_models import Collector, Pair, Reverse, StopAt

PROMPT = ["the cat"]
FORM = {"constraint": Regex("name: [a-z]{3}, city: [a-z]{3}\\."), "max_new_tokens": 30}
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
PERSON = {"type": "object", "properties": {"name": TEXT, "age": NUMBER, "city": TEXT}}


def passes_of(network):
    passes = []
    return passes, network.register_forward_hook(lambda *_: passes.append(1))


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({}, {}),
        ({}, {"do_sample": True, "seed": 5, "repetition_penalty": 1.3}),
        ({}, {"logits_processor": [Reverse()]}),
        ({}, {"prompt_lookup_num_tokens": 2}),
        ({"kind": "mistral", "sliding_window": 4}, {}),
        ({"kind": "mamba", "tie_word_embeddings": False}, {}),
    ],
    ids=lambda each: each.get("kind", "+".join(each)),
)
def test_forced_text_takes_no_pass_of_its_own_and_changes_nothing(client, shape, settings):
    pair, theirs, ours = Pair(client, tiny.decoder(**shape)), Collector(), Collector()
    settings = FORM | settings | {"return_dict_in_generate": True}
    expected = pair.served(PROMPT, draft_forced_text=False, streamer=theirs, **settings)
    passes, _ = passes_of(pair.network)
    served = pair.served(PROMPT, streamer=ours, **settings)
    assert served.sequences.tolist() == expected.sequences.tolist()
    assert ours.events == theirs.events
    logprobs = ([each.logprob for each in output.results[0]] for output in (served, expected))
    assert next(logprobs) == pytest.approx(next(logprobs), abs=1e-4)
    assert len(passes) == 8, "the prompt, six free letters and the end"


def test_the_cache_is_that_of_plain_decoding_even_if_a_criterion_cuts_a_draft(client):
    pair = Pair(client, tiny.decoder("mistral", sliding_window=4))
    settings = {"stopping_criteria": [StopAt(19)], "return_dict_in_generate": True, **FORM}
    ours, theirs = (
        pair.served(PROMPT, draft_forced_text=each, **settings) for each in (True, False)
    )
    assert ours.sequences.tolist() == theirs.sequences.tolist()
    for layer, other in zip(ours.cache.layers, theirs.cache.layers, strict=True):
        assert layer.keys.allclose(other.keys, atol=1e-4)
        assert not layer.record_past


def test_a_draft_stays_within_the_models_context(client):
    pair = Pair(client, tiny.decoder("gpt2", n_positions=12))
    output = pair.served(PROMPT, stopping_criteria=[StopAt(11)], **FORM)
    assert pair.tokenizer.decode(output[0]) == "the catname"


@pytest.mark.parametrize(
    "settings",
    [
        {"use_cache": False},
        {"cache_implementation": "static"},
        {"output_hidden_states": True},
        {"cache": hf.DynamicCache()},
    ],
    ids="+".join,
)
def test_no_setting_is_refused_for_the_sake_of_drafts(client, settings):
    pair = Pair(client, tiny.decoder())
    expected = pair.texts(PROMPT, draft_forced_text=False, **FORM)
    assert pair.texts(PROMPT, **settings, **FORM) == expected


def test_a_catalog_gives_the_same_item(client):
    pair = Pair(client, tiny.decoder())
    catalog = Catalog.from_items([tiny.tokens("first one"), tiny.tokens("second one")])
    expected = pair.texts(PROMPT, constraint=catalog, draft_forced_text=False)
    assert pair.texts(PROMPT, constraint=catalog) == expected


def test_a_model_with_an_encoder_drafts_too(client):
    pair = Pair(client, tiny.encoder_decoder())
    expected = pair.texts(PROMPT, draft_forced_text=False, **FORM)
    passes, _ = passes_of(pair.network)
    assert (pair.texts(PROMPT, **FORM), len(passes)) == (expected, 8)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"draft_forced_text": "no"}, "draft_forced_text"),
        ({"constraint": JsonSchema("{")}, "row 0"),
    ],
)
def test_bad_input_is_refused_by_name(client, settings, named):
    with refused("INVALID_ARGUMENT", named):
        Pair(client, tiny.decoder()).served(PROMPT, **settings)


class Address(BaseModel):
    street: str
    zip: int


class Letter(BaseModel):
    to: list[Address]
    text: str


TOOL = {"type": "function", "function": {"name": "greet", "parameters": PERSON}}
TAG = {"type": "structural_tag", "format": {"type": "json_schema", "json_schema": PERSON}}


@pytest.mark.parametrize(
    ("constraint", "text", "guess"),
    [
        (JsonSchema(PERSON), "{", '"name": "'),
        (JsonSchema(PERSON), '{\n  "name": "Ann",', '\n  "age": '),
        (JsonSchema(PERSON), '{\n  "name": "Ann",\n ', ' "age": '),
        (JsonSchema(PERSON), '{"name":"Ann",', '"age":'),
        (JsonSchema(PERSON), '{"name": "Ann", "c', 'ity": "'),
        (JsonSchema(PERSON), '{"name": "Ann", "city": "Oslo",', ' "age": '),
        (JsonSchema(PERSON), '{"name": "A\\",{', ""),
        (JsonSchema(PERSON), '{"name": "A\\\\",', ' "age": '),
        (JsonSchema(PERSON), '{"name": "Ann", "age": 3', ""),
        (JsonSchema(Letter), '{"to": [{"street": "a",', ' "zip": '),
        (JsonSchema(Letter), '{"to": [{"street": "a", "zip": 1}, {', '"street": "'),
        (JsonSchema(Letter), '{"to": [{"street": "a", "zip": 1}],', ' "text": "'),
        (Reasoning(JsonSchema(PERSON)), 'A 5" nail.</think>{"name": "Ann",', ' "age": '),
        (Tools([TOOL]), '<tool_call>\n{"name": "greet", "arguments": {"age": 3,', ' "city": "'),
        (from_structural_tag(TAG), '{"age": 3,', ' "city": "'),
        (Regex(".*"), '{"age": 3,', ""),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_next_key_is_guessed_as_the_model_spaced_the_last(constraint, text, guess):
    next_key = NextKey(constraint)
    next_key.read(text.encode())
    assert next_key.guess().decode() == guess


def test_a_real_model_writes_the_same_json_in_fewer_passes(client, model):
    pair = Pair(client, model.network, model.padding_tokenizer())
    fields = {"first_name": {"enum": ["Ann"]}, "is_retired": {"type": "boolean"}, "home_city": TEXT}
    schema = {"properties": fields, "type": "object", "required": list(fields)}
    settings = {"constraint": JsonSchema(schema, closed=True), "max_new_tokens": 26}
    prompt = ['{"first_name": "Bo", "is_retired": true, "home_city": "Rome"}\n']
    passes, hook = passes_of(model.network)
    (plain,), most = pair.texts(prompt, draft_forced_text=False, **settings), len(passes)
    passes.clear()
    drafted = pair.texts(prompt, **settings)
    hook.remove()
    assert drafted == [plain]
    assert json.dumps("home_city") in plain
    assert len(passes) < most / 2
