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
from gate.reports.templating import TEMPLATES
from gate.reports.view.cases import Group, failures
from gate.reports.view.figures import field_rows

_CODE = Markup("<code>{}</code>")


def render_html(result: Result) -> str:
    """The page of a check."""
    failed = {name: failures(result, name) for name in result.fields}
    causes = {name: [group.ids for group in failed[name].groups] for name in failed}
    system = System(
        result.runs,
        result.fields,
        reruns=result.reruns,
        controls=result.controls,
        takes_corrections=not is_withheld(result),
    )
    views = case_views([system], result.checks, causes)
    cells = [cell for view in views for cell in view["cells"]]
    columns: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        columns[cell["field"]].append(cell)
    return render_page(
        "report",
        result=result,
        rows=field_rows(result),
        failed=failed,
        worsened=sum("worsened" in cell["states"] for cell in cells),
        matrices={name: charts.matrix(columns[name]) for name in result.fields},
        histograms={name: charts.histogram(columns[name]) for name in result.fields},
        model={
            "id": digest([result.eval_set_sha256, result.commit, views]),
            "pin": result.eval_set_sha256,
            "systems": [],
            "cases": views,
            "scans": scans(views, result.runs.cases, Path(result.config).parent, result.private),
            "causes": {
                name: [group.describe() for group in failed[name].groups] for name in failed
            },
        },
    )


def render_page(name: str, **context: Any) -> str:
    """The page that a template in templates/page/ makes of this context."""
    template = TEMPLATES.get_template(f"page/{name}.html.j2")
    return template.render(
        context, assets=assets, link=_link, with_code=_with_code, cause=_cause, shortened=_shortened
    )


def _link(show: str = "all", **filters: object) -> str:
    """The address of the table of cases under these filters."""
    return "#" + urlencode({**filters, "show": show}, errors="replace")


def _with_code(sentence: object) -> Markup:
    """One of Fieldgate's sentences, with what it has in backticks as code."""
    parts = re.split("`([^`]+)`", str(sentence))
    return Markup().join(_CODE.format(part) if n % 2 else part for n, part in enumerate(parts))


def _cause(group: Group) -> Markup:
    return Markup(group.wording).format(*(_CODE.format(_shortened(name)) for name in group.names))


def _shortened(text: str) -> str:
    """The name of a class or tag, cut only if it is very long: two may differ only at the end."""
    return shorten(text, 300)
