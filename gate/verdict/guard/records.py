"""How a re-recorded lock and its baselines make later changes easier to pass."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from statistics import median_low
from typing import Any

from gate.core.findings import Weakening
from gate.verdict import noise, suspects
from gate.verdict.accuracy import Passes, accuracy, as_baseline, exact, percent
from gate.verdict.column import Column
from gate.verdict.evidence import varies, why_untested
from gate.verdict.guard.rules import Rules
from gate.verdict.guard.weakening import changed_grader, weakening

# Below the usual level, since the new runs are tested too, and the false alarms add up.
_ALPHA = 0.01


def weakened_records(
    names: Collection[str], base: Rules, shared: Rules, own: Rules
) -> dict[str, list[Weakening]]:
    """`shared` is the base on the cases that both sides have.

    Two honest recordings of a flaky system differ, so only a real difference counts.
    """
    records = {name: _on_base_cases(name, base, own) for name in names}
    runs = {
        name: noise.paired_runs(shared.passes(name), now)
        for name, now in records.items()
        if _is_tested(name, base) and now and now.keys() <= shared.passes(name).keys()
    }
    fell = noise.significant({name: noise.p_value(each) for name, each in runs.items()}, _ALPHA)
    outright = {name: _p_of_outright(shared.passes(name), records[name]) for name in runs}
    fell = {*fell, *noise.significant(outright, _ALPHA / 2)}
    flakier = noise.significant(
        {name: noise.p_value_of_flakiness(each) for name, each in runs.items()}, _ALPHA
    )
    return {
        name: [
            *_lowered(name, base, shared, own, now, name in runs and name not in fell),
            *_noisier(name, base, own, now, name in flakier),
            *_fewer_runs(name, base, now),
        ]
        for name, now in records.items()
    }


def _lowered(
    name: str, base: Rules, shared: Rules, own: Rules, now: Passes, may_be_chance: bool
) -> Iterator[Weakening]:
    """A lower baseline, or a fall on record that added, removed or edited cases hide from it."""
    old, new = base.config.fields[name].baseline, own.config.fields[name].baseline
    is_chance = may_be_chance and _is_tested(name, own)
    passes, before = own.passes(name), shared.passes(name)
    is_recorded = new is not None and bool(passes) and exact(new) == as_baseline(passes)
    # Harder new cases may lower a baseline.
    floor = max(exact(old or 0), accuracy(before) if before else 0)
    is_explained = is_recorded and bool(now) and (is_chance or accuracy(now) >= floor)
    if (new or 0) < (old or 0) and not is_explained:
        # A recorded figure moves with each case that the base gains, so it stays out of the key.
        extent = [None if is_recorded else new, own.moved_from(base, name)]
        yield weakening(f"{name}: baseline", old, new, extent)
    elif not is_recorded and (new or 0) < (due := shared.config.fields[name].baseline or 0):
        # Failing cases were removed, and a typed baseline has not risen to match.
        extent = [new, own.moved_from(base, name)]
        yield weakening(f"{name}: baseline of the shared cases", due, new, extent)
    elif now and before and accuracy(now) < accuracy(before) and not is_chance:
        column = Column(name, shared.config.fields[name], (), now, before)
        if column.shortfall(column.accuracy) and not any(changed_grader(name, base, own)):
            yield failing_base_cases(name, column.accuracy, own.moved_from(base, name))


def failing_base_cases(name: str, share: float | Fraction, extent: Any) -> Weakening:
    return weakening(f"{name}: the base's cases", "pass", f"fail at {percent(share)}", extent)


def _p_of_outright(before: Passes, now: Passes) -> float:
    """The test of `confirm`, which finds a few broken cases that the total's noise would hide."""
    runs = 1 + suspects.RERUNS
    pairs = [(before[i][: suspects.MOST_RECORDED], own[:runs]) for i, own in now.items()]
    return suspects.p_value(pair for pair in pairs if suspects.is_suspect(pair[0], pair[1][0]))


def _on_base_cases(name: str, base: Rules, own: Rules) -> Passes:
    known = {case_id for case_id, record in base.records.items() if name in record.fields}
    return {case_id: credits for case_id, credits in own.passes(name).items() if case_id in known}


def _is_tested(name: str, rules: Rules) -> bool:
    recorded = rules.passes(name)
    is_testable = why_untested(rules.config.fields[name].baseline, recorded) is None
    return is_testable and varies(recorded.values())


def _noisier(
    name: str, base: Rules, own: Rules, shared: Passes, is_flakier: bool
) -> Iterator[Weakening]:
    """The more the records vary, the larger the drop that is excused."""
    before = base.passes(name)
    if not (before and shared and _is_tested(name, own)):
        return
    if is_flakier or not varies(before.values()):
        now = own.passes(name) if not varies(before.values()) else shared
        old, new = (sum(varies([each]) for each in side.values()) for side in (before, now))
        yield weakening(f"{name}: flaky cases in the lock", old, new)


def _fewer_runs(name: str, base: Rules, now: Passes) -> Iterator[Weakening]:
    """With fewer runs on record, a broken case is harder to tell from a flaky one."""
    before = base.passes(name)
    if fewer := {i: len(runs) for i, runs in now.items() if len(runs) < len(before.get(i, ()))}:
        old = median_low(len(before[case_id]) for case_id in fewer)
        yield weakening(f"{name}: recorded runs", old, min(fewer.values()))
