"""Settling the merge conflicts that recording on two branches leaves behind.

Each case keeps the record of the side that changed it. If both recorded different results, or one
has a new answer and the other a new label or grader, the case must be measured again. A conflict in
any other setting is left alone.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from gate.config.load import parse_thresholds
from gate.core import conflicts
from gate.core.errors import GateError, Problem, short_list
from gate.core.lock import Lock, Signatures
from gate.core.table import FieldTable, Row
from gate.evaluate.gate import Gate, load_gate
from gate.formats.folders import Folder
from gate.formats.lock import format_lock, lock_path, parse_lock
from gate.runtime.disk import decode, read_bytes, read_text, write_atomic
from gate.runtime.git import git

T = TypeVar("T")

_RECORDED = re.compile(r"\b(?:baseline|eval_set_sha256): *[\"']?[\w.+-]*[\"']?")


def settle_conflicts(config: Path) -> list[str]:
    """Settle the conflicts in the lock, the baselines and the pin. Returns lines on what it did."""
    path = lock_path(config)
    text = read_text(config)
    lock_text = read_text(path) if path.exists() else ""
    if not (conflicts.first_conflict(text) or conflicts.first_conflict(lock_text)):
        return []
    settled = conflicts.resolved(text, _if_only_records_differ)
    readable = conflicts.side(settled, "ours")
    _require_settled_cases(config.parent / parse_thresholds(readable, config)[0].eval_set)
    lines = []
    if conflicts.first_conflict(lock_text):
        lock, lost = _merged(lock_text, path, load_gate(config, readable))
        write_atomic(path, format_lock(lock))
        lines.append(f"Merged both sides' records in {path}.")
        if lost:
            lines.append(f"These need a new run, since the sides disagree: {short_list(lost, 50)}.")
    if settled != text:
        write_atomic(config, settled)
    if line := conflicts.first_conflict(settled):
        message = (
            "holds a conflict in more than baselines and pin, which was left alone. Settle it, "
            "then run `gate baseline --from-lock` again."
        )
        raise GateError.of([Problem(message, str(config), line), *map(Problem, lines)])
    return lines


def _require_settled_cases(eval_set: Path) -> None:
    """Raise GateError if a file of the eval set holds a conflict."""
    files = Folder.on_disk(eval_set).files.values() if eval_set.is_dir() else [eval_set]
    for file in files:
        if line := conflicts.first_conflict(read_bytes(file).decode(errors="replace")):
            message = "holds a merge conflict. Keep the cases you want, then run this again."
            raise GateError(message, file, line)


def _if_only_records_differ(ours: str, theirs: str) -> str | None:
    """Our side of a conflict that is only in baselines and the pin, which get written anew."""

    def rules(text: str) -> list[str]:
        return re.findall(r"[^\s,{}]+|[{}]", _RECORDED.sub("", text))

    return ours if rules(ours) == rules(theirs) else None


class _Side:
    """One lock of a merge, beside today's cases."""

    def __init__(self, lock: Lock, gate: Gate) -> None:
        diff = gate.diff_from(lock)
        self.lock = lock
        self._other_inputs = {*diff.input_edited, *diff.added}
        self._current = {name: diff.unedited(name) for name in gate.config.fields}

    def has_input(self, case_id: str) -> bool:
        """Whether it has this case, with today's input."""
        return case_id not in self._other_inputs

    def row(self, name: str, case_id: str) -> Row | None:
        """Its record of the case's present input."""
        return self.lock.table(name).get(case_id) if self.has_input(case_id) else None

    def current_row(self, name: str, case_id: str, signatures: Signatures) -> Row | None:
        """The same, if it was made for today's label and grader too."""
        is_alike = self.lock.signatures.get(name) == signatures[name]
        return self._current[name].get(case_id) if is_alike else None


class _Sides(NamedTuple):
    ours: _Side
    theirs: _Side
    ancestor: _Side


def _merged(text: str, path: Path, gate: Gate) -> tuple[Lock, list[str]]:
    """The records of both sides, and the cases that neither side's record can speak for."""
    ours, theirs = (parse_lock(conflicts.side(text, name), path) for name in ("ours", "theirs"))
    before = _ancestor(text, path)
    signatures = _merged_by_key(
        gate.config.fields, ours.signatures, theirs.signatures, before.signatures
    )
    sides = _Sides(_Side(ours, gate), _Side(theirs, gate), _Side(before, gate))
    cases = {
        case_id: side.lock.cases[case_id]
        for side in (sides.theirs, sides.ours)
        for case_id in gate.cases
        if side.has_input(case_id)
    }
    tables, lost = {}, set()
    for name in signatures:
        mine, other, old = (lock.table(name) for lock in (ours, theirs, before))
        ids = [i for i in gate.outline.tables[name].ids if i in mine or i in other]
        rows = {case_id: _merged_row(name, case_id, sides, signatures) for case_id in ids}
        lost |= {case_id for case_id, row in rows.items() if row is None}
        unlabelled = _merged_by_key(cases, mine.unlabelled, other.unlabelled, old.unlabelled)
        tables[name] = FieldTable.of(filter(None, rows.values()), unlabelled)
    keys = [lock.other_keys for lock in (ours, theirs) if lock.other_keys is not None]
    merged = Lock(
        cases,
        tables,
        signatures,
        {**theirs.baselines, **ours.baselines},
        {**theirs.sources, **ours.sources},
        frozenset[str]().union(*keys) if keys else None,
        _changed(ours.usage, theirs.usage, before.usage) or ours.usage,
    )
    return merged, [case_id for case_id in gate.cases if case_id in lost]


def _merged_row(name: str, case_id: str, sides: _Sides, signatures: Signatures) -> Row | None:
    """The record of the side that changed a cell, or None if it must be measured again."""
    mine, other, old = (side.current_row(name, case_id, signatures) for side in sides)
    chosen = _changed(mine, other, old)
    if mine and other:
        return chosen or _changed(mine, other, old, key=lambda row: row.credits)
    if chosen is None:
        return None
    # The side with the old label or grader may have recorded an answer that the other lacks.
    outdated = (sides.theirs if mine else sides.ours).row(name, case_id)
    if outdated is None or outdated == sides.ancestor.row(name, case_id):
        return chosen
    return chosen if outdated.answers and outdated.answers == chosen.answers else None


def _merged_by_key(
    keys: Iterable[str], ours: Mapping[str, T], theirs: Mapping[str, T], before: Mapping[str, T]
) -> dict[str, T]:
    """For each key that a side has, the value of the side that changed it, or else ours."""
    return {
        key: _changed(ours.get(key), theirs.get(key), before.get(key)) or ours[key]
        for key in keys
        if key in ours or key in theirs
    }


def _changed(
    ours: T | None, theirs: T | None, before: T | None, key: Callable[[T], object] = lambda x: x
) -> T | None:
    """The value of the side that changed it, or None if both did. They are compared by `key`."""
    if ours is None or theirs is None:
        return theirs if ours is None else ours
    if key(ours) == key(theirs) or (before and key(theirs) == key(before)):
        return ours
    if before and key(ours) == key(before):
        return theirs
    return None


def _ancestor(text: str, path: Path) -> Lock:
    """The lock that both sides started from. It is empty if neither the text nor git has it."""
    try:
        ancestor = conflicts.ancestor(text)
        if not ancestor:
            ancestor = decode(git(path.parent, "show", f":1:./{path.name}"), path)
        return parse_lock(ancestor, path)
    except GateError:
        return Lock()
