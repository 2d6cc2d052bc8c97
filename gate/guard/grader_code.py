"""Which of the checkout's files a `python` grader depends on.

The source is read and never run, so that the base is searched just as the change is.
"""

import ast
import contextlib
import posixpath
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gate.config.schema import FieldRule
from gate.core.values import digest
from gate.runtime.disk import content_hash

_FILE_NAME = re.compile(r"[./]*(\w[\w./ -]{0,200}\.\w+)")


def grader_modules(rule: FieldRule) -> set[str]:
    """The modules of a field's `python` graders, those of its subfields included."""

    def within(settings: Mapping[str, Any]) -> Iterator[str]:
        if settings.get("grader") == "python":
            yield settings["function"].partition(":")[0]
        for inner in settings.values():
            if isinstance(inner, dict):
                yield from within(inner)

    return {module for check in rule.checks for module in within(check.signed_settings())}


@dataclass(frozen=True)
class Source:
    """One commit's files. Paths start at the top of the checkout."""

    paths: Collection[str]  # some may be absent from this commit
    read: Callable[[str], bytes | None]
    folder: str  # of the thresholds file

    def hashes(self, modules: Collection[str]) -> dict[str, str]:
        """The modules, those that they import and the files that they name, each with its hash.

        Files go by the names that the code uses, which stay the same when a gate is moved.
        """
        found: dict[str, str] = {}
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
                found[name] = digest([found.get(name), _content_hash(data)])
        return found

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
    return [found[1] for text in _texts(tree) if (found := _FILE_NAME.fullmatch(text))]


def _texts(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _content_hash(data: bytes) -> str:
    """The same for a file in git and in the checkout, where LFS or line ends make them differ."""
    return content_hash(data if b"\0" in data else data.replace(b"\r\n", b"\n"))
