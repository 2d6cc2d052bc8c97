"""What the runner says about this run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gate.errors import GateError
from gate.files.disk import read_text

_COMMENTING_EVENTS = ("pull_request", "pull_request_target")


@dataclass(frozen=True)
class Event:
    name: str
    commit: str | None
    pull_number: int | None = None


def read_event(environment: Mapping[str, str]) -> Event:
    name = environment.get("GITHUB_EVENT_NAME", "")
    if name not in _COMMENTING_EVENTS:
        return Event(name, environment.get("GITHUB_SHA"))
    path = Path(environment.get("GITHUB_EVENT_PATH", ""))
    try:
        pull = json.loads(read_text(path))["pull_request"]
        return Event(name, pull["head"]["sha"], int(pull["number"]))
    except (KeyError, TypeError, ValueError):
        raise GateError(f"is not a {name} event. Check GITHUB_EVENT_PATH.", path) from None
