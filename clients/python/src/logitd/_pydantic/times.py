"""Dates and times as Pydantic reads them: with or without an offset, and with no leap second."""

from __future__ import annotations

import datetime as dt
from typing import Any

from pydantic_core import SchemaValidator

from logitd._pydantic.numerals import other_digits
from logitd._pydantic.parts import Part, also, bounds_of, refuse, whole, without

_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DATE = (
    "(?:(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])-"
    "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|"
    f"(?:0[13578]|1[02])-31)|(?:[0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
)
_HOUR_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_OFFSET = "(?:[Zz]|[+-](?:[01][0-9]|2[0-3]):?[0-5][0-9])"
# In minutes, the offsets that clocks are set to.
_ZONES = [*range(-720, 841, 60), -570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825]
_MICROSECOND = dt.timedelta(microseconds=1)
_DAY = dt.timedelta(days=1)
MOST_SECONDS = 2 * 10**10  # Pydantic takes a greater timestamp for milliseconds
_PRESENT_MINUTES = 5
_TIME_TO_GENERATE = dt.timedelta(minutes=10)


def date(core: Part, part: Part) -> Part:
    conditions = [
        whole(_beyond(_moved(bound, name, _DAY).isoformat(), name))
        for name, bound in _bounds(core, is_date=True)
    ]
    return also({**part, "type": "string", "format": "date"}, *conditions)


def moment(core: Part, part: Part, is_strict: bool) -> Part:
    """A lax type reads a date alone as its midnight, with no offset."""
    needs_clock = is_strict or core.get("tz_constraint") == "aware"
    clock = f"(?:[Tt ]{_clock(core, 'datetime')}){'' if needs_clock else '?'}"
    form = _string(part, whole(_DATE + clock))
    bounds = _bounds(core, is_date=False)
    return also(form, *(_moments_beyond(bound, name) for name, bound in bounds))


def time(core: Part, part: Part) -> Part:
    conditions = []
    for name, bound in given_bounds(core).items():
        day = dt.date(2000, 1, 1)
        nearest = _moved(dt.datetime.combine(day, bound), name, _MICROSECOND)
        if bound.tzinfo is not None or nearest.date() != day:
            raise refuse("time", "has a bound with an offset, or one that no time is within")
        text = nearest.time().isoformat("microseconds")
        conditions.append(whole(f"(?:{_beyond(text, name)}){_OFFSET}?"))
    return also(_string(part, whole(_clock(core, "time"))), *conditions)


def with_seconds(core: Part, text: Part) -> Part:
    """For a class that writes times as numbers of seconds, which a lax one reads back."""
    if bounds_of(core) or "now_op" in core or core.get("tz_constraint") == "naive":
        return text
    number: Part = {"type": "number", "minimum": -MOST_SECONDS, "maximum": MOST_SECONDS}
    if core["type"] == "date":
        number["multipleOf"] = _DAY.total_seconds()
    if core["type"] == "time":
        number.update(minimum=0, maximum=(_DAY - _MICROSECOND).total_seconds())
    return {"anyOf": [text, number]}


def _string(part: Part, pattern: Part) -> Part:
    return {**without(part, "format"), "type": "string", **pattern}


def _clock(core: Part, name: str) -> str:
    offsets = {None: f"{_OFFSET}?", "aware": _OFFSET, "naive": ""}
    if core.get("tz_constraint") not in offsets:
        raise refuse(name, "needs one offset")
    places = 6 if core.get("microseconds_precision") == "error" else 9
    seconds = rf"(?::[0-5][0-9](?:\.[0-9]{{1,{places}}})?)?"
    return f"{_HOUR_MINUTE}{seconds}{offsets[core.get('tz_constraint')]}"


def given_bounds(core: Part) -> dict[str, Any]:
    """A bound may be anything that the type reads, such as "2020-01-01"."""
    reader = SchemaValidator({"type": core["type"]})
    return {name: reader.validate_python(bound) for name, bound in bounds_of(core).items()}


def _bounds(core: Part, is_date: bool) -> list[tuple[str, Any]]:
    """The future starts late enough to be the future still when the output is read.

    A moment's present moves in steps, so that a type keeps its schema and cached masks a while.
    """
    bounds = list(given_bounds(core).items())
    if "now_op" not in core:
        return bounds
    now = this_minute()
    step = dt.timedelta(minutes=0 if is_date else _PRESENT_MINUTES)
    if step:
        now = now.replace(minute=now.minute - now.minute % _PRESENT_MINUTES)
    later = now + step + _TIME_TO_GENERATE
    name, edge = ("lt", now) if core["now_op"] == "past" else ("gt", later)
    # The local clocks may be changed in between.
    zones = dict.fromkeys(each.astimezone().tzinfo for each in (now, later))
    edges = [edge.astimezone(zone) for zone in zones]
    return bounds + [(name, each.date() if is_date else each) for each in edges]


def this_minute() -> dt.datetime:
    """A schema that depends on the present holds for as long as this does."""
    return _now().replace(second=0, microsecond=0)


def _now() -> dt.datetime:
    return dt.datetime.now(dt.timezone.utc)


def _moved(bound: Any, name: str, distance: dt.timedelta) -> Any:
    """An open bound, moved in by that much."""
    return _sum(bound, {"gt": 1, "lt": -1}.get(name, 0) * distance)


def _sum(start: Any, distance: dt.timedelta) -> Any:
    try:
        return start + distance
    except OverflowError:
        return type(start).max if distance > dt.timedelta() else type(start).min


def _moments_beyond(bound: dt.datetime, name: str) -> Part:
    """Pydantic compares the clocks' readings, unless both moments have an offset."""
    offset = bound.utcoffset()
    local = _moved(bound.replace(tzinfo=None), name, _MICROSECOND)
    shifts = {f"{_OFFSET}?": dt.timedelta()}
    if offset is not None:
        # Any other offset keeps clear of the bound by as much as an offset can be.
        shifts = {"": dt.timedelta(), _OFFSET: (_DAY if name[0] == "g" else -_DAY) - offset}
        for zone in _ZONES:
            text = f"[{'-' if zone < 0 else '+'}]{abs(zone) // 60:02}:?{abs(zone) % 60:02}"
            shifts[text if zone else "[Zz]|[+-]00:?00"] = dt.timedelta(minutes=zone) - offset
    forms = (
        f"(?:{_beyond(_sum(local, shift).isoformat('T', 'microseconds'), name)})(?:{ending})"
        for ending, shift in shifts.items()
    )
    return whole("|".join(forms))


def _beyond(bound: str, name: str) -> str:
    """The dates or readings from this one on, up or down. Zeros at the end may be left out."""
    upwards = name.startswith("g")
    date_size = max(bound.find("T"), 0) if ":" in bound else len(bound)
    pattern = "[0-9]*"
    for place, character in reversed(list(enumerate(bound))):
        forms = [{"T": "[Tt ]", ".": "[.]"}.get(character, character) + f"(?:{pattern})"]
        if character.isdigit() and (span := other_digits(character, upwards)):
            forms.append(f"{span}.{{{max(date_size - place - 1, 0)}}}[Tt ]?[0-9:.]*")
        if place >= date_size and not (upwards and bound[place:].strip("T0:.")):
            forms.append("")
        pattern = "|".join(forms)
    return pattern
