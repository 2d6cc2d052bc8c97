"""Grading one shard, and joining them all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.cases import Shard, parse_shard, require_all_shards
from gate.core.errors import GateError, short_list
from gate.core.table import Evaluation, FieldTable, or_missing
from gate.core.values import MISSING, as_text, lookup
from gate.evaluate.baselines import baselines_in_force
from gate.evaluate.evaluator import open_evaluator
from gate.evaluate.gate import Gate
from gate.evaluate.kept_answers import grade_answers
from gate.evaluate.rerun import Measured, first_runs, with_reruns
from gate.formats.results import GradesHeader, read_grades, write_grades
from gate.reports.private import WITHHELD, withheld
from gate.systems.stamps import Origin
from gate.verdict.budgets import refuse_errors
from gate.verdict.slices import expected_classes


class _GradesFile(NamedTuple):
    path: Path
    header: GradesHeader
    runs: Evaluation
    reruns: Evaluation


def grade_shard(
    gate: Gate,
    path: Path,
    shard: Shard,
    files: Sequence[Path],
    repeats: int | None,
    keep: Path | None = None,
) -> int:
    """Write the shard's grades, and return their number."""
    gate.require_graders_as_recorded()
    ids = shard.pick(gate.cases)
    baselines = baselines_in_force(gate).fields
    with open_evaluator(gate, ids, files, repeats, keep) as evaluator:
        measured = with_reruns(evaluator, first_runs(evaluator, ids, repeats), baselines)
    runs, reruns = measured.runs, measured.reruns
    header = GradesHeader(
        format=1,
        shard=str(shard),
        eval_set_sha256=gate.pin,
        graders=_settings(gate),
        repeats=[output.repeat for output in next(iter(runs.outputs.values()))],
        unknown_ids=list(measured.unknown_ids),
        stamp=evaluator.recorded.stamp,
        reruns=reruns.calls if measured.could_rerun else None,
    )
    if gate.is_private:
        runs, reruns = _without_text(gate, runs), _without_text(gate, reruns)
    write_grades(path, replace(header, other_keys=sorted(runs.other_keys)), runs, reruns)
    refuse_errors(measured.errors, gate.config.max_errors)
    return runs.calls


def join_shards(gate: Gate, paths: Sequence[Path]) -> Measured:
    """The shards' grades, as one run of all cases would give them."""
    files = [_GradesFile(path, *read_grades(path)) for path in paths]
    origin = Origin(gate.config.system, gate.root, "Run and grade it again.")
    for file in files:
        origin.admit(file.header.stamp, file.path)
        _require_joinable(gate, file, first=files[0])
    origin.require_same_files()
    headers = [file.header for file in files]
    require_all_shards([parse_shard(header.shard) for header in headers])

    could_rerun = gate.config.confirm and all(header.reruns is not None for header in headers)
    revised = [
        name
        for name, settings in _settings(gate).items()
        if any(header.graders[name] != settings for header in headers)
    ]
    return Measured(
        _joined(gate, [file.runs for file in files], revised),
        _joined(gate, [file.reruns for file in files], revised) if could_rerun else Evaluation(),
        could_rerun=could_rerun,
        shards=len(files),
        unknown_ids=[case_id for header in headers for case_id in header.unknown_ids],
        stamp=origin.admitted,
    )


def _require_joinable(gate: Gate, file: _GradesFile, first: _GradesFile) -> None:
    """Raise GateError unless a shard has just its own cases, graded as this gate grades them."""
    path, header, runs, _ = file
    if header.eval_set_sha256 != gate.pin:
        raise GateError("was graded on another eval set. Grade it again.", path)
    names = _settings(gate) | header.graders
    if other := [name for name in names if not _is_usable(gate, name, header.graders.get(name))]:
        message = f"was graded with another grader for {short_list(other)}. Grade it again."
        raise GateError(message, path)
    if header.repeats != first.header.repeats:
        raise GateError(f"holds other repeats than {first.path}. Run all shards alike.", path)
    ids = parse_shard(header.shard).pick(gate.cases).keys()
    labelled = {name: ids & table.ids for name, table in gate.outline.tables.items()}
    graded = {name: set(table.ids) for name, table in runs.tables.items()}
    if ids != runs.cases.keys() or labelled != graded:
        raise GateError("lacks or repeats some of its cases. Grade it again.", path)


