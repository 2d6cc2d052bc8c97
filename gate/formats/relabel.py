"""Writing labels and new cases into the eval set, in its own format, and changing nothing else.

The new content is read back before anything is written. If it does not give exactly the cases that
were meant, the user is told what to change by hand.
"""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import webencodings

from gate.config.edit import Edit, edited
from gate.config.schema import Config
from gate.core.cases import Case
from gate.core.cells import Cell
from gate.core.errors import GateError, Problem
from gate.core.strict_json import parse_json
from gate.core.values import MISSING, as_text, lookup, prefixes, to_json
from gate.formats import promptfoo, spans
from gate.formats.cases import cases_for
from gate.formats.cell_values import embedded, label_cell
from gate.formats.csv import Cells, csv_layout, heading, unquoted_tsv
from gate.formats.folders import Folder
from gate.formats.keys import CASE_KEYS, Record, find, with_value
from gate.formats.layout import Layout, layout_of
from gate.formats.presets import case_preset, is_label_studio_task, is_promptfoo_test
from gate.formats.rows import (
    CSV,
    EXCEL,
    PARQUET,
    YAML,
    Suite,
    derived_id,
    headers_for,
    json_wrapper,
    list_path,
    read_rows,
    yaml_tree,
)
from gate.formats.spans import Span
from gate.runtime.disk import decode, read_bytes

Labels: TypeAlias = Mapping[str, Mapping[str, Any]]  # by case and field

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class _CannotWrite(Exception):
    """The eval set cannot be edited safely. Its message gives the cause as a clause."""


def relabelled(
    config: Config, path: Path, cases: Mapping[str, Case], labels: Labels, added: Sequence[Case]
) -> tuple[dict[Path, bytes], dict[str, Case]]:
    """The new content of each file that changes, and the cases that the eval set then holds."""
    if path.suffix.lower() in CSV:
        labels = {
            case_id: _spelled_for_table(config, cases, new) for case_id, new in labels.items()
        }
        added = [c._replace(expected=_spelled_for_table(config, cases, c.expected)) for c in added]
    writer = _Writer(config, path, cases, labels, added)
    try:
        if path.is_dir():
            files = writer.edited_folder()
            new_cases = cases_for(config, _with_changes(path, files), path)
        else:
            files = {path: writer.edited_file()}
            new_cases = cases_for(config, files[path], path)
        if writer.has_written(new_cases):
            return files, new_cases
        cause = "its rows would not read back as they were meant"
    except _CannotWrite as error:
        cause = str(error)
    except UnicodeEncodeError:
        cause = "its encoding lacks a character of the new text"
    except GateError as error:
        cause = f"it could no longer be read ({error.problems[0].message})"
    raise GateError.of(writer.steps_by_hand(cause))


def _spelled_for_table(
    config: Config, cases: Mapping[str, Case], labels: Mapping[str, Any]
) -> Record:
    """Labels with the decimal mark of their field, and bools spelled as in their column."""
    spelled = dict(labels)
    for name, label in labels.items():
        check = config.fields[name].main_check
        if isinstance(label, float) and getattr(check, "decimal", ".") == ",":
            spelled[name] = Cell(to_json(label).replace(".", ","))
        elif isinstance(label, bool):
            column = (lookup(case.expected, name) for case in cases.values())
            bools = (cell for cell in column if cell in ("TRUE", "FALSE", "True", "False"))
            if example := next(bools, None):
                spelled[name] = Cell(str(label).upper() if example.isupper() else label)
    return spelled


def _with_changes(path: Path, files: Mapping[Path, bytes]) -> Folder:
    """The folder as it would be with these files written."""
    disk = Folder.on_disk(path)
    return Folder(
        path,
        lambda folder: {*disk.names_in(folder), *(f.name for f in files if f.parent == folder)},
        lambda file: files[file] if file in files else read_bytes(file),
    )


