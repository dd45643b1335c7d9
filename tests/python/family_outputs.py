"""A turn with several calls, as each family of models writes it, and the message that it means."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from string import Template

import logitd
from decoding import END, every_byte, spell

REASONING, CONTENT = "Is 1 < 2?", "I will look."
CALLS = {
    "plan": {"city": 'Tromsø "S"', "days": 2},
    "now": {},
    "plan.trip-v2": {"seats": [True, False], "at": {"x": 1.5}},
}
PROPERTIES = {
    "city": {"type": "string"},
    "days": {"type": "integer"},
    "seats": {"type": "array", "items": {"type": "boolean"}},
    "at": {"type": "object", "properties": {"x": {"type": "number"}}},
}
CHOICES = ["auto", "required", {"type": "function", "function": {"name": "plan"}}]
M3 = "]<]minimax[>["
SPECIAL = re.compile(
    r"(<\|[^<>]*>|<\w+\|>|<｜[^<>]*｜>|｜DSML｜"
    r"|\]<\]minimax\[>\[|</?(?:think|tool_calls?|arg_\w+)(?::\w+)?>)"
)


def tools(strict=True):
    def function(name, keys):
        properties = {key: PROPERTIES[key] for key in keys}
        parameters = {"type": "object", "properties": properties, "required": list(keys)[:1]}
        return {"name": name, "parameters": parameters, "strict": strict}

    return [{"type": "function", "function": function(*call)} for call in CALLS.items()]


def as_json(value):
    return json.dumps(value, ensure_ascii=False)


def parameters(template, separator=""):
    """Strings are bare, and other values are JSON."""
    kinds = {str: "string", int: "number", list: "array", dict: "object"}

    def parameter(key, value):
        is_string = isinstance(value, str)
        text = value if is_string else as_json(value)
        return template.format(key, text, kind=kinds[type(value)], is_string=as_json(is_string))

    return lambda arguments: separator.join(parameter(*each) for each in arguments.items())


def as_minimax_m3(value):
    if not isinstance(value, dict | list):
        return value if isinstance(value, str) else as_json(value)
    members = value.items() if isinstance(value, dict) else [("item", each) for each in value]
    return "".join(f"{M3}<{key}>{as_minimax_m3(each)}{M3}</{key}>" for key, each in members)


def as_cohere(value):
    if not isinstance(value, dict | list):
        return value if isinstance(value, str) else as_json(value)
    kinds = {str: "raw", list: "list", dict: "dict"}
    names = [f' name="{key}"' if isinstance(value, dict) else "" for key in value]
    values = value.values() if isinstance(value, dict) else value
    return "".join(
        f'<cofl:value{name} type="{kinds.get(type(each), "json")}">{as_cohere(each)}</cofl:value>'
        for name, each in zip(names, values, strict=True)
    )


def as_gemma(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{as_gemma(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_gemma, value)) + "]"
    return f'<|"|>{value}<|"|>' if isinstance(value, str) else as_json(value)


@dataclass(frozen=True)
class Family:
    call: str
    arguments: Callable = as_json
    calls: str = "{}"
    separator: str = ""
    thought: str = "{}</think>"
    """Without a place for the reasoning, the family's tag has none."""
    no_thought: str = ""
    content: str = "{}"
    no_content: str = ""
    most_calls: int = len(CALLS)

    def turn(self, choice, reasons):
        """The text, and the reasoning, content and calls that it holds."""
        calls = list(CALLS.items())[: self.most_calls if isinstance(choice, str) else 1]
        reasoning = REASONING if reasons and "{}" in self.thought else ""
        content = CONTENT if choice == "auto" else ""
        spelt = [
            Template(self.call).substitute(name=name, index=i, arguments=self.arguments(arguments))
            for i, (name, arguments) in enumerate(calls)
        ]
        text = self.thought.format(reasoning) if reasons else self.no_thought
        text += self.content.format(content) if content else self.no_content
        return text + self.calls.format(self.separator.join(spelt)), (reasoning, content, calls)


def deepseek_xml(block, space=""):
    mark = "｜DSML｜" + space
    return Family(
        f'<{mark}invoke name="$name">\n$arguments\n</{mark}invoke>\n',
        parameters(
            f'<{mark}parameter name="{{}}" string="{{is_string}}">{{}}</{mark}parameter>', "\n"
        ),
        f"\n\n<{mark}{block}>\n{{}}</{mark}{block}>",
    )


def hy_v4(suffix):
    key, value = f"arg_key{suffix}", f"arg_value{suffix}"
    return Family(
        f"<tool_call{suffix}>$name$arguments</tool_call{suffix}>",
        parameters(f"<{key}>{{}}</{key}><{value}>{{}}</{value}>"),
        f"<tool_calls{suffix}>{{}}</tool_calls{suffix}>",
        thought=f"{{}}</think{suffix}>",
    )


def plamo(part, text):
    return f"<|plamo:begin_tool_{part}:plamo|>{text}<|plamo:end_tool_{part}:plamo|>"


HERMES_JSON = '{"name": "$name", "arguments": $arguments}'
DEEPSEEK_CALLS = "<｜tool▁calls▁begin｜>{}<｜tool▁calls▁end｜>"
QWEN = Family(f"<tool_call>\n{HERMES_JSON}\n</tool_call>", separator="\n", thought="{}</think>\n\n")
QWEN_XML = replace(
    QWEN,
    call="<tool_call>\n<function=$name>\n$arguments\n</function>\n</tool_call>",
    arguments=parameters("<parameter={}>\n{}\n</parameter>", "\n"),
)

