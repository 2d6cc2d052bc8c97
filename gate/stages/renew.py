"""Renewing part of a lock: its grades from its own answers, or the fields that rose."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gate.core.errors import GateError, some
from gate.core.lock import Lock, is_hash_of
from gate.core.values import MISSING, lookup
from gate.formats.lock import lock_path
from gate.stages import baseline
from gate.stages.grade import grade_outputs
from gate.stages.pins import Checks, checks_in_force, verify_eval_set
from gate.stages.project import Project
from gate.stages.regrade import regrade
from gate.stages.run import obtain_outputs
from gate.verdict.drift import case_drift, grader_drift, recorded_graders
from gate.verdict.ratchet import risen_fields
from gate.verdict.unanswered import refuse_errors


def regraded(project: Project) -> tuple[Lock, list[str]]:
    """The lock under today's labels and graders, and the cases that it has nothing for."""
    old, path = baseline.require_lock(project), lock_path(project.path)
    if not old.has_answers:
        message = "keeps no answers to grade again. Run `gate baseline` once without options."
        if not project.keeps_answers:
            message += " Private cases and `keep_answers: false` keep none."
        raise GateError(message, path)
    if edited := case_drift(old, project.cases, ()).input_edited:
        message = f"holds answers to other inputs for {some(edited)}. Run `gate baseline`."
        raise GateError(message, path)
    checks = checks_in_force(project, old, may_differ=True, is_recording=True)
    records = baseline.carried_over(project, old)
    lacking: dict[str, None] = {}
    renewed = []
    for name in project.config.fields:
        graded, outputs = regrade(project, old, checks, name)
        baseline.refuse_faults(graded)
        fresh = baseline.fresh_records(project, {name: checks[name]}, graded, outputs, keeps=True)
        is_same = _is_graded_alike(old, checks, name)
        for case in project.cases.values():
            known, expected = records[case.id].fields.pop(name, None), lookup(case.expected, name)
            if case.id in fresh:
                records[case.id].fields.update(fresh[case.id])
            elif known and is_same and is_hash_of(known.expected, case, expected):
                records[case.id].fields[name] = known
            elif expected is not MISSING:
                lacking[case.id] = None
        if fresh:
            renewed.append(name)
    sources = baseline.sources(project, old, renewed)
    lock = Lock(
        baseline.signatures(project, checks), records, old.baselines, sources, old.other_keys
    )
    if empty := [name for name in project.config.fields if not lock.passes(name)]:
        message = f"keeps no answers that {some(empty)} can be graded on. Run `gate baseline`."
        raise GateError(message, path)
    return lock, list(lacking)


def keeps_typed_baseline(project: Project, new: Lock, name: str) -> bool:
    """Whether the baseline was written by hand, and regrading has changed no grade under it."""
    old, stated = baseline.require_lock(project), project.config.fields[name].baseline
    is_typed = stated is not None and stated != old.baselines.get(name, stated)
    return is_typed and old.passes(name) == new.passes(name)


def _is_graded_alike(old: Lock, checks: Checks, name: str) -> bool:
    before = recorded_graders(old.signatures.get(name, []))
    return not grader_drift(before, checks[name])


def ratcheted(
    project: Project, files: Sequence[Path], repeats: int | None
) -> tuple[Lock, list[str]]:
    """The lock with a fresh run's records for the fields that rose, and those fields."""
    old = baseline.require_lock(project)
    verify_eval_set(project)
    checks = checks_in_force(project, old)
    outputs = obtain_outputs(
        project, project.cases, files, repeats or (None if files else old.repeats)
    )
    graded = grade_outputs(project.cases.values(), outputs, checks, project.context)
    refuse_errors(graded, project.config.max_errors)
    if (runs := len(graded[0].runs)) < old.repeats:
        raise GateError(
            f"the lock holds {old.repeats} runs of each case, and {runs} would tell the gate less "
            f"about noise. Ratchet with {old.repeats}."
        )
    risen = risen_fields(project.config.with_checks(checks), graded, old)
    fresh = [case.only(risen) for case in graded]
    records = baseline.carried_over(project, old)
    for case_id, new in baseline.fresh_records(
        project, checks, fresh, outputs, old.has_answers
    ).items():
        records[case_id].fields.update(new)
    baseline.note_unlabelled(records, graded, risen)
    return replace(old, cases=records, sources=baseline.sources(project, old, risen)), risen
