"""Numbers as Pydantic reads them. A JSON number reaches a Decimal by way of a double."""

from __future__ import annotations

import math
import sys
from decimal import Decimal
from fractions import Fraction

from logitd._pydantic.parts import Part, also, from_on, has_bounds, refuse, whole

_EXACT_DIGITS = sys.float_info.dig
# Pydantic tests a float for a multiple to within 1e-9, which rounding passes beyond this size.
_LARGEST_ROUNDED_MULTIPLE = 1e6
_MOST_DIGITS = 28
_KEY_DIGITS = 40
_UNSIGNED = r"[0-9]{1,15}(?:\.[0-9]{1,17})?(?:[eE][+-]?[0-9]{1,2})?"


def floating(core: Part, part: Part) -> Part:
    step = core.get("multiple_of")
    if step is None:
        return part
    is_exact = Fraction(step) == Fraction(str(step))
    return also(part, _below(step * 2**53 if is_exact else _LARGEST_ROUNDED_MULTIPLE))


def decimal(core: Part, part: Part) -> Part:
    """A string's value cannot be bounded, so with a bound or a step there is only the number."""
    number: Part = next(each for each in part["anyOf"] if each["type"] == "number")
    digits, places = core.get("max_digits"), core.get("decimal_places")
    if digits is None:
        sizes = [] if places is None else [(_MOST_DIGITS, places)]
    elif places is None:
        sizes = [(digits - after, after) for after in range(digits)] + [(0, digits)]
    else:
        sizes = [(max(digits - places, 0), min(digits, places))]
    if sizes:
        number = also(number, {"anyOf": [_number_of(*size) for size in sizes]})
    if core.get("multiple_of") is not None:
        after = max(-int(Decimal(str(core["multiple_of"])).normalize().as_tuple().exponent), 0)
        return also(number, _below(10 ** max(_EXACT_DIGITS - after, 0)))
    if has_bounds(core):
        return number
    texts = "|".join(_text_of(*size) for size in sizes) if sizes else _UNSIGNED.replace("15", "40")
    return {"anyOf": [number, {"type": "string", **whole(f"-?(?:{texts})")}]}


def fraction(core: Part, part: Part) -> Part:
    number, text = part["anyOf"]
    return number if has_bounds(core) else {"anyOf": [number, {**text, "maxLength": 1000}]}


def complex_number(_core: Part, part: Part) -> Part:
    return {**part, **whole(f"-?{_UNSIGNED}(?:j|[+-]{_UNSIGNED}j)?")}


def as_keys(part: Part) -> Part:
    """The keys that stand for the numbers."""
    bounds = {"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"}
    if "multipleOf" in part or (part["type"] == "number" and bounds & part.keys()):
        raise refuse("dict", "has keys that are multiples, or floats with a bound")
    if part["type"] == "number":
        return whole(f"-?{_UNSIGNED}")
    largest = 10**_KEY_DIGITS - 1
    low = max(
        math.ceil(part.get("minimum", -largest)),
        math.floor(part.get("exclusiveMinimum", -largest)) + 1,
    )
    high = min(
        math.floor(part.get("maximum", largest)),
        math.ceil(part.get("exclusiveMaximum", largest)) - 1,
    )
    return {"anyOf": [_naturals("", max(low, 0), high), _naturals("-", max(-high, 1), -low)]}


def _naturals(sign: str, low: int, high: int) -> Part:
    """Numerals of one length sort as their values do."""
    if low > high:
        return {"enum": []}

    def beyond(bound: int, upwards: bool) -> Part:
        size = len(str(bound))
        start = from_on(str(bound), upwards=upwards)["pattern"].replace("^", f"^{sign}", 1)
        as_long = also(whole(f"{sign}[0-9]{{{size}}}"), {"pattern": start})
        return {
            "anyOf": [
                as_long,
                whole(f"{sign}[0-9]{{{size + 1},}}" if upwards else f"{sign}[0-9]{{0,{size - 1}}}"),
            ]
        }

    numerals = whole(f"{sign}(?:0|[1-9][0-9]{{0,{len(str(high)) - 1}}})")
    conditions = [beyond(low, True)] if low > 0 else []
    if high < 10**_KEY_DIGITS - 2:
        conditions.append(beyond(high, False))
    return also(numerals, *conditions)


def _below(size: float) -> Part:
    return {"exclusiveMinimum": -size, "exclusiveMaximum": size}


def _number_of(before: int, after: int) -> Part:
    """A double keeps the digits of a number that has few enough."""
    after = min(after, _EXACT_DIGITS)
    part = {"multipleOf": float(f"1e-{after}"), **_below(10 ** min(before, _EXACT_DIGITS))}
    return part if before > 0 else {**part, "not": {"const": 0}}  # Pydantic counts a digit in 0


def _text_of(before: int, after: int) -> str:
    if before == 0:
        return rf"0\.[0-9]{{0,{after - 1}}}[1-9]"
    return f"(?:0|[1-9][0-9]{{0,{before - 1}}})" + (rf"(?:\.[0-9]{{1,{after}}})?" if after else "")
