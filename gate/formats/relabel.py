"""Writing labels and new cases into the eval set, in its own format, and changing nothing else.

The new content is read back before anything is written. If it does not give exactly the cases that
were meant, the user is told what to change by hand.
"""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import webencodings
import yaml

from gate.config.schema import Config
from gate.core.cases import Case
from gate.core.cells import typed_like
from gate.core.errors import GateError, Problem
from gate.core.values import MISSING, as_text, identity, lookup, to_json
from gate.formats import label_studio, promptfoo, spans
from gate.formats.cases import cases_for, layout_of
from gate.formats.csv import csv_layout, embedded, heading, label_cell, unquoted_tsv
from gate.formats.folders import Folder
from gate.formats.keys import CASE_KEYS, Record, find, with_value
from gate.formats.presets import case_preset
from gate.formats.rows import (
    PARQUET,
    Suite,
    derived_id,
    headers_for,
    list_path,
    read_rows,
    wrapper_in,
    yaml_tree,
)
from gate.formats.spans import Edit, Span
from gate.runtime.disk import decode, read_bytes

Labels: TypeAlias = Mapping[str, Mapping[str, Any]]  # by case and field

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_YAML = (".yaml", ".yml")
_TABLES = (".csv", ".tsv", ".tab")


class _CannotWrite(Exception):
    """Says why."""


def relabelled(
    config: Config, path: Path, cases: Mapping[str, Case], labels: Labels, added: Sequence[Case]
) -> tuple[dict[Path, bytes], dict[str, Case]]:
    """The new content of each file that changes, and the cases that the eval set then holds."""
    writer = _Writer(config, path, cases, labels, added)
    try:
        files = writer.folder() if path.is_dir() else {path: writer.file()}
        now = cases_for(config, _with_changes(path, files) if path.is_dir() else files[path], path)
        if writer.has_written(now):
            return files, now
        cause = "its rows would not read back as they were meant"
    except _CannotWrite as error:
        cause = str(error)
    except UnicodeEncodeError:
        cause = "its encoding lacks a character of the new text"
    except GateError as error:
        cause = f"it could no longer be read ({error.problems[0].message})"
    raise GateError.of(writer.by_hand(cause))


def _with_changes(path: Path, files: Mapping[Path, bytes]) -> Folder:
    disk = Folder.on_disk(path)
    return Folder(
        path,
        lambda folder: {*disk.names_in(folder), *(f.name for f in files if f.parent == folder)},
        lambda file: files[file] if file in files else read_bytes(file),
    )


