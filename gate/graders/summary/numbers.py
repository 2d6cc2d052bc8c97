"""The numbers that a text states, implies or asserts, in digits or in English words."""

import re
from collections.abc import Iterator
from decimal import Decimal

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
        conventions = _MARKS[:1] if is_grouped else _MARKS
        for thousands, mark in conventions:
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
