"""`gate check`."""

import argparse
import contextlib
import os
import sys

from gate.commands import common
from gate.core.errors import GateError
from gate.formats.targets import discard, protect_inputs
from gate.github.event import Event, read_event, with_advice
from gate.pipeline.check import Request, check
from gate.reports.formats import RENDERERS, write_reports
from gate.reports.private import for_this_machine
from gate.reports.terminal import render_terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    common.add_outputs(parser)
    common.add_repeats(parser)
    common.add_files(parser, "--grades", "files from `gate grade`, in place of grading")
    parser.add_argument("--base", metavar="REF", help="also apply the rules of this git ref")
    parser.add_argument(
        "--accept-changes",
        nargs="?",
        action="append",
        default=[],
        metavar="ID",
        help="accept the weakenings that a report showed under ID; without one, any",
    )
    common.add_reports(parser, RENDERERS)


def run(arguments: argparse.Namespace) -> int:
    paths = common.report_paths(arguments, RENDERERS)
    protect_inputs(arguments.config, arguments.outputs + arguments.grades, paths.values())
    discard(paths.values())
    base = None
    if arguments.base is not None:
        from gate.guard.guard import git_base

        base = git_base(arguments.config, arguments.base, arguments.accept_changes)
    event = Event("", None)
    with contextlib.suppress(GateError):  # `gate comment` needs its commit; the verdict does not
        event = read_event(os.environ)
    request = Request(
        arguments.config,
        arguments.outputs,
        arguments.repeats,
        arguments.grades,
        base,
        event.commit,
        in_full="json" in paths or "html" in paths,
    )
    result = for_this_machine(with_advice(check(request), event))
    if result.verdict == "error":
        sys.stderr.write(render_terminal(result))
    else:
        common.emit(render_terminal(result))
    write_reports(result, paths)
    common.say_aside([f"Wrote the {kind} report to {path}" for kind, path in paths.items()])
    return result.exit_code