@dataclass
class _Writer:
    config: Config
    path: Path
    cases: Mapping[str, Case]
    labels: Labels
    added: Sequence[Case]

    def has_written(self, now: Mapping[str, Case]) -> bool:
        """Whether these are the old cases with the new labels, and the added ones."""
        meant = {**self.cases, **{case.id: case for case in self.added}}
        if meant.keys() != now.keys():
            return False
        for case in meant.values():
            new, labels = now[case.id], self.labels.get(case.id, {})
            if (new.input, new.tags, new.critical) != (case.input, case.tags, case.critical):
                return False
            for name in self.config.fields:
                label, read = (
                    labels.get(name, lookup(case.expected, name)),
                    lookup(new.expected, name),
                )
                is_left_out = label is MISSING and case.id not in self.cases
                if not (is_left_out or self._reads_as(name, label, read)):
                    return False
        return True

    def _reads_as(self, name: str, label: Any, read: Any) -> bool:
        if identity(label) == identity(read):
            return True
        acceptable = self.config.fields[name].main_check.acceptable
        ours, theirs = acceptable(label), acceptable(read)
        return identity(typed_like(ours, theirs)) == identity(typed_like(theirs, ours))

    def by_hand(self, cause: str) -> Iterator[Problem]:
        file = str(self.path)
        yield Problem(f"was left as it is, since {cause}. Make these changes by hand.", file)
        for case_id, labels in self.labels.items():
            for name, label in labels.items():
                message = f"in case {case_id}, set {name} to {to_json(label)}"
                yield Problem(message, file, self.cases[case_id].line)
        for case in self.added:
            row = {"id": case.id, "input": case.input, "expected": case.expected}
            yield Problem(f"add the case {to_json(row)}", file)
        yield Problem("Then run `gate check`, which names the command that updates the lock.")

    def file(self) -> bytes:
        data, suffix = read_bytes(self.path), self.path.suffix.lower()
        if suffix in (".xlsx", ".xlsm", *PARQUET):
            raise _CannotWrite(f"Fieldgate does not write {suffix} files")
        encoding = self.config.encoding if suffix in _TABLES else "utf-8"
        text = decode(data, self.path, encoding)
        headers = headers_for(layout_of(self.config).case_keys, "id", "input")
        rows = self._rows(
            [row for _, row in read_rows(data, self.path, self.config.encoding, headers)]
        )
        start = text.lstrip()[:1]
        if suffix in _TABLES or (suffix == ".txt" and start not in "[{"):
            edits = self._table(text, rows, *csv_layout(text, self.path, headers))
        elif suffix in _YAML:
            key = list_path(yaml_tree(text, self.path).value)
            edits = self._list(text, rows, spans.yaml_span(text), key)
        elif (key := list_path(wrapper_in(text, self.path))) or start == "[":
            edits = self._list(text, rows, spans.json_span(text), key)
        else:
            edits = self._lines(text, rows)
        return _encoded_like(data, spans.edited(text, edits), encoding)

    def _rows(self, rows: Sequence[Any]) -> dict[str, Record]:
        """Each case's row as it is written."""
        if label_studio.is_task(rows[0]):
            raise _CannotWrite("its labels are Label Studio's, and its next export would undo this")
        if self.added and promptfoo.is_test(rows[0]):
            raise _CannotWrite("Fieldgate does not write new promptfoo tests")
        rows = rows[0].tests if isinstance(rows[0], Suite) else rows
        if len(rows) != len(self.cases) or not all(isinstance(row, dict) for row in rows):
            raise _CannotWrite("its cases come from lists or from other files")
        return dict(zip(self.cases, rows, strict=True))

    def folder(self) -> dict[Path, bytes]:
        files, changed = Folder.on_disk(self.path).files, {}
        for case_id, labels in self.labels.items():
            file = files[case_id]
            text = decode(data := read_bytes(file), file)
            if file.suffix.lower() in (".json", *_YAML):
                span = (
                    spans.yaml_span(text) if file.suffix.lower() in _YAML else spans.json_span(text)
                )
                edits = list(self._in_row(text, span, {}, self.cases[case_id]))
            else:
                edits = [Edit(0, len(text.rstrip()), as_text(next(iter(labels.values()))))]
            changed[file] = _encoded_like(data, spans.edited(text, edits), "utf-8")
        for case in self.added:
            file = self.path / f"{case.id}.json"
            if not re.fullmatch(r"\w[\w .-]*", case.id) or file.exists():
                raise _CannotWrite(f"the id {to_json(case.id)} cannot name a new file")
            row = _nested(self._new_row(case, {"input": "", "expected": {}}))
            changed[file] = f"{to_json(row)}\n".encode()
        return changed

    def _key(self, ours: str, row: Record) -> str:
        """The path under which a row like this holds one of our keys."""
        if stated := getattr(self.config.case_keys, ours):
            return str(stated)
        if ours == "expected" and promptfoo.is_test(row):
            if not (path := promptfoo.label_path(row)):
                raise _CannotWrite("a label is not spelled out in its test's own `assert`")
            return path
        preset = None if find(row, ours)[0] else case_preset(row)
        if ours == "id" and preset and preset.name == "pydantic-evals" and "id" not in row:
            return "name"
        theirs = preset.keys.get(ours) if preset else None
        return theirs if isinstance(theirs, str) else find(row, ours)[0] or ours

    def _paths(self, name: str, row: Record, case: Case) -> list[str]:
        """Where a row may hold a field's label, the likeliest first. "" is the whole row."""
        body = self._key("expected", row)
        if body.endswith("*"):
            return [body[:-1] + name]
        return [f"{body}.{name}", *([body, name, ""] if name in case.bare_fields else [name])]

    def _new_row(self, case: Case, like: Record) -> Record:
        """A case's values by their paths, laid out like another row."""
        row = {}
        if find(like, self._key("id", like))[1] is not MISSING or not (
            self.path.is_dir() or case.id == derived_id(case.input)
        ):
            row[self._key("id", like)] = case.id
        row[self._key("input", like)] = case.input
        body, first = self._key("expected", like), next(iter(self.cases.values()))
        held = find(like, body)[1]
        for name, label in case.expected.items():
            paths = self._paths(name, like, first)
            if held is MISSING and not self.config.case_keys.expected:
                is_marked = find(like, paths[0])[0] or (name in CASE_KEYS and name not in like)
                row[paths[0] if is_marked else name] = label
            else:
                is_whole = name in first.bare_fields and not body.endswith("*")
                row[body if is_whole else paths[0]] = label
        return row

    def _in_row(self, text: str, span: Span, row: Record, case: Case) -> Iterator[Edit]:
        key = self._key("expected", row)
        body, held = span.at(key), find(row, key)[1]
        if body and isinstance(held, str) and isinstance(embedded(held), dict):  # JSON in a text
            inner = Span(0, len(held), {key: _json_cell(held)}, is_object=True)
            new = spans.edited(held, self._in_object(held, inner, row, case))
            return spans.replacing(body, held, new)
        return self._in_object(text, span, row, case)

    def _in_object(self, text: str, span: Span, row: Record, case: Case) -> Iterator[Edit]:
        body, absent = span.at(self._key("expected", row)), []
        for name, label in self.labels[case.id].items():
            paths = self._paths(name, row, case)
            if body and name in paths:  # beside the labels, a key of this name is something else
                paths.remove(name)
            if found := next(filter(None, (span.at(p) if p else span for p in paths)), None):
                yield from spans.replacing(found, lookup(case.expected, name), label)
            else:
                absent.append(f"{to_json(name)}: {to_json(label)}")
        if absent:
            yield spans.appending(text, body or span, absent)

    def _new_rows(self, rows: Mapping[str, Record]) -> list[Record]:
        like = [*rows.values()][-1]
        return [_nested(self._new_row(case, like)) for case in self.added]

    def _lines(self, text: str, rows: Mapping[str, Record]) -> Iterator[Edit]:
        starts = spans.line_starts(text)
        for case in map(self.cases.__getitem__, self.labels):
            span = spans.json_span(text, starts[(case.line or 1) - 1])
            yield from self._in_row(text, span, rows[case.id], case)
        yield _last_lines(text, list(map(to_json, self._new_rows(rows))), spans.line_end(text))

    def _list(
        self, text: str, rows: Mapping[str, Record], whole: Span, key: str | None
    ) -> Iterator[Edit]:
        whole = (key and whole.at(key)) or whole
        for case, span in zip(self.cases.values(), whole.members.values(), strict=False):
            if case.id in self.labels:
                yield from self._in_row(text, span, rows[case.id], case)
        if self.added and whole.indent is None:
            yield spans.appending(text, whole, list(map(to_json, self._new_rows(rows))))
        elif self.added:
            block = yaml.safe_dump(self._new_rows(rows), allow_unicode=True, sort_keys=False)
            yield spans.appending(text, whole, block.rstrip("\n").split("\n"))

    def _table(
        self, text: str, rows: Mapping[str, Record], delimiter: str, top: tuple[int, Sequence[str]]
    ) -> Iterator[Edit]:
        starts, header = spans.line_starts(text), top[1]
        has_quoting = not (delimiter == "\t" and unquoted_tsv(text))
        lists, headings = layout_of(self.config).fields, list(map(heading, header))

        def cells_of(line: int | None) -> list[tuple[int, int]]:
            return spans.cell_spans(text, starts[(line or 1) - 1], delimiter, has_quoting)

        def quoted(cell: str, like: int) -> str:
            is_needed = re.search(rf'["\r\n{re.escape(delimiter)}]|^ ', cell)
            return (
                '"' + cell.replace('"', '""') + '"'
                if is_needed or text[like : like + 1] == '"'
                else cell
            )

        def column_of(paths: Sequence[str], name: str) -> tuple[int, str]:
            """The column that holds one of the paths, and the rest of that path inside its cell."""
            for path in filter(None, paths):
                if heading(path) in headings:
                    return headings.index(heading(path)), ""
            for path in filter(None, paths):
                for column, title in enumerate(headings):
                    if title and heading(path).startswith(f"{title}."):
                        return column, path[len(title) + 1 :]
            raise _CannotWrite(f"it has no column for {name}")

        for case in map(self.cases.__getitem__, self.labels):
            row, cells, new = rows[case.id], cells_of(case.line), dict[int, str]()
            for name, label in self.labels[case.id].items():
                paths = self._paths(name, row, case)
                column, inside = column_of(paths, name)
                old = new.get(column, str(row[header[column]]))
                if not inside:
                    new[column] = label_cell(label, lists.get(name, False))
                elif old.lstrip().startswith("{") and (span := _json_cell(old).at(inside)):
                    edits = spans.replacing(span, lookup(case.expected, name), label)
                    new[column] = spans.edited(old, edits)
                else:
                    raise _CannotWrite(f"no cell of case {case.id} holds {name} as JSON")
            for column, cell in new.items():
                yield Edit(*cells[column], quoted(cell, cells[column][0]))

        last, lines = [*self.cases.values()][-1], []
        like = cells_of(last.line)
        for case in self.added:
            values: dict[int, Any] = {}
            is_list = {
                path: lists.get(n, False)
                for n in lists
                for path in self._paths(n, rows[last.id], last)
            }
            for path, value in self._new_row(case, rows[last.id]).items():
                column, inside = column_of([path], path)
                if inside:
                    values[column] = with_value(values.get(column), inside, value)
                else:
                    values[column] = label_cell(value, is_list[path]) if path in is_list else value
            lines.append(
                delimiter.join(
                    quoted(as_text(values.get(n, "")), at[0]) for n, at in enumerate(like)
                )
            )
        end = cells_of(top[0])[-1][1]
        yield _last_lines(text, lines, spans.line_end(text[end:]))


def _json_cell(cell: str) -> Span:
    try:
        return spans.json_span(cell)
    except ValueError:
        raise _CannotWrite("a cell holds an object that is not JSON") from None


def _nested(by_path: Record) -> Record:
    row: Record = {}
    for path, value in by_path.items():
        row = with_value(row, path, value)
    return row


def _last_lines(text: str, lines: Sequence[str], line_end: str) -> Edit:
    lead = line_end if lines and not text.endswith(("\n", "\r")) else ""
    return Edit(len(text), len(text), lead + "".join(line + line_end for line in lines))


def _encoded_like(data: bytes, text: str, encoding: str) -> bytes:
    """The text with the byte order mark and the encoding of `data`."""
    for mark, codec in _MARKS.items():
        if data.startswith(mark):
            return mark + text.encode(codec)
    return bytes(webencodings.encode(text, encoding))
