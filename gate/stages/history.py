"""Reading the lock's past out of git."""

from pathlib import Path

from pydantic import ValidationError

from gate.core.conflicts import first_conflict
from gate.core.errors import GateError, count
from gate.core.history import Entry, History
from gate.core.lock import Lock
from gate.formats.lock import lock_path, parse_lock
from gate.runtime.disk import decode
from gate.runtime.git import Revision, git, is_shallow, revisions
from gate.verdict.accuracy import accuracy
from gate.verdict.drift import grader_drift, recorded_graders


def read_history(config: Path, last: int) -> History:
    path = lock_path(config)
    if not path.parent.is_dir():
        raise GateError("is in no folder that exists. Check --config.", config)
    try:
        found = revisions(path, last + 1)  # one more, to tell what the oldest shown changed
    except GateError as error:
        message = f"has no history to read ({error}). Run this in a git checkout that holds it."
        raise GateError(message, path) from None
    if not found:
        raise GateError(
            "is in no commit. Check --config, or commit it after `gate baseline`.", path
        )
    entries, remarks, before = [], [], None
    for age, revision in reversed(list(enumerate(found))):
        lock = _lock_at(revision, path)
        if isinstance(lock, str):
            remarks += [f"Skipped {revision.commit[:7]}: the lock {lock}."] if age < last else []
            continue
        if age < last:
            entries.append(_entry(revision, lock, before))
        before = lock
    if len(found) > last:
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
    figures = {name: float(accuracy(p)) for name in lock.signatures if (p := lock.passes(name))}
    changed = {
        name: what
        for name in figures
        if before and before.passes(name) and (what := _changes(before, lock, name))
    }
    return Entry(
        revision.commit, revision.date, revision.subject, len(lock.cases), figures, changed
    )


def _changes(old: Lock, new: Lock, name: str) -> list[str]:
    differs = {
        "cases": _questions(old, name) != _questions(new, name),
        "grader": _has_other_grader(old, new, name),
    }
    return [what for what, is_so in differs.items() if is_so]


def _questions(lock: Lock, name: str) -> dict[str, tuple[str, str]]:
    return {
        i: (lock.cases[i].input, lock.cases[i].fields[name].expected) for i in lock.passes(name)
    }


def _has_other_grader(old: Lock, new: Lock, name: str) -> bool:
    before, after = old.signatures[name], new.signatures[name]
    try:
        # Parsed, so that a setting which a later release spells out is no change.
        return bool(grader_drift(recorded_graders(before), recorded_graders(after)))
    except ValidationError:
        return before != after
