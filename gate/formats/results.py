"""Graded runs as JSON: the result of a check, the grades of a shard, and a comparison."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from gate.core.cases import Case, Output, Stamp
from gate.core.comparison import ComparedRun, Comparison
from gate.core.errors import GateError, Problem
from gate.core.grades import Grade
from gate.core.result import (
    BaseCheck,
    Budget,
    FieldResult,
    Finding,
    Result,
    Verdict,
    as_errors,
    base_finding,
    budget_finding,
    note,
    warning,
)
from gate.core.table import UNREADABLE, Evaluation, FieldTable, or_missing
from gate.core.values import MISSING, to_json
from gate.graders.apply import LACKS_FIELD
from gate.runtime.disk import read_text, write_atomic

_EVALUATIONS = {"runs", "reruns", "controls"}
_STORED_UNCHANGED = {each.name for each in fields(Result)} - {"findings", "checks", *_EVALUATIONS}
_COMPARED_KEYS = (
    "accuracy", "correct", "total",
    "change", "interval", "paired_p_value", "newly_failing", "fixed", "flaky",
)  # fmt: skip


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass(slots=True)
class RunRow:
    """One run of one case. A field that the output lacked is absent from `actual`."""

    id: str
    repeat: int
    grades: dict[str, Grade]
    input: Any = None
    expected: dict[str, Any] = field(default_factory=dict)
    actual: dict[str, Any] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    critical: bool = False
    error: str | None = None
    latency_ms: float | None = None
    cost: float | None = None
    unlabelled: tuple[str, ...] = ()  # the fields that it answers, and the case has no label for


@dataclass(kw_only=True)
class _StoredResult:
    """The keys of a result's file, in their order."""

    format: Literal[1] = 1
    verdict: Verdict
    fields: dict[str, FieldResult] = field(default_factory=dict)
    budgets: dict[str, Budget] = field(default_factory=dict)
    base: BaseCheck | None = None
    rules: list[Finding] = field(default_factory=list)  # those without a key of their own
    errors: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    config: str = "thresholds.yaml"
    command: str = "gate check"
    commit: str | None = None
    eval_set_sha256: str | None = None
    case_count: int = 0
    repeats: int = 1
    confirmed: bool = False
    mask_emails: bool = True
    version: str = ""
    calls: int | None = None
    cost: float | None = None
    private: bool = False
    is_from_system: bool = False
    untested: str | None = None
    reruns: list[RunRow] = field(default_factory=list)
    controls: list[RunRow] = field(default_factory=list)
    cases: list[RunRow] = field(default_factory=list)  # last, so that rows can be streamed


@dataclass(kw_only=True)
class GradesHeader:
    """The first line of a file of `gate grade`: what was graded, and how."""

    format: Literal[1]
    shard: str
    eval_set_sha256: str
    graders: dict[str, list[dict[str, Any]]]
    repeats: list[int]
    unknown_ids: list[str]
    other_keys: list[str] = field(default_factory=list)
    stamp: Stamp | None = None
    reruns: int | None = None  # how many of the rows are reruns; None if none could be made


def format_result(result: Result) -> Iterator[bytes]:
    """The result as JSON. It comes in chunks, since every run repeats its case's input."""
    stored = _StoredResult(
        verdict=result.verdict,
        budgets={f.name: f.detail for f in result.rulings if isinstance(f.detail, Budget)},
        base=result.base,
        rules=[finding for finding in result.rulings if finding.detail is None],
        errors=result.errors,
        warnings=result.warnings,
        notes=result.notes,
        reruns=list(_as_rows(result.reruns)),
        controls=list(_as_rows(result.controls)),
        **_unchanged_parts(result),
    )
    unused = None if stored.rules else {"rules"}
    # Leave `cases`, the last key, open for its rows.
    yield _adapter(_StoredResult).dump_json(stored, exclude=unused).removesuffix(b"]}")
    for number, row in enumerate(map(_adapter(RunRow).dump_json, _as_rows(result.runs))):
        yield b"," + row if number else row
    yield b"]}\n"


def read_result(path: Path) -> Result:
    """The result that `gate check --json` wrote."""
    try:
        stored = _adapter(_StoredResult).validate_json(read_text(path))
        runs = _from_rows(stored.cases)
        reruns = _from_rows(stored.reruns)
        controls = _from_rows(stored.controls)
        _require_same_fields(runs, reruns)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its start"
        if where == "format":
            raise GateError("is a result from a newer Fieldgate. Upgrade.", path) from None
        raise _not_a_result(path, where) from None
    except ValueError:
        raise _not_a_result(path, "cases") from None
    findings = [
        *as_errors(stored.errors),
        *(budget_finding(name, budget) for name, budget in stored.budgets.items()),
        *stored.rules,
        *map(warning, stored.warnings),
        *map(note, stored.notes),
    ]
    if stored.base:
        findings.append(base_finding(stored.base))
    result = Result(
        findings=findings, runs=runs, reruns=reruns, controls=controls, **_unchanged_parts(stored)
    )
    if result.verdict != stored.verdict:
        raise _not_a_result(path, "verdict")
    return result


def write_grades(path: Path, header: GradesHeader, runs: Evaluation, reruns: Evaluation) -> None:
    """Write the file of `gate grade`: the header, then a line for each run and each rerun."""
    rows = map(_adapter(RunRow).dump_json, chain(_as_rows(runs), _as_rows(reruns)))
    lines = chain([_adapter(GradesHeader).dump_json(header)], rows)
    write_atomic(path, (line + b"\n" for line in lines))


