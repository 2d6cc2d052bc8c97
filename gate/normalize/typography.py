"""Characters that look alike, or cannot be seen."""

import unicodedata
from typing import Any

_PLAIN = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
    | dict.fromkeys("\u2010\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u00ad\u061c\u200b\u200e\u200f\u2060\ufeff", "")
)


def plain(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("is not text")
    return " ".join(unicodedata.normalize("NFKC", value).translate(_PLAIN).split())
