"""Settling the merge conflicts that recording on two branches leaves behind."""

import contextlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from gate.config.load import parse_thresholds
from gate.core import conflicts
from gate.core.cases import Case
from gate.core.errors import GateError, Problem, some
from gate.core.inputs import has_input
from gate.core.lock import FieldRecord, Lock, is_hash_of
from gate.core.values import MISSING, lookup
from gate.formats.lock import format_lock, lock_path, parse_lock
from gate.runtime.disk import decode, read_bytes, read_text, write_atomic
from gate.runtime.git import git
from gate.stages.project import load_project

T = TypeVar("T")

_RECORDED = re.compile(r"\b(?:baseline|eval_set_sha256): *[\"']?[\w.+-]*[\"']?")


def settle_conflicts(config: Path) -> list[str]:
    """Rewrite the two files as far as they hold records, and say what was done."""
    text, path = read_text(config), lock_path(config)
    lock_text = read_text(path) if path.exists() else ""
    if not (conflicts.first_conflict(text) or conflicts.first_conflict(lock_text)):
        return []
    settled = conflicts.resolved(text, _if_only_records_differ)
    readable = conflicts.side(settled, "ours")
    eval_set = config.parent / parse_thresholds(readable, config)[0].eval_set
    if line := conflicts.first_conflict(read_bytes(eval_set).decode(errors="replace")):
        message = "holds a merge conflict. Keep the cases you want, then run this again."
        raise GateError(message, eval_set, line)
    said = []
    if conflicts.first_conflict(lock_text):
        lock, lost = _merged(lock_text, path, load_project(config, readable).cases)
        write_atomic(path, format_lock(lock))
        said.append(f"Merged both sides' records in {path}.")
        if lost:
            said.append(f"These need a new run, since the sides disagree: {some(lost, 50)}.")
    if settled != text:
        write_atomic(config, settled)
    if line := conflicts.first_conflict(settled):
        message = (
            "holds a conflict in more than baselines and pin, which was left alone. Settle it, "
            "then run `gate baseline --from-lock` again."
        )
        raise GateError.of([Problem(message, str(config), line), *map(Problem, said)])
    return said


def _if_only_records_differ(ours: str, theirs: str) -> str | None:
    def rules(text: str) -> list[str]:
        return re.findall(r"[^\s,{}]+|[{}]", _RECORDED.sub("", text))

    return ours if rules(ours) == rules(theirs) else None


def _merged(text: str, path: Path, cases: Mapping[str, Case]) -> tuple[Lock, list[str]]:
    """The records of both sides, and the cases that neither side's record can speak for."""
    ours, theirs = (parse_lock(conflicts.side(text, name), path) for name in ("ours", "theirs"))
    before = _ancestor(text, path)
    signatures = {
        name: _changed(
            ours.signatures.get(name), theirs.signatures.get(name), before.signatures.get(name)
        )
        or ours.signatures[name]
        for name in ours.signatures | theirs.signatures
    }
    keys = [lock.other_keys for lock in (ours, theirs) if lock.other_keys is not None]
    merged = Lock(
        signatures,
        {},
        theirs.baselines | ours.baselines,
        theirs.sources | ours.sources,
        sorted(set().union(*keys)) if keys else None,
    )
    lost = []
    for case in cases.values():
        if not (records := [r for lock in (ours, theirs) if (r := lock.cases.get(case.id))]):
            continue
        fields, known = {}, {name for record in records for name in record.fields}
        for name in known:
            mine, other, old = (
                _record(lock, case, name, merged) for lock in (ours, theirs, before)
            )
            chosen = _changed(mine, other, old, same=lambda a, b: a.passes == b.passes)
            if chosen and not (mine and other):
                outdated = theirs if mine else ours
                chosen = None if _has_news(outdated, before, case, name, chosen) else chosen
            if chosen:
                fields[name] = chosen
            elif lookup(case.expected, name) is not MISSING:
                lost.append(case.id)
        for record in [each for each in records if has_input(case, each.input)][:1]:
            merged.cases[case.id] = record._replace(critical=case.critical, fields=fields)
    return merged, list(dict.fromkeys(lost))


def _for_input(lock: Lock, case: Case, name: str) -> FieldRecord | None:
    record = lock.cases.get(case.id)
    return record.fields.get(name) if record and has_input(case, record.input) else None


def _has_news(outdated: Lock, before: Lock, case: Case, name: str, chosen: FieldRecord) -> bool:
    """Whether the side with the old label or grader has recorded an answer that the other lacks."""
    found, old = _for_input(outdated, case, name), _for_input(before, case, name)
    return bool(found and found != old and not (found.answers and found.answers == chosen.answers))


def _record(lock: Lock, case: Case, name: str, merged: Lock) -> FieldRecord | None:
    """If it was made for the case and the grader as they are now."""
    if not (found := _for_input(lock, case, name)):
        return None
    expected = lookup(case.expected, name)
    is_current = is_hash_of(found.expected, case, expected)
    return found if is_current and lock.signatures[name] == merged.signatures[name] else None


def _changed(
    ours: T | None, theirs: T | None, before: T | None, same: Callable[[T, T], bool] | None = None
) -> T | None:
    """The side that changed it. None if both did, in different ways."""
    if ours is None or theirs is None:
        return theirs if ours is None else ours
    for alike in filter(None, (lambda a, b: a == b, same)):
        if alike(ours, theirs) or (before and alike(theirs, before)):
            return ours
        if before and alike(ours, before):
            return theirs
    return None


def _ancestor(text: str, path: Path) -> Lock:
    """Empty if it cannot be told."""
    with contextlib.suppress(GateError):
        shown = conflicts.ancestor(text)
        return parse_lock(
            shown or decode(git(path.parent, "show", f":1:./{path.name}"), path), path
        )
    return Lock()
