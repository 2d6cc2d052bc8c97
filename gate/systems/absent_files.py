"""Patterns for the files that a system would have read, had they been there.

A pattern is `?` and a path from the folder of the thresholds file, with each name as its hash: a
system may look for a file that is named after a case's text, which must stay out of a stamp. For a
folder that was listed, the last step is `!` and the names that it held, and matches any other name.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from gate.core.values import digest

# What the gate writes can have any name, so it is known by its content.
_GATE_FILE = re.compile(
    rb"""
      \A\{"id":\ .*"system_hash":\ "                                # outputs
    | \A\{"format":\ ?\d+(?:\}\r?\n|,\ ?"(?:shard|verdict|version)":)  # lock, grades, JSON reports
    | <title>Fieldgate\ | <sub>Fieldgate | <testsuites\ [^>]*name="fieldgate"
    | \A\#\#\ [\d,]+\ runs\ compared\ on
    | \A\xef\xbb\xbf"(?:checked","id|id","field)","input",          # sheets
    """,
    re.VERBOSE,
)
_BYTES_SEARCHED = 4 * 2**20


def file_pattern(name: str) -> str:
    """The pattern that matches this path alone."""
    return "?" + "/".join(_steps(name))


def listing_pattern(folder: str, root: Path) -> str:
    """The pattern that matches whatever is added to a folder from now on."""
    others = "!" + ",".join(sorted(_names_by_hash(root / folder)))
    return "?" + "/".join([*_steps(folder), others])


def matching_paths(patterns: Iterable[str], root: Path) -> Iterator[Path]:
    """The files and folders that the patterns match now."""
    names_in = cache(_names_by_hash)

    def follow(step: str, folder: Path) -> list[Path]:
        if step == "..":
            return [folder.parent]
        names = names_in(folder)
        if step.startswith("!"):
            return [folder / names[hashed] for hashed in names.keys() - step[1:].split(",")]
        return [folder / names[step]] if step in names else []

    for pattern in patterns:
        paths = [root]
        for step in pattern.removeprefix("?").split("/"):
            paths = [path for folder in paths for path in follow(step, folder)]
        yield from paths


def is_written_by_gate(path: Path) -> bool:
    """Whether a file holds the gate's outputs, grades or lock, or one of its reports or sheets."""
    try:
        with path.open("rb") as file:
            return bool(_GATE_FILE.search(file.read(_BYTES_SEARCHED)))
    except OSError:
        return False


def _steps(name: str) -> list[str]:
    return [part if part == ".." else _hash(part) for part in PurePosixPath(name).parts]


def _names_by_hash(folder: Path) -> dict[str, str]:
    try:
        return {_hash(name): name for name in os.listdir(folder)}
    except OSError:
        return {}


def _hash(name: str) -> str:
    return digest(name, 12)
