"""The `exact` grader: equality, after an optional normaliser."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from gate.core.cases import Place
from gate.core.cells import Cell, typed_like
from gate.core.grades import Grade
from gate.core.options import Share, invalid
from gate.core.values import MISSING, as_text, identity, show
from gate.graders.base import (
    PASS,
    Context,
    Credits,
    Grader,
    Item,
    fail,
    list_faults,
    mismatch,
    not_blank,
)
from gate.normalize import normalizers as normalize
from gate.normalize.amounts import Amount, DecimalMark, amount
from gate.normalize.dates import DateOrder
from gate.normalize.text import spellings_conflict

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from gate.normalize.highlight import Contrast

# The normalisers under which each option has an effect.
_NEEDS = {
    "decimal": ["number"],
    "date_order": ["date", "timestamp"],
    "region": ["phone"],
    "abs_tolerance": ["number"],
    "rel_tolerance": ["number"],
}


class UnreadableLabel(ValueError):
    """A label that its grader cannot interpret, but can still match as it is typed."""


class Normalizing(Grader):
    """What `exact` and `set` share: values are compared by a key that a normaliser gives them."""

    normalize: (
        Literal["email", "text", "alnum", "number", "date", "timestamp", "phone", "boolean", "url"]
        | None
    ) = None
    decimal: DecimalMark = "."
    date_order: DateOrder | None = None
    region: str | None = None
    tuples: bool = False  # whether a value is itself a list, whose order counts

    @model_validator(mode="after")
    def _options_fit_the_normaliser(self) -> Self:
        for option, needed in _NEEDS.items():
            declared = type(self).model_fields.get(option)
            is_set = declared is not None and getattr(self, option) != declared.default
            if is_set and self.normalize not in needed:
                raise invalid({option: f"has no effect without `normalize: {needed[0]}`."})
        if self.region is not None:
            import phonenumbers

            if self.region not in phonenumbers.SUPPORTED_REGIONS:
                raise invalid({"region": "must be a two-letter country code, like US or GB."})
        return self

    @property
    def version(self) -> int:
        return 2 if self.normalize in ("text", "alnum", "number") else 1

    def signed_settings(self, stated_only: bool = False) -> dict[str, Any]:
        settings = super().signed_settings(stated_only)
        if not self.tuples:  # so that a lock from before the option still matches
            settings.pop("tuples", None)
        return settings

    def key(self, value: Any) -> Hashable:
        """A key that is equal for values that match. Raises ValueError if it cannot be read."""
        match self.normalize:
            case None:
                return identity(value)
            case _ if isinstance(value, list):
                return "list", *map(self._key_in_tuple, value)
            case "email" | "text" | "alnum":
                return normalize.OF_TEXT[self.normalize](value)
            case "number":
                return amount(value, self.decimal)
            case "date":
                return normalize.day(value, self.date_order)
            case "timestamp":
                return normalize.moment(value, self.date_order)
            case "boolean":
                return normalize.boolean(value)
            case "url":
                return normalize.url(value)
            case "phone":
                return normalize.phone(value, self.region)

    def _key_in_tuple(self, value: Any) -> Hashable:
        """The key of one part of a tuple, where `5` and `"5"` must have the very same."""
        key = self.key(value)
        return (key.value, key.qualifier, key.currencies) if isinstance(key, Amount) else key

    def key_as_typed(self, value: Any) -> Hashable:
        """The key, or for a value that cannot be read, one that only the same value has."""
        try:
            return self.key(value)
        except ValueError:
            return "unreadable", identity(value)

    def why_unreadable(self, value: Any) -> str | None:
        """The normaliser's complaint, such as "is not a date", or None if it reads the value."""
        try:
            self.key(value)
        except ValueError as error:
            return str(error)
        return None

    def is_label_as_typed(self, label: Any, actual: Any) -> bool:
        """Whether they are the same text, or equal where the normaliser cannot read both."""
        if isinstance(label, str) and label == actual:
            return True
        return are_equal_as_typed(label, actual) and bool(
            self.why_unreadable(label) or self.why_unreadable(actual)
        )

    def spellings_clash(self, label: Any, actual: Any) -> bool:
        """Whether two values differ although they have one key."""
        is_spelled = self.normalize in ("text", "alnum")
        return is_spelled and spellings_conflict(as_text(label), as_text(actual))

    def align(self, expected: Any, actual: Any) -> tuple[Any, Any]:
        if self.normalize or (type(expected) is str and type(actual) is str):
            return expected, actual
        return typed_like(expected, actual), typed_like(actual, expected)

    def members(
        self, values: list[Any], like: Mapping[Hashable, Any] | None = None
    ) -> dict[Hashable, Any]:
        """The values by key. A value takes the key of one that it matches, here or in `like`."""
        like = like or {}
        has_cells = bool(self.normalize and like) and holds_cell([values, list(like.values())])
        members: dict[Hashable, Any] = {}
        amounts: dict[Decimal, list[Amount]] = defaultdict(list)  # the keys so far, by value
        for key in like:
            if isinstance(key, Amount):
                amounts[key.value].append(key)
        for value in values:
            key = self.key_as_typed(value)
            if has_cells and key not in like:
                as_typed = (other for other in like if self.is_label_as_typed(like[other], value))
                key = next(as_typed, key)
            with_same_key = like.get(key, members.get(key, value))
            if self.spellings_clash(with_same_key, value):
                key = "as spelled", as_text(value).lower()
            if isinstance(key, Amount):
                key = _match_or_add(key, amounts[key.value])
            members[key] = value
        return members

    def by_class(self, values: list[Any]) -> dict[Hashable, Any]:
        """The values by class. Unlike in `members`, `$5`, `€5` and `5` are one class."""
        return {
            Amount(key.value, key.qualifier.strip("%")) if isinstance(key, Amount) else key: value
            for key, value in self.members(values).items()
        }

    def forgiving_options(self, answer: Any, actual: Any) -> str | None:
        from gate.graders.forgiving import mildest_options

        if not self.takes_list:
            answer, actual = [answer], [actual]
        return mildest_options(self, answer, actual) if isinstance(actual, list) else None

    def validate_expected(self, expected: Any) -> None:
        for answer in not_blank(self.acceptable(expected)):
            self._require_readable(answer)

    def _require_readable(self, value: Any) -> None:
        if why := self.why_unreadable(value):
            raise UnreadableLabel(f"{show(value)} {why}")


