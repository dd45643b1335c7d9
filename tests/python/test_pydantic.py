"""What Pydantic emits works as it is."""

import datetime
import enum
import uuid
from typing import Annotated, Literal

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
