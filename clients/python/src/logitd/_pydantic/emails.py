"""Addresses as the email-validator package reads them for Pydantic.

An address has at most 254 bytes, both in UTF-8 and with its domain in Punycode, where a label has
at most 63. A schema counts characters, so each length here is one at which the worst text fits.
Punycode spells the steps between a label's sorted letters, so the closer together an alphabet's
letters lie, the longer its labels may be.
"""

from __future__ import annotations

from typing import NamedTuple

from logitd._pydantic import letters
from logitd._pydantic.parts import Part, also, whole, without

_MOST_BYTES = 254
_MOST_WITH_A_NAME = 512
_ATOM = "A-Za-z0-9!#$%&'*+/=?^_`{|}~\\-"
_ASCII = r"A-Za-z0-9\-"
_PLAIN_LABEL = f"[{_ASCII}]{{1,63}}"
_RESERVED = "(?i:arpa|invalid|local|localhost|onion|test)"
# The mailboxes of RFC 2142, which are made small.
_ROLES = (
    "abuse ftp hostmaster info marketing news noc postmaster sales security support usenet uucp "
    "webmaster www"
)

# Greek, Cyrillic with and without its rarer letters, and Armenian: the first and the last small
# letter, and the longest label.
_ALPHABETS = [(0x390, 0x3CE, 29), (0x430, 0x4FF, 24), (0x430, 0x45F, 30), (0x561, 0x586, 32)]
# Two scripts to a class, since one each is slower to compile.
_SOUTH_ASIAN = [(first, first + 0xFF) for first in (*range(0x900, 0x1100, 0x100), 0x1700)]
_RIGHT_TO_LEFT = [(letters.HEBREW_AND_ARABIC, 24), (letters.ARABIC, 31), (letters.HEBREW, 34)]


class _Form(NamedTuple):
    local: str
    domain: str  # with its @
    longest: int


def address(part: Part) -> Part:
    """For the formats "email" and "name-email"."""
    narrowed = also(without(part, "format"), _choices(part["format"], _forms()))
    is_lengthened = part["format"] == "email" and part.get("minLength", 0) > len("a@b.c")
    return normalized(narrowed) if is_lengthened else narrowed


def normalized(part: Part) -> Part:
    """For a check that comes late, and so sees an address as Pydantic writes it."""
    forms, punycode = _forms(), _in_punycode()
    usual = _choices("email", forms)
    narrow = _choices("email", [_normalized(each) for each in forms if each != punycode])
    return {**part, "allOf": [narrow if each == usual else each for each in part.get("allOf", ())]}


def _forms() -> list[_Form]:
    """Each further form slows every mask."""
    return [_in_ascii(), _in_punycode(), _in_two_bytes(), _in_any_script()]


def _choices(name: str, forms: list[_Form]) -> Part:
    forms = [*forms, *map(_named, forms)] if name == "name-email" else forms
    choices = [{**whole(local + domain), "maxLength": most} for local, domain, most in forms]
    return {"anyOf": choices}


def _normalized(form: _Form) -> _Form:
    """A look-ahead at the very start would make a third pattern, and the schema slow to compile."""
    unstable = r"\p{NFC_QC=M}|[^\p{ccc=0}\p{ccc=9}]"  # marks that may join a letter, or move
    roles = "|".join(each[1:] for each in _ROLES.split())
    first, later = form.local.split("(?:", 1)
    local = f"(?:[a-z]+|{first}(?!(?i:{roles})@|.*(?:{unstable}))(?:{later})"
    return form._replace(
        local=local, domain=rf"(?!.*(?:[\p{{Lu}}\p{{Lt}}]|{unstable})){form.domain}"
    )


def _in_ascii() -> _Form:
    return _Form(_local("", ""), _guard("[@.]..--") + _labels([_PLAIN_LABEL]), _MOST_BYTES)


