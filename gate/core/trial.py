"""A few cases, graded to be read rather than judged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gate.core.cases import Case, Output
from gate.core.grades import Grade
from gate.core.table import Row


class Step(NamedTuple):
    """One of a field's checks on one answer."""

    grader: str
    threshold: float | None
    grade: Grade | None  # None if an earlier check failed


class FieldTrial(NamedTuple):
    """One field of a trial."""

    row: Row
    steps: list[list[Step]]  # for each run
    was: list[Any] | None  # the lock's answers, if it keeps any


class Trial(NamedTuple):
    """One case's outputs, and how each field was graded."""

    case: Case
    outputs: Sequence[Output]
    fields: dict[str, FieldTrial]
    is_input_edited: bool  # since the lock's answers were given
