"""One graded answer, as the page's script shows it."""

from typing import Any, Literal, NotRequired, TypedDict

from gate.core.grades import Fault, Grade
from gate.core.values import MISSING, as_text, score_text, to_json
from gate.graders.base import Grader, is_blank
from gate.normalize.highlight import Marked, with_part
from gate.reports.page.records import Lines, lines_of
from gate.reports.view.cases import NOTHING, beyond_the_values

Outcome = Literal["passed", "failed", "ungraded"]


class ShownFault(TypedDict):
    kind: str
    clause: str
    evidence: str


class Answer(TypedDict):
    outcome: Outcome
    got: NotRequired[Marked]  # absent if it is the first acceptable answer, letter for letter
    nearest: NotRequired[int]  # which acceptable answer it is held against
    wanted: NotRequired[Marked]  # that one, if a part of it is marked
    score: NotRequired[str]
    threshold: NotRequired[float]
    reason: NotRequired[str]
    fault: NotRequired[ShownFault]
    lines: NotRequired[Lines]


def display(value: Any) -> str:
    if value is MISSING:
        return NOTHING
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        return "[" + ",\n ".join(map(to_json, value)) + "]"
    return to_json(value) if is_blank(value) else as_text(value)


def outcome_of(grade: Grade) -> Outcome:
    return "ungraded" if grade.score is None else "passed" if grade.passed else "failed"


def describe(grade: Grade, check: Grader, acceptable: list[Any], actual: Any) -> Answer:
    """`check` is the one that gave the grade."""
    answer = Answer(outcome=outcome_of(grade))
    if (got := display(actual)) != display(acceptable[0]):
        answer["got"] = [got]
    if grade.score is not None and check.graded_score:
        threshold = getattr(check, "threshold", None)
        answer["score"] = score_text(grade.score, threshold or 1)
        if threshold is not None:
            answer["threshold"] = threshold
    if grade.records and (lines := lines_of(grade, check, acceptable, actual)):
        answer["lines"] = lines
        answer["nearest"] = grade.paired.answer if grade.paired else 0
        return answer
    if grade.fault and grade.fault.clause:
        _mark_fault(answer, grade.fault, acceptable, got)
    elif answer["outcome"] == "failed" and actual is not MISSING:
        if is_blank(actual) or all(map(is_blank, acceptable)):
            answer["got"] = ["", got]
        else:
            _mark_differences(answer, check, acceptable, actual)
    if reason := beyond_the_values(grade.reason, display(acceptable[0]), got):
        answer["reason"] = reason
    return answer


def _mark_fault(answer: Answer, fault: Fault, acceptable: list[Any], got: str) -> None:
    answer["fault"] = ShownFault(kind=fault.kind, clause=fault.clause, evidence=fault.nearest)
    if fault.kind != "omission":
        answer["got"] = with_part(got, fault.clause)
    elif fault.clause in acceptable:
        answer["nearest"] = acceptable.index(fault.clause)


def _mark_differences(answer: Answer, check: Grader, acceptable: list[Any], actual: Any) -> None:
    found = {
        place: contrast
        for place, each in enumerate(acceptable)
        if not is_blank(each) and (contrast := check.contrast(each, actual))
    }
    if found:
        answer["nearest"] = nearest = min(found, key=lambda place: found[place].size)
        answer["wanted"], answer["got"] = found[nearest]
