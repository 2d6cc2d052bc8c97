"""Reading the eval set."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.config.schema import Config, FieldRule
from gate.core.cases import SUPPORTED, TOOL_CALLS, VALID, WHOLE_OUTPUT, Case, Place
from gate.core.cells import NOT_A_NUMBER
from gate.core.errors import GateError, Problem, some
from gate.core.values import MISSING, as_text, lookup, prefixes, quoted, show
from gate.formats import label_studio, promptfoo
from gate.formats.folders import Folder, read_source
from gate.formats.keys import CHECKED, FIELD, OTHER_RUN, REMARKS, Record, find, letters
from gate.formats.label_keys import RowLabels, is_typo, mistyped_labels
from gate.formats.mapping import FLAT, IN_TABLE, OTHERS, Layout
from gate.formats.rows import PARQUET, derived_id, first_and_all, headers_for, read_rows, row_id
from gate.graders import traits
from gate.graders.base import Grader, is_blank
from gate.runtime.disk import read_bytes

BARE_FIELD = "label"  # the field of labels that are no objects, until a rule names it
_NO_OTHERS: Record = {}
_YES_NO = dict.fromkeys(("true", "yes", "y", "x", "1", "1.0"), True)
_YES_NO |= dict.fromkeys(("false", "no", "n", "0", "0.0", "", "nan"), False)


def layout_of(config: Config) -> Layout:
    lists = {
        name: own[0].takes_list
        for name, rule in config.fields.items()
        if (own := [check for check in rule.checks if not check.whole_output])
    }
    rules = config.fields
    label_free = {name for name, rule in rules.items() if not any(map(_reads_label, rule.checks))}
    return Layout(
        config.encoding,
        lists,
        config.case_keys.model_dump(exclude_none=True),
        config.output_keys.model_dump(exclude_none=True),
        {name: place.path for name, place in config.places.items()},
        needs_no_field=not lists,
        checks_whole_output=any(c.whole_output for rule in rules.values() for c in rule.checks),
        label_free=label_free,
        allows_unlabelled=bool(label_free) or any(rule.unlabelled for rule in rules.values()),
        subfields={name: getattr(rule.main_check, "fields", ()) for name, rule in rules.items()},
        free_names=[name for name, rule in rules.items() if _has_free_name(rule)],
        reads_tool_calls=any(map(_reads_tool_calls, rules.values())),
    )


def places_of(config: Config, cases: Mapping[str, Case]) -> dict[str, Place]:
    """Where outputs hold each field. Without a `from`, answers may be as bare as the labels."""
    bare = {name for case in cases.values() for name in case.bare_fields}
    places = config.places
    for name, rule in config.fields.items():
        if rule.source:
            places[name] = places[name]._replace(in_tool_calls=_reads_tool_calls(rule))
        elif name in bare and _has_free_name(rule):
            places[name] = places[name]._replace(path=WHOLE_OUTPUT)
        elif name in bare:
            places[name] = places[name]._replace(may_be_bare=True)
    return places


def _has_free_name(rule: FieldRule) -> bool:
    return rule.main_check.grader == "document"


def _reads_tool_calls(rule: FieldRule) -> bool:
    return (rule.source or "").partition(".")[0] == TOOL_CALLS


def _reads_label(check: Grader) -> bool:
    return check.reads_reference and not check.whole_output


def cases_for(
    config: Config, data: bytes | Folder, path: Path, around: Folder | None = None
) -> dict[str, Case]:
    """The eval set's cases by id, with missing labels read as the fields' rules say."""
    cases = parse_cases(data, path, layout_of(config), around)
    for name, rule in config.fields.items():
        if not traits.is_literal(rule.main_check):
            _read_nan_as_null(cases.values(), name, rule.main_check)
        if path.suffix.lower() in PARQUET and rule.unlabelled == "skip":
            for case in cases.values():
                _drop_null(case.expected, name)
        if not all(check.whole_output for check in rule.checks):
            _fill_in_unlabelled(cases.values(), name, rule)
    # Every case expects its whole output to be valid, unless other checks have labels to read.
    valid = {
        name: VALID
        for name, rule in config.fields.items()
        if all(check.whole_output for check in rule.checks)
        or (
            rule.checks[0].whole_output
            and all(lookup(case.expected, name) is MISSING for case in cases.values())
        )
    }
    if not valid:
        return cases
    return {case.id: case._replace(expected=case.expected | valid) for case in cases.values()}


def _fill_in_unlabelled(cases: Iterable[Case], name: str, rule: FieldRule) -> None:
    """Give each missing or blank label the meaning that the field's rule gives it."""
    needs_no_label = not any(map(_reads_label, rule.checks))
    if not rule.unlabelled and not needs_no_label:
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


