"""Choosing a few cases, and grading them check by check."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from gate.core.cases import Case, Output
from gate.core.errors import GateError, count, did_you_mean
from gate.core.grades import Grade
from gate.core.table import Row
from gate.core.trial import FieldTrial, Step, Trial
from gate.evaluate.evaluator import open_evaluator
from gate.evaluate.gate import Gate
from gate.evaluate.grade import grade
from gate.formats.layout import places_of
from gate.graders.base import Grader
from gate.verdict.change import kept_answers

_MOST_UNCHOSEN = 10  # cases that are tried if none is named


def choose(gate: Gate, ids: Sequence[str], tags: Sequence[str]) -> Mapping[str, Case]:
    """The cases that have any of the ids or tags. With neither, a small eval set whole."""
    cases = gate.cases
    if not (ids or tags):
        if len(cases) > _MOST_UNCHOSEN:
            message = f"has {count(len(cases), 'case')}. Choose with --case, --tag or --failed."
            raise GateError(message, gate.eval_set)
        return cases
    _require_present(gate, "id", ids, cases)
    _require_present(gate, "tag", tags, {tag for case in cases.values() for tag in case.tags})
    tagged = [case.id for case in cases.values() if any(tag in case.tags for tag in tags)]
    return {case_id: cases[case_id] for case_id in (*ids, *tagged)}


def _require_present(gate: Gate, kind: str, names: Sequence[str], present: Collection[str]) -> None:
    for name in names:
        if name not in present:
            hint = (
                did_you_mean(name, present) if present else "No case has any; choose with --case."
            )
            raise GateError(f'has no case with the {kind} "{name}". {hint}', gate.eval_set)


def try_cases(
    gate: Gate, ids: Collection[str], files: Sequence[Path], repeats: int | None
) -> tuple[list[Trial], list[str]]:
    """A trial of each case, and warnings.

    An unreadable lock is only a warning, since it only adds to what is shown.
    """
    with open_evaluator(gate, ids, files, repeats) as evaluator:
        evaluation = evaluator.evaluate(ids, repeats or gate.config.repeats)
    trials = []
    for case_id, outputs in evaluation.outputs.items():
        rows = {name: table.get(case_id) for name, table in evaluation.tables.items()}
        fields = {name: _field_trial(gate, name, row, outputs) for name, row in rows.items() if row}
        trials.append(
            Trial(gate.cases[case_id], outputs, fields, case_id in gate.diff.input_edited)
        )
    warnings = [str(gate.lock_error)] if gate.lock_error else []
    return trials, [*warnings, *evaluator.recorded.warnings]


def _field_trial(gate: Gate, name: str, row: Row, outputs: Sequence[Output]) -> FieldTrial:
    steps = [_steps(gate, name, *run) for run in zip(outputs, row.grades, strict=True)]
    recorded = gate.lock.table(name).get(row.id) if gate.lock else None
    was = kept_answers(name, gate.config.fields[name], recorded) if recorded else None
    return FieldTrial(row, steps, was)


def _steps(gate: Gate, name: str, output: Output, final: Grade) -> list[Step]:
    """How each of a field's checks graded an output. One that was not reached has no grade."""
    steps = []
    for number, check in enumerate(gate.graders[name]):
        threshold = getattr(check, "threshold", None)
        if number == final.check:
            steps.append(Step(check.grader, threshold, final))
        elif final.passed or number < final.check:
            score = None if threshold is None else _score_alone(gate, name, check, output)
            steps.append(Step(check.grader, threshold, Grade(passed=True, score=score)))
        else:
            steps.append(Step(check.grader, threshold, None))
    return steps


def _score_alone(gate: Gate, name: str, check: Grader, output: Output) -> float | None:
    """One check's score for an output. A field's grade keeps only that of the last check."""
    places = places_of(gate.config, gate.cases)
    evaluation = grade(gate.cases, {output.id: [output]}, {name: [check]}, places, gate.context)
    return evaluation.tables[name].grades[0][0].score
