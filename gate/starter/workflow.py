"""Placing a gate's workflow at the repository's top, beside those of other gates."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from gate.runtime.disk import checkout_top, read_bytes, write_atomic
from gate.stages.check import DEFAULT_CONFIG
from gate.starter import draft

_INSTALLS = {
    "requirements.txt": "pip install -r requirements.txt",
    "pyproject.toml": "pip install .",
}


def write_workflow(config: Path, outputs: Sequence[Path]) -> str:
    """Returns what to tell the user."""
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
    write_atomic(path, draft.draft_workflow(from_top.as_posix(), install, files, name, folder))
    if draft.own_repository() == draft.UNKNOWN_REPOSITORY:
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
