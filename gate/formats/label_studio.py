"""Label Studio's exports, as cases.

The JSON export has a row for each task. CSV, TSV and JSON-MIN have one for each annotation, with
the task's data and the labels side by side, so `case_keys` has to say which is the input.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gate.core.errors import GateError
from gate.core.values import as_text, show, to_json
from gate.formats.csv import Cells, embedded
from gate.formats.keys import Record
from gate.formats.layout import Layout
from gate.formats.presets import is_label_studio_task

_ONE_VALUE = ("number", "rating", "datetime")
_SHAPES = ("rectangle", "polygon", "ellipse", "keypoint", "relation")  # places, and no labels
_BOOKKEEPING = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time"}
_BOOKKEEPING |= {"agreement", "history"}


def task_rows(
    tasks: Iterable[tuple[int, Record]], path: Path, layout: Layout
) -> Iterator[tuple[int, Record]]:
    """The annotated tasks; or if none is, all of them, without labels."""
    read = []
    for line, task in tasks:
        try:
            if not is_label_studio_task(task):
                raise ValueError("this task lacks `data` or `annotations`. Export it as JSON.")
            read.append((line, task, _labels(task)))
        except ValueError as error:
            raise GateError(str(error), path, line) from None
    read = [each for each in read if each[2] is not None] or read
    expected = _as_labels([values or {} for _, _, values in read], layout)
    for (line, task, _), labels in zip(read, expected, strict=True):
        kept = {key: task[key] for key in ("id", "data", "meta") if key in task}
        yield line, kept | {"input": task["data"], "expected": labels}


def annotation_rows(
    annotations: Iterable[tuple[int, Record]], path: Path, layout: Layout
) -> Iterator[tuple[int, Record]]:
    """One flat row for each annotated task; or if none is, for each task."""
    rows = list(annotations)
    rows = [each for each in rows if each[1].get("annotation_id")] or rows
    mapped = set(layout.case_keys.values())
    dropped = _BOOKKEEPING - mapped - layout.fields.keys()
    # Where one annotation has several values, the export wraps them. One value may stand plain.
    wrapped = {name for _, row in rows for name in row if _unwrapped(name, row[name], layout)}
    wrapped -= dropped | mapped
    values = [_row_values(row, wrapped, layout) for _, row in rows]
    names = dict.fromkeys(name for each in values for name in each)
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


def _row_values(row: Record, wrapped: Collection[str], layout: Layout) -> dict[str, list[Any]]:
    """The values of each field in the `wrapped` columns."""
    values: dict[str, list[Any]] = {}
    for column in (name for name in row if name in wrapped and row[name] not in (None, "", [])):
        own = _unwrapped(column, row[column], layout) or {column: _listed(embedded(row[column]))}
        for name, each in own.items():
            values.setdefault(name, []).extend(each)
    return values


def _unwrapped(column: str, cell: Any, layout: Layout) -> dict[str, list[Any]]:
    """The values in a cell such as `{"choices": ["a", "b"]}` by field, or none if it is plain.

    Marked text is a field for each label, unless a rule grades the column as it is.
    """
    results = []
    for value in _listed(embedded(cell)):
        keys = list(value) if isinstance(value, dict) else []
        if (
            {"labels", "text", "start"} <= set(keys)
            and value["text"]
            and column not in layout.fields
        ):
            kind = "labels"
        elif keys == ["text"] and isinstance(value["text"], list):
            kind = "textarea"
        elif len(keys) == 1 and keys[0] in ("choices", "taxonomy", *_ONE_VALUE):
            kind = keys[0]
        else:
            return {}
        results.append({"from_name": column, "type": kind, "value": value})
    return _values(results)


def _as_labels(tasks: Sequence[dict[str, list[Any]]], layout: Layout) -> list[Record]:
    """Each task's labels. A field's are lists if its grader takes one, or any task has several."""
    lists = {name for name, is_list in layout.fields.items() if is_list}
    lists |= {name for task in tasks for name, values in task.items() if len(values) > 1}
    return [{n: values if n in lists else values[0] for n, values in t.items()} for t in tasks]


def _labels(task: Record) -> dict[str, list[Any]] | None:
    """Each field's values, or None if nobody has annotated the task."""
    done = [each for each in task["annotations"] if not each.get("was_cancelled")]
    trusted = [each for each in done if each.get("ground_truth")] or done
    versions = [_values(each["result"]) for each in trusted]
    unordered = [{name: sorted(map(to_json, own)) for name, own in v.items()} for v in versions]
    if any(each != unordered[0] for each in unordered):
        raise ValueError(
            "this task's annotations differ. In Label Studio, mark the right one as the ground "
            "truth or delete the others, and export again."
        )
    return versions[0] if versions else None


def _values(results: Any) -> dict[str, list[Any]]:
    if not isinstance(results, list) or not all(isinstance(each, dict) for each in results):
        raise ValueError("an annotation's `result` is no list of objects. Export it as JSON.")
    results = [each for each in results if each.get("type") not in _SHAPES]
    # A region of an image has its label in one result, and its text in another with the same id.
    regions = {r.get("id") for r in results if as_text(r.get("type")).endswith("labels")} - {None}
    texts = {r["id"]: r for r in results if r.get("type") == "textarea" and r.get("id") in regions}
    values: dict[str, list[Any]] = {}
    for result in results:
        kind = as_text(result.get("type"))
        name, value = result.get("from_name"), result.get("value")
        if not isinstance(name, str) or not isinstance(value, dict):
            raise ValueError("a result lacks `from_name` or `value`. Export it as JSON.")
        if texts.get(result.get("id")) is result:
            continue
        if kind.endswith("labels"):
            text = texts.get(result.get("id"), result).get("value", {}).get("text")
            if not text:
                raise ValueError(f"a region of {show(name)} has no text. Transcribe or remove it.")
            for label in _listed(value.get(kind)):
                values.setdefault(as_text(label), []).extend(_listed(text))
        elif kind == "taxonomy":
            paths = (map(as_text, _listed(path)) for path in _listed(value.get(kind)))
            values.setdefault(name, []).extend(map(" > ".join, paths))
        elif kind in ("choices", "textarea", *_ONE_VALUE):
            own = value.get("text" if kind == "textarea" else kind)
            values.setdefault(name, []).extend(_listed(own))
        else:
            raise ValueError(f"{show(name)} is of the type {show(kind)}, not read. Remove it.")
    return {name: own for name, own in values.items() if own}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
