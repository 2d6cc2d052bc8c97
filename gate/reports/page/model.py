"""The view model: the cases as the page's script reads them. The charts count these same cells."""

import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

from gate.core.cases import Case, Implied
from gate.core.grades import Grade
from gate.core.result import FieldResult
from gate.core.table import Evaluation, FieldTable, Row, or_missing
from gate.core.values import MISSING, as_text, identity, to_json
from gate.graders import traits
from gate.graders.base import Grader
from gate.reports.page.answers import Answer, answer_view, display
from gate.reports.view.cases import NOTHING
from gate.verdict.slices import expected_classes, wanted_classes

BINS = 20  # of a histogram of scores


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
    """One system's runs and their verdict. `fields` is empty if they could not be judged."""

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
    """Each case, with a cell for each field and system.

    `causes` has, for a field, the ids of each group of failures.
    """
    views = {case.id: _case_view(case) for case in systems[0].runs.cases.values()}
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
    return list(views.values())


def _case_view(case: Case) -> CaseView:
    view = CaseView(
        id=case.id, input=as_text(case.input), tags=case.tags, critical=case.critical, cells=[]
    )
    if case.files:
        view["scans"] = [(file.name, file.sha256) for file in case.files]
    return view


def _differing(tables: Sequence[FieldTable]) -> set[str]:
    """The cases that systems answer differently. Two right answers count as the same."""

    def answered(row: Row) -> set[Hashable]:
        runs = zip(row.answers or (), row.grades, strict=True)
        return {
            None if grade.credit == 1 and not grade.faulty_paths else (identity(got), grade.credit)
            for got, grade in runs
        }

    first, *others = tables
    return {row.id for table in others for row in table if answered(row) != answered(first[row.id])}


