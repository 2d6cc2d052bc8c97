"""What the rows of cases and outputs have in common."""

from pathlib import Path
from typing import Any

from gate.errors import GateError
from gate.values import show


def row_id(row: dict[str, Any], path: Path, line: int) -> str:
    """Ids are text, so that `12` matches `"12"`."""
    value = row.get("id")
    if isinstance(value, str) and value.strip():
        return value.strip()
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    found = f"has the id {show(value)}" if "id" in row else "has no `id`"
    raise GateError(f"this row {found}. Give it a text or a whole number as `id`.", path, line)
