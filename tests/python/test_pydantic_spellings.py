"""A Pydantic type's values get through as they are dumped, and their near misses do not."""

import datetime
import enum
import json
import random
from decimal import Decimal
from typing import Annotated

import pydantic
import pytest
from pydantic import AnyUrl, EmailStr, Field, HttpUrl, TypeAdapter

from decoding import every_byte, spell
from logitd import JsonSchema

pytestmark = pytest.mark.service_only

TOY = every_byte()
NOON = datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.timezone.utc)
EDITS = [*"0123456789.-+eE:/@%[]|_ ,aZ#?<>éßא中\u0301", "", "", "", "00", "..", "xn--"]


class Person(pydantic.BaseModel, validate_by_name=True):
    first_name: str = Field(alias="firstName")
    last_age: bool = Field(False, alias="lastAge")


class Timed(pydantic.BaseModel, ser_json_timedelta="float"):
    wait: datetime.timedelta


VALUES = {
    "email": (
        EmailStr,
        ["josé@example.com", "ann@münchen.de", "用户@例子.广告", "иван@пример.рф", "o'b@163.com"],
    ),
    "name": (pydantic.NameEmail, ["José Ñ <j@b.se>", '"Ann Lee" <a@b.se>', "a@b.se"]),
    "url": (
        HttpUrl,
        [
            "https://a.com/?a[]=1|2",
            "https://münchen.de/ä b",
            "https://xn--bcher-kva.example",
            "https://ja.wikipedia.org/wiki/東京",
            "http://u:p@[::1]:8000",
        ],
    ),
    "any url": (AnyUrl, ["s3://bucket/k", "urn:isbn:1", "data:text/plain,a b", "file:///a"]),
    "full url": (
        Annotated[AnyUrl, pydantic.UrlConstraints(max_length=20)],
        ["https://a.org/123456"],
    ),
    "full normalized url": (
        Annotated[HttpUrl, Field(max_length=20)],
        ["https://a.org/123456", "https://abcdefg.org", "http://a.b/?a[]=1|22"],
    ),
    "network": (pydantic.IPvAnyNetwork, ["2001:db8::2/127", "0:0:1::/48", "10.0.0.0/8"]),
    "share": (Annotated[Decimal, Field(ge=0, le=100)], ["99.50", "100", "0.00", "1E+2", "1E-7"]),
    "price": (pydantic.condecimal(gt=0, max_digits=6, decimal_places=2), ["19.90", "1E+3", 9.99]),
    "quarters": (Annotated[Decimal, Field(multiple_of=Decimal("0.25"))], ["1.75", "10", "-0.50"]),
    "cents": (Annotated[float, Field(multiple_of=0.01)], [19.99, 1234567.89]),
    "float keys": (dict[Annotated[float, Field(gt=0, lt=1)], bool], [{"0.5": True, "1e-05": True}]),
    "moment": (
        Annotated[datetime.datetime, Field(gt=NOON, le=NOON.replace(day=2))],
        ["2020-01-01T12:00:01Z", "2020-01-01T17:30:01+05:30", "2020-01-02T12:00:00Z"],
    ),
    "hours": (
        Annotated[datetime.time, Field(ge=datetime.time(9), lt=datetime.time(17, 30))],
        ["09:00:00", "17:29:59.999999"],
    ),
    "seconds": (Timed, [{"wait": "PT1.5S"}]),
    "flags": (enum.IntFlag("Access", "READ WRITE RUN"), [0, 1, 5]),
    "bytes": (Annotated[bytes, Field(max_length=4)], ["éé", "abcd"]),
    "size": (pydantic.ByteSize, ["1024", "1 KB"]),
    "word": (Annotated[str, Field(pattern=r"^\w+\W$")], ["Ⅷ!"]),
    "names": (Person, [{"firstName": "Ann", "lastAge": True}]),
}


def validates(adapter, text):
    try:
        adapter.validate_json(text)
    except pydantic.ValidationError:
        return False
    return True


def edited(text, chance):
    for _ in range(chance.randint(1, 2)):
        place = chance.randrange(len(text) + 1)
        text = text[:place] + chance.choice(EDITS) + text[place + chance.randint(0, 2) :]
    return text


@pytest.mark.parametrize("name", VALUES)
def test_a_value_gets_through_in_each_spelling(client, name):
    kind, values = VALUES[name]
    adapter = TypeAdapter(kind)
    schema = JsonSchema(adapter)
    for value in values:
        dumped = adapter.dump_json(adapter.validate_json(json.dumps(value))).decode()
        for text in {json.dumps(value), json.dumps(value, ensure_ascii=False), dumped}:
            assert TOY.accepts(client, schema, *spell(text)), text


@pytest.mark.parametrize("name", VALUES)
def test_no_near_miss_gets_through(client, name):
    kind, values = VALUES[name]
    adapter, chance = TypeAdapter(kind), random.Random(name)
    schema = JsonSchema(adapter)
    texts = [json.dumps(chance.choice(values), ensure_ascii=False) for _ in range(40)]
    misses = [each for text in texts if not validates(adapter, each := edited(text, chance))]
    assert misses
    assert [each for each in misses if TOY.accepts(client, schema, *spell(each))] == []


@pytest.mark.parametrize("seed", range(4))
def test_a_decimal_in_a_string_is_bounded_exactly(client, seed):
    chance = random.Random(seed)
    numbers = [Decimal(chance.randint(-120, 120)).scaleb(chance.randint(-9, 3)) for _ in range(30)]
    low, high = sorted(numbers[:2])
    bounds = {chance.choice(["gt", "ge"]): low, chance.choice(["lt", "le"]): high}
    adapter = TypeAdapter(Annotated[Decimal, Field(**bounds)])
    schema = JsonSchema(adapter)
    for text in {f'"{each:{form}}"' for each in numbers for form in ("", "f")}:
        assert TOY.accepts(client, schema, *spell(text)) == validates(adapter, text), text


def test_a_label_of_punycode_gets_through_with_any_one_accent(client):
    chance, schema = random.Random(0), JsonSchema(TypeAdapter(HttpUrl))
    for size in range(1, 25):
        letters = chance.choices("abcxyz019", k=size)
        letters.insert(chance.randint(0, size), chance.choice("ßàåæçéíñöøüÿ"))
        text = f'"https://xn--{"".join(letters).encode("punycode").decode()}.de/"'
        assert TOY.accepts(client, schema, *spell(text)), text
    assert not TOY.accepts(client, schema, *spell('"https://xn--a.de/"'))
