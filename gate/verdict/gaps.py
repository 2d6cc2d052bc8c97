"""Missed and invented values, and answers without a label, which a field's total can hide.

A rise is tested at 5%, shared between the counts, and must also exceed the field's tolerance. Where
cases can be rerun, it must show again, at 1%, in three more runs. Those are made of the cases that
have had the gap, and of the others only if those do not prove it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from gate.core.table import Credits, FieldTable, mean
from gate.verdict import statistics
from gate.verdict.change import Change

_WORDS = {
    "missed": "missed values",
    "invented": "invented values",
    "unlabelled": "answers to cases that have no label",
}
_RERUNS = 3
_DOUBTFUL = 0.3  # the p-value at which a rise that is not proven is worth more calls


class Flags(NamedTuple):
    """By case, 1 for each run that has one kind of gap. Cases that never have it are left out."""

    now: dict[str, Credits]
    before: dict[str, Credits]  # of those that the record tells about

    @property
    def totals(self) -> tuple[Fraction, Fraction]:
        """The count of gaps before and now, in the cases that both tell about."""
        return total(self.before.values()), total(self.now[i] for i in self.before)

    @property
    def risen(self) -> list[str]:
        """The cases that have the gap more often than on record."""
        return [i for i, runs in self.before.items() if mean(self.now[i]) > mean(runs)]

    @property
    def as_credits(self) -> tuple[list[Credits], list[Credits]]:
        """The recorded and the new runs, with a gap as a failure."""
        before = [tuple(1 - flag for flag in runs) for runs in self.before.values()]
        now = [tuple(1 - flag for flag in self.now[case_id]) for case_id in self.before]
        return before, now

    def p_value(self) -> float:
        return statistics.p_value(statistics.paired_runs(*self.as_credits))


def total(flags: Iterable[Credits]) -> Fraction:
    """How many cases are flagged in an average run."""
    return Fraction(sum(map(mean, flags)))


def find_gaps(change: Change) -> dict[str, Flags]:
    """A field's flags, for each kind of gap that occurs."""
    by_kind = {}
    for kind in _WORDS:
        if kind == "unlabelled" and change.rule.unlabelled is not None:
            continue
        flagged = {*_flagged(change.now, kind), *_flagged(change.before, kind)}
        if now := _flags(change.now, kind, flagged):
            by_kind[kind] = Flags(now, _flags(change.before, kind, set(now)))
    return by_kind


def risen_gaps(changes: Sequence[Change]) -> dict[str, dict[str, str]]:
    """By field and kind, a failure message for each count that rose beyond chance."""
    messages: dict[str, dict[str, str]] = {change.name: {} for change in changes}
    for count in _risen_in_first_runs(_counts(changes)):
        if not count.change.can_rerun or count.has_lasted:
            before, now = map(float, count.flags.totals)
            message = f"{_WORDS[count.kind]} rose from {before:.4g} to {now:.4g}"
            messages[count.change.name][count.kind] = message
    return messages


def cases_for_gaps(changes: Sequence[Change], is_shard: bool) -> list[str]:
    """The cases of which a count that seems to have risen needs one more run."""
    counts = _counts(changes)
    risen = suspected = _risen_in_first_runs(counts)
    if is_shard:  # it sees only its own part of a rise
        suspected = [count for count in counts if count.flags.p_value() <= _DOUBTFUL]
    ids = [case_id for count in suspected for case_id in count.lacking_reruns()]
    ids = ids or [case_id for count in risen for case_id in count.lacking_reruns_of_all()]
    return list(dict.fromkeys(ids))


def _flagged(table: FieldTable, kind: str) -> list[str]:
    """The cases that have this gap in any run."""
    if kind == "unlabelled":
        return [case_id for case_id, runs in table.unlabelled.items() if any(runs)]
    marked = {gaps for gaps in set(table.gaps) if gaps and kind in gaps}
    pairs = zip(table.ids, table.gaps, strict=True)
    return [case_id for case_id, gaps in pairs if gaps in marked] if marked else []


def _flags(table: FieldTable, kind: str, ids: set[str]) -> dict[str, Credits]:
    """By case, 1 for each run that has this gap, for those of `ids` that the table tells about."""
    if not ids:
        return {}
    if kind == "unlabelled":
        return {case_id: runs for case_id, runs in table.unlabelled.items() if case_id in ids}
    return {
        case_id: tuple(int(gap == kind) for gap in gaps)
        for case_id, gaps in zip(table.ids, table.gaps, strict=True)
        if case_id in ids and gaps
    }


@dataclass(frozen=True)
class _Count:
    """One kind of gap in one field."""

    change: Change
    kind: str
    flags: Flags

    @property
    def has_lasted(self) -> bool:
        """Whether the rise shows in the reruns too."""
        return self.rerun_p <= statistics.STRICT and self.exceeds_tolerance(self._rerun_flags)

    def exceeds_tolerance(self, flags: Flags) -> bool:
        before, now = flags.totals
        return now - before > self.change.allowed_fall * len(self.change.now)

    @cached_property
    def rerun_p(self) -> float:
        return statistics.p_without_worst_run(*self._rerun_flags.as_credits)

    @cached_property
    def _rerun_flags(self) -> Flags:
        """The flags of the reruns. A case that was not rerun enters with its first run."""
        change, kind = self.change, self.kind
        ids = {*self.flags.before, *_flagged(change.reruns, kind)}
        reruns = {i: runs[:_RERUNS] for i, runs in _flags(change.reruns, kind, ids).items()}
        return Flags(self.flags.now | reruns, _flags(change.before, kind, ids))

    def lacking_reruns(self) -> list[str]:
        """The cases that have had the gap, and need another run."""
        return self._with_fewer_reruns(_RERUNS, list(self.flags.before))

    def lacking_reruns_of_all(self) -> list[str]:
        """The cases that need another run, in case the gap strikes other cases in each run."""
        if self.rerun_p <= statistics.STRICT:
            return []
        now = self.change.now
        ids = list(now.unlabelled if self.kind == "unlabelled" else now.ids)
        return self._with_fewer_reruns(_RERUNS if self.rerun_p <= _DOUBTFUL else 1, ids)

    def _with_fewer_reruns(self, runs: int, ids: list[str]) -> list[str]:
        made = _flags(self.change.reruns, self.kind, set(ids))
        return [case_id for case_id in ids if len(made.get(case_id, ())) < runs]


def _counts(changes: Sequence[Change]) -> list[_Count]:
    return [
        _Count(change, kind, flags)
        for change in changes
        for kind, flags in find_gaps(change).items()
        if flags.before
    ]


def _risen_in_first_runs(counts: Sequence[_Count]) -> list[_Count]:
    real = statistics.significant({n: each.flags.p_value() for n, each in enumerate(counts)})
    return [c for n, c in enumerate(counts) if n in real and c.exceeds_tolerance(c.flags)]
