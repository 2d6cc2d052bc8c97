"""Reading the eval set.

A file becomes cases in these steps:

1. `rows.py` or `folders.py` reads its rows. Those of promptfoo and Label Studio are converted.
2. `mapping.py` sorts each row's keys into ours, graded fields and others.
3. The labels are read from their cells, and bare ones are put under their field's name.
4. `label_keys.py` looks for mistyped keys.
5. Each row becomes a `Case`, and its missing labels get the meaning that the rules give them.
"""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.config.schema import Config, FieldRule
from gate.core.cases import SUPPORTED, TOOL_CALLS, VALID, WHOLE_OUTPUT, Case
from gate.core.cells import NOT_A_NUMBER
from gate.core.errors import GateError, short_list
from gate.core.values import MISSING, as_text, lookup, prefixes, show
from gate.formats import presets
from gate.formats.cell_values import cell_value, embedded, parse_label
from gate.formats.csv import heading
from gate.formats.folders import Folder, read_source
from gate.formats.keys import CHECKED, OTHER_RUN, YES_NO, NumberedRow, Record, find, how_to_map
from gate.formats.label_keys import mistyped_keys
from gate.formats.layout import Layout, layout_of, reads_label
from gate.formats.mapping import Row, has_every_field, map_cases, missing_column
from gate.formats.rows import (
    PARQUET,
    derived_id,
    first_and_all,
    first_row,
    headers_for,
    read_rows,
    row_id,
)
from gate.graders import traits
from gate.graders.base import Grader, is_blank
from gate.normalize.tool_calls import label_as_calls
from gate.runtime.disk import read_bytes

BARE_FIELD = "label"  # the field of labels that are no objects, until a rule names it


def cases_for(
    config: Config, data: bytes | Folder, path: Path, around: Folder | None = None
) -> dict[str, Case]:
    """The eval set's cases by id, with missing labels read as the fields' rules say."""
    cases = parse_cases(data, path, layout_of(config), around)
    for name, rule in config.fields.items():
        if rule.source == TOOL_CALLS:
            for case in cases.values():
                if name in case.expected:
                    case.expected[name] = label_as_calls(case.expected[name])
        if not traits.is_literal(rule.main_check):
            _read_nan_as_null(cases.values(), name, rule.main_check)
        if path.suffix.lower() in PARQUET and rule.unlabelled == "skip":
            for case in cases.values():
                _drop_null(case.expected, name)
        if not all(check.whole_output for check in rule.checks):
            _fill_in_unlabelled(cases.values(), name, rule)
    valid = {n: VALID for n, rule in config.fields.items() if _expects_valid(cases, n, rule)}
    if not valid:
        return cases
    return {case.id: case._replace(expected=case.expected | valid) for case in cases.values()}


def parse_cases(
    data: bytes | Folder, path: Path, layout: Layout, around: Folder | None = None
) -> dict[str, Case]:
    """The eval set's cases by id, with their labels as written.

    Other files that it names are read through `around`, or else from the disk.
    """
    if isinstance(data, Folder):
        with data.naming_files():
            rows = data.case_rows(layout.case_keys, {prefixes(name)[0] for name in layout.fields})
            cases = _cases(rows, path, replace(layout, case_keys={}))
        return {case.id: case._replace(line=None) for case in cases.values()}
    return _cases(_rows(data, path, layout, around), path, layout)


def unlabelled_cases(config: Config, path: Path) -> dict[str, Case] | None:
    """The eval set's cases, if none has a label for any field."""
    keys = config.case_keys.model_dump(exclude_none=True, exclude={"expected"})
    layout = Layout(config.encoding, case_keys=keys, allows_unlabelled=True)
    cases = parse_cases(read_source(path), path, layout)
    names = [*config.fields, BARE_FIELD, *filter(None, [config.case_keys.expected])]
    labels = (lookup(case.expected, name) for case in cases.values() for name in names)
    return cases if all(label is MISSING for label in labels) else None


def read_inputs(path: Path, encoding: str, case_keys: Mapping[str, str]) -> list[Case]:
    """A file's rows as cases that need no labels, and that may repeat.

    The input is where an eval set would have it, or else under the only key beside the id.
    """
    if isinstance(data := read_source(path), Folder):
        return [Case(case_id, source, {}) for case_id, source in data.inputs()]
    headers = headers_for(case_keys, "id", "input")
    first, rows = first_and_all(read_rows(data, path, encoding, headers))
    stated = {
        key: title
        for key, title in case_keys.items()
        if key in ("id", "input") and find(first, title)[1] is not MISSING
    }
    layout = Layout(encoding, case_keys=stated)
    if presets.is_promptfoo_test(first):
        rows = _promptfoo_rows(rows, path, layout, Folder.around(path))
    cases = []
    for row in map_cases(rows, path, layout):
        source = _input_of(row, path)
        if not is_blank(source):
            has_id = not is_blank(row.our_values.get("id"))
            case_id = row_id(row.our_values, path, row.line) if has_id else derived_id(source)
            cases.append(Case(case_id, source, {}, line=row.line))
    if not cases:
        raise GateError("holds no inputs. Add rows with an `input`.", path)
    return cases


