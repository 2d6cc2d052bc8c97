"""The rules that may suit a column of single values, judged by its name and what it holds."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from gate.core.cells import Cell
from gate.core.errors import count
from gate.core.values import as_text
from gate.normalize import normalizers as normalize
from gate.normalize.words import words
from gate.starter.column import Choice, Column, most
from gate.starter.dates import find_order, is_date

# Names of fields, in snake case.
_PHONE_NAME = re.compile(r"phone|mobile|(?:^|_)(?:tel|fax)$")
_ID_NAME = re.compile(
    r"(?:^|_)(?:id|zip|sku|ref|reference|no|nr|num|number|ver|build|release|revision|firmware|"
    r"section|clause|account|acct|iban|ean|upc|gtin|isbn|pin|plz|postal|serial|ssn|po)s?$|"
    r"(?:code|version)s?$"
)
_QUANTITY_NAME = re.compile(
    r"total|amount|price|cost|balance|salary|income|revenue|quantity|weight|population|budget|"
    r"(?:^|_)(?:sum|qty|cnt|count|age|year|fee|tax|vat|net|gross|rate|rent|tip|value|paid|due|usd|eur)s?(?:_|$)"
)
_DATE_NAME = re.compile(r"(?:^|_)(?:date|day|dob)(?:_|$)")
_FLAG_NAME = re.compile(r"^(?:is|has|was|needs)_")
PROPER_NAME = re.compile(
    "name|addr|street|city|location|company|vendor|merchant|supplier|seller|buyer|store|payee|"
    "customer$|recipient|sender|organi[sz]ation|employer|author",
    re.IGNORECASE,
)
FREE_TEXT_NAME = re.compile(
    "summary|description|reason|explanation|comment|notes?$|message|answer", re.IGNORECASE
)

# Values.
_EMAIL = re.compile(r"[^@\s/]+@[^@\s]+\.[^@\s]+")
_URL = re.compile(
    r"(?:\w+://|www\.)\S+|[\w.-]+\.(?:com|org|net|io|gov|edu|co\.uk|de)(?:/\S*)?", re.IGNORECASE
)
_PHONE = re.compile(r"\+(?!\d+\.\d\d?$)\d[\d ().-]{8,}")
_MEASURE = re.compile(r"-?\d[\d.,]* ?°?[^\W\d]{1,8}(?:/\w+)?")
_VERSION = re.compile(r"v?(?:\d\.\d+|\d+\.\d)\.\d\d?")  # a date would pad its numbers
_TIME_OF_DAY = re.compile(r"\d\d?(?::\d\d){1,2}|\d\d?(?::\d\d)? ?[ap]\.?m\.?", re.IGNORECASE)
_TOKEN = re.compile(r"(?=.*\d)(?=.*[a-z]\d*[A-Z])[\w-]{6,}")  # such as aB3xK9, where case counts
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")

_WORDS_IN_FREE_TEXT = 4
_DIGITS_IN_IDENTIFIER = 4


def single_values(column: Column, values: list[Any]) -> Iterator[Choice]:
    """From the rule that understands the most about the values to the one that assumes least."""
    texts = [as_text(value).strip() for value in values]
    if most(_EMAIL.fullmatch, texts):
        yield column.choice("email addresses", normalize="email")
    if most(_URL.fullmatch, texts):
        yield column.choice("web addresses", normalize="url")
    if _is_yes_or_no(column, texts):
        yield column.choice("yes or no", normalize="boolean")
    is_phone = column.is_named(_PHONE_NAME) and most(_reader(normalize.phone, None), values)
    if is_phone or most(_PHONE.fullmatch, texts):
        yield column.choice("phone numbers; add `region` to match local forms", normalize="phone")
    elif _is_dates(column, texts):
        yield from _date_rules(column, texts)
    elif most(_TIME_OF_DAY.fullmatch, texts):
        yield column.choice("times of day", normalize="timestamp")
    elif _is_identifiers(column, values, texts):
        yield column.choice("identifiers")
    elif any(most(_reader(normalize.number, mark), values) for mark in ",."):
        yield _number_rule(column, values)
    elif most(_MEASURE.fullmatch, texts):
        yield column.choice("numbers with a unit", normalize="alnum")
    yield from _text_rules(column, values, texts)


def is_free_text(values: list[Any]) -> bool:
    """Whether the values are texts of several words each, on average."""
    if not all(isinstance(value, str) for value in values):
        return False
    lengths = (len(words(value)) if " " in value or not value.isascii() else 1 for value in values)
    return sum(lengths) >= _WORDS_IN_FREE_TEXT * len(values)


def _is_yes_or_no(column: Column, texts: list[str]) -> bool:
    """Whether the values are truths. 0 and 1 may be counts, and F and T sizes or grades."""
    if not most(_reader(normalize.boolean), texts):
        return False
    is_answered_as_bool = most(lambda answer: isinstance(answer, bool), column.answers)
    if column.is_named(_FLAG_NAME) or is_answered_as_bool:
        return True
    has_y_and_n = {text.lower() for text in texts} >= {"y", "n"}
    return has_y_and_n or most(lambda text: not re.fullmatch(r"[\d.]+|[A-Za-z]", text), texts)


def _is_dates(column: Column, texts: list[str]) -> bool:
    def is_one(text: str) -> bool:
        may_be_code = column.is_named(_ID_NAME) and not _YEAR.search(text)
        may_be_number = text.isdecimal() and not column.is_named(_DATE_NAME)
        return not (may_be_code or may_be_number or _VERSION.fullmatch(text)) and is_date(text)

    return most(is_one, texts)


def _date_rules(column: Column, texts: list[str]) -> Iterator[Choice]:
    """`date`, and then `timestamp`, since `date` fails the trial where the time of day varies."""
    order, doubt, remedy, example = find_order(texts, column.pairs)
    for kind, why in (("date", "dates"), ("timestamp", "dates with a time of day")):
        if order:
            yield column.choice(f"{why} that only {order} fits", normalize=kind, date_order=order)
        elif doubt:
            wanted = "timestamp" if any(":" in text for text in texts) else "date"
            text = f"{doubt} {remedy} The rule needs `normalize: {wanted}` too."
            yield column.choice(why, normalize=kind).with_problem(text, example)
        else:
            yield column.choice(why, normalize=kind)


def _is_identifiers(column: Column, values: list[Any], texts: list[str]) -> bool:
    """Whether digits name a thing, as in a postcode or a version, so that 1.10 is not 1.1."""
    if column.is_named(_ID_NAME):  # but an `account` may be a name, and a `reference` a text
        has_digits = most(lambda text: re.search(r"\d", text), texts)
        return not most(lambda text: len(text.split()) > (6 if has_digits else 1), texts)
    if any(re.fullmatch(r"0\d+", text) for text in texts) or most(_TOKEN.fullmatch, texts):
        return True
    if column.is_named(_QUANTITY_NAME) or not most(lambda v: isinstance(v, str), values):
        return False
    if most(lambda answer: type(answer) in (int, float), column.answers):
        return False
    numerals = [text for text in texts if re.search(r"\d", text)]
    if 2 * len(numerals) <= len(texts):
        return False
    if all(map(str.isdecimal, numerals)):
        is_quoted = not any(isinstance(value, Cell) for value in values)  # JSON has numbers
        return is_quoted or min(map(len, numerals)) >= _DIGITS_IN_IDENTIFIER
    return _are_versions(numerals)


def _are_versions(numerals: list[str]) -> bool:
    """Whether one has two points, or ends in a zero that is no padding, as 1.10 beside 2.3."""
    if not all(re.fullmatch(r"\d+(?:\.\d+)+", text) for text in numerals):
        return False
    ends = [text.partition(".")[2] for text in numerals]
    if any("." in end for end in ends):
        return True
    return len(set(map(len, ends))) > 1 and any(re.fullmatch(r"\d+0", end) for end in ends)


def _number_rule(column: Column, values: list[Any]) -> Choice:
    with_comma, with_point = (sum(map(_reader(normalize.number, mark), values)) for mark in ",.")
    if with_comma > with_point:
        return column.choice("numbers with a decimal comma", normalize="number", decimal=",")
    if any(isinstance(value, str) and re.search("[.,]", value) for value in values):
        why = 'numbers with a decimal point; else set `decimal: ","`'
        return column.choice(why, normalize="number")
    return column.choice("numbers", normalize="number")


def _text_rules(column: Column, values: list[Any], texts: list[str]) -> Iterator[Choice]:
    distinct = set(texts)
    strings = list(filter(_is_string, values))
    if 2 * len(strings) > len(values):
        if _is_dates(column, texts):
            yield column.choice("dates, compared as they are written", normalize="text")
        elif is_free_text(strings) and _is_names(column.field, strings):
            yield column.choice("names or addresses", normalize="text")
        elif is_free_text(strings) and len(distinct) > len(texts) / 2:
            yield column.choice("free text, which may be reworded but not invented", "semantic")
        elif column.is_named(PROPER_NAME) and most(lambda text: " " in text, texts):
            yield column.choice("names or addresses", normalize="text")
        if len(set(map(normalize.text, distinct))) < len(distinct):
            yield column.choice("labels, typed in more than one way", normalize="text")
        if len(distinct) > max(5, len(texts) / 2):
            yield column.choice("short text", normalize="text")
    yield column.choice(f"one of {count(len(distinct), 'value')}")


def _is_string(value: Any) -> bool:
    """Whether it is a text, and not a table's cell that spells a number or a bool."""
    return type(value) is str or (isinstance(value, Cell) and value.literal() is value)


def _reader(read: Callable[..., object], *settings: Any) -> Callable[[Any], bool]:
    """A test of whether a normaliser can read a value."""

    def reads(value: Any) -> bool:
        try:
            read(value, *settings)
        except ValueError:
            return False
        return True

    return reads


def _is_names(name: str, texts: list[str]) -> bool:
    """Whether long texts are names or addresses, which are copied and not reworded."""
    if FREE_TEXT_NAME.search(name):
        return False
    tokens = [token for text in texts for token in text.split()]
    is_capitalised = most(lambda token: token[0].isupper() or token[0].isdigit(), tokens)
    return is_capitalised or bool(PROPER_NAME.search(name))
