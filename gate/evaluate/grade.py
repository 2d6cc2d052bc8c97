"""From outputs to a table for each field.

A field is graded in one batch over all runs, since a model is much quicker that way.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gate.core.cases import VALID, WHOLE_OUTPUT, Case, Output, Place
from gate.core.cells import blank_like
from gate.core.grades import Gap, Grade
from gate.core.table import UNREADABLE, Evaluation, FieldTable
from gate.core.values import MISSING, lookup, prefixes, show
from gate.graders import traits
from gate.graders.apply import apply_checks
from gate.graders.base import (
    PASS,
    Context,
    Grader,
    Item,
    fail,
    has_no_value,
    is_blank,
    mismatch,
    ungraded,
)
from gate.normalize.replies import answer_at, structured, why_no_object
from gate.runtime.secrets import Redactor, redactor


class _Runs(NamedTuple):
    """Every run of every case. A run is known by its position in `cases` and `replies`."""

    cases: list[Case]
    replies: list[Any]  # an empty object for a run that ended in an error
    errors: dict[int, Grade]  # by position, what every field of such a run gets
    counts: dict[str, int]  # by case, how many runs it has


def grade(
    cases: Mapping[str, Case],
    outputs: Mapping[str, Sequence[Output]],
    graders: Mapping[str, Sequence[Grader]],
    places: Mapping[str, Place],
    context: Context,
) -> Evaluation:
    """The cases of `outputs`, graded in each field of `graders`.

    Graders see the answers as they are. In what is returned, secrets are masked.
    """
    redact = redactor()
    runs = _read_runs(cases, outputs, redact)
    tables = {
        name: _Column(name, checks, places[name], runs, redact).graded(context)
        for name, checks in graders.items()
    }
    erring = {runs.cases[position].id for position in runs.errors}
    masked = {
        case_id: [output._replace(error=redact(output.error)) for output in outputs[case_id]]
        for case_id in erring
    }
    return Evaluation(
        {case_id: cases[case_id] for case_id in outputs},
        {**outputs, **masked},
        tables,
        frozenset(map(redact, _unread_keys(runs.replies, places.values()))),
    )


def _read_runs(
    cases: Mapping[str, Case], outputs: Mapping[str, Sequence[Output]], redact: Redactor
) -> _Runs:
    """The outputs as one list of runs, with each reply parsed."""
    runs = _Runs([], [], {}, {})
    for case_id, case_outputs in outputs.items():
        runs.counts[case_id] = len(case_outputs)
        for output in case_outputs:
            if output.error is None:
                reply = structured(output.output if output.unmasked is MISSING else output.unmasked)
            else:
                reply = {}
                runs.errors[len(runs.cases)] = ungraded(redact(output.error))
            runs.cases.append(cases[case_id])
            runs.replies.append(reply)
    return runs


def _unread_keys(replies: Sequence[Any], places: Collection[Place]) -> set[str]:
    """The replies' keys that no field reads."""
    if any(place.path == WHOLE_OUTPUT for place in places):
        return set()
    keys: set[str] = set().union(*[reply for reply in replies if isinstance(reply, dict)])
    return keys - {prefix for place in places for prefix in prefixes(place.path)}


