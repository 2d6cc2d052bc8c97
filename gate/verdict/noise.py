"""Whether a drop is more than run-to-run noise, and which reruns it takes to tell.

Two things are looked for: steady cases that broke outright, and a drop spread thinly over the
total. How much each takes depends on the lock alone. If the new runs had a say, one more failure
could raise the bar, and so turn a red run green.

A case that passes with chance p passes R recorded runs and then fails K new ones with chance
p^R (1 - p)^K. The reruns needed are the least K at which that is rare enough, given the lock's runs
and its count of flaky cases. Many cases that break at once settle it sooner.

Recorded outputs are tested at 5%, by Holm's rule across fields. Fresh runs are tested with the
worst of them set aside, so that a provider's bad minute decides nothing.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from gate.core.errors import count
from gate.core.grades import Credit
from gate.core.table import Credits, FieldTable, is_flaky
from gate.core.values import as_fraction
from gate.verdict import statistics
from gate.verdict.change import Change

_FLUKE_LEVEL = 0.003  # the chance that a check takes a flaky case for a broken one
_FEWEST_RUNS, _MOST_RUNS = 4, 20  # that a case must disagree with the lock in
_ASSUMED_FLAKY_SHARE = 0.1  # of cells that were recorded once, and so cannot show it
_SPARE = 10  # more broken cases are rerun at a time than the verdict needs, to show in the report

# The look at the total. Its first two steps only choose whether to pay for fresh runs, and their
# p-values are divided between the fields.
_LOW, _LOW_AT_MOST = 0.8, 0.25  # of the first run; the flaky cases are then rerun
_FLAKY_RERUNS = 2
_DOUBTFUL = 0.12  # with those reruns; every case is then run afresh
# After each fresh run: the p-value at which the drop is real, and the one above which it is not.
_STAGES = ((0.0, 0.5), (0.002, 0.5), (0.005, 0.3), (0.09, 0.09))
_SHARDS_LEVEL = 0.01


class NoiseTest(NamedTuple):
    drop: str | None = None  # a failure message, if the field really fell
    untested: str | None = None  # why noise could excuse nothing
    p_value: float | None = None  # of the total, if that decided
    is_of_first_runs: bool = False  # whether `p_value` is


def why_untested(change: Change) -> str | None:
    before, baseline = change.before, change.rule.baseline
    if not before or not (change.can_rerun or max(map(len, before.tally)) > 1):
        return (
            "one recorded run cannot show it. If outputs vary, record several, with `repeat` "
            "numbers as `gate run --repeats 5` writes them"
            if before
            else "no runs are on record; `gate baseline` records them"
        )
    if baseline is None or as_fraction(baseline) != before.as_baseline:
        return "`baseline` is not the lock's figure; `gate baseline --from-lock` restores it"
    return None


def is_paired(change: Change) -> bool:
    """Whether the sign test of `test: paired` decides, as it does where nothing is flaky."""
    before, baseline = change.before, as_fraction(change.rule.baseline or 0)
    is_recorded = bool(before) and baseline <= before.as_baseline
    return change.rule.test == "paired" and is_recorded and not before.flaky_count


def noise_tests(changes: Sequence[Change]) -> dict[str, NoiseTest]:
    """All fields together, since each one tested is another chance of a false alarm."""
    found = {c.name: NoiseTest(c.shortfall(c.now.accuracy), why_untested(c)) for c in changes}
    fields = _tested(changes)
    first = {f.change.name: f.first_p for f in fields if not f.change.can_rerun}
    real = statistics.significant(first)
    for field in fields:
        name, plain = field.change.name, found[field.change.name].drop
        if outright := field.broken_outright():
            found[name] = NoiseTest(plain or outright)
        elif field.change.can_rerun:
            found[name] = field.look_at_total()
        else:
            found[name] = NoiseTest(plain if name in real else None, None, first[name], True)
    p_values = {c.name: _sign_test(c) for c in changes if is_paired(c)}
    real = statistics.significant(p_values)
    for name, p in p_values.items():
        found[name] = NoiseTest(found[name].drop if name in real else None, None, p)
    return found


def wanted_reruns(changes: Sequence[Change], is_shard: bool) -> list[str]:
    """The cases to run once more. None, when no rerun could change a field's status.

    A shard cannot know what the others found, so it follows the cases that changed to the end.
    """
    fields = _tested(changes)
    if ids := [i for field in fields for i in field.unsettled(is_shard)]:
        return list(dict.fromkeys(ids))
    if not is_shard and any(field.broken_outright() for field in fields):
        return []
    return next(filter(None, (field.lacking_for_total() for field in fields)), [])


def _tested(changes: Sequence[Change]) -> list["_Field"]:
    tested = [c for c in changes if not (why_untested(c) or is_paired(c))]
    flukes = Flukes([change.before for change in tested], any(c.can_rerun for c in tested))
    return [_Field(change, flukes, len(tested)) for change in tested]


def _sign_test(change: Change) -> float:
    moves = change.moves
    return statistics.sign_test(len(moves.broke), len(moves.fixed))


class Flukes:
    """How many flaky cells may pass for broken: steady on record, then wrong run after run.

    A cell that passes with chance p does that with chance p^R (1 - p)^K, for R recorded and K new
    runs. Any p is taken to be as likely as any other.
    """

    def __init__(self, tables: Sequence[FieldTable], expects_some: bool = False) -> None:
        """With `expects_some`, a lock that shows no flaky cell is taken to hide a few."""
        self._cells: Counter[int] = Counter()  # by their number of recorded runs
        seen = 0.0
        for credits, n in (entry for table in tables for entry in table.tally.items()):
            self._cells[runs := len(credits)] += n
            if is_flaky(credits):  # R runs show (R - 1) / (R + 1) of the flaky cells to be so
                seen += n * (runs + 1) / (runs - 1)
        repeated = self._cells.total() - self._cells[1]
        self._share = max(seen, 2 * expects_some) / repeated if repeated else _ASSUMED_FLAKY_SHARE

    def _expected(self, runs: int) -> float:
        chances = (n / ((r + runs + 1) * math.comb(r + runs, r)) for r, n in self._cells.items())
        return self._share * sum(chances)

    def at_most(self, runs: int) -> int:
        """How many cases that disagree in so many runs may do so by chance."""
        return statistics.poisson_quantile(self._expected(runs), 1 - _FLUKE_LEVEL)

    @cached_property
    def runs_needed(self) -> int:
        """How many disagreements in a row make one case broken, or fixed."""
        return next((n for n in range(_FEWEST_RUNS, _MOST_RUNS) if not self.at_most(n)), _MOST_RUNS)


class _Streak(NamedTuple):
    """A case that was steady on record, and whose new runs start by disagreeing with that."""

    id: str
    length: int
    is_open: bool  # no run has agreed yet
    step: Credit  # the least change in credit


class _Field:
    def __init__(self, change: Change, flukes: Flukes, tested_fields: int) -> None:
        self.change, self._flukes, self._tested_fields = change, flukes, tested_fields

    @cached_property
    def _streaks(self) -> tuple[list[_Streak], list[_Streak]]:
        """Those that fell, the worst first, and those that rose."""
        table, streaks = self.change.with_reruns, []
        for case_id, now, before in zip(
            table.ids, table.credits, self.change.before.credits, strict=True
        ):
            if now[0] != before[0] and not is_flaky(before):
                streaks.append(_streak(case_id, now, before[0]))
        fell = sorted((each for each in streaks if each.step < 0), key=lambda each: each.step)
        return fell, [each for each in streaks if each.step > 0]

    def _shortfall(self, streaks: Sequence[_Streak]) -> str | None:
        """A failure message if these changes alone take the record below the baseline."""
        before = self.change.before
        return self.change.shortfall(
            before.accuracy + Fraction(sum(s.step for s in streaks), len(before))
        )

    def _after(self, runs: int, flukes: int) -> str | None:
        fell, rose = self._streaks
        broke = [each for each in fell if each.length >= runs]
        fixed = [each for each in rose if each.length >= runs or each.is_open]
        if not self._shortfall([*broke[flukes:], *fixed]):
            return None
        said = f"{count(len(broke), 'steady case')} broke outright"
        return f"{said}, against {len(fixed)} fixed" if fixed else said

    @cached_property
    def _settled(self) -> str | None:
        flukes = self._flukes
        if not self.change.can_rerun:
            runs = self.change.now.usual_runs
            return self._after(runs, flukes.at_most(runs))
        needed = flukes.runs_needed
        drops = (
            self._after(n, flukes.at_most(n) if n < needed else 0)
            for n in range(_FEWEST_RUNS, needed + 1)
        )
        return next(filter(None, drops), None) if self._streaks[0] else None

    def broken_outright(self) -> str | None:
        """A failure message if more broke than was fixed, and than the rule allows.

        A case that the reruns stop short of settling counts as broken.
        """
        if self._settled or not self.change.can_rerun:
            return self._settled
        needed, (fell, rose) = self._flukes.runs_needed, self._streaks
        broke = [each for each in fell if each.is_open or each.length >= needed]
        fixed = [each for each in rose if each.is_open or each.length >= needed]
        return self._shortfall([*broke, *fixed]) and f"{count(len(broke), 'steady case')} broke"

    def unsettled(self, is_shard: bool) -> list[str]:
        """The cases that have only disagreed so far, while one more run of them could matter."""
        needed, (fell, rose) = self._flukes.runs_needed, self._streaks
        open_fell, open_rose = (
            [s for s in side if s.is_open and s.length < needed] for side in (fell, rose)
        )
        # With enough broken to be red in any case, a shard leaves the rest to count as broken.
        has_enough = self._settled and sum(each.length >= _FEWEST_RUNS for each in fell) >= _SPARE
        if is_shard and not has_enough:
            open_fell.sort(key=lambda each: -each.length)
            return [each.id for each in (*open_fell[: 2 * _SPARE], *open_rose)]
        broke = [each for each in fell if each.length >= needed]
        fixed = [each for each in rose if each.length >= needed]
        limit = self.change.rule.max_broken
        may_pass_limit = limit is not None and len(broke) <= limit < len(broke) + len(open_fell)
        if self._settled or not (self._shortfall([*broke, *open_fell, *fixed]) or may_pass_limit):
            return []
        # Of very many, only as many as could settle it; the others follow if those recover.
        open_fell.sort(key=lambda each: -each.length)
        sizes = range(1, len(open_fell) + 1)
        enough = bisect_left(
            sizes,
            True,
            key=lambda n: bool(self._shortfall([*broke, *open_fell[:n], *fixed, *open_rose])),
        )
        return [each.id for each in (*open_fell[: max(enough, limit or 0) + _SPARE], *open_rose)]

    @cached_property
    def first_p(self) -> float:
        return statistics.p_value(self.change.pairs)

    @cached_property
    def _is_low(self) -> bool:
        level = min(_LOW / self._tested_fields, _LOW_AT_MOST)
        return bool(self.change.shortfall(self.change.now.accuracy)) and self.first_p <= level

    @cached_property
    def _with_flaky_rerun(self) -> float:
        """The p-value of the first run together with the flaky cases' first reruns."""
        change = self.change
        runs = zip(
            change.before.credits, change.now.credits, change.with_reruns.credits, strict=True
        )
        credits = [
            every[: len(now) + _FLAKY_RERUNS] if is_flaky(old) else now for old, now, every in runs
        ]
        return statistics.p_value(statistics.paired_runs(change.before.credits, credits))

    @cached_property
    def _fresh(self) -> list[Credits]:
        """Each case's reruns, as far as every case of its shard has as many."""
        change, fresh = self.change, dict[str, Credits]()
        reruns = dict(zip(change.reruns.ids, change.reruns.credits, strict=True))
        for shard in change.shards or [change.now.ids]:
            ids = [case_id for case_id in shard if case_id in change.now]
            runs = min([len(_STAGES), *(len(reruns.get(case_id, ())) for case_id in ids)])
            fresh |= {case_id: reruns.get(case_id, ())[:runs] for case_id in ids}
        return [fresh[case_id] for case_id in change.now.ids]

    @property
    def fresh_runs(self) -> int:
        return min(map(len, self._fresh))

    def _test(self, credits: list[Credits]) -> tuple[str | None, float]:
        """The shortfall of these runs, and its p-value with the worst run set aside.

        One run may have met a provider's bad minute, which is no reason for a verdict.
        """
        change, runs = self.change, max(map(len, credits))
        rests = [[own[:n] + own[n + 1 :] or own for own in credits] for n in range(runs)]
        p = max(
            statistics.p_value(statistics.paired_runs(change.before.credits, rest))
            for rest in rests
        )
        drop = change.shortfall(replace(change.now, credits=credits).accuracy)
        return drop and f"over {count(runs, 'more run')} of the cases, {drop}", p if drop else 1.0

    @cached_property
    def _look(self) -> NoiseTest | None:
        """None while it takes another fresh run to tell."""
        if not self._is_low:
            return NoiseTest(p_value=self.first_p, is_of_first_runs=True)
        if self._with_flaky_rerun > _DOUBTFUL / self._tested_fields:
            return NoiseTest(p_value=self._with_flaky_rerun)
        if len(self.change.shards) > 1:  # each shard made fresh runs only if its own total was low
            drop, p = self._test(
                [a or b for a, b in zip(self._fresh, self.change.now.credits, strict=True)]
            )
            return NoiseTest(drop if p <= _SHARDS_LEVEL / self._tested_fields else None, None, p)
        for runs, (real, unreal) in enumerate(_STAGES[: self.fresh_runs], 1):
            drop, p = self._test([own[:runs] for own in self._fresh])
            if (runs > 1 and p <= real) or p > unreal:
                return NoiseTest(drop if p <= real else None, None, p)
        return None

    def lacking_for_total(self) -> list[str]:
        """The cases of which the look at the total needs one more run."""
        change = self.change
        if not self._is_low:
            return []
        made = dict(zip(change.reruns.ids, map(len, change.reruns.credits), strict=True))
        flaky = (
            i for i, old in zip(change.now.ids, change.before.credits, strict=True) if is_flaky(old)
        )
        if ids := [case_id for case_id in flaky if made.get(case_id, 0) < _FLAKY_RERUNS]:
            return ids
        runs = self.fresh_runs
        return [] if self._look else [i for i in change.now.ids if made.get(i, 0) <= runs]

    def look_at_total(self) -> NoiseTest:
        """Without the fresh runs that it would take, the first run has to decide."""
        if self._look:
            return self._look
        is_real = self.first_p <= _SHARDS_LEVEL / self._tested_fields
        drop = (
            self.change.shortfall(self.change.now.accuracy)
            if is_real and not self.fresh_runs
            else None
        )
        return NoiseTest(drop, None, self.first_p, is_of_first_runs=True)


def _streak(case_id: str, runs: Credits, recorded: Credit) -> _Streak:
    has_fallen = runs[0] < recorded
    streak = list(
        takewhile(lambda credit: credit != recorded and (credit < recorded) == has_fallen, runs)
    )
    nearest = max(streak) if has_fallen else min(streak)
    return _Streak(case_id, len(streak), len(streak) == len(runs), nearest - recorded)


def has_broken_cases(change: Change) -> bool:
    """Whether a second recording shows more cases broken outright than fixed, beyond chance."""
    return bool(_Field(change, Flukes([change.before]), 1).broken_outright())
