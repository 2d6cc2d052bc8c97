"""What a system depends on: the files that, with its settings, decide its answers.

They are a chat system's prompts, the checkout's files that workers import or read, those
that a command names, and whatever `files` matches. A file that a worker would have read counts too:
one that it looked for in vain, or a new one in a folder that it listed. `Dependencies` collects
hashes during a run, and `changed_files` tells whether they still hold, here or in another checkout.

Installed packages and virtual environments do not count. Patterns start at the folder of the
thresholds file, `!` leaves out even a file that the system reads, and one that matches nothing is
an error.
"""

import contextlib
import glob
import hashlib
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, TypeAlias

from gate.config.schema import System
from gate.core.errors import GateError, short_list
from gate.core.values import digest
from gate.runtime.disk import checkout_top, content_hash
from gate.runtime.git import ignored_files
from gate.runtime.secrets import env_file, is_env_file, secrets_of
from gate.systems.absent_files import (
    file_pattern,
    is_written_by_gate,
    listing_pattern,
    matching_paths,
)

if TYPE_CHECKING:
    from gate.runtime.workers import FileUse

# By path from the folder of the thresholds file, with `/`. None marks a file that is no
# dependency although it was read or matched: the system writes it, or it is the gate's own.
# The other keys are patterns (see `absent_files`): with _ABSENT for those that must match nothing,
# and with None for a path that the system has made itself.
FileHashes: TypeAlias = Mapping[str, str | None]
_ABSENT = ""

# Node's loaders read these. They need not be in `files`: no run is skipped after an edit to one.
NODE_MANIFESTS = ("package.json", "tsconfig*.json")

_NOT_SOURCE = {
    ".git", "__pycache__", "site-packages", "dist-packages", "node_modules", "fieldgate-report",
}  # fmt: skip
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".php", ".R", ".ps1")
_LARGEST_SCRIPT = 200_000  # a larger one is a bundle, which holds its own imports
_QUOTED = re.compile(r""""([^"\n]{1,200})"|'([^'\n]{1,200})'""")
_WORD = re.compile(r"[\w./\\@-]{2,200}")
_REDIRECTION = re.compile(r">\s*\S+")
_CHUNK = 2**20


