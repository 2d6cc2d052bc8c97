"""YAML as JSON values that stay as typed, with the place of each.

PyYAML parses. Its own loaders would turn `no` into false and `12:30` into 750, and keep the last
of two equal keys, so the values are built here from its events.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import yaml

from gate.core.errors import GateError
from gate.core.strict_json import MAX_DEPTH

KeyPath: TypeAlias = tuple[str | int, ...]

MAX_ALIASED_SIZE = 20_000_000
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_HASH_NUMBER = re.compile(r" +#[A-Z-]*\d")
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"-?(?:(?:0|[1-9][0-9]*)?\.[0-9]+|[0-9](?:\.[0-9]+)?e-[0-9]+)")


def plain_value(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


@dataclass(slots=True)
class Place:
    """The events of a value's key (its own, in a list) and of its start."""

    key: Any
    start: Any

    @property
    def line(self) -> int:
        return int(self.key.start_mark.line) + 1


@dataclass(slots=True)
class Tree:
    value: Any
    places: dict[KeyPath, Place]

    def locate(self, *steps: str | int) -> tuple[KeyPath, int | None]:
        """The written path nearest to `steps`, and its line. Steps not in the file are skipped."""
        path: KeyPath = ()
        for step in steps:
            if (*path, step) in self.places:
                path = (*path, step)
        return path, self.places[path].line if path else None


class _Builder:
    def __init__(self, text: str, path: Path, plain: Callable[[str], Any], loader: Any) -> None:
        self.events = yaml.parse(text, Loader=loader)
        self.path = path
        self.lines = text.split("\n")
        self.plain = plain
        self.places: dict[KeyPath, Place] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.size = 0
        self.aliased_size = 0
        self.deepest = 0

    def error(self, event: Any, message: str) -> GateError:
        return GateError(message, self.path, event.start_mark.line + 1)

    def document(self) -> Any:
        value = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                if self.places:
                    raise self.error(event, "holds a second YAML document. Remove the `---`.")
                value = self.value(next(self.events), ())
        return value

    def reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(event, f"is nested more than {MAX_DEPTH} levels deep. Flatten it.")
        self.deepest = max(self.deepest, depth)

    def value(self, event: Any, at: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, len(at))
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self.error(event, f"YAML tags ({event.tag}) are not read. Quote the value.")
        size_before, deepest_before, self.deepest = self.size, self.deepest, 0
        self.reach(event, len(at))
        self.size += 10
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self.size += len(event.value)
            if not event.style and self.is_cut_short(event):
                raise self.error(event, "YAML ends this value at the `#`. Put it in quotes.")
            value = event.value if event.style or event.tag else self.plain(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(start := next(self.events), yaml.SequenceEndEvent):
                self.places[*at, len(value)] = Place(start, start)
                value.append(self.value(start, (*at, len(value))))
        else:
            value = self.mapping(at)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - size_before, self.deepest - len(at))
        self.deepest = max(self.deepest, deepest_before)
        return value

    def is_cut_short(self, event: Any) -> bool:
        """`Order #123 is late` would become `Order`. A comment rarely starts with a digit."""
        line, column = event.end_mark.line, event.end_mark.column
        return line < len(self.lines) and bool(_HASH_NUMBER.match(self.lines[line], column))

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(event, f"*{event.anchor} names no earlier anchor. Quote the value.")
        value, size, height = self.anchors[event.anchor]
        self.reach(event, depth + height)
        self.size += size
        self.aliased_size += size
        if self.aliased_size > MAX_ALIASED_SIZE:
            message = f"its aliases expand past {MAX_ALIASED_SIZE:,} characters. Use fewer."
            raise self.error(event, message)
        return value

    def mapping(self, at: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(key := next(self.events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self.error(key, "a key must be plain text. Quote it.")
            if first := self.places.get((*at, key.value)):
                message = f'the key "{key.value}" is repeated (see line {first.line}). Keep one.'
                raise self.error(key, message)
            start = next(self.events)
            self.places[*at, key.value] = Place(key, start)
            own[key.value] = self.value(start, (*at, key.value))
        merged = own.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise self.error(self.places[*at, "<<"].key, "`<<` takes a mapping.")
            own = source | own
        return own


def parse_yaml(
    text: str, path: Path, plain: Callable[[str], Any] = plain_value, loader: Any = yaml.BaseLoader
) -> Tree:
    builder = _Builder(text, path, plain, loader)
    try:
        return Tree(builder.document(), builder.places)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        message = f"is not valid YAML ({cause}). Check indentation (spaces only) and quotes."
        raise GateError(message, path, mark.line + 1 if mark else None) from None


_REST_OF_LINE = re.compile("[^\r\n\x85\u2028\u2029]*")


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def set_values(text: str, path: Path, values: Mapping[KeyPath, str]) -> str:
    """Set each key to a scalar, given as its YAML spelling. The parent must exist."""
    pieces, done = [], 0
    for edit in sorted(_edits(text, path, values)):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    text = "".join([*pieces, text[done:]])
    written = parse_yaml(text, path).value
    for at, spelling in values.items():
        if _at(written, at) != parse_yaml(spelling, path).value:
            raise _by_hand(path, at, spelling)
    return text


def _at(value: Any, path: KeyPath) -> Any:
    for step in path:
        value = value[step]
    return value


def _by_hand(path: Path, at: KeyPath, spelling: str) -> GateError:
    name = ".".join(map(str, at))
    return GateError(f"cannot set {name} to {spelling}: write that block without aliases.", path)


def _edits(text: str, path: Path, values: Mapping[KeyPath, str]) -> Iterator[_Edit]:
    places = parse_yaml(text, path).places
    children = defaultdict(list)
    for at, place in places.items():
        children[at[:-1]].append(place)
    new_keys = defaultdict(list)
    for at, spelling in values.items():
        if at not in places:
            new_keys[at[:-1]].append(at)
            continue
        event = places[at].start
        if isinstance(event, yaml.ScalarEvent) and event.anchor:
            raise _by_hand(path, at, spelling)  # other keys share this value
        is_blank = event.start_mark.index == event.end_mark.index
        yield _replacing(event, f" {spelling}" if is_blank else spelling)
    newline = "\r\n" if "\r\n" in text else "\n"
    for block, keys in new_keys.items():
        entries = [f"{at[-1]}: {values[at]}" for at in keys]
        parent = places.get(block)
        if parent and isinstance(parent.start, yaml.AliasEvent):
            yield _replacing(parent.start, f"{{<<: *{parent.start.anchor}, {', '.join(entries)}}}")
        elif children[block]:
            yield _adding(entries, text, newline, parent, children[block])
        else:
            raise _by_hand(path, keys[0], values[keys[0]])


def _replacing(event: Any, new: str) -> _Edit:
    return _Edit(event.start_mark.index, event.end_mark.index, new)


def _adding(
    entries: list[str], text: str, newline: str, parent: Place | None, siblings: list[Place]
) -> _Edit:
    in_braces = parent.start.flow_style if parent else text.lstrip().startswith("{")
    one_liners = [
        place
        for place in siblings
        if getattr(place.start, "value", "")
        and place.start.end_mark.line == place.key.start_mark.line
    ]
    joint = ", " if in_braces else newline + " " * siblings[0].key.start_mark.column
    if not one_liners:
        index = siblings[0].key.start_mark.index
        return _Edit(index, index, joint.join(entries) + joint)
    # The pin belongs under `eval_set`, at the top; a field's baseline after its options.
    index = one_liners[-1 if parent else 0].start.end_mark.index
    if not in_braces and (rest := _REST_OF_LINE.match(text, index)):
        index = rest.end()
    return _Edit(index, index, joint + joint.join(entries))
