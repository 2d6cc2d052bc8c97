"""Whether a field regressed. A decision explains nothing: `explain` does that.

A field is red if its accuracy fell by more than noise (see `noise`), if more cases broke than
`max_broken` allows, if it is below a floor or fails a critical case, if its missed or invented
values rose (`gaps`), or if a path of a document fell (`paths`).
"""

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
    """The verdict on one field."""

    status: Status
    reasons: Sequence[str] = ()  # a message for each rule that it breaks
    test: NoiseTest = NoiseTest()
    risen_gaps: Sequence[str] = ()  # the kinds
    fallen_paths: Sequence[str] = ()


def decide(changes: Sequence[Change]) -> dict[str, Decision]:
    """The decision on each field, by name.

    Fields are decided together, since each one that is tested is another chance of a false alarm.
    """
    changes = [change.with_second_opinion for change in changes]
    adjusted = [change.without_drift for change in changes]
    tests = NoiseTests(_with_baselines(adjusted)).results()
    gaps = risen_gaps(adjusted)
    paths = fallen_paths(adjusted)
    decisions = {}
    for change in changes:
        name = change.name
        decisions[name] = _decide(change, tests.get(name, NoiseTest()), gaps[name], paths[name])
    return decisions


def reruns_to_settle(
    changes: Sequence[Change], whole_lock: Mapping[str, FieldTable] | None = None
) -> list[str]:
    """The cases to run once more. It is asked again after each round, until it names none.

    Only a shard gives the `whole_lock`, of which its changes hold a part.
    """
    is_shard = whole_lock is not None
    adjusted = [change.with_second_opinion.without_drift for change in _with_baselines(changes)]
    tests = NoiseTests(adjusted, whole_lock)
    if ids := tests.unsettled_cases(is_shard):
        return ids
    if tests.is_any_broken() and not is_shard:  # no further call could change the verdict
        return []
    return tests.cases_for_totals() or cases_for_gaps(adjusted, is_shard)


def risen_fields(changes: Sequence[Change]) -> list[str]:
    """The fields that really rose and break no rule, so that their baselines may follow."""
    decisions = decide(changes)
    recorded = [change for change in changes if change.before]
    p_values = {
        change.name: _p_of_rise(change)
        for change in recorded
        if change.before.flaky_count or change.now.flaky_count
    }
    may_be_luck = p_values.keys() - statistics.significant(p_values)
    return [
        change.name
        for change in recorded
        if _rose_without_errors(change)
        and change.name not in may_be_luck
        and not decisions[change.name].reasons
    ]


def red_changes(changes: Sequence[Change], decisions: Mapping[str, Decision]) -> list[Change]:
    """The changes of the fields that break a rule."""
    return [change for change in changes if decisions[change.name].reasons]


def critical_failures(change: Change) -> list[str]:
    """The critical cases that fail in any first run."""
    return sorted(case_id for case_id in change.now.failing if change.cases[case_id].critical)


def lost_to_drift(change: Change) -> list[str]:
    """The cases that fell, and that fall on the base's system too."""
    return [i for i, credit in change.drifted.items() if credit < mean(change.before[i].credits)]


def _with_baselines(changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if change.rule.baseline is not None]


def _decide(
    change: Change, test: NoiseTest, gaps: dict[str, str], paths: dict[str, str]
) -> Decision:
    """The decision on one field. `gaps` and `paths` have the failure messages of those tests."""
    drops = _drops(change, test)
    other_failures = [*_broken_floors(change), *gaps.values(), *paths.values()]
    status: Status
    if other_failures:
        status = "regressed"
    elif drops:
        status = "unsure" if may_be_grader_error(change.without_drift) else "regressed"
    elif lost_to_drift(change):
        status = "drift"
    elif change.shortfall(change.now.accuracy):
        status = "noise"
    elif _has_improved(change):
        status = "improved"
    else:
        status = "ok"
    return Decision(status, [*drops, *other_failures], test, list(gaps), list(paths))


def _drops(change: Change, test: NoiseTest) -> list[str]:
    """Failure messages for a real drop in accuracy, and for too many broken cases."""
    reasons = [test.drop] if test.drop else []
    limit = change.rule.max_broken
    if limit is not None:
        broke = len(change.without_drift.moves.broke)
        if broke > limit:
            reasons.append(f"{count(broke, 'case')} broke, and `max_broken` allows {limit}")
    return reasons


def _broken_floors(change: Change) -> list[str]:
    """Failure messages for floors and critical cases, which neither noise nor drift excuses."""
    reasons = []
    floor = as_fraction(change.rule.min or 0)
    if change.now.accuracy < floor:
        reasons.append(below(change.now.accuracy, "the minimum", floor))
    if critical := critical_failures(change):
        reasons.append(f"critical cases fail: {short_list(critical)}")
    return reasons + below_floors(change)


def _has_improved(change: Change) -> bool:
    """Whether a field is above its baseline; if any case is flaky, by more than noise."""
    if change.rule.baseline is None or change.now.as_baseline <= as_fraction(change.rule.baseline):
        return False
    if change.before and (change.before.flaky_count or change.with_reruns.flaky_count):
        return _p_of_rise(change.without_drift) <= statistics.ALPHA
    return True


def _rose_without_errors(change: Change) -> bool:
    """Whether a field is above both its record and its baseline, and every run has a grade.

    An error would be recorded as a failure, and the case would then be free to fail.
    """
    now = change.now
    return (
        now.accuracy > change.before.accuracy
        and now.as_baseline > as_fraction(change.rule.baseline or 0)
        and all(grade.score is not None for grades in now.grades for grade in grades)
    )


def _p_of_rise(change: Change) -> float:
    """The p-value of a rise: the test for a drop, with the sides swapped."""
    return statistics.p_value(statistics.paired_runs(change.now.credits, change.before.credits))
