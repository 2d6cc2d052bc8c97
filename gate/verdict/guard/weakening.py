"""How a change makes the gate easier to pass than it was on the base."""

from collections.abc import Iterator
from typing import Any

from gate.config.schema import FLOORS, Config
from gate.core.cases import Case
from gate.core.findings import Weakening
from gate.core.inputs import has_input, shown_input
from gate.core.lock import CaseRecord, is_hash_of, mean, pin, plain_tags
from gate.core.values import MISSING, digest, lookup, show
from gate.verdict.drift import grader_drift
from gate.verdict.guard.rules import Rules
from gate.verdict.slices import floor_of

_LAXEST_FIRST = ("skip", None, "none")  # of `unlabelled`


def weakening(what: str, old: Any, new: Any, extent: Any = None) -> Weakening:
    """`extent` says how far the change goes, where `new` does not. It must survive a rerun."""
    old, new = ("none" if each is None else str(each) for each in (old, new))
    return Weakening(what, old, new, digest([what, new if extent is None else extent]))


def weakened_limits(base: Config, own: Config, runs: int) -> Iterator[Weakening]:
    """`runs` is how often this run has each case."""
    if own.repeats < base.repeats:
        yield weakening("repeats", base.repeats, own.repeats)
    elif runs < base.repeats:
        yield weakening("repeats in this run", base.repeats, runs)
    if own.max_errors > base.max_errors:
        yield weakening("max_errors", base.max_errors, own.max_errors)
    if base.confirm and not own.confirm:
        yield weakening("confirm", "true", "false")
    if own.control and not base.control:
        yield weakening("control", "false", "true")
    if base.eval_set_sha256 and not own.eval_set_sha256:
        yield weakening("eval_set_sha256", "present", "removed")
    if own.private != base.private and (base.private or own.private is False):
        yield weakening("private", _setting(base.private), _setting(own.private))
    if base.mask_emails and not own.mask_emails:
        yield weakening("mask_emails", "true", "false")
    for name, old in base.output_keys:
        if (new := getattr(own.output_keys, name)) != old:
            yield weakening(f"output_keys.{name}", _setting(old), _setting(new))
    # Outputs are refused as stale only if there is a system to hold them to.
    if base.system and not own.system:
        yield weakening("system", "present", "removed")
    for pattern in base.system.files if base.system else ():
        if own.system and pattern not in own.system.files:
            yield weakening(f"system.files: {pattern}", "present", "removed")
    for name, old in base.budgets:
        new = getattr(own.budgets, name)
        if old is not None and (new is None or new > old):
            yield weakening(f"budgets.{name}", old, new)


def _setting(value: Any) -> str:
    return "unset" if value is None else show(value)


def changed_grader(name: str, base: Rules, own: Rules) -> Iterator[Weakening]:
    before, after = base.checks(name), own.checks(name)
    changes = grader_drift(before, after)
    files = []
    if not (base.is_recorded(name) and own.is_recorded(name)):
        # A side without a record has not looked up its revisions, so the files have to tell.
        changes = [c for c in changes if not (c[0].endswith("revision") and "null" in c[1:])]
        files = [file for check in after for file in check.files() if file in base.files]
        changes += [(f, "as it was", "edited") for f in files if base.files[f] != own.files[f]]
    code = base.edited_code.get(name, {})
    changes += [(file, "as it was", "edited" if new else "unused") for file, new in code.items()]
    if changes:
        # The base cannot judge what another grader records, so the record is accepted with it.
        settings = [check.signed_settings() for check in after]
        extent = [settings, *map(own.files.get, files), code, own.moved_from(base, name)]
        yield from (weakening(f"{name}: {what}", old, new, extent) for what, old, new in changes)


def removed_field(name: str, base: Rules, own: Rules) -> Weakening:
    """It may have been renamed, so the records of the new fields are accepted with it."""
    added = {n: own.moved_from(base, n) for n in own.config.fields if n not in base.config.fields}
    return weakening(f"field {name}", "present", "removed", added)


