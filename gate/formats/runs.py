"""Graded cases as the result and the grades file store them: a row for each run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from gate.core.grades import Grade, GradedCase, Run

Kind: TypeAlias = Literal["runs", "reruns", "controls"]


@dataclass(slots=True)
class RunRow:
    id: str
    repeat: int
    grades: dict[str, Grade]
    input: Any = None
    expected: dict[str, Any] = field(default_factory=dict)
    actual: dict[str, Any] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    critical: bool = False
    error: str | None = None
    latency_ms: float | None = None
    cost: float | None = None
    unlabelled: tuple[str, ...] = ()
    other_keys: tuple[str, ...] = ()


def as_rows(cases: Iterable[GradedCase], kind: Kind = "runs") -> Iterator[RunRow]:
    for case in cases:
        for run in getattr(case, kind):
            yield RunRow(
                case.id, run.repeat, run.grades, case.input, run.expected, run.actual, case.tags,
                case.critical, run.error, run.latency_ms, run.cost, run.unlabelled, run.other_keys,
            )  # fmt: skip


def with_rows(cases: list[GradedCase], kind: Kind, rows: Iterable[RunRow]) -> list[GradedCase]:
    """Raises ValueError if a rerun grades other fields than its case's first run."""
    more = {case.id: case.runs for case in from_rows(rows)}
    for case in cases if kind == "reruns" else ():
        if case.id in more and more[case.id][0].grades.keys() != case.runs[0].grades.keys():
            raise ValueError(case.id)
    return [c._replace(**{kind: more[c.id]}) if c.id in more else c for c in cases]  # type: ignore[arg-type]


def from_rows(rows: Iterable[RunRow]) -> list[GradedCase]:
    """Raises ValueError if the runs of a case grade different fields."""
    cases: dict[str, GradedCase] = {}
    runs: dict[str, list[Run]] = {}
    for row in rows:
        own = runs.setdefault(row.id, [])
        if not own:
            cases[row.id] = GradedCase(row.id, row.input, row.tags, row.critical, own)
        elif own[0].grades.keys() != row.grades.keys():
            raise ValueError(row.id)
        own.append(
            Run(
                row.repeat, row.grades, row.expected, row.actual, row.error, row.latency_ms,
                row.cost, row.unlabelled, row.other_keys,
            )
        )  # fmt: skip
    return list(cases.values())
