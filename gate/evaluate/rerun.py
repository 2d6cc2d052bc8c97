"""A check's runs: every case, then the reruns that it takes to settle the verdict."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from gate.core.cases import Shard, Stamp
from gate.core.table import Evaluation
from gate.evaluate.calls import Calls
from gate.evaluate.evaluator import Evaluator
from gate.evaluate.gate import Gate
from gate.verdict.change import Baseline, Change, Cleared
from gate.verdict.decide import reruns_to_settle


class Measured(NamedTuple):
    """All that a check has measured."""

    runs: Evaluation = Evaluation()
    reruns: Evaluation = Evaluation()
    controls: Evaluation = Evaluation()  # the runs of the base's system
    could_rerun: bool = False
    shards: int = 1  # each of which chose its own reruns
    unknown_ids: Sequence[str] = ()
    warnings: Sequence[str] = ()
    stamp: Stamp | None = None
    cleared: Mapping[str, Cleared] = {}  # for the fields that have had a second opinion

    def changes(self, baselines: Mapping[str, Baseline]) -> list[Change]:
        """Each field beside its baseline."""
        parts = []
        if self.shards > 1:
            parts = [Shard(n + 1, self.shards).pick(self.runs.cases) for n in range(self.shards)]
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
    def all_runs(self) -> Evaluation:
        return self.runs.followed_by(self.reruns)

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
    if isinstance(evaluator.source, Calls):
        return measured._replace(could_rerun=True)
    if recorded.reruns is None:
        return measured
    reruns = evaluator.grade({i: recorded.reruns[i] for i in ids if i in recorded.reruns})
    is_whole = len(ids) == len(evaluator.gate.cases)
    return measured._replace(
        reruns=reruns, could_rerun=True, shards=recorded.shards if is_whole else 1
    )


def can_rerun(gate: Gate) -> bool:
    """Whether a case that changed is run again, which takes a lock to differ from."""
    return gate.config.confirm and gate.lock is not None


def with_reruns(
    evaluator: Evaluator,
    measured: Measured,
    baselines: Mapping[str, Baseline],
    against_base: Callable[[list[Change], Evaluation], list[Change]] | None = None,
) -> Measured:
    """What was measured, with as many more runs of each case as could change the verdict.

    `against_base` gives the fields' changes by the base's baselines, which are settled too.
    """
    if not (measured.could_rerun and isinstance(evaluator.source, Calls)):
        return measured
    gate, ids = evaluator.gate, measured.runs.cases
    whole_lock = None
    if len(ids) < len(gate.cases):  # a shard
        whole_lock = {name: baseline.table for name, baseline in baselines.items()}
        baselines = {
            name: baseline.moved_to(baseline.table.select(ids))
            for name, baseline in baselines.items()
        }
    while len(measured.errors) <= gate.config.max_errors:
        changes = measured.changes(baselines)
        wanted = reruns_to_settle(changes, whole_lock)
        if not wanted and against_base:
            by_base = against_base(changes, measured.runs)
            wanted = reruns_to_settle(by_base) if by_base != changes else []
        if not wanted:
            break
        reruns = measured.reruns.followed_by(evaluator.evaluate(wanted, 1))
        measured = measured._replace(reruns=reruns)
    return measured._replace(stamp=evaluator.recorded.stamp)
