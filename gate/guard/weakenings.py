"""How a change to the settings, graders or cases makes the gate easier to pass."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from gate.config.schema import FLOORS, Config, FieldRule, System
from gate.core.cases import Case, shown_input
from gate.core.lock import Lock, LockDiff, Signature, pin, plain_tags, setting_changes
from gate.core.result import Weakening
from gate.core.table import FieldTable, mean
from gate.core.values import MISSING, digest, lookup, show
from gate.evaluate.gate import Gate, sign
from gate.guard.find_base import Base
from gate.verdict.slices import floor_of

_LAXEST_FIRST = ("skip", None, "none")  # of `unlabelled`


def weakening(what: str, old: Any, new: Any, extent: Any = None) -> Weakening:
    """The weakening of `what` from `old` to `new`, with the key by which it is accepted.

    `extent` says how far the change goes, where `new` does not. It must survive a rerun.
    """
    old, new = ("none" if each is None else str(each) for each in (old, new))
    return Weakening(what, old, new, digest([what, new if extent is None else extent]))


def weakened_limits(base: Config, head: Config, runs: int) -> Iterator[Weakening]:
    """The weakenings of the settings beside `fields`. `runs` is how often this run has a case."""
    yield from _weakened_runs(base, head, runs)
    if base.eval_set_sha256 and not head.eval_set_sha256:
        yield weakening("eval_set_sha256", "present", "removed")
    if head.private != base.private and (base.private or head.private is False):
        yield weakening("private", _setting(base.private), _setting(head.private))
    if base.mask_emails and not head.mask_emails:
        yield weakening("mask_emails", "true", "false")
    for name, old in base.output_keys:
        if (new := getattr(head.output_keys, name)) != old:
            yield weakening(f"output_keys.{name}", _setting(old), _setting(new))
    yield from _weakened_system(base.system, head.system)
    for name, old in base.budgets:
        new = getattr(head.budgets, name)
        if _is_raised(old, new):
            yield weakening(f"budgets.{name}", old, new)


def weakened_field(name: str, old: FieldRule, new: FieldRule) -> Iterator[Weakening]:
    """The weakenings of a field's rule, but for its baseline and graders."""
    if (new.min or 0) < (old.min or 0):
        yield weakening(f"{name}: min", old.min, new.min)
    if (new.source or name) != (old.source or name):
        yield weakening(f"{name}: from", old.source or name, new.source or name)
    if new.missing_is_null and not old.missing_is_null:
        yield weakening(f"{name}: missing_is_null", "false", "true")
    if _LAXEST_FIRST.index(new.unlabelled) < _LAXEST_FIRST.index(old.unlabelled):
        yield weakening(f"{name}: unlabelled", _setting(old.unlabelled), _setting(new.unlabelled))
    if new.tolerance > old.tolerance:
        yield weakening(f"{name}: tolerance", old.tolerance, new.tolerance)
    if _is_raised(old.max_broken, new.max_broken):
        yield weakening(f"{name}: max_broken", old.max_broken, new.max_broken)
    if new.test and not old.test:
        yield weakening(f"{name}: test", None, new.test)
    yield from _lowered_floors(name, old, new)


def weakened_cases(base: Base, gate: Gate, diff: LockDiff) -> list[Weakening]:
    """The removed, edited and unmarked cases. `diff` is from the base's to the change's."""
    guarded_tags = {tag for rule in base.gate.config.fields.values() for tag in rule.min_by_tag}
    changes = [
        *(weakening(f"case {case_id}", "present", "removed") for case_id in diff.removed),
        *_edited_cases(base, gate, diff),
        *_unmarked_cases(gate, diff.before, guarded_tags),
    ]
    if guarded_tags and not changes and (pinned := _unrecorded_tags_changed(base, gate)):
        changes = [weakening("the cases' tags", "unrecorded", f"changed to {pinned[:8]}", pinned)]
    # One key for them all, or a thousand edits would need a thousand keys to be remembered.
    key = digest(sorted(each.key for each in changes))
    return [replace(each, key=key) for each in changes]


