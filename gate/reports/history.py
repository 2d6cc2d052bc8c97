"""The lock's history, as a table and as a page of charts."""

import math
from dataclasses import dataclass

from gate.core.history import Entry, History
from gate.core.values import percent, shorten
from gate.reports.escape import one_line
from gate.reports.terminal import paragraphs, table
from gate.reports.view.figures import NO_FIGURE

_LEGEND = "* Its cases or grader changed, so this figure does not compare with the one above."
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 490, 14, 144  # of the plot, in the chart's own units


@dataclass(frozen=True)
class _Point:
    x: float
    y: float
    entry: Entry


@dataclass(frozen=True)
class _Chart:
    points: list[_Point]
    ticks: list[tuple[float, int]]  # a height, and its percentage


def history_lines(history: History) -> list[str]:
    """The history as a table for a terminal."""
    names = history.fields
    # A field's column keeps a place for the asterisk, so that its figures line up.
    titles = [f"{one_line(name)} " for name in names]
    rows = [["Commit", "Date", "Cases", *titles, "Changed", "Subject"]]
    for entry in history.entries:
        row = [entry.commit[:7], entry.date, f"{entry.cases:,}"]
        for name in names:
            figure = _figure(entry, name)
            row.append(figure if figure.endswith("*") else f"{figure} ")
        rows.append([*row, _what_changed(entry), shorten(entry.subject, 60)])
    notes = [_LEGEND] if any(entry.changed for entry in history.entries) else []
    notes += [f"note: {remark}" for remark in history.remarks]
    return paragraphs(table(rows, left=(0, 1, len(names) + 3, len(names) + 4)), notes)


def render_history(history: History) -> str:
    """The history as a page, with a chart for each field."""
    from gate.reports.page.render import render_page

    return render_page(
        "history",
        history=history,
        charts={name: _chart(history, name) for name in history.fields},
        figure=_figure,
        what_changed=_what_changed,
        legend=_LEGEND,
    )


def _figure(entry: Entry, name: str) -> str:
    if name not in entry.accuracy:
        return NO_FIGURE
    return percent(entry.accuracy[name]) + ("*" if name in entry.changed else "")


def _what_changed(entry: Entry) -> str:
    return ", ".join(sorted({what for changes in entry.changed.values() for what in changes}))


def _chart(history: History, name: str) -> _Chart:
    """A field's accuracy by commit, on a scale that starts and ends at a multiple of 10%."""
    entries = {n: entry for n, entry in enumerate(history.entries) if name in entry.accuracy}
    shares = [entry.accuracy[name] for entry in entries.values()]
    low = min(90, math.floor(min(shares) * 10) * 10)
    high = max(low + 10, math.ceil(max(shares) * 10) * 10)
    step = (_RIGHT - _LEFT) / max(1, len(history.entries) - 1)

    def height(percentage: float) -> float:
        return round(_BOTTOM - (percentage - low) / (high - low) * (_BOTTOM - _TOP), 1)

    points = [
        _Point(round(_LEFT + n * step, 1), height(entry.accuracy[name] * 100), entry)
        for n, entry in entries.items()
    ]
    return _Chart(points, [(height(tick), tick) for tick in (low, (low + high) // 2, high)])
