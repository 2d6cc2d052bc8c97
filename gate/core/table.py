"""A field as a table, and the tables of one evaluation."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import median_low
from typing import Any, Final, NamedTuple, TypeAlias, TypeVar

from gate.core.cases import Case, Output
from gate.core.grades import Credit, Gap, Grade, PathScores
from gate.core.values import MISSING, identity

T = TypeVar("T")
Credits: TypeAlias = tuple[Credit, ...]  # one for each run

# Stands for a run's answer if the call failed or the reply was unreadable. MISSING stands for it if
# the output only lacked the field.
UNREADABLE: Final = object()


class Row(NamedTuple):
    """One case of a table. `answers`, `credits`, `gaps` and `grades` have an entry for each run."""

    id: str
    label: Any  # in a lock, its hash
    answers: Sequence[Any] | None  # None in a lock that keeps none
    credits: Credits
    gaps: tuple[Gap | None, ...] | None  # None in a lock that does not say
    grades: Sequence[Grade] = ()  # a lock has none
    paths: Sequence[PathScores] = ()  # for each run, if a document has a fault in any

    @property
    def worst(self) -> tuple[Any, Grade]:
        """The worst run's answer, or MISSING, and grade. A wrong answer goes before an error."""

        def merit(run: tuple[Any, Grade]) -> tuple[Credit, bool, float]:
            _, grade = run
            return grade.credit, grade.score is None, grade.score or 0

        answer, grade = min(zip(self.answers or (), self.grades, strict=True), key=merit)
        return or_missing(answer), grade

    @property
    def distinct_answers(self) -> list[Any]:
        answers = (answer for answer in self.answers or () if or_missing(answer) is not MISSING)
        return list({identity(answer): answer for answer in answers}.values())

    def followed_by(self, later: "Row") -> "Row":
        """This row with the runs of `later` after its own."""
        return self._replace(
            answers=(*(self.answers or ()), *(later.answers or ())),
            credits=self.credits + later.credits,
            gaps=(*(self.gaps or ()), *(later.gaps or ())),
            grades=(*self.grades, *later.grades),
            paths=_faulty_paths((*self.grades, *later.grades)),
        )


@dataclass(frozen=True)
class FieldTable:
    """One field as parallel lists, with an entry for each case that has a label. See `Row`."""

    ids: Sequence[str] = ()
    labels: Sequence[Any] = ()
    answers: Sequence[Sequence[Any] | None] = ()
    credits: Sequence[Credits] = ()
    gaps: Sequence[tuple[Gap | None, ...] | None] = ()
    grades: Sequence[Sequence[Grade]] = ()
    paths: Sequence[Sequence[PathScores]] = ()  # may be empty if no case has any
    # For each case without a label: 1 for each run that gave an answer all the same, else 0.
    unlabelled: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, rows: Iterable[Row], unlabelled: Mapping[str, tuple[int, ...]] | None = None
    ) -> "FieldTable":
        """The table that has these rows."""
        columns: list[Any] = list(map(list, zip(*rows, strict=True)))
        return replace(cls(*columns), unlabelled=unlabelled or {})

    @classmethod
    def of_runs(
        cls, runs: Mapping[str, int], labels: list[Any], answers: list[Any], grades: list[Grade]
    ) -> "FieldTable":
        """A table from lists with an entry for each run. `runs` says how many each case has."""
        bounds = None
        if len(runs) < len(grades):
            bounds = list(pairwise(accumulate(runs.values(), initial=0)))

        def by_case(values: list[T]) -> list[tuple[T, ...]]:
            return [tuple(values[a:b]) for a, b in bounds] if bounds else list(zip(values))

        # This is `Grade.credit`, without a call for each grade.
        credits = [int(each.passed) if each.partial is None else each.partial for each in grades]
        has_paths = any(grade.faulty_paths for grade in grades)
        return cls(
            list(runs),
            [labels[start] for start, _ in bounds] if bounds else labels,
            by_case(answers),
            _interned(by_case(credits)),
            _interned(by_case([grade.gap for grade in grades])),
            by_case(grades),
            list(map(_faulty_paths, by_case(grades))) if has_paths else (),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, case_id: str) -> bool:
        return case_id in self.positions

    def __iter__(self) -> Iterator[Row]:
        return map(Row, *self._columns)

    def __getitem__(self, case_id: str) -> Row:
        position = self.positions[case_id]
        return Row._make([column[position] for column in self._columns])

    def get(self, case_id: str) -> Row | None:
        return self[case_id] if case_id in self.positions else None

    @cached_property
    def _columns(self) -> tuple[Sequence[Any], ...]:
        paths = self.paths or [()] * len(self)
        return self.ids, self.labels, self.answers, self.credits, self.gaps, self.grades, paths

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.ids, range(len(self.ids)), strict=True))

    def select(self, ids: Iterable[str]) -> "FieldTable":
        """The table of those of these cases that it has, in their order."""
        picks = [n for n in map(self.positions.get, ids) if n is not None]
        columns: list[Any] = [list(map(column.__getitem__, picks)) for column in self._columns]
        return replace(FieldTable(*columns), unlabelled=self.unlabelled)

    def updated(self, other: "FieldTable") -> "FieldTable":
        """This table with the rows of `other`, in place of its own for the same cases."""
        rows = {row.id: row for table in (self, other) for row in table}
        return FieldTable.of(rows.values(), {**self.unlabelled, **other.unlabelled})

    def followed_by(self, later: "FieldTable") -> "FieldTable":
        """This table with the runs of `later` after each case's own."""
        if not (later or later.unlabelled):
            return self
        rows = (self[row.id].followed_by(row) if row.id in self else row for row in later)
        flags = {i: self.unlabelled.get(i, ()) + runs for i, runs in later.unlabelled.items()}
        return self.updated(FieldTable.of(rows, flags))

    @cached_property
    def tally(self) -> Counter[Credits]:
        """How many cases have each series of credits."""
        return Counter(self.credits)

    @cached_property
    def accuracy(self) -> Fraction:
        """The mean over cases, each weighing the same however often it was run."""
        return Fraction(sum(mean(credits) * n for credits, n in self.tally.items()), len(self))

    @property
    def as_baseline(self) -> Fraction:
        """The accuracy rounded down, in steps of under a hundredth of one case."""
        scale = 10 ** max(4, len(str(len(self))) + 2)
        return Fraction(math.floor(self.accuracy * scale), scale)

    @cached_property
    def failing(self) -> list[str]:
        """The cases that fail in any run."""
        faulty = {credits for credits in self.tally if min(credits) < 1}
        return [i for i, credits in zip(self.ids, self.credits, strict=True) if credits in faulty]

    @property
    def flaky_count(self) -> int:
        return sum(n for credits, n in self.tally.items() if is_flaky(credits))

    @property
    def usual_runs(self) -> int:
        """The median number of runs of a case."""
        return median_low(map(len, self.credits)) if self else 0

    @cached_property
    def has_answers(self) -> bool:
        """Whether it has the answers of every case."""
        return bool(self) and None not in self.answers