class Dependencies:
    """The files that a system uses as it runs from `root`, each hashed when first seen."""

    def __init__(self, system: System, root: Path, gate_files: Iterable[Path] = ()) -> None:
        """`gate_files` are no dependencies: they change while the system stays the same."""
        self._system = system
        self._root = root.resolve()
        self._top = checkout_top(root)
        self._lock = threading.Lock()  # each worker reports from a thread
        self._hashes: dict[str, str | None] = {}
        self._written: set[str] = set()
        self._listed: set[str] = set()
        self._missed: list[str] = []  # patterns that no answer depends on yet
        self.history: list[tuple[str, str | None]] = []  # each entry, in the order it was made
        for name in filter(None, map(self._source_name, gate_files)):
            self._exclude(name)
        for pattern in system.files:
            if not (pattern.startswith("!") or _matches(pattern, self._root)):
                raise GateError(
                    f'"{pattern}" in `files` matches no file. Write it from the folder of the '
                    "thresholds file."
                )
        self._named = _named_by(system.command, self._root, self._top)
        for name in sorted({*system.prompt_files, *self._named, *_declared(system, self._root)}):
            self._read(_name(self._root / name, self._root))

    @property
    def hashes(self) -> dict[str, str | None]:
        """The entries for a stamp.

        A file that has appeared during the run and was not read is taken for the system's own
        work, since workers do not see what a subprocess or a database writes.
        """
        hashes = dict(self.history)
        for name in _appeared(hashes, self._root):
            if not hashes.get(name):
                hashes[file_pattern(name)] = None
        return hashes

    def opened(self, path: Path, use: "FileUse") -> None:
        """Note a worker's use of a path. What it writes, such as a cache, is no dependency."""
        name = self._source_name(path)
        if name is None:
            return
        with self._lock:
            if use == "written":
                self._exclude(name)
                for made in (name, *map(str, PurePosixPath(name).parents[:-1])):
                    self._set(file_pattern(made), None)
            elif use == "listed":
                if name not in self._listed:
                    self._listed.add(name)
                    self._missed.append(listing_pattern(name, self._root))
            elif not os.path.exists(path):
                self._missed.append(file_pattern(name))
            elif use == "read":
                self._read(name)

    def answered(self) -> None:
        """Note that an answer has come, which may depend on any file that was missed so far."""
        with self._lock:
            for pattern in self._missed:
                if pattern not in self._hashes:
                    self._set(pattern, _ABSENT)
            self._missed.clear()
        # A file that a command names, and that its first call has changed, is one that it writes.
        named, self._named = self._named, set()
        for name in sorted(named):
            is_changed = file_hash(self._root / name) != self._hashes.get(name)
            if is_changed and not name.endswith(_SCRIPTS):
                self._exclude(name)

    def require_declared(self) -> None:
        """Refuse a function's `files` if it leaves out a file that was read, and that git has.

        A check makes no calls if nothing in `files` has changed, so that must be all there is.
        """
        system = self._system
        if not (system.files and (system.python or system.node)):
            return
        read = {
            name
            for name, hashed in dict(self.history).items()
            if hashed and not _needs_no_declaring(Path(name))
        }
        if missed := _without_ignored(read - _declared(system, self._root), self._root):
            raise GateError(
                f"the system reads {short_list(sorted(missed))}, which `files` does not match, so "
                "a change there would go untested. Add a pattern, or one that starts with `!` to "
                "leave it out."
            )

    def inherit(self, hashes: FileHashes) -> None:
        """Add the dependencies of an earlier run whose answers are kept."""
        for name, hashed in hashes.items():
            if hashed is None:
                self._written.add(name)
            if hashed is None or name not in self._hashes:
                self._set(name, hashed)

    def _source_name(self, path: Path) -> str | None:
        """The path's name in a stamp, or None if it is not among the checkout's own files."""
        path = Path(os.path.abspath(path))
        if not path.is_relative_to(self._top):
            try:
                path = Path(os.path.realpath(path))
            except ValueError:  # any text may be tried as a path, even one with a NUL
                return None
        return _name(path, self._root) if _is_source(path, self._top) else None

    def _read(self, name: str) -> None:
        if name in self._hashes or name in self._written or _is_left_out(name, self._system):
            return
        if hashed := file_hash(self._root / name):
            self._set(name, hashed)

    def _exclude(self, name: str) -> None:
        self._written.add(name)
        if name in self._hashes or self._system.files:  # a pattern may match it later
            self._set(name, None)

    def _set(self, name: str, hashed: str | None) -> None:
        if name not in self._hashes or self._hashes[name] != hashed:
            self._hashes[name] = hashed
            self.history.append((name, hashed))


def changed_files(
    hashes: FileHashes, system: System, root: Path, gate_files: Iterable[Path] = ()
) -> list[str]:
    """The system's files that were edited, removed or added since `hashes` were taken.

    A job need not have the same `.env` files, or the same files that git ignores, as another. So
    those count only where both have them.
    """
    root = root.resolve()
    skipped = {_name(path.resolve(), root) for path in gate_files}
    edited = set()
    one_sided = _declared(system, root) - hashes.keys()
    one_sided |= _added_files(hashes, system, root)
    for name, hashed in hashes.items():
        if not hashed or _is_left_out(name, system):
            continue
        if (now := file_hash(root / name)) is None:
            one_sided.add(name)
        elif now != hashed:
            edited.add(name)
    one_sided = {name for name in one_sided if not is_env_file(Path(name))}
    return sorted((edited | _without_ignored(one_sided, root)) - skipped)


def file_hash(path: Path) -> str | None:
    """A file's hash, or None if it is no file. Line ends and Git LFS do not change it.

    Of a `.env` file only the settings count, so that a new key is not a new system.
    """
    if not os.path.isfile(path):
        return None
    if is_env_file(path):
        variables = env_file(path).items()
        return digest(
            {name: value for name, value in variables if not secrets_of(name, value, is_teams=True)}
        )
    with contextlib.suppress(OSError), path.open("rb") as file:
        chunk = file.read(_CHUNK)
        is_text = b"\0" not in chunk and not chunk.startswith(b"%PDF")
        if len(chunk) < _CHUNK:
            return content_hash(chunk.replace(b"\r\n", b"\n") if is_text else chunk)[:16]
        hashed = hashlib.sha256()
        while chunk:
            chunk += file.readline(_CHUNK)  # so that no chunk ends inside a line end
            hashed.update(chunk.replace(b"\r\n", b"\n") if is_text else chunk)
            chunk = file.read(_CHUNK)
        return hashed.hexdigest()[:16]
    return None


