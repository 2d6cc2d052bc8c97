"""The figures of a comparison. It has no verdict."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median

from gate.config.schema import FieldRule
from gate.core.comparison import SuspectLabel, Usage
from gate.core.grades import GradedCase, all_runs
from gate.core.lock import Lock, mean
from gate.core.result import FieldResult
from gate.verdict import noise
from gate.verdict.accuracy import Passes, accuracy, passes_of
from gate.verdict.column import Column
from gate.verdict.fields import judge_fields
from gate.verdict.labels import suspect_labels


def compare_fields(
    rules: Mapping[str, FieldRule], cases: Sequence[GradedCase], first: Lock | None
) -> dict[str, FieldResult]:
    """`first` is the record of the first run, and None for that run itself."""
    unbound = {name: rule.model_copy(update={"baseline": None}) for name, rule in rules.items()}
    fields = {}
    for name, judged in judge_fields(unbound, cases, first).items():
        field = replace(judged, status="ok", reasons=[], suspect_labels=[])
        if first:
            field = _with_change(field, first.passes(name), passes_of(cases, name))
        fields[name] = field
    return fields


def _with_change(field: FieldResult, before: Passes, now: Passes) -> FieldResult:
    """Each case counts once, by its mean: repeating a run adds no cases to the evidence."""
    pairs = noise.paired_runs(_means(before), _means(now))
    swapped = Counter({(new, old): n for (old, new), n in pairs.items()})
    change, margin = float(accuracy(now) - accuracy(before)), noise.margin(pairs)
    return replace(
        field,
        baseline=float(accuracy(before)),
        change=change,
        interval=(max(-1.0, change - margin), min(1.0, change + margin)),
        paired_p_value=min(1.0, 2 * noise.p_value(pairs if change < 0 else swapped)),
    )


def _means(passes: Passes) -> Passes:
    return {case_id: [mean(credits)] for case_id, credits in passes.items()}


def shared_suspects(
    rules: Mapping[str, FieldRule], systems: Sequence[Sequence[GradedCase]]
) -> Iterator[SuspectLabel]:
    """Every system lists the same cases in the same order."""
    pooled = {
        same[0].id: same[0]._replace(runs=[run for case in same for run in case.runs])
        for same in zip(*systems, strict=True)
    }
    for name, rule in rules.items():
        for case_id in suspect_labels(Column.of(name, rule, list(pooled.values()), None)):
            case = pooled[case_id]
            run = case.runs[0]
            yield SuspectLabel(name, case_id, case.input, run.expected[name], run.actual[name])


def usage(cases: Sequence[GradedCase]) -> Usage:
    costs = [run.cost for _, run in all_runs(cases) if run.cost is not None]
    times = sorted(run.latency_ms for _, run in all_runs(cases) if run.latency_ms is not None)
    return Usage(
        fmean(costs) if costs else None,
        median(times) if times else None,
        times[math.ceil(len(times) * 95 / 100) - 1] if times else None,
    )
