"""Sorting the keys of a row into ours, graded fields and others.

A row is *nested* if it holds its fields under `expected` or `output`, and *flat* if they stand at
its top. A key as the file spells it is called a *title*. Each title gets the first role that fits:

1. In a flat file, a graded field that is named like a key of ours, such as `tags`, is that field.
2. A title that `case_keys`, `output_keys` or a tool's preset names is that key of ours.
3. So is one that differs from our key only in case or punctuation.
4. What remains is a graded field, or else one of the others.

The roles are worked out once for each set of titles, as a `_Plan`.
"""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.errors import CallFailed, GateError, did_you_mean
from gate.core.values import MISSING, prefixes, quoted
from gate.formats.cell_values import embedded
from gate.formats.csv import Cells, heading
from gate.formats.keys import (
    CASE_KEYS,
    OUTPUT_KEYS,
    RERUN_CHECKSUM,
    NumberedRow,
    Record,
    find,
    how_to_map,
    letters,
)
from gate.formats.layout import Layout
from gate.formats.presets import Preset, Source, case_preset, output_preset
from gate.normalize.completions import failure_in
from gate.normalize.replies import structured

_ROW_NUMBER = re.compile(r"Unnamed: \d+|__index_level_\d+__")  # a column that pandas adds
_MARKS = ("expected.", "output.")  # before a title, they say that it is a field


@dataclass(slots=True)
class Row:
    """A row of cases or of outputs, with its keys sorted. A table's values are still its cells."""

    line: int
    written: Record  # as the file has it
    our_values: Record  # by our keys
    body: Any  # `expected` or `output`, or MISSING; in a flat row, the graded fields by name
    others: Record
    is_flat: bool
    remarks: tuple[str, ...]  # on titles that are nearly ours

    @property
    def is_in_table(self) -> bool:
        return isinstance(self.written, Cells)


class _Kind(NamedTuple):
    """What differs between a file of cases and a file of outputs."""

    body: str
    setting: str  # the one that maps their titles to our keys
    typed_keys: tuple[str, ...]  # those of ours that users write, and may mistype
    keys: tuple[str, ...]  # all of ours
    vital_keys: tuple[str, ...]  # those that a row cannot give up to a field


_CASES = _Kind("expected", "case_keys", CASE_KEYS, CASE_KEYS, ("id", "input"))
_RUN_KEYS = ("input", "url_hashes", "file_hashes", "shard", "inputs_hash", RERUN_CHECKSUM)
_OUTPUTS = _Kind("output", "output_keys", OUTPUT_KEYS, (*OUTPUT_KEYS, *_RUN_KEYS), ("id",))


def map_cases(rows: Iterable[NumberedRow], path: Path, layout: Layout) -> Iterator[Row]:
    """Each row of an eval set, with its keys sorted."""
    return _Planner(_CASES, layout, layout.fields, layout.fields, case_preset).rows(rows, path)


def map_outputs(
    rows: Iterable[NumberedRow], path: Path, layout: Layout, labelled: Iterable[str]
) -> Iterator[Row]:
    """Each row of outputs, with its keys sorted.

    Without rules, the `labelled` names tell a field from a key of ours with the same name.
    """
    paths = [layout.sources.get(name, name) for name in layout.fields]
    has_rules = paths or layout.needs_no_field
    field_paths = paths if has_rules else set(labelled) - {"id", "input"}
    preset = partial(output_preset, keeps_calls=layout.reads_tool_calls)
    return _Planner(_OUTPUTS, layout, paths, field_paths, preset).rows(rows, path)


def missing_column(row: Row, fields: Iterable[str]) -> str | None:
    """A message if a table's flat row has no column for one of the fields."""
    for name in fields:
        if row.body.keys().isdisjoint(prefixes(name)):
            hint = did_you_mean(name, [heading(title) for title in row.written])
            return f'the table has no column for the field "{name}". {hint}'
    return None


def has_every_field(headings: Collection[str], fields: Collection[str]) -> bool:
    """Whether there are fields, and each of them is under one of these headings."""
    return bool(fields) and all(any(heading(p) in headings for p in prefixes(n)) for n in fields)


