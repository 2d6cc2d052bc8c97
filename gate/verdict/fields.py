"""One field against its baseline."""

from collections.abc import Sequence
from fractions import Fraction

from gate.config import FieldRule
from gate.data import CaseResult, FieldResult
from gate.errors import some
from gate.lock import mean
from gate.verdict.accuracy import (
    Passes,
    accuracy,
    as_baseline,
    digits_to_tell,
    exact,
    passes_of,
    percent,
)
from gate.verdict.patterns import find_pattern

_WELL_ABOVE = Fraction(2, 100)


def judge_field(
    name: str, rule: FieldRule, results: Sequence[CaseResult], recorded: Passes
) -> FieldResult:
    passes = passes_of(results, name)
    now, total = accuracy(passes), len(passes)
    field = FieldResult("ok", float(now), rule.baseline, total, float(now * total), change=None)
    field.in_lock = bool(recorded)
    for case_id, credits in passes.items():
        if (before := recorded.get(case_id)) and before != credits:
            if mean(credits) < mean(before):
                field.newly_failing.append(case_id)
            elif mean(credits) > mean(before):
                field.fixed.append(case_id)

    if rule.baseline is not None:
        baseline, rounded = exact(rule.baseline), as_baseline(passes)
        field.change = 0.0 if rounded == baseline else float(now - baseline)
        if now < baseline - exact(rule.tolerance):
            allowance = f" by more than the tolerance of {rule.tolerance * 100:g} points"
            field.reasons.append(
                below(now, "the baseline", baseline) + allowance * bool(rule.tolerance)
            )
        elif rounded > baseline:
            field.status = "improved"
            if now - baseline >= max(_WELL_ABOVE, Fraction(2, total)):
                field.suggested_baseline = float(rounded)
    if rule.min is not None and now < exact(rule.min):
        field.reasons.append(below(now, "the minimum", exact(rule.min)))

    failing = {case_id for case_id, credits in passes.items() if min(credits) < 1}
    field.critical_failures = sorted({r.id for r in results if r.critical and r.id in failing})
    if field.critical_failures:
        field.reasons.append(f"critical cases fail: {some(field.critical_failures)}")
    if field.reasons:
        field.status, field.suggested_baseline = "regressed", None
    suspects = set(field.newly_failing) if recorded else failing
    field.pattern = find_pattern(results, name, suspects, rule.checks[0].categorical)
    return field


def below(now: Fraction, what: str, floor: Fraction) -> str:
    digits = digits_to_tell(now, floor)
    return f"{percent(now, digits)} is below {what} of {percent(floor, digits)}"