@dataclass
class _Writer:
    """Makes an eval set's new content: its `cases` with new `labels`, and the `added` ones."""

    config: Config
    path: Path
    cases: Mapping[str, Case]
    labels: Labels
    added: Sequence[Case]

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.config)

    @property
    def relabelled_cases(self) -> list[Case]:
        return [self.cases[case_id] for case_id in self.labels]

    def has_written(self, new_cases: Mapping[str, Case]) -> bool:
        """Whether these are the old cases with the new labels, and the added ones."""
        meant = {**self.cases, **{case.id: case for case in self.added}}
        if meant.keys() != new_cases.keys():
            return False
        for case in meant.values():
            new, labels = new_cases[case.id], self.labels.get(case.id, {})
            if (new.input, new.tags, new.critical) != (case.input, case.tags, case.critical):
                return False
            for name in self.config.fields:
                label = labels.get(name, lookup(case.expected, name))
                read = lookup(new.expected, name)
                is_left_out = label is MISSING and case.id not in self.cases
                if not (is_left_out or self._reads_as(name, label, read)):
                    return False
        return True

    def _reads_as(self, name: str, label: Any, read: Any) -> bool:
        acceptable = self.config.fields[name].main_check.acceptable
        return spans.is_same(label, read) or spans.is_same(acceptable(label), acceptable(read))

    def steps_by_hand(self, cause: str) -> Iterator[Problem]:
        """The cause, and each change that the user has to make instead."""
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

    def edited_file(self) -> bytes:
        """The new content of an eval set that is one file."""
        data = read_bytes(self.path)
        suffix = self.path.suffix.lower()
        if suffix in (*EXCEL, *PARQUET):
            raise _CannotWrite(f"Fieldgate does not write {suffix} files")
        encoding = self.config.encoding if suffix in CSV else "utf-8"
        text = decode(data, self.path, encoding)
        headers = headers_for(self.layout.case_keys, "id", "input")
        rows = self._by_case([row for _, row in read_rows(data, self.path, encoding, headers)])
        start = text.lstrip()[:1]
        if suffix in CSV or (suffix == ".txt" and start not in "[{"):
            edits = self._table_edits(_Table(text, *csv_layout(text, self.path, headers)), rows)
        elif suffix in YAML:
            key = list_path(yaml_tree(text, self.path).value)
            edits = self._list_edits(text, rows, spans.yaml_span(text), key)
        elif (key := list_path(json_wrapper(text, self.path))) or start == "[":
            edits = self._list_edits(text, rows, spans.json_span(text), key)
        else:
            edits = self._json_lines_edits(text, rows)
        return _encoded_like(data, edited(text, edits), encoding)

    def edited_folder(self) -> dict[Path, bytes]:
        """The new content of each file that changes in a folder of labels."""
        files = Folder.on_disk(self.path).files
        changed = {}
        is_plain_text = next(iter(files.values())).suffix.lower() not in (".json", *YAML)
        for case_id, labels in self.labels.items():
            file, case = files[case_id], self.cases[case_id]
            data = read_bytes(file)
            text = decode(data, file)
            if is_plain_text:
                edits = [Edit(0, len(text.rstrip()), as_text(next(iter(labels.values()))))]
            elif file.suffix.lower() in YAML:
                row = yaml_tree(text, file).value
                edits = self._row_edits(text, spans.yaml_span(text), row, case)
            else:
                edits = self._row_edits(text, spans.json_span(text), parse_json(text), case)
            changed[file] = _encoded_like(data, edited(text, edits), "utf-8")
        for case in self.added:
            file = self.path / f"{case.id}.json"
            if is_plain_text:
                raise _CannotWrite("a label in plain text has no place for its input")
            if not re.fullmatch(r"\w[\w .-]*", case.id) or file.exists():
                raise _CannotWrite(f"the id {to_json(case.id)} cannot name a new file")
            row = _nested(self._new_row(case, {"input": "", "expected": {}}))
            changed[file] = f"{to_json(row)}\n".encode()
        return changed

    def _by_case(self, rows: Sequence[Any]) -> dict[str, Record]:
        """Each case's row as it is written."""
        if is_label_studio_task(rows[0]):
            raise _CannotWrite("its labels are Label Studio's, and its next export would undo this")
        if self.added and is_promptfoo_test(rows[0]):
            raise _CannotWrite("Fieldgate does not write new promptfoo tests")
        rows = rows[0].tests if isinstance(rows[0], Suite) else rows
        if len(rows) != len(self.cases) or not all(isinstance(row, dict) for row in rows):
            raise _CannotWrite("its cases come from lists or from other files")
        return dict(zip(self.cases, rows, strict=True))

    def _path_of(self, key: str, row: Record) -> str:
        """The path under which a row like this holds one of our keys."""
        if stated := getattr(self.config.case_keys, key):
            return str(stated)
        if self.path.is_dir():
            return key
        if key == "expected" and is_promptfoo_test(row):
            if not (path := promptfoo.label_path(row)):
                raise _CannotWrite("a label is not spelled out in its test's own `assert`")
            return path
        preset = None if find(row, key)[0] else case_preset(row)
        if key == "id" and preset and preset.name == "pydantic-evals" and "id" not in row:
            return "name"
        source = preset.keys.get(key) if preset else None
        return source if isinstance(source, str) else find(row, key)[0] or key

    def _label_paths(self, name: str, row: Record, case: Case) -> list[str]:
        """Where a row may hold a field's label, the likeliest first. "" is the whole row."""
        body = self._path_of("expected", row)
        if body.endswith("*"):
            return [body[:-1] + name]
        if name not in case.bare_fields:
            return [f"{body}.{name}", name]
        if name in self.layout.free_names:
            return [body, ""]
        paths = [f"{body}.{name}", name, body]
        return [*paths, ""] if self.path.is_dir() else paths

    def _new_row(self, case: Case, like: Record) -> Record:
        """A case's values by their paths, laid out like another row."""
        row = {}
        id_path = self._path_of("id", like)
        is_id_implied = self.path.is_dir() or case.id == derived_id(case.input)
        if find(like, id_path)[1] is not MISSING or not is_id_implied:
            row[id_path] = case.id
        row[self._path_of("input", like)] = case.input
        body = self._path_of("expected", like)
        is_flat = find(like, body)[1] is MISSING and not self.config.case_keys.expected
        first = next(iter(self.cases.values()))
        for name, label in case.expected.items():
            nested_path = self._label_paths(name, like, first)[0]
            if is_flat:
                is_marked = find(like, nested_path)[0] or (name in CASE_KEYS and name not in like)
                row[nested_path if is_marked else name] = label
            else:
                is_bare = name in first.bare_fields and not body.endswith("*")
                row[body if is_bare else nested_path] = label
        return row

    def _row_edits(self, text: str, span: Span, row: Any, case: Case) -> list[Edit]:
        return list(spans.replacing(text, span, row, self._with_labels(row, case)))

    def _with_labels(self, row: Any, case: Case) -> Any:
        """A row as it is written, with its case's new labels."""
        body = self._path_of("expected", row)
        new = row
        for name, label in self.labels[case.id].items():
            paths = self._label_paths(name, row, case)
            old = lookup(case.expected, name)
            if _holds(row, body) and name in paths:
                paths.remove(name)  # beside the labels, a key of this name is something else
            path = next((option for option in paths if _holds(row, option)), paths[-1])
            if path or not (isinstance(old, dict) and isinstance(label, dict)):
                new = self._with_label(new, path, label, self.layout.fields.get(name, False))
                continue
            # The keys of this label stand among the row's own.
            for key in old | label:
                value = label.get(key, MISSING)
                if not spans.is_same(old.get(key, MISSING), value):
                    new = self._with_label(new, key, value, isinstance(value, list))
        return new

    def _with_label(self, row: Any, path: str, label: Any, is_list: bool) -> Any:
        if not isinstance(row, Cells):
            return _rewritten(row, path, label)
        column, inside = _column_of(row, path)
        if not inside:
            label = "" if label is MISSING else label_cell(label, is_list)
        elif not isinstance(embedded(row[column]), dict):
            raise _CannotWrite(f"a cell under {column} holds no JSON object")
        return Cells(_rewritten(row, path, label))

    def _new_rows(self, rows: Mapping[str, Record]) -> list[Record]:
        like = [*rows.values()][-1]
        return [_nested(self._new_row(case, like)) for case in self.added]

    def _json_lines_edits(self, text: str, rows: Mapping[str, Record]) -> Iterator[Edit]:
        starts = spans.line_starts(text)
        for case in self.relabelled_cases:
            span = spans.json_span(text, starts[(case.line or 1) - 1])
            yield from self._row_edits(text, span, rows[case.id], case)
        yield _appending(text, list(map(to_json, self._new_rows(rows))), spans.line_end(text))

    def _list_edits(
        self, text: str, rows: Mapping[str, Record], whole: Span, key: str | None
    ) -> Iterator[Edit]:
        """The edits to a JSON or YAML list of rows: the `whole` text, or what it has at `key`."""
        if key and key in whole.members:
            whole = whole.members[key]
        elif key:
            for step in key.split("."):
                whole = whole.members[step]
        for case, span in zip(self.cases.values(), whole.members.values(), strict=False):
            if case.id in self.labels:
                yield from self._row_edits(text, span, rows[case.id], case)
        if self.added:
            yield spans.inserting(text, whole, len(whole.members), self._new_rows(rows))

    def _table_edits(self, table: "_Table", rows: Mapping[str, Record]) -> Iterator[Edit]:
        for case in self.relabelled_cases:
            old = rows[case.id]
            places = table.cells_on(case.line)
            for title, cell in self._with_labels(old, case).items():
                if cell != old[title]:
                    start, end = places[table.titles.index(title)]
                    yield Edit(start, end, table.quoted(cell, start))
        last = [*self.cases.values()][-1]
        lines = [table.line(self._new_cells(c, rows[last.id], last), last.line) for c in self.added]
        yield _appending(table.text, lines, table.line_end)

    def _new_cells(self, case: Case, like: Record, like_case: Case) -> Record:
        """A case's values by their columns, laid out like another row of a table."""
        holds_list = {
            path: is_list
            for name, is_list in self.layout.fields.items()
            for path in self._label_paths(name, like, like_case)
        }
        cells: Record = {}
        for path, value in self._new_row(case, like).items():
            column, inside = _column_of(like, path)
            if inside:
                cells[column] = with_value(cells.get(column), inside, value)
            else:
                cells[column] = label_cell(value, holds_list[path]) if path in holds_list else value
        return cells


