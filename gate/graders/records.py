"""The `records` grader: lists of objects, paired so as to score highest.

A lone object is a list of one, and records with nothing in common are one missing and one extra.
Without a `key`, a dropped line and an invented one pair up if any subfield agrees. The label
`days: [Mon, Tue]` takes that very list if subfields are only named, also any one member under
`exact` or `fuzzy`, and the list in any order under `set`.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    SerializerFunctionWrapHandler,
    field_serializer,
    model_validator,
)

from gate.core.cases import Case, Place
from gate.core.errors import did_you_mean
from gate.core.grades import Grade, Members, RecordCounts, RecordPairs
from gate.core.options import Share
from gate.core.values import MISSING, lookup, show
from gate.graders.base import (
    Composite,
    Context,
    Grader,
    Item,
    fail,
    has_no_value,
    is_blank,
    list_faults,
    not_blank,
    scored,
    ungraded,
)
from gate.graders.exact import Exact, UnreadableLabel, takes_tuples
from gate.graders.pairing import (
    Grid,
    Names,
    Pair,
    Pairing,
    best_pairs,
    fill,
    in_fixed_order,
)
from gate.graders.registry import AnyGrader
from gate.graders.set import acceptable_lists

_EXACT = Exact(grader="exact")
_UNEXPECTED = fail("is not expected")
_BATCH_PAIRS = 50_000  # enough to keep a model or a judge busy, few enough to hold in memory


class _Subfield(NamedTuple):
    rows: dict[int, int]  # for each expected record that has it, its row in the grid
    grid: Grid


class _Comparison(NamedTuple):
    """One acceptable list against the answer, both sorted by `in_fixed_order`."""

    answer: int  # which of the label's acceptable lists it is
    wanted: list[Any]
    got: list[Any]
    wanted_places: list[int]  # where each record stood before sorting
    got_places: list[int]
    subfields: dict[str, _Subfield]


class Records(Composite):
    fields: dict[str, AnyGrader] = Field(default_factory=dict)
    key: Names = Field(default_factory=list)
    threshold: Share | None = None

    parts_option: ClassVar[str] = "fields"

    # Whether `fields` was written as a list of names, whose values are then compared whole.
    _has_names_only: bool = False
    _gaps: Place = Place("")  # its field's rules on missing keys
    _exact: Exact = _EXACT  # for the subfields that `fields` does not name

    @model_validator(mode="wrap")
    @classmethod
    def _note_names_only(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        grader = validate(data)
        if isinstance(data, dict):
            grader._has_names_only = isinstance(data.get("fields"), list)
        return grader

    @field_serializer("fields", mode="wrap")
    def _as_written(self, fields: dict[str, Grader], dump: SerializerFunctionWrapHandler) -> Any:
        return list(fields) if self._has_names_only else dump(fields)

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        if isinstance(names := data.get("fields"), list):
            return data | {"fields": {str(name): {"grader": "exact"} for name in names}}
        return data

    @property
    def version(self) -> int:
        return 3

    def with_gap_rules(self, place: Place) -> Self:
        grader = self.with_parts(lambda part: part.with_gap_rules(place))
        grader._gaps = place
        grader._exact = _EXACT.with_gap_rules(place)
        return grader

    def acceptable(self, expected: Any) -> list[Any]:
        return acceptable_lists(expected)

    def validate_expected(self, expected: Any) -> None:
        unreadable = []  # raised last, so as not to hide a label that cannot be graded at all
        answers = not_blank(self.acceptable(expected))
        for record in (record for answer in answers for record in answer):
            if not isinstance(record, dict):
                raise ValueError(f"{show(record)} is not an object, which `records` compares")
            if not (values := self._graded_values(record)):
                raise ValueError(f"{show(record)} has none of the grader's `fields`")
            for name in (name for name in values if name in self.fields):
                try:
                    self.fields[name].validate_expected(values[name])
                except UnreadableLabel as error:
                    unreadable.append(error)
        if unreadable:
            raise unreadable[0]

    def validate_column(self, column: Sequence[Any]) -> None:
        answers = (answer for expected in column for answer in self.acceptable(expected))
        lists = (answer for answer in answers if isinstance(answer, list))
        records = [record for listed in lists for record in listed if isinstance(record, dict)]
        if not records:
            return
        for name in [*self.fields, *self.key]:
            if all(lookup(record, name) is MISSING for record in records):
                hint = did_you_mean(name, {key for record in records for key in record})
                raise ValueError(f'no expected record has the subfield "{name}". {hint}')

    def explain_blank(self, grade: Grade, item: Item) -> Grade:
        """The grade, with every record on either side counted as missing or extra."""
        wanted = [] if grade.passed else self.acceptable(item.expected)[0] or []
        pairing = Pairing([], wanted, as_records(item.actual))
        return self._with_counts(grade, wanted, pairing)

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        grades = []
        for batch in self._batches(items):
            grids_by_name = defaultdict(list)
            for _, comparisons in batch:
                for comparison in comparisons:
                    for name, subfield in comparison.subfields.items():
                        grids_by_name[name].append(subfield.grid)
            for grids in grids_by_name.values():
                fill(grids, context)
            grades += [self._best(item, comparisons, context) for item, comparisons in batch]
        return grades

    def _batches(self, items: Sequence[Item]) -> Iterator[list[tuple[Item, list[_Comparison]]]]:
        """The items with their comparisons, in groups of about _BATCH_PAIRS pairs of records."""
        batch, pairs = [], 0
        for item in items:
            comparisons = list(self._comparisons(item))
            batch.append((item, comparisons))
            pairs += sum(len(each.wanted) * len(each.got) for each in comparisons)
            if pairs >= _BATCH_PAIRS:
                yield batch
                batch, pairs = [], 0
        yield batch

    def _graded_values(self, record: dict[str, Any]) -> dict[str, Any]:
        """The record's values for the subfields that this grader compares."""
        values = {name: lookup(record, name) for name in [*(self.fields or record), *self.key]}
        return {name: value for name, value in values.items() if value is not MISSING}

    def _comparisons(self, item: Item) -> Iterator[_Comparison]:
        """One for each acceptable list, or none if the answer holds no record."""
        got, got_places = in_fixed_order(as_records(item.actual))
        if not got:
            return
        for number, answer in enumerate(self.acceptable(item.expected)):
            if not is_blank(answer):
                wanted, wanted_places = in_fixed_order(answer)
                subfields = dict(self._subfields(wanted, got, item.case))
                yield _Comparison(number, wanted, got, wanted_places, got_places, subfields)

    def _subfields(
        self, wanted: list[Any], got: list[Any], case: Case
    ) -> Iterator[tuple[str, _Subfield]]:
        """Each subfield of the wanted records, with a grid of its values that is yet to fill."""
        columns: dict[str, dict[int, Any]] = defaultdict(dict)
        for row, record in enumerate(wanted):
            for name, value in self._graded_values(record).items():
                columns[name][row] = self._subfield_label(name, value)
        for name, expected in columns.items():
            labels = list(expected.values())
            actual = [lookup(record, name) for record in got]
            if self._gaps.blanks_match:
                labels = [None if is_blank(label) else label for label in labels]
                actual = [None if is_blank(value) else value for value in actual]
            if self._gaps.missing_is_null or self._gaps.blanks_match:
                actual = [
                    None if value is MISSING and isinstance(record, dict) else value
                    for value, record in zip(actual, got, strict=True)
                ]
            grid = Grid(self.fields.get(name, self._exact), labels, actual, case)
            yield name, _Subfield({row: n for n, row in enumerate(expected)}, grid)

    def _subfield_label(self, name: str, value: Any) -> Any:
        """A subfield's label as its grader takes it, where a list means "any of these"."""
        if not isinstance(value, list) or not value:
            return value
        if name not in self.fields:
            return [value]
        if self.fields[name].grader not in ("exact", "fuzzy") or takes_tuples(self.fields[name]):
            return value
        # `[["a", "b"]]` and `[null, ""]` offer choices however `fields` was written.
        are_choices = all(isinstance(member, list) or is_blank(member) for member in value)
        return [value] if self._has_names_only and not are_choices else [*value, value]

    def _best(self, item: Item, comparisons: list[_Comparison], context: Context) -> Grade:
        """The grade against the best acceptable list, or an error if grading any of them failed."""
        if not comparisons:
            return self.explain_blank(fail(f"got {show(item.actual)}, wanted objects"), item)
        grades = (self._grade(comparison, context) for comparison in comparisons)
        return max(grades, key=lambda grade: math.inf if grade.score is None else grade.score)

    def _grade(self, comparison: _Comparison, context: Context) -> Grade:
        for name, (_, grid) in sorted(comparison.subfields.items()):
            if error := grid.first_error():
                return ungraded(f"{name}: {error.reason}")
        pairing = self._pairing(comparison, context)
        grade = scored(pairing.score, self.threshold, self._faults(pairing))
        paired = None
        if grade.score != 1:
            pairs = sorted((*pair.places, pair.wrong) for pair in pairing.pairs)
            paired = RecordPairs(comparison.answer, pairs)
        return self._with_counts(replace(grade, paired=paired), comparison.wanted, pairing)

    def _pairing(self, comparison: _Comparison, context: Context) -> Pairing:
        """The assigned pairs that have the same key and something in common, and the rest."""
        pairs = []
        missing, extra = dict(enumerate(comparison.wanted)), dict(enumerate(comparison.got))
        for row, column in self._assign(comparison):
            grades = {
                name: grid.grade(rows[row], column, context)
                for name, (rows, grid) in comparison.subfields.items()
                if row in rows
            }
            has_same_key = all(
                grades[name].passed if name in grades else _lacks(comparison.got[column], name)
                for name in self.key
            )
            if has_same_key and any(grade.credit for grade in grades.values()):
                wanted, got = missing.pop(row), extra.pop(column)
                grades |= {
                    name: _UNEXPECTED
                    for name in self._keys_needing_label(got)
                    if lookup(wanted, name) is MISSING
                }
                places = comparison.wanted_places[row], comparison.got_places[column]
                pairs.append(Pair(wanted, got, grades, places))
        return Pairing(pairs, list(missing.values()), list(extra.values()))

    def _keys_needing_label(self, got: Any) -> Collection[str]:
        """The subfields of an answer's record that are wrong if its label lacks them."""
        if not isinstance(got, dict) or (self.fields and self._gaps.skips_unlabelled):
            return ()
        if self.fields or self._gaps.blanks_match:
            return [name for name, value in self._graded_values(got).items() if not is_blank(value)]
        if self._gaps.missing_is_null:
            return [name for name, value in got.items() if value is not None]
        return got.keys()

    def _assign(self, comparison: _Comparison) -> list[tuple[int, int]]:
        """The places of the wanted and the answered records that pair for the highest score."""
        if len(comparison.wanted) == len(comparison.got) == 1:
            return [(0, 0)]
        import numpy as np

        # A pair is judged on the subfields of either record.
        answered = [set(self._keys_needing_label(record)) for record in comparison.got]
        counts = np.tile(list(map(len, answered)), (len(comparison.wanted), 1))
        for name, (rows, _) in comparison.subfields.items():
            counts[list(rows)] += [name not in names for names in answered]
        credits = [(list(rows), grid.credits()) for rows, grid in comparison.subfields.values()]
        allowed = np.ones(counts.shape, bool)
        for name in self.key:
            matches = np.tile([_lacks(record, name) for record in comparison.got], (len(counts), 1))
            if subfield := comparison.subfields.get(name):
                matches[list(subfield.rows)] = subfield.grid.passes()
            allowed &= matches
        return best_pairs(credits, counts, allowed)

    def _faults(self, pairing: Pairing) -> str:
        faults = [
            f"{self._where(pair.wanted)}{name}: {pair.grades[name].reason}"
            for pair in pairing.pairs
            for name in pair.wrong
        ]
        faults += [f"missing {show(record)}" for record in pairing.missing]
        faults += [f"extra {show(record)}" for record in pairing.extra]
        return list_faults(faults)

    def _where(self, record: dict[str, Any]) -> str:
        """The start of a fault, which names its record by the first subfield: `at pen, `."""
        if not self.fields:
            return ""
        first_value = next(iter(self._graded_values(record).values()))
        return f"at {show(first_value)}, "

    def _with_counts(self, grade: Grade, wanted: list[Any], pairing: Pairing) -> Grade:
        """The grade, with the counts of records and subfields that reports show."""
        pairs = pairing.pairs
        right = sum(pair.is_right for pair in pairs)
        expected = Counter(name for record in wanted for name in self._graded_values(record))
        # An invented value lowers its subfield's accuracy, as a missed one does.
        invented = [
            name for pair in pairs for name in pair.grades if pair.grades[name] is _UNEXPECTED
        ]
        expected.update([name for name in invented if name in self.fields or name in expected])
        correct = {
            name: float(sum(pair.grades[name].credit for pair in pairs if name in pair.grades))
            for name in expected
        }
        missing, extra = len(pairing.missing), len(pairing.extra)
        counts = RecordCounts(right, len(pairs) - right, missing, extra, dict(expected), correct)
        members = Members(right, len(pairs) + missing, len(pairs) + extra)
        return replace(grade, records=counts, members=members)


def as_records(actual: Any) -> list[Any]:
    """An answer as a list of records: a lone object is one, and any other value is none."""
    if isinstance(actual, dict):
        return [actual] if actual else []
    return actual if isinstance(actual, list) else []


def _lacks(record: Any, name: str) -> bool:
    return has_no_value(lookup(record, name))
