"""The files that a result can be written as. Each renderer is imported only when asked for."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path

from gate.core.errors import GateError
from gate.core.result import Result
from gate.runtime.disk import write_atomic

RENDERERS = {
    "markdown": "gate.reports.markdown:render_markdown",
    "html": "gate.reports.page.render:render_html",
    "junit": "gate.reports.junit:render_junit",
    "json": "gate.formats.results:format_result",
}


def write_reports(result: Result, paths: Mapping[str, Path]) -> None:
    """Write each kind of report to its path. One that fails does not keep back the others."""
    problems = []
    for kind, path in paths.items():
        try:
            write_atomic(path, pkgutil.resolve_name(RENDERERS[kind])(result))
        except GateError as error:
            problems += error.problems
    if problems:
        raise GateError.of(problems)
