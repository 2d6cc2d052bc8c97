"""How a quantity follows from stated ones, in a sentence that an entailment model can use."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import combinations, permutations, product
from typing import NamedTuple

from gate.graders.summary.quantities import Quantity

# Among more numbers than these, some result would match nearly anything.
_MOST_FOR_ONE_STEP, _MOST_FOR_TWO_STEPS = 12, 8
_ROUGHLY = re.compile(
    r"(?:\b(?:(?P<below>nearly|almost|(?:just )?under|less than|up to)"
    r"|(?P<above>(?:just |well )?over|more than|at least|above)"
    r"|about|around|roughly|approx(?:imately|\.)?|close to|some|circa) |~ ?)$",
    re.IGNORECASE,
)
_EACH = re.compile(r" ?(?:/|(?:each|per|apiece|an?)\b)")
_NEAR = Decimal("0.12")
_HALF_CENT = Decimal("0.005")
_LARGEST_TALLY = 31  # any two small numbers add up to a third


class _Result(NamedTuple):
    size: Decimal
    sentence: str  # with `{}` for the result


class _Term(NamedTuple):
    size: Decimal
    spelling: str


def is_amount(quantity: Quantity) -> bool:
    """Whether it is of a kind that counts and shares multiply: money, a weight, many things."""
    if not quantity.measure:
        return max(quantity.values) > _LARGEST_TALLY
    return quantity.measure not in ("time", "share", "temperature")


class Arithmetic:
    """The ways to a wanted quantity from those that a source states, in order and with repeats."""

    def __init__(self, wanted: Quantity, stated: Sequence[Quantity]) -> None:
        self.wanted = wanted
        self.listed = [q for q in stated if _is_alike(wanted, q) and q.values != wanted.values]
        self.terms = list({each.values: each for each in self.listed}.values())
        self.counts: list[Decimal] = []
        self.shares: list[Quantity] = []
        if is_amount(wanted):
            self.counts = list(dict.fromkeys(max(q.values) for q in stated if _is_count(q)))
            self.shares = list({q.values: q for q in stated if q.measure == "share"}.values())

    @property
    def is_cut_short(self) -> bool:
        """Whether there are too many numbers to try every usual way, so that one may be missed."""
        operands = len(self.terms) + len(self.counts) + len(self.shares)
        return is_amount(self.wanted) and bool(self.terms) and operands > _MOST_FOR_TWO_STEPS

    def derivation(self, clause: str, *, is_foreign: bool) -> str | None:
        """A sentence that says how the quantity, which stands in this clause, follows."""
        wanted = self.wanted
        near = [_Result(size, f"{q.spelling} is {{}}.") for q in self.terms for size in q.sizes]
        if len(self.terms) <= _MOST_FOR_ONE_STEP:
            near += [*self._sums(), *self._products()]
            if _EACH.match(clause, wanted.start + len(wanted.spelling)):
                near += self._quotients()
        has_two_steps = wanted.measure and is_amount(wanted) and not self.is_cut_short
        far = self._two_steps() if has_two_steps else ()
        return (
            self._exact(near)
            or self._rounded(near, clause[: wanted.start], is_foreign)
            or self._exact(each for each in far if each.size)
        )

    def _exact(self, results: Iterable[_Result]) -> str | None:
        slack = _HALF_CENT if self.wanted.measure == "money" else 0
        for size, sentence in results:
            if any(abs(size - each) <= slack for each in self.wanted.sizes):
                return sentence.format(self.wanted.spelling)
        return None

    def _rounded(self, results: Sequence[_Result], before: str, is_foreign: bool) -> str | None:
        wanted, hedge = self.wanted, _ROUGHLY.search(before[-20:])
        # Without a list of each language's hedges, a round number may be a rounded one.
        is_round = any(value % 10 == 0 for value in wanted.values)
        if not hedge and not (is_foreign and is_round):
            return None
        for target in wanted.sizes:
            for size, sentence in results:
                is_wrong_side = hedge and hedge["below" if size > target else "above"]
                if abs(size - target) <= _NEAR * target and not is_wrong_side:
                    return sentence.format(f"{hedge[0] if hedge else 'about '}{wanted.spelling}")
        return None

    def _sums(self) -> Iterator[_Result]:
        for first, second in combinations(self.terms, 2):
            both = f"{first.spelling} and {second.spelling}"
            for one, other in product(first.sizes, second.sizes):
                yield _Result(one + other, f"{both} make {{}} in total.")
                yield _Result(abs(one - other), f"The difference between {both} is {{}}.")
        # Neighbours too, since two of a row of charges may be equal.
        listed = self.listed[:_MOST_FOR_ONE_STEP]
        rows = (listed[start:end] for start, end in combinations(range(len(listed) + 1), 2))
        for group in (*combinations(self.terms, 3), self.terms, *rows):
            if len(group) > 2:
                total = sum((max(each.sizes) for each in group), Decimal())
                spelled = " and ".join(each.spelling for each in group)
                yield _Result(total, f"{spelled} make {{}} in total.")

    def _products(self) -> Iterator[_Result]:
        for size, spelling in self._plain_terms():
            # "Charged twice" has no digits.
            for count in (Decimal(2), Decimal(3), *self.counts[:_MOST_FOR_ONE_STEP]):
                yield _Result(count * size, f"{count} times {spelling} is {{}} in total.")
            for share in self.shares[:_MOST_FOR_ONE_STEP]:
                part = size * max(share.values) / 100
                yield _Result(part, f"{share.spelling} of {spelling} is {{}}.")

    def _quotients(self) -> Iterator[_Result]:
        for (size, spelling), count in product(
            self._plain_terms(), self.counts[:_MOST_FOR_ONE_STEP]
        ):
            yield _Result(size / count, f"{spelling} for {count} is {{}} each.")

    def _two_steps(self) -> Iterator[_Result]:
        """The shapes of a bill: lines, fees, discounts and overcharges."""
        terms = self._plain_terms()
        lines = [
            (count, term, _Term(count * term.size, f"{count} times {term.spelling}"))
            for count, term in product(self.counts, terms)
        ]
        for count, term, line in lines:
            others = [other for n, price, other in lines if n != count and price != term]
            for other in (*(each for each in terms if each != term), *others):
                yield from _sum_and_difference(line, other)
            for again in (each for each in self.counts if each != count):
                yield _Result(again * line.size, f"{again} times {line.spelling} is {{}} in total.")
                yield _difference(line, _Term(again * term.size, f"{again} times {term.spelling}"))
            for other in (each for each in terms if each != term):
                yield _difference(
                    line, _Term(count * other.size, f"{count} times {other.spelling}")
                )
        for whole, share in product((*terms, *(line for *_, line in lines)), self.shares):
            part = whole.size * max(share.values) / 100
            yield _Result(whole.size + part, f"{whole.spelling} plus {share.spelling} is {{}}.")
            yield _Result(whole.size - part, f"{whole.spelling} less {share.spelling} is {{}}.")
        for first, second, third in permutations(terms, 3):
            both = _Term(first.size + second.size, f"{first.spelling} plus {second.spelling}")
            yield _difference(both, third)

    def _plain_terms(self) -> list[_Term]:
        return [_Term(max(each.sizes), each.spelling) for each in self.terms]


def _is_alike(wanted: Quantity, stated: Quantity) -> bool:
    is_tally = not wanted.measure and max(stated.values) <= _LARGEST_TALLY
    return wanted.is_comparable(stated) and (not is_tally or stated.unit == wanted.unit != "")


def _is_count(quantity: Quantity) -> bool:
    """Whether it counts things or stretches of time, as "8 seats" and "3 months" do."""
    return quantity.measure in ("", "time") and bool(quantity.unit) and min(quantity.values) > 1


def _difference(one: _Term, other: _Term) -> _Result:
    sentence = f"The difference between {one.spelling} and {other.spelling} is {{}}."
    return _Result(abs(one.size - other.size), sentence)


def _sum_and_difference(one: _Term, other: _Term) -> Iterator[_Result]:
    yield _Result(one.size + other.size, f"{one.spelling} and {other.spelling} make {{}} in total.")
    yield _difference(one, other)
