"""Dates and times as Pydantic reads them: with or without an offset, and with no leap second."""

from __future__ import annotations

import datetime as dt

from logitd._pydantic.parts import BOUNDS, Part, also, from_on, has_bounds, refuse, whole

_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DATE = (
    "(?:(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])-"
    "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|"
    f"(?:0[13578]|1[02])-31)|(?:[0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
)
_HOUR_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_OFFSET = f"(?:[Zz]|[+-]{_HOUR_MINUTE})"
# The counts keep the sum within what a timedelta holds.
_DURATION = (
    r"-?P(?:\d{1,4}Y)?(?:\d{1,4}M)?(?:\d{1,5}W)?(?:\d{1,6}D)?"
    r"(?:T(?:\d{1,5}H)?(?:\d{1,7}M)?(?:\d{1,9}(?:\.\d{1,6})?S)?)?"
)


def date(core: Part, part: Part) -> Part:
    return also(part, *_day_bounds(core, margin=0))


def moment(core: Part, part: Part) -> Part:
    """Offsets can move a moment and its bound by a day each, so it keeps two days clear of one."""
    pattern = whole(f"{_DATE}[Tt ]{_clock(core, 'datetime')}")
    return also(_string(part, pattern), *_day_bounds(core, margin=2))


def time(core: Part, part: Part) -> Part:
    if has_bounds(core):
        raise refuse("time", "has a bound")
    return _string(part, whole(_clock(core, "time")))


def duration(core: Part, part: Part) -> Part:
    bounds = {name: core[name] for name in BOUNDS if core.get(name) is not None}
    if any(name in ("lt", "le") or bound for name, bound in bounds.items()):
        raise refuse("timedelta", "has a bound other than a minimum of 0")
    part = also(_string(part, whole(_DURATION)), {"pattern": "[YMWDHS]$"})
    if bounds:
        part = also(part, {"pattern": "^P.*[1-9]" if "gt" in bounds else "^P"})
    return part


def _string(part: Part, pattern: Part) -> Part:
    others = {key: value for key, value in part.items() if key != "format"}
    return {**others, "type": "string", **pattern}


def _clock(core: Part, name: str) -> str:
    offsets = {None: f"{_OFFSET}?", "aware": _OFFSET, "naive": ""}
    if core.get("tz_constraint") not in offsets:
        raise refuse(name, "needs one offset")
    places = 6 if core.get("microseconds_precision") == "error" else 9
    seconds = rf"(?::[0-5][0-9](?:\.[0-9]{{1,{places}}})?)?"
    return f"{_HOUR_MINUTE}{seconds}{offsets[core.get('tz_constraint')]}"


def _day_bounds(core: Part, margin: int) -> list[Part]:
    """The past and the future are those of today, wherever on Earth that is."""
    bounds = [(name, core[name], margin) for name in BOUNDS if core.get(name) is not None]
    if "now_op" in core:
        name = "lt" if core["now_op"] == "past" else "gt"
        bounds.append((name, dt.date.today(), max(margin, 1 if name == "gt" else 0)))
    conditions = []
    for name, bound, days in bounds:
        upwards = name.startswith("g")
        days += name.endswith("t")
        number = bound.toordinal() + (days if upwards else -days)
        day = dt.date.fromordinal(min(max(number, 1), dt.date.max.toordinal()))
        conditions.append(from_on(day.isoformat(), upwards=upwards))
    return conditions
