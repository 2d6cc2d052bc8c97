"""The verdict on a graded run."""

from collections.abc import Sequence

from gate.config import Config
from gate.data import CaseResult, Result
from gate.errors import GateError, Problem, count, some
from gate.lock import Lock
from gate.values import shorten
from gate.verdict.budgets import judge_budgets
from gate.verdict.fields import judge_fields


def decide(config: Config, results: Sequence[CaseResult], lock: Lock | None) -> Result:
    result = Result(verdict="pass", cases=list(results))
    try:
        unanswered = refuse_errors(results, config.max_errors)
        result.budgets = judge_budgets(config.budgets, results)
    except GateError as error:
        result.verdict, result.errors = "error", error.problems
        return result
    if unanswered:
        result.warnings.append(
            f"{count(len(unanswered), 'case')} with an error counted as failed, within "
            f"`max_errors`: {some(unanswered)}."
        )
    result.fields = judge_fields(config.fields, results, lock)
    if idle := [name for name, f in result.fields.items() if f.baseline == 0 and not f.accuracy]:
        result.warnings.append(f"No answer is right for {some(idle)}, so nothing is guarded there.")
    if result.regressed_fields or result.exceeded_budgets:
        result.verdict = "regression"
    return result


def refuse_errors(results: Sequence[CaseResult], max_errors: int) -> dict[str, str]:
    """The cases with errors, if `max_errors` allows so many."""
    if len(errors := errors_by_case(results)) > max_errors:
        remedy = f"`max_errors` allows {max_errors}. Fix the causes below, or raise it."
        raise GateError.of(explain_errors(errors, remedy))
    return errors


def errors_by_case(results: Sequence[CaseResult]) -> dict[str, str]:
    errors = {}
    for result in results:
        if result.error is not None:
            errors[result.id] = result.error
            continue
        for name, grade in result.grades.items():
            if grade.score is None:
                errors[result.id] = f"{name}: {grade.reason}"
    return errors


def explain_errors(errors: dict[str, str], remedy: str) -> list[Problem]:
    by_cause: dict[str, list[str]] = {}
    for case_id, cause in errors.items():
        by_cause.setdefault(shorten(cause, 400), []).append(case_id)
    commonest = sorted(by_cause.items(), key=lambda entry: -len(entry[1]))[:5]
    return [
        Problem(f"{count(len(errors), 'case')} could not be graded. {remedy}"),
        *(Problem(f"{some(ids)}: {cause}") for cause, ids in commonest),
    ]
