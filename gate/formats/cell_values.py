"""The value that a table's cell spells."""

import ast
import json
import re
from typing import Any

from gate.core.cells import Alternatives, Cell
from gate.core.strict_json import parse_json

LIST_SEPARATOR = re.compile(r"[,;|\n]")
_MEANT_AS_JSON = re.compile(r'\[\s*["\'{[]|\{\s*["\']')
_PYTHON_TOKEN = re.compile(
    r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?|\bnan\b""", re.DOTALL
)


def answers(cell: str, is_list: bool) -> Any:
    if "||" not in cell or _MEANT_AS_JSON.match(cell.strip()):
        return cell_value(cell, is_list)
    return Alternatives(cell_value(part, is_list) for part in cell.split("||") if part.strip())


def cell_value(cell: str, is_list: bool, strict: bool = True) -> Any:
    text = cell.strip()
    if text in ("null", "NULL", '""'):
        return "" if text == '""' else None
    if text.startswith(("[", "{")):
        try:
            return _structure(text)
        except ValueError as error:
            if strict and _MEANT_AS_JSON.match(text):
                message = f"a cell looks like JSON but is not ({error}). Check its quotes."
                raise ValueError(message) from None
    if is_list:
        return [Cell(part.strip()) for part in LIST_SEPARATOR.split(text) if part.strip()]
    return (cell if isinstance(cell, Cell) else Cell(text)) if text else None


def embedded(value: Any) -> Any:
    """The object or list that a text spells; anything else as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        return cell_value(value, is_list=False, strict=False)
    return value


def _structure(text: str) -> Any:
    """JSON, or a list or dict as pandas prints it."""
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
    # NumPy prints ['a' 'b'], which Python would join into one text.
    return token[1] + ("," if token[2] else "") if token[1] else "None"