def weakened_field(name: str, base: Rules, own: Rules) -> Iterator[Weakening]:
    old, new = base.config.fields[name], own.config.fields[name]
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
    if old.max_broken is not None and (new.max_broken is None or new.max_broken > old.max_broken):
        yield weakening(f"{name}: max_broken", old.max_broken, new.max_broken)
    if new.test and not old.test:
        yield weakening(f"{name}: test", None, new.test)
    for kind in FLOORS:
        before, after = getattr(old, kind), getattr(new, kind)
        for key in before | after:
            if floor_of(after, key) < floor_of(before, key):
                yield weakening(
                    f"{name}: {kind}.{key}", floor_of(before, key), floor_of(after, key)
                )


def edited_cases(base: Rules, own: Rules) -> dict[str, list[str]]:
    """By case, the fields whose label is another or gone. An edited input counts for all."""
    edited = {}
    for case_id, record in base.records.items():
        if case := own.cases.get(case_id):
            is_same_input = has_input(case, record.input)
            names = sorted(record.fields.keys() & own.config.fields.keys())
            edited[case_id] = [
                name for name in names if not (is_same_input and _has_label(case, record, name))
            ]
    return edited


def _has_label(case: Case, record: CaseRecord, name: str) -> bool:
    return is_hash_of(record.fields[name].expected, case, lookup(case.expected, name))


def weakened_cases(base: Rules, own: Rules, edited: dict[str, list[str]]) -> list[Weakening]:
    guarded_tags = {tag for rule in base.config.fields.values() for tag in rule.min_by_tag}
    changes: list[tuple[str, str, str]] = []
    extent = []
    for case_id, record in base.records.items():
        if (case := own.cases.get(case_id)) is None:
            changes.append((f"case {case_id}", "present", "removed"))
            continue
        old = base.cases.get(case_id)
        if not has_input(case, record.input):
            was = shown_input(old) if old else "other"
            changes.append((f"case {case_id}: input", show(was), show(shown_input(case))))
            extent.append(digest([case_id, shown_input(case)]))
        for name in edited[case_id]:
            label = lookup(case.expected, name)
            if not _has_label(case, record, name):
                was = lookup(old.expected, name) if old else "other"
                changes.append((f"case {case_id}: expected {name}", show(was), show(label)))
            # The base cannot judge this case, so its new record is accepted with the edit. The
            # input keeps a short label from being guessed from the hash.
            credit = float(mean(own.passes(name).get(case_id, [1])))
            extent.append(digest([case_id, name, case.input, label is MISSING or [label], credit]))
        if record.critical and not case.critical:
            changes.append((f"case {case_id}: critical", "true", "false"))
        before = plain_tags(record, case, guarded_tags)
        lost = set(before) - set(case.tags)
        if lost if "*" in guarded_tags else lost & guarded_tags:
            tags = show(list(before)), show(list(case.tags))
            changes.append((f"case {case_id}: tags", *tags))
            extent.append(digest([case_id, case.input, sorted(case.tags)]))
    if guarded_tags and not changes and (pinned := _unknown_tags_changed(base, own)):
        changes.append(("the cases' tags", "unrecorded", f"changed to {pinned[:8]}"))
        extent.append(pinned)
    # One key for them all, or a thousand edits would need a thousand keys to be remembered.
    key = digest([sorted(what for what, _, _ in changes), sorted(extent)])
    return [Weakening(*change, key) for change in changes]


def _unknown_tags_changed(base: Rules, own: Rules) -> str | None:
    """A format 1 lock holds no tags. Only the pin can then say that they are as they were."""
    if base.config.eval_set_sha256 is None or all(
        r.tags is not None for r in base.records.values()
    ):
        return None
    now = pin(own.cases[i]._replace(critical=r.critical, files=()) for i, r in base.records.items())
    return None if base.config.eval_set_sha256 in (now, own.config.eval_set_sha256) else now
