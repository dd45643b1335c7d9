"""Counts the forward passes that drafts of forced text save, under a schema with ten fields."""

from __future__ import annotations

import time
from typing import Any

import logitd
from logitd.transformers import Sampler

FIELDS = {
    "first_name": "string",
    "last_name": "string",
    "age": "integer",
    "city": "string",
    "country": "string",
    "occupation": "string",
    "employer": "string",
    "years_of_experience": "integer",
    "is_married": "boolean",
    "favourite_hobby": "string",
}
PEOPLE = [
    "Marta Lind, 34, is married and lives in Oslo, Norway. She has been a nurse at Ullevaal for "
    "nine years, and loves skiing.",
    "Diego Ramos is a single pilot of 51 from Lima in Peru. He has flown for Latam for 22 years. "
    "He likes chess best.",
    "Aiko Mori (28, unmarried) has baked for Pan House in Kyoto, Japan, for 3 years. Her hobby is "
    "painting.",
]
MOST_TOKENS = 200


def constraints() -> dict[str, logitd.Constraint]:
    properties = {name: {"type": kind} for name, kind in FIELDS.items()}
    optional = {"type": "object", "properties": properties}
    required = optional | {"required": list(FIELDS)}
    return {
        "Required; other keys allowed": logitd.JsonSchema(required),
        "Required; closed": logitd.JsonSchema(required, closed=True),
        "Required; closed and compact": logitd.JsonSchema(
            required, closed=True, whitespace="compact"
        ),
        "Optional; closed": logitd.JsonSchema(optional, closed=True),
    }


def measure(model: Any, tokenizer: Any, sampler: Sampler, people: int) -> list[dict[str, Any]]:
    """Decodes greedily, and fails if a draft changes a token."""
    passes: list[None] = []
    hook = model.register_forward_hook(lambda *_: passes.append(None))
    report = []
    for name, constraint in constraints().items():
        line: dict[str, Any] = {"fields": name}
        outputs = {}
        for way, drafts in (("plain", False), ("drafted", True)):
            passes.clear()
            start = time.perf_counter()
            outputs[way] = [
                model.generate(
                    **_question(tokenizer, person),
                    do_sample=False,
                    max_new_tokens=MOST_TOKENS,
                    custom_generate=sampler,
                    constraint=constraint,
                    draft_forced_text=drafts,
                ).tolist()
                for person in PEOPLE[:people]
            ]
            line |= {f"{way}_passes": len(passes), f"{way}_seconds": time.perf_counter() - start}
        if outputs["plain"] != outputs["drafted"]:
            raise RuntimeError(f"drafts changed the output with the fields {name!r}")
        report.append(line)
    hook.remove()
    return report


def show(report: list[dict[str, Any]]) -> None:
    print("| Ten fields | Passes | With drafts | Saved | Seconds | With drafts |")
    print("|---|--:|--:|--:|--:|--:|")
    for line in report:
        plain, drafted = line["plain_passes"], line["drafted_passes"]
        print(
            f"| {line['fields']} | {plain} | {drafted} | {1 - drafted / plain:.0%} "
            f"| {line['plain_seconds']:.1f} | {line['drafted_seconds']:.1f} |"
        )


def _question(tokenizer: Any, person: str) -> Any:
    text = f"{person}\nDescribe this person as JSON, with the keys {', '.join(FIELDS)}."
    if tokenizer.chat_template is None:
        return tokenizer(text + "\n", return_tensors="pt")
    chat = [{"role": "user", "content": text}]
    return tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
