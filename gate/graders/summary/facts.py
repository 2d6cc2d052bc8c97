"""Literal facts: values that an answer may respell but not make up.

An entailment model reads 58231 as 58213. What an answer asserts is read strictly here, and what a
source offers generously, so that another spelling of one value does not count as an invention.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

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


_NUMBER = re.compile(r"\d{1,30}(?:[.,]\d{1,30}){0,8}")

_MARKS = ((",", "."), (".", ","))  # for thousands and for decimals
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())}
_VALUES |= {word: 20 + 10 * n for n, word in enumerate(_TENS.split())}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SUFFIXES = _SCALES | {
    "k": 10**3,
    "grand": 10**3,
    "m": 10**6,
    "mln": 10**6,
    "mn": 10**6,
    "bn": 10**9,
}
_ORDINALS = {re.sub("y$", "ie", word) + "th": value for word, value in _VALUES.items()}
_ORDINALS |= {
    "first": 1,
    "second": 2,
    "third": 3,
    "fifth": 5,
    "eighth": 8,
    "ninth": 9,
    "twelfth": 12,
}
_IMPLIED = {
    "a": (1,), "an": (1,), "once": (1,), "single": (1,), "twice": (2,), "double": (2,),
    "doubled": (2,), "duplicate": (2,), "both": (2,), "couple": (2,), "pair": (2,), "again": (2,),
    "thrice": (3,), "triple": (3,), "half": (30, 50), "quarter": (3, 15, 25), "noon": (12,),
    "midnight": (0, 12), "day": (24,), "week": (7,), "fortnight": (2, 14), "month": (30,),
    "year": (12,), "annual": (12,), "hour": (60,),
}  # fmt: skip
_CONVERSIONS = {"hour": (60,), "day": (24,), "week": (7,), "year": (12,), "minute": (60,)}
_WORD = "|".join(sorted([*_VALUES, *_ORDINALS], key=len, reverse=True))
_GROUP = rf"(?:(?:{_TENS.replace(' ', '|')})[ -])?(?:{_WORD})\b"
_SCALE = rf"(?:{'|'.join(_SCALES)})\b"
_WORDED = re.compile(
    rf"(?<!\d )\b(?:{_GROUP}|{_SCALE})(?: {_SCALE}(?:(?: and)? {_GROUP})?){{0,4}}", re.I | re.A
)
_TIME = r"(\d\d?)(?::(\d\d))(?: ?([ap])\.?m\b)?|(\d\d?) ?([ap])\.?m\b"
_WRITTEN = re.compile(rf"(?P<time>{_TIME})|(?P<number>{_NUMBER.pattern}) ?-?(?P<unit>[a-z]*)", re.I)


def numbers_stated(text: str) -> set[Decimal]:
    """The numbers that the text gives whole, in digits or words."""
    found = {value for _, readings in _written(text) for value in readings}
    for spaced in re.findall(r"\d{1,30}(?:(?:[ '-]|\) ?)\d{2,30}){1,8}", text):  # 12 000, 555-0100
        found.add(Decimal(re.sub(r"\D", "", spaced)))
    for phrase in _WORDED.finditer(text):
        unit = re.match(r"[ -]?([a-z]*)", text[phrase.end() :][:12])
        found.update(_converted(_value(_parts(phrase[0])), unit[1] if unit else ""))
    if "and a half" in text:
        found |= {value + Decimal("0.5") for value in found}
    return found


def in_digits(text: str) -> str:
    """The text with "eight seats" as "8 seats". Ordinals stay words."""

    def digits(phrase: re.Match[str]) -> str:
        parts = _parts(phrase[0])
        return phrase[0] if parts[-1] in _ORDINALS else str(_value(parts))

    return _WORDED.sub(digits, text)


def numbers_implied(text: str) -> set[Decimal]:
    """Parts of longer numbers, and what words like "twice" and "fortnight" stand for."""
    found = {Decimal(digits) for digits in re.findall(r"\d{1,30}", text)}
    found.update(_value([part]) for phrase in _WORDED.findall(text) for part in _parts(phrase))
    for word in set(re.findall(r"[a-z]+", text.lower())) & _IMPLIED.keys():
        found.update(map(Decimal, _IMPLIED[word]))
    return found


def numbers_asserted(text: str) -> Iterator[tuple[str, set[Decimal]]]:
    """Each number as spelled, with the values of which a source must offer one."""
    yield from _written(text)
    for phrase in _WORDED.finditer(text):
        parts = _parts(phrase[0])
        # Small counts are often the writer's own tally: "two problems", "the second charge".
        if _value(parts) > 3:
            yield phrase[0], {_value(parts)}


def _written(text: str) -> Iterator[tuple[str, set[Decimal]]]:
    for found in _WRITTEN.finditer(text):
        if found["time"]:
            hour = int(found[2] or found[5])
            yield found["time"], {Decimal(hour), Decimal((hour + 12) % 24)}
            if found[3] and int(found[3]):
                yield found["time"], {Decimal(found[3])}
            continue
        spelling, readings = found["number"], set()
        # 1.250 may be either; 1,250 is hardly ever one and a quarter.
        is_grouped = re.fullmatch(r"[1-9]\d{0,2},\d{3}", spelling)
        for thousands, mark in _MARKS[:1] if is_grouped else _MARKS:
            grouped = rf"(?:(?:\{thousands}\d{{2,3}})*\{thousands}\d{{3}})?"
            if re.fullmatch(rf"\d+{grouped}(?:\{mark}\d+)?", spelling):
                value = Decimal(spelling.replace(thousands, "").replace(mark, "."))
                readings |= _converted(value, found["unit"].lower())
        if readings:
            yield spelling, readings
        else:  # a version, a date or a list: each part must be there
            yield from ((spelling, {Decimal(part)}) for part in re.split("[.,]", spelling))


def _converted(value: Decimal, unit: str) -> set[Decimal]:
    """`2k` is 2000, and `2 weeks` also 14."""
    if unit in ("k", "thousand", "million", "billion"):
        return {value * _SUFFIXES[unit]}
    if unit in ("cent", "cents", "p", "pence"):
        return {value, value / 100}
    factors = (_SUFFIXES.get(unit, 1), *_CONVERSIONS.get(unit.removesuffix("s"), ()))
    return {value, *(value * factor for factor in factors)}


def _parts(phrase: str) -> list[str]:
    return [part for part in re.split("[ -]", phrase.casefold()) if part != "and"]


def _value(parts: list[str]) -> Decimal:
    total = current = 0
    for part in parts:
        if part not in _SCALES:
            current += _VALUES.get(part) or _ORDINALS.get(part, 0)
        elif _SCALES[part] < 1000:
            current = (current or 1) * _SCALES[part]
        else:
            total, current = total + (current or 1) * _SCALES[part], 0
    return Decimal(total + current)
