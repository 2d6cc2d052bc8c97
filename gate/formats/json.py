"""Rows of JSON Lines and of JSON arrays."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gate.core.errors import GateError
from gate.core.strict_json import decoder, parse_json

_BETWEEN_ROWS = re.compile(r"[\s,]*")
_FIRST_LINE = re.compile(r"\s*(\{[^\r\n]*)")
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def json_lines(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number. Blank lines are skipped."""
    # Not splitlines(): JSON strings may hold U+2028 and its kin.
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
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            end = decoder.raw_decode(text, start)[1]
            row = parse_json(text[start:end])
        except (ValueError, RecursionError) as error:
            cause, at = getattr(error, "msg", error), getattr(error, "lineno", line)
            raise GateError(f"is not valid JSON ({cause}). Correct it.", path, at) from None
        if not isinstance(row, dict):
            raise GateError("is not an object. Write one {…} for each row.", path, line)
        yield line, row


def json_array(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of a JSON array, with the line on which it starts."""
    try:
        rows = parse_json(text)
    except ValueError as error:
        cause, line = getattr(error, "msg", error), getattr(error, "lineno", None)
        raise GateError(f"is not valid JSON ({cause}). Correct it.", path, line) from None
    line, start, end = 1, 0, text.index("[") + 1
    for row in rows:
        gap = _BETWEEN_ROWS.match(text, end)
        assert gap
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        if not isinstance(row, dict):
            raise GateError("is not an object. Give a list of {…}, one for each row.", path, line)
        yield line, row
        end = decoder.raw_decode(text, start)[1]