class _Column:
    """One field while it is being graded: a label, an answer and a grade for each run."""

    def __init__(
        self, name: str, graders: Sequence[Grader], place: Place, runs: _Runs, redact: Redactor
    ) -> None:
        self._name = name
        self._place = place
        self._runs = runs
        self._redact = redact
        self._graders = [grader.with_gap_rules(place) for grader in graders]
        self._main = next((g for g in self._graders if not g.whole_output), self._graders[0])

        self._labels = [case.expected.get(name, MISSING) for case in runs.cases]
        self._answers: list[Any] = [
            MISSING if position in runs.errors else answer_at(place, reply)
            for position, reply in enumerate(runs.replies)
        ]
        self._grades = [PASS] * len(runs.cases)
        self._unlabelled: dict[str, tuple[int, ...]] = {}  # see `FieldTable`

    def graded(self, context: Context) -> FieldTable:
        """Grade every run, and return the field's table."""
        items = {}
        for position in self._runs_in_doubt():
            if item := self._prepare(position):
                items[position] = item
        self._apply_graders(items, context)
        return self._table()

    def _runs_in_doubt(self) -> Sequence[int]:
        """The runs to look at. A class that is given just as it is labelled needs no grader."""
        if not all(map(traits.is_categorical, self._graders)):
            return range(len(self._labels))
        labels = self._labels
        return [
            position
            for position, answer in enumerate(self._answers)
            if type(answer) is not str or answer != labels[position]
        ]

    def _prepare(self, position: int) -> Item | None:
        """What the graders get of a run; None if it has no label or no readable reply."""
        case, reply = self._runs.cases[position], self._runs.replies[position]
        answer = self._answers[position]
        label = self._labels[position] = lookup(case.expected, self._name)
        if label is MISSING:
            is_answered = not has_no_value(blank_like(answer, None))
            self._unlabelled[case.id] = (*self._unlabelled.get(case.id, ()), int(is_answered))
            return None
        if position in self._runs.errors:
            self._answers[position] = UNREADABLE
            self._grades[position] = self._runs.errors[position]
            return None
        if reply is MISSING or (self._place.needs_object and not isinstance(reply, dict)):
            reason = f"{why_no_object(reply)}: {show(self._redact(reply, case))}"
            self._answers[position] = UNREADABLE
            self._grades[position] = fail(reason)
            return None
        label, answer = self._comparable(label, answer, reply)
        self._labels[position] = label
        self._answers[position] = self._redact(answer, case)
        return Item(label, answer, case)

    def _comparable(self, label: Any, answer: Any, reply: Any) -> tuple[Any, Any]:
        """A label and an answer in the forms in which they are compared."""
        place = self._place
        if (label is VALID or self._main.whole_output) and place.path != WHOLE_OUTPUT:
            answer = reply
        elif answer is MISSING and place.missing_is_null:
            answer = None
        label, answer = self._main.align(blank_like(label, answer), blank_like(answer, label))
        if place.blanks_match and is_blank(label) and has_no_value(answer):
            return label, label
        return label, answer

    def _apply_graders(self, items: Mapping[int, Item], context: Context) -> None:
        """Grade these runs in one batch."""
        replies = [self._runs.replies[position] for position in items]
        grades = apply_checks(self._graders, list(items.values()), context, replies)
        for (position, item), reply, grade in zip(items.items(), replies, grades, strict=True):
            if gap := _gap(grade, item, self._main):
                grade = replace(grade, gap=gap)
            if (grade.reason or grade.paired or grade.leaves) and self._redact.secrets:
                grade = _masked(grade, item, reply, self._redact)
            self._grades[position] = grade

    def _table(self) -> FieldTable:
        """The runs of the cases that have a label, case by case."""
        if not self._unlabelled:
            return FieldTable.of_runs(self._runs.counts, self._labels, self._answers, self._grades)
        labelled = [position for position, label in enumerate(self._labels) if label is not MISSING]
        table = FieldTable.of_runs(
            {i: runs for i, runs in self._runs.counts.items() if i not in self._unlabelled},
            [self._labels[position] for position in labelled],
            [self._answers[position] for position in labelled],
            [self._grades[position] for position in labelled],
        )
        return replace(table, unlabelled=self._unlabelled)


def _gap(grade: Grade, item: Item, check: Grader) -> Gap | None:
    """Whether a failed answer missed a value or invented one; None if it is only wrong."""
    if grade.passed or grade.score is None or check.whole_output:
        return None
    wants_value = not all(map(is_blank, check.acceptable(item.expected)))
    if has_no_value(item.actual):
        return "missed" if wants_value else None
    return None if wants_value else "invented"


def _masked(grade: Grade, item: Item, reply: Any, redact: Redactor) -> Grade:
    """The grade with no secret in any of its texts."""
    reason = redact(grade.reason, item.case)
    # A grader may quote a secret in lower case or in part, which masking would miss.
    if redact.quotes_part(reason, reply) and redact(reply, item.case) != reply:
        reason = mismatch(redact(item.actual, item.case), [item.expected])
        if grade.score is None:
            reason = f"the grader failed, and its error quotes a secret: {reason}"
    grade = replace(grade, reason=reason)
    if grade.fault and redact(reply, item.case) != reply:  # a clause may hold a part of the secret
        grade = replace(grade, fault=replace(grade.fault, clause=""))
    if grade.paired:  # an answer's own keys are among the subfields
        pairs = [(a, b, redact(subfields)) for a, b, subfields in grade.paired.pairs]
        grade = replace(grade, paired=replace(grade.paired, pairs=pairs))
    if grade.leaves:
        grade = replace(grade, leaves={redact(path): n for path, n in grade.leaves.items()})
    return grade
