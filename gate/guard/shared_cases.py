"""Judging a run, and the lock that came with it, by the base's rules on the shared cases.

Two recordings are compared by their totals at 1%, and by the cases that broke outright.
"""

from collections.abc import Collection, Iterator, Sequence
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
from gate.verdict.decide import Decision, decide
from gate.verdict.noise import has_broken_cases


@dataclass(frozen=True)
class _Field:
    """A field that both sides grade."""

    name: str
    base: Baseline
    head: Baseline  # the change's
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
        changes: Sequence[Change],
        runs: Evaluation,
        has_reruns_for_base: bool,
    ) -> None:
        """`changes` are this run's fields against the change's own baselines.

        `has_reruns_for_base` says that cases were also rerun as the base's baselines needed.
        """
        self.base = base
        self.gate = gate
        self.changes = {change.name: change for change in changes}
        self.runs = runs
        self._has_reruns_for_base = has_reruns_for_base
        self.diff = gate.diff_from(base.outline)
        self.cases = self._shared_cases()
        on_base = stated_baselines(base.gate.config, base.lock)
        on_head = stated_baselines(gate.config, gate.lock)
        self.fields = {
            name: self._field(name, on_base[name], on_head[name])
            for name in on_base
            if name in on_head
        }

    def _shared_cases(self) -> dict[str, Case]:
        """The cases, each with the tags that both sides give it, and critical if so on both."""
        records = self.base.outline.cases
        if not records:  # nothing says which cases the base had
            return dict(self.gate.cases)
        cases = {case_id: case for case_id, case in self.gate.cases.items() if case_id in records}
        for case in [case for case in cases.values() if case.tags or case.critical]:
            record = records[case.id]
            base_tags = case.tags if record.tags is None else plain_tags(record, case, ())
            tags = tuple(tag for tag in case.tags if tag in base_tags)
            cases[case.id] = case._replace(tags=tags, critical=case.critical and record.critical)
        return cases

    def _field(self, name: str, base: Baseline, head: Baseline) -> _Field:
        change = self.changes[name]
        labelled = self.base.outline.table(name) if self.base.outline.cases else change.now
        ids = [case_id for case_id in change.now.ids if case_id in labelled]
        edited = self.diff.edited(name)
        grader_changes = changed_grader(name, self.base, self.gate)

        is_outdated = False
        if base.table and not grader_changes and self._is_grader_revised(name):
            unedited = base.table.select(i for i in ids if i not in edited)
            regraded = graded_again(self.gate, self.base.lock, name, unedited)
            is_outdated = not regraded
            base = base.moved_to(base.table.updated(regraded or FieldTable()))

        table = base.table.select(ids)
        if edited:
            table = table.updated(head.table.select(i for i in table.ids if i in edited))
        shared = base.moved_to(table)
        run = self._against(change, shared, ids)
        rerecorded = head.table.select(ids)
        return _Field(name, base, head, shared, rerecorded, run, grader_changes, is_outdated)

    def _is_grader_revised(self, name: str) -> bool:
        """Whether today's graders of a field differ in any way from those on the base's record."""
        recorded = recorded_graders(self.base.gate, name)
        return bool(setting_changes(recorded, self.gate.signatures[name]))

    def _against(self, change: Change, baseline: Baseline, ids: Sequence[str]) -> Change:
        """A field's run on the cases `ids`, held to another baseline."""
        rule, table = baseline
        # Reruns that were chosen against another record cannot settle this one.
        has_reruns = change.can_rerun and (
            self._has_reruns_for_base or table.credits == change.before.select(ids).credits
        )
        return replace(
            change,
            rule=rule.model_copy(update={"checks": change.rule.checks}),
            now=change.now if len(ids) == len(change.now) else change.now.select(ids),
            before=table if len(table) == len(ids) else FieldTable(),
            cases=self.cases,
            reruns=change.reruns.select(ids),
            can_rerun=has_reruns,
        )

    @property
    def by_base(self) -> list[Change]:
        """This run against the base's baselines, for the fields that the base can judge."""
        return [
            field.run
            for field in self.fields.values()
            if field.run.now and not field.grader_changes
        ]

    def judge(self, regressed: list[str]) -> tuple[list[Weakening], dict[str, list[str]]]:
        """The weakenings, and by field what fails by the base's rules alone.

        `regressed` are the fields that fail by the change's own rules.
        """
        failing = {
            name: decision.reasons
            for name, decision in self._decisions().items()
            if decision.reasons and name not in regressed
        }
        failures = {
            name: [f"by the base's rules, {reason}" for reason in reasons]
            for name, reasons in failing.items()
            if not self.fields[name].is_outdated
        }
        return list(self._weakenings(failing)), failures

    def _decisions(self) -> dict[str, Decision]:
        """The decisions by the base's rules; none if they could only repeat the change's own."""
        if all(change == self.changes[change.name] for change in self.by_base):
            return {}
        return decide(self.by_base)

    def _weakenings(self, failing: Collection[str]) -> Iterator[Weakening]:
        base, gate = self.base, self.gate
        yield from weakened_limits(base.gate.config, gate.config, self.runs.usual_runs)
        for name in base.gate.config.fields:
            if name not in gate.config.fields:
                yield removed_field(name, base, gate)
        fell, flakier = self._worse_on_record()
        for name, field in self.fields.items():
            yield from self._field_weakenings(field, name in fell, name in flakier, name in failing)
        yield from self._diluted_budgets()
        yield from weakened_cases(base, gate, self.diff)

    def _field_weakenings(
        self, field: _Field, has_fallen: bool, is_flakier: bool, is_failing: bool
    ) -> list[Weakening]:
        """A field's weakenings, each with a key that also covers what is newly wrong on record.

        To accept a change to a field is to accept its record, so a further fall is a new one.
        """
        name, before = field.name, field.shared.table
        fallen = {
            case_id: credit
            for case_id, credit in moved_from(before, field.head.table).items()
            if case_id in before and credit < mean(before[case_id].credits)
        }
        gaps = _gaps(field.head.table) - _gaps(field.base.table)
        new_gaps = sorted(gap for gap in gaps if gap[0] in self.base.outline.cases)
        weakenings = [
            *field.grader_changes,
            *_lowered(field, may_be_chance=field.is_tested and not has_fallen),
            *_noisier(field, is_flakier),
            *weakened_field(name, field.base.rule, field.head.rule),
        ]
        if is_failing and not weakenings:  # only this run shows it, or a rule beside the baseline
            share = field.run.now.accuracy
            in_this_run = sorted(field.run.without_drift.moves.broke) if before else float(share)
            weakenings = [_failing(name, share, fallen or new_gaps or in_this_run)]
        if field.base.table and not field.head.table:
            weakenings.append(weakening(f"{name}: record in the lock", "present", "removed"))
        line = self.gate.line("fields", name)
        return [replace(w, key=digest([w.key, fallen, new_gaps]), line=line) for w in weakenings]

    def _worse_on_record(self) -> tuple[set[str], set[str]]:
        """The fields whose new records really fell, and those that are really flakier.

        Two honest recordings of a flaky system differ, so only a difference beyond chance counts.
        The level is strict, since the new runs are tested too, and the false alarms add up.
        """
        tested = [field.recordings for field in self.fields.values() if field.is_tested]
        totals = {change.name: statistics.p_value(change.pairs) for change in tested}
        flakiness = {
            change.name: statistics.p_value_of_flakiness(change.pairs) for change in tested
        }
        fell = statistics.significant(totals, statistics.STRICT)
        fell |= {change.name for change in tested if has_broken_cases(change)}
        return fell, statistics.significant(flakiness, statistics.STRICT)

    def _diluted_budgets(self) -> Iterator[Weakening]:
        """A weakening for each budget that holds only thanks to new cases."""
        if not 0 < len(self.cases) < len(self.runs.cases):
            return
        budgets = self.gate.config.budgets
        on_all = budget_findings(budgets, self.runs)
        on_shared = budget_findings(budgets, self.runs.select(self.cases))
        for whole, shared in zip(on_all, on_shared, strict=True):
            had_budget = getattr(self.base.gate.config.budgets, shared.name) is not None
            if had_budget and whole.level == "held" and shared.level == "failed":
                yield weakening(f"budgets.{shared.name}: the base's cases", "within", "over")


