"""Accuracy by tag, precision and recall by class, and the floors on them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from gate.config import FieldRule, Floors
from gate.data import CaseResult, ClassSlice, Credit, FieldResult, RecordCounts, TagSlice
from gate.graders.base import Grader
from gate.values import MISSING, as_text, show
from gate.verdict.accuracy import Passes, accuracy, below, exact

_MOST_CLASSES = 200


def add_slices(
    field: FieldResult,
    name: str,
    rule: FieldRule,
    results: Sequence[CaseResult],
    passes: Passes,
    recorded: Passes,
) -> None:
    graded = [result for result in results if name in result.grades]
    tagged: dict[str, dict[str, list[Credit]]] = defaultdict(dict)
    for result in graded:
        for tag in result.tags:
            tagged[tag][result.id] = passes[result.id]
    by_tag = {tag: accuracy(tagged[tag]) for tag in sorted(tagged)}
    for tag, now in by_tag.items():
        before = float(accuracy({i: recorded[i] for i in tagged[tag]})) if recorded else None
        field.tags[tag] = TagSlice(len(tagged[tag]), float(now), before)
    if rule.checks[-1].grader == "records":
        field.records = count_records(graded, name)
    field.reasons += _under_floor("accuracy on the tag", by_tag, rule.min_by_tag)
    if (
        rule.min_precision
        or rule.min_recall
        or _has_classes(graded, name, rule.checks[0], len(passes))
    ):
        _add_classes(field, name, rule, graded, recorded)


def count_records(results: Sequence[CaseResult], name: str) -> RecordCounts | None:
    tallies = [r.grades[name].records for r in results if name in r.grades]
    total = RecordCounts(0, 0, 0, 0)
    for each in filter(None, tallies):
        total.right += each.right
        total.wrong += each.wrong
        total.missing += each.missing
        total.extra += each.extra
        for subfield, expected in each.expected.items():
            total.expected[subfield] = total.expected.get(subfield, 0) + expected
            total.correct[subfield] = total.correct.get(subfield, 0) + each.correct[subfield]
    return total if any(tallies) else None


def expected_classes(check: Grader, expected: Any) -> dict[Hashable, Any]:
    return {k: v for answer in check.acceptable(expected) for k, v in check.classes(answer).items()}


def _has_classes(graded: Sequence[CaseResult], name: str, check: Grader, cases: int) -> bool:
    """Labels repeat; addresses and amounts do not."""
    most = min(_MOST_CLASSES, cases // 2)
    seen: set[Hashable] = set()
    for group in _alike(graded[: 10 * _MOST_CLASSES], name):
        seen.update(expected_classes(check, group[0].expected[name]))
        if len(seen) > most:
            return False
    return bool(seen)


def _add_classes(
    field: FieldResult, name: str, rule: FieldRule, graded: Sequence[CaseResult], recorded: Passes
) -> None:
    check = rule.checks[0]
    groups = _alike(graded, name)
    floored = rule.min_recall | rule.min_precision
    names: dict[Hashable, str] = {}  # the spelling that a floor uses, or else the first
    for group in groups:
        for key, value in expected_classes(check, group[0].expected[name]).items():
            if key not in names or (floored and as_text(value) in floored):
                names[key] = as_text(value)
    wanted, given, found = (Counter[str]() for _ in range(3))
    ids: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        actual = group[0].actual.get(name, MISSING)
        got = {} if actual is MISSING else check.classes(actual)
        # Of several acceptable answers, the one nearest to what was given stands for the case.
        answers = map(check.classes, check.acceptable(group[0].expected[name]))
        for key in max(answers, key=lambda classes: len(classes.keys() & got.keys())):
            wanted[names[key]] += len(group)
            found[names[key]] += len(group) * (key in got)
            ids[names[key]].update([result.id for result in group])
        for key in got.keys() & names.keys():
            given[names[key]] += len(group)

    recall = {label: Fraction(found[label], wanted[label]) for label in sorted(wanted)}
    precision = {label: Fraction(found[label], given[label]) for label in recall if given[label]}
    for label in recall:
        before = None
        if recorded and check.categorical:  # a list's credit does not say which members it found
            before = float(accuracy({case_id: recorded[case_id] for case_id in ids[label]}))
        share = float(precision[label]) if label in precision else None
        field.classes[label] = ClassSlice(len(ids[label]), share, float(recall[label]), before)
    field.reasons += _under_floor("recall of", recall, rule.min_recall)
    never_given = dict.fromkeys(recall, Fraction(0))
    field.reasons += _under_floor("precision of", never_given | precision, rule.min_precision)


def _alike(graded: Sequence[CaseResult], name: str) -> list[list[CaseResult]]:
    """Results with the same two texts, so that each pair is classified once."""
    groups: dict[Hashable, list[CaseResult]] = defaultdict(list)
    for n, result in enumerate(graded):
        expected, actual = result.expected[name], result.actual.get(name)
        are_texts = isinstance(expected, str) and isinstance(actual, str)
        groups[(expected, actual) if are_texts else n].append(result)
    return list(groups.values())


def floor_of(floors: Floors, name: str) -> float:
    return floors.get(name, floors.get("*", 0))


def _under_floor(what: str, shares: Mapping[str, Fraction], floors: Floors) -> Iterator[str]:
    for name, share in shares.items() if floors else ():
        if share < (floor := exact(floor_of(floors, name))):
            yield f"{what} {show(name)}: {below(share, 'the minimum', floor)}"
