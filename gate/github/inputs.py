"""The Action's inputs."""

import glob
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import cast, get_args

from gate.core.errors import GateError
from gate.github.comment import Mode


@dataclass(frozen=True)
class Inputs:
    config: Path = Path("thresholds.yaml")
    outputs: tuple[Path, ...] = ()
    grades: tuple[Path, ...] = ()
    shard: str = ""
    token: str = field(default="", repr=False)
    comment: Mode = "always"
    fail_on_regression: bool = True
    name: str = ""


def read_inputs(environment: Mapping[str, str]) -> tuple[Inputs, GateError | None]:
    """The inputs, and the first error in them.

    Those that can be read are kept beside the error, so that it can still be published.
    """
    errors: list[GateError] = []

    def text(name: str) -> str:
        variable = f"INPUT_{name.upper()}"  # a shell drops the names that hold a hyphen
        return environment.get(variable, environment.get(variable.replace("-", "_"), "")).strip()

    def choice(name: str, *choices: str) -> str:
        value = text(name).lower() or choices[0]
        if value in choices:
            return value
        errors.append(GateError(f'the input `{name}` is "{value}". Use {" or ".join(choices)}.'))
        return choices[0]

    inputs = Inputs(
        config=Path(text("config") or Inputs.config),
        outputs=_paths(_in_container(text("outputs"), environment)),
        grades=_paths(_in_container(text("grades"), environment)),
        shard=text("shard"),
        token=text("github-token"),
        comment=cast(Mode, choice("comment", *get_args(Mode))),
        fail_on_regression=choice("fail-on-regression", "true", "false") == "true",
        name=text("name")[:100],
    )
    return inputs, errors[0] if errors else None


def _in_container(listing: str, environment: Mapping[str, str]) -> str:
    """A list of paths, with the runner's own folders renamed as the container sees them.

    The runner does that itself only at the very start of an input.
    """
    work = PurePosixPath(environment.get("RUNNER_WORKSPACE", ""))
    if not work.is_absolute() or Path(work).exists():
        return listing
    mounts = {work / work.name: "GITHUB_WORKSPACE", work.parent / "_temp": "RUNNER_TEMP"}
    for outside, variable in mounts.items():
        if inside := environment.get(variable):
            listing = re.sub(rf"(?<![^\s,]){re.escape(str(outside))}(?=/)", inside, listing)
    return listing


def _paths(listing: str) -> tuple[Path, ...]:
    """The files of a list that has a path or pattern on each line.

    A line that names no file is split at spaces and commas.
    """
    names = []
    for line in filter(None, map(str.strip, listing.splitlines())):
        patterns = [line] if _matches(line) else line.replace(",", " ").split()
        for pattern in patterns:
            names += _matches(pattern) or [pattern]  # a missing file is reported when it is read
    return tuple(map(Path, names))


def _matches(pattern: str) -> list[str]:
    return [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))
