"""Mapping a file's rows, flat or nested, to the keys that a case or an output has."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from gate.core.cells import NOT_A_NUMBER
from gate.core.errors import CallFailed, GateError, did_you_mean
from gate.core.values import MISSING, prefixes
from gate.formats.csv import Cells, answers, cell_value, embedded, heading
from gate.formats.keys import (
    CASE_KEYS,
    FIELD,
    OUTPUT_KEYS,
    REMARKS,
    Record,
    Source,
    find,
    how_to_map,
    letters,
    renamed,
    spelling_of,
)
from gate.formats.presets import Preset, case_preset, output_preset
from gate.formats.promptfoo import is_test, is_tests_key
from gate.normalize.replies import failure_in, structured

FLAT = "\0flat"  # on a row whose fields stood at the top: whether it held any that is graded
OTHERS = "\0others"  # on a case's row: what, if anything, is at its top but not ours or graded
IN_TABLE = "\0table"  # on a case's row whose labels stood in columns
_INDEX = re.compile(r"Unnamed: \d+|__index_level_\d+__")  # pandas' row numbers
_CHAT_KEYS = ("messages", "message", "choices", "role")
_OUTPUT_ROW_KEYS = (*OUTPUT_KEYS, "input", "url_hashes", "file_hashes", "shard", "inputs_hash")


@dataclass(frozen=True)
class Layout:
    """The settings for reading rows. If `fields` is empty, each key that is not ours is a field."""

    encoding: str = "utf-8"
    fields: Mapping[str, bool] = field(default_factory=dict)  # whether each holds a list
    case_keys: Mapping[str, str] = field(default_factory=dict)
    output_keys: Mapping[str, str] = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict)  # each field's `from`
    needs_no_field: bool = False  # every check is on the whole output
    checks_whole_output: bool = False  # some check is
    label_free: Collection[str] = ()  # the fields that are graded without a label
    allows_unlabelled: bool = False  # the rules say what a case with no label at all means
    subfields: Mapping[str, Collection[str]] = field(default_factory=dict)  # graded in records
    free_names: Collection[str] = ()  # the fields whose label may be a whole object of labels
    reads_tool_calls: bool = False

    @property
    def labelled(self) -> list[str]:
        """The fields that are graded against labels."""
        return [name for name in self.fields if name not in self.label_free]

    def cases(
        self, rows: Iterable[tuple[int, Record]], path: Path
    ) -> Iterator[tuple[int, Record, Record]]:
        """Each row's line, the row as written, and the row in our shape."""
        return _CaseShape(self, self.fields, self.case_keys, self.fields).of(rows, path)

    def outputs(
        self, rows: Iterable[tuple[int, Record]], path: Path, labelled: Iterable[str]
    ) -> Iterator[tuple[int, Record, Record]]:
        """Like `cases`, for outputs. Without rules, the `labelled` names count as graded."""
        fields = {self.sources.get(name, name): is_list for name, is_list in self.fields.items()}
        has_rules = bool(fields) or self.needs_no_field
        graded = fields.keys() if has_rules else set(labelled) - {"id", "input"}
        return _OutputShape(self, fields, self.output_keys, graded).of(rows, path)

    def how_to_map(self, body: str, row: Record, key: str | None = None) -> str:
        """The remedy for a missing `key`, in a row that should hold `body`."""
        if body == "output":
            return how_to_map(key or body, "output_keys", row, self.output_keys)
        return how_to_map(key or body, "case_keys", row, self.case_keys)


