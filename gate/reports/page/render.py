"""The pages of a check, a comparison and a history."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from gate.core.result import Result
from gate.core.values import digest, shorten
from gate.reports.page import assets, charts
from gate.reports.page.model import Cell, System, case_views
from gate.reports.page.scans import scans
from gate.reports.private import is_withheld
from gate.reports.templating import templates
from gate.reports.view.cases import Group, failures
from gate.reports.view.figures import field_rows

_CODE = Markup("<code>{}</code>")


def link(show: str = "all", **filters: object) -> str:
    """The address of the table of cases under these filters."""
    return "#" + urlencode({**filters, "show": show}, errors="replace")


def render_html(result: Result) -> str:
    failed = {name: failures(result, name) for name in result.fields}
    groups = {name: each.groups for name, each in failed.items()}
    causes = {name: [group.ids for group in own] for name, own in groups.items()}
    is_whole = not is_withheld(result)
    system = System(result.runs, result.fields, "", result.reruns, result.controls, is_whole)
    views = case_views([system], result.checks, causes)
    columns: dict[str, list[Cell]] = defaultdict(list)
    for view in views:
        for cell in view["cells"]:
            columns[cell["field"]].append(cell)
    return render_page(
        "report",
        result=result,
        rows=field_rows(result),
        failed=failed,
        worsened=sum("worsened" in cell["states"] for own in columns.values() for cell in own),
        matrices={name: charts.matrix(columns[name]) for name in result.fields},
        histograms={name: charts.histogram(columns[name]) for name in result.fields},
        model={
            "id": digest([result.eval_set_sha256, result.commit, views]),
            "pin": result.eval_set_sha256,
            "systems": [],
            "cases": views,
            "scans": scans(views, result.runs.cases, Path(result.config).parent, result.private),
            "causes": {name: [group.worded() for group in own] for name, own in groups.items()},
        },
    )


def render_page(name: str, **context: Any) -> str:
    template = _TEMPLATES.get_template(f"page/{name}.html.j2")
    return template.render(context, assets=assets, link=link)


def _with_code(sentence: object) -> Markup:
    """Fieldgate's sentences have names in backticks."""
    parts = re.split("`([^`]+)`", str(sentence))
    return Markup().join(_CODE.format(part) if n % 2 else part for n, part in enumerate(parts))


def _worded(group: Group) -> Markup:
    return Markup(group.words).format(*(_CODE.format(_name(n)) for n in group.names))


def _name(text: str) -> str:
    """Long names wrap, since two may differ only at the end. Only a runaway answer is cut."""
    return shorten(text, 300)


_TEMPLATES = templates(with_code=_with_code, worded=_worded, name=_name)
