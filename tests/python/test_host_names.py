"""A host name gets through, in its own script or in Punycode, just if the idna package takes it."""

import json
import random
import unicodedata

import idna
import pytest

from decoding import END, Toy, every_byte, gets_through, spell
from logitd import JsonSchema

pytestmark = [pytest.mark.service_only, pytest.mark.slow]

TOY = every_byte()
HOSTNAME = JsonSchema({"type": "string", "format": "hostname"})
IDN_HOSTNAME = JsonSchema({"type": "string", "format": "idn-hostname"})
NAMES = [
    *("bücher.example", "universität-heidelberg.de", "col·legi.cat", "faß.de", "παράδειγμα.ελ"),
    *("мой-новый-сайт.рф", "163.中国", "例え・テスト.jp", "실례.테스트", "đại-học.vn"),
    *("उदाहरण.परीक्षा", "बड़ा.भारत", "উদাহরণ.বাংলা", "உதாரணம்.இந்தியா", "ఉదాహరణ.భారత్", "ශ්\u200dරී.ලංකා"),
    *("ಉದಾಹರಣೆ.ಭಾರತ", "മലയാളം.ഭാരതം", "ကမ္ဘာ့.mm", "ឧទាហរណ៍.kh", "ምሳሌ.et", "მაგალითი.გე", "𠮷田.jp"),
    *(
        "họ́ng-kọ́ng.ng",
        "i̇smayıllı.az",
        "łį́į́ʼ.us",
        "oʻzbekiston-respublikasi.uz",
        "བོད་ཀྱི་སྐད་ཡིག་རིག་གནས.cn",
    ),
    *("www.مثال.إختبار", "نامه\u200cای.ایران", "צה״ל.ישראל", "ދިވެހި.mv", "ตัวอย่าง.ไทย"),
]


def in_punycode(name):
    labels = name.split(".")
    return ".".join(s if s.isascii() else f"xn--{s.encode('punycode').decode()}" for s in labels)


def is_valid(name):
    try:
        return idna.encode(idna.decode(name)).decode() == in_punycode(name).lower()
    except UnicodeError:
        return False


def is_old(text):
    return all(unicodedata.ucd_3_2_0.category(each) != "Cn" for each in text)


@pytest.mark.parametrize("name", NAMES)
def test_a_name_gets_through_in_either_spelling(client, name):
    assert is_valid(name)
    assert gets_through(client, IDN_HOSTNAME, name)
    assert gets_through(client, IDN_HOSTNAME, in_punycode(name))
    assert gets_through(client, HOSTNAME, in_punycode(name))
    assert gets_through(client, HOSTNAME, in_punycode(name).upper())
    assert not gets_through(client, HOSTNAME, name)


def test_a_character_gets_through_just_if_it_is_valid(client):
    old = (chr(code) for code in range(0x80, 0x30000))
    characters = [each for each in old if unicodedata.ucd_3_2_0.category(each) not in ("Cn", "Cs")]
    verdicts = []
    for character in characters[:4000:5] + random.Random(0).sample(characters, 200):
        name = ("א" if unicodedata.bidirectional(character) in ("R", "AL") else "b") + character
        verdicts.append(is_valid(name))
        assert gets_through(client, HOSTNAME, in_punycode(name)) == verdicts[-1], ascii(name)
    assert 150 < sum(verdicts) < len(verdicts) - 150


def test_a_label_with_marks_gets_through_just_if_it_is_normalized(client):
    chance, verdicts = random.Random(0), []
    for _ in range(600):
        marks = chance.choices("\u0300\u0301\u0302\u0307\u0314\u031b\u0323\u0328\u0bbe\u0dca", k=3)
        name = chance.choice("eiqoéêẹơǫேෙො") + "".join(marks[: chance.randint(1, 3)])
        verdicts.append(is_valid(name))
        assert gets_through(client, HOSTNAME, in_punycode(name)) == verdicts[-1], ascii(name)
        assert verdicts[-1] or not gets_through(client, IDN_HOSTNAME, name), ascii(name)
    assert 100 < sum(verdicts) < len(verdicts) - 100


def test_the_two_spellings_may_share_a_name(client):
    for name in ("bücher.xn--p1ai", "xn--bcher-kva.рф", "xn--mgbh0fb.إختبار", "1.xn--9ca.é"):
        assert gets_through(client, IDN_HOSTNAME, name), name
    for name in ("bücher.xn--q", "xn--é.de", "é.ab--c", "1.xn--mgbh0fb.إختبار", "é.xn--9ca-"):
        assert not gets_through(client, IDN_HOSTNAME, name), name


def test_any_label_of_punycode_gets_through_just_if_it_is_valid(client):
    chance, verdicts = random.Random(0), []
    for _ in range(600):
        name = "xn--" + "".join(chance.choices("aabcdkmz0479-", k=chance.randint(1, 9)))
        verdicts.append(is_valid(name))
        if not verdicts[-1] or is_old(idna.decode(name)):
            assert gets_through(client, HOSTNAME, name) == verdicts[-1], name
    assert sum(verdicts) > 20


@pytest.mark.parametrize("start", ["", "-", "---", "a--", "q", "9ca", "bcher-k", "-" * 52])
def test_any_start_of_a_label_can_be_finished(client, start):
    opening = TOY.ids(*spell(f'"a.xn--{start}'))
    for seed in range(4):
        options = {"temperature": 1, "seed": seed, "must_finish": True, "max_tokens": 75}
        with TOY.open(client, HOSTNAME, **options) as sequence:
            sequence.append(opening)
            while sequence.finish is None:
                (result,) = client.step([sequence], TOY.favouring())
                assert result.error is None
            label = json.loads(sequence.text).split(".")[1]
            assert is_valid(label), label


def test_a_mask_lets_a_label_end_just_where_it_is_valid(client):
    toy = Toy('"', '"xn--bcher-k', "va", "v", ".", ".de")
    with toy.open(client, HOSTNAME) as sequence:
        sequence.append(toy.ids('"xn--bcher-k'))
        assert toy.allowed(client, sequence) == {"va", "v"}
        sequence.append(toy.ids("va"))
        assert toy.allowed(client, sequence) == {"va", "v", '"', ".", ".de"}
        sequence.append(toy.ids(".de", '"'))
        assert toy.allowed(client, sequence) == {END}


def test_a_label_takes_part_in_other_keywords(client):
    name = "xn--bcher-kva.de"
    hostname = {"type": "string", "format": "hostname"}
    for schema, verdict in [
        ({**hostname, "pattern": r"\.de$", "maxLength": 40}, True),
        ({**hostname, "pattern": "e$", "not": {"pattern": "^a"}}, True),
        ({**hostname, "enum": [name, "xn--q"]}, True),
        ({"oneOf": [hostname, {"format": "ipv4"}]}, True),
        ({"oneOf": [hostname, {"pattern": "^x"}]}, False),
        ({"type": "string", "not": hostname}, False),
    ]:
        assert gets_through(client, JsonSchema(schema), name) == verdict, schema
    assert gets_through(client, JsonSchema({"propertyNames": hostname}), {name: 1})
    assert not gets_through(client, JsonSchema({"propertyNames": hostname}), {"xn--q": 1})
