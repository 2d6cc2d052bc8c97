"""Strict JSON and JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jiter

from gate.errors import GateError
from gate.values import to_json

MAX_DEPTH = 100
_BETWEEN_ROWS = re.compile(r"[\s,]*")
_FENCE = re.compile(r"```[\w-]*+(.*?)```", re.DOTALL)
_WIDEST_FENCE = re.compile(r"```[\w-]*+(.*)```", re.DOTALL)  # the JSON itself may hold a fence


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made = dict(pairs)
    if len(made) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {to_json(key)} is repeated")
    return made


# NaN is not JSON, but Python and pandas write it. As text it equals no number.
_decoder = json.JSONDecoder(object_pairs_hook=_object, parse_constant=str)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        nested = (v.values() if isinstance(v, dict) else v for v in level)
        level = [inner for values in nested for inner in values if isinstance(inner, dict | list)]
        if not level:
            return False
    return True


def parse_json(text: str) -> Any:
    """Raises ValueError on bad syntax, a repeated key or runaway nesting."""
    try:
        try:
            value = jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
        except ValueError:
            value = _parse_slowly(text)
        may_be_deep = len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH
        if may_be_deep and isinstance(value, dict | list) and _too_deep(value):
            raise RecursionError
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep") from None
    return value


def _parse_slowly(text: str) -> Any:
    """What models write and jiter refuses: NaN, and half an emoji from a cut-off reply."""
    return _decoder.decode(to_json(_decoder.decode(text)).encode(errors="replace").decode())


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
        end = _decoder.raw_decode(text, start)[1]


def structured(output: Any) -> Any:
    """The JSON that a text holds, bare or in a code fence; any other output as it is."""
    if isinstance(output, str):
        for candidate in (output, *_FENCE.findall(output), *_WIDEST_FENCE.findall(output)):
            try:
                return parse_json(candidate.lstrip("\ufeff"))
            except ValueError:
                continue
    return output
