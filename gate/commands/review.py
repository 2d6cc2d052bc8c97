"""`gate review`."""

import argparse
from pathlib import Path

from gate.commands import common
from gate.core.errors import GateError, count
from gate.evaluate.evaluator import open_evaluator
from gate.evaluate.gate import load_gate
from gate.formats.labels import read_labels, write_sheet
from gate.tuning.probes import chosen_checks, sample_passing
from gate.tuning.rates import rate
from gate.verdict.budgets import refuse_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("field", nargs="?", metavar="FIELD", help="default: every free-text field")
    common.add_config(parser)
    common.add_outputs(parser)
    parser.add_argument(
        "--out", type=Path, default=Path("review.csv"), metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument("--share", type=float, default=0.1, help="of passing cases (default: 0.1)")
    parser.add_argument("--seed", default="0", help="another seed draws other cases")
    common.add_files(parser, "--labels", "filled sheets: estimate the invention rate from them")


def run(arguments: argparse.Namespace) -> int:
    common.say(_estimate(arguments) if arguments.labels else _draw(arguments))
    return 0


def _draw(arguments: argparse.Namespace) -> list[str]:
    """Write a sample of passing answers to a sheet, and return what to print."""
    sheet = arguments.out
    if not 0 < arguments.share <= 1:
        raise GateError("--share must be above 0 and at most 1. For 10%, write 0.1.")
    if sheet.exists():
        raise GateError("already exists, and may hold verdicts. Choose another --out.", sheet)
    gate = load_gate(arguments.config)
    checks = chosen_checks(gate, arguments.field)
    with open_evaluator(gate, gate.cases, arguments.outputs) as evaluator:
        results = evaluator.evaluate(gate.cases, gate.config.repeats, checks)
    refuse_errors(results.errors, gate.config.max_errors)
    rows = [
        row
        for name in checks
        for row in sample_passing(results, name, arguments.share, arguments.seed)
    ]
    if not rows:
        raise GateError("no answer passes, so there is nothing to review. Run `gate check`.")
    write_sheet(sheet, rows)
    return [
        f"Wrote {count(len(rows), 'passing answer')} to {sheet}.",
        f"Write ok or invented under `verdict`, save, and run `gate review --labels {sheet}`.",
    ]


def _estimate(arguments: argparse.Namespace) -> list[str]:
    """A line for each field of the filled sheets, with its rate of inventions."""
    gate = load_gate(arguments.config)
    labels = read_labels(arguments.labels, gate.config.encoding)
    if arguments.field:
        (wanted,) = chosen_checks(gate, arguments.field)
        labels = [row for row in labels if row.field in (None, wanted)]
    filled = [row for row in labels if row.label is not None]
    if not filled:
        raise GateError("no row has a verdict. Write ok or invented under `verdict`.")
    lines = []
    for name in dict.fromkeys(row.field for row in filled):
        invented = rate((row.group, not row.label) for row in filled if row.field == name)
        lines.append(f"{name or 'all'}: invention rate among passing answers {invented}")
    if len(filled) < len(labels):
        lines.append(f"Left out: {count(len(labels) - len(filled), 'row')} without a verdict.")
    return lines
