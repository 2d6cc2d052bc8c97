"""Finding and reading the gate that a base commit has."""

import contextlib
import os
import posixpath
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

from gate.config.load import parse_thresholds
from gate.config.schema import Config
from gate.core.cases import Attachment, Case
from gate.core.errors import GateError, some
from gate.core.inputs import covers_files, input_hash
from gate.core.lock import Lock
from gate.core.values import digest
from gate.formats.cases import cases_for
from gate.formats.lock import lock_path, parse_lock
from gate.runtime.attachments import content_hash
from gate.runtime.disk import decode, read_bytes
from gate.runtime.git import tracked_files
from gate.stages.attachments import attached
from gate.stages.grader_code import Source, grader_modules
from gate.stages.project import Project
from gate.verdict.guard.rules import Rules


class Commit(Protocol):
    """Paths are relative to `top`, the checkout. A failure to read raises GateError."""

    top: Path
    sha: str

    def files(self) -> tuple[list[str], bool]:
        """Its paths, and whether those are all."""

    def read(self, path: str) -> bytes | None: ...

    def check_out(self, folder: Path) -> None: ...


class Unusable(GateError):
    """The base's files arrived, but are not a valid gate."""


class Unsearchable(Exception):
    """The base may hold a gate in the part of it that could not be listed."""


class BaseGate(NamedTuple):
    path: str
    rules: Rules
    notes: list[str]


class _Candidate(NamedTuple):
    is_gone: bool
    has_same_cases: bool
    shared_fields: int


def own_rules(project: Project) -> Rules:
    files = _grader_files(project.config, lambda name: read_bytes(project.root / name))
    return Rules.of(project.config, project.cases, project.lock, files)


def read_base_gate(project: Project, commit: Commit) -> BaseGate | None:
    notes = []
    path, data = _own_file(project, commit)
    if data is None:
        if not (origin := _origin(project, commit, path)):
            return None
        path, data = origin
        verb = "copies" if (commit.top / path).is_file() else "moves"
        notes.append(f"The base's rules were read from {path}, which this change {verb}.")
    locked = lock_path(Path(path))
    lock_data = commit.read(locked.as_posix())
    try:
        config = _config(data, path)
        lock = None if lock_data is None else parse_lock(decode(lock_data, locked), locked)
    except GateError as error:
        raise Unusable(str(error.problems[0])) from None
    cases = _read_cases(commit, config, path)
    if not cases and not lock:
        if config.eval_set_sha256 not in (None, project.pin, _without_files(project).pin):
            raise Unusable("its eval set differs, and neither that nor a lock is in git")
        notes.append("The base has no eval set or lock in git to compare cases with.")
    cases |= _with_unlocked_files(project, commit, _beside(path, config.eval_set), cases, lock)
    files = _grader_files(config, lambda name: _read_beside(commit, path, name))
    code = _edited_code(project, commit, config, path)
    return BaseGate(path, replace(Rules.of(config, cases, lock, files), edited_code=code), notes)


def _edited_code(
    project: Project, commit: Commit, config: Config, path: str
) -> dict[str, dict[str, str | None]]:
    """By field, the new hash of each file of its `python` graders that is not as on the base."""
    rules = project.config.fields
    modules = {
        name: used
        for name, rule in config.fields.items()
        if name in rules and (used := grader_modules(rule) & grader_modules(rules[name]))
    }
    if not modules:
        return {}
    top, paths = commit.top.resolve(), set(commit.files()[0])
    with contextlib.suppress(GateError):  # a checkout may come without git
        paths.update(tracked_files(top))

    def in_checkout(file: Path) -> str:
        """The base holds a link as its bare target, so links are followed here."""
        return Path(os.path.relpath(file.resolve(), top)).as_posix()

    def on_base(name: str) -> bytes | None:
        return _read_beside(commit, "", in_checkout(top / name))

    def on_disk(name: str) -> bytes | None:
        is_inside = not in_checkout(top / name).startswith("../")
        return read_bytes(top / name) if is_inside and (top / name).is_file() else None

    # These are compared by what they mean, even if a grader's code names them.
    paths -= set(map(in_checkout, (project.path, lock_path(project.path), project.eval_set)))
    base = Source(paths, cache(on_base), posixpath.dirname(path))
    own = Source(paths, cache(on_disk), posixpath.dirname(in_checkout(project.path)))
    edited = {}
    for name, used in modules.items():
        old, new = base.hashes(used), own.hashes(used)
        edited[name] = {f: new.get(f) for f in sorted(old | new) if old.get(f) != new.get(f)}
    return edited