def parse_cases(
    data: bytes | Folder, path: Path, layout: Layout, around: Folder | None = None
) -> dict[str, Case]:
    """The eval set's cases by id, with their labels as written.

    Other files that it names are read through `around`, or else from the disk.
    """
    if isinstance(data, Folder):
        with data.naming_files():
            cases = _cases(data.case_rows(layout.case_keys), path, replace(layout, case_keys={}))
        return {case.id: case._replace(line=None) for case in cases.values()}
    return _cases(_rows(data, path, layout, around or Folder.around(path)), path, layout)


def _rows(data: bytes, path: Path, layout: Layout, around: Folder) -> Iterator[tuple[int, Record]]:
    """One row for each case."""
    headers = headers_for(layout.case_keys, "id", "input")
    first, rows = first_and_all(read_rows(data, path, layout.encoding, headers))
    if promptfoo.is_test(first) and layout.fields.keys().isdisjoint(("vars", "assert")):
        return promptfoo.Tests(path, around, layout.encoding).rows(rows)
    if label_studio.is_task(first) and "expected" not in layout.case_keys:
        return label_studio.task_rows(rows, path, [n for n, many in layout.fields.items() if many])
    return rows


def files_named_by(path: Path, encoding: str) -> list[Path]:
    """The other files that an eval set's cases are read from."""
    disk, files = Folder.around(path), []

    def read(file: Path) -> bytes:
        files.append(file)
        return disk.read(file)

    with contextlib.suppress(GateError):  # reading the cases says what is wrong
        if promptfoo.may_name_files(data := read_bytes(path)):
            first, rows = first_and_all(read_rows(data, path, encoding, [["input"], []]))
            if promptfoo.is_test(first):
                list(promptfoo.Tests(path, replace(disk, read=read), encoding).rows(rows))
    return files


def read_inputs(path: Path, encoding: str, case_keys: Mapping[str, str]) -> list[Case]:
    """A file's rows as cases that need no labels, and that may repeat.

    The input is under `input`, or the key that `case_keys` gives, or the only key beside the id.
    """
    if isinstance(data := read_source(path), Folder):
        return [Case(case_id, source, {}) for case_id, source in data.inputs()]
    cases = []
    headers = headers_for(case_keys, "id", "input")
    first, rows = first_and_all(read_rows(data, path, encoding, headers))
    if promptfoo.is_test(first):
        tests = promptfoo.Tests(path, Folder.around(path), encoding).rows(rows)
        rows = (
            (n, {"input": row.get("vars") or promptfoo.variables_of(row)} | row) for n, row in tests
        )
    for line, row in rows:
        (id_key, case_id), (_, source) = (_under(row, case_keys, key) for key in ("id", "input"))
        if source is MISSING and len(others := [key for key in row if key != id_key]) == 1:
            source = row[others[0]]
        if source is MISSING:
            message = (
                f"this row has no `input`. Rename the right one of its keys: {some(list(row))}."
            )
            raise GateError(message, path, line)
        if is_blank(source):
            continue
        has_id = case_id is not MISSING and not is_blank(case_id)
        case_id = row_id({"id": case_id}, path, line) if has_id else derived_id(source)
        cases.append(Case(case_id, source, {}, line=line))
    if not cases:
        raise GateError("holds no inputs. Add rows with an `input`.", path)
    return cases


