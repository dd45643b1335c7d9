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
_NARROW_LABEL = rf"{_SPECIAL}(?:{_AUTHORITY}[.@])?[^./?#@\x80-\U0010ffff]*"
# In a label of up to 15 characters, Punycode has at most two digits for each byte past ASCII. In
# any label it has at most three.
_SHORT_LABEL = 15


def conditions(core: Part) -> list[Part]:
    """`normalized` holds the lengths that are checked late, on the URL as Pydantic writes it."""
    normalized, limit = core.get("normalized", {}), core.get("max_length")
    found = []
    if limit and limit < normalized.get("max_length", math.inf):
        found.append(sized_in_utf8(0, limit))
    if normalized.get("min_length", 0) > len("a:"):
        found.append(_stays_at_least(normalized["min_length"]))
    if "max_length" in normalized:
        defaults = [core.get(f"default_{name}") for name in ("host", "port", "path")]
        room = normalized["max_length"] - sum(len(f":{each}") for each in defaults if each)
        found.append(_stays_within(max(room, 1)))
    return found


def _stays_at_least(least: int) -> Part:
    """Its start is long enough, or it has nothing that normalizing takes out."""
    dot_segment = r"^[^?#]*[/\\](?:\.|%2[Ee]){1,2}(?:[/\\?#]|$)"
    port = ":(?:0[0-9]*|21|80|443)?(?:[/?#,]|$)"
    in_authority = rf"^{_START}(?:@|{_AUTHORITY}(?:{port}|:@|,@|\[))"
    in_file = r"^(?ai:file)://(?:localhost|/[/\\]|[^?#]*/[A-Za-z][:|])"
    start = f"^{_START}(?!(?ai:localhost))[A-Za-z0-9._-]{{{max(least - len('a://'), 0)}}}"
    shrinks = {"pattern": f"{dot_segment}|{in_authority}|{in_file}"}
    return {"anyOf": [{"not": shrinks}, {"pattern": start}]}


def _stays_within(room: int) -> Part:
    """Only a later "@" tells a user from a host, so a host first counts as if it were escaped."""
    long_label = f"(?={_IN_LABEL}*{WIDE[0]}){_IN_LABEL}{{{_SHORT_LABEL + 1}}}"
    is_short = f"(?={_SPECIAL}(?!{_AUTHORITY}(?:{WIDE[0]}{_AUTHORITY}@|{long_label})))"
    escaped = [*_growth(), *_wide("(?s:.*)", 3)]
    encoded = [*_growth(), *_wide(_START + _AUTHORITY, 2), *_wide(_PAST_AUTHORITY, 3)]
    forms = [weighted(escaped, 0, room), is_short + weighted(encoded, 0, room)]
    return {"anyOf": list(map(whole, forms)), "not": {"pattern": rf"^{_HOST}\[{_IN_USER}*@"}}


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
        (f"{_NARROW_LABEL}{WIDE[0]}", len("xn---")),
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
