"""A Pydantic type's values get through as they are dumped, and their near misses do not."""

import base64
import datetime
import enum
import ipaddress
import itertools
import json
import random
import re
from decimal import Decimal
from typing import Annotated, Literal

import pydantic
import pytest
from pydantic import AnyUrl, EmailStr, Field, HttpUrl, TypeAdapter

from decoding import every_byte, spell
from logitd import JsonSchema, Named, Reasoning, Tag, Tags
from logitd._pydantic import letters, times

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
            *("https://ລາວ.ລາວ", "https://col·legi.cat", "https://བོད་ཡིག.com", "https://i❤.ws"),
            *(
                "https://نامه\u200cای.ایران",
                "https://ශ්\u200dරී.ලංකා",
                "https://ދިވެހި.mv",
                "https://𠮷田.jp",
            ),
            *("https://צה״ל.ישראל", "https://họ́ng.ng", "https://a.com:/"),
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
    "short normalized url in a script": (
        Annotated[HttpUrl, Field(max_length=100)],
        ["https://пример.рф/", "https://例え.jp/東京都", "https://a.de/привет-мир"],
    ),
    "long normalized url in a script": (
        Annotated[HttpUrl, Field(max_length=2048)],
        ["https://ru.wikipedia.org/wiki/Московский_государственный_университет"],
    ),
    "network": (
        pydantic.IPvAnyNetwork,
        ["2001:db8::2/127", "0:0:1::/48", "10.0.0.0/8", "fe80::%eth0/64", "fe80::1%1"],
    ),
    "zoned address": (pydantic.IPvAnyAddress, ["fe80::1%eth0", "ff02::1%br-lan.10"]),
    "zoned IPv6": (ipaddress.IPv6Address, ["fe80::1%eth0", "::1", "::ffff:1.2.3.4%2"]),
    "zoned interface": (pydantic.IPvAnyInterface, ["fe80::1%en0/64", "fe80::1%12"]),
    "decimal with a bare point": (Decimal, ["5.", "-12.", "0."]),
    "share": (
        Annotated[Decimal, Field(ge=0, le=100)],
        ["99.50", "100", "0.00", "1E+2", "1E-7", "100.", "5.", "0."],
    ),
    "price": (
        pydantic.condecimal(gt=0, max_digits=6, decimal_places=2),
        ["19.90", "1E+3", 9.99, "5."],
    ),
    "quarters": (
        Annotated[Decimal, Field(multiple_of=Decimal("0.25"))],
        ["1.75", "10", "-0.50", "5."],
    ),
    "cents": (Annotated[float, Field(multiple_of=0.01)], [19.99, 1234567.89]),
    "ledger": (
        pydantic.condecimal(max_digits=38, decimal_places=18),
        [1 / 3, "+5.00", ".5", "007.5"],
    ),
    "fives": (tuple[int, Annotated[float, Field(multiple_of=5)]], [[1, 200.0]]),
    "either five": (Annotated[int | float, Field(multiple_of=5)], [200, 200.0]),
    "either two": (int | Literal[2.0], [2, 2.0]),
    "quote": (Annotated[bytes, Field(max_length=100)], ["It\u2019s " + "a" * 80]),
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


@pytest.mark.parametrize("step", ["0.01", "0.1", "0.05", "0.001", "0.00001", "0.3", "0.25"])
def test_a_float_is_a_multiple_just_where_pydantic_finds_it_one(client, step):
    chance, verdicts = random.Random(step), []
    adapter = TypeAdapter(Annotated[float, Field(multiple_of=float(step))])
    schema = JsonSchema(adapter)
    for _ in range(200):
        count = chance.randrange(10 ** chance.choice([4, 8, 9, 10, 11, 13, 13, 14]))
        text = json.dumps(float(count * Decimal(step) * chance.choice([1, -1])))
        verdicts.append(validates(adapter, text))
        if len(text.lstrip("-")) <= 16:
            assert TOY.accepts(client, schema, *spell(text)) == verdicts[-1], text
    assert sum(verdicts) > 100
    assert all(verdicts) == (step == "0.25")


@pytest.mark.parametrize("bounds", [{}, {"ge": 12345678.9}, {"lt": -1e9, "gt": -1e9 - 1}])
def test_a_large_multiple_can_be_finished(client, bounds):
    number = Annotated[float, Field(multiple_of=0.01, **bounds)]
    adapter = TypeAdapter(Annotated[set[number], Field(min_length=2)])
    schema, logits = JsonSchema(adapter), TOY.favouring(*"9.8765")
    for seed in range(20):
        options = {"temperature": 3, "seed": seed, "must_finish": True, "max_tokens": 34 + seed}
        with TOY.open(client, schema, **options) as sequence:
            while sequence.finish is None:
                assert client.step([sequence], logits)[0].error is None
            assert validates(adapter, sequence.text), sequence.text


