"""Numbers as Pydantic reads them. A JSON number reaches a Decimal by way of a double."""

from __future__ import annotations

import math
import sys
from decimal import Decimal
from fractions import Fraction

from logitd._pydantic import numerals
from logitd._pydantic.parts import Part, also, bounds_of, refuse, whole

_EXACT_DIGITS = sys.float_info.dig
# Pydantic tests a float for a multiple to within 1e-9, which rounding may pass from this size.
_LEAST_ROUNDED_MULTIPLE = 2**23
_START = f"[+-]?{numerals.ZEROS}"
_MOST_DIGITS = 28
_MOST_ENDINGS = 1000
_KEYWORDS = {"minimum": "ge", "exclusiveMinimum": "gt", "maximum": "le", "exclusiveMaximum": "lt"}


def floating(core: Part, part: Part) -> Part:
    step = core.get("multiple_of")
    if step is None:
        return part
    if math.frexp(step)[0] == 0.5:  # a power of two, by which any division is exact
        return also(part, _below(min(step, 1) * 2.0**1023))
    if Fraction(step) == Fraction(str(step)):
        return also(part, _below(2**53 / Fraction(step).denominator))
    forms = [_below(_LEAST_ROUNDED_MULTIPLE)]
    places = -int(Decimal(str(step)).as_tuple().exponent)
    if _LEAST_ROUNDED_MULTIPLE * 10**places < 10**_EXACT_DIGITS:
        # The server then tries the division itself, which takes a state for each number.
        divided = {
            "format": "float-multiple",
            "multipleOf": step,
            **_below(10 ** (_EXACT_DIGITS - places)),
        }
        forms += [
            {**divided, "minimum": _LEAST_ROUNDED_MULTIPLE},
            {**divided, "maximum": -_LEAST_ROUNDED_MULTIPLE},
        ]
    return also(part, {"anyOf": forms})


def decimal(core: Part, part: Part) -> Part:
    number: Part = next(each for each in part["anyOf"] if each["type"] == "number")
    bounds = {name: Decimal(str(bound)) for name, bound in bounds_of(core).items()}
    bounds = {name: bound for name, bound in bounds.items() if bound.is_finite()}
    sizes, step = _sizes(core), core.get("multiple_of")
    is_free = not bounds and not sizes and step is None
    text = whole(f"{_START}(?:{numerals.UNSIGNED})") if is_free else numerals.within(bounds)
    if sizes:
        number = also(number, {"anyOf": [_number_of(*size) for size in sizes]})
        forms = [_text_of(*size) for size in sizes]
        forms += numerals.scientific(*map(max, zip(*sizes, strict=True)))
        text = also(text, whole(f"{_START}(?:{'|'.join(forms)})"))
    if step is not None:
        step = Decimal(str(step))
        after = max(-int(step.normalize().as_tuple().exponent), 0)
        number = also(number, _below(10 ** max(_EXACT_DIGITS - after, 0)))
        multiples = _multiples(step, max(_MOST_DIGITS - 2 - after, 1))
        if multiples is None:
            return number
        text = also(text, whole(f"{_START}(?:{multiples})"))
    return {"anyOf": [number, {"type": "string", **text}]}


def fraction(core: Part, part: Part) -> Part:
    """No pattern compares a ratio with a bound."""
    number, text = part["anyOf"]
    return number if bounds_of(core) else {"anyOf": [number, {**text, "maxLength": 1000}]}


def complex_number(_core: Part, part: Part) -> Part:
    size = f"(?:{numerals.UNSIGNED})"
    return {**part, **whole(f"-?{size}(?:j|[+-]{size}j)?")}


def as_keys(part: Part) -> Part:
    """The keys that stand for the numbers."""
    if "multipleOf" in part:
        raise refuse("dict", "has keys that are multiples")
    bounds = {name: part[keyword] for keyword, name in _KEYWORDS.items() if keyword in part}
    are_whole = part["type"] == "integer"
    if not are_whole:  # what lies between an open bound and the next double may round to the bound
        for name, side in (("gt", math.inf), ("lt", -math.inf)):
            if name in bounds:
                bounds[name] = math.nextafter(bounds[name], side)
    exact = {name: Decimal(str(bound)) for name, bound in bounds.items()}
    return numerals.within(exact, are_whole=are_whole)


def _sizes(core: Part) -> list[tuple[int, int]]:
    """The ways to share the digits between the two sides of the point."""
    digits, places = core.get("max_digits"), core.get("decimal_places")
    if digits is None:
        return [] if places is None else [(_MOST_DIGITS, places)]
    if places is None:
        return [(digits - after, after) for after in range(digits + 1)]
    return [(max(digits - places, 0), min(digits, places))]


def _multiples(step: Decimal, before: int) -> str | None:
    """The last digits tell a multiple of a step that divides a power of ten, and of no other."""
    power = step.adjusted()
    while (count := Fraction(10) ** power / Fraction(step)).denominator > 1:
        if count > _MOST_ENDINGS:
            return None
        power += 1
    forms = [rf"[0-9]*\.[0-9]{{1,{-power}}}"] if power < 0 else []
    for index in range(int(count)):
        ones, _, places = f"{step * index:f}".partition(".")
        start = f"{ones}|[0-9]+{ones.zfill(power)}" if power > 0 else "[0-9]*"
        free = max(-power, 0)
        last = places[free:].rstrip("0")
        forms.append(rf"(?:{start})(?:\.[0-9]{{{free}}}{last}0*){'' if last else '?'}")
    plain = rf"(?![0-9]{{{before + 1}}})(?:{'|'.join(forms)})\.?"  # Pydantic divides to 28 digits
    return "|".join([plain, *numerals.scientific(before, -power)])


def _below(size: float) -> Part:
    return {"exclusiveMinimum": -size, "exclusiveMaximum": size}


def _number_of(before: int, after: int) -> Part:
    """The shortest spelling of its double has no more digits than a number itself."""
    part = {"multipleOf": float(f"1e-{after}"), **_below(10**before)}
    return part if before > 0 else {**part, "not": {"const": 0}}  # Pydantic counts a digit in 0


def _text_of(before: int, after: int) -> str:
    """Zeros at the end of a fraction do not count."""
    if before == 0:
        return rf"0?\.(?:[0-9]{{0,{after - 1}}}[1-9]0*|0{{1,{after}}})"
    return rf"[0-9]{{0,{before}}}(?:\.[0-9]{{0,{after}}}0*)?|0[eE]-[0-9]+"