class Exact(Normalizing):
    abs_tolerance: float = Field(default=0, ge=0)
    rel_tolerance: Share = 0

    _missing_is_null: bool = False

    def with_gap_rules(self, place: Place) -> Self:
        grader = self.model_copy()
        grader._missing_is_null = place.missing_is_null
        return grader

    def acceptable(self, expected: Any) -> list[Any]:
        if self.tuples and not holds_only_lists(expected):
            return [expected]
        return super().acceptable(expected)

    def align(self, expected: Any, actual: Any) -> tuple[Any, Any]:
        if isinstance(actual, dict | list) and self._missing_is_null:
            for label in self.acceptable(expected):
                filled = _with_nulls(actual, label)
                if are_equal_as_typed(label, filled):
                    return super().align(expected, filled)
        return super().align(expected, actual)

    def classes(self, value: Any) -> dict[Hashable, Any]:
        is_class = not (self.abs_tolerance or self.rel_tolerance or self.tuples)
        return self.by_class([value]) if is_class else {}

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        return [self._grade(item.actual, item.expected) for item in items]

    def contrast(self, answer: Any, actual: Any) -> "Contrast":
        from gate.normalize.highlight import Contrast, differing_words

        if self.normalize in (None, *normalize.OF_TEXT):
            return differing_words(answer, actual, self.normalize)
        return Contrast(["", as_text(answer)], ["", as_text(actual)])  # wrong only as a whole

    def credits(self, answers: Sequence[list[Any]], actual: Sequence[Any]) -> Credits | None:
        """Whether each actual value passes against each list of acceptable answers, all at once."""
        if holds_cell([*answers, *actual]):
            return None  # a cell has no key of its own: it takes its type from the other side
        if self._missing_is_null and any(isinstance(value, dict | list) for value in actual):
            return None  # nor has an object whose nulls may be left out
        import numpy as np

        earned = self._matching_keys(answers, [self.key_as_typed(value) for value in actual])
        if self.normalize in ("text", "alnum"):  # spellings with one key may still clash
            for row, column in zip(*np.nonzero(earned), strict=True):
                earned[row, column] = self._grade(actual[column], answers[row]).passed
        return Credits(earned, np.ones_like(earned))

    def _matching_keys(self, answers: Sequence[list[Any]], keys: list[Hashable]) -> "NDArray[Any]":
        """A matrix of whether each list of answers (a row) accepts each key (a column)."""
        import numpy as np

        # Amounts come first and ascend, so that those within a tolerance are a range of columns.
        amounts = sorted({key for key in keys if isinstance(key, Amount)})
        values = [key.value for key in amounts]
        columns = {key: column for column, key in enumerate(dict.fromkeys([*amounts, *keys]))}
        passes = np.zeros((len(answers), len(columns)), bool)
        fitting: dict[Hashable, Any] = {}  # by what stands beside the number, which seldom varies
        for row, accepted in enumerate(answers):
            for wanted in map(self.key_as_typed, accepted):
                if isinstance(wanted, Amount):
                    units = wanted.qualifier, wanted.currencies
                    if units not in fitting:
                        fitting[units] = np.array([not got.clash(wanted) for got in amounts], bool)
                    close = self._within_tolerance(values, wanted.value)
                    passes[row, close] |= fitting[units][close]
                elif wanted in columns:
                    passes[row, columns[wanted]] = True
        return passes[:, [columns[key] for key in keys]]

    def _grade(self, actual: Any, expected: Any) -> Grade:
        if type(actual) is str and actual == expected:
            return PASS
        answers = self.acceptable(expected)
        labels = not_blank(answers)
        key = self.key_as_typed(actual)
        clash = None
        for label in labels:
            wanted = self.key_as_typed(label)
            if key == wanted and not self.spellings_clash(label, actual):
                return PASS
            if self.normalize and self.is_label_as_typed(label, actual):
                return PASS
            if isinstance(key, Amount) and isinstance(wanted, Amount):
                if abs(key.value - wanted.value) > self._margin(wanted.value):
                    continue
                clash = key.clash(wanted)
                if not clash:
                    return PASS
        if hint := clash or self._hint(actual, expected, labels):
            return fail(f"{mismatch(actual, answers)} ({hint})")
        if len(answers) == 1 and isinstance(actual, dict | list):
            return fail(list_faults(list(self._differences(answers[0], actual, ""))))
        return fail(mismatch(actual, answers))

    def _differences(self, label: Any, actual: Any, path: str) -> Iterator[str]:
        """Where two objects or lists differ, as in `guests.adults: got 3, wanted 2`."""
        parts: list[tuple[Any, Any, Any]] = []
        if isinstance(label, dict) and isinstance(actual, dict):
            parts = [(k, label.get(k, MISSING), actual.get(k, MISSING)) for k in label | actual]
        elif isinstance(label, list) and isinstance(actual, list) and len(label) == len(actual):
            parts = [(place, label[place], actual[place]) for place in range(len(label))]
        differing = [
            (step, wanted, got)
            for step, wanted, got in parts
            if self.key_as_typed(wanted) != self.key_as_typed(got)
        ]
        for step, wanted, got in differing:
            below = f"{path}[{step}]" if isinstance(step, int) else f"{path}.{step}"
            yield from self._differences(wanted, got, below)
        if not differing:
            where = f"{path.removeprefix('.')}: " if path else ""
            yield where + mismatch(actual, [label])

    def _hint(self, actual: Any, expected: Any, labels: list[Any]) -> str | None:
        """What to add to a mismatch, if the cause may be the rule and not the answer."""
        if why := next(filter(None, map(self.why_unreadable, labels)), None):
            return f"compared as typed, since the label {why}"
        if why := self.why_unreadable(actual):
            return f"the answer {why}"
        is_list = isinstance(actual, list) and isinstance(expected, list)
        if is_list and not any(isinstance(label, list) for label in labels):
            return (
                'an expected list means "any of these"; compare lists with `grader: set`, '
                "or in order with `tuples: true`"
            )
        return None

    def _within_tolerance(self, ascending: list[Decimal], wanted: Decimal) -> slice:
        """The range of the numbers that are close enough to `wanted`."""

        def gap(value: Decimal) -> Decimal:
            return value - wanted

        margin = self._margin(wanted)
        return slice(
            bisect_left(ascending, -margin, key=gap), bisect_right(ascending, margin, key=gap)
        )

    def _margin(self, wanted: Decimal) -> Decimal:
        return max(Decimal(str(self.abs_tolerance)), Decimal(str(self.rel_tolerance)) * abs(wanted))


