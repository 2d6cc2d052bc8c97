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

_SHARED = (
    "requirements*", "constraints*.txt", "pyproject.toml", "setup.py", "setup.cfg", "uv.lock",
    "poetry.lock", "pdm.lock", "pylock*.toml", "Pipfile*", "environment.y*ml", ".python-version",
    *NODE_MANIFESTS, "npm-shrinkwrap.json", "pnpm-workspace.yaml", "bun.lock*", ".npmrc", ".nvmrc",
    ".node-version", "patches/*.patch", "*.prisma", "package-lock.json", "yarn.lock",
    "pnpm-lock.yaml", "Gemfile*", "Dockerfile*",
    "*compose.y*ml", ".env*", "*.env", ".github/workflows/*", ".github/actions/*", ".gitlab-ci.yml",
)  # fmt: skip


def is_untouched(guard: Guard) -> bool:
    """Whether a change leaves the system, the gate, manifests and workflows as they were."""
    gate, base, system = guard.gate, guard.base, guard.gate.config.system
    if not (base and gate.lock and system and (system.chat or system.files)):
        return False
    is_same_gate = base.gate.tree.value == gate.tree.value and base.gate.lock == gate.lock
    if (
        not is_same_gate
        or base.notes
        or any(base.edited_files.values())
        or not gate.config.eval_set_sha256
    ):
        return False
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = Path(folder).resolve()
        try:
            guard.commit.check_out(copy)
            theirs = Dependencies(system, (copy / base.gate.path).parent).hashes
            is_same = theirs == Dependencies(system, gate.root).hashes
            return is_same and not _shared_edits(guard.commit.top.resolve(), copy)
        except GateError:
            return False


def base_calls(
    gate: Gate, commit: Commit, base: Base, copy: Path, stamp: Stamp | None, spending: Spending
) -> Calls:
    """The base's system, checked out in `copy`. `stamp` says what the change's system has read."""
    system, own, top = base.gate.config.system, gate.config.system, commit.top.resolve()
    if system is None:
        raise GateError("the base has no `system` to run")
    if system.http or (own and own.http):
        raise GateError("an HTTP system has no base code to run")
    commit.check_out(copy)
    if edited := _shared_edits(top, copy):
        raise GateError(
            f"this change edits {short_list(edited)}, which the base would run with too"
        )
    root = (copy / base.gate.path).parent
    if system.command and not _runs_from(system, root, top):
        raise GateError("`command` names no file of the base, so it may run this change's code")
    read = [name for name, hashed in stamp.file_hashes.items() if hashed] if stamp else []
    there = copy / os.path.relpath(gate.root.resolve(), top)
    if lacking := [name for name in read if not os.path.isfile(there / name)]:
        raise GateError(
            f"this change's system reads {short_list(lacking)}, which the base's checkout lacks"
        )
    if system.node:
        lend_packages(top, copy)
    system = for_fields(system, base.places.values())
    return Calls(system, root, gate.cases, 0, _variables(top, copy, root), spending=spending)


def _shared_edits(top: Path, copy: Path) -> list[str]:
    def words(path: Path) -> list[bytes] | None:  # git may change line ends
        return path.read_bytes().split() if path.is_file() else None

    return [
        name
        for name in sorted({*tracked_files(top), *tracked_files(copy)})
        if any(fnmatch(f"/{name}", f"*/{pattern}") for pattern in _SHARED)
        and words(top / name) != words(copy / name)
    ]


def _runs_from(system: System, root: Path, top: Path) -> bool:
    line = system.command if isinstance(system.command, str) else " ".join(system.command or ())
    words = [word.strip("\"'") for word in line.split()]
    modules = [f"{src}{word.replace('.', '/')}" for word in words for src in ("", "src/")]
    names = (*words, *modules, *(f"{module}.py" for module in modules))
    return str(top) not in line and any(
        name and not os.path.isabs(name) and os.path.exists(root / name) for name in names
    )


def _variables(top: Path, copy: Path, root: Path) -> dict[str, str]:
    """Paths into the checkout lead to the copy, and its packages come before installed ones."""

    def moved(path: str) -> str:
        if not (os.path.isabs(path) and (real := Path(os.path.realpath(path))).is_relative_to(top)):
            return path
        return str(twin) if os.path.exists(twin := copy / real.relative_to(top)) else path

    variables = {
        name: os.pathsep.join(map(moved, value.split(os.pathsep)))
        for name, value in without_github().items()
    }
    own = [str(folder) for each in (root, copy) for folder in (each, each / "src")]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [variables.get("PYTHONPATH"), *own]))
    return variables | {"FIELDGATE_CONTROL": json.dumps([str(copy), str(top)])}
