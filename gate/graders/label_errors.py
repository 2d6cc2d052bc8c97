"""Labels that a field's graders cannot read: how many, why, and which setting would read them.

A label that cannot be read, such as `N/A` among numbers, matches only as typed. It is an error if
another `date_order` or `decimal` would read it and lose no other label, or if most labels cannot be
read.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from gate.core.cases import Case
from gate.core.errors import Problem, count, short_list
from gate.core.values import MISSING, show
from gate.graders.base import Composite, Grader, as_written
from gate.graders.exact import UnreadableLabel
from gate.normalize.amounts import DecimalMark
from gate.normalize.dates import DateOrder

_MOST_CAUSES = 5
# Settings that say how values are written, and so change no standard of rightness.
_READINGS = {"date_order": get_args(DateOrder), "decimal": get_args(DecimalMark)}
_VALUE = re.compile(r'"(?:[^"\\]|\\.)*"|\d+')


def label_errors(
    name: str, checks: Sequence[Grader], cases: Sequence[Case], labels: Sequence[Any], path: Path
) -> Iterator[Problem]:
    """One problem for each cause, the commonest first, and then one that sums them up."""
    labelled = [
        (case, label) for case, label in zip(cases, labels, strict=True) if label is not MISSING
    ]
    labels = [label for _, label in labelled]
    if _can_match_as_typed(checks, labels):
        return
    by_cause: dict[str, list[tuple[Case, str]]] = defaultdict(list)
    for case, label in labelled:
        if error := _error(checks, label):
            by_cause[_cause(error, label)].append((case, error))
    groups = sorted(by_cause.values(), key=len, reverse=True)
    for group in groups[:_MOST_CAUSES]:
        case, error = group[0]
        message = f"case {show(case.id)}, field {name}: {error}."
        if others := [show(other.id) for other, _ in group[1:]]:
            message += f" So it is in {count(len(others), 'more case')}: {short_list(others)}."
        yield Problem(f"{message} Correct the label, or the grader.", str(path), case.line)

    total = sum(map(len, groups))
    settings = " or ".join(_settings_that_read(checks, labels))
    if total > 1 or settings:
        message = f"field {name}: {total:,} of {count(len(labels), 'label')} cannot be read"
        message += f", for {len(groups)} causes." if len(groups) > 1 else "."
        if settings:
            message += f" With {settings}, all can."
        yield Problem(message, str(path))


def _can_match_as_typed(checks: Sequence[Grader], labels: Sequence[Any]) -> bool:
    """Whether the labels that cannot be read are odd ones out, and no sign of a wrong setting."""
    odd = set()
    for check in checks:
        for number, label in enumerate(labels):
            try:
                check.validate_expected(label)
            except UnreadableLabel:
                odd.add(number)
            except ValueError:
                return False
    if len(odd) > max(1, len(labels) / 2):
        return False
    if not odd:
        return True
    for _, tried in _other_readings(checks):
        still_odd = {number for number, label in enumerate(labels) if _error(tried, label)}
        if still_odd < odd:
            return False
    return True


def _error(checks: Sequence[Grader], label: Any) -> str | None:
    """Why the checks cannot read a label, or None if they can."""
    try:
        for check in checks:
            check.validate_expected(label)
    except ValueError as error:
        return str(error)
    return None


def _cause(error: str, label: Any) -> str:
    """The error without the value that it quotes."""
    members = label if isinstance(label, list) else []
    for value in [label, *members]:
        error = error.removeprefix(f"{show(value)} ")
    return _VALUE.sub("", error)


def _settings_that_read(checks: Sequence[Grader], labels: Sequence[Any]) -> Iterator[str]:
    """The settings, as they are written, under which every label can be read."""
    for setting, tried in _other_readings(checks):
        if not any(_error(tried, label) for label in labels):
            yield setting


def _other_readings(checks: Sequence[Grader]) -> Iterator[tuple[str, list[Grader]]]:
    """Each setting as it is written, and the checks with it."""
    for option, choices in _READINGS.items():
        for choice in choices:
            tried = [_with_setting(check, option, choice) for check in checks]
            yield f"`{as_written(option, choice)}`", tried


def _with_setting(check: Grader, option: str, choice: str) -> Grader:
    """The check with an option set, wherever a grader in it has that option."""
    if isinstance(check, Composite):
        return check.with_parts(lambda part: _with_setting(part, option, choice))
    return check.model_copy(update={option: choice}) if hasattr(check, option) else check
