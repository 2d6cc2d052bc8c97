"""Keeping answers in the lock, and grading them again under other labels and graders."""

from collections.abc import Iterable, Sequence
from typing import Any

from gate.core.answers import UNREADABLE, Answers
from gate.core.cases import Case, Output, Outputs
from gate.core.grades import GradedCase
from gate.core.inputs import has_input
from gate.core.lock import FieldRecord, Lock
from gate.core.values import MISSING, lookup
from gate.graders.base import Grader
from gate.graders.registry import grader_class
from gate.normalize.replies import structured
from gate.runtime.secrets import Redactor
from gate.stages.grade import grade_outputs
from gate.stages.pins import Checks
from gate.stages.project import Project


def answers_to_keep(
    case: Case, outputs: Sequence[Output], checks: Checks, project: Project, redact: Redactor
) -> dict[str, Answers]:
    """By field. One whose checks read the whole output keeps that."""
    wholes = [redact(structured(each.output), case) for each in outputs]

    def given(name: str) -> list[Any]:
        path = project.config.fields[name].source or name
        is_whole = _reads_whole(checks[name])
        return [
            (each if is_whole else lookup(each, path)) if isinstance(each, dict) else UNREADABLE
            for each in wholes
        ]

    return {name: Answers.of(given(name)) for name in checks}


def _reads_whole(checks: Iterable[Grader]) -> bool:
    return any(check.whole_output for check in checks)


def kept_record(lock: Lock, case: Case, name: str) -> FieldRecord | None:
    """If it holds answers to the case's present input."""
    record = lock.cases.get(case.id)
    found = record.fields.get(name) if record and has_input(case, record.input) else None
    return found if found and found.answers else None


def kept_whole(lock: Lock, name: str) -> bool:
    return any(grader_class(each.settings).whole_output for each in lock.signatures[name])


def can_regrade(project: Project, lock: Lock, checks: Checks, name: str) -> bool:
    """Whether what was kept is all that the field's checks would read today."""
    if name not in lock.signatures:
        return False
    is_same_place = lock.sources.get(name, name) == (project.config.fields[name].source or name)
    return kept_whole(lock, name) or (is_same_place and not _reads_whole(checks[name]))


def regrade(
    project: Project, lock: Lock, checks: Checks, name: str
) -> tuple[list[GradedCase], Outputs]:
    """One field of today's cases, as far as `lock` has answers to them. No system is called."""
    if not can_regrade(project, lock, checks, name):
        return [], Outputs({})
    place, is_whole = project.config.places[name], kept_whole(lock, name)

    def output(answer: Any) -> Any:
        if answer is UNREADABLE:
            return ""
        return answer if is_whole else {} if answer is MISSING else {place.path: answer}

    by_case = {}
    for case in project.cases.values():
        record = kept_record(lock, case, name)
        if record and record.answers and lookup(case.expected, name) is not MISSING:
            answers = enumerate(record.answers.by_run(len(record.passes)))
            by_case[case.id] = [Output(case.id, n, output(each)) for n, each in answers]
    cases = [project.cases[case_id] for case_id in by_case]
    outputs = Outputs(by_case, places={name: place})
    return grade_outputs(cases, outputs, {name: checks[name]}, project.context), outputs
