"""A clause's values against a source's: what is surely wrong, and what a model must judge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from rapidfuzz.distance import Levenshtein

from gate.graders.summary.arithmetic import Arithmetic, is_amount
from gate.graders.summary.facts import MONTHS, WEEKDAYS, Facts
from gate.graders.summary.numbers import in_digits
from gate.graders.summary.quantities import Quantity, clock_times, quantities
from gate.normalize import cldr
from gate.normalize.text import plain
from gate.normalize.words import FUNCTION_WORDS, is_foreign, stem, words

_CAPITALISED = re.compile(r"(?<=[\w,] )[a-z]?[A-Z][a-z][^\W\d]+\b")
_LONG_NAME = re.compile(r"\b([A-Z][a-z]{3,}) (?=([A-Z][a-z]+|\d+)\b)")
_AFTER_DAY = re.compile(r"\b\d\d?\.? (?:de )?([^\W\d]{4,})")
_SMALL = re.compile(r"\d\d?|[a-z -]+", re.IGNORECASE)
_BELOW_ZERO = re.compile(r"below|minus|negative|sub-?zero", re.IGNORECASE)
_ALL_WEEK = re.compile(r"\b(?:daily|every ?day|week(?:day|end)s?|today|tomorrow|yesterday)\b", re.I)
_TALLIES = ("1", "2", "3")  # most often the writer's own count: "2nd charger"
_HALF_DAY = 720


@dataclass
class ValueCheck:
    """How the values in one clause compare with the source's."""

    new: str | None = None  # a value that the source surely lacks
    clash: tuple[str, str] | None = None  # a value, and what the source has in its place
    doubtful: list[str] = field(default_factory=list)  # not found, but perhaps a tally or a guess
    notes: list[str] = field(default_factory=list)  # how other values follow from the source's


