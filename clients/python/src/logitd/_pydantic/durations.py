"""A timedelta as Pydantic reads it: in ISO 8601, as a clock shows it, or as a number of seconds."""

from __future__ import annotations

import datetime as dt
import math
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from logitd._pydantic import numerals, times
from logitd._pydantic.parts import Part, also, whole, without

_MILLION = 10**6
_SIXTY = "[0-5]?[0-9]"
_FRACTION = r"(?:\.[0-9]{1,6})?"
_DAY_WORD = " ?(?:days?|d)"
# The counts keep the sum within what a timedelta holds.
_ISO = (
    "P(?:[0-9]{1,4}Y)?(?:[0-9]{1,4}M)?(?:[0-9]{1,5}W)?(?:[0-9]{1,6}D)?"
    f"(?:T(?:[0-9]{{1,5}}H)?(?:[0-9]{{1,7}}M)?(?:[0-9]{{1,9}}{_FRACTION}S)?)?|"
    r"P[0-9]{1,5}\.[0-9]{1,2}[DW]|PT[0-9]{1,5}\.[0-9]{1,2}[HM]"
)
_PAST_THE_HOUR = f":[0-5][0-9]:[0-5][0-9]{_FRACTION}"
_CLOCK = (
    f"[0-9]{{1,5}}{_PAST_THE_HOUR}|[0-9]{{2,5}}:[0-5][0-9]|"
    f"[0-9]{{1,6}}{_DAY_WORD}(?:,? (?:[01]?[0-9]|2[0-3]){_PAST_THE_HOUR})?"
)


class _Unit(NamedTuple):
    seconds: int
    form: str  # with %s for the count
    counts: str = ""  # those that add up to less than the unit before
    lead: str = ""  # which stays when a count of 0 is left out
    is_optional: bool = True


_YEARS = _Unit(365 * 86400, "%sY")
_DAYS = _Unit(86400, "%sD", "[12]?[0-9]{1,2}|3[0-5][0-9]|36[0-4]")
_MONTHS = _Unit(30 * 86400, "%sM", "[0-9]|1[01]")
_DAYS_OF_MONTH = _DAYS._replace(counts="[12]?[0-9]")
_WEEKS = _Unit(7 * 86400, "%sW")
_HOURS = _Unit(3600, "%sH", "1?[0-9]|2[0-3]", lead="T?")
_MINUTES = _Unit(60, "%sM", _SIXTY)
_SECONDS = _Unit(1, "%sS", _SIXTY + _FRACTION)
_CLOCK_DAYS = _Unit(86400, f"%s{_DAY_WORD}", is_optional=False)
_CLOCK_HOURS = _HOURS._replace(form="%s", lead="", is_optional=False)
_CLOCK_MINUTES = _MINUTES._replace(form=":%s", is_optional=False)
_CLOCK_SECONDS = _SECONDS._replace(form=":%s")
# The spellings that a bound is kept in. Only the first unit of each may have any count.
_SPELLINGS = [
    ("P", [_YEARS, _DAYS, _HOURS, _MINUTES, _SECONDS]),
    ("P", [_WEEKS]),
    ("P", [_WEEKS, _DAYS._replace(counts="[0-6]")]),
    ("P", [_DAYS, _HOURS, _MINUTES, _SECONDS]),
    ("P", [_HOURS, _MINUTES, _SECONDS]),
    ("P", [_DAYS]),
    ("P", [_HOURS]),
    ("PT", [_MINUTES]),
    ("PT", [_MINUTES, _SECONDS]),
    ("PT", [_SECONDS]),
    ("", [_CLOCK_DAYS]),
    ("", [_CLOCK_DAYS, _CLOCK_HOURS._replace(lead=",? "), _CLOCK_MINUTES, _CLOCK_SECONDS]),
    ("", [_CLOCK_HOURS, _CLOCK_MINUTES, _CLOCK_SECONDS]),
]
_WITH_MONTHS = [("P", [_YEARS, _MONTHS, _DAYS_OF_MONTH]), ("P", [_MONTHS, _DAYS_OF_MONTH])]


def text(core: Part, part: Part) -> Part:
    least, most = _range(core)
    # Pydantic takes a zero with a minus sign to be below 0.
    signs = [("", max(least, 0), most), ("-", max(-most, 1), -least)]
    branches = [_with_sign(sign, low, high) for sign, low, high in signs if low <= high]
    return {**without(part, "format"), "type": "string", "anyOf": branches or [False]}


def seconds(core: Part) -> Part:
    least, most = _range(core)
    limit = times.MOST_SECONDS * _MILLION
    return {
        "type": "number",
        "minimum": _double(max(least, -limit), math.inf),
        "maximum": _double(min(most, limit), -math.inf),
    }


def _range(core: Part) -> tuple[float, float]:
    """In whole microseconds, with both ends included."""
    lows, highs = [-math.inf], [math.inf]
    for name, bound in times.given_bounds(core).items():
        end = bound // dt.timedelta(microseconds=1) + {"gt": 1, "lt": -1}.get(name, 0)
        (lows if name.startswith("g") else highs).append(end)
    return max(lows), min(highs)


def _double(microseconds: float, inwards: float) -> float:
    """Pydantic rounds to a microsecond, which is finer than a large double is."""
    exact = Fraction(microseconds) / _MILLION
    is_close = abs(Fraction(float(exact)) - exact) < Fraction(1, 4 * _MILLION)
    return float(exact) if is_close else math.nextafter(exact, inwards)


def _with_sign(sign: str, least: float, most: float) -> Part:
    ends = [(least, True)] * (least > 1) + [(most, False)] * (most < math.inf)
    conditions = [whole(f"{sign}(?:{_beyond(int(end), upwards)})") for end, upwards in ends]
    if least == 1:
        conditions.append({"pattern": "[1-9]"})
    return also(whole(f"{sign}(?:(?=.*[YMWDHS]$)(?:{_ISO})|{_CLOCK})"), *conditions)


def _beyond(bound: int, upwards: bool) -> str:
    """The spellings without months would take them for minutes."""
    others, with_months = (
        "|".join(f"{start}(?:{_counts(units, bound, upwards)})" for start, units in spellings)
        for spellings in (_SPELLINGS, _WITH_MONTHS)
    )
    return f"(?!P[0-9YWD]*M)(?:{others})|{with_months}"


def _counts(units: list[_Unit], bound: int, upwards: bool) -> str:
    """The first count that differs from the bound's decides."""
    unit, *others = units
    if not others:
        millionths = -(-bound // unit.seconds) if upwards else bound // unit.seconds
        count = f"{Decimal(millionths).scaleb(-6):f}"
        return _written(
            unit, numerals.plain_beyond(count, upwards, is_closed=True), not upwards or not bound
        )
    first, left = divmod(bound, unit.seconds * _MILLION)
    forms = [f"{_written(unit, str(first), not first)}(?:{_counts(others, left, upwards)})"]
    if beyond := numerals.naturals_beyond(str(first), upwards):
        rest = "".join(_written(each, each.counts, has_zero=True) for each in others)
        forms.append(_written(unit, "|".join(beyond), not upwards) + rest)
    return "|".join(forms)


def _written(unit: _Unit, counts: str, has_zero: bool) -> str:
    form = unit.form % f"0*(?:{counts})"
    return f"{unit.lead}(?:{form}){'?' if has_zero and unit.is_optional else ''}"
