"""A Pydantic type takes every finished output."""

import dataclasses
import datetime
import enum
import ipaddress
import re
import uuid
import zoneinfo
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal

import pydantic
import pytest
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from decoding import every_byte, spell
from logitd import Error, JsonSchema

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


class Plain(BaseModel):
    kind: Literal["plain"] = "plain"


class Fancy(BaseModel):
    kind: Literal["fancy"] = "fancy"


class Frozen(BaseModel, frozen=True, validate_by_name=True):
    is_on: bool = Field(alias="isOn")


class Left(BaseModel):
    side: Literal["left"] = Field("left", alias="Side")


class Right(BaseModel):
    side: Literal["right"] = Field("right", alias="Side")


class Point(BaseModel, frozen=True):
    x: bool


class Tagged(BaseModel, frozen=True):
    value: Any
    tags: list[bool] | None = None


class Empty(BaseModel):
    pass


@pydantic.dataclasses.dataclass(config={"extra": "forbid"})
class Derived:
    total: int = dataclasses.field(default=0, init=False)


def bounded(kind, **bounds):
    return Annotated[kind, Field(**bounds)]


def late(kind, **bounds):
    return Annotated[kind, pydantic.BeforeValidator(lambda value: value), Field(**bounds)]


def holding(kind, **config):
    return pydantic.create_model("Holder", __config__=config, a=kind)


class Address(TypedDict):
    zip_code: str


class Vendor(BaseModel, alias_generator=to_camel, str_max_length=2):
    a: Address


class Order(BaseModel):
    to: Address
    vendor: Vendor


