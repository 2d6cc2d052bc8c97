"""Accuracy by tag, precision and recall by class, and the floors on them."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from gate.config.schema import Floors
from gate.core.grades import GradedCase, RecordCounts
from gate.core.result import ClassSlice, TagSlice
from gate.core.values import MISSING, as_text, show
from gate.graders.base import Grader
from gate.verdict.accuracy import accuracy, below, exact
from gate.verdict.column import Column

_MOST_CLASSES = 200


class _Alike(NamedTuple):
    """Runs with the same two texts, so that each pair is classified once."""

    expected: Any
    actual: Any
    ids: list[str]  # a case's, once for each of its runs


def by_tag(column: Column) -> tuple[dict[str, TagSlice], list[str]]:
    """The slices, and how they fall short of their floors."""
    tagged: dict[str, list[str]] = defaultdict(list)
    for case in column.cases:
        for tag in case.tags:
            tagged[tag].append(case.id)
    now = {tag: accuracy({i: column.passes[i] for i in tagged[tag]}) for tag in sorted(tagged)}
    slices = {
        tag: TagSlice(len(tagged[tag]), float(now[tag]), _before(column, tagged[tag]))
        for tag in now
    }
    return slices, _under_floor("accuracy on the tag", now, column.rule.min_by_tag)


def _before(column: Column, ids: Iterable[str]) -> float | None:
    return float(accuracy({i: column.recorded[i] for i in ids})) if column.recorded else None


def count_records(column: Column) -> RecordCounts | None:
    grades = (run.grades[column.name] for case in column.cases for run in case.runs)
    tallies = [grade.records for grade in grades if grade.records]
    if not tallies:
        return None
    expected: Counter[str] = Counter()
    correct: dict[str, float] = defaultdict(float)
    for each in tallies:
        expected.update(each.expected)
        for subfield in each.expected:
            correct[subfield] += each.correct[subfield]
    fates = ((each.right, each.wrong, each.missing, each.extra) for each in tallies)
    right, wrong, missing, extra = map(sum, zip(*fates, strict=True))
    return RecordCounts(right, wrong, missing, extra, dict(expected), dict(correct))


def expected_classes(check: Grader, expected: Any) -> dict[Hashable, Any]:
    return {k: v for answer in check.acceptable(expected) for k, v in check.classes(answer).items()}


def wanted_classes(check: Grader, expected: Any, got: Mapping[Hashable, Any]) -> list[Hashable]:
    """Of several acceptable answers, the one nearest to what was given stands for the case."""
    answers = map(check.classes, check.acceptable(expected))
    return list(max(answers, key=lambda classes: len(classes.keys() & got.keys())))


def _has_classes(column: Column) -> bool:
    """Labels repeat; addresses and amounts do not."""
    most = min(_MOST_CLASSES, len(column.cases) // 2)
    seen: set[Hashable] = set()
    for group in _alike(column.cases[: 10 * _MOST_CLASSES], column.name):
        seen.update(expected_classes(column.rule.main_check, group.expected))
        if len(seen) > most:
            return False
    return bool(seen)


def by_class(column: Column) -> tuple[dict[str, ClassSlice], list[str]]:
    """The slices, and how they fall short of their floors."""
    rule, check = column.rule, column.rule.main_check
    floored = rule.min_recall | rule.min_precision
    if not floored and not _has_classes(column):
        return {}, []
    groups = _alike(column.cases, column.name)
    names: dict[Hashable, str] = {}  # the spelling that a floor uses, or else the first
    for group in groups:
        for key, value in expected_classes(check, group.expected).items():
            if key not in names or (floored and as_text(value) in floored):
                names[key] = as_text(value)
    # Each case weighs the same, however often it was run.
    whole = math.lcm(*set(map(len, column.passes.values())))
    wanted, given, found = (Counter[str]() for _ in range(3))
    ids: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        weight = sum([whole // len(column.passes[case_id]) for case_id in group.ids])
        got = {} if group.actual is MISSING else check.classes(group.actual)
        for key in wanted_classes(check, group.expected, got):
            wanted[names[key]] += weight
            ids[names[key]].update(group.ids)
            if key in got:
                found[names[key]] += weight
        for key in got.keys() & names.keys():
            given[names[key]] += weight

    recall = {label: Fraction(found[label], wanted[label]) for label in sorted(wanted)}
    # A class that is never given as an answer fails its precision floor.
    precision = {label: Fraction(found[label], given[label] or 1) for label in recall}
    slices = {
        label: ClassSlice(
            len(ids[label]),
            float(precision[label]) if given[label] else None,
            float(recall[label]),
            # A list's credit does not say which members it found.
            _before(column, ids[label]) if check.categorical else None,
        )
        for label in recall
    }
    return slices, [
        *_under_floor("recall of", recall, rule.min_recall),
        *_under_floor("precision of", precision, rule.min_precision),
    ]


def _alike(cases: Sequence[GradedCase], name: str) -> list[_Alike]:
    groups: dict[Hashable, _Alike] = {}
    for case in cases:
        for run in case.runs:
            expected, actual = run.expected[name], run.actual.get(name, MISSING)
            are_texts = isinstance(expected, str) and isinstance(actual, str)
            key = (expected, actual) if are_texts else len(groups)
            if key not in groups:
                groups[key] = _Alike(expected, actual, [])
            groups[key].ids.append(case.id)
    return list(groups.values())


def floor_of(floors: Floors, name: str) -> float:
    return floors.get(name, floors.get("*", 0))


def _under_floor(what: str, shares: Mapping[str, Fraction], floors: Floors) -> list[str]:
    return [
        f"{what} {show(name)}: {below(share, 'the minimum', floor)}"
        for name, share in shares.items()
        if floors and share < (floor := exact(floor_of(floors, name)))
    ]
