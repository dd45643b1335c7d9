"""Tools, and the message that a sequence gives."""

import asyncio
import json
import re
from decimal import Decimal

import jsonschema
import numpy as np
import pydantic
import pytest

import logitd
from decoding import END, every_byte, refused, spell
from fleet import Fleet
from logitd import Message, Reasoning, ToolCall, Tools, from_structural_tag
from structural_tags import ANY, DIGITS, TOOLS, of, sequence, tag, text, token

SPECIAL = ["<|channel|>", "<|message|>", "<|end|>", "<|start|>", "<|constrain|>", "<|python_tag|>"]
SPECIAL += ["<|open|>", "<|close|>", "<|sep|>", '<|"|>']
ENDS = [END, "<|call|>", "<|return|>"]
WORDS = ["<tool_call>", "<think>", "</think>", "</parameter>", "í"]
TOY = every_byte(*WORDS, special=SPECIAL, eos=ENDS)
MARKER = re.compile("(" + "|".join(map(re.escape, [*SPECIAL, *ENDS, *WORDS])) + ")")

CITY = {"properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": CITY}}
CLOCK = {"type": "function", "name": "time/now"}
OSLO = ToolCall("weather", '{"city":"Oslo","days":2}')
NOW = ToolCall("time/now", "{}")


def hermes(call):
    return f'<tool_call>\n{{"name": "{call.name}", "arguments": {call.arguments}}}\n</tool_call>'


def tokens_of(output):
    chunks = enumerate(MARKER.split(output))
    return TOY.ids(
        *(piece for i, chunk in chunks for piece in ([chunk] if i % 2 else spell(chunk)))
    )


def message_of(client, constraint, output, **options):
    """None if the output does not fit."""
    with TOY.open(client, constraint, **options) as opened:
        opened.wait()
        try:
            opened.append(tokens_of(output))
            if opened.finish is None:
                opened.append(TOY.ids(END))
        except logitd.Error as error:
            if error.code.name != "TOKEN_REJECTED":
                raise
            return None
        return opened.message()


@pytest.mark.parametrize(
    ("format", "output", "expected"),
    [
        ("hermes", "Hello.\n", Message("", "Hello.\n", [])),
        ("hermes", f"Wait.\n{hermes(OSLO)}\n{hermes(NOW)}", Message("", "Wait.", [OSLO, NOW])),
        ("qwen3", f"<think>Hmm.</think>\n\n{hermes(OSLO)}", Message("Hmm.", "", [OSLO])),
        ("qwen3", f"{hermes(NOW)}", Message("", "", [NOW])),
        ("qwen3", "<think><tool_call></think>\n\nNo.", Message("<tool_call>", "No.", [])),
        (
            "llama3",
            f'<|python_tag|>{{"name": "weather", "parameters": {OSLO.arguments}}}; '
            '{"name": "time/now", "parameters": {}}',
            Message("", "", [OSLO, NOW]),
        ),
        ("llama3", '{"name": "time/now", "arguments": {}}', Message("", "", [NOW])),
        (
            "Qwen3-Coder",
            "So.\n\n<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</parameter>\n"
            "<parameter=days>\n2\n</parameter>\n</function>\n</tool_call>\n"
            "<tool_call>\n<function=time/now>\n</function>\n</tool_call>",
            Message("", "So.", [OSLO, NOW]),
        ),
        (
            "harmony",
            "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>commentary "
            f"to=functions.weather <|constrain|>json<|message|>{OSLO.arguments}<|call|>",
            Message("Hmm.", "", [OSLO]),
        ),
        (
            "harmony",
            " to=functions.time/now<|channel|>commentary json<|message|>{}<|call|>",
            Message("", "", [NOW]),
        ),
        ("harmony", "<|channel|>final<|message|>Hi.<|return|>", Message("", "Hi.", [])),
        (
            "harmony",
            "<|channel|>commentary<|message|>So. <|end|><|start|>assistant"
            "<|channel|>final<|message|>Hi.<|return|>",
            Message("", "So. Hi.", []),
        ),
        (
            "harmony",
            "<|channel|>analysis to=functions.time/now code<|message|>{}<|call|>",
            Message("", "", [NOW]),
        ),
    ],
)
def test_each_family_gives_its_message(client, format, output, expected):
    assert message_of(client, Tools([WEATHER, CLOCK], format=format), output) == expected


