"""The sheet of `gate label`: inputs and answers, for people to check in a spreadsheet."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.cases import Case
from gate.core.cells import Cell, typed_like
from gate.core.errors import GateError, did_you_mean
from gate.core.strict_json import parse_json
from gate.core.values import MISSING, as_text, show, to_json
from gate.formats.cell_values import label_cell, parse_label
from gate.formats.csv import Cells, csv_bytes, heading
from gate.formats.keys import CHECKED, OTHER_RUN
from gate.formats.rows import derived_id, first_and_all, read_rows
from gate.runtime.disk import read_bytes, write_atomic

SUFFIXES = (".csv", ".tsv", ".xlsx", ".txt")  # of a sheet that was saved again
LONGEST_CELL = 32_767  # Excel cuts a longer one
_OUR_COLUMNS = (CHECKED, "id", "input", OTHER_RUN)
_MARKS = dict.fromkeys(("x", "yes", "y", "true", "1", "ok", "checked", "✓", "✔"), True)
_MARKS |= dict.fromkeys(("", "no", "n", "false", "0"), False)
# A spreadsheet would run such a cell as a formula, or respell it as a number, date or bool. It
# keeps one that starts with an apostrophe, apostrophe and all.
_RESPELLED = re.compile(
    r"'*(?:\s*[=+@#\uff1d-]|[\t\r]|(?:true|false)$"
    r"|(?![1-9]\d{0,8}$|0$)(?=.*\d)(?=.{1,40}$)(?:[\W\d]|e|[ap]m?|(?:jan|feb|mar|apr|may|jun|jul|aug"
    r"|sep|oct|nov|dec)[a-z]*+)++$)",
    re.IGNORECASE,
)


class SheetRow(NamedTuple):
    """An input and what the system answered, as one row of the sheet."""

    case: Case  # its `expected` holds the first run's answers
    other_run: str  # what the second run answered differently, or why there is no answer


def outputs_beside(sheet: Path) -> Path:
    """The file that keeps the answers from which a sheet was filled in."""
    return sheet.with_name(f"{sheet.stem}.outputs.jsonl")


def write_label_sheet(path: Path, fields: Mapping[str, bool], rows: Iterable[SheetRow]) -> None:
    """Write the sheet as CSV. `fields` says whether each field holds a list."""
    titles = (f"expected.{name}" if heading(name) in _OUR_COLUMNS else name for name in fields)
    table = [[CHECKED, "id", "input", *titles, OTHER_RUN]]
    for case, other_run in rows:
        labels = (
            _answer_cell(case.expected[name], is_list) if name in case.expected else ""
            for name, is_list in fields.items()
        )
        table.append(["", case.id, input_cell(case.input), *labels, other_run])
    write_atomic(path, csv_bytes(map(_guarded, cells) for cells in table))


def checked_cases(
    path: Path, encoding: str, fields: Mapping[str, bool] | None
) -> tuple[list[Case], int]:
    """The checked rows, and how many others there are. Without `fields`, every column is one."""
    cases: dict[str, Case] = {}
    unchecked = 0
    for line, row in read_rows(read_bytes(path), path, encoding, [[CHECKED, "input"]]):
        if not isinstance(row, Cells):
            raise GateError("is not a sheet. Give the CSV that `gate label` wrote.", path)
        try:
            case = _checked_case(
                {_unguarded(t): _unguarded(c) for t, c in row.items()}, fields, line
            )
        except ValueError as error:
            raise GateError(str(error), path, line) from None
        if case is None:
            unchecked += 1
        elif (first := cases.setdefault(case.id, case)) is not case:
            message = f"the id {show(case.id)} is repeated (see line {first.line}). Keep one."
            raise GateError(message, path, line)
    if not cases:
        raise GateError(f"no row is checked. Write x under `{CHECKED}` in each right row.", path)
    return list(cases.values()), unchecked


def is_sheet(path: Path, encoding: str) -> bool:
    """Whether the file is a sheet of `gate label`, even one that was saved again."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    rows = read_rows(read_bytes(path), path, encoding, [[CHECKED, "input"], ["input"], []])
    first, _ = first_and_all(rows)
    titles = list(map(heading, first))
    return CHECKED in titles and (titles[0] == CHECKED or OTHER_RUN in titles)


def input_cell(value: Any) -> str:
    """An input's cell: a text as it is, or JSON for whatever would not read back the same."""
    is_kept = isinstance(value, str) and _parse_input(value) == value.lstrip() == value
    return value if is_kept and not re.search("[\r\0]", value) else to_json(value)


def with_types(label: Any, examples: Sequence[Any]) -> Any:
    """A cell's label as JSON: `12` is a number if the first example with a value is one."""
    example = next((each for each in examples if each not in (MISSING, None, "", [])), MISSING)
    if isinstance(label, Cell) and (example is MISSING or isinstance(example, Cell)):
        return label.literal() if as_text(label.literal()) == label else label
    return typed_like(label, example)


def _checked_case(
    row: Mapping[str, str], fields: Mapping[str, bool] | None, line: int
) -> Case | None:
    """The row as a case, or None if it is not checked."""
    cells = {heading(title): cell for title, cell in row.items()}
    if (is_checked := _MARKS.get(cells[CHECKED].strip().lower())) is None:
        raise ValueError(f"`{CHECKED}` is {show(cells[CHECKED])}. Write x, or leave it empty.")
    if not is_checked:
        return None
    if not cells["input"].strip():
        raise ValueError("this row is checked, but has no input. Restore it, or remove the mark.")
    columns = {
        title.removeprefix("expected."): cell
        for title, cell in row.items()
        if heading(title) not in _OUR_COLUMNS
    }
    labels = _labels(columns, dict.fromkeys(columns, False) if fields is None else fields)
    if fields != {} and not labels:
        raise ValueError("this row is checked, but has no label. Fill it in, or remove the mark.")
    source = _parse_input(cells["input"])
    return Case(cells.get("id", "").strip() or derived_id(source), source, labels, line=line)


def _labels(columns: Mapping[str, str], fields: Mapping[str, bool]) -> dict[str, Any]:
    """The label of each field whose cell is filled."""
    by_heading = {heading(title): cell for title, cell in columns.items()}
    labels = {}
    for name, is_list in fields.items():
        if (cell := columns.get(name, by_heading.get(heading(name)))) is None:
            hint = did_you_mean(name, columns)
            raise ValueError(f'the sheet has no column for the field "{name}". {hint}')
        if cell.strip():
            labels[name] = parse_label(cell, is_list)
    return labels


def _answer_cell(answer: Any, is_list: bool) -> str:
    """An answer's cell. A list in a field of single values is JSON: `a || b` would be a choice."""
    if isinstance(answer, list) and not is_list:
        return to_json(answer)
    return label_cell(answer, is_list)


def _parse_input(cell: str) -> Any:
    with suppress(ValueError):  # then it is prose that opens with a bracket or a quote
        if cell.startswith(("[", "{", '"')):
            return parse_json(cell)
    return str(cell)


def _guarded(cell: str) -> str:
    return f"'{cell}" if _RESPELLED.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RESPELLED.match(cell) else cell
