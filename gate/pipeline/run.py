"""Calling the system, and writing its outputs for a later verdict."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from gate.core.cases import UNSHARDED, Output, Shard
from gate.core.errors import GateError, Problem
from gate.evaluate.baselines import baselines_in_force
from gate.evaluate.evaluator import Evaluator, calls_for
from gate.evaluate.gate import Gate
from gate.evaluate.rerun import can_rerun, first_runs, with_reruns
from gate.formats.journal import finished_calls, write_outputs
from gate.formats.keys import RERUN_CHECKSUM
from gate.formats.outputs import PENDING, inputs_hash
from gate.formats.targets import is_stream
from gate.runtime.log import log_text
from gate.systems.stamps import Origin


def record_outputs(
    gate: Gate, path: Path, shard: Shard, repeats: int | None, resume: bool
) -> list[Output]:
    """Call the system on a shard's cases, and write the outputs and any reruns to `path`."""
    cases = shard.pick(gate.cases)
    calls = calls_for(gate, cases, path)
    repeats = repeats or gate.config.repeats
    origin = Origin(calls.system, gate.root, "Undo that, or drop --resume to start again.")
    kept = finished_calls(path, cases, repeats, shard, origin) if resume else []
    stamps: dict[str, Any] = {k: v for k, v in origin.own_stamp()._asdict().items() if v}
    if shard != UNSHARDED:
        stamps |= {"shard": str(shard), "inputs_hash": inputs_hash(gate.cases)}
    wanted = [(case_id, n) for n in range(repeats) for case_id in cases]
    if is_stream(path) or (path.exists() and not path.is_file()):  # it cannot be written twice
        with calls.recorded_in(path, stamps, [], None):
            return calls.answers(wanted)
    # Until the last write, the rows say that they are not all.
    with calls.recorded_in(path, stamps | {RERUN_CHECKSUM: PENDING}, kept, origin.admitted):
        try:
            outputs = calls.answers(wanted)
            reruns = _reruns(Evaluator(gate, calls), cases, repeats)
        except GateError as error:
            if calls.outputs:
                error.problems.append(Problem("To keep the answers so far, add --resume."))
            raise
    outputs += reruns or ()
    hashes = calls.dependencies.hashes
    write_outputs(path, cases, stamps, hashes, outputs, None if reruns is None else repeats)
    return outputs


def _reruns(evaluator: Evaluator, ids: Collection[str], repeats: int) -> list[Output] | None:
    """The reruns that a check would make. None if the lock is outdated, or grading fails."""
    gate = evaluator.gate
    if not can_rerun(gate):
        return None
    try:
        gate.require_cases_as_recorded()
        gate.require_graders_as_recorded()
    except GateError:  # these outputs may be meant to renew the lock
        return None
    try:
        baselines = baselines_in_force(gate).fields
        measured = first_runs(evaluator, ids, repeats)
    except GateError as error:
        log_text(f"warning: no case was rerun, since the answers cannot be graded here: {error}")
        return None
    return list(with_reruns(evaluator, measured, baselines).reruns.all_outputs())