def read_grades(path: Path) -> tuple[GradesHeader, Evaluation, Evaluation]:
    """The header, the runs and the reruns."""
    first, *rest = read_text(path).strip().split("\n")
    try:
        header = _adapter(GradesHeader).validate_json(first)
        rows = list(map(_adapter(RunRow).validate_json, rest))
        first_runs = set(header.repeats)
        later = [row for row in rows if row.repeat not in first_runs]
        if len(later) != (header.reruns or 0):
            raise ValueError(path)
        runs = _from_rows((row for row in rows if row.repeat in first_runs), header.graders)
        reruns = _from_rows(later, header.graders)
        _require_same_fields(runs, reruns)
    except ValueError:
        message = "is not a whole file from this version of `gate grade`. Grade that shard again."
        raise GateError(message, path) from None
    for outputs in runs.outputs.values():
        if [output.repeat for output in outputs] != header.repeats:
            raise GateError("lacks or repeats some of its cases. Grade it again.", path)
    return header, replace(runs, other_keys=frozenset(header.other_keys)), reruns


def format_comparison(comparison: Comparison) -> str:
    """The comparison as the JSON of `gate compare --json`."""
    stored = {
        "format": 1,
        "version": comparison.version,
        "eval_set_sha256": comparison.eval_set_sha256,
        "case_count": comparison.case_count,
        "runs": list(map(_stored_run, comparison.runs)),
        "suspect_labels": list(map(asdict, comparison.suspect_labels)),
        "warnings": comparison.warnings,
    }
    return to_json(stored) + "\n"


def _stored_run(run: ComparedRun) -> dict[str, Any]:
    return {
        "name": run.name,
        "file": run.file,
        "repeats": run.repeats,
        "unanswered": run.unanswered,
        **asdict(run.usage),
        "fields": {
            name: {key: getattr(field, key) for key in _COMPARED_KEYS}
            for name, field in run.fields.items()
        },
    }


def _unchanged_parts(source: Result | _StoredResult) -> dict[str, Any]:
    return {name: getattr(source, name) for name in _STORED_UNCHANGED}


def _not_a_result(path: Path, where: str) -> GateError:
    return GateError(f"is not a result of `gate check --json` (see {where}).", path)


def _as_rows(evaluation: Evaluation) -> Iterator[RunRow]:
    tables = evaluation.tables.items()
    for case in evaluation.cases.values():
        graded = [(name, t, t.positions[case.id]) for name, t in tables if case.id in t.positions]
        expected = {name: table.labels[at] for name, table, at in graded}
        unlabelled = [(n, t.unlabelled[case.id]) for n, t in tables if case.id in t.unlabelled]
        for run, output in enumerate(evaluation.outputs[case.id]):
            answers = ((name, (table.answers[at] or ())[run]) for name, table, at in graded)
            yield RunRow(
                id=case.id,
                repeat=output.repeat,
                grades={name: table.grades[at][run] for name, table, at in graded},
                input=case.input,
                expected=expected,
                actual={name: value for name, value in answers if or_missing(value) is not MISSING},
                tags=case.tags,
                critical=case.critical,
                error=output.error,
                latency_ms=output.latency_ms,
                cost=output.cost,
                unlabelled=tuple(name for name, is_answered in unlabelled if is_answered[run]),
            )


def _from_rows(rows: Iterable[RunRow], names: Iterable[str] = ()) -> Evaluation:
    """The rows as an evaluation, with a table for each graded field and each of `names`.

    Raises ValueError if the runs of a case grade different fields.
    """
    by_case: dict[str, list[RunRow]] = defaultdict(list)
    for row in rows:
        by_case[row.id].append(row)
        if row.grades.keys() != by_case[row.id][0].grades.keys():
            raise ValueError(row.id)
    cases, outputs = {}, {}
    for case_id, runs in by_case.items():
        first = runs[0]
        cases[case_id] = Case(case_id, first.input, first.expected, first.tags, first.critical)
        outputs[case_id] = [
            Output(r.id, r.repeat, MISSING, r.error, r.latency_ms, r.cost) for r in runs
        ]
    all_names = dict.fromkeys(chain(names, *(runs[0].grades for runs in by_case.values())))
    return Evaluation(cases, outputs, {name: _table(name, by_case) for name in all_names})


def _table(name: str, by_case: dict[str, list[RunRow]]) -> FieldTable:
    graded = {case_id: runs for case_id, runs in by_case.items() if name in runs[0].grades}
    rows = [row for runs in graded.values() for row in runs]
    table = FieldTable.of_runs(
        {case_id: len(runs) for case_id, runs in graded.items()},
        [row.expected.get(name) for row in rows],
        [
            row.actual.get(name, MISSING if row.grades[name].reason == LACKS_FIELD else UNREADABLE)
            for row in rows
        ],
        [row.grades[name] for row in rows],
    )
    unlabelled = {
        case_id: tuple(int(name in row.unlabelled) for row in runs)
        for case_id, runs in by_case.items()
        if case_id not in graded
    }
    return replace(table, unlabelled=unlabelled)


def _require_same_fields(runs: Evaluation, reruns: Evaluation) -> None:
    """Raise ValueError if the reruns grade other fields than their cases' first runs."""
    for name in {*runs.tables, *reruns.tables}:
        first, later = runs.table(name), reruns.table(name)
        if any((case_id in first) != (case_id in later) for case_id in reruns.cases):
            raise ValueError(name)
