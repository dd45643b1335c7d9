"""What Pydantic emits works as it is."""

import datetime
import enum
import ipaddress
import uuid
from typing import Annotated, Literal

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from decoding import every_byte, spell
from logitd import JsonSchema

TOY = every_byte()


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(ge=1, le=9)


class Dog(BaseModel):
    model_config = ConfigDict(extra="forbid")
    kind: Literal["dog"]
    size: Size


class Owner(BaseModel):
    name: str = Field(min_length=1, max_length=8, alias="fullName")
    id: uuid.UUID
    born: datetime.date
    height: float = Field(gt=0, lt=3)
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = Field(max_length=2)
    place: tuple[int, bool]
    sizes: set[Size]
    scores: dict[str, int]
    postcode: str | None = Field(None, pattern="^[0-9]{4}$")


class Tree(BaseModel):
    label: Size
    children: list["Tree"] = Field(max_length=1)


OWNER = Owner(
    fullName="Åse",
    id=uuid.UUID(int=7),
    born=datetime.date(2000, 2, 29),
    height=1.72,
    pets=[Cat(kind="cat", lives=9), Dog(kind="dog", size=Size.LARGE)],
    place=(-3, True),
    sizes={Size.SMALL, Size.LARGE},
    scores={"chess": 1500},
)


@pytest.mark.parametrize("model", [Owner, Tree])
def test_random_output_validates(client, model):
    for text in TOY.wander(client, JsonSchema(model), walks=16):
        model.model_validate_json(text)


@pytest.mark.parametrize("indent", [None, 4])
def test_what_the_model_writes_is_accepted(client, indent):
    text = OWNER.model_dump_json(by_alias=True, indent=indent)
    assert TOY.accepts(client, JsonSchema(Owner), *spell(text))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(":9", ":10"), ('"dog"', '"cat"'), ("2000-", "2001-"), ("1.72", "3.0"), ("null", '"12"')],
)
def test_what_the_model_refuses_is_rejected(client, right, wrong):
    text = OWNER.model_dump_json(by_alias=True).replace(right, wrong)
    assert not TOY.accepts(client, JsonSchema(Owner), *spell(text))


def test_a_type_adapter_is_taken_too(client):
    adapter = TypeAdapter(list[Size])
    for text in TOY.wander(client, JsonSchema(adapter)):
        adapter.validate_json(text)


@pytest.mark.parametrize(
    ("kind", "example"),
    [
        (pydantic.UUID1, "c232ab00-9414-11ec-b3c8-9f6bdeced846"),
        (pydantic.UUID4, "919108f7-52d1-4320-9bac-f847db4148a8"),
        (pydantic.UUID7, "017F22E2-79B0-7CC3-98C4-DC0C0C07398F"),
        (pydantic.IPvAnyAddress, "::1"),
        (pydantic.IPvAnyInterface, "10.0.0.1"),
        (ipaddress.IPv4Interface, "10.0.0.1/32"),
        (ipaddress.IPv6Interface, "fe80::1/128"),
    ],
)
def test_pydantics_own_formats_are_enforced(client, kind, example):
    adapter = TypeAdapter(kind)
    assert TOY.accepts(client, JsonSchema(adapter), *spell(f'"{example}"'))
    assert not TOY.accepts(client, JsonSchema(adapter), *spell(f'"{example}0000"'))
    for text in TOY.wander(client, JsonSchema(adapter)):
        adapter.validate_json(text)
