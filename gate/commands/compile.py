"""`gate compile`."""

import argparse
from pathlib import Path

from gate.commands import common
from gate.models.loading import prepare
from gate.models.names import DEFAULTS
from gate.stages.pins import checks_in_force
from gate.stages.project import load_project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    parser.add_argument(
        "--defaults", action="store_true", help="fetch the default models, without a config"
    )


def run(arguments: argparse.Namespace) -> int:
    models, root = DEFAULTS, Path()
    if not arguments.defaults:
        project = load_project(arguments.config)
        checks = checks_in_force(project, project.lock, may_differ=True).values()
        models = {
            m: kind for each in checks for check in each for m, kind in check.models().items()
        }
        root = project.root
    if not models:
        common.say(["No grader uses a model, so there is nothing to compile."])
    for model, kind in models.items():
        common.say([f"{model.name}: {prepare(model, kind, root)}"])
    return 0
