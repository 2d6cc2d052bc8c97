"""The view model: the cases as the page's script reads them. The charts count these same cells."""

import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

from gate.core.cases import Implied
from gate.core.grades import Grade
from gate.core.result import FieldResult
from gate.core.table import Evaluation, FieldTable, Row, or_missing
from gate.core.values import MISSING, as_text, identity, to_json
from gate.graders import traits
from gate.graders.base import Grader
from gate.reports.page.answers import Answer, describe, display
from gate.reports.view.cases import NOTHING
from gate.verdict.slices import expected_classes, wanted_classes


class Classes:
    def __init__(self, field: FieldResult, check: Grader, table: FieldTable) -> None:
        self.check = check
        self._known: dict[str, tuple[list[str], str]] = {}
        distinct = {repr(label): label for label in table.labels}
        self._labels: dict[Hashable, str] = {
            key: as_text(value)
            for expected in distinct.values()
            for key, value in expected_classes(check, expected).items()
            if as_text(value) in field.classes
        }

    def wanted(self, row: Row) -> list[str]:
        named = (self._of(row.label, or_missing(answer))[0] for answer in row.answers or ())
        return list(dict.fromkeys(name for names in named for name in names))

    def pair(self, row: Row) -> tuple[str, str] | None:
        """The worst run's place in the matrix."""
        answer, grade = row.worst
        wanted, got = self._of(row.label, answer)
        if not (traits.is_categorical(self.check) and wanted):
            return None
        if grade.score is None:
            return wanted[0], "(not graded)"
        if grade.passed:
            return wanted[0], wanted[0]
        if got != wanted[0]:
            return wanted[0], got
        # The class is right, but not the type, the currency or another check.
        return wanted[0], f"{to_json(None if answer is MISSING else answer)} (wrong)"

    def _of(self, expected: Any, actual: Any) -> tuple[list[str], str]:
        if (key := repr((expected, actual))) not in self._known:
            self._known[key] = self._classify(expected, actual)
        return self._known[key]

    def _classify(self, expected: Any, actual: Any) -> tuple[list[str], str]:
        got = {} if actual is MISSING else traits.classes(self.check, actual)
        wanted = wanted_classes(self.check, expected, got)
        given = next((self._labels[key] for key in got if key in self._labels), display(actual))
        return [self._labels[key] for key in wanted if key in self._labels], given


BINS = 20


class Cell(TypedDict):
    """One field of one case. Runs are given by the place of their answer in `answers`."""

    field: str
    states: list[str]  # web/rows.js explains each
    wanted: list[str]
    answers: list[Answer]
    runs: list[int]
    worst: int  # the answer that stands for the case in a chart
    reruns: NotRequired[list[int]]
    controls: NotRequired[list[int]]
    system: NotRequired[str]  # in a comparison
    was: NotRequired[list[str] | None]  # None: what it is now. Absent: not on record
    before: NotRequired[tuple[int, int]]  # how many recorded runs passed, and of how many
    classes: NotRequired[list[str]]
    pair: NotRequired[tuple[str, str]]
    bin: NotRequired[int]
    cause: NotRequired[int]
    # Set if the label can be corrected. As JSON text, since a script would round a long number.
    label: NotRequired[str]


class CaseView(TypedDict):
    id: str
    input: str
    tags: Sequence[str]
    critical: bool
    cells: list[Cell]
    scans: NotRequired[list[tuple[str, str]]]  # the name and the hash of each


class System(NamedTuple):
    """`fields` is empty if the run could not be judged."""

    runs: Evaluation
    fields: Mapping[str, FieldResult]
    name: str = ""
    reruns: Evaluation = Evaluation()
    controls: Evaluation = Evaluation()
    takes_corrections: bool = False


def case_views(
    systems: Sequence[System],
    checks: Mapping[str, Sequence[Grader]],
    causes: Mapping[str, Sequence[Sequence[str]]],
) -> list[CaseView]:
    """`causes` has, for a field, the ids of each group of failures."""
    views = {
        c.id: CaseView(id=c.id, input=as_text(c.input), tags=c.tags, critical=c.critical, cells=[])
        for c in systems[0].runs.cases.values()
    }
    for name, graders in checks.items():
        cause_of = {i: n for n, ids in enumerate(causes.get(name, ())) for i in ids}
        differing = _differing([system.runs.table(name) for system in systems])
        for system in systems:
            for case_id, cell in _FieldCells(name, graders, system).cells():
                if system.name:
                    cell["system"] = system.name
                if case_id in differing:
                    cell["states"].append("differs")
                if case_id in cause_of:
                    cell["cause"] = cause_of[case_id]
                views[case_id]["cells"].append(cell)
    for case in systems[0].runs.cases.values():
        if case.files:
            views[case.id]["scans"] = [(file.name, file.sha256) for file in case.files]
    return list(views.values())


