"""Fields against their baselines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from statistics import median_low

from gate.config import FieldRule
from gate.data import CaseResult, FieldResult
from gate.errors import some
from gate.lock import Lock, mean
from gate.verdict import noise
from gate.verdict.accuracy import Passes, accuracy, as_baseline, below, exact, passes_of
from gate.verdict.patterns import find_pattern
from gate.verdict.slices import add_slices

_WELL_ABOVE = Fraction(2, 100)


def judge_fields(
    rules: Mapping[str, FieldRule], results: Sequence[CaseResult], lock: Lock | None
) -> dict[str, FieldResult]:
    fields: dict[str, FieldResult] = {}
    drops: dict[str, str] = {}
    testable: dict[str, Counter[noise.Runs]] = {}
    for name, rule in rules.items():
        passes, recorded = passes_of(results, name), lock.passes(name) if lock else {}
        if not recorded.keys() >= passes.keys():
            recorded = {}
        fields[name] = field = _measure(name, rule, results, passes, recorded)
        if rule.baseline is None:
            continue
        runs = noise.paired_runs(recorded, passes) if recorded else Counter()
        if runs:
            margin = noise.margin(runs)
            field.interval = ((field.change or 0) - margin, (field.change or 0) + margin)
        untested = _why_untested(name, rule.baseline, results, recorded)
        if not untested:
            testable[name] = runs
        now, baseline = accuracy(passes), exact(rule.baseline)
        if now < baseline - exact(rule.tolerance):
            allowance = f" by more than the tolerance of {rule.tolerance * 100:g} points"
            drops[name] = below(now, "the baseline", baseline) + allowance * bool(rule.tolerance)
            field.noise_untested = untested

    tests = {name: noise.assess(runs, len(testable)) for name, runs in testable.items()}
    real = noise.significant({name: test.p_value for name, test in tests.items()})
    for name, field in fields.items():
        field.noise = tests.get(name)
        if name in drops:
            field.status = "noise"
            if name in real or name not in tests:
                field.reasons.insert(0, drops[name])
        elif field.noise and field.interval and field.interval[0] <= 0:
            field.status, field.suggested_baseline = "ok", None  # a rise may be luck too
        if field.reasons:
            field.status, field.suggested_baseline = "regressed", None
    return fields


def _why_untested(
    name: str, baseline: float, results: Sequence[CaseResult], recorded: Passes
) -> str | None:
    if not recorded or median_low(map(len, recorded.values())) < 2:
        return "no repeated runs are on record; if outputs vary, run `gate baseline --repeats 5`"
    if exact(baseline) != as_baseline(recorded):
        return "`baseline` is not the lock's figure; `gate baseline --from-lock` restores it"
    # A time-out counts as a failure, but says nothing about whether answers vary.
    answered = (r for r in results if name in r.grades and r.grades[name].score is not None)
    if all(
        len(set(runs)) == 1 for runs in (*recorded.values(), *passes_of(answered, name).values())
    ):
        return "this field has not been seen to vary between repeats"
    return None


def _measure(
    name: str, rule: FieldRule, results: Sequence[CaseResult], passes: Passes, recorded: Passes
) -> FieldResult:
    """All that does not depend on the other fields, with the failures that nothing excuses."""
    now, total = accuracy(passes), len(passes)
    field = FieldResult("ok", float(now), rule.baseline, total, float(now * total), change=None)
    field.in_lock = bool(recorded)
    field.graders = [check.grader for check in rule.checks]
    _sort_cases(field, passes, recorded)
    if rule.baseline is not None:
        baseline, rounded = exact(rule.baseline), as_baseline(passes)
        field.change = 0.0 if rounded == baseline else float(now - baseline)
        if rounded > baseline:
            field.status = "improved"
            if now - baseline >= max(_WELL_ABOVE, Fraction(2, total)):
                field.suggested_baseline = float(rounded)
    if rule.min is not None and now < exact(rule.min):
        field.reasons.append(below(now, "the minimum", exact(rule.min)))
    failing = {case_id for case_id, credits in passes.items() if sum(credits) < len(credits)}
    field.critical_failures = sorted({r.id for r in results if r.critical} & failing)
    if field.critical_failures:
        field.reasons.append(f"critical cases fail: {some(field.critical_failures)}")
    add_slices(field, name, rule, results, passes, recorded)
    suspects = set(field.newly_failing) if recorded else failing
    field.pattern = find_pattern(results, name, suspects, rule.checks[0].categorical)
    return field


def _sort_cases(field: FieldResult, passes: Passes, recorded: Passes) -> None:
    """A case is broken or fixed only if it is steady on both sides; else it is flaky."""
    falls = {}
    for case_id, now in passes.items():
        before = recorded.get(case_id, now)
        if before == now and len(now) == 1:
            continue
        if min(now) != max(now) or min(before) != max(before):
            falls[case_id] = mean(now) - mean(before)
        elif now[0] < before[0]:
            field.newly_failing.append(case_id)
        elif now[0] > before[0]:
            field.fixed.append(case_id)
    field.flaky = sorted(falls, key=falls.__getitem__)