def files_named_by(path: Path, encoding: str) -> list[Path]:
    """The other files that an eval set's cases are read from. Only promptfoo's tests name any."""
    disk = Folder.around(path)
    files = []

    def read(file: Path) -> bytes:
        files.append(file)
        return disk.read(file)

    with contextlib.suppress(GateError):  # reading the cases says what is wrong
        data, headers = read_bytes(path), [["input"], []]
        if presets.is_promptfoo_test(first_row(data, path, encoding, headers)):
            rows = read_rows(data, path, encoding, headers)
            list(_promptfoo_rows(rows, path, Layout(encoding), replace(disk, read=read)))
    return files


def key_remarks(cases: Iterable[Case]) -> list[str]:
    """A warning for each key that resembles one of ours, saying whether it was read as that."""
    remarks = dict.fromkeys(remark for case in cases for remark in case.remarks)
    return [f"In the eval set, {remark}" for remark in remarks]


def _input_of(row: Row, path: Path) -> Any:
    """The row's `input`, or else its only other value."""
    if "input" in row.our_values:
        return row.our_values["input"]
    if row.is_flat and len(row.body) == 1:
        return next(iter(row.body.values()))
    keys = short_list(list(row.written))
    message = f"this row has no `input`. Rename the right one of its keys: {keys}."
    raise GateError(message, path, row.line)


def _rows(data: bytes, path: Path, layout: Layout, around: Folder | None) -> Iterator[NumberedRow]:
    """One row for each case. promptfoo's tests and Label Studio's exports are converted."""
    headers = headers_for(layout.case_keys, "id", "input")
    first, rows = first_and_all(read_rows(data, path, layout.encoding, headers))
    if presets.is_promptfoo_test(first) and not _is_ours_too(first, layout):
        return _promptfoo_rows(rows, path, layout, around or Folder.around(path))
    if presets.is_label_studio_task(first) and "expected" not in layout.case_keys:
        from gate.formats.label_studio import task_rows

        return task_rows(rows, path, layout)
    if presets.is_label_studio_annotation(first):
        from gate.formats.label_studio import annotation_rows

        return annotation_rows(rows, path, layout)
    return rows


def _is_ours_too(test: Record, layout: Layout) -> bool:
    """Whether what looks like a promptfoo test is a flat row of ours."""
    headings = set(map(heading, test))
    is_complete = {"id", "input"} <= headings and has_every_field(headings, layout.fields)
    return is_complete or "vars" in layout.fields or "assert" in layout.fields


def _promptfoo_rows(
    tests: Iterable[NumberedRow], path: Path, layout: Layout, around: Folder
) -> Iterator[NumberedRow]:
    from gate.formats.promptfoo import TestReader

    return TestReader(path, around, layout).rows(tests)


def _cases(written: Iterable[NumberedRow], path: Path, layout: Layout) -> dict[str, Case]:
    rows = list(map_cases(written, path, layout))
    if not rows:
        raise GateError("holds no cases. Add rows with `id`, `input` and `expected`.", path)
    if {CHECKED, OTHER_RUN} <= rows[0].written.keys():
        raise GateError(
            "is a sheet of `gate label`, whose unchecked rows are no labels. `gate init` and "
            "`gate accept` take its checked rows into an eval set.",
            path,
        )
    _read_labels(rows, path, layout)
    bare_fields = _name_bare_labels(rows, layout)
    if problems := list(mistyped_keys(rows, layout, path)):
        raise GateError.of(problems)
    _require_stated_keys(rows, path, layout)
    _require_inputs_and_labels(rows, path, layout)
    return _by_id(rows, bare_fields, path)


def _by_id(rows: Sequence[Row], bare_fields: tuple[str, ...], path: Path) -> dict[str, Case]:
    """The rows as cases. If no row has an id, each gets one from its input."""
    has_ids = any(row.our_values.get("id") is not None for row in rows)
    cases: dict[str, Case] = {}
    for row in rows:
        case_id = (
            row_id(row.our_values, path, row.line)
            if has_ids
            else derived_id(row.our_values["input"])
        )
        if first := cases.get(case_id):
            message = f"the id {show(case_id)} is repeated (see line {first.line}). Rename one."
            if not has_ids:
                message = f"repeats the input of line {first.line}. Remove one, or give cases ids."
            raise GateError(message, path, row.line)
        try:
            cases[case_id] = _case(case_id, row, bare_fields)
        except ValueError as error:
            raise GateError(f"case {show(case_id)} {error}", path, row.line) from None
    return cases


