"""The addresses that people have get through, and Pydantic takes the longest that do."""

import json
import random
import re
from typing import Annotated

import pytest
from pydantic import EmailStr, Field, NameEmail, TypeAdapter, ValidationError

from decoding import END, every_byte, gets_through, mask_tokens, spell
from logitd import JsonSchema
from logitd._pydantic import letters

pytestmark = pytest.mark.service_only

TOY = every_byte()
EMAIL, NAMED = TypeAdapter(EmailStr), TypeAdapter(NameEmail)

ADDRESSES = [
    "françois.de-la-rochefoucauld@recherche.université-paris-saclay.fr",
    "marie-françoise.de-la-rochefoucauld-liancourt@laboratoire.recherche.université-paris-saclay.fr",
    "jürgen.müller@verwaltung.universitätsklinikum-schleswig-holstein.de",
    "kanzlei@rechtsanwälte-müller-lüdenscheidt-und-partner.de",
    "josé@mail.lab.cs.eng.campus.example.ac.uk",
    "małgorzata.wiśniewska-żółkiewska@wydział-zarządzania.uniwersytet-łódzki.pl",
    "əli.məmmədov@azərbaycan.az",
    "nguyễn.thị.minh.khai@đại-học-bách-khoa.edu.vn",
    "константин.преображенский@физический-факультет.московский-государственный.рф",
    "олександр.шевченко@київський-університет.укр",
    "иван@почта.кафедра.физфак.мгу.москва.рф",
    "κωνσταντίνος.παπαδημητρακόπουλος@αριστοτέλειο-πανεπιστήμιο.ελ",
    "श्रीनिवास.रामानुजन.अय्यंगार@गणित.दिल्ली-विश्वविद्यालय.भारत",
    "வெங்கடசுப்பிரமணியன்.ராமகிருஷ்ணன்@அண்ணாபல்கலைக்கழகம்.இந்தியா",
    "欧阳修@中国科学院数学与系统科学研究.中国",
    "𠮷田.太郎@トヨタファイナンシャルサービス.jp",
    "홍길동@한국과학기술정보연구원.한국",
    "אברהם.בן-ציון.רוזנבלום@הפקולטה-למדעים.האוניברסיטה-העברית-בירושלים.ישראל",
    "عبدالرحمن.بن.عبدالعزيز@كلية-الهندسة.جامعة-الملك-عبدالعزيز.السعودية",
    "پرویز@دانشگاه-تهران.ایران",
    *("a@ລາວ.ລາວ", "a@မြန်မာ.com", "a@ខ្មែរ.com", "a@བོད.com", "a@ኢትዮጵያ.com"),
    *("a@col·legi.cat", "a@例え・テスト.jp", "a@བོད་ཡིག.cn", "a@ދިވެހި.mv", "a@𠮷田.jp", "a@ꆈꌠ.cn"),
    *("a@oʻzbekiston.uz", "a@họ́ng.ng", "a@کوردستان-هەولێر.krd", "a@مُحَمَّد.sa", "a@भारत१२३.in"),
    "ann@xn--mnchen-3ya.de",
    "ann@mail.xn--universit-paris-saclay-j8b.fr",
]
MISTAKES = [
    *("a@xn--a.de", "é@xn--a.de", "a@ab--c.de", "é@ab--c.de", "a@xn--b--9ia.de"),
    *("é@-é.de", "é@é-.de", "é@b.é-", "é@b", "é@b@c.de", "é.b.de", "é.@b.de", "é@b..de"),
    *("é@é.test", "é@é.1", "\u0301a@b.de", "a@\u093eक.in", "a@க\u0bc6\u0bbe--க.in"),
    *("a@1.שלום", "a@שa.il", "a@1ש.il"),
]
# What a walk's local part and labels are drawn from. Letters that lie far apart cost the most.
LOCALS = ["a", "é", "яa.", "中", "𠮷", "ǖ\u0323"]
ALPHABETS = [
    [(0x61, 0x7A)],
    [(0xDF, 0x2AF)],
    [(0x61, 0x7A), (0x61, 0x7A), (0xDF, 0xFF), (0x250, 0x2AF)],
    [(0xDF, 0x1B0), (0x1EA0, 0x1EF9)],
    [(0xDF, 0x586)],
    [(0x386, 0x3CE)],
    [(0x400, 0x45F)],
    [(0x400, 0x4FF)],
    [(0x531, 0x586)],
    [(0x5D0, 0x5EA)],
    [(0x621, 0x64A)],
    [(0x5D0, 0x5EA), (0x621, 0x6D3)],
    *([(first, first + 0xFF)] for first in (*range(0x900, 0x1100, 0x100), 0x1700)),
    [(0x3041, 0x30FC)],
    [(0x3041, 0x30FC), (0x4E00, 0x9FA5)],
    [(0x61, 0x7A), (0xDF, 0x33F), (0x1E00, 0x1EFF)],
    [(0x5B0, 0x5F4), (0x621, 0x7F3)],
    [(0x61, 0x7A), (0x1800, 0xD7A3), (0x10000, 0x3134A)],
    [(0x3400, 0xD7A3)],
    [(0x61, 0x7A), (0xDF, 0x1EFF), (0x3400, 0xD7A3)],
]


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