class _Table:
    """The text of a CSV or TSV file."""

    def __init__(self, text: str, delimiter: str, header: tuple[int, Sequence[str]]) -> None:
        self.text = text
        self.delimiter = delimiter
        header_line, self.titles = header
        self._line_starts = spans.line_starts(text)
        self._has_quoting = not (delimiter == "\t" and unquoted_tsv(text))
        self.line_end = spans.line_end(text[self.cells_on(header_line)[-1][1] :])

    def cells_on(self, line: int | None) -> list[tuple[int, int]]:
        """Where each cell starts and ends, in the row that starts on this line."""
        start = self._line_starts[(line or 1) - 1]
        return spans.cell_spans(self.text, start, self.delimiter, self._has_quoting)

    def quoted(self, cell: str, like: int) -> str:
        """A cell in quotes, if it needs them or the one that starts at `like` has them."""
        is_needed = re.search(rf'["\r\n{re.escape(self.delimiter)}]|^ ', cell)
        if is_needed or self.text.startswith('"', like):
            return '"' + cell.replace('"', '""') + '"'
        return cell

    def line(self, cells: Record, like: int | None) -> str:
        """A new row, as wide as the one on the line `like` and quoted as that is."""
        titles = dict(enumerate(self.titles))
        return self.delimiter.join(
            self.quoted(as_text(cells.get(titles.get(column, ""), "")), start)
            for column, (start, _) in enumerate(self.cells_on(like))
        )


