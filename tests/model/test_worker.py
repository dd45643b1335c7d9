"""The transformers worker, and the demo that is built on it."""

import json
import re
import subprocess
import sys
from typing import Literal

import pytest
import torch
from pydantic import BaseModel, ConfigDict, Field

from decoding import code_of, refused
from harness import ROOT
from logitd import Choice, JsonSchema
from logitd.worker import generate


def run(model, client, sequences):
    results = [[] for _ in sequences]
    for index, result in generate(model.network, client, sequences):
        results[index].append(result)
    return results


@pytest.mark.parametrize("penalty", [1.0, 1.3])
def test_greedy_output_of_a_batch_equals_generates_for_each_prompt_alone(client, model, penalty):
    # Different lengths, so that sequences leave the batch from its start, middle and end.
    jobs = list(zip(model.prompts, [3, 12, 6, 9], strict=True))
    options = {"temperature": 0, "repetition_penalty": penalty}
    sequences = [client.open(model.vocabulary, p, max_tokens=n, **options) for p, n in jobs]
    run(model, client, sequences)
    for (prompt, length), sequence in zip(jobs, sequences, strict=True):
        expected = model.network.generate(
            torch.tensor([prompt]),
            do_sample=False,
            max_new_tokens=length,
            repetition_penalty=penalty,
        )[0, len(prompt) :]
        assert sequence.tokens == expected.tolist()
        assert sequence.text == model.tokenizer.decode(
            expected, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )


def test_a_rebuilt_sequence_goes_on_where_it_was(client, model):
    options = {"prompt": model.prompts[0], "temperature": 0, "max_tokens": 6}
    whole = client.open(model.vocabulary, **options)
    run(model, client, [whole])
    rebuilt = client.open(model.vocabulary, output=whole.tokens[:3], wait=False, **options)
    assert [len(results) for results in run(model, client, [whole, rebuilt])] == [0, 3]
    assert rebuilt.tokens == whole.tokens


class Review(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: str = Field(max_length=12)
    stars: int = Field(ge=1, le=5)
    mood: Literal["glad", "cross"]


def test_sampled_output_validates(client, model):
    prompt = model.tokenizer.encode("A review of a café, as JSON:\n")
    constraint = JsonSchema(Review, whitespace="compact")
    sequences = [
        client.open(model.vocabulary, prompt, constraint=constraint, seed=s) for s in range(4)
    ]
    run(model, client, sequences)
    for sequence in sequences:
        assert (sequence.finish, sequence.matches) == ("stop", True)
        Review.model_validate_json(sequence.text, strict=True)


def test_a_sequence_that_fails_leaves_the_batch_alone(client, model):
    options = {"prompt": model.prompts[0], "wait": False}
    bad = client.open(model.vocabulary, top_p=2, **options)
    good = client.open(model.vocabulary, constraint=Choice([" Paris, of course"]), **options)
    failed, _ = run(model, client, [bad, good])
    assert [code_of(result) for result in failed] == ["INVALID_ARGUMENT"]
    assert good.text == " Paris, of course"


def test_a_sequence_ends_with_an_error_at_the_models_context(client, model, monkeypatch):
    config = model.network.config
    name = config.attribute_map.get("max_position_embeddings", "max_position_embeddings")
    monkeypatch.setattr(config, name, 8)
    (results,) = run(model, client, [client.open(model.vocabulary, [50] * 7, ignore_eos=True)])
    assert [code_of(result) for result in results] == [None, None, "LIMIT_EXCEEDED"]
    with refused("LIMIT_EXCEEDED", "context of 8"):
        run(model, client, [client.open(model.vocabulary, [50] * 9)])
    with refused("INVALID_ARGUMENT", "no prompt"):
        run(model, client, [client.open(model.vocabulary)])


def test_the_demo_shows_tokens_a_probability_for_each_value_and_a_call(server):
    demo = [sys.executable, ROOT / "clients/python/examples/demo.py", "--address", server.address]
    shown = subprocess.run(demo, capture_output=True, text=True, timeout=600, check=True).stdout
    assert len(re.findall(r"^  '.*' +[\d.]+% [#.]{10}  '.*%$", shown, re.MULTILINE)) > 5
    assert shown.endswith("Parsed: get_weather(city='Oslo')\n")
    form, _ = json.JSONDecoder().raw_decode(shown, shown.rindex("{", 0, shown.index("Calling")))
    assert list(form) == ["name", "age", "job", "city", "pets"]
    for key, value in form.items():
        assert re.search(rf"^  {key} +{re.escape(json.dumps(value))} +[\d.]+%", shown, re.MULTILINE)
