"""Choosing a grader for each field: the first that its labels suggest and that passes the trial."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from gate.core.cells import Cell
from gate.core.errors import count, short_list
from gate.core.values import MISSING
from gate.formats.cell_values import split_list
from gate.graders import traits
from gate.graders.base import as_list, as_written, not_blank
from gate.graders.exact import holds_only_lists
from gate.starter.column import Choice, Column, ToDo, field_names, most, records_in
from gate.starter.shapes import are_tool_calls, find_key, is_deep, is_ordered
from gate.starter.trial import failure_of, members, reading_errors
from gate.starter.values import FREE_TEXT_NAME, PROPER_NAME, is_free_text, single_values

NESTED = "nested values, compared leaf by leaf"
ORDERED = "lists whose order counts, compared whole"
TUPLES = "lists of tuples in any order, with partial credit for overlap"
CALLS = "tool calls, paired by the tool's name"

_PLURAL_NAME = re.compile(r"[^isu]s$|_list$|people$|children$")
_WORDINGS_NAME = re.compile(r"summar|answer|reference|translation|caption|headline|paraphrase")
_READS_TEXT = ("number", "date", "timestamp", "boolean", "phone", "url")


def choose(column: Column, first: Sequence[Choice] = ()) -> Choice:
    """The first candidate to pass the trial, with a problem if some labels cannot be read."""
    passed_over: tuple[ToDo, ...] = ()  # why the best candidate did not pass
    for choice in chain(first, _candidates(column)):
        errors = reading_errors(choice.options, column.labels)
        share = f"{len(errors):,} of {count(len(column.labels), 'label')}"
        if not failure_of(choice.options, column.labels):
            break
        if errors and not passed_over:
            text = (
                f"`{_on_one_line(choice.options)}` would suit it, but cannot read {share}. "
                "Correct the labels, with null for no value, and write that rule."
            )
            passed_over = choice.problems or (ToDo(text, f"{errors[0]}."),)
    else:
        choice = column.choice("values of several kinds, compared as they stand")
        return choice._replace(problems=passed_over)
    if choice.problems:
        return choice
    if errors:
        text = f"Its rule cannot read {share}, which only the same text will match."
        return choice.with_problem(text, f"{errors[0]}.")
    if choice.options.get("normalize") in ("number", "date", "timestamp"):
        return choice  # it understands the labels as well as the one that was passed over
    return choice._replace(problems=passed_over)


def records_choice(field: str, fields: dict[str, Any], key: str | list[str] | None) -> Choice:
    """The `records` rule with these subfields' rules, and the key if there is one."""
    why = "lists of objects, paired in any order"
    if not key:
        return Choice(field, {"grader": "records", "fields": fields}, why)
    options = {"grader": "records", "key": key, "fields": fields}
    return Choice(field, options, f"{why} where their `key` matches")


def without_models(options: dict[str, Any]) -> dict[str, Any]:
    """The rule, or plain text for one that needs models, which are too slow for every pair."""
    if traits.needs_models(options["grader"]):
        return {"grader": "exact", "normalize": "text"}
    return options


def _on_one_line(options: dict[str, Any]) -> str:
    """A rule as it is written, without the rules of its subfields or paths."""
    keys = [key for key in options if key not in ("fields", "paths")]
    return ", ".join(as_written(key, options[key]) for key in keys)


def _candidates(column: Column) -> Iterator[Choice]:
    """From the rule that understands the most about the labels to the one that assumes least."""
    labels = not_blank(column.labels)
    values = not_blank(inner for label in labels for inner in as_list(label))
    if not values:
        yield column.choice("no case gives it a value yet")
    elif most(lambda value: isinstance(value, dict), _members(labels)):
        yield from _object_rules(column, labels)
    elif _holds_lists(column, labels, values):
        yield from _list_rules(column, labels)
    else:
        for choice in single_values(column, values):
            yield _noting_alternatives(choice, labels)


def _noting_alternatives(choice: Choice, labels: list[Any]) -> Choice:
    """The choice for single values, saying how it reads the labels that are lists."""
    several = sum(type(label) is list and len(label) > 1 for label in labels)
    if 2 * several > len(labels) and not traits.needs_models(choice.options["grader"]):
        text = "Its lists are read as alternatives, so one member is enough. If not, use `set`."
        return choice.with_problem(text)
    return choice._replace(why=f"{choice.why}; a list gives alternatives") if several else choice


def _members(labels: Sequence[Any]) -> list[Any]:
    return not_blank(member for label in labels for member in members(label))


def _object_rules(column: Column, labels: list[Any]) -> Iterator[Choice]:
    if not any(isinstance(label, list) for label in labels):
        yield _document_rule(column)
        return
    if are_tool_calls(_members(labels)):
        yield column.choice(CALLS, "records", key="name")
    if any(map(is_deep, records_in(labels))):
        yield _document_rule(column)
    yield _records_rule(column)
    yield column.choice("objects whose keys vary, compared key by key", "records")
    yield column.choice("lists of values of several kinds", "set")


