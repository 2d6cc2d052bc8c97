"""Pairing two lists: each expected value graded against each actual one, and the best pairs."""

import math
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice, product
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from gate.core.cases import Case
from gate.core.grades import Grade
from gate.core.values import MISSING, digest
from gate.graders import traits
from gate.graders.apply import apply_checks
from gate.graders.base import (
    PASS,
    Context,
    Credits,
    Grader,
    Item,
    has_no_value,
    is_blank,
    not_blank,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

# One name, or a list of them.
Names = Annotated[
    list[Annotated[str, Field(min_length=1)]],
    Field(json_schema_extra={"type": ["array", "string"]}),
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
]


class Grid:
    """Expected values (rows) against actual ones (columns). Equal values are graded once."""

    def __init__(self, grader: Grader, expected: list[Any], actual: list[Any], case: Case) -> None:
        self.grader = grader
        self.case = case
        self.expected, self.rows = _distinct(expected)
        self.actual, self.columns = _distinct(actual)
        self.grades: dict[tuple[int, int], Grade] = {}  # by distinct row and column
        self.bulk: Credits | None = None  # in place of `grades`, if the grader gave all at once

    def credits(self) -> Credits:
        """What each actual value earns against each expected one. The grid must be filled."""
        import numpy as np

        distinct = self.bulk
        if distinct is None:
            ratios = [grade.credit.as_integer_ratio() for grade in self.grades.values()]
            distinct = Credits(*np.array(ratios).T.reshape(2, len(self.expected), len(self.actual)))
        return Credits(*(part.take(self.rows, 0).take(self.columns, 1) for part in distinct))

    def passes(self) -> "NDArray[Any]":
        """Whether each actual value earns full credit against each expected one."""
        earned, out_of = self.credits()
        passes: NDArray[Any] = earned == out_of
        return passes

    def grade(self, row: int, column: int, context: Context) -> Grade:
        """One pair's grade with its reason, which is worked out now if credits came in bulk."""
        at = self.rows[row], self.columns[column]
        if self.bulk and not traits.has_scores(self.grader) and self.bulk.earned[at]:
            return PASS
        if at not in self.grades:
            (self.grades[at],) = apply_checks([self.grader], [self.item(*at)], context)
        return self.grades[at]

    def first_error(self) -> Grade | None:
        """The grade of the first pair on which the grader itself failed."""
        return next((grade for grade in self.grades.values() if grade.score is None), None)

    def places(self) -> list[tuple[int, int]]:
        """Every pair of a distinct row and a distinct column."""
        return list(product(range(len(self.expected)), range(len(self.actual))))

    def item(self, row: int, column: int) -> Item:
        return Item(*self.grader.align(self.expected[row], self.actual[column]), self.case)


@dataclass(frozen=True, slots=True)
class Pair:
    """An expected record, and the answered record that was paired with it."""

    wanted: dict[str, Any]
    got: Any
    grades: Mapping[str, Grade]  # by subfield
    places: tuple[int, int]  # in the lists as they were given

    @property
    def is_right(self) -> bool:
        return all(grade.passed for grade in self.grades.values())

    @property
    def wrong(self) -> list[str]:
        return sorted(name for name, grade in self.grades.items() if not grade.passed)

    @property
    def likeness(self) -> Fraction:
        return Fraction(sum(grade.credit for grade in self.grades.values()), len(self.grades))


@dataclass(frozen=True, slots=True)
class Pairing:
    """Paired records, and the rest. Two with nothing in common are one missing and one extra."""

    pairs: Sequence[Pair]
    missing: Sequence[dict[str, Any]]
    extra: Sequence[Any]

    @property
    def score(self) -> Fraction:
        longer = len(self.pairs) + max(len(self.missing), len(self.extra))
        return Fraction(sum(pair.likeness for pair in self.pairs), longer)


def fill(grids: Sequence[Grid], context: Context) -> None:
    """Grade the grids of one grader: in bulk if it can, or else pair by pair in one batch."""
    for grid in grids:
        grid.bulk = _in_bulk(grid, context)
    rest = [(grid, grid.places()) for grid in grids if grid.bulk is None]
    items = [grid.item(*at) for grid, places in rest for at in places]
    grades = iter(apply_checks([grids[0].grader], items, context))
    for grid, places in rest:
        grid.grades = dict(zip(places, islice(grades, len(places)), strict=True))


def best_pairs(
    subfields: Sequence[tuple[list[int], Credits]], counts: "NDArray[Any]", allowed: "NDArray[Any]"
) -> list[tuple[int, int]]:
    """The rows and columns that score highest together.

    Each subfield has credits for the rows listed with it. `counts` says over how many subfields
    each pair's credit is averaged, and `allowed` which pairs have the same key.
    """
    import lap
    import numpy as np

    # Summed as whole numbers, since rounding would decide ties between pairings.
    largest = int(counts.max()) * math.prod(int(each.out_of.max()) for _, each in subfields)
    kind = np.int64 if largest < 2**53 else object
    earned, out_of = np.zeros(counts.shape, kind), np.ones(counts.shape, kind)
    for rows, credits in subfields:
        at = slice(None) if len(rows) == len(counts) else rows
        earned[at] = earned[at] * credits.out_of + credits.earned * out_of[at]
        out_of[at] *= credits.out_of
    costs = 1 - (earned / (out_of * counts)).astype(float) * allowed
    columns = lap.lapjv(costs, extend_cost=True)[1].tolist()
    return [(row, at) for row, at in enumerate(columns) if at >= 0 and allowed[row, at]]


def in_fixed_order(members: list[Any]) -> tuple[list[Any], list[int]]:
    """The members sorted, so that ties ignore the given order, and their old places."""
    places = sorted(range(len(members)), key=lambda place: digest(members[place]))
    return [members[place] for place in places], places


def _in_bulk(grid: Grid, context: Context) -> Credits | None:
    """The credit of every pair, if the grader can give them at once without wording reasons."""
    grader = grid.grader
    is_one_pair = len(grid.expected) == len(grid.actual) == 1  # not worth importing numpy
    if is_one_pair or not hasattr(grader, "credits"):
        return None
    import numpy as np

    answers = [not_blank(grader.acceptable(expected)) for expected in grid.expected]
    values = {column: value for column, value in enumerate(grid.actual) if not has_no_value(value)}
    credits: Credits | None = grader.credits(answers, list(values.values()))
    if credits is None or len(values) == len(grid.actual):
        return credits
    shape = len(grid.expected), len(grid.actual)
    earned, out_of = np.zeros(shape, int), np.ones(shape, int)
    earned[:, list(values)], out_of[:, list(values)] = credits
    for column, value in enumerate(grid.actual):
        if is_blank(value):
            items = [grid.item(row, column) for row in range(len(answers))]
            earned[:, column] = [grade.passed for grade in apply_checks([grader], items, context)]
    return Credits(earned, out_of)


def _distinct(values: list[Any]) -> tuple[list[Any], list[int]]:
    """Each value once, and where each of `values` is among those."""
    # A pickle tells apart what `==` does not: 1, 1.0 and true, or a text and a table's cell.
    keys = [v if type(v) is str or v is MISSING else pickle.dumps(v) for v in values]
    distinct = dict(zip(keys, values, strict=True))
    numbers = {key: number for number, key in enumerate(distinct)}
    return list(distinct.values()), [numbers[key] for key in keys]
