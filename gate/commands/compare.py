"""`gate compare`."""

import argparse
from pathlib import Path

from gate.commands import common
from gate.core.errors import GateError
from gate.evaluate.gate import load_gate
from gate.formats.results import format_comparison
from gate.formats.targets import discard, protect_inputs
from gate.pipeline.compare import compare
from gate.reports.comparison import render_html, render_markdown, render_terminal
from gate.runtime.disk import write_atomic

_RENDERERS = {"json": format_comparison, "markdown": render_markdown, "html": render_html}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", type=Path, nargs="+", metavar="OUTPUTS", help="two or more; one file for each run"
    )
    common.add_config(parser)
    common.add_reports(parser, _RENDERERS)
    parser.add_argument("--junit", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    if arguments.junit is not None:
        raise GateError("a comparison has no verdict for --junit to hold. Use --json.")
    paths = common.report_paths(arguments, _RENDERERS)
    protect_inputs(arguments.config, arguments.files, paths.values())
    discard(paths.values())
    comparison = compare(load_gate(arguments.config), arguments.files)
    common.emit(render_terminal(comparison))
    for kind, path in paths.items():
        write_atomic(path, _RENDERERS[kind](comparison))
        common.say_aside([f"Wrote the {kind} report to {path}"])
    return 0