OUTPUTS = {
    "prose": "Hi.",
    "json": "{}",
    "weather": hermes(OSLO),
    "time": hermes(NOW),
    "both": hermes(OSLO) + "\n" + hermes(NOW),
    "prose and call": "Hi. " + hermes(NOW),
    "unknown": hermes(ToolCall("other", "{}")),
    "invalid": hermes(ToolCall("weather", '{"days":"2"}')),
}
ONLY_CLOCK = {"mode": "required", "tools": [{"type": "function", "function": {"name": "time/now"}}]}
JSON_SCHEMA = {"type": "json_schema", "json_schema": {"name": "any", "schema": {"const": {}}}}


@pytest.mark.parametrize(
    ("request_", "allowed"),
    [
        ({}, "prose, json, weather, time, both, prose and call"),
        ({"parallel_tool_calls": False}, "prose, json, weather, time, prose and call"),
        ({"tool_choice": "none"}, "prose, json"),
        ({"tool_choice": "required"}, "weather, time, both"),
        ({"tool_choice": "required", "parallel_tool_calls": False}, "weather, time"),
        ({"tool_choice": {"type": "function", "function": {"name": "weather"}}}, "weather"),
        ({"tool_choice": {"type": "function", "name": "weather"}}, "weather"),
        ({"tool_choice": {"type": "allowed_tools", "allowed_tools": ONLY_CLOCK}}, "time"),
        ({"response_format": JSON_SCHEMA}, "json, weather, time, both"),
        ({"response_format": {"type": "json_object"}, "tool_choice": "none"}, "json"),
    ],
)
def test_a_request_decides_what_may_come(client, request_, allowed):
    constraint = Tools([WEATHER, CLOCK], **request_)
    fitting = [name for name, each in OUTPUTS.items() if message_of(client, constraint, each)]
    assert ", ".join(fitting) == allowed


@pytest.mark.parametrize("format", ["hermes", "qwen3", "llama3", "qwen3_coder", "harmony"])
def test_the_calls_of_random_walks_validate(client, format):
    # Keys of a walk's own making, and a search for a pattern, would keep it from finishing.
    schemas = json.dumps(TOOLS).replace('"properties"', '"additionalProperties":false,"properties"')
    schemas = json.loads(schemas.replace("[A-C]{2}-[0-9]", "^[A-C]{2}$"))
    tools = [{"name": name, "parameters": schema} for name, schema in schemas.items()]
    constraint = Tools(tools, format=format, tool_choice="required")
    walks = [
        TOY.open(client, constraint, temperature=1, seed=i, max_tokens=1500) for i in range(12)
    ]
    logits = np.zeros((len(walks), len(TOY.pieces)), np.float32)
    logits[:, TOY.ids(*ENDS, "<|end|>", "</think>", "</parameter>", *'"}],')] = 5
    while running := [each for each in walks if each.finish is None]:
        assert not any(result.error for result in client.step(running, logits[: len(running)]))
    for walk in walks:
        calls = walk.message().tool_calls
        assert calls
        for call in calls:
            jsonschema.validate(json.loads(call.arguments), schemas[call.name])


def test_a_custom_tool_takes_its_text_as_input(client):
    grammar = {"type": "grammar", "grammar": {"syntax": "regex", "definition": "[0-9]+"}}
    constraint = Tools([{"type": "custom", "custom": {"name": "dial", "format": grammar}}])
    assert message_of(client, constraint, hermes(ToolCall("dial", '{"input":"112"}')))
    assert not message_of(client, constraint, hermes(ToolCall("dial", '{"input":"112!"}')))


def custom(name, definition, syntax="lark"):
    form = {"type": "grammar", "syntax": syntax, "definition": definition}
    return {"type": "custom", "name": name, "format": form}


PATCH = custom("patch", 'start: "@@\\n" line+ | /[0-9]*/\nline: /[+-].*/ "\\n"')
INPUT_CALLS = {
    "hermes": lambda text: hermes(ToolCall("patch", json.dumps({"input": text}))),
    "llama3": lambda text: json.dumps({"name": "patch", "parameters": {"input": text}}),
    "qwen3_coder": lambda text: (
        f"<tool_call>\n<function=patch>\n<parameter=input>\n{text}\n</parameter>\n"
        "</function>\n</tool_call>"
    ),
    "harmony": lambda text: (
        f"<|channel|>commentary to=functions.patch<|message|>{json.dumps({'input': text})}<|call|>"
    ),
}