def _read_labels(rows: Iterable[Row], path: Path, layout: Layout) -> None:
    """Replace cells, and JSON in a text, with their values. An empty `expected` is MISSING."""
    for row in rows:
        if row.is_in_table:
            try:
                _read_cells(row, layout)
            except ValueError as error:
                raise GateError(str(error), path, row.line) from None
        elif isinstance(row.body, str):
            row.body = embedded(row.body)


def _read_cells(row: Row, layout: Layout) -> None:
    if isinstance(tags := row.our_values.get("tags"), str):
        row.our_values["tags"] = cell_value(tags, is_list=True)
    others = _filled(row.others).items()  # the leaves of a flat `document`, or else notes
    row.others = {name: cell_value(cell, is_list=False, strict=False) for name, cell in others}
    if row.is_flat:
        needed = [name for name in layout.labelled if name not in layout.free_names]
        if "input" in row.our_values and (message := missing_column(row, needed)):
            if not row.body:
                message += f" Or the row lacks `expected`. {_how_to_map('expected', row, layout)}"
            raise ValueError(message)
        cells = _filled(row.body).items()
        row.body = {name: parse_label(cell, layout.fields.get(name, False)) for name, cell in cells}
    elif isinstance(row.body, str):
        is_list = [layout.fields[name] for name in layout.labelled] == [True]
        row.body = parse_label(row.body, is_list) if row.body.strip() else MISSING


def _filled(cells: Record) -> Record:
    return {name: cell for name, cell in cells.items() if not is_blank(cell)}


def _name_bare_labels(rows: Sequence[Row], layout: Layout) -> tuple[str, ...]:
    """Put each label that is a row's whole `expected` under its field's name.

    Returns the fields whose answers may be bare, as their labels are.
    """
    fields = layout.labelled if layout.fields or layout.needs_no_field else [BARE_FIELD]
    if names := _bare_fields(fields, rows, layout):
        for row in rows:
            _name_bare_label(row, names, layout)
        return names
    # A table's one column of labels is named already, and is as bare as a table can be.
    is_one_column = len(layout.labelled) == 1 and rows[0].is_flat and rows[0].is_in_table
    return tuple(fields) if is_one_column and fields[0] not in layout.free_names else ()


def _bare_fields(fields: Sequence[str], rows: Iterable[Row], layout: Layout) -> tuple[str, ...]:
    """Those of the fields whose label is all of each row's `expected`."""
    is_only_field = len(fields) == 1
    if not is_only_field and not any(_may_be_whole(name, layout) for name in fields):
        return ()
    labels = [row.body for row in rows if row.body is not MISSING and not is_blank(row.body)]
    return tuple(name for name in fields if _is_bare(name, labels, is_only_field, layout))


def _name_bare_label(row: Row, names: Sequence[str], layout: Layout) -> None:
    if row.is_flat:  # only a document can be all that stands at a row's top
        if set(names).isdisjoint(layout.free_names) or not (row.body or row.others):
            return
        row.body = row.body | row.others
        row.others = {}
    label = row.body
    is_none = label is MISSING or (label is None and layout.allows_unlabelled)
    if is_none or (label == {} and not any(_may_be_whole(name, layout) for name in names)):
        row.body = {}
    elif isinstance(label, dict) and len(names) < len(layout.fields):  # others are inside it
        row.body = label | dict.fromkeys(names, label)
    else:
        row.body = dict.fromkeys(names, label)


def _may_be_whole(name: str, layout: Layout) -> bool:
    """Whether the field's rule lets its label be a whole object of labels."""
    return name in layout.free_names or layout.sources.get(name) in (WHOLE_OUTPUT, TOOL_CALLS)


def _is_bare(name: str, labels: Collection[Any], is_only_field: bool, layout: Layout) -> bool:
    """Whether each `expected` is this field's label, and not an object that holds it."""
    objects = [label for label in labels if isinstance(label, dict)]
    if not _may_be_whole(name, layout):
        return is_only_field and bool(labels) and not objects
    holders = sum(lookup(label, name) is not MISSING for label in objects)
    if is_only_field and name in layout.free_names:
        return 2 * holders <= len(labels)  # a few unlike documents may have that key by chance
    return not holders


def _require_stated_keys(rows: Sequence[Row], path: Path, layout: Layout) -> None:
    """Refuse an optional key that `case_keys` names, and that no row has."""
    for key in ("tags", "critical"):
        if key in layout.case_keys and not any(key in row.our_values for row in rows):
            raise GateError(f"no row has `{key}`. {_how_to_map(key, rows[0], layout)}", path)


