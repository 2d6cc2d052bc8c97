"""The figures of a field that a change has recorded anew, against the base's lock.

Against its own new lock nothing would have moved, and the report would hide what the change does.
"""

from dataclasses import replace

from gate.config.schema import FieldRule
from gate.core.lock import LockDiff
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
    """The fields, each with its figures against the base's lock if the change recorded it anew."""
    diff = shared.gate.diff_from(shared.base.lock)
    return {
        name: _against_base(name, field, shared, diff, all_runs)
        if _is_recorded_anew(name, shared, diff)
        else field
        for name, field in fields.items()
    }


def _is_recorded_anew(name: str, shared: SharedCases, diff: LockDiff) -> bool:
    """Whether the change's lock differs from the base's in a field's records, inputs or graders."""
    on_base = diff.before.table(name)
    if not (name in shared.fields and on_base and shared.gate.lock):
        return False
    on_head = shared.gate.lock.table(name)
    return (
        any(getattr(on_base, column) != getattr(on_head, column) for column in _RECORDED_COLUMNS)
        or any(case_id in on_head for case_id in diff.input_edited)
        or bool(shared.fields[name].grader_changes)
    )


def _against_base(
    name: str, field: FieldResult, shared: SharedCases, diff: LockDiff, all_runs: Evaluation
) -> FieldResult:
    """The field with the figures of its unedited cases against the base's records of them."""
    change = shared.changes[name]
    now = change.now
    recorded = shared.fields[name].base.table
    edits = diff.edited(name)
    added = now.select(i for i in now.ids if i not in recorded)
    edited = now.select(i for i in now.ids if i in recorded and i in edits)
    unedited = now.select(i for i in now.ids if i in recorded and i not in edits)
    new_inputs = set(diff.input_edited)
    relabelled = recorded.select(i for i in edited.ids if i not in new_inputs)

    is_regraded = bool(relabelled or shared.fields[name].grader_changes)
    summary = AgainstBase(
        _part(unedited), _part(added), _part(edited), is_regraded, field.newly_failing
    )
    if is_regraded:
        summary = _with_effects(summary, change, recorded, regrade(shared.gate, diff.before, name))
    field = replace(field, against_base=summary)
    if not unedited:
        return field
    return _with_figures(field, change, recorded.select(unedited.ids), relabelled, all_runs)


def _with_effects(
    summary: AgainstBase, change: Change, recorded: FieldTable, old_answers: Evaluation
) -> AgainstBase:
    """The summary, with what new labels and graders did told apart from what new answers did.

    `old_answers` are those of the base's lock, graded by the change's gate.
    """
    regraded = old_answers.table(change.name)
    if not regraded or old_answers.errors:
        return summary
    return replace(
        summary,
        of_rules=_effect(change, recorded.select(regraded.ids), regraded),
        of_answers=_effect(change, regraded, change.now.select(regraded.ids)),
    )


def _with_figures(
    field: FieldResult,
    change: Change,
    unedited: FieldTable,
    relabelled: FieldTable,
    all_runs: Evaluation,
) -> FieldResult:
    """The field with its figures against `unedited`. Both tables hold records of the base."""
    figures = _figures(change, unedited, all_runs)
    before = {
        row.id: Before(list(map(float, row.credits)), kept_answers(change.name, change.rule, row))
        for row in relabelled
    }
    # A case that the base lacks, or has another input for, is on record only in the change.
    before |= {i: record for i, record in field.before.items() if i not in unedited}
    passed_on_base = set(unedited.ids).difference(unedited.failing)
    has_improved = field.status == "ok" and figures.status == "improved"
    is_all_unedited = len(unedited) == len(change.now)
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
        before=before | figures.before,
        answers_in_lock=figures.answers_in_lock and (field.answers_in_lock or is_all_unedited),
        causes=field.causes or figures.causes,
        suspect_labels=[i for i in field.suspect_labels if i not in passed_on_base],
        tags=field.tags | figures.tags,
        classes=field.classes | figures.classes,
    )


def _figures(change: Change, before: FieldTable, all_runs: Evaluation) -> FieldResult:
    """The run on the cases of `before`, held to that record and to no other rule."""
    rule = FieldRule.model_construct(
        checks=change.rule.checks, source=change.rule.source, baseline=float(before.as_baseline)
    )
    cases = {case_id: change.cases[case_id] for case_id in before.ids}
    now, reruns = change.now.select(before.ids), change.reruns.select(before.ids)
    narrowed = Change(
        change.name, rule, now, before, cases, reruns, change.controls, change.can_rerun
    )
    return explain(narrowed, decide([narrowed])[change.name], all_runs)


def _part(table: FieldTable) -> Part:
    return Part(len(table), float(sum(map(mean, table.credits))))


def _effect(change: Change, before: FieldTable, after: FieldTable) -> Effect:
    moves = Change(change.name, change.rule, after, before).moves
    return Effect(float(before.accuracy), float(after.accuracy), len(moves.broke), len(moves.fixed))
