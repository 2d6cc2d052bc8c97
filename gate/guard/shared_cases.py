"""Judging a run, and the lock that came with it, by the base's rules on the shared cases.

Two recordings are compared by their totals at 1%, and by the cases that broke outright.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from statistics import median_low
from typing import Any

from gate.config.schema import FieldRule
from gate.core.cases import Case
from gate.core.lock import Lock, LockDiff, plain_tags, setting_changes
from gate.core.result import AgainstBase, Before, Effect, FieldResult, Part, Weakening
from gate.core.table import Evaluation, FieldTable, mean
from gate.core.values import as_fraction, digest, percent
from gate.evaluate.baselines import graded_again, stated_baselines
from gate.evaluate.evaluator import regrade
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
from gate.verdict.change import Baseline, Change, kept_answers
from gate.verdict.decide import decide
from gate.verdict.explain import explain
from gate.verdict.noise import has_broken_cases

# Below the usual level, since the new runs are tested too, and the false alarms add up.
_ALPHA = 0.01
_RECORDED_COLUMNS = ("ids", "labels", "answers", "credits", "paths")
_FROM_BASE = (
    "baseline", "change", "interval", "newly_failing", "fixed", "flaky", "pattern", "lengths",
)  # fmt: skip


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
        """The weakenings, and by field what fails by the base's rules alone."""
        theirs, ours = self.base.gate.config, self.gate.config
        weakenings = list(weakened_limits(theirs, ours, self.runs.usual_runs))
        weakenings += [
            removed_field(n, self.base, self.gate) for n in theirs.fields if n not in ours.fields
        ]
        asked = self.questions
        is_answered = all(run == self.changes[run.name] for run in asked)
        decisions = {} if is_answered else decide(asked)
        fell, flakier = self._worse_on_record()
        failures = {}
        for name, field in self.fields.items():
            changes = [
                *field.grader_changes,
                *_lowered(field, may_be_chance=field.is_tested and name not in fell),
                *_noisier(field, name in flakier),
                *weakened_field(name, field.base.rule, field.own.rule),
            ]
            # To accept a change to a field is to accept its record, so a further fall is a new one.
            before, moved = field.shared.table, moved_from(field.shared.table, field.own.table)
            fallen = {i: c for i, c in moved.items() if i in before and c < mean(before[i].credits)}
            gaps = _gaps(field.own.table) - _gaps(field.base.table)
            new_gaps = sorted(gap for gap in gaps if gap[0] in self.base.outline.cases)
            if name in decisions and decisions[name].reasons and name not in regressed:
                if not field.is_outdated:
                    failures[name] = [f"by the base's rules, {r}" for r in decisions[name].reasons]
                if not changes:  # only this run shows the fall, or a rule other than the baseline
                    share, broke = field.run.now.accuracy, field.run.without_drift.moves.broke
                    in_this_run = sorted(broke) if before else float(share)
                    changes = [_failing(name, share, fallen or new_gaps or in_this_run)]
            if field.base.table and not field.own.table:
                changes.append(weakening(f"{name}: record in the lock", "present", "removed"))
            line = self.gate.line("fields", name)
            weakenings += [
                replace(c, key=digest([c.key, fallen, new_gaps]), line=line) for c in changes
            ]
        weakenings += self._diluted_budgets()
        return weakenings + weakened_cases(self.base, self.gate, self.diff), failures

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

    @cached_property
    def _lock_diff(self) -> LockDiff:
        return self.gate.diff_from(self.base.lock)

    def is_recorded_anew(self, name: str) -> bool:
        theirs, ours = self.base.lock.table(name), (self.gate.lock or Lock()).table(name)
        if not (name in self.fields and theirs and self.gate.lock):
            return False
        has_new_inputs = any(case_id in ours for case_id in self._lock_diff.input_edited)
        is_same = all(getattr(theirs, c) == getattr(ours, c) for c in _RECORDED_COLUMNS)
        return not is_same or has_new_inputs or bool(self.fields[name].grader_changes)

    def against_base(self, name: str, field: FieldResult, all_runs: Evaluation) -> FieldResult:
        """A field's figures against the base's lock, so that recording anew hides nothing."""
        change, recorded = self.changes[name], self.fields[name].base.table
        edits = self._lock_diff.edited(name)
        added = change.now.select(i for i in change.now.ids if i not in recorded)
        edited = change.now.select(i for i in change.now.ids if i in recorded and i in edits)
        shared = change.now.select(i for i in change.now.ids if i in recorded and i not in edits)
        relabelled = set(edited.ids).difference(self._lock_diff.input_edited)
        is_regraded = bool(relabelled or self.fields[name].grader_changes)
        about = AgainstBase(
            _part(shared), _part(added), _part(edited), is_regraded, field.newly_failing
        )
        old_answers = regrade(self.gate, self.base.lock, name) if is_regraded else Evaluation()
        if (middle := old_answers.table(name)) and not old_answers.errors:
            about = replace(
                about,
                of_rules=_effect(change, recorded.select(middle.ids), middle),
                of_answers=_effect(change, middle, change.now.select(middle.ids)),
            )
        if not shared:
            return replace(field, against_base=about)
        before = recorded.select(shared.ids)
        plain = FieldRule.model_construct(
            checks=change.rule.checks, source=change.rule.source, baseline=float(before.as_baseline)
        )
        cases = {case_id: change.cases[case_id] for case_id in shared.ids}
        reruns = change.reruns.select(shared.ids)
        seen = Change(name, plain, shared, before, cases, reruns, change.controls, change.can_rerun)
        figures = explain(seen, decide([seen])[name], all_runs)
        # A case that the base lacks, or has another input for, is on record only in the change.
        unshared = {i: own for i, own in field.before.items() if i not in shared}
        earlier = {
            row.id: Before(list(map(float, row.credits)), kept_answers(name, change.rule, row))
            for row in recorded.select(i for i in edited.ids if i in relabelled)
        }
        passed = set(before.ids).difference(before.failing)
        return replace(
            field,
            **{key: getattr(figures, key) for key in _FROM_BASE},
            status="improved"
            if (field.status, figures.status) == ("ok", "improved")
            else field.status,
            before=earlier | unshared | figures.before,
            answers_in_lock=figures.answers_in_lock
            and (field.answers_in_lock or not (added or edited)),
            causes=field.causes or figures.causes,
            suspect_labels=[i for i in field.suspect_labels if i not in passed],
            tags=field.tags | figures.tags,
            classes=field.classes | figures.classes,
            against_base=about,
        )


def _part(table: FieldTable) -> Part:
    return Part(len(table), float(sum(map(mean, table.credits))))


def _effect(like: Change, before: FieldTable, after: FieldTable) -> Effect:
    moves = Change(like.name, like.rule, after, before).moves
    return Effect(float(before.accuracy), float(after.accuracy), len(moves.broke), len(moves.fixed))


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
