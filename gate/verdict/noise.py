"""Whether a drop is more than run-to-run noise, and which reruns it takes to tell.

Two things are looked for: cases that broke outright, and a drop spread thinly over the total. How
much evidence each takes depends on the lock alone. If the new runs had a say, one more failure
could raise the bar, and so turn a red run green.

Recorded outputs cannot be rerun. Their total is tested at 5%, by Holm's rule across fields.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from gate.core.errors import count
from gate.core.grades import Credit
from gate.core.table import Credits, FieldTable, is_flaky, mean
from gate.core.values import as_fraction
from gate.verdict import statistics
from gate.verdict.change import Baseline, Change, direction

_FLUKE_LEVEL = 0.003  # the chance that a check takes a flaky case for a broken one
_FEWEST_RUNS = 4  # in which a case must disagree with the lock to be broken
_MOST_RUNS = 20
_ASSUMED_FLAKY_SHARE = 0.1  # of cells that were recorded once, and so cannot show it
_SPARE = 10  # broken cases that are rerun beyond those the verdict needs, to show in the report

# The p-values at which a low total is worth more calls. They are divided between the fields.
_LOW = 0.8  # of the first run; the flaky cases are then rerun
_LOW_AT_MOST = 0.25  # however few the fields are
_FLAKY_RERUNS = 2
_DOUBTFUL = 0.12  # with those reruns; every case is then run afresh
# After each fresh run: the p-value at which the drop is real, and the one above which it is not.
_STAGES = ((0.0, 0.5), (0.002, 0.5), (0.005, 0.3), (0.09, 0.09))


class NoiseTest(NamedTuple):
    """The outcome of one field's test."""

    drop: str | None = None  # a failure message, if the field really fell
    untested: str | None = None  # why noise could excuse nothing
    p_value: float | None = None  # of the total, if that decided
    is_of_first_runs: bool = False  # whether `p_value` is from those alone, without reruns


class NoiseTests:
    """The tests of all fields together, since each one is another chance of a false alarm."""

    def __init__(
        self, changes: Sequence[Change], whole_lock: Mapping[str, FieldTable] | None = None
    ) -> None:
        """A shard gives the `whole_lock`, by which its reruns will be judged."""
        self._changes = changes
        tested = [c for c in changes if not (_why_untested(c) or is_paired(c))]
        tables = [whole_lock[c.name] if whole_lock else c.before for c in tested]
        flukes = _Flukes(tables, expects_some=any(c.can_rerun for c in tested))
        self._streaks = {c.name: _Streaks(c, flukes) for c in tested}
        self._totals = {c.name: _Total(c, len(tested)) for c in tested}

    def results(self) -> dict[str, NoiseTest]:
        """The outcome for each field, by name."""
        without_reruns = {
            name: total.first_p
            for name, total in self._totals.items()
            if not total.change.can_rerun
        }
        paired = {c.name: _sign_test(c) for c in self._changes if is_paired(c)}
        real = statistics.significant(without_reruns) | statistics.significant(paired)

        def result(change: Change) -> NoiseTest:
            name = change.name
            shortfall = change.shortfall(change.now.accuracy)
            real_shortfall = shortfall if name in real else None
            if name in paired:
                return NoiseTest(real_shortfall, p_value=paired[name])
            if name not in self._totals:
                return NoiseTest(shortfall, untested=_why_untested(change))
            if broken := self._streaks[name].drop():
                return NoiseTest(shortfall or broken)
            if change.can_rerun:
                return self._totals[name].result()
            return NoiseTest(real_shortfall, p_value=without_reruns[name], is_of_first_runs=True)

        return {change.name: result(change) for change in self._changes}

    def unsettled_cases(self, is_shard: bool) -> list[str]:
        """The cases that may be broken or fixed, and of which one more run could matter."""
        ids = (i for streaks in self._streaks.values() for i in streaks.unsettled(is_shard))
        return list(dict.fromkeys(ids))

    def is_any_broken(self) -> bool:
        """Whether a field is red for cases that broke outright."""
        return any(streaks.drop() for streaks in self._streaks.values())

    def cases_for_totals(self) -> list[str]:
        """The cases of which a low total needs one more run."""
        for total in self._totals.values():
            if ids := total.wanted_reruns():
                return ids
        return []


def has_broken_cases(change: Change) -> bool:
    """Whether a second recording shows more cases broken outright than fixed, beyond chance."""
    return bool(_Streaks(change, _Flukes([change.before])).drop())