class _Plan:
    """How to read every row that has one set of titles."""

    def __init__(self, kind: _Kind, stated: Mapping[str, str], has_preset: bool) -> None:
        self.kind = kind
        self.has_preset = has_preset  # then a row may lack its label
        self.stated = stated  # what the thresholds file gives for our keys
        self.required: list[str] = []  # those of them that a row must have
        self.our_titles: dict[str, str] = {}  # the title of each key of ours
        self.computed: dict[str, Callable[[Record], Any]] = {}  # keys of ours that no title holds
        self.fields: dict[str, str] = {}  # the title of each field
        self.others: dict[str, str] = {}
        self.remarks: tuple[str, ...] = ()

    def row(self, line: int, written: Record) -> Row:
        our_values = self._our_values(written)
        fields = {name: written[title] for name, title in self.fields.items()}
        others = {name: written[title] for name, title in self.others.items()}
        if self.kind.body in our_values or (self.has_preset and not fields):
            body = our_values.get(self.kind.body, MISSING)
            return Row(line, written, our_values, body, others | fields, False, self.remarks)
        if not isinstance(written, Cells):
            our_values, fields, others = map(_with_nan_as_null, (our_values, fields, others))
        return Row(line, written, our_values, fields, others, True, self.remarks)

    def _our_values(self, written: Record) -> Record:
        values = {key: written[title] for key, title in self.our_titles.items()}
        for key, compute in self.computed.items():
            try:
                if (value := compute(written)) is not MISSING:
                    values[key] = value
            except CallFailed as error:
                values["error"] = str(error)
        if "output" in self.stated and (cause := failure_in(written, self.stated["output"])):
            values["error"] = cause
        for key in self.required:
            if key not in values and not (key == "output" and values.get("error")):
                hint = how_to_map(key, self.kind.setting, written, self.stated)
                raise ValueError(f"this row has no `{key}`. {hint}")
        return values


