"""`gate run`."""

import argparse

from gate.commands import common
from gate.core.errors import count, short_list
from gate.evaluate.gate import load_gate_to_run
from gate.formats.journal import mark_unfinished, require_fit_for_outputs
from gate.formats.targets import protect_inputs
from gate.pipeline.run import record_outputs
from gate.verdict.budgets import explain_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    common.add_out_and_shard(parser)
    common.add_repeats(parser)
    parser.add_argument("--resume", action="store_true", help="keep the answers already in --out")


def run(arguments: argparse.Namespace) -> int:
    protect_inputs(arguments.config, [], [arguments.out])
    require_fit_for_outputs(arguments.out)
    mark_unfinished(arguments.out)
    gate = load_gate_to_run(arguments.config)
    rows = record_outputs(gate, arguments.out, arguments.shard, arguments.repeats, arguments.resume)
    common.say([f"Wrote {count(len(rows), 'output')} to {arguments.out}."])
    errors = {row.id: row.error for row in rows if row.error is not None}
    if len(errors) > gate.config.max_errors:
        remedy = (
            "Fix the causes below. If the system stays as it is, --resume repeats only those calls."
        )
        raise explain_errors(errors, remedy)
    if errors:
        common.say([f"warning: no answer for {short_list(errors)}, within `max_errors`."])
    return 0
