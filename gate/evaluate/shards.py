"""Grading one shard, and joining them all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from gate.core.cases import Shard, parse_shard, require_all_shards
from gate.core.errors import GateError, short_list
from gate.core.table import Evaluation, FieldTable, Row, or_missing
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
    ids, baselines = shard.pick(gate.cases), baselines_in_force(gate).fields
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
    """The cases as one run would give them."""
    files = [(path, *read_grades(path)) for path in paths]
    headers, settings = [header for _, header, _, _ in files], _settings(gate)
    origin = Origin(gate.config.system, gate.root, "Run and grade it again.")
    for path, header, runs, _ in files:
        origin.admit(header.stamp, path)
        if header.eval_set_sha256 != gate.pin:
            raise GateError("was graded on another eval set. Grade it again.", path)
        names = settings | header.graders
        if other := [n for n in names if not _is_usable(gate, n, header.graders.get(n))]:
            message = f"was graded with another grader for {short_list(other)}. Grade it again."
            raise GateError(message, path)
        if header.repeats != headers[0].repeats:
            raise GateError(f"holds other repeats than {paths[0]}. Run all shards alike.", path)
        ids = parse_shard(header.shard).pick(gate.cases).keys()
        labelled = {name: ids & table.ids for name, table in gate.outline.tables.items()}
        if ids != runs.cases.keys() or labelled != {n: set(t.ids) for n, t in runs.tables.items()}:
            raise GateError("lacks or repeats some of its cases. Grade it again.", path)
    origin.require_same_files()
    require_all_shards([parse_shard(header.shard) for header in headers])
    could_rerun = gate.config.confirm and all(header.reruns is not None for header in headers)
    revised = [n for n in settings if any(each.graders[n] != settings[n] for each in headers)]
    return Measured(
        _joined(gate, (runs for _, _, runs, _ in files), revised),
        _joined(gate, (reruns for *_, reruns in files if could_rerun), revised),
        could_rerun=could_rerun,
        shards=len(headers),
        unknown_ids=[case_id for header in headers for case_id in header.unknown_ids],
        stamp=origin.admitted,
    )


def _is_usable(gate: Gate, name: str, settings: list[dict[str, Any]] | None) -> bool:
    """Whether a field was graded as it is today, or as the lock was and can be graded again."""
    if name not in gate.signatures:
        return False
    if settings == _settings(gate)[name]:
        return True
    recorded = gate.lock.signatures.get(name, []) if gate.lock else []
    has_answers = not (gate.is_private or any(each.whole_output for each in gate.graders[name]))
    is_alike = len(settings or ()) == len(recorded) > 0
    return has_answers and is_alike and gate.diff.is_revised(name)


def _joined(gate: Gate, parts: Iterable[Evaluation], revised: Iterable[str]) -> Evaluation:
    """In the eval set's order, with a private shard's text back, and `revised` graded again."""

    def with_text(row: Row, name: str, classes: Mapping[str, Any]) -> Row:
        label = lookup(gate.cases[row.id].expected, name)
        runs = zip(_replaced(list(row.answers or ()), classes), row.grades, strict=True)
        answers = [label if x == WITHHELD and grade.passed else x for x, grade in runs]
        return row._replace(label=label, answers=answers)

    joined = reduce(Evaluation.followed_by, parts, Evaluation()).select(gate.cases)
    tables = dict(joined.tables)
    for name, table in tables.items() if gate.is_private else ():
        classes = _numbered_classes(gate, name)
        rows = (with_text(row, name, classes) for row in table)
        tables[name] = FieldTable.of(rows, table.unlabelled)
    for name in revised if joined.cases else ():
        graded = tables[name]
        regraded = grade_answers(gate, name, graded, are_whole=False).tables[name]
        tables[name] = graded.updated(regraded).updated(graded.select(joined.errors))
    return replace(joined, cases={i: gate.cases[i] for i in joined.cases}, tables=tables)


def _without_text(gate: Gate, evaluation: Evaluation) -> Evaluation:
    """An answer that is one of the classes is kept as its number, for precision and recall."""
    classes = {name: _numbered_classes(gate, name) for name in evaluation.tables}
    tables = {}
    for name, table in evaluation.tables.items():
        numbers = {as_text(value): number for number, value in classes[name].items()}
        answers = [_replaced(list(own or ()), numbers) for own in table.answers]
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
    if isinstance(answer, list):
        return [_replaced(member, by_text) for member in answer]
    return answer if or_missing(answer) is MISSING else by_text.get(as_text(answer), answer)


def _settings(gate: Gate) -> dict[str, list[dict[str, Any]]]:
    return {name: [each.settings for each in own] for name, own in gate.signatures.items()}
