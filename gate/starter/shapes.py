"""Telling the shapes of labels apart: unlike documents, deep subtrees, tool calls, sequences."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from gate.core.values import as_text, lookup
from gate.graders.base import has_no_value
from gate.starter.column import Column, are_distinct, most, snake

RARE = 0.2  # a key in no more than this share of the cases is no common one
_MANY_FIELDS = 30
_MANY_ITEMS = 8  # more than a list of classes usually has
_DEEP = 3  # levels of objects
# The names of subfields that identify a record, from the surest. A bare `id` may count the rows.
_KEY_NAMES = (
    r"sku|ean|gtin|isbn|(?:item|product|part|article)_(?:id|code|no|number)",
    r"(?:.*_)?(?:text|mention|span|surface|word)",
    r"(?:.*_)?(?:name|description|desc|title)|item|product|service",
)
ORDERED_NAME = re.compile(
    r"(?:^|_)(?:b?box|coord(?:inate)?s?|lat_?lo?ng?|span|offsets?|steps|ranking|ranked|sequence|"
    r"route|tokens)$|^(?:ranked|ordered|sorted)_"
)
_TOKEN_TAG = re.compile(r"O|[BIESLU]-\S+")
_OFFSETS = (("start", "end"), ("begin", "end"), ("start_char", "end_char"))


def share_few_keys(labels: Sequence[dict[str, Any]]) -> bool:
    """Whether a field for each key would give many fields, with most values in rare ones."""
    counts = Counter(key for label in labels for key in label)
    in_rare = sum(n for n in counts.values() if n <= max(1, len(labels) * RARE))
    are_many = len(counts) > min(len(labels), _MANY_FIELDS)
    return len(labels) > 1 and are_many and 2 * in_rare > counts.total()


def is_deep(record: dict[str, Any], level: int = 1) -> bool:
    """Whether an object holds a list of objects, or objects in objects."""
    if level >= _DEEP:
        return True
    for inner in record.values():
        if isinstance(inner, dict) and is_deep(inner, level + 1):
            return True
        if isinstance(inner, list) and any(isinstance(member, dict) for member in inner):
            return True
    return False


def are_tool_calls(values: Sequence[Any]) -> bool:
    are_calls = (
        isinstance(value, dict) and "name" in value and value.keys() <= {"name", "arguments"}
        for value in values
    )
    return all(are_calls) and any("arguments" in value for value in values)


def is_ordered(column: Column) -> bool:
    """Whether the order in its lists counts, as in a box, a ranking or a tag for each token."""
    lists = [label for label in column.labels if not has_no_value(label)]
    if not all(type(label) is list for label in lists):
        return False
    values = [value for label in lists for value in label]
    if column.is_named(ORDERED_NAME) or all(_TOKEN_TAG.fullmatch(as_text(v)) for v in values):
        return True
    if not all(type(value) in (int, float) for value in values):
        return False
    has_repeats = most(lambda label: len(set(label)) < len(label), lists)
    # Pairs and boxes have one length. So may lists of classes, but those are written ascending.
    is_fixed = len({len(label) for label in lists}) == 1 and len(lists) > 2
    return has_repeats or (is_fixed and any(label != sorted(label) for label in lists))


def key_by_name(names: Iterable[str]) -> str | list[str] | None:
    """The subfield whose name says that it identifies a record, or the offsets of a span."""
    names = list(names)
    for pattern in _KEY_NAMES:
        if fitting := [name for name in names if re.fullmatch(pattern, snake(name))]:
            return fitting[0]
    return next((list(pair) for pair in _OFFSETS if set(pair) <= set(names)), None)


def find_key(
    names: Iterable[str], lists: Sequence[Sequence[dict[str, Any]]]
) -> str | list[str] | None:
    """What identifies a record: a subfield that all have, named so or else the most varied text."""
    records = [record for listed in lists for record in listed]
    columns = {name: [lookup(record, name) for record in records] for name in names}
    filled = {name: values for name, values in columns.items() if all(map(_is_plain, values))}
    variety = {name: len(set(map(as_text, values))) for name, values in filled.items()}
    ranked = sorted(filled, key=lambda name: -variety[name])

    def tells_apart(name: str) -> bool:
        if snake(name) == "id" or not all(map(_is_wordy, filled[name])):
            return False
        if 2 * variety[name] > len(records) > 1:
            return True
        # Items may recur from list to list, as on a menu, but seldom within one.
        by_list = [
            [lookup(record, name) for record in listed] for listed in lists if len(listed) > 1
        ]
        return variety[name] >= _MANY_ITEMS and most(are_distinct, by_list)

    return key_by_name(ranked) or next(filter(tells_apart, ranked), None)


def _is_plain(value: Any) -> bool:
    """Whether it is one value, and not blank."""
    return not (has_no_value(value) or isinstance(value, dict | list))


def _is_wordy(value: Any) -> bool:
    """Whether it is a text with two letters in a row."""
    return isinstance(value, str) and bool(re.search(r"[^\W\d_]{2}", value))
