"""Finding and reading the gate that a base commit has."""

import contextlib
import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from gate.config.load import parse_thresholds
from gate.config.schema import Config
from gate.core.cases import Attachment, Case, Place, covers_files, differs_only_in_files
from gate.core.errors import GateError, short_list
from gate.core.lock import Lock, outline
from gate.core.values import digest
from gate.evaluate.attachments import attached
from gate.evaluate.gate import Gate
from gate.formats import migrate
from gate.formats.cases import cases_for
from gate.formats.folders import Folder
from gate.formats.layout import places_of
from gate.formats.lock import lock_path, parse_lock
from gate.guard.grader_code import edited_files
from gate.runtime.disk import content_hash, decode, read_bytes


class Commit(Protocol):
    """Paths are relative to `top`, the checkout. A failure to read raises GateError."""

    top: Path
    sha: str

    def blobs(self) -> dict[str, str]:
        """Git's id for the content of each path that could be listed."""

    def is_listed_whole(self) -> bool:
        """Whether `blobs` has every path. GitHub cuts a long list short."""

    def read(self, path: str) -> bytes | None:
        """None if it has no such file."""

    def check_out(self, folder: Path) -> None: ...


class Unusable(GateError):
    """The base's files arrived, but are not a valid gate."""


class Unsearchable(Exception):
    """The base may hold a gate in the part of it that could not be listed."""


@dataclass(frozen=True)
class Base:
    """The gate that a base commit has. It has no cases if its eval set is not in git."""

    gate: Gate
    notes: list[str]
    # By field, the new hash of each file of its graders that the change edits; None if unused.
    edited_files: Mapping[str, Mapping[str, str | None]]
    own_cases: Mapping[str, Case]  # the change's, which show how labels are kept if it has none

    @cached_property
    def lock(self) -> Lock:
        return self.gate.lock or Lock()

    @cached_property
    def places(self) -> dict[str, Place]:
        return places_of(self.gate.config, self.gate.cases or self.own_cases)

    @cached_property
    def outline(self) -> Lock:
        """What each case is, from the cases themselves or else from the lock."""
        if not self.gate.cases:
            return self.lock
        found = outline(list(self.gate.cases.values()), self.gate.labels, is_private=False)
        records = dict(found.cases)
        for case in self.gate.cases.values():  # the lock stands in for files that were not read
            locked = self.lock.cases.get(case.id)
            is_unread = locked and covers_files(locked.input) and not case.files
            if locked and is_unread and differs_only_in_files(case, locked.input):
                records[case.id] = records[case.id]._replace(input=locked.input)
        return replace(found, cases=records)


class _Candidate(NamedTuple):
    """How much a gate of the base is like the change's. The greatest is the likeliest origin."""

    is_gone: bool
    has_same_cases: bool
    shared_fields: int


def read_base(gate: Gate, commit: Commit) -> Base | None:
    """The commit's version of this gate, or None if the change adds the gate."""
    notes = []
    path, data = _own_file(gate, commit)
    if data is None:
        if not (origin := _origin(gate, commit, path)):
            return None
        path, data = origin
        verb = "copies" if (commit.top / path).is_file() else "moves"
        notes.append(f"The base's rules were read from {path}, which this change {verb}.")
    locked = lock_path(Path(path))
    lock_data = commit.read(locked.as_posix())
    try:
        config, tree = parse_thresholds(decode(data, Path(path)), Path(path))
        lock = None if lock_data is None else parse_lock(decode(lock_data, locked), locked, config)
    except GateError as error:
        raise Unusable(str(error.problems[0])) from None
    cases = _read_cases(commit, config, path, has_lock=lock is not None)
    if not cases and not lock:
        if config.eval_set_sha256 and not _has_pin(gate, config.eval_set_sha256):
            raise Unusable("its eval set differs, and neither that nor a lock is in git")
        notes.append("The base has no eval set or lock in git to compare cases with.")
    cases |= _with_unlocked_files(gate, commit, _beside(path, config.eval_set), cases, lock)
    base = Gate(Path(path), config, tree, cases, lock)
    return Base(base, notes, edited_files(gate, base, commit), gate.cases)


