"""Which drops run-to-run noise may excuse, and which cases to run again to find out.

Which test a field gets depends on the lock alone. If the new runs had a say, one more failure
could switch a test on, and so turn a red run green.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from gate.core.result import Noise
from gate.core.table import Credits, FieldTable, is_flaky, mean
from gate.core.values import as_fraction
from gate.verdict import statistics, suspects
from gate.verdict.change import Change

_SUSPECTS_ALPHA = 0.005
_BROAD_ALPHA = 0.025
SUSPECT_RUNS = 1 + suspects.RERUNS
BROAD_RUNS = 3
_OUTRIGHT = 0.8  # of five recorded and five new runs, all but one agree that the case changed
# Shares of the cases. With more than this doing worse than ever, the first run says enough.
_MOST_WORSE = 1 / 4
_MOST_SUSPECTS = 1 / 2
_ALWAYS_AFFORDABLE = 3
_WORTH_A_LOOK = 0.16


class NoiseTest(NamedTuple):
    """What repeated runs say about a field's change."""

    noise: Noise | None = None
    untested: str | None = None
    is_noise: bool = False
    confirmed_drop: str | None = None  # one that reruns have shown, whatever the first run says
    paired_p: float | None = None


def why_untested(baseline: float | None, before: FieldTable) -> str | None:
    if before.usual_runs < 2:
        return "no repeated runs are on record; if outputs vary, run `gate baseline --repeats 5`"
    if baseline is None or as_fraction(baseline) != before.as_baseline:
        return "`baseline` is not the lock's figure; `gate baseline --from-lock` restores it"
    return None


def noise_tests(changes: Sequence[Change]) -> dict[str, NoiseTest]:
    """All fields together, since each one tested is another chance of a false alarm."""
    untested = {c.name: why_untested(c.rule.baseline, c.before) for c in changes}
    flaky = [c for c in changes if not untested[c.name] and c.before.flaky_count]
    tests = {c.name: statistics.assess(c.pairs, len(flaky)) for c in flaky}
    real = statistics.significant({name: test.p_value for name, test in tests.items()})
    testable = sum(not why for why in untested.values())
    found = {}
    for change in changes:
        name = change.name
        if name in tests:
            test = NoiseTest(noise=tests[name], is_noise=name not in real)
        elif untested[name]:
            test = NoiseTest(untested=untested[name])
        else:
            test = _steady_so_far(change, len(flaky) + 1)
        if not untested[name] and change.reruns:
            test = _with_reruns(test, change, testable)
        found[name] = test
    p_values = {
        c.name: statistics.sign_test(*_fell_and_rose(c))
        for c in changes
        if c.rule.test == "paired" and not found[c.name].noise and _is_recorded(c)
    }
    real = statistics.significant(p_values)
    return found | {n: NoiseTest(is_noise=n not in real, paired_p=p) for n, p in p_values.items()}


def _with_reruns(first: NoiseTest, change: Change, fields: int) -> NoiseTest:
    drop: str | None
    if found := _Suspects(change).confirmed_drop(fields):
        drop, p = found
    elif first.noise and (look := _broad_look(change, fields)):
        drop, p = look
    else:
        return first
    noise = first.noise and replace(first.noise, p_value=p)
    return first._replace(noise=noise, is_noise=not drop, confirmed_drop=drop)


def _is_recorded(change: Change) -> bool:
    return (
        bool(change.before) and as_fraction(change.rule.baseline or 0) <= change.before.as_baseline
    )


def _fell_and_rose(change: Change) -> tuple[int, int]:
    pairs = zip(change.before.credits, change.now.credits, strict=True)
    steps = [mean(now) - mean(before) for before, now in pairs]
    return sum(step < 0 for step in steps), sum(step > 0 for step in steps)


def _steady_so_far(change: Change, tested_fields: int) -> NoiseTest:
    """The lock's runs all agree, so only cases that pass some of their new runs can be noise."""
    table = change.with_reruns
    # A time-out counts as a failure, but says nothing about whether answers vary.
    if not any(is_flaky([g.credit for g in own if g.score is not None]) for own in table.grades):
        return NoiseTest(untested="this field has not been seen to vary between repeats")
    best = [tuple(0 if g.score is None else max(row.credits) for g in row.grades) for row in table]
    if change.shortfall(replace(table, credits=best).accuracy):
        return NoiseTest(
            untested="the recorded runs never varied, and the best new runs fall short"
        )
    test = statistics.assess(change.pairs, tested_fields)
    is_real = statistics.significant({change.name: test.p_value}, statistics.ALPHA / tested_fields)
    return NoiseTest(noise=test, is_noise=not is_real)


