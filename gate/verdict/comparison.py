"""The figures of a comparison. It has no verdict.

The test is paired: it asks how often random signs on the cases' differences would add up to as
much. For single runs that pass or fail, that is the exact sign test. The interval is a normal
approximation. A case enters by its mean grade, so repeats steady it but are not more cases, and
reruns are left out.

A label is suspect if two or more runs all give one answer that fails. That changes no verdict.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from statistics import fmean, median

from gate.config.schema import FieldRule
from gate.core.comparison import SuspectLabel, Usage
from gate.core.result import FieldResult
from gate.core.table import Evaluation, FieldTable, mean
from gate.verdict import statistics
from gate.verdict.change import Baseline, Change
from gate.verdict.decide import Decision
from gate.verdict.explain import explain, suspect_labels


def compare_field(name: str, rule: FieldRule, run: Evaluation, first: FieldTable) -> FieldResult:
    """A field's figures in one run, against the `first` run's table; that is empty for itself."""
    change = Change.of(name, Baseline(rule.model_copy(update={"baseline": None}), first), run)
    field = replace(explain(change, Decision("ok"), run), suspect_labels=[])
    if not first:
        return field
    # Each case counts once, by its mean: repeating a run adds no cases to the evidence.
    before = [(mean(credits),) for credits in change.before.credits]
    now = [(mean(credits),) for credits in change.now.credits]
    step = float(change.now.accuracy - first.accuracy)
    pairs = statistics.paired_runs(before, now) if step < 0 else statistics.paired_runs(now, before)
    margin = statistics.margin(pairs)
    return replace(
        field,
        baseline=float(first.accuracy),
        change=step,
        interval=(max(-1.0, step - margin), min(1.0, step + margin)),
        paired_p_value=min(1.0, 2 * statistics.p_value(pairs)),
    )


def shared_suspects(
    rules: Mapping[str, FieldRule], systems: Sequence[Evaluation]
) -> Iterator[SuspectLabel]:
    """The labels against which all systems give one and the same answer."""
    pooled = reduce(Evaluation.followed_by, systems)
    for name, rule in rules.items():
        for case_id in suspect_labels(Change.of(name, Baseline(rule), pooled)):
            row = pooled.tables[name][case_id]
            yield SuspectLabel(name, case_id, pooled.cases[case_id].input, row.label, row.worst[0])


def usage(run: Evaluation) -> Usage:
    """A run's mean cost, and its median and 95th percentile of latency."""
    costs = [each.cost for each in run.all_outputs() if each.cost is not None]
    times = sorted(each.latency_ms for each in run.all_outputs() if each.latency_ms is not None)
    return Usage(
        fmean(costs) if costs else None,
        median(times) if times else None,
        times[math.ceil(len(times) * 95 / 100) - 1] if times else None,
    )
