"""Label Studio's exports, as cases.

The JSON export has a row for each task. CSV, TSV and JSON-MIN have one for each annotation, with
the task's data and the labels side by side, so `case_keys` has to say which is the input.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from gate.core.errors import GateError
from gate.core.values import as_text, show, to_json
from gate.formats.cell_values import embedded
from gate.formats.csv import Cells
from gate.formats.keys import NumberedRow, Record
from gate.formats.layout import Layout
from gate.formats.presets import is_label_studio_task

_Values: TypeAlias = dict[str, list[Any]]  # what an annotation gives each field

_ONE_VALUE = ("number", "rating", "datetime")
_SHAPES = ("rectangle", "polygon", "ellipse", "keypoint", "relation")  # they hold no label
_BOOKKEEPING = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time"}
_BOOKKEEPING |= {"agreement", "history"}


def task_rows(tasks: Iterable[NumberedRow], path: Path, layout: Layout) -> Iterator[NumberedRow]:
    """The annotated tasks; or if none is, all of them, without labels."""
    read = []
    for line, task in tasks:
        try:
            if not is_label_studio_task(task):
                raise ValueError("this task lacks `data` or `annotations`. Export it as JSON.")
            read.append((line, task, _task_values(task)))
        except ValueError as error:
            raise GateError(str(error), path, line) from None
    read = [(line, task, values) for line, task, values in read if values is not None] or read
    expected = _as_labels([values or {} for _, _, values in read], layout)
    for (line, task, _), labels in zip(read, expected, strict=True):
        kept = {key: task[key] for key in ("id", "data", "meta") if key in task}
        yield line, kept | {"input": task["data"], "expected": labels}


def annotation_rows(
    annotations: Iterable[NumberedRow], path: Path, layout: Layout
) -> Iterator[NumberedRow]:
    """One flat row for each annotated task; or if none is, for each task."""
    rows = list(annotations)
    rows = [(line, row) for line, row in rows if row.get("annotation_id")] or rows
    mapped = set(layout.case_keys.values())
    dropped = _BOOKKEEPING - mapped - layout.fields.keys()
    # Where one annotation has several values, the export wraps them. One value may stand plain.
    wrapped = {name for _, row in rows for name in row if _wrapped_values(name, row[name], layout)}
    wrapped -= dropped | mapped
    values = [_row_values(row, wrapped, layout) for _, row in rows]
    names = dict.fromkeys(name for by_field in values for name in by_field)
    tasks: dict[str, Record] = {}
    for (line, row), labels in zip(rows, _as_labels(values, layout), strict=True):
        if isinstance(row, Cells):
            labels = dict.fromkeys(names, "") | {n: as_text(v) for n, v in labels.items()}
        task = type(row)({k: v for k, v in row.items() if k not in dropped | wrapped} | labels)
        first = tasks.setdefault(as_text(row.get("id", line)), task)
        if first is task:
            yield line, task
        elif first != task:
            raise GateError(
                "this task's annotations differ. In Label Studio, delete all but the right one; "
                "or mark it as the ground truth, and export as JSON.",
                path,
                line,
            )


def _row_values(row: Record, wrapped: Collection[str], layout: Layout) -> _Values:
    """The values of each field in the `wrapped` columns."""
    values: _Values = {}
    for column, cell in row.items():
        if column not in wrapped or cell in (None, "", []):
            continue
        in_cell = _wrapped_values(column, cell, layout) or {column: _as_list(embedded(cell))}
        for name, members in in_cell.items():
            values.setdefault(name, []).extend(members)
    return values


def _wrapped_values(column: str, cell: Any, layout: Layout) -> _Values:
    """The values in a cell such as `{"choices": ["a", "b"]}` by field, or none if it is plain.

    Marked text is a field for each label, unless a rule grades the column as it is.
    """
    results = []
    for value in _as_list(embedded(cell)):
        keys = list(value) if isinstance(value, dict) else []
        is_marked_text = {"labels", "text", "start"} <= set(keys) and value["text"]
        if is_marked_text and column not in layout.fields:
            kind = "labels"
        elif keys == ["text"] and isinstance(value["text"], list):
            kind = "textarea"
        elif len(keys) == 1 and keys[0] in ("choices", "taxonomy", *_ONE_VALUE):
            kind = keys[0]
        else:
            return {}
        results.append({"from_name": column, "type": kind, "value": value})
    return _result_values(results)


def _as_labels(tasks: Sequence[_Values], layout: Layout) -> list[Record]:
    """Each task's labels. A field's are lists if its grader takes one, or any task has several."""
    lists = {name for name, is_list in layout.fields.items() if is_list}
    lists |= {name for task in tasks for name, values in task.items() if len(values) > 1}
    return [
        {name: values if name in lists else values[0] for name, values in task.items()}
        for task in tasks
    ]


def _task_values(task: Record) -> _Values | None:
    """Each field's values, or None if nobody has annotated the task."""
    done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
    trusted = [annotation for annotation in done if annotation.get("ground_truth")] or done
    versions = [_result_values(annotation["result"]) for annotation in trusted]
    unordered = [
        {name: sorted(map(to_json, values)) for name, values in version.items()}
        for version in versions
    ]
    if any(version != unordered[0] for version in unordered):
        raise ValueError(
            "this task's annotations differ. In Label Studio, mark the right one as the ground "
            "truth or delete the others, and export again."
        )
    return versions[0] if versions else None


def _result_values(results: Any) -> _Values:
    """Each field's values in the results of one annotation."""
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        raise ValueError("an annotation's `result` is no list of objects. Export it as JSON.")
    results = [result for result in results if result.get("type") not in _SHAPES]
    transcriptions = _transcriptions(results)
    values: _Values = {}
    for result in results:
        if not (isinstance(result.get("from_name"), str) and isinstance(result.get("value"), dict)):
            raise ValueError("a result lacks `from_name` or `value`. Export it as JSON.")
        transcription = transcriptions.get(result.get("id"))
        if transcription is not result:
            for name, members in _fields_in(result, transcription):
                values.setdefault(name, []).extend(members)
    return {name: members for name, members in values.items() if members}


def _transcriptions(results: Sequence[Record]) -> dict[Any, Record]:
    """The results that hold the text of an image's region, by the id that its label has too."""
    regions = {r.get("id") for r in results if as_text(r.get("type")).endswith("labels")} - {None}
    return {r["id"]: r for r in results if r.get("type") == "textarea" and r.get("id") in regions}


def _fields_in(result: Record, transcription: Record | None) -> Iterator[tuple[str, list[Any]]]:
    """Each field that one result fills, with its values. Marked text fills one for each label."""
    kind = as_text(result.get("type"))
    name, value = result["from_name"], result["value"]
    if kind.endswith("labels"):
        text = (transcription or result).get("value", {}).get("text")
        if not text:
            raise ValueError(f"a region of {show(name)} has no text. Transcribe or remove it.")
        for label in _as_list(value.get(kind)):
            yield as_text(label), _as_list(text)
    elif kind == "taxonomy":
        paths = map(_as_list, _as_list(value.get(kind)))
        yield name, [" > ".join(map(as_text, path)) for path in paths]
    elif kind == "textarea":
        yield name, _as_list(value.get("text"))
    elif kind in ("choices", *_ONE_VALUE):
        yield name, _as_list(value.get(kind))
    else:
        raise ValueError(f"{show(name)} is of the type {show(kind)}, not read. Remove it.")


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
