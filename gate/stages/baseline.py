"""Recording baselines, pin and lock."""

import contextlib
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from gate.data import Case, CaseResult
from gate.errors import GateError, Problem
from gate.files.disk import read_text, write_atomic
from gate.files.lockfile import format_lock, lock_path
from gate.files.yamledit import set_values
from gate.files.yamltree import KeyPath
from gate.lock import CaseRecord, FieldRecord, Lock
from gate.stages.grade import grade_outputs
from gate.stages.pins import checks_in_force
from gate.stages.project import Project
from gate.stages.run import obtain_outputs
from gate.values import MISSING, digest, lookup
from gate.verdict.accuracy import accuracy, as_baseline, below, exact
from gate.verdict.decide import errors_by_case, explain_errors
from gate.verdict.drift import case_drift, sign

_NOTHING_WRITTEN = "No baseline was recorded."


def measure(project: Project, files: Sequence[Path], repeats: int | None, new_only: bool) -> Lock:
    """A lock from a fresh run. With `new_only`, the present lock's records are kept."""
    old = _present_lock(project, may_lack=True) if new_only else Lock()
    checks = checks_in_force(project, old)
    lock = _carried_over(project, old)
    for name, in_force in checks.items():
        written = project.config.fields[name].checks
        lock.signatures[name] = old.signatures.get(name) or list(map(sign, written, in_force))
    wanted = {
        case.id: case for case in project.cases.values() if not new_only or _lacks(lock, case)
    }
    if new_only and not files and not repeats:  # fewer runs would switch the noise test off
        repeats = old.repeats or None
    if wanted:
        outputs = obtain_outputs(project, wanted, files, repeats)
        results = grade_outputs(wanted.values(), outputs, checks, project.context)
        for result in results:
            for name in lock.cases[result.id].fields:
                del result.grades[name]  # already on record
        _refuse_faults(results)
        for result in results:
            records = lock.cases[result.id].fields
            for name, grade in result.grades.items():
                expected = lookup(wanted[result.id].expected, name)
                record = records.setdefault(name, FieldRecord(digest(expected), []))
                record.passes.append(grade.credit)
    return lock


def from_lock(project: Project) -> Lock:
    old = _present_lock(project, may_lack=False)
    checks_in_force(project, old)
    lock = _carried_over(project, old)
    lock.signatures = {name: old.signatures[name] for name in project.config.fields}
    return lock


def _present_lock(project: Project, may_lack: bool) -> Lock:
    path = lock_path(project.path)
    if project.lock is None:
        raise GateError("does not exist yet. Run `gate baseline` without options.", path)
    drift = case_drift(project.lock, project.cases, project.config.fields)
    if drift.input_edited or drift.expected_edited:
        message = f"was recorded for other cases ({drift}). Run `gate baseline` without options."
        raise GateError(message, path)
    new_fields = ", ".join(project.config.fields.keys() - project.lock.signatures.keys())
    if not may_lack and (drift.added or drift.expected_added or new_fields):
        message = f"lacks records ({new_fields or drift}). Run `gate baseline --new-only`."
        raise GateError(message, path)
    return project.lock


def _carried_over(project: Project, old: Lock) -> Lock:
    """A record for each of today's cases, holding what `old` knows of today's fields."""
    lock = Lock()
    for case in project.cases.values():
        known = old.cases[case.id].fields if case.id in old.cases else {}
        fields = {name: known[name] for name in project.config.fields if name in known}
        lock.cases[case.id] = CaseRecord(digest(case.input), case.critical, fields)
    return lock


def _lacks(lock: Lock, case: Case) -> bool:
    unrecorded = lock.signatures.keys() - lock.cases[case.id].fields.keys()
    return any(lookup(case.expected, name) is not MISSING for name in unrecorded)


def _refuse_faults(results: Sequence[CaseResult]) -> None:
    if errors := errors_by_case(results):
        raise GateError.of(explain_errors(errors, f"{_NOTHING_WRITTEN} Fix the causes below."))
    failures = [
        Problem(f"the critical case {result.id} fails {name}: {grade.reason}")
        for result in results
        for name, grade in result.grades.items()
        if result.critical and not grade.passed
    ]
    if failures:
        advice = Problem(f"{_NOTHING_WRITTEN} Fix the system, or drop `critical` from the case.")
        raise GateError.of([*list(dict.fromkeys(failures))[:10], advice])


def record(project: Project, lock: Lock) -> list[str]:
    """Write both files. Returns warnings."""
    values: dict[KeyPath, str] = {("eval_set_sha256",): project.pin}
    warnings = project.warnings()
    with contextlib.suppress(GateError):  # a damaged lock is simply replaced
        if project.lock and lock.repeats < (before := project.lock.repeats):
            warnings.append(
                f"The lock held {before} runs of each case and now holds {lock.repeats}, which "
                f"tells the gate less about noise. Use `--repeats {before}` to keep that."
            )
    for name, rule in project.config.fields.items():
        passes = lock.passes(name)
        values["fields", name, "baseline"] = spell(as_baseline(passes))
        if not accuracy(passes):
            warnings.append(
                f"No answer for {name} is right, so its baseline guards nothing. Does the output "
                "have that key, in the expected form? `gate check --json` shows each reason."
            )
        if rule.min is not None and accuracy(passes) < exact(rule.min):
            shortfall = below(accuracy(passes), "its minimum", exact(rule.min))
            warnings.append(f"{name} will fail `gate check`: {shortfall}.")
    text = set_values(read_text(project.path), project.path, values)
    write_atomic(lock_path(project.path), format_lock(lock))
    write_atomic(project.path, text)
    return warnings


def spell(baseline: Fraction) -> str:
    digits = f"{Decimal(baseline.numerator) / baseline.denominator:f}"
    return digits if "." in digits else f"{digits}.0"