@pytest.mark.parametrize("alphabet", ["abcxyz019ßàåæçéíñöøüÿ", "примеёя", "例え日本", "אבגת"])
def test_a_label_of_punycode_gets_through_in_any_script(client, alphabet):
    chance, schema = random.Random(0), JsonSchema(TypeAdapter(HttpUrl))
    for size in range(12):
        label = "".join(chance.choices(alphabet, k=size)) + alphabet[-1]
        text = f'"https://xn--{label.encode("punycode").decode()}.de/"'
        assert TOY.accepts(client, schema, *spell(text)), text


def test_a_label_of_punycode_gets_through_only_if_pydantic_takes_it(client):
    chance, adapter, taken = random.Random(0), TypeAdapter(HttpUrl), 0
    schema = JsonSchema(adapter)
    for _ in range(300):
        label = "".join(chance.choices("aabcdkmz0479-", k=chance.randint(1, 9)))
        text = f'"https://{chance.choice(["", "1a."])}xn--{label}.de/"'
        if TOY.accepts(client, schema, *spell(text)):
            assert validates(adapter, text), text
            taken += 1
    assert taken > 10


def test_pydantic_takes_each_letter_of_a_host():
    adapter, characters = TypeAdapter(HttpUrl), "".join(map(chr, range(0x80, 0x20000)))
    for each in re.findall(f"[{letters.left_to_right()}{letters.SYMBOLS}]", characters):
        adapter.validate_python(f"https://{each}.{each}")
    for each in re.findall(f"[{letters.SYMBOLS}]", characters):
        adapter.validate_python(f"https://xn--{each.encode('punycode').decode()}.de")
    for each in re.findall(f"[{letters.marks()}]", characters):
        adapter.validate_python(f"https://a{each}.de")
    for each in re.findall(f"[{letters.RIGHT_TO_LEFT}]", characters):
        adapter.validate_python(f"https://{each}.de")
    for each in re.findall(f"[{letters.RIGHT_TO_LEFT_MARKS}{letters.PERSIAN_DIGITS}]", characters):
        adapter.validate_python(f"https://ب{each}.de")


@pytest.mark.parametrize(("kind", "form"), [(HttpUrl, '"https://{}/"'), (EmailStr, '"a@{}"')])
def test_a_host_gets_through_only_if_pydantic_takes_it(client, kind, form):
    chance, adapter = random.Random(0), TypeAdapter(kind)
    alphabets = [
        "بادی\u200c\u200d\u064e\u0651۱1-.a",
        "אײ׳\u05b7ދ\u07a6ߊ1-.",
        "कෂ\u094d\u0dca\u093e१\u200c\u200d-.",
        "alé·ʼʹ\u0301\u0323\u0338-.1",
        "ア・ー々〆a་ཀ\u0f72-.",
    ]
    hosts = ["".join(chance.choices(each, k=chance.randint(1, 6))) for each in alphabets * 120]
    hosts += [
        chr(chance.randint(0x1800, 0x1FFFF)).encode(errors="ignore").decode() for _ in range(300)
    ]
    schema = JsonSchema(adapter)
    texts = [form.format(f"{host}.de") for host in hosts]
    taken = [text for text in texts if TOY.accepts(client, schema, *spell(text))]
    assert [text for text in taken if not validates(adapter, text)] == []
    assert len(taken) > 200


def check_agreement(client, kind, texts):
    adapter = TypeAdapter(kind)
    schema = JsonSchema(adapter)
    for text in texts:
        assert TOY.accepts(client, schema, *spell(text)) == validates(adapter, text), text


def test_only_the_type_of_an_ipv6_address_has_a_zone(client):
    check_agreement(client, ipaddress.IPv6Address, ['"::1%a"', '"1.2.3.4"', '"::1%"', '"::1%a/64"'])
    check_agreement(client, dict[ipaddress.IPv6Address, bool], ['{"::1%a": true}'])
    schema = JsonSchema(TypeAdapter(ipaddress.IPv6Address).json_schema())
    assert not TOY.accepts(client, schema, *spell('"::1%a"'))


