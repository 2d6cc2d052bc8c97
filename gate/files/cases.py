"""Reading the eval set."""

from pathlib import Path
from typing import Any

from gate.data import Case
from gate.errors import GateError
from gate.files.disk import decode
from gate.files.jsonl import json_lines
from gate.files.rows import row_id
from gate.values import show


def parse_cases(data: bytes, path: Path) -> list[Case]:
    cases: dict[str, Case] = {}
    for line, row in json_lines(decode(data, path), path):
        case = _case(row, path, line)
        if first := cases.get(case.id):
            message = f"the id {show(case.id)} is repeated (see line {first.line}). Rename one."
            raise GateError(message, path, line)
        cases[case.id] = case
    if not cases:
        raise GateError("holds no cases. Add rows with `id`, `input` and `expected`.", path)
    return list(cases.values())


def _case(row: dict[str, Any], path: Path, line: int) -> Case:
    case_id = row_id(row, path, line)
    expected, tags, critical = row.get("expected"), row.get("tags") or [], row.get("critical")
    if isinstance(tags, str):
        tags = [tags]
    if "input" not in row:
        cause = "has no `input`. Add what the system is given."
    elif not isinstance(expected, dict):
        cause = 'needs `expected` as an object, like {"category": "billing"}.'
    elif not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
        cause = 'needs `tags` as a list of texts, like ["refund"].'
    elif critical is not None and not isinstance(critical, bool):
        cause = f"has `critical`: {show(critical)}. Write true or false."
    else:
        tags = tuple(dict.fromkeys(tags))
        return Case(case_id, row["input"], expected, tags, bool(critical), line)
    raise GateError(f"case {show(case_id)} {cause}", path, line)
