"""What this process is given: its environment variables and its cores."""

import contextlib
import math
import os
from pathlib import Path

_TOKEN_NAMES = ("GITHUB_TOKEN", "GH_TOKEN", "INPUT_GITHUB-TOKEN", "INPUT_GITHUB_TOKEN")
# Through these files a child could set the step's outputs or the next steps' environment.
_RUNNER_FILES = ("OUTPUT", "ENV", "PATH", "STATE", "STEP_SUMMARY")
# A container's CPU quota and its period, under cgroups v2 and v1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
_SHORTEST_TOKEN = 8


def without_github() -> dict[str, str]:
    """This process's environment, less GitHub's credentials under any name."""
    values = (os.environ.get(name, "") for name in _TOKEN_NAMES)
    tokens = [value for value in values if len(value) >= _SHORTEST_TOKEN]
    hidden = {*_TOKEN_NAMES, *(f"GITHUB_{name}" for name in _RUNNER_FILES)}
    return {
        name: value
        for name, value in os.environ.items()
        if name not in hidden
        and not name.startswith("ACTIONS_")
        and not any(token in value for token in tokens)
    }


def usable_cores(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """How many cores this process may use. In a container that can be fewer than the host has."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with contextlib.suppress(OSError, ValueError):  # no such file, or the quota "max"
            text = " ".join((cgroups / name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores
