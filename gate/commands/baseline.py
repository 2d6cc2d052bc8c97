"""`gate baseline`."""

import argparse
import contextlib

from gate.commands import common
from gate.core.errors import GateError, some
from gate.core.lock import Lock
from gate.formats.lock import lock_path
from gate.formats.targets import require_writable
from gate.reports.terminal import table
from gate.reports.view.figures import NO_FIGURE
from gate.reports.view.remarks import label_note
from gate.stages import baseline
from gate.stages.merge import settle_conflicts
from gate.stages.project import Project, load_project
from gate.stages.renew import keeps_typed_baseline, ratcheted, regraded
from gate.verdict.accuracy import accuracy, percent
from gate.verdict.labels import suspects_on_record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    common.add_outputs(parser)
    common.add_repeats(parser)
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument(
        "--new-only", action="store_true", help="record added cases and fields; keep the rest"
    )
    scope.add_argument(
        "--from-lock", action="store_true", help="after a merge: settle conflicts in the records"
    )
    scope.add_argument(
        "--regrade", action="store_true", help="grade the lock's answers again; call nothing"
    )
    scope.add_argument(
        "--ratchet", action="store_true", help="record only the fields that really rose"
    )


def run(arguments: argparse.Namespace) -> int:
    if (arguments.from_lock or arguments.regrade) and (arguments.outputs or arguments.repeats):
        flag = "--from-lock" if arguments.from_lock else "--regrade"
        raise GateError(f"{flag} measures nothing. Drop --outputs and --repeats.")
    if arguments.from_lock:
        common.say(settle_conflicts(arguments.config))
    project = load_project(arguments.config)
    require_writable(lock_path(project.path))  # before any call is paid for
    names, remarks = list(project.config.fields), []
    if arguments.from_lock:
        lock = baseline.from_lock(project)
    elif arguments.regrade:
        lock, lacking = regraded(project)
        names = [name for name in names if not keeps_typed_baseline(project, lock, name)]
        if lacking:
            remarks.append(
                f"No answers are on record for {some(lacking)}. Run `gate baseline --new-only`."
            )
    elif arguments.ratchet:
        lock, names = ratcheted(project, arguments.outputs, arguments.repeats)
        if not names:
            common.say(
                ["No field rose beyond noise without breaking a rule, so nothing was changed."]
            )
            return 0
    else:
        lock = baseline.measure(project, arguments.outputs, arguments.repeats, arguments.new_only)
        remarks += _about_answers(project, lock)
    warnings = baseline.record(project, lock, names)
    remarks += label_note({n: suspects_on_record(n, project.config.fields[n], lock) for n in names})
    rows = [("Field", "Was", "Baseline", "Cases")]
    for name in names:
        passes, was = lock.passes(name), project.config.fields[name].baseline
        figures = NO_FIGURE if was is None else percent(was), percent(accuracy(passes))
        rows.append((name, *figures, str(len(passes))))
    done = f"Wrote {project.path} and {lock_path(project.path)}. Commit both."
    common.say([*table(rows), "", *(f"warning: {text}" for text in warnings), *remarks, done])
    return 0


def _about_answers(project: Project, lock: Lock) -> list[str]:
    with contextlib.suppress(GateError):  # a damaged lock is simply replaced
        if project.lock and project.lock.has_answers:
            return []
    said = (
        "The lock now keeps your system's answers, which will be committed with it. To keep them "
        "out, set `keep_answers: false` and run `gate baseline --from-lock`."
    )
    return [said] if lock.has_answers and project.keeps_answers else []
