"""Choosing a grader for each field: the first that its labels suggest and that passes the trial."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from gate.core.cells import Cell
from gate.core.errors import count
from gate.core.values import MISSING, as_text, lookup, to_json
from gate.formats.csv import LIST_SEPARATOR
from gate.graders import traits
from gate.graders.base import is_blank
from gate.normalize import normalizers as normalize
from gate.normalize.words import words
from gate.starter.dates import find_order, is_date
from gate.starter.keys import snake
from gate.starter.shapes import are_tool_calls, find_key, is_deep
from gate.starter.trial import failure_of, members, reading_errors

# Names of fields, in snake case.
_PHONE_NAME = re.compile(r"phone|mobile|(?:^|_)(?:tel|fax)$")
_ID_NAME = re.compile(
    r"(?:^|_)(?:id|zip|sku|ref|reference|no|nr|num|number|ver|build|release|revision|firmware|"
    r"section|clause|account|acct|iban|ean|upc|gtin|isbn|pin|plz|postal|serial|ssn|po)s?$|"
    r"(?:code|version)s?$"
)
_QUANTITY_NAME = re.compile(
    r"total|amount|price|cost|balance|salary|income|revenue|quantity|weight|population|budget|"
    r"(?:^|_)(?:sum|qty|count|fee|tax|vat|net|gross|rate|rent|tip|value|paid|due|usd|eur)s?(?:_|$)"
)
_FLAG_NAME = re.compile(r"^(?:is|has|was|needs)_")
_PLURAL_NAME = re.compile(r"[^isu]s$|_list$|people$|children$")
_WORDINGS_NAME = re.compile(r"summar|answer|reference|translation|caption|headline|paraphrase")
_PROPER_NAME = re.compile(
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
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")

NESTED = "nested values, compared leaf by leaf"

_WORDS_IN_FREE_TEXT = 4
_DIGITS_IN_IDENTIFIER = 4


class Problem(NamedTuple):
    """What only the user can settle. `example` quotes the data, so it is written to no file."""

    text: str
    example: str = ""


class Choice(NamedTuple):
    field: str
    options: dict[str, Any]
    why: str
    problems: tuple[Problem, ...] = ()
    note: str = ""  # on its cases without a label
    trial: str = ""  # how it did on real answers


class Column(NamedTuple):
    """A field's labels, and those of them that have an answer, with it."""

    field: str
    labels: Sequence[Any]
    pairs: Sequence[tuple[Any, Any]] = ()

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(snake(self.field.rpartition(".")[2])))

    @property
    def answers(self) -> list[Any]:
        return [a for _, a in self.pairs if a is not MISSING and not is_blank(a)]

    def choice(self, why: str, grader: str = "exact", **options: Any) -> Choice:
        return Choice(self.field, {"grader": grader, **options}, why)


def field_names(objects: Sequence[dict[str, Any]]) -> Iterator[str]:
    """The objects' keys. One that always holds an object with the same keys gives dotted paths."""
    for key in dict.fromkeys(key for each in objects for key in each):
        values = [each[key] for each in objects if key in each]
        are_objects = all(isinstance(value, dict) and value for value in values)
        if are_objects and len({frozenset(value) for value in values}) == 1:
            yield from (f"{key}.{inner}" for inner in field_names(values))
        else:
            yield key


def labels_of(field: str, objects: Sequence[dict[str, Any]]) -> list[Any]:
    return [label for each in objects if (label := lookup(each, field)) is not MISSING]


def choose(column: Column, first: Sequence[Choice] = ()) -> Choice:
    """The first candidate to pass the trial, with what is amiss in the labels."""
    # Any label can be read as it stands, and then matches only itself.
    chosen = column.choice("values of several kinds, compared as they stand")
    kept_out: tuple[Problem, ...] = ()
    for candidate in chain(first, _candidates(column)):
        errors = reading_errors(candidate.options, column.labels)
        share = f"{len(errors):,} of {count(len(column.labels), 'label')}"
        if not failure_of(candidate.options, column.labels):
            if errors and not candidate.problems:
                text = f"Its rule cannot read {share}, which only the same text will match."
                return candidate._replace(problems=(Problem(text, f"{errors[0]}."),))
            chosen = candidate
            break
        if errors and not kept_out:
            text = (
                f"`{_as_written(candidate.options)}` would suit it, but cannot read {share}. "
                "Correct the labels, with null for no value, and write that rule."
            )
            kept_out = candidate.problems or (Problem(text, f"{errors[0]}."),)
    is_as_good = chosen.options.get("normalize") in ("number", "date", "timestamp")
    return chosen if chosen.problems or is_as_good else chosen._replace(problems=kept_out)


