"""Finding our keys in a row that spells them differently, or has other names for them."""

import difflib
import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from gate.core.errors import some
from gate.core.values import MISSING, lookup, quoted, to_json
from gate.formats.csv import Cells, embedded, heading

CASE_KEYS = ("id", "input", "tags", "critical", "expected")
OUTPUT_KEYS = ("id", "output", "error", "repeat", "latency_ms", "cost", "input_hash", "system_hash")
CHECKED, OTHER_RUN = "checked", "other_run"  # the columns that mark a sheet of `gate label`
REMARKS = "\0remarks"  # no file has this key
_MARKED = re.compile(r"\0|(?:expected|output)\.", re.IGNORECASE)  # a field's key, or a note of ours


class Spelling(NamedTuple):
    """How to read every row that has one set of keys."""

    names: dict[str, str]  # our key, for each of theirs that differs only in case or punctuation
    remarks: tuple[str, ...]  # on those keys, and on keys that merely resemble ours
    others: tuple[str, ...]  # the keys that are not ours

    def apply(self, row: dict[str, Any]) -> dict[str, Any]:
        """The row with our spelling of its keys, and any remarks under REMARKS."""
        if not self.remarks:
            return row
        return {self.names.get(k, k): value for k, value in row.items()} | {REMARKS: self.remarks}


@lru_cache(maxsize=256)
def spelling_of(
    written: tuple[str, ...], keys: tuple[str, ...], fields: frozenset[str]
) -> Spelling:
    """Match the `written` keys to our `keys`. Headings that are in `fields` are left alone."""
    ours = {letters(key): key for key in keys}
    names: dict[str, str] = {}
    remarks = []
    for name in written:
        if name in keys or heading(name) in fields or _MARKED.match(name):
            continue
        spelled = letters(name)
        for close in difflib.get_close_matches(spelled, ours, n=1, cutoff=0.8):
            key = ours[close]
            is_taken = key in written or key in names.values()
            if close == spelled and not is_taken:
                names[name] = key
                remarks.append(f"{quoted(name)} is read as `{key}`.")
            elif close == spelled or not is_taken:
                remarks.append(f"{quoted(name)} is ignored. If it means `{key}`, rename it.")
    others = (name for name in written if name not in (*keys, *names, REMARKS))
    return Spelling(names, tuple(remarks), tuple(others))


@lru_cache(maxsize=1024)
def letters(name: str) -> str:
    """A key without its case and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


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


def with_value(row: Any, path: str, value: Any) -> Record:
    """A copy of an object, with a value at a dotted path."""
    row = row if isinstance(row, dict) else {}
    head, _, rest = (path, "", "") if path in row else path.partition(".")
    return {**row, head: with_value(row.get(head), rest, value) if rest else value}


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
