"""A field's figures against the base's lock, so that recording anew hides nothing."""

from collections.abc import Sequence
from dataclasses import replace

from gate.config.schema import FieldRule
from gate.core.grades import GradedCase, graded_for
from gate.core.inputs import has_input
from gate.core.lock import Lock, is_hash_of, mean
from gate.core.result import AgainstBase, Effect, FieldResult, Part
from gate.core.values import lookup
from gate.verdict.accuracy import Passes, accuracy, as_baseline, passes_of
from gate.verdict.column import Column
from gate.verdict.fields import judge_fields
from gate.verdict.guard.rules import Rules
from gate.verdict.guard.weakening import changed_grader

_FROM_BASE = (
    "baseline", "change", "interval", "newly_failing", "fixed", "flaky", "before", "pattern",
    "lengths",
)  # fmt: skip


def is_recorded_anew(name: str, base: Rules, own: Rules) -> bool:
    if not (base.lock and own.lock and base.passes(name)):
        return False
    theirs, ours = (
        {i: (c.input, c.fields[name]) for i, c in lock.cases.items() if name in c.fields}
        for lock in (base.lock, own.lock)
    )
    return theirs != ours or any(changed_grader(name, base, own))


def is_regraded(name: str, base: Rules, own: Rules) -> bool:
    return any(changed_grader(name, base, own)) or any(
        not is_hash_of(record.fields[name].expected, case, lookup(case.expected, name))
        for case in own.cases.values()
        if case.id in base.passes(name) and case.id in own.passes(name)
        if base.lock and has_input(case, (record := base.lock.cases[case.id]).input)
    )


def against_base(
    name: str,
    field: FieldResult,
    rule: FieldRule,
    sides: tuple[Rules, Rules],
    cases: Sequence[GradedCase],
    old_answers: Sequence[GradedCase],
) -> FieldResult:
    """The verdict stays. `old_answers` are the base's, graded by this change's rules."""
    base, own = sides
    assert base.lock
    shared, added, edited = [], [], []
    for case in graded_for(cases, name):
        record, now = base.lock.cases.get(case.id), own.cases[case.id]
        if record is None or name not in record.fields:
            added.append(case)
        elif has_input(now, record.input) and is_hash_of(
            record.fields[name].expected, now, lookup(now.expected, name)
        ):
            shared.append(case)
        else:
            edited.append(case)
    about = AgainstBase(
        _part(shared, name),
        _part(added, name),
        _part(edited, name),
        is_regraded(name, base, own),
        field.newly_failing,
    )
    if middle := passes_of(old_answers, name):
        before = {case_id: base.passes(name)[case_id] for case_id in middle}
        after = passes_of((case for case in cases if case.id in middle), name)
        about = replace(about, of_rules=_effect(before, middle), of_answers=_effect(middle, after))
    if not shared:
        return replace(field, against_base=about)

    lock = Lock(base.lock.signatures, {case.id: base.lock.cases[case.id] for case in shared})
    plain = FieldRule.model_construct(
        checks=rule.checks, source=rule.source, baseline=float(as_baseline(lock.passes(name)))
    )
    seen = judge_fields({name: plain}, shared, lock)[name]
    passed = {case_id for case_id, credits in lock.passes(name).items() if min(credits) == 1}
    has_risen = field.status == "ok" and seen.status == "improved"
    return replace(
        field,
        **{key: getattr(seen, key) for key in _FROM_BASE},
        status="improved" if has_risen else field.status,
        answers_in_lock=seen.answers_in_lock and not (added or edited),
        causes=field.causes or seen.causes,
        suspect_labels=[i for i in field.suspect_labels if i not in passed],
        tags=field.tags | seen.tags,
        classes=field.classes | seen.classes,
        against_base=about,
    )


def _part(cases: Sequence[GradedCase], name: str) -> Part:
    passes = passes_of(cases, name)
    return Part(len(passes), float(sum(map(mean, passes.values()))))


def _effect(before: Passes, after: Passes) -> Effect:
    moves = Column("", FieldRule.model_construct(), (), after, before).moves
    return Effect(
        float(accuracy(before)), float(accuracy(after)), len(moves.broke), len(moves.fixed)
    )