def _differing(tables: Sequence[FieldTable]) -> set[str]:
    """The cases that systems answer differently. Two right answers count as the same."""

    def answered(row: Row) -> set[Hashable]:
        runs = zip(row.answers or (), row.grades, strict=True)
        return {
            None if grade.credit == 1 and not grade.faulty_paths else (identity(x), grade.credit)
            for x, grade in runs
        }

    first, *others = tables
    return {row.id for table in others for row in table if answered(row) != answered(first[row.id])}


class _FieldCells:
    def __init__(self, name: str, checks: Sequence[Grader], system: System) -> None:
        self.name, self.checks, self.field = name, checks, system.fields.get(name)
        self.table, self.reruns = system.runs.table(name), system.reruns.table(name)
        self.controls = system.controls.table(name)
        self.main = next((check for check in checks if not check.whole_output), checks[0])
        reads_label = self.main.reads_reference and not self.main.whole_output
        self.takes_corrections = system.takes_corrections and reads_label
        self.classes = None
        self.moves: dict[str, set[str]] = {}
        if field := self.field:
            self.classes = Classes(field, self.main, self.table) if field.classes else None
            self.moves = {
                "broke": set(field.newly_failing),
                "fixed": set(field.fixed),
                "drift": set(field.drifted),
                "flaky": set(field.flaky),
                "suspect": set(field.suspect_labels),
            }

    def cells(self) -> Iterator[tuple[str, Cell]]:
        for row in self.table:
            reruns = self.reruns.get(row.id)
            whole = row.followed_by(reruns) if reruns else row
            cell = self._answers(row, whole)
            cell["states"] = self._states(row, cell)
            self._add_record(row, cell)
            self._add_places(row, whole, cell)
            yield row.id, cell

    def _answers(self, row: Row, with_reruns: Row) -> Cell:
        acceptable = self.main.acceptable(row.label)
        is_correctable = self.takes_corrections and not isinstance(row.label, Implied)
        label = json.dumps(row.label) if is_correctable else None
        answers: list[Answer] = []
        places: dict[tuple[str, float | None, str], int] = {}

        def place(answer: Any, grade: Grade) -> int:
            actual = or_missing(answer)
            if (key := (repr(actual), grade.score, grade.reason)) not in places:
                places[key] = len(answers)
                answers.append(describe(grade, self.checks[grade.check], acceptable, actual))
                if label:
                    self._add_value(answers[-1], actual, grade, label)
            return places[key]

        def placed(runs: Row) -> list[int]:
            return list(map(place, runs.answers or (), runs.grades))

        cell = Cell(
            field=self.name,
            states=[],
            wanted=list(map(display, acceptable)),
            answers=answers,
            runs=placed(row),
            worst=place(*with_reruns.worst),
        )
        if reruns := self.reruns.get(row.id):
            cell["reruns"] = placed(reruns)
        if controls := self.controls.get(row.id):
            cell["controls"] = placed(controls)
        if label:
            cell["label"] = label
        return cell

    def _add_value(self, answer: Answer, actual: Any, grade: Grade, label: str) -> None:
        """What a correction needs of an answer."""
        if (value := None if actual is MISSING else json.dumps(actual)) != label:
            answer["json"] = value
            is_faulted = grade.score is not None and (grade.credit < 1 or grade.faulty_paths)
            if value and is_faulted and not self.checks[grade.check].whole_output:
                answer["may_be_right"] = True

    def _states(self, row: Row, cell: Cell) -> list[str]:
        outcomes = {cell["answers"][n]["outcome"] for n in (*cell["runs"], *cell.get("reruns", ()))}
        holds = {state: row.id in ids for state, ids in self.moves.items()} | {
            # A gate that could judge has counted its errors as wrong.
            "failing": outcomes != {"passed"} if self.field else "failed" in outcomes,
            "ungraded": "ungraded" in outcomes,
            "passing": outcomes == {"passed"},
        }
        if not self.field:
            holds["flaky"] = {"passed", "failed"} <= outcomes
        elif holds["flaky"] and (before := self.field.before.get(row.id)):
            holds["worsened"] = 1 in before.credits and "passed" not in outcomes
        return [state for state, is_so in holds.items() if is_so]

    def _add_record(self, row: Row, cell: Cell) -> None:
        if not self.field:
            return
        if before := self.field.before.get(row.id):
            cell["before"] = before.credits.count(1), len(before.credits)
            if before.answers is not None:
                cell["was"] = list(map(display, before.answers)) or [NOTHING]
        elif self.field.answers_in_lock:
            cell["was"] = None

    def _add_places(self, row: Row, with_reruns: Row, cell: Cell) -> None:
        """Where the case is counted in the charts."""
        if self.classes:
            cell["classes"] = self.classes.wanted(row)
            if pair := self.classes.pair(with_reruns):
                cell["pair"] = pair
        grade = with_reruns.worst[1]
        is_last = grade.check == len(self.checks) - 1
        if traits.has_scores(self.checks[-1]) and is_last and grade.score is not None:
            cell["bin"] = max(0, min(BINS - 1, int(grade.score * BINS + 1e-9)))