def _first_step(members: Record, path: str) -> tuple[str, str] | None:
    """The key at which a dotted path starts, in any case and spacing, and the rest of the path."""
    for head in reversed(prefixes(path)):
        rest = path[len(head) + 1 :]
        if head in members:
            return head, rest
        for key in members:
            if heading(key) == heading(head):
                return key, rest
    return None


def _column_of(row: Record, path: str) -> tuple[str, str]:
    """The column that holds a path, and the rest of that path inside its cell."""
    if not (step := _first_step(row, path)):
        raise _CannotWrite(f"it has no column for {path or 'the label'}")
    return step


def _holds(node: Any, path: str) -> bool:
    """Whether there is a value at a dotted path, which may lead into a text of JSON."""
    if not path:
        return True
    members = spans.members_of(embedded(node))
    if not (step := _first_step(members, path)):
        return False
    key, rest = step
    return _holds(members[key], rest)


def _rewritten(node: Any, path: str, value: Any) -> Any:
    """A copy with this value at a path such as `_holds` takes, or with none if it is MISSING."""
    if not path:
        return value
    if isinstance(node, str) and isinstance(old := embedded(node), dict | list):
        try:
            span = spans.json_span(node)
        except ValueError:
            raise _CannotWrite("a cell holds an object that is not JSON") from None
        return edited(node, spans.replacing(node, span, old, _rewritten(old, path, value)))
    members = spans.members_of(node)
    head, _, tail = path.partition(".")
    key, rest = _first_step(members, path) or (head, tail)
    members = {**members, key: _rewritten(members.get(key), rest, value)}
    members = {key: inner for key, inner in members.items() if inner is not MISSING}
    return list(members.values()) if isinstance(node, list) else members


def _nested(by_path: Record) -> Record:
    """The object that has each value at its dotted path."""
    row: Record = {}
    for path, value in by_path.items():
        row = with_value(row, path, value)
    return row


def _appending(text: str, lines: Sequence[str], line_end: str) -> Edit:
    """The edit that adds lines at the end of a text."""
    lead = line_end if lines and not text.endswith(("\n", "\r")) else ""
    return Edit(len(text), len(text), lead + "".join(line + line_end for line in lines))


def _encoded_like(data: bytes, text: str, encoding: str) -> bytes:
    """The text with the byte order mark and the encoding of `data`."""
    for mark, codec in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return mark + text.encode(codec)
    return bytes(webencodings.encode(text, encoding))