class _Planner:
    """Makes the plans for one file.

    `graded` are the paths that rules read. `field_paths` are the same, or without rules, the names
    of the labels.
    """

    def __init__(
        self,
        kind: _Kind,
        layout: Layout,
        graded: Collection[str],
        field_paths: Collection[str],
        fitting_preset: Callable[[Record], Preset | None],
    ) -> None:
        self.kind = kind
        self.layout = layout
        self.graded = graded
        self.field_paths = field_paths
        self.fitting_preset = fitting_preset
        self.stated = layout.case_keys if kind is _CASES else layout.output_keys
        # The field `a.b` may stand under `a` or under `a.b`.
        self.field_keys = {prefix for name in field_paths for prefix in prefixes(name)}
        self.by_heading = {heading(p): p for name in field_paths for p in prefixes(name)}
        # The headings of fields that are named like a key of ours, and those of the other fields.
        our_letters = set(map(letters, (*kind.keys, *self.stated.values())))
        self.clashing = {name for name in self.by_heading if letters(name) in our_letters}
        self.unambiguous = self.by_heading.keys() - self.clashing

    def rows(self, rows: Iterable[NumberedRow], path: Path) -> Iterator[Row]:
        is_nested_file = False
        if self.clashing:  # one row may not show it, if it holds only an error
            rows = list(rows)
            is_nested_file = any(self._is_nested(written) for _, written in rows)
        body = self.kind.body
        plans: dict[tuple[str, ...], _Plan | None] = {}
        for line, written in rows:
            try:
                if (titles := tuple(written)) not in plans:
                    plans[titles] = self._plan(written, is_nested_file)
                if plan := plans[titles]:
                    yield plan.row(line, written)
                else:
                    yield Row(line, written, written, written[body], {}, False, ())
            except ValueError as error:
                raise GateError(str(error), path, line) from None

    def _plan(self, row: Record, is_nested_file: bool) -> _Plan | None:
        """The plan for rows like this one, or None if they are in our own shape already."""
        kind = self.kind
        fields_win = bool(self.clashing) and (not is_nested_file or self._is_plainly_flat(row))
        stated = self._stated_for(row, fields_win)
        if not (fields_win or stated) and kind.body in row and row.keys() <= set(kind.keys):
            return None
        preset = None if fields_win or kind.body in stated else self._preset(row)
        sources: dict[str, Source] = {**(preset.keys_for(row) if preset else {}), **stated}

        plan = _Plan(kind, stated, has_preset=preset is not None)
        sure_fields = self._fields_named_like_ours(row, stated) if fields_win else {}
        rest = [title for title in row if title not in sure_fields]
        rest = self._take_sources(plan, row, rest, sources)
        rest = self._take_our_keys(plan, row, rest, sources)
        gathered = _gathered(row, sources.get(kind.body))
        if gathered and kind.body in stated:  # beside `gold_total`, `total` is no label
            rest = [title for title in rest if heading(title) not in self.unambiguous]
        # Without rules any title may be a field, but not what a tool keeps beside a missing label.
        any_may_be_field = not self.graded and (not preset or bool(gathered))
        self._take_fields(plan, row, rest, sure_fields | gathered, any_may_be_field)

        plan.required = self._required_keys(stated, is_body_gathered=bool(gathered))
        return plan

    def _required_keys(self, stated: Collection[str], is_body_gathered: bool) -> list[str]:
        """Those of the `stated` keys that every row must have."""
        may_be_unlabelled = self.kind is _CASES and self.layout.allows_unlabelled
        keys = ["id", "input"]
        if not (is_body_gathered or may_be_unlabelled):
            keys.append(self.kind.body)
        return [key for key in keys if key in stated]

    def _stated_for(self, row: Record, fields_win: bool) -> Mapping[str, str]:
        """The user's titles for our keys. Outputs may name `id` and `input` as the cases do."""
        if self.kind is _CASES:
            return self.stated
        is_from_gate_run = "system_hash" in row and "input_hash" in row
        stated = {} if is_from_gate_run else dict(self.stated)
        for key, title in self.layout.case_keys.items():
            is_free = key not in row or (fields_win and key in self.clashing)
            if key in ("id", "input") and is_free and find(row, title)[1] is not MISSING:
                stated.setdefault(key, title)
        return stated

    # Step 1: fields that are named like our keys

    def _is_nested(self, row: Record) -> bool:
        """Whether the row holds its fields under `expected` or `output`, or a title for that."""
        body = self.kind.body
        if body in self.stated or "system_hash" in row or self._preset(row):
            return True
        value = next((row[title] for title in row if letters(title) == body), MISSING)
        if value is MISSING or body not in self.clashing:
            return value is not MISSING
        # A field is itself named `expected` or `output`, so only the value can tell.
        if not self._holds_fields(value):
            return False
        holds_itself = self.by_heading[body] in structured(embedded(value))
        return holds_itself or self.unambiguous.isdisjoint(map(heading, row))

    def _is_plainly_flat(self, row: Record) -> bool:
        """Whether the row has a graded field at its top, and nothing to nest fields under."""
        has_field = not self.unambiguous.isdisjoint(map(heading, row))
        return has_field and self.kind.body not in map(letters, row) and not self._is_nested(row)

    def _holds_fields(self, value: Any) -> bool:
        value = structured(embedded(value))
        return isinstance(value, dict) and not self.field_keys.isdisjoint(value)

    def _fields_named_like_ours(self, row: Record, stated: Mapping[str, str]) -> dict[str, str]:
        """The title of each graded field at the row's top that is named like a key of ours."""
        fields = {}
        for title in row:
            if heading(title) not in self.clashing or self._has_better_title(title, row):
                continue
            mapped = [key for key, source in stated.items() if find(row, source)[0] == title]
            vital = [k for k in self.kind.vital_keys if k == letters(title) and k not in stated]
            for key in (*mapped, *vital):
                if key in ("id", "input"):
                    raise ValueError(
                        f'"{title}" is both a graded field and the row\'s `{key}`. Rename the '
                        f'field\'s key to "{self.kind.body}.{title}", or keep the `{key}` under '
                        f"another key and name that, as in `{self.kind.setting}: "
                        f"{{{key}: case_{key}}}`."
                    )
            fields[title] = title
        return fields

    def _has_better_title(self, title: str, row: Record) -> bool:
        """Whether the field is under another title, as `tags` is under `expected.tags`."""
        head = self.by_heading[heading(title)]
        if title != head and head in row:
            return True
        others = {heading(self._unmarked(t)) for t in row if heading(t) != heading(title)}
        inside = (name for name in self.field_paths if head in prefixes(name))
        return all(not others.isdisjoint(map(heading, prefixes(name))) for name in inside)

    # Step 2: the user's and the tools' titles for our keys

    def _preset(self, row: Record) -> Preset | None:
        """The tool that wrote the row, unless only graded fields make it look like a tool's."""
        if not (preset := self.fitting_preset(row)):
            return None
        is_table = isinstance(row, Cells)
        if "custom_id" in row and not is_table:  # a batch's result
            return preset
        names = {heading(self._unmarked(title)) for title in row}
        if self.layout.needs_no_field:
            return None if is_table and "id" in names and "inputs" not in names else preset
        if "id" in names and self.unambiguous and has_every_field(names, self.graded):
            return None
        rest = {title: row[title] for title in row if heading(title) not in self.by_heading}
        if self.fitting_preset(rest) or any(map(self._holds_fields, row.values())):
            return preset
        return None

    def _take_sources(
        self, plan: _Plan, row: Record, titles: list[str], sources: Mapping[str, Source]
    ) -> list[str]:
        """Plan where each key in `sources` comes from. Returns the titles that remain."""
        taken: set[str] = set()
        for key, source in sources.items():
            if callable(source):
                plan.computed[key] = source
            elif gathered := _gathered(row, source):
                taken.update(gathered.values())
                if key != self.kind.body:  # else they are fields
                    plan.computed[key] = partial(_values_of, gathered)
            elif title := find(row, source)[0]:
                taken.add(title)
                plan.our_titles[key] = title
            else:
                plan.computed[key] = partial(_value_at, source)
        return [title for title in titles if title not in taken]

    # Step 3: our own keys, however they are spelled

    def _take_our_keys(
        self, plan: _Plan, row: Record, titles: list[str], sources: Collection[str]
    ) -> list[str]:
        """Plan the titles that are keys of ours, and remark on near misses. Returns the rest."""
        free = [key for key in self.kind.keys if key not in sources]
        plan.our_titles |= {title: title for title in titles if title in free}
        rest = []
        for title in titles:
            if title in free:
                continue
            key = _key_like(title, self.kind.keys, self.kind.typed_keys)
            if not key or heading(title) in self.unambiguous or title.lower().startswith(_MARKS):
                rest.append(title)
                continue
            is_same = letters(key) == letters(title)
            is_open = key in free and key not in plan.our_titles
            is_unremarkable = key == (heading(title) if isinstance(row, Cells) else title)
            if is_same and is_open:
                plan.our_titles[key] = title
                remark = f"is read as `{key}`."
            else:
                rest.append(title)
                remark = f"is ignored. If it means `{key}`, rename it."
            if (is_same or is_open) and not is_unremarkable:
                plan.remarks += (f"{quoted(title)} {remark}",)
        return rest

    # Step 4: fields and others

    def _take_fields(
        self,
        plan: _Plan,
        row: Record,
        titles: list[str],
        sure_fields: Mapping[str, str],
        any_may_be_field: bool,
    ) -> None:
        """Plan the remaining titles, and the `sure_fields`, which has a title for each name."""
        marked = {self._unmarked(t): t for t in titles if self._unmarked(t) != t}
        marked.update(sure_fields)
        unmarked = [(title, title) for title in titles if self._unmarked(title) == title]
        for name, title in (*unmarked, *marked.items()):  # a marked one wins
            is_marked = marked.get(name) == title
            meant = name if name in self.field_keys else self.by_heading.get(heading(name))
            if self.graded and meant and (meant == name or is_marked or meant not in row):
                plan.fields[meant] = title
            elif not _ROW_NUMBER.fullmatch(name):
                is_field = any_may_be_field or (is_marked and not self.graded)
                column = _column_name(name) if isinstance(row, Cells) else name
                role = plan.fields if is_field else plan.others
                role[column] = title

    def _unmarked(self, title: str) -> str:
        """A title without the mark that says that it is a field, as in `expected.total`."""
        mark = f"{self.kind.body}."
        is_marked = title.lower().startswith(mark) and heading(title) not in self.by_heading
        return title[len(mark) :] if is_marked else title


