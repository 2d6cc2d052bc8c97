"""Reducing different spellings of a value to one. Each raises ValueError on what it cannot read.

A URL with no scheme is `https`, and needless `%` escapes do not count. Without a region, phone
numbers that lack `+` are compared by their digits.
"""

import re
import string
import unicodedata
from decimal import Decimal
from typing import Any
from urllib.parse import quote, urlsplit

from gate.normalize.amounts import DecimalMark, amount
from gate.normalize.dates import day, moment
from gate.normalize.text import alnum, plain, text

# The longer normalisers have modules of their own.
__all__ = [
    "OF_TEXT",
    "alnum",
    "boolean",
    "day",
    "email",
    "moment",
    "number",
    "phone",
    "text",
    "url",
]

_LOCAL_PHONE = re.compile(
    r"(?:tel[.:]* ?)?([ ()./-]*\d[\d ()./-]*)"
    r"(?:[,;]? ?(?:x|ext|extn|extension|#)[.:=]? ?(\d+)\)?)?",
    re.IGNORECASE,
)
_TRUTHS = {
    word: truth
    for truth, words in (
        (True, "true t yes y on 1 1.0 ✓ ✔ ☑ ✅ ja oui sí si sì sim wahr vrai verdadero"),
        (False, "false f no n off 0 0.0 ✗ ✘ ☐ ❌ nein nee non não falsch faux falso"),
    )
    for word in words.split()
}
_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}
_HOST = re.compile(r"[^\s.,;!$&'()*+=<>\"\\]+(?:\.[\w-]+)*")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")


def email(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("is not text")
    return value.strip().lower()


OF_TEXT = {"email": email, "text": text, "alnum": alnum}


def number(value: Any, mark: DecimalMark) -> Decimal:
    """An amount's value, without its currency."""
    return amount(value, mark).value


def boolean(value: Any) -> bool:
    spelled = plain(str(value)).lower().rstrip(".!\ufe0f")
    if spelled not in _TRUTHS:
        raise ValueError("is not true or false, or yes or no")
    return _TRUTHS[spelled]


def url(value: Any) -> str:
    """A web address in one spelling (RFC 3986, 6.2), without a closing slash."""
    spelled = value.strip() if isinstance(value, str) else ""
    has_scheme = bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", spelled))
    try:
        parts = urlsplit(spelled if has_scheme else f"https://{spelled.removeprefix('//')}")
        host = ".".join(map(_host_label, (parts.hostname or "").removesuffix(".").split(".")))
        port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f":{parts.port}"
    except ValueError:
        raise ValueError("is not a web address") from None
    user, at, _ = parts.netloc.rpartition("@")
    is_domain = not at and re.search(r"\.[^\W\d_]{2,}$", host)
    if not _HOST.fullmatch(host) or not (has_scheme or is_domain):
        raise ValueError("is not a web address")
    path, query, fragment = map(_escaped, (parts.path, parts.query, parts.fragment))
    return f"{parts.scheme}://{user}{at}{host}{port}{path.removesuffix('/')}?{query}#{fragment}"


def phone(value: Any, region: str | None) -> str:
    """A phone number in RFC 3966 form, or its digits if its country is unknown."""
    import phonenumbers

    spelled = plain(str(value) if type(value) is int else value)
    if region is None and "+" not in spelled:
        if local := _LOCAL_PHONE.fullmatch(spelled):
            return re.sub(r"\D", "", local[1]) + (f";ext={local[2]}" if local[2] else "")
        raise ValueError("is not a phone number that can be read without `region`")
    try:
        parsed = phonenumbers.parse(spelled, region)
    except phonenumbers.NumberParseException:
        raise ValueError("is not a phone number") from None
    return phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.RFC3966)


def _host_label(label: str) -> str:
    if label.startswith("xn--"):
        return label.removeprefix("xn--").encode().decode("punycode")
    return unicodedata.normalize("NFC", label)


def _escaped(part: str) -> str:
    """The part, with `%` escapes only where they are needed or change its meaning, as `%2F`."""

    def respelled(escape: re.Match[str]) -> str:
        char = chr(int(escape[1], 16))
        return char if char in _UNRESERVED else escape[0].upper()

    quoted = quote(part, safe="%/:?#[]@!$&'()*+,;=", errors="replace")
    return re.sub(r"%([0-9A-Fa-f]{2})", respelled, quoted)