def _as_written(options: dict[str, Any]) -> str:
    return ", ".join(
        f"{key}: {value if str(value).isalpha() else to_json(value)}"
        for key, value in options.items()
        if key != "fields"
    )


def _candidates(column: Column) -> Iterator[Choice]:
    """From the rule that understands the most about the labels to the one that assumes least."""
    labels = [label for label in column.labels if not is_blank(label)]
    values = [
        inner
        for label in labels
        for inner in (label if isinstance(label, list) else [label])
        if not is_blank(inner)
    ]
    if not values:
        yield column.choice("no case gives it a value yet")
    elif _most(lambda value: isinstance(value, dict), listed := _members(labels)):
        records = [each for each in listed if isinstance(each, dict)]
        are_lists = any(isinstance(label, list) for label in labels)
        if are_lists and are_tool_calls(listed):
            yield column.choice("tool calls, paired by the tool's name", "records", key="name")
        if any(is_deep(record, 1 if are_lists else 2) for record in records):
            yield column.choice(NESTED, "document")
        if are_lists:
            yield _records(column, records)
        yield column.choice("objects whose keys vary, compared key by key", "records")
        if are_lists:
            yield column.choice("lists of values of several kinds", "set")
    elif _holds_lists(column, labels, values):
        inner = choose(Column(column.field, listed))
        why = "lists, in any order and with partial credit for overlap"
        options = without_models(inner.options) | {"grader": "set"}
        yield Choice(column.field, options, why, inner.problems)
        yield column.choice(why, "set")
    else:
        for choice in _single_values(column, values):
            yield _with_any_of(choice, labels)


def _with_any_of(choice: Choice, labels: list[Any]) -> Choice:
    """A choice for single values, which says how it reads the labels that are lists."""
    several = sum(type(label) is list and len(label) > 1 for label in labels)
    if 2 * several > len(labels) and not traits.needs_models(choice.options["grader"]):
        text = "Its lists are read as alternatives, so one member is enough. If not, use `set`."
        return choice._replace(problems=(*choice.problems, Problem(text)))
    return choice._replace(why=f"{choice.why}; a list gives alternatives") if several else choice


def _members(labels: Sequence[Any]) -> list[Any]:
    return [member for label in labels for member in members(label) if not is_blank(member)]


def _records(column: Column, records: list[dict[str, Any]]) -> Choice:
    chosen = [choose(Column(name, labels_of(name, records))) for name in field_names(records)]
    fields = {choice.field: without_models(choice.options) for choice in chosen}
    problems = tuple(
        problem._replace(text=f"In {choice.field}: {problem.text}")
        for choice in chosen
        for problem in choice.problems
    )
    choice = records_choice(column.field, fields, find_key(fields, records))
    return choice._replace(problems=problems)


def records_choice(field: str, fields: dict[str, Any], key: str | list[str] | None) -> Choice:
    why = "lists of objects, paired in any order"
    if not key:
        return Choice(field, {"grader": "records", "fields": fields}, why)
    options = {"grader": "records", "key": key, "fields": fields}
    return Choice(field, options, f"{why} where their `key` matches")


def without_models(options: dict[str, Any]) -> dict[str, Any]:
    """Every member of a list is compared with every other, which is too many pairs for a model."""
    return (
        {"grader": "exact", "normalize": "text"}
        if traits.needs_models(options["grader"])
        else options
    )


