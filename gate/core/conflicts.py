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
    """The line at which the first conflict starts, or None."""
    match = _START.search(text) if "<<<<<<<" in text else None
    return text.count("\n", 0, match.start()) + 1 if match else None


def side(text: str, name: Literal["ours", "theirs"]) -> str:
    """The text as one side of the merge has it."""
    return _CONFLICT.sub(lambda match: match[name], text)


def ancestor(text: str) -> str | None:
    """The text that both sides started from, or None: only git's diff3 styles show it."""
    if any(match["base"] is None for match in _CONFLICT.finditer(text)):
        return None
    return _CONFLICT.sub(lambda match: match["base"], text)


def resolved(text: str, choose: Callable[[str, str], str | None]) -> str:
    """The text with each conflict replaced by `choose(ours, theirs)`, unless that is None."""

    def resolve(match: re.Match[str]) -> str:
        chosen = choose(match["ours"], match["theirs"])
        return match[0] if chosen is None else chosen

    return _CONFLICT.sub(resolve, text)
