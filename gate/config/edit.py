"""Setting values in thresholds.yaml, and leaving its comments and layout as they are."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from gate.config.yaml import KeyPath, Position, parse_yaml
from gate.core.errors import GateError

_REST_OF_LINE = re.compile("[^\r\n\x85\u2028\u2029]*")


class Edit(NamedTuple):
    """The text that is to take the place of a slice of another."""

    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The text after the edits, which must not overlap."""
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, text[done:]])


def set_values(text: str, path: Path, values: Mapping[KeyPath, str]) -> str:
    """The text with each key set to a scalar, given as its YAML spelling. Its block must exist."""
    text = edited(text, _edits(text, path, values))
    read_back = parse_yaml(text, path).value
    for at, spelling in values.items():
        if reduce(operator.getitem, at, read_back) != parse_yaml(spelling, path).value:
            raise _cannot_set(path, at, spelling)
    return text


def _edits(text: str, path: Path, values: Mapping[KeyPath, str]) -> Iterator[Edit]:
    positions = parse_yaml(text, path).positions
    new_keys = defaultdict(list)
    for at, spelling in values.items():
        if at not in positions:
            new_keys[at[:-1]].append(at)
            continue
        event = positions[at].start
        if isinstance(event, yaml.ScalarEvent) and event.anchor:
            raise _cannot_set(path, at, spelling)  # other keys share this value
        is_blank = event.start_mark.index == event.end_mark.index
        yield _replacing(event, f" {spelling}" if is_blank else spelling)
    for block, keys in new_keys.items():
        entries = [f"{at[-1]}: {values[at]}" for at in keys]
        parent = positions.get(block)
        siblings = [position for at, position in positions.items() if at[:-1] == block]
        if parent and isinstance(parent.start, yaml.AliasEvent):
            yield _replacing(parent.start, f"{{<<: *{parent.start.anchor}, {', '.join(entries)}}}")
        elif siblings:
            yield _adding(entries, text, parent, siblings)
        else:
            raise _cannot_set(path, keys[0], values[keys[0]])


def _replacing(event: Any, new: str) -> Edit:
    return Edit(event.start_mark.index, event.end_mark.index, new)


def _adding(
    entries: list[str], text: str, parent: Position | None, siblings: list[Position]
) -> Edit:
    """The edit that adds `key: value` entries to a block. The top block has no `parent`."""
    in_braces = parent.start.flow_style if parent else text.lstrip().startswith("{")
    newline = "\r\n" if "\r\n" in text else "\n"
    first_key = siblings[0].key.start_mark
    joint = ", " if in_braces else newline + " " * first_key.column
    one_liners = [
        sibling
        for sibling in siblings
        if getattr(sibling.start, "value", "")
        and sibling.start.end_mark.line == sibling.key.start_mark.line
    ]
    if not one_liners:
        return Edit(first_key.index, first_key.index, joint.join(entries) + joint)
    # The pin belongs under `eval_set`, at the top; a field's baseline after its options.
    index = one_liners[-1 if parent else 0].start.end_mark.index
    if not in_braces and (rest := _REST_OF_LINE.match(text, index)):
        index = rest.end()
    return Edit(index, index, joint + joint.join(entries))


def _cannot_set(path: Path, at: KeyPath, spelling: str) -> GateError:
    name = ".".join(map(str, at))
    return GateError(f"cannot set {name} to {spelling}: write that block without aliases.", path)
