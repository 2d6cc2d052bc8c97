"""What the runner says about this run."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gate.core.errors import GateError
from gate.core.result import Result, warning
from gate.reports.view.advice import Artifact
from gate.runtime.disk import read_text

_FORK = (
    "A fork's pull request gets no secrets. If a key is what is missing, a maintainer can review "
    "the change and push it to a branch of this repository."
)
_DEPENDABOT = (
    "Dependabot's runs get none of the Actions secrets. If a key is what is missing, add it under "
    "the same name as a Dependabot secret."
)


@dataclass(frozen=True)
class Event:
    """The event that started a workflow. `commit` is the one that it is about."""

    name: str
    commit: str | None
    pull_number: int | None = None
    base_sha: str | None = None  # set on the events that the base guard covers
    action: str = ""
    label: str = ""  # the one just added
    time: str = ""
    head: str = ""  # `owner:branch`, on workflow_run
    head_repository: str = ""
    head_branch: str = ""
    is_fork: bool = False
    run_id: str = ""  # of the run that has ended, on workflow_run

    @property
    def is_about_a_label(self) -> bool:
        return self.action in ("labeled", "unlabeled")

    @property
    def gets_comment(self) -> bool:
        return self.name in ("pull_request", "pull_request_target")


def read_event(environment: Mapping[str, str]) -> Event:
    """This run's event. Only a pull request's or a merge group's payload is read."""
    name = environment.get("GITHUB_EVENT_NAME", "")
    plain = Event(name, environment.get("GITHUB_SHA"))
    if not (plain.gets_comment or name == "merge_group"):
        return plain
    return _read_payload(environment, name)


def read_workflow_run(environment: Mapping[str, str]) -> Event:
    """As `read_event`, but a workflow_run event is about the run that has ended."""
    if environment.get("GITHUB_EVENT_NAME") != "workflow_run":
        return read_event(environment)
    return _read_payload(environment, "workflow_run")


def artifact_name(kind: str, name: str, shard: str = "") -> str:
    """The name under which the Action uploads a gate's reports or grades."""
    parts = ("fieldgate", kind, name, shard.replace("/", "-of-"))
    return re.sub(r"[^\w-]", "_", "-".join(filter(None, parts)))


def report_artifact(name: str) -> Artifact | None:
    """Where a gate's reports can be downloaded, if they were made in a workflow."""
    run_id = os.environ.get("GITHUB_RUN_ID", "")
    if os.environ.get("GITHUB_EVENT_NAME") == "workflow_run":
        run_id = read_workflow_run(os.environ).run_id
    repository = os.environ.get("GITHUB_REPOSITORY", "")
    return Artifact(repository, run_id, artifact_name("report", name)) if run_id else None


def with_advice(result: Result, event: Event) -> Result:
    """The result, with a warning if it is an error in a run that gets no secrets.

    The team's code reports a missing key in its own words, so any error gets the warning.
    """
    if result.verdict != "error":
        return result
    if event.name == "pull_request" and event.is_fork:
        return replace(result, findings=[*result.findings, warning(_FORK)])
    if os.environ.get("GITHUB_ACTOR") == "dependabot[bot]":
        return replace(result, findings=[*result.findings, warning(_DEPENDABOT)])
    return result


def _read_payload(environment: Mapping[str, str], name: str) -> Event:
    path = Path(environment.get("GITHUB_EVENT_PATH", ""))
    try:
        return _parse_payload(name, json.loads(read_text(path)))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise GateError(f"is not a {name} event. Check GITHUB_EVENT_PATH.", path) from None


def _parse_payload(name: str, payload: dict[str, Any]) -> Event:
    if name == "workflow_run":
        run = payload[name]
        owner = run["head_repository"]["full_name"].partition("/")[0]
        head = f"{owner}:{run['head_branch']}"
        return Event(name, run["head_sha"], head=head, run_id=str(run.get("id", "")))
    if name == "merge_group":
        group = payload[name]
        queued = re.search(r"/pr-(\d+)-[^/]*$", group["head_ref"])
        return Event(name, group["head_sha"], int(queued[1]) if queued else None, group["base_sha"])
    pull = payload["pull_request"]
    head, base = ((pull[side].get("repo") or {}).get("full_name", "") for side in ("head", "base"))
    return Event(
        name,
        pull["head"]["sha"],
        int(pull["number"]),
        pull["base"]["sha"],
        action=payload.get("action", ""),
        label=payload.get("label", {}).get("name", ""),
        time=pull.get("updated_at", ""),
        head_repository=head,
        head_branch=pull["head"].get("ref", ""),
        is_fork=head != base,
    )
