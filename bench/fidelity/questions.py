"""Extraction and labelling questions. Each text is written from its right answer."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

import jsonschema

NAMES = ["Bob", "Marta", "Chen", "Amara", "Ivan", "Sofia", "Omar", "Keiko", "Lucas", "Nora"]
CITIES = ["Lima", "Oslo", "Cairo", "Tokyo", "Dublin", "Nairobi", "Quito", "Hanoi", "Zürich"]
FRUITS = ["apples", "pears", "plums", "figs", "grapes", "lemons", "cherries", "melons"]
TOPICS = {
    "sports": ["{} scored twice in the cup final.", "{} won the marathon in record time."],
    "business": ["{} sold the firm for a billion dollars.", "Shares in {}'s bank fell sharply."],
    "science": ["{} found a new particle in the lab.", "{} measured the orbit of a comet."],
    "politics": ["{} won a seat in parliament.", "Senator {} voted against the bill."],
}
SENTIMENTS = {
    "positive": ["The {} were wonderful.", "I loved the {}, and will buy more."],
    "negative": ["The {} were rotten.", "I hated the {}, and want my money back."],
}
STRING = {"type": "string"}
INTEGER = {"type": "integer"}


@dataclass
class Question:
    """The answer is JSON under `schema`, or else text that matches `regex`."""

    text: str
    task: str
    right: Any
    schema: dict[str, Any] | None = None
    regex: str = ""

    @property
    def prompt(self) -> str:
        return f"{self.text} {self.task}"

    @property
    def right_text(self) -> str:
        return json.dumps(self.right, ensure_ascii=False) if self.schema else str(self.right)

    def is_valid(self, answer: str) -> bool:
        """Required keys must be in the schema's order, as in every engine."""
        if self.schema is None:
            return re.fullmatch(self.regex, answer) is not None
        try:
            value = json.loads(answer)
            jsonschema.validate(value, self.schema, format_checker=jsonschema.FormatChecker())
        except (ValueError, jsonschema.ValidationError):
            return False
        required = self.schema.get("required", [])
        return not required or [key for key in value if key in required] == required

    def is_right(self, answer: str) -> bool:
        try:
            return bool((json.loads(answer) if self.schema else answer.strip()) == self.right)
        except ValueError:
            return False


def _record(
    text: str, right: dict[str, Any], properties: dict[str, Any], required: list[str]
) -> Question:
    """Asks for the keys in the order of `right`."""
    schema = {"type": "object", "properties": properties, "required": required}
    return Question(text, f"Give {', '.join(right)} as JSON.", right, schema)


def _person(random: Random) -> tuple[str, dict[str, Any]]:
    name, age, city = random.choice(NAMES), random.randint(18, 95), random.choice(CITIES)
    return f"{name} is {age} years old and lives in {city}.", {
        "name": name,
        "age": age,
        "city": city,
    }


def _labelled(random: Random, texts: dict[str, list[str]], words: list[str]) -> tuple[str, str]:
    label = random.choice(list(texts))
    return random.choice(texts[label]).format(random.choice(words)), label


def required_keys(random: Random) -> Question:
    text, right = _person(random)
    return _record(text, right, {"name": STRING, "age": INTEGER, "city": STRING}, list(right))


def optional_keys(random: Random) -> Question:
    text, facts = _person(random)
    right = dict(random.sample(list(facts.items()), 3))
    required = random.choice([[], ["name"]])
    return _record(text, right, {"name": STRING, "age": INTEGER, "city": STRING}, required)


def small_numbers(random: Random) -> Question:
    rate, epochs = f"{random.randint(1, 9)}e-{random.randint(3, 6)}", random.randint(2, 90)
    properties = {
        "rate": {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
        "epochs": {"type": "integer", "minimum": 1},
    }
    text = f"We trained at a rate of {rate} for {epochs} epochs."
    return _record(text, {"rate": float(rate), "epochs": epochs}, properties, list(properties))


def prices(random: Random) -> Question:
    item, price = random.choice(FRUITS), random.randint(100, 2000) / 100
    count = random.randint(2, 40)
    properties = {
        "item": STRING,
        "count": INTEGER,
        "price": {"type": "number", "minimum": 0, "maximum": 100},
    }
    text = f"The item is {item}, the count is {count:.{random.randint(0, 1)}f}, "
    right = {"item": item, "count": count, "price": price}
    return _record(f"{text}and the price is {price:.2f}.", right, properties, list(properties))


def dates(random: Random) -> Question:
    name = random.choice(NAMES)
    date = f"{random.randint(1990, 2030)}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"
    email = f"{name.lower()}@{random.choice(FRUITS)}.example.org"
    properties = {"date": STRING | {"format": "date"}, "email": STRING | {"format": "email"}}
    text = f"{name} wrote to us on {date} from {email}."
    return _record(text, {"date": date, "email": email}, properties, list(properties))


def lists(random: Random) -> Question:
    name, fruits = random.choice(NAMES), random.sample(FRUITS, random.randint(2, 4))
    properties = {"name": STRING, "fruits": {"type": "array", "items": STRING}}
    text = f"{name} bought {', '.join(fruits[:-1])} and {fruits[-1]}."
    return _record(text, {"name": name, "fruits": fruits}, properties, list(properties))


def age(random: Random) -> Question:
    text, facts = _person(random)
    return Question(text, f"How old is {facts['name']}? Give the number.", facts["age"], INTEGER)


def temperature(random: Random) -> Question:
    degrees = random.randint(-300, 400) / 10
    text = f"It is {degrees} degrees in {random.choice(CITIES)}."
    schema = {"type": "number", "minimum": -90, "maximum": 60}
    return Question(text, "How many degrees is it? Give the number.", degrees, schema)


def city(random: Random) -> Question:
    text, facts = _person(random)
    return Question(text, "Which city is it? Give its name.", facts["city"], regex="[A-Z][a-zü]+")


def topic(random: Random) -> Question:
    text, label = _labelled(random, TOPICS, NAMES)
    return Question(text, f"Is this about {' or '.join(TOPICS)}?", label, regex="|".join(TOPICS))


def sentiment(random: Random) -> Question:
    text, label = _labelled(random, SENTIMENTS, FRUITS)
    return Question(text, "Is this review positive or negative?", label, regex="|".join(SENTIMENTS))


Kind = Callable[[Random], Question]
RECORDS: list[Kind] = [required_keys, optional_keys, small_numbers, prices, dates, lists]
SCALARS: list[Kind] = [age, temperature, city, topic, sentiment]
