"""Judging a run by the base's rules too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from gate.config.schema import Config
from gate.core.findings import Weakening
from gate.core.grades import GradedCase, usual_repeats
from gate.core.lock import mean, plain_tags
from gate.core.result import FieldResult
from gate.core.values import digest
from gate.verdict.accuracy import as_baseline, exact
from gate.verdict.fields import judge_fields
from gate.verdict.guard.records import failing_base_cases, weakened_records
from gate.verdict.guard.rules import Rules
from gate.verdict.guard.weakening import (
    changed_grader,
    edited_cases,
    removed_field,
    weakened_cases,
    weakened_field,
    weakened_limits,
    weakening,
)
from gate.verdict.rules import BUDGETS

Fields: TypeAlias = Mapping[str, FieldResult]


@dataclass(frozen=True)
class Comparison:
    weakenings: list[Weakening] = field(default_factory=list)
    failures: dict[str, list[str]] = field(default_factory=dict)  # by the base's rules, by field


def compare(base: Rules, own: Rules, cases: Sequence[GradedCase], fields: Fields) -> Comparison:
    edited = edited_cases(base, own)
    shared_cases = _shared_cases(base, own, cases)
    shared = _on_shared_cases(base, own, shared_cases, edited)
    kept = [name for name in base.config.fields if name in own.config.fields]
    regraded = {name: list(changed_grader(name, base, own)) for name in kept}
    recorded = weakened_records(kept, base, shared, own)
    graded = {name for case in shared_cases for name in case.runs[0].grades}
    rules = {n: shared.config.fields[n] for n in kept if n in graded and not regraded[n]}
    judged = judge_fields(rules, shared_cases, shared.lock)

    weakenings = list(weakened_limits(base.config, own.config, usual_repeats(cases)))
    weakenings += [removed_field(n, base, own) for n in base.config.fields if n not in kept]
    failures = {}
    for name in kept:
        changes = [*regraded[name], *recorded[name], *weakened_field(name, base, own)]
        # To accept a change to a field is to accept its record, so a further fall is a new change.
        before, moved = shared.passes(name), own.moved_from(shared, name)
        fallen = {i: credit for i, credit in moved.items() if credit < mean(before.get(i, [0]))}
        gaps = sorted(gap for gap in own.gaps(name) - base.gaps(name) if gap[0] in base.records)
        if (seen := judged.get(name)) and seen.reasons and fields[name].status != "regressed":
            failures[name] = [f"by the base's rules, {reason}" for reason in seen.reasons]
            if not changes:  # only this run shows the fall, or a rule other than the baseline
                in_this_run = sorted(seen.newly_failing) if before else seen.accuracy
                changes = [failing_base_cases(name, seen.accuracy, fallen or gaps or in_this_run)]
        if base.passes(name) and not own.passes(name):
            changes.append(weakening(f"{name}: record in the lock", "present", "removed"))
        weakenings += [
            replace(each, key=digest([each.key, fallen, gaps]), line=fields[name].line)
            for each in changes
        ]
    weakenings += _diluted_budgets(base.config, own.config, cases, shared_cases)
    return Comparison(weakenings + weakened_cases(base, own, edited), failures)


def _diluted_budgets(
    base: Config, own: Config, cases: Sequence[GradedCase], shared: Sequence[GradedCase]
) -> Iterator[Weakening]:
    """Budgets that hold only thanks to new cases."""
    for rule in BUDGETS if 0 < len(shared) < len(cases) else ():
        for whole, old in zip(rule(own, cases), rule(own, shared), strict=True):
            had_budget = getattr(base.budgets, old.name) is not None
            if had_budget and (whole.level, old.level) == ("held", "failed"):
                yield weakening(f"budgets.{old.name}: the base's cases", "within", "over")


def _shared_cases(base: Rules, own: Rules, cases: Sequence[GradedCase]) -> list[GradedCase]:
    """Each with the fields and tags that both sides give it. A lost one is listed by itself."""
    if not base.records:  # nothing says which cases the base had
        return list(cases)
    return [
        case.only(record.fields)._replace(
            critical=case.critical and record.critical,
            tags=tuple(
                tag
                for tag in case.tags
                if record.tags is None or tag in plain_tags(record, own.cases[case.id], ())
            ),
        )
        for case in cases
        if (record := base.records.get(case.id))
    ]


def _on_shared_cases(
    base: Rules, own: Rules, cases: Sequence[GradedCase], edited: Mapping[str, list[str]]
) -> Rules:
    """The base's lock and baselines for `cases` alone. An edited case has its new record."""
    if not base.lock:
        return base
    records = {}
    for case in (case for case in cases if case.id in base.lock.cases):
        record, new = base.lock.cases[case.id], own.lock.cases.get(case.id) if own.lock else None
        renewed = {n: new.fields[n] for n in edited.get(case.id, ()) if new and n in new.fields}
        graded = {
            n: renewed.get(n, f) for n, f in record.fields.items() if n in case.runs[0].grades
        }
        records[case.id] = record._replace(fields=graded)
    lock, rules = replace(base.lock, cases=records), dict(base.config.fields)
    for name, rule in base.config.fields.items():
        if rule.baseline is not None and lock.passes(name):
            shift = as_baseline(lock.passes(name)) - as_baseline(base.passes(name))
            baseline = min(1.0, max(0.0, float(exact(rule.baseline) + shift)))
            rules[name] = rule.model_copy(update={"baseline": baseline})
    return replace(base, config=base.config.model_copy(update={"fields": rules}), lock=lock)


def enforced(fields: Fields, comparison: Comparison) -> Fields:
    """The fields when the change is not accepted."""
    return dict(fields) | {
        name: replace(fields[name], status="regressed", reasons=reasons, suggested_baseline=None)
        for name, reasons in comparison.failures.items()
    }
