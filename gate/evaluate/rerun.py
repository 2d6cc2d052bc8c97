"""A check's runs: every case, then the reruns that it takes to settle the verdict."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from gate.core.cases import Outputs, Shard, Stamp
from gate.core.table import Evaluation
from gate.evaluate.calls import Calls
from gate.evaluate.evaluator import Evaluator
from gate.evaluate.gate import Gate
from gate.verdict.change import Baseline, Change, Cleared
from gate.verdict.decide import reruns_to_settle


class Measured(NamedTuple):
    runs: Evaluation = Evaluation()
    reruns: Evaluation = Evaluation()
    controls: Evaluation = Evaluation()
    could_rerun: bool = False
    shards: int = 1  # each of which chose its own reruns
    unknown_ids: Sequence[str] = ()
    warnings: Sequence[str] = ()
    stamp: Stamp | None = None
    cleared: Mapping[str, Cleared] = {}  # for the fields that have had a second opinion

    def changes(self, baselines: Mapping[str, Baseline]) -> list[Change]:
        numbers = range(1, self.shards + 1) if self.shards > 1 else ()
        parts = [Shard(number, self.shards).pick(self.runs.cases) for number in numbers]
        return [
            replace(
                Change.of(name, baseline, self.runs, self.reruns),
                controls=self.controls.table(name),
                can_rerun=self.could_rerun,
                shards=parts,
                cleared=self.cleared.get(name),
            )
            for name, baseline in baselines.items()
        ]

    @property
    def errors(self) -> dict[str, str]:
        return self.runs.errors | self.reruns.errors


def first_runs(evaluator: Evaluator, ids: Collection[str], repeats: int | None) -> Measured:
    """These cases' first runs; from the files of `gate run`, also the reruns that it made."""
    runs = evaluator.evaluate(ids, repeats or evaluator.gate.config.repeats)
    evaluator.require_declared_files()
    recorded = evaluator.recorded
    measured = Measured(
        runs, unknown_ids=recorded.unknown_ids, warnings=recorded.warnings, stamp=recorded.stamp
    )
    if not can_rerun(evaluator.gate):
        return measured
    if not isinstance(evaluator.source, Outputs):
        return measured._replace(could_rerun=True)
    if recorded.reruns is None:
        return measured
    reruns = evaluator.grade({i: recorded.reruns[i] for i in ids if i in recorded.reruns})
    is_whole = len(ids) == len(evaluator.gate.cases)
    return measured._replace(
        reruns=reruns, could_rerun=True, shards=recorded.shards if is_whole else 1
    )


def can_rerun(gate: Gate) -> bool:
    return gate.config.confirm and gate.lock is not None


def with_reruns(
    evaluator: Evaluator,
    measured: Measured,
    baselines: Mapping[str, Baseline],
    against_base: Callable[[list[Change], Evaluation], list[Change]] | None = None,
) -> Measured:
    """With as many more runs of each case as could change the verdict.

    `against_base` gives the fields' changes by the base's baselines, which are settled too.
    """
    if not (measured.could_rerun and isinstance(evaluator.source, Calls)):
        return measured
    gate, ids, whole_lock = evaluator.gate, measured.runs.cases, None
    if len(ids) < len(gate.cases):
        whole_lock = {name: each.table for name, each in baselines.items()}
        baselines = {
            name: each.moved_to(each.table.select(ids)) for name, each in baselines.items()
        }
    while len(measured.errors) <= gate.config.max_errors:
        changes = measured.changes(baselines)
        wanted = reruns_to_settle(changes, whole_lock)
        if not wanted and against_base:
            others = against_base(changes, measured.runs)
            wanted = reruns_to_settle(others) if others != changes else []
        if not wanted:
            break
        reruns = measured.reruns.followed_by(evaluator.evaluate(wanted, 1))
        measured = measured._replace(reruns=reruns)
    return measured._replace(stamp=evaluator.recorded.stamp)
