"""`gate schema`."""

import argparse
import json

from gate.commands import common
from gate.starter.editor_schema import editor_schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Save it, and name it in a first line: # yaml-language-server: $schema=FILE"


def run(arguments: argparse.Namespace) -> int:
    common.emit(json.dumps(editor_schema(), indent=1) + "\n")
    return 0
