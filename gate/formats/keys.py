"""Our keys, and finding a value in a row that may spell its key differently."""

import difflib
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from gate.core.errors import short_list
from gate.core.values import lookup, to_json
from gate.formats.cell_values import embedded
from gate.formats.csv import heading

Record: TypeAlias = dict[str, Any]
NumberedRow: TypeAlias = tuple[int, Record]  # a row after the number of its line

CASE_KEYS = ("id", "input", "tags", "critical", "expected")
OUTPUT_KEYS = ("id", "output", "error", "repeat", "latency_ms", "cost", "input_hash", "system_hash")
RERUN_CHECKSUM = "rerun_checksum"  # on each row of a `gate run` that chose its own reruns
CHECKED, OTHER_RUN = "checked", "other_run"  # the columns that mark a sheet of `gate label`
YES_NO = dict.fromkeys(("true", "yes", "y", "x", "1", "1.0"), True)  # as `critical` may be typed
YES_NO |= dict.fromkeys(("false", "no", "n", "0", "0.0", "", "nan", "nat", "<na>"), False)

_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z_][\w.]*")
_LIKELY_TITLES = {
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
    if head in row:
        row = row | {head: embedded(row[head])}
    return "", lookup(row, path)


def with_value(row: Any, path: str, value: Any) -> Record:
    """A copy of an object, with a value at a dotted path."""
    members = row if isinstance(row, dict) else {}
    head, _, rest = path.partition(".")
    if path in members:
        return {**members, path: value}
    return {**members, head: with_value(members.get(head), rest, value) if rest else value}


def how_to_map(key: str, setting: str, row: Record, stated: Mapping[str, str]) -> str:
    """The remedy for a row that lacks our `key`: the value of `setting` that would name it.

    `setting` is `case_keys` or `output_keys`, and `stated` is its present value.
    """
    facts = f"Its keys are: {short_list(list(row), 30) or 'none'}."
    unmapped = [name for name in row if name not in (*stated.values(), "id", "input")]
    if key in stated:
        guess = next(iter(difflib.get_close_matches(stated[key], unmapped, n=1)), None)
        facts = f"`{setting}` gives it as {to_json(stated[key])}, which holds nothing here. {facts}"
    else:
        guess = _likely_title(key, unmapped, row)
    pairs = ", ".join(
        f"{our_key}: {title if _NEEDS_NO_QUOTES.fullmatch(title) else to_json(title)}"
        for our_key, title in {**stated, key: guess or "THEIR_KEY"}.items()
    )
    return f"{facts} Name the right one in the thresholds file, as in `{setting}: {{{pairs}}}`."


def _likely_title(key: str, titles: Collection[str], row: Record) -> str | None:
    """The first title whose name suggests our `key`, or else the first that holds an object."""
    pattern = _LIKELY_TITLES.get(key, key)
    named = (title for title in titles if re.search(pattern, heading(title)))
    objects = (title for title in titles if key != "id" and isinstance(row[title], dict))
    return next(named, None) or next(objects, None)
