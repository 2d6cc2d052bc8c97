"""Missed and invented values, and answers without a label, which a field's total can hide.

A rise is tested at 5%, shared between the counts, and must also exceed the field's tolerance.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from gate.core.table import Credits, is_flaky, mean
from gate.core.values import as_fraction
from gate.verdict import statistics
from gate.verdict.change import Change

_WORDS = {
    "missed": "missed values",
    "invented": "invented values",
    "unlabelled": "answers to cases that have no label",
}
_RERUNS = 3


class Flags(NamedTuple):
    """By case, 1 for each run that has one kind of gap. Cases that never have it are left out."""

    now: dict[str, Credits]
    before: dict[str, Credits]  # of those that the record tells about

    @property
    def totals(self) -> tuple[Fraction, Fraction]:
        """Before and now, in the cases that both tell about."""
        return total(self.before.values()), total(self.now[i] for i in self.before)

    @property
    def risen(self) -> list[str]:
        return [i for i, runs in self.before.items() if mean(self.now[i]) > mean(runs)]


def total(flags: Iterable[Credits]) -> Fraction:
    """How many cases are flagged in an average run."""
    return Fraction(sum(map(mean, flags)))


def find_gaps(change: Change) -> dict[str, Flags]:
    """By kind, for the kinds that occur."""
    found: dict[str, Flags] = {}

    def note(kind: str, case_id: str, now: Credits, before: Credits | None) -> None:
        if any(now) or any(before or ()):
            flags = found.setdefault(kind, Flags({}, {}))
            flags.now[case_id] = now
            if before:
                flags.before[case_id] = before

    now, before = change.now, change.before
    for kind in ("missed", "invented"):
        marked = {
            gaps for table in (now, before) for gaps in set(table.gaps) if kind in (gaps or ())
        }
        recorded = before.gaps or [None] * len(now)
        for case_id, new, old in zip(now.ids, now.gaps, recorded, strict=True) if marked else ():
            if new in marked or old in marked:
                runs = tuple(int(gap == kind) for gap in new or ())
                note(kind, case_id, runs, tuple(int(gap == kind) for gap in old or ()))
    for case_id, runs in now.unlabelled.items() if change.rule.unlabelled is None else ():
        note("unlabelled", case_id, runs, before.unlabelled.get(case_id))
    return found


def risen_gaps(changes: Sequence[Change]) -> dict[str, dict[str, str]]:
    """By field and kind, a failure message for each count that rose beyond chance."""
    flags = {
        (c.name, kind): _lasting(each, c, kind)
        for c in changes
        for kind, each in find_gaps(c).items()
    }
    real = statistics.significant(
        {repr(key): _p_value(each) for key, each in flags.items() if each.before}
    )
    by_name = {change.name: change for change in changes}
    found: dict[str, dict[str, str]] = {name: {} for name in by_name}
    for (name, kind), each in flags.items():
        before, now = each.totals
        if repr((name, kind)) in real and now - before > _slack(by_name[name]):
            found[name][kind] = f"{_WORDS[kind]} rose from {float(before):.4g} to {float(now):.4g}"
    return found


def unconfirmed_gaps(changes: Sequence[Change], is_shard: bool) -> list[str]:
    """The cases behind a rise that have not yet been rerun often enough to show that it lasts."""
    risen, ids = risen_gaps(changes), []
    for change in changes:
        for kind, flags in find_gaps(change).items():
            for case_id in (
                _lasting(flags, change, kind).risen
                if is_shard or kind in risen[change.name]
                else ()
            ):
                if (
                    not any(flags.before[case_id])
                    and len(_rerun_flags(change, kind, case_id)) < _RERUNS
                ):
                    ids.append(case_id)
    return list(dict.fromkeys(ids))


def _rerun_flags(change: Change, kind: str, case_id: str) -> list[bool]:
    if kind == "unlabelled":
        return list(map(bool, change.reruns.unlabelled.get(case_id, ())))
    row = change.reruns.get(case_id)
    return [gap == kind for gap in row.gaps or ()] if row else []


def _lasting(flags: Flags, change: Change, kind: str) -> Flags:
    """Where cases were rerun, a rise counts only in those that never had the gap, and keep it."""
    if not change.can_rerun:
        return flags
    now = dict(flags.now)
    for case_id in flags.risen:
        if any(flags.before[case_id]) or not all(_rerun_flags(change, kind, case_id)[:_RERUNS]):
            now[case_id] = flags.before[case_id]
    # A case that has the gap in only some runs says nothing either way.
    before = {i: runs for i, runs in flags.before.items() if runs != now[i] or all(runs)}
    return Flags(now, {i: runs for i, runs in before.items() if not is_flaky(runs)})


def _p_value(flags: Flags) -> float:
    before, now = (
        [tuple(1 - flag for flag in side[case_id]) for case_id in flags.before]
        for side in (flags.before, flags.now)
    )
    return statistics.p_value(statistics.paired_runs(before, now))


def _slack(change: Change) -> Fraction:
    """How many cases the field's own baseline and tolerance allow to go wrong."""
    floor = as_fraction(change.rule.baseline or 0) - as_fraction(change.rule.tolerance)
    return max(Fraction(), change.before.accuracy - floor) * len(change.now)
