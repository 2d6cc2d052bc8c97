"""`gate grade`."""

import argparse

from gate.commands import common
from gate.core.errors import count
from gate.evaluate.gate import load_gate
from gate.evaluate.shards import grade_shard
from gate.formats.targets import discard, protect_inputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    common.add_out_and_shard(parser)
    common.add_outputs(parser)
    common.add_repeats(parser)


def run(arguments: argparse.Namespace) -> int:
    protect_inputs(arguments.config, arguments.outputs, [arguments.out])
    discard([arguments.out])
    gate = load_gate(arguments.config)
    graded = grade_shard(gate, arguments.out, arguments.shard, arguments.outputs, arguments.repeats)
    common.say([f"Wrote the grades of {count(graded, 'output')} to {arguments.out}."])
    return 0
