"""The marks that git leaves in a file that it could not merge."""

import re
from collections.abc import Callable
from typing import Literal

_START = re.compile(r"^<{7}(?: |\r?$)", re.MULTILINE)
_CONFLICT = re.compile(
    r"^<{7}(?: [^\n]*|\r?)\n(?P<ours>.*?)(?:^\|{7}[^\n]*\n(?P<base>.*?))?"
    r"^={7}\r?\n(?P<theirs>.*?)^>{7}[^\n]*\n?",
    re.MULTILINE | re.DOTALL,
)


def first_conflict(text: str) -> int | None:
    """Its line."""
    found = _START.search(text) if "<<<<<<<" in text else None
    return text.count("\n", 0, found.start()) + 1 if found else None


def side(text: str, name: Literal["ours", "theirs"]) -> str:
    return _CONFLICT.sub(lambda found: found[name], text)


def ancestor(text: str) -> str | None:
    """Only git's diff3 styles show what both sides started from."""
    if any(found["base"] is None for found in _CONFLICT.finditer(text)):
        return None
    return _CONFLICT.sub(lambda found: found["base"], text)


def resolved(text: str, choose: Callable[[str, str], str | None]) -> str:
    """A conflict for which `choose` gives None stays as it is."""

    def one(found: re.Match[str]) -> str:
        chosen = choose(found["ours"], found["theirs"])
        return found[0] if chosen is None else chosen

    return _CONFLICT.sub(one, text)
