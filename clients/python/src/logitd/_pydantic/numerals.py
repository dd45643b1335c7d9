"""Patterns for numbers that are written in a string, where a schema's bounds do not reach.

A numeral is plain, or in scientific notation with one digit before the point.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping
from decimal import Decimal

from logitd._pydantic.parts import Part, also, whole

MOST_DIGITS = 64
"""On each side of the point."""

_NATURAL = f"[1-9][0-9]{{0,{MOST_DIGITS - 1}}}"
_FRACTION = rf"(?:\.[0-9]{{1,{MOST_DIGITS}}})?"
_PLAIN_FRACTION = rf"(?:\.[0-9]{{0,{MOST_DIGITS}}})?"  # as in "5."
_EXPONENT = "[eE][+-]?(?:[0-9]{1,2}|[12][0-9]{2})"  # within the range of a double
_ABOVE_ZERO = (
    rf"{_NATURAL}{_PLAIN_FRACTION}|[1-9]{_FRACTION}{_EXPONENT}|"
    rf"0?\.0{{0,{MOST_DIGITS - 1}}}{_NATURAL}"
)
_TESTS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
_MIRRORED = {"gt": "lt", "ge": "le", "lt": "gt", "le": "ge"}

ZEROS = "0{0,8}"
"""Those that may lead."""

UNSIGNED = (
    rf"[0-9]{{1,{MOST_DIGITS}}}{_PLAIN_FRACTION}|\.[0-9]{{1,{MOST_DIGITS}}}|"
    f"[0-9]{_FRACTION}{_EXPONENT}"
)


def within(bounds: Mapping[str, Decimal], *, are_whole: bool = False) -> Part:
    """`bounds` has Pydantic's names. A whole number then has just one numeral."""
    form = _NATURAL if are_whole else _ABOVE_ZERO
    mirrored = {_MIRRORED[name]: bound.copy_negate() for name, bound in bounds.items()}
    plus, minus = ("", "-") if are_whole else (f"[+]?{ZEROS}", f"-{ZEROS}")
    branches = [*_with_sign(plus, form, bounds), *_with_sign(minus, form, mirrored)]
    if all(_TESTS[name](0, bound) for name, bound in bounds.items()):
        zero = rf"[+-]?{ZEROS}0(?:\.0{{0,{MOST_DIGITS}}})?(?:{_EXPONENT})?"
        branches.append(whole("0" if are_whole else zero))
    return {"anyOf": branches} if branches else {"enum": []}


def scientific(before: int, after: int) -> list[str]:
    """How Python writes a Decimal with an exponent, if its value has so few digits on each side."""
    large = [(power, power + min(after, 0)) for power in range(1, before)]
    small = [(power, power + after) for power in range(-after, -6)]
    return [
        rf"[1-9](?:\.[0-9]{{0,{places}}}0*)?[eE]{_exponent(power)}"
        for power, places in large + small
        if places >= 0
    ]


def other_digits(digit: str, upwards: bool) -> str | None:
    if digit == ("9" if upwards else "0"):
        return None
    return f"[{int(digit) + 1}-9]" if upwards else f"[0-{int(digit) - 1}]"


def _with_sign(sign: str, form: str, bounds: Mapping[str, Decimal]) -> list[Part]:
    """The sizes above 0 that are within the bounds."""
    conditions = []
    for name, bound in bounds.items():
        upwards = name.startswith("g")
        if bound > 0:
            conditions.append(whole(f"{sign}(?:{_beyond(bound, upwards, name.endswith('e'))})"))
        elif not upwards:
            return []
    return [also(whole(f"{sign}(?:{form})"), *conditions)]


def _beyond(bound: Decimal, upwards: bool, is_closed: bool) -> str:
    power = bound.adjusted()
    first, *others = map(str, bound.as_tuple().digits)
    mantissa = plain_beyond(f"{first}.{''.join(others)}", upwards, is_closed)
    return (
        rf"(?:{plain_beyond(f'{bound:f}', upwards, is_closed)})\.?|"
        f"(?:{mantissa})[eE]{_exponent(power)}|"
        f"[0-9.]+[eE](?:{_exponents_beyond(power, upwards)})"
    )


def plain_beyond(bound: str, upwards: bool, is_closed: bool) -> str:
    before, _, after = bound.partition(".")
    after = after.rstrip("0")
    fractions = [rf"\.{start}[0-9]*" for start in _starts_beyond(after, upwards)]
    if upwards:
        fractions.append(rf"\.{after}0*[1-9][0-9]*")
    else:
        fractions += [rf"\.{after[:size]}" if size else "" for size in range(len(after))]
    if is_closed:
        fractions.append(rf"\.{after}0*" if after else r"(?:\.0+)?")
    forms = [rf"(?:{each})(?:\.[0-9]+)?" for each in naturals_beyond(before, upwards)]
    if not upwards and before != "0":
        forms.append(r"\.[0-9]+")
    start = "0?" if before == "0" else before
    return "|".join(forms + [f"{start}(?:{'|'.join(fractions)})"] * bool(fractions))


def naturals_beyond(bound: str, upwards: bool) -> list[str]:
    """Numerals of one length sort as their values do."""
    size = len(bound)
    forms = [
        f"{start}[0-9]{{{size - start.index('[') - 1}}}" for start in _starts_beyond(bound, upwards)
    ]
    if upwards:
        return [*forms, f"[1-9][0-9]{{{size},}}"]
    return [*forms, f"[0-9]{{1,{size - 1}}}"] if size > 1 else forms


def _starts_beyond(digits: str, upwards: bool) -> list[str]:
    spans = [other_digits(digit, upwards) for digit in digits]
    return [f"{digits[:place]}{span}" for place, span in enumerate(spans) if span]


def _exponent(power: int) -> str:
    return f"{'-' if power < 0 else '[+]?'}0?{abs(power)}"


def _exponents_beyond(power: int, upwards: bool) -> str:
    sign, other = ("-", "[+]?") if power < 0 else ("[+]?", "-")
    grows = upwards == (power >= 0)
    forms = [f"{sign}0?{each}" for each in naturals_beyond(str(abs(power)), grows)]
    if not grows:
        forms.append(f"{other}{'[0-9]+' if power else '0?[1-9][0-9]*'}")
    return "|".join(forms)