class _FieldCells:
    """Builds one system's cells of one field."""

    def __init__(self, name: str, checks: Sequence[Grader], system: System) -> None:
        self.name = name
        self.checks = checks
        self.field = system.fields.get(name)
        self.table = system.runs.table(name)
        self.reruns = system.reruns.table(name)
        self.controls = system.controls.table(name)
        self.main = next((check for check in checks if not check.whole_output), checks[0])
        reads_label = self.main.reads_reference and not self.main.whole_output
        self.takes_corrections = system.takes_corrections and reads_label
        self.classes = None
        self.ids_by_state: dict[str, set[str]] = {}
        if field := self.field:
            self.classes = _Classes(field, self.main, self.table) if field.classes else None
            self.ids_by_state = {
                "broke": set(field.newly_failing),
                "fixed": set(field.fixed),
                "drift": set(field.drifted),
                "flaky": set(field.flaky),
                "suspect": set(field.suspect_labels),
            }

    def cells(self) -> Iterator[tuple[str, Cell]]:
        for row in self.table:
            reruns = self.reruns.get(row.id)
            with_reruns = row.followed_by(reruns) if reruns else row
            cell = self._cell_with_answers(row, with_reruns)
            cell["states"] = self._states(row, cell)
            self._add_baseline(row, cell)
            self._add_chart_places(row, with_reruns, cell)
            yield row.id, cell

    def _cell_with_answers(self, row: Row, with_reruns: Row) -> Cell:
        acceptable = self.main.acceptable(row.label)
        is_correctable = self.takes_corrections and not isinstance(row.label, Implied)
        label = json.dumps(row.label) if is_correctable else None
        answers: list[Answer] = []
        places: dict[tuple[str, float | None, str], int] = {}

        def place(answer: Any, grade: Grade) -> int:
            """The place of an answer in `answers`, to which it is added if it is new."""
            actual = or_missing(answer)
            key = (repr(actual), grade.score, grade.reason)
            if key not in places:
                places[key] = len(answers)
                answers.append(answer_view(grade, self.checks[grade.check], acceptable, actual))
                if label:
                    self._add_json(answers[-1], actual, grade, label)
            return places[key]

        def places_of(runs: Row) -> list[int]:
            return list(map(place, runs.answers or (), runs.grades))

        cell = Cell(
            field=self.name,
            states=[],
            wanted=list(map(display, acceptable)),
            answers=answers,
            runs=places_of(row),
            worst=place(*with_reruns.worst),
        )
        if reruns := self.reruns.get(row.id):
            cell["reruns"] = places_of(reruns)
        if controls := self.controls.get(row.id):
            cell["controls"] = places_of(controls)
        if label:
            cell["label"] = label
        return cell

    def _add_json(self, answer: Answer, actual: Any, grade: Grade, label: str) -> None:
        """Add what a correction needs of an answer that differs from the label."""
        value = None if actual is MISSING else json.dumps(actual)
        if value == label:
            return
        answer["json"] = value
        has_fault = grade.score is not None and (grade.credit < 1 or grade.faulty_paths)
        if value and has_fault and not self.checks[grade.check].whole_output:
            answer["may_be_right"] = True

    def _states(self, row: Row, cell: Cell) -> list[str]:
        outcomes = {cell["answers"][n]["outcome"] for n in (*cell["runs"], *cell.get("reruns", ()))}
        holds = {state: row.id in ids for state, ids in self.ids_by_state.items()} | {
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

    def _add_baseline(self, row: Row, cell: Cell) -> None:
        if not self.field:
            return
        if before := self.field.before.get(row.id):
            cell["before"] = before.credits.count(1), len(before.credits)
            if before.answers is not None:
                cell["was"] = list(map(display, before.answers)) or [NOTHING]
        elif self.field.answers_in_lock:
            cell["was"] = None

    def _add_chart_places(self, row: Row, with_reruns: Row, cell: Cell) -> None:
        """Add where the charts count the case."""
        if self.classes:
            cell["classes"] = self.classes.wanted(row)
            if pair := self.classes.pair(with_reruns):
                cell["pair"] = pair
        grade = with_reruns.worst[1]
        is_last = grade.check == len(self.checks) - 1
        if traits.has_scores(self.checks[-1]) and is_last and grade.score is not None:
            cell["bin"] = max(0, min(BINS - 1, int(grade.score * BINS + 1e-9)))


class _Classes:
    """Names the classes of a field's labels and answers, as its slices name them."""

    def __init__(self, field: FieldResult, check: Grader, table: FieldTable) -> None:
        self._check = check
        self._cache: dict[str, tuple[list[str], str]] = {}
        distinct = {repr(label): label for label in table.labels}
        self._names: dict[Hashable, str] = {
            key: as_text(value)
            for label in distinct.values()
            for key, value in expected_classes(check, label).items()
            if as_text(value) in field.classes
        }

    def wanted(self, row: Row) -> list[str]:
        """The classes under which a case is counted, in any of its runs."""
        by_run = (self._classify(row.label, or_missing(answer))[0] for answer in row.answers or ())
        return list(dict.fromkeys(name for names in by_run for name in names))

    def pair(self, row: Row) -> tuple[str, str] | None:
        """The worst run's row and column in the confusion matrix."""
        answer, grade = row.worst
        wanted, got = self._classify(row.label, answer)
        if not (traits.is_categorical(self._check) and wanted):
            return None
        if grade.score is None:
            return wanted[0], "(not graded)"
        if grade.passed:
            return wanted[0], wanted[0]
        if got != wanted[0]:
            return wanted[0], got
        # The class is right, but not the type, the currency or another check.
        return wanted[0], f"{to_json(None if answer is MISSING else answer)} (wrong)"

    def _classify(self, label: Any, actual: Any) -> tuple[list[str], str]:
        """The wanted classes, and the answer's class or else its text."""
        pair = repr((label, actual))
        if pair not in self._cache:
            names = self._names
            got = {} if actual is MISSING else traits.classes(self._check, actual)
            wanted = [names[key] for key in wanted_classes(self._check, label, got) if key in names]
            answered = next((names[key] for key in got if key in names), display(actual))
            self._cache[pair] = wanted, answered
        return self._cache[pair]