def is_paired(change: Change) -> bool:
    """Whether the sign test of `test: paired` decides, as it does where nothing is flaky."""
    before, baseline = change.before, as_fraction(change.rule.baseline or 0)
    is_recorded = bool(before) and baseline <= before.as_baseline
    return change.rule.test == "paired" and is_recorded and not before.flaky_count


def _sign_test(change: Change) -> float:
    return statistics.sign_test(len(change.moves.broke), len(change.moves.fixed))


def _why_untested(change: Change) -> str | None:
    """Why a field's drop cannot be told from noise, or None if it can."""
    if not change.before:
        return "no runs are on record; `gate baseline` records them"
    if not change.can_rerun and max(map(len, change.before.tally)) == 1:
        return (
            "one recorded run cannot show it. If outputs vary, record several, with `repeat` "
            "numbers as `gate run --repeats 5` writes them"
        )
    if not Baseline(change.rule, change.before).is_recorded:
        return "`baseline` is not the lock's figure; `gate baseline --from-lock` restores it"
    return None


class _Flukes:
    """How many flaky cells may pass for broken: steady on record, then wrong run after run.

    A cell that passes with chance p does that with chance p^R (1 - p)^K, for R recorded and K new
    runs. Any p is taken to be as likely as any other. That misses how many cells fail only rarely,
    so for one new run, those that failed once on record say how many more will (Good-Turing).
    """

    def __init__(self, tables: Sequence[FieldTable], expects_some: bool = False) -> None:
        """With `expects_some`, a lock that shows no flaky cell is taken to hide two."""
        self._cells: Counter[int] = Counter()  # by their number of recorded runs
        self._first_failures = 0.0  # how many cells should fail for the first time in a new run
        flaky = 0.0
        for credits, n in (entry for table in tables for entry in table.tally.items()):
            runs = len(credits)
            self._cells[runs] += n
            if is_flaky(credits):  # R runs show (R - 1) / (R + 1) of the flaky cells to be so
                flaky += n * (runs + 1) / (runs - 1)
            if credits.count(max(credits)) == runs - 1:
                self._first_failures += n / runs
        if expects_some:
            flaky = max(flaky, 2)
        repeated = self._cells.total() - self._cells[1]
        self._flaky_share = flaky / repeated if repeated else _ASSUMED_FLAKY_SHARE

    def at_most(self, runs: int) -> int:
        """How many cases may disagree with the lock in so many runs by chance."""
        chances = (
            cells / ((recorded + runs + 1) * math.comb(recorded + runs, recorded))
            for recorded, cells in self._cells.items()
        )
        expected = self._flaky_share * sum(chances)
        if runs == 1:
            expected = max(expected, self._first_failures)
        return statistics.poisson_quantile(expected, 1 - _FLUKE_LEVEL)

    @cached_property
    def runs_needed(self) -> int:
        """How many disagreements in a row make one case broken, or fixed."""
        return next((n for n in range(_FEWEST_RUNS, _MOST_RUNS) if not self.at_most(n)), _MOST_RUNS)


class _Streak(NamedTuple):
    """A case's first new runs, as long as they all disagree with its record in one direction."""

    id: str
    length: int
    is_open: bool  # no later run has ended it
    step: Credit  # the least change in credit


def _streak(case_id: str, runs: Credits, recorded: Credits) -> _Streak | None:
    """A case's streak, or None if its first new run agrees with the record."""
    way = direction(runs[0], recorded)
    if not way:
        return None
    streak = list(takewhile(lambda credit: direction(credit, recorded) == way, runs))
    nearest = max(streak) if way < 0 else min(streak)
    return _Streak(case_id, len(streak), len(streak) == len(runs), nearest - mean(recorded))


def _lasting(streaks: Sequence[_Streak], runs: int) -> list[_Streak]:
    """The streaks that have lasted so many runs."""
    return [streak for streak in streaks if streak.length >= runs]


def _unrefuted(streaks: Sequence[_Streak], runs: int) -> list[_Streak]:
    """The streaks that have lasted so many runs, or still may."""
    return [streak for streak in streaks if streak.length >= runs or streak.is_open]


