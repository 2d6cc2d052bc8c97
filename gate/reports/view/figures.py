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
    """A field's figures, as text."""

    name: str
    field: FieldResult
    baseline: str
    now: str
    counts: str
    change: str
    interval: str
    moves: str  # how many cases broke, and how many were fixed

    @property
    def figures(self) -> tuple[str, ...]:
        """The cells under Baseline, Now, Change and Broke / fixed."""
        return self.baseline, f"{self.now} ({self.counts})", self.change + self.interval, self.moves


@dataclass(frozen=True)
class SliceRow:
    """A field's figures on the cases of one class or tag."""

    kind: str
    name: str
    total: int
    before: float | None
    now: float  # a tag's accuracy, or a class's recall
    precision: float | None = None

    @property
    def fall(self) -> float:
        return 0 if self.before is None else self.before - self.now


def headline(result: Result) -> str:
    """The verdict on one line."""
    if result.verdict == "error":
        return "ERROR: could not judge"
    if result.verdict == "regression":
        unsure = result.unsure_fields
        faults = {
            "regressed": result.regressed_fields,
            **failed_rules(result),
            "needs a look" if len(unsure) == 1 else "need a look": unsure,
        }
        parts = (f"{', '.join(names)} {fault}".strip() for fault, names in faults.items() if names)
        return f"{'UNSURE' if result.needs_a_look else 'FAIL'}: {'; '.join(parts)}"
    if result.untested:
        return "PASS, but this change was not tested"
    return f"PASS: no field regressed on {count(result.case_count, 'case')}"


def failed_rules(result: Result) -> dict[str, list[str]]:
    """The names of what failed, under each rule's title."""
    names: dict[str, list[str]] = {}
    for finding in result.findings_at("failed"):
        names.setdefault(finding.title, []).append(finding.name)
    return names


def field_rows(result: Result) -> list[FieldRow]:
    """A row for each field: worst first, and otherwise in the order of the thresholds file."""
    rows = [_field_row(name, field) for name, field in result.fields.items()]
    order = {"regressed": 0, "unsure": 1, "drift": 2, "noise": 2}
    return sorted(rows, key=lambda row: order.get(row.field.status, 3))


def slice_rows(field: FieldResult) -> list[SliceRow]:
    """A row for each class and tag. Those that lost the most cases come first."""
    rows = [
        SliceRow("class", name, scores.total, scores.recall_before, scores.recall, scores.precision)
        for name, scores in field.classes.items()
    ]
    rows += [
        SliceRow("tag", name, scores.total, scores.before, scores.accuracy)
        for name, scores in field.tags.items()
    ]
    return sorted(rows, key=lambda row: (-round(row.fall * row.total, 9), row.kind, -row.total))


def collapses(field: FieldResult, most: int) -> list[SliceRow]:
    """The first slices that lost a quarter of their cases, which the field's total can hide."""
    return [row for row in slice_rows(field) if _has_collapsed(row)][:most]


def has_moved(field: FieldResult) -> bool:
    """Whether a field differs from its baseline in any way."""
    return bool(field.status != "ok" or field.change or field.newly_failing or field.fixed)


def right_cases(field: FieldResult) -> float:
    """How many cases are wholly right in an average run."""
    return (field.wholly_right or 0) if field.has_partial_credit else field.correct


def out_of(right: float, total: int) -> str:
    """A count such as `47/50`, or `46.7/50` for the mean of several runs."""
    return f"{round(right, 1):.10g}/{total}"


def points(change: float, digits: int = 1) -> str:
    """A change of a share in percentage points, with its sign."""
    return f"{change * 100:+.{digits}f}".replace("-", "\N{MINUS SIGN}")


def percent_or_dash(share: float | None) -> str:
    return NO_FIGURE if share is None else percent(share)


def _field_row(name: str, field: FieldResult) -> FieldRow:
    part = Part(field.total, field.correct)
    if field.against_base and field.against_base.shared.total:
        part = field.against_base.shared
    accuracy = field.accuracy if part.total == field.total else part.correct / part.total
    now = percent(accuracy)
    if field.baseline is None or field.change is None:
        baseline = change = NO_FIGURE
    elif field.change == 0:
        baseline, change = now, "0"
    else:
        digits = digits_to_tell(accuracy, field.baseline)
        baseline, now = percent(field.baseline, digits), percent(accuracy, digits)
        change = points(field.change, max(digits, digits_to_tell(abs(field.change), 0)))
    moves = f"{len(field.newly_failing)} / {len(field.fixed)}" if field.in_lock else NO_FIGURE
    interval = ""
    if field.interval and field.interval[0] < field.interval[1]:
        interval = f" ({points(field.interval[0])} to {points(field.interval[1])})"
    return FieldRow(name, field, baseline, now, _counts(part, field), change, interval, moves)


def _counts(part: Part, field: FieldResult) -> str:
    """How many of some of a field's cases are right. Partial credit is never shown as a count."""
    if not field.has_partial_credit:
        return out_of(part.correct, part.total)
    if part == Part(field.total, field.correct):
        return f"mean score; {out_of(right_cases(field), part.total)} wholly right"
    return f"mean score of {count(part.total, 'case')}"


def _has_collapsed(row: SliceRow) -> bool:
    lost_several_cases = row.fall * row.total > 1.5
    is_lost_class = row.kind == "class" and row.now == 0
    return row.fall >= 0.25 and (lost_several_cases or is_lost_class)
