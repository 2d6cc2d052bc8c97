"""A comparison for a terminal, as Markdown and as a page."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gate.core.comparison import Comparison
from gate.core.result import FieldResult
from gate.reports.escape import MarkdownEscaper, code_span, one_line
from gate.reports.page.model import System, case_views
from gate.reports.page.render import render_page
from gate.reports.page.scans import scans
from gate.reports.terminal import paragraphs, safe_text, table
from gate.reports.view.comparison import LEGEND, Table, headline, tables


def render_terminal(comparison: Comparison) -> str:
    lines = paragraphs(
        [headline(comparison), LEGEND],
        *map(_terminal_table, tables(comparison, most_suspects=10)),
        [f"warning: {text}" for text in comparison.warnings],
    )
    return safe_text(lines)


def render_markdown(comparison: Comparison) -> str:
    escaper = MarkdownEscaper(comparison.mask_emails)
    blocks = [f"## {headline(comparison)}", LEGEND]
    blocks += [f"**Warning:** {escaper.prose(text)}" for text in comparison.warnings]
    for shown in tables(comparison, most_suspects=20):
        title = code_span(shown.title) if shown.is_field else shown.title
        blocks += [f"### {title}", shown.caption, _markdown_table(shown, escaper)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def render_html(comparison: Comparison) -> str:
    systems = [
        System(run.evaluation, _with_suspect_labels(run.fields, comparison), run.name)
        for run in comparison.runs
    ]
    views = case_views(systems, comparison.checks, {})
    root = Path(comparison.config).parent
    return render_page(
        "comparison",
        comparison=comparison,
        headline=headline(comparison),
        legend=LEGEND,
        tables=tables(comparison, most_suspects=500),
        model={
            "systems": [system.name for system in systems],
            "cases": views,
            "scans": scans(views, systems[0].runs.cases, root, comparison.private),
            "causes": {},
        },
    )


def _terminal_table(shown: Table) -> list[str]:
    lines = [shown.title, shown.caption] if shown.caption else [shown.title]
    rows = [list(map(one_line, row)) for row in (shown.head, *shown.rows)]
    return lines + [f"  {line}" for line in table(rows, left=range(shown.text_columns))]


def _markdown_table(shown: Table, escaper: MarkdownEscaper) -> str:
    texts = shown.text_columns
    rule = ["---" if n < texts else "--:" for n in range(len(shown.head))]
    rows = [
        [*(escaper.cell(text, 300) for text in row[:texts]), *row[texts:]] for row in shown.rows
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (shown.head, rule, *rows))


def _with_suspect_labels(
    fields: Mapping[str, FieldResult], comparison: Comparison
) -> dict[str, FieldResult]:
    """One run's fields, with the labels that all the runs together put in doubt."""
    suspects = comparison.suspect_labels
    return {
        name: replace(field, suspect_labels=[each.id for each in suspects if each.field == name])
        for name, field in fields.items()
    }
