"""Numbers in prose with their sign, scale and unit."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from gate.normalize import cldr
from gate.normalize.amounts import currency, may_be_same
from gate.normalize.text import is_symbol

# By what they measure, each spelling's size in the first unit of its row.
_SIZES: dict[str, dict[str, float]] = {
    "mass": {"mcg \u03bcg ug microgram": 1, "mg milligram": 1e3, "g gram": 1e6,
             "kg kilo kilogram": 1e9, "oz ounce": 28349523, "lb": 453592370, "tonne": 1e12},
    "volume": {"ml millilitre milliliter": 1, "cl": 10, "l litre liter": 1e3, "gallon": 3785},
    "length": {"mm millimetre millimeter": 1, "cm centimetre centimeter": 10, "metre meter": 1e3,
               "km kilometre kilometer": 1e6, "inch inche": 25.4, "ft foot feet": 304.8,
               "mile": 1609344},
    "data": {"kb kilobyte": 1, "mb megabyte": 1e3, "gb gigabyte": 1e6, "tb terabyte": 1e9},
    "bandwidth": {"kbp kbit": 1, "mbp mbit": 1e3, "gbp gbit": 1e6},
    "energy": {"wh": 1, "kwh": 1e3, "mwh": 1e6},
    "time": {"ms millisecond": 0.001, "sec second": 1, "min minute": 60, "hr hour": 3600,
             "day": 86400, "wk week": 604800, "month": 2592000, "yr year": 31104000},
    "share": {"% percent": 1},
}  # fmt: skip
_UNITS = {
    spelling: (measure, Decimal(str(size)))
    for measure, sizes in _SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}
_DEGREES = {"°c": "C", "celsius": "C", "°f": "F", "fahrenheit": "F", "°": "", "degrees": ""}
_NOT_MONEY = ("unit", "mark", "won", "real", "sum", "right")  # though CLDR has such currencies
_SCALES = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_QUANTITY = re.compile(
    r"(?P<sign>(?<![\w)%])-|\bminus )?(?:(?P<mark>[^\w\s]|\b[A-Z]{3}) ?)??(?P<inner>(?<![\w ])-)?"
    r"(?<![\d:/])(?<![a-zA-Z\d][-.,])(?<![a-z])"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3}){1,5}(?:[.,]\d\d?)?(?!\d)|\d{1,18}(?:[.,]\d{1,6}){0,6})"
    r"(?![:/]?\d)"
)
_WORD = re.compile(r"[ -]?(°?[A-Za-z\u00c0-\u03ff]+|[^\W\d]+|[^\w\s])")
_CLOCK = re.compile(
    r"(?<![\d:.])(\d\d?)"
    r"(?:(?:[:.](\d\d))? ?([ap])\.?m\b|:(\d\d?)\b|(?:h(?![^\W\d])|[時时시](?!間))(\d\d)?)",
    re.IGNORECASE,
)


class Quantity(NamedTuple):
    spelling: str
    start: int
    values: frozenset[Decimal]  # without the sign; `1.250` has two readings
    is_negative: bool
    measure: str  # "money", "mass" and so on, or "" for a bare number
    unit: str  # or the word after a bare number

    @property
    def sizes(self) -> set[Decimal]:
        """Its values in the first unit of its measure."""
        factor = _UNITS[self.unit][1] if self.measure in _SIZES else 1
        return {value * factor for value in self.values}

    def is_comparable(self, other: "Quantity") -> bool:
        if self.measure != other.measure:
            return False
        if self.measure == "money":
            return may_be_same(self.unit, other.unit)
        return self.measure != "temperature" or {self.unit, other.unit} != {"C", "F"}


def quantities(text: str, *, is_foreign: bool = False) -> Iterator[Quantity]:
    """The quantities written in digits, in a text that has been through `plain`."""
    for found in _QUANTITY.finditer(text):
        values, end = _readings(found["digits"], is_foreign), found.end()
        money = _money(found["mark"] or "", leads=True)
        word = _WORD.match(text, end)
        if word and (scales := _scales(word[1], bool(money), is_foreign)):
            values = {value * scale for value in values for scale in scales}
            word = _WORD.match(text, end := word.end())
        name = word[1] if word else ""
        measure, unit = ("money", money) if money else _unit(name)
        if word and measure and not money:
            end = word.end()
        start = found.start() if money or found["sign"] else found.start("digits")
        is_negative = bool(found["sign"] or found["inner"])
        if values:
            yield Quantity(text[start:end], start, frozenset(values), is_negative, measure, unit)


def clock_times(text: str) -> Iterator[tuple[str, set[int]]]:
    """Each time of day, with the minutes after midnight that it may mean."""
    for found in _CLOCK.finditer(text):
        hour, minute = int(found[1]), int(found[2] or found[4] or found[5] or 0)
        if hour > 12 or hour == 0:
            hours = [hour]
        elif found[3]:
            hours = [hour % 12 + 12 * (found[3].lower() == "p")]
        else:
            hours = [hour] if found[1].startswith("0") else [hour, (hour + 12) % 24]
        yield found[0], {60 * each + minute for each in hours}


def _readings(digits: str, is_foreign: bool) -> set[Decimal]:
    digits, found = re.sub("[ ']", "", digits), set()
    for group, mark in (",.", ".,"):
        if re.fullmatch(rf"\d+(?:(?:\{group}\d{{2,3}})*\{group}\d{{3}})?(?:\{mark}\d+)?", digits):
            found.add(Decimal(digits.replace(group, "").replace(mark, ".")))
            if not is_foreign:
                break
    return found


def _scales(word: str, is_money: bool, is_foreign: bool) -> set[int]:
    if is_foreign:
        # Unspaced scripts run the scale into the next word. One Latin letter is rather a unit.
        name = cldr.bare(word if word.isascii() or word[0] < "\u3000" else word[0])
        if name in cldr.scales() and (len(name) > 2 or not name.isascii()):
            return cldr.scales()[name]
    power = _SCALES.get(word.lower())
    return {10**power} if power and (is_money or word.lower() not in ("m", "b")) else set()


def _money(mark: str, *, leads: bool) -> str | None:
    may_be = is_symbol(mark) or mark in cldr.codes() or mark.lower() in cldr.names()
    return currency(mark, leads=leads, has_cents=False) if may_be else None


def _unit(word: str) -> tuple[str, str]:
    """The measure and the unit that the word after a number names."""
    name = word.lower()
    if name in _DEGREES:
        return "temperature", _DEGREES[name]
    if word.upper() != "GBP" and (known := {name, name.removesuffix("s")} & _UNITS.keys()):
        return _UNITS[max(known)][0], max(known)
    money = None if name.removesuffix("s") in _NOT_MONEY else _money(word, leads=False)
    if money:
        return "money", money
    return "", name if name.isalpha() else ""
