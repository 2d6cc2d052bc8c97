"""The runs of an experiment in LangSmith, Braintrust or pydantic-evals.

A run's `id` may be its own and not its case's, so the case is looked for under other keys too.
"""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from gate.core.errors import GateError
from gate.core.values import MISSING, as_text
from gate.formats.cell_values import embedded
from gate.formats.keys import NumberedRow, Record, find

_CASE_IDS = (
    "reference_example_id",  # LangSmith
    "example_id",
    "origin.id",  # Braintrust
    "dataset_record_id",
    "source_case_name",  # pydantic-evals
    "id",
)


def top_runs(rows: Iterable[NumberedRow], path: Path) -> Iterator[NumberedRow]:
    """The runs, without the steps inside them, such as calls of a model or of a scorer."""
    experiments = set()
    for line, row in rows:
        if row.get("parent_run_id") or embedded(row.get("span_parents")):
            continue
        if experiment := row.get("experiment_id") or row.get("session_id"):
            experiments.add(as_text(experiment))
        if len(experiments) > 1:
            message = "this run is of another experiment than those above. Export one at a time."
            raise GateError(message, path, line)
        has_answer = "output" in row or row.get("outputs") not in (None, "")
        if "inputs" in row and not has_answer and not row.get("error"):
            row = type(row)(row | {"error": row.get("error_message") or "the run has no outputs"})
        yield line, row


def as_output(written: Record, row: Record, ids: Collection[str], keys: Collection[str]) -> Record:
    """A run's row in our shape, with its case's id; or without any, if only its input can tell.

    `keys` are those under which an answer may hold a graded field.
    """
    is_pydantic = "task_duration" in written or "error_message" in written
    paths = (*_CASE_IDS, "name") if is_pydantic else _CASE_IDS
    values: list[Any] = [row.get("id"), *(find(written, path)[1] for path in paths)]
    case_ids = [v for v in values if v is not MISSING and v and as_text(v) in ids]
    row = dict(row)
    if "inputs" in written:
        row.setdefault("input", written["inputs"])
    if case_ids:
        row["id"] = case_ids[0]
    elif "input" in row:
        row.pop("id", None)
    # LangSmith keeps an answer that is no object under `output`.
    if ("outputs" in written or "outputs.output" in written) and "output" not in keys:
        answer = embedded(row.get("output"))
        if isinstance(answer, dict) and answer.keys() == {"output"}:
            row["output"] = answer["output"]
    return row