def _holds_lists(column: Column, labels: list[Any], values: list[Any]) -> bool:
    """Whether an answer is a list. If not, a label that is one gives the acceptable answers."""
    # Not isinstance: `one || another` is a list too, of answers and not of members.
    lists = [label for label in labels if type(label) is list]
    are_cells = all(isinstance(value, Cell) for value in values)
    is_plural = column.is_named(_PLURAL_NAME) and not column.is_named(_WORDINGS_NAME)
    if _most(lambda answer: isinstance(answer, list), column.answers):
        return True
    if not lists:
        return are_cells and _is_separated(
            values, is_plural and not column.is_named(FREE_TEXT_NAME)
        )
    if is_plural or any(isinstance(answer, list) for answer in column.answers):
        return True
    is_prose = column.is_named(_WORDINGS_NAME) or column.is_named(FREE_TEXT_NAME)
    are_wordings = is_prose and _is_free_text(values)
    return 2 * len(lists) > len(labels) and not are_wordings and not column.answers


def _single_values(column: Column, values: list[Any]) -> Iterator[Choice]:
    texts = [as_text(value).strip() for value in values]
    if _most(_EMAIL.fullmatch, texts):
        yield column.choice("email addresses", normalize="email")
    if _most(_URL.fullmatch, texts):
        yield column.choice("web addresses", normalize="url")
    if _is_yes_or_no(column, texts):
        yield column.choice("yes or no", normalize="boolean")
    is_phone = column.is_named(_PHONE_NAME) and _most(_reader(normalize.phone, None), values)
    if is_phone or _most(_PHONE.fullmatch, texts):
        yield column.choice("phone numbers; add `region` to match local forms", normalize="phone")
    elif _is_dates(column, texts):
        yield from _dates(column, texts)
    elif _is_identifiers(column, values, texts):
        yield column.choice("identifiers")
    elif _most(_reader(normalize.number, ","), values) or _most(
        _reader(normalize.number, "."), values
    ):
        yield from _numbers(column, values)
    elif _most(_MEASURE.fullmatch, texts):
        yield column.choice("numbers with a unit", normalize="alnum")
    yield from _texts(column, values, texts)


def _is_yes_or_no(column: Column, texts: list[str]) -> bool:
    """0 and 1 may be counts, and F and T sizes or grades, unless the name or the answers tell."""
    if not _most(_reader(normalize.boolean), texts):
        return False
    if column.is_named(_FLAG_NAME) or _most(lambda a: isinstance(a, bool), column.answers):
        return True
    spelled = {text.lower() for text in texts}
    return spelled >= {"y", "n"} or _most(lambda t: not re.fullmatch(r"[\d.]+|[A-Za-z]", t), texts)


def _is_dates(column: Column, texts: list[str]) -> bool:
    def is_one(text: str) -> bool:
        may_be_code = column.is_named(_ID_NAME) and not _YEAR.search(text)
        return not (may_be_code or text.isdecimal() or _VERSION.fullmatch(text)) and is_date(text)

    return _most(is_one, texts)


def _dates(column: Column, texts: list[str]) -> Iterator[Choice]:
    """Where the time of day varies, `date` fails the trial."""
    found = find_order(texts, column.pairs)
    for kind, why in (("date", "dates"), ("timestamp", "dates with a time of day")):
        choice = column.choice(why, normalize=kind)
        if found.order:
            choice = column.choice(
                f"{why} that only {found.order} fits", normalize=kind, date_order=found.order
            )
        elif found.doubt:
            wanted = "timestamp" if any(":" in text for text in texts) else "date"
            text = f"{found.doubt} {found.remedy} The rule needs `normalize: {wanted}` too."
            choice = choice._replace(problems=(Problem(text, found.example),))
        yield choice


def _is_identifiers(column: Column, values: list[Any], texts: list[str]) -> bool:
    """Whether digits name a thing, as in a postcode or a version, so that 1.10 is not 1.1."""
    if column.is_named(_ID_NAME):  # but an `account` may be a name, and a `reference` a text
        has_digits = _most(lambda text: re.search(r"\d", text), texts)
        return not _most(lambda text: len(text.split()) > (6 if has_digits else 1), texts)
    if any(re.fullmatch(r"0\d+", text) for text in texts):
        return True
    if column.is_named(_QUANTITY_NAME) or not _most(lambda v: isinstance(v, str), values):
        return False
    if _most(lambda answer: type(answer) in (int, float), column.answers):
        return False
    numerals = [text for text in texts if re.search(r"\d", text)]
    if 2 * len(numerals) <= len(texts):
        return False
    if all(map(str.isdecimal, numerals)):
        is_quoted = not any(isinstance(value, Cell) for value in values)  # JSON has numbers
        return is_quoted or min(map(len, numerals)) >= _DIGITS_IN_IDENTIFIER
    if not all(re.fullmatch(r"\d+(?:\.\d+)+", text) for text in numerals):
        return False
    ends = [text.partition(".")[2] for text in numerals]
    is_padded_unevenly = len(set(map(len, ends))) > 1 and any(
        re.fullmatch(r"\d+0", e) for e in ends
    )
    return is_padded_unevenly or any("." in end for end in ends)


