"""Asking git about the checkout and its commits."""

import contextlib
import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import GateError
from gate.runtime.disk import checkout_top


def git(
    folder: Path,
    *arguments: str,
    trust: bool = False,
    variables: Mapping[str, str] | None = None,
    stdin: bytes | None = None,
) -> bytes:
    """What the command prints. Raises GateError unless its status is 0."""
    # In the Action's container the workspace belongs to another user, which git distrusts.
    options = ["-c", f"safe.directory={folder.resolve()}"] if trust else []
    try:
        done = subprocess.run(
            ["git", *options, *arguments],
            cwd=folder,
            env=variables,
            input=stdin,
            capture_output=True,
        )
    except OSError as error:
        raise GateError(f"git cannot be run: {error.strerror}. Install it.") from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GateError(complaint or f"git {arguments[0]} found nothing")
    return done.stdout


def head_commit(folder: Path) -> str | None:
    """The id of HEAD, or None outside a checkout or before its first commit."""
    try:
        return git(folder, "rev-parse", "--verify", "HEAD").decode().strip()
    except GateError:
        return None


def is_any_kept_out_of_git(files: Iterable[Path], folder: Path, must_be_tracked: bool) -> bool:
    """Whether the checkout that holds `folder` ignores one of the files, or does not contain it."""
    top = checkout_top(folder)
    paths = {file.resolve() for file in files}
    if is_checkout(top):
        if any(checkout_top(parent) != top for parent in {path.parent for path in paths}):
            return True
        if must_be_tracked:
            return not are_tracked(paths, top)
    return bool(ignored_files([path for path in paths if path.is_relative_to(top)], top))


def is_checkout(top: Path) -> bool:
    return (top / ".git").exists()


def are_tracked(files: Iterable[Path], top: Path) -> bool:
    """Whether git says that it tracks all of the files."""
    try:
        tracked = {top / name for name in tracked_files(top)}
    except GateError:
        return False
    return tracked.issuperset(file.resolve() for file in files)


def ignored_files(files: Iterable[Path], top: Path) -> set[Path]:
    """Those of the files under `top` that git ignores, or will once `top` is a checkout."""
    names = b"".join(os.fsencode(file) + b"\0" for file in files)
    if not (names and (is_checkout(top) or (top / ".gitignore").exists())):
        return set()
    with contextlib.suppress(GateError), contextlib.ExitStack() as stack:  # status 1 means none
        options = []
        if not is_checkout(top):
            empty = stack.enter_context(tempfile.TemporaryDirectory())
            git(top, "init", "-q", "--bare", empty)
            options = [f"--git-dir={empty}", "--work-tree=."]
        listing = git(top, *options, "check-ignore", "--stdin", "-z", trust=True, stdin=names)
        return {Path(os.fsdecode(name)) for name in listing.split(b"\0")[:-1]}
    return set()


def tracked_files(top: Path) -> list[str]:
    return git(top, "ls-files", "-z", trust=True).decode(errors="surrogateescape").split("\0")[:-1]


def is_blob_of(blob: str, data: bytes) -> bool:
    """Whether this is git's id for the data, in a repository that uses SHA-1."""
    hashed = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False)
    return blob == hashed.hexdigest()


class Revision(NamedTuple):
    """A commit that changed a file."""

    commit: str
    date: str
    subject: str
    blob: str | None  # None if the commit deleted the file


def revisions(file: Path, most: int) -> list[Revision]:
    """The first parents of HEAD that changed a file, newest first, through its renames."""
    log = git(
        file.parent, "--literal-pathspecs", "log", "--first-parent", "-m", "--follow", "--root",
        "--raw", "--no-abbrev", "--no-color", "--no-show-signature", "--encoding=UTF-8",
        "--format=%x00%H %cs %s", f"--max-count={most}", "--", file.name,
    )  # fmt: skip
    newest_first = []
    entry = r"\0(\w+) (\S+) (.*)\n+:\d+ \d+ \w+ (\w+) (\w)"
    for commit, date, subject, blob, status in re.findall(entry, log.decode(errors="replace")):
        newest_first.append(Revision(commit, date, subject, None if status == "D" else blob))
        if status == "C":  # git takes a new file for a copy of any that is like it
            break
    return newest_first


def is_shallow(folder: Path) -> bool:
    return git(folder, "rev-parse", "--is-shallow-repository").strip() == b"true"


def check_out(top: Path, sha: str, folder: Path, settings: Mapping[str, str]) -> None:
    """Put a commit in the empty `folder`, and leave the repository at `top` untouched.

    `settings` are git's, for fetching a commit that a shallow checkout lacks.
    """
    # In a git hook, such variables point every command at the user's own repository.
    local = git(folder, "rev-parse", "--local-env-vars").decode().split()
    variables = {name: value for name, value in os.environ.items() if name not in local}
    variables |= {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
    for n, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
    in_copy = partial(git, folder, variables=variables)
    in_copy("init", "-q")
    try:
        git(top, "cat-file", "-e", f"{sha}^{{tree}}", trust=True)
    except GateError:
        origin = git(top, "remote", "get-url", "origin", trust=True).decode().strip()
        in_copy("fetch", "-q", "--depth=1", "--end-of-options", origin, sha)
    else:
        objects = os.fsdecode(git(top, "rev-parse", "--git-path", "objects", trust=True).strip())
        (folder / ".git/objects/info/alternates").write_bytes(bytes((top / objects).resolve()))
    in_copy("read-tree", "--reset", "-u", sha)


class GitCommit:
    """The base in a local checkout: where HEAD left `ref`, so that later commits do not count."""

    def __init__(self, folder: Path, ref: str) -> None:
        try:
            self.top = Path(git(folder, "rev-parse", "--show-toplevel").decode().strip())
            self.sha = git(folder, "merge-base", "--end-of-options", ref, "HEAD").decode().strip()
        except GateError as error:
            raise GateError(
                f"the base {ref} cannot be read ({error}). Check the name, and fetch it with its "
                "history."
            ) from None
        listing = git(self.top, "ls-tree", "-rz", self.sha).decode(errors="surrogateescape")
        self._blobs = {name: blob for blob, name in re.findall(r" blob (\w+)\t([^\0]+)\0", listing)}

    def blobs(self) -> dict[str, str]:
        return self._blobs

    def is_listed_whole(self) -> bool:
        return True

    def read(self, path: str) -> bytes | None:
        blob = self._blobs.get(path)
        return git(self.top, "cat-file", "blob", blob) if blob else None

    def check_out(self, folder: Path) -> None:
        check_out(self.top, self.sha, folder, {})
