"""Lengths that Pydantic counts in bytes, or once it has normalized a URL."""

import contextlib
import json
import random
from typing import Annotated

import pydantic
import pytest
from pydantic import AnyUrl, EmailStr, Field, HttpUrl, NameEmail, PostgresDsn, TypeAdapter

import logitd
from decoding import every_byte, gets_through, spell
from logitd import JsonSchema

pytestmark = pytest.mark.service_only

TOY = every_byte()
PIECES = [*"az09-_.~%:@,;=?#/ \"'<>`{}|^[]éя東𠮷", "", "abc"]


def is_valid(adapter, value):
    try:
        adapter.validate_json(json.dumps(value))
    except pydantic.ValidationError:
        return False
    return True


def within(kind, **lengths):
    return JsonSchema(TypeAdapter(Annotated[kind, Field(**lengths)]))


def test_bytes_are_counted_exactly(client):
    chance = random.Random(0)
    for _ in range(25):
        text = "".join(chance.choices("aé東𠮷\n", k=chance.randint(2, 300)))
        size = len(text.encode())
        assert gets_through(client, within(bytes, min_length=size, max_length=size), text)
        assert not gets_through(client, within(bytes, max_length=size - 1), text)
        assert not gets_through(client, within(bytes, min_length=size + 1), text)


@pytest.mark.parametrize("url", ["https://пример.рф/о-нас", "https://bücher.de/東京/𠮷"])
def test_a_urls_own_limit_is_in_bytes(client, url):
    for spare in (-1, 0):
        limit = pydantic.UrlConstraints(max_length=len(url.encode()) + spare)
        adapter = TypeAdapter(Annotated[AnyUrl, limit])
        assert gets_through(client, JsonSchema(adapter), url) == is_valid(adapter, url)


@pytest.mark.parametrize(
    ("kind", "start"),
    [
        (HttpUrl, "https://example.org"),
        (AnyUrl, "ftp://jo:p=a:[@10.0.0.1:2121"),
        (AnyUrl, "s3://bücher"),
        (AnyUrl, "file://"),
        (PostgresDsn, "postgres://u:p;@a:1,b"),
    ],
)
def test_a_url_may_fill_its_normalized_length(client, kind, start):
    chance, tried = random.Random(start), 0
    # Only the schemes of the web have a ' escaped.
    pieces = [each for each in PIECES if each != "'" or kind is HttpUrl]
    for _ in range(8):
        url = f"{start}/a{''.join(chance.choices(pieces, k=chance.randint(0, 12)))}z"
        size = len(TypeAdapter(kind).validate_python(url))
        if size >= len(url) and "/./" not in url:
            assert gets_through(client, within(kind, max_length=size), url), url
            assert not gets_through(client, within(kind, max_length=size - 1), url), url
            tried += 1
    assert tried > 5


@pytest.mark.parametrize("url", ["https://a.org", "https://a.org?q", "ws://[1::2:3:4:5:6:7]#"])
def test_what_normalizing_adds_is_counted(client, url):
    size = len(AnyUrl(url))
    assert gets_through(client, within(AnyUrl, max_length=size), url)
    assert not gets_through(client, within(AnyUrl, max_length=size - 1), url)


@pytest.mark.parametrize(
    "url",
    [
        "https://пример.рф/статья",
        "https://例え.jp/東京都",
        "https://münchen.de/rathaus/stadtverwaltung.html",
    ],
)
def test_a_domain_in_its_own_script_leaves_room(client, url):
    assert gets_through(client, within(HttpUrl, max_length=100), url)


@pytest.mark.parametrize(
    "url",
    [
        "https://a.io/.well-known/jwks.json",
        "http://a.io:8080/a/..b/c",
        "https://example-shop.com:443/a/../b",
        "https://a.io/search?q=[a]/../:80",
        "http://localhost:80/app/index.html",
        "https://example.com:443/docs/a",
        "http://[::1]:8080/health/ready",
        "http://root:@localhost:3306/application",
    ],
)
def test_a_minimum_length_takes_what_stays_long_enough(client, url):
    assert gets_through(client, within(HttpUrl, min_length=20), url)


@pytest.mark.parametrize(
    "url",
    [
        "https://a.io/abcdef/..",
        "https://a.io/%2E/%2e/./",
        "https://abcdefg.i:443",
        "https://abcdefgh.io:/",
        "https://:@abcdefg.io/",
        "https://[0:0:0::0:1]/",
        "file://localhost/abcde",
        "file://abcde/c:/a",
        "https://a.io:00000443/",
        "https://[::ffff:100.100.100.100]/",
        "ab:/cdefg/../h",
        "file://a//////bcde",
        "https://" + "a\u0308" * 12 + ".de/",
    ],
)
def test_a_minimum_length_refuses_what_shrinks_below_it(client, url):
    assert len(AnyUrl(url)) < len(url)
    assert not gets_through(client, within(AnyUrl, min_length=len(url)), url)


def test_a_minimum_length_takes_a_file_on_a_drive(client):
    assert gets_through(
        client, within(pydantic.FileUrl, min_length=20), "file:///C:/Users/me/a.pdf"
    )


@pytest.mark.parametrize("kind", [EmailStr, NameEmail])
def test_a_long_address_may_have_a_domain_in_punycode(client, kind):
    adapter = TypeAdapter(kind)
    labels = [label.encode("idna").decode() for label in ("почта", "университет", "рф")]
    address = "{}@physics-department." + ".".join(labels)
    form = "Jo <{}>" if kind is NameEmail else "{}"
    assert gets_through(client, JsonSchema(adapter), form.format(address.format("a" * 64)))
    widest = ".".join([("𠮷" * 40).encode("idna").decode()] * 2)
    assert not is_valid(adapter, form.format(f"a@{widest}.de"))
    assert not gets_through(client, JsonSchema(adapter), form.format(f"a@{widest}.de"))


@pytest.mark.parametrize("room", [30, 100, 255])
@pytest.mark.parametrize("kind", [HttpUrl, AnyUrl, PostgresDsn])
def test_a_url_in_any_script_stays_within_its_normalized_length(client, kind, room):
    chance, adapter = random.Random(room), TypeAdapter(Annotated[kind, Field(max_length=room)])
    schema, taken = JsonSchema(adapter), 0
    start = "postgres://" if kind is PostgresDsn else "http://"
    for _ in range(20):
        alphabet = chance.choice(["aßֆ", "ßяֆ", "a中힣ß", "𠮷a"])
        words = ["".join(chance.choices(alphabet, k=chance.randint(1, 3))) for _ in range(room)]
        labels, segments = (chance.randint(least, room // 16 + 1) for least in (1, 0))
        text = "/".join([start + ".".join(words[:labels]), *words[labels : labels + segments]])
        # Plain letters then fill what the mask leaves.
        with TOY.open(client, schema) as sequence, contextlib.suppress(logitd.Error):
            sequence.append(TOY.ids(*spell(f'"{text}')))
            for letter in "/" + "a" * room:
                sequence.append(TOY.ids(letter))
                text += letter
        if TOY.accepts(client, schema, *spell(f'"{text}"')):
            assert is_valid(adapter, text), text
            taken += 1
    assert taken > 0
