"""Whether a gate's cases are private, and whether this command's output is published."""

import os
from pathlib import Path

from gate.config.load import parse_thresholds
from gate.config.schema import Config
from gate.core.errors import GateError
from gate.runtime.disk import read_text
from gate.runtime.git import is_kept_out_of_git


def is_private(config: Config, path: Path) -> bool:
    """The setting `private`, or else whether the team keeps the eval set out of git."""
    if config.private is not None:
        return config.private
    in_action = "GITHUB_ACTIONS" in os.environ
    return is_kept_out_of_git(path.parent / config.eval_set, path.parent, must_be_tracked=in_action)


def is_private_gate(path: Path) -> bool:
    """The same for a thresholds file. One that is not valid has led to no case."""
    try:
        return is_private(parse_thresholds(read_text(path), path)[0], path)
    except GateError:
        return False