class _Suspects:
    """The cases whose first run disagrees with the lock."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.before: dict[str, Credits] = {}
        for case_id, now, old in zip(
            change.now.ids, change.now.credits, change.before.credits, strict=True
        ):
            if len(now) == 1 and suspects.is_suspect(old[: suspects.MOST_RECORDED], now[0]):
                self.before[case_id] = old[: suspects.MOST_RECORDED]

    @cached_property
    def worse(self) -> list[str]:
        return [i for i, old in self.before.items() if self.change.now[i].credits[0] < min(old)]

    def _now(self, case_id: str) -> Credits:
        return self.change.with_reruns[case_id].credits[:SUSPECT_RUNS]

    def shortfall(self, ids: list[str]) -> str | None:
        """A failure message if the cases that flipped put accuracy below the baseline."""
        flipped = [i for i in ids if abs(suspects.shift(self.before[i], self._now(i))) >= _OUTRIGHT]
        if not flipped:
            return None
        before = self.change.before
        step = sum(mean(self._now(i)) - mean(before[i].credits) for i in flipped)
        return self.change.shortfall(before.accuracy + Fraction(step, len(before)))

    def confirmed_drop(self, fields: int) -> tuple[str, float] | None:
        if any(len(self._now(i)) < SUSPECT_RUNS for i in self.before):
            return None
        if not (drop := self.shortfall(list(self.before))):
            return None
        p = suspects.p_value((before, self._now(i)) for i, before in self.before.items())
        return (
            (f"with the changed cases rerun, {drop}", p) if p <= _SUSPECTS_ALPHA / fields else None
        )


def _broad_look(change: Change, fields: int) -> tuple[str | None, float] | None:
    table = change.with_reruns
    if len(change.reruns) < len(table) or min(map(len, table.credits)) < BROAD_RUNS:
        return None
    table = replace(table, credits=[credits[:BROAD_RUNS] for credits in table.credits])
    p = statistics.p_value(statistics.paired_runs(change.before.credits, table.credits))
    drop = change.shortfall(table.accuracy) if p <= _BROAD_ALPHA / fields else None
    return drop and f"over {BROAD_RUNS} runs of every case, {drop}", p


def wanted_reruns(
    changes: Sequence[Change], made: Mapping[str, int], is_shard: bool
) -> dict[str, int]:
    """How many more runs each case needs. `made` says how many every case has."""
    changes = [c for c in changes if c.now and not why_untested(c.rule.baseline, c.before)]
    fields = list(map(_Suspects, changes))

    def lacking(ids: Iterable[str], runs: int) -> dict[str, int]:
        return {case_id: runs - made[case_id] for case_id in ids if made[case_id] < runs}

    def fits(ids: Iterable[str], share: float) -> bool:
        return len(set(ids)) <= max(_ALWAYS_AFFORDABLE, share * len(made))

    worse = [case_id for each in fields for case_id in each.worse]
    if is_shard:
        everyone = [case_id for each in fields for case_id in each.before]
        return lacking(everyone, SUSPECT_RUNS) if fits(worse, _MOST_SUSPECTS) else {}
    is_affordable = fits(worse, _MOST_WORSE)
    if is_affordable:
        if wanted := lacking(worse, SUSPECT_RUNS):
            return wanted
        others = [i for each in fields if each.shortfall(each.worse) for i in each.before]
        if fits(others, _MOST_SUSPECTS) and (wanted := lacking(others, SUSPECT_RUNS)):
            return wanted
    doubtful, tests = False, noise_tests(changes)
    for change in changes:
        test = tests[change.name]
        if test.confirmed_drop:
            return {}
        if not change.shortfall(change.now.accuracy):
            continue
        if not test.is_noise and not (test.noise and is_affordable):
            return {}
        if test.noise and (not test.is_noise or test.noise.p_value <= _WORTH_A_LOOK / len(changes)):
            doubtful = True
    return lacking(made, BROAD_RUNS) if doubtful else {}