@lru_cache(maxsize=4096)
def _key_like(title: str, keys: tuple[str, ...], typed_keys: tuple[str, ...]) -> str | None:
    """The key with the title's letters, or else one of the `typed_keys` that it is close to."""
    by_letters = {letters(key): key for key in keys}
    if letters(title) in by_letters:
        return by_letters[letters(title)]
    close = difflib.get_close_matches(letters(title), map(letters, typed_keys), n=1, cutoff=0.8)
    return by_letters[close[0]] if close else None


def _gathered(row: Record, source: Source | None) -> dict[str, str]:
    """The titles that a source such as `gold_*` gathers, by what follows the prefix."""
    if not isinstance(source, str) or not source.endswith("*"):
        return {}
    prefix = source[:-1]
    return {t[len(prefix) :]: t for t in row if heading(t).startswith(heading(prefix))}


def _values_of(titles: Mapping[str, str], row: Record) -> Record:
    return {name: row[title] for name, title in titles.items()}


def _value_at(path: str, row: Record) -> Any:
    return find(row, path)[1]


def _with_nan_as_null(values: Record) -> Record:
    """The values with null for `NaN`, which pandas writes for none. An input stays as it is."""
    return {k: None if v == "NaN" and k != "input" else v for k, v in values.items()}


def _column_name(title: str) -> str:
    """The name of the field in a column: `Due Date` is `due_date`, but `dueDate` stays."""
    is_name = re.fullmatch(r"(?:[a-z]|[A-Z][a-z]+[A-Z])[\w.]*", title)
    return title if is_name else heading(title)
