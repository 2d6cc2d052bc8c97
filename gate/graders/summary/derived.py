"""Quantities that follow from stated ones. A model cannot add, so each is spelled out for it."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations, product

from gate.graders.summary.quantities import Quantity

# Among more amounts than this, some sum would match nearly anything.
_MOST_TERMS = 12
_ROUGHLY = re.compile(
    r"(?:\b(?:(?P<below>nearly|almost|(?:just )?under|less than|up to)"
    r"|(?P<above>(?:just |well )?over|more than|at least|above)"
    r"|about|around|roughly|approx(?:imately|\.)?|close to|some|circa) |~ ?)$",
    re.IGNORECASE,
)
_NEAR = Decimal("0.12")


def derivation(
    wanted: Quantity, before: str, stated: Sequence[Quantity], *, is_foreign: bool
) -> str | None:
    """A sentence that says how the quantity follows; `before` is the text that leads up to it."""
    alike = list({q.values: q for q in stated if wanted.is_comparable(q)}.values())
    if not wanted.measure:  # any two small numbers add up to a third
        alike = [q for q in alike if max(q.values) > 31 or q.unit == wanted.unit != ""]
    counts = [q for q in stated if not q.measure and q.unit and min(q.values) > 1]
    shares = [q for q in stated if q.measure == "share"]
    results = [(size, f"{q.spelling} is {{}}.") for q in alike for size in q.sizes]
    if len(alike) <= _MOST_TERMS:
        factors = [*counts, *(q for q in stated if q.measure == "time"), *shares]
        results += _arithmetic(alike, factors[:_MOST_TERMS] if wanted.measure == "money" else [])
    for size, sentence in results:
        if size in wanted.sizes:
            return sentence.format(wanted.spelling)
    hedge = _ROUGHLY.search(before[-20:])
    # Without a list of each language's hedges, a round number may be a rounded one.
    for target in wanted.sizes if hedge or (is_foreign and _is_round(wanted)) else ():
        for size, sentence in results:
            is_wrong_side = hedge and hedge["below" if size > target else "above"]
            if abs(size - target) <= _NEAR * target and not is_wrong_side:
                return sentence.format(f"{hedge[0] if hedge else 'about '}{wanted.spelling}")
    return None


def _is_round(quantity: Quantity) -> bool:
    return any(value % 10 == 0 for value in quantity.values)


def _arithmetic(
    terms: Sequence[Quantity], factors: Sequence[Quantity]
) -> Iterator[tuple[Decimal, str]]:
    for first, second in combinations(terms, 2):
        both = f"{first.spelling} and {second.spelling}"
        for one, other in product(first.sizes, second.sizes):
            yield one + other, f"{both} make {{}} in total."
            yield abs(one - other), f"The difference between {both} is {{}}."
    for group in dict.fromkeys([*combinations(terms, 3), tuple(terms)] if terms[2:] else []):
        listed = " and ".join(q.spelling for q in group)
        yield sum((max(q.sizes) for q in group), Decimal()), f"{listed} make {{}} in total."
    for term in terms:
        for times in (2, 3):  # "charged twice" has no digits
            yield times * max(term.sizes), f"{times} times {term.spelling} is {{}} in total."
        for factor in factors:
            size = max(term.sizes) * max(factor.values)
            if factor.measure == "share":
                yield round(size / 100, 2), f"{factor.spelling} of {term.spelling} is {{}}."
            else:
                yield size, f"{max(factor.values)} times {term.spelling} is {{}} in total."
