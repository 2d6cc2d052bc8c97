"""A field's labels and answers, and the rule that is chosen for them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rapidfuzz import fuzz, process

from gate.core.grades import path_below
from gate.core.values import MISSING, as_text, lookup
from gate.graders.base import has_no_value
from gate.normalize.words import words
from gate.starter.trial import members


class ToDo(NamedTuple):
    """What only the user can settle. `example` quotes the data, so it is written to no file."""

    text: str
    example: str = ""


class Choice(NamedTuple):
    """The rule that is drafted for a field, with what `gate init` says of it."""

    field: str
    options: dict[str, Any]
    why: str
    problems: tuple[ToDo, ...] = ()
    note: str = ""  # on its cases without a label
    trial: str = ""  # how it did on real answers

    def with_options(self, **options: Any) -> "Choice":
        return self._replace(options=self.options | options)

    def with_problem(self, text: str, example: str = "") -> "Choice":
        return self._replace(problems=(*self.problems, ToDo(text, example)))


class Column(NamedTuple):
    """A field's labels, and in `pairs` each label that has a recorded answer, with that answer."""

    field: str
    labels: Sequence[Any]
    pairs: Sequence[tuple[Any, Any]] = ()
    unlabelled_answers: Sequence[Any] = ()  # recorded for the cases that have no label
    labels_without_object: Sequence[Any] = ()  # of the cases whose output is no JSON object

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        """Whether the pattern is in the last part of the field's name, in snake case."""
        return bool(pattern.search(snake(self.field.rpartition(".")[2])))

    @property
    def answers(self) -> list[Any]:
        """The recorded answers that are not blank."""
        return [answer for _, answer in self.pairs if not has_no_value(answer)]

    def choice(self, why: str, grader: str = "exact", **options: Any) -> Choice:
        return Choice(self.field, {"grader": grader, **options}, why)

    def subfields(self, names: Sequence[str]) -> list["Column"]:
        """A column for each of these keys of its records."""
        records = records_in(self.labels)
        paired = [
            pair for label, answer in self.pairs for pair in _similar_records(label, answer, names)
        ]
        return [Column(name, labels_of(name, records), _pairs_at(name, paired)) for name in names]

    def paths(self) -> list["Column"]:
        """A column for each path in its objects. Labels and answers pair in the order given."""
        pairs: dict[str, list[tuple[Any, Any]]] = defaultdict(list)
        for label, answer in self.pairs:
            answers = _by_path([answer])
            for path, values in _by_path([label]).items():
                pairs[path] += zip(values, answers[path], strict=False)
        return [Column(path, values, pairs[path]) for path, values in _by_path(self.labels).items()]


def field_names(objects: Sequence[dict[str, Any]]) -> Iterator[str]:
    """The objects' keys. One that always holds an object with the same keys gives dotted paths."""
    for key in dict.fromkeys(key for record in objects for key in record):
        values = [record[key] for record in objects if key in record]
        are_objects = all(isinstance(value, dict) and value for value in values)
        if are_objects and len({frozenset(value) for value in values}) == 1:
            yield from (f"{key}.{inner}" for inner in field_names(values))
        else:
            yield key


def labels_of(field: str, objects: Sequence[dict[str, Any]]) -> list[Any]:
    """The field's value in each of the objects that has it."""
    return [label for record in objects if (label := lookup(record, field)) is not MISSING]


def records_in(values: Sequence[Any]) -> list[dict[str, Any]]:
    """The objects among the values, or among their members."""
    return [member for value in values for member in members(value) if isinstance(member, dict)]


def most(holds: Callable[[Any], object], values: Sequence[Any]) -> bool:
    """Whether it holds for over half of the values, so that a few slips change nothing."""
    return 2 * sum(bool(holds(value)) for value in values) > len(values)


def are_distinct(values: Sequence[Any]) -> bool:
    """Whether there are values, and no two read the same."""
    return bool(values) and len(set(map(as_text, values))) == len(values)


def snake(name: str) -> str:
    """The name in snake case: `dueDate` and `Due date` are `due_date`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()


def _pairs_at(path: str, records: Sequence[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """What each expected record and its answer hold at a path, if the former holds anything."""
    pairs = ((lookup(wanted, path), lookup(got, path)) for wanted, got in records)
    return [(label, answer) for label, answer in pairs if label is not MISSING]


def _similar_records(label: Any, answer: Any, names: Sequence[str]) -> Iterator[tuple[Any, Any]]:
    """Each record of the label, with the answer's record that reads most like it."""

    def spelled(record: dict[str, Any]) -> str:
        values = (value for name in names if (value := lookup(record, name)) is not MISSING)
        return " ".join(word for value in values for word in words(as_text(value)))

    answered = records_in([answer])
    texts = list(map(spelled, answered))
    for record in records_in([label]):
        if nearest := process.extractOne(spelled(record), texts, scorer=fuzz.ratio):
            yield record, answered[nearest[2]]


def _by_path(documents: Sequence[Any]) -> dict[str, list[Any]]:
    """The values at each path. A list that holds no objects is one value."""
    by_path = defaultdict(list)

    def visit(value: Any, path: str) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                visit(inner, path_below(path, key))
        elif isinstance(value, list) and records_in([value]):
            for inner in value:
                visit(inner, path)
        elif not has_no_value(value):
            by_path[path].append(value)

    for document in documents:
        visit(document, ".")
    return by_path