def _appeared(hashes: FileHashes, root: Path) -> set[str]:
    """The files and folders that stand where nothing was, except those that the system made."""
    patterns = [pattern for pattern, hashed in hashes.items() if hashed == _ABSENT]
    names = {_name(path, root) for path in matching_paths(patterns, root)}
    return {name for name in names if hashes.get(file_pattern(name), _ABSENT) is not None}


def _added_files(hashes: FileHashes, system: System, root: Path) -> set[str]:
    """The new files that the system would now read."""
    top = checkout_top(root)
    added = set()
    for name in _appeared(hashes, root):
        if _is_source(Path(os.path.abspath(root / name)), top):
            added.update(_matches(name if os.path.isdir(root / name) else glob.escape(name), root))
    return {
        name
        for name in _without_ignored(added, root)
        if not (_is_left_out(name, system) or is_written_by_gate(root / name))
    }


def _needs_no_declaring(path: Path) -> bool:
    return is_env_file(path) or any(map(path.match, NODE_MANIFESTS))


def _name(path: Path, root: Path) -> str:
    """A path's name in a stamp: its way from `root`, with `/`."""
    return Path(os.path.relpath(path, root)).as_posix()


def _is_source(path: Path, top: Path) -> bool:
    """Whether it is in the checkout, and neither installed nor compiled there."""
    if not path.is_relative_to(top) or path.suffix == ".pyc":
        return False
    inner = path.relative_to(top)
    if any(part in _NOT_SOURCE or part.endswith(".egg-info") for part in inner.parts):
        return False
    below_top = [inner, *inner.parents][:-1]
    marks = (top / folder / mark for folder in below_top for mark in _ENVIRONMENT_MARKS)
    return not any(map(os.path.exists, marks))


def _declared(system: System, root: Path) -> set[str]:
    """The files that `files` matches."""
    patterns = (pattern for pattern in system.files if not pattern.startswith("!"))
    names = (name for pattern in patterns for name in _matches(pattern, root))
    return {name for name in names if not _is_left_out(name, system)}


def _matches(pattern: str, root: Path) -> list[str]:
    """The files that a pattern matches. A folder matches all that it holds."""
    if os.path.isdir(root / pattern):
        pattern = f"{glob.escape(pattern)}/**"
    names = glob.iglob(pattern, root_dir=root, recursive=True)
    paths = (Path(os.path.abspath(root / name)) for name in names)
    return [
        _name(path, root)
        for path in paths
        if os.path.isfile(path) and _is_source(path, Path(os.path.commonpath([path, root])))
    ]


def _is_left_out(name: str, system: System) -> bool:
    negated = (pattern[1:] for pattern in system.files if pattern.startswith("!"))
    patterns = (pattern.removeprefix("./").rstrip("/") for pattern in negated)
    return any(fnmatch(name, pattern) or fnmatch(name, f"{pattern}/*") for pattern in patterns)


def _named_by(command: str | list[str] | None, root: Path, top: Path) -> set[str]:
    """The files that a command names, and those that its scripts name in turn."""
    line = command if isinstance(command, str) else " ".join(f'"{word}"' for word in command or ())
    named: set[str] = set()
    texts = [(_REDIRECTION.sub("", line), root, ".py")]  # `python -m` names a module
    while texts:
        for path in _mentioned(*texts.pop(), root):
            if _is_source(path, top) and (name := _name(path, root)) not in named:
                named.add(name)
                with contextlib.suppress(OSError):
                    if path.suffix in _SCRIPTS and path.stat().st_size <= _LARGEST_SCRIPT:
                        text = path.read_text("utf-8", errors="replace")
                        texts.append((text, path.parent, path.suffix))
    return named


def _mentioned(text: str, folder: Path, suffix: str, root: Path) -> Iterator[Path]:
    """The files that a word of `text` names, as a path or as a module."""
    quoted = (double or single for double, single in _QUOTED.findall(text))
    for word in {*_WORD.findall(text), *quoted}:
        module = word.lstrip(".").replace(".", "/")
        names = [word, f"{word}{suffix}", f"{word}/index{suffix}"]
        if suffix == ".py":
            names = [word, *(f"{module}{end}.py" for end in ("", "/__init__", "/__main__"))]
        for path in {os.path.join(start, name) for start in (folder, root) for name in names}:
            if os.path.isfile(path):
                yield Path(os.path.abspath(path))


def _without_ignored(names: Iterable[str], root: Path) -> set[str]:
    top = checkout_top(root)
    paths = {name: Path(os.path.abspath(root / name)) for name in names}
    ignored = ignored_files([path for path in paths.values() if path.is_relative_to(top)], top)
    return {name for name, path in paths.items() if path not in ignored}
