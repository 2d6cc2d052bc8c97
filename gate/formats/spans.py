"""Where the values of a JSON, YAML or CSV text stand, so that one can be replaced alone."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import yaml

from gate.core.strict_json import decoder
from gate.core.values import identity, prefixes, to_json
from gate.formats.csv import heading

_BETWEEN_VALUES = re.compile(r"[\s,:\ufeff]*")
_PLAIN_WORD = re.compile(r"(?!(?:null|true|false|yes|no|on|off|y|n)$)[a-z][a-z0-9_]*", re.I)
_LINE_END = re.compile(r"\r\n|\r|\n")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Span(NamedTuple):
    """A value's place in a text. The members of a list have their positions as keys."""

    start: int
    end: int
    members: dict[str, "Span"]
    is_object: bool = False
    indent: int | None = None  # of its members, in a block of YAML
    lead: str = ""  # what must precede a value that takes its place
    is_plain: bool = False  # YAML without quotes

    def at(self, path: str) -> "Span | None":
        """The value at a dotted path, whose keys may differ in case and spacing."""
        for head in reversed(prefixes(path)):
            alike = (span for key, span in self.members.items() if heading(key) == heading(head))
            if inner := self.members.get(head) or next(alike, None):
                rest = path[len(head) + 1 :]
                if found := inner.at(rest) if rest else inner:
                    return found
        return None


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, text[done:]])


def line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in _LINE_END.finditer(text))]


def line_end(text: str) -> str:
    """The line end that a text uses."""
    found = _LINE_END.search(text)
    return found[0] if found else "\n"


def _next_value(text: str, index: int) -> int:
    gap = _BETWEEN_VALUES.match(text, index)
    assert gap
    return gap.end()


def json_span(text: str, index: int = 0) -> Span:
    """The first value from `index` on, in valid JSON."""
    start = _next_value(text, index)
    if text[start] not in "[{":
        return Span(start, decoder.raw_decode(text, start)[1], {})
    members: dict[str, Span] = {}
    index, is_object = start + 1, text[start] == "{"
    while text[index := _next_value(text, index)] not in "]}":
        key, index = decoder.raw_decode(text, index) if is_object else (str(len(members)), index)
        members[key] = json_span(text, index)
        index = members[key].end
    return Span(start, index + 1, members, is_object)


def yaml_span(text: str) -> Span:
    def span(node: Any, key: Any = None) -> Span:
        start, end = node.start_mark.index, node.end_mark.index
        if isinstance(node, yaml.ScalarNode):
            end = start + len(text[start:end].rstrip())
            return Span(start, end, {}, lead=" " * (start == end), is_plain=not node.style)
        is_object = isinstance(node, yaml.MappingNode)
        if is_object:
            members = {name.value: span(inner, name) for name, inner in node.value}
        else:
            members = {str(n): span(inner) for n, inner in enumerate(node.value)}
        if node.flow_style or not members:
            return Span(start, end, members, is_object)
        end, indent = max(each.end for each in members.values()), node.start_mark.column
        if key is None:
            return Span(start, end, members, is_object, indent)
        return Span(key.end_mark.index, end, members, is_object, indent, ": ")

    return span(yaml.compose(text, Loader=yaml.BaseLoader))


def replacing(span: Span, old: Any, new: Any) -> Iterator[Edit]:
    """The edits that turn one value into another. Members that stay the same are not touched."""
    if identity(old) == identity(new):
        return
    olds, news = _members(old), _members(new)
    is_alike = isinstance(old, dict) == isinstance(new, dict) == span.is_object
    if olds and is_alike and olds.keys() == news.keys() == span.members.keys():
        for key, inner in span.members.items():
            yield from replacing(inner, olds[key], news[key])
        return
    is_word = span.is_plain and isinstance(new, str) and _PLAIN_WORD.fullmatch(new)
    yield Edit(span.start, span.end, span.lead + (new if is_word else to_json(new)))


def _members(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(n): inner for n, inner in enumerate(value)}
    return value if isinstance(value, dict) else {}


def appending(text: str, span: Span, entries: list[str]) -> Edit:
    """Adds members to an object or a list. In a block of YAML, a list's start with `- `."""
    if span.indent is not None:
        found = _LINE_END.search(text, span.end)
        index, joint = found.start() if found else len(text), line_end(text) + " " * span.indent
        return Edit(index, index, joint + joint.join(entries))
    if not span.members:
        return Edit(span.start + 1, span.start + 1, ", ".join(entries))
    index = max(each.end for each in span.members.values())
    inside = text[span.start + 1 : index]
    joint = "," + (inside[: len(inside) - len(inside.lstrip())] or " ")
    return Edit(index, index, joint + joint.join(entries))


def cell_spans(text: str, index: int, delimiter: str, has_quoting: bool) -> list[tuple[int, int]]:
    """Where each cell starts and ends, in the row of a table that starts at `index`."""
    in_quotes = '"(?:[^"]|"")*+"|' if has_quoting else ""
    cell = re.compile(rf" *({in_quotes}[^{re.escape(delimiter)}\r\n]*)")
    spans = []
    while found := cell.match(text, index):
        spans.append(found.span(1))
        if not text.startswith(delimiter, found.end()):
            break
        index = found.end() + 1
    return spans