@pytest.mark.parametrize("format", INPUT_CALLS)
def test_a_custom_tool_keeps_to_its_lark_grammar(client, format):
    constraint, write = Tools([WEATHER, PATCH], format), INPUT_CALLS[format]
    for given in ['@@\n-say("é")\n+\tsay("😊\\n")\n', "12", ""]:
        (call,) = message_of(client, constraint, write(given)).tool_calls
        assert (call.name, json.loads(call.arguments)) == ("patch", {"input": given})
    assert not message_of(client, constraint, write("@@\nsay\n"))


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"(.+\n)+", "a\r\nb\n", "a\n\n"),
        (r"^/\w+\/[/]\\/$", "/é//\\/", "/é/"),
        (r"<.*?>", "<a><b>", "<a"),
        (r"(?i)a.*?", "Abc", "b"),
    ],
)
def test_a_custom_tools_regex_matches_its_whole_input(client, pattern, matching, other):
    constraint, write = Tools([custom("patch", pattern, "regex")]), INPUT_CALLS["hermes"]
    assert message_of(client, constraint, write(matching))
    assert not message_of(client, constraint, write(other))


LAYOUTS = [{}, {"separators": (",", ":")}, *({"indent": each} for each in (0, 3, 8, "\t"))]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", [{}, {"type": "function"}])
@pytest.mark.parametrize("parallel", [False, True])
def test_bare_json_is_a_call_if_it_is_tagged_or_names_a_tool(client, layout, kind, parallel):
    constraint = Tools([WEATHER, CLOCK], "llama3", parallel_tool_calls=parallel)

    def write(name, **parameters):
        return json.dumps({**kind, "name": name, "parameters": parameters}, **layout)

    example = f"Like [{write('weather2')}], or:\n```json\n{write(5)}\n```"
    for prose in ("", "Wait.", example):
        output = f"{prose}\n{write('time/now')}".lstrip()
        assert message_of(client, constraint, output) == Message("", prose, [NOW])
        assert not message_of(client, constraint, f"{prose} {write('weather', days='2')}")
    assert message_of(client, constraint, example) == Message("", example, [])
    assert not message_of(client, constraint, "<|python_tag|>" + write("weather2"))


@pytest.mark.parametrize("parallel", [False, True])
def test_prose_may_show_any_other_json(client, parallel):
    constraint = Tools([WEATHER], "llama3", parallel_tool_calls=parallel)
    for prose in (
        f"It is {json.dumps(WEATHER)}, or {json.dumps(WEATHER, indent=2)}.",
        'Steps: [{"name": "weather", "status": "done"}]',
        'It starts with `{"name": "` and the name.',
        'So {"name": "weather"',
        """curl -d '{"name": "Bob"}' url""",
        '例{"name": [{"name": 1}, {{"name": ""}}]}',
        '{"name": "Bob", "age": 3}',
        json.dumps(WEATHER),
        *("", " \n", "{", "f() {\n", 'So {"na'),
    ):
        assert message_of(client, constraint, prose) == Message("", prose, [])
    call = '{"name": "weather", "parameters": {}}'
    assert message_of(client, constraint, f"{call}\n").tool_calls == [ToolCall("weather", "{}")]
    assert bool(message_of(client, constraint, f"{call} {{")) == parallel


@pytest.mark.parametrize("parallel", [False, True])
def test_walks_through_prose_full_of_braces_finish_with_valid_calls(client, parallel):
    pieces = ["{", "}", " ", '"name": "', 'weather", "parameters": ', '{"days": ', "2", '"']
    toy = every_byte(*(each for each in pieces if len(each) > 1), special=SPECIAL)
    constraint = Tools([WEATHER], "llama3", parallel_tool_calls=parallel)
    logits = np.zeros((1, len(toy.pieces)), np.float32)
    logits[0, toy.ids(*pieces)] = 8
    calls = []
    for seed in range(12):
        with toy.open(
            client, constraint, temperature=1, seed=seed, must_finish=True, max_tokens=60
        ) as walk:
            while walk.finish is None:
                assert client.step([walk], logits)[0].error is None
            assert walk.matches
            calls += walk.message().tool_calls
    assert calls
    for call in calls:
        jsonschema.validate(json.loads(call.arguments), CITY)


