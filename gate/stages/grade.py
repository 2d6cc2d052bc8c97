"""From outputs to grades."""

from collections.abc import Iterable
from typing import Any

from gate.data import Case, CaseResult, Output
from gate.files.jsonl import structured
from gate.files.outputs import Outputs
from gate.graders.apply import apply_checks
from gate.graders.base import Context, Item, fail, ungraded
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
    waiting: dict[str, list[tuple[CaseResult, Item]]] = {name: [] for name in checks}
    for case in cases:
        expected = expected_values(case, checks)
        for repeat in repeats:
            output = outputs.rows.get((case.id, repeat)) or _absent(case.id, repeat, len(repeats))
            result = CaseResult(
                case.id, repeat, {}, case.input, expected, {}, case.tags, case.critical,
                redact(output.error), output.latency_ms, output.cost,
            )  # fmt: skip
            results.append(result)
            answer = redact(structured(output.output), case)
            if result.error is not None:
                result.grades = dict.fromkeys(expected, ungraded(result.error))
            elif not isinstance(answer, dict):
                reason = f"the output is not a JSON object: {show(answer)}"
                result.grades = dict.fromkeys(expected, fail(reason))
            else:
                result.expected = {}
                for name, value in expected.items():
                    check = checks[name][0]
                    given = answer if check.whole_output else lookup(answer, name)
                    result.expected[name], actual = check.align(value, given)
                    if actual is not MISSING:
                        result.actual[name] = actual
                    waiting[name].append((result, Item(result.expected[name], actual, case)))
    for name, entries in waiting.items():
        grades = apply_checks(checks[name], [item for _, item in entries], context)
        for (result, item), grade in zip(entries, grades, strict=True):
            if grade.reason:
                grade.reason = redact(grade.reason, item.case)
            result.grades[name] = grade
    return results


def expected_values(case: Case, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := lookup(case.expected, name)) is not MISSING}


def _absent(case_id: str, repeat: int, repeats: int) -> Output:
    which = f" for repeat {repeat}" if repeats > 1 else ""
    return Output(case_id, repeat, error=f"the outputs have no row{which}")
