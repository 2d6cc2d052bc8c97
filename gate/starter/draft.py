"""The thresholds file and the workflow that `gate init` writes."""

import os
import re
import textwrap
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path, PurePath
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from gate.evaluate.gate import DEFAULT_CONFIG
from gate.reports.escape import one_line
from gate.runtime.disk import checkout_top, read_bytes, write_atomic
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
    """A workflow that runs `install` in `folder`, then the system or a step for `outputs`."""
    suffixes = [re.sub(r"[^\w.]", "", PurePath(file).suffix) for file in outputs]
    files = [f"outputs-{n}{suffix}" for n, suffix in enumerate(suffixes, 1)]
    if len(files) == 1:
        files = [f"outputs{suffixes[0]}"]
    values = {"config": config, "install": install, "outputs": files, "folder": folder}
    return _render("workflow.yml.j2", name=name, suffix=name and f"-{name}", **values)


_INSTALLS = {
    "requirements.txt": "pip install -r requirements.txt",
    "pyproject.toml": "pip install .",
}


def write_workflow(config: Path, outputs: Sequence[Path]) -> str:
    """Write the workflow beside those of other gates, and return what to tell the user."""
    top = checkout_top(Path.cwd())
    from_top = Path(os.path.relpath(config, top))
    first = name = _name(from_top)
    number = 1
    while (path := _path(top, name)).exists():
        if from_top in _configs_in(path):
            return f"Left {path} as it is."
        number += 1
        name = f"{first}-{number}".lstrip("-")
    installs = (
        (command, folder.as_posix())
        for folder in from_top.parents
        for file, command in _INSTALLS.items()
        if (top / folder / file).exists()
    )
    install, folder = next(installs, ("", "."))
    files = [file.name for file in outputs]
    write_atomic(path, draft_workflow(from_top.as_posix(), install, files, name, folder))
    if own_repository() == UNKNOWN_REPOSITORY:
        return f"Wrote {path}. In it, replace OWNER with the account that hosts Fieldgate."
    return f"Wrote {path}."


def _name(config: Path) -> str:
    """`services-billing` for services/billing/thresholds.yaml, in what a job's id may hold."""
    telling = config.parent if config.stem == DEFAULT_CONFIG.stem else config.with_suffix("")
    return "-".join(re.findall("[a-z0-9]+", telling.as_posix().lower()))[-60:].lstrip("-")


def _path(top: Path, name: str) -> Path:
    file = f"fieldgate-{name}.yml" if name else "fieldgate.yml"
    return Path(os.path.relpath(top / ".github/workflows" / file))


def _configs_in(workflow: Path) -> list[Path]:
    """The thresholds files that a workflow gates."""
    try:
        jobs = yaml.safe_load(read_bytes(workflow))["jobs"].values()
        inputs = [step.get("with", {}) for job in jobs for step in job.get("steps", ())]
        return [Path(each["config"]) for each in inputs if "config" in each] or [DEFAULT_CONFIG]
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        return [DEFAULT_CONFIG]
