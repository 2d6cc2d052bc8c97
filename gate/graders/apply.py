"""Running a field's checks over its items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gate.core.grades import Grade
from gate.core.values import MISSING
from gate.graders.base import PASS, Context, Grader, Item, fail, is_blank, mismatch
from gate.graders.schema import Schema

LACKS_FIELD = "the output lacks this field"


def apply_checks(
    checks: Sequence[Grader], items: Sequence[Item], context: Context, outputs: Sequence[Any] = ()
) -> list[Grade]:
    """Each item goes through the checks in order, and stops at the first that it fails.

    `outputs` are the whole outputs that the items are from. Without them, as when a grader is
    tuned on bare answers, a list's checks of the whole output are passed over.
    """
    grades = [PASS] * len(items)
    passing = list(range(len(items)))
    for number, check in enumerate(checks):
        reads_output = len(checks) > 1 and isinstance(check, Schema) and check.reads_output(context)
        if reads_output and not outputs:
            continue
        batch = []
        for index in passing:
            expected, actual, _ = items[index]
            are_texts = (
                type(expected) is type(actual) is str and expected.strip() and actual.strip()
            )
            if are_texts or reads_output or (check.whole_output and actual is not MISSING):
                batch.append(index)
            elif grade := grade_blanks(actual, check.acceptable(expected)):
                grade = check.explain_blank(grade, items[index])
                grades[index] = (
                    replace(grade, check=number) if number and not grade.passed else grade
                )
            else:
                batch.append(index)
        given = [items[n]._replace(actual=outputs[n]) if reads_output else items[n] for n in batch]
        found = check.grade(given, context) if batch else []
        if len(checks) > 1:
            # Later checks never see a failed answer, so it has earned no part of the credit.
            is_last = number == len(checks) - 1
            found = [
                replace(g, check=number, partial=g.partial if is_last else None) for g in found
            ]
        for index, grade in zip(batch, found, strict=True):
            grades[index] = _with_counts(grade, grades[index]) if number else grade
        passing = [index for index in passing if grades[index].passed]
    return grades


def _with_counts(grade: Grade, earlier: Grade) -> Grade:
    """The grade, with the members and leaves that an earlier check counted if it has none."""
    if grade.members or not earlier.members:
        return grade
    return replace(
        grade, members=earlier.members, leaves=earlier.leaves, faulty_paths=earlier.faulty_paths
    )


def grade_blanks(actual: Any, answers: list[Any]) -> Grade | None:
    """The rule every grader shares: missing is wrong; null, "", [] and {} match only themselves."""
    if actual is MISSING:
        return fail(LACKS_FIELD)
    if is_blank(actual):
        matched = any(is_blank(answer) and _kind(answer) is _kind(actual) for answer in answers)
        return PASS if matched else fail(mismatch(actual, answers))
    return fail(mismatch(actual, answers)) if all(map(is_blank, answers)) else None


def _kind(blank: Any) -> type:
    return str if isinstance(blank, str) else type(blank)
