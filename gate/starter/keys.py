"""Finding Fieldgate's keys, such as `id` and `input`, under the names that a team's files use."""

import re
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

from gate.core.cells import Cell
from gate.core.values import as_text
from gate.formats.csv import heading
from gate.graders.base import is_blank
from gate.normalize.replies import structured
from gate.starter.column import are_distinct, most, snake

Rows: TypeAlias = Sequence[dict[str, Any]]
Columns: TypeAlias = dict[str, list[Any]]  # each key's values that are not blank

_LONGEST_ID = 80
_NAMES = {
    "id": r"(.*_)?(id|idx|uid|guid|qid|uuid|key)|file_?name|no",
    "input": r"(.*_)?(text|input|prompt|question|query|ocr)|document|content|body|message|ticket|"
    r"image(_path)?|scan|file|path",
    "expected": r"expected.*|labels?|gold.*|.*truth|gt(_.*)?|targets?|annotations?|fields|entities",
    "output": r"outputs?|pred.*|results?|response|extract.*|completion|answer|fields",
    "error": r"(.*_)?(error|exception)(_message|_msg)?|err",
    "repeat": r"(run|trial|attempt|rep|repetition|sample)(_(no|number|index|idx))?",
    "cost": r"(.*_)?(cost|usd)(_.*)?",
    "latency_ms": r"(.*_)?(ms|millis|milliseconds)",
}


def find_case_keys(cases: Rows, outputs: Rows) -> dict[str, str]:
    """The cases' names for `id`, `input` and `expected`, where they are not Fieldgate's."""
    columns = _columns(cases)
    keys = {}
    if id_column := _id_column(columns, cases, outputs):
        keys["id"] = id_column
        del columns[id_column]
    if label_column := _find("expected", columns, _holding_objects(columns)):
        keys["expected"] = label_column
        del columns[label_column]
    return _renamed(keys | {"input": _input_column(columns)})


def find_output_keys(
    outputs: Rows, ids: Collection[str], fields: Collection[str]
) -> dict[str, str]:
    """The outputs' names for our keys. A column named like a field is that field, even `cost`."""
    taken = {heading(name.partition(".")[0]) for name in fields}
    columns = {
        name: values for name, values in _columns(outputs).items() if heading(name) not in taken
    }
    ids_held = {name: sum(as_text(value) in ids for value in columns[name]) for name in columns}
    joining = [name for name in ids_held if ids_held[name] == max(ids_held.values()) > 0]
    keys = {
        "id": _find("id", columns, joining) or next(iter(joining), None),
        "output": _find("output", columns, _holding_objects(columns))
        or _holder_of(taken, outputs)
        or _bare_answer(taken, outputs, columns),
        "error": _find("error", columns),
    }
    numeric = [name for name, values in columns.items() if all(map(_is_number, values))]
    keys |= {key: _find(key, columns, numeric) for key in ("cost", "latency_ms")}
    if len({as_text(row.get(keys["id"] or "")) for row in outputs}) < len(outputs):
        keys["repeat"] = _find("repeat", columns, numeric)
    return _renamed({key: name for key, name in keys.items() if name})


def _id_column(columns: Columns, cases: Rows, outputs: Rows) -> str | None:
    """The column that is named like an id, or else one whose values the outputs repeat."""
    possible = {name: values for name, values in columns.items() if not _is_extracted(name, cases)}
    if named := _find("id", possible):
        return named
    possible.pop(_input_column(columns), None)
    return _shared_id(possible, _columns(outputs))


def _input_column(columns: Columns) -> str:
    """The column that is named like an input, or else the longest that is not named like labels."""
    # A system that was given its labels could never fail.
    unlike_labels = [name for name in columns if not re.fullmatch(_NAMES["expected"], snake(name))]
    longest = max(unlike_labels, key=lambda name: _length(columns[name]), default="input")
    return _find("input", columns) or longest


def _length(values: list[Any]) -> int:
    return sum(len(as_text(value)) for value in values)


def _holder_of(fields: set[str], rows: Rows) -> str | None:
    """The column whose objects hold more of the fields than the rows themselves do."""

    def held(value: Any) -> int:
        return len(fields.intersection(map(heading, value))) if isinstance(value, dict) else 0

    counts = {name: sum(map(held, values)) for name, values in _columns(rows).items()}
    best = max(counts, key=counts.__getitem__, default=None)
    return best if best and counts[best] > sum(map(held, rows)) else None


def _bare_answer(fields: set[str], rows: Rows, columns: Columns) -> str | None:
    """The key of the answer, where there is one field and no row has it. A table uses `from`."""
    has_field = any(heading(name) in fields for row in rows for name in row)
    is_table = all(isinstance(value, Cell) for row in rows for value in row.values())
    return None if len(fields) > 1 or has_field or is_table else _find("output", columns)


def _columns(rows: Rows) -> Columns:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row[name] for row in rows if not is_blank(row.get(name))] for name in names}


def _find(key: str, columns: Columns, among: Collection[str] | None = None) -> str | None:
    """The column for a key: that of its very name, or else the longest one named like it."""
    fitting = [name for name in columns if among is None or name in among]
    if same_name := [name for name in fitting if heading(name) == key]:
        return same_name[0]
    alike = [name for name in fitting if re.fullmatch(_NAMES[key], snake(name))]
    if key == "id" and among is None:
        return next((name for name in alike if are_distinct(columns[name])), None)
    return max(alike, key=lambda name: _length(columns[name]), default=None)


def _shared_id(cases: Columns, outputs: Columns) -> str | None:
    """The first column of short, distinct values that the outputs repeat in full."""
    in_outputs = [set(map(as_text, values)) for values in outputs.values()]
    for name, values in cases.items():
        texts = set(map(as_text, values))
        could_be_ids = are_distinct(values) and max(map(len, texts)) <= _LONGEST_ID
        if could_be_ids and any(texts <= column for column in in_outputs):
            return name
    return None


def _is_extracted(name: str, rows: Rows) -> bool:
    """Whether the column's values stand in their rows' text, as order numbers do and ids not."""
    if heading(name) == "id":
        return False

    def stands_in_text(row: dict[str, Any]) -> bool:
        value = as_text(row.get(name))
        text = max(map(as_text, row.values()), key=len)
        return len(value) > 3 and value in text and " " in text

    return most(stands_in_text, rows)


def _holding_objects(columns: Columns) -> list[str]:
    return [
        name
        for name, values in columns.items()
        if most(lambda value: isinstance(structured(value), dict), values)
    ]


def _is_number(value: Any) -> bool:
    return bool(re.fullmatch(r"[\d.]+(e-?\d+)?", as_text(value).strip(), re.IGNORECASE))


def _renamed(keys: dict[str, str]) -> dict[str, str]:
    """The keys that a file calls by another name than Fieldgate does."""
    return {key: name for key, name in keys.items() if heading(name) != key}
