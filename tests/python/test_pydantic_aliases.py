"""Each field comes under any key that Pydantic reads it from, whatever the others do."""

import dataclasses
import itertools
import json
import random
from typing import Annotated, Any, Literal

import pydantic
import pytest
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from decoding import every_byte, refused, spell
from logitd import JsonSchema

pytestmark = pytest.mark.service_only

TOY = every_byte()
BY_NAME = ConfigDict(alias_generator=to_camel, validate_by_name=True)


def choices(*keys, **options):
    return Field(validation_alias=AliasChoices(*keys), **options)


def accepts(client, schema, value):
    return TOY.accepts(client, schema, *spell(json.dumps(value)))


def validates(kind, value):
    try:
        kind.model_validate_json(json.dumps(value))
    except pydantic.ValidationError:
        return False
    return True


def check_walks(client, kind):
    for text in TOY.wander(client, JsonSchema(TypeAdapter(kind))):
        TypeAdapter(kind).validate_json(text)


class Contact(BaseModel, extra="forbid"):
    name: Literal[1] = choices("name", "full_name")
    note: Literal[2] = choices("note", "remark", default=2)
    phone: Literal[3] = choices("phone", "tel", "mobile")


def test_each_mix_of_keys_gets_through(client):
    schema = JsonSchema(Contact)
    for name, note, phone in itertools.product(
        ["name", "full_name"], ["note", "remark"], ["phone", "tel", "mobile"]
    ):
        assert accepts(client, schema, {name: 1, phone: 3})
        assert accepts(client, schema, {name: 1, phone: 3, note: 2})
        assert accepts(client, schema, {note: 2, name: 1, phone: 3})
        assert not accepts(client, schema, {phone: 3, name: 1})
        assert not accepts(client, schema, {name: 1, phone: 1})
        assert not accepts(client, schema, {name: 1, note: 2})
    check_walks(client, Contact)


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("extra", ["ignore", "allow", "forbid"])
def test_a_field_has_one_key(client, extra, closed):
    kind = pydantic.create_model("Kind", __config__={"extra": extra}, a=(int, choices("a", "b")))
    schema = JsonSchema(kind, closed=closed)
    assert accepts(client, schema, {"b": 1})
    assert not accepts(client, schema, {"b": 1, "a": "x"})
    assert not accepts(client, schema, {"a": 1, "b": 1})


class Model(BaseModel):
    model_config = BY_NAME
    is_on: bool
    is_up: bool


@pydantic.with_config(BY_NAME)
class Typed(TypedDict):
    is_on: bool
    is_up: bool


@pydantic.with_config(BY_NAME)
@dataclasses.dataclass
class Data:
    is_on: bool
    is_up: bool


@pytest.mark.parametrize("kind", [Model, Typed, Data])
def test_names_and_aliases_mix_in_any_kind_of_class(client, kind):
    schema = JsonSchema(TypeAdapter(list[kind]))
    mixes = itertools.product(["is_on", "isOn"], ["is_up", "isUp"])
    assert accepts(client, schema, [dict.fromkeys(keys, True) for keys in mixes])
    check_walks(client, kind)


def test_the_tag_of_a_union_mixes_with_the_other_keys(client):
    cat, dog = (
        pydantic.create_model(name, __config__=BY_NAME, pet_kind=(Literal[name], name), is_on=bool)
        for name in ("cat", "dog")
    )
    kind = Annotated[cat | dog, Field(discriminator="pet_kind")]
    schema = JsonSchema(TypeAdapter(kind))
    for tag, other in itertools.product(["pet_kind", "petKind"], ["is_on", "isOn"]):
        assert accepts(client, schema, {other: True, tag: "dog"})
        assert not accepts(client, schema, {other: True})
    check_walks(client, kind)


