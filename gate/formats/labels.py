"""Labelled answers, and the review sheet that collects them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.core.errors import GateError
from gate.core.strict_json import parse_json
from gate.core.values import as_text, digest, show
from gate.formats.csv import Cells, csv_bytes, heading
from gate.formats.rows import read_rows
from gate.runtime.disk import read_bytes, write_atomic

_SHEET_COLUMNS = ("id", "field", "input", "answer", "verdict", "references")
_KEYS_BY_COLUMN = {"answer": "actual", "verdict": "label", "reference": "references"}
_VERDICTS = dict.fromkeys(("ok", "good", "true", "yes", "y", "pass", "correct", "1"), True)
_VERDICTS |= dict.fromkeys(("invented", "bad", "false", "no", "n", "fail", "wrong", "0"), False)
# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe precedes it.
_FORMULA = re.compile(r"'*(?:\s*[=+@\uff1d-]|[\t\r])")


@dataclass(slots=True)
class Label:
    """One answer, and whether a person found it acceptable."""

    id: str
    field: str | None
    input: Any
    references: list[Any]
    actual: Any
    label: bool | None  # None on a row of a sheet that nobody has filled in
    group: str


def read_labels(paths: Sequence[Path], encoding: str) -> list[Label]:
    """The labelled answers in these files, which may be review sheets."""
    return [
        _label(_from_cells(row) if isinstance(row, Cells) else row, path, line)
        for path in paths
        for line, row in read_rows(read_bytes(path), path, encoding, [["input"]])
    ]


def write_sheet(path: Path, rows: Iterable[Sequence[str]]) -> None:
    """Write a review sheet, as CSV or as a workbook."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from gate.formats.xlsx import review_workbook

        write_atomic(path, review_workbook(_SHEET_COLUMNS, rows))
    elif suffix == ".csv":
        write_atomic(path, csv_bytes(map(_guarded, row) for row in [_SHEET_COLUMNS, *rows]))
    else:
        raise GateError("would hold a sheet. Give it a name that ends in .csv or .xlsx.", path)


def _from_cells(cells: dict[str, str]) -> dict[str, Any]:
    """A row of a review sheet, with the keys and values that a row of JSON would have."""
    row: dict[str, Any] = {
        _KEYS_BY_COLUMN.get(heading(name), heading(name)): _unguarded(cell)
        for name, cell in cells.items()
    }
    for name in row.keys() & {"input", "references"}:
        if row[name].startswith(("[", "{")):
            with suppress(ValueError):  # then it is prose that opens with a bracket
                row[name] = parse_json(row[name])
    if isinstance(row.get("references"), str):
        row["references"] = [part.strip() for part in row["references"].split("||") if part.strip()]
    return row


def _label(row: dict[str, Any], path: Path, line: int) -> Label:
    if lacking := [key for key in ("actual", "label") if key not in row]:
        message = f"this row has no `{lacking[0]}`. Give `input`, `references`, `actual`, `label`."
        raise GateError(message, path, line)
    verdict = "" if row["label"] is None else as_text(row["label"]).strip().lower()
    if verdict and verdict not in _VERDICTS:
        message = f"the verdict is {show(row['label'])}. Write ok or invented, or true or false."
        raise GateError(message, path, line)
    references = row.get("references") or []
    source = row.get("input")
    return Label(
        id=as_text(row.get("id") or f"{path}:{line}"),
        field=row.get("field") or None,
        input=source,
        references=references if isinstance(references, list) else [references],
        actual=row["actual"],
        label=_VERDICTS.get(verdict),
        # Answers to one input are not independent, whether or not the file says so.
        group=digest(row["group"] if row.get("group") not in (None, "") else source or references),
    )


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
