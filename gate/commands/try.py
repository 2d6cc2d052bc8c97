"""`gate try`."""

import argparse
from pathlib import Path

from gate.commands import common
from gate.core.errors import GateError, short_list
from gate.core.result import Result
from gate.core.values import in_full
from gate.evaluate.gate import load_gate
from gate.formats.results import read_result
from gate.pipeline.trial import choose, try_cases
from gate.reports.trial import trial_lines
from gate.reports.view.cases import at_fault
from gate.runtime.secrets import redactor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_names(
        parser, "--case", "ID", "these cases; write --case=-1 for an id that starts with a dash"
    )
    common.add_names(parser, "--tag", "TAG", "the cases that have any of these tags")
    parser.add_argument(
        "--failed", type=Path, metavar="RESULT", help="the cases at fault in a JSON result"
    )
    common.add_config(parser)
    common.add_outputs(parser)
    common.add_repeats(parser)


def run(arguments: argparse.Namespace) -> int:
    gate = load_gate(arguments.config)
    ids = list(arguments.case)
    warnings = []
    if arguments.failed:
        result = read_result(arguments.failed)
        failed = at_fault(result) or _failing(result)
        ids += [case_id for case_id in failed if case_id in gate.cases]
        if lost := [case_id for case_id in failed if case_id not in gate.cases]:
            message = f"{gate.eval_set} does not have the failed cases {short_list(lost)}."
            if not (ids or arguments.tag):
                raise GateError(f"{message} Check --config.")
            warnings.append(message)
        if not (ids or arguments.tag):
            common.say([f"{arguments.failed} names no failing case, so nothing was tried."])
            return 0
    cases = choose(gate, ids, arguments.tag)
    former = in_full.set(True)
    try:
        trials, run_warnings = try_cases(gate, cases, arguments.outputs, arguments.repeats)
    finally:
        in_full.reset(former)
    # Answers are masked already, but a case's own text may hold a secret too.
    lines = [*trial_lines(trials), *(f"warning: {text}" for text in (*warnings, *run_warnings))]
    common.say(redactor()(lines))
    return 0


def _failing(result: Result) -> list[str]:
    failing = {case_id for table in result.runs.tables.values() for case_id in table.failing}
    return [case_id for case_id in result.runs.cases if case_id in failing]
