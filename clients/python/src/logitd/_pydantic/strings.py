"""Strings as Pydantic reads them."""

from __future__ import annotations

import math
import re
import sys
from fractions import Fraction

from logitd._pydantic import base64_text, emails, python_patterns
from logitd._pydantic.parts import Part, also, sized_in_utf8, whole, without

# In Pydantic's patterns these classes are Unicode's, and in a schema's they are ECMA-262's.
_CLASSES = {
    "d": r"\p{Nd}",
    "s": r"\p{White_Space}",
    "w": r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}",
}
_PIECE = re.compile(r"\[(\^?)(\]?(?:\\.|\[:\^?[a-z]+:\]|[^\]\\])*)\]|\\.|\.", re.DOTALL)

# An atomic group or a possessive quantifier, which Python reads from 3.11.
_ATOMIC = r"(?s)^(?:\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|[^\\\[])*(?:\(\?>|[*+?}]\+)"

_ASCII = whole(r"[\x00-\x7f]*")
# In either alphabet, with no bit left over.
_BASE64 = "|".join(
    f"(?:{digit}{{4}})*(?:{digit}[AQgw](?:==)?|{digit}{{2}}[AEIMQUYcgkosw048]=?)?"
    for digit in ("[A-Za-z0-9+/]", "[A-Za-z0-9_-]")
)
_BYTE_SIZE = r"[0-9]{1,15}(?:\.[0-9]{1,9})?(?: ?(?:[KMGTPEkmgtpe]i?)?(?:[Bb]|bit))?"


def text(given: Part, part: Part, settings: Part) -> Part:
    shared = {name[4:]: value for name, value in settings.items() if name.startswith("str_")}
    core = {"regex_engine": settings.get("regex_engine"), **shared, **given}
    for name, keyword in (("min_length", "minLength"), ("max_length", "maxLength")):
        if core.get(name) is not None:
            part = {**part, keyword: core[name]}
    if "pattern" in part:
        part = {**part, "pattern": _as_ecma(part["pattern"], core)}
    if core.get("ascii_only"):
        part = also(part, _ASCII)
    return _stripped(part) if core.get("strip_whitespace") else part


def _stripped(part: Part) -> Part:
    """Pydantic checks what is left without the whitespace at either end."""
    space, other = r"\p{White_Space}", r"\P{White_Space}"
    if least := part.get("minLength"):
        inner = rf"[\s\S]{{{least - 2},}}{other}" if least > 1 else ""
        part = also(part, {"pattern": f"{other}{inner}"})
    if "pattern" not in part:
        return part
    body = _between_anchors(part["pattern"])
    if body is None:
        return also(part, {"not": {"pattern": f"^{space}|{space}$"}})
    return also(part, whole(f"(?:{space}+(?={other}))?(?!{space})(?:{body})(?<!{space}){space}*"))


def _between_anchors(pattern: str) -> str | None:
    """What stands between ^ and $, if that says nothing of the text around it."""
    outline = _PIECE.sub("x", pattern)
    if not re.fullmatch(r"\^[^$^]*\$", outline) or re.search(r"\(\?<?[=!]", outline):
        return None
    while "(" in outline and (simpler := re.sub(r"\([^()]*\)", "x", outline)) != outline:
        outline = simpler
    return None if "|" in outline else pattern[1:-1]


def binary(part: Part, encoding: str) -> Part:
    """The schema counts characters, and Pydantic bytes."""
    if encoding != "utf8":
        per_byte = 2 if encoding == "hex" else Fraction(4, 3)
        least = math.ceil(part.get("minLength", 0) * per_byte)
        most = math.ceil(part["maxLength"] * per_byte) if "maxLength" in part else ""
        form = "(?:[0-9A-Fa-f]{2})*" if encoding == "hex" else _BASE64
        others = without(part, "format", "minLength", "maxLength")
        return also({**others, **whole(form)}, whole(f"[^=]{{{least},{most}}}=*"))
    if part.get("minLength", 0) <= 1 and "maxLength" not in part:
        return part
    size = sized_in_utf8(part.get("minLength", 0), part.get("maxLength"))
    return also(without(part, "minLength"), size)


def validated(core: Part, part: Part) -> Part:
    """For the types that Pydantic checks in Python. A part may come here more than once."""
    name = part.get("format")
    if name in ("email", "name-email"):
        return emails.address(part)
    if name == "ipv6" and "ip_v6_address_validator" in repr(core):
        # JSON Schema's format has no zone, as in "fe80::1%eth0", and Pydantic's own has.
        return also({**part, "format": "ipvanyaddress"}, {"pattern": ":"})
    if name == "regex":
        patterns = {**part, "format": "python-regex"}
        return (
            patterns
            if sys.version_info >= (3, 11)
            else also(patterns, {"not": {"pattern": _ATOMIC}})
        )
    if name in ("base64", "base64url"):
        form = whole(_base64(name, holds_text="EncodedStr." in repr(core)))
        return part if form in part.get("allOf", ()) else also(part, form)
    is_byte_size = "ByteSize" in repr(core.get("function", {}))
    if is_byte_size:
        return also(part, whole(_BYTE_SIZE))
    return part


def _base64(name: str, holds_text: bool) -> str:
    """Padded."""
    return base64_text.pattern("+/" if name == "base64" else "-_") if holds_text else "(?:.{4})*"


def _as_ecma(pattern: str, core: Part) -> str:
    """A compiled pattern is run by Python, with flags that its schema leaves out."""
    given = core.get("pattern")
    if isinstance(given, re.Pattern):
        return python_patterns.as_ecma(re.compile(pattern, given.flags))
    if core["regex_engine"] == "python-re":
        return python_patterns.as_ecma(re.compile(pattern))
    # ECMA-262's dot stops at \r and two more characters, unless it stops at none.
    dot = "." if re.search(r"\(\?[A-Za-z]*s", pattern) else r"[^\n]"
    return _PIECE.sub(lambda each: dot if each[0] == "." else _with_classes(each), pattern)


def _with_classes(piece: re.Match[str]) -> str:
    negation, members = piece.groups()
    if members is None:
        letter = piece[0][1]
        if letter in "bB":
            word = f"[{_CLASSES['w']}]"
            same, other = ("=", "!") if letter == "B" else ("!", "=")
            return f"(?:(?<={word})(?{same}{word})|(?<!{word})(?{other}{word}))"
        is_class = letter.lower() in _CLASSES
        return f"[{'^' * letter.isupper()}{_CLASSES[letter.lower()]}]" if is_class else piece[0]
    members = "\\" + members if members.startswith("]") else members
    escapes = re.findall(r"\\(.)", members)
    outside = [f"[^{_CLASSES[each.lower()]}]" for each in escapes if each in "DSW"]
    kept = re.sub(
        r"\\(.)",
        lambda escape: "" if escape[1] in "DSW" else _CLASSES.get(escape[1], escape[0]),
        members,
    )
    if not outside:
        return f"[{negation}{kept}]"
    union = "|".join([*outside, f"[{kept}]"] if kept else outside)
    return rf"(?:(?!{union})[\s\S])" if negation else f"(?:{union})"
