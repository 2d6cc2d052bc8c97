"""Rows of CSV and TSV as spreadsheets save them.

Outer spaces, a header's case, empty rows and up to 19 title rows make no difference. A regional
encoding is never guessed, since the bytes do not name it.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from gate.core.errors import GateError

Line: TypeAlias = tuple[int, Sequence[str]]  # a line's number, and the cells that start on it
TableRow: TypeAlias = tuple[int, "Cells"]
# The sets of columns by which to look for a header row, in order. An empty set takes the first row
# that is as wide as most.
Headers: TypeAlias = Sequence[Sequence[str]]

_MOST_TITLE_ROWS = 20


class Cells(dict[str, Any]):
    """A table's row, whose values are texts as typed."""


@lru_cache(maxsize=1024)
def heading(cell: str) -> str:
    """A column's name in the form that is compared: `Customer Email` is `customer_email`."""
    return "_".join(cell.lstrip("\ufeff").casefold().replace("-", " ").split())


def csv_rows(text: str, path: Path, headers: Headers) -> Iterator[TableRow]:
    """Each row under the header, with its line."""
    delimiter, header = csv_layout(text, path, headers)
    return table_rows(_lines(text, delimiter, path), path, header)


def csv_layout(text: str, path: Path, headers: Headers) -> tuple[str, Line]:
    """The delimiter that yields a header, or else the most even rows; and that header."""
    for needed in headers:
        fits = []
        for delimiter in ",;\t|":
            top = _top_lines(text, delimiter, path)
            if not (header := find_header(top, needed)):
                continue
            if needed:
                return delimiter, header
            width = len(header[1])
            evenness = (width > 1, sum(len(cells) == width for _, cells in top), width)
            fits.append((evenness, delimiter, header))
        if fits:
            _, delimiter, header = max(fits, key=lambda fit: fit[0])
            return delimiter, header
    raise no_header(path, headers[0])


def find_header(lines: Iterable[Line], needed: Sequence[str]) -> Line | None:
    """The first row with the `needed` columns. If none is needed, the first as wide as most."""
    top = [(line, cells) for line, cells in islice(lines, _MOST_TITLE_ROWS) if _width(cells)]
    if not top:
        return None
    usual_width = sorted(_width(cells) for _, cells in top)[len(top) // 2]
    for line, cells in top:
        has_columns = set(map(heading, cells)).issuperset(needed)
        if has_columns and (needed or _width(cells) >= usual_width):
            return line, [cell.strip().lstrip("\ufeff") for cell in cells]
    return None


def no_header(path: Path, needed: Sequence[str]) -> GateError:
    columns = " with " + " and ".join(f"`{name}`" for name in needed) if needed else ""
    return GateError(f"has no header row{columns}. Name the columns in the first row.", path)


def table_rows(lines: Iterator[Line], path: Path, header: Line) -> Iterator[TableRow]:
    """Each row under the header, keyed by the header's own spelling."""
    header_line, titles = header
    headings = list(map(heading, titles))
    if repeated := [name for name, times in Counter(headings).items() if name and times > 1]:
        raise GateError(f"the column `{repeated[0]}` is repeated. Keep one.", path, header_line)
    width = _width(titles)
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
        yield line, Cells((name, cell) for name, cell in zip(titles, cells, strict=False) if name)


def unquoted_tsv(text: str) -> list[Line]:
    """The rows of a TSV written without quoting; none if its lines differ in number of tabs."""
    lines = [line.rstrip("\n") for line in io.StringIO(text, newline=None)]
    if len({line.count("\t") for line in lines if line}) > 1:
        return []
    return [(n, list(map(_unquoted, line.split("\t")))) for n, line in enumerate(lines, 1)]


def csv_bytes(rows: Iterable[Iterable[str]]) -> bytes:
    """The rows as CSV with a byte order mark, without which Excel guesses the encoding."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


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


def _top_lines(text: str, delimiter: str, path: Path) -> list[Line]:
    """The lines that may hold the header, as far as they can be read with this delimiter."""
    top: list[Line] = []
    with suppress(GateError):  # reading the rows raises it again, if this is their delimiter
        top.extend(islice(_lines(text, delimiter, path), _MOST_TITLE_ROWS))
    return top


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch('"(?:[^"]|"")*+"', cell) else cell


def _width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return max((index for index, cell in enumerate(cells, 1) if cell.strip()), default=0)
