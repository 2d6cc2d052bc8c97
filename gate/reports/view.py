"""The figures and case lists that every report shows, worded once."""

from collections.abc import Iterable
from dataclasses import dataclass

from gate.data import CaseResult, FieldResult, Result, Status
from gate.values import MISSING, as_text
from gate.verdict.accuracy import digits_to_tell, percent

STATUS_WORDS: dict[Status, str] = {
    "regressed": "regressed",
    "noise": "within noise",
    "improved": "improved",
    "ok": "ok",
}
NO_FIGURE = "\N{EN DASH}"


@dataclass(frozen=True)
class FieldRow:
    name: str
    field: FieldResult
    baseline: str
    now: str
    counts: str
    change: str
    moves: str


@dataclass(frozen=True)
class CaseRow:
    field: str
    id: str
    critical: bool
    input: str
    wanted: str
    got: str
    reason: str


def field_rows(result: Result) -> list[FieldRow]:
    """Worst first, otherwise in the order of the thresholds file."""
    rows = [_field_row(name, field) for name, field in result.fields.items()]
    order = {"regressed": 0, "noise": 1}
    return sorted(rows, key=lambda row: order.get(row.field.status, 2))


def _field_row(name: str, field: FieldResult) -> FieldRow:
    baseline = change = NO_FIGURE
    now = percent(field.accuracy)
    if field.baseline is not None and field.change is not None:
        baseline, change = now, "0"
        if field.change:
            digits = digits_to_tell(field.accuracy, field.baseline)
            baseline, now = percent(field.baseline, digits), percent(field.accuracy, digits)
            change = points(field.change, max(digits, digits_to_tell(abs(field.change), 0)))
    counts = f"{round(field.correct, 1):.10g}/{field.total}"
    moves = f"{len(field.newly_failing)} / {len(field.fixed)}" if field.in_lock else NO_FIGURE
    return FieldRow(name, field, baseline, now, counts, change, moves)


def points(change: float, digits: int = 1) -> str:
    return f"{change * 100:+.{digits}f}".replace("-", "\N{MINUS SIGN}")


def to_fix(result: Result, name: str) -> tuple[str, list[str]]:
    """The cases to look at for a field, critical ones first, and what to call them."""
    field = result.fields[name]
    ids = list(dict.fromkeys([*field.critical_failures, *field.newly_failing]))
    if not ids and field.status == "regressed":
        failing = (c.id for c in result.cases if name in c.grades and not c.grades[name].passed)
        return "failing", list(dict.fromkeys(failing))
    return "newly failing" if len(ids) == len(field.newly_failing) else "failing", ids


def case_rows(result: Result, name: str, ids: Iterable[str]) -> list[CaseRow]:
    """Each case's worst repeat."""
    worst: dict[str, CaseResult | None] = dict.fromkeys(ids)
    for case in result.cases if worst else ():
        if case.id in worst and name in case.grades:
            known = worst[case.id]
            if known is None or case.grades[name].credit < known.grades[name].credit:
                worst[case.id] = case
    return [case_row(case, name) for case in worst.values() if case]


def case_row(case: CaseResult, name: str) -> CaseRow:
    expected, actual = case.expected.get(name), case.actual.get(name, MISSING)
    got = "(nothing)" if actual is MISSING else as_text(actual)
    if isinstance(expected, list) and isinstance(actual, str):
        wanted = " OR ".join(map(as_text, expected))
    else:
        wanted = as_text(expected)
    reason = case.grades[name].reason
    return CaseRow(name, case.id, case.critical, as_text(case.input), wanted, got, reason)
