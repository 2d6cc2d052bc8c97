"""Finding our keys in other people's rows: by a mapping that they set, or by a tool's preset."""

import difflib
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from gate.core.errors import some
from gate.core.values import MISSING, lookup, to_json
from gate.formats.cell_values import embedded
from gate.formats.csv import Cells, heading

Record: TypeAlias = dict[str, Any]
# Their key, a dotted path, a prefix with `*`, or a function of the row.
Source: TypeAlias = str | Callable[[Record], Any]

FIELD = "\0"  # before a key, marks a field that is named like a key of ours
_PLAIN = re.compile(r"[A-Za-z_][\w.]*")
_LIKELY = {
    "id": r"(?:^|_)(?:id|uuid|key|name|no|number)$",
    "input": r"input|text|prompt|question|query|document|content|body|message",
    "expected": r"expect|label|gold|truth|target|reference|answer",
    "output": r"output|predict|response|result|answer|completion|extract",
}


@dataclass(frozen=True)
class Preset:
    name: str
    fits: Callable[[Record], bool]
    keys: Mapping[str, Source]


def renamed(row: Record, keys: Mapping[str, Source]) -> Record:
    """The row, with what `keys` name under our keys. What it lacks stays absent."""
    rest = {name: value for name, value in row.items() if _as_key(row, name) not in keys}
    ours: Record = {}
    for key, source in keys.items():
        if callable(source):
            value = source(row)
        elif source.endswith("*"):
            names = [name for name in row if heading(name).startswith(heading(source[:-1]))]
            value = {name[len(source) - 1 :]: rest.pop(name, row[name]) for name in names}
            if key in ("expected", "output"):
                ours |= {f"{key}.{name}": inner for name, inner in value.items()}
            value = value if value and key not in ("expected", "output") else MISSING
        else:
            name, value = find(row, source)
            rest.pop(name, None)
        if value is not MISSING:
            ours[key] = value
    # A key of theirs that only shares its name with one of ours may still be a label.
    for name in row.keys() - rest.keys():
        if (key := _as_key(row, name)) in keys and not _is_named(row, name, keys):
            rest[FIELD + key] = row[name]
    return type(row)(rest | ours)


def _as_key(row: Record, name: str) -> str:
    return heading(name) if isinstance(row, Cells) else name


def _is_named(row: Record, name: str, keys: Mapping[str, Source]) -> bool:
    return any(callable(source) or find(row, source)[0] == name for source in keys.values())


def find(row: Record, path: str) -> tuple[str, Any]:
    """The row's key that `path` names, if it is at the top, and the value or MISSING."""
    if path in row:
        return path, row[path]
    for name in row:
        if heading(name) == heading(path):
            return name, row[name]
    head = path.partition(".")[0]
    return "", lookup(row | {head: embedded(row[head])} if head in row else row, path)


def how_to_map(key: str, block: str, row: Record, keys: Mapping[str, str]) -> str:
    """The keys that are there, and the lines that would name one of them as our `key`."""
    names = [name for name in row if not name.startswith("\0")]
    there = f"Its keys are: {some(names, 30) or 'none'}."
    free = [name for name in names if name not in (*keys.values(), "id", "input")]
    if key in keys:
        guess = next(iter(difflib.get_close_matches(keys[key], free, n=1)), None)
        there = f"`{block}` gives it as {to_json(keys[key])}, which holds nothing here. {there}"
    else:
        guess = _likely(key, free, row)
    pairs = ", ".join(
        f"{ours}: {theirs if _PLAIN.fullmatch(theirs) else to_json(theirs)}"
        for ours, theirs in {**keys, key: guess or "THEIR_KEY"}.items()
    )
    return f"{there} Name the right one in the thresholds file, as in `{block}: {{{pairs}}}`."


def _likely(key: str, names: Collection[str], row: Record) -> str | None:
    named = (n for n in names if re.search(_LIKELY.get(key, key), heading(n)))
    objects = (n for n in names if key != "id" and isinstance(row[n], dict))
    return next(named, None) or next(objects, None)
