"""How answers were graded."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from statistics import median_low
from typing import Any, Literal, NamedTuple, TypeAlias

# What one answer adds to its field's accuracy: 0 or 1, or a fraction under partial credit.
Credit: TypeAlias = int | Fraction


@dataclass(frozen=True, slots=True)
class RecordCounts:
    """Records by their fate, and by subfield how many values were expected and correct."""

    right: int
    wrong: int
    missing: int
    extra: int
    expected: dict[str, int] = field(default_factory=dict)
    correct: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class RecordPairs:
    """Which records met, by their places in their lists. The others are missing or extra."""

    answer: int  # which of the acceptable lists
    pairs: list[tuple[int, int, list[str]]]  # expected, actual, and the subfields that are wrong


@dataclass(frozen=True, slots=True)
class Fault:
    """What is wrong with free text. An omission's clause is the reference's that it leaves out."""

    kind: Literal["invention", "contradiction", "omission"]
    clause: str
    nearest: str  # the input's sentence that is most like the clause; empty without an input


@dataclass(frozen=True, slots=True)
class Grade:
    """One field of one answer. `score` is None when it could not be graded."""

    passed: bool
    score: float | None
    reason: str = ""
    partial: Fraction | None = None
    check: int = 0  # which of the field's checks gave the score
    records: RecordCounts | None = None
    paired: RecordPairs | None = None  # unless every record is right
    fault: Fault | None = None

    @property
    def credit(self) -> Credit:
        return int(self.passed) if self.partial is None else self.partial


class Run(NamedTuple):
    """One graded answer, by field. A field that the output lacked is absent from `actual`."""

    repeat: int
    grades: dict[str, Grade]
    expected: dict[str, Any]  # a table's cells take their type from this very answer
    actual: dict[str, Any]
    error: str | None = None
    latency_ms: float | None = None
    cost: float | None = None
    unlabelled: tuple[str, ...] = ()  # the fields that it answers, and the case has no label for
    other_keys: tuple[str, ...] = ()  # the output's keys that no field reads


class GradedCase(NamedTuple):
    """A case with its own runs, which all grade the same fields."""

    id: str
    input: Any
    tags: tuple[str, ...]
    critical: bool
    runs: Sequence[Run]
    reruns: Sequence[Run] = ()  # made because of how a first run went, so no figure counts them
    controls: Sequence[Run] = ()  # by the base's system

    def only(self, names: Container[str]) -> "GradedCase":
        """Without the grades of other fields."""
        runs = [
            run._replace(grades={name: g for name, g in run.grades.items() if name in names})
            for run in self.runs
        ]
        return self._replace(runs=runs)

    def worst_run(self, name: str) -> Run:
        """Of equals, a wrong answer says more than an error."""

        def merit(run: Run) -> tuple[Credit, bool, float]:
            grade = run.grades[name]
            return grade.credit, grade.score is None, grade.score or 0

        return min((*self.runs, *self.reruns), key=merit)


def graded_for(cases: Iterable[GradedCase], name: str) -> list[GradedCase]:
    return [case for case in cases if name in case.runs[0].grades]


def all_runs(cases: Iterable[GradedCase]) -> Iterator[tuple[GradedCase, Run]]:
    return ((case, run) for case in cases for run in case.runs)


def usual_repeats(cases: Iterable[GradedCase]) -> int:
    return median_low([len(case.runs) for case in cases] or [1])