def removed_field(name: str, base: Base, gate: Gate) -> Weakening:
    """The weakening that a field is gone.

    It may have been renamed, so the new fields are accepted with it, just as they are.
    """
    added = gate.config.fields.keys() - base.gate.config.fields.keys()
    extent = {each: _whole_field(each, base, gate) for each in added}
    return weakening(f"field {name}", "present", "removed", extent)


def changed_grader(name: str, base: Base, gate: Gate) -> list[Weakening]:
    """A weakening for each setting and file of a field's graders that the change edits."""
    after = recorded_graders(gate, name)
    changes = []
    for setting, old, new, is_stated in setting_changes(recorded_graders(base.gate, name), after):
        # A side without a record has not looked up its revisions.
        is_unknown_revision = setting.endswith("revision") and "null" in (old, new)
        if is_stated and not is_unknown_revision:
            changes.append((setting, old, new))
    files = base.edited_files.get(name, {})
    changes += [(file, "as it was", "edited" if new else "unused") for file, new in files.items()]
    if not changes:
        return []
    # The base cannot judge what another grader records, so the record is accepted with it.
    moved = moved_from(base.lock.table(name), (gate.lock or Lock()).table(name))
    extent = [[each.settings for each in after], files, moved]
    return [weakening(f"{name}: {what}", old, new, extent) for what, old, new in changes]


def recorded_graders(gate: Gate, name: str) -> list[Signature]:
    """A field's graders as the lock records them, or else as the thresholds file states them."""
    recorded = gate.lock.signatures.get(name) if gate.lock else None
    return recorded or [sign(check, check) for check in gate.config.fields[name].checks]


def moved_from(before: FieldTable, after: FieldTable) -> dict[str, float]:
    """The recorded credit of each case that differs from the base's. A new case starts at 1.

    Neither a rerun nor what the base gains changes this, so it can go into a weakening's key.
    """
    old = dict(zip(before.ids, before.credits, strict=True))
    return {
        case_id: float(mean(credits))
        for case_id, credits in zip(after.ids, after.credits, strict=True)
        if mean(credits) != mean(old.get(case_id, (1,)))
    }


def _weakened_runs(base: Config, head: Config, runs: int) -> Iterator[Weakening]:
    """The weakenings of how often cases are run, and of which failures are excused."""
    if head.repeats < base.repeats:
        yield weakening("repeats", base.repeats, head.repeats)
    elif runs < base.repeats:
        yield weakening("repeats in this run", base.repeats, runs)
    if head.max_errors > base.max_errors:
        yield weakening("max_errors", base.max_errors, head.max_errors)
    if base.confirm and not head.confirm:
        yield weakening("confirm", "true", "false")
    if head.control not in (False, base.control) and not _has_control_runs(base):
        yield weakening("control", _setting(base.control), _setting(head.control))


def _is_raised(old: float | None, new: float | None) -> bool:
    """Whether an upper limit was raised or removed."""
    return old is not None and (new is None or new > old)


def _has_control_runs(config: Config) -> bool:
    if config.control is not None:
        return config.control
    return bool(config.system and config.system.shows_dependencies)


def _weakened_system(base: System | None, head: System | None) -> Iterator[Weakening]:
    """A removed system, or fewer `files` that it depends on, which lets stale answers pass."""
    if base is None:
        return
    if head is None:
        yield weakening("system", "present", "removed")
        return
    for pattern in base.files:
        if pattern not in head.files and not pattern.startswith("!"):
            yield weakening(f"system.files: {pattern}", "present", "removed")
    for pattern in head.files:
        if pattern not in base.files and pattern.startswith("!"):
            yield weakening(f"system.files: {pattern}", "absent", "added")


def _setting(value: Any) -> str:
    return "unset" if value is None else show(value)


