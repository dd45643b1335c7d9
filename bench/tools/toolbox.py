"""Made-up tools, and what a model would write to call them."""

import json
import random
from collections.abc import Callable
from typing import Any, NamedTuple

WORDS = """
    account address amount author branch budget calendar channel city comment contact currency
    customer date device document email event file filter folder group image invoice issue item
    label language limit location message meeting name note order owner page path payment price
    priority product project query region report room schedule status subject task team ticket
    title topic unit user version weather
""".split()  # noqa: SIM905
VERBS = ["get", "list", "create", "update", "delete", "search", "send", "book"]
PROSE = "Let me look that up for you. I will need a few details first, so give me a moment.\n\n"

Json = dict[str, Any]


class Tool(NamedTuple):
    definition: Json
    arguments: Json


def phrase(rng: random.Random, words: int, gap: str = " ") -> str:
    return gap.join(rng.sample(WORDS, words))


def make_value(rng: random.Random, may_nest: bool) -> tuple[Json, Any]:
    """A schema and a value of it. As in real tools, about half are plain strings."""
    match rng.choice("sssssseeiinbaao" if may_nest else "ssseinb"):
        case "e":
            options = rng.sample(WORDS, rng.randint(2, 6))
            return {"type": "string", "enum": options}, rng.choice(options)
        case "i":
            return {"type": "integer", "minimum": 1, "maximum": rng.choice([50, 100, 1000])}, 42
        case "n":
            return {"type": ["number", "null"]}, round(rng.uniform(0, 500), 2)
        case "b":
            return {"type": "boolean"}, rng.random() < 0.5
        case "a":
            schema, value = make_value(rng, may_nest=False)
            return {"type": "array", "items": schema}, [value, value]
        case "o":
            return make_object(rng, may_nest=False)
        case _:
            return {"type": "string"}, phrase(rng, rng.randint(1, 9))


def make_object(rng: random.Random, may_nest: bool) -> tuple[Json, Json]:
    properties, values = {}, {}
    for _ in range(rng.randint(2, 6)):
        key = phrase(rng, 2, "_")
        schema, values[key] = make_value(rng, may_nest)
        properties[key] = {**schema, "description": f"The {phrase(rng, 6)}."}
    required = list(properties)[: rng.randint(1, 2)]
    given = {key: value for key, value in values.items() if key in required or rng.random() < 0.7}
    return {"type": "object", "properties": properties, "required": required}, given


def make_tool(rng: random.Random) -> Tool:
    parameters, arguments = make_object(rng, may_nest=True)
    name = f"{rng.choice(VERBS)}_{phrase(rng, 3, '_')}_{rng.randrange(100)}"
    function = {"name": name, "description": phrase(rng, 12), "parameters": parameters}
    return Tool({"type": "function", "function": function}, arguments)


def call_as_json(tool: Tool) -> str:
    call = {"name": tool.definition["function"]["name"], "arguments": tool.arguments}
    return f"<tool_call>\n{json.dumps(call)}\n</tool_call>"


def call_as_xml(tool: Tool) -> str:
    parameters = ""
    for key, value in tool.arguments.items():
        text = value if isinstance(value, str) else json.dumps(value)
        parameters += f"<parameter={key}>\n{text}\n</parameter>\n"
    name = tool.definition["function"]["name"]
    return f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>"


class Style(NamedTuple):
    family: str
    """XGrammar's name for the models that write so."""
    call: Callable[[Tool], str]

    def structural_tag(self, tools: list[Tool]) -> str:
        import xgrammar

        definitions = [tool.definition for tool in tools]
        tag = xgrammar.get_model_structural_tag(self.family, definitions, reasoning=False)
        return str(tag.model_dump_json())

    def answer(self, tools: list[Tool]) -> str:
        return PROSE + "\n".join(map(self.call, tools))


STYLES = {"JSON": Style("qwen_3", call_as_json), "XML": Style("qwen_3_coder", call_as_xml)}