def _numbers(column: Column, values: list[Any]) -> Iterator[Choice]:
    with_comma, with_point = (sum(map(_reader(normalize.number, mark), values)) for mark in ",.")
    if with_comma > with_point:
        yield column.choice("numbers with a decimal comma", normalize="number", decimal=",")
    else:
        yield column.choice(
            'numbers with a decimal point; else set `decimal: ","`', normalize="number"
        )


def _texts(column: Column, values: list[Any], texts: list[str]) -> Iterator[Choice]:
    distinct = set(texts)
    strings = [v for v in values if type(v) is str or (isinstance(v, Cell) and v.literal() is v)]
    if 2 * len(strings) > len(values):
        if _is_dates(column, texts):
            yield column.choice("dates, compared as they are written", normalize="text")
        elif _is_free_text(strings) and _is_names(column.field, strings):
            yield column.choice("names or addresses", normalize="text")
        elif _is_free_text(strings) and len(distinct) > len(texts) / 2:
            yield column.choice("free text, which may be reworded but not invented", "semantic")
        if len(set(map(normalize.text, distinct))) < len(distinct):
            yield column.choice("labels, typed in more than one way", normalize="text")
        if len(distinct) > max(5, len(texts) / 2):
            yield column.choice("short text", normalize="text")
    yield column.choice(f"one of {count(len(distinct), 'value')}")


def _most(holds: Callable[[Any], object], values: Sequence[Any]) -> bool:
    """Most values show a column's kind. The trial then finds the slips."""
    return 2 * sum(bool(holds(value)) for value in values) > len(values)


def _reader(read: Callable[..., object], *settings: Any) -> Callable[[Any], bool]:
    """A test of whether a normaliser can read a value."""

    def reads(value: Any) -> bool:
        try:
            read(value, *settings)
        except ValueError:
            return False
        return True

    return reads


def _is_free_text(values: list[Any]) -> bool:
    if not all(isinstance(value, str) for value in values):
        return False
    lengths = (len(words(value)) if " " in value or not value.isascii() else 1 for value in values)
    return sum(lengths) >= _WORDS_IN_FREE_TEXT * len(values)


def _is_names(name: str, texts: list[str]) -> bool:
    """Names and addresses are long too, but are copied, not put in one's own words."""
    if FREE_TEXT_NAME.search(name):
        return False
    tokens = [token for text in texts for token in text.split()]
    is_capitalised = 2 * sum(token[0].isupper() or token[0].isdigit() for token in tokens) > len(
        tokens
    )
    return is_capitalised or bool(_PROPER_NAME.search(name))


def _is_separated(values: list[Any], is_plural: bool) -> bool:
    """Cells like `refund, urgent`: several short parts, which recur or stand under a plural."""
    cells = [[part.strip() for part in LIST_SEPARATOR.split(value)] for value in values]
    parts = [part for cell in cells for part in cell]
    most_words = 6 if is_plural else 3
    is_wordy = all(re.search(r"^\D", part) and len(part.split()) <= most_words for part in parts)
    combinations = {tuple(cell) for cell in cells}
    leading = {cell[0] for cell in combinations}  # "Inc." recurs too, but never comes first
    shared = (part for cell in combinations if len(cell) > 1 for part in cell if part in leading)
    counts = Counter(part for cell in combinations for part in set(cell))
    is_repeated = len(combinations) < len(cells) and any(len(c) == 1 for c in combinations)
    is_split = len(parts) > len(cells)
    recurs = is_repeated or any(counts[part] > 1 for part in shared)
    return is_wordy and is_split and (is_plural or recurs)