def _is_usable(gate: Gate, name: str, settings: list[dict[str, Any]] | None) -> bool:
    """Whether a field was graded as it is today, or as the lock was and can be graded again."""
    if name not in gate.signatures:
        return False
    if settings == _settings(gate)[name]:
        return True
    recorded = gate.lock.signatures.get(name, []) if gate.lock else []
    has_answers = not (gate.is_private or any(each.whole_output for each in gate.graders[name]))
    has_as_many_checks = bool(recorded) and len(settings or ()) == len(recorded)
    return has_answers and has_as_many_checks and gate.diff.is_revised(name)


def _joined(gate: Gate, parts: Iterable[Evaluation], revised: Iterable[str]) -> Evaluation:
    """The shards' runs in the eval set's order, with the `revised` fields graded again."""
    joined = reduce(Evaluation.followed_by, parts, Evaluation()).select(gate.cases)
    if not joined.cases:
        return joined
    tables = dict(joined.tables)
    if gate.is_private:
        tables = {name: _with_text(gate, name, table) for name, table in tables.items()}
    for name in revised:
        graded = tables[name]
        regraded = grade_answers(gate, name, graded, are_whole=False).tables[name]
        tables[name] = graded.updated(regraded).updated(graded.select(joined.errors))
    return replace(joined, cases={i: gate.cases[i] for i in joined.cases}, tables=tables)


def _with_text(gate: Gate, name: str, table: FieldTable) -> FieldTable:
    """A private shard's table with its labels back, and the answers that the eval set implies."""
    classes = _numbered_classes(gate, name)
    rows = []
    for row in table:
        label = lookup(gate.cases[row.id].expected, name)
        runs = zip(_replaced(list(row.answers or ()), classes), row.grades, strict=True)
        answers = [
            label if answer == WITHHELD and grade.passed else answer for answer, grade in runs
        ]
        rows.append(row._replace(label=label, answers=answers))
    return FieldTable.of(rows, table.unlabelled)


def _without_text(gate: Gate, evaluation: Evaluation) -> Evaluation:
    """The runs of a private shard, with their text withheld.

    An answer that is one of the classes is kept as its number, for precision and recall.
    """
    classes = {name: _numbered_classes(gate, name) for name in evaluation.tables}
    tables = {}
    for name, table in evaluation.tables.items():
        numbers = {as_text(value): number for number, value in classes[name].items()}
        answers = [_replaced(list(runs or ()), numbers) for runs in table.answers]
        tables[name] = replace(table, answers=answers)
    return withheld(replace(evaluation, tables=tables), classes)


def _numbered_classes(gate: Gate, name: str) -> dict[str, Any]:
    """A field's classes, each under a text that means nothing without the eval set."""
    check = gate.config.fields[name].main_check
    labels = (lookup(gate.cases[case_id].expected, name) for case_id in sorted(gate.cases))
    named = (expected_classes(check, label).values() for label in labels if label is not MISSING)
    distinct = {as_text(each): each for values in named for each in values}
    return {f"{WITHHELD} {n}": value for n, value in enumerate(distinct.values())}


def _replaced(answer: Any, by_text: Mapping[str, Any]) -> Any:
    """The answer, or each member of a list, replaced by what `by_text` has for it."""
    if isinstance(answer, list):
        return [_replaced(member, by_text) for member in answer]
    return answer if or_missing(answer) is MISSING else by_text.get(as_text(answer), answer)


def _settings(gate: Gate) -> dict[str, list[dict[str, Any]]]:
    """By field, the settings of its graders."""
    return {
        name: [signature.settings for signature in signatures]
        for name, signatures in gate.signatures.items()
    }