@pytest.mark.parametrize(
    "rules",
    [
        {"min_length": 1},
        {"min_length": 3},
        {"pattern": r"^[\w\s]+$"},
        {"pattern": r"^(a|\s)b?\s*$"},
    ],
    ids=str,
)
def test_whitespace_may_stand_where_it_is_stripped(client, rules):
    kind = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, **rules)]
    texts = ["".join(each) for size in range(5) for each in itertools.product("ab \n", repeat=size)]
    as_written = [each for each in texts if re.search(rules.get("pattern", ""), each)]
    check_agreement(client, kind, map(json.dumps, as_written))


@pytest.mark.parametrize("pattern", ["^[a-z0-9@.-]+$", "^(Info|Ann)@", r"@(Acme|b)\.de$"])
def test_a_pattern_sees_an_address_as_it_is_normalized(client, pattern):
    adapter = TypeAdapter(Annotated[EmailStr, Field(pattern=pattern)])
    texts = ['"a@xn--bcher-kva.de"', '"a@Acme.de"', '"Info@b.de"', '"Ann@b.de"', '"a@b.de"']
    taken = [each for each in texts if TOY.accepts(client, JsonSchema(adapter), *spell(each))]
    assert taken
    assert [each for each in taken if not validates(adapter, each)] == []


@pytest.mark.parametrize(
    "pattern", [r"@b\.de$", r".+@b\.de$", r"^.*@(b|c)\.", r"@?b\.de$", "@b|^c"]
)
def test_a_pattern_from_the_at_sign_takes_just_what_pydantic_does(client, pattern):
    adapter = TypeAdapter(Annotated[EmailStr, Field(pattern=pattern)])
    for address in ("a@b.de", "a.b@b.dev", "a@ab.de", "c@d.de", "a@c.de", "b.de@d.de"):
        text = json.dumps(address)
        assert TOY.accepts(client, JsonSchema(adapter), *spell(text)) == validates(adapter, text)


@pytest.mark.parametrize("bound", ["0", "0.5", "-0.25", "7", "12.5"])
def test_a_decimal_may_have_a_plus_and_any_zeros_before_it(client, bound):
    starts = itertools.product(
        ["", "+", "-"], ["", "0", "00", "7", "007", "12"], ["", ".25", ".5", ".75"]
    )
    texts = [json.dumps("".join(each)) for each in starts]
    for name in ("ge", "gt", "le", "lt"):
        check_agreement(client, Annotated[Decimal, Field(**{name: Decimal(bound)})], texts)
    check_agreement(
        client, pydantic.condecimal(ge=Decimal(bound), max_digits=3, decimal_places=1), texts
    )
    check_agreement(
        client, pydantic.condecimal(le=Decimal(bound), multiple_of=Decimal("0.5")), texts
    )


@pytest.mark.parametrize("strict", [False, True])
def test_a_duration_gets_through_in_everyday_forms(client, strict):
    texts = ["01:30:00", "1:30:00.5", "01:30", "1:30", "-100:00:00", "2 days", "1 day, 1:30:00"]
    texts += ["1 day, 25:00:00", "01:60:00", "3600", "PT1.5H", "P1M", "P", "45 minutes"]
    kind = Annotated[datetime.timedelta, Field(strict=strict)]
    check_agreement(client, kind, ["3600", "-1.5", *map(json.dumps, texts)])


