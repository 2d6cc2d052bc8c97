"""Labels worth a second look: every run gives one answer, and that answer fails."""

from collections.abc import Sequence
from typing import Any

from gate.config.schema import FieldRule
from gate.core.grades import Run
from gate.core.lock import FieldRecord, Lock
from gate.core.values import MISSING, digest, identity
from gate.verdict.before import kept_answers
from gate.verdict.column import Column


def suspect_labels(column: Column, lock: Lock | None = None) -> list[str]:
    """The lock's answers count as further runs."""
    found, failing = [], column.failing
    for case in (case for case in column.cases if case.id in failing):
        runs = (*case.runs, *case.reruns)
        answers = [_rejected(column, run) for run in runs]
        if lock and column.recorded:
            record = lock.cases[case.id].fields[column.name]
            if 1 in record.passes:
                continue
            answers += _recorded(column, record)
        if len(answers) > 1 and _agree(answers):
            found.append(case.id)
    return found


def suspects_on_record(name: str, rule: FieldRule, lock: Lock) -> list[str]:
    """From the lock's own repeats, if it keeps their answers."""
    if rule.main_check.whole_output:
        return []
    column, found = Column(name, rule, (), {}, {}), []
    for case_id, credits in lock.passes(name).items():
        if len(credits) > 1 and 1 not in credits:
            record = lock.cases[case_id].fields[name]
            answers = _recorded(column, record)
            if _agree(answers) and digest(answers[0]) != record.expected:
                found.append(case_id)
    return found


def _rejected(column: Column, run: Run) -> Any:
    """The run's answer if it was held against the label and failed; else MISSING."""
    grade = run.grades[column.name]
    if grade.passed or grade.score is None or column.rule.checks[grade.check].whole_output:
        return MISSING
    return run.actual.get(column.name, MISSING)


def _recorded(column: Column, record: FieldRecord) -> list[Any]:
    if record.answers is None:
        return []
    answers = kept_answers(column, record) or []
    has_gaps = any(isinstance(run, str) for run in record.answers.runs or ())
    return [MISSING] if has_gaps or len(answers) < len(record.answers.distinct) else answers


def _agree(answers: Sequence[Any]) -> bool:
    return len(set(map(identity, answers))) == 1 and answers[0] is not MISSING
