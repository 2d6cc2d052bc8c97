"""The cases to look at: as rows, and in groups that share a cause."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from gate.core.errors import count
from gate.core.result import Before, CauseKind, Result
from gate.core.table import Row
from gate.core.values import MISSING, as_text
from gate.graders.apply import LACKS_FIELD

NOTHING = "(nothing)"
_MISMATCH = re.compile(r"got .*, wanted (?P<wanted>.*?)(?: \((?P<remark>[^()]*)\))?", re.DOTALL)
_TYPES = ("text", "a list", "objects")
# By a cause's kind and its number of names. Each {} takes a name, which is users' text.
_CAUSES: dict[tuple[CauseKind, int], str] = {
    ("ungraded", 0): "no answer or no grade",
    ("unreadable", 0): "the reply is not one whole JSON object",
    ("missing", 0): "the field is missing from the output",
    ("missing", 1): "the field is missing where null is wanted, which {} would forgive",
    ("swapped", 1): "the value is swapped with that of {}",
    ("blank", 0): "the answer is null or empty",
    ("unwanted", 0): "there is an answer where null or nothing is wanted",
    ("format", 1): "only case, punctuation or format differs, which {} would forgive",
    ("cut short", 0): "the answer is cut short",
    ("invention", 0): "the answer invents something",
    ("contradiction", 0): "the answer contradicts the input or a reference",
    ("omission", 0): "the answer misses the main point",
    ("missing records", 0): "records are missing",
    ("extra records", 0): "there are extra records",
    ("subfield", 1): "records have a wrong {}",
    ("confusion", 2): "{} is answered as {}",
    ("reason", 1): "the grader says {}",
}


@dataclass(frozen=True)
class CaseRow:
    """One field of one case in its worst run, as text."""

    id: str
    critical: bool
    input: str
    wanted: str
    got: str
    reason: str
    tally: str  # of the runs that fail, if there are several
    was: str | None  # None if the lock keeps no answers

    @property
    def why(self) -> str:
        return reason_without_values(self.reason, self.wanted, self.got)


class ToFix(NamedTuple):
    kind: str  # what to call the cases, such as "newly failing"
    ids: list[str]


@dataclass(frozen=True)
class Group:
    """Failures that share a cause."""

    wording: str  # with a {} for each name
    names: tuple[str, ...]
    ids: list[str]

    def describe(self, quote: Callable[[str], str] = str) -> str:
        return self.wording.format(*map(quote, self.names))


@dataclass(frozen=True)
class Failures:
    """A field's cases to look at, and the groups that some of them form."""

    kind: str  # what to call the cases
    ids: list[str]
    groups: list[Group]  # the largest first

    def counted(self, number: int) -> str:
        """A number of these cases in words, such as `3 newly failing cases`."""
        return count(number, f"{self.kind} case")

    def outside(self, groups: list[Group]) -> list[str]:
        """The cases that are in none of these groups."""
        inside = {case_id for group in groups for case_id in group.ids}
        return [case_id for case_id in self.ids if case_id not in inside]


def fields_to_explain(result: Result) -> list[str]:
    """The fields that regressed, and those recorded anew below the base's."""
    is_red = result.verdict == "regression"
    return [
        name for name, field in result.fields.items() if field.reasons or (is_red and field.causes)
    ]


def at_fault(result: Result) -> list[str]:
    """The cases that made a result red."""
    ids = []
    for name in (*result.regressed_fields, *result.unsure_fields):
        ids += to_fix(result, name).ids or result.fields[name].flaky
    if result.verdict == "error":
        ids += result.all_runs.errors
    return list(dict.fromkeys(ids))


def to_fix(result: Result, name: str) -> ToFix:
    """The cases to look at for a field, critical ones first."""
    field = result.fields[name]
    ids = list(field.critical_failures)
    if field.against_base:
        ids += field.against_base.broke_own_lock
    ids += field.newly_failing
    for kind, gap in field.gaps.items():
        if kind != "unlabelled":
            ids += gap.rose_in
    for path in field.paths.values():
        ids += path.fell_in
    ids = list(dict.fromkeys(ids))
    lock_shows_cause = field.in_lock and (ids or field.flaky)
    if field.status == "regressed" and not lock_shows_cause:
        return ToFix("failing", list(dict.fromkeys([*ids, *result.runs.table(name).failing])))
    return ToFix("newly failing" if len(ids) == len(field.newly_failing) else "failing", ids)


def failures(result: Result, name: str) -> Failures:
    """The cases to fix for a field, by cause. If it is red without any, its flaky cases."""
    field = result.fields[name]
    kind, ids = to_fix(result, name)
    if not ids and field.reasons:
        kind, ids = "flaky", field.flaky
    places = {case_id: place for place, case_id in enumerate(ids)}
    groups = []
    for cause in field.causes:
        members = sorted(places.keys() & cause.ids, key=places.__getitem__)
        wording = _CAUSES.get((cause.kind, len(cause.names)))
        if wording and len(members) >= cause.fewest_cases:
            groups.append(Group(wording, cause.names, members))
    return Failures(kind, ids, sorted(groups, key=lambda group: -len(group.ids)))


def usual_answer(result: Result, name: str, failed: Failures) -> tuple[str, int] | None:
    """A wrong answer that is given in more cases than any one cause explains, and in how many."""
    if not result.fields[name].classes:
        return None
    answers = Counter(row.got for row in case_rows(result, name, failed.ids))
    bar = max(2, answers.total() / 5, *(len(group.ids) for group in failed.groups))
    return next(((answer, times) for answer, times in answers.most_common(1) if times > bar), None)


def case_rows(result: Result, name: str, ids: Iterable[str]) -> list[CaseRow]:
    """A row for each of these cases that has a label for the field."""
    table = result.table(name)
    return [_case_row(result, name, table[i]) for i in dict.fromkeys(ids) if i in table]


def reason_without_values(reason: str, wanted: str, got: str) -> str:
    """A reason, less what only repeats the wanted and the given answer."""
    if reason == LACKS_FIELD:
        return ""
    mismatch = _MISMATCH.fullmatch(reason)
    if not mismatch or (mismatch["wanted"] in _TYPES and mismatch["wanted"] != wanted):
        return reason
    if wanted.strip() == got.strip():
        return reason  # only its quotes tell "1" from 1
    return mismatch["remark"] or ""


def _case_row(result: Result, name: str, row: Row) -> CaseRow:
    case = result.runs.cases[row.id]
    before = result.fields[name].before.get(row.id)
    actual, grade = row.worst
    is_choice = row.label and isinstance(row.label, list) and isinstance(actual, str)
    return CaseRow(
        id=case.id,
        critical=case.critical,
        input=as_text(case.input),
        wanted=" OR ".join(map(as_text, row.label)) if is_choice else as_text(row.label),
        got=NOTHING if actual is MISSING else as_text(actual),
        reason=grade.reason,
        tally=_tally(row, before),
        was=_recorded_answers(before),
    )


def _recorded_answers(before: Before | None) -> str | None:
    if before is None or before.answers is None:
        return None
    return " OR ".join(map(as_text, before.answers)) or NOTHING


def _tally(row: Row, before: Before | None) -> str:
    """`failed 5 of 5 now, and passed 5 of 5 before`, for a case that has several runs."""
    if len(row.grades) == 1 or before is None:
        return ""
    failed = sum(not grade.passed for grade in row.grades)
    return (
        f"failed {failed} of {len(row.grades)} now, and passed {before.credits.count(1)} of "
        f"{len(before.credits)} before"
    )
