"""Rows from a file of any supported type, with their line numbers."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from gate.config.yaml import Tree, parse_yaml, plain_value
from gate.core.cells import Cell
from gate.core.errors import GateError, short_list
from gate.core.strict_json import parse_json
from gate.core.values import as_text, digest, lookup, show
from gate.formats.cell_values import embedded
from gate.formats.csv import Cells, Headers, csv_rows, heading
from gate.formats.json import is_indented, json_array, json_lines, json_objects, member_lines
from gate.formats.keys import NumberedRow, Record
from gate.runtime.disk import decode, read_bytes

DERIVED_ID = re.compile(r"in-[0-9a-f]{10}")
_WHOLE_FLOAT = re.compile(r"^(\d+)\.0$")  # how pandas exports the id 12

# The suffixes of each format.
CSV = (".csv", ".tsv", ".tab")
EXCEL = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
YAML = (".yaml", ".yml")
UNSUPPORTED = (".xls", ".ods", ".numbers")
_JSON_LINES = (".jsonl", ".ndjson")

# The keys under which an object may wrap a list of rows.
_WRAPPERS = ("cases", "tests", "goldens", "examples", "events", "runs", "testCases", "test_cases")
_LATEST_TEST_RUN = "testRunData.testCases"  # DeepEval's
# Where DeepEval and pydantic-evals keep more rows beside those of a wrapper.
_MORE_ROWS = {
    "testCases": "conversationalTestCases",
    _LATEST_TEST_RUN: "testRunData.conversationalTestCases",
    "cases": "failures",
}
_MAX_YAML_BYTES = 64 * 2**20


class Suite(dict[str, Any]):
    """A promptfoo configuration whose `tests` are not all that its cases need. It is one row."""

    lines: list[int]  # of each of its tests

    @property
    def tests(self) -> list[Any]:
        tests = self.get("tests")
        if isinstance(tests, list):
            return tests
        return [tests] if tests else []


def raw_rows(path: Path, encoding: str = "utf-8") -> list[Record]:
    """A file's rows under their own keys, with no mapping applied."""
    rows = read_rows(read_bytes(path), path, encoding, [["id"], ["input"], []])
    return [_as_cells(row) if isinstance(row, Cells) else row for _, row in rows]


def read_rows(data: bytes, path: Path, encoding: str, headers: Headers) -> Iterator[NumberedRow]:
    """Each row with its line, read as the file's suffix says. A table's rows are `Cells`."""
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED:
        raise GateError("is in a format that is not read. Save it as xlsx or CSV.", path)
    if suffix in EXCEL:
        from gate.formats.xlsx import xlsx_rows

        return xlsx_rows(data, path, headers)
    if suffix in PARQUET:
        from gate.formats.parquet import parquet_rows

        return parquet_rows(data, path)
    if suffix in CSV:
        return csv_rows(decode(data, path, encoding), path, headers)
    text = decode(data, path)
    if suffix in YAML:
        return _yaml_rows(text, path)
    start = text.lstrip()[:1]
    if start == "[":
        return json_array(text, path)
    if suffix == ".txt" and start != "{":  # Excel's "Unicode Text"
        return csv_rows(text, path, headers)
    return _rows_of_objects(text, path)


def first_and_all(rows: Iterator[NumberedRow]) -> tuple[Record, Iterator[NumberedRow]]:
    """The first row, which shows what wrote the file, or an empty one; and all of the rows."""
    if first := next(rows, None):
        return first[1], chain([first], rows)
    return {}, rows


def first_row(data: bytes, path: Path, encoding: str, headers: Headers) -> Record:
    """The first row or an empty one, without reading all of a file of JSON Lines."""
    if path.suffix.lower() in _JSON_LINES:
        with suppress(ValueError):
            if isinstance(row := parse_json(data[: data.index(b"\n")].decode()), dict):
                return row
    return first_and_all(read_rows(data, path, encoding, headers))[0]


def headers_for(titles: Mapping[str, str], *our_keys: str) -> Headers:
    """The columns by which to find a header row: all of `our_keys`, the last of them, or none."""
    names = [heading(titles.get(key, key)) for key in our_keys]
    return [names, names[-1:], []]


def json_wrapper(text: str, path: Path) -> Record | None:
    """The text's one JSON object, if it wraps a list of rows."""
    if path.suffix.lower() in _JSON_LINES and not is_indented(text):
        return None
    try:
        whole = parse_json(text)
    except ValueError:
        return None
    return whole if list_path(whole) else None


def list_path(whole: Any) -> str | None:
    """The dotted path at which an object holds its rows, unless it is a row itself."""
    if not isinstance(whole, dict) or "input" in whole or "id" in whole:
        return None
    if _is_suite(whole):
        return "tests"
    keys = [*_WRAPPERS, _LATEST_TEST_RUN]
    if len(whole) == 1:
        keys.extend(whole)
    return next((key for key in keys if _are_rows(lookup(whole, key))), None)


