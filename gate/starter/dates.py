"""Whether a column's dates put the day or the month first."""

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from gate.core.errors import count
from gate.core.values import show
from gate.normalize import normalizers as normalize
from gate.normalize.dates import DateOrder

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")


class Order(NamedTuple):
    """The order that was found, or a question for the user. Empty if no date is ambiguous."""

    order: DateOrder | None = None
    doubt: str = ""
    remedy: str = ""
    example: str = ""  # it quotes the data


def is_date(value: Any) -> bool:
    """Whether the value is a date with the day first, or with the month first."""
    return any(_day_or_none(value, order) for order in _ORDERS)


def find_order(labels: Sequence[Any], pairs: Sequence[tuple[Any, Any]] = ()) -> Order:
    """The order of day and month in the labels. `pairs` of label and answer can settle it."""
    values = [*labels, *(answer for _, answer in pairs)]
    unsure = [value for value in values if is_date(value) and not _day_or_none(value, None)]
    if not unsure:
        return Order()
    # A wrong answer can swap day and month too, so answers count only if the labels are silent.
    proofs = _only_one_reads(labels) or _only_one_reads(values) or _only_one_agrees(pairs)
    if len(proofs) == 1:
        return Order(next(iter(proofs)))
    question = f"Which is {show(unsure[0])}?"
    if not proofs:
        doubt = "Is the day or the month first? Both fit every date."
        return Order(None, doubt, "Add `date_order: dmy` or `mdy`.", question)
    remedy = f"Write the {count(len(unsure), 'unclear date')} like 2026-01-31."
    example = (
        f"{show(proofs['dmy'])} is day first, and {show(proofs['mdy'])} month first. {question}"
    )
    return Order(None, "The orders are mixed.", remedy, example)


def _only_one_reads(values: Sequence[Any]) -> dict[DateOrder, Any]:
    """Each order that alone can read one of the values, with such a value."""
    fits = ((value, [order for order in _ORDERS if _day_or_none(value, order)]) for value in values)
    return {orders[0]: value for value, orders in fits if len(orders) == 1}


def _only_one_agrees(pairs: Sequence[tuple[Any, Any]]) -> dict[DateOrder, Any]:
    """Each order that alone makes a label and its answer one day, with the ambiguous of the two."""
    proofs = {}
    for label, answer in pairs:
        days = {order: _day_or_none(label, order) for order in _ORDERS}
        agreeing = [
            order for order, day in days.items() if day and day == _day_or_none(answer, order)
        ]
        if len(agreeing) == 1:
            proofs[agreeing[0]] = answer if _day_or_none(label, None) else label
    return proofs


def _day_or_none(value: Any, order: DateOrder | None) -> date | None:
    try:
        return normalize.day(value, order)
    except ValueError:
        return None
