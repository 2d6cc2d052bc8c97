"""`gate history`."""

import argparse
from pathlib import Path

from gate.commands import common
from gate.formats.targets import discard, protect_inputs
from gate.pipeline.history import read_history
from gate.reports.history import history_lines, render_history
from gate.runtime.disk import write_atomic


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    parser.add_argument(
        "--last", type=common.whole_number(10**6), default=30, metavar="N",
        help="how many of the lock's commits to show (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a chart of each field")


def run(arguments: argparse.Namespace) -> int:
    targets = [arguments.html] if arguments.html else []
    protect_inputs(arguments.config, [], targets)
    discard(targets)
    history = read_history(arguments.config, arguments.last)
    common.say(history_lines(history))
    if arguments.html:
        write_atomic(arguments.html, render_history(history))
        common.say_aside([f"Wrote the charts to {arguments.html}"])
    return 0