def _document_rule(column: Column) -> Choice:
    choice = column.choice(NESTED, "document")
    rules = {path.field: rule for path in column.paths() if (rule := _rule_for_path(path))}
    return choice.with_options(paths=rules) if rules else choice


def _rule_for_path(path: Column) -> dict[str, Any] | None:
    """A rule, if `document` needs one: for tuples, and for numbers or dates written as text."""
    if len(path.labels) < 2:  # too few to show a kind
        return None
    choice = choose(path)
    if choice.problems:
        return None
    if choice.options.get("tuples"):
        return choice.options
    has_text = any(isinstance(value, str) for value in _members([*path.labels, *path.answers]))
    if has_text and choice.options.get("normalize") in _READS_TEXT:
        return choice.options | {"grader": "exact"}  # `document` pairs the members of a list
    return None


def _records_rule(column: Column) -> Choice:
    subfields = column.subfields(list(field_names(records_in(column.labels))))
    unanswered = _never_answered(subfields)
    chosen = [choose(subfield) for subfield in subfields if subfield.field not in unanswered]
    problems = [
        problem._replace(text=f"In {choice.field}: {problem.text}")
        for choice in chosen
        for problem in choice.problems
    ]
    if unanswered:
        problems.append(ToDo(f"Left out {short_list(unanswered)}, which no recorded answer has."))
    fields = {choice.field: without_models(choice.options) for choice in chosen}
    key = find_key(fields, [records_in([label]) for label in column.labels])
    return records_choice(column.field, fields, key)._replace(problems=tuple(problems))


def _never_answered(subfields: Sequence[Column]) -> list[str]:
    """The subfields of every record that the system does not give, such as a span's offsets."""
    records = max((len(subfield.pairs) for subfield in subfields), default=0)
    names = [
        subfield.field
        for subfield in subfields
        if len(subfield.pairs) == records and all(answer is MISSING for _, answer in subfield.pairs)
    ]
    return names if len(names) < len(subfields) else []


def _list_rules(column: Column, labels: list[Any]) -> Iterator[Choice]:
    values = _members(labels)
    inner = choose(Column(column.field, values))
    options = without_models(inner.options)
    # A normaliser must read each part of a tuple, and JSON's numbers need none.
    for_tuples = options if all(isinstance(each, str) for each in values) else {"grader": "exact"}
    if _holds_tuples(column, labels):
        if not inner.problems:
            yield Choice(column.field, for_tuples | {"grader": "set", "tuples": True}, TUPLES)
        yield column.choice(TUPLES, "set", tuples=True)
    elif is_ordered(column):
        yield Choice(column.field, for_tuples | {"tuples": True}, ORDERED, inner.problems)
        yield column.choice(ORDERED, tuples=True)
    why = "lists, in any order and with partial credit for overlap"
    yield Choice(column.field, options | {"grader": "set"}, why, inner.problems)
    yield column.choice(why, "set")


def _holds_tuples(column: Column, labels: list[Any]) -> bool:
    """Whether lists in a label are its members, like `[3, 9, "person"]`, and not alternatives."""
    if not all(type(label) is list and holds_only_lists(label) for label in labels):
        return False
    if column.answers:
        return most(holds_only_lists, column.answers)
    widths = [{len(inner or ()) for inner in label} for label in labels]
    return all(len(in_label) == 1 and min(in_label) > 1 for in_label in widths)


def _holds_lists(column: Column, labels: list[Any], values: list[Any]) -> bool:
    """Whether an answer is a list. If not, a label that is one gives the acceptable answers."""
    if most(lambda answer: isinstance(answer, list), column.answers):
        return True
    is_plural = column.is_named(_PLURAL_NAME) and not column.is_named(_WORDINGS_NAME)
    # Not isinstance: `one || another` is a list too, of answers and not of members.
    lists = [label for label in labels if type(label) is list]
    if not lists:
        is_answered_as_text = most(lambda answer: type(answer) is str, column.answers)
        if is_answered_as_text or not all(isinstance(value, Cell) for value in values):
            return False
        return _are_separated(column, values, is_plural and not column.is_named(FREE_TEXT_NAME))
    if is_plural or any(isinstance(answer, list) for answer in column.answers):
        return True
    is_prose = column.is_named(_WORDINGS_NAME) or column.is_named(FREE_TEXT_NAME)
    are_wordings = is_prose and is_free_text(values)
    return 2 * len(lists) > len(labels) and not are_wordings and not column.answers


def _are_separated(column: Column, cells: list[Any], is_plural: bool) -> bool:
    """Whether cells are lists like `refund, urgent`, and not single values like `Austin, TX`."""
    lists = {tuple(part.strip() for part in split_list(cell)) for cell in cells}
    most_words = 6 if is_plural else 3
    parts = Counter(part for listed in lists for part in listed)
    are_short = all(re.match(r"\D", part) and len(part.split()) <= most_words for part in parts)
    if not are_short or parts.total() == len(lists):
        return False
    if is_plural:
        return True
    # A member turns up in other lists. So does "Inc.", but it never comes first.
    recurs = any(parts[listed[0]] > 1 for listed in lists)
    return recurs and not column.is_named(PROPER_NAME)