@pytest.mark.parametrize("parallel", [False, True])
def test_an_optional_thought_is_never_read_as_llamas_prose(client, parallel):
    tools = Tools([WEATHER], "llama3", parallel_tool_calls=parallel)
    constraint = Reasoning(tools, begin="<think>", optional=True, budget=4)
    assert message_of(client, constraint, "<think>So</think>Hi") == Message("So", "Hi", [])
    assert not message_of(client, constraint, "<think>Far too long</think>Hi")


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("before", ["{", "if (x) {\n", 'So {"name": {{', "{ <|python_tag|>\n"])
def test_a_brace_hides_no_call(client, parallel, before):
    constraint = Tools([WEATHER], "llama3", parallel_tool_calls=parallel)
    call = '{"name": "weather", "parameters": {"days": 2}}'
    assert len(message_of(client, constraint, before + call).tool_calls) == 1
    assert not message_of(client, constraint, before + call.replace("2", '"2"'))


@pytest.mark.parametrize(
    ("gap", "content"), [("\n\n    ", "    x"), (" ", "x"), (" \n \n", "x"), ("\n\t", "\tx")]
)
def test_an_answer_keeps_the_indent_of_its_first_line(client, gap, content):
    message = message_of(client, Tools([WEATHER], "qwen3"), f"<think>Hmm.</think>{gap}x")
    assert message == Message("Hmm.", content, [])


@pytest.mark.parametrize("strict", [False, True])
def test_a_response_format_is_read_as_a_tools_parameters_are(client, strict):
    schema = {"type": "object", "properties": {"n": {"type": "string", "nullable": True}}}
    form = {"type": "json_schema", "json_schema": {"schema": schema, "strict": strict}}
    constraint = Tools([], response_format=form)
    assert message_of(client, constraint, '{"n": null}')
    assert (message_of(client, constraint, '{"z": 1}') is None) == strict


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        (custom("sql", "start: query"), 'the tool "sql": line 1, column 8'),
        ({"name": "f", "parameters": {"required": 1}}, 'the tool "f": "required"'),
    ],
)
def test_a_refusal_names_the_tool(client, tool, words):
    with refused("INVALID_ARGUMENT", words):
        TOY.open(client, Tools([CLOCK, tool])).wait()


def qwen_coder(value):
    parameter = f"<parameter=a>\n{value}\n</parameter>"
    return f"<tool_call>\n<function=set>\n{parameter}\n</function>\n</tool_call>"


@pytest.mark.parametrize("value", [True, False, None])
def test_qwen_may_write_a_value_as_python_does_but_not_in_a_structural_tag(client, value):
    schema = {"properties": {"a": {"type": ["boolean", "null"]}}}
    tools = Tools([{"name": "set", "parameters": schema}], "qwen3_coder")
    (call,) = message_of(client, tools, qwen_coder(value)).tool_calls
    assert json.loads(call.arguments)["a"] is value
    arguments = of("json_schema", json_schema=schema, style="qwen_xml")
    format = tag("<tool_call>\n<function=set>", arguments, "</function>\n</tool_call>")
    structural = from_structural_tag(of("structural_tag", format=format))
    assert message_of(client, structural, qwen_coder(json.dumps(value))).tool_calls == [call]
    assert message_of(client, structural, qwen_coder(value)) is None


def qwen_call(**arguments):
    members = (f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items())
    return f"<tool_call>\n<function=set>\n{''.join(members)}</function>\n</tool_call>"


@pytest.mark.parametrize("key", ["first name", "Content-Type", "größe", "2", 'a"<b', ""])
def test_qwen_may_write_any_key_that_the_schema_takes(client, key):
    for schema in (
        {"additionalProperties": {"type": "integer"}},
        {"properties": {key: {"type": "integer"}}},
    ):
        tools = Tools([{"name": "set", "parameters": schema}], "qwen3_coder")
        (call,) = message_of(client, tools, qwen_call(**{key: 1})).tool_calls
        assert json.loads(call.arguments) == {key: 1}


class Payment(pydantic.BaseModel):
    amount: Decimal | None
    share: Decimal = pydantic.Field(ge=0, le=100)
    rate: float | str


