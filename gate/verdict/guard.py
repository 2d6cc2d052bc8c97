"""The base guard: a change may not pass by changing the rules that it is judged by."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gate.data import CaseResult, Result, Weakening
from gate.verdict.accuracy import accuracy, percent
from gate.verdict.fields import judge_fields
from gate.verdict.weakening import (
    Rules,
    changed_grader,
    weakened_cases,
    weakened_field,
    weakened_limits,
    weakening,
)


@dataclass
class Comparison:
    weakenings: list[Weakening] = field(default_factory=list)
    failures: dict[str, list[str]] = field(default_factory=dict)  # by the base's rules, by field


def compare(base: Rules, own: Rules, result: Result) -> Comparison:
    found = Comparison(list(weakened_limits(base.config, own.config)))
    comparable: dict[str, bool] = {}
    for name in base.config.fields:
        if name not in own.config.fields:
            found.weakenings.append(weakening(f"field {name}", "present", "removed"))
            continue
        regraded = list(changed_grader(name, base, own))
        changes = [*regraded, *weakened_field(name, base, own)]
        found.weakenings += [replace(each, line=result.fields[name].line) for each in changes]
        if not regraded:
            comparable[name] = bool(changes)
    if edits := weakened_cases(base, own):
        found.weakenings += edits
        return found  # the base's baselines were measured on other cases

    shared = _shared(base, result.cases)
    graded = {name for case in shared for name in case.grades}
    rules = {name: base.config.fields[name] for name in comparable if name in graded}
    for name, judged in judge_fields(rules, shared, base.lock).items():
        if judged.reasons and result.fields[name].status != "regressed":
            found.failures[name] = [f"by the base's rules, {reason}" for reason in judged.reasons]
            if not comparable[name]:  # hidden by easy new cases, or by a rewritten lock
                # Keyed on the record, which noise does not move, so that a further fall is new.
                recorded = own.lock.passes(name) if own.lock else {}
                kept = {case.id: recorded[case.id] for case in shared if case.id in recorded}
                figure = percent(accuracy(kept) if kept else judged.accuracy)
                change = weakening(f"{name}: the base's cases", "pass", f"fail at {figure}")
                found.weakenings.append(change)
    return found


def _shared(base: Rules, results: Sequence[CaseResult]) -> list[CaseResult]:
    records = base.records()
    if not records:  # nothing says which cases the base had
        return list(results)
    return [
        replace(
            result,
            grades={name: g for name, g in result.grades.items() if name in record.fields},
            critical=record.critical,
            tags=base.cases[result.id].tags if base.cases else result.tags,
        )
        for result in results
        if (record := records.get(result.id))
    ]


def enforce(result: Result, comparison: Comparison) -> None:
    """What follows when the change is not accepted."""
    for name, reasons in comparison.failures.items():
        failed = result.fields[name]
        failed.status, failed.reasons, failed.suggested_baseline = "regressed", reasons, None
    if comparison.weakenings:
        result.verdict = "regression"
