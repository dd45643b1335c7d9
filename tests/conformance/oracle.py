"""Judges output with Python's jsonschema, set up to follow the specification where by default it
follows Python: numbers are exact, and patterns are those of ECMA-262."""

import decimal
import functools
import json
import math
from collections.abc import Iterator
from typing import Any
from unittest import mock

import jsonschema
import referencing
import regex
from jsonschema import _keywords, _utils

decimal.setcontext(decimal.Context(prec=20_000, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN))

SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
CLASSES = {"d": "0-9", "w": "A-Za-z0-9_", "s": SPACES}
PIECE = r"\\c[A-Za-z]|\\x\w\w|\\u\w{4}|\\[pP]\{[^}]*\}|\\.|[\s\S]"
OUTSIDE_CLASSES = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
}
# Those that jsonschema checks in full without further packages.
FORMATS = jsonschema.FormatChecker(["date", "ipv4", "ipv6", "uuid"])
LABEL = r"[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?"


@FORMATS.checks("hostname")
def is_hostname(value: object) -> bool:
    return not isinstance(value, str) or bool(regex.fullmatch(rf"{LABEL}(\.{LABEL})*\.?", value))


@FORMATS.checks("uri")
def has_scheme(value: object) -> bool:
    """That is enough to tell a URI from a host name, as a oneOf may have to."""
    return not isinstance(value, str) or bool(regex.match(r"[A-Za-z][A-Za-z0-9+.-]*:", value))


def translate_piece(piece: str, in_class: bool) -> str:
    if piece.startswith("\\") and piece[1:].lower() in CLASSES:
        return f"[{'^' * piece[1].isupper()}{CLASSES[piece[1].lower()]}]"
    if piece.startswith(r"\c") and len(piece) == 3:
        return f"\\x{ord(piece[2]) % 32:02x}"
    if in_class:
        return "\\" + piece if piece in "[&|~-" else piece
    return OUTSIDE_CLASSES.get(piece, piece)


def translate_class(members: str) -> str:
    """Only a range's own hyphen stays bare, or two in a row would be a difference of sets."""
    items = []
    for first, last in regex.findall(rf"({PIECE})(?:-({PIECE}))?", members):
        ends = [translate_piece(end, in_class=True) for end in (first, last) if end]
        items.append((r"\-" if any(end.startswith("[") for end in ends) else "-").join(ends))
    return "".join(items)


@functools.cache
def ecma_pattern(pattern: str) -> "regex.Pattern[str]":
    pieces = [
        translate_piece(piece, in_class=False)
        if piece
        else f"[{negation}{translate_class(members)}]"
        for negation, members, piece in regex.findall(
            rf"(?s)\[(\^?)((?:\\.|[^\]\\])*)\]|({PIECE})", pattern
        )
    ]
    return regex.compile("".join(pieces), regex.VERSION1)


class EcmaModule:
    """Stands in for the `re` module inside jsonschema."""

    @staticmethod
    def search(pattern: str, text: str) -> object:
        return ecma_pattern(pattern).search(text, timeout=5)


def read_fraction(text: str) -> decimal.Decimal:
    """An exponent too long for a Decimal is cut, which leaves it far past any bound."""
    return decimal.Decimal(regex.sub(r"(?<=[eE][-+]?)0*(\d{1,4})\d*", r"\1", text))


def read_output_fraction(text: str) -> decimal.Decimal:
    number = read_fraction(text)
    if math.isinf(float(text)) or (float(text) == 0) != (number == 0):
        raise ValueError(f"no double holds {text}")
    return number


def without_duplicates(members: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(members)
    if len(result) < len(members):
        raise ValueError("a key is repeated")
    return result


def spell_empty_pattern(part: dict[str, Any]) -> dict[str, Any]:
    """It matches every key, but jsonschema takes it for no pattern at all."""
    patterns = part.get("patternProperties")
    if isinstance(patterns, dict) and "" in patterns:
        patterns["(?:)"] = patterns.pop("")
    return part


def is_integer(_checker: object, value: object) -> bool:
    if isinstance(value, decimal.Decimal):
        return value == value.to_integral_value()
    return isinstance(value, int) and not isinstance(value, bool)


@functools.cache
def exact(dialect: Any) -> Any:
    if dialect in (jsonschema.Draft3Validator, jsonschema.Draft4Validator):
        return dialect
    checker = dialect.TYPE_CHECKER.redefine("integer", is_integer)
    return jsonschema.validators.extend(dialect, type_checker=checker)  # type: ignore[no-untyped-call]


class UndecidedError(Exception):
    """jsonschema cannot evaluate the schema."""


def faults(schema_text: str, output: bytes) -> Iterator[str]:
    """Why the output is not JSON that the schema admits."""
    try:
        value = json.loads(
            output.decode(), parse_float=read_output_fraction, object_pairs_hook=without_duplicates
        )
    except ValueError as error:
        yield f"not JSON: {error}"
        return
    schema = json.loads(schema_text, parse_float=read_fraction, object_hook=spell_empty_pattern)
    dialect = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    validator = exact(dialect)(schema, registry=referencing.Registry(), format_checker=FORMATS)
    try:
        with (
            mock.patch.object(_keywords, "re", EcmaModule),
            mock.patch.object(_utils, "re", EcmaModule),
        ):
            errors = list(validator.iter_errors(value))
    except Exception as error:  # it has no one type for a schema that it cannot follow
        raise UndecidedError(type(error).__name__) from error
    for fault in errors:
        yield f"{fault.validator} at {fault.json_path}: {fault.message}"
