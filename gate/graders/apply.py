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
    """A grade for each item, which goes through the checks in order until it fails one.

    `outputs` are the whole outputs that the items are from. Without them, as when a grader is
    tuned on bare answers, a list's checks of the whole output are passed over.
    """
    grades = [PASS] * len(items)
    passing = list(range(len(items)))
    for number, check in enumerate(checks):
        if len(checks) > 1 and isinstance(check, Schema) and check.reads_output(context):
            if not outputs:
                continue
            batch = {index: items[index]._replace(actual=outputs[index]) for index in passing}
        else:
            batch = {}
            for index in passing:
                grade = _grade_if_blank(check, items[index])
                if grade is None:
                    batch[index] = items[index]
                elif number and not grade.passed:
                    grades[index] = replace(grade, check=number)
                else:
                    grades[index] = grade
        new_grades = check.grade(list(batch.values()), context) if batch else []
        for index, grade in zip(batch, new_grades, strict=True):
            if len(checks) > 1:
                grade = _as_one_of_several(grade, number, len(checks), grades[index])
            grades[index] = grade
        passing = [index for index in passing if grades[index].passed]
    return grades


def _as_one_of_several(grade: Grade, number: int, checks: int, earlier: Grade) -> Grade:
    """A check's grade as the field's. It keeps an earlier check's counts if it has none."""
    # Later checks never see a failed answer, so it has earned no part of the credit.
    partial = grade.partial if number == checks - 1 else None
    grade = replace(grade, check=number, partial=partial)
    if grade.members or not earlier.members:
        return grade
    return replace(
        grade, members=earlier.members, leaves=earlier.leaves, faulty_paths=earlier.faulty_paths
    )


def _grade_if_blank(check: Grader, item: Item) -> Grade | None:
    """The grade that the rule on blanks gives, or None if the item is for the check to grade."""
    expected, actual, _ = item
    if type(expected) is type(actual) is str and expected.strip() and actual.strip():
        return None  # the usual case, which must be quick
    if check.whole_output and actual is not MISSING:
        return None
    grade = _compare_blanks(actual, check.acceptable(expected))
    return check.explain_blank(grade, item) if grade else None


def _compare_blanks(actual: Any, answers: list[Any]) -> Grade | None:
    """The rule every grader shares: missing is wrong; null, "", [] and {} match only themselves."""
    if actual is MISSING:
        return fail(LACKS_FIELD)
    if is_blank(actual):
        matched = any(is_blank(answer) and _kind(answer) is _kind(actual) for answer in answers)
        return PASS if matched else fail(mismatch(actual, answers))
    return fail(mismatch(actual, answers)) if all(map(is_blank, answers)) else None


def _kind(blank: Any) -> type:
    return str if isinstance(blank, str) else type(blank)
