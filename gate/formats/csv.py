"""Rows of CSV and TSV as spreadsheets save them, and the values that a table's cells spell.

Outer spaces, a header's case, empty rows and up to 19 title rows make no difference. A list's
members are separated by `;`, `|` or line ends, or in a cell with none of those, by commas. A
regional encoding is never guessed, since the bytes do not name it.
"""

import ast
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from gate.core.cells import Alternatives, Cell
from gate.core.errors import GateError
from gate.core.strict_json import parse_json
from gate.core.values import to_json

Line: TypeAlias = tuple[int, Sequence[str]]
Row: TypeAlias = tuple[int, "Cells"]
# The columns by which a header is known, the surest first. With none, its shape tells.
Headers: TypeAlias = Sequence[Sequence[str]]

_MOST_TITLE_ROWS = 20


class Cells(dict[str, Any]):
    """A table's row, whose values are texts as typed."""


@lru_cache(maxsize=1024)
def heading(cell: str) -> str:
    """A column's name in the form that is compared: `Customer Email` is `customer_email`."""
    return "_".join(cell.lstrip("\ufeff").casefold().replace("-", " ").split())


def _lines(text: str, delimiter: str, path: Path) -> Iterator[Line]:
    csv.field_size_limit(2**31 - 1)
    if delimiter == "\t" and (rows := unquoted_tsv(text)):
        yield from rows
        return
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        message = (
            f'is not valid CSV ({error}). Close each quote, and write one inside a cell as "".'
        )
        raise GateError(message, path, start) from None


def unquoted_tsv(text: str) -> list[Line]:
    """The rows of a TSV written without quoting; none if its lines differ in number of tabs."""
    lines = [line.rstrip("\n") for line in io.StringIO(text, newline=None)]
    if len({line.count("\t") for line in lines if line}) > 1:
        return []
    return [(n, list(map(_unquoted, line.split("\t")))) for n, line in enumerate(lines, 1)]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch('"(?:[^"]|"")*+"', cell) else cell


def csv_rows(text: str, path: Path, headers: Headers) -> Iterator[Row]:
    delimiter, header = csv_layout(text, path, headers)
    return table_rows(_lines(text, delimiter, path), path, header)


def csv_layout(text: str, path: Path, headers: Headers) -> tuple[str, Line]:
    """The delimiter that yields a header, or else the most even rows; and that header."""
    for needed in headers:
        fits = []
        for delimiter in ",;\t|":
            top: list[Line] = []
            with suppress(GateError):  # raised again below, if this is the delimiter
                top.extend(islice(_lines(text, delimiter, path), _MOST_TITLE_ROWS))
            if header := find_header(top, needed):
                width = len(header[1])
                evenness = (width > 1, sum(len(row) == width for _, row in top), width)
                fits.append((evenness, delimiter, header))
                if needed:
                    break
        if fits:
            _, delimiter, header = max(fits, key=lambda fit: fit[0])
            return delimiter, header
    raise no_header(path, headers[0])


def no_header(path: Path, needed: Sequence[str]) -> GateError:
    columns = " with " + " and ".join(f"`{name}`" for name in needed) if needed else ""
    return GateError(f"has no header row{columns}. Name the columns in the first row.", path)


def find_header(lines: Iterable[Line], needed: Sequence[str]) -> Line | None:
    """The first row with the `needed` columns. If none is needed, the first as wide as most."""
    top = [line for line in islice(lines, _MOST_TITLE_ROWS) if _width(line[1])]
    usual = sorted(_width(cells) for _, cells in top)[len(top) // 2] if top else 0
    for line, cells in top:
        if set(map(heading, cells)).issuperset(needed) if needed else _width(cells) >= usual:
            return line, [cell.strip().lstrip("\ufeff") for cell in cells]
    return None


def _width(cells: Sequence[str]) -> int:
    return max((index for index, cell in enumerate(cells, 1) if cell.strip()), default=0)


def table_rows(lines: Iterator[Line], path: Path, found: Line) -> Iterator[Row]:
    """Each row under the header, keyed by the header's own spelling."""
    header_line, header = found
    headings = list(map(heading, header))
    if repeated := [name for name, times in Counter(headings).items() if name and times > 1]:
        raise GateError(f"the column `{repeated[0]}` is repeated. Keep one.", path, header_line)
    width = _width(header)
    for line, cells in lines:
        if line <= header_line or not any(map(str.strip, cells)):
            continue
        if heading(cells[0]) == headings[0] and list(map(heading, cells)) == headings:
            continue  # two exports, joined
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise GateError(
                f"this row has {len(cells)} cells under a header of {width}. Quote cells that hold "
                "the delimiter, and remove notes below the table.",
                path,
                line,
            )
        yield line, Cells((name, cell) for name, cell in zip(header, cells, strict=False) if name)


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
    if all(isinstance(each, str) for each in members):
        cell = (", " if is_list else " || ").join(members)
        with suppress(ValueError):
            if parse_label(cell, is_list) == label and not _FORMULA.match(cell):
                return cell
    return to_json(members)


def cell_value(cell: str, is_list: bool, strict: bool = True) -> Any:
    """The null, object, list or text in a cell. With `strict`, broken JSON is a ValueError."""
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
        return [Cell(part.strip()) for part in split_list(text) if part.strip()]
    return (cell if isinstance(cell, Cell) else Cell(text)) if text else None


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
