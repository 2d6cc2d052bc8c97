"""Our keys in a row, as other people spell them."""

import difflib
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from gate.core.values import quoted
from gate.formats.csv import heading

CASE_KEYS = ("id", "input", "tags", "critical", "expected")
OUTPUT_KEYS = ("id", "output", "error", "repeat", "latency_ms", "cost", "input_hash", "system_hash")
REMARKS = "\0remarks"  # no file has this key
_MARKED = re.compile(r"\0|(?:expected|output)\.", re.IGNORECASE)  # a field's key, or a note of ours


def respelled(
    row: dict[str, Any], keys: tuple[str, ...], fields: Collection[str] = ()
) -> dict[str, Any]:
    """A key that differs from ours in case or punctuation is ours; one that is only like it is not.

    Both are named under REMARKS. `fields` are headings that mean a field, and are left alone.
    """
    names, remarks = _reading(tuple(row), keys, tuple(fields))
    if not remarks:
        return row
    return {names.get(name, name): value for name, value in row.items()} | {REMARKS: remarks}


@lru_cache(maxsize=256)
def _reading(
    written: tuple[str, ...], keys: tuple[str, ...], fields: tuple[str, ...]
) -> tuple[dict[str, str], tuple[str, ...]]:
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
    return names, tuple(remarks)


@lru_cache(maxsize=1024)
def letters(name: str) -> str:
    """A key without its case and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())
