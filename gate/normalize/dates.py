"""Reading one calendar day or one moment, however it is spelled.

- A date that starts with a four-digit year is year, month, day. `14-Mar-25` starts with the day,
  unless the order is `ymd`. Two-digit years run from 1969 to 2068.
- Months and weekdays may be in any country's official language, and English comes first. Another
  name that means two months, as `listopada` does in Polish and Croatian, is not read.
- A range is not a date. The day is the one written, whatever the time zone.
- In a timestamp, a date alone is its midnight. A time with no date, or no zone, matches only
  another such. A zone's name that has several meanings, such as `IST` or `CST`, matches only
  itself.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any, Literal, NamedTuple, TypeAlias

from gate.normalize import cldr
from gate.normalize.cldr import Calendar
from gate.normalize.text import plain

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]


def _numbered(names: str, first: int) -> dict[str, int]:
    return {
        spelling: number
        for number, name in enumerate(names.split(), first)
        for spelling in (name, name[:3])
    }


# Written out, so that English dates do not wait for every language to load.
_ENGLISH = Calendar(
    _numbered("january february march april may june", 1)
    | _numbered("july august september october november december", 7)
    | {"sept": 9},
    _numbered("monday tuesday wednesday thursday friday saturday sunday", 0)
    | {"tues": 1, "thur": 3, "thurs": 3},
)
_NUMERIC = re.compile(r"(\d{1,4})(?: ?[./-] ?| )(\d\d?)(?: ?[./-] ?| )(\d{1,4})")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T\d{4,6}(?:Z|[+-]\d{2,4})?)?")
_IDEOGRAPHIC = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_TIME = re.compile(
    r"(?:(?<=\d)T|(?<=\d{4}):|(?<!\d))\d\d?"
    r"(?:(?::\d\d(?::\d\d?(?:[.,]\d+)?)?|h(?:\d\dm?)?\b)(?: ?[ap]\.?m\b\.?)?"
    r"|(?:\.\d\d)? ?(?:[ap]\.?m|uhr)\b\.?)"
    r"(?:Z\b)?(?: ?[+-]\d\d?(?::?\d\d){0,2}"
    r"(?![\d./-]| ?[ap]\.?m| (?!UTC|(?-i:(?!OCT|SEPT)[A-Z]{2,4}T))[a-z]{3}))?",
    re.IGNORECASE,
)
_ZONE = re.compile(r"(?:UTC|\b(?!SAT|OCT|SEPT)[A-Z]{1,4}T)\b(?: ?[+-](?:\d{1,4}\b|$))?")
_ANOTHER_DAY = re.compile(r"\d[./-]\d|\d{8}|\d(?:st|nd|rd|th|日)|(?:-|/|\bto|\buntil|\bor) ?\d")
_WORD = re.compile(r"[^\d\s.,;/()'+@|-]+")
_FILLERS = re.compile(
    r"st|nd|rd|th|of|the|this|day|on|at|ad|z|utc|gmt"
    r"|er|o|de|del|den|le|el|a|as|um|kl|feira|r|г|года"  # noqa: RUF001
)
_COMPACT_MOMENT = re.compile(r"^(\d{8})T(\d\d)(\d\d)(\d\d)?")
_NOON = re.compile(r"\b(?:12(?::00)? )?noon\b", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?:(?<=\d)T|(?<![\d:]))(?P<hour>\d\d?)"
    r"(?:(?:[:h]|\.(?=\d\d ?(?:[ap]\.?m|uhr)\b))(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?= ?(?:[ap]\.?m|uhr)\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?| ?uhr\b)?"
    r"(?: ?\(?(?P<zone>Z|UTC|(?-i:(?!SAT|OCT|SEPT)[A-Z]{1,4}T))\b)?"
    r"(?: ?(?P<sign>[+-])(?P<hours>0?\d|1[0-4])(?::?(?P<minutes>[0-5]\d))?(?![\d:./-])"
    r"(?: (?-i:(?!SAT|OCT|SEPT)[A-Z]{1,4}T|UTC)\b| \([A-Z ]+\))?)?\)?(?:\[[\w/+-]+\])?",
    re.IGNORECASE,
)
# Hours east of UTC. Names such as `CST`, `IST` and `BST` mean several zones, and are left out.
_OFFSETS = {
    "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
    "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "HKT": 8, "SGT": 8, "KST": 9, "SAST": 2,
    "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip


class Moment(NamedTuple):
    """Seconds on the clock of `zone`: "UTC" if the offset is known, "" if no zone is given."""

    seconds: Decimal
    zone: str


class _Month(NamedTuple):
    name: str  # as the text writes it
    number: int


def day(value: Any, order: DateOrder | None) -> date:
    """The one calendar day that a text names. A time of day in it is ignored."""
    spelled = plain(str(value) if type(value) is int else value)
    if figures := _NUMERIC.fullmatch(spelled) or _COMPACT.fullmatch(spelled):
        return _day_from_numbers(figures.groups(), order)
    before, *rest = _TIME.split(_IDEOGRAPHIC.sub(r"\1-\2-\3 ", spelled))
    after = " ".join(_ZONE.sub("", part) for part in rest)
    if not any(map(str.isalnum, after)):
        return _day_without_time(before, order)
    if len(re.findall(r"\d+", before)) < 2 or re.fullmatch(r"[ ,]*\d{4}", after):
        with suppress(ValueError):  # the time comes first, or before the year
            return _day_without_time(f"{before} {after}", order)
    first = _day_without_time(before if before.strip() else after, order)
    words = set(_WORD.findall(after.lower()))
    if _ANOTHER_DAY.search(after) or words & {*_ENGLISH.months, *_ENGLISH.weekdays, "tomorrow"}:
        with suppress(ValueError):
            if _repeats_day(first, after, order):
                return first
        raise ValueError("is not a single day")
    return first


def moment(value: Any, order: DateOrder | None) -> Moment:
    """The day, the time of day, or both, that a text states."""
    if not isinstance(value, str):
        raise ValueError("is not a date and time")
    spelled = _COMPACT_MOMENT.sub(lambda m: f"{m[1]} {m[2]}:{m[3]}:{m[4] or '00'}", plain(value))
    spelled = _NOON.sub("12:00", spelled)
    clock = _CLOCK.search(spelled)
    rest = f"{spelled[: clock.start()]} {spelled[clock.end() :]}" if clock else spelled
    if _TIME.search(rest):
        raise ValueError("is not a single date and time")
    is_time_alone = clock and not rest.strip()
    midnight = Decimal(0 if is_time_alone else day(rest, order).toordinal() * 86_400)
    if not clock:
        return Moment(midnight, "")
    seconds, zone = midnight + _seconds_since_midnight(clock), (clock["zone"] or "").upper()
    if clock["sign"]:
        offset = int(clock["hours"]) * 3600 + int(clock["minutes"] or 0) * 60
        return Moment(seconds - offset if clock["sign"] == "+" else seconds + offset, "UTC")
    if zone in _OFFSETS:
        return Moment(seconds - _OFFSETS[zone] * 3600, "UTC")
    return Moment(seconds, zone)


def _seconds_since_midnight(clock: re.Match[str]) -> Decimal:
    hour, minute = int(clock["hour"]), int(clock["minute"] or 0)
    second = Decimal((clock["second"] or "0").replace(",", "."))
    half = (clock["half"] or "").lower()
    if half and hour <= 12:
        hour = hour % 12 + (12 if half == "p" else 0)
    seconds = hour * 3600 + minute * 60 + second
    if minute > 59 or second >= 60 or seconds > 86_400 or (half == "a" and hour > 12):
        raise ValueError("is not a time of day")
    return seconds


def _repeats_day(first: date, after: str, order: DateOrder | None) -> bool:
    """Whether what follows the time only names the same day again."""
    if _ENGLISH.weekdays.get(after.strip(" ,()").lower()) == first.weekday():
        return True
    return _day_without_time(re.sub(r"\b(?:to|until)\b", "", after), order) == first


def _day_without_time(text: str, order: DateOrder | None) -> date:
    """The day in a text that has no time of day."""
    words = [word for word in _WORD.findall(text) if not _FILLERS.fullmatch(cldr.bare(word))]
    numbers = re.findall(r"\d+", text)
    if len(numbers) > 3:
        raise ValueError("is not a single day")
    if len(words) > 2 or len(numbers) < 2 or (len(numbers) == 2 and not words):
        raise ValueError("is not a whole date with day, month and year")
    names_month = len(numbers) == 2
    meanings = set(_meanings(words, names_month, [_ENGLISH]))
    if not meanings:
        meanings = set(_meanings(words, names_month, cldr.calendars()))
    if not meanings:
        raise ValueError("is not a date")
    days = set()
    for month, weekday in meanings:
        reading = (
            _day_with_month_name(text, month, order) if month else _day_in_figures(text, order)
        )
        if weekday in (None, reading.weekday()):
            days.add(reading)
    if not days:
        raise ValueError("is not a date: its weekday is that of another day")
    if len(days) > 1:
        raise ValueError("is not a date: its month's name means different months by language")
    return days.pop()


def _meanings(
    words: list[str], names_month: bool, calendars: Iterable[Calendar]
) -> Iterator[tuple[_Month | None, int | None]]:
    """Each way to read all the words in one language, as a month and a weekday."""
    for months, weekdays in calendars:
        for ordered in (words, words[::-1]):
            names = list(map(cldr.bare, ordered))
            if names_month and names[0] not in months:
                continue
            month = _Month(ordered[0], months[names.pop(0)]) if names_month else None
            if not names:
                yield month, None
            elif len(names) == 1 and names[0] in weekdays:
                yield month, weekdays[names[0]]


def _day_in_figures(text: str, order: DateOrder | None) -> date:
    if not (figures := _NUMERIC.fullmatch(re.sub(r"^\D+|\D+$", "", text))):
        raise ValueError("is not a date")
    return _day_from_numbers(figures.groups(), order)


def _day_with_month_name(text: str, month: _Month, order: DateOrder | None) -> date:
    """The day in a text that has the month's name and two numbers."""
    first, second = re.findall(r"\d+", text)
    lead, between, _ = re.split(r"\d+", text)
    is_month_between = month.name in between
    # `March 14-16` and `14-16 March` are ranges, but `Mar-14-16` is a day.
    is_month_day_year = month.name in lead and (
        between.strip() not in ("-", "/") or lead.endswith(between)
    )
    has_full_year = 4 in (len(first), len(second))
    if not (has_full_year or is_month_between or is_month_day_year):
        raise ValueError("is not a whole date with day, month and year")
    is_year_first = len(first) == 4 or (order == "ymd" and is_month_between and len(second) < 4)
    year, of_month = (first, second) if is_year_first else (second, first)
    try:
        return _day_from_numbers((year, str(month.number), of_month), "ymd")
    except ValueError:
        raise ValueError("is not a date") from None


def _day_from_numbers(parts: Sequence[str], order: DateOrder | None) -> date:
    """The day that three numbers give in this order, or in the only order that fits them."""
    if len(parts[0]) == 4:
        orders = ["ymd"]
    elif order:
        orders = [order]
    else:
        orders = ["dmy", "mdy", "ymd"]
    readings = set()
    for letters in orders:
        part = dict(zip(letters, parts, strict=True))
        year = int(part["y"])
        if len(part["y"]) == 2:
            year += 1900 if year >= 69 else 2000
        elif len(part["y"]) != 4:
            continue
        with suppress(ValueError):
            readings.add(date(year, int(part["m"]), int(part["d"])))
    if len(readings) > 1:
        raise ValueError("is an ambiguous date; set `date_order` to dmy, mdy or ymd")
    if not readings:
        raise ValueError(f"is not a date in the order {order}" if order else "is not a date")
    return readings.pop()
