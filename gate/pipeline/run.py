"""Calling the system, and writing its outputs for a later verdict."""

from pathlib import Path
from typing import Any

from gate.core.cases import WHOLE, Output, Shard
from gate.core.errors import GateError
from gate.evaluate.baselines import baselines_in_force
from gate.evaluate.evaluator import Evaluator, own_calls
from gate.evaluate.gate import Gate
from gate.evaluate.rerun import can_rerun, measure
from gate.formats.journal import finished_calls, write_sealed
from gate.formats.outputs import inputs_hash
from gate.formats.seals import PENDING, SEAL
from gate.systems.stamps import Origin
from gate.verdict.change import Baseline


def record_outputs(
    gate: Gate, path: Path, shard: Shard, repeats: int | None, resume: bool
) -> list[Output]:
    calls = own_calls(gate, cases := shard.pick(gate.cases), path)
    repeats = repeats or gate.config.repeats
    origin = Origin(calls.system, gate.root, "Undo that, or drop --resume to start again.")
    kept = finished_calls(path, cases, repeats, shard, origin) if resume else []
    stamps: dict[str, Any] = {k: v for k, v in origin.own_stamp()._asdict().items() if v}
    if shard != WHOLE:
        stamps |= {"shard": str(shard), "inputs_hash": inputs_hash(gate.cases)}
    if not (baselines := _baselines_for_reruns(gate, repeats)):
        kept = [each for each in kept if each.repeat < repeats]
        with calls.recorded_in(path, stamps, kept, origin.admitted):
            return calls.answers([(case_id, n) for case_id in cases for n in range(repeats)])
    if path.exists() and not path.is_file():
        raise GateError("is not a file, and `confirm` writes its outputs twice. Name one.", path)
    with calls.recorded_in(path, stamps | {SEAL: PENDING}, kept, origin.admitted):
        measured = measure(Evaluator(gate, calls), cases, repeats, baselines)
    outputs = list(measured.runs.followed_by(measured.reruns).all_outputs())
    write_sealed(path, cases, stamps, calls.dependencies.hashes, outputs)
    return outputs


def _baselines_for_reruns(gate: Gate, repeats: int) -> dict[str, Baseline] | None:
    """None also if the lock is out of date: these outputs may be meant to renew it."""
    if not can_rerun(gate, repeats):
        return None
    try:
        gate.require_cases_as_recorded()
        gate.require_graders_as_recorded()
        return baselines_in_force(gate).fields
    except GateError:
        return None
