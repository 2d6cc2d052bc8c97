"""`gate check`."""

import argparse
import sys
from pathlib import Path

from gate.cli import common
from gate.reports.formats import RENDERERS, write_reports
from gate.reports.terminal import as_lines, render_terminal
from gate.stages.check import Request, check


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    common.add_outputs(parser)
    common.add_repeats(parser)
    for kind in RENDERERS:
        parser.add_argument(f"--{kind}", type=Path, metavar="FILE", help=f"write a {kind} report")


def run(arguments: argparse.Namespace) -> int:
    paths = {kind: path for kind in RENDERERS if (path := getattr(arguments, kind))}
    common.protect_inputs(arguments.config, arguments.outputs, paths.values())
    result = check(Request(arguments.config, arguments.outputs, arguments.repeats))
    if result.verdict == "error":
        sys.stderr.write(render_terminal(result))
    else:
        common.emit(render_terminal(result))
    write_reports(result, paths)
    sys.stderr.write(as_lines([f"Wrote the {kind} report to {to}" for kind, to in paths.items()]))
    return result.exit_code
