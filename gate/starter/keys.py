"""Finding our keys, and each field's answer, under the names that a team's files give them."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, TypeAlias

from rapidfuzz.distance import Indel

from gate.core.cells import Cell
from gate.core.values import MISSING, as_text, lookup
from gate.formats.csv import heading
from gate.graders.base import is_blank
from gate.normalize import normalizers as normalize
from gate.normalize.replies import structured
from gate.normalize.words import words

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
    # A system that was given its labels could never fail.
    unlike_labels = [name for name in rest if not re.fullmatch(_NAMES["expected"], snake(name))]
    keys["input"] = _find("input", rest) or max(
        unlike_labels,
        key=lambda name: sum(len(as_text(value)) for value in rest[name]),
        default="input",
    )
    return _renamed(keys)


def find_output_keys(
    outputs: Rows, ids: Collection[str], fields: Collection[str]
) -> dict[str, str]:
    """The outputs' names for our keys. A column named like a field is that field, even `cost`."""
    taken = {heading(name.partition(".")[0]) for name in fields}
    columns = {name: v for name, v in _columns(outputs).items() if heading(name) not in taken}
    known = {name: sum(as_text(value) in ids for value in v) for name, v in columns.items()}
    joining = [name for name in known if known[name] == max(known.values()) > 0]
    keys = {
        "id": _find("id", columns, joining) or next(iter(joining), None),
        "output": _find("output", columns, _holds_objects(columns))
        or _holder_of(taken, outputs)
        or _bare_answer(taken, outputs, columns),
        "error": _find("error", columns),
    }
    numeric = [name for name, values in columns.items() if all(map(_is_number, values))]
    keys |= {key: _find(key, columns, numeric) for key in ("cost", "latency_ms")}
    if len({as_text(row.get(keys["id"] or "")) for row in outputs}) < len(outputs):
        keys["repeat"] = _find("repeat", columns, numeric)
    return _renamed({key: name for key, name in keys.items() if name})


def _holder_of(fields: set[str], rows: Rows) -> str | None:
    """The column whose objects hold more of the fields than the rows themselves do."""

    def held(value: Any) -> int:
        return len(fields.intersection(map(heading, value))) if isinstance(value, dict) else 0

    counts = {name: sum(map(held, values)) for name, values in _columns(rows).items()}
    best = max(counts, key=counts.__getitem__, default=None)
    return best if best and counts[best] > sum(map(held, rows)) else None


def _bare_answer(fields: set[str], rows: Rows, columns: dict[str, list[Any]]) -> str | None:
    """The key of the answer, where there is one field and no row has it. A table uses `from`."""
    has_field = any(heading(name) in fields for row in rows for name in row)
    is_table = all(isinstance(value, Cell) for row in rows for value in row.values())
    return None if len(fields) > 1 or has_field or is_table else _find("output", columns)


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
    """Whether the column's values stand in their rows' text, as order numbers do and ids not."""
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


Sample: TypeAlias = tuple[dict[str, Any], dict[str, Any]]  # a case's labels, and its answer

_MOST_SAMPLES = 200
_LEAST_AGREEMENT = 0.2
_PREDICTED = {"pred", "predicted", "prediction", "extracted", "output", "llm"}
_TRUE = {"true", "truth", "ground", "gold", "gt", "expected", "correct", "actual", "label"}


def find_paths(names: Sequence[str], samples: Sequence[Sample]) -> dict[str, str]:
    """Each field's path in the output. A field that nothing resembles is left out."""
    found = {n: n for n in names if any(lookup(answer, n) is not MISSING for _, answer in samples)}
    paths = dict.fromkeys(path for _, answer in samples for path in _paths(answer))
    # Outputs often carry the labels too, which graded against themselves could never fail.
    found |= {name: path for path in paths for name in names if is_prediction_of(name, path)}
    agreement = {
        (name, path): _agreement(name, path, samples)
        for name in names
        for path in paths
        if name not in found and path not in found
    }

    def merit(pair: tuple[str, str]) -> float:
        return agreement[pair] + 0.1 * Indel.normalized_similarity(pair[0].lower(), pair[1].lower())

    for name, path in sorted(agreement, key=merit, reverse=True):
        is_free = name not in found and path not in found.values()
        is_respelled = "".join(words(name)) == "".join(words(path))
        if is_free and (is_respelled or agreement[name, path] >= _LEAST_AGREEMENT):
            found[name] = path
    return found


def is_prediction_of(name: str, path: str) -> bool:
    """Whether `path` names a prediction of `name`: `pred_vendor` of `vendor` or `true_vendor`."""
    ours, theirs = (set(words(snake(each))) for each in (name, path))
    return bool(theirs & _PREDICTED - ours) and theirs - _PREDICTED - _TRUE == ours - _TRUE


def _paths(value: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, inner in value.items():
        yield prefix + key
        if isinstance(inner, dict):
            yield from _paths(inner, f"{prefix}{key}.")


def _agreement(name: str, path: str, samples: Sequence[Sample]) -> float:
    """How much more a label resembles its own answer than that of the next case."""
    pairs = [(lookup(labels, name), lookup(answer, path)) for labels, answer in samples]
    pairs = [pair for pair in pairs if not any(v is MISSING or is_blank(v) for v in pair)]
    pairs = pairs[:_MOST_SAMPLES]
    if not pairs:
        return 0
    labels, answers = zip(*pairs, strict=True)
    own = sum(map(_likeness, labels, answers)) / len(pairs)
    shifted = [*answers[len(pairs) // 2 :], *answers[: len(pairs) // 2]]
    is_constant = len(set(map(as_text, labels))) == 1
    chance = 0.6 if is_constant else sum(map(_likeness, labels, shifted)) / len(pairs)
    return own - chance


def _likeness(label: Any, answer: Any) -> float:
    options = label if isinstance(label, list) and not isinstance(answer, list) else [label]
    if any(_readings(option) & _readings(answer) for option in options):
        return 1
    ours, theirs = ([sorted(words(as_text(v))) for v in side] for side in (options, [answer]))
    return max(Indel.normalized_similarity(each, theirs[0]) for each in ours)


def _readings(value: Any) -> set[object]:
    readings: set[object] = {"".join(words(as_text(value)))}
    attempts: list[tuple[Any, str]] = [(normalize.number, "."), (normalize.number, ",")]
    attempts += [(normalize.day, "dmy"), (normalize.day, "mdy")]
    for read, option in attempts if len(as_text(value)) < 40 else ():
        try:
            readings.add(read(value, option))
        except ValueError:
            continue
    return readings
