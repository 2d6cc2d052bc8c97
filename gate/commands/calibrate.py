"""`gate calibrate`."""

import argparse
from pathlib import Path

from gate.commands import common
from gate.core.errors import count
from gate.core.values import show
from gate.evaluate.gate import load_gate
from gate.formats.labels import read_labels
from gate.reports.terminal import table
from gate.tuning.calibrate import calibrate, write_thresholds

_MOST_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("field", metavar="FIELD")
    common.add_config(parser)
    parser.add_argument(
        "--labels", type=Path, nargs="+", action="extend", required=True, metavar="FILE",
        help="labelled answers, or filled review sheets",
    )  # fmt: skip
    parser.add_argument("--write", action="store_true", help="save thresholds that show a gain")


def run(arguments: argparse.Namespace) -> int:
    gate = load_gate(arguments.config)
    fit = calibrate(gate, arguments.field, read_labels(arguments.labels, gate.config.encoding))
    rows = [("", "False passes (95% interval)", "False fails (95% interval)")]
    for title, errors in (("before", fit.before), ("after, cross-validated", fit.after)):
        rows.append((title, str(errors.false_passes), str(errors.false_fails)))
    lines = [*table(rows), ""]
    if not fit.is_gain:
        lines.append("The labels show no clear gain, so the present thresholds are kept.")
    else:
        lines += [f"{each.grader}: threshold {each.old} -> {each.new}" for each in fit.thresholds]
        if arguments.write:
            write_thresholds(gate, arguments.field, fit.thresholds)
            lines.append(f"Wrote {gate.path}. Now run `gate baseline`.")
        else:
            lines.append("Add --write to save this.")
    if fit.only_passing:
        lines.append("Every labelled answer passes today, so false fails are understated.")
    if fit.still_wrong:
        lines += ["", f"{count(len(fit.still_wrong), 'answer')} still graded wrongly:"]
    for answer in fit.still_wrong[:_MOST_LISTED]:
        mistake = "false fail" if answer.label else "false pass"
        lines.append(f"  - {answer.id}: {mistake}: {show(answer.actual)}")
    if len(fit.still_wrong) > _MOST_LISTED:
        lines.append(f"  and {len(fit.still_wrong) - _MOST_LISTED} more")
    common.say(lines)
    return 0
