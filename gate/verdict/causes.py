"""Why the cases of a field fail, told from the answers alone.

Each failure gets the first cause that fits: no whole answer, a missing field, two fields swapped,
an empty or unwanted value, only spelling, a text cut short, a summary's fault, missing or extra
records, or the same wrong value as other cases.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, TypeAlias

from gate.core.grades import Grade
from gate.core.result import Before, Cause, CauseKind
from gate.core.table import Evaluation, Row
from gate.core.values import MISSING, as_text, identity, to_json
from gate.graders import traits
from gate.graders.apply import LACKS_FIELD
from gate.graders.base import Grader, is_blank
from gate.verdict.change import Change

_Diagnosis: TypeAlias = tuple[CauseKind, tuple[str, ...]]  # a cause without its cases

_ELLIPSIS = re.compile(r"\s*(?:\.\.\.|…)$")
_BREAKS_OFF = re.compile(r"(?:\.\.\.|…|,| (?:a|an|the|of|and|or|but|because|their))$")
_SHORTEST_START = 8  # "no" is not the start of "none"
_MOST_FRUITLESS_TRIES = 5000


def find_causes(change: Change, before: Mapping[str, Before], runs: Evaluation) -> list[Cause]:
    """The causes of a field's failures, the commonest first. In each, broken cases come first."""
    table = change.with_reruns
    broke = set(change.moves.broke)
    labels = {label for label in table.labels if isinstance(label, str)}
    option_finder = _OptionFinder()
    cases: dict[_Diagnosis, list[str]] = defaultdict(list)
    for case_id in sorted(table.failing, key=lambda case_id: case_id not in broke):
        row = table[case_id]
        diagnosis = _no_answer(row)
        if diagnosis is None:
            earlier = (before[case_id].answers or []) if case_id in before else []
            diagnosis = _wrong_answer(change, row, earlier, labels, runs, option_finder)
        cases[diagnosis].append(case_id)
    causes = [Cause(kind, names, ids) for (kind, names), ids in cases.items()]
    telling = [cause for cause in causes if len(cause.ids) >= cause.fewest_cases]
    return sorted(telling, key=lambda cause: -len(cause.ids))


class _OptionFinder:
    """Finds the options that would forgive an answer, which costs a dozen normalisers each time.

    It gives up only if thousands of different answers have shown none, so no count falls short.
    """

    def __init__(self) -> None:
        self._tried: dict[tuple[int, str], str | None] = {}
        self._has_any = False

    def options(self, check: Grader, answers: list[Any], actual: Any) -> str | None:
        """The options under which `actual` would pass for one of the `answers`, if any would."""
        key = id(check), repr((answers, actual))
        is_worth_trying = self._has_any or len(self._tried) < _MOST_FRUITLESS_TRIES
        if is_worth_trying and key not in self._tried:
            options = (traits.forgiving_options(check, answer, actual) for answer in answers)
            self._tried[key] = next(filter(None, options), None)
            self._has_any |= bool(self._tried[key])
        return self._tried.get(key)


def _no_answer(row: Row) -> _Diagnosis | None:
    """Why a case's worst run has no answer or no grade; None if it has both."""
    answer, grade = row.worst
    if grade.score is None:
        return "ungraded", ()
    if answer is not MISSING:
        return None
    if grade.reason != LACKS_FIELD:
        return "unreadable", ()
    return "missing", ("missing_is_null: true",) if row.label is None else ()


def _wrong_answer(
    change: Change,
    row: Row,
    earlier: list[Any],
    labels: set[str],
    runs: Evaluation,
    option_finder: _OptionFinder,
) -> _Diagnosis:
    """What is wrong with a case's worst answer. `earlier` has the answers on record."""
    actual, grade = row.worst
    check = change.rule.checks[grade.check]
    if check.whole_output:
        return "reason", (grade.reason,)
    if other := _swapped_with(change.name, row, check, runs):
        return "swapped", (other,)
    answers = [answer for answer in check.acceptable(row.label) if not is_blank(answer)]
    if is_blank(actual):
        return "blank", ()
    if not answers:
        return "unwanted", ()
    if options := option_finder.options(check, answers, actual):
        return "format", (options,)
    # One label may start another, as `billing` does `billing_dispute`.
    is_label = traits.is_categorical(check) and isinstance(actual, str) and actual in labels
    if not is_label and _is_cut_short(check, actual, [*answers, *earlier]):
        return "cut short", ()
    if grade.fault:
        return grade.fault.kind, ()
    if traits.is_categorical(check):
        written = to_json if as_text(actual) in map(as_text, answers) else as_text
        return "confusion", (" or ".join(map(written, answers)), written(actual))
    return _record_fault(grade) or ("reason", (grade.reason,))


def _swapped_with(name: str, row: Row, check: Grader, runs: Evaluation) -> str | None:
    """The field whose label this one's worst run gives, and which gives this one's."""
    run = row.grades.index(row.worst[1])

    def gives_label_of(giver: Row, owner: Row) -> bool:
        wanted = [owner.label, *check.acceptable(owner.label)]
        return _loosely((giver.answers or ())[run]) in map(_loosely, wanted)

    for other, table in runs.tables.items():
        position = table.positions.get(row.id)
        if other == name or position is None or table.grades[position][run].passed:
            continue
        if gives_label_of(row, table[row.id]) and gives_label_of(table[row.id], row):
            return other
    return None


def _loosely(value: Any) -> Any:
    return value.strip().casefold() if isinstance(value, str) else identity(value)


def _is_cut_short(check: Grader, actual: Any, whole: list[Any]) -> bool:
    """Whether a text breaks off, or is the start of one of the `whole` answers."""
    if not isinstance(actual, str):
        return False
    start = _ELLIPSIS.sub("", actual.rstrip())
    if traits.is_free_text(check):
        if _BREAKS_OFF.search(actual.rstrip()):
            return True
    elif start == actual and len(start) < _SHORTEST_START:
        return False
    return any(isinstance(t, str) and t.rstrip() != start and t.startswith(start) for t in whole)


def _record_fault(grade: Grade) -> _Diagnosis | None:
    """The fault that most of a case's records have."""
    if not (grade.records and grade.paired):
        return None
    faults = Counter[_Diagnosis](
        ("subfield", (subfield,)) for *_, wrong in grade.paired.pairs for subfield in wrong
    )
    faults["missing records", ()] = grade.records.missing
    faults["extra records", ()] = grade.records.extra
    return faults.most_common(1)[0][0]
