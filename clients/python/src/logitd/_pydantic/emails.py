"""Addresses as the email-validator package reads them for Pydantic.

An address has at most 254 bytes, both in UTF-8 and with its domain in Punycode, where a label has
at most 63. The server has rules that count those, for an address past ASCII.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from logitd._pydantic import letters
from logitd._pydantic.parts import Part, Weights, also, weighted, whole, without

_MOST_BYTES = 254
_MOST_WITH_A_NAME = 512
_ATOM = "A-Za-z0-9!#$%&'*+/=?^_`{|}~\\-"
_ASCII = r"A-Za-z0-9\-"
_RESERVED = "(?i:arpa|invalid|local|localhost|onion|test)"
# The mailboxes of RFC 2142, which are made small.
_ROLES = (
    "abuse ftp hostmaster info marketing news noc postmaster sales security support usenet uucp "
    "webmaster www"
)


class _Form(NamedTuple):
    wide_first: str  # the members of a class, for the first character of the local part
    wide_later: str
    domain: str  # with its @
    weights: Weights | None  # for its size in UTF-8; or else the server counts both sizes


def address(part: Part) -> Part:
    """For the formats "email" and "name-email"."""
    narrowed = also(without(part, "format"), _choices(part["format"], _forms()))
    is_lengthened = part["format"] == "email" and part.get("minLength", 0) > len("a@b.c")
    return normalized(narrowed) if is_lengthened else narrowed


def normalized(part: Part) -> Part:
    """For a check that comes late, and so sees an address as Pydantic writes it."""
    usual = _choices("email", _forms())
    narrow = {"anyOf": [_normalized(_in_ascii()), _normalized(_in_any_script())]}
    return {**part, "allOf": [narrow if each == usual else each for each in part.get("allOf", ())]}


def anchored(check: Part) -> Part:
    """An address has one @, so a pattern that starts there need not wait for another.

    Otherwise only a search of all domains would show that a wrong one leads nowhere.
    """
    if "pattern" not in check:
        return check
    start = r"^(?:\^?\[\^\\n\][*+])?@(?![*+?{])"
    return {**check, "pattern": re.sub(start, "^[^@]*@", check["pattern"])}


def _forms() -> list[_Form]:
    """Each further form slows every mask."""
    return [_in_ascii(), _in_punycode(), _in_any_script()]


def _choices(name: str, forms: list[_Form]) -> Part:
    plain = [_bounded(each, _local(each) + each.domain) for each in forms]
    return {"anyOf": [*plain, *map(_named, forms)] if name == "name-email" else plain}


def _bounded(form: _Form, pattern: str) -> Part:
    if form.weights is None:
        return whole(f"(?=(?&_address-that-fits)$){pattern}")
    return whole(f"(?={weighted(form.weights, 0, _MOST_BYTES)}$){pattern}")


def _named(mailbox: _Form) -> Part:
    """The name does not count towards the mailbox's length."""
    word = f"[.{_ATOM}{letters.left_to_right()}{letters.RIGHT_TO_LEFT}]+"
    name = rf'(?:(?:{word} )+|"[^"<>\x00-\x1f]+" )'
    if mailbox.weights is None:
        start = f"(?=(?&_mailbox-that-fits)$){name}<"
    else:
        start = f"{name}<(?={weighted(mailbox.weights, 0, _MOST_BYTES + len('>'))}$)"
    return {**whole(f"{start}{_local(mailbox)}{mailbox.domain}>"), "maxLength": _MOST_WITH_A_NAME}


def _normalized(form: _Form) -> Part:
    """A look-ahead at the very start would make a third pattern, and the schema slow to compile."""
    unstable = r"\p{NFC_QC=M}|[^\p{ccc=0}\p{ccc=9}]"  # marks that may join a letter, or move
    roles = "|".join(each[1:] for each in _ROLES.split())
    local = _local(form, after_first=f"(?!(?i:{roles})@|.*(?:{unstable}))")
    small = rf"(?!.*(?:[\p{{Lu}}\p{{Lt}}]|{unstable}))"
    return _bounded(form, f"(?:[a-z]+|{local}){small}{form.domain}")


def _in_ascii() -> _Form:
    return _Form("", "", _guard("[@.]..--") + _labels(f"[{_ASCII}]{{1,63}}"), [])


def _in_punycode() -> _Form:
    """Any digit of Punycode may decode to four bytes."""
    # What follows the first character of any other label, which has no two hyphens in third place.
    any_one, alnum = f"[{_ASCII}]", "[A-Za-z0-9]"
    rest = f"(?:{any_one}{{0,2}}|{any_one}(?:{alnum}{any_one}|-{alnum}){any_one}{{0,59}})"
    left = _labels(f"[A-Za-z0-9]{rest}", "(?&_visible-left-a-label)")
    right = _labels(f"[A-Za-z]{rest}", "(?&_visible-bidi-a-label)")
    digit = f"[^@]*@(?:.*[.])?[Xx][Nn]--[{_ASCII}]+"
    return _Form("", "", f"{_guard()}(?:{left}|{right})", [(digit, 3)])


def _in_any_script() -> _Form:
    marks, right_marks = letters.marks(), letters.RIGHT_TO_LEFT_MARKS
    # Normalizing may join a mark to its letter, and so move any two hyphens up to third place.
    guard = _guard("[@.]..--", f"[{marks}][^.]*--", f"[@.][{marks}]", f"-[{right_marks}]")
    left = _labels(
        rf"(?:[{_ASCII}{letters.left_to_right()}{marks}\u0f0b]|{letters.RARE})+",
        rf"(?:[{_ASCII}{letters.LATIN_1}]|l\xb7l)+",
        rf"[{letters.JAPANESE}][{letters.JAPANESE}\u30fb\u30fc{_ASCII}]*",
    )
    # Beside a label that is read from the right, each must start with a letter.
    later = f"0-9{letters.PERSIAN_DIGITS}{right_marks}{letters.RIGHT_TO_LEFT}-"
    right = _labels(f"[{letters.RIGHT_TO_LEFT}][{later}]*", f"[A-Za-z][{_ASCII}]*")
    domain = f"{guard}(?:{left}|{right})"
    return _Form(letters.visible("LNPS"), letters.visible("LMNPS"), domain, None)


def _local(form: _Form, after_first: str = "") -> str:
    return rf"[{_ATOM}{form.wide_first}]{after_first}(?:\.?[{_ATOM}{form.wide_later}])*"


def _guard(*faults: str) -> str:
    """A domain has none of those, one @ at its start, and no hyphen at either end of a label.

    It is not reserved, and does not end in a digit.
    """
    faults += ("[@.]-", r"-\.", rf"(?:\.{_RESERVED}|[0-9-])>?$")
    return rf"(?!\.|.+@|.*(?:{'|'.join(faults)}))"


def _labels(*kinds: str) -> str:
    return f"(?:[@.](?:{'|'.join(kinds)})){{2,}}"
