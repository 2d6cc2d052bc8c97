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
    models, root = DEFAULTS, Path()
    if not arguments.defaults:
        gate = load_gate(arguments.config)
        checks = gate.graders.values()
        models = {
            m: kind for each in checks for check in each for m, kind in check.models().items()
        }
        root = gate.root
    if not models:
        common.say(["No grader uses a model, so there is nothing to compile."])
    for model, kind in models.items():
        common.say([f"{model.name}: {prepare(model, kind, root)}"])
    return 0
