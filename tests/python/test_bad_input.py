"""Bad input gets an error that names the cause, and the stream and its sequences go on."""

import numpy as np
import pytest

from decoding import code_of, draw, noise, refused, row, step
from logitd import Choice, JsonSchema, Reasoning, Regex, Tag, Tags, Vocabulary

EIGHT = Vocabulary.of_size(8)
NAN, INF = float("nan"), float("inf")


@pytest.fixture
def bystander(client):
    """A sequence that must be none the worse for what the test does."""
    sequence = client.open(EIGHT, temperature=0, output=[3])
    yield sequence
    step(client, sequence, row(*range(8)))
    assert sequence.tokens == [3, 7]


@pytest.mark.usefixtures("bystander")
@pytest.mark.parametrize(
    ("name", "values"),
    {
        "temperature": [-1, NAN, INF, "hot", True, 10**400],
        "top_k": [-2, 1.5, 2**31],
        "top_p": [0, -0.1, 1.1, NAN],
        "min_p": [-0.1, 1.1, NAN],
        "repetition_penalty": [0, -1, NAN, INF],
        "frequency_penalty": [NAN, INF],
        "presence_penalty": [NAN, -INF],
        "logit_bias": [{8: 1}, {-1: 1}, {"one": 1}, {"-1": 1}, {1: NAN}, {1: INF}, {1: 1e39}, [1]],
        "seed": [-1, 2**64, 1.5],
        "min_tokens": [-1],
        "max_tokens": [0, -1, 2**32],
        "stop": [[1], "\ud800"],
        "stop_token_ids": [[8], [-1], 3],
        "allowed_token_ids": [[8], [], "123"],
        "bad_words_ids": [[[8]], [[]], [1]],
        "ignore_eos": ["no"],
        "logprobs": [-1, True],
        "logprobs_at": ["processed"],
        "prompt": [[8], [-1], "text", [[1, 2]], [1.0]],
        "output": [[8], [-1]],
        "constraint": [{"type": "object"}, "a+"],
    }.items(),
)
def test_a_bad_parameter_is_refused_by_name(client, name, values):
    for value in values:
        with refused("INVALID_ARGUMENT", name):
            client.open(EIGHT, **{name: value})


@pytest.mark.parametrize("name", ["stop", "banned_strings"])
def test_an_empty_string_to_look_for_is_refused(client, name):
    with refused("INVALID_ARGUMENT", name):
        client.open(Vocabulary.from_pieces(["a"]), **{name: [""]})


def test_a_misspelt_parameter_is_not_ignored(client):
    with refused("INVALID_ARGUMENT", "did you mean temperature"):
        client.open(EIGHT, temprature=0)


def test_past_a_limit_the_refusal_states_it(client):
    limits = client.info().limits
    with refused("INVALID_ARGUMENT", f"logprobs.*{limits.top_logprobs}"):
        client.open(EIGHT, logprobs=limits.top_logprobs + 1)
    with refused("LIMIT_EXCEEDED", str(limits.width)):
        client.open(Vocabulary.of_size(limits.width + 1))


@pytest.mark.parametrize(
    ("logits", "cause"),
    [
        ([[0.0] * 8], "list"),
        (np.zeros((1, 8)), "float64"),
        (np.zeros((1, 8), np.int32), "int32"),
        (np.zeros((1, 8), ">f4"), ">f4"),
        (np.zeros(8, np.float32), r"shape \[8\]"),
        (np.zeros((2, 8), np.float32), r"must be \[1, width\]"),
        (np.zeros((1, 1, 8), np.float32), "shape"),
        (np.ma.masked_less(noise(1, 8), 0), "masked"),
    ],
)
def test_logits_of_the_wrong_kind_are_refused(client, bystander, logits, cause):
    with refused("INVALID_ARGUMENT", cause):
        client.step([bystander], logits)


@pytest.mark.parametrize("width", [0, 7])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_row_narrower_than_the_vocabulary_is_an_error(client, bystander, width, dtype):
    result = step(client, bystander, np.zeros((1, width), dtype))
    assert code_of(result) == "INVALID_ARGUMENT"
    assert "width" in result.error.message


def test_a_step_of_no_rows_has_no_results(client):
    assert client.step([], noise(0, 8)) == []
    assert client.masks([]).shape == (0, 0)


def test_a_sequence_belongs_to_its_client(server, bystander):
    with server.client() as other, refused("INVALID_ARGUMENT", "this client opened"):
        other.step([bystander], noise(1, 8))


def test_columns_of_the_wrong_length_are_refused(client, bystander):
    with refused("INVALID_ARGUMENT", "assumed_tokens has 2"):
        client.submit([bystander], noise(1, 8), assumed_tokens=[3, 3])
    with refused("INVALID_ARGUMENT", "drafts has 0"):
        client.verify([bystander], [], noise(1, 8))
    with refused("INVALID_ARGUMENT", r"must be \[3, width\]"):
        client.verify([bystander], [[1, 2]], noise(2, 8))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Choice("yes"), "strings.*a list"),
        (lambda: Regex(None), "pattern"),
        (lambda: JsonSchema(int), "Pydantic"),
        (lambda: JsonSchema(None), "schema is None"),
        (lambda: JsonSchema({"const": NAN}), "JSON"),
        (lambda: JsonSchema({"enum": {1, 2}}), "JSON"),
        (lambda: JsonSchema(key_order="sorted"), "'schema' or 'any'"),
        (lambda: Tags([Regex("a")]), r"tags\[0\]"),
        (lambda: Tag("<", "text", ">"), "content"),
        (lambda: Reasoning(Reasoning()), "answer"),
        (lambda: Reasoning(budget=-1), "budget"),
        (lambda: Vocabulary.of_size(0), "at least 1"),
        (lambda: Vocabulary.from_pieces([1]), r"pieces\[0\]"),
        (lambda: Vocabulary.from_pieces(["a"], eos="a"), "eos"),
        (lambda: Vocabulary.from_tokenizer("gpt2"), "tokenizer is a str"),
        (lambda: Vocabulary("gpt2"), "from_file"),
    ],
)
def test_what_the_wire_cannot_carry_is_refused_when_it_is_made(make, cause):
    with refused("INVALID_ARGUMENT", cause):
        make()


def test_logit_bias_takes_the_string_keys_of_json(client):
    assert draw(client, row(0, 0, 5), temperature=0, logit_bias={"1": 9, "0": -1}).token == 1


@pytest.mark.parametrize("name", ["max_completion_tokens", "max_new_tokens", "max_token"])
def test_another_apis_name_for_a_parameter_points_to_ours(client, name):
    with refused("INVALID_ARGUMENT", f"no parameter {name}; did you mean max_tokens"):
        client.open(EIGHT, **{name: 5})