# Each type, with an answer that must get through.
TYPES = {
    "naive": (pydantic.NaiveDatetime, '"2024-02-29T12:00:00"'),
    "aware": (pydantic.AwareDatetime, '"2024-02-29T12:00:00+01:00"'),
    "datetime": (datetime.datetime, '"2024-02-29 12:00:00.5"'),
    "past": (pydantic.PastDatetime, '"1999-12-31T23:59:59Z"'),
    "future": (pydantic.FutureDate, '"2999-01-01"'),
    "date": (
        bounded(datetime.date, gt=datetime.date(2020, 5, 9), le=datetime.date(2020, 6, 1)),
        '"2020-05-10"',
    ),
    "time": (datetime.time, '"12:30:00"'),
    "timedelta": (datetime.timedelta, '"-P1Y3DT1.5S"'),
    "wait": (bounded(datetime.timedelta, gt=datetime.timedelta()), '"PT5M"'),
    "short wait": (bounded(datetime.timedelta, le=datetime.timedelta(hours=8)), '"PT90M"'),
    "late wait": (late(datetime.timedelta, gt=datetime.timedelta(days=1)), "86401"),
    "seconds": (
        holding(bounded(datetime.timedelta, ge="PT1H"), val_temporal_unit="milliseconds"),
        '{"a": 3600}',
    ),
    "wait keys": (dict[datetime.timedelta, bool], '{"01:30:00": true}'),
    "decimal": (Decimal, '"-1.25"'),
    "price": (bounded(Decimal, max_digits=5, decimal_places=2), '"123.45"'),
    "digits": (bounded(Decimal, max_digits=3), "0.125"),
    "cents": (bounded(Decimal, max_digits=2, decimal_places=2), '"0.25"'),
    "share": (bounded(Decimal, ge=0, le=100), "99.5"),
    "step": (bounded(Decimal, multiple_of=Decimal("0.05")), "1.15"),
    "tenths": (bounded(float, multiple_of=0.1), "0.3"),
    "fraction": (Fraction, '"1/3"'),
    "complex": (complex, '"1-2.5j"'),
    "size": (pydantic.ByteSize, '"1.5 GiB"'),
    "http": (pydantic.HttpUrl, '"https://example.org:8080/a?b=c#d"'),
    "url": (pydantic.AnyUrl, '"mailto:a@example.org"'),
    "file": (pydantic.FileUrl, '"file:///a/b"'),
    "dsn": (pydantic.PostgresDsn, '"postgresql+asyncpg://u:p@db:5432/x"'),
    "email": (pydantic.EmailStr, '"ann.lee+x@mail.example.org"'),
    "name": (pydantic.NameEmail, '"Ann Lee <ann@example.org>"'),
    "network": (pydantic.IPvAnyNetwork, '"172.16.0.0/12"'),
    "network6": (ipaddress.IPv6Network, '"fe80::/10"'),
    "base64": (pydantic.Base64Str, '"SGVsbG8sIHdvcmxkIQ=="'),
    "base64 text": (pydantic.Base64UrlStr, '"Wm_Dqw=="'),
    "base64url": (pydantic.Base64UrlBytes, '"_-8="'),
    "bytes": (bounded(bytes, max_length=3), '"abc"'),
    "word": (bounded(str, pattern=r"^\w+[^\W_]\s\S[\D]$"), '"José ab"'),
    "stripped": (
        Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)],
        '"a b"',
    ),
    "boundary": (bounded(str, pattern=r"^[aé ]\b[aé ]\B[aé ]$"), '" éa"'),
    "flags": (bounded(str, pattern=re.compile("^a b$", re.IGNORECASE | re.VERBOSE)), '"Ab"'),
    "ascii": (bounded(str, pattern=re.compile(r"^\w{9}$", re.ASCII)), '"abc_12345"'),
    "python": (
        holding(bounded(str, pattern=r"^\w{40}$"), regex_engine="python-re"),
        f'{{"a": "{"²" * 40}"}}',
    ),
    "hex": (
        holding(bounded(bytes, min_length=2, max_length=3), val_json_bytes="hex"),
        '{"a": "00fF00"}',
    ),
    "encoded": (
        holding(bounded(bytes, min_length=2, max_length=4), val_json_bytes="base64"),
        '{"a": "/+8AAA=="}',
    ),
    "host": (pydantic.HttpUrl, '"https://my_shop.r3---sn.example.org/"'),
    "members": (enum.Enum("Mixed", {"A": "a", "B": (1, 2)}), '"a"'),
    "literal keys": (dict[Literal["a", 1], Literal[1]], '{"a": 1}'),
    "aliases": (
        holding(bounded(int, validation_alias=AliasChoices(AliasPath("b", 0), "c"))),
        '{"c": 1}',
    ),
    "by name": (
        holding(bounded(int, validation_alias=AliasPath("b", 0)), validate_by_name=True),
        '{"a": 1}',
    ),
    "bounded union": (bounded(int | float, gt=5, lt=9), "5.5"),
    "sized union": (bounded(str | list[bool], min_length=3), "[true, true, true]"),
    "late bounds": (late(bounded(int, gt=20), gt=5, le=99, multiple_of=7), "21"),
    "late pattern": (late(str, pattern="^a+$", max_length=3), '"aa"'),
    "late size": (late(dict[str, bool], min_length=1), '{"a": true}'),
    "late date": (late(datetime.date, ge=datetime.date(9000, 1, 1)), '"9000-01-01"'),
    "late price": (late(Decimal, gt=0, max_digits=3, multiple_of=2), "124"),
    "short url": (bounded(pydantic.HttpUrl, max_length=14), '"http://a.org"'),
    "hashable": (Hashable, "1"),
    "late moment": (
        late(datetime.datetime, gt=datetime.datetime(2020, 1, 1)),
        '"2021-01-01T00:00"',
    ),
    "late literal": (bounded(Literal[1, 2, 7], gt=5), "7"),
    "posix": (bounded(str, pattern=r"^[[:alpha:]\d]+$"), '"a1"'),
    "bracket": (bounded(str, pattern=r"^[]\d]+$"), '"]1"'),
    "dot": (bounded(str, pattern="^a.[.]$"), r'"a\r."'),
    "any dot": (bounded(str, pattern="(?s)^a.$"), r'"a\n"'),
    "written bound": (bounded(datetime.date, ge="2020-01-01"), '"2020-01-01"'),
    "derived": (Derived, "{}"),
    "zone": (zoneinfo.ZoneInfo, '"Europe/Oslo"'),
    "int keys": (dict[int, bool], '{"-12": true, "0": false}'),
    "bounded keys": (dict[bounded(int, gt=-13, le=250), bool], '{"-12": true, "250": false}'),
    "other keys": (dict[float | bool, bool], '{"1.5": true}'),
    "date keys": (dict[datetime.date, bool], '{"2024-01-01": true}'),
    "enum keys": (dict[Size, bool], '{"small": true}'),
    "pattern keys": (dict[bounded(str, pattern="^[a-z]+$"), bool], '{"a": true}'),
    "tag": (bounded(Plain | Fancy, discriminator="kind"), '{"kind": "fancy"}'),
    "aliased tag": (bounded(Left | Right, discriminator="side"), '{"Side": "right"}'),
    "models": (set[Point], '[{"x": true}, {"x": false}]'),
    "tuples": (set[tuple[bool, Size]], '[[true, "small"], [true, "large"]]'),
    "anything": (set, '[1.0, "a", null]'),
    "hashes": (set[Tagged], '[{"value": 1, "tags": null}]'),
    "sized anything": (bounded(Any, max_length=2), '{"a": 1}'),
    "bounded anything": (bounded(Any, gt=2), "2.5"),
    "strict url": (holding(pydantic.HttpUrl, strict=True), '{"a": "https://u@a.se/%20ä?b=/#c"}'),
    "any strict url": (Annotated[pydantic.AnyUrl, pydantic.Strict()], '"urn:isbn:1"'),
    "strict file": (Annotated[pydantic.FileUrl, pydantic.Strict()], '"file:///C:/a"'),
    "strict hosts": (
        Annotated[pydantic.PostgresDsn, pydantic.Strict()],
        '"postgres://u:p@a:1,b/c"',
    ),
    "shared keys": (Order, '{"to": {"zip_code": "abc"}, "vendor": {"a": {"zipCode": "ab"}}}'),
    "other choice": (holding(bounded(int, validation_alias=AliasChoices("x", "y"))), '{"y": 1}'),
    "late base64": (late(pydantic.Base64Str), '"w6k="'),
    "stripped base64": (
        holding(pydantic.Base64Str, str_strip_whitespace=True, str_min_length=2),
        '{"a": "w6k="}',
    ),
    "bad default": (
        holding(bounded(list[bool], default_factory=list, min_length=1), validate_default=True),
        '{"a": [true]}',
    ),
    "good default": (
        holding(bounded(list[bool], default_factory=list), validate_default=True),
        "{}",
    ),
    "shown as dumped": (holding(Decimal, json_schema_mode_override="serialization"), '{"a": 1.5}'),
    "flags and counts": (bounded(set[bool | Literal[2, 3]], min_length=3), "[true, 2, false]"),
    "flagged counts": (
        bounded(set[tuple[bool, Literal[0, 1]]], min_length=2),
        "[[true,1],[true,0]]",
    ),
    "few bytes": (bounded(bytes, min_length=2, max_length=4), '"é"'),
    "sizes as keys": (dict[pydantic.ByteSize, bool], '{"9GB": true}'),
}


