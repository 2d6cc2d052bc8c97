"""Whether a field regressed. A decision explains nothing: `explain` does that."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gate.core.errors import count, short_list
from gate.core.result import Status
from gate.core.table import FieldTable, mean
from gate.core.values import as_fraction, below
from gate.verdict import statistics
from gate.verdict.change import Change
from gate.verdict.gaps import cases_for_gaps, risen_gaps
from gate.verdict.noise import NoiseTest, NoiseTests
from gate.verdict.paths import fallen_paths
from gate.verdict.rewording import may_be_grader_error
from gate.verdict.slices import below_floors


class Decision(NamedTuple):
    status: Status
    reasons: Sequence[str] = ()
    test: NoiseTest = NoiseTest()
    risen_gaps: Sequence[str] = ()  # the kinds
    fallen_paths: Sequence[str] = ()


def decide(changes: Sequence[Change]) -> dict[str, Decision]:
    """Fields are decided together, since each one tested is another chance of a false alarm."""
    changes = [change.reconsidered for change in changes]
    adjusted = [change.without_drift for change in changes]
    tests = NoiseTests([c for c in adjusted if c.rule.baseline is not None]).results()
    gaps, paths = risen_gaps(adjusted), fallen_paths(adjusted)
    return {
        c.name: _decide(c, tests.get(c.name, NoiseTest()), gaps[c.name], paths[c.name])
        for c in changes
    }


def _decide(
    change: Change, test: NoiseTest, gaps: dict[str, str], paths: dict[str, str]
) -> Decision:
    status: Status = "ok"
    others = [*_broken_floors(change), *gaps.values(), *paths.values()]
    if reasons := [*_drops(change, test), *others]:
        is_unsure = not others and may_be_grader_error(change.without_drift)
        status = "unsure" if is_unsure else "regressed"
    elif lost_to_drift(change):
        status = "drift"
    elif change.shortfall(change.now.accuracy):
        status = "noise"
    elif _has_improved(change):
        status = "improved"
    return Decision(status, reasons, test, list(gaps), list(paths))


def _drops(change: Change, test: NoiseTest) -> list[str]:
    reasons, limit = [test.drop] if test.drop else [], change.rule.max_broken
    if limit is not None and len(broke := change.without_drift.moves.broke) > limit:
        reasons.append(f"{count(len(broke), 'case')} broke, and `max_broken` allows {limit}")
    return reasons


def _broken_floors(change: Change) -> list[str]:
    """Neither noise nor drift excuses these."""
    reasons, floor = [], as_fraction(change.rule.min or 0)
    if change.now.accuracy < floor:
        reasons.append(below(change.now.accuracy, "the minimum", floor))
    if critical := critical_failures(change):
        reasons.append(f"critical cases fail: {short_list(critical)}")
    return reasons + below_floors(change)


def red_changes(changes: Sequence[Change], decisions: Mapping[str, Decision]) -> list[Change]:
    """The changes of the fields that break a rule."""
    return [change for change in changes if decisions[change.name].reasons]


def critical_failures(change: Change) -> list[str]:
    return sorted(case_id for case_id in change.now.failing if change.cases[case_id].critical)


def lost_to_drift(change: Change) -> list[str]:
    return [i for i, credit in change.drifted.items() if credit < mean(change.before[i].credits)]


def _has_improved(change: Change) -> bool:
    if change.rule.baseline is None or change.now.as_baseline <= as_fraction(change.rule.baseline):
        return False
    varies = change.before.flaky_count or change.with_reruns.flaky_count
    return not (varies and change.before) or _p_of_rise(change.without_drift) <= statistics.ALPHA


def _p_of_rise(change: Change) -> float:
    """With the sides swapped, the test for a drop is one for a rise."""
    return statistics.p_value(statistics.paired_runs(change.now.credits, change.before.credits))


def has_risen(changes: Sequence[Change]) -> list[str]:
    """The fields that really rose and break no rule, so that their baselines may follow."""
    decisions = decide(changes)
    recorded = [change for change in changes if change.before]
    varying = (c for c in recorded if c.before.flaky_count or c.now.flaky_count)
    p_values = {change.name: _p_of_rise(change) for change in varying}
    real = statistics.significant(p_values)
    return [
        c.name
        for c in recorded
        if c.now.accuracy > c.before.accuracy
        and c.now.as_baseline > as_fraction(c.rule.baseline or 0)
        # An error would be recorded as a failure, and the case would then be free to fail.
        and all(grade.score is not None for own in c.now.grades for grade in own)
        and not decisions[c.name].reasons
        and (c.name in real or c.name not in p_values)
    ]


def reruns_to_settle(
    changes: Sequence[Change], whole_lock: Mapping[str, FieldTable] | None = None
) -> list[str]:
    """The cases to run once more. It is asked again after each round, until it names none.

    Only a shard gives the `whole_lock`, of which its changes hold a part.
    """
    adjusted = [c.reconsidered.without_drift for c in changes if c.rule.baseline is not None]
    tests, is_shard = NoiseTests(adjusted, whole_lock), whole_lock is not None
    if ids := tests.unsettled_cases(is_shard):
        return ids
    if tests.is_any_broken() and not is_shard:  # no further call could change the verdict
        return []
    return tests.cases_for_totals() or cases_for_gaps(adjusted, is_shard)
