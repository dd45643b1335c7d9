"""Real models and logits, drawn by the kernels."""

import json
from random import Random

import gpu
import pytest
import torch
import transformers
from twins import assert_same, random_settings

import logitd
import tiny_models
from logitd.transformers import Sampler
from logitd.worker import generate, vocabulary_of

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "Marta is 34 and lives in Oslo. Give her name and age as JSON."
SCHEMA = logitd.JsonSchema(
    {
        "type": "object",
        "properties": {
            "name": {"type": "string", "maxLength": 8},
            "age": {"type": "integer", "minimum": 0, "maximum": 120},
        },
        "required": ["name", "age"],
        "additionalProperties": False,
    },
    whitespace="compact",
)
SETTINGS = {"temperature": 0.9, "top_p": 0.95, "repetition_penalty": 1.1, "seed": 3}


class Model:
    """`seen` has the last row of logits of each forward pass."""

    def __init__(self):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
        loaded = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
        self.network, self.seen = gpu.place(loaded), []
        self.network.register_forward_hook(
            lambda _, __, outputs: self.seen.append(outputs.logits[:, -1].clone())
        )
        self.vocabulary = vocabulary_of(self.network, self.tokenizer)
        chat = [{"role": "user", "content": QUESTION}]
        encoded = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True)
        self.prompt = encoded["input_ids"]

    def replay_on_cpu(self, client, **options):
        sequence = client.open(self.vocabulary, self.prompt, constraint=SCHEMA, **options)
        rows = iter(self.seen)
        while not sequence.finish:
            assert client.step([sequence], next(rows).cpu())[0].error is None
        assert list(json.loads(sequence.text)) == ["name", "age"]
        return sequence.tokens


@pytest.fixture(scope="module")
def model():
    return Model()


def test_a_model_fills_in_a_schema_with_the_tokens_of_the_cpu(client, model):
    model.seen.clear()
    sequence = client.open(model.vocabulary, model.prompt, constraint=SCHEMA, **SETTINGS)
    assert all(result.error is None for _, result in generate(model.network, client, [sequence]))
    statistics = client.statistics()
    assert statistics.drawn_rows == statistics.rows == len(sequence.tokens)
    assert sequence.tokens == model.replay_on_cpu(client, **SETTINGS)
    assert "Marta" in sequence.text, "the model has not read its prompt"


@pytest.mark.service_only
def test_it_does_through_the_transformers_adapter_too(client, model):
    model.seen.clear()
    output = model.network.generate(
        torch.tensor([model.prompt], device=model.network.device),
        custom_generate=Sampler(client, model.tokenizer),
        constraint=SCHEMA,
        do_sample=True,
        top_k=50,
        max_new_tokens=40,
        draft_forced_text=False,
        **SETTINGS,
    )
    tokens, statistics = output[0, len(model.prompt) :].tolist(), client.statistics()
    assert statistics.drawn_rows == statistics.rows == len(tokens)
    assert tokens == model.replay_on_cpu(client, preset="transformers", top_k=50, **SETTINGS)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.service_only
def test_real_logits_under_random_settings(client, model, dtype):
    with torch.no_grad():
        ids = torch.tensor([model.prompt], device=model.network.device)
        logits = model.network(ids).logits[0, -12:].to(dtype)
    random = Random(dtype.itemsize)
    kinds = [random_settings(random, logits.shape[1]) for _ in logits]
    ours, theirs = (
        [client.open(model.vocabulary, model.prompt, **kind) for kind in kinds] for _ in range(2)
    )
    for rows in (logits, logits.flip(0)):
        assert_same(client.step(ours, rows), client.step(theirs, rows.cpu()))
    assert client.statistics().drawn_rows == 2 * len(logits)


class Tiny:
    """A random model twice over: with its logits on the GPU, and with the same ones on the CPU."""

    def __init__(self):
        self.ours, self.theirs = (gpu.place(tiny_models.decoder()) for _ in range(2))
        self.theirs.get_output_embeddings().register_forward_hook(lambda _, __, rows: rows.cpu())
        self.passes = 0
        self.ours.register_forward_hook(lambda *_: setattr(self, "passes", self.passes + 1))


@pytest.mark.parametrize(
    ("settings", "spare_passes"),
    [
        ({}, 0),
        ({"eos_token_id": list(range(1, 14))}, 1),
        ({"eos_token_id": list(range(1, 14)), "return_dict_in_generate": True}, 1),
        ({"stopping_criteria": [tiny_models.StopAt(17, 22, 19, 21)]}, 1),
        ({"logits_processor": [tiny_models.Reverse()]}, 0),
        ({"micro_batches": 2}, None),
        ({"num_beams": 2, "do_sample": False, "seed": None}, 0),
    ],
)
@pytest.mark.service_only
def test_the_adapter_runs_ahead_only_where_that_changes_nothing(client, settings, spare_passes):
    tiny, tokenizer = Tiny(), tiny_models.tokenizer()
    inputs = tokenizer(tiny_models.PROMPTS, padding=True, return_tensors="pt").to(tiny.ours.device)
    settings = {"do_sample": True, "seed": 1, "max_new_tokens": 24} | settings
    outputs = [
        network.generate(**inputs, custom_generate=Sampler(client, tokenizer), **settings)
        for network in (tiny.ours, tiny.theirs)
    ]
    ours, theirs = (getattr(each, "sequences", each) for each in outputs)
    assert ours.tolist() == theirs.tolist()
    if spare_passes is not None:
        assert tiny.passes == ours.shape[1] - inputs["input_ids"].shape[1] + spare_passes


@pytest.mark.service_only
def test_the_workers_sequences_leave_the_batch_while_it_runs_ahead(client):
    tiny, outputs = Tiny(), []
    vocabulary = vocabulary_of(tiny.ours, tiny_models.tokenizer())
    for network in (tiny.ours, tiny.theirs):
        network.config.max_position_embeddings = 20
        sequences = [
            client.open(vocabulary, tiny_models.tokens(p), seed=n, max_tokens=n, ignore_eos=True)
            for p, n in zip(tiny_models.PROMPTS, [3, 4, 12, 9], strict=True)
        ]
        results = list(generate(network, client, sequences))
        outputs.append([(index, each.token, each.error) for index, each in results])
    assert outputs[0] == outputs[1]
    assert [len(each.tokens) for each in sequences] == [3, 4, 12, 6]
