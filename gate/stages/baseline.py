"""Recording baselines, pin and lock."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import partial
from pathlib import Path

from gate.config.yaml import KeyPath, set_values
from gate.core.answers import Answers
from gate.core.cases import Case, Outputs
from gate.core.errors import GateError, Problem, some
from gate.core.grades import GradedCase, all_runs
from gate.core.inputs import input_hash
from gate.core.lock import CaseRecord, FieldRecord, Lock, Signature, private_hash
from gate.core.values import as_text, digest, identity, is_plain_name, lookup, quoted, to_json
from gate.formats.lock import format_lock, lock_path
from gate.graders.base import Grader, has_no_value
from gate.runtime.disk import read_text, write_in_order
from gate.runtime.secrets import redactor
from gate.stages.attachments import with_files
from gate.stages.grade import expected_values, grade_outputs
from gate.stages.pins import Checks, checks_in_force, renewal
from gate.stages.project import Project
from gate.stages.regrade import answers_to_keep
from gate.stages.run import obtain_outputs
from gate.verdict.accuracy import accuracy, as_baseline, below, exact
from gate.verdict.drift import case_drift, sign
from gate.verdict.gaps import gap_in
from gate.verdict.unanswered import errors_by_case, explain_errors

_NOTHING_WRITTEN = "No baseline was recorded."
_FEWEST_FOUND = 3  # fewer may all be lost by chance


def measure(project: Project, files: Sequence[Path], repeats: int | None, new_only: bool) -> Lock:
    """A lock from a fresh run. With `new_only`, the present lock's records are kept."""
    old = _present_lock(project, may_lack=True) if new_only else Lock()
    project = with_files(project, old)
    checks = checks_in_force(project, old, is_recording=True)
    records, keys = carried_over(project, old), old.other_keys
    wanted = {
        case.id: case
        for case in project.cases.values()
        if case.id not in old.cases
        or expected_values(case, checks).keys() - records[case.id].fields.keys()
    }
    if new_only and not files and not repeats:  # fewer runs would switch the noise test off
        repeats = old.repeats or None
    if wanted:
        outputs = obtain_outputs(project, wanted, files, repeats)
        graded = grade_outputs(wanted.values(), outputs, checks, project.context)
        fresh = [case.only(checks.keys() - records[case.id].fields.keys()) for case in graded]
        refuse_faults(fresh)
        keeps = old.has_answers or not new_only
        for case_id, fields in fresh_records(project, checks, fresh, outputs, keeps).items():
            records[case_id].fields.update(fields)
        note_unlabelled(records, graded, checks)
        if not new_only or keys is not None:
            seen = {key for _, run in all_runs(graded) for key in run.other_keys}
            keys = sorted(seen.union(keys or ()))
    own = signatures(project, checks)
    kept = {name: old.signatures.get(name) or own[name] for name in own}
    return Lock(kept, records, sources=sources(project, old), other_keys=keys)


def note_unlabelled(
    records: dict[str, CaseRecord], graded: Sequence[GradedCase], names: Collection[str]
) -> None:
    """Note in each record which runs answered the fields that its case has no label for."""
    for case in graded:
        answered = {
            name: [int(name in run.unlabelled) for run in case.runs]
            for name in names
            if name not in case.runs[0].grades
        }
        record = records[case.id]
        records[case.id] = record._replace(unlabelled={**record.unlabelled, **answered})


def signatures(project: Project, checks: Checks) -> dict[str, list[Signature]]:
    rules = project.config.fields
    return {name: list(map(sign, rules[name].checks, checks[name])) for name in rules}


def sources(project: Project, old: Lock, renewed: Collection[str] = ()) -> dict[str, str]:
    """A field's `from`, as it was when its answers were kept."""
    kept = old.signatures.keys() - renewed
    paths = {
        name: old.sources.get(name) if name in kept else rule.source
        for name, rule in project.config.fields.items()
    }
    return {name: path for name, path in paths.items() if path}


def fresh_records(
    project: Project, checks: Checks, graded: Sequence[GradedCase], outputs: Outputs, keeps: bool
) -> dict[str, dict[str, FieldRecord]]:
    records, redact = {}, redactor()
    for each in graded:
        case = project.cases[each.id]
        answers = {}
        if keeps:
            answers = answers_to_keep(case, outputs.by_case[case.id], checks, project, redact)
        records[case.id] = {
            name: _field_record(
                case, each, name, project.config.fields[name].main_check, answers.get(name)
            )
            for name in each.runs[0].grades
        }
    return records


