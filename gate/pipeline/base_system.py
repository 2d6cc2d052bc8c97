"""The base's system, in a checkout of its own: whether it is the change's, and how to call it.

Both systems run with one set of packages and variables. Wherever this change could reach the base
through those, the base's failures prove nothing, and a GateError says why.
"""

import json
import os
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from gate.config.schema import System
from gate.core.cases import Stamp
from gate.core.errors import GateError, short_list
from gate.evaluate.calls import Calls, Spending
from gate.evaluate.gate import Gate
from gate.guard.find_base import Base, Commit
from gate.guard.guard import Guard
from gate.runtime.environment import without_github
from gate.runtime.git import tracked_files
from gate.systems.dependencies import NODE_MANIFESTS, Dependencies
from gate.systems.node_control import lend_packages
from gate.systems.prompt import for_fields

# The files that decide which packages and variables both systems run with.
_ENVIRONMENT_FILES = (
    "requirements*", "constraints*.txt", "pyproject.toml", "setup.py", "setup.cfg", "uv.lock",
    "poetry.lock", "pdm.lock", "pylock*.toml", "Pipfile*", "environment.y*ml", ".python-version",
    *NODE_MANIFESTS, "npm-shrinkwrap.json", "pnpm-workspace.yaml", "bun.lock*", ".npmrc", ".nvmrc",
    ".node-version", "patches/*.patch", "*.prisma", "package-lock.json", "yarn.lock",
    "pnpm-lock.yaml", "Gemfile*", "Dockerfile*",
    "*compose.y*ml", ".env*", "*.env", ".github/workflows/*", ".github/actions/*", ".gitlab-ci.yml",
)  # fmt: skip


def is_untouched(guard: Guard) -> bool:
    """Whether a change leaves the system, the gate, manifests and workflows as they were."""
    gate, base = guard.gate, guard.base
    system = gate.config.system
    if not (base and system and (system.chat or system.files) and _is_same_gate(gate, base)):
        return False
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = Path(folder).resolve()
        try:
            guard.commit.check_out(copy)
            base_hashes = Dependencies(system, (copy / base.gate.path).parent).hashes
            if base_hashes != Dependencies(system, gate.root).hashes:
                return False
            return not _edited_environment_files(guard.commit.top.resolve(), copy)
        except GateError:
            return False


def base_calls(
    gate: Gate, commit: Commit, base: Base, copy: Path, stamp: Stamp | None, spending: Spending
) -> Calls:
    """The base's system, checked out in `copy`. `stamp` says what the change's system has read."""
    system = base.gate.config.system
    if system is None:
        raise GateError("the base has no `system` to run")
    if system.http or (gate.config.system and gate.config.system.http):
        raise GateError("an HTTP system has no base code to run")
    commit.check_out(copy)
    top = commit.top.resolve()
    if edited := _edited_environment_files(top, copy):
        raise GateError(
            f"this change edits {short_list(edited)}, which the base would run with too"
        )
    root = (copy / base.gate.path).parent
    if system.command and not _names_file_of_base(system, root, top):
        raise GateError("`command` names no file of the base, so it may run this change's code")
    if stamp:
        _require_files_read(stamp, copy / os.path.relpath(gate.root.resolve(), top))
    if system.node:
        lend_packages(top, copy)
    system = for_fields(system, base.places.values())
    return Calls(system, root, gate.cases, variables=_variables(top, copy, root), spending=spending)


def _is_same_gate(gate: Gate, base: Base) -> bool:
    """Whether the base is known to have the same settings, lock, cases and graders' files."""
    if not (gate.lock and gate.config.eval_set_sha256):
        return False
    if base.notes or any(base.edited_files.values()):
        return False
    return base.gate.tree.value == gate.tree.value and base.gate.lock == gate.lock


def _require_files_read(stamp: Stamp, folder: Path) -> None:
    """Raise GateError unless `folder` has every file that the change's system has read."""
    names = [name for name, file_hash in stamp.file_hashes.items() if file_hash]
    if lacking := [name for name in names if not os.path.isfile(folder / name)]:
        raise GateError(
            f"this change's system reads {short_list(lacking)}, which the base's checkout lacks"
        )


def _edited_environment_files(top: Path, copy: Path) -> list[str]:
    def words(path: Path) -> list[bytes] | None:  # git may change line ends
        return path.read_bytes().split() if path.is_file() else None

    return [
        name
        for name in sorted({*tracked_files(top), *tracked_files(copy)})
        if any(fnmatch(f"/{name}", f"*/{pattern}") for pattern in _ENVIRONMENT_FILES)
        and words(top / name) != words(copy / name)
    ]


def _names_file_of_base(system: System, root: Path, top: Path) -> bool:
    """Whether `command` names a file or module below `root`, and no path into the checkout."""
    line = system.command if isinstance(system.command, str) else " ".join(system.command or ())
    words = [word.strip("\"'") for word in line.split()]
    modules = [f"{src}{word.replace('.', '/')}" for word in words for src in ("", "src/")]
    names = (*words, *modules, *(f"{module}.py" for module in modules))
    return str(top) not in line and any(
        name and not os.path.isabs(name) and os.path.exists(root / name) for name in names
    )


def _variables(top: Path, copy: Path, root: Path) -> dict[str, str]:
    """The environment of the base's system.

    Paths into the checkout lead to the copy, and its packages come before installed ones.
    """

    def in_copy(path: str) -> str:
        if not os.path.isabs(path):
            return path
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(top):
            return path
        copied = copy / real.relative_to(top)
        return str(copied) if os.path.exists(copied) else path

    variables = {
        name: os.pathsep.join(map(in_copy, value.split(os.pathsep)))
        for name, value in without_github().items()
    }
    folders = map(str, (root, root / "src", copy, copy / "src"))
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [variables.get("PYTHONPATH"), *folders]))
    variables["FIELDGATE_CONTROL"] = json.dumps([str(copy), str(top)])
    return variables
