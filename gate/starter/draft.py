"""The files that `gate init` writes."""

import re
import textwrap
from collections.abc import Sequence
from importlib import metadata
from pathlib import PurePath
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from gate.reports.escape import one_line
from gate.starter.plan import Plan

UNKNOWN_REPOSITORY = "OWNER/fieldgate"


def own_repository() -> str:
    """Where this copy was installed from, if that was GitHub."""
    try:
        origin = metadata.distribution("fieldgate").read_text("direct_url.json") or ""
    except metadata.PackageNotFoundError:
        origin = ""
    found = re.search(r'github\.com/([\w-]+/[\w.-]+?)(?:\.git)?"', origin)
    return found[1] if found else UNKNOWN_REPOSITORY


def _inline(value: Any) -> str:
    text = yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**6
    )
    return text.strip()[1:-1]


def _comment(text: str) -> str:
    """The text of a comment above a field, wrapped."""
    return "\n  # ".join(textwrap.wrap(one_line(text), 90))


def _render(template: str, **values: Any) -> str:
    # Other delimiters, since workflows use {{ }} themselves.
    environment = Environment(
        loader=PackageLoader("gate.starter"),
        undefined=StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"inline": _inline, "one_line": one_line, "comment": _comment}
    return environment.get_template(template).render(repository=own_repository(), **values)


def draft_thresholds(eval_set: str, encoding: str, function: str | None, plan: Plan) -> str:
    values = {"eval_set": eval_set, "encoding": encoding, "function": function}
    return _render("thresholds.yaml.j2", plan=plan, **values)


def draft_workflow(
    config: str, install: str, outputs: Sequence[str], name: str = "", folder: str = "."
) -> str:
    """After `install` in `folder`, the workflow runs the system, or a step that writes files
    like the recorded `outputs`."""
    suffixes = [re.sub(r"[^\w.]", "", PurePath(file).suffix) for file in outputs]
    files = [f"outputs-{n}{suffix}" for n, suffix in enumerate(suffixes, 1)]
    if len(files) == 1:
        files = [f"outputs{suffixes[0]}"]
    values = {"config": config, "install": install, "outputs": files, "folder": folder}
    return _render("workflow.yml.j2", name=name, suffix=name and f"-{name}", **values)