def spellings_of(duration):
    size, sign = abs(duration), "-" * (duration < datetime.timedelta())
    seconds = Decimal(size // datetime.timedelta(microseconds=1)).scaleb(-6).normalize()
    (hours, _), (minutes, rest) = divmod(seconds, 3600), divmod(seconds, 60)
    texts = [str(size), f"PT{seconds:f}S", f"PT{minutes:f}M{rest:f}S", f"PT{minutes:f}M"]
    texts += [f"P{size.days}D", f"P{size.days // 7}W", f"{size.days} days", f"PT{hours:f}.5H"]
    months, weeks = divmod(size.days, 30), divmod(size.days, 7)
    texts += [
        f"P{months[0]}M",
        "P{}M{}D".format(*months),
        "P{}W{}D".format(*weeks),
        f"P{size.days}.5D",
    ]
    texts += [f"P{size.days // 365}Y{size.days % 365 // 30 % 12}M", f"PT{minutes % 99999:f}.5M"]
    texts += [f"{int(hours):02}:{int(minutes) % 60:02}"]
    texts = [f'"{sign}{each}"' for each in texts if not sign or each.strip("PTYMSDW0: days")]
    return [*texts, f"{sign}{seconds:f}", TypeAdapter(type(size)).dump_json(duration).decode()]


@pytest.mark.parametrize("seed", range(8))
def test_a_duration_is_bounded_exactly(client, seed):
    chance = random.Random(seed)
    units = [datetime.timedelta(seconds=each) for each in (1e-6, 1, 60, 3600, 86400, 9 * 86400)]
    ends = sorted(chance.choice(units) * chance.randint(-30, 90) for _ in range(2))
    bounds = {chance.choice(["gt", "ge"]): ends[0], chance.choice(["lt", "le"]): ends[1]}
    near = [end + side * unit for end in ends for unit in units for side in (-1, 0, 1)]
    texts = sorted({text for each in near for text in spellings_of(each)})
    check_agreement(client, Annotated[datetime.timedelta, Field(**bounds)], texts)


@pytest.mark.parametrize(
    "kind",
    [
        datetime.datetime,
        pydantic.NaiveDatetime,
        pydantic.AwareDatetime,
        Annotated[datetime.datetime, Field(strict=True)],
        *(
            Annotated[datetime.datetime, Field(**{name: bound})]
            for name in ("gt", "ge", "lt", "le")
            for bound in (NOON, datetime.datetime(2020, 1, 1))
        ),
    ],
)
def test_a_moment_gets_through_in_everyday_forms(client, kind):
    days = ["2019-12-31", "2020-01-01", "2020-01-02", "2020-02-30", "2021-01-01"]
    clocks = ["", " 10:30:00", "T00:00", "T13:00:00+0100", "Z", "T"]
    check_agreement(client, kind, [f'"{day}{clock}"' for day in days for clock in clocks])


@pytest.mark.parametrize(
    ("kind", "now", "first", "before"),
    [
        (pydantic.FutureDate, "23:49:59", "2030-01-16", "2030-01-15"),
        (pydantic.FutureDate, "23:50:00", "2030-01-17", "2030-01-16"),
        (pydantic.FutureDatetime, "12:04:59", "2030-01-15T12:15:01", "2030-01-15T12:14:59"),
        (pydantic.PastDatetime, "12:09:59", "2030-01-15T12:04:59", "2030-01-15T12:09:59"),
    ],
)
def test_the_future_leaves_ten_minutes_to_generate(client, monkeypatch, kind, now, first, before):
    local = datetime.datetime.fromisoformat(f"2030-01-15T{now}").astimezone()
    monkeypatch.setattr(times, "_now", lambda: local)
    schema = JsonSchema(TypeAdapter(kind))
    assert TOY.accepts(client, schema, *spell(f'"{first}"'))
    assert not TOY.accepts(client, schema, *spell(f'"{before}"'))


@pytest.mark.parametrize(
    ("holder", "text"),
    [
        (lambda schema: schema, "{}"),
        (lambda schema: Named("day", schema), "{}"),
        (lambda schema: Reasoning(schema, end=";"), "so;{}"),
        (lambda schema: Tags([Tag("<", schema, ">")]), "<{}>"),
        (lambda schema: Tags([Tag("<", Named("day", schema), ">")]), "<{}>"),
    ],
)
@pytest.mark.parametrize("kind", [pydantic.FutureDate, pydantic.PastDate])
def test_a_constraint_that_is_kept_follows_the_calendar(client, monkeypatch, kind, holder, text):
    kept = holder(JsonSchema(TypeAdapter(kind)))
    for today in (10, 20):
        now = datetime.datetime(2030, 1, today, 12).astimezone()
        monkeypatch.setattr(times, "_now", lambda now=now: now)
        is_valid = (today < 15) == (kind is pydantic.FutureDate)
        assert TOY.accepts(client, kept, *spell(text.format('"2030-01-15"'))) == is_valid


def test_base64_text_is_any_utf8_and_nothing_else(client):
    chance = random.Random(0)
    letters = [each.encode() for each in "Z\x7f\x80ë\u07ff\u0800中\ud7ff\ue000😊\U0010ffff"]
    faults = [b"\x80", b"\xc1\xbf", b"\xc3", b"\xe0\x9f\xbf", b"\xed\xa0\x80", b"\xff"]
    faults += [b"\xf0\x8f\xbf\xbf", b"\xf4\x90\x80\x80"]
    texts = [b"".join(chance.choices(letters * 4 + faults, k=size % 7)) for size in range(200)]
    check_agreement(
        client, pydantic.Base64Str, [f'"{base64.b64encode(each).decode()}"' for each in texts]
    )
