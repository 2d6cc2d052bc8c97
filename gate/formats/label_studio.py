"""The tasks of a Label Studio export, as cases."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from gate.core.errors import GateError
from gate.core.values import as_text, show, to_json
from gate.formats.keys import Record

_ONE_VALUE = ("number", "rating", "datetime")
_SHAPES = ("rectangle", "polygon", "ellipse", "keypoint", "relation")  # places, and no labels


def is_task(row: Record) -> bool:
    annotations = row.get("annotations")
    return (
        isinstance(row.get("data"), dict)
        and isinstance(annotations, list)
        and all(isinstance(each, dict) and "result" in each for each in annotations)
        and row.keys().isdisjoint(("input", "expected"))
    )


def task_rows(
    tasks: Iterable[tuple[int, Record]], path: Path, lists: Collection[str]
) -> Iterator[tuple[int, Record]]:
    """The annotated tasks; or if none is, all of them, without labels.

    A field's labels are lists if it is among `lists`, or if any task has several values for it.
    """
    read = []
    for line, task in tasks:
        try:
            if not is_task(task):
                raise ValueError("this task lacks `data` or `annotations`. Export it as JSON.")
            read.append((line, task, _labels(task)))
        except ValueError as error:
            raise GateError(str(error), path, line) from None
    annotated = [each for each in read if each[2] is not None]
    several = {n for _, _, labels in read for n, values in (labels or {}).items() if values[1:]}
    for line, task, labels in annotated or read:
        expected = {
            name: values if name in several or name in lists else values[0]
            for name, values in (labels or {}).items()
        }
        kept = {key: task[key] for key in ("id", "data", "meta") if key in task}
        yield line, kept | {"input": task["data"], "expected": expected}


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
        kind, name, value = (
            as_text(result.get("type")),
            result.get("from_name"),
            result.get("value"),
        )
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
