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
    """The cases that expect one class, by their place in the table, and how it fares."""

    rows: set[int]
    recall: Fraction
    precision: Fraction | None  # None if it is never given as an answer


def below_floors(change: Change) -> list[str]:
    """A failure message for each tag or class that is below its floor."""
    rule = change.rule
    reasons = []
    if rule.min_by_tag:
        shares = {tag: _accuracy(change.now, rows) for tag, rows in _tagged(change).items()}
        reasons += _below("accuracy on the tag", shares, rule.min_by_tag)
    if rule.min_recall or rule.min_precision:
        classes = _classes(change)
        recall = {name: each.recall for name, each in classes.items()}
        precision = {name: each.precision or Fraction() for name, each in classes.items()}
        reasons += _below("recall of", recall, rule.min_recall)
        reasons += _below("precision of", precision, rule.min_precision)
    if rule.member_floors and (members := count_members(change)):
        for kind, floor in rule.member_floors.items():
            measure = kind.removeprefix("min_")
            share = getattr(members, measure)
            if share < floor:
                message = below(Fraction(share), "the minimum", as_fraction(floor))
                reasons.append(f"{measure} over all members: {message}")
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
            members = grade.members or _uncompared_members(check, label, or_missing(answer), grade)
            right += members.right
            expected += members.expected
            given += members.given
    return Members(right, expected, given)


def by_tag(change: Change) -> dict[str, TagSlice]:
    """A field's accuracy on each tag, now and on record."""
    return {
        tag: TagSlice(len(rows), float(_accuracy(change.now, rows)), _before(change, rows))
        for tag, rows in _tagged(change).items()
    }


def by_class(change: Change) -> dict[str, ClassSlice]:
    """A field's precision and recall for each class; none if its labels are no classes."""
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


def floor_of(floors: Floors, name: str) -> float:
    """The floor on a tag or class: its own, or else that of `*`."""
    return floors.get(name, floors.get("*", 0))


def expected_classes(check: Grader, expected: Any) -> dict[Hashable, Any]:
    """The classes that a label names, each under the key by which the grader compares it."""
    return {
        key: value
        for answer in check.acceptable(expected)
        for key, value in traits.classes(check, answer).items()
    }


def wanted_classes(check: Grader, expected: Any, got: Mapping[Hashable, Any]) -> list[Hashable]:
    """The keys of the classes in that acceptable answer which is nearest to the one given."""
    answers = (traits.classes(check, each) for each in check.acceptable(expected))
    return list(max(answers, key=lambda classes: len(classes.keys() & got.keys())))


def _uncompared_members(check: Grader, label: Any, answer: Any, grade: Grade) -> Members:
    """The members of a run that was graded as a whole: a blank, unreadable or mistyped answer."""
    given = traits.member_count(check, answer)
    if grade.passed:
        return Members(given, given, given)
    return Members(0, min(traits.member_count(check, a) for a in check.acceptable(label)), given)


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
    """By tag, the places in the table of the cases that have it."""
    rows = defaultdict(list)
    positions = change.now.positions
    for case in change.cases.values():
        if case.tags and case.id in positions:
            for tag in case.tags:
                rows[tag].append(positions[case.id])
    return dict(sorted(rows.items()))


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
    """Each class that a label names, by its spelling."""
    table, check = change.now, change.rule.main_check
    groups = _alike(table)
    names = _class_names(change, groups)
    # Each case weighs the same, however often it was run.
    sizes = set(map(len, table.tally))
    case_weight = math.lcm(*sizes)
    wanted: Counter[str] = Counter()
    answered: Counter[str] = Counter()
    right: Counter[str] = Counter()
    rows: dict[str, set[int]] = defaultdict(set)
    for group in groups:
        weight = len(group.rows)
        if len(sizes) > 1:
            weight = sum(case_weight // len(table.credits[row]) for row in group.rows)
        got = {} if or_missing(group.answer) is MISSING else traits.classes(check, group.answer)
        for key in wanted_classes(check, group.label, got):
            wanted[names[key]] += weight
            rows[names[key]].update(group.rows)
            if key in got:
                right[names[key]] += weight
        for key in got.keys() & names.keys():
            answered[names[key]] += weight
    return {
        name: _Class(
            rows[name],
            Fraction(right[name], wanted[name]),
            Fraction(right[name], answered[name]) if answered[name] else None,
        )
        for name in sorted(wanted)
    }


def _class_names(change: Change, groups: Iterable[_Alike]) -> dict[Hashable, str]:
    """By key, each class's spelling: the one that a floor uses, or else the first."""
    floored = change.rule.min_recall | change.rule.min_precision
    names: dict[Hashable, str] = {}
    for group in groups:
        for key, value in expected_classes(change.rule.main_check, group.label).items():
            if key not in names or (floored and as_text(value) in floored):
                names[key] = as_text(value)
    return names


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
