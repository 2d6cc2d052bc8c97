"""YAML as JSON values that stay as typed, with the position of each.

PyYAML parses. Its own loaders would turn `no` into false and `12:30` into 750, and keep the last of
two equal keys, so the values are built here from its events.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from gate.core.errors import GateError
from gate.core.strict_json import MAX_DEPTH

KeyPath: TypeAlias = tuple[str | int, ...]

_MAX_ALIASED_SIZE = 20_000_000
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_HASH_NUMBER = re.compile(r" +#[A-Z-]*\d")
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"-?(?:(?:0|[1-9][0-9]*)?\.[0-9]+|[0-9](?:\.[0-9]+)?e-[0-9]+)")


@dataclass(slots=True)
class Position:
    """Where a value stands: the parser's events for its key and for its start.

    A member of a list has no key, so both are its start.
    """

    key: Any
    start: Any

    @property
    def line(self) -> int:
        return int(self.key.start_mark.line) + 1


@dataclass(slots=True)
class Tree:
    """A YAML document's value, and the position of each value inside it."""

    value: Any
    positions: dict[KeyPath, Position]

    def locate(self, *steps: str | int) -> tuple[KeyPath, int | None]:
        """The written path nearest to `steps`, and its line. Steps not in the file are skipped."""
        path: KeyPath = ()
        for step in steps:
            if (*path, step) in self.positions:
                path = (*path, step)
        return path, self.positions[path].line if path else None


def plain_value(text: str) -> Any:
    """The null, bool or number that an unquoted scalar spells, or else its text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def parse_yaml(
    text: str, path: Path, plain: Callable[[str], Any] = plain_value, loader: Any = yaml.BaseLoader
) -> Tree:
    """The text's one document. `plain` gives the value of an unquoted scalar."""
    builder = _Builder(text, path, plain, loader)
    try:
        return Tree(builder.document(), builder.positions)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        message = f"is not valid YAML ({cause}). Check indentation (spaces only) and quotes."
        raise GateError(message, path, mark.line + 1 if mark else None) from None


class _Builder:
    """Builds a value from the parser's events, within the limits on depth and on aliases."""

    def __init__(self, text: str, path: Path, plain: Callable[[str], Any], loader: Any) -> None:
        self.events = yaml.parse(text, Loader=loader)
        self.path = path
        self.lines = text.split("\n")
        self.plain = plain
        self.positions: dict[KeyPath, Position] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # each one's value, size and height
        self.size = 0  # of all values so far, in characters, with aliases expanded
        self.aliased_size = 0  # the part of that which aliases stand for
        self.deepest = 0  # the greatest depth inside the value that is being built

    def document(self) -> Any:
        value = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                if self.positions:
                    raise self.error(event, "holds a second YAML document. Remove the `---`.")
                value = self.value(next(self.events), ())
        return value

    def value(self, event: Any, at: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, len(at))
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self.error(event, f"YAML tags ({event.tag}) are not read. Quote the value.")
        size_before, deepest_before, self.deepest = self.size, self.deepest, 0
        self.note_depth(event, len(at))
        self.size += 10  # so that empty values count too
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(at)
        else:
            value = self.mapping(at)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - size_before, self.deepest - len(at))
        self.deepest = max(self.deepest, deepest_before)
        return value

    def scalar(self, event: Any) -> Any:
        self.size += len(event.value)
        if not event.style and self.is_cut_short(event):
            raise self.error(event, "YAML ends this value at the `#`. Put it in quotes.")
        return event.value if event.style or event.tag else self.plain(event.value)

    def is_cut_short(self, event: Any) -> bool:
        """Whether a `#` that is part of the value starts a comment, as in `Order #123 is late`.

        A real comment rarely starts with a digit.
        """
        line, column = event.end_mark.line, event.end_mark.column
        return line < len(self.lines) and bool(_HASH_NUMBER.match(self.lines[line], column))

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(event, f"*{event.anchor} names no earlier anchor. Quote the value.")
        value, size, height = self.anchors[event.anchor]
        self.note_depth(event, depth + height)
        self.size += size
        self.aliased_size += size
        if self.aliased_size > _MAX_ALIASED_SIZE:
            message = f"its aliases expand past {_MAX_ALIASED_SIZE:,} characters. Use fewer."
            raise self.error(event, message)
        return value

    def sequence(self, at: KeyPath) -> list[Any]:
        members: list[Any] = []
        while not isinstance(start := next(self.events), yaml.SequenceEndEvent):
            self.positions[*at, len(members)] = Position(start, start)
            members.append(self.value(start, (*at, len(members))))
        return members

    def mapping(self, at: KeyPath) -> dict[str, Any]:
        members: dict[str, Any] = {}
        while not isinstance(key := next(self.events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self.error(key, "a key must be plain text. Quote it.")
            if first := self.positions.get((*at, key.value)):
                message = f'the key "{key.value}" is repeated (see line {first.line}). Keep one.'
                raise self.error(key, message)
            start = next(self.events)
            self.positions[*at, key.value] = Position(key, start)
            members[key.value] = self.value(start, (*at, key.value))
        merged = members.pop("<<", [])
        sources = merged if isinstance(merged, list) else [merged]
        for source in sources:
            if not isinstance(source, dict):
                raise self.error(self.positions[*at, "<<"].key, "`<<` takes a mapping.")
            members = source | members
        return members

    def note_depth(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(event, f"is nested more than {MAX_DEPTH} levels deep. Flatten it.")
        self.deepest = max(self.deepest, depth)

    def error(self, event: Any, message: str) -> GateError:
        return GateError(message, self.path, event.start_mark.line + 1)
