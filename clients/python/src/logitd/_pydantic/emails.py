"""Addresses as the email-validator package reads them for Pydantic."""

from __future__ import annotations

from logitd._pydantic import letters
from logitd._pydantic.parts import Part, also, whole, without

_MOST_BYTES = 254
# A character takes up to four bytes, in UTF-8 or in Punycode, and each label five more.
_MOST_WIDE_LABELS = 5
_MOST_WIDE_CHARACTERS = (_MOST_BYTES - 5 * _MOST_WIDE_LABELS) // 4
_ATOM = "A-Za-z0-9!#$%&'*+/=?^_`{|}~\\-"
_ALNUM = "A-Za-z0-9"
_RESERVED = "(?i:arpa|invalid|local|localhost|onion|test)"
# No label such as xn--a, no reserved domain, and no last label that ends in a digit.
_AT = rf"@(?!(?:.*\.)?[^.]{{2}}--|.*(?:\.{_RESERVED}|[0-9])>?$)"


def address(part: Part) -> Part:
    """For the formats "email" and "name-email"."""
    label = _label(_ALNUM, _ALNUM, 63)
    plain = rf"[{_ATOM}]+(?:\.[{_ATOM}]+)*{_AT}(?:{label}\.)+{label}"
    first, later = (f"[{_ATOM}{letters.visible(kinds)}]" for kinds in ("LNPS", "LMNPS"))
    wide = rf"{first}(?:\.?{later})*{_AT}(?:{_wide_domain()})"
    if part["format"] == "name-email":
        plain, wide = _named(plain), _named(wide)
    forms = [
        {**whole(plain), "maxLength": _MOST_BYTES},
        {**whole(wide), "maxLength": _MOST_WIDE_CHARACTERS},
    ]
    return also(without(part, "format"), {"anyOf": forms})


def _named(mailbox: str) -> str:
    word = f"[.{_ATOM}{letters.left_to_right()}{letters.RIGHT_TO_LEFT}]+"
    quoted = r'"[^"<>\x00-\x1f]+"'
    return f"{mailbox}|(?:(?:{word} )+|{quoted} )<{mailbox}>"


def _wide_domain() -> str:
    """Each kind of label is short enough that its Punycode has at most 63 characters."""
    alphabetic, any_script = _ALNUM + letters.alphabetic(), _ALNUM + letters.left_to_right()
    left = [
        _label(_ALNUM, _ALNUM, 63),
        _label(alphabetic, alphabetic, 20),
        _label(any_script, any_script + letters.marks(), 12),
    ]
    # Beside a label that is read from the right, each must start with a letter.
    right = [
        _label("A-Za-z", _ALNUM, 63),
        _label(letters.RIGHT_TO_LEFT, "0-9" + letters.RIGHT_TO_LEFT, 20),
    ]
    return "|".join(
        rf"(?:(?:{label})\.){{1,{_MOST_WIDE_LABELS - 1}}}(?:{label})"
        for label in map("|".join, (left, right))
    )


def _label(first: str, later: str, most: int) -> str:
    return f"[{first}](?:[{later}-]{{0,{most - 2}}}[{later}])?"
