"""Constraints made of other constraints. Wherever a part is wanted, a string is a literal.

In a literal, a trigger or an exclude, the piece of a special token stands for that token.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from logitd import _checks as checks
from logitd.constraints import Composed, Constraint, check_part

_Part = Constraint | str | bytes


def _optional_count(name: str, value: int | None) -> int | None:
    return None if value is None else checks.count(name, value)


def _token_fields(name: str, tokens: Iterable[int | str | bytes]) -> dict[str, Any]:
    def check(place: str, token: Any) -> int | bytes:
        is_piece = isinstance(token, str | bytes)
        return checks.text(place, token) if is_piece else checks.count(place, token)

    checked = checks.items(name, tokens, check)
    return {
        "ids": [token for token in checked if isinstance(token, int)],
        "pieces": [token for token in checked if isinstance(token, bytes)],
    }


class Token(Composed):
    """One whole token of those given, each by its id or its piece."""

    def __init__(self, *tokens: int | str | bytes) -> None:
        super().__init__(tokens=_token_fields("tokens", tokens))


class AnyToken(Composed):
    """One token that is neither excluded nor an end token. It is special only with `special`."""

    def __init__(
        self, excludes: Iterable[int | str | bytes] = (), *, special: bool = False
    ) -> None:
        flags = {"complement": True, "any_special": checks.flag("special", special)}
        super().__init__(tokens={**_token_fields("excludes", excludes), **flags})


class Text(Composed):
    """Free text that holds none of `excludes`. With `special`, special tokens may come in it."""

    def __init__(
        self,
        excludes: Iterable[str | bytes] = (),
        *,
        max_characters: int | None = None,
        special: bool = False,
    ) -> None:
        super().__init__(
            text={
                "excludes": checks.texts("excludes", excludes),
                "max_characters": _optional_count("max_characters", max_characters),
                "any_special": checks.flag("special", special),
            }
        )


class Concat(Composed):
    """Each part in turn."""

    def __init__(self, *parts: _Part) -> None:
        super().__init__(checks.items("parts", parts, check_part), sequence={})


class OneOf(Composed):
    """Any one of the parts."""

    def __init__(self, *parts: _Part) -> None:
        super().__init__(checks.items("parts", parts, check_part), one_of={})


class Repeat(Composed):
    """The part, at least `min` times and at most `max`."""

    def __init__(self, part: _Part, min: int = 0, max: int | None = None) -> None:
        counts = {"min": checks.count("min", min), "max": _optional_count("max", max)}
        super().__init__([check_part("part", part)], repeat=counts)


class Dispatch(Composed):
    """Free text until it shows a trigger, and then `part`, from that trigger's first byte.

    `text` is a `Text`, which may have a name and a budget. Unless `required`, it may end with no
    trigger. With `loop`, it comes again after the part.
    """

    def __init__(
        self,
        triggers: Iterable[str | bytes],
        part: _Part,
        *,
        text: Constraint | None = None,
        required: bool = False,
        loop: bool = False,
    ) -> None:
        super().__init__(
            [Text() if text is None else check_part("text", text), check_part("part", part)],
            dispatch={
                "triggers": checks.texts("triggers", triggers),
                "is_required": checks.flag("required", required),
                "loops": checks.flag("loop", loop),
            },
        )


class _Marked(Composed):
    """A part with one more setting. It shares the part's node unless that has the setting too."""

    def __init__(self, part: _Part, **setting: Any) -> None:
        inner = check_part("part", part)
        if isinstance(inner, Text | _Marked) and not setting.keys() & inner._fields.keys():
            super().__init__(inner._children, **inner._fields, **setting)
        else:
            super().__init__([inner], sequence={}, **setting)


class Named(_Marked):
    """The part, which results then report by the name."""

    def __init__(self, name: str, part: _Part) -> None:
        if name == "":
            raise checks.wrong("name", name, "a string that is not empty")
        super().__init__(part, name=checks.text("name", name))


class Budget(_Marked):
    """The part. Once it has that many tokens, each piece of it ends as soon as it can."""

    def __init__(self, tokens: int, part: _Part) -> None:
        super().__init__(part, budget=checks.count("tokens", tokens))


class Thought(_Marked):
    """The part, inside which stop strings sleep."""

    def __init__(self, part: _Part) -> None:
        super().__init__(part, is_thought=True)