def _require_inputs_and_labels(rows: Sequence[Row], path: Path, layout: Layout) -> None:
    """Refuse rows without an input, or without labels where the rules give that no meaning.

    Any other row without labels gets an empty object of them.
    """
    # If no row has a label, they are under some other key.
    has_labels = not layout.labelled or any(row.body and row.body is not MISSING for row in rows)
    may_lack_labels = layout.allows_unlabelled and has_labels
    is_flat_file = any(r.is_flat and (r.body or r.is_in_table or not layout.fields) for r in rows)
    for row in rows:
        if "input" not in row.our_values:
            raise GateError(_no_input_message(row, layout), path, row.line)
        if row.is_flat and not (is_flat_file or may_lack_labels):
            hint = _how_to_map("expected", row, layout)
            message = f"this row has no `expected`, and none of the fields. {hint}"
            raise GateError(message, path, row.line)
        if row.body is MISSING or (may_lack_labels and row.body in (None, "")):
            row.body = {}


def _no_input_message(row: Row, layout: Layout) -> str:
    if presets.is_deepeval_conversation(row.written):
        return (
            "holds a conversation of DeepEval, which has no input and label to grade. Remove the "
            "conversations, which a test run lists under `conversationalTestCases`."
        )
    hint = _how_to_map("input", row, layout)
    return f"this row has no `input`, which the system is given. {hint}"


def _how_to_map(key: str, row: Row, layout: Layout) -> str:
    return how_to_map(key, "case_keys", row.written, layout.case_keys)


def _case(case_id: str, row: Row, bare_fields: tuple[str, ...]) -> Case:
    if not isinstance(row.body, dict):
        raise ValueError(
            'needs `expected` as an object, like {"category": "billing"}. Labels may be bare '
            "only if all are, and one field is graded against them."
        )
    values = row.our_values
    tags = _tags(values["tags"]) if "tags" in values else ()
    critical = "critical" in values and _is_critical(values["critical"])
    columns: tuple[str, ...] = ()
    if row.is_flat:
        columns = tuple(name for name, value in row.others.items() if value not in (None, ""))
    return Case(
        case_id,
        values["input"],
        row.body,
        tags,
        critical,
        row.line,
        row.remarks,
        other_columns=columns,
        bare_fields=bare_fields,
    )


def _tags(value: Any) -> tuple[str, ...]:
    if not value:
        return ()
    tags = [value] if isinstance(value, str) else value
    if not isinstance(tags, list) or not all(isinstance(tag, str | int) for tag in tags):
        raise ValueError('needs `tags` as a list of texts, like ["refund"].')
    return tuple(dict.fromkeys(map(as_text, tags)))


def _is_critical(value: Any) -> bool:
    if value is None or isinstance(value, bool):
        return bool(value)
    if (critical := YES_NO.get(as_text(value).strip().lower())) is None:
        raise ValueError(f"has `critical`: {show(value)}. Write true or false.")
    return critical


def _expects_valid(cases: Mapping[str, Case], name: str, rule: FieldRule) -> bool:
    """Whether the field stands for the whole output, as no other check of it has labels to read."""
    if all(check.whole_output for check in rule.checks):
        return True
    labels = (lookup(case.expected, name) for case in cases.values())
    return rule.checks[0].whole_output and all(label is MISSING for label in labels)


def _fill_in_unlabelled(cases: Iterable[Case], name: str, rule: FieldRule) -> None:
    """Give each missing or blank label the meaning that the field's rule gives it."""
    if not rule.unlabelled and reads_label(rule):
        return
    for case in cases:
        label = lookup(case.expected, name)
        if label is not MISSING and not (isinstance(label, str) and is_blank(label)):
            continue
        if rule.unlabelled == "none":
            case.expected[name] = None
        elif rule.unlabelled == "skip":
            _drop_label(case.expected, name)
        elif label is MISSING:
            case.expected[name] = SUPPORTED


def _drop_label(labels: Record, name: str) -> None:
    labels.pop(name, None)
    for head in prefixes(name)[:-1]:
        if isinstance(labels.get(head), dict):
            _drop_label(labels[head], name[len(head) + 1 :])


def _read_nan_as_null(cases: Iterable[Case], name: str, check: Grader) -> None:
    """Replace pandas' `NaN` with null, if the grader would refuse it as a label."""
    for case in cases:
        if (label := case.expected.get(name)) in NOT_A_NUMBER:
            try:
                check.validate_expected(label)
            except ValueError:
                case.expected[name] = None


def _drop_null(labels: Record, name: str) -> None:
    """Remove a null label. Parquet cannot leave a label out, and holds null in its place."""
    for head in prefixes(name):
        if labels.get(head, MISSING) is None:
            labels[head] = {}  # unlike null, it says nothing of the fields inside
            if head == name:
                del labels[head]
        elif head != name and isinstance(labels.get(head), dict):
            _drop_null(labels[head], name[len(head) + 1 :])
