"""Reading a number as receipts and invoices write it.

- `1.234` is a little over one, unless `decimal` is a comma. `(5)`, `5.00-` and `-$5` are negative.
- A currency counts when both values name one: `$5` matches `5` and `CAD 5`, but `5 USD` does not
  match `CAD 5`. A one-letter sign must come first. `PCS`, `QTY`, `LBS` and `HRS` are treated as
  currencies are, and no other unit is read.
- The JSON number 12.5 answers `12.5%`, while 0.125 and the text "12.5" do not.
- `12.00 CR` and `12.00 DR` match only the same mark, since their sign depends on the document.
- `INV-204`, `5 MLN`, `5K` and `10²` are not numbers.
"""

import re
import unicodedata
from collections import defaultdict
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

from gate.core.cells import NumberCell
from gate.normalize import cldr
from gate.normalize.text import is_symbol, plain

DecimalMark: TypeAlias = Literal[".", ","]

_OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
_DIGITS = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?\d)"
        rf"(?:\d*|[1-9]\d{{0,2}}(?P<gap>[{other} '])(?:\d{{2,3}}(?P=gap))*\d{{3}})"
        rf"(?:\{mark}\d+)?(?:[eE][+-]?\d{{1,3}})?"
    )
    for mark, other in _OTHER_MARK.items()
}
_PARTS = re.compile(r"(\D*)(\d(?:.*\d)?)(\D*)")
_NO_CENTS = re.compile(r"^(?:[.,]--?| ?/[-=]|\.$)")  # `349,-`, `500/-` and `5.`
_CENTS = re.compile(r"[.,]\d\d$")
_SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}
# `CR` is a minus on an invoice, a plus on a bank statement, and ten million in India.
_QUALIFIERS = ("%", "‰", "CR", "DR")
_MEASURES = ("PCS", "QTY", "LBS", "HRS")  # ignored, as a currency is, if only one side has one


class Amount(NamedTuple):
    """A number, with what was written beside it."""

    value: Decimal
    qualifier: str = ""  # `%`, `CR` or the like
    currencies: tuple[str, ...] = ()
    is_json_number: bool = False

    def clash(self, label: "Amount") -> str | None:
        """Why this answer cannot be the label, whatever their values, or None if it can."""
        may_omit_qualifier = self.is_json_number and label.qualifier == "%"  # JSON cannot write it
        if self.qualifier != label.qualifier and not may_omit_qualifier:
            return f"only one has {self.qualifier or label.qualifier}"
        for got in self.currencies:
            for wanted in label.currencies:
                if not may_be_same(got, wanted):
                    return f"{got} is not {wanted}"
        return None


def amount(value: Any, mark: DecimalMark) -> Amount:
    """The amount that a number or a text states. Raises ValueError if it states none."""
    if type(value) in (int, float, NumberCell):
        return Amount(Decimal(str(value)), is_json_number=not isinstance(value, str))
    if not isinstance(value, str):
        raise ValueError("is not a number")
    return _read(value, mark)


def currency(word: str, *, leads: bool, has_cents: bool) -> str | None:
    """The currency code or sign that a word is, or None. `leads`: it precedes the number."""
    if is_symbol(word) or word in cldr.codes():
        return word
    code = word.upper()
    if code in cldr.codes() and (has_cents or cldr.english_sign(code) != code):
        return code  # `usd 5` and `myr 5.00`, but not `top 5`
    if not leads and word.lower() in cldr.names():
        return word.lower()
    stem = word.rstrip(".")
    if len(stem) == 1 and stem.isascii():  # `R 9` is money, and `5 M` is not
        return stem if leads and stem in cldr.signs() else None
    if stem in cldr.signs() or f"{stem}." in cldr.signs():
        return stem
    may_change_case = leads or (stem.isupper() and (has_cents or len(stem) > 2))  # not `5 ft`
    return stem if may_change_case and _folded(stem) in _by_folded_sign() else None


@lru_cache(maxsize=4096)
def may_be_same(first: str, second: str) -> bool:
    """Whether two currencies may be one: `$` may be `USD` or `CAD`, but `USD` is not `CAD`."""
    if first == second or {first, second} <= cldr.codes():
        return first == second
    if cldr.english_sign(first) == second or cldr.english_sign(second) == first:
        return True
    return not _possible_codes(first).isdisjoint(_possible_codes(second))


