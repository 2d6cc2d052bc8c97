"""Equality, after an optional normaliser."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from gate.core.cells import Cell, typed_like
from gate.core.grades import Grade
from gate.core.options import Share, invalid
from gate.core.values import as_text, identity, show
from gate.graders.base import PASS, Context, Credits, Grader, Item, fail, is_blank, mismatch
from gate.text import normalize
from gate.text.amounts import Amount, amount
from gate.text.normalize import DateOrder, DecimalMark

if TYPE_CHECKING:
    from gate.text.marks import Contrast

_NEEDS = {
    "decimal": ["number"],
    "date_order": ["date", "timestamp"],
    "region": ["phone"],
    "abs_tolerance": ["number"],
    "rel_tolerance": ["number"],
}


class Normalizing(Grader):
    normalize: (
        Literal["email", "text", "alnum", "number", "date", "timestamp", "phone", "boolean", "url"]
        | None
    ) = None
    decimal: DecimalMark = "."
    date_order: DateOrder | None = None
    region: str | None = None

    @model_validator(mode="after")
    def _options_fit_the_normaliser(self) -> Self:
        for option, needed in _NEEDS.items():
            declared = type(self).model_fields.get(option)
            is_set = declared and getattr(self, option) != declared.default
            if is_set and self.normalize not in needed:
                raise invalid({option: f"has no effect without `normalize: {needed[0]}`."})
        if self.region is not None:
            import phonenumbers

            if self.region not in phonenumbers.SUPPORTED_REGIONS:
                raise invalid({"region": "must be a two-letter country code, like US or GB."})
        return self

    def key(self, value: Any) -> Hashable:
        """Equal for values that match. Raises ValueError if the normaliser cannot read it."""
        match self.normalize:
            case None:
                return identity(value)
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

    def align(self, expected: Any, actual: Any) -> tuple[Any, Any]:
        if self.normalize or (type(expected) is str and type(actual) is str):
            return expected, actual
        return typed_like(expected, actual), typed_like(actual, expected)

    def members(self, values: list[Any], like: Iterable[Hashable] = ()) -> dict[Hashable, Any]:
        """Values by key. An amount takes the key of one that it matches, here or in `like`."""
        members: dict[Hashable, Any] = {}
        amounts: dict[Decimal, list[Amount]] = defaultdict(list)
        for known in like:
            if isinstance(known, Amount):
                amounts[known.value].append(known)
        for value in values:
            try:
                key = self.key(value)
            except ValueError:
                key = "unreadable", identity(value)
            if isinstance(key, Amount) and key not in (peers := amounts[key.value]):
                if matches := [peer for peer in peers if not key.clash(peer)]:
                    key = matches[0]
                else:
                    peers.append(key)
            members[key] = value
        return members

    def labels(self, values: list[Any]) -> dict[Hashable, Any]:
        """Members as classes, where `$5` and `5` are one."""
        return {
            key._replace(currencies=()) if isinstance(key, Amount) else key: value
            for key, value in self.members(values).items()
        }

    def forgiving_options(self, answer: Any, actual: Any) -> str | None:
        from gate.graders.lenience import forgiving_options

        if not self.takes_list:
            answer, actual = [answer], [actual]
        return forgiving_options(self, answer, actual) if isinstance(actual, list) else None

    def validate_answer(self, answer: Any) -> None:
        try:
            self.key(answer)
        except ValueError as error:
            raise ValueError(f"{show(answer)} {error}") from None


class Exact(Normalizing):
    abs_tolerance: float = Field(default=0, ge=0)
    rel_tolerance: Share = 0

    categorical: ClassVar[bool] = True
    graded_score: ClassVar[bool] = False

    @property
    def is_literal(self) -> bool:
        return self.normalize is None

    def classes(self, value: Any) -> dict[Hashable, Any]:
        return {} if self.abs_tolerance or self.rel_tolerance else self.labels([value])

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        return [self._grade(item.actual, item.expected) for item in items]

    def contrast(self, answer: Any, actual: Any) -> "Contrast":
        from gate.text.marks import Contrast, differing_words

        if self.normalize in (None, *normalize.OF_TEXT):
            return differing_words(answer, actual, self.normalize)
        return Contrast(["", as_text(answer)], ["", as_text(actual)])  # wrong only as a whole

    def credits(self, answers: Sequence[list[Any]], actual: Sequence[Any]) -> Credits | None:
        if not self.normalize and _holds_cell([*answers, *actual]):
            return None  # a cell has no key of its own: it takes its type from the other side
        import numpy as np

        keys = [self._key_or_none(value) for value in actual]
        readable: list[Any] = list(set(keys) - {None})
        if self.normalize == "number":
            readable.sort()
            values = [each.value for each in readable]
        places = {key: place for place, key in enumerate(readable)}
        passes = np.zeros((len(answers), len(readable) + 1), bool)  # last: the unreadable
        fitting: dict[Hashable, Any] = {}  # by what stands beside the number, which seldom varies
        for row, accepted in enumerate(answers):
            for key in map(self.key, accepted):
                if isinstance(key, Amount):
                    if (marks := key[1:]) not in fitting:
                        fitting[marks] = np.array([not key.clash(a) for a in readable], bool)
                    span = self._span(values, key.value)
                    passes[row, span] |= fitting[marks][span]
                elif key in places:
                    passes[row, places[key]] = True
        earned = passes[:, [places.get(key, -1) for key in keys]]
        return Credits(earned, np.ones_like(earned))

    def _key_or_none(self, value: Any) -> Hashable:
        try:
            return self.key(value)
        except ValueError:
            return None

    def _grade(self, actual: Any, expected: Any) -> Grade:
        if type(actual) is str and actual == expected:
            return PASS
        answers = self.acceptable(expected)
        try:
            key = self.key(actual)
        except ValueError as error:
            return fail(f"{mismatch(actual, answers)} (the answer {error})")
        clash = None
        for wanted in (self.key(answer) for answer in answers if not is_blank(answer)):
            if key == wanted:
                return PASS
            if isinstance(key, Amount) and isinstance(wanted, Amount):
                is_close = abs(key.value - wanted.value) <= self._margin(wanted.value)
                if is_close and not (clash := key.clash(wanted)):
                    return PASS
        if clash:
            return fail(f"{mismatch(actual, answers)} ({clash})")
        if isinstance(actual, list) and isinstance(expected, list):
            hint = 'an expected list means "any of these"; compare lists with `grader: set`'
            return fail(f"{mismatch(actual, answers)} ({hint})")
        return fail(mismatch(actual, answers))

    def _span(self, ascending: list[Decimal], wanted: Any) -> slice:
        """The numbers that are close to `wanted`."""
        margin, gap = self._margin(wanted), wanted.__rsub__
        return slice(
            bisect_left(ascending, -margin, key=gap), bisect_right(ascending, margin, key=gap)
        )

    def _margin(self, wanted: Decimal) -> Decimal:
        return max(Decimal(str(self.abs_tolerance)), Decimal(str(self.rel_tolerance)) * abs(wanted))


def _holds_cell(value: Any) -> bool:
    if isinstance(value, list | dict):
        return any(map(_holds_cell, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Cell)