def _under(row: Record, case_keys: Mapping[str, str], ours: str) -> tuple[str, Any]:
    found = find(row, case_keys.get(ours, ours))
    return find(row, ours) if found[1] is MISSING else found


def unlabelled_cases(config: Config, path: Path) -> dict[str, Case] | None:
    """The eval set's cases, if none has a label for any field."""
    keys = config.case_keys.model_dump(exclude_none=True, exclude={"expected"})
    layout = Layout(config.encoding, case_keys=keys, allows_unlabelled=True)
    cases = parse_cases(read_source(path), path, layout)
    names = [*config.fields, BARE_FIELD, *filter(None, [config.case_keys.expected])]
    labels = (lookup(case.expected, name) for case in cases.values() for name in names)
    return cases if all(label is MISSING for label in labels) else None


def _cases(numbered: Iterable[tuple[int, Record]], path: Path, layout: Layout) -> dict[str, Case]:
    rows = list(layout.cases(numbered, path))
    if rows and {CHECKED, OTHER_RUN} <= rows[0][1].keys():
        raise GateError(
            "is a sheet of `gate label`, whose unchecked rows are no labels. `gate init` and "
            "`gate accept` take its checked rows into an eval set.",
            path,
        )
    has_ids = any(row.get("id") is not None for _, _, row in rows)
    bare_fields = _name_bare_labels([row for _, _, row in rows], layout)
    if problems := [*_mistyped(rows, layout, path)]:
        raise GateError.of(problems)
    may_lack_labels = any(row.get(FLAT) for _, _, row in rows)
    if layout.allows_unlabelled:  # but if no row has a label, they are under some other key
        needs_none = all(name in layout.label_free for name in layout.fields)
        if needs_none or any(row["expected"] for _, _, row in rows):
            may_lack_labels = True
            for _, _, row in rows:
                row["expected"] = {} if row["expected"] in (None, "") else row["expected"]
    for key, theirs in layout.case_keys.items() if rows else ():
        if key in ("tags", "critical") and all(find(w, theirs)[1] is MISSING for _, w, _ in rows):
            hint = layout.how_to_map("expected", rows[0][1], key)
            raise GateError(f"no row has `{key}`. {hint}", path)
    cases: dict[str, Case] = {}
    for line, written, row in rows:
        if "input" not in row:
            hint = layout.how_to_map("expected", written, "input")
            raise GateError(
                f"this row has no `input`, which the system is given. {hint}", path, line
            )
        if FLAT in row and not may_lack_labels:
            hint = layout.how_to_map("expected", written)
            raise GateError(
                f"this row has no `expected`, and none of the fields. {hint}", path, line
            )
        case = _case(row if has_ids else row | {"id": derived_id(row["input"])}, path, line)
        if bare_fields:
            case = case._replace(bare_fields=bare_fields)
        if first := cases.get(case.id):
            message = f"the id {show(case.id)} is repeated (see line {first.line}). Rename one."
            if not has_ids:
                message = f"repeats the input of line {first.line}. Remove one, or give cases ids."
            raise GateError(message, path, line)
        cases[case.id] = case
    if not cases:
        raise GateError("holds no cases. Add rows with `id`, `input` and `expected`.", path)
    return cases


def _name_bare_labels(rows: list[Record], layout: Layout) -> tuple[str, ...]:
    """Put each label that is a row's whole `expected` under its field's name. Returns the names."""
    fields = layout.labelled if layout.fields or layout.needs_no_field else [BARE_FIELD]
    labels = [row["expected"] for row in rows if not is_blank(row["expected"])]
    objects = [label for label in labels if isinstance(label, dict)]

    def is_bare(name: str) -> bool:
        if name not in layout.free_names and layout.sources.get(name) != WHOLE_OUTPUT:
            return len(fields) == 1 and bool(labels) and not objects
        keyed = sum(lookup(label, name) is not MISSING for label in objects)
        # Among unlike documents, a few may have a key that happens to be the only field's name.
        is_alone = len(fields) == 1 and name in layout.free_names
        return 2 * keyed <= len(labels) if is_alone else not keyed

    if not (names := tuple(filter(is_bare, fields))):
        has_one_column = len(layout.labelled) == 1 and any(IN_TABLE in row for row in rows)
        is_plain = has_one_column and fields[0] not in layout.free_names
        return tuple(fields) if is_plain and all(len(each) == 1 for each in objects) else ()
    for row in rows:
        label = row["expected"]
        if FLAT in row:
            if set(names).isdisjoint(layout.free_names) or not (label := label | row[OTHERS]):
                continue
            row[FLAT], row[OTHERS] = True, {}
        has_others = isinstance(label, dict) and len(names) < len(layout.fields)
        is_unlabelled = label is None and layout.allows_unlabelled
        named = {} if is_unlabelled else dict.fromkeys(names, label)
        row["expected"] = (label if has_others else {}) | named
    return names