def _in_punycode() -> _Form:
    """Any character may decode to four bytes, but for those of "a@xn--" and ".b" and two digits."""
    # What follows the first character of any other label, which has no two hyphens in third place.
    any_one, alnum = f"[{_ASCII}]", "[A-Za-z0-9]"
    rest = f"(?:{any_one}{{0,2}}|{any_one}(?:{alnum}{any_one}|-{alnum}){any_one}{{0,59}})"
    left = _labels([f"[A-Za-z0-9]{rest}", "(?&_visible-left-a-label)"])
    right = _labels([f"[A-Za-z]{rest}", "(?&_visible-bidi-a-label)"])
    return _Form(_local("", ""), f"{_guard()}(?:{left}|{right})", (_MOST_BYTES - 4) // 4 + 10)


def _in_two_bytes() -> _Form:
    """A label past ASCII and its dot take up to 14 bytes more than two for each character."""
    most_wide_labels = 4
    letter, wide = letters.visible("LNPS", below=0x800), r"[^\x00-\x7f]"
    guard = _guard(rf"[@.]..--|(?:{wide}.*\..*){{{most_wide_labels}}}{wide}")
    # An accented letter takes the room of three plain ones.
    latin = f"(?:[{_ASCII}]{{1,3}}|[{letters.between(0xDF, 0x2C1)}]){{1,18}}"
    others = [f"[0-9{letters.between(low, high)}-]{{1,{most}}}" for low, high, most in _ALPHABETS]
    domain = f"{_labels([_PLAIN_LABEL, latin, *others])}|{_labels(_right_to_left(_RIGHT_TO_LEFT))}"
    longest = (_MOST_BYTES - 14 * most_wide_labels) // 2
    return _Form(_local(letter, letter), f"{guard}(?:{domain})", longest)


def _in_any_script() -> _Form:
    """A label and its dot take up to one byte more than four for each character."""
    most_labels = 10
    local = _local(letters.visible("LNPS"), letters.visible("LMNPS"))
    # Normalizing may join a mark to its letter, and so move any two hyphens up to third place.
    guard = _guard(f"--|[@.][{letters.marks()}]", f"-[{letters.RIGHT_TO_LEFT_MARKS}]")
    vietnamese = letters.between(0xDF, 0x1B0) + letters.between(0x1EA1, 0x1EF9)
    left = [
        _PLAIN_LABEL,
        f"[{_ASCII}{letters.left_to_right()}{letters.marks()}\\u0f0b]{{1,14}}",
        f"{letters.RARE}(?:[{_ASCII}]|{letters.RARE}){{0,8}}",
        f"[{_ASCII}{letters.between(0xDF, 0x586)}]{{1,20}}",
        f"[{_ASCII}{letters.between(0xDF, 0x33F)}{letters.between(0x1E00, 0x1EFF)}]{{1,19}}",
        rf"(?:[{_ASCII}{letters.between(0xDF, 0xFF)}]|l\xb7l){{1,14}}",
        rf"[{letters.JAPANESE}][{letters.JAPANESE}\u30fb\u30fc{_ASCII}]{{0,14}}",
        rf"[{letters.between(0xF00, 0xFFF)}\u0f0b-]{{1,24}}",
        f"[{_ASCII}{vietnamese}]{{1,22}}",
        f"[{letters.KANA}-]{{1,25}}",
        *(f"[{letters.between(*block)}-]{{1,24}}" for block in _SOUTH_ASIAN),
    ]
    later = f"0-9{letters.PERSIAN_DIGITS}{letters.RIGHT_TO_LEFT_MARKS}{letters.RIGHT_TO_LEFT}-"
    right = [f"[{letters.RIGHT_TO_LEFT}][{later}]{{0,19}}", *_right_to_left(_RIGHT_TO_LEFT[:1])]
    domain = f"{_labels(left, most_labels)}|{_labels(right, most_labels)}"
    return _Form(local, f"{guard}(?:{domain})", (_MOST_BYTES - most_labels) // 4)


def _local(first: str, later: str) -> str:
    return rf"[{_ATOM}{first}](?:\.?[{_ATOM}{later}])*"


def _guard(*faults: str) -> str:
    """A domain has none of those, one @ at its start, and no hyphen at either end of a label.

    It is not reserved, and does not end in a digit.
    """
    faults += ("[@.]-", r"-\.", rf"(?:\.{_RESERVED}|[0-9-])>?$")
    return rf"(?!\.|.+@|.*(?:{'|'.join(faults)}))"


def _labels(kinds: list[str], most: int | None = None) -> str:
    return f"(?:[@.](?:{'|'.join(kinds)})){{2,{most or ''}}}"


def _right_to_left(alphabets: list[tuple[str, int]]) -> list[str]:
    """Beside a label that is read from the right, each must start with a letter."""
    kinds = [*alphabets, ("A-Za-z", 63)]
    return [f"[{members}][0-9{members}-]{{0,{most - 1}}}" for members, most in kinds]


def _named(mailbox: _Form) -> _Form:
    """The name does not count towards the mailbox's length."""
    word = f"[.{_ATOM}{letters.left_to_right()}{letters.RIGHT_TO_LEFT}]+"
    quoted = r'"[^"<>\x00-\x1f]+"'
    fits = rf"(?=[\s\S]{{0,{mailbox.longest + 1}}}$)"
    return _Form(
        f"(?:(?:{word} )+|{quoted} )<{fits}{mailbox.local}", f"{mailbox.domain}>", _MOST_WITH_A_NAME
    )
