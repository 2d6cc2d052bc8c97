"""Making sure that this run can be compared with the recorded one."""

import contextlib
from collections.abc import Mapping
from typing import TypeAlias

from pydantic import ValidationError

from gate.core.errors import GateError
from gate.core.lock import Lock
from gate.formats.cases import key_remarks
from gate.formats.lock import lock_path
from gate.graders.base import Grader
from gate.stages.project import Project
from gate.verdict.drift import (
    CaseDrift,
    case_drift,
    grader_drift,
    recorded_graders,
    with_recorded_defaults,
)

Checks: TypeAlias = Mapping[str, list[Grader]]


def checks_in_force(
    project: Project, lock: Lock | None, may_differ: bool = False, is_recording: bool = False
) -> Checks:
    """Each field's graders, with their models pinned and the defaults that `lock` recorded."""
    in_force = {}
    for name, rule in project.config.fields.items():
        recorded = lock.signatures.get(name, []) if lock else []
        try:
            before = recorded_graders(recorded)
        except ValidationError:
            raise GateError(
                f"records a grader for {name} that this Fieldgate does not know. Upgrade "
                "Fieldgate, or run `gate baseline`.",
                lock_path(project.path),
            ) from None
        try:
            if [check.grader for check in before] == [check.grader for check in rule.checks]:
                checks = with_recorded_defaults(rule.checks, recorded)
            else:
                checks = rule.checks
            in_force[name] = [check.pinned(project.context) for check in checks]
        except GateError as error:
            raise project.error(f"{name}: {error}", "fields", name) from None
        if before and not may_differ and (drift := grader_drift(before, in_force[name])):
            changes = "; ".join(f"{setting} was {old}, is {new}" for setting, old, new in drift)
            flag = " --regrade" if lock and lock.has_answers else ""
            raise project.error(
                f"the grader of {name} is not the one its baseline was measured with ({changes}). "
                f"Undo the change, or run `gate baseline{flag}`.",
                "fields",
                name,
            )
    return in_force


def _on_disk(project: Project) -> Lock:
    with contextlib.suppress(GateError):  # a damaged lock is simply replaced
        return project.lock or Lock()
    return Lock()


def verify_eval_set(project: Project) -> None:
    stated = project.config.eval_set_sha256
    drift = case_drift(project.lock, project.cases, project.config.fields) if project.lock else None
    if drift and str(drift):
        assert project.lock
        command = renewal(project.lock, drift)
        cause = str(drift)
    elif stated is not None and stated != project.pin:
        command = "gate baseline --from-lock" if drift else "gate baseline"
        cause = "its hash is not `eval_set_sha256`"
        if drift:
            cause += "; the graded values still match the lock"
    else:
        return
    message = (
        f"the eval set changed since the baseline was recorded ({cause}). Undo the change, or run "
        f"`{command}`."
    )
    raise project.error(
        " ".join([message, *key_remarks(project.cases.values())]),
        "eval_set_sha256" if stated else "eval_set",
    )


def renewal(lock: Lock, drift: CaseDrift) -> str:
    """The cheapest command that brings the lock up to date with the cases."""
    if drift.input_edited or (drift.expected_edited and not lock.has_answers):
        return "gate baseline"
    return "gate baseline --regrade" if drift.expected_edited else "gate baseline --new-only"