def _field_record(
    case: Case, graded: GradedCase, name: str, check: Grader, kept: Answers | None
) -> FieldRecord:
    credits = [run.grades[name].credit for run in graded.runs]
    gaps = [gap_in(run, name, check) for run in graded.runs]
    label = digest(lookup(case.expected, name))
    return FieldRecord(label, credits, kept, gaps.count("missed"), gaps.count("invented"))


def from_lock(project: Project) -> Lock:
    old = _present_lock(project, may_lack=False)
    checks_in_force(project, old)
    kept = {name: old.signatures[name] for name in project.config.fields}
    return Lock(kept, carried_over(project, old), {}, sources(project, old), old.other_keys)


def require_lock(project: Project) -> Lock:
    if project.lock is None:
        message = "does not exist yet. Run `gate baseline` without options."
        raise GateError(message, lock_path(project.path))
    return project.lock


def _present_lock(project: Project, may_lack: bool) -> Lock:
    lock, path = require_lock(project), lock_path(project.path)
    drift = case_drift(lock, project.cases, project.config.fields)
    if drift.input_edited or drift.expected_edited:
        message = f"was recorded for other cases ({drift}). Run `{renewal(lock, drift)}`."
        raise GateError(message, path)
    new_fields = ", ".join(project.config.fields.keys() - lock.signatures.keys())
    if not may_lack and (drift.added or drift.expected_added or new_fields):
        message = f"lacks records ({new_fields or drift}). Run `gate baseline --new-only`."
        raise GateError(message, path)
    return lock


def carried_over(project: Project, old: Lock) -> dict[str, CaseRecord]:
    """A record for each of today's cases, holding what `old` knows of today's fields."""
    records = {}
    for case in project.cases.values():
        known = old.cases[case.id].fields if case.id in old.cases else {}
        fields = {name: known[name] for name in project.config.fields if name in known}
        before = old.cases[case.id].unlabelled if case.id in old.cases else {}
        unlabelled = {name: before[name] for name in project.config.fields if name in before}
        records[case.id] = CaseRecord(
            input_hash(case), case.critical, fields, case.tags, unlabelled
        )
    return records


def refuse_faults(cases: Sequence[GradedCase]) -> None:
    if errors := errors_by_case(cases):
        raise GateError.of(explain_errors(errors, f"{_NOTHING_WRITTEN} Fix the causes below."))
    failures = [
        Problem(f"the critical case {case.id} fails {name}: {grade.reason}")
        for case, run in all_runs(cases)
        for name, grade in run.grades.items()
        if case.critical and not grade.passed
    ]
    if failures:
        advice = Problem(f"{_NOTHING_WRITTEN} Fix the system, or drop `critical` from the case.")
        raise GateError.of([*list(dict.fromkeys(failures))[:10], advice])


def record(project: Project, lock: Lock, names: Collection[str]) -> list[str]:
    """Write both files, with new baselines for the fields `names`. Returns warnings."""
    project = with_files(project, lock)
    _refuse_failing_critical(lock)
    _refuse_unguarded(project, lock, names)
    values: dict[KeyPath, str] = {("eval_set_sha256",): project.fresh_pin}
    warnings = project.warnings()
    with contextlib.suppress(GateError):  # a damaged lock is simply replaced
        if project.lock and lock.repeats < (before := project.lock.repeats):
            warnings.append(
                f"The lock held {before} runs of each case and now holds {lock.repeats}, which "
                f"tells the gate less about noise. Use `--repeats {before}` to keep that."
            )
        warnings += _new_versions(project.lock or Lock(), lock)
    baselines = dict(lock.baselines)
    for name in names:
        rule, passes = project.config.fields[name], lock.passes(name)
        baselines[name] = float(as_baseline(passes))
        values["fields", name, "baseline"] = spell(as_baseline(passes))
        if rule.min is not None and accuracy(passes) < exact(rule.min):
            shortfall = below(accuracy(passes), "its minimum", exact(rule.min))
            warnings.append(f"{name} will fail `gate check`: {shortfall}.")
    text = set_values(read_text(project.path), project.path, values)
    lock = replace(_as_stored(project, lock), baselines=baselines, is_unfinished=False)
    # Two files cannot be replaced at once, so the lock says until then that its baselines are due.
    path, unfinished = lock_path(project.path), replace(lock, is_unfinished=True)
    write_in_order(
        [(path, format_lock(unfinished)), (project.path, text), (path, format_lock(lock))]
    )
    return warnings


