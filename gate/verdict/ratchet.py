"""Which fields have really risen, so that their baselines may follow with nobody looking."""

from collections.abc import Sequence

from gate.config.schema import Config
from gate.core.grades import GradedCase
from gate.core.lock import Lock
from gate.verdict import noise
from gate.verdict.accuracy import accuracy, as_baseline, exact
from gate.verdict.column import Column
from gate.verdict.evidence import varies
from gate.verdict.fields import judge_fields


def risen_fields(config: Config, cases: Sequence[GradedCase], lock: Lock) -> list[str]:
    judged = judge_fields(config.fields, cases, lock)
    columns = [Column.of(name, rule, cases, lock) for name, rule in config.fields.items()]
    columns = [column for column in columns if column.recorded]
    # With the sides swapped, the test for a drop is one for a rise.
    p_values = {
        c.name: noise.p_value(noise.paired_runs(c.passes, c.recorded))
        for c in columns
        if varies([*c.recorded.values(), *c.passes.values()])
    }
    real = noise.significant(p_values)
    return [
        c.name
        for c in columns
        if _is_higher(c)
        and judged[c.name].status != "regressed"
        and (c.name in real or c.name not in p_values)
    ]


def _is_higher(column: Column) -> bool:
    """An error would be recorded as a failure, and the case would then be free to fail."""
    grades = (run.grades[column.name] for case in column.cases for run in case.runs)
    return (
        column.accuracy > accuracy(column.recorded)
        and as_baseline(column.passes) > exact(column.rule.baseline or 0)
        and all(grade.score is not None for grade in grades)
    )
