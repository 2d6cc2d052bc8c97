"""`gate comment`."""

import argparse
import os
from functools import partial
from pathlib import Path

from gate.commands import common
from gate.core.errors import Problem
from gate.github.comment import post_stored
from gate.github.event import read_event
from gate.github.runner import annotate
from gate.runtime.secrets import problems_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--result", type=Path, required=True, metavar="FILE", help="a JSON result")
    parser.add_argument("--name", default="", help="the gate's `name`, if it has one")
    parser.add_argument("--comment", choices=("always", "on-change"), default="always")
    parser.add_argument(
        "--report-url", type=_link, default="", metavar="URL", help="link to the HTML report"
    )
    parser.add_argument(
        "--only-warn", action="store_true", help="exit 0 even if no comment can be posted"
    )
    # Every command takes it; a stored result needs nothing from the file.
    parser.add_argument("--config", help=argparse.SUPPRESS)


def _link(text: str) -> str:
    if text and not text.startswith(("https://", "http://")):
        raise argparse.ArgumentTypeError("give an address that starts with https://")
    return text


def run(arguments: argparse.Namespace) -> int:
    post = partial(
        post_stored, arguments.result, arguments.name, arguments.comment, arguments.report_url
    )
    if not arguments.only_warn:
        common.say([post()])
        return 0
    try:
        if read_event(os.environ).gets_comment or os.environ["GITHUB_EVENT_NAME"] == "workflow_run":
            common.say([post()])
    except Exception as error:
        annotate("warning", "No comment", Problem(problems_of(error)[0].message))
    return 0
