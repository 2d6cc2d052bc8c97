"""From outputs to grades."""

from collections.abc import Iterable
from typing import Any

from gate.data import Case, CaseResult, Output
from gate.files.jsonl import structured
from gate.files.outputs import Outputs
from gate.graders.apply import apply_checks
from gate.graders.base import PASS, Context, Item, fail, ungraded
from gate.redact import redactor
from gate.stages.pins import Checks
from gate.values import MISSING, lookup, show


def grade_outputs(
    cases: Iterable[Case], outputs: Outputs, checks: Checks, context: Context
) -> list[CaseResult]:
    """A result for every case and repeat, whether or not it has an output."""
    redact = redactor()
    repeats = outputs.repeats
    results = []
    answered: list[tuple[Case, CaseResult, dict[str, Any]]] = []
    for case in cases:
        for repeat in repeats:
            output = outputs.rows.get((case.id, repeat)) or _absent(case.id, repeat, len(repeats))
            result = CaseResult(
                case.id, repeat, {}, case.input, {}, {}, case.tags, case.critical,
                output.error and redact(output.error), output.latency_ms, output.cost,
            )  # fmt: skip
            results.append(result)
            answer = redact(structured(output.output), case)
            if result.error is None and isinstance(answer, dict):
                answered.append((case, result, answer))
                continue
            grade = fail(f"the output is not a JSON object: {show(answer)}")
            result.expected = expected_values(case, checks)
            result.grades = dict.fromkeys(
                result.expected, grade if result.error is None else ungraded(result.error)
            )
    for name, graders in checks.items():
        align, whole_output = graders[0].align, graders[0].whole_output
        items, owners = [], []
        is_exact = all(grader.categorical for grader in graders)
        for case, result, answer in answered:
            # Most answers are the very text expected, and need none of the steps below.
            if (
                is_exact
                and type(text := answer.get(name)) is str
                and text == case.expected.get(name)
            ):
                result.expected[name] = result.actual[name] = text
                result.grades[name] = PASS
                continue
            if (expected := lookup(case.expected, name)) is not MISSING:
                expected, actual = align(expected, answer if whole_output else lookup(answer, name))
                result.expected[name] = expected
                if actual is not MISSING:
                    result.actual[name] = actual
                items.append(Item(expected, actual, case))
                owners.append(result)
        grades = apply_checks(graders, items, context)
        for result, item, grade in zip(owners, items, grades, strict=True):
            if grade.reason:
                grade.reason = redact(grade.reason, item.case)
            result.grades[name] = grade
    return results


def expected_values(case: Case, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := lookup(case.expected, name)) is not MISSING}


def _absent(case_id: str, repeat: int, repeats: int) -> Output:
    which = f" for repeat {repeat}" if repeats > 1 else ""
    return Output(case_id, repeat, error=f"the outputs have no row{which}")
