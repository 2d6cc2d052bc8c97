"""A comparison for a terminal, as Markdown and as a page."""

from dataclasses import replace
from pathlib import Path

from gate.core.comparison import Comparison
from gate.core.result import FieldResult
from gate.reports.escape import EmailMask, code_span, one_line
from gate.reports.markdown import prose
from gate.reports.page.model import System, case_views
from gate.reports.page.render import render_page
from gate.reports.page.scans import scans
from gate.reports.terminal import as_lines, table
from gate.reports.view.comparison import LEGEND, Table, headline, tables


def render_terminal(comparison: Comparison) -> str:
    lines = [headline(comparison), LEGEND]
    for each in tables(comparison, most_suspects=10):
        rows = [list(map(one_line, row)) for row in (each.head, *each.rows)]
        lines += ["", each.title, *filter(None, [each.caption])]
        lines += [f"  {line}" for line in table(rows, left=range(each.texts))]
    warnings = [f"warning: {text}" for text in comparison.warnings]
    return as_lines([*lines, *([""] if warnings else []), *warnings])


def render_markdown(comparison: Comparison) -> str:
    mask = EmailMask(comparison.mask_emails)
    blocks = [f"## {headline(comparison)}", LEGEND]
    blocks += [f"**Warning:** {prose(mask(text))}" for text in comparison.warnings]
    for each in tables(comparison, most_suspects=20):
        title = code_span(each.title) if each.is_field else each.title
        blocks += [f"### {title}", each.caption, _markdown_table(each, mask)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_table(each: Table, mask: EmailMask) -> str:
    rule = ["---" if n < each.texts else "--:" for n in range(len(each.head))]
    rows = [
        [*(code_span(mask(text), in_table=True) for text in row[: each.texts]), *row[each.texts :]]
        for row in each.rows
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (each.head, rule, *rows))


def render_html(comparison: Comparison) -> str:
    def with_suspects(name: str, field: FieldResult) -> FieldResult:
        ids = [each.id for each in comparison.suspect_labels if each.field == name]
        return replace(field, suspect_labels=ids)

    systems = [
        System(run.evaluation, {n: with_suspects(n, f) for n, f in run.fields.items()}, run.name)
        for run in comparison.runs
    ]
    views = case_views(systems, comparison.checks, {})
    return render_page(
        "comparison",
        comparison=comparison,
        headline=headline(comparison),
        legend=LEGEND,
        tables=tables(comparison, most_suspects=500),
        model={
            "systems": [system.name for system in systems],
            "cases": views,
            "scans": scans(
                views, systems[0].runs.cases, Path(comparison.config).parent, comparison.private
            ),
            "causes": {},
        },
    )
