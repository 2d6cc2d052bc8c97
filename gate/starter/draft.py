"""The thresholds file and the workflow that `gate init` writes."""

import json
import os
import re
import textwrap
from collections.abc import Collection, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from gate import __version__
from gate.core.errors import GateError
from gate.core.values import to_json
from gate.evaluate.gate import DEFAULT_CONFIG
from gate.reports.escape import one_line
from gate.runtime.disk import checkout_top, read_bytes, write_atomic
from gate.starter.plan import Plan

UNKNOWN_REPOSITORY = "OWNER/fieldgate"
_NODE_FILE = re.compile(r"\.(?:[cm]?[jt]s|[jt]sx)$")
_INSTALLS = {
    "requirements.txt": "pip install -r requirements.txt",
    "pyproject.toml": "pip install .",
}
_NODE_INSTALLS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "npm install --global corepack && corepack pnpm install --frozen-lockfile",
    "yarn.lock": "npm install --global corepack && corepack yarn install --frozen-lockfile",
    "bun.lock": "npx --yes bun install --frozen-lockfile",
}
_NODE_VERSION_FILES = (".nvmrc", ".node-version")


def system_for(function: str, folder: Path) -> dict[str, str]:
    """The `system` that calls a function, for a thresholds file in `folder`."""
    if _NODE_FILE.search(function):
        raise GateError(f"--system names no function. Write {function}:extract, or :default.")
    file, _, name = function.rpartition(":")
    if not _NODE_FILE.search(file):
        return {"python": function}
    return {"node": f"{Path(os.path.relpath(file, folder)).as_posix()}:{name}"}


def draft_thresholds(eval_set: str, encoding: str, system: dict[str, str], plan: Plan) -> str:
    """The text of a first thresholds file."""
    return _render(
        "thresholds.yaml.j2", eval_set=eval_set, encoding=encoding, system=system, plan=plan
    )


def draft_workflow(
    config: str,
    install: str,
    outputs: Sequence[str],
    name: str = "",
    folder: str = ".",
    node: dict[str, str] | None = None,
) -> str:
    """A workflow that runs `install` in `folder`, then the system or a step for `outputs`.

    It sets up Python, or Node if `node` holds the inputs for that.
    """
    endings = [re.sub(r"[^\w.]", "", PurePath(file).suffix) for file in outputs]
    files = [f"outputs-{n}{ending}" for n, ending in enumerate(endings, 1)]
    if len(files) == 1:
        files = [f"outputs{endings[0]}"]
    values = {"config": config, "install": install, "outputs": files, "folder": folder}
    suffix = f"-{name}" if name else ""
    return _render("workflow.yml.j2", name=name, suffix=suffix, node=node, **values)


def write_workflow(config: Path, outputs: Sequence[Path], system: dict[str, str]) -> str:
    """Write the workflow beside those of other gates, and return what to tell the user."""
    top = checkout_top(Path.cwd())
    from_top = Path(os.path.relpath(config, top))
    first_name = name = _workflow_name(from_top)
    number = 1
    while (path := _workflow_path(top, name)).exists():
        if from_top in _configs_in(path):
            return f"Left {path} as it is."
        number += 1
        name = f"{first_name}-{number}".lstrip("-")
    if "node" in system:
        script = config.parent / system["node"].rpartition(":")[0]
        setup = _node_setup(Path(os.path.relpath(script, top)), top)
    else:
        setup = _python_setup(from_top, top)
    files = ["folder" if output.is_dir() else output.name for output in outputs]
    text = draft_workflow(from_top.as_posix(), setup.install, files, name, setup.folder, setup.node)
    write_atomic(path, text)
    repository, _ = installed_from()
    if repository == UNKNOWN_REPOSITORY:
        return f"Wrote {path}. In it, replace OWNER with the account that hosts Fieldgate."
    return f"Wrote {path}."


def installed_from() -> tuple[str, str]:
    """The GitHub repository of this copy, and its commit or else the tag of its version."""
    try:
        record = metadata.distribution("fieldgate").read_text("direct_url.json")  # PEP 610
    except metadata.PackageNotFoundError:
        record = None
    origin = json.loads(record or "{}")
    url = origin.get("url", "")
    repository = re.search(r"[/@]github\.com/([\w-]+/[\w.-]+?)(?:\.git)?(?:/|$)", url)
    archived = re.search(r"/archive/([0-9a-f]{40})\.", url)
    commit = archived[1] if archived else origin.get("vcs_info", {}).get("commit_id")
    return repository[1] if repository else UNKNOWN_REPOSITORY, commit or f"v{__version__}"


def inline(value: Any) -> str:
    """A value as YAML on one line."""
    text = yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**6
    )
    return text.strip()[1:-1]


class _Setup(NamedTuple):
    """How a workflow installs the system."""

    install: str = ""  # a command
    folder: str = "."  # where it runs
    node: dict[str, str] | None = None  # the inputs of the action that sets up Node


def _python_setup(config: Path, top: Path) -> _Setup:
    manifest = _nearest(_INSTALLS, config, top)
    return _Setup(_INSTALLS[manifest.name], manifest.parent.as_posix()) if manifest else _Setup()


def _node_setup(script: Path, top: Path) -> _Setup:
    version = _nearest(_NODE_VERSION_FILES, script, top)
    node = {"node-version-file": version.as_posix()} if version else {"node-version": "lts/*"}
    # A workspace has a manifest in each package, and one lock file above them.
    manifest = _nearest(_NODE_INSTALLS, script, top) or _nearest(["package.json"], script, top)
    if not manifest:
        return _Setup(node=node)
    install = _NODE_INSTALLS.get(manifest.name, "npm install")
    return _Setup(install, manifest.parent.as_posix(), node)


def _nearest(names: Collection[str], file: Path, top: Path) -> Path | None:
    """The first file of these names beside `file` or above it. Both paths are from `top`."""
    paths = (folder / name for folder in file.parents for name in names)
    return next((path for path in paths if (top / path).exists()), None)


def _workflow_name(config: Path) -> str:
    """A name fit for a job's id: `services-billing` for services/billing/thresholds.yaml."""
    distinctive = config.parent if config.stem == DEFAULT_CONFIG.stem else config.with_suffix("")
    return "-".join(re.findall("[a-z0-9]+", distinctive.as_posix().lower()))[-60:].lstrip("-")


def _workflow_path(top: Path, name: str) -> Path:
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


@cache
def _templates() -> Environment:
    # Other delimiters, since workflows use {{ }} themselves.
    environment = Environment(
        loader=PackageLoader("gate.starter"),
        undefined=StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(inline=inline, one_line=one_line, comment=_comment, quoted=to_json)
    return environment


def _render(template: str, **values: Any) -> str:
    repository, revision = installed_from()
    return (
        _templates().get_template(template).render(values, repository=repository, revision=revision)
    )


def _comment(text: str) -> str:
    """The text of a comment above a field, wrapped."""
    return "\n  # ".join(textwrap.wrap(one_line(text), 90))
