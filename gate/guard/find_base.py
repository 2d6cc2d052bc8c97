"""Finding and reading the gate that a base commit has."""

import contextlib
import os
import posixpath
from collections.abc import Iterator, Mapping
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
    """A commit, in git or on GitHub.

    Paths are relative to `top`, the checkout. A failure to read raises GateError.
    """

    top: Path
    sha: str

    def blobs(self) -> dict[str, str]:
        """Git's id for the content of each path that could be listed."""

    def is_listed_whole(self) -> bool:
        """Whether `blobs` has every path. GitHub cuts a long list short."""

    def read(self, path: str) -> bytes | None:
        """A file's content, or None if the commit has no such file."""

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
    head_cases: Mapping[str, Case]  # the change's, which show how labels are kept if it has none

    @cached_property
    def lock(self) -> Lock:
        """Its lock, which is empty if it has none."""
        return self.gate.lock or Lock()

    @cached_property
    def places(self) -> dict[str, Place]:
        """Where its system's outputs hold each field."""
        return places_of(self.gate.config, self.gate.cases or self.head_cases)

    @cached_property
    def outline(self) -> Lock:
        """What each case is, from the cases themselves or else from the lock."""
        if not self.gate.cases:
            return self.lock
        from_cases = outline(list(self.gate.cases.values()), self.gate.labels, is_private=False)
        records = dict(from_cases.cases)
        for case in self.gate.cases.values():  # the lock stands in for files that were not read
            locked = self.lock.cases.get(case.id)
            if locked is None or case.files or not covers_files(locked.input):
                continue
            if differs_only_in_files(case, locked.input):
                records[case.id] = records[case.id]._replace(input=locked.input)
        return replace(from_cases, cases=records)


class _Candidate(NamedTuple):
    """How much a gate of the base is like the change's. The greatest is the likeliest origin."""

    is_gone: bool
    has_same_cases: bool
    shared_fields: int


def read_base(gate: Gate, commit: Commit) -> Base | None:
    """The commit's version of this gate, or None if the change adds the gate."""
    notes = []
    path, data = _thresholds_file(gate, commit)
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
        case.id: attached(cases[case.id], find)
        for case in gate.cases.values()
        if case.files and case.id in cases and case.id not in locked
    }


def _thresholds_file(gate: Gate, commit: Commit) -> tuple[str, bytes | None]:
    """The path and content of the base's thresholds file, at the gate's own path.

    If the base has no file or only a link there, it is the file that the path leads to here.
    """
    top = commit.top.resolve()
    forms = dict.fromkeys((Path(os.path.abspath(gate.path)), gate.path.resolve()))
    paths = [form.relative_to(top).as_posix() for form in forms if form.is_relative_to(top)]
    if not paths:
        raise gate.error("is outside the repository, so it has no base.")
    for path in paths:
        data = commit.read(path)
        if data and b":" in data:  # git stores a link as its bare target
            break
    return path, data


def _beside(file: str, name: str) -> str:
    """The path that `name` stands for, from the folder of `file`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), name))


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
            content = None if has_lock else commit.read(posixpath.normpath(file.as_posix()))
        except GateError as error:
            failures.append(error)
            raise
        if content is None:
            raise GateError("was not read from the base.", file)
        return content

    with contextlib.suppress(GateError):
        return cases_for(config, data or b"", eval_set, Folder(eval_set.parent, names_in, read))
    with contextlib.suppress(GateError):
        return cases_for(config, Folder(eval_set, names_in, read), eval_set)
    if failures:  # a failed request does not show that the base has no cases
        raise failures[0]
    return {}


def _origin(gate: Gate, commit: Commit, head_path: str) -> tuple[str, bytes] | None:
    """The base's gate that this one was moved or copied from. Of several, the most alike."""
    if head_path in commit.blobs():
        raise GateError(f"the base has {head_path}, but it cannot be read. Run this again.")
    candidates = {}
    for path, data, config in _thresholds_files(commit):
        candidate = _Candidate(
            is_gone=not (commit.top / path).is_file(),
            has_same_cases=_has_same_cases(gate, commit, config, path),
            shared_fields=len(config.fields.keys() & gate.config.fields.keys()),
        )
        if candidate.is_gone or (candidate.has_same_cases and candidate.shared_fields):
            candidates[path, data] = candidate
    if not candidates:
        if not commit.is_listed_whole():
            raise Unsearchable
        return None
    best = [file for file, candidate in candidates.items() if candidate == max(candidates.values())]
    if len(best) > 1:
        raise Unusable(f"it may be any of {short_list([path for path, _ in best])}")
    return best[0]


def _thresholds_files(commit: Commit) -> Iterator[tuple[str, bytes, Config]]:
    """The path, content and settings of each valid thresholds file in a commit."""
    paths = commit.blobs()
    for path in paths:
        if not path.endswith((".yaml", ".yml")):
            continue
        # Each read may be a request, so files that are plainly something else are passed over.
        here = commit.top / path
        has_lock = lock_path(Path(path)).as_posix() in paths
        if here.is_file() and not has_lock and b"eval_set" not in read_bytes(here):
            continue
        data = commit.read(path) or b""
        try:
            config, _ = parse_thresholds(decode(data, Path(path)), Path(path))
        except GateError:
            continue
        yield path, data, config


def _has_same_cases(gate: Gate, commit: Commit, config: Config, path: str) -> bool:
    """Whether a gate of the base has this one's eval set, its pin, or most of its inputs."""
    eval_set = commit.top / _beside(path, config.eval_set)
    if config.eval_set_sha256 == gate.pin or eval_set.resolve() == gate.eval_set.resolve():
        return True
    on_base = {digest(case.input) for case in _read_cases(commit, config, path).values()}
    on_head = {digest(case.input) for case in gate.cases.values()}
    return 2 * len(on_base & on_head) > len(on_head)