def _has_pin(gate: Gate, stated: str) -> bool:
    """Whether that is the pin of the gate's cases, as this or an earlier release writes it."""
    return stated == gate.fresh_pin or stated in migrate.earlier_pins(gate.cases, gate.lock)


def _with_unlocked_files(
    gate: Gate, commit: Commit, eval_set: str, cases: dict[str, Case], lock: Lock | None
) -> dict[str, Case]:
    """The base's cases with their images and PDFs, for those whose files its lock does not pin."""

    @cache
    def find(name: str) -> Attachment | None:
        data = commit.read(_beside(eval_set, name.replace("\\", "/")))
        return None if data is None else Attachment(name, content_hash(data))

    locked = {i for i, record in lock.cases.items() if covers_files(record.input)} if lock else ()
    return {
        own.id: attached(cases[own.id], find)
        for own in gate.cases.values()
        if own.files and own.id in cases and own.id not in locked
    }


def _own_file(gate: Gate, commit: Commit) -> tuple[str, bytes | None]:
    """The base's file of that name; if that is absent or a link, the one it leads to here."""
    top, own = commit.top.resolve(), gate.path
    forms = dict.fromkeys((Path(os.path.abspath(own)), own.resolve()))
    paths = [form.relative_to(top).as_posix() for form in forms if form.is_relative_to(top)]
    if not paths:
        raise gate.error("is outside the repository, so it has no base.")
    for path in paths:
        data = commit.read(path)
        if data and b":" in data:  # git stores a link as its bare target
            break
    return path, data


def _beside(config: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(config), name))


def _read_cases(
    commit: Commit, config: Config, path: str, has_lock: bool = False
) -> dict[str, Case]:
    """The base's cases, or none if it has no valid eval set: that may be an LFS pointer or a link.

    Each read may be a request, so cases in many files are read only if no lock can stand in.
    """
    eval_set = Path(_beside(path, config.eval_set))
    if has_lock and (commit.top / eval_set).is_dir():
        return {}
    data = commit.read(eval_set.as_posix())
    paths = [] if has_lock or not commit.is_listed_whole() else list(map(Path, commit.blobs()))
    failures: list[GateError] = []

    def names_in(folder: Path) -> list[str]:
        return [file.name for file in paths if file.parent == folder]

    def read(file: Path) -> bytes:
        try:
            found = None if has_lock else commit.read(posixpath.normpath(file.as_posix()))
        except GateError as error:
            failures.append(error)
            raise
        if found is None:
            raise GateError("was not read from the base.", file)
        return found

    with contextlib.suppress(GateError):
        return cases_for(config, data or b"", eval_set, Folder(eval_set.parent, names_in, read))
    with contextlib.suppress(GateError):
        return cases_for(config, Folder(eval_set, names_in, read), eval_set)
    if failures:  # a failed request does not show that the base has no cases
        raise failures[0]
    return {}


def _origin(gate: Gate, commit: Commit, own: str) -> tuple[str, bytes] | None:
    """The base's gate that this one was moved or copied from. Of several, the most alike."""
    paths = commit.blobs()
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
            config = parse_thresholds(decode(data, Path(path)), Path(path))[0]
        except GateError:
            continue
        candidate = _Candidate(
            is_gone=not here.is_file(),
            has_same_cases=_has_same_cases(gate, commit, config, path),
            shared_fields=len(config.fields.keys() & gate.config.fields.keys()),
        )
        if candidate.is_gone or (candidate.has_same_cases and candidate.shared_fields):
            found[path, data] = candidate
    best = [file for file, candidate in found.items() if candidate == max(found.values())]
    if len(best) > 1:
        raise Unusable(f"it may be any of {short_list([path for path, _ in best])}")
    if not best and not commit.is_listed_whole():
        raise Unsearchable
    return best[0] if best else None


def _has_same_cases(gate: Gate, commit: Commit, config: Config, path: str) -> bool:
    """The same file or pin; or a copy of the file, which still holds most of its inputs."""
    eval_set = commit.top / _beside(path, config.eval_set)
    if config.eval_set_sha256 == gate.pin or eval_set.resolve() == gate.eval_set.resolve():
        return True
    theirs, ours = (
        {digest(case.input) for case in cases.values()}
        for cases in (_read_cases(commit, config, path), gate.cases)
    )
    return 2 * len(theirs & ours) > len(ours)
