"""The values that a table's cells spell, and the cell that spells a label.

A list's members are separated by `;`, `|` or line ends, or in a cell with none of those, by commas.
Objects and lists may also be written as JSON, or as pandas prints them.
"""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from gate.core.cells import Alternatives, Cell
from gate.core.strict_json import parse_json
from gate.core.values import to_json

_MEANT_AS_JSON = re.compile(r'\[\s*["\'{[]|\{\s*["\']')
_FORMULA = re.compile(r"[=@\uff1d]|[+-](?![\d .,]*$)")
_PYTHON_TOKEN = re.compile(
    r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?|\bnan\b""", re.DOTALL
)


def parse_label(cell: str, is_list: bool) -> Any:
    """A label's cell as its value, or as the alternatives that `||` separates."""
    if "||" not in cell or _MEANT_AS_JSON.match(cell.strip()):
        return cell_value(cell, is_list)
    return Alternatives(cell_value(part, is_list) for part in cell.split("||") if part.strip())


def label_cell(label: Any, is_list: bool) -> str:
    """The cell that reads back as this label, and that no spreadsheet runs as a formula."""
    if not isinstance(label, str | list) or label in ("", []):
        return to_json(label)
    members = label if isinstance(label, list) else [label]
    if all(isinstance(member, str) for member in members):
        cell = (", " if is_list else " || ").join(members)
        with suppress(ValueError):
            if parse_label(cell, is_list) == label and not _FORMULA.match(cell):
                return cell
    return to_json(members)


def cell_value(cell: str, is_list: bool, strict: bool = True) -> Any:
    """The null, object, list or text in a cell. With `strict`, broken JSON is a ValueError."""
    text = cell.strip()
    if text in ("null", "NULL"):
        return None
    if text == '""':
        return ""
    if text.startswith(("[", "{")):
        try:
            return _parse_structure(text)
        except ValueError as error:
            if strict and _MEANT_AS_JSON.match(text):
                message = f"a cell looks like JSON but is not ({error}). Check its quotes."
                raise ValueError(message) from None
    if is_list:
        return [Cell(part.strip()) for part in split_list(text) if part.strip()]
    if not text:
        return None
    return cell if isinstance(cell, Cell) else Cell(text)


def split_list(text: str) -> list[str]:
    """The text between a list's separators: two names in `Lee, Ann; Chan, Bo`, and in `Ann, Bo`."""
    parts = re.split(r"[;|\n]", text)
    is_wrapped_at_comma = any(part.rstrip().endswith(",") for part in parts)
    if len(parts) == 1 or is_wrapped_at_comma:
        return [member for part in parts for member in part.split(",")]
    return parts


def embedded(value: Any) -> Any:
    """The object or list that a text spells; anything else as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        return cell_value(value, is_list=False, strict=False)
    return value


def _parse_structure(text: str) -> Any:
    """The list or object in a text of JSON, or in one that pandas printed."""
    try:
        return parse_json(text)
    except ValueError as error:
        if not _MEANT_AS_JSON.match(text) or not isinstance(error, json.JSONDecodeError):
            raise
        try:
            return parse_json(json.dumps(ast.literal_eval(_PYTHON_TOKEN.sub(_as_python, text))))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise error from None


def _as_python(token: re.Match[str]) -> str:
    """A quoted text or a `nan` that pandas printed, as Python's parser has to see it."""
    quoted, space_before_next = token.groups()
    if not quoted:
        return "None"
    # NumPy prints ['a' 'b'], which Python would join into one text.
    return f"{quoted}," if space_before_next else quoted
