"""Trying a rule on a field's labels, with the real graders, before `gate init` writes it."""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from gate.core.cases import Case
from gate.core.cells import Alternatives, Cell
from gate.core.values import as_text, identity, show
from gate.formats.cell_values import parse_label
from gate.graders import traits
from gate.graders.apply import apply_checks
from gate.graders.base import Context, Grader, Item, as_list, not_blank
from gate.graders.label_errors import label_errors
from gate.graders.registry import parse_grader
from gate.models.scorer import Scorer

_T = TypeVar("_T")

MOST_TRIED = 2000
_NO_CASE = Case("", "", {})
_FIRST_DIGIT = re.compile(r"[1-9]\d*")
# In running text, marks that are part of the value: 2.5, -5, C++, A-, 5%
_TELLING_MARK = re.compile(r"(?<=\d)[./:-](?=\d)|(?<![\w)])-(?=\d)|(?<=\w)[#-]$|\++|[$€£¥%<>=≤≥±]")
_MARK_IN_ADDRESS = re.compile(r"(?<=\w)[._-](?=\w)")


def sample(values: Sequence[_T]) -> Sequence[_T]:
    """All the values, or of too many a random choice that is the same each time."""
    return values if len(values) <= MOST_TRIED else random.Random(0).sample(values, MOST_TRIED)


def failure_of(options: dict[str, Any], labels: Sequence[Any]) -> str | None:
    """Why a rule does not suit the labels, or None if it passes the trial.

    `gate baseline` must accept it, each label must score in full as an answer, and no spoiled one
    may. A grader that needs models is held to the first of these only.
    """
    grader = parse_grader(options)
    labels = _as_read_by(grader, labels)
    if refusal := _refusal(grader, labels):
        return refusal
    if traits.needs_models(grader.grader):
        return None
    distinct = {identity(each): each for label in labels for each in grader.acceptable(label)}
    right = [(answer, answer) for answer in not_blank(distinct.values())]
    for (label, _), credit in zip(right, credits(grader, right), strict=True):
        if credit < 1:
            return f"{show(label)} would not match itself"
    is_text = options.get("normalize") in ("text", "alnum")
    wrong = [(label, each) for label, _ in sample(right) for each in _spoiled(label, is_text)]
    for (label, answer), credit in zip(wrong, credits(grader, wrong), strict=True):
        if credit == 1:
            return f"{show(answer)} would pass for {show(label)}"
    return None


def reading_errors(options: dict[str, Any], labels: Sequence[Any]) -> list[str]:
    """What is wrong with each label that a rule cannot interpret."""
    grader = parse_grader(options)
    errors = []
    for label in _as_read_by(grader, labels):
        try:
            grader.validate_expected(label)
        except ValueError as error:
            errors.append(str(error))
    return errors


def credits(grader: Grader, pairs: Sequence[tuple[Any, Any]]) -> list[float]:
    """What each answer earns against its label, under a rule that `gate baseline` accepts."""
    items = [Item(*grader.align(label, answer), _NO_CASE) for label, answer in pairs]
    grades = apply_checks([grader], items, Context(Path(), Scorer(Path())))
    return [float(grade.credit) for grade in grades]


def members(label: Any) -> list[Any]:
    """The values in a label that is read as a list, over all its acceptable answers."""
    return [member for value in as_list(_split_cell(label)) for member in as_list(value)]


def _refusal(grader: Grader, labels: Sequence[Any]) -> str | None:
    """Why `gate baseline` would refuse these labels, or None."""
    problems = label_errors("", [grader], [_NO_CASE] * len(labels), labels, Path())
    return next((problem.message for problem in problems), None)


def _split_cell(label: Any) -> Any:
    """A table's cell as it is read for a grader of lists."""
    if isinstance(label, Alternatives):
        return Alternatives(map(_split_cell, label))
    return parse_label(label, is_list=True) if isinstance(label, Cell) else label


def _as_read_by(grader: Grader, labels: Sequence[Any]) -> Sequence[Any]:
    return list(map(_split_cell, labels)) if grader.takes_list else labels


def _spoiled(label: Any, is_text: bool) -> Iterator[Any]:
    """Answers that are near the label and wrong."""
    if isinstance(label, list):
        dropped = as_text(label[0]).casefold()
        yield [member for member in label if as_text(member).casefold() != dropped]
    elif isinstance(label, bool):
        yield not label
    elif isinstance(label, int | float):
        yield abs(label) * 10 + 1
    elif isinstance(label, str):
        for digits in _FIRST_DIGIT.finditer(label):
            other = str(int(digits[0][0]) % 9 + 1)
            yield label[: digits.start()] + other + label[digits.start() + 1 :]
        marks = [*_TELLING_MARK.finditer(label)] if is_text else []
        if is_text and re.search(r"\w@\w|://", label):
            marks += _MARK_IN_ADDRESS.finditer(label)
        for mark in marks:
            yield label[: mark.start()] + label[mark.end() :]