@pytest.mark.parametrize("text", ["1.5", "19.90", "0.1234567890123456789", "1E-7", "7"])
def test_a_decimal_without_quotes_keeps_its_digits(client, text):
    tools = Tools([{"name": "set", "parameters": Payment}], "qwen3_coder")
    (call,) = message_of(client, tools, qwen_call(amount=text, share=text, rate=1.5)).tool_calls
    payment = Payment.model_validate_json(call.arguments)
    assert (str(payment.amount), str(payment.share), payment.rate) == (text, text, 1.5)


NULLABLE = {"nullable": True}
INTEGER = {"$ref": "#/$defs/default"}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "integer", "minimum": 1, **NULLABLE}, [1, None], [0, "a"]),
        ({"type": ["integer", "null"], **NULLABLE}, [1, None], ["a"]),
        ({"type": "string", "enum": ["a"], **NULLABLE}, ["a", None], ["b"]),
        ({"const": 1, **NULLABLE}, [1, None], [2]),
        ({**INTEGER, **NULLABLE}, [1, None], ["a"]),
        ({"allOf": [INTEGER], "anyOf": [{"minimum": 1}], **NULLABLE}, [1, None], [0]),
        ({"type": "array", "items": {**INTEGER, **NULLABLE}}, [[1, None]], [None]),
        ({"properties": {"enum": {**INTEGER, **NULLABLE}}}, [{"enum": None}], [{"enum": "a"}]),
        ({"$ref": "#/components/schemas/flag"}, [True, None], [2]),
        ({"const": {"type": "a", **NULLABLE}}, [{"type": "a", **NULLABLE}], [None]),
        ({"type": "integer", "nullable": False}, [1], [None]),
    ],
)
def test_a_nullable_parameter_takes_null(client, schema, valid, invalid):
    parameters = {
        "properties": {"a": schema},
        "$defs": {"default": {"type": "integer"}},
        "components": {"schemas": {"flag": {"type": "boolean", **NULLABLE}}},
        **NULLABLE,
    }
    tools = Tools([{"name": "set", "parameters": parameters}])
    for value in valid + invalid:
        call = ToolCall("set", json.dumps({"a": value}))
        expected = Message("", "", [call]) if value in valid else None
        assert message_of(client, tools, hermes(call)) == expected
    assert message_of(client, tools, hermes(ToolCall("set", "null"))) is None


def test_a_strict_tool_has_no_invented_keys(client):
    output = hermes(ToolCall("f", '{"town":"Oslo"}'))
    assert message_of(client, Tools([{"name": "f", "parameters": CITY}]), output)
    assert not message_of(
        client, Tools([{"name": "f", "parameters": CITY, "strict": True}]), output
    )


def test_whitespace_may_stand_around_and_inside_calls(client):
    indented = json.dumps({"name": NOW.name, "arguments": {}}, indent=2)
    output = f"\n<tool_call> {indented} </tool_call>\n\n{hermes(OSLO)}\n"
    constraint = Tools([WEATHER, CLOCK], tool_choice="required")
    assert message_of(client, constraint, output) == ("", "", [NOW, OSLO])


def test_where_no_call_may_come_json_is_text(client):
    output = 'Here: {"name": "Bob"}'
    for constraint in Tools([], "llama3"), Tools([CLOCK], "llama3", tool_choice="none"):
        assert message_of(client, constraint, output).content == output


def test_a_budget_ends_the_reasoning(client):
    constraint = Tools([CLOCK], format="qwen3", reasoning_budget=4)
    assert message_of(client, constraint, "<think>abc</think>Hi") == ("abc", "Hi", [])
    assert not message_of(client, constraint, "<think>abcd</think>Hi")


