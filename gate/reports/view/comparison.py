"""The tables of a comparison, which its three reports share."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from gate.core.comparison import ComparedRun, Comparison
from gate.core.errors import count
from gate.core.result import FieldResult
from gate.core.values import as_text, digits_to_tell, percent, shorten, show
from gate.reports.view.figures import NO_FIGURE, out_of, points, right_cases

LEGEND = (
    "Changes are in percentage points against the first run. p is the chance of a gap this large "
    "between two equally good systems."
)
# By a column's title, the cases that its figures link to in the HTML report.
_LINKED_CASES = {
    "Run": "all", "Accuracy": "all", "Right": "passing", "Broke": "broke", "Fixed": "fixed",
    "Flaky": "flaky", "Mean score": "all",
}  # fmt: skip


class Table(NamedTuple):
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    # By row and column's title, the filters that show the cases behind a cell.
    links: Sequence[Mapping[str, Mapping[str, str]]]
    text_columns: int = 1  # the first columns hold users' text, and the rest figures
    is_field: bool = False  # whether the title is a field's name
    caption: str = ""


def headline(comparison: Comparison) -> str:
    return f"{len(comparison.runs)} runs compared on {count(comparison.case_count, 'case')}"


def tables(comparison: Comparison, most_suspects: int) -> list[Table]:
    """A table for each field, one of the runs' costs, and one of suspect labels if any are."""
    runs = comparison.runs
    shown = [_field_table(name, runs) for name in runs[0].fields]
    shown.append(_usage_table(runs))
    if comparison.suspect_labels:
        shown.append(_suspects_table(comparison, most_suspects))
    return shown


def _field_table(name: str, runs: Sequence[ComparedRun]) -> Table:
    is_partial = any(run.fields[name].has_partial_credit for run in runs)
    scores = ("Mean score", "Wholly right") if is_partial else ("Accuracy", "Right")
    head = ("Run", *scores, "Change", "95% interval", "Broke", "Fixed", "Flaky", "p")
    rows = [(run.name, *_figures(run.fields[name])) for run in runs]
    links = [
        {
            title: {"system": run.name, "field": name, "show": show}
            for title, show in _LINKED_CASES.items()
        }
        for run in runs
    ]
    unused = () if any(run.repeats > 1 for run in runs) else ("Flaky",)
    return _without_columns(Table(name, head, rows, links, is_field=True), unused)


def _figures(field: FieldResult) -> list[str]:
    scores = [percent(field.accuracy), out_of(right_cases(field), field.total)]
    if field.change is None or field.interval is None or field.paired_p_value is None:
        return [*scores, *[NO_FIGURE] * 6]
    digits = digits_to_tell(abs(field.change), 0)
    low, high = field.interval
    return [
        *scores,
        points(field.change, digits) if field.change else "0",
        f"{points(low, digits)} to {points(high, digits)}" if low < high else NO_FIGURE,
        *(str(len(ids)) for ids in (field.newly_failing, field.fixed, field.flaky)),
        "< 0.001" if field.paired_p_value < 0.001 else f"{field.paired_p_value:.3f}",
    ]


def _usage_table(runs: Sequence[ComparedRun]) -> Table:
    head = ("Run", "Repeats", "Unanswered", "Mean cost", "Median latency", "p95 latency")
    rows = [
        (
            run.name,
            str(run.repeats),
            str(len(run.unanswered)),
            _cost(run.usage.mean_cost),
            _latency(run.usage.median_latency_ms),
            _latency(run.usage.p95_latency_ms),
        )
        for run in runs
    ]
    unused = [title for n, title in enumerate(head) if all(row[n] == NO_FIGURE for row in rows)]
    links = [{"Unanswered": {"system": run.name, "show": "ungraded"}} for run in runs]
    return _without_columns(Table("Runs", head, rows, links), unused)


def _cost(amount: float | None) -> str:
    """A cost to four figures and without an exponent, since a call may cost millionths."""
    return NO_FIGURE if amount is None else f"{Decimal(f'{amount:.4g}'):f}"


def _latency(ms: float | None) -> str:
    if ms is None:
        return NO_FIGURE
    return f"{ms:,.0f} ms" if ms >= 10 else f"{ms:.1f} ms"


def _without_columns(table: Table, titles: Sequence[str]) -> Table:
    kept = [n for n, title in enumerate(table.head) if title not in titles]
    head, *rows = ([row[n] for n in kept] for row in (table.head, *table.rows))
    return table._replace(head=head, rows=rows)


def _suspects_table(comparison: Comparison, most: int) -> Table:
    suspects = comparison.suspect_labels
    rows = [
        (s.field, s.id, show(s.expected), show(s.answer), shorten(as_text(s.input), 80))
        for s in suspects[:most]
    ]
    caption = "Every run gives the same answer, and the label differs."
    if len(suspects) > most:
        caption += f" These are the first {most} of {len(suspects):,}, and the JSON report has all."
    head = ("Field", "Case", "Label", "Answer", "Input")
    links = [{"Case": {"case": suspect.id}} for suspect in suspects[:most]]
    return Table("Labels worth a second look", head, rows, links, len(head), caption=caption)
