"""`gate comment`."""

import argparse
from pathlib import Path

from gate.cli import common
from gate.github.stored import post_stored


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--result", type=Path, required=True, metavar="FILE", help="a JSON result")
    parser.add_argument("--name", default="", help="the gate's `name`, if it has one")
    parser.add_argument("--comment", choices=("always", "on-change"), default="always")
    # Every command takes it; a stored result needs nothing from the file.
    parser.add_argument("--config", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    common.say([post_stored(arguments.result, arguments.name, arguments.comment)])
    return 0
