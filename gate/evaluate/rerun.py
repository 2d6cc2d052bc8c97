"""A check's runs: one of every case, then more of those that changed."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from gate.core.cases import Outputs, Stamp
from gate.core.table import Evaluation
from gate.evaluate.evaluator import Evaluator
from gate.evaluate.gate import Gate
from gate.verdict.change import Baseline, Change
from gate.verdict.noise import wanted_reruns


class Measured(NamedTuple):
    runs: Evaluation = Evaluation()
    reruns: Evaluation = Evaluation()
    could_rerun: bool = False
    unknown_ids: Sequence[str] = ()
    warnings: Sequence[str] = ()
    stamp: Stamp | None = None

    def changes(self, baselines: Mapping[str, Baseline]) -> list[Change]:
        return [Change.of(name, each, self.runs, self.reruns) for name, each in baselines.items()]

    @property
    def errors(self) -> dict[str, str]:
        return self.runs.errors | self.reruns.errors


def measure(
    evaluator: Evaluator,
    ids: Collection[str],
    repeats: int | None,
    baselines: Mapping[str, Baseline],
) -> Measured:
    gate, source = evaluator.gate, evaluator.source
    runs = evaluator.evaluate(ids, repeats or gate.config.repeats)
    measured = Measured(runs, could_rerun=can_rerun(gate, runs.usual_runs))
    if isinstance(source, Outputs):
        measured = measured._replace(could_rerun=measured.could_rerun and source.reruns is not None)
        if measured.could_rerun and source.reruns:
            later = {i: source.reruns[i] for i in ids if i in source.reruns}
            measured = measured._replace(reruns=evaluator.grade(later))
    else:
        while measured.could_rerun and (wanted := lacking_reruns(gate, measured, baselines)):
            by_number = defaultdict(list)
            for case_id, number in wanted.items():
                by_number[number].append(case_id)
            for number, own in by_number.items():
                later_runs = evaluator.evaluate(own, number)
                measured = measured._replace(reruns=measured.reruns.followed_by(later_runs))
    recorded = evaluator.recorded
    return measured._replace(
        unknown_ids=recorded.unknown_ids, warnings=recorded.warnings, stamp=recorded.stamp
    )


def can_rerun(gate: Gate, repeats: int) -> bool:
    return gate.config.confirm and repeats == 1 and bool(gate.lock and gate.lock.runs > 1)


def lacking_reruns(
    gate: Gate, measured: Measured, baselines: Mapping[str, Baseline]
) -> dict[str, int]:
    """How many more runs each case needs."""
    if len(measured.errors) > gate.config.max_errors:
        return {}
    made = {i: 1 + len(measured.reruns.outputs.get(i, ())) for i in measured.runs.cases}
    return wanted_reruns(measured.changes(baselines), made, is_shard=len(made) < len(gate.cases))
