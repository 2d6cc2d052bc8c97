"""Rows of CSV and TSV, as spreadsheets save them."""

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

Line: TypeAlias = tuple[int, Sequence[str]]
Row: TypeAlias = tuple[int, "Cells"]
# The columns by which a header is known, the surest first. With none, its shape tells.
Headers: TypeAlias = Sequence[Sequence[str]]

_MOST_TITLE_ROWS = 20


class Cells(dict[str, Any]):
    """A table's row, whose values are texts as typed."""


@lru_cache(maxsize=1024)
def heading(cell: str) -> str:
    """`Customer Email` and `customer_email` name one column."""
    return "_".join(cell.lstrip("\ufeff").casefold().replace("-", " ").split())


def _lines(text: str, delimiter: str, path: Path) -> Iterator[Line]:
    csv.field_size_limit(2**31 - 1)
    if delimiter == "\t" and (rows := _unquoted_tsv(text)):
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


def _unquoted_tsv(text: str) -> list[Line]:
    """Many programs write TSV without quoting. If all lines have as many tabs, each is a row."""
    lines = [line.rstrip("\n") for line in io.StringIO(text, newline=None)]
    if len({line.count("\t") for line in lines if line}) > 1:
        return []
    return [(n, list(map(_unquoted, line.split("\t")))) for n, line in enumerate(lines, 1)]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch('"(?:[^"]|"")*+"', cell) else cell


def csv_rows(text: str, path: Path, headers: Headers) -> Iterator[Row]:
    """The delimiter is the one that yields a header, or else the most even rows under one."""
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
            return table_rows(_lines(text, delimiter, path), path, header)
    raise no_header(path, headers[0])


def no_header(path: Path, needed: Sequence[str]) -> GateError:
    columns = " with " + " and ".join(f"`{name}`" for name in needed) if needed else ""
    return GateError(f"has no header row{columns}. Name the columns in the first row.", path)


def find_header(lines: Iterable[Line], needed: Sequence[str]) -> Line | None:
    """With no column to go by, it is the first row that is as wide as most: titles are not."""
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
