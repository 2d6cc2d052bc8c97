"""Values from tables, where `12` may be a text or a number and only the other side can say."""

import json
import re
from typing import Any

NOT_A_NUMBER = ("NaN", "nan", "NaT", "<NA>")  # how pandas prints no value
_LITERAL = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]+)?(?:e[+-]?[0-9]{1,2})?")


class Cell(str):
    """A table's cell: text as it was typed."""

    def literal(self) -> Any:
        """The number or bool that it spells as JSON would; `007` and `no` spell none."""
        return json.loads(self.lower()) if _LITERAL.fullmatch(self.lower()) else self


class NumberCell(Cell):
    """A spreadsheet's numeric cell, whose decimal mark is known to be a point."""


class Alternatives(list[Any]):
    """A cell's acceptable answers, written `one || another`."""


def blank_like(value: Any, other: Any) -> Any:
    """`value`, or the other side's null or empty list if it is a cell that pandas left empty."""
    if other is not None and other != []:
        return value
    cell = value[0] if isinstance(value, list) and len(value) == 1 else value
    return other if isinstance(cell, Cell) and cell in NOT_A_NUMBER else value


def typed_like(value: Any, other: Any) -> Any:
    """`value`, with each cell read as a number or bool if that is what `other` holds there."""
    if isinstance(value, list):
        return [typed_like(inner, other) for inner in value]
    if isinstance(value, dict) and isinstance(other, dict):
        return {key: typed_like(inner, other.get(key)) for key, inner in value.items()}
    if not isinstance(value, Cell):
        return value
    if isinstance(other, list):
        readings = (typed_like(value, inner) for inner in other)
        return next((reading for reading in readings if reading is not value), value)
    if isinstance(other, Cell) and value == f"{other}.0":  # how pandas exports a whole number
        return other
    literal = value.literal()
    # Spreadsheets rewrite `true` as `TRUE`, so two cells that spell bools are bools.
    both_bools = isinstance(other, Cell) and {type(literal), type(other.literal())} == {bool}
    return literal if both_bools or isinstance(other, int | float) else value
