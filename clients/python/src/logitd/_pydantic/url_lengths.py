"""The lengths of a URL: in bytes as it is given, and in characters as Pydantic writes it again.

That adds a "/" for an empty path, escapes some characters, and puts a domain in Punycode. So
https://bücher.de/ä has 19 characters and 21 bytes, and becomes https://xn--bcher-kva.de/%C3%A4.
"""

from __future__ import annotations

import functools
import math
import re

from pydantic_core import Url

from logitd._pydantic.parts import WIDE, Part, Weights, sized_in_utf8, weighted, whole

_SPECIAL = "(?ai:https?|wss?|ftp|file)://"
_START = "[^:]*://"
_AUTHORITY = "[^/?#]*"
_HOST = f"{_START}(?:{_AUTHORITY},)?"  # or its user starts after this
_PAST_AUTHORITY = f"{_START}{_AUTHORITY}[/?#](?s:.*)"
_IN_USER = "[^/?#@,]"
_IN_LABEL = "[^./?#@]"
_ASCII_OF_LABEL = rf"{_SPECIAL}(?:{_AUTHORITY}[.@])?[^./?#@\x80-\U0010ffff]*"
# In a label of up to 15 characters, Punycode has at most two digits for each byte past ASCII. In
# any label it has at most three.
_SHORT_LABEL = 15
_IN_NAME = r"A-Za-z0-9._\-"

# What normalizing may take out.
_DOT_SEGMENT = r"[/\\](?:\.|%2[Ee]){1,2}(?:[/\\?#]|$)"
_LITTLE_OF_AUTHORITY = ":(?:21|80|443)?(?:[/?#,]|$)|[:,]@"
_MUCH_OF_AUTHORITY = r":0[0-9]*(?:[/?#,]|$)|\[(?:0|[^\]/]*(?::0|\.))|\p{NFC_QC=M}"
_MUCH_OF_FILE = r"(?ai:file)://(?:(?ai:localhost)|[^/]*/[/\\]|[^/][^?#]*/[A-Za-z][:|])"


def conditions(core: Part) -> list[Part]:
    """`normalized` holds the lengths that are checked late, on the URL as Pydantic writes it."""
    normalized, limit = core.get("normalized", {}), core.get("max_length")
    found = []
    if limit and limit < normalized.get("max_length", math.inf):
        found.append(sized_in_utf8(0, limit))
    if normalized.get("min_length", 0) > len("a:"):
        found.append(
            _stays_at_least(normalized["min_length"], core.get("allowed_schemes") or ["a"])
        )
    if "max_length" in normalized:
        defaults = [core.get(f"default_{name}") for name in ("host", "port", "path")]
        room = normalized["max_length"] - sum(len(f":{each}") for each in defaults if each)
        found.append(_stays_within(max(room, 1)))
    return found


def _stays_at_least(least: int, schemes: list[str]) -> Part:
    """It has nothing that normalizing takes out, or only a little and the length to spare."""
    needed = least - len("://") - min(map(len, schemes))
    short_host = f"{_START}[{_IN_NAME}]{{0,{max(needed - 1, 0)}}}"
    lost_of_path = (
        f"(?:{short_host}(?:[^{_IN_NAME}?#][^?#]*)?|[^:]*:(?:/[^/?#][^?#]*)?){_DOT_SEGMENT}"
    )
    much = f"{_START}{_AUTHORITY}(?:{_MUCH_OF_AUTHORITY})|{_MUCH_OF_FILE}|{lost_of_path}"
    little = f"(?:@|{_AUTHORITY}(?:{_LITTLE_OF_AUTHORITY}))"
    with_spare = f"^(?!{much}|{_START}{_AUTHORITY},{little})"
    return {
        "anyOf": [
            {"pattern": f"^(?!{much}|{_START}{little})"},
            {"pattern": with_spare, "minLength": least + len(":@:443")},
        ]
    }


def _stays_within(room: int) -> Part:
    """Only a later "@" tells a user from a domain. So one form counts both as if they were escaped,
    and the other takes all that is past ASCII there for a domain."""
    escaped = weighted([*_growth(), *_wide("(?s:.*)", 3)], 0, room)
    long_label = f"{_START}(?:{_AUTHORITY}[.@])?{_IN_LABEL}{{{_SHORT_LABEL + 1},}}"
    in_domain = [*_wide(_START + _AUTHORITY, 2), (long_label, 2)]
    encoded = weighted([*_growth(), *in_domain, *_wide(_PAST_AUTHORITY, 3)], 0, room)
    # As one complement, it makes no third pattern, which would be slow to compile.
    is_domain = f"(?!(?!{_SPECIAL})|{_START}{_AUTHORITY}{WIDE[0]}{_AUTHORITY}@)"
    return {"anyOf": [whole(escaped), whole(is_domain + encoded)]}


def _wide(before: str, size: int) -> Weights:
    """Each byte of a character past ASCII becomes so many characters."""
    weights = (2 * size - 1, size, size)
    return [(before + wide, weight) for wide, weight in zip(WIDE, weights, strict=True)]


def _growth() -> Weights:
    user = rf"[^/?#@,\[]{_IN_USER}*"
    escapes = [
        rf"{_HOST}(?:(?:{user})?{_escaped('//%s@h', but='[')}|{user}\[|(?:{user})?:{_IN_USER}*:)",
        f"[^:]*:/(?:(?:[^/?#]|/{_AUTHORITY}/)[^?#]*)?{_escaped('//h/%s')}",
        rf"[^?#]*\?[^#]*{_escaped('//h/?%s')}",
        f"[^#]*#(?s:.*){_escaped('//h/#%s')}",
    ]
    return [
        ("|".join(escapes), 2),
        (f"{_ASCII_OF_LABEL}{WIDE[0]}", len("xn---")),
        # A path's first "/" is there in any case. An IPv6 address may have a lone 0 written out.
        (rf"{_SPECIAL}|{_HOST}(?:{_IN_USER}*@)?\[", 1),
        (f"{_SPECIAL}{_AUTHORITY}/", -1),
    ]


@functools.cache
def _escaped(form: str, but: str = "") -> str:
    """The class of the ASCII characters that this Pydantic escapes in one part of a URL."""
    marks = " !\"$&'()*+;<=>[]^`{|}~\\".replace(but, "")
    urls = {each: [f"{scheme}:{form % f'a{each}a'}" for scheme in ("ws", "a")] for each in marks}
    members = [each for each in marks if any("%" in str(Url(url)) for url in urls[each])]
    return f"[{re.escape(''.join(members))}]"
