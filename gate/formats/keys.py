"""Our keys, and finding a value in a row that may spell its key differently."""

import difflib
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from gate.core.errors import short_list
from gate.core.values import lookup, to_json
from gate.formats.csv import embedded, heading

Record: TypeAlias = dict[str, Any]

CASE_KEYS = ("id", "input", "tags", "critical", "expected")
OUTPUT_KEYS = ("id", "output", "error", "repeat", "latency_ms", "cost", "input_hash", "system_hash")
RERUN_CHECKSUM = "rerun_checksum"  # on each row of a `gate run` that chose its own reruns
CHECKED, OTHER_RUN = "checked", "other_run"  # the columns that mark a sheet of `gate label`
YES_NO = dict.fromkeys(("true", "yes", "y", "x", "1", "1.0"), True)  # as `critical` may be typed
YES_NO |= dict.fromkeys(("false", "no", "n", "0", "0.0", "", "nan", "nat", "<na>"), False)

_PLAIN = re.compile(r"[A-Za-z_][\w.]*")
_LIKELY = {
    "id": r"(?:^|_)(?:id|uuid|key|name|no|number)$",
    "input": r"input|text|prompt|question|query|document|content|body|message",
    "expected": r"expect|label|gold|truth|target|reference|answer",
    "output": r"output|predict|response|result|answer|completion|extract",
}


@lru_cache(maxsize=1024)
def letters(name: str) -> str:
    """A key without its case and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def find(row: Record, path: str) -> tuple[str, Any]:
    """The row's key that `path` names, or "" if it is not at the top; and the value or MISSING."""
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


def how_to_map(key: str, setting: str, row: Record, stated: Mapping[str, str]) -> str:
    """The remedy for a row that lacks our `key`: the value of `setting` that would name it.

    `setting` is `case_keys` or `output_keys`, and `stated` is its present value.
    """
    there = f"Its keys are: {short_list(list(row), 30) or 'none'}."
    free = [name for name in row if name not in (*stated.values(), "id", "input")]
    if key in stated:
        guess = next(iter(difflib.get_close_matches(stated[key], free, n=1)), None)
        there = f"`{setting}` gives it as {to_json(stated[key])}, which holds nothing here. {there}"
    else:
        guess = _likely(key, free, row)
    pairs = ", ".join(
        f"{ours}: {theirs if _PLAIN.fullmatch(theirs) else to_json(theirs)}"
        for ours, theirs in {**stated, key: guess or "THEIR_KEY"}.items()
    )
    return f"{there} Name the right one in the thresholds file, as in `{setting}: {{{pairs}}}`."


def _likely(key: str, names: Collection[str], row: Record) -> str | None:
    named = (n for n in names if re.search(_LIKELY.get(key, key), heading(n)))
    objects = (n for n in names if key != "id" and isinstance(row[n], dict))
    return next(named, None) or next(objects, None)
