"""The figures of a field that a change has recorded anew, against the base's lock.

Against its own new lock nothing would have moved, and the report would hide what the change does.
"""

from dataclasses import replace

from gate.config.schema import FieldRule
from gate.core.lock import Lock, LockDiff
from gate.core.result import AgainstBase, Before, Effect, FieldResult, Part
from gate.core.table import Evaluation, FieldTable, mean
from gate.evaluate.kept_answers import regrade
from gate.guard.shared_cases import SharedCases
from gate.verdict.change import Change, kept_answers
from gate.verdict.decide import decide
from gate.verdict.explain import explain

_RECORDED_COLUMNS = ("ids", "labels", "answers", "credits", "paths")


def with_base_figures(
    fields: dict[str, FieldResult], shared: SharedCases, all_runs: Evaluation
) -> dict[str, FieldResult]:
    diff = shared.gate.diff_from(shared.base.lock)
    return {
        name: _against_base(name, field, shared, diff, all_runs)
        if _is_recorded_anew(name, shared, diff)
        else field
        for name, field in fields.items()
    }


def _is_recorded_anew(name: str, shared: SharedCases, diff: LockDiff) -> bool:
    theirs, ours = diff.before.table(name), (shared.gate.lock or Lock()).table(name)
    if not (name in shared.fields and theirs and shared.gate.lock):
        return False
    has_new_inputs = any(case_id in ours for case_id in diff.input_edited)
    is_same = all(getattr(theirs, c) == getattr(ours, c) for c in _RECORDED_COLUMNS)
    return not is_same or has_new_inputs or bool(shared.fields[name].grader_changes)


def _against_base(
    name: str, field: FieldResult, shared: SharedCases, diff: LockDiff, all_runs: Evaluation
) -> FieldResult:
    change, recorded, edits = (
        shared.changes[name],
        shared.fields[name].base.table,
        diff.edited(name),
    )
    now = change.now
    added = now.select(i for i in now.ids if i not in recorded)
    edited = now.select(i for i in now.ids if i in recorded and i in edits)
    unedited = now.select(i for i in now.ids if i in recorded and i not in edits)
    new_inputs = set(diff.input_edited)
    relabelled = recorded.select(i for i in edited.ids if i not in new_inputs)
    is_regraded = bool(relabelled or shared.fields[name].grader_changes)
    about = AgainstBase(
        _part(unedited), _part(added), _part(edited), is_regraded, field.newly_failing
    )
    old_answers = regrade(shared.gate, diff.before, name) if is_regraded else Evaluation()
    if (regraded := old_answers.table(name)) and not old_answers.errors:
        about = replace(
            about,
            of_rules=_effect(change, recorded.select(regraded.ids), regraded),
            of_answers=_effect(change, regraded, now.select(regraded.ids)),
        )
    if not unedited:
        return replace(field, against_base=about)

    before = recorded.select(unedited.ids)
    figures = _figures(change, before, all_runs)
    # A case that the base lacks, or has another input for, is on record only in the change.
    unshared = {i: own for i, own in field.before.items() if i not in unedited}
    earlier = {
        row.id: Before(list(map(float, row.credits)), kept_answers(name, change.rule, row))
        for row in relabelled
    }
    passed = set(before.ids).difference(before.failing)
    has_improved = (field.status, figures.status) == ("ok", "improved")
    return replace(
        field,
        status="improved" if has_improved else field.status,
        baseline=figures.baseline,
        change=figures.change,
        interval=figures.interval,
        newly_failing=figures.newly_failing,
        fixed=figures.fixed,
        flaky=figures.flaky,
        pattern=figures.pattern,
        lengths=figures.lengths,
        before=earlier | unshared | figures.before,
        answers_in_lock=figures.answers_in_lock
        and (field.answers_in_lock or not (added or edited)),
        causes=field.causes or figures.causes,
        suspect_labels=[i for i in field.suspect_labels if i not in passed],
        tags=field.tags | figures.tags,
        classes=field.classes | figures.classes,
        against_base=about,
    )


def _figures(change: Change, before: FieldTable, all_runs: Evaluation) -> FieldResult:
    """The run on the cases of `before`, held to that record and to no other rule."""
    rule = FieldRule.model_construct(
        checks=change.rule.checks, source=change.rule.source, baseline=float(before.as_baseline)
    )
    cases = {case_id: change.cases[case_id] for case_id in before.ids}
    now, reruns = change.now.select(before.ids), change.reruns.select(before.ids)
    seen = Change(change.name, rule, now, before, cases, reruns, change.controls, change.can_rerun)
    return explain(seen, decide([seen])[change.name], all_runs)


def _part(table: FieldTable) -> Part:
    return Part(len(table), float(sum(map(mean, table.credits))))


def _effect(like: Change, before: FieldTable, after: FieldTable) -> Effect:
    moves = Change(like.name, like.rule, after, before).moves
    return Effect(float(before.accuracy), float(after.accuracy), len(moves.broke), len(moves.fixed))
