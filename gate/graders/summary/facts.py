"""Literal facts: values that an answer may respell but not make up.

An entailment model reads 58231 as 58213. What an answer asserts is read strictly here, and what a
source offers generously, so that another spelling of one value does not count as an invention.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from gate.graders.summary.numbers import numbers_asserted, numbers_implied, numbers_stated
from gate.normalize.words import stem, words

MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SHORT_FORMS = {name[:size]: name for name in MONTHS + WEEKDAYS for size in (3, 4, 5, 9)}
_SHORT_FORMS |= {f"{name}s": name for name in WEEKDAYS}
_EMAIL = re.compile(r"(?<![\w.%+'-])[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+")
# Letters and digits in one token, as in INV-204 or 4F7K2; not 3rd, 5GB, 6-month or USD20.
_CODE = re.compile(
    r"\b(?!(?:USD|EUR|GBP|CAD|AUD|INR|Rs)\d)(?:[A-Z]+-?\d|[A-Za-z]+\d|\d+[A-Za-z]+\d|\d{4,}[A-J]\b)"
    r"[A-Za-z\d]*(?:-[A-Z\d]+\b|\.\d+)*"
)
# Phone numbers, order numbers and versions, whose parts mean something only in their order.
_DIGIT_RUN = re.compile(r"\(?\d{1,30}(?:(?:\)? ?-|\) ?|[ .])\d{1,30}){1,8}")
_NUMERIC_DATE = re.compile(r"(?<![\d.-])(\d{1,4})(?:[/-]|\.(?=\d+\.))(\d\d?)(?:[./-](\d{1,4}))?\b")
_LIST_MARKER = re.compile(r"(?<!\S)\(?\d\)(?= )|(?m:^\d\.(?= ))")
_MONEY = re.compile(r"[$€£₹¥] ?\d[\d.,]*(?: ?(?:k|m|bn|million|billion)\b)?", re.I)
_CURRENCIES = {
    "dollar": re.compile(r"\$|\b(?:usd|cad|aud|dollars?|bucks)(?![a-z])", re.I),
    "euro": re.compile(r"€|\b(?:eur|euros?)(?![a-z])", re.I),
    "pound": re.compile(r"£|(?<!-)\b(?:gbp|pounds?|quid)(?![a-z])", re.I),
    "rupee": re.compile(r"₹|\b(?:inr|rs|rupees?)(?![a-z])", re.I),
    "yen": re.compile(r"¥|\b(?:jpy|yen|yuan)(?![a-z])", re.I),
}


class Facts:
    """The values that a source offers."""

    def __init__(self, source: str) -> None:
        self.text = source = unicodedata.normalize("NFKC", source)
        tokens = words(source)
        self.emails = {address.lower().strip("'") for address in _EMAIL.findall(source)}
        self.amounts = numbers_stated(source)
        self.numbers = self.amounts | numbers_implied(source)
        self.stems = set(map(stem, tokens))
        spelled = set(re.findall("[a-z]+", re.sub(r"\bmay (?:have|be|not)\b", "", source.lower())))
        self.calendar = {_SHORT_FORMS[word] for word in spelled & _SHORT_FORMS.keys()}
        for *parts, year in _NUMERIC_DATE.findall(source):
            self.calendar.update(MONTHS[int(n) - 1] for n in parts if 1 <= int(n) <= 12)
            if len(year) == 2:
                self.numbers.add(Decimal(f"20{year}"))
        self.numbers |= {Decimal(year) for year in re.findall(r"\b20(\d\d)\b", source)}
        self.numbers |= {Decimal(n) for n, name in enumerate(MONTHS, 1) if name in self.calendar}
        self.currencies = {name for name, sign in _CURRENCIES.items() if sign.search(source)}

    def invented(self, answer: str) -> Iterator[str]:
        """The answer's addresses, ids, numbers, months, weekdays and currencies that are new."""
        answer = unicodedata.normalize("NFKC", answer)
        yield from (a for a in _EMAIL.findall(answer) if a.lower().strip("'") not in self.emails)
        answer = _EMAIL.sub(" ", answer)
        yield from (code for code in _CODE.findall(answer) if not self._has_code(code))
        rest = _LIST_MARKER.sub(" ", _CODE.sub(" ", answer))
        for money in _MONEY.findall(rest):  # an amount is not the cents of another, nor a month
            yield from _new_numbers(money, self.amounts)
        rest = _MONEY.sub(" ", rest)
        for run in _DIGIT_RUN.findall(rest):
            if len(digits := re.sub(r"\D", "", run)) >= 7 or run.count(".") > 1:
                if self._has_token(digits):
                    rest = rest.replace(run, " ")
                elif re.fullmatch(r"\d+\.\d+\.\d|\d{3,}(?:-\d{3,}){2,}", run):
                    rest = rest.replace(run, " ")
                    yield run
        yield from _new_numbers(rest, self.numbers)
        for found in re.finditer(r"[A-Za-z]+", answer):
            name = _calendar_name(found, answer)
            if name and name not in self.calendar:
                yield found[0]
        for name, sign in _CURRENCIES.items():
            if self.currencies and name not in self.currencies and (used := sign.search(answer)):
                yield used[0]

    def _has_token(self, bare: str) -> bool:
        """Whole, with any punctuation or spaces inside."""
        spaced = r"[\W_]{0,3}".join(map(re.escape, bare))
        return bool(re.search(rf"(?<![A-Za-z\d]){spaced}(?![A-Za-z\d])", self.text, re.IGNORECASE))

    def _has_code(self, code: str) -> bool:
        if self._has_token("".join(words(code))):
            return True
        # A word joined to a known number, like `Win10`, unless that number has a prefix of its own.
        prefixed = re.fullmatch(r"[A-Za-z]+-?([\d.]+)", code)
        if prefixed is None or re.search(rf"\b[A-Z]{{2,}}-{re.escape(prefixed[1])}\b", self.text):
            return False
        return not any(_new_numbers(prefixed[1], self.numbers))


def _new_numbers(text: str, known: set[Decimal]) -> Iterator[str]:
    return (spelling for spelling, readings in numbers_asserted(text) if known.isdisjoint(readings))


def _calendar_name(word: re.Match[str], text: str) -> str | None:
    name = _SHORT_FORMS.get(word[0].lower())
    if word[0].lower() == name and name not in ("may", "march"):
        return name
    # "may", "march", "sat" and "mar" are also ordinary words.
    before, after = text[max(0, word.start() - 2) : word.start()], text[word.end() :][:3]
    is_inside = re.fullmatch(r"\d " if len(word[0]) < len(name or "") else r"\w ", before)
    is_month_like = is_inside or re.match(r"\.? \d", after)
    return name if word[0].istitle() and is_month_like else None
