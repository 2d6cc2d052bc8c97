"""Excel workbooks, with each cell as text.

The one visible sheet with the right header is read. Dates become `2026-03-04`, a formula gives its
saved value, and a number its full value, so a cell that shows 20% is `0.2`.
"""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.styles import Alignment, Font
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.datavalidation import DataValidation

from gate.core.cells import NumberCell
from gate.core.errors import GateError, describe, short_list
from gate.formats.csv import Headers, Line, TableRow, find_header, no_header, table_rows
from gate.runtime.disk import MAX_BYTES

_MOST_CELLS = 5_000_000
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xlsx_rows(data: bytes, path: Path, headers: Headers) -> Iterator[TableRow]:
    """The rows of the one visible sheet that has a header."""
    values, formulas = _open(data, path)
    for needed in headers:
        fits = [
            (sheet, header)
            for sheet in values.worksheets
            if sheet.sheet_state == "visible"
            and (header := find_header(_first_rows(sheet), needed))
        ]
        if len(fits) > 1:
            names = short_list([sheet.title for sheet, _ in fits])
            raise GateError(f"has several sheets that fit ({names}). Hide all but one.", path)
        if fits:
            sheet, header = fits[0]
            return table_rows(_lines(sheet, formulas[sheet.title], path), path, header)
    raise no_header(path, headers[0])


def review_workbook(header: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    """A workbook of text cells, whose `verdict` column offers the choices."""
    book = openpyxl.Workbook()
    sheet: Any = book.active
    for line, row in enumerate([header, *rows], 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(line, column, _NOT_XML.sub("\ufffd", text) or None)
            cell.data_type = "s"  # never a formula
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            cell.font = Font(bold=line == 1)
    for letter, name in zip("ABCDEF", header, strict=True):
        sheet.column_dimensions[letter].width = 14 if name in ("id", "field", "verdict") else 60
        if name == "verdict":
            choices = DataValidation(type="list", formula1='"ok,invented"', allow_blank=True)
            choices.add(f"{letter}2:{letter}{sheet.max_row}")
            sheet.add_data_validation(choices)
    sheet.freeze_panes = "A2"
    book.save(content := io.BytesIO())
    return content.getvalue()


def _open(data: bytes, path: Path) -> list[Any]:
    """The workbook twice: with the saved values of its formulas, and with the formulas."""
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to over {MAX_BYTES // 2**20} MB")
        with warnings.catch_warnings(action="ignore"):  # about styles that are not needed here
            return [openpyxl.load_workbook(io.BytesIO(data), data_only=v) for v in (True, False)]
    except Exception as error:
        message = f"cannot be read as a workbook ({describe(error)}). Save it as xlsx or CSV."
        raise GateError(message, path) from None


def _first_rows(sheet: Any) -> Iterator[Line]:
    for row in sheet.iter_rows(max_row=min(sheet.max_row, 30), max_col=min(sheet.max_column, 500)):
        yield row[0].row, list(map(_text, row))


def _lines(sheet: Any, formulas: Any, path: Path) -> Iterator[Line]:
    """Each row's cells as text. A cell that is merged downward counts in each of its rows."""
    if sheet.max_row * sheet.max_column > _MOST_CELLS:
        message = f"spans over {_MOST_CELLS:,} cells. Delete unused rows and columns, or use CSV."
        raise GateError(message, path)
    merged = {
        (row, area.min_col): sheet.cell(area.min_row, area.min_col)
        for area in sheet.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
    }
    for row in sheet.iter_rows():
        for cell in row:
            # A formula whose result is empty text is stored with the type "str".
            is_blank = cell.value is None and cell.data_type == "n"
            if cell.data_type == "e" or (is_blank and formulas[cell.coordinate].data_type == "f"):
                raise GateError(
                    f"the formula in {cell.coordinate} has no usable value. Correct it, and save "
                    "the file from a spreadsheet program.",
                    path,
                    cell.row,
                )
        yield row[0].row, [_text(merged.get((cell.row, cell.column), cell)) for cell in row]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        digits = str(int(value)) if value == int(value) else f"{value:.15g}"
        is_padded = re.fullmatch("00+", cell.number_format)  # how a sheet keeps 007
        return NumberCell(digits.zfill(len(cell.number_format)) if is_padded else digits)
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.time):
        return value.isoformat("seconds" if value.second else "minutes")
    return unescape(str(value)).replace("\r\n", "\n")