@lru_cache(maxsize=4096)
def _read(text: str, mark: DecimalMark) -> Amount:
    symbol = text[:1] if text.startswith(("$", "€", "£")) else ""
    value = _value(text.removeprefix(symbol), mark)
    if value is not None:  # most amounts need nothing more
        return Amount(value, "", tuple(symbol))

    before, digits, after = _split_at_digits(text, mark)
    after, dashes = _NO_CENTS.subn("", after)
    has_cents = bool(dashes or _CENTS.search(digits))
    sign = _SIGNS.get((re.sub(r"[^()+-]", "", before), re.sub(r"[^()+-]", "", after)))
    if sign is None or (not has_cents and _is_code(before, digits)):
        raise ValueError("is not a number")
    units = _units(before, leads=True, has_cents=has_cents)
    units += _units(after, leads=False, has_cents=has_cents)
    qualifiers = [unit for unit in units if unit in _QUALIFIERS]
    if len(qualifiers) > 1:
        raise ValueError("is not a number")
    value = _value(sign + digits, mark)
    if value is None:
        other = _OTHER_MARK[mark]
        raise ValueError(f'is not a number under `decimal: "{mark}"`; it needs "{other}"')
    currencies = tuple(unit for unit in units if unit not in _QUALIFIERS)
    return Amount(value, "".join(qualifiers), currencies)


def _split_at_digits(text: str, mark: DecimalMark) -> tuple[str, str, str]:
    """What precedes the digits, the digits, and the rest. Either decimal mark may read them."""
    spelled = plain(text).replace("\u066b", mark).replace("\u066c", " ").replace("\u066a", "%")
    parts = _PARTS.fullmatch(spelled)
    # Unicode's plain form of `10²` is `102`.
    if not parts or "No" in map(unicodedata.category, text):
        raise ValueError("is not a number")
    before, digits, after = parts.groups()
    if before.endswith((".", ",")) and not _ends_in_abbreviation(before, digits):
        before, digits = before[:-1], before[-1] + digits
    if not any(pattern.fullmatch(digits) for pattern in _DIGITS.values()):
        raise ValueError("is not a number")
    return before, digits, after


def _is_code(before: str, digits: str) -> bool:
    """Whether it is like the room `RM-204` or the quarter `Q1`. With cents, both are money."""
    if re.search(r"(?<![A-Z])[A-Z]{1,2}-$", before.upper()):
        return True
    return digits.isdecimal() and bool(re.fullmatch(r"[A-Z]", before))


def _value(digits: str, mark: DecimalMark) -> Decimal | None:
    """The value of a bare number, or None if it is not one under this decimal mark."""
    number = _DIGITS[mark].fullmatch(digits)
    if not number:
        return None
    if number["gap"]:
        digits = digits.replace(number["gap"], "")
    return Decimal(digits.replace(",", "."))


def _ends_in_abbreviation(before: str, digits: str) -> bool:
    """Whether the dot belongs to the sign, as in `Rs.50`, and not the number, as in `RM.50`."""
    word = re.split(r"[ ()+-]", before)[-1]
    if word[-1] != "." or not any(map(str.isalpha, word)) or is_symbol(word[-2]):
        return False
    if word[:-1] in cldr.codes():
        return not digits.isdecimal()
    return len(digits) != 2 or word.capitalize() in cldr.signs() or word in cldr.signs()


def _units(text: str, *, leads: bool, has_cents: bool) -> list[str]:
    """The currencies and qualifiers on one side of the digits. Any other word is a ValueError."""
    units = []
    for word in re.findall(r"[^ ()+-]+", text.replace("F CFA", "CFA")):
        upper = word.upper().rstrip(".")
        without_symbol = "".join(char for char in word if not is_symbol(char))
        if upper in _QUALIFIERS or word in _MEASURES:
            units.append(upper)
        elif unit := currency(word, leads=leads, has_cents=has_cents):
            units.append(unit)
        elif without_symbol in cldr.codes():  # `USD$`
            units.append(without_symbol)
        else:
            raise ValueError(f'is not a number: "{word[:20]}" is not a currency')
    return units


def _possible_codes(word: str) -> set[str]:
    """The currencies that a code, a name or a sign may stand for."""
    named = {word} if word in cldr.codes() else cldr.names().get(word, set())
    if codes := named | _by_folded_sign().get(_folded(word), set()):
        return codes
    return {code for sign, codes in cldr.signs().items() if word in sign for code in codes}


@cache
def _by_folded_sign() -> dict[str, set[str]]:
    by_sign: dict[str, set[str]] = defaultdict(set)
    for sign, codes in cldr.signs().items():
        by_sign[_folded(sign)] |= codes
    return dict(by_sign)


def _folded(sign: str) -> str:
    return sign.rstrip(".").casefold()