def _without_files(project: Project) -> Project:
    return replace(project, cases={i: case._replace(files=()) for i, case in project.cases.items()})


def _with_unlocked_files(
    project: Project, commit: Commit, eval_set: str, cases: dict[str, Case], lock: Lock | None
) -> dict[str, Case]:
    """Each read may be a request, so only files that the base's lock does not pin are read."""

    @cache
    def find(name: str) -> Attachment | None:
        data = _read_beside(commit, eval_set, name.replace("\\", "/"))
        return None if data is None else Attachment(name, content_hash(data))

    locked = {i for i, record in lock.cases.items() if covers_files(record.input)} if lock else ()
    return {
        own.id: attached(cases[own.id], find)
        for own in project.cases.values()
        if own.files and own.id in cases and own.id not in locked
    }


def _grader_files(config: Config, read: Callable[[str], bytes | None]) -> dict[str, str]:
    names = {name for rule in config.fields.values() for c in rule.checks for name in c.files()}
    # Without white space, since git may change line ends on the way to the checkout.
    return {name: digest(b"".join(data.split()).hex()) for name in names if (data := read(name))}


def _own_file(project: Project, commit: Commit) -> tuple[str, bytes | None]:
    """The base's file of that name; if that is absent or a link, the one it leads to here."""
    top, own = commit.top.resolve(), project.path
    forms = dict.fromkeys((Path(os.path.abspath(own)), own.resolve()))
    paths = [form.relative_to(top).as_posix() for form in forms if form.is_relative_to(top)]
    if not paths:
        raise project.error("is outside the repository, so it has no base.")
    for path in paths:
        data = commit.read(path)
        if data and b":" in data:  # git stores a link as its bare target
            break
    return path, data


def _beside(config: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(config), name))


def _read_beside(commit: Commit, config: str, name: str) -> bytes | None:
    path = _beside(config, name)
    return None if path.startswith(("/", "../")) else commit.read(path)


def _read_cases(commit: Commit, config: Config, path: str) -> dict[str, Case]:
    data = _read_beside(commit, path, config.eval_set)
    with contextlib.suppress(GateError):  # an LFS pointer or a link: the lock stands in
        return cases_for(config, data or b"", Path(_beside(path, config.eval_set)))
    return {}


def _origin(project: Project, commit: Commit, own: str) -> tuple[str, bytes] | None:
    """The base's gate that this one was moved or copied from. Of several, the most alike."""
    paths, is_whole = commit.files()
    if own in paths:
        raise GateError(f"the base has {own}, but it cannot be read. Run this again.")
    locks = {path for path in paths if path.endswith(".lock")}
    found: dict[tuple[str, bytes], _Candidate] = {}
    for path in paths:
        if not path.endswith((".yaml", ".yml")):
            continue
        here = commit.top / path
        # Each read may be a request, so files that are plainly something else are passed over.
        has_lock = lock_path(Path(path)).as_posix() in locks
        if here.is_file() and not has_lock and b"eval_set" not in read_bytes(here):
            continue
        data = commit.read(path) or b""
        try:
            config = _config(data, path)
        except GateError:
            continue
        candidate = _Candidate(
            is_gone=not here.is_file(),
            has_same_cases=_has_same_cases(project, commit, config, path),
            shared_fields=len(config.fields.keys() & project.config.fields.keys()),
        )
        if candidate.is_gone or (candidate.has_same_cases and candidate.shared_fields):
            found[path, data] = candidate
    best = [file for file, candidate in found.items() if candidate == max(found.values())]
    if len(best) > 1:
        raise Unusable(f"it may be any of {some([path for path, _ in best])}")
    if not best and not is_whole:
        raise Unsearchable
    return best[0] if best else None


def _has_same_cases(project: Project, commit: Commit, config: Config, path: str) -> bool:
    """The same file or pin; or a copy of the file, which still holds most of its inputs."""
    eval_set = commit.top / _beside(path, config.eval_set)
    if config.eval_set_sha256 == project.pin or eval_set.resolve() == project.eval_set.resolve():
        return True
    theirs, ours = (
        {input_hash(case) for case in cases.values()}
        for cases in (_read_cases(commit, config, path), _without_files(project).cases)
    )
    return 2 * len(theirs & ours) > len(ours)


def _config(data: bytes, path: str) -> Config:
    return parse_thresholds(decode(data, Path(path)), Path(path))[0]