def test_a_class_of_many_fields_takes_any_mix_and_can_be_finished(client):
    keys = [(f"field_{i}", f"f{i}", f"the field number {i}") for i in range(200)]
    kind = pydantic.create_model("Wide", **{each[0]: (bool, choices(*each)) for each in keys})
    schema, chance = JsonSchema(kind), random.Random(0)
    assert accepts(client, schema, {chance.choice(each): True for each in keys})
    shortest = json.dumps({each[1]: True for each in keys}, separators=(",", ":"))
    options = {"temperature": 1, "must_finish": True, "max_tokens": len(shortest) + 30}
    with TOY.open(client, schema, **options) as sequence:
        while sequence.finish is None:
            assert client.step([sequence], TOY.favouring("t"))[0].error is None
        kind.model_validate_json(sequence.text)


def objects_over(keys):
    for values in itertools.product([None, 1, 2, 3], repeat=len(keys)):
        yield {key: value for key, value in zip(keys, values, strict=True) if value}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (choices("a", "x"), choices("b", "x")),
        (choices("a", "b", "x"), choices("b")),
        (choices("a", "b", default=1), choices("b", "x", default=3)),
        (choices("a", "b"), choices("b", "a", default=3)),
        (choices("x", "a"), choices("x", "b")),
    ],
)
def test_a_key_that_two_fields_read_suits_each_that_is_left_with_it(client, first, second):
    kind = pydantic.create_model(
        "Kind", __config__={"extra": "forbid"}, a=(Literal[1, 2], first), b=(Literal[2, 3], second)
    )
    schema = JsonSchema(kind, "any")
    for value in objects_over("abx"):
        assert accepts(client, schema, value) == validates(kind, value), value


def test_fields_that_share_a_key_keep_their_order(client):
    kind = pydantic.create_model(
        "Kind", a=(int, choices("a", "x")), c=(int, choices("c", "d")), b=(int, choices("b", "x"))
    )
    orders = ["".join(each) for each in itertools.permutations("xdb")]
    schema = JsonSchema(kind)
    assert [each for each in orders if accepts(client, schema, dict.fromkeys(each, 1))] == ["xdb"]


def test_many_fields_that_share_a_key_still_have_their_own(client):
    fields = {f"f{i}": (Literal[1, 2], choices(f"f{i}", f"g{i}", "x", default=1)) for i in range(9)}
    kind = pydantic.create_model("Kind", x=(Literal[2, 3], 2), **fields)
    schema = JsonSchema(kind)
    assert accepts(client, schema, {"f0": 1, "g1": 2, "x": 2})
    assert not accepts(client, schema, {"x": 3})
    check_walks(client, kind)


@pytest.mark.parametrize("default", [..., 2])
def test_two_fields_under_one_key_both_judge_it(client, default):
    first, second = Field(alias="x"), Field(default, alias="x")
    kind = pydantic.create_model("Kind", a=(Literal[1, 2], first), b=(Literal[2, 3], second))
    schema = JsonSchema(kind)
    assert [each for each in (1, 2, 3) if accepts(client, schema, {"x": each})] == [2]


@pytest.mark.parametrize("path_first", [False, True])
@pytest.mark.parametrize("default", [..., 1])
def test_a_field_that_reads_inside_another_judges_that_place(client, default, path_first):
    keys = ["n", AliasPath("data", "a.b", 1)]
    field = choices(*(reversed(keys) if path_first else keys), default=default)
    kind = pydantic.create_model("Kind", data=(Any, ...), n=(Literal[1], field))
    schema = JsonSchema(kind)
    for data in (0, {"a-b": [2, 2]}, {"a.b": [2]}, {"a.b": [2, 1], "c": 2}, {"a.b": [1, 2]}):
        value = {"data": data, "n": 1}
        assert accepts(client, schema, value) == validates(kind, value), value
        if default == 1:
            assert accepts(client, schema, {"data": data}) == validates(kind, {"data": data})


def test_a_path_from_the_end_of_another_field_is_refused():
    field = choices("n", AliasPath("data", -1), default=1)
    with refused("UNSUPPORTED", 'field "n" that is read from the end'):
        JsonSchema(pydantic.create_model("Kind", data=(list, ...), n=(int, field)))