def _mistyped(
    rows: list[tuple[int, Record, Record]], layout: Layout, path: Path
) -> Iterator[Problem]:
    """A problem for each mistyped or misplaced key that holds a label, tags or `critical`."""
    labelled, seen = [], set()
    is_parquet = path.suffix.lower() in PARQUET
    has_tags = any(row.get("tags") for _, _, row in rows)
    for line, _, row in rows:
        labels, others = row["expected"], row.get(OTHERS, _NO_OTHERS)
        if is_parquet:
            labels, others = _without_nulls(labels), _without_nulls(others)
        if FLAT in row:
            labelled.append(RowLabels(line, labels | others, {}))
        elif isinstance(labels, dict):
            labelled.append(RowLabels(line, labels, others))
        for key, value in others.items():
            if key not in seen and (ours := _meant_key(key, value, row, layout, has_tags)):
                seen.add(key)
                yield Problem(
                    f"this row has {quoted(key)}, which would be ignored. If it means `{ours}`, "
                    f"rename it, or set `case_keys: {{{ours}: {key}}}`. If not, give it a name "
                    "that is less alike.",
                    str(path),
                    line,
                )
    yield from mistyped_labels(labelled, layout, path)


def _meant_key(key: str, value: Any, row: Record, layout: Layout, has_tags: bool) -> str | None:
    """The key of ours that the row lacks, and that `key` is a typo for."""
    if key.startswith(FIELD) or not layout.fields:
        return None
    if row.get("critical") in (None, "") and "critical" not in (*layout.case_keys, *layout.fields):
        is_alike = is_typo(key, "critical") or letters(key) == "iscritical"
        if is_alike and _YES_NO.get(as_text(value).strip().lower()):
            return "critical"
    if has_tags and "tags" not in row and is_typo(key, "tags"):
        return "tags"
    return "expected" if row.get(FLAT) is False and is_typo(key, "expected") else None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def key_remarks(cases: Iterable[Case]) -> list[str]:
    """A warning for each key that resembles one of ours, saying whether it was read as that."""
    remarks = dict.fromkeys(remark for case in cases for remark in case.remarks)
    return [f"In the eval set, {remark}" for remark in remarks]


def _case(row: Record, path: Path, line: int) -> Case:
    case_id = row_id(row, path, line)
    try:
        if not isinstance(expected := row.get("expected"), dict):
            raise ValueError(
                'needs `expected` as an object, like {"category": "billing"}. Labels may be bare '
                "only if all are, and one field is graded against them."
            )
        tags = _tags(row["tags"]) if "tags" in row else ()
        critical = "critical" in row and _is_critical(row["critical"])
    except ValueError as error:
        raise GateError(f"case {show(case_id)} {error}", path, line) from None
    columns: tuple[str, ...] = ()
    if FLAT in row:
        columns = tuple(name for name, value in row[OTHERS].items() if value not in (None, ""))
    remarks = row.get(REMARKS, ())
    return Case(case_id, row["input"], expected, tags, critical, line, remarks, (), columns)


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
    if (critical := _YES_NO.get(as_text(value).strip().lower())) is None:
        raise ValueError(f"has `critical`: {show(value)}. Write true or false.")
    return critical