def _as_stored(project: Project, lock: Lock) -> Lock:
    """The lock with only the answers, hashes and names that this gate may commit."""
    records = {}
    for case_id, record in lock.cases.items():
        case, fields = project.cases[case_id], {}
        hashed = partial(private_hash, case) if project.is_private else digest
        for name, each in record.fields.items():
            answers = each.answers if project.keeps_answers else None
            label = hashed(lookup(case.expected, name))
            fields[name] = each._replace(expected=label, answers=answers)
        tags = tuple(map(hashed, case.tags)) if project.is_private else case.tags
        unlabelled = {n: runs for n, runs in record.unlabelled.items() if n not in fields}
        records[case_id] = record._replace(fields=fields, tags=tags, unlabelled=unlabelled)
    keys = lock.other_keys
    if project.is_private and not all(map(is_plain_name, keys or ())):
        keys = None
    return replace(lock, cases=records, other_keys=keys)


def _refuse_failing_critical(lock: Lock) -> None:
    failing = [
        f"{case_id} ({name})"
        for case_id, record in lock.cases.items()
        for name, each in record.fields.items()
        if record.critical and min(each.passes) < 1
    ]
    if failing:
        raise GateError(
            f"these critical cases fail on record: {some(failing)}. {_NOTHING_WRITTEN} Fix the "
            "system and run `gate baseline`, or drop `critical` from them."
        )


def _refuse_unguarded(project: Project, lock: Lock, names: Collection[str]) -> None:
    """A field with no right answer would pass every later check."""
    before = Lock()
    with contextlib.suppress(GateError):
        before = project.lock or before
    problems = []
    for name in names:
        if project.config.fields[name].baseline == 0:
            continue
        if not accuracy(lock.passes(name)):
            what = f"no answer for {name} is right"
        elif not _found(project, lock, name) and _found(project, before, name) >= _FEWEST_FOUND:
            what = f"{name} is now right only where no value is expected"
        else:
            continue
        message = (
            f"{what}, so its baseline would guard nothing. {_likely_cause(lock, name)} If that is "
            "how it stands, write `baseline: 0` and run this again."
        )
        problems += project.error(message, "fields", name).problems
    if problems:
        raise GateError.of([*problems, Problem(_NOTHING_WRITTEN)])


def _found(project: Project, lock: Lock, name: str) -> int:
    """How many cases that expect a value earn any credit."""
    passes = lock.passes(name)
    labels = zip(project.cases, project.columns[name], strict=True)
    return sum(any(passes.get(i, ())) and not has_no_value(label) for i, label in labels)


def _likely_cause(lock: Lock, name: str) -> str:
    kept = [record.fields[name].answers for record in lock.cases.values() if name in record.fields]
    answers = [each for own in kept if own for each in own.distinct]
    if all(kept) and not answers:
        keys = some([to_json(key) for key in lock.other_keys or ()], 10)
        if keys:
            return f"No output has that key. If it is one of {keys}, name it with `from`."
        return "No output is an object with that key. Is the system falling back after an error?"
    if len(set(map(identity, answers))) == 1:
        return (
            f"Every answer is {quoted(as_text(answers[0]))}, as if the system were falling back. "
            "Is its API key set?"
        )
    return "Are the answers spelled as the labels are? `gate try --case ID` shows one in full."


def _new_versions(old: Lock, new: Lock) -> list[str]:
    return [
        f"{name} has moved from version {was['version']} of `{now['grader']}` to version "
        f"{now['version']}. To stay, write `version: {was['version']}` and record again."
        for name, checks in new.signatures.items()
        for (was, _), (now, stated) in zip(old.signatures.get(name, []), checks, strict=False)
        if was["grader"] == now["grader"] and was["version"] != now["version"]
        if "version" not in stated
    ]


def spell(baseline: Fraction) -> str:
    digits = f"{Decimal(baseline.numerator) / baseline.denominator:f}"
    return digits if "." in digits else f"{digits}.0"