class Literals:
    """A source's quantities, times and names, against which clauses are checked."""

    def __init__(self, source: str, *, multilingual: bool = False) -> None:
        text = " | ".join(map(plain, source.splitlines()))
        self.multilingual = multilingual
        self.is_foreign = multilingual or is_foreign(source)
        stated = quantities(text, is_foreign=self.is_foreign)
        self.quantities = list(dict.fromkeys(each._replace(start=0) for each in stated))
        counted = text if self.is_foreign else in_digits(text)
        self.operands = list(quantities(counted, is_foreign=self.is_foreign))
        self.times = list(clock_times(text))
        self.words = words(text)
        spelled = [f"{value:f}" for each in self.quantities for value in each.values]
        versions = re.findall(r"\bv(\d[\d.]*\d)", text)
        names = _calendar_names(text) if self.is_foreign else []
        self.facts = Facts(" | ".join([text, *spelled, *versions, *names]))

    def check(self, clause: str) -> ValueCheck:
        found, rest = ValueCheck(), plain(clause)
        for spelling, minutes in clock_times(rest):
            if any(minutes & stated for _, stated in self.times):
                rest = rest.replace(spelling, " " * len(spelling), 1)
            elif other := self._other_half_of_day(minutes):
                found.clash = spelling, other
        for each in list(quantities(rest, is_foreign=self.multilingual)):
            if self._accounts_for(each, rest, found):
                end = each.start + len(each.spelling)
                rest = rest[: each.start] + " " * len(each.spelling) + rest[end:]
        if self.multilingual and is_foreign(clause):  # "mars" or "ten" may be ordinary words there
            rest = re.sub(r"(?<![\w@.-])[^\W\d]+(?![\w@-]|\.\w)", " ", rest)
        for value in self.facts.invented(rest):
            if self._is_sure(value, rest):
                spellings = (q.spelling for q in quantities(rest) if value in q.spelling)
                found.new = found.new or next(spellings, value)
            elif value not in _TALLIES:
                found.doubtful.append(value)
        doubts = self._other_months if self.multilingual else self._altered_names
        found.doubtful += doubts(clause)
        return found

    def new_name(self, clause: str) -> str | None:
        """The first name that is neither a word of the source nor two of its words joined."""
        joined = map("".join, zip(self.words, self.words[1:], strict=False))
        known = {*joined, *MONTHS, *WEEKDAYS, *(name[:3] for name in MONTHS + WEEKDAYS)}
        for name in _CAPITALISED.findall(clause):
            bare = "".join(words(name))
            if stem(bare) not in self.facts.stems and bare not in known | FUNCTION_WORDS:
                return str(name)
        return None

    def _other_months(self, clause: str) -> Iterator[str]:
        for word in _AFTER_DAY.findall(clause):
            months = set(_calendar_names(word)) & set(MONTHS)
            if months and months.isdisjoint(self.facts.calendar):
                yield word

    def _altered_names(self, clause: str) -> Iterator[str]:
        """Names that nearly match the source's, as "Barlow Dental" does "Marlow Dental"."""
        for name, beside in _LONG_NAME.findall(clause):
            if stem(name.lower()) not in self.facts.stems and name.lower() not in FUNCTION_WORDS:
                others = re.findall(rf"\b([A-Z][a-z]+) {beside}\b", self.facts.text)
                if any(Levenshtein.distance(name, other) <= len(name) // 2 for other in others):
                    yield name

    def _accounts_for(self, wanted: Quantity, clause: str, found: ValueCheck) -> bool:
        """Whether the source explains a quantity. Doubts, clashes and notes go into `found`."""
        same = [each for each in self.quantities if each.values & wanted.values]
        equal = [q for q in same if wanted.is_comparable(q) and q.sizes & wanted.sizes]
        if equal:
            self._compare_sign_and_noun(wanted, equal, clause, found)
            return True
        if same and not (wanted.measure and all(each.measure for each in same)):
            return True  # one side has no unit to compare
        arithmetic = Arithmetic(wanted, self.operands if is_amount(wanted) else self.quantities)
        if note := arithmetic.derivation(clause, is_foreign=self.multilingual):
            found.notes.append(note)
            return True
        rivals = [each for each in same if each.measure == wanted.measure]
        if rivals and wanted.measure != "time":
            found.clash = wanted.spelling, rivals[0].spelling
        elif same:  # the source may give the other one in words
            found.doubtful.append(wanted.spelling)
        elif (
            wanted.measure and arithmetic.is_cut_short and any(self.facts.invented(wanted.spelling))
        ):
            found.doubtful.append(wanted.spelling)
            return True
        return False

    def _compare_sign_and_noun(
        self, wanted: Quantity, equal: list[Quantity], clause: str, found: ValueCheck
    ) -> None:
        if all(each.is_negative != wanted.is_negative for each in equal):
            # A debt of 40 may be written with a minus or without. A temperature may not.
            before = clause[: wanted.start]
            is_worded = _BELOW_ZERO.search(f"{before} {self.facts.text}".replace("minus ", ""))
            if wanted.measure == "temperature" and not is_worded and wanted.unit != "below":
                found.clash = wanted.spelling, equal[0].spelling
            else:
                found.doubtful.append(wanted.spelling)
        elif not self.is_foreign and self._counts_something_else(wanted, equal):
            found.doubtful.append(wanted.spelling)

    def _counts_something_else(self, wanted: Quantity, equal: list[Quantity]) -> bool:
        """Whether the number counts another thing: "2 chairs" for "6 chairs and 2 tables"."""
        if wanted.measure or not wanted.unit or wanted.unit in FUNCTION_WORDS:
            return False
        thing = stem(wanted.unit)
        is_counted = any(stem(each.unit) == thing for each in self.quantities)
        return is_counted and all(each.unit and stem(each.unit) != thing for each in equal)

    def _other_half_of_day(self, minutes: set[int]) -> str | None:
        hours = {each // 60 % 12 or 12 for each in minutes}
        if any(
            not q.measure and q.values & hours and not q.unit.endswith("m") for q in self.quantities
        ):
            return None  # "at 9" may be either
        shifted = {(each + _HALF_DAY) % (2 * _HALF_DAY) for each in minutes}
        return next((spelling for spelling, stated in self.times if stated & shifted), None)

    def _is_sure(self, value: str, clause: str) -> bool:
        name = value.lower()
        if any(day.startswith(name[:3]) for day in WEEKDAYS):
            return not _ALL_WEEK.search(self.facts.text) and not self.is_foreign
        if any(month.startswith(name[:3]) for month in MONTHS):
            return True
        if self.is_foreign and re.fullmatch(r"\d{1,3}|\d\d?\.\d\d?", value):
            return False  # CLDR, as Babel carries it, does not spell numbers out
        if not _SMALL.fullmatch(value):
            return True
        # A small number may be a tally, or a span between dates.
        return not self.is_foreign and any(
            value in each.spelling and each.measure not in ("", "time", "share")
            for each in quantities(clause)
        )


def _calendar_names(text: str) -> list[str]:
    """In English, each month and weekday that the text may name in any language."""
    spelled = cldr.bare(text)
    tokens = set(re.findall(r"[^\s\d,;:!?()|'\"-]+", spelled))

    def is_named(name: str) -> bool:
        return name in tokens or (len(name) > 1 and not name.isascii() and name in spelled)

    found = set()
    for months, weekdays in cldr.calendars():
        found |= {MONTHS[number - 1] for name, number in months.items() if is_named(name)}
        found |= {WEEKDAYS[number] for name, number in weekdays.items() if is_named(name)}
    return sorted(found)
