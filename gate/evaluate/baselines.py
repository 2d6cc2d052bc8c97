"""What each field is held to, once merges and upgrades are allowed for.

Two branches that each fix ten of 100 cases both raise a baseline from 0.8 to 0.9, while the merged
lock says 100%. So the lock notes each figure that was written, and one that the records no longer
give yields to them. A baseline that the user typed stands.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gate.config.schema import Config
from gate.core.errors import GateError, short_list
from gate.core.lock import Lock
from gate.core.table import FieldTable
from gate.core.values import digits_to_tell, percent
from gate.evaluate.gate import Gate
from gate.evaluate.kept_answers import as_recorded, regrade
from gate.verdict.change import Baseline


class Baselines(NamedTuple):
    """Each field's baseline, and notes on those that are not as the thresholds file has them."""

    fields: dict[str, Baseline]
    notes: list[str]
    # The fields that an upgrade grades differently, and whose answers the lock does not keep.
    outdated: list[str]


def require_baselines(gate: Gate) -> None:
    """Raise GateError unless every field has something to be held to."""
    gate.require_readable_lock()
    if gate.lock and gate.lock.is_unfinished:
        message = "is from a `gate baseline` that was cut short. Run `gate baseline --from-lock`."
        raise GateError(message, gate.lock_path, 1)
    problems = []
    for name, rule in gate.config.fields.items():
        if rule.baseline is None and rule.min is None:
            message = (
                f"{name} has no baseline to compare with. Run `gate baseline`, or write `baseline` "
                "or `min`."
            )
        elif rule.max_broken is not None and not (gate.lock and gate.lock.table(name)):
            message = (
                f"{name} has `max_broken`, but no lock says which cases passed. Run "
                "`gate baseline`."
            )
        else:
            continue
        problems.append(gate.problem(message, "fields", name))
    if problems:
        raise GateError.of(problems)


def stated_baselines(config: Config, lock: Lock | None) -> dict[str, Baseline]:
    """The thresholds file's baselines, but the lock's figure for one that a merge has outdated."""
    lock = lock or Lock()
    baselines = {}
    for name, rule in config.fields.items():
        table = lock.table(name)
        is_recorded = lock.is_unfinished or lock.baselines.get(name) == rule.baseline
        if table and rule.baseline is not None and is_recorded:
            rule = rule.model_copy(update={"baseline": float(table.as_baseline)})
        baselines[name] = Baseline(rule, table)
    return baselines


def baselines_in_force(gate: Gate) -> Baselines:
    """The stated baselines, with the lock's answers graded again if an upgrade changed a grader."""
    fields = stated_baselines(gate.config, gate.lock)
    notes = list(_merge_notes(gate, fields))
    regraded, outdated = [], []
    for name, baseline in fields.items():
        if not (gate.lock and gate.diff.is_revised(name)):
            continue
        if table := graded_again(gate, gate.lock, name, baseline.table):
            fields[name] = baseline.moved_to(table)
            regraded.append(f"`{name}`")
        else:
            outdated.append(name)
    if regraded:
        notes.append(
            f"Fieldgate's grader for {short_list(regraded)} has changed since the lock was "
            "recorded, so the lock's answers were graded again. `gate baseline --regrade` records "
            "that."
        )
    return Baselines(fields, notes, outdated)


def graded_again(gate: Gate, lock: Lock, name: str, rows: FieldTable) -> FieldTable | None:
    """These rows of a lock under the gate's graders; None unless all can be graded."""
    evaluation = regrade(gate, lock, name)
    table = as_recorded(gate, evaluation, name).select(rows.ids)
    return None if evaluation.errors or len(table) < len(rows) else rows.updated(table)


def _merge_notes(gate: Gate, fields: dict[str, Baseline]) -> Iterator[str]:
    """A note for each stated baseline that a merge has, or may have, outdated."""
    for name, (rule, table) in fields.items():
        stated = gate.config.fields[name].baseline
        if not (gate.lock and table) or stated in (None, float(table.as_baseline)):
            continue
        figures = (stated or 0, float(table.as_baseline))
        was, now = (percent(each, digits_to_tell(*figures)) for each in figures)
        if rule.baseline != stated:
            yield (
                f"A merge has outdated the baseline of `{name}`: it says {was}, and the lock's "
                f"records give {now}, which was used. `gate baseline --from-lock` writes that down."
            )
        elif name not in gate.lock.baselines:
            yield (
                f"The baseline of `{name}` is {was}, but the lock's records give {now}. If a merge "
                "did that, run `gate baseline --from-lock`."
            )
