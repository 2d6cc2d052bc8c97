"""Where the values of a JSON, YAML or CSV text stand, so that one can be replaced alone."""

import json
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import yaml

from gate.config.edit import Edit
from gate.core.cells import typed_like
from gate.core.strict_json import decoder
from gate.core.values import MISSING, identity, to_json

_BETWEEN_VALUES = re.compile(r"(?:[\s,:\ufeff]|#[^\r\n]*)*")
_SPACE = re.compile(r"\s*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_LINE_END = re.compile(r"\r\n|\r|\n")
_COMMENT = re.compile(r"(?<=\s)#[^\r\n]*")
_PLAIN_WORDS = re.compile(r"(?!(?:null|true|false|yes|no|on|off|y|n)$)[a-z]\w*(?: \w+)*", re.I)


class Span(NamedTuple):
    """A value's place in a text. The members of a list have their positions as keys."""

    start: int
    end: int
    members: dict[str, "Span"]
    is_object: bool = False
    indent: int | None = None  # of its members, in a block of YAML
    lead: str = ""  # what must precede a value that takes its place
    is_plain: bool = False  # YAML without quotes


def json_span(text: str, index: int = 0) -> Span:
    """The first value from `index` on, in valid JSON."""
    start = _skip(_BETWEEN_VALUES, text, index)
    if text[start] not in "[{":
        return Span(start, decoder.raw_decode(text, start)[1], {})
    members: dict[str, Span] = {}
    is_object = text[start] == "{"
    index = _skip(_BETWEEN_VALUES, text, start + 1)
    while text[index] not in "]}":
        if is_object:
            key, index = decoder.raw_decode(text, index)
        else:
            key = str(len(members))
        members[key] = json_span(text, index)
        index = _skip(_BETWEEN_VALUES, text, members[key].end)
    return Span(start, index + 1, members, is_object)


def yaml_span(text: str) -> Span:
    """The value that valid YAML holds. An alias has a span of its own, without members."""
    events = (e for e in yaml.parse(text, Loader=yaml.BaseLoader) if not _is_opening(e))

    def span(event: Any, key: Any = None) -> Span:
        start, column = event.start_mark.index, event.start_mark.column
        if not isinstance(event, yaml.CollectionStartEvent):
            end = start + len(text[start : event.end_mark.index].rstrip())
            is_plain = not getattr(event, "style", None)
            return Span(start, end, {}, lead=" " if start == end else "", is_plain=is_plain)
        members: dict[str, Span] = {}
        is_object = isinstance(event, yaml.MappingStartEvent)
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            if is_object:
                members[getattr(inner, "value", "")] = span(next(events), inner)
            else:
                members[str(len(members))] = span(inner)
        if event.flow_style:
            assert inner.end_mark
            return Span(start, inner.end_mark.index, members, is_object)
        end = max(member.end for member in members.values())
        if key is None:
            return Span(start, end, members, is_object, indent=column)
        return Span(key.end_mark.index, end, members, is_object, indent=column, lead=": ")

    return span(next(events))


def cell_spans(text: str, index: int, delimiter: str, has_quoting: bool) -> list[tuple[int, int]]:
    """Where each cell starts and ends, in the row of a table that starts at `index`."""
    in_quotes = '"(?:[^"]|"")*+"|' if has_quoting else ""
    cell = re.compile(rf" *({in_quotes}[^{re.escape(delimiter)}\r\n]*)")
    spans = []
    while match := cell.match(text, index):
        spans.append(match.span(1))
        if not text.startswith(delimiter, match.end()):
            break
        index = match.end() + 1
    return spans


def replacing(text: str, span: Span, old: Any, new: Any) -> Iterator[Edit]:
    """The edits that turn one value into another. Members that stay the same are not touched."""
    if is_same(old, new):
        return
    if span.is_object and isinstance(new, dict) and not span.members.keys().isdisjoint(new):
        yield from _object_edits(text, span, old, new)
    elif span.members and not span.is_object and isinstance(new, list) and new:
        yield from _list_edits(text, span, old, new)
    else:
        is_plain = span.is_plain and isinstance(new, str) and _PLAIN_WORDS.fullmatch(new)
        value = span.lead + (new if is_plain else to_json(new))
        yield Edit(span.start, span.end, "  ".join([value, *_comments(text, span)]))


def inserting(text: str, span: Span, place: int, added: list[Any] | dict[str, Any]) -> Edit:
    """The edit that adds members after the first `place`, laid out like those that are there."""
    if span.indent is None:
        gap = _inner_space(text, span)
        joint = "," + (gap or " ")
        step = _inner_space(text, list(span.members.values())[-1])[len(gap) :] if gap else ""
        entries = joint.join(
            (f"{to_json(key)}: " if span.is_object else "")
            + json.dumps(value, ensure_ascii=False, indent=step or None).replace("\n", gap)
            for key, value in members_of(added).items()
        )
    else:
        margin = " " * span.indent
        joint = line_end(text) + margin
        entries = textwrap.indent(_yaml_block(added), margin).strip().replace("\n", line_end(text))
    if place:
        index = _entry_end(text, span, place - 1)
        return Edit(index, index, joint + entries)
    index = _entry_start(text, span, 0)
    return Edit(index, index, entries + joint)


def members_of(value: Any) -> dict[str, Any]:
    """A value's members, under the keys that its span has for them."""
    if isinstance(value, list):
        return {str(n): inner for n, inner in enumerate(value)}
    return value if isinstance(value, dict) else {}


def is_same(old: Any, new: Any) -> bool:
    """Whether two values are equal, or one spells the other, as the cell `1.50` does 1.5."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_same, old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(is_same(old[key], new[key]) for key in old)
    if isinstance(old, list | dict) or isinstance(new, list | dict):
        return False
    return identity(typed_like(old, new)) == identity(typed_like(new, old))


def line_starts(text: str) -> list[int]:
    """The offset at which each line starts."""
    return [0, *(match.end() for match in _LINE_END.finditer(text))]


def line_end(text: str) -> str:
    """The line end that a text uses."""
    match = _LINE_END.search(text)
    return match[0] if match else "\n"


def _object_edits(
    text: str, span: Span, old: dict[str, Any], new: dict[str, Any]
) -> Iterator[Edit]:
    keys = list(span.members)
    gone = [n for n, key in enumerate(keys) if key in old and key not in new]
    yield from _removing(text, span, gone)
    added = {}
    for key, value in new.items():
        if key in span.members:
            yield from replacing(text, span.members[key], old.get(key, MISSING), value)
        elif not is_same(old.get(key, MISSING), value):  # YAML may have merged it in
            added[key] = value
    if added:
        last_kept = max(n for n in range(len(keys)) if n not in gone)
        yield inserting(text, span, last_kept + 1, added)


def _list_edits(text: str, span: Span, old: list[Any], new: list[Any]) -> Iterator[Edit]:
    members = list(span.members.values())
    gone: list[int] = []
    matcher = SequenceMatcher(None, [*map(identity, old)], [*map(identity, new)], autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        values = new[new_start:new_end]
        for place, value in zip(range(start, end), values, strict=False):
            yield from replacing(text, members[place], old[place], value)
        gone += range(start + len(values), end)
        if added := values[end - start :]:
            yield inserting(text, span, end, added)
    yield from _removing(text, span, gone)


def _removing(text: str, span: Span, places: Sequence[int]) -> Iterator[Edit]:
    """The edits that take out some members, but not all."""
    last_kept = max(set(range(len(span.members))).difference(places))
    for place in places:
        start, end = _entry_start(text, span, place), _entry_end(text, span, place)
        if place < last_kept:
            end = _skip(_BETWEEN_VALUES if span.indent is None else _SPACE, text, end)
        elif span.indent is None:
            start = _entry_end(text, span, place - 1)
        else:
            start = len(text[:start].rstrip(" ").rstrip("\r\n"))
        yield Edit(start, end, "")


def _entry_start(text: str, span: Span, place: int) -> int:
    """Where a member starts, with its key or its dash."""
    opening = span.start + 1 if span.indent is None else span.start
    index = list(span.members.values())[place - 1].end if place else opening
    return _skip(_BETWEEN_VALUES, text, index)


def _entry_end(text: str, span: Span, place: int) -> int:
    """Where a member ends. In a block of YAML, it has the rest of its line too."""
    end = list(span.members.values())[place].end
    return end if span.indent is None else _skip(_REST_OF_LINE, text, end)


def _comments(text: str, span: Span) -> Iterator[str]:
    """The comments inside a block of YAML."""
    if text.startswith(("|", ">"), span.start):
        yield from _COMMENT.findall(text, span.start, _skip(_REST_OF_LINE, text, span.start))
    if span.indent is not None:
        index = span.start
        for member in span.members.values():
            yield from _COMMENT.findall(text, index, member.start)
            yield from _comments(text, member)
            index = member.end


def _inner_space(text: str, span: Span) -> str:
    """The space between an opening bracket and the first member."""
    return text[span.start + 1 : _skip(_SPACE, text, span.start + 1)] if span.members else ""


def _skip(pattern: re.Pattern[str], text: str, index: int) -> int:
    """The offset after what the pattern matches at `index`."""
    match = pattern.match(text, index)
    return match.end() if match else index


def _is_opening(event: yaml.Event) -> bool:
    return isinstance(event, yaml.StreamStartEvent | yaml.DocumentStartEvent)


class _Dumper(yaml.SafeDumper):
    """Writes a text of several lines as a literal block."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _yaml_block(value: Any) -> str:
    plain = json.loads(to_json(value))  # PyYAML does not write subclasses of str and list
    return yaml.dump(plain, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=math.inf)
