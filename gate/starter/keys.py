"""What a team's files call our keys."""

import re
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

from gate.core.values import as_text
from gate.formats.csv import heading
from gate.graders.base import is_blank
from gate.normalize.replies import structured

Rows: TypeAlias = Sequence[dict[str, Any]]

_NAMES = {
    "id": r"(.*_)?(id|uid|uuid|key)|file_?name|no",
    "input": r"(.*_)?(text|input|prompt|question|query|ocr)|document|content|body|message|ticket|"
    r"image(_path)?|scan|file|path",
    "expected": r"expected.*|labels?|gold.*|.*truth|gt|targets?|annotations?|fields|entities",
    "output": r"outputs?|pred.*|results?|response|extract.*|completion|answer|fields",
    "error": r"(.*_)?(error|exception)(_message|_msg)?|err",
    "repeat": r"(run|trial|attempt|rep|repetition|sample)(_(no|number|index|idx))?",
    "cost": r"(.*_)?(cost|usd)(_.*)?",
    "latency_ms": r"(.*_)?(ms|millis|milliseconds)",
}


def find_case_keys(cases: Rows, outputs: Rows) -> dict[str, str]:
    columns = _columns(cases)
    keys = {}
    own = {name: v for name, v in columns.items() if not _is_extracted(name, cases)}
    if found := _find("id", own) or _shared_id(own, _columns(outputs)):
        keys["id"] = found
    rest = {name: values for name, values in columns.items() if name != found}
    if found := _find("expected", rest, _holds_objects(rest)):
        keys["expected"] = found
        del rest[found]
    keys["input"] = _find("input", rest) or max(
        rest, key=lambda name: sum(len(as_text(value)) for value in rest[name]), default="input"
    )
    return _renamed(keys)


def find_output_keys(
    outputs: Rows, ids: Collection[str], fields: Collection[str]
) -> dict[str, str]:
    """A column that is named like a field is that field, even if it is `cost`."""
    taken = {heading(name.partition(".")[0]) for name in fields}
    columns = {name: v for name, v in _columns(outputs).items() if heading(name) not in taken}
    known = {name: sum(as_text(value) in ids for value in v) for name, v in columns.items()}
    joining = [name for name in known if known[name] == max(known.values()) > 0]
    keys = {
        "id": _find("id", columns, joining) or next(iter(joining), None),
        "output": _find("output", columns, _holds_objects(columns)),
        "error": _find("error", columns),
    }
    numeric = [name for name, values in columns.items() if all(map(_is_number, values))]
    keys |= {key: _find(key, columns, numeric) for key in ("cost", "latency_ms")}
    if len({as_text(row.get(keys["id"] or "")) for row in outputs}) < len(outputs):
        keys["repeat"] = _find("repeat", columns, numeric)
    return _renamed({key: name for key, name in keys.items() if name})


def _columns(rows: Rows) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row[name] for row in rows if not is_blank(row.get(name))] for name in names}


def _find(
    key: str, columns: dict[str, list[Any]], among: Collection[str] | None = None
) -> str | None:
    """Our own name if it is there; else, of those named like it, the one with the most text."""
    fitting = [name for name in columns if among is None or name in among]
    if own := [name for name in fitting if heading(name) == key]:
        return own[0]
    alike = [name for name in fitting if re.fullmatch(_NAMES[key], snake(name))]
    if key == "id" and among is None:
        return next((name for name in alike if _is_unique(columns[name])), None)
    return max(alike, key=lambda name: sum(len(as_text(v)) for v in columns[name]), default=None)


def _shared_id(cases: dict[str, list[Any]], outputs: dict[str, list[Any]]) -> str | None:
    """The first column of short, distinct values that the outputs repeat in full."""
    theirs = [set(map(as_text, values)) for values in outputs.values()]
    for name, values in cases.items():
        ours = set(map(as_text, values))
        if (
            _is_unique(values)
            and max(map(len, ours)) <= 80
            and any(ours <= each for each in theirs)
        ):
            return name
    return None


def _is_extracted(name: str, rows: Rows) -> bool:
    """An order number is distinct too, but stands in the text that it was taken from."""
    if heading(name) == "id":
        return False
    texts = ((as_text(row.get(name)), max(map(as_text, row.values()), key=len)) for row in rows)
    return 2 * sum(len(value) > 3 and value in text and " " in text for value, text in texts) > len(
        rows
    )


def _holds_objects(columns: dict[str, list[Any]]) -> list[str]:
    return [
        name
        for name, values in columns.items()
        if 2 * sum(isinstance(structured(value), dict) for value in values) > len(values)
    ]


def _is_unique(values: list[Any]) -> bool:
    return bool(values) and len(set(map(as_text, values))) == len(values)


def _is_number(value: Any) -> bool:
    return bool(re.fullmatch(r"[\d.]+(e-?\d+)?", as_text(value).strip(), re.IGNORECASE))


def snake(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()


def _renamed(keys: dict[str, str]) -> dict[str, str]:
    return {key: name for key, name in keys.items() if heading(name) != key}
