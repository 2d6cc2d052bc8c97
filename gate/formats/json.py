"""Rows of JSON Lines, of a JSON array, and of objects that follow one another."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from gate.core.errors import GateError
from gate.core.strict_json import decoder, parse_json
from gate.core.values import prefixes

_VALUE_OR_END = re.compile(r"[^\s,:]")
_FIRST_LINE = re.compile(r"\s*(\{[^\r\n]*)")
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def json_lines(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number. Blank lines are skipped."""
    # Not splitlines(), which also splits at characters that JSON strings may hold, such as U+2028.
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    for number, line in enumerate(text.split("\n"), 1):
        if not line or line.isspace():
            continue
        try:
            row = parse_json(line.lstrip("\ufeff"))  # joined files keep each part's mark
        except ValueError as error:
            cause = str(error)
            if isinstance(error, json.JSONDecodeError):
                cause = f"{error.msg}, column {error.colno}"
            message = f"is not valid JSON ({cause}). Write one object a line, or one list."
            raise GateError(message, path, number) from None
        if not isinstance(row, dict):
            raise GateError("is not an object. Write one {…} on each line.", path, number)
        yield number, row


def is_indented(text: str) -> bool:
    """Whether the text starts with an object that spans several lines."""
    if not (first := _FIRST_LINE.match(text)):
        return False
    try:
        return decoder.raw_decode(text, first.start(1))[1] > first.end()
    except (ValueError, RecursionError):
        return first[1].strip() == "{"


def json_objects(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each of the objects that follow one another, as jq prints them, with its first line."""
    line, start, end = 1, 0, 0
    while opening := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, opening.start())
        start = opening.start()
        try:
            end = decoder.raw_decode(text, start)[1]
            row = parse_json(text[start:end])
        except (ValueError, RecursionError) as error:
            raise _not_json(error, path, line) from None
        if not isinstance(row, dict):
            raise GateError("is not an object. Write one {…} for each row.", path, line)
        yield line, row


def json_array(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of a JSON array, with the line on which it starts."""
    rows = json_value(text, path)
    for line, row in zip(member_lines(text), rows, strict=True):
        if not isinstance(row, dict):
            raise GateError("is not an object. Give a list of {…}, one for each row.", path, line)
        yield line, row


def json_value(text: str, path: Path) -> Any:
    """The value of a file that is one JSON text."""
    try:
        return parse_json(text)
    except ValueError as error:
        raise _not_json(error, path) from None


def member_lines(text: str, dotted_path: str = "") -> list[int]:
    """The line of each member of a list in valid JSON: the whole text, or the one at a path."""
    start = len(text) - len(text.lstrip())
    while dotted_path:
        members = dict(_members(text, start))
        # A key may itself hold dots.
        key = next(head for head in reversed(prefixes(dotted_path)) if head in members)
        start = members[key]
        dotted_path = dotted_path[len(key) + 1 :]
    offsets = [0, *(offset for _, offset in _members(text, start))]
    gaps = (text.count("\n", previous, offset) for previous, offset in pairwise(offsets))
    return [1 + line_ends for line_ends in accumulate(gaps)]


def _members(text: str, start: int) -> Iterator[tuple[str | None, int]]:
    """The key, if any, and the offset of each member of the object or list at `start`."""
    key, offset = None, start + 1
    while (token := _VALUE_OR_END.search(text, offset)) and token[0] not in "]}":
        offset = token.start()
        if text[start] == "{":
            key, offset = decoder.raw_decode(text, offset)
            offset = next(_VALUE_OR_END.finditer(text, offset)).start()
        yield key, offset
        offset = decoder.raw_decode(text, offset)[1]


def _not_json(error: Exception, path: Path, line: int | None = None) -> GateError:
    """The parser's error for the user, at the parser's own line if it names one."""
    cause = getattr(error, "msg", error)
    line = getattr(error, "lineno", line)
    return GateError(f"is not valid JSON ({cause}). Correct it.", path, line)
