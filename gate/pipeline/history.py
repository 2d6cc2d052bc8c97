"""Reading the lock's past out of git.

A merged branch counts as one commit, a renamed lock is followed, and a damaged one is skipped.
"""

from pathlib import Path

from gate.core.conflicts import first_conflict
from gate.core.errors import GateError, count
from gate.core.history import Entry, History
from gate.core.lock import Lock, LockDiff
from gate.formats.lock import lock_path, parse_lock
from gate.runtime.disk import decode
from gate.runtime.git import Revision, git, is_shallow, revisions


def read_history(config: Path, last: int) -> History:
    """Each field's recorded accuracy in the `last` commits that changed the lock, oldest first."""
    path = lock_path(config)
    if not path.parent.is_dir():
        raise GateError("is in no folder that exists. Check --config.", config)
    try:
        newest_first = revisions(path, last + 1)  # one more, to tell what the oldest shown changed
    except GateError as error:
        message = f"has no history to read ({error}). Run this in a git checkout that holds it."
        raise GateError(message, path) from None
    if not newest_first:
        raise GateError(
            "is in no commit. Check --config, or commit it after `gate baseline`.", path
        )
    entries, remarks = [], []
    before = None
    for age, revision in reversed(list(enumerate(newest_first))):
        lock = _lock_at(revision, path)
        if isinstance(lock, str):
            if age < last:
                remarks.append(f"Skipped {revision.commit[:7]}: the lock {lock}.")
            continue
        if age < last:
            entries.append(_entry(revision, lock, before))
        before = lock
    if len(newest_first) > last:
        remarks.append(f"This is the last {count(last, 'commit')}. Raise --last to see more.")
    elif is_shallow(path.parent):
        remarks.append(
            "This clone is shallow, so older commits may be missing. Run `git fetch --unshallow`."
        )
    if not entries:
        raise GateError(" ".join(["has no readable version to show.", *remarks]), path)
    return History(str(path), entries, remarks)


def _lock_at(revision: Revision, path: Path) -> Lock | str:
    """The lock, or why there is none."""
    if revision.blob is None:
        return "was deleted"
    data = git(path.parent, "cat-file", "blob", revision.blob)
    try:
        text = decode(data, path)
        return "holds a merge conflict" if first_conflict(text) else parse_lock(text, path)
    except GateError:
        return "is damaged, or from a newer Fieldgate"


def _entry(revision: Revision, lock: Lock, before: Lock | None) -> Entry:
    figures = {name: float(table.accuracy) for name, table in lock.tables.items() if table}
    diff = LockDiff(before or Lock(), lock)
    changed = {name: what for name in figures if (what := _changes(diff, name))}
    return Entry(
        revision.commit, revision.date, revision.subject, len(lock.cases), figures, changed
    )


def _changes(diff: LockDiff, name: str) -> list[str]:
    """What keeps a field's figure from being compared with the one before."""
    old, new = diff.before.table(name), diff.after.table(name)
    if not old:
        return []
    changes = []
    if not len(old) == len(diff.unedited(name)) == len(new):
        changes.append("cases")
    if diff.grader_changes(name) or diff.is_revised(name):
        changes.append("grader")
    return changes
