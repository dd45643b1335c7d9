"""Random texts in the languages of the sample grammars."""

import json
from collections.abc import Callable
from random import Random

WORDS = [
    "total",
    "count",
    "index",
    "name",
    "value",
    "price",
    "user",
    "order",
    "item",
    "size",
    "result",
    "buffer",
    "left",
    "right",
    "node",
    "status",
    "region",
    "created",
    "amount",
    "width",
]


class Writer:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed)

    def _some(self, write: Callable[[], str], separator: str, most: int = 3) -> str:
        return separator.join(write() for _ in range(self._random.randint(1, most)))

    def _pick(self, *options: str) -> str:
        return self._random.choice(options)

    def _name(self) -> str:
        return self._some(lambda: self._pick(*WORDS), "_", 2)

    def _phrase(self) -> str:
        return self._some(lambda: self._pick(*WORDS, "café", "東京"), " ", 8)

    def _number(self) -> str:
        return str(self._random.randrange(10 ** self._random.randint(1, 4)))

    def _nests(self, depth: int) -> bool:
        return depth > 0 and self._random.random() < 0.3

    def _value(self, depth: int) -> object:
        size = self._random.randint(1, 6)
        if self._nests(depth):
            return {self._name(): self._value(depth - 1) for _ in range(size)}
        if self._nests(depth):
            return [self._value(depth - 1) for _ in range(size)]
        return self._random.choice([self._phrase(), self._name(), int(self._number()), 0.25, None])

    def _sum(self, depth: int) -> str:
        def operand() -> str:
            if self._nests(depth):
                return f"{self._pick('', self._name())}({self._sum(depth - 1)})"
            return self._pick(self._name(), self._number())

        return self._some(operand, self._pick(" + ", " - ", " * ", " / "))

    def _block(self, depth: int, indent: str) -> str:
        inner = indent + "    "

        def statement() -> str:
            if self._nests(depth):
                test = f"{self._sum(1)} {self._pick('<', '==', '&&')} {self._sum(1)}"
                return f"{self._pick('if', 'while')} ({test}) {self._block(depth - 1, inner)}"
            return self._pick(
                f"int {self._name()} = {self._sum(3)};",
                f"{self._name()}->{self._name()}[{self._sum(1)}] += {self._sum(3)};",
                f'printf("{self._phrase()}\\n", {self._sum(2)}); // {self._phrase()}',
                f"return {self._sum(3)};",
            )

        lines = self._some(lambda: f"{inner}{statement()}\n", "", 6)
        return f"{{\n{lines}{indent}}}"

    def _query(self, depth: int) -> str:
        def test() -> str:
            if self._nests(depth):
                return f"{self._name()} IN ({self._query(depth - 1)})"
            text = f"'{self._phrase()}'"
            return f"{self._name()}.{self._name()} = {self._pick(self._number(), text)}"

        column = f"sum({self._name()} * {self._number()}) AS {self._name()}"
        return (
            f"SELECT {self._some(self._name, ', ', 6)}, {column}\nFROM {self._name()}"
            + self._pick("", f"\nJOIN {self._name()} ON {test()}")
            + f"\nWHERE {self._some(test, ' AND ', 4)}"
            + self._pick("", f"\nORDER BY {self._name()} DESC LIMIT {self._number()}")
        )

    def json(self, count: int) -> str:
        values = [self._value(5) for _ in range(count)]
        return json.dumps(values, indent=2, ensure_ascii=False)

    def arithmetic(self, count: int) -> str:
        return f"total = {' + '.join(self._sum(4) for _ in range(count))}\n"

    def program(self, count: int) -> str:
        return "".join(
            f"int {self._name()}(char *{self._name()}) {self._block(4, '')}\n\n"
            for _ in range(count)
        )

    def query(self, count: int) -> str:
        return "".join(f"{self._query(3)};\n" for _ in range(count))


# Each text has about 10,000 tokens.
TEXTS: dict[str, Callable[[], str]] = {
    "json": lambda: Writer(1).json(35),
    "arithmetic": lambda: Writer(2).arithmetic(800),
    "program": lambda: Writer(3).program(25),
    "query": lambda: Writer(4).query(55),
}
