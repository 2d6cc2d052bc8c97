"""A document's accuracy by path, and the paths that really fell, which its total can hide.

A path's accuracy is a mean over the cases that have it. A fall is tested at 1%, shared between the
paths that moved, which takes at least seven cases with one run on each side.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from statistics import fmean
from typing import Any

from gate.core.cases import Case
from gate.core.errors import count
from gate.core.grades import LeafCounts, PathScores, path_below, total_leaves
from gate.core.lock import path_hash
from gate.core.result import PathSlice
from gate.core.table import Row
from gate.core.values import to_json
from gate.verdict import statistics
from gate.verdict.change import Change


def fallen_paths(changes: Sequence[Change]) -> dict[str, dict[str, str]]:
    """By field and path, a failure message for each accuracy that fell beyond chance."""
    p_values, messages = {}, {}
    for change in changes:
        for path, p_value, message in _test_paths(change):
            p_values[change.name, path] = p_value
            messages[change.name, path] = message
    fallen: dict[str, dict[str, str]] = {change.name: {} for change in changes}
    for name, path in sorted(statistics.significant(p_values, statistics.STRICT)):
        if message := messages[name, path]:
            fallen[name][path] = message
    return fallen


def by_path(change: Change, fallen: Sequence[str]) -> dict[str, PathSlice]:
    """A document's figures for each path. Each case that has the path weighs the same."""
    faults = _faults(change)
    slices = {}
    for path, leaves in sorted(_leaves(change).items()):
        cases = faults.get(path, {})
        total = len({*cases, *leaves})
        lost_before = sum(1 - fmean(old) for old, _ in cases.values())
        lost = sum(1 - fmean(new) for _, new in cases.values())
        slices[path] = PathSlice(
            total,
            1 - lost / total,
            1 - lost_before / total if change.before else None,
            total_leaves(chain.from_iterable(leaves.values())),
            [i for i, (old, new) in cases.items() if path in fallen and fmean(new) < fmean(old)],
        )
    return slices


def _test_paths(change: Change) -> Iterator[tuple[str, float, str | None]]:
    """Each path that moved, its p-value, and a message if it fell by more than the rule allows."""
    if not change.before or change.rule.baseline is None:
        return
    faults = _faults(change)
    leaves = _leaves(change) if faults else {}
    for path, cases in faults.items():
        varying = [(old, new) for old, new in cases.values() if len({*old, *new}) > 1]
        if not varying:
            continue
        before, now = zip(*varying, strict=True)
        falls = [fmean(old) - fmean(new) for old, new in varying]
        message = None
        if sum(falls) > float(change.allowed_fall) * len({*cases, *leaves.get(path, ())}):
            worse = count(sum(fall > 0 for fall in falls), "case")
            message = f"the path {to_json(path)} fell in {worse}"
        yield path, statistics.p_value(statistics.paired_runs(before, now)), message


def _leaves(change: Change) -> dict[str, dict[str, list[LeafCounts]]]:
    """By path and case, the counts of each run."""
    leaves: dict[str, dict[str, list[LeafCounts]]] = defaultdict(lambda: defaultdict(list))
    if any(check.grader == "document" for check in change.rule.checks):
        for case_id, grades in zip(change.now.ids, change.now.grades, strict=True):
            for grade in grades:
                for path, counts in (grade.leaves or {}).items():
                    leaves[path][case_id].append(counts)
    return leaves


def _faults(change: Change) -> dict[str, dict[str, statistics.Runs]]:
    """By path and case, its recorded and new accuracies, unless all of them are perfect."""
    if not (any(change.now.paths) or any(change.before.paths)):
        return {}
    faulty = {
        path
        for grades in change.now.grades
        for grade in grades
        for path, counts in (grade.leaves or {}).items()
        if counts.right < counts.total
    }
    faults: dict[str, dict[str, statistics.Runs]] = defaultdict(dict)
    for row, recorded in zip(change.now, change.before or change.now, strict=True):
        # A case that was rerun is judged on its reruns, as its first run may have been a fluke.
        new = _compared_runs(change.reruns.get(row.id) or row)
        old = _compared_runs(recorded)
        if old and new:
            # The other cases' paths come last: they name what only the recorded answer invented.
            names = chain(*(grade.leaves or () for grade in row.grades), _paths(row.label), faulty)
            for key, path in _named({*chain(*old, *new)}, names, change.cases[row.id]):
                before = tuple(run.get(key, 1.0) for run in old)
                now = tuple(run.get(key, 1.0) for run in new)
                faults[path][row.id] = before, now
    return faults


def _compared_runs(row: Row) -> list[PathScores]:
    """Each run's scores by path, but for runs that gave no document and so fault no one path."""
    runs = zip(row.paths or [{}] * len(row.credits), row.credits, strict=True)
    return [scores for scores, credit in runs if scores or credit]


def _named(hashes: set[str], paths: Iterable[str], case: Case) -> Iterator[tuple[str, str]]:
    """Each hash with the path that it stands for."""
    tried = set()
    for path in paths:
        if not hashes:
            return
        if path not in tried and (key := path_hash(case, path)) in hashes:
            hashes.remove(key)
            yield key, path
        tried.add(path)


def _paths(label: Any, path: str = ".") -> Iterator[str]:
    """A label's paths, which the grades of a private shard withhold."""
    yield path
    if isinstance(label, dict):
        for key, inner in label.items():
            yield from _paths(inner, path_below(path, key))
    elif isinstance(label, list):
        for inner in label:
            yield from _paths(inner, path)
