"""Literal facts: values that an answer may respell but not make up.

An entailment model reads 58231 as 58213. What an answer asserts is read strictly here, and what a
source offers generously, so that another spelling of one value never counts as an invention.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from gate.text.claims import sentences
from gate.text.numbers import numbers_asserted, numbers_offered
from gate.text.words import stem, words

MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SHORT_FORMS = {name[:size]: name for name in MONTHS + WEEKDAYS for size in (3, 4, 5, 9)}
_EMAIL = re.compile(r"(?<![\w.%+'-])[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+")
# Letters and digits in one token, as in INV-204 or 4F7K2; not 3rd, 5GB or 6-month.
_CODE = re.compile(r"\b(?:[A-Z]+-?\d|[A-Za-z]+\d|\d+[A-Za-z]+\d)[A-Za-z\d]*(?:-[A-Z\d]+\b|\.\d+)*")
_NUMERIC_DATE = re.compile(r"\b(\d{1,4})[./-](\d\d?)(?:[./-]\d{1,4})?\b")
_CAPITALISED = re.compile(r"(?<=[\w,] )[a-z]?[A-Z][a-z][^\W\d]+\b")
_CURRENCIES = {
    "dollar": re.compile(r"\$|\b(?:usd|cad|aud|dollars?|bucks)\b", re.I),
    "euro": re.compile(r"€|\b(?:eur|euros?)\b", re.I),
    "pound": re.compile(r"£|\b(?:gbp|pounds?|quid)\b", re.I),
}


class Facts:
    """The values that a source offers."""

    def __init__(self, source: str) -> None:
        source = unicodedata.normalize("NFKC", source)
        tokens = words(source)
        self.emails = {address.lower().strip("'") for address in _EMAIL.findall(source)}
        self.numbers = numbers_offered(source)
        self.letters = "".join(tokens)
        self.stems = set(map(stem, tokens))
        spelled = set(re.findall("[a-z]+", source.lower()))
        self.calendar = {_SHORT_FORMS[word] for word in spelled & _SHORT_FORMS.keys()}
        for parts in _NUMERIC_DATE.findall(source):
            self.calendar.update(MONTHS[int(n) - 1] for n in parts if 1 <= int(n) <= 12)
        self.numbers |= {Decimal(n) for n, name in enumerate(MONTHS, 1) if name in self.calendar}
        self.currencies = {name for name, sign in _CURRENCIES.items() if sign.search(source)}

    def invented(self, answer: str) -> Iterator[str]:
        """The answer's addresses, ids, numbers, months, weekdays and currencies that are new."""
        answer = unicodedata.normalize("NFKC", answer)
        yield from (a for a in _EMAIL.findall(answer) if a.lower().strip("'") not in self.emails)
        answer = _EMAIL.sub(" ", answer)
        yield from (code for code in _CODE.findall(answer) if not self._has_code(code))
        yield from self._new_numbers(_CODE.sub(" ", answer))
        for found in re.finditer(r"[A-Za-z]+", answer):
            name = _calendar_name(found, answer)
            if name and name not in self.calendar:
                yield found[0]
        for name, sign in _CURRENCIES.items():
            if self.currencies and name not in self.currencies and (used := sign.search(answer)):
                yield used[0]

    def new_names(self, answer: str) -> Iterator[str]:
        for sentence in sentences(answer):
            for name in _CAPITALISED.findall(sentence):
                bare = "".join(words(name))
                is_known = stem(bare) in self.stems or bare in self.letters or bare in _SHORT_FORMS
                if not is_known:
                    yield name

    def _has_code(self, code: str) -> bool:
        """Whole, with any punctuation, or as a word joined to a known number: `Win10`."""
        bare = "".join(words(code))
        if re.search(rf"{re.escape(bare)}(?!\d)", self.letters) or stem(bare) in self.stems:
            return True
        prefixed = re.fullmatch(r"[A-Za-z]+-?([\d.]+)", code)
        return prefixed is not None and not any(self._new_numbers(prefixed[1]))

    def _new_numbers(self, text: str) -> Iterator[str]:
        asserted = numbers_asserted(text)
        return (spelling for spelling, readings in asserted if self.numbers.isdisjoint(readings))


def _calendar_name(word: re.Match[str], text: str) -> str | None:
    name = _SHORT_FORMS.get(word[0].lower())
    if word[0].lower() == name and name not in ("may", "march"):
        return name
    # "may", "march", "sat" and "mar" are also ordinary words.
    before, after = text[max(0, word.start() - 8) : word.start()], text[word.end() :][:3]
    in_a_date = re.search(r"(?:\d|\d[a-z]{2}|\b(?:in|of|on|and|for|since|until|by)) $", before)
    return name if word[0].istitle() and (in_a_date or re.match(r"\.? \d", after)) else None