@dataclass(frozen=True)
class Evaluation:
    """Some runs of some cases, graded: a table for each field."""

    cases: Mapping[str, Case] = field(default_factory=dict)
    outputs: Mapping[str, Sequence[Output]] = field(default_factory=dict)
    tables: Mapping[str, FieldTable] = field(default_factory=dict)
    other_keys: frozenset[str] = frozenset()  # the outputs' keys that no field reads

    def table(self, name: str) -> FieldTable:
        return self.tables.get(name, FieldTable())

    @property
    def calls(self) -> int:
        return sum(map(len, self.outputs.values()))

    @property
    def usual_runs(self) -> int:
        return median_low(map(len, self.outputs.values())) if self.outputs else 1

    def all_outputs(self) -> Iterator[Output]:
        return (output for runs in self.outputs.values() for output in runs)

    def select(self, ids: Collection[str]) -> "Evaluation":
        """The evaluation of those of these cases that it has, in their order."""
        kept = [case_id for case_id in ids if case_id in self.cases]
        return replace(
            self,
            cases={case_id: self.cases[case_id] for case_id in kept},
            outputs={case_id: self.outputs[case_id] for case_id in kept},
            tables={name: table.select(kept) for name, table in self.tables.items()},
        )

    def followed_by(self, later: "Evaluation") -> "Evaluation":
        """This evaluation with the runs of `later`, which may be of the same cases or others."""
        if not (self.cases and later.cases):
            return self if self.cases else later
        outputs = {i: [*self.outputs.get(i, ()), *runs] for i, runs in later.outputs.items()}
        names = {**self.tables, **later.tables}
        return Evaluation(
            {**self.cases, **later.cases},
            {**self.outputs, **outputs},
            {name: self.table(name).followed_by(later.table(name)) for name in names},
            self.other_keys | later.other_keys,
        )

    @cached_property
    def errors(self) -> dict[str, str]:
        """By case, why a run has no answer or no grade."""
        errors = {}
        for name, table in self.tables.items():
            for position in map(table.positions.__getitem__, table.failing):
                for grade in table.grades[position]:
                    if grade.score is None:
                        errors[table.ids[position]] = f"{name}: {grade.reason}"
        errors |= {run.id: run.error for run in self.all_outputs() if run.error is not None}
        return {case_id: errors[case_id] for case_id in self.cases if case_id in errors}


def or_missing(answer: Any) -> Any:
    """The answer, or MISSING in place of UNREADABLE."""
    return MISSING if answer is UNREADABLE else answer


def mean(credits: Sequence[Credit]) -> Credit:
    return credits[0] if len(credits) == 1 else Fraction(sum(credits), len(credits))


def is_flaky(credits: Sequence[Credit]) -> bool:
    return len(set(credits)) > 1


def _faulty_paths(grades: Sequence[Grade]) -> tuple[PathScores, ...]:
    runs = tuple(grade.faulty_paths or {} for grade in grades)
    return runs if any(runs) else ()


def _interned(values: list[T]) -> list[T]:
    """The values, with equal ones as one object, to save memory: most cases' credits are alike."""
    first: dict[T, T] = {}
    return list(map(first.setdefault, values, values))
