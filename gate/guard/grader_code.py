"""Which files of its graders a change edits: schemas, and all that a `python` grader depends on.

A grader's source is read and never run, so that the base is searched just as the change is.
"""

import ast
import contextlib
import os
import posixpath
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from gate.config.schema import FieldRule
from gate.core.errors import GateError
from gate.core.values import digest
from gate.evaluate.gate import Gate
from gate.runtime.disk import content_hash, read_bytes
from gate.runtime.git import tracked_files

if TYPE_CHECKING:
    from gate.guard.find_base import Commit

_Edits: TypeAlias = dict[str, str | None]  # each file's new hash; None if it is no longer used

_FILE_NAME = re.compile(r"[./]*(\w[\w./ -]{0,200}\.\w+)")


def edited_files(gate: Gate, base: Gate, commit: "Commit") -> dict[str, _Edits]:
    """By field, the files of its graders that are not as the base's `commit` has them."""
    names = base.config.fields.keys() & gate.config.fields.keys()
    code = _edited_code(names, gate, base, commit)
    return {name: _edited_schemas(name, gate, base, commit) | code.get(name, {}) for name in names}


def _edited_schemas(name: str, gate: Gate, base: Gate, commit: "Commit") -> _Edits:
    """The files that a field's graders name, such as schemas, and that the change edits."""
    if all(side.lock and name in side.lock.signatures for side in (gate, base)):
        return {}  # the locks hold the hashes of such files
    edited: _Edits = {}
    for file in (file for check in gate.config.fields[name].checks for file in check.files()):
        old = commit.read(posixpath.normpath((base.root / file).as_posix()))
        # Without white space, since git may change line ends on the way to the checkout.
        new = b"".join(read_bytes(gate.root / file).split())
        if old and b"".join(old.split()) != new:
            edited[file] = digest(new.hex())
    return edited


def _edited_code(
    names: Collection[str], gate: Gate, base: Gate, commit: "Commit"
) -> dict[str, _Edits]:
    """By field, the code and data of its `python` graders that the change edits."""
    modules = {n: _modules(base.config.fields[n]) & _modules(gate.config.fields[n]) for n in names}
    if not any(modules.values()):
        return {}
    top = commit.top.resolve()
    paths = set(commit.blobs())
    with contextlib.suppress(GateError):  # a checkout may come without git
        paths.update(tracked_files(top))

    def in_checkout(file: Path) -> str:
        """A file's path from the top. Links are followed, as git holds only their targets."""
        return Path(os.path.relpath(file.resolve(), top)).as_posix()

    def on_disk(name: str) -> bytes | None:
        is_inside = not in_checkout(top / name).startswith("../")
        return read_bytes(top / name) if is_inside and (top / name).is_file() else None

    # These are compared by what they mean, even if a grader's code names them.
    paths -= set(map(in_checkout, (gate.path, gate.lock_path, gate.eval_set)))
    eval_set = in_checkout(gate.eval_set)
    paths = {each for each in paths if posixpath.dirname(each) != eval_set or each.endswith(".py")}
    on_base = cache(lambda name: commit.read(in_checkout(top / name)))
    base_source = _Source(paths, on_base, posixpath.dirname(base.path.as_posix()))
    head_source = _Source(paths, cache(on_disk), posixpath.dirname(in_checkout(gate.path)))
    edited = {}
    for name, used in modules.items():
        old, new = base_source.hashes(used), head_source.hashes(used)
        edited[name] = {
            file: new.get(file) for file in sorted(old | new) if old.get(file) != new.get(file)
        }
    return edited


def _modules(rule: FieldRule) -> set[str]:
    """The modules of a field's `python` graders, those of its subfields included."""

    def within(settings: Mapping[str, Any]) -> Iterator[str]:
        if settings.get("grader") == "python":
            yield settings["function"].partition(":")[0]
        for inner in settings.values():
            if isinstance(inner, dict):
                yield from within(inner)

    return {module for check in rule.checks for module in within(check.signed_settings())}


@dataclass(frozen=True)
class _Source:
    """One commit's files. Paths start at the top of the checkout."""

    paths: Collection[str]  # some may be absent from this commit
    read: Callable[[str], bytes | None]
    folder: str  # of the thresholds file

    def hashes(self, modules: Collection[str]) -> dict[str, str]:
        """The modules, those that they import and the files that they name, each with its hash.

        Files go by the names that the code uses, which stay the same when a gate is moved.
        """
        hashes: dict[str, str] = {}
        pending = [(name, self.folder) for each in sorted(modules) for name in _module_files(each)]
        seen = set()
        while pending:
            name, folder = pending.pop()
            for path in self._find(name, folder):
                if path in seen or (data := self.read(path)) is None:
                    continue
                seen.add(path)
                if name.endswith(".py") and (tree := _parse(data)):
                    data = ast.unparse(tree).encode()  # without comments and layout
                    pending += [(each, self.folder) for each in _imports(tree, name)]
                    pending += [(each, posixpath.dirname(path)) for each in _named_files(tree)]
                hashes[name] = digest([hashes.get(name), _content_hash(data)])
        return hashes

    def _find(self, name: str, folder: str) -> list[str]:
        """The file in `folder`. Failing that, any that another import path could lead to."""
        if (path := posixpath.join(folder, name)) in self.paths:
            return [path]
        is_module = name.endswith(".py")
        if is_module and re.split("[./]", name)[0] in sys.stdlib_module_names:
            return []
        ending = f"/{name}"
        return sorted(
            path
            for path in self.paths
            if (path == name or path.endswith(ending))
            and not (is_module and f"{path.removesuffix(name)}__init__.py" in self.paths)
        )


def _parse(data: bytes) -> ast.Module | None:
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return ast.parse(data)
    return None


def _module_files(module: str) -> Iterator[str]:
    """Each file that importing `module` may run."""
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):
        stem = "/".join(parts[:depth])
        yield from (f"{stem}.py", f"{stem}/__init__.py")


def _imports(tree: ast.Module, name: str) -> Iterator[str]:
    """Each file that the module `name` may import."""
    for node in ast.walk(tree):
        modules = []
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = name.split("/")[: -node.level] if node.level else []
            package += [node.module] if node.module else []
            modules = [".".join([*package, alias.name]) for alias in node.names]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            modules = list(_texts(node))
        for module in modules:
            yield from _module_files(module)


def _named_files(tree: ast.Module) -> list[str]:
    """The string constants that look like names of files."""
    return [match[1] for text in _texts(tree) if (match := _FILE_NAME.fullmatch(text))]


def _texts(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _content_hash(data: bytes) -> str:
    """The same for a file in git and in the checkout, where LFS or line ends make them differ."""
    return content_hash(data if b"\0" in data else data.replace(b"\r\n", b"\n"))
