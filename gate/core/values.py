"""JSON values: finding, comparing, hashing and showing them."""

import hashlib
import json
import re
from collections.abc import Hashable
from contextvars import ContextVar
from fractions import Fraction
from functools import cache
from itertools import accumulate
from json.encoder import encode_basestring_ascii
from typing import Any, Final

MISSING: Final = object()

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode
to_json = json.JSONEncoder(ensure_ascii=False).encode
_BARE = re.compile(r"(?!(?:true|false|null|nothing)$)[^\W\d][\w@.+/-]*")
_LAST_WORD = re.compile(r"""(?<=[\s"',])[^\s"',\u0250-\U0010ffff]+$""")
_SHOWN_LENGTH = 160
# While it is set, reasons quote values and list members whole. A report has no room for that.
in_full = ContextVar("in_full", default=False)


def lookup(value: Any, path: str) -> Any:
    """The value at a dotted path, or MISSING. Inside null, everything is null."""
    if isinstance(value, dict) and path in value:  # a key may itself hold dots
        return value[path]
    for head in prefixes(path):
        if isinstance(value, dict) and head in value:
            inner = value[head]
        elif isinstance(value, list) and head.isdecimal() and int(head) < len(value):
            inner = value[int(head)]
        else:
            continue
        rest = path[len(head) + 1 :]
        if rest and inner is not None:
            inner = lookup(inner, rest)
        if inner is not MISSING:
            return inner
    return MISSING


@cache
def prefixes(path: str) -> tuple[str, ...]:
    """`a`, `a.b` and `a.b.c`: the keys under which `a.b.c` may start."""
    return tuple(accumulate(path.split("."), lambda head, step: f"{head}.{step}"))


def identity(value: Any) -> Hashable:
    """A key that is equal for equal JSON values. Unlike in Python, `true` is not `1`."""
    if isinstance(value, bool):
        return ("bool", value)
    if isinstance(value, list):
        return ("list", *map(identity, value))
    if isinstance(value, dict):
        return frozenset((key, identity(inner)) for key, inner in value.items())
    scalar: Hashable = value
    return scalar


def digest(value: Any, length: int = 16) -> str:
    """The first hex digits of the SHA-256 of a value's canonical JSON."""
    text = encode_basestring_ascii(value) if isinstance(value, str) else _canonical(value)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def as_text(value: Any) -> str:
    """A text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else to_json(value)


def shorten(text: str, most: int) -> str:
    """The text, cut if it is too long: between words, since half a secret would escape masking."""
    if len(text) <= most or in_full.get():
        return text
    return _LAST_WORD.sub("", text[:most]).rstrip() + "…"


def show(value: Any) -> str:
    """A value inside a sentence: bare if it is one plain word, so that "1" and 1 differ."""
    if value is MISSING:
        return "nothing"
    text = value if isinstance(value, str) and _BARE.fullmatch(value) else to_json(value)
    return shorten(text, _SHOWN_LENGTH)


def score_text(score: float, bar: float, fewest: int = 2) -> str:
    """A score with enough decimals to stay on its side of the bar: 0.497 must not read as 0.50."""
    texts = (f"{score:.{digits}f}" for digits in range(fewest, 10))
    return next((text for text in texts if (float(text) < bar) == (score < bar)), str(score))


def is_plain_name(key: str) -> bool:
    """Whether a key reads as a programmer's name for a field, and not as data."""
    return re.fullmatch(r"_?[a-z][A-Za-z_]*[0-9]?", key) is not None


def quoted(text: str) -> str:
    return f'"{shorten(text, _SHOWN_LENGTH)}"'


def as_fraction(setting: float) -> Fraction:
    """The decimal that the user wrote, not the float nearest to it."""
    return Fraction(str(setting))


def percent(share: float | Fraction, digits: int = 1) -> str:
    return f"{float(share) * 100:.{digits}f}%"


def digits_to_tell(first: float | Fraction, second: float | Fraction) -> int:
    """The fewest decimals at which two different shares read differently."""
    return next((n for n in range(1, 7) if percent(first, n) != percent(second, n)), 1)


def below(now: Fraction, what: str, floor: Fraction) -> str:
    """A sentence such as `94.0% is below the baseline of 96.0%`."""
    digits = digits_to_tell(now, floor)
    return f"{percent(now, digits)} is below {what} of {percent(floor, digits)}"
