"""Labelled answers, and the review sheet that collects them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.core.errors import GateError
from gate.core.strict_json import parse_json
from gate.core.values import as_text, digest, show
from gate.formats.csv import Cells, heading
from gate.formats.rows import read_rows
from gate.runtime.disk import read_bytes, write_atomic

SHEET_COLUMNS = ("id", "field", "input", "answer", "verdict", "references")
_SHEET_NAMES = {"answer": "actual", "verdict": "label", "reference": "references"}
_VERDICTS = dict.fromkeys(("ok", "good", "true", "yes", "y", "pass", "correct", "1"), True)
_VERDICTS |= dict.fromkeys(("invented", "bad", "false", "no", "n", "fail", "wrong", "0"), False)
# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe precedes it.
_FORMULA = re.compile(r"'*(?:\s*[=+@\uff1d-]|[\t\r])")


@dataclass(slots=True)
class Label:
    id: str
    field: str | None
    input: Any
    references: list[Any]
    actual: Any
    label: bool | None  # None on a row of a sheet that nobody has filled in
    group: str


def read_labels(paths: Sequence[Path], encoding: str) -> list[Label]:
    return [
        _label(_from_cells(row) if isinstance(row, Cells) else row, path, line)
        for path in paths
        for line, row in read_rows(read_bytes(path), path, encoding, [["input"]])
    ]


def _from_cells(cells: dict[str, str]) -> dict[str, Any]:
    row: dict[str, Any] = {
        _SHEET_NAMES.get(heading(name), heading(name)): _unguarded(cell)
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


def write_sheet(path: Path, rows: Iterable[Sequence[str]]) -> None:
    if path.suffix.lower() == ".xlsx":
        from gate.formats.xlsx import review_workbook

        write_atomic(path, review_workbook(SHEET_COLUMNS, rows))
        return
    if path.suffix.lower() != ".csv":
        raise GateError("would hold a sheet. Give it a name that ends in .csv or .xlsx.", path)
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(SHEET_COLUMNS)
    writer.writerows([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    write_atomic(path, text.getvalue().encode("utf-8-sig"))  # without the mark, Excel guesses


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