@pytest.mark.parametrize("name", TYPES)
def test_a_type_takes_its_values_and_nothing_that_it_would_refuse(client, name):
    kind, example = TYPES[name]
    adapter = TypeAdapter(kind)
    adapter.validate_json(example)
    schema = JsonSchema(adapter)
    assert TOY.accepts(client, schema, *spell(example))
    for text in TOY.wander(client, schema):
        adapter.validate_json(text)


@pytest.mark.parametrize(
    "kind",
    [int, bounded(int, ge=0, lt=150), pydantic.StrictInt, Literal[1, 2], enum.IntEnum("N", "A B")],
)
def test_an_int_is_no_whole_float_since_any_call_may_be_strict(client, kind):
    schema = JsonSchema(TypeAdapter(kind))
    assert TOY.accepts(client, schema, *spell("2"))
    assert not TOY.accepts(client, schema, *spell("2.0"))


def test_an_int_is_no_float_that_is_too_large_for_pydantic(client):
    schema = JsonSchema(TypeAdapter(int))
    assert TOY.accepts(client, schema, *spell(str(10**30)))
    assert not TOY.accepts(client, schema, *spell("1e+30"))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (pydantic.FilePath, "FilePath"),
        (pydantic.DirectoryPath, "DirectoryPath"),
        (pydantic.NewPath, "NewPath"),
        (pydantic.SocketPath, "SocketPath"),
        (pydantic.ImportString, "ImportString"),
        (pydantic.Json[int], "Json"),
        (enum.Enum("Holiday", {"MAY": datetime.date(2024, 5, 1)}), "Holiday"),
        (dict[Literal[1, 2], int], "dict"),
        (dict[enum.Enum("Rate", {"LOW": 0.5}), int], "dict"),
        (type[int], "type"),
        (bounded(pydantic.Base64Bytes, min_length=4), "Base64Bytes"),
        (bounded(pydantic.Base64Str, max_length=4), "Base64Str"),
        (bounded(pydantic.ByteSize, le=1000), "ByteSize"),
        (set[Plain], "set"),
        (tuple[Plain, set[Plain]], "set"),
        (set[list[int]], "set"),
        (holding(bounded(int, validation_alias=AliasPath("b", 0))), 'field "a"'),
        (holding(SkipJsonSchema[int]), 'field "a"'),
        (set[pydantic.create_model("Bag", __config__={"frozen": True}, a=(list[int], ...))], "set"),
        (set[tuple[int, dict[str, int]]], "set"),
        (bounded(set[Decimal], min_length=2), "set"),
        (bounded(set[bool | Literal[0, 1]], min_length=2), "set"),
        (bounded(set[Literal[True, 1]], min_length=2), "set"),
        (bounded(set[Literal[False] | float | None], min_length=2), "set"),
        (bounded(set[bool | enum.IntEnum("Level", "LOW HIGH")], min_length=2), "set"),
        (bounded(set[tuple[bool] | tuple[int, ...]], min_length=2), "set"),
        (bounded(set[Frozen], min_length=2), "set"),
        (bounded(dict[float, int], min_length=2), "dict"),
        (bounded(datetime.time, lt=datetime.time(12, tzinfo=datetime.timezone.utc)), "time"),
        (dict[tuple[int, int], int], "dict"),
        (dict[pydantic.NameEmail, int], "dict"),
    ],
)
def test_a_type_that_no_schema_can_hold_is_refused_by_name(kind, name):
    with pytest.raises(Error, match=f"has an? {name} that"):
        JsonSchema(TypeAdapter(list[kind]))
    with pytest.raises(Error, match=rf"^the field Holder\.a has an? {name} that"):
        JsonSchema(pydantic.create_model("Outer", inner=(holding(list[kind]), ...)))


def test_a_refusal_names_the_field_of_any_kind_of_class():
    plain = dataclasses.make_dataclass("Job", [("name", str), ("log", pydantic.FilePath)])
    for kind in (plain, TypedDict("Job", {"name": str, "log": pydantic.FilePath})):
        with pytest.raises(Error, match=r"^the field Job\.log has a FilePath"):
            JsonSchema(TypeAdapter(kind))


@pytest.mark.parametrize(
    ("constraint", "invents"),
    [
        (JsonSchema(Plain), False),
        (JsonSchema(Empty), False),
        (JsonSchema(Plain, closed=False), True),
        (JsonSchema(Plain.model_json_schema()), True),
        (JsonSchema(Plain.model_json_schema(), closed=True), False),
        (
            JsonSchema(pydantic.create_model("Open", __config__={"extra": "allow"}, a=(int, 0))),
            True,
        ),
    ],
)
def test_a_class_has_no_invented_keys(client, constraint, invents):
    assert TOY.accepts(client, constraint, *spell('{"other": 1}')) == invents
