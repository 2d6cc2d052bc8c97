"""`gate accept`."""

import argparse
from pathlib import Path

from gate.baseline import accept, update
from gate.commands import common
from gate.core.errors import GateError, count, short_list
from gate.core.values import lookup, show
from gate.evaluate.gate import Gate, load_gate
from gate.formats import sheet
from gate.formats.corrections import read_corrections
from gate.formats.results import read_result
from gate.runtime.disk import write_in_order


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sheet",
        nargs="?",
        type=Path,
        metavar="SHEET",
        help="a sheet from `gate label`, or corrections saved from the HTML report",
    )
    common.add_config(parser)
    parser.add_argument("--result", type=Path, metavar="FILE", help="from `gate check --json`")
    common.add_names(parser, "--case", "ID", "the cases whose answers in --result are right")
    parser.add_argument("--field", help="default: every field that those cases fail")


def run(arguments: argparse.Namespace) -> int:
    has_result = arguments.result and arguments.case and not arguments.sheet
    has_sheet = arguments.sheet and not (arguments.result or arguments.case or arguments.field)
    if not (has_result or has_sheet):
        raise GateError("give either a sheet or file of corrections, or --result FILE --case ID.")
    gate = load_gate(arguments.config)
    if arguments.sheet and arguments.sheet.suffix.lower() in sheet.SUFFIXES:
        plan, lines = _add_cases(gate, arguments.sheet)
    else:
        plan, lines = _correct_labels(gate, arguments)
    lines += _write(plan) if plan else ["Nothing was changed."]
    common.say(lines)
    return 0


def _add_cases(gate: Gate, path: Path) -> tuple[update.Plan | None, list[str]]:
    """The plan that adds a sheet's checked rows, or None if none is new, and what to print."""
    fields = accept.labelled_fields(gate)
    checked, unchecked = sheet.checked_cases(path, gate.config.encoding, fields)
    new = accept.new_cases(gate, checked, path)
    lines = [f"Added {count(len(new), 'case')}."] if new else []
    if unchecked:
        lines.append(f"Left out {count(unchecked, 'row')} that nobody has checked.")
    if repeated := len(checked) - len(new):
        lines.append(f"Left out {count(repeated, 'row')} whose input is in the eval set already.")
    if not new:
        return None, lines
    plan = accept.plan_new_cases(gate, new, path)
    for name, table in plan.fresh.items():
        if table.failing:
            lines.append(
                f"The system fails {name} in {short_list(table.failing)}, as is now on record."
            )
    return plan, lines


def _correct_labels(gate: Gate, arguments: argparse.Namespace) -> tuple[update.Plan, list[str]]:
    """The plan that corrects labels, from a file of corrections or a result, and what to print."""
    path = arguments.sheet or arguments.result
    if arguments.sheet:
        corrections = read_corrections(path, gate.pin)
    else:
        result = read_result(path)
        corrections = accept.corrections_in(gate, result, path, arguments.case, arguments.field)
    plan = accept.plan_corrections(gate, corrections, path)
    lines = []
    for correction in corrections:
        case_id, name = correction.id, correction.field
        old = lookup(gate.cases[case_id].expected, name)
        new = lookup(plan.gate.cases[case_id].expected, name)
        remark = "" if min(plan.fresh[name][case_id].credits) == 1 else " (it fails on record)"
        lines.append(f"{case_id}, {name}: {show(old)} -> {show(new)}{remark}")
    return plan, lines


def _write(plan: update.Plan) -> list[str]:
    """Carry out a plan, and return what to print."""
    gate = plan.gate
    if gate.lock is None:
        write_in_order(list(plan.eval_set.items()))
        return [f"Wrote {gate.eval_set}. There is no lock yet: run `gate baseline`."]
    _, warnings = update.record(gate, plan)
    lines = [f"warning: {text}" for text in warnings]
    if plan.lacking:
        lines.append(
            f"No answers of today's system are at hand for {short_list(plan.lacking)}. Run "
            "`gate baseline --new-only`."
        )
    return [
        *lines,
        f"Wrote {gate.eval_set}, {gate.path} and {gate.lock_path}. Commit them together.",
    ]
