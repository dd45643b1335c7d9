"""A text that is itself a pattern gets through if people write it so, and only if it compiles."""

import json
import random
import re
import subprocess
import sys
import types
import warnings

import pytest
from pydantic import TypeAdapter

from decoding import gets_through
from logitd import JsonSchema
from logitd._pydantic import strings

pytestmark = pytest.mark.service_only

SHARED = [
    r"^[a-zA-Z0-9_.+-]+@[a-zA-Z0-9-]+\.[a-zA-Z0-9-.]+$",
    r"^(?=.*[A-Z])(?=.*[!-/:-@\[-`{-~])[ -~]{12,64}$",
    r"^\+?[2-9]\d{2}\-\d{10,15}\ \#\d{250,1000}$",
    r"[\u4e00-\u9FA5\u0410-\u044f\x20-\x7E\x00-\u00ff]|[а-яА-ЯёÀ-ÿぁ-ん一-龥]",
    r"[\w\.-_@-Z\\-_\x20-~ -\x7e!-\/\0][^\0]",
    r"^(?!.*(.)\1)[٠-٩अ-हㄱ-ㅎ]{,3}$",
    r"(?<!\d)(?<=\$)\d+",
    r"\b(\w+)\s+\1\b",
    r"(['`])(?:(?!\1).)*\1(a)(b)\3",
    r"\$\{[^}]+}|{{\s*\w+}}|\[a]",
    "(" * 16 + "a" + ")+" * 16,
    r"[\0\t\u00C0-ÿ\u0020-~ą-ż①-⑳À-\u017f][--/]",
    r"(?<=Mr\.|Ms\.) (a(b))((c)(d))\5\4 = {$|{",
]
JAVASCRIPT = [
    r"(?<major>\d+)\.(?<minor>\d+)",
    r"(?<=a+|b)\cA[^][]",
    r"[\w-.\p{L}-]\P{Script=Han}",
    r"a(?<quote>['`])(?:(?!\k<quote>).)*\k<quote>",
    r"(?<a>x)((?<b>y)\k<a>)\k<b>\u{1F600}",
]
PYTHON = [
    r"(?P<major>\d+)\.(?P<minor>\d+)",
    r"(?i)\Aa(?s:.)\Z",
    r"(a)(['b])c\2\1",
    r"[^]][]a][\xa1-\U0010FFFF\U0001F600-\U0001f64f]",
    r"(?P<tag>a)(b|(?P=tag))+",
    r"((?P<a>x)(?P<b>y)(?P=a))(?P=b)(?(a)c|d)(<)?e(?(4)>)",
    r"(?i)(?s)(?#a (comment)(?a:\w)(?-i:b)[\041-\071\177😀-🙏]\101",
    "(?x) (?P<sign> [-+]? )  # a sign (or none\n \\d+ [ #]  # digits",
    *([r"(?>a|b)c++d{2,}+"] if sys.version_info >= (3, 11) else []),
]
PARTS = re.findall(
    r"\S+",
    r"""( ( ) ) ) (?: (?= (?<! (?<a> (?<ab> (?P<a> (?P<ab> (?i) [ [ [^ ] ] - - - ^ $ | . *
    + ? { } , {2} {10,9} {19,21} {3,} {21,19} a z 0 9 A _ ! я а 😀 \ \1 \2 \0 \d \w \b
    \x41 \x7e \u0410 \u040F \p{L} \- \] \[ \t \r a-z 9-0 [a-f] \k<a> \k<ab> (?P=a) (?P=ab)
    \U0010FFFF \. \\ ~ \U0001F600 {,3} (?<1> (?P<1> (?# (?(1) (?(a) (?> (?<= (?x) (?a) (?u:
    # \3 \101 \047 7 -- \u{1F600} ą""",
)


def compile_in_javascript(patterns):
    script = """for (const pattern of JSON.parse(fs.readFileSync(0)))
        try { new RegExp(pattern); console.log(1) } catch { console.log(0) }"""
    lines = subprocess.check_output(["node", "-e", script], input=json.dumps(patterns), text=True)
    return [line == "1" for line in lines.split()]


def compile_in_python(patterns):
    def compiles(pattern):
        try:
            return re.compile(pattern) is not None
        except re.error:
            return False

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [compiles(each) for each in patterns]


DIALECTS = [
    (JsonSchema({"type": "string", "format": "regex"}), compile_in_javascript, JAVASCRIPT),
    (JsonSchema(TypeAdapter(re.Pattern)), compile_in_python, PYTHON),
]


@pytest.mark.parametrize(("schema", "compiles", "own"), DIALECTS)
def test_what_people_write_gets_through(client, schema, compiles, own):
    assert all(compiles(SHARED + own))
    assert [each for each in SHARED + own if not gets_through(client, schema, each)] == []


@pytest.mark.parametrize(("schema", "compiles", "own"), DIALECTS)
def test_a_mistake_does_not(client, schema, compiles, own):
    chance = random.Random(0)
    shapes = ["{}", "{}", "[{}]", "(a){}", "(?<a>a)({})", "(?P<a>a){})", "(?P<a>a){}", "(?x){} \n"]
    patterns = [
        chance.choice(shapes).format("".join(chance.choices(PARTS, k=chance.randint(1, 5))))
        for _ in range(1500)
    ]
    patterns += [each.replace("minor", "major") for each in own]
    verdicts = [gets_through(client, schema, each) for each in patterns]
    wrong = zip(patterns, verdicts, compiles(patterns), strict=True)
    assert [pattern for pattern, is_taken, is_valid in wrong if is_taken and not is_valid] == []
    assert sum(verdicts) > 300


def test_other_keywords_take_nothing_else_away(client):
    schema = {"type": "string", "format": "regex", "pattern": "^/.+/$", "not": {"pattern": " "}}
    assert gets_through(client, JsonSchema(schema), r"/(?<n>\d{10,15})\k<n>/")
    assert not gets_through(client, JsonSchema(schema), r"/\d{15,10}/")


def test_an_older_python_gets_nothing_atomic(client, monkeypatch):
    monkeypatch.setattr(strings, "sys", types.SimpleNamespace(version_info=(3, 10)))
    schema = JsonSchema(TypeAdapter(re.Pattern))
    assert gets_through(client, schema, r"\++[*+]+\(?>")
    assert not any(gets_through(client, schema, each) for each in ("a++", "(?>a)", "[a]{2}+"))
