"""The lock's history, as a table and as a page of charts."""

import math
from dataclasses import dataclass

from gate.core.history import Entry, History
from gate.core.values import percent, shorten
from gate.reports.escape import one_line
from gate.reports.terminal import table
from gate.reports.view.figures import NO_FIGURE

_LEGEND = "* Its cases or grader changed, so this figure does not compare with the one above."
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 490, 14, 144  # of the plot, in the chart's own units


def history_lines(history: History) -> list[str]:
    names = history.fields
    rows = [("Commit", "Date", "Cases", *(f"{one_line(n)} " for n in names), "Changed", "Subject")]
    for each in history.entries:
        figures = (
            figure(each, name).ljust(len(figure(each, name).rstrip("*")) + 1) for name in names
        )
        start = each.commit[:7], each.date, f"{each.cases:,}"
        rows.append((*start, *figures, what_changed(each), shorten(each.subject, 60)))
    notes = [_LEGEND] if any(each.changed for each in history.entries) else []
    notes += [f"note: {remark}" for remark in history.remarks]
    return [
        *table(rows, left=(0, 1, len(names) + 3, len(names) + 4)),
        *([""] if notes else []),
        *notes,
    ]


def figure(entry: Entry, name: str) -> str:
    if name not in entry.accuracy:
        return NO_FIGURE
    return percent(entry.accuracy[name]) + ("*" if name in entry.changed else "")


def what_changed(entry: Entry) -> str:
    return ", ".join(sorted({what for each in entry.changed.values() for what in each}))


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    entry: Entry


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    ticks: list[tuple[float, int]]  # a height, and its percentage


def _chart(history: History, name: str) -> Chart:
    shown = [(n, each) for n, each in enumerate(history.entries) if name in each.accuracy]
    shares = [each.accuracy[name] for _, each in shown]
    low = min(90, math.floor(min(shares) * 10) * 10)
    high = max(low + 10, math.ceil(max(shares) * 10) * 10)
    step = (_RIGHT - _LEFT) / max(1, len(history.entries) - 1)

    def height(percentage: float) -> float:
        return round(_BOTTOM - (percentage - low) / (high - low) * (_BOTTOM - _TOP), 1)

    return Chart(
        [Point(round(_LEFT + n * step, 1), height(e.accuracy[name] * 100), e) for n, e in shown],
        [(height(tick), tick) for tick in (low, (low + high) // 2, high)],
    )


def render_history(history: History) -> str:
    from gate.reports.page.render import render_page

    return render_page(
        "history",
        history=history,
        charts={name: _chart(history, name) for name in history.fields},
        figure=figure,
        what_changed=what_changed,
        legend=_LEGEND,
    )
