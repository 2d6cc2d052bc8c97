"""`gate try`."""

import argparse
from pathlib import Path

from gate.commands import common
from gate.core.errors import GateError, some
from gate.core.grades import all_runs
from gate.core.result import Result
from gate.core.values import in_full
from gate.formats.results import read_result
from gate.reports.trial import trial_lines
from gate.reports.view.commands import at_fault
from gate.runtime.secrets import redactor
from gate.stages.project import load_project
from gate.stages.trial import choose, try_cases


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, kind, summary in (
        ("--case", "ID", "these cases; write --case=-1 for an id that starts with a dash"),
        ("--tag", "TAG", "the cases that have any of these tags"),
    ):
        parser.add_argument(
            flag, nargs="+", action="extend", default=[], metavar=kind, help=summary
        )
    parser.add_argument(
        "--failed", type=Path, metavar="RESULT", help="the cases at fault in a JSON result"
    )
    common.add_config(parser)
    common.add_outputs(parser)
    common.add_repeats(parser)


def run(arguments: argparse.Namespace) -> int:
    project = load_project(arguments.config)
    ids, gone = list(arguments.case), []
    if arguments.failed:
        result = read_result(arguments.failed)
        failed = at_fault(result) or _failing(result)
        ids += [case_id for case_id in failed if case_id in project.cases]
        if lost := [case_id for case_id in failed if case_id not in project.cases]:
            gone = [f"{project.eval_set} does not have the failed cases {some(lost)}."]
        if not (ids or arguments.tag):
            if gone:
                raise GateError(f"{gone[0]} Check --config.")
            common.say([f"{arguments.failed} names no failing case, so nothing was tried."])
            return 0
    cases = choose(project, ids, arguments.tag)
    former = in_full.set(True)
    try:
        trials, warnings = try_cases(project, cases, arguments.outputs, arguments.repeats)
    finally:
        in_full.reset(former)
    # Answers are masked already, but a case's own text may hold a secret too.
    lines = [*trial_lines(trials), *(f"warning: {text}" for text in (*gone, *warnings))]
    common.say(redactor()(lines))
    return 0


def _failing(result: Result) -> list[str]:
    runs = all_runs(result.cases)
    return list({c.id: None for c, run in runs if not all(g.passed for g in run.grades.values())})
