"""Accuracy by tag, precision and recall by class, and the floors on them.

A class that is never given as an answer fails its precision floor. Among members, a record is right
only if all its subfields are, and a document's members are its leaves.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

from gate.config.schema import Floors
from gate.core.grades import Grade, Members
from gate.core.result import ClassSlice, TagSlice
from gate.core.table import FieldTable, mean, or_missing
from gate.core.values import MISSING, as_fraction, as_text, below, show
from gate.graders import traits
from gate.graders.base import Grader
from gate.verdict.change import Change

_MOST_CLASSES = 200


class _Alike(NamedTuple):
    """Runs with the same label and answer, so that each pair is classified once."""

    label: Any
    answer: Any
    rows: list[int]  # a case's place in the table, once for each of its runs


class _Class(NamedTuple):
    rows: set[int]
    recall: Fraction
    precision: Fraction | None  # None if it is never given as an answer


def below_floors(change: Change) -> list[str]:
    """A failure message for each tag or class that is below its floor."""
    rule, reasons = change.rule, []
    if rule.min_by_tag:
        shares = {tag: _accuracy(change.now, rows) for tag, rows in _tagged(change).items()}
        reasons += _below("accuracy on the tag", shares, rule.min_by_tag)
    if rule.min_recall or rule.min_precision:
        classes = _classes(change).items()
        reasons += _below("recall of", {n: c.recall for n, c in classes}, rule.min_recall)
        precision = {name: each.precision or Fraction() for name, each in classes}
        reasons += _below("precision of", precision, rule.min_precision)
    if rule.member_floors and (members := count_members(change)):
        for kind, floor in rule.member_floors.items():
            share = getattr(members, measure := kind.removeprefix("min_"))
            if share < floor:
                said = below(Fraction(share), "the minimum", as_fraction(floor))
                reasons.append(f"{measure} over all members: {said}")
    return reasons


def count_members(change: Change) -> Members | None:
    """The members of every run's answer together, if the field's answers have members."""
    check = next(filter(traits.has_members, change.rule.checks), None)
    if check is None:
        return None
    right = expected = given = 0
    table = change.now
    for label, answers, grades in zip(table.labels, table.answers, table.grades, strict=True):
        for answer, grade in zip(answers or (), grades, strict=True):
            own = grade.members or _uncompared_members(check, label, or_missing(answer), grade)
            right, expected, given = right + own.right, expected + own.expected, given + own.given
    return Members(right, expected, given)


def _uncompared_members(check: Grader, label: Any, answer: Any, grade: Grade) -> Members:
    """Of a run that was graded as a whole: one that is blank, unreadable or of another type."""
    given = traits.member_count(check, answer)
    if grade.passed:
        return Members(given, given, given)
    return Members(0, min(traits.member_count(check, a) for a in check.acceptable(label)), given)


def floor_of(floors: Floors, name: str) -> float:
    return floors.get(name, floors.get("*", 0))


def _below(what: str, shares: Mapping[str, Fraction], floors: Floors) -> list[str]:
    return [
        f"{what} {show(name)}: {below(share, 'the minimum', floor)}"
        for name, share in shares.items()
        if share < (floor := as_fraction(floor_of(floors, name)))
    ]


def _accuracy(table: FieldTable, rows: Iterable[int]) -> Fraction:
    tally = Counter(map(table.credits.__getitem__, rows))
    return Fraction(sum(mean(credits) * n for credits, n in tally.items()), tally.total())


def _before(change: Change, rows: Iterable[int]) -> float | None:
    return float(_accuracy(change.before, rows)) if change.before else None


def _tagged(change: Change) -> dict[str, list[int]]:
    rows, positions = defaultdict(list), change.now.positions
    for case in change.cases.values():
        if case.tags and case.id in positions:
            for tag in case.tags:
                rows[tag].append(positions[case.id])
    return dict(sorted(rows.items()))


def by_tag(change: Change) -> dict[str, TagSlice]:
    return {
        tag: TagSlice(len(rows), float(_accuracy(change.now, rows)), _before(change, rows))
        for tag, rows in _tagged(change).items()
    }


def by_class(change: Change) -> dict[str, ClassSlice]:
    rule = change.rule
    if not (rule.min_recall or rule.min_precision or _has_classes(change)):
        return {}
    return {
        name: ClassSlice(
            len(rows),
            None if precision is None else float(precision),
            float(recall),
            # A list's credit does not say which members it found.
            _before(change, rows) if traits.is_categorical(rule.main_check) else None,
        )
        for name, (rows, recall, precision) in _classes(change).items()
    }


def expected_classes(check: Grader, expected: Any) -> dict[Hashable, Any]:
    return {
        k: v
        for answer in check.acceptable(expected)
        for k, v in traits.classes(check, answer).items()
    }


def wanted_classes(check: Grader, expected: Any, got: Mapping[Hashable, Any]) -> list[Hashable]:
    """Of several acceptable answers, the one nearest to what was given stands for the case."""
    answers = (traits.classes(check, each) for each in check.acceptable(expected))
    return list(max(answers, key=lambda classes: len(classes.keys() & got.keys())))


def _has_classes(change: Change) -> bool:
    """Whether labels repeat, as classes do and addresses or amounts do not."""
    most = min(_MOST_CLASSES, len(change.now) // 2)
    seen: set[Hashable] = set()
    for label in {repr(x): x for x in islice(change.now.labels, 10 * _MOST_CLASSES)}.values():
        seen.update(expected_classes(change.rule.main_check, label))
        if len(seen) > most:
            return False
    return bool(seen)


def _classes(change: Change) -> dict[str, _Class]:
    table, check = change.now, change.rule.main_check
    floored = change.rule.min_recall | change.rule.min_precision
    groups = _alike(table)
    names: dict[Hashable, str] = {}  # the spelling that a floor uses, or else the first
    for group in groups:
        for key, value in expected_classes(check, group.label).items():
            if key not in names or (floored and as_text(value) in floored):
                names[key] = as_text(value)
    # Each case weighs the same, however often it was run.
    sizes = set(map(len, table.tally))
    whole = math.lcm(*sizes)
    wanted, given, found = (Counter[str]() for _ in range(3))
    rows: dict[str, set[int]] = defaultdict(set)
    for group in groups:
        weight = len(group.rows)
        if len(sizes) > 1:
            weight = sum(whole // len(table.credits[row]) for row in group.rows)
        got = {} if or_missing(group.answer) is MISSING else traits.classes(check, group.answer)
        for key in wanted_classes(check, group.label, got):
            wanted[names[key]] += weight
            rows[names[key]].update(group.rows)
            if key in got:
                found[names[key]] += weight
        for key in got.keys() & names.keys():
            given[names[key]] += weight
    return {
        name: _Class(
            rows[name],
            Fraction(found[name], wanted[name]),
            Fraction(found[name], given[name]) if given[name] else None,
        )
        for name in sorted(wanted)
    }


def _alike(table: FieldTable) -> list[_Alike]:
    groups: dict[Hashable, _Alike] = {}
    for row, (label, answers) in enumerate(zip(table.labels, table.answers, strict=True)):
        for answer in answers or ():
            are_texts = isinstance(label, str) and isinstance(answer, str)
            key = (label, answer) if are_texts else repr((label, answer))
            if key not in groups:
                groups[key] = _Alike(label, answer, [])
            groups[key].rows.append(row)
    return list(groups.values())