def are_equal_as_typed(label: Any, actual: Any) -> bool:
    """Whether they are equal as JSON, once a table's cell has the other side's type."""
    return identity(typed_like(label, actual)) == identity(typed_like(actual, label))


def takes_tuples(grader: Grader) -> bool:
    """Whether the grader has `tuples: true`."""
    return isinstance(grader, Normalizing) and grader.tuples


def holds_only_lists(value: Any) -> bool:
    """Whether it is a list of lists, among which there may be nulls."""
    if not isinstance(value, list):
        return False
    members = [member for member in value if member is not None]
    return bool(members) and all(isinstance(member, list) for member in members)


def holds_cell(value: Any) -> bool:
    """Whether a table's cell is in it, at any depth."""
    if isinstance(value, list | dict):
        return any(map(holds_cell, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Cell)


def _with_nulls(actual: Any, label: Any) -> Any:
    """`actual`, with null for each key of the label that it lacks, at any depth."""
    if isinstance(actual, dict) and isinstance(label, dict):
        return actual | {key: _with_nulls(actual.get(key), inner) for key, inner in label.items()}
    if isinstance(actual, list) and isinstance(label, list) and len(actual) == len(label):
        return list(map(_with_nulls, actual, label))
    return actual


def _match_or_add(key: Amount, same_value: list[Amount]) -> Amount:
    """The one of `same_value` that the amount matches. If none does, it is added to them."""
    if key in same_value:
        return key
    for other in same_value:
        if not key.clash(other):
            return other
    same_value.append(key)
    return key
