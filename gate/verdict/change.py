"""One field as it is now, beside its record."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from gate.config.schema import FieldRule
from gate.core.cases import TOOL_CALLS, Case, Place
from gate.core.grades import Credit, Grade
from gate.core.table import Credits, Evaluation, FieldTable, Row, is_flaky, mean
from gate.core.values import MISSING, as_fraction, below
from gate.normalize.replies import answer_at
from gate.verdict import statistics

# By case, the answers that the grader fails and a judge passes.
Cleared: TypeAlias = Mapping[str, Collection[str]]
CLEARED = "cleared by the judge"


class Baseline(NamedTuple):
    """What a field is held to: its rule, and the table on record, which may be empty."""

    rule: FieldRule
    table: FieldTable = FieldTable()

    @property
    def is_recorded(self) -> bool:
        """Whether the rule's baseline is the table's figure, and not one that was typed."""
        figure = self.rule.baseline
        if figure is None or not self.table:
            return False
        return as_fraction(figure) == self.table.as_baseline

    def moved_to(self, table: FieldTable) -> "Baseline":
        """With another table, and a baseline that is as far from that as it was from this one."""
        if self.rule.baseline is None or not (table and self.table):
            return Baseline(self.rule, table)
        figure = as_fraction(self.rule.baseline) + table.as_baseline - self.table.as_baseline
        baseline = min(1.0, max(0.0, float(figure)))
        return Baseline(self.rule.model_copy(update={"baseline": baseline}), table)


class Moves(NamedTuple):
    """The ids of the cases whose runs are not all as they were recorded."""

    broke: list[str]
    fixed: list[str]
    flaky: list[str]  # those that fell furthest first


@dataclass(frozen=True)
class Change:
    """A field's new results and its record, with all else that a decision takes into account."""

    name: str
    rule: FieldRule
    now: FieldTable
    before: FieldTable  # the same cases in the same order; empty unless all are on record
    cases: Mapping[str, Case] = field(default_factory=dict)
    reruns: FieldTable = field(default_factory=FieldTable)
    controls: FieldTable = field(default_factory=FieldTable)  # the runs of the base's system
    can_rerun: bool = False  # whether cases were run again as the verdict needed
    shards: Sequence[Collection[str]] = ()  # the ids of each, if the runs were made in shards
    drift_allowed: Fraction = Fraction()  # by how much drift has lowered the rule's baseline
    cleared: Cleared | None = None  # None unless a judge has given a second opinion

    @classmethod
    def of(
        cls, name: str, baseline: Baseline, runs: Evaluation, reruns: Evaluation | None = None
    ) -> "Change":
        """One field of these runs, beside its baseline."""
        now, before = runs.table(name), baseline.table
        if before.ids != now.ids:
            before = before.select(now.ids)
        if len(before) < len(now):
            before = FieldTable()
        later = reruns.table(name).select(now.ids) if reruns and reruns.cases else FieldTable()
        return cls(name, baseline.rule, now, before, runs.cases, later)

    @cached_property
    def with_reruns(self) -> FieldTable:
        """The first runs followed by the reruns.

        Reruns were chosen by their first result, so no accuracy is taken from this.
        """
        return self.now.followed_by(self.reruns) if self.reruns else self.now

    @cached_property
    def pairs(self) -> Counter[statistics.Runs]:
        """How many cases have each pair of recorded and new credits."""
        if not self.before:
            return Counter()
        return statistics.paired_runs(self.before.credits, self.now.credits)

    @cached_property
    def moves(self) -> Moves:
        """The cases that changed. One is broken or fixed only if all its new runs say so."""
        broke, fixed, falls = [], [], {}
        table = self.with_reruns
        for case_id, now, before in zip(
            table.ids, table.credits, (self.before or table).credits, strict=True
        ):
            if (before == now and len(now) == 1) or not is_flaky(before + now):
                continue
            directions = {direction(credit, before) for credit in now}
            if directions not in ({-1}, {1}) or (is_flaky(before) and len(now) == 1):
                falls[case_id] = mean(now) - mean(before)
            elif directions == {-1}:
                broke.append(case_id)
            else:
                fixed.append(case_id)
        return Moves(broke, fixed, sorted(falls, key=falls.__getitem__))

    @property
    def allowed_fall(self) -> Fraction:
        """How far the recorded accuracy may fall under the rule's baseline and tolerance."""
        floor = as_fraction(self.rule.baseline or 0) - as_fraction(self.rule.tolerance)
        return max(Fraction(), self.before.as_baseline - floor)

    def shortfall(self, share: Fraction) -> str | None:
        """A failure message if an accuracy is below the baseline less its tolerance."""
        baseline, tolerance = self.rule.baseline, self.rule.tolerance
        if baseline is None or share >= as_fraction(baseline) - as_fraction(tolerance):
            return None
        shift = self.drift_allowed  # so that the message has the baseline that reports show
        message = below(share + shift, "the baseline", as_fraction(baseline) + shift)
        if shift:
            message = f"with the drift set aside, {message}"
        if tolerance:
            message += f" by more than the tolerance of {tolerance * 100:g} points"
        return message

    def moved_cases(self) -> Iterator[tuple[str, bool]]:
        """Each case whose runs mostly disagree with the record, and whether it fell."""
        table = self.with_reruns
        for case_id, now, before in zip(
            table.ids, table.credits, self.before.credits, strict=False
        ):
            spread = max(*before, *now) - min(*before, *now)
            step = mean(now) - mean(before)
            if 2 * max(step, -step) > spread:
                yield case_id, step < 0

    @cached_property
    def with_second_opinion(self) -> "Change":
        """The change as if the grader had passed what the judge cleared, now and on record."""
        cleared = self.cleared
        if not cleared:
            return self
        now = with_cleared(self.now, cleared)

        def cleared_record(row: Row) -> Row:
            if row.answers is None:
                # The judge might have cleared it, so its gain must not pay for a case that broke.
                gained = (min(now[row.id].credits),) * len(row.credits)
                return row if any(row.credits) else row._replace(credits=gained)
            runs = zip(answers_by_run(self.name, self.rule, row), row.credits, strict=True)
            passed = cleared.get(row.id, ())
            credits = tuple(1 if _is_in(answer, passed) else credit for answer, credit in runs)
            return row._replace(credits=credits)

        rule, before = self._baseline_with(
            cleared_record(self.before[i]) for i in self.before.failing
        )
        return replace(
            self,
            rule=rule,
            now=now,
            before=before,
            reruns=with_cleared(self.reruns, cleared),
            controls=with_cleared(self.controls, cleared),
        )

    @cached_property
    def drifted(self) -> dict[str, Credit]:
        """What each case earns today without this change, if the base has moved the same way.

        Gains count too. Else cases that the provider fixed would pay for those the change broke.
        One pass on the base shows such a gain, unless the case has passed by luck before.
        """
        if not self.controls:
            return {}
        today: dict[str, Credit] = {}
        for case_id, fell in self.moved_cases():
            if case_id not in self.controls:
                continue
            on_base, recorded = self.controls[case_id].credits, self.before[case_id].credits
            now = mean(self.now[case_id].credits)
            if fell:
                credit = max(*on_base, now)
            elif is_flaky(recorded):
                credit = min(*on_base, now)
            else:
                credit = min(max(on_base), now)
            if credit != mean(recorded) and (credit < mean(recorded)) == fell:
                today[case_id] = credit
        return today

    @cached_property
    def without_drift(self) -> "Change":
        """The change as if the lock had been recorded on the base today."""
        if not self.drifted:
            return self
        rows = []
        for case_id, credit in self.drifted.items():
            row = self.before[case_id]
            _, grade = self.controls[case_id].worst
            runs = len(row.credits)
            paths = (grade.faulty_paths,) * runs if grade.faulty_paths else ()
            rows.append(
                row._replace(credits=(credit,) * runs, gaps=(grade.gap,) * runs, paths=paths)
            )
        rule, before = self._baseline_with(rows)
        allowed = as_fraction(self.rule.baseline or 0) - as_fraction(rule.baseline or 0)
        return replace(self, rule=rule, before=before, controls=FieldTable(), drift_allowed=allowed)

    def _baseline_with(self, rows: Iterable[Row]) -> Baseline:
        """The rule and the record, with these rows in place of the recorded ones."""
        return Baseline(self.rule, self.before).moved_to(self.before.updated(FieldTable.of(rows)))