class _Streaks:
    """The cases of one field that broke, or were fixed, outright.

    A case that disagrees with the lock is rerun until it agrees once, or has disagreed too often
    for a fluke. Many cases that break at once settle it in fewer runs.
    """

    def __init__(self, change: Change, flukes: _Flukes) -> None:
        self._change = change
        self._flukes = flukes
        table = change.with_reruns
        streaks = []
        for case_id, now, before in zip(
            table.ids, table.credits, change.before.credits, strict=True
        ):
            # Partial credit that varies on record may stray from it for a run or two.
            if now[0] in before or (is_flaky(before) and not change.can_rerun):
                continue
            if streak := _streak(case_id, now, before):
                streaks.append(streak)
        self._fell = sorted((s for s in streaks if s.step < 0), key=lambda s: s.step)  # worst first
        self._rose = [s for s in streaks if s.step > 0]

    def drop(self) -> str | None:
        """A failure message if more broke than was fixed, and than the rule allows.

        A case that the reruns stop short of settling counts as broken.
        """
        if self._proven_drop or not self._change.can_rerun:
            return self._proven_drop
        needed = self._flukes.runs_needed
        broke, fixed = _unrefuted(self._fell, needed), _unrefuted(self._rose, needed)
        if self._is_too_many([*broke, *fixed]):
            return f"{count(len(broke), 'steady case')} broke"
        return None

    def unsettled(self, is_shard: bool) -> list[str]:
        """The cases that have only disagreed so far, while one more run of them could matter."""
        needed = self._flukes.runs_needed
        falling = [s for s in self._fell if s.is_open and s.length < needed]
        rising = [s for s in self._rose if s.is_open and s.length < needed]
        falling.sort(key=lambda s: -s.length)
        if is_shard:
            # It cannot know what the other shards found, so it stops only if it is plainly red.
            if self._proven_drop and len(_lasting(self._fell, _FEWEST_RUNS)) >= _SPARE:
                return []
            return [s.id for s in (*falling[: 2 * _SPARE], *rising)]

        limit = self._change.rule.max_broken
        broke = _lasting(self._fell, needed)
        settled = [*broke, *_lasting(self._rose, needed)]
        may_pass_limit = limit is not None and len(broke) <= limit < len(broke) + len(falling)
        if self._proven_drop or not (self._is_too_many([*settled, *falling]) or may_pass_limit):
            return []
        # Of very many, only as many as could settle it; the others follow if those recover.
        enough = bisect_left(
            range(1, len(falling) + 1),
            True,
            key=lambda n: self._is_too_many([*settled, *falling[:n], *rising]),
        )
        return [s.id for s in (*falling[: max(enough, limit or 0) + _SPARE], *rising)]

    @cached_property
    def _proven_drop(self) -> str | None:
        """A failure message that no further rerun could take back."""
        flukes = self._flukes
        if not self._change.can_rerun:
            runs = self._change.now.usual_runs
            return self._drop_after(runs, flukes.at_most(runs))
        for runs in range(_FEWEST_RUNS, flukes.runs_needed):
            if drop := self._drop_after(runs, flukes.at_most(runs)):
                return drop
        return self._drop_after(flukes.runs_needed, 0)

    def _drop_after(self, runs: int, flukes: int) -> str | None:
        """A failure message if too many broke for so many runs, without the worst `flukes`."""
        broke, fixed = _lasting(self._fell, runs), _unrefuted(self._rose, runs)
        if not self._is_too_many([*broke[flukes:], *fixed]):
            return None
        message = f"{count(len(broke), 'steady case')} broke outright"
        return f"{message}, against {len(fixed)} fixed" if fixed else message

    def _is_too_many(self, streaks: Sequence[_Streak]) -> bool:
        """Whether these changes alone take the recorded accuracy below what the rule allows."""
        before = self._change.before
        step = Fraction(sum(each.step for each in streaks), len(before))
        return bool(self._change.shortfall(before.accuracy + step))