@dataclass
class _Shape(ABC):
    """What is common to reading a file of cases and a file of outputs."""

    layout: Layout
    fields: Mapping[str, bool]
    keys: Mapping[str, str]
    graded: Collection[str]

    body: ClassVar[str]  # the key under which a nested row holds its fields
    block: ClassVar[str]  # the setting that gives `keys`
    own_keys: ClassVar[tuple[str, ...]]
    reserved_keys: ClassVar[tuple[str, ...]]  # the keys that no field can take from a row

    def of(
        self, rows: Iterable[tuple[int, Record]], path: Path
    ) -> Iterator[tuple[int, Record, Record]]:
        """Each row's line, the row as written, and the row in our shape."""
        has_clash, is_nested = bool(self._clashing), False
        if has_clash:  # a row with an error or a bare reply does not show how the file is laid out
            rows = list(rows)
            is_nested = any(self._is_nested(row) for _, row in rows)
        for line, written in rows:
            try:
                fields_win = has_clash and (not is_nested or self._is_plainly_flat(written))
                yield line, written, self._shape(written, fields_win)
            except ValueError as error:
                raise GateError(str(error), path, line) from None

    @abstractmethod
    def _shape(self, written: Record, fields_win: bool) -> Record:
        """The row in our shape.

        `fields_win` is set for a flat row in which a key such as `cost` means the graded field of
        that name, and not our key.
        """

    @abstractmethod
    def _fitting_preset(self, row: Record) -> Preset | None:
        """The preset of the first tool whose rows have these keys, or None."""

    @cached_property
    def _by_heading(self) -> dict[str, str]:
        """The keys under which a graded field may start, by their headings."""
        return {heading(prefix): prefix for name in self.graded for prefix in prefixes(name)}

    @cached_property
    def _names(self) -> set[str]:
        return {prefix for name in self.graded for prefix in prefixes(name)}

    @cached_property
    def _clashing(self) -> set[str]:
        """The headings of fields that are also keys of ours."""
        ours = set(map(letters, (*self.own_keys, *self.keys.values())))
        return {name for name in self._by_heading if letters(name) in ours}

    @cached_property
    def _other_headings(self) -> frozenset[str]:
        """The headings of all other fields."""
        return frozenset(self._by_heading.keys() - self._clashing)

    def _holds_fields(self, value: Any) -> bool:
        value = structured(embedded(value))
        return isinstance(value, dict) and not self._names.isdisjoint(value)

    def _is_nested(self, row: Record) -> bool:
        if self.body in self.keys or "system_hash" in row or self._preset(row):
            return True
        value = next((row[title] for title in row if letters(title) == self.body), MISSING)
        if value is MISSING or self.body not in self._clashing:
            return value is not MISSING
        if not self._holds_fields(value):
            return False
        return self._by_heading[self.body] in structured(embedded(value)) or not self._has_field(
            row
        )

    def _has_field(self, row: Record) -> bool:
        return any(heading(title) in self._other_headings for title in row)

    def _is_plainly_flat(self, row: Record) -> bool:
        """Whether the row has a graded field at its top, and nothing to nest fields under."""
        has_body = self.body in map(letters, row)
        return not has_body and self._has_field(row) and not self._is_nested(row)

    def _set_apart(self, row: Record, keys: Mapping[str, str]) -> Record:
        """A flat row, with each field that is named like a key of ours marked as a field."""
        marked = type(row)(row)
        for title in row:
            if heading(title) not in self._clashing or self._is_given_elsewhere(title, row):
                continue
            mapped = [key for key, theirs in keys.items() if find(row, theirs)[0] == title]
            unmapped = [k for k in self.reserved_keys if k == letters(title) and k not in keys]
            for key in (*mapped, *unmapped):
                if key in ("id", "input"):
                    raise ValueError(
                        f'"{title}" is both a graded field and the row\'s `{key}`. Rename the '
                        f'field\'s key to "{self.body}.{title}", or keep the `{key}` under another '
                        f"key and name that, as in `{self.block}: {{{key}: case_{key}}}`."
                    )
            marked[FIELD + title] = row[title] if mapped else marked.pop(title)
        return marked

    def _is_given_elsewhere(self, title: str, row: Record) -> bool:
        """Whether the fields that might start at this key have keys that say so more exactly."""
        head = self._by_heading[own := heading(title)]
        if title != head and head in row:
            return True
        others = {heading(self._unmarked(other)) for other in row if heading(other) != own}
        inside = (name for name in self.graded if head in prefixes(name))
        return all(not others.isdisjoint(map(heading, prefixes(name))) for name in inside)

    def _unmarked(self, title: str) -> str:
        """A key without the mark that says that it is a field, as in `expected.total`."""
        if title.startswith(FIELD):
            return title[1:]
        is_marked = (
            title.lower().startswith(f"{self.body}.") and heading(title) not in self._by_heading
        )
        return title[len(self.body) + 1 :] if is_marked else title

    def _preset(self, row: Record) -> Preset | None:
        """The tool that wrote the row, unless only graded fields make it look like a tool's."""
        if not (preset := self._fitting_preset(row)):
            return None
        if "custom_id" in row and not isinstance(row, Cells):  # a batch's result
            return preset
        names = {heading(self._unmarked(title)) for title in row}
        if self.layout.needs_no_field:
            is_ours = isinstance(row, Cells) and "id" in names and "inputs" not in names
            return None if is_ours else preset
        starts = [{heading(prefix) for prefix in prefixes(name)} for name in self.fields]
        if starts and "id" in names and all(names & s for s in starts) and self._other_headings:
            return None
        rest = {
            title: value for title, value in row.items() if heading(title) not in self._by_heading
        }
        is_tools = self._fitting_preset(rest) or any(map(self._holds_fields, row.values()))
        return preset if is_tools else None

    def _mapped(self, written: Record, keys: Mapping[str, str], fields_win: bool) -> Record:
        """The row with its keys renamed, by the user's `keys` and by a preset that fits."""
        body = self.body
        row = self._set_apart(written, keys) if fields_win else written
        if not keys and body in row:
            return row
        implied: dict[str, Source] = {}
        if body not in keys and not fields_win and (preset := self._preset(row)):
            implied = dict(preset.keys)
            if find(row, "input")[0] and isinstance(implied.get("input"), str):
                del implied["input"]
        if not keys and not implied:
            return row
        try:
            mapped = renamed(row, implied | dict(keys))
        except CallFailed as error:
            del implied[body]
            mapped = renamed(row, implied | dict(keys)) | {"error": str(error)}
        if body == "output" and body in keys and (cause := failure_in(row, keys[body])):
            mapped["error"] = cause
        if keys.get(body, "").endswith("*"):  # beside `gold_total`, `total` is the other side's
            for title in [title for title in mapped if heading(title) in self._other_headings]:
                del mapped[title]
        held = {name.partition(".")[0] for name in mapped}
        held |= {"output"} if mapped.get("error") else set()
        held |= {"expected"} if self.layout.allows_unlabelled else set()
        for key in ("id", "input", body):
            if key in keys and key not in held:
                hint = how_to_map(key, self.block, written, keys)
                raise ValueError(f"this row has no `{key}`. {hint}")
        return mapped

    def _split(self, row: Record) -> tuple[Record, Record, Record]:
        """Our keys, the graded fields by their names, and all else that stands at a row's top."""
        is_table = isinstance(row, Cells)
        if is_table:
            row = {heading(t) if heading(t) in self.own_keys else t: c for t, c in row.items()}
        own: Record = {}
        bare: Record = {}
        marked: Record = {}
        others: Record = {}
        spelling = spelling_of(tuple(row), self.own_keys, self._other_headings)
        for title, value in spelling.apply(row).items():
            if value == "NaN" and title != "input" and not is_table:
                value = None
            if title == REMARKS or title in self.own_keys:
                is_empty = title in ("critical", "error") and value in NOT_A_NUMBER
                own[title] = "" if is_empty else value
                continue
            name = self._unmarked(title)
            values = bare if name == title else marked
            meant = name if name in self._names else self._by_heading.get(heading(name))
            if self.fields and meant and (meant == name or name != title or meant not in row):
                values[meant] = value
            elif not _INDEX.fullmatch(name):
                name = _column_name(name) if is_table else name
                (others if self.fields else values)[name] = value
        return own, bare | marked, others

    def _require_columns(
        self, fields: Iterable[str], columns: Collection[str], row: Record
    ) -> None:
        """Raise ValueError if a table has no column for one of the fields."""
        for name in fields:
            if not any(prefix in columns for prefix in prefixes(name)):
                hint = did_you_mean(name, [heading(title) for title in row])
                if not columns:
                    remedy = self.layout.how_to_map(self.body, row)
                    hint += f" Or the row lacks `{self.body}`. {remedy}"
                elif self.body == "output":
                    hint += " If it has another name there, give that as the field's `from`."
                raise ValueError(f'the table has no column for the field "{name}". {hint}')


