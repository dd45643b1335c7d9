"""Strings as Pydantic reads them."""

from __future__ import annotations

import re

from logitd._pydantic.parts import Part, also, whole

# In Pydantic's patterns these classes are Unicode's, and in a schema's they are ECMA-262's.
_CLASSES = {"d": r"\p{Nd}", "s": r"\p{White_Space}", "w": r"\p{L}\p{M}\p{Nd}\p{Pc}"}
_PIECE = re.compile(r"\[(\^?)((?:\\.|[^\]\\])*)\]|\\.", re.DOTALL)

_ALNUM = "[A-Za-z0-9]"
_LABEL = f"{_ALNUM}(?:-?{_ALNUM}){{0,30}}"
_OCTET = "(?:[1-9]?[0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5])"
_HOST_LABEL = f"{_ALNUM}+(?:-{_ALNUM}+)*"
# A host whose last label is a number is read as an address.
_DOMAIN = rf"(?:{_HOST_LABEL}\.)*[A-Za-z](?:-?{_ALNUM})*"
_HOST = rf"(?:{_DOMAIN}|{_OCTET}(?:\.{_OCTET}){{3}}|\[[0-9A-Fa-f:.]+\])"
_PORT = "(?::(?:[0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?"
_AUTHORITY = f"//(?:[A-Za-z0-9._~%:+-]+@)?{_HOST}{_PORT}"
_NEED_A_HOST = "(?:[Hh][Tt][Tt][Pp][Ss]?|[Ww][Ss][Ss]?|[Ff][Tt][Pp])"

_ATOM = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_MAILBOX = rf"{_ATOM}(?:\.{_ATOM})*@(?:{_LABEL}\.)+[A-Za-z]{{2,24}}"
_RESERVED_DOMAINS = r"(?i)\.(?:arpa|invalid|local|localhost|onion|test)>?$"
_BYTE_SIZE = r"[0-9]{1,15}(?:\.[0-9]{1,9})? ?(?:[KMGTPEkmgtpe]i?)?(?:[Bb]|bit)"


def text(core: Part, part: Part) -> Part:
    if "pattern" in part:
        part = {**part, "pattern": _PIECE.sub(_with_unicode_classes, part["pattern"])}
    if core.get("strip_whitespace") and ("pattern" in part or part.get("minLength")):
        return also(part, {"not": {"pattern": r"^\p{White_Space}|\p{White_Space}$"}})
    return part


def binary(_core: Part, part: Part) -> Part:
    """The schema counts characters, and Pydantic bytes."""
    return also(part, whole(r"[\x00-\x7f]*")) if "maxLength" in part else part


def url(core: Part, part: Part) -> Part:
    schemes = core.get("allowed_schemes")
    tail = "(?:[/?#].*)?"
    forms = [f"file://(?:{_HOST})?/.*"] if not schemes or "file" in schemes else []
    if schemes:
        forms += [
            f"{each.replace('+', '[+]')}:{_AUTHORITY}{tail}" for each in schemes if each != "file"
        ]
    else:
        forms.append(f"(?![Ff][Ii][Ll][Ee]:)[^:]+:{_AUTHORITY}{tail}")
        if not core.get("host_required") and core["type"] == "url":
            forms.append(f"(?!(?:{_NEED_A_HOST}|[Ff][Ii][Ll][Ee]):)[^:]+:/?[^/].*")
    return {**part, "format": "uri", **whole("|".join(forms))}


def validated(core: Part, part: Part) -> Part:
    """For the types that Pydantic checks in Python. A part may come here more than once."""
    name = part.get("format")
    if name in ("email", "name-email"):
        address = _MAILBOX if name == "email" else f"{_MAILBOX}|(?:{_ALNUM}+ )+<{_MAILBOX}>"
        others = {key: value for key, value in part.items() if key != "format"}
        limits = {"maxLength": 254, "not": {"pattern": _RESERVED_DOMAINS}}
        return also(others, whole(address), limits)
    if name in ("base64", "base64url") and "allOf" not in part:
        holds_text = core.get("schema", {}).get("type") == "str"
        return also(part, whole(_base64(name, holds_text)))
    is_byte_size = "ByteSize" in repr(core.get("function", {}))
    if is_byte_size:
        return also(part, whole(_BYTE_SIZE))
    return part


def _base64(name: str, holds_text: bool) -> str:
    """Padded. Text is kept to bytes whose top bit is clear, which are sure to be UTF-8."""
    if not holds_text:
        return "(?:.{4})*"
    last = "[A-Za-z0-9+/]" if name == "base64" else "[A-Za-z0-9_-]"
    first_two = "[A-Za-f][A-HQ-Xg-nw-z0-3]"
    third = "[ABEFIJMNQRUVYZcdghklopstwx014589]"
    return f"(?:{first_two}{third}{last})*(?:[A-Za-f][AQgw]==|{first_two}[AEIMQUYcgkosw048]=)?"


def _with_unicode_classes(piece: re.Match[str]) -> str:
    negation, members = piece.groups()
    if members is None:
        letter = piece[0][1]
        is_class = letter.lower() in _CLASSES
        return f"[{'^' * letter.isupper()}{_CLASSES[letter.lower()]}]" if is_class else piece[0]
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
