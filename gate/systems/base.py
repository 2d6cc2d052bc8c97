"""What every way of calling a system provides."""

import os
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

_TOKEN_NAMES = ("GITHUB_TOKEN", "GH_TOKEN", "INPUT_GITHUB-TOKEN")
# Through these files a child could set the step's outputs or the next steps' environment.
_RUNNER_FILES = ("OUTPUT", "ENV", "PATH", "STATE", "STEP_SUMMARY")


class Reply(NamedTuple):
    output: Any
    cost: float | None = None


class CallFailed(Exception):
    """One case got no answer. The run goes on."""


class Caller(ABC):
    """One lane to the system: it carries one call at a time, and is given only the input."""

    async def prepare(self) -> None:  # noqa: B027 (most callers have nothing to do)
        """Start-up work, which counts toward neither the time-out nor the latency."""

    @abstractmethod
    async def call(self, case_input: Any) -> Reply:
        """When cancelled, it must leave nothing running."""

    async def close(self) -> None:  # noqa: B027
        """Release what `prepare` started."""


def system_environment() -> dict[str, str]:
    """This process's environment, less GitHub's credentials under any name."""
    tokens = [token for name in _TOKEN_NAMES if len(token := os.environ.get(name, "")) >= 8]
    hidden = {*_TOKEN_NAMES, *(f"GITHUB_{name}" for name in _RUNNER_FILES)}
    return {
        name: value
        for name, value in os.environ.items()
        if name not in hidden
        and not name.startswith("ACTIONS_")
        and not any(token in value for token in tokens)
    }