def test_an_address_of_any_script_gets_through(client):
    plain, named = JsonSchema(EMAIL), JsonSchema(NAMED)
    for address in ADDRESSES:
        EMAIL.validate_python(address)
        assert gets_through(client, plain, address), address
        assert TOY.accepts(client, plain, *spell(json.dumps(address))), address
        for form in ("{}", "François de La Rochefoucauld <{}>", '"रामानुजन, श्रीनिवास" <{}>'):
            NAMED.validate_python(text := form.format(address))
            assert gets_through(client, named, text), text


def test_a_mistaken_address_does_not(client):
    plain, named = JsonSchema(EMAIL), JsonSchema(NAMED)
    for address in MISTAKES:
        with pytest.raises(ValidationError):
            EMAIL.validate_python(address)
        assert not gets_through(client, plain, address), address
        assert not gets_through(client, named, f"Ann <{address}>"), address


@pytest.mark.parametrize(("letter", "longest"), [("a", 254), ("я", 129), ("中", 88)])
def test_a_name_does_not_count_towards_the_length(client, letter, longest):
    for adapter, form in ((EMAIL, "{}"), (NAMED, "{}"), (NAMED, "Ann " * 20 + "<{}>")):
        schema = JsonSchema(adapter)
        for length in (longest, longest + 1):
            text = form.format("@b.se".rjust(length, letter))
            assert gets_through(client, schema, text) == (length == longest)


def test_a_name_has_a_length_of_its_own(client):
    schema = JsonSchema(NAMED)
    NAMED.validate_python(text := " <é@b.se>".rjust(512, "a"))
    assert gets_through(client, schema, text)
    assert not gets_through(client, schema, "a" + text)


def test_a_field_may_shorten_an_address(client):
    schema = JsonSchema(TypeAdapter(Annotated[EmailStr, Field(max_length=8)]))
    assert gets_through(client, schema, "éé@bé.se")
    assert not gets_through(client, schema, "ééé@bé.se")


def test_a_label_of_punycode_gets_through_only_if_it_is_valid(client):
    chance, schema, taken = random.Random(0), JsonSchema(EMAIL), 0
    for _ in range(200):
        label = chance.choices("abnx09--", k=chance.randint(1, 8))
        label.insert(chance.randint(0, len(label)), chance.choice("ßàéñ÷ÿ"))
        address = f"a@xn--{''.join(label).encode('punycode').decode()}.de"
        if gets_through(client, schema, address):
            EMAIL.validate_python(address)
            taken += 1
    assert taken > 50


def test_pydantic_takes_each_letter_of_a_domain():
    characters = "".join(map(chr, range(0x80, 0x3400)))
    for each in re.findall(f"[{letters.left_to_right()}{letters.marks()}]", characters):
        EMAIL.validate_python(f"a@क{each}.de")
    for each in re.findall(f"[{letters.RIGHT_TO_LEFT}]", characters):
        EMAIL.validate_python(f"a@{each}.de")
    for each in re.findall(f"[{letters.RIGHT_TO_LEFT_MARKS}{letters.PERSIAN_DIGITS}]", characters):
        EMAIL.validate_python(f"a@ب{each}.de")


def walk(client, toy, schema, chance, opening, local, alphabet):
    """Writes a local part and then labels, each until the mask ends it or to a drawn length."""
    with toy.open(client, schema) as sequence:

        def write(pieces, most):
            for count in range(most):
                allowed = set(mask_tokens(client, sequence))
                choices = [each for each in toy.ids(*pieces) if each in allowed]
                if not choices:
                    return count
                sequence.append([chance.choice(choices)])
            return most

        sequence.append(toy.ids(*spell(f'"{opening}')))
        write(local, chance.choice([1, 1, 10, 40, 300]))
        write("a", 1 if sequence.text.endswith(".") else 0)
        write("@", 1)
        most = chance.choice([1, 5, 12, 18, 300, 300])
        while write(alphabet, most) and write(".", 1):
            pass
        while sequence.finish is None:
            assert any(write([each], 1) for each in (END, '"', ">", ".", "a", *alphabet))
        return sequence.text


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(ALPHABETS)))
def test_pydantic_takes_the_longest_addresses_that_get_through(client, seed):
    chance = random.Random(seed)
    codes = [chance.randint(*chance.choice(ALPHABETS[seed])) for _ in range(60)]
    alphabet = sorted(set(map(chr, codes)))
    toy = every_byte(*sorted(each for each in {*alphabet, *"".join(LOCALS)} if not each.isascii()))
    lengths = []
    for turn, (adapter, opening) in enumerate([(EMAIL, ""), (NAMED, "Zoë <"), (EMAIL, "")]):
        local = LOCALS[(seed + 2 * turn) % len(LOCALS)]
        text = walk(client, toy, JsonSchema(adapter), chance, opening, local, alphabet)
        adapter.validate_json(text)
        lengths.append(len(text))
    assert max(lengths) > 61
