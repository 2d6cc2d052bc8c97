"""Rows from a file of any supported type, with their line numbers."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from gate.config.yaml import Tree, parse_yaml, plain_value
from gate.core.cells import Cell
from gate.core.errors import GateError
from gate.core.strict_json import parse_json
from gate.core.values import as_text, digest, show
from gate.formats.csv import Cells, Headers, csv_rows, embedded, heading
from gate.formats.json import json_array, json_lines
from gate.formats.keys import Record
from gate.runtime.disk import decode, read_bytes

DERIVED_ID = re.compile(r"in-[0-9a-f]{10}")
PARQUET = (".parquet", ".pq")
_WHOLE_FLOAT = re.compile(r"^(\d+)\.0$")  # how pandas exports the id 12
WRAPPERS = ("tests", "goldens", "examples", "events")
_MAX_YAML_BYTES = 64 * 2**20


def raw_rows(path: Path, encoding: str = "utf-8") -> list[Record]:
    """A file's rows under their own keys, with no mapping applied."""
    return [
        {k: v if isinstance(v, Cell) else Cell(v) for k, v in row.items()}
        if isinstance(row, Cells)
        else row
        for _, row in read_rows(read_bytes(path), path, encoding, [["id"], ["input"], []])
    ]


def read_rows(
    data: bytes, path: Path, encoding: str, headers: Headers
) -> Iterator[tuple[int, Record]]:
    """Each row with its line, read as the file's suffix says. A table's rows are `Cells`."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise GateError("is in a format that is not read. Save it as xlsx or CSV.", path)
    if suffix in (".xlsx", ".xlsm"):
        from gate.formats.xlsx import xlsx_rows

        return xlsx_rows(data, path, headers)
    if suffix in PARQUET:
        from gate.formats.parquet import parquet_rows

        return parquet_rows(data, path)
    if suffix in (".csv", ".tsv", ".tab"):
        return csv_rows(decode(data, path, encoding), path, headers)
    text = decode(data, path)
    if suffix in (".yaml", ".yml"):
        return _yaml_rows(text, path)
    start = text.lstrip()[:1]
    if start == "[":
        return json_array(text, path)
    if suffix == ".txt" and start != "{":  # Excel's "Unicode Text"
        return csv_rows(text, path, headers)
    if suffix == ".json" and (rows := wrapped_rows(text)):
        return enumerate(rows, 1)
    return json_lines(text, path)


def wrapped_rows(text: str) -> list[Record]:
    """The rows of a file that is one object around a list. Their numbers stand in for lines."""
    try:
        whole = parse_json(text)
    except ValueError:
        return []
    is_wrapper = isinstance(whole, dict) and whole.keys().isdisjoint(("id", "input"))
    rows = next((whole[key] for key in WRAPPERS if key in whole), None) if is_wrapper else None
    return rows if isinstance(rows, list) and all(isinstance(r, dict) for r in rows) else []


def headers_for(keys: Mapping[str, str], *ours: str) -> Headers:
    """The columns that identify a table's header row: all of `ours`, the last of them, or none."""
    names = [heading(keys.get(key, key)) for key in ours]
    return [names, names[-1:], []]


def _as_typed(text: str) -> Any:
    value = plain_value(text)
    is_respelled = type(value) in (int, float) and json.dumps(value) != text  # 1.10 is not 1.1
    return Cell(text) if is_respelled else value


def yaml_tree(text: str, path: Path) -> Tree:
    """A YAML file of data, with its values as they were typed."""
    if len(text) > _MAX_YAML_BYTES:
        raise GateError(f"is over {_MAX_YAML_BYTES // 2**20} MB. Use JSON Lines.", path)
    return parse_yaml(text, path, _as_typed, getattr(yaml, "CBaseLoader", yaml.BaseLoader))


def _yaml_rows(text: str, path: Path) -> Iterator[tuple[int, Record]]:
    tree = yaml_tree(text, path)
    # A promptfoo configuration holds its rows under `tests`.
    at = ("tests",) if isinstance(tree.value, dict) and "tests" in tree.value else ()
    rows = tree.value["tests"] if at else tree.value
    if not isinstance(rows, list | None):
        raise GateError("must be a list, with `- id: …` starting each row.", path, 1)
    for index, row in enumerate(rows or []):
        line = tree.locate(*at, index)[1] or 1
        if not isinstance(row, dict):
            raise GateError("this row is not a block of `key: value` pairs.", path, line)
        yield line, row


def derived_id(source: Any) -> str:
    """The id of a case that has none: the same for one input, however its file was saved."""
    return "in-" + digest(_canonical(embedded(source)), 10)


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted(([heading(key), _canonical(inner)] for key, inner in value.items()), key=str)
    if isinstance(value, list):
        return list(map(_canonical, value))
    return " ".join(unicodedata.normalize("NFC", as_text(value)).split())


def row_id(row: Record, path: Path, line: int) -> str:
    """The row's id as text, so that `12` matches `"12"`."""
    value = row.get("id")
    if isinstance(value, str) and (text := str(value.strip())):
        return _WHOLE_FLOAT.sub(r"\1", text) if "." in text else text
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    found = f"has the id {show(value)}" if "id" in row else "has no `id`"
    raise GateError(f"this row {found}. Give it a text or a whole number as `id`.", path, line)
