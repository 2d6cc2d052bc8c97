"""Judging a run, and the lock that came with it, by the base's rules on the shared cases.

Two recordings are compared by their totals at 1%, and by the cases that broke outright.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from statistics import median_low
from typing import Any

from gate.core.cases import Case
from gate.core.lock import plain_tags, setting_changes
from gate.core.result import Weakening
from gate.core.table import Evaluation, FieldTable, mean
from gate.core.values import as_fraction, digest, percent
from gate.evaluate.baselines import graded_again, stated_baselines
from gate.evaluate.gate import Gate
from gate.guard.find_base import Base
from gate.guard.weakenings import (
    changed_grader,
    moved_from,
    recorded_graders,
    removed_field,
    weakened_cases,
    weakened_field,
    weakened_limits,
    weakening,
)
from gate.verdict import statistics
from gate.verdict.budgets import budget_findings
from gate.verdict.change import Baseline, Change
from gate.verdict.decide import decide
from gate.verdict.noise import has_broken_cases

# Below the usual level, since the new runs are tested too, and the false alarms add up.
_ALPHA = 0.01


@dataclass(frozen=True)
class _Field:
    """A field that both sides grade."""

    name: str
    base: Baseline
    own: Baseline
    shared: Baseline  # the base's, on the cases that both have. An edited case has its new record
    rerecorded: FieldTable  # the change's records of those cases
    run: Change  # this run on those cases, against `shared`
    grader_changes: list[Weakening]
    is_outdated: bool  # graded by an earlier revision, with no answers to grade again

    @property
    def is_tested(self) -> bool:
        """Whether the two recordings can be compared by a noise test."""
        is_covered = all(case_id in self.shared.table for case_id in self.rerecorded.ids)
        return _has_noise_test(self.base) and bool(self.rerecorded) and is_covered

    @cached_property
    def recordings(self) -> Change:
        """The change's records against the base's."""
        before = self.shared.table.select(self.rerecorded.ids)
        return Change(self.name, self.shared.rule, self.rerecorded, before)


class SharedCases:
    """The cases and fields that both the base and the change have."""

    def __init__(
        self,
        base: Base,
        gate: Gate,
        changes: Mapping[str, Change],
        runs: Evaluation,
        is_rerun: bool,
    ):
        """`changes` are this run's fields against the change's own baselines.

        `is_rerun` says that cases were also rerun as the base's baselines needed.
        """
        self._is_rerun = is_rerun
        self.base, self.gate, self.changes, self.runs = base, gate, changes, runs
        self.diff = gate.diff_from(base.outline)
        self.cases = self._shared_cases()
        theirs = stated_baselines(base.gate.config, base.lock)
        ours = stated_baselines(gate.config, gate.lock)
        self.fields = {n: self._field(n, theirs[n], ours[n]) for n in theirs if n in ours}

    def _shared_cases(self) -> dict[str, Case]:
        """Each with the tags that both sides give it, and critical if it is so on both."""
        if not (records := self.base.outline.cases):  # nothing says which cases the base had
            return dict(self.gate.cases)
        cases = {i: case for i, case in self.gate.cases.items() if i in records}
        for case in [case for case in cases.values() if case.tags or case.critical]:
            record = records[case.id]
            known = case.tags if record.tags is None else plain_tags(record, case, ())
            tags = tuple(tag for tag in case.tags if tag in known)
            cases[case.id] = case._replace(tags=tags, critical=case.critical and record.critical)
        return cases

    def _field(self, name: str, base: Baseline, own: Baseline) -> _Field:
        change, edited = self.changes[name], self.diff.edited(name)
        labelled = self.base.outline.table(name) if self.base.outline.cases else change.now
        ids = [case_id for case_id in change.now.ids if case_id in labelled]
        grader_changes, is_outdated = changed_grader(name, self.base, self.gate), False
        signatures = recorded_graders(self.base.gate, name), self.gate.signatures[name]
        if base.table and not grader_changes and setting_changes(*signatures):
            unedited = base.table.select(i for i in ids if i not in edited)
            table = graded_again(self.gate, self.base.lock, name, unedited)
            base, is_outdated = base.moved_to(base.table.updated(table or FieldTable())), not table
        table = base.table.select(ids)
        if edited:
            table = table.updated(own.table.select(i for i in table.ids if i in edited))
        shared = base.moved_to(table)
        run = replace(
            change,
            rule=shared.rule.model_copy(update={"checks": change.rule.checks}),
            now=change.now if len(ids) == len(change.now) else change.now.select(ids),
            before=table if len(table) == len(ids) else FieldTable(),
            cases=self.cases,
            reruns=change.reruns.select(ids),
            can_rerun=change.can_rerun
            and (self._is_rerun or table.credits == change.before.select(ids).credits),
        )
        return _Field(
            name, base, own, shared, own.table.select(ids), run, grader_changes, is_outdated
        )

    @property
    def questions(self) -> list[Change]:
        """This run against the base's baselines, for the fields that the base can judge."""
        return [f.run for f in self.fields.values() if f.run.now and not f.grader_changes]

    def judge(self, regressed: list[str]) -> tuple[list[Weakening], dict[str, list[str]]]:
        """The weakenings, and by field what fails by the base's rules alone.

        `regressed` are the fields that fail by the change's own rules.
        """
        theirs, ours = self.base.gate.config, self.gate.config
        is_answered = all(run == self.changes[run.name] for run in self.questions)
        decisions = {} if is_answered else decide(self.questions)
        failing = {n: d.reasons for n, d in decisions.items() if d.reasons and n not in regressed}
        weakenings = list(weakened_limits(theirs, ours, self.runs.usual_runs))
        weakenings += [
            removed_field(n, self.base, self.gate) for n in theirs.fields if n not in ours.fields
        ]
        fell, flakier = self._worse_on_record()
        for name, field in self.fields.items():
            weakenings += self._of_field(field, name in fell, name in flakier, name in failing)
        weakenings += [*self._diluted_budgets(), *weakened_cases(self.base, self.gate, self.diff)]
        return weakenings, {
            name: [f"by the base's rules, {reason}" for reason in reasons]
            for name, reasons in failing.items()
            if not self.fields[name].is_outdated
        }

    def _of_field(
        self, field: _Field, has_fallen: bool, is_flakier: bool, is_failing: bool
    ) -> list[Weakening]:
        """To accept a change to a field is to accept its record, so a further fall is a new one."""
        name, before = field.name, field.shared.table
        moved = moved_from(before, field.own.table)
        fallen = {i: c for i, c in moved.items() if i in before and c < mean(before[i].credits)}
        gaps = _gaps(field.own.table) - _gaps(field.base.table)
        new_gaps = sorted(gap for gap in gaps if gap[0] in self.base.outline.cases)
        changes = [
            *field.grader_changes,
            *_lowered(field, may_be_chance=field.is_tested and not has_fallen),
            *_noisier(field, is_flakier),
            *weakened_field(name, field.base.rule, field.own.rule),
        ]
        if is_failing and not changes:  # only this run shows it, or a rule other than the baseline
            share, broke = field.run.now.accuracy, field.run.without_drift.moves.broke
            in_this_run = sorted(broke) if before else float(share)
            changes = [_failing(name, share, fallen or new_gaps or in_this_run)]
        if field.base.table and not field.own.table:
            changes.append(weakening(f"{name}: record in the lock", "present", "removed"))
        line = self.gate.line("fields", name)
        return [replace(c, key=digest([c.key, fallen, new_gaps]), line=line) for c in changes]

    def _worse_on_record(self) -> tuple[set[str], set[str]]:
        """The fields whose new records really fell, and those that are really flakier.

        Two honest recordings of a flaky system differ, so only a difference beyond chance counts.
        """
        tested = {name: f.recordings for name, f in self.fields.items() if f.is_tested}
        totals = {name: statistics.p_value(each.pairs) for name, each in tested.items()}
        flakiness = {name: statistics.p_value_of_flakiness(c.pairs) for name, c in tested.items()}
        fell = statistics.significant(totals, _ALPHA) | {
            n for n, each in tested.items() if has_broken_cases(each)
        }
        return fell, statistics.significant(flakiness, _ALPHA)

    def _diluted_budgets(self) -> Iterator[Weakening]:
        """Budgets that hold only thanks to new cases."""
        if not 0 < len(self.cases) < len(self.runs.cases):
            return
        budgets = self.gate.config.budgets
        sides = (
            budget_findings(budgets, runs) for runs in (self.runs, self.runs.select(self.cases))
        )
        for whole, old in zip(*sides, strict=True):
            had_budget = getattr(self.base.gate.config.budgets, old.name) is not None
            if had_budget and (whole.level, old.level) == ("held", "failed"):
                yield weakening(f"budgets.{old.name}: the base's cases", "within", "over")