def yaml_tree(text: str, path: Path) -> Tree:
    """A YAML file of data, with its values as they were typed."""
    if len(text) > _MAX_YAML_BYTES:
        raise GateError(f"is over {_MAX_YAML_BYTES // 2**20} MB. Use JSON Lines.", path)
    return parse_yaml(text, path, _value_as_typed, getattr(yaml, "CBaseLoader", yaml.BaseLoader))


def row_id(row: Record, path: Path, line: int) -> str:
    """The row's id as text, so that `12` matches `"12"`."""
    value = row.get("id")
    if isinstance(value, str) and (text := str(value.strip())):
        return _WHOLE_FLOAT.sub(r"\1", text) if "." in text else text
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    fault = f"has the id {show(value)}" if "id" in row else "has no `id`"
    raise GateError(f"this row {fault}. Give it a text or a whole number as `id`.", path, line)


def derived_id(source: Any) -> str:
    """The id of a case that has none: the same for one input, however its file was saved."""
    return "in-" + digest(_canonical(embedded(source)), 10)


def _canonical(value: Any) -> Any:
    """A value without what saving it may change: spacing, and the order and case of its keys."""
    if isinstance(value, dict):
        return sorted(([heading(key), _canonical(inner)] for key, inner in value.items()), key=str)
    if isinstance(value, list):
        return list(map(_canonical, value))
    return " ".join(unicodedata.normalize("NFC", as_text(value)).split())


def _as_cells(row: Cells) -> Cells:
    return Cells({title: v if isinstance(v, Cell) else Cell(v) for title, v in row.items()})


def _rows_of_objects(text: str, path: Path) -> Iterator[NumberedRow]:
    """The rows of JSON that is no array: an object that wraps them, or an object for each."""
    wrapper = json_wrapper(text, path)
    if wrapper and (key := list_path(wrapper)):
        return _unwrapped(wrapper, key, path, partial(member_lines, text))
    if not is_indented(text):
        return json_lines(text, path)
    rows = list(json_objects(text, path))
    if len(rows) == 1 and rows[0][1].keys().isdisjoint(("id", "input", "vars")):
        raise GateError(
            f"is one object, with the keys {short_list(list(rows[0][1]), 10) or 'none'}. Write a "
            "list of rows, [{…}, {…}], by itself or under the key `cases`.",
            path,
        )
    return iter(rows)


def _yaml_rows(text: str, path: Path) -> Iterator[NumberedRow]:
    tree = yaml_tree(text, path)

    def lines_of(key: str) -> list[int]:
        indexes = range(len(lookup(tree.value, key)))
        return [tree.locate(key, index)[1] or 1 for index in indexes]

    if key := list_path(tree.value):
        yield from _unwrapped(tree.value, key, path, lines_of)
        return
    if not isinstance(tree.value, list | None):
        raise GateError("must be a list, with `- id: …` starting each row.", path, 1)
    for index, row in enumerate(tree.value or []):
        line = tree.locate(index)[1] or 1
        if not isinstance(row, dict):
            raise GateError("this row is not a block of `key: value` pairs.", path, line)
        yield line, row


def _value_as_typed(text: str) -> Any:
    """An unquoted scalar's value. A number that JSON would spell otherwise stays a cell."""
    value = plain_value(text)
    is_respelled = type(value) in (int, float) and json.dumps(value) != text  # 1.10 is not 1.1
    return Cell(text) if is_respelled else value


def _unwrapped(
    whole: Record, key: str, path: Path, lines_of: Callable[[str], list[int]]
) -> Iterator[NumberedRow]:
    """The rows of an object that holds them at `key`. `lines_of` takes the path of a list."""
    if _is_suite(whole):
        suite = Suite(whole)
        suite.lines = lines_of(key) if isinstance(whole.get(key), list) else [1]
        yield 1, suite
        return
    for rows_at in _lists_of_rows(whole, key, path):
        yield from zip(lines_of(rows_at), lookup(whole, rows_at), strict=True)


def _lists_of_rows(whole: Record, key: str, path: Path) -> list[str]:
    """The paths of the lists that a wrapper's rows are in. No list of rows is passed over."""
    filled = [name for name in _WRAPPERS if _are_rows(whole.get(name)) and whole[name]]
    if len(filled) > 1:
        raise GateError(
            f"has several lists of rows: {short_list(filled)}. Keep one in a file.", path
        )
    key = filled[0] if filled else key
    more = _MORE_ROWS.get(key)
    return [key, more] if more and _are_rows(lookup(whole, more)) else [key]


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and all(type(row) is dict for row in value)


def _is_suite(whole: Record) -> bool:
    """Whether an object is a promptfoo configuration with defaults, scenarios or test files."""
    tests = whole.get("tests")
    names_file = isinstance(tests, str | dict) or (
        isinstance(tests, list) and any(isinstance(test, str) for test in tests)
    )
    return "defaultTest" in whole or "scenarios" in whole or names_file
