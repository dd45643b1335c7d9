"""Tools with awkward parameters, and a structural tag for each of XGrammar's formats."""

FAMILIES = """
    llama kimi kimi_k3 deepseek_r1 deepseek_v3_1 deepseek_v3_2 deepseek_v4 deepseek_v4_1 qwen_3
    qwen_3_5 qwen_3_coder mimo harmony minimax minimax_m3 glm_4_7 gemma_4 cohere exaone
""".split()  # noqa: SIM905

STOP = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "next": {"$ref": "#/$defs/stop"}},
    "required": ["city"],
}
TOOLS = {
    "plan.trip-v2": {
        "type": "object",
        "properties": {
            "first stop": {"$ref": "#/$defs/stop"},
            "by": {"enum": ["rail", "rail & sea", 3, None]},
            "días": {"type": "integer", "minimum": 1, "maximum": 30},
            "seats": {"type": "array", "items": {"type": "boolean"}, "minItems": 1, "maxItems": 2},
        },
        "required": ["días"],
        "$defs": {"stop": STOP},
    },
    "plan": {
        "properties": {
            "note": {"type": ["string", "null"], "description": "Anything."},
            "cost": {"anyOf": [{"type": "number"}, {"type": "array", "items": {"type": "string"}}]},
            "code": {"type": "string", "pattern": "[A-C]{2}-[0-9]"},
            "kind": {"const": "quick"},
        },
        "required": ["kind"],
    },
    "now": {"type": "object", "properties": {}},
}


def definitions(family=None):
    """As OpenAI's API takes them. XGrammar has no patterns in MiniMax M3's style."""
    return [
        {"type": "function", "function": {"name": name, "parameters": parameters}}
        for name, parameters in TOOLS.items()
        if (family, name) != ("minimax_m3", "plan")
    ]


def of(kind, **fields):
    return {"type": kind, **fields}


def text(value):
    return of("const_string", value=value)


def tag(begin, content, end):
    return of("tag", begin=begin, content=content, end=end)


def token(which):
    return of("token", token=which)


def sequence(*elements):
    return of("sequence", elements=elements)


DIGITS, ANY = of("regex", pattern="[0-9]{1,3}"), of("any_text")
TAGS = [tag("<f=a>", DIGITS, "</f>"), tag("<f=b>", ANY, ["</f>", "</g>"]), tag("<h>", DIGITS, "")]
TOKEN_TAGS = [tag(token("<A>"), DIGITS, token("<B>")), tag(token(65), of("any_tokens"), token(66))]
OPTIONS = {
    "": {},
    ", at least one": {"at_least_one": True},
    ", at most one": {"stop_after_first": True},
    ", just one": {"at_least_one": True, "stop_after_first": True},
}
LISTS = {
    "triggered_tags": {"triggers": ["<f=", "<h>"], "tags": TAGS, "excludes": ["<B>"]},
    "tags_with_separator": {"separator": ", ", "tags": TAGS},
    "token_triggered_tags": {
        "trigger_tokens": ["<A>", 65],
        "tags": TOKEN_TAGS,
        "exclude_tokens": ["<B>"],
    },
}
RULES = [["<a>", DIGITS], ["<b>", sequence(text("!"), of("optional", content=DIGITS))]]

FORMATS = {
    **{
        kind + name: of(kind, **fields, **options)
        for kind, fields in LISTS.items()
        for name, options in OPTIONS.items()
    },
    "or": of("or", elements=[text(""), text("ab"), sequence(text("a"), DIGITS)]),
    "star and plus": sequence(of("star", content=text("ab")), of("plus", content=DIGITS)),
    "repeat": of("repeat", min=2, max=4, content=of("or", elements=[text("a"), text("ab")])),
    "repeat without end": of("repeat", min=3, max=-1, content=text("ab")),
    "regex": of("regex", pattern="a.{2}b"),
    "grammar": of("grammar", grammar='root ::= "(" root? ")"'),
    "lark": of("grammar", grammar='start: "a" /[0-9]/+', syntax="lark"),
    "any_text": sequence(of("any_text", excludes=["<A>", "ab"]), text("<A>")),
    "max_chars": tag("<", of("any_text", max_chars=5), "!!"),
    "max_tokens": tag("!", of("any_text", max_tokens=3), "<A>"),
    "text in a tag in a tag": tag("<o>", sequence(ANY, tag("<i>", ANY, "</i>")), "</o>"),
    "triggers in a tag": tag("<o>", of("triggered_tags", **LISTS["triggered_tags"]), "</o>"),
    "dispatch": of("dispatch", rules=RULES, excludes=["<B>"]),
    "dispatch once": of("dispatch", rules=RULES, loop=False),
    "token_dispatch": of("token_dispatch", rules=[["<A>", DIGITS]], exclude_tokens=["<B>", 66]),
    "token_dispatch once": of("token_dispatch", rules=[[65, DIGITS]], loop=False),
    "exclude_token": sequence(of("exclude_token", exclude_tokens=["<A>", 34]), token("<B>")),
    "any_tokens": tag("!", of("any_tokens", max_tokens=4, exclude_tokens=[34]), token("<B>")),
    "qwen_xml_parameter": of("qwen_xml_parameter", json_schema=TOOLS["plan"]),
    "excludes in JSON": of("json_schema", json_schema=TOOLS["plan"], excludes=["<A>", "é"]),
    "max_whitespace_cnt": of("json_schema", json_schema=TOOLS["plan"], max_whitespace_cnt=1),
    "a tuple": of("json_schema", json_schema={"prefixItems": [{"const": 1}], "minItems": 1}),
}