def _has_noise_test(baseline: Baseline) -> bool:
    rule, table = baseline
    is_recorded = (
        bool(table)
        and rule.baseline is not None
        and as_fraction(rule.baseline) == table.as_baseline
    )
    return is_recorded and table.flaky_count > 0


def _lowered(field: _Field, may_be_chance: bool) -> Iterator[Weakening]:
    """A lower baseline, or a fall on record that added, removed or edited cases hide from it."""
    name, old, new = field.name, field.base.rule.baseline, field.own.rule.baseline
    table, now, before = field.own.table, field.rerecorded, field.shared.table
    is_chance = may_be_chance and _has_noise_test(field.own)
    is_recorded = new is not None and bool(table) and as_fraction(new) == table.as_baseline
    # Harder new cases may lower a baseline.
    floor = max(as_fraction(old or 0), before.accuracy if before else 0)
    is_explained = is_recorded and bool(now) and (is_chance or now.accuracy >= floor)
    moved = moved_from(field.base.table, table)
    if (new or 0) < (old or 0) and not is_explained:
        # A recorded figure moves with each case that the base gains, so it stays out of the key.
        yield weakening(f"{name}: baseline", old, new, [None if is_recorded else new, moved])
    elif not is_recorded and (new or 0) < (due := field.shared.rule.baseline or 0):
        # Failing cases were removed, and a typed baseline has not risen to match.
        yield weakening(f"{name}: baseline of the shared cases", due, new, [new, moved])
    elif now and before and not (is_chance or field.grader_changes):
        has_fallen = now.accuracy < before.accuracy
        if has_fallen and field.recordings.shortfall(now.accuracy):
            yield _failing(name, now.accuracy, moved)


