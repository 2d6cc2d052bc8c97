"""`gate compile`."""

import argparse
from pathlib import Path

from gate.commands import common
from gate.evaluate.gate import load_gate
from gate.models.loading import prepare
from gate.models.names import DEFAULTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    parser.add_argument(
        "--defaults", action="store_true", help="fetch the default models, without a config"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.defaults:
        models = DEFAULTS
        root = Path()
    else:
        gate = load_gate(arguments.config)
        checks = [check for graders in gate.graders.values() for check in graders]
        models = {model: kind for check in checks for model, kind in check.models().items()}
        root = gate.root
    if not models:
        common.say(["No grader uses a model, so there is nothing to compile."])
    for model, kind in models.items():
        common.say([f"{model.name}: {prepare(model, kind, root)}"])
    return 0
