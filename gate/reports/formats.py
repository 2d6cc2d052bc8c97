"""The files that a result can be written as. Each renderer is imported only when asked for."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path

from gate.data import Result
from gate.files.disk import write_atomic

RENDERERS = {
    "markdown": "gate.reports.markdown:render_markdown",
    "html": "gate.reports.html:render_html",
    "junit": "gate.reports.junit:render_junit",
    "json": "gate.files.results:format_result",
}


def write_reports(result: Result, paths: Mapping[str, Path]) -> None:
    for kind, path in paths.items():
        write_atomic(path, pkgutil.resolve_name(RENDERERS[kind])(result))