def direction(credit: Credit, recorded: Credits) -> int:
    """-1 if a run is clearly worse than all of a case's recorded runs, 1 if better, and else 0.

    Partial credit that varies on record must leave its range by more than half of that range.
    """
    low, high = min(recorded), max(recorded)
    if 2 * (low - credit) > high - low:
        return -1
    return 1 if 2 * (credit - high) > high - low else 0


def with_cleared(table: FieldTable, cleared: Cleared) -> FieldTable:
    """A run's table, in which the cleared answers pass."""

    def regraded(row: Row) -> Row:
        grades = tuple(
            Grade(True, grade.score, CLEARED, check=grade.check)
            if _is_in(answer, cleared[row.id])
            else grade
            for answer, grade in zip(row.answers or (), row.grades, strict=True)
        )
        return row._replace(grades=grades, credits=tuple(grade.credit for grade in grades))

    return table.updated(FieldTable.of(map(regraded, table.select(cleared))))


def answers_by_run(name: str, rule: FieldRule, row: Row) -> list[Any]:
    """A lock's answer for a field in each run, or MISSING."""
    runs = (row._replace(answers=(answer,)) for answer in row.answers or ())
    return [next(iter(kept_answers(name, rule, run) or ()), MISSING) for run in runs]


def kept_answers(name: str, rule: FieldRule, row: Row) -> list[Any] | None:
    """A lock's distinct answers for a field, also where its checks made it keep whole outputs."""
    if row.answers is None:
        return None
    if len({check.whole_output for check in rule.checks}) == 1:
        return row.distinct_answers
    path = rule.source or name
    place = Place(path, may_be_bare=True, in_tool_calls=rule.source == TOOL_CALLS)
    values = (answer_at(place, each) for each in row.distinct_answers)
    return [value for value in values if value is not MISSING]


def _is_in(answer: Any, texts: Collection[str]) -> bool:
    return isinstance(answer, str) and answer in texts
