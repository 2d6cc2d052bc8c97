"""The `records` grader: lists of objects, paired so as to score highest.

A lone object is a list of one, and records with nothing in common are one missing and one extra.
Without a `key`, a dropped line and an invented one pair up if any subfield agrees. The label
`days: [Mon, Tue]` takes that very list if subfields are only named, also any one member under
`exact` or `fuzzy`, and the list in any order under `set`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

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
    Context,
    Grader,
    Item,
    fail,
    has_no_value,
    is_blank,
    list_faults,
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
from gate.models.names import Kind, Model

_EXACT = Exact(grader="exact")
_UNEXPECTED = fail("is not expected")
_BATCH_PAIRS = 50_000  # enough to keep a model or a judge busy, few enough to hold in memory


class _Subfield(NamedTuple):
    rows: dict[int, int]  # for each expected record that has it, its row in the grid
    grid: Grid


class _Match(NamedTuple):
    """One acceptable list against the answer."""

    answer: int
    wanted: list[Any]
    got: list[Any]
    places: tuple[list[int], list[int]]  # where each of those stood before sorting
    subfields: dict[str, _Subfield]


class Records(Grader):
    fields: dict[str, AnyGrader] = Field(default_factory=dict)
    key: Names = Field(default_factory=list)
    threshold: Share | None = None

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

    def signed_settings(self, stated_only: bool = False) -> dict[str, Any]:
        """A list of names stays one, since it reads a label that is a list differently."""
        settings = super().signed_settings(stated_only)
        if "fields" in settings and not self._has_names_only:
            settings["fields"] = {n: g.signed_settings(stated_only) for n, g in self.fields.items()}
        return settings

    def with_gap_rules(self, place: Place) -> Self:
        fields = {name: own.with_gap_rules(place) for name, own in self.fields.items()}
        grader = self.model_copy(update={"fields": fields})
        grader._gaps, grader._exact = place, _EXACT.with_gap_rules(place)
        return grader

    def acceptable(self, expected: Any) -> list[Any]:
        return acceptable_lists(expected)

    def validate_expected(self, expected: Any) -> None:
        unreadable = []  # raised last, so as not to hide a label that cannot be graded at all
        answers = (answer for answer in self.acceptable(expected) if not is_blank(answer))
        for record in (record for answer in answers for record in answer):
            if not isinstance(record, dict):
                raise ValueError(f"{show(record)} is not an object, which `records` compares")
            if not (values := self._graded(record)):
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
        records = [r for a in answers if isinstance(a, list) for r in a if isinstance(r, dict)]
        for name in [*self.fields, *self.key] if records else ():
            if all(lookup(record, name) is MISSING for record in records):
                hint = did_you_mean(name, {key for record in records for key in record})
                raise ValueError(f'no expected record has the subfield "{name}". {hint}')

    def models(self) -> dict[Model, Kind]:
        return {m: kind for grader in self.fields.values() for m, kind in grader.models().items()}

    def pinned(self, context: Context) -> Self:
        fields = {name: grader.pinned(context) for name, grader in self.fields.items()}
        return self.model_copy(update={"fields": fields})

    def explain_blank(self, grade: Grade, item: Item) -> Grade:
        wanted = [] if grade.passed else self.acceptable(item.expected)[0] or []
        pairing = Pairing([], wanted, as_records(item.actual))
        return self._counted(grade, wanted, pairing)

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        grades = []
        for batch in self._batches(items):
            grids = defaultdict(list)
            for match in (match for _, options in batch for match in options):
                for name, subfield in match.subfields.items():
                    grids[name].append(subfield.grid)
            for name, own in grids.items():
                fill(self.fields.get(name, self._exact), own, context)
            grades += [self._best(item, options, context) for item, options in batch]
        return grades

    def _batches(self, items: Sequence[Item]) -> Iterator[list[tuple[Item, list[_Match]]]]:
        """The items with their matches, in groups of about _BATCH_PAIRS pairs of records."""
        batch, pairs = [], 0
        for item in items:
            batch.append((item, options := list(self._matches(item))))
            pairs += sum(len(match.wanted) * len(match.got) for match in options)
            if pairs >= _BATCH_PAIRS:
                yield batch
                batch, pairs = [], 0
        yield batch

    def _graded(self, record: dict[str, Any]) -> dict[str, Any]:
        """The record's values for the subfields that this grader compares."""
        values = {name: lookup(record, name) for name in [*(self.fields or record), *self.key]}
        return {name: value for name, value in values.items() if value is not MISSING}

    def _matches(self, item: Item) -> Iterator[_Match]:
        got, columns = in_fixed_order(as_records(item.actual))
        for number, answer in enumerate(self.acceptable(item.expected) if got else ()):
            if not is_blank(answer):
                wanted, rows = in_fixed_order(answer)
                subfields = dict(self._subfields(wanted, got, item.case))
                yield _Match(number, wanted, got, (rows, columns), subfields)

    def _subfields(
        self, wanted: list[Any], got: list[Any], case: Case
    ) -> Iterator[tuple[str, _Subfield]]:
        columns: dict[str, dict[int, Any]] = defaultdict(dict)
        for row, record in enumerate(wanted):
            for name, value in self._graded(record).items():
                columns[name][row] = self._expected(name, value)
        for name, expected in columns.items():
            labels, actual = list(expected.values()), [lookup(record, name) for record in got]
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

    def _expected(self, name: str, value: Any) -> Any:
        """A subfield's label as its grader takes it, where a list means "any of these"."""
        if not isinstance(value, list) or not value:
            return value
        if name not in self.fields:
            return [value]
        if self.fields[name].grader not in ("exact", "fuzzy") or takes_tuples(self.fields[name]):
            return value
        # `[["a", "b"]]` and `[null, ""]` offer choices however `fields` was written.
        are_choices = all(isinstance(each, list) or is_blank(each) for each in value)
        return [value] if self._has_names_only and not are_choices else [*value, value]

    def _best(self, item: Item, options: list[_Match], context: Context) -> Grade:
        """The grade against the best acceptable list, or an error if grading any of them failed."""
        if not options:
            return self.explain_blank(fail(f"got {show(item.actual)}, wanted objects"), item)
        grades = (self._score(match, context) for match in options)
        return max(grades, key=lambda grade: 2 if grade.score is None else grade.score)

    def _score(self, match: _Match, context: Context) -> Grade:
        for name, (_, grid) in sorted(match.subfields.items()):
            if at := grid.first_ungraded():
                return ungraded(f"{name}: {grid.grade(*at, context).reason}")
        pairing = self._pairing(match, context)
        grade = scored(pairing.score, self.threshold, self._faults(pairing))
        paired = None
        if grade.score != 1:
            paired = RecordPairs(match.answer, sorted((*p.places, p.wrong) for p in pairing.pairs))
        return self._counted(replace(grade, paired=paired), match.wanted, pairing)

    def _pairing(self, match: _Match, context: Context) -> Pairing:
        pairs, missing, extra = [], dict(enumerate(match.wanted)), dict(enumerate(match.got))
        for row, column in self._assign(match):
            grades = {
                name: grid.grade(rows[row], column, context)
                for name, (rows, grid) in match.subfields.items()
                if row in rows
            }
            has_same_key = all(
                grades[name].passed if name in grades else _lacks(match.got[column], name)
                for name in self.key
            )
            if has_same_key and any(grade.credit for grade in grades.values()):
                wanted, got = missing.pop(row), extra.pop(column)
                grades |= {
                    name: _UNEXPECTED
                    for name in self._keys_needing_label(got)
                    if lookup(wanted, name) is MISSING
                }
                places = match.places[0][row], match.places[1][column]
                pairs.append(Pair(wanted, got, grades, places))
        return Pairing(pairs, list(missing.values()), list(extra.values()))

    def _keys_needing_label(self, got: Any) -> dict[str, Any]:
        """The answer's own subfields that are wrong where its label lacks them."""
        if not isinstance(got, dict):
            return {}
        if self.fields and self._gaps.skips_unlabelled:
            return {}
        if self.fields or self._gaps.blanks_match:
            return {name: own for name, own in self._graded(got).items() if not is_blank(own)}
        return (
            {k: v for k, v in got.items() if v is not None} if self._gaps.missing_is_null else got
        )

    def _assign(self, match: _Match) -> list[tuple[int, int]]:
        """The places of the wanted and the given records that pair for the highest score."""
        if len(match.wanted) == len(match.got) == 1:
            return [(0, 0)]
        import numpy as np

        keys = list(map(self._keys_needing_label, match.got))
        counts = np.tile(list(map(len, keys)), (len(match.wanted), 1))
        for name, (rows, _) in match.subfields.items():
            counts[list(rows)] += [name not in own for own in keys]
        credits = [(list(rows), grid.credits()) for rows, grid in match.subfields.values()]
        allowed = np.ones(counts.shape, bool)
        for name in self.key:
            matches = np.tile([_lacks(record, name) for record in match.got], (len(counts), 1))
            if subfield := match.subfields.get(name):
                matches[list(subfield.rows)] = subfield.grid.passes()
            allowed &= matches
        return best_pairs(credits, counts, allowed)

    def _faults(self, pairing: Pairing) -> str:
        faults = [
            f"{self._name(pair.wanted)}{name}: {pair.grades[name].reason}"
            for pair in pairing.pairs
            for name in pair.wrong
        ]
        faults += [f"missing {show(record)}" for record in pairing.missing]
        faults += [f"extra {show(record)}" for record in pairing.extra]
        return list_faults(faults)

    def _name(self, record: dict[str, Any]) -> str:
        return f"at {show(next(iter(self._graded(record).values())))}, " if self.fields else ""

    def _counted(self, grade: Grade, wanted: list[Any], pairing: Pairing) -> Grade:
        """The grade, with the counts of records and subfields that reports show."""
        pairs = pairing.pairs
        right = sum(pair.is_right for pair in pairs)
        expected = Counter(name for record in wanted for name in self._graded(record))
        # An invented value lowers its subfield's accuracy, as a missed one does.
        invented = [n for pair in pairs for n, own in pair.grades.items() if own is _UNEXPECTED]
        expected.update([name for name in invented if name in self.fields or name in expected])
        correct = {
            name: float(sum(pair.grades[name].credit for pair in pairs if name in pair.grades))
            for name in expected
        }
        missing, extra = len(pairing.missing), len(pairing.extra)
        counts = RecordCounts(right, len(pairs) - right, missing, extra, dict(expected), correct)
        members = Members(right, len(pairs) + missing, len(pairs) + extra)
        return replace(grade, records=counts, members=members)


def _lacks(record: Any, name: str) -> bool:
    return has_no_value(lookup(record, name))


def as_records(actual: Any) -> list[Any]:
    if isinstance(actual, dict):
        return [actual] if actual else []
    return actual if isinstance(actual, list) else []