def test_a_stray_key_that_binds_nothing_is_taken(client):
    function = {"name": "a", "required": [], "metadata": {}, "return": CITY}
    tools = Tools([{"function": function, "strict": False}], tool_choice="required")
    call = '<tool_call>{"name":"a","arguments":{}}</tool_call>'
    assert TOY.accepts(client, tools, *spell(call))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"format": "gpt"}, "format is 'gpt'; it must be 'hermes' or"),
        ({"tools": [CLOCK, CLOCK]}, r"tools\[1\] has the name 'time/now', as an earlier"),
        ({"tools": [{"name": 'a"b'}]}, "cannot spell"),
        ({"tools": [{"name": "a", "input_schema": CITY}]}, "not in OpenAI's shape"),
        ({"tools": [{"name": "a", "params": CITY}]}, "rename 'params'"),
        ({"tools": [{"name": "a", "Paramaters": CITY}]}, "rename 'Paramaters'"),
        ({"tools": [{"function": {"name": "a"}, "parameters": CITY}]}, "beside its function"),
        ({"tools": [{"name": "a", "parameters": CITY, "required": ["city"]}]}, "outside its"),
        ({"tools": [{"name": "a", "parameters": {"type": "array"}}]}, 'must be "object"'),
        ({"tools": [{"name": "a", "parameters": "{}"}]}, "must be an object"),
        ({"tools": [{"name": "a", "parameters": {"city": "its name"}}]}, 'in "properties"'),
        ({"tools": [custom("a", "", "ebnf")]}, "syntax is 'ebnf'"),
        ({"tools": [], "tool_choice": "required"}, "no tool to call"),
        ({"tool_choice": "any"}, "tool_choice is 'any'"),
        ({"tool_choice": {"type": "function", "name": "x"}}, "'x', which is not among the tools"),
        ({"response_format": CITY}, "response_format has no type"),
        ({"reasoning_budget": 5}, "has no reasoning"),
    ],
)
def test_a_bad_request_is_refused(arguments, words):
    with refused("INVALID_ARGUMENT", words):
        Tools(**{"tools": [CLOCK], **arguments})


CODER = Reasoning(Tools([WEATHER, PATCH], "qwen3_coder"))
TURN = tokens_of(
    "Hmm.</think>So.\n<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</parameter>\n"
    "<parameter=days>\n2\n</parameter>\n</function>\n</tool_call>\n"
    + INPUT_CALLS["qwen3_coder"]("7")
)
WHOLE = Message("Hmm.", "So.", [OSLO, ToolCall("patch", '{"input":"7"}')])


@pytest.mark.parametrize("fault", [Fleet.kill, Fleet.drain])
def test_a_message_follows_rewinds_forks_and_failover(client, tmp_path, fault):
    with Fleet(tmp_path, 3) as fleet, fleet.client() as moving:
        opened, calm = TOY.open(moving, CODER), TOY.open(client, CODER)
        opened.append(TURN[:-20])
        calm.append(TURN[:-20])
        fork = opened.fork()
        fault(fleet, moving.replica)
        assert opened.message() == ("Hmm.", "So.", [OSLO])
        fork.append(TURN[-20:])
        opened.rewind(100)
        calm.rewind(100)
        fault(fleet, moving.replica)
        assert fork.message() == WHOLE
        assert (opened.message(), opened.parts) == (calm.message(), calm.parts)
        assert not opened.message().tool_calls
        for each in opened, calm:
            each.append(TURN[-120:])
        assert (opened.message(), opened.parts) == (WHOLE, calm.parts)
        assert moving.statistics().moves >= 2


def test_so_does_one_of_the_asyncio_client_that_is_in_flight(tmp_path):
    async def run(fleet):
        async with logitd.AsyncClient(fleet.addresses) as client:
            opened = await client.open(TOY.vocabulary, constraint=CODER)
            await opened.append(TURN)
            fork = await opened.fork()
            await opened.rewind(5)
            with fleet.unanswered(client):
                both = asyncio.gather(opened.message(), fork.message())
                await asyncio.sleep(0)
            return await both

    with Fleet(tmp_path, 2) as fleet:
        assert asyncio.run(run(fleet)) == [("Hmm.", "So.", [OSLO]), WHOLE]


def test_spans_add_up_to_the_message_as_it_streams(client):
    opened, streamed = TOY.open(client, CODER), {}
    for each in [*TURN, *TOY.ids(END)]:
        (result,) = client.step([opened], TOY.rows(TOY.pieces[each]))
        for part, stretch in result.spans:
            name = part.rpartition("/")[2]
            streamed[name] = streamed.get(name, "") + stretch
        assert opened.message().reasoning == streamed.get("reasoning", "")
    assert (streamed["content"].strip(), streamed["name"]) == ("So.", "weatherpatch")
    assert opened.message() == WHOLE


def test_a_stop_string_that_ends_a_call_keeps_it(client):
    message = message_of(client, Tools([WEATHER]), hermes(OSLO), stop=["</tool_call>"])
    assert message.tool_calls == [OSLO]