def _whole_field(name: str, base: Base, gate: Gate) -> list[Any]:
    """A field's rule, its record, and its labels in the base's cases."""
    rule, lock = gate.config.fields[name], gate.lock or Lock()
    # A recorded baseline moves with each case that the base gains, and the record stands for it.
    is_recorded = rule.baseline == lock.baselines.get(name)
    settings = rule.model_dump(mode="json", exclude={"checks", "baseline"})
    return [
        [settings, rule.member_floors, None if is_recorded else rule.baseline],
        [each.stated for each in gate.signatures[name]],
        moved_from(FieldTable(), lock.table(name)),
        gate.outline.table(name).select(sorted(base.outline.cases)).labels,
    ]


def _lowered_floors(name: str, old: FieldRule, new: FieldRule) -> Iterator[Weakening]:
    """The weakenings of a field's floors on members, tags and classes."""
    for kind, floor in old.member_floors.items():
        if new.member_floors.get(kind, 0) < floor:
            yield weakening(f"{name}: {kind}", floor, new.member_floors.get(kind))
    for kind in FLOORS:
        before, after = getattr(old, kind), getattr(new, kind)
        for key in before | after:
            if floor_of(after, key) < floor_of(before, key):
                yield weakening(
                    f"{name}: {kind}.{key}", floor_of(before, key), floor_of(after, key)
                )


def _edited_cases(base: Base, gate: Gate, diff: LockDiff) -> Iterator[Weakening]:
    """A weakening for each edited input and label.

    The base cannot judge an edited case, so its new record is accepted with the edit.
    """
    lock = gate.lock or Lock()
    new_inputs = set(diff.input_edited)
    new_labels = {name: set(ids) for name, ids in sorted(diff.label_edited.items())}

    def extent(case: Case, names: Iterable[str]) -> list[Any]:
        """Its labels and records, and its input so that no label can be guessed from the key."""
        parts = [shown_input(case)]
        for name in names:
            label, row = lookup(case.expected, name), lock.table(name).get(case.id)
            parts.append([label is MISSING or [label], float(mean(row.credits)) if row else 1.0])
        return parts

    edited = new_inputs.union(*new_labels.values())
    for case in (gate.cases[case_id] for case_id in diff.before.cases if case_id in edited):
        old = base.gate.cases.get(case.id)
        if case.id in new_inputs:
            was, now = show(shown_input(old) if old else "other"), show(shown_input(case))
            yield weakening(f"case {case.id}: input", was, now, extent(case, new_labels))
        for name in (name for name, ids in new_labels.items() if case.id in ids):
            was = show(lookup(old.expected, name) if old else "other")
            now = show(lookup(case.expected, name))
            yield weakening(f"case {case.id}: expected {name}", was, now, extent(case, [name]))


def _unmarked_cases(gate: Gate, before: Lock, guarded_tags: set[str]) -> Iterator[Weakening]:
    """The cases that are no longer critical, or have lost a tag that has a floor."""
    for case_id, record in before.cases.items():
        if (case := gate.cases.get(case_id)) is None:
            continue
        if record.critical and not case.critical:
            yield weakening(f"case {case_id}: critical", "true", "false")
        tags = plain_tags(record, case, guarded_tags)
        lost = set(tags) - set(case.tags)
        if lost & guarded_tags or (lost and "*" in guarded_tags):
            was, now = show(list(tags)), show(list(case.tags))
            yield weakening(f"case {case_id}: tags", was, now, [case.input, sorted(case.tags)])


def _unrecorded_tags_changed(base: Base, gate: Gate) -> str | None:
    """The new pin of the base's cases, if their tags are not recorded and the pin has changed."""
    stated, records = base.gate.config.eval_set_sha256, base.outline.cases
    if stated is None or all(record.tags is not None for record in records.values()):
        return None
    now = pin(gate.cases[i]._replace(critical=r.critical, files=()) for i, r in records.items())
    return None if stated in (now, gate.config.eval_set_sha256) else now
