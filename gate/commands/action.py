"""`gate action`."""

import argparse
import os

from gate.github.action import run_action


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It reads the INPUT_* and GITHUB_* variables that the runner sets."


def run(arguments: argparse.Namespace) -> int:
    # The runner reads its two streams out of order; on one, `stop-commands` holds.
    os.dup2(1, 2)
    return run_action()