def test_other_constraints_give_a_message_too(client):
    assert message_of(client, None, "Hi.") == ("", "Hi.", [])
    assert message_of(client, Reasoning(logitd.Regex("1")), "Hmm</think>\n1") == ("Hmm", "1", [])
    wrapped = Reasoning(Tools([CLOCK]))
    assert message_of(client, wrapped, f"Hmm</think>{hermes(NOW)}") == ("Hmm", "", [NOW])


def styled(style):
    return of("json_schema", json_schema=CITY, style=style)


def glm(key, value):
    return f"<arg_key>{key}</arg_key><arg_value>{value}</arg_value>"


KIMI_CALL = sequence(DIGITS, text('"<|sep|>'), styled("kimi_k3_xml"))
KIMI = tag('<|open|>call tool="weather" index="', KIMI_CALL, "<|close|>call<|sep|>")


@pytest.mark.parametrize(
    ("format", "output", "expected"),
    [
        (
            sequence(tag("", ANY, "</think>"), ANY, KIMI),
            'Hmm</think>So<|open|>call tool="weather" index="1"<|sep|><|open|>argument key="city" '
            'type="string"<|sep|>Oslo<|close|>argument<|sep|><|open|>argument key="days" '
            'type="number"<|sep|>2<|close|>argument<|sep|><|close|>call<|sep|>',
            Message("Hmm", "So", [OSLO]),
        ),
        (
            KIMI,
            '<|open|>call tool="weather" index="1"<|sep|><|close|>call<|sep|>',
            Message("", "", [ToolCall("weather", "{}")]),
        ),
        (
            tag("<|tool_call>call:weather", styled("gemma"), "<tool_call|>"),
            '<|tool_call>call:weather{city:<|"|>Oslo<|"|>,days:2}<tool_call|>',
            Message("", "", [OSLO]),
        ),
        (
            tag(token("<tool_call>"), sequence(text("weather"), styled("glm_xml")), "</tool_call>"),
            f"<tool_call>weather{glm('city', 'Oslo')}{glm('days', 2)}</tool_call>",
            Message("", "", [OSLO]),
        ),
        (
            tag("<tool_call>weather", ANY, "</tool_call>"),
            f"<tool_call>weather{glm('city', 'Oslo')}{glm('days', 2)}</tool_call>",
            Message("", "", [OSLO]),
        ),
        (
            tag("<tool_call:1f>weather", ANY, "</tool_call:1f>"),
            "<tool_call:1f>weather<arg_key:1f>city</arg_key:1f><arg_value:1f>Oslo</arg_value:1f>"
            "<arg_key:1f>days</arg_key:1f><arg_value:1f>2</arg_value:1f></tool_call:1f>",
            Message("", "", [OSLO]),
        ),
        (of("regex", pattern=r"[^<]*<\|sep\|>"), "So<|sep|>", Message("", "So", [])),
        (of("regex", pattern=r"<\|sep\|>"), "<|sep|>", Message("", "", [])),
        (of("regex", pattern=r"[^<]*<\|plain\|>"), "So<|plain|>", Message("", "So<|plain|>", [])),
        (of("regex", pattern=r"So|<\|sep\|>"), "So", Message("", "So", [])),
        (
            tag("<|channel|>analysis to=python<|message|>", ANY, "<|call|>"),
            '<|channel|>analysis to=python<|message|>print("")<|call|>',
            Message("", "", [ToolCall("python", '{"input":"print(\\"\\")"}')]),
        ),
        (
            of("triggered_tags", triggers=["[["], tags=[tag("[[weather]]", styled("json"), "!")]),
            f"So [[weather]]{OSLO.arguments}!",
            Message("", "So", [OSLO]),
        ),
        (
            tag("<answer>", styled("json"), "</answer>"),
            "<answer>{}</answer>",
            Message("", "{}", []),
        ),
    ],
)
def test_a_structural_tag_gives_its_message(client, format, output, expected):
    assert message_of(client, from_structural_tag({"format": format}), output) == expected


def test_arguments_may_close_once_a_gap_is_full(client):
    toy = every_byte("},", "}}", "})", "}]", "};")
    schema = {"properties": {"a": {"type": "integer"}}, "required": ["a"], "type": "object"}
    with toy.open(client, logitd.JsonSchema(schema, style="gemma", closed=True)) as sequence:
        sequence.append(toy.ids(*spell("{a:1")))
        while " " in toy.allowed(client, sequence):
            sequence.append(toy.ids(" "))
        assert toy.allowed(client, sequence) == {"}"}
