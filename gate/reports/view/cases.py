"""The cases to look at, as rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from gate.core.grades import GradedCase, graded_for
from gate.core.result import Result
from gate.core.values import MISSING, as_text
from gate.graders.apply import LACKS_FIELD

NOTHING = "(nothing)"
_MISMATCH = re.compile(r"got .*, wanted (?P<wanted>.*?)(?: \((?P<remark>[^()]*)\))?", re.DOTALL)
_TYPES = ("text", "a list", "objects")


@dataclass(frozen=True)
class CaseRow:
    id: str
    critical: bool
    input: str
    wanted: str
    got: str
    reason: str
    tally: str
    was: str | None  # None if the lock keeps no answers

    @property
    def why(self) -> str:
        return beyond_the_values(self.reason, self.wanted, self.got)


def beyond_the_values(reason: str, wanted: str, got: str) -> str:
    """A reason, less what only repeats the wanted and the given answer."""
    if reason == LACKS_FIELD:
        return ""
    found = _MISMATCH.fullmatch(reason)
    if not found or (found["wanted"] in _TYPES and found["wanted"] != wanted):
        return reason
    if wanted.strip() == got.strip():
        return reason  # only its quotes tell "1" from 1
    return found["remark"] or ""


def to_fix(result: Result, name: str) -> tuple[str, list[str]]:
    """The cases to look at for a field, critical ones first, and what to call them."""
    field = result.fields[name]
    own = field.against_base.broke_own_lock if field.against_base else []
    ids = list(dict.fromkeys([*field.critical_failures, *own, *field.newly_failing]))
    for kind in field.gaps.keys() - {"unlabelled"}:
        ids = list(dict.fromkeys([*ids, *field.gaps[kind].rose_in]))
    if field.status == "regressed" and not (field.in_lock and (ids or field.flaky)):
        failing = (
            c.id
            for c in graded_for(result.cases, name)
            if not all(run.grades[name].passed for run in c.runs)
        )
        return "failing", list(dict.fromkeys([*ids, *failing]))
    return "newly failing" if len(ids) == len(field.newly_failing) else "failing", ids


def case_rows(result: Result, name: str, ids: Iterable[str]) -> list[CaseRow]:
    """Each case's worst run."""
    wanted = dict.fromkeys(ids)
    cases = {c.id: c for c in graded_for((c for c in result.cases if c.id in wanted), name)}
    return [_case_row(result, cases[i], name) for i in wanted if i in cases]


def _case_row(result: Result, case: GradedCase, name: str) -> CaseRow:
    run = case.worst_run(name)
    expected, actual = run.expected.get(name), run.actual.get(name, MISSING)
    is_choice = isinstance(expected, list) and isinstance(actual, str)
    return CaseRow(
        id=case.id,
        critical=case.critical,
        input=as_text(case.input),
        wanted=" OR ".join(map(as_text, expected or [[]])) if is_choice else as_text(expected),
        got=NOTHING if actual is MISSING else as_text(actual),
        reason=run.grades[name].reason,
        tally=_tally(result, case, name),
        was=_was(result, case, name),
    )


def _was(result: Result, case: GradedCase, name: str) -> str | None:
    before = result.fields[name].before.get(case.id)
    if before is None or before.answers is None:
        return None
    return " OR ".join(map(as_text, before.answers)) or NOTHING


def _tally(result: Result, case: GradedCase, name: str) -> str:
    """`failed 5 of 5 now, and passed 5 of 5 before`, for a case that has several runs."""
    now = [run.grades[name].passed for run in (*case.runs, *case.reruns)]
    before = result.fields[name].before.get(case.id)
    if len(now) == 1 or before is None:
        return ""
    return (
        f"failed {now.count(False)} of {len(now)} now, and passed {before.credits.count(1)} of "
        f"{len(before.credits)} before"
    )
