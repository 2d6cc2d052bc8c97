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

_DIGITS = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?\d)"
        rf"(?:\d*|[1-9]\d{{0,2}}(?P<gap>[{other} '])(?:\d{{2,3}}(?P=gap))*\d{{3}})"
        rf"(?:\{mark}\d+)?(?:[eE][+-]?\d{{1,3}})?"
    )
    for mark, other in (".,", ",.")
}
_PARTS = re.compile(r"(\D*)(\d(?:.*\d)?)(\D*)")
_NO_CENTS = re.compile(r"^(?:[.,]--?| ?/[-=]|\.$)")  # `349,-`, `500/-` and `5.`
_CENTS = re.compile(r"[.,]\d\d$")
_SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}
# `CR` is a minus on an invoice, a plus on a bank statement, and ten million in India.
_QUALIFIERS = ("%", "‰", "CR", "DR")
_MEASURES = ("PCS", "QTY", "LBS", "HRS")  # ignored, as a currency is, if only one side has one


class Amount(NamedTuple):
    value: Decimal
    qualifier: str = ""
    currencies: tuple[str, ...] = ()
    is_json_number: bool = False  # which has no way to write `%`

    def clash(self, label: "Amount") -> str | None:
        """Why this answer cannot be the label, whatever their values."""
        if self.qualifier != label.qualifier and not (
            self.is_json_number and label.qualifier == "%"
        ):
            return f"only one has {self.qualifier or label.qualifier}"
        for own in self.currencies:
            for theirs in label.currencies:
                if not may_be_same(own, theirs):
                    return f"{own} is not {theirs}"
        return None


def amount(value: Any, mark: DecimalMark) -> Amount:
    if type(value) in (int, float, NumberCell):
        return Amount(Decimal(str(value)), is_json_number=not isinstance(value, str))
    if not isinstance(value, str):
        raise ValueError("is not a number")
    return _read(value, mark)


@lru_cache(maxsize=4096)
def _read(text: str, mark: DecimalMark) -> Amount:
    lead = text[:1] if text.startswith(("$", "€", "£")) else ""
    if (value := _value(text.removeprefix(lead), mark)) is not None:  # most need nothing more
        return Amount(value, "", tuple(lead))
    spelled = plain(text).replace("\u066b", mark).replace("\u066c", " ").replace("\u066a", "%")
    # Unicode's plain form of `10²` is `102`.
    if "No" in map(unicodedata.category, text) or not (parts := _PARTS.fullmatch(spelled)):
        raise ValueError("is not a number")
    before, digits, after = parts.groups()
    if before.endswith((".", ",")) and not _ends_in_abbreviation(before, digits):
        before, digits = before[:-1], before[-1] + digits
    after, dashes = _NO_CENTS.subn("", after)
    sign = _SIGNS.get((re.sub(r"[^()+-]", "", before), re.sub(r"[^()+-]", "", after)))
    other: DecimalMark = "," if mark == "." else "."
    if sign is None or not (_DIGITS[mark].fullmatch(digits) or _DIGITS[other].fullmatch(digits)):
        raise ValueError("is not a number")
    has_cents = bool(dashes or _CENTS.search(digits))
    if not has_cents and re.search(r"(?<![A-Z])[A-Z]{1,2}-$", before.upper()):
        raise ValueError("is not a number")  # `RM-204` is a room, and `RM-0.02` is money
    if digits.isdecimal() and not dashes and re.fullmatch(r"[A-Z]", before):
        raise ValueError("is not a number")  # `Q1` is a quarter, and `Q1.50` is money
    marks = _marks(before, True, has_cents) + _marks(after, False, has_cents)
    qualifiers = [each for each in marks if each in _QUALIFIERS]
    if len(qualifiers) > 1:
        raise ValueError("is not a number")
    if (value := _value(sign + digits, mark)) is None:
        raise ValueError(f'is not a number under `decimal: "{mark}"`; it needs "{other}"')
    return Amount(value, "".join(qualifiers), tuple(m for m in marks if m not in qualifiers))


def _value(digits: str, mark: DecimalMark) -> Decimal | None:
    if not (found := _DIGITS[mark].fullmatch(digits)):
        return None
    return Decimal((digits.replace(found["gap"], "") if found["gap"] else digits).replace(",", "."))


def _ends_in_abbreviation(before: str, digits: str) -> bool:
    """Whether the dot belongs to the sign, as in `Rs.50`, and not the number, as in `RM.50`."""
    word = re.split(r"[ ()+-]", before)[-1]
    if word[-1] != "." or not any(map(str.isalpha, word)) or is_symbol(word[-2]):
        return False
    if word[:-1] in cldr.codes():
        return not digits.isdecimal()
    return len(digits) != 2 or word.capitalize() in cldr.signs() or word in cldr.signs()


def _marks(text: str, leads: bool, has_cents: bool) -> list[str]:
    """What stands on one side of the digits. Raises ValueError on a word that may change them."""
    marks = []
    for word in re.findall(r"[^ ()+-]+", text.replace("F CFA", "CFA")):
        if (upper := word.upper().rstrip(".")) in _QUALIFIERS or word in _MEASURES:
            marks.append(upper)
        elif found := currency(word, leads=leads, has_cents=has_cents):
            marks.append(found)
        elif (code := "".join(c for c in word if not is_symbol(c))) in cldr.codes():  # `USD$`
            marks.append(code)
        else:
            raise ValueError(f'is not a number: "{word[:20]}" is not a currency')
    return marks


def currency(mark: str, *, leads: bool, has_cents: bool) -> str | None:
    """The mark as a code or sign, if it is one where it stands: before the number, or after."""
    if is_symbol(mark) or mark in cldr.codes():
        return mark
    code = mark.upper()
    if code in cldr.codes() and (has_cents or cldr.english_sign(code) != code):
        return code  # `usd 5` and `myr 5.00`, but not `top 5`
    if not leads and mark.lower() in cldr.names():
        return mark.lower()
    stem = mark.rstrip(".")
    if len(stem) == 1 and stem.isascii():  # `R 9` is money, and `5 M` is not
        return stem if leads and stem in cldr.signs() else None
    if stem in cldr.signs() or f"{stem}." in cldr.signs():
        return stem
    may_change_case = leads or (stem.isupper() and (has_cents or len(stem) > 2))  # not `5 ft`
    return stem if may_change_case and _folded(stem) in _by_folded_sign() else None


@lru_cache(maxsize=4096)
def may_be_same(first: str, second: str) -> bool:
    """`$` may be `USD` or `CAD`, but those are not each other."""
    if first == second or {first, second} <= cldr.codes():
        return first == second
    if cldr.english_sign(first) == second or cldr.english_sign(second) == first:
        return True
    return not _meanings(first).isdisjoint(_meanings(second))


def _meanings(mark: str) -> set[str]:
    own = {mark} if mark in cldr.codes() else cldr.names().get(mark, set())
    if found := own | _by_folded_sign().get(_folded(mark), set()):
        return found
    return {code for sign, codes in cldr.signs().items() if mark in sign for code in codes}


@cache
def _by_folded_sign() -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for sign, codes in cldr.signs().items():
        found[_folded(sign)] |= codes
    return dict(found)


def _folded(sign: str) -> str:
    return sign.rstrip(".").casefold()
