"""Missed and invented values, which a field's total can hide.

A value is missed if the label has one and the answer has none. It is invented if the label has
none and the answer has one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from gate.core.grades import GradedCase, Run
from gate.core.lock import Lock
from gate.core.result import Gap
from gate.core.values import MISSING
from gate.graders.apply import LACKS_FIELD
from gate.graders.base import Grader, has_no_value, is_blank
from gate.verdict import noise
from gate.verdict.accuracy import accuracy, exact
from gate.verdict.column import Column

Kind: TypeAlias = Literal["missed", "invented", "unlabelled"]
_WORDS = {
    "missed": "missed values",
    "invented": "invented values",
    "unlabelled": "answers to cases that have no label",
}


class Flags(NamedTuple):
    """By case, 1 for each run that has the fault. Cases that never have it are left out."""

    now: dict[str, list[int]]
    before: dict[str, list[int]]


def gap_in(run: Run, name: str, check: Grader) -> Kind | None:
    grade = run.grades[name]
    if grade.passed or grade.score is None or check.whole_output:
        return None
    if name not in run.actual and grade.reason != LACKS_FIELD:  # the whole reply was unreadable
        return None
    wants_value = not all(map(is_blank, check.acceptable(run.expected[name])))
    if has_no_value(run.actual.get(name, MISSING)):
        return "missed" if wants_value else None
    return None if wants_value else "invented"


def find_gaps(
    columns: Sequence[Column], cases: Sequence[GradedCase], lock: Lock | None
) -> dict[str, tuple[dict[str, Gap], list[str]]]:
    """For each field, its counts, and a reason for each count that rose beyond chance."""
    flags = {(c.name, kind): each for c in columns for kind, each in _flags(c, cases, lock).items()}
    real = noise.significant(
        {repr(key): noise.p_value(_as_credits(each)) for key, each in flags.items() if each.before}
    )
    found: dict[str, tuple[dict[str, Gap], list[str]]] = {c.name: ({}, []) for c in columns}
    by_name = {column.name: column for column in columns}
    for (name, kind), each in flags.items():
        gaps, reasons = found[name]
        is_known = each.before.keys() == each.now.keys()
        before = _total(each.before)
        rose = [i for i, runs in each.before.items() if _share(each.now[i]) > _share(runs)]
        now = _total({i: each.now[i] for i in each.before})
        is_real = repr((name, kind)) in real and now - before > _slack(by_name[name])
        gaps[kind] = Gap(
            float(_total(each.now)), float(before) if is_known else None, rose if is_real else []
        )
        if is_real:
            reasons.append(f"{_WORDS[kind]} rose from {float(before):.4g} to {float(now):.4g}")
    return found


def _flags(column: Column, cases: Sequence[GradedCase], lock: Lock | None) -> dict[Kind, Flags]:
    name, check = column.name, column.rule.main_check
    records = lock.cases if lock and column.recorded else {}
    found: dict[Kind, Flags] = {}

    def note(kind: Kind, case_id: str, now: list[int], before: list[int] | None) -> None:
        if any(now) or any(before or ()):
            flags = found.setdefault(kind, Flags({}, {}))
            flags.now[case_id] = now
            if before:
                flags.before[case_id] = before

    for case in column.cases:
        record = records[case.id].fields[name] if records else None
        if case.id in column.failing or (record and (record.missed or record.invented)):
            gaps = [gap_in(run, name, check) for run in case.runs]
            kinds: tuple[Kind, ...] = ("missed", "invented")
            for kind in kinds:
                before = None
                if record and (runs := getattr(record, kind)) is not None:
                    before = [int(n < runs) for n in range(len(record.passes))]
                note(kind, case.id, [int(gap == kind) for gap in gaps], before)
    if column.rule.unlabelled is None and len(column.cases) < len(cases):
        for case in cases:
            if name not in case.runs[0].grades:
                known = records.get(case.id)
                now = [int(name in run.unlabelled) for run in case.runs]
                note("unlabelled", case.id, now, known.unlabelled.get(name) if known else None)
    return found


def _as_credits(flags: Flags) -> Counter[noise.Runs]:
    before, now = ({i: [1 - n for n in side[i]] for i in flags.before} for side in flags[::-1])
    return noise.paired_runs(before, now)  # type: ignore[arg-type]


def _share(runs: list[int]) -> Fraction:
    return Fraction(sum(runs), len(runs))


def _total(flags: Mapping[str, list[int]]) -> Fraction:
    return sum(map(_share, flags.values()), Fraction())


def _slack(column: Column) -> Fraction:
    """How many cases the field's own baseline and tolerance allow to go wrong."""
    floor = exact(column.rule.baseline or 0) - exact(column.rule.tolerance)
    return max(Fraction(), accuracy(column.recorded) - floor) * len(column.cases)