class _CaseShape(_Shape):
    body = "expected"
    block = "case_keys"
    own_keys = CASE_KEYS
    reserved_keys = ("id", "input")

    def _fitting_preset(self, row: Record) -> Preset | None:
        return case_preset(row)

    def _shape(self, written: Record, fields_win: bool) -> Record:
        row = self._mapped(written, self.keys, fields_win)
        if not self.fields and "expected" not in row and is_test(written):
            kept = (key for key in row if key in CASE_KEYS or not is_tests_key(written, key))
            row = type(row)({key: row[key] for key in kept})
        if isinstance(row, Cells):
            return self._from_cells(row, written)
        spelling = spelling_of(tuple(row), CASE_KEYS, self._other_headings)
        nested = spelling.apply(row)
        if "expected" in nested:
            if isinstance(nested["expected"], str):
                nested = nested | {"expected": embedded(nested["expected"])}
            if spelling.others:
                nested = nested | {OTHERS: {key: row[key] for key in spelling.others}}
            return nested
        own, labels, others = self._split(row)
        return own | {"expected": labels, OTHERS: others, FLAT: bool(labels) or not self.fields}

    def _from_cells(self, row: Record, written: Record) -> Record:
        own, columns, others = self._split(row)
        if isinstance(tags := own.get("tags", ""), str):
            own["tags"] = cell_value(tags, is_list=True)
        if "expected" in own:
            if isinstance(own["expected"], str):
                lists = [self.fields[name] for name in self.layout.labelled]
                cell = own["expected"]
                own["expected"] = answers(cell, lists == [True]) if cell.strip() else {}
            return own | {OTHERS: _filled(others | columns)}
        if "input" in own:
            needed = (name for name in self.layout.labelled if name not in self.layout.free_names)
            self._require_columns(needed, columns, written)
        labels = {n: answers(c, self.fields.get(n, False)) for n, c in _filled(columns).items()}
        return own | {"expected": labels, OTHERS: _filled(others), FLAT: True, IN_TABLE: True}


