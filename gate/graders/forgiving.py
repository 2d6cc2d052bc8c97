"""Finding the `normalize` setting that would pass an answer which only differs in spelling."""

import re
from functools import cache
from typing import Any

from gate.core.values import as_text
from gate.graders.base import as_written
from gate.graders.exact import Exact, Normalizing
from gate.normalize.text import plain

_PHONE = re.compile(r"(?!-|\d+[.,]\d+$)(?:[^\d,]*\d){7,}")
_SYMBOL = re.compile(r"""[^\w\s.,'"()/:;!?-]""")
_TIME = re.compile(r"\d:\d\d")


def mildest_options(grader: Normalizing, wanted: list[Any], got: list[Any]) -> str | None:
    """The mildest `normalize` under which the lists match. Each holds a set, or one value."""
    for lenient in _lenient_graders():
        if not _loosens(lenient, grader):
            continue
        members = lenient.members(wanted)
        is_equal = members.keys() == lenient.members(got, like=members).keys()
        if is_equal and _suits(lenient, list(map(as_text, wanted)), list(map(as_text, got))):
            options = lenient.model_dump(exclude_defaults=True, exclude={"grader"})
            return ", ".join(as_written(name, value) for name, value in options.items())
    return None


@cache
def _lenient_graders() -> list[Exact]:
    """`exact` with each normaliser, the mildest first."""
    return [
        Exact.model_validate({"grader": "exact", **options})
        for options in (
            {"normalize": "email"},
            {"normalize": "text"},
            {"normalize": "number"},
            {"normalize": "number", "decimal": ","},
            {"normalize": "date"},
            {"normalize": "date", "date_order": "dmy"},
            {"normalize": "date", "date_order": "mdy"},
            {"normalize": "timestamp"},
            {"normalize": "boolean"},
            {"normalize": "url"},
            {"normalize": "phone"},
            {"normalize": "alnum"},
        )
    ]


def _loosens(lenient: Exact, grader: Normalizing) -> bool:
    """Whether `lenient` accepts all that `grader` does, as another decimal mark would not."""
    if grader.normalize == "date":
        return lenient.normalize == "date" and grader.date_order is None
    if grader.normalize in ("email", "text"):
        return lenient.normalize in ("text", "alnum")
    return grader.normalize is None


def _suits(lenient: Exact, wanted: list[str], got: list[str]) -> bool:
    """Whether the normaliser is meant for such values: `alnum` would make $5 equal 5."""
    match lenient.normalize:
        case "email":
            return all("@" in text for text in wanted)
        case "number":
            return lenient.decimal == "." or any("," in text for text in wanted + got)
        case "date":
            return not any(map(_TIME.search, wanted))
        case "boolean":  # `"true"` for `true` is a wrong type, and no other wording
            return wanted != got
        case "phone":
            return all(map(_PHONE.match, wanted + got))
        case "alnum":
            has_address = any("@" in text or "://" in text for text in wanted)
            return _symbols(wanted) == _symbols(got) and not has_address
    return True


def _symbols(texts: list[str]) -> list[list[str]]:
    return sorted(_SYMBOL.findall(plain(text)) for text in texts)
