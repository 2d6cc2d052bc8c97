"""Running a field's checks over its items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gate.data import Grade
from gate.graders.base import PASS, Context, Grader, Item, fail, is_blank, mismatch
from gate.values import MISSING


def apply_checks(checks: Sequence[Grader], items: Sequence[Item], context: Context) -> list[Grade]:
    """Each item goes through the checks in order, and stops at the first that it fails."""
    grades = [PASS] * len(items)
    standing = list(range(len(items)))
    for number, check in enumerate(checks):
        batch = []
        for index in standing:
            expected, actual, _ = items[index]
            if not check.whole_output and (
                grade := grade_blanks(actual, check.acceptable(expected))
            ):
                grades[index] = check.explain_blank(grade, items[index])
            else:
                batch.append(index)
        found = check.grade([items[index] for index in batch], context) if batch else []
        for index, grade in zip(batch, found, strict=True):
            # Later checks never saw this answer, so it has earned no part of the credit.
            cut_short = grade.partial is not None and check is not checks[-1]
            grade = replace(grade, partial=None) if cut_short else grade
            grades[index] = replace(grade, check=number) if number else grade
        standing = [index for index in standing if grades[index].passed]
    return grades


def grade_blanks(actual: Any, answers: list[Any]) -> Grade | None:
    """The rule every grader shares: missing is wrong; null, "", [] and {} match only themselves."""
    if actual is MISSING:
        return fail("the output lacks this field")
    if is_blank(actual):
        matched = any(is_blank(answer) and _kind(answer) is _kind(actual) for answer in answers)
        return PASS if matched else fail(mismatch(actual, answers))
    return fail(mismatch(actual, answers)) if all(map(is_blank, answers)) else None


def _kind(blank: Any) -> type:
    return str if isinstance(blank, str) else type(blank)