XGRAMMAR = {
    "llama": Family('{"name": "$name", "parameters": $arguments}', thought=""),
    "kimi": Family(
        "<|tool_call_begin|>functions.$name:$index<|tool_call_argument_begin|>$arguments"
        "<|tool_call_end|>",
        calls="<|tool_calls_section_begin|>{}<|tool_calls_section_end|>",
    ),
    "kimi_k3": Family(
        '<|open|>call tool="$name" index="$index"<|sep|>$arguments<|close|>call<|sep|>',
        parameters('<|open|>argument key="{}" type="{kind}"<|sep|>{}<|close|>argument<|sep|>'),
        "<|close|>response<|sep|><|open|>tools<|sep|>{}<|close|>tools<|sep|><|close|>message<|sep|>",
        thought="{}<|close|>think<|sep|><|open|>response<|sep|>",
    ),
    "deepseek_r1": Family(
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>$name\n```json\n$arguments\n```<｜tool▁call▁end｜>",
        calls=DEEPSEEK_CALLS,
        separator="\n",
    ),
    "deepseek_v3_1": Family(
        "<｜tool▁call▁begin｜>$name<｜tool▁sep｜>$arguments<｜tool▁call▁end｜>",
        calls=DEEPSEEK_CALLS,
    ),
    "deepseek_v3_2": deepseek_xml("function_calls"),
    "deepseek_v4": deepseek_xml("tool_calls"),
    "deepseek_v4_1": deepseek_xml("calls", space=" "),
    "qwen_3": QWEN,
    "qwen_3_5": QWEN_XML,
    "qwen_3_coder": QWEN_XML,
    "mimo": Family(
        "<tool_call><function=$name>$arguments</function></tool_call>",
        parameters("<parameter={}>{}</parameter>"),
        thought="<think>{}</think>",
    ),
    "harmony": Family(
        " to=functions.$name<|channel|>commentary <|constrain|>json<|message|>$arguments<|call|>",
        separator="<|start|>assistant",
        thought="<|channel|>analysis<|message|>{}<|end|><|start|>assistant",
        content="<|channel|>final<|message|>{}<|end|><|start|>assistant",
    ),
    "minimax": Family(
        '<invoke name="$name">\n$arguments</invoke>\n',
        parameters('<parameter name="{}">{}</parameter>\n'),
        "\n<minimax:tool_call>\n{}</minimax:tool_call>",
        thought="{}</think>\n\n",
        no_thought="\n</think>\n\n\n\n",
    ),
    "minimax_m3": Family(
        f'{M3}<invoke name="$name">$arguments{M3}</invoke>\n',
        as_minimax_m3,
        f"{M3}<tool_call>\n{{}}{M3}</tool_call>",
        thought="{}</mm:think>",
    ),
    "glm_4_7": replace(hy_v4(""), calls="{}"),
    "gemma_4": Family(
        "<|tool_call>call:$name$arguments<tool_call|>",
        as_gemma,
        thought="<|channel>thought\n{}<channel|>",
    ),
    "cohere": Family(
        '<cofl:tool_call id="$index" name="$name">$arguments</cofl:tool_call>',
        as_cohere,
        "<cofl:tool_calls>{}</cofl:tool_calls>",
        thought="{}<|END_THINKING|>",
    ),
    "exaone": replace(QWEN, call=f"<tool_call>{HERMES_JSON}</tool_call>"),
}

# Most of vLLM's tags start after the reasoning.
VLLM = {
    "hermes": replace(QWEN, separator="", thought=""),
    "longcat": Family(f"<longcat_tool_call>\n{HERMES_JSON}\n</longcat_tool_call>", thought=""),
    "minimax": replace(XGRAMMAR["minimax"], thought="", no_thought=""),
    "plamo3": Family(
        plamo(
            "request",
            plamo("name", "$name")
            + plamo("arguments", "<|plamo:constrain|>json<|plamo:msg|>$arguments"),
        ),
        calls=plamo("requests", "{}"),
        thought="",
    ),
    "ergo": Family('<ctrl3>{"name":"$name","arguments":$arguments}<ctrl4>', thought=""),
    "kimi_k3": replace(XGRAMMAR["kimi_k3"], thought="<|open|>response<|sep|>"),
    "hy_v4": hy_v4(""),
    "glm_4_7": XGRAMMAR["glm_4_7"],
    "harmony": replace(
        XGRAMMAR["harmony"],
        call="<|channel|>commentary to=functions.$name <|constrain|>json<|message|>$arguments",
        content="<|channel|>commentary<|message|>{}<|end|><|start|>assistant",
        most_calls=1,
    ),
}


def read(client, tag, text, has_special_markers):
    """The reasoning, content and calls, where markers are special tokens or are spelt in bytes."""
    special = {"<ctrl3>", "<ctrl4>", *(SPECIAL.findall(text) if has_special_markers else ())}
    chunks = re.split("(" + "|".join(map(re.escape, special)) + ")", text)
    pieces = [piece for each in chunks for piece in ([each] if each in special else spell(each))]
    toy = every_byte(special=sorted(special))
    with toy.open(client, logitd.from_structural_tag(tag)) as sequence:
        sequence.append(toy.ids(*pieces, END))
        reasoning, content, calls = sequence.message()
    return reasoning, content, [(call.name, json.loads(call.arguments)) for call in calls]


def check_messages(client, family, build):
    """`build` makes the tag for a tool choice, with or without reasoning."""
    for choice, reasons, has_special_markers in product(CHOICES, (True, False), (True, False)):
        text, expected = family.turn(choice, reasons)
        assert read(client, build(choice, reasons), text, has_special_markers) == expected, text