class _Total:
    """A field's total, in which a thin drop shows.

    If it is low, the flaky cases are rerun. If it stays low, all cases get fresh runs, and those
    alone decide.
    """

    def __init__(self, change: Change, tested_fields: int) -> None:
        self.change = change
        self._tested_fields = tested_fields

    def result(self) -> NoiseTest:
        """The outcome. If the fresh runs that it needs were not made, the first run decides."""
        if self._result:
            return self._result
        is_real = not self._fresh_runs and self._is_significant(self.first_p, statistics.STRICT)
        drop = self.change.shortfall(self.change.now.accuracy) if is_real else None
        return NoiseTest(drop, p_value=self.first_p, is_of_first_runs=True)

    def wanted_reruns(self) -> list[str]:
        """The cases to run once more: first the flaky ones, and then all."""
        change = self.change
        if not self._is_low:
            return []
        made = Counter(dict(zip(change.reruns.ids, map(len, change.reruns.credits), strict=True)))
        flaky = (row.id for row in change.before if is_flaky(row.credits))
        if ids := [case_id for case_id in flaky if made[case_id] < _FLAKY_RERUNS]:
            return ids
        return [] if self._result else [i for i in change.now.ids if made[i] <= self._fresh_runs]

    @cached_property
    def first_p(self) -> float:
        """The p-value of the first runs."""
        return statistics.p_value(self.change.pairs)

    def _is_significant(self, p_value: float, level: float) -> bool:
        return p_value <= level / self._tested_fields

    @cached_property
    def _is_low(self) -> bool:
        """Whether the first runs' total is low enough to be worth more calls."""
        if not self.change.shortfall(self.change.now.accuracy):
            return False
        return self.first_p <= _LOW_AT_MOST and self._is_significant(self.first_p, _LOW)

    @cached_property
    def _result(self) -> NoiseTest | None:
        """The outcome, or None while it takes another fresh run to tell."""
        if not self._is_low:
            return NoiseTest(p_value=self.first_p, is_of_first_runs=True)
        p = self._p_with_flaky_reruns()
        if not self._is_significant(p, _DOUBTFUL):
            return NoiseTest(p_value=p)
        return self._result_of_shards() if len(self.change.shards) > 1 else self._result_by_stage()

    def _result_of_shards(self) -> NoiseTest:
        """The outcome of one strict test. A shard made fresh runs only if its own total was low."""
        runs = zip(self._fresh, self.change.now.credits, strict=True)
        drop, p = self._test([fresh or first for fresh, first in runs])
        is_real = self._is_significant(p, statistics.STRICT)
        return NoiseTest(drop if is_real else None, p_value=p)

    def _result_by_stage(self) -> NoiseTest | None:
        """The outcome at the first fresh run after which the test is clear, if there is one yet."""
        for number, (real, unreal) in enumerate(_STAGES[: self._fresh_runs], 1):
            drop, p = self._test([runs[:number] for runs in self._fresh])
            if self.change.before.usual_runs == 1:  # no fresh run can show that the lock was lucky
                real = min(real, statistics.STRICT)
            if number > 1 and p <= real:
                return NoiseTest(drop, p_value=p)
            if p > unreal or number == len(_STAGES):
                return NoiseTest(p_value=p)
        return None

    def _p_with_flaky_reruns(self) -> float:
        """The p-value of the first run together with the flaky cases' first reruns."""
        change = self.change
        cases = zip(
            change.before.credits, change.now.credits, change.with_reruns.credits, strict=True
        )
        credits = [
            all_runs[: len(first) + _FLAKY_RERUNS] if is_flaky(recorded) else first
            for recorded, first, all_runs in cases
        ]
        return statistics.p_value(statistics.paired_runs(change.before.credits, credits))

    @cached_property
    def _fresh(self) -> list[Credits]:
        """Each case's reruns, as far as every case of its shard has as many."""
        change = self.change
        fresh: dict[str, Credits] = {}
        reruns = dict(zip(change.reruns.ids, change.reruns.credits, strict=True))
        for shard in change.shards or [change.now.ids]:
            ids = [case_id for case_id in shard if case_id in change.now]
            runs = min([len(_STAGES), *(len(reruns.get(case_id, ())) for case_id in ids)])
            fresh |= {case_id: reruns.get(case_id, ())[:runs] for case_id in ids}
        return [fresh[case_id] for case_id in change.now.ids]

    @cached_property
    def _fresh_runs(self) -> int:
        """How many fresh runs every case has."""
        return min(map(len, self._fresh))

    def _test(self, credits: list[Credits]) -> tuple[str | None, float]:
        """A failure message if these runs fall short, and the p-value of that."""
        change = self.change
        if not (drop := change.shortfall(replace(change.now, credits=credits).accuracy)):
            return None, 1.0
        runs = count(max(map(len, credits)), "more run")
        p = statistics.p_without_worst_run(change.before.credits, credits)
        return f"over {runs} of the cases, {drop}", p
