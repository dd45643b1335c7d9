"""Strings as Pydantic reads them."""

from __future__ import annotations

import math
import re
from fractions import Fraction

from logitd._pydantic.parts import Part, also, whole

# In Pydantic's patterns these classes are Unicode's, and in a schema's they are ECMA-262's.
_CLASSES = {"d": r"\p{Nd}", "s": r"\p{White_Space}", "w": r"\p{L}\p{M}\p{Nd}\p{Pc}"}
_PYTHON_CLASSES = {**_CLASSES, "s": r"\p{White_Space}\x1c-\x1f", "w": r"\p{L}\p{N}_"}
_ASCII_CLASSES = {"d": "0-9", "s": r" \t-\r", "w": "A-Za-z0-9_"}
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "a": re.ASCII}
_PIECE = re.compile(r"\[(\^?)((?:\\.|\[:\^?[a-z]+:\]|[^\]\\])*)\]|\\.", re.DOTALL)

_ASCII = whole(r"[\x00-\x7f]*")
_ALNUM = "[A-Za-z0-9]"
_LABEL = f"{_ALNUM}(?:-?{_ALNUM}){{0,30}}"
_OCTET = "(?:[1-9]?[0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5])"
_HOST_LABEL = "(?![Xx][Nn]--)[A-Za-z0-9_-]+"  # what follows xn-- would have to be Punycode
# A host whose last label is a number is read as an address.
_DOMAIN = rf"(?:{_HOST_LABEL}\.)*[A-Za-z](?:-?{_ALNUM})*"
_HOST = rf"(?:{_DOMAIN}|{_OCTET}(?:\.{_OCTET}){{3}}|\[[0-9A-Fa-f:.]+\])"
_PORT = "(?::(?:[0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?"
_USER = "[A-Za-z0-9._~%+-]*"
_AUTHORITY = f"//(?:{_USER}(?::{_USER})?@)?{_HOST}{_PORT}"
_NEED_A_HOST = "(?:[Hh][Tt][Tt][Pp][Ss]?|[Ww][Ss][Ss]?|[Ff][Tt][Pp])"

_ATOM = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_MAILBOX = rf"{_ATOM}(?:\.{_ATOM})*@(?:{_LABEL}\.)+[A-Za-z]{{2,24}}"
_RESERVED_DOMAINS = r"(?i)\.(?:arpa|invalid|local|localhost|onion|test)>?$"
# In either alphabet, with no bit left over.
_BASE64 = "|".join(
    f"(?:{digit}{{4}})*(?:{digit}[AQgw](?:==)?|{digit}{{2}}[AEIMQUYcgkosw048]=?)?"
    for digit in ("[A-Za-z0-9+/]", "[A-Za-z0-9_-]")
)
_BYTE_SIZE = r"[0-9]{1,15}(?:\.[0-9]{1,9})? ?(?:[KMGTPEkmgtpe]i?)?(?:[Bb]|bit)"


def text(core: Part, part: Part) -> Part:
    if "pattern" in part:
        part = {**part, "pattern": _as_ecma(part["pattern"], core)}
    if core.get("ascii_only"):
        part = also(part, _ASCII)
    if core.get("strip_whitespace") and ("pattern" in part or part.get("minLength")):
        return also(part, {"not": {"pattern": r"^\p{White_Space}|\p{White_Space}$"}})
    return part


def binary(part: Part, encoding: str) -> Part:
    """The schema counts characters, and Pydantic bytes."""
    if encoding != "utf8":
        per_byte = 2 if encoding == "hex" else Fraction(4, 3)
        least = math.ceil(part.get("minLength", 0) * per_byte)
        most = math.ceil(part["maxLength"] * per_byte) if "maxLength" in part else ""
        form = "(?:[0-9A-Fa-f]{2})*" if encoding == "hex" else _BASE64
        others = {key: part[key] for key in part if key not in ("format", "minLength", "maxLength")}
        return also({**others, **whole(form)}, whole(f"[^=]{{{least},{most}}}=*"))
    return also(part, _ASCII) if "maxLength" in part else part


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
    if core.get("max_length"):
        part = also(part, {"maxLength": core["max_length"] - 1})  # Pydantic may add a "/"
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


def _as_ecma(pattern: str, core: Part) -> str:
    """A compiled pattern is run by Python, with flags that its schema leaves out."""
    given = core.get("pattern")
    flags = given.flags if isinstance(given, re.Pattern) else 0
    is_python = isinstance(given, re.Pattern) or core["regex_engine"] == "python-re"
    classes = _ASCII_CLASSES if flags & re.ASCII else _PYTHON_CLASSES if is_python else _CLASSES
    letters = "".join(letter for letter, flag in _FLAGS.items() if flags & flag)
    pattern = _PIECE.sub(lambda piece: _with_classes(piece, classes), pattern)
    return f"(?{letters}){pattern}" if letters else pattern


def _with_classes(piece: re.Match[str], classes: dict[str, str]) -> str:
    negation, members = piece.groups()
    if members is None:
        letter = piece[0][1]
        if letter in "bB":
            word = f"[{classes['w']}]"
            same, other = ("=", "!") if letter == "B" else ("!", "=")
            return f"(?:(?<={word})(?{same}{word})|(?<!{word})(?{other}{word}))"
        is_class = letter.lower() in classes
        return f"[{'^' * letter.isupper()}{classes[letter.lower()]}]" if is_class else piece[0]
    escapes = re.findall(r"\\(.)", members)
    outside = [f"[^{classes[each.lower()]}]" for each in escapes if each in "DSW"]
    kept = re.sub(
        r"\\(.)",
        lambda escape: "" if escape[1] in "DSW" else classes.get(escape[1], escape[0]),
        members,
    )
    if not outside:
        return f"[{negation}{kept}]"
    union = "|".join([*outside, f"[{kept}]"] if kept else outside)
    return rf"(?:(?!{union})[\s\S])" if negation else f"(?:{union})"
