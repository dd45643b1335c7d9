"""URLs as Pydantic reads them: by the WHATWG's standard, which escapes what RFC 3986 refuses."""

from __future__ import annotations

import re
from typing import NamedTuple

from logitd._pydantic import letters, url_lengths
from logitd._pydantic.parts import Part, also, whole, without

_WITH_A_DOMAIN = ("http", "https", "ws", "wss", "ftp")
_SCHEME = "[A-Za-z][A-Za-z0-9+.-]*"
_OCTET = "(?:[1-9]?[0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = "[0-9A-Fa-f]{1,4}"
_PORT = "(?::(?:[0-9]{0,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?"
# Pydantic encodes no label of over 1,000 characters. One that no token can fill shares its masks.
_MOST_TURNS = 160
_VIRAMA = r"[^\P{ccc=9}\x00-\u08ff\u1100-\U0010ffff]"
_JOINING, _JOINED = (
    rf"[^\P{{jt={kind}}}\x00-\u0620\u0675-\u0678\u06d6-\U0010ffff]" for kind in "DR"
)


class _Syntax(NamedTuple):
    """Patterns for the parts that a strict type reads more narrowly."""

    user: str
    rest: str
    """After the first "/" of a path."""
    tail: str
    """After a host."""


# Pydantic drops control characters, and spaces at the end.
_ANY_REST = r"(?:[^\x00-\x1f\x7f]*[^\x00-\x20\x7f])?"
# A bracket at the start is an IPv6 address's.
_NOT_IN_USER = r"\x00-\x20\x7f/?#@,\\"
_ANY_USER = rf"(?:(?:[^\[{_NOT_IN_USER}][^{_NOT_IN_USER}]*)?@)?"
_LAX = _Syntax(_ANY_USER, _ANY_REST, f"(?:[/?#]{_ANY_REST})?")


def _code_points(marks: str) -> str:
    """The standard's URL code points, of which only some part a URL, and percent escapes."""
    planes = "".join(
        rf"\U{plane:04x}0000-\U{plane:04x}fffd" for plane in range(1, 17) if plane != 14
    )
    wide = rf"\xa0-\ud7ff\ue000-\ufdcf\ufdf0-\ufffd{planes}\U000e1000-\U000efffd"
    return f"(?:[A-Za-z0-9!$&'()*+.:;=_~{marks}{wide}-]|%[0-9A-Fa-f]{{2}})*"


_PATH = _code_points("/?@,")
_STRICT = _Syntax(
    f"(?:{_code_points('')}@)?", f"{_PATH}(?:#{_PATH})?", f"(?:[/?]{_PATH})?(?:#{_PATH})?"
)
# A strict type takes no file that is on a host and on a drive too.
_HOST_AND_DRIVE = r"^(?ai:file)://[^/][^?#]*/[A-Za-z]:(?:[/?#]|$)"


def url(core: Part, part: Part, is_strict: bool) -> Part:
    schemes, conditions = core.get("allowed_schemes"), url_lengths.conditions(core)
    user, rest, tail = _STRICT if is_strict else _LAX
    domain = f"(?:{_domain()}|{_IPV4}|{_ipv6()})"
    name = f"(?:[A-Za-z0-9._~%{letters.left_to_right()}-]+|{_ipv6()})"
    forms = []
    if with_domain := [each for each in _WITH_A_DOMAIN if not schemes or each in schemes]:
        forms.append(f"{_any_of(with_domain)}://{_authority(core, user + domain)}{tail}")
    if not schemes or "file" in schemes:
        host = domain if core.get("host_required") else f"{domain}?"
        forms.append(f"{_any_of(['file'])}://{host}/{rest}")
        conditions += [{"not": {"pattern": _HOST_AND_DRIVE}}] if is_strict else []
    known = [*_WITH_A_DOMAIN, "file"]
    others = [each for each in schemes or () if each not in known]
    if others or not schemes:
        scheme = _any_of(others) if others else f"(?!{_any_of(known)}:){_SCHEME}"
        forms.append(f"{scheme}://{_authority(core, user + name)}{tail}")
        if core["type"] == "url" and (core.get("default_host") or not core.get("host_required")):
            forms.append(f"{scheme}://(?:/{rest})?")
        if core["type"] == "url" and not schemes and not core.get("host_required"):
            forms.append(f"{scheme}:(?!//){rest}")
    return also({**without(part, "format"), **whole("|".join(forms))}, *conditions)


def _any_of(schemes: list[str]) -> str:
    return f"(?ai:{'|'.join(map(re.escape, schemes))})"


def _authority(core: Part, host: str) -> str:
    one = f"{host}{_PORT}"
    return f"{one}(?:,{one})*" if core["type"] == "multi-host-url" else one


def _domain() -> str:
    """A last label that is a number would make it an address."""
    letter = f"A-Za-z_{letters.left_to_right()}{letters.SYMBOLS}"
    # A joiner may follow a virama, or stand between two Arabic letters that would join.
    later = rf"(?:[0-9{letter}{letters.marks()}-]|{letters.RARE}|{_VIRAMA}[\u200c\u200d])"
    label = f"(?![Xx][Nn]--)(?:[0-9{letter}-]|{letters.RARE}){later}{{0,{_MOST_TURNS}}}"
    last = f"(?=[0-9-]*(?:[{letter}]|{letters.RARE}))(?!0[Xx]){label}"
    # Beside a label that is read from the right, each must start with a letter.
    right = rf"{letters.RIGHT_TO_LEFT}\u05f3\u05f4"
    parted = rf"(?:{_JOINING}\u200c){{1,2}}(?:{_JOINING}|{_JOINED})"
    turn = f"-?[0-9{letters.PERSIAN_DIGITS}{right}]|[{letters.RIGHT_TO_LEFT_MARKS}]|-?{parted}"
    mixed = f"(?:(?:[{right}]|{parted})(?:{turn}){{0,{_MOST_TURNS}}}|[A-Za-z](?:-?[A-Za-z0-9])*)"
    # The server has rules for the valid labels of Punycode.
    left, mixed = "(?&_url-left-a-label)", f"(?:{mixed}|(?&_bidi-a-label))"
    return rf"(?:(?:(?:{label}|{left})\.)*(?:{last}|{left})|(?:{mixed}\.)*{mixed})\.?"


def _ipv6() -> str:
    def groups(most: int) -> str:
        return f"(?:{_GROUP}(?::{_GROUP}){{0,{most - 1}}})?" if most else ""

    forms = [f"{groups(before)}::{groups(7 - before)}" for before in range(8)]
    forms += [f"{_GROUP}(?::{_GROUP}){{7}}", f"::(?:[Ff]{{4}}:)?{_IPV4}"]
    return rf"\[(?:{'|'.join(forms)})\]"
