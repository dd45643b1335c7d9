"""The requests of each row: a constraint, and the tokens of an answer that it allows."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from corpus import Vocabulary
from texts import Writer
from toolbox import PROSE, STYLES, Style, Tool, make_tool

GRAMMARS = Path(__file__).parents[2] / "tests/mask/fuzz/seeds/lark"
# How many sets of each size are timed.
SETS = {5: 20, 100: 4, 1000: 1}
LARK_REQUESTS = 10
CALLS_AN_ANSWER = 3
# Each text has some hundreds of tokens.
TEXTS: dict[str, Callable[[Writer], str]] = {
    "json": lambda writer: writer.json(3),
    "arithmetic": lambda writer: writer.arithmetic(40),
    "program": lambda writer: writer.program(2),
    "query": lambda writer: writer.query(3),
}

Encode = Callable[[str], list[int]]


class Request(NamedTuple):
    constraint: str
    tokens: list[int]


class Row(NamedTuple):
    title: str
    tools: int
    requests: list[Request]


def tag_requests(style: Style, title: str, size: int, encode: Encode, end: int) -> list[Request]:
    """By turns, a request with tools that are all new, and the same with one of them changed."""
    rng = random.Random(title)

    def request(tools: list[Tool]) -> Request:
        called = rng.sample(tools, CALLS_AN_ANSWER)
        return Request(style.structural_tag(tools), [*encode(style.answer(called)), end])

    requests = []
    for _ in range(SETS[size]):
        tools = [make_tool(rng) for _ in range(size)]
        changed = tools.copy()
        changed[rng.randrange(size)] = make_tool(rng)
        requests += [request(tools), request(changed)]
    return requests


def tag_rows(vocabulary: Vocabulary, wanted: Callable[[str], bool]) -> Iterator[Row]:
    encode = vocabulary.encoder()
    for name, style in STYLES.items():
        for size in SETS:
            if wanted(title := f"{size:,} tools, {name}"):
                requests = tag_requests(style, title, size, encode, vocabulary.end_token)
                yield Row(title, size, requests)


def language_request(name: str, seed: int, encode: Encode) -> Request:
    """The comment keeps an engine from finding the grammar compiled."""
    grammar = (GRAMMARS / f"{name}.lark").read_text("utf-8")
    return Request(f"{grammar}// {seed}\n", encode(TEXTS[name](Writer(seed))))


def tools_request(size: int, seed: int, encode: Encode, special: int | None) -> Request:
    """Prose and then calls, marked by special tokens as Mistral's are, or else by text."""
    rng = random.Random(f"{size} {seed} {special}")
    tools = [make_tool(rng) for _ in range(size)]
    functions = [tool.definition["function"] for tool in tools]
    begin, middle = (f"<[{special}]>", f"<[{special + 1}]>") if special else ("head", '">"')
    end = "" if special else ' "</function>"'
    calls = "\n  | ".join(
        f'{begin} "{each["name"]}" {middle} %json {json.dumps(each["parameters"])}{end}'
        for each in functions
    )
    start = "TEXT call*" if special else 'call* TEXT\nhead[lazy]: TEXT "<function="'
    pairs = [
        (tool.definition["function"]["name"], json.dumps(tool.arguments))
        for tool in rng.sample(tools, CALLS_AN_ANSWER)
    ]
    if special:
        tokens = encode(PROSE)
        for name, arguments in pairs:
            tokens += [special, *encode(name), special + 1, *encode(arguments)]
    else:
        tokens = encode(PROSE + "".join(f"<function={n}>{a}</function>\n" for n, a in pairs))
    return Request(f"start: {start}\ncall: {calls}\nTEXT: /(.|\\n)*/\n", tokens)


def lark_rows(vocabulary: Vocabulary, wanted: Callable[[str], bool]) -> Iterator[Row]:
    encode = vocabulary.encoder()
    seeds = range(LARK_REQUESTS)
    for name in TEXTS:
        if wanted(title := f"Lark, {name}"):
            yield Row(title, 0, [language_request(name, seed, encode) for seed in seeds])
    for size in (5, 100):
        for marker, special in (("tokens", vocabulary.end_token + 1), ("text", None)):
            if wanted(title := f"Lark, {size} tools marked by {marker}"):
                yield Row(
                    title, size, [tools_request(size, seed, encode, special) for seed in seeds]
                )
