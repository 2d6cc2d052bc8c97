"""From several files of recorded outputs to a comparison."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from gate import __version__
from gate.core.cases import Outputs
from gate.core.comparison import ComparedRun, Comparison
from gate.core.errors import GateError, count, some
from gate.core.grades import GradedCase, all_runs, usual_repeats
from gate.core.lock import CaseRecord, FieldRecord, Lock
from gate.core.values import shorten
from gate.formats.cases import layout_of
from gate.formats.outputs import read_outputs
from gate.runtime.secrets import redactor
from gate.stages.grade import grade_outputs
from gate.stages.pins import Checks, checks_in_force
from gate.stages.project import Project
from gate.stages.regrade import answers_to_keep
from gate.systems.stamps import Origin
from gate.verdict.comparison import compare_fields, shared_suspects, usage
from gate.verdict.unanswered import errors_by_case


def compare(project: Project, files: Sequence[Path]) -> Comparison:
    names = _names(files)
    recorded = [_read(project, path) for path in files]  # all, before grading costs anything
    lock = None
    with contextlib.suppress(GateError):  # it only lends its graders' defaults
        lock = project.lock
    checks = checks_in_force(project, lock, may_differ=True)
    rules = project.config.with_checks(checks).fields
    runs, warnings, first = [], project.warnings(), None
    for name, path, outputs in zip(names, files, recorded, strict=True):
        cases = grade_outputs(project.cases.values(), outputs, checks, project.context)
        if all(g.score is None for _, run in all_runs(cases) for g in run.grades.values()):
            cause = shorten(next(iter(errors_by_case(cases).values())), 400)
            raise GateError(f"has no answer that could be graded ({cause}). Fix the grader.", path)
        fields = compare_fields(rules, cases, first)
        unanswered = [c.id for c in cases if any(run.error is not None for run in c.runs)]
        run = ComparedRun(
            name, str(path), fields, cases, usual_repeats(cases), unanswered, usage(cases)
        )
        runs.append(run)
        warnings += [f"{name}: {text}" for text in _warnings(run, outputs)]
        first = first or _as_lock(project, checks, cases, outputs)
    return Comparison(
        runs=runs,
        checks=checks,
        suspect_labels=list(shared_suspects(rules, [run.cases for run in runs])),
        warnings=warnings,
        case_count=len(project.cases),
        eval_set_sha256=project.pin,
        mask_emails=project.config.mask_emails,
        version=__version__,
    )


def _names(files: Sequence[Path]) -> list[str]:
    """The shortest endings of the paths that tell all of them apart."""
    if len(files) < 2:
        raise GateError("a comparison needs two files or more, as in `gate compare a.csv b.csv`.")
    real = list(map(os.path.realpath, files))
    for path, target in zip(files, real, strict=True):
        if real.count(target) > 1:
            raise GateError("is given twice. Give each run once.", path)
    names, depth = [path.stem for path in files], 0
    while len(set(names)) < len(names):
        depth += 1
        names = [str(Path(*path.parts[-depth:])) for path in files]
    return names


def _read(project: Project, path: Path) -> Outputs:
    origin = Origin(None, project.root, "Give each system a file of its own.")
    outputs = read_outputs([path], project.cases, project.cases, layout_of(project.config), origin)
    errors = [each.error for runs in outputs.by_case.values() for each in runs]
    if None not in errors:
        cause = shorten(redactor()(errors[0]), 400)
        if outputs.unknown_ids:
            cause += f"; the eval set lacks its ids {some(sorted(set(outputs.unknown_ids)))}"
        raise GateError(f"answers no case ({cause}). Produce the outputs again.", path)
    return outputs._replace(places=project.config.places)


def _as_lock(
    project: Project, checks: Checks, cases: Sequence[GradedCase], outputs: Outputs
) -> Lock:
    """Without hashes, since it is never stored or checked for drift."""
    records, redact = {}, redactor()
    for graded in cases:
        case = project.cases[graded.id]
        answers = answers_to_keep(case, outputs.by_case[case.id], checks, project, redact)
        fields = {
            name: FieldRecord("", [run.grades[name].credit for run in graded.runs], answers[name])
            for name in graded.runs[0].grades
        }
        records[case.id] = CaseRecord("", case.critical, fields, case.tags)
    return Lock(cases=records)


def _warnings(run: ComparedRun, outputs: Outputs) -> Iterator[str]:
    yield from outputs.warnings
    errors, unanswered = errors_by_case(run.cases), set(run.unanswered)
    ungraded = [case_id for case_id in errors if case_id not in unanswered]
    for ids, lack in ((run.unanswered, "no answer"), (ungraded, "no grade")):
        if ids:
            yield (
                f"{count(len(ids), 'case')} with {lack}, counted as wrong: {some(ids)} "
                f"({ids[0]}: {shorten(errors[ids[0]], 200)})."
            )
    if unknown := sorted(set(outputs.unknown_ids)):
        yield f"Outputs for {count(len(unknown), 'unknown id')} were ignored: {some(unknown)}."
    for name in run.fields:
        if not any(name in each.actual for _, each in all_runs(run.cases)):
            yield f"No answer has the field {name}. Is it under another key?"