def _has_noise_test(baseline: Baseline) -> bool:
    """Whether a drop from this baseline can pass as noise."""
    return baseline.is_recorded and baseline.table.flaky_count > 0


def _lowered(field: _Field, may_be_chance: bool) -> Iterator[Weakening]:
    """A lower baseline, or a fall on record that added, removed or edited cases hide from it."""
    name, head = field.name, field.head
    old, new = field.base.rule.baseline, head.rule.baseline
    is_chance = may_be_chance and _has_noise_test(head)
    moved = moved_from(field.base.table, head.table)
    shared_baseline = field.shared.rule.baseline or 0
    if (new or 0) < (old or 0) and not _is_lower_figure_explained(field, is_chance):
        # A recorded figure moves with each case that the base gains, so it stays out of the key.
        yield weakening(f"{name}: baseline", old, new, [None if head.is_recorded else new, moved])
    elif not head.is_recorded and (new or 0) < shared_baseline:
        # Failing cases were removed, and a typed baseline has not risen to match.
        yield weakening(f"{name}: baseline of the shared cases", shared_baseline, new, [new, moved])
    elif not (is_chance or field.grader_changes) and _has_fallen_on_record(field):
        yield _failing(name, field.rerecorded.accuracy, moved)


def _is_lower_figure_explained(field: _Field, is_chance: bool) -> bool:
    """Whether a baseline is lower only by chance, or since the new cases are harder."""
    now, before = field.rerecorded, field.shared.table
    if not (field.head.is_recorded and now):
        return False
    floor = max(as_fraction(field.base.rule.baseline or 0), before.accuracy if before else 0)
    return is_chance or now.accuracy >= floor


