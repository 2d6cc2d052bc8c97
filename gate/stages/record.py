"""Calling the system, and writing its outputs for a later verdict."""

from pathlib import Path
from typing import Any

from gate.core.cases import Output
from gate.core.errors import GateError
from gate.core.shards import WHOLE, Shard
from gate.formats.journal import finished_calls, write_sealed
from gate.formats.outputs import inputs_hash
from gate.formats.seals import PENDING, SEAL
from gate.stages.confirm import can_confirm, confirm
from gate.stages.grade import grade_outputs
from gate.stages.pins import Checks, checks_in_force, verify_eval_set
from gate.stages.project import Project
from gate.stages.run import first_runs, own_calls
from gate.systems.stamps import Origin


def record_outputs(
    project: Project, path: Path, shard: Shard, repeats: int | None, resume: bool
) -> list[Output]:
    calls = own_calls(project, cases := shard.pick(project.cases), path)
    repeats = repeats or project.config.repeats
    origin = Origin(calls.system, project.root, "Undo that, or drop --resume to start again.")
    kept = finished_calls(path, cases, repeats, shard, origin) if resume else []
    stamps: dict[str, Any] = {k: v for k, v in origin.own_stamp()._asdict().items() if v}
    if shard != WHOLE:
        stamps |= {"shard": str(shard), "inputs_hash": inputs_hash(project.cases)}
    if not (checks := _checks_to_confirm_with(project, repeats)):
        kept = [each for each in kept if each.repeat < repeats]
        with calls.recorded_in(path, stamps, kept, origin.admitted):
            by_case = first_runs(project, calls, repeats).by_case
        return [output for own in by_case.values() for output in own]

    if path.exists() and not path.is_file():
        raise GateError("is not a file, and `confirm` writes its outputs twice. Name one.", path)
    with calls.recorded_in(path, stamps | {SEAL: PENDING}, kept, origin.admitted):
        first = first_runs(project, calls, repeats)
        graded = grade_outputs(cases.values(), first, checks, project.context)
        graded = confirm(project, checks, graded, shard, calls)
    made = calls.up_to({case.id: 1 + len(case.reruns) for case in graded})
    outputs = [each for own in made.values() for each in own]
    write_sealed(path, cases, stamps, calls.dependencies.hashes, outputs)
    return outputs


def _checks_to_confirm_with(project: Project, repeats: int) -> Checks | None:
    """None also if the lock is out of date: these outputs may be meant to renew it."""
    try:
        if not can_confirm(project, repeats):
            return None
        verify_eval_set(project)
        return checks_in_force(project, project.lock)
    except GateError:
        return None