class _OutputShape(_Shape):
    body = "output"
    block = "output_keys"
    own_keys = _OUTPUT_ROW_KEYS
    reserved_keys = ("id",)

    def _fitting_preset(self, row: Record) -> Preset | None:
        return output_preset(row, self.layout.reads_tool_calls)

    def _shape(self, written: Record, fields_win: bool) -> Record:
        keys, case_keys = self.keys, self.layout.case_keys
        if "system_hash" in written and "input_hash" in written:  # `gate run` wrote it
            keys = {}
        for key in case_keys:
            if key not in ("id", "input") or key in keys:
                continue
            is_free = key not in written or (fields_win and key in self._clashing)
            if is_free and find(written, case_keys[key])[1] is not MISSING:
                keys = {**keys, key: case_keys[key]}  # named as in the cases
        row = self._mapped(written, keys, fields_win)
        if isinstance(row, Cells):
            return self._from_cells(row, written)
        nested = spelling_of(tuple(row), OUTPUT_KEYS, self._other_headings).apply(row)
        if "output" in nested or nested.get("error") not in (None, "", False, "NaN"):
            return nested
        own, values, others = self._split(row)
        if values:
            own.pop("error", None)
        elif nested.get("error") not in (None, "NaN"):
            return nested
        is_whole = (
            any(isinstance(value, dict | list) for value in others.values()) or len(others) > 1
        )
        is_chat = self.layout.reads_tool_calls and not others.keys().isdisjoint(_CHAT_KEYS)
        is_answer = bool(values or (self.layout.free_names and is_whole) or is_chat)
        return own | {"output": values | others, FLAT: is_answer}

    def _from_cells(self, row: Record, written: Record) -> Record:
        own, columns, others = self._split(row)
        if "output" in own:
            return own
        needed = (name for name in self.fields if name not in self.layout.free_names)
        self._require_columns(needed, columns, written)
        if not self.layout.checks_whole_output:  # a schema would take notes for the answer's keys
            columns |= others
        values = {n: cell_value(c, self.fields.get(n, False), False) for n, c in columns.items()}
        return own | {"output": values}


def _filled(cells: Record) -> Record:
    return {name: cell for name, cell in cells.items() if cell.strip()}


def _column_name(title: str) -> str:
    """`Due Date` is `due_date`, but `dueDate` stays."""
    is_name = re.fullmatch(r"(?:[a-z]|[A-Z][a-z]+[A-Z])[\w.]*", title)
    return title if is_name else heading(title)