def _has_fallen_on_record(field: _Field) -> bool:
    """Whether the change's records of the shared cases fall short of the base's baseline."""
    now, before = field.rerecorded, field.shared.table
    if not (now and before and now.accuracy < before.accuracy):
        return False
    return bool(field.recordings.shortfall(now.accuracy))


def _failing(name: str, share: Fraction, extent: Any) -> Weakening:
    """The weakening that the base's cases now fail a field, at the accuracy `share`."""
    return weakening(f"{name}: the base's cases", "pass", f"fail at {percent(share)}", extent)


def _noisier(field: _Field, is_flakier: bool) -> Iterator[Weakening]:
    """Weakenings for more flaky cases or fewer runs on record, which excuse a larger drop."""
    before, now = field.base.table, field.rerecorded
    if before and now and _has_noise_test(field.head) and (is_flakier or not before.flaky_count):
        flaky = (now if before.flaky_count else field.head.table).flaky_count
        yield weakening(f"{field.name}: flaky cases in the lock", before.flaky_count, flaky)
    shared = before.select(now.ids)
    pairs = zip(shared.credits, now.select(shared.ids).credits, strict=True)
    if fewer := [(len(old), len(new)) for old, new in pairs if len(new) < len(old)]:
        old, new = zip(*fewer, strict=True)
        yield weakening(f"{field.name}: recorded runs", median_low(old), min(new))


def _gaps(table: FieldTable) -> set[tuple[str, str, float]]:
    """Each recorded miss, invention and answer without a label: case, kind, share of runs."""
    gaps = {
        (case_id, "unlabelled", sum(runs) / len(runs))
        for case_id, runs in table.unlabelled.items()
        if any(runs)
    }
    for case_id, kinds in zip(table.ids, table.gaps, strict=True):
        if kinds:
            gaps.update((case_id, kind, kinds.count(kind) / len(kinds)) for kind in kinds if kind)
    return gaps
