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
from gate.verdict.change import kept_answers

_MOST_UNCHOSEN = 10


def choose(gate: Gate, ids: Sequence[str], tags: Sequence[str]) -> Mapping[str, Case]:
    """The cases that have any of the ids or tags. With neither, a small eval set whole."""
    cases = gate.cases
    if not (ids or tags):
        if len(cases) > _MOST_UNCHOSEN:
            message = f"has {count(len(cases), 'case')}. Choose with --case, --tag or --failed."
            raise GateError(message, gate.eval_set)
        return cases
    _require_known(gate, "id", ids, cases)
    _require_known(gate, "tag", tags, {tag for case in cases.values() for tag in case.tags})
    tagged = [case.id for case in cases.values() if any(tag in case.tags for tag in tags)]
    return {case_id: cases[case_id] for case_id in (*ids, *tagged)}


def _require_known(gate: Gate, kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) if known else "No case has any; choose with --case."
            raise GateError(f'has no case with the {kind} "{name}". {hint}', gate.eval_set)


def try_cases(
    gate: Gate, ids: Collection[str], files: Sequence[Path], repeats: int | None
) -> tuple[list[Trial], list[str]]:
    """The trials, and warnings. The lock only adds to what is shown, so it may be unreadable."""
    with open_evaluator(gate, ids, files, repeats) as evaluator:
        evaluation = evaluator.evaluate(ids, repeats or gate.config.repeats)
    trials = []
    for case_id, outputs in evaluation.outputs.items():
        rows = {name: table.get(case_id) for name, table in evaluation.tables.items()}
        fields = {name: _field(gate, name, row, outputs) for name, row in rows.items() if row}
        trials.append(
            Trial(gate.cases[case_id], outputs, fields, case_id in gate.diff.input_edited)
        )
    warnings = [str(gate.lock_error)] if gate.lock_error else []
    return trials, [*warnings, *evaluator.recorded.warnings]


def _field(gate: Gate, name: str, row: Row, outputs: Sequence[Output]) -> FieldTrial:
    steps = [_steps(gate, name, *run) for run in zip(outputs, row.grades, strict=True)]
    recorded = gate.lock.table(name).get(row.id) if gate.lock else None
    was = kept_answers(name, gate.config.fields[name], recorded) if recorded else None
    return FieldTrial(row, steps, was)


def _steps(gate: Gate, name: str, output: Output, final: Grade) -> list[Step]:
    steps = []
    for number, check in enumerate(gate.graders[name]):
        threshold, own = getattr(check, "threshold", None), None
        if number == final.check:
            own = final
        elif final.passed or number < final.check:
            own = Grade(passed=True, score=None)
            if threshold is not None:  # a grade keeps only the last check's score
                outputs, places = {output.id: [output]}, places_of(gate.config, gate.cases)
                alone = grade(gate.cases, outputs, {name: [check]}, places, gate.context)
                own = Grade(passed=True, score=alone.tables[name].grades[0][0].score)
        steps.append(Step(check.grader, threshold, own))
    return steps
