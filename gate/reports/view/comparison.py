"""The tables of a comparison, worded once."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from gate.core.comparison import ComparedRun, Comparison
from gate.core.errors import count
from gate.core.result import FieldResult
from gate.core.values import as_text, digits_to_tell, percent, shorten, show
from gate.reports.view.figures import NO_FIGURE, points

LEGEND = (
    "Changes are in percentage points against the first run. p is the chance of a gap this large "
    "between two equally good systems."
)
_SHOWS = {
    "Run": "all", "Accuracy": "all", "Right": "passing", "Broke": "broke", "Fixed": "fixed",
    "Flaky": "flaky", "Mean score": "all",
}  # fmt: skip


class Table(NamedTuple):
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    views: Sequence[Mapping[str, Mapping[str, str]]]  # by row and column: the cases behind a figure
    texts: int = 1  # so many columns hold users' text; the rest are figures
    is_field: bool = False
    caption: str = ""


def headline(comparison: Comparison) -> str:
    return f"{len(comparison.runs)} runs compared on {count(comparison.case_count, 'case')}"


def tables(comparison: Comparison, most_suspects: int) -> list[Table]:
    runs = comparison.runs
    found = [*(_field(name, runs) for name in runs[0].fields), _runs(runs)]
    return [*found, _suspects(comparison, most_suspects)] if comparison.suspect_labels else found


def _field(name: str, runs: Sequence[ComparedRun]) -> Table:
    is_partial = any(run.fields[name].has_partial_credit for run in runs)
    own = ("Mean score", "Wholly right") if is_partial else ("Accuracy", "Right")
    head = ("Run", *own, "Change", "95% interval", "Broke", "Fixed", "Flaky", "p")
    rows = [(run.name, *_figures(run.fields[name])) for run in runs]
    unused = () if any(run.repeats > 1 for run in runs) else ("Flaky",)
    views = [
        {title: {"system": run.name, "field": name, "show": show} for title, show in _SHOWS.items()}
        for run in runs
    ]
    return _without(Table(name, head, rows, views, is_field=True), unused)


def _figures(field: FieldResult) -> list[str]:
    right = (field.wholly_right or 0) if field.has_partial_credit else field.correct
    own = [percent(field.accuracy), f"{round(right, 1):.10g}/{field.total}"]
    if field.change is None or field.interval is None or field.paired_p_value is None:
        return [*own, *[NO_FIGURE] * 6]
    digits = digits_to_tell(abs(field.change), 0)
    low, high = field.interval
    return [
        *own,
        points(field.change, digits) if field.change else "0",
        f"{points(low, digits)} to {points(high, digits)}" if low < high else NO_FIGURE,
        *(str(len(ids)) for ids in (field.newly_failing, field.fixed, field.flaky)),
        "< 0.001" if field.paired_p_value < 0.001 else f"{field.paired_p_value:.3f}",
    ]


def _runs(runs: Sequence[ComparedRun]) -> Table:
    head = ("Run", "Repeats", "Unanswered", "Mean cost", "Median latency", "p95 latency")
    rows = [
        (
            run.name,
            str(run.repeats),
            str(len(run.unanswered)),
            _cost(run.usage.mean_cost),
            _time(run.usage.median_latency_ms),
            _time(run.usage.p95_latency_ms),
        )
        for run in runs
    ]
    unused = [title for n, title in enumerate(head) if all(row[n] == NO_FIGURE for row in rows)]
    views = [{"Unanswered": {"system": run.name, "show": "ungraded"}} for run in runs]
    return _without(Table("Runs", head, rows, views), unused)


def _cost(amount: float | None) -> str:
    """Four figures and no exponent, since a call may cost millionths."""
    return NO_FIGURE if amount is None else f"{Decimal(f'{amount:.4g}'):f}"


def _time(ms: float | None) -> str:
    return NO_FIGURE if ms is None else f"{ms:,.{0 if ms >= 10 else 1}f} ms"


def _without(table: Table, titles: Sequence[str]) -> Table:
    kept = [n for n, title in enumerate(table.head) if title not in titles]
    head, *rows = ([row[n] for n in kept] for row in (table.head, *table.rows))
    return table._replace(head=head, rows=rows)


def _suspects(comparison: Comparison, most: int) -> Table:
    suspects = comparison.suspect_labels
    rows = [
        (s.field, s.id, show(s.expected), show(s.answer), shorten(as_text(s.input), 80))
        for s in suspects[:most]
    ]
    caption = "Every run gives the same answer, and the label differs."
    if len(suspects) > most:
        caption += f" These are the first {most} of {len(suspects):,}, and the JSON report has all."
    head = ("Field", "Case", "Label", "Answer", "Input")
    views = [{"Case": {"case": suspect.id}} for suspect in suspects[:most]]
    return Table("Labels worth a second look", head, rows, views, len(head), caption=caption)
