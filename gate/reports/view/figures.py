"""The verdict, and the rows of the tables of fields and slices."""

from dataclasses import dataclass

from gate.core.errors import count
from gate.core.result import FieldResult, Part, Result, Status
from gate.core.values import digits_to_tell, percent

STATUS_WORDS: dict[Status, str] = {
    "regressed": "regressed",
    "unsure": "needs a look",
    "noise": "within noise",
    "drift": "drift",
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
    interval: str
    moves: str

    @property
    def has_moved(self) -> bool:
        field = self.field
        return bool(field.status != "ok" or field.change or field.newly_failing or field.fixed)


def headline(result: Result) -> str:
    if result.verdict == "error":
        return "ERROR: could not judge"
    if result.verdict == "regression":
        unsure = result.unsure_fields
        names = {
            "regressed": result.regressed_fields,
            **failed_rules(result),
            "needs a look" if len(unsure) == 1 else "need a look": unsure,
        }
        said = (f"{', '.join(own)} {title}".strip() for title, own in names.items() if own)
        return f"{'UNSURE' if result.needs_a_look else 'FAIL'}: {'; '.join(said)}"
    if result.untested:
        return "PASS, but this change was not tested"
    return f"PASS: no field regressed on {count(result.case_count, 'case')}"


def field_rows(result: Result) -> list[FieldRow]:
    """Worst first, otherwise in the order of the thresholds file."""
    rows = [_field_row(name, field) for name, field in result.fields.items()]
    order = {"regressed": 0, "unsure": 1, "drift": 2, "noise": 2}
    return sorted(rows, key=lambda row: order.get(row.field.status, 3))


def _field_row(name: str, field: FieldResult) -> FieldRow:
    baseline = change = NO_FIGURE
    part = Part(field.total, field.correct)
    if field.against_base and field.against_base.shared.total:
        part = field.against_base.shared
    accuracy = field.accuracy if part.total == field.total else part.correct / part.total
    now = percent(accuracy)
    if field.baseline is not None and field.change is not None:
        baseline, change = now, "0"
        if field.change:
            digits = digits_to_tell(accuracy, field.baseline)
            baseline, now = percent(field.baseline, digits), percent(accuracy, digits)
            change = points(field.change, max(digits, digits_to_tell(abs(field.change), 0)))
    counts = right_of(part, field)
    moves = f"{len(field.newly_failing)} / {len(field.fixed)}" if field.in_lock else NO_FIGURE
    interval = ""
    if field.interval and field.interval[0] < field.interval[1]:
        interval = f" ({points(field.interval[0])} to {points(field.interval[1])})"
    return FieldRow(name, field, baseline, now, counts, change, interval, moves)


def right_of(part: Part, field: FieldResult) -> str:
    """How many of some of a field's cases are right. Partial credit is never shown as a count."""
    if field.has_partial_credit:
        if part == Part(field.total, field.correct):
            return f"mean score; {round(field.wholly_right or 0, 1):.10g}/{part.total} wholly right"
        return f"mean score of {count(part.total, 'case')}"
    return f"{round(part.correct, 1):.10g}/{part.total}"


def points(change: float, digits: int = 1) -> str:
    return f"{change * 100:+.{digits}f}".replace("-", "\N{MINUS SIGN}")


def failed_rules(result: Result) -> dict[str, list[str]]:
    """What failed, under each rule's title."""
    names: dict[str, list[str]] = {}
    for finding in result.findings_at("failed"):
        names.setdefault(finding.title, []).append(finding.name)
    return names


@dataclass(frozen=True)
class SliceRow:
    kind: str
    name: str
    total: int
    before: float | None
    now: float  # a tag's accuracy, or a class's recall
    precision: float | None = None

    @property
    def fall(self) -> float:
        return 0 if self.before is None else self.before - self.now


def slice_rows(field: FieldResult) -> list[SliceRow]:
    """Those that lost the most cases come first."""
    rows = [
        SliceRow("class", name, each.total, each.recall_before, each.recall, each.precision)
        for name, each in field.classes.items()
    ]
    rows += [SliceRow("tag", n, t.total, t.before, t.accuracy) for n, t in field.tags.items()]
    return sorted(rows, key=lambda row: (-round(row.fall * row.total, 9), row.kind, -row.total))


def collapses(field: FieldResult) -> list[SliceRow]:
    """Slices that lost a quarter of their cases, which the field's total can hide."""
    fallen = [row for row in slice_rows(field) if row.fall >= 0.25]
    telling = [r for r in fallen if r.fall * r.total > 1.5 or (r.kind == "class" and not r.now)]
    return telling[:3]
