"""Fields against their baselines."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from gate.config.schema import FieldRule
from gate.core.errors import count, some
from gate.core.grades import GradedCase
from gate.core.lock import Lock, mean
from gate.core.result import FieldResult, Gap, Status
from gate.verdict.accuracy import as_baseline, below, exact
from gate.verdict.before import changed_cases, has_answers
from gate.verdict.causes import find_causes
from gate.verdict.column import Column
from gate.verdict.control import drifted, without_drift
from gate.verdict.evidence import Evidence, weigh_changes
from gate.verdict.gaps import find_gaps
from gate.verdict.labels import suspect_labels
from gate.verdict.patterns import find_pattern
from gate.verdict.prose import count_faults, mean_lengths
from gate.verdict.slices import by_class, by_tag, count_records

_WELL_ABOVE = Fraction(2, 100)


def judge_fields(
    rules: Mapping[str, FieldRule], cases: Sequence[GradedCase], lock: Lock | None
) -> dict[str, FieldResult]:
    columns = [Column.of(name, rule, cases, lock) for name, rule in rules.items()]
    own = {column.name: without_drift(column) for column in columns}
    tests = weigh_changes([column for column in own.values() if column.rule.baseline is not None])
    gaps = find_gaps(columns, cases, lock)
    return {
        c.name: _judge(c, own[c.name], tests.get(c.name, Evidence()), gaps[c.name], cases, lock)
        for c in columns
    }


def _judge(
    column: Column,
    own: Column,
    test: Evidence,
    gaps: tuple[dict[str, Gap], list[str]],
    everyone: Sequence[GradedCase],
    lock: Lock | None,
) -> FieldResult:
    """`own` is the column without what the provider's drift did to it."""
    rule, now, total = column.rule, column.accuracy, len(column.passes)
    rounded, drop = as_baseline(column.passes), column.shortfall(column.accuracy)
    change = interval = None
    if rule.baseline is not None:
        change = 0.0 if rounded == exact(rule.baseline) else float(now - exact(rule.baseline))
        if test.margin is not None:
            interval = (max(-1.0, change - test.margin), min(1.0, change + test.margin))

    critical = sorted(
        case.id for case in column.cases if case.critical and case.id in column.failing
    )
    (tags, under_tags), (classes, under_classes) = by_tag(column), by_class(column)
    reasons = _reasons(column, own, test, critical) + under_tags + under_classes
    lost = [i for i, credit in drifted(column).items() if credit < mean(column.recorded[i])]

    reasons += [] if lost else gaps[1]
    status: Status = "ok"
    suggested = None
    may_be_luck = test.noise and interval and interval[0] <= 0
    if reasons:
        status = "regressed"
    elif lost:
        status = "drift"
    elif drop:
        status = "noise"
    elif rule.baseline is not None and rounded > exact(rule.baseline) and not may_be_luck:
        status = "improved"
        if now - exact(rule.baseline) >= max(_WELL_ABOVE, Fraction(2, total)):
            suggested = float(rounded)

    moves, before = own.moves, changed_cases(column, lock)
    suspects = set(moves.broke) if column.recorded else column.failing
    return FieldResult(
        status=status,
        accuracy=float(now),
        baseline=rule.baseline,
        total=total,
        correct=float(now * total),
        change=change,
        newly_failing=moves.broke,
        fixed=moves.fixed,
        flaky=moves.flaky,
        drifted=lost,
        suspect_labels=suspect_labels(column, lock),
        before=before,
        in_lock=bool(column.recorded),
        answers_in_lock=has_answers(column, lock),
        graders=[check.grader for check in rule.checks],
        threshold=getattr(rule.checks[-1], "threshold", None),
        records=count_records(column),
        gaps=gaps[0],
        faults=count_faults(column),
        lengths=mean_lengths(column, lock),
        interval=interval,
        noise=test.noise,
        noise_untested=test.untested if own.shortfall(now) and not test.confirmed else None,
        paired_p_value=test.paired_p,
        tags=tags,
        classes=classes,
        critical_failures=critical,
        reasons=reasons,
        pattern=find_pattern(column, suspects, everyone),
        causes=find_causes(column, before) if reasons else [],
        suggested_baseline=suggested,
    )


def _reasons(column: Column, own: Column, test: Evidence, critical: list[str]) -> list[str]:
    """Floors and critical cases know no excuse, so they look at the column as it is."""
    rule, reasons = column.rule, []
    drop = own.shortfall(own.accuracy)
    if drop := (drop if not test.excuses else None) or test.confirmed:
        reasons.append(drop if own is column else f"with the drift set aside, {drop}")
    if rule.max_broken is not None and len(own.moves.broke) > rule.max_broken:
        broke = count(len(own.moves.broke), "case")
        reasons.append(f"{broke} broke, and `max_broken` allows {rule.max_broken}")
    if rule.min is not None and column.accuracy < exact(rule.min):
        reasons.append(below(column.accuracy, "the minimum", exact(rule.min)))
    if critical:
        reasons.append(f"critical cases fail: {some(critical)}")
    return reasons