def _failing(name: str, share: Fraction, extent: Any) -> Weakening:
    return weakening(f"{name}: the base's cases", "pass", f"fail at {percent(share)}", extent)


def _noisier(field: _Field, is_flakier: bool) -> Iterator[Weakening]:
    """The more the records vary, and the fewer they are, the larger the drop that is excused."""
    before, now = field.base.table, field.rerecorded
    if before and now and _has_noise_test(field.own) and (is_flakier or not before.flaky_count):
        flaky = (now if before.flaky_count else field.own.table).flaky_count
        yield weakening(f"{field.name}: flaky cases in the lock", before.flaky_count, flaky)
    known = before.select(now.ids)
    pairs = zip(known.credits, now.select(known.ids).credits, strict=True)
    if fewer := [(len(old), len(new)) for old, new in pairs if len(new) < len(old)]:
        old, new = zip(*fewer, strict=True)
        yield weakening(f"{field.name}: recorded runs", median_low(old), min(new))


def _gaps(table: FieldTable) -> set[tuple[str, str, float]]:
    """Each recorded miss, invention and answer without a label: case, kind, share of runs."""
    found = {(i, "unlabelled", sum(r) / len(r)) for i, r in table.unlabelled.items() if any(r)}
    for case_id, gaps in zip(table.ids, table.gaps, strict=True):
        found.update(
            (case_id, gap, gaps.count(gap) / len(gaps)) for gap in gaps or () if gap and gaps
        )
    return found
